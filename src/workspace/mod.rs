//! The one owner of a workspace's live state: events in, in order; snapshots out.
//!
//! Slow work is not done here. A [`ScanJob`] reads the disk, on any thread, and its result comes
//! back as an event. The text of open files lies over what the scan found.

mod arrival;
mod document;
mod editing;
mod glimpse;
mod inputs;
mod interest;
mod job;
mod memory;
mod owners;
mod parsing;
mod pruning;
mod reading;
mod recording;
mod reports;
mod scan;
mod sources;
mod survey;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;
use serde_json::{Map, Value};

pub use editing::edit_file;
pub use glimpse::{Glimpse, GlimpseJob, Known};
pub use inputs::{Configured, MAX_SETTINGS_BYTES, read_register_at};
pub use job::JobFiles;
pub use owners::read_owners;
pub use recording::Recorder;
pub use scan::{Extras, Scan, ScanJob};

use crate::disk::{Interest, Root};
use crate::findings::{Facts, Finding, Snapshot};
use crate::locate::Locator;
use crate::model::{FilePath, SETTINGS_FILE, Settings, apply_settings_file};
use crate::register::Register;
use crate::source::Language;
use crate::store::Access;
use document::Document;
use inputs::the_register;
use memory::Memory;

pub struct Workspace {
    root: Root,
    /// Settings from flags or the editor, which win over the file's.
    user_settings: Map<String, Value>,
    scan: Arc<Scan>,
    /// It lies over what the scan knows.
    glimpse: Option<Known>,
    memory: Arc<Mutex<Memory>>,
    documents: BTreeMap<FilePath, Document>,
    /// Both are dropped by an event that outdates them.
    locator: Option<Arc<Locator>>,
    snapshot: Option<Arc<Snapshot>>,
}

pub enum Event {
    Scanned(Box<Scan>),
    /// None, once a scan has caught up with it.
    Glimpsed(Option<Known>),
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
    pub fn new(root: Root, user_settings: Map<String, Value>, access: Access) -> Self {
        Self {
            root,
            user_settings,
            scan: Arc::default(),
            glimpse: None,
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
            user_settings: self.user_settings.clone(),
            previous: self.scan.clone(),
            memory: self.memory.clone(),
            extras: Extras::default(),
        }
    }

    pub fn glimpse_job(&self) -> GlimpseJob {
        GlimpseJob { root: self.root.clone(), scan: self.scan.clone() }
    }

    /// The text of an open file.
    pub fn text_of(&self, path: &str) -> Option<&Arc<str>> {
        self.documents.get(path).map(Document::text)
    }

    /// Says whether the next snapshot may differ.
    pub fn apply(&mut self, event: Event) -> bool {
        let (changes_definitions, changes_more) = match event {
            Event::Scanned(scan) => {
                let is_same = Arc::ptr_eq(&scan.sources, &self.scan.sources);
                let has_news = !scan.says_the_same_as(&self.scan);
                self.scan = scan.into();
                (!is_same, has_news)
            }
            Event::Glimpsed(known) => {
                let earlier = std::mem::replace(&mut self.glimpse, known);
                (false, earlier.is_some() || self.glimpse.is_some())
            }
            Event::Edited(path, _) | Event::Closed(path) if is_foreign_source(&path) => {
                (false, false)
            }
            Event::Edited(path, text) => {
                let document = match self.documents.remove(&path) {
                    Some(open) => open.edited(text),
                    None => Document::new(text, !self.root.join(&path).exists()),
                };
                self.documents.insert(path.clone(), document);
                self.roles_of(&path)
            }
            Event::Closed(path) => {
                self.documents.remove(&path);
                self.roles_of(&path)
            }
            Event::Configured(user_settings) => {
                self.user_settings = user_settings;
                (false, false)
            }
        };
        self.locator.take_if(|_| changes_definitions);
        self.snapshot.take_if(|_| changes_definitions || changes_more);
        changes_definitions || changes_more
    }

    /// Whether a file may have definitions, and whether it is the settings or may be the register.
    fn roles_of(&self, path: &str) -> (bool, bool) {
        let is_register = self.scan.registers.iter().any(|candidate| *candidate.path == *path);
        (
            Language::of(path).is_some() || self.scan.sources.has(path),
            is_register || path == SETTINGS_FILE,
        )
    }

    fn known(&self) -> &Known {
        self.glimpse.as_ref().unwrap_or(&self.scan.known)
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
            settings_text: (self.documents.get(SETTINGS_FILE).map(|open| open.text().clone()))
                .or_else(|| self.scan.settings_text.clone()),
            reports: self.scan.reports.states.clone(),
            runs: self.known().runs.clone(),
            resolution: self.known().resolution.clone(),
            source_log: self.scan.source_log.clone(),
            is_stored: self.scan.is_stored,
            history_problem: self.scan.history_problem.clone(),
            locator,
            register,
            register_path,
            today,
        });
        self.snapshot.insert(Arc::new(snapshot)).clone()
    }

    /// Gives what to watch, from the current findings. It looks at the disk, on any thread.
    pub fn interest(&self) -> impl FnOnce(&[Finding]) -> Interest + use<> {
        let (root, scan) = (self.root.clone(), self.scan.clone());
        move |findings| interest::of(&root, &scan, findings)
    }

    fn new_locator(&self) -> Locator {
        let sources = &self.scan.sources;
        let closed = sources.files().filter(|(path, _)| !self.documents.contains_key(*path));
        // Opening a file in `dist` or `node_modules` must not make its tests ours.
        let ours = self.documents.iter().filter(|(path, open)| open.is_new || sources.has(path));
        Locator::new(closed.map(|(_, file)| file).chain(ours.map(|(path, open)| open.file(path))))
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
