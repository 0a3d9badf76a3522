//! The one owner of a workspace's live state: events in, in order; snapshots out.
//!
//! Slow work is not done here. A [`ScanJob`] reads the disk, on any thread, and its result comes
//! back as an event. The text of open files lies over what the scan found.

mod document;
mod editing;
mod inputs;
mod job;
mod memory;
mod origin;
mod owners;
mod reading;
mod recording;
mod reports;
mod scan;
mod sources;
mod survey;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use serde_json::{Map, Value};

pub use editing::edit_file;
pub use inputs::{Configured, MAX_SETTINGS_BYTES, read_register_at};
pub use job::JobFiles;
pub use owners::read_owners;
pub use recording::Recorder;
pub use scan::{Extras, Scan, ScanJob};

use crate::disk::{Interest, Root};
use crate::findings::{Facts, Finding, Snapshot};
use crate::locate::{File, Locator};
use crate::model::{FilePath, SETTINGS_FILE, STORE_FOLDER, Settings, apply_settings_file};
use crate::register::Register;
use crate::source::Language;
use crate::store::Access;
use document::Document;
use inputs::the_register;
use memory::Memory;

pub struct Workspace {
    root: Root,
    /// Settings from flags or the editor, which win over the file's.
    overrides: Map<String, Value>,
    scan: Arc<Scan>,
    memory: Arc<Mutex<Memory>>,
    documents: BTreeMap<FilePath, Document>,
    /// Both are dropped by an event that outdates them.
    locator: Option<Arc<Locator>>,
    snapshot: Option<Arc<Snapshot>>,
}

pub enum Event {
    Scanned(Box<Scan>),
    /// A file was opened or edited, and this is all of its text.
    Edited(FilePath, Arc<str>),
    Closed(FilePath),
    /// Takes effect with the next scan.
    Configured(Map<String, Value>),
}

/// The day by which entries are judged.
pub fn today() -> Date {
    Offset::UTC.to_datetime(Timestamp::now()).date()
}

impl Workspace {
    pub fn new(root: Root, overrides: Map<String, Value>, access: Access) -> Self {
        Self {
            root,
            overrides,
            scan: Arc::default(),
            memory: Arc::new(Mutex::new(Memory::new(access))),
            documents: BTreeMap::new(),
            locator: None,
            snapshot: None,
        }
    }

    pub fn root(&self) -> &Root {
        &self.root
    }

    /// Each job builds on the last scan, so one must be applied before the next is made.
    pub fn scan_job(&self) -> ScanJob {
        ScanJob {
            root: self.root.clone(),
            overrides: self.overrides.clone(),
            previous: self.scan.clone(),
            memory: self.memory.clone(),
            extras: Extras::default(),
        }
    }

    pub fn apply(&mut self, event: Event) {
        let changes_definitions = match event {
            Event::Scanned(scan) => {
                let is_same = Arc::ptr_eq(&scan.sources, &self.scan.sources);
                self.scan = scan.into();
                !is_same
            }
            Event::Edited(path, _) | Event::Closed(path) if is_foreign_source(&path) => return,
            Event::Edited(path, text) => {
                let is_source = Language::of(&path).is_some() || self.scan.sources.has(&path);
                let document = match self.documents.remove(&path) {
                    Some(open) => open.edited(text),
                    None => Document::new(text, !self.root.join(&path).exists()),
                };
                self.documents.insert(path, document);
                is_source
            }
            Event::Closed(path) => self.documents.remove(&path).is_some(),
            Event::Configured(overrides) => {
                self.overrides = overrides;
                false
            }
        };
        self.snapshot = None;
        self.locator.take_if(|_| changes_definitions);
    }

    pub fn snapshot(&mut self, today: Date) -> Arc<Snapshot> {
        if let Some(snapshot) =
            self.snapshot.as_ref().filter(|snapshot| snapshot.facts.today == today)
        {
            return snapshot.clone();
        }
        let locator = self.locator.clone().unwrap_or_else(|| Arc::new(self.new_locator()));
        self.locator = Some(locator.clone());
        // Half-typed settings are checked, but do not apply until they are saved.
        let settings_problems = match self.documents.get(SETTINGS_FILE) {
            Some(document) => apply_settings_file(&mut Settings::default(), document.text()),
            None => self.scan.settings_problems.clone(),
        };
        let (register_path, register) = self.register();
        let snapshot = Snapshot::new(Facts {
            settings: self.scan.settings.clone(),
            settings_problems,
            settings_text: (self.documents.get(SETTINGS_FILE).map(|open| open.text().into()))
                .or_else(|| self.scan.settings_text.clone()),
            reports: self.scan.reports.states.clone(),
            runs: self.scan.runs.clone(),
            resolution: self.scan.resolution.clone(),
            definitions: self.scan.definitions.clone(),
            is_stored: self.scan.is_stored,
            history_problem: self.scan.history_problem.clone(),
            locator,
            register,
            register_path,
            today,
        });
        self.snapshot.insert(Arc::new(snapshot)).clone()
    }

    /// What to watch, given the current findings.
    pub fn interest(&self, findings: &[Finding]) -> Interest {
        let folder_of = |path: &str| {
            self.root
                .join(path)
                .ancestors()
                .skip(1)
                .find(|folder| folder.is_dir())
                .map(PathBuf::from)
        };
        let Scan { settings, folders, .. } = &*self.scan;
        let mut paths: Vec<&str> = findings.iter().map(|finding| &*finding.location.path).collect();
        paths.dedup();
        let ending =
            |place: &String| place.rsplit(['/', '*', '?', ']', '}']).next().map(str::to_owned);
        Interest {
            essential: folders
                .essential
                .iter()
                .cloned()
                .chain(settings.register.as_deref().and_then(folder_of))
                .chain(Some(self.root.join(STORE_FOLDER)).filter(|store| store.is_dir()))
                .collect(),
            others: paths
                .into_iter()
                .filter_map(folder_of)
                .chain(folders.others.iter().cloned())
                .collect(),
            endings: settings
                .reports
                .iter()
                .chain(&settings.register)
                .filter_map(ending)
                .filter(|end| !end.is_empty())
                .collect(),
            always_poll: settings.poll,
        }
    }

    fn new_locator(&self) -> Locator {
        let sources = &self.scan.sources;
        let mut files: BTreeMap<&FilePath, Arc<File>> = sources.files().collect();
        // Opening a file in `dist` or `node_modules` must not make its tests ours.
        let ours = self.documents.iter().filter(|(path, open)| open.is_new || sources.has(path));
        files.extend(ours.map(|(path, open)| (path, open.file(path))));
        Locator::new(files.into_values())
    }

    fn register(&self) -> (FilePath, Option<Arc<Register>>) {
        the_register(&self.scan.registers, |candidate| {
            let open = self.documents.get(&candidate.path);
            open.filter(|open| candidate.fits(open.text().as_bytes())).map(Document::register)
        })
    }
}

/// Of the files outside a workspace, only its register can matter to it.
fn is_foreign_source(path: &str) -> bool {
    Language::of(path).is_some() && Path::new(path).is_absolute()
}
