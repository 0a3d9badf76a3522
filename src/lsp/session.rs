//! The one loop that changes the server's state, one event at a time.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Map, Value};
use tower_lsp::lsp_types::{
    Diagnostic, DidChangeTextDocumentParams, InitializeParams, TextDocumentItem, Url,
    WorkspaceFoldersChangeEvent,
};

use super::capabilities::ClientFeatures;
use super::context::{FolderPaths, RequestContext};
use super::convert;
use super::documents::Documents;
use super::events::{Event, FolderId};
use super::evidence_files::EvidenceFiles;
use super::folder::Folder;
use super::outbox::{Outbox, Outgoing};
use super::publisher::{Diagnostics, Publisher};
use super::scanning::{ScanHandle, ScanRequest};
use super::settings::EditorSettings;
use crate::disk::{Root, real_path};
use crate::model::{Code, REGISTER_FILES, SETTINGS_FILE, STORE_FOLDER};

/// The most events that are handled before publishing, so that an endless stream of them cannot
/// hold back the diagnostics.
const LONGEST_BURST: usize = 1000;

struct Session {
    events: Sender<Event>,
    outbox: Outbox,
    features: ClientFeatures,
    settings: EditorSettings,
    /// The roots to open once the client is ready for diagnostics.
    initial_roots: Vec<PathBuf>,
    /// The folder given with `--root`. It is used as the root itself, without a search upward.
    given_root: Option<PathBuf>,
    /// Whether the client named no workspace folder. The root is then found from each file that is
    /// opened.
    is_rootless: bool,
    folders: Vec<Folder>,
    folders_opened: u64,
    documents: Arc<Documents>,
    publisher: Publisher,
    /// The files whose diagnostics may no longer be those that were published.
    outdated: BTreeSet<PathBuf>,
    /// Whether the lenses have changed since they were last refreshed.
    have_lenses_changed: bool,
    /// Whether the folders have changed since the client was last told.
    have_folders_changed: bool,
    evidence_files: EvidenceFiles,
}

pub fn start(
    inbox: Receiver<Event>,
    events: Sender<Event>,
    outbox: Outbox,
    evidence_files: EvidenceFiles,
    root: Option<PathBuf>,
    flags: Map<String, Value>,
) {
    let session = Session {
        events,
        outbox,
        features: ClientFeatures::default(),
        settings: EditorSettings::new(flags),
        given_root: root.as_deref().map(real_path),
        initial_roots: root.into_iter().collect(),
        is_rootless: false,
        folders: Vec::new(),
        folders_opened: 0,
        documents: Arc::default(),
        publisher: Publisher::default(),
        outdated: BTreeSet::new(),
        have_lenses_changed: false,
        have_folders_changed: false,
        evidence_files,
    };
    std::thread::spawn(move || session.run(&inbox));
}

impl Session {
    fn run(mut self, inbox: &Receiver<Event>) {
        loop {
            // Entries expire at midnight UTC, with no event to say so.
            let until_midnight = 86_400 - Timestamp::now().as_second().rem_euclid(86_400) as u64;
            let first = match inbox.recv_timeout(Duration::from_secs(until_midnight)) {
                Err(RecvTimeoutError::Disconnected) => return,
                received => received.ok(),
            };
            // Requests change no state, so a burst of nothing but requests leaves nothing to
            // publish.
            let mut has_changes = first.is_none();
            for event in first.into_iter().chain(inbox.try_iter().take(LONGEST_BURST)) {
                if matches!(event, Event::Shutdown) {
                    return;
                }
                has_changes |= !matches!(event, Event::Asked(_));
                self.catching_panics(|session| session.handle(event));
            }
            if has_changes {
                self.catching_panics(Self::publish_changes);
            }
        }
    }

    /// Runs `step` and survives a panic in it, so that a bug costs one answer and not the session.
    /// The panic hook has logged it.
    fn catching_panics(&mut self, step: impl FnOnce(&mut Self)) {
        drop(catch_unwind(AssertUnwindSafe(|| step(self))));
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Initialize(params) => self.initialize(*params),
            Event::Initialized => {
                self.have_folders_changed = true;
                self.configure();
                std::mem::take(&mut self.initial_roots)
                    .into_iter()
                    .for_each(|root| self.add_folder(root));
                self.ask_for_settings();
            }
            Event::Shutdown => {}
            Event::Opened(document) => self.open(document),
            Event::Changed(DidChangeTextDocumentParams { text_document, content_changes }) => {
                let Some(path) = convert::path_of(&text_document.uri) else { return };
                let documents = Arc::make_mut(&mut self.documents);
                if let Some(text) = documents.change(&path, text_document.version, content_changes)
                {
                    self.edited(&path, Some(&text));
                }
            }
            Event::Closed(uri) => self.close(&uri),
            Event::Asked(answer) => answer(RequestContext {
                folders: self.folders.iter_mut().map(Folder::view).collect(),
                documents: self.documents.clone(),
                features: self.features,
                outbox: self.outbox.clone(),
                evidence_files: self.evidence_files.clone(),
            }),
            Event::FoldersChanged(WorkspaceFoldersChangeEvent { added, removed }) => {
                let removed: Vec<PathBuf> =
                    removed.iter().filter_map(|folder| convert::path_of(&folder.uri)).collect();
                self.folders.retain_mut(|folder| {
                    folder.paths.opened.retain(|opened| !removed.contains(&real_path(opened)));
                    !folder.paths.opened.is_empty()
                });
                self.outdated.extend(self.publisher.files());
                self.have_folders_changed = true;
                added
                    .iter()
                    .filter_map(|folder| convert::spelled_path(&folder.uri))
                    .for_each(|root| self.add_folder(root));
            }
            Event::SettingsPushed(all) => match EditorSettings::section_of(&all) {
                // A client that supports `workspace/configuration` often sends only an empty
                // notification, and expects us to ask.
                None if self.features.configuration => self.ask_for_settings(),
                section => self.update_settings(section),
            },
            Event::SettingsPulled(section) => self.update_settings(
                EditorSettings::section_of(&section).or_else(|| section.as_object().cloned()),
            ),
            Event::Saved(paths) => paths.iter().for_each(|path| self.look_at(path)),
            Event::Scanned(id, scan) => self.in_folder(id, |folder| folder.take_scan(scan)),
            Event::Judged(id, judged) => self.in_folder(id, |folder| folder.take_judged(judged)),
        }
    }

    /// Applies `change` to a folder, unless that has been removed meanwhile.
    fn in_folder(&mut self, id: FolderId, change: impl FnOnce(&mut Folder)) {
        if let Some(folder) = self.folders.iter_mut().find(|folder| folder.id == id) {
            change(folder);
        }
    }

    /// Publishes what a burst of events has changed, and starts workers for the snapshots that are
    /// new.
    fn publish_changes(&mut self) {
        let mut has_snapshot = std::mem::take(&mut self.have_folders_changed);
        for folder in &mut self.folders {
            let unpublished = std::mem::take(&mut folder.shown.unpublished);
            self.outdated.extend(unpublished.files.iter().map(|name| folder.paths.root.join(name)));
            has_snapshot |= unpublished.has_snapshot;
            self.have_lenses_changed |= unpublished.has_progress;
        }
        for file in std::mem::take(&mut self.outdated) {
            let now = self.diagnostics_in(&file);
            self.have_lenses_changed |= self.publisher.publish(file, now, &self.outbox);
        }
        // Lenses are refreshed only once the new findings are ready. An earlier request for them
        // would have to wait, and would hold up the hovers behind it.
        if has_snapshot
            && std::mem::take(&mut self.have_lenses_changed)
            && self.features.lens_refresh
        {
            self.outbox.send(Outgoing::RefreshLenses);
        }
        if has_snapshot && self.features.did_change {
            self.outbox.send(Outgoing::DidChange);
        }
        for folder in &mut self.folders {
            folder.start_judging(&self.events);
        }
    }

    /// Collects a file's diagnostics from all folders. If nested folders both have one at the same
    /// range, the inner folder's wins.
    fn diagnostics_in(&self, file: &Path) -> Option<Diagnostics> {
        let (mut uri, mut list) = (None, Vec::<Diagnostic>::new());
        for folder in &self.folders {
            let name = folder.paths.name_of(file);
            let known: Vec<_> = list.iter().map(|diagnostic| diagnostic.range).collect();
            let locate = |at: &_| folder.paths.locate(at, &self.documents);
            let own = folder.shown.findings_in(&name).iter();
            let own = own.map(|finding| convert::diagnostic(finding, self.features, locate));
            list.extend(own.filter(|diagnostic| !known.contains(&diagnostic.range)));
            if uri.is_none() && !list.is_empty() {
                uri = folder.paths.uri_of(&name, &self.documents);
            }
        }
        Some((uri?, list))
    }

    fn initialize(&mut self, params: InitializeParams) {
        self.features = ClientFeatures::of(&params.capabilities.experimental.unwrap_or_default());
        self.settings.set_options(&params.initialization_options.unwrap_or_default());
        let mut uris: Vec<Url> =
            params.workspace_folders.into_iter().flatten().map(|folder| folder.uri).collect();
        if uris.is_empty() {
            uris.extend(params.root_uri);
        }
        if !uris.is_empty() {
            self.initial_roots = uris.iter().filter_map(convert::spelled_path).collect();
        }
        self.is_rootless = self.initial_roots.is_empty();
    }

    fn add_folder(&mut self, opened: PathBuf) {
        let real = real_path(&opened);
        let mut paths = match FolderPaths::open(opened, self.given_root.as_ref() == Some(&real)) {
            Ok(paths) => paths,
            Err(error) => {
                return self
                    .outbox
                    .send(Outgoing::Warning(format!("cannot open {}: {error}", real.display())));
            }
        };
        let own = [STORE_FOLDER, REGISTER_FILES[0]].map(|name| real.join(name));
        if let Some(unused) = own.iter().find(|it| real != paths.root.path() && it.exists()) {
            self.outbox.send(Outgoing::Warning(format!(
                "{} is not used, because the project's root is {}. To make that folder a \
                 project of its own, put an empty {SETTINGS_FILE} in it.",
                unused.display(),
                paths.root.path().display()
            )));
        }
        if let Some(known) = self.folders.iter_mut().find(|folder| folder.paths.root == paths.root)
        {
            return known.paths.opened.append(&mut paths.opened);
        }
        let settings = self.settings.for_folder(&paths);
        self.folders_opened += 1;
        let (id, events) = (FolderId(self.folders_opened), self.events.clone());
        let scanning = ScanHandle::start(
            paths.root.clone(),
            settings.clone(),
            (self.outbox.clone(), self.features.progress),
            move |scan| drop(events.send(Event::Scanned(id, scan))),
        );
        let mut folder = Folder::new(id, paths, scanning, settings);
        self.documents.all().for_each(|(path, text)| folder.edit(path, Some(text)));
        self.folders.push(folder);
        self.folders.sort_by_key(|folder| std::cmp::Reverse(folder.root().components().count()));
    }

    fn open(&mut self, document: TextDocumentItem) {
        let Some(path) = convert::path_of(&document.uri) else { return };
        if self.is_rootless && !self.folders.iter().any(|folder| path.starts_with(folder.root())) {
            // Only a folder with flakesight.toml or .git becomes a root. Otherwise, opening a file
            // in the home folder would have all of that searched.
            if let Some(root) = path.parent().and_then(Root::find_above) {
                self.add_folder(root);
            }
        }
        // The client spells this URI differently than we have. Any diagnostic may link to the file,
        // so all are checked again.
        if self.folders.iter().any(|folder| {
            folder.paths.uri_of(&folder.paths.name_of(&path), &self.documents).as_ref()
                != Some(&document.uri)
        }) {
            self.outdated.extend(self.publisher.files());
        }
        let text = Arc::make_mut(&mut self.documents).open(&path, document);
        self.edited(&path, Some(&text));
        self.look_at(&path);
    }

    /// Has every scanner look at `path`. It may lie in a folder that is not watched, or be a
    /// register outside its workspace.
    fn look_at(&self, path: &Path) {
        self.folders
            .iter()
            .for_each(|folder| folder.scanning.watcher_handle.request_scan(path.to_owned()));
    }

    /// Every folder is told, since a register may lie outside its workspace.
    fn edited(&mut self, path: &Path, text: Option<&Arc<str>>) {
        self.folders.iter_mut().for_each(|folder| folder.edit(path, text));
    }

    fn close(&mut self, uri: &Url) {
        let Some(path) = convert::path_of(uri) else { return };
        Arc::make_mut(&mut self.documents).close(&path);
        self.edited(&path, None);
    }

    fn ask_for_settings(&self) {
        if self.features.configuration {
            let events = self.events.clone();
            let pulled = move |settings| drop(events.send(Event::SettingsPulled(settings)));
            self.outbox.send(Outgoing::AskForSettings(Box::new(pulled)));
        }
    }

    fn update_settings(&mut self, section: Option<Map<String, Value>>) {
        if self.settings.update(section) {
            self.configure();
        }
    }

    fn configure(&mut self) {
        for (code, message) in self.settings.problems() {
            // A client may keep its own settings in our section, so an unknown one is only logged.
            let tell = if code == Code::UnknownSetting { Outgoing::Log } else { Outgoing::Warning };
            self.outbox.send(tell(format!("in the editor's settings, {message}")));
        }
        for folder in &mut self.folders {
            let settings = self.settings.for_folder(&folder.paths);
            folder.settings = Arc::new(settings.clone());
            folder.scanning.ask(ScanRequest::Configure(settings));
        }
    }
}
