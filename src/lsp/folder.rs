//! One workspace folder: its workspace, its watcher, and the work that is under way for it.
//!
//! There are three kinds of work, each on its own thread: scans, glimpses, and deriving the findings.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::time::{Duration, Instant};

use serde_json::{Map, Value};
use tower_lsp::lsp_types::{self as lsp, Url};

use super::background::{self, Progress};
use super::convert;
use super::documents::Documents;
use super::outbox::Outbox;
use super::schedule::Schedule;
use super::session::Event;
use super::shown::{Derived, Generation, Shown};
use crate::disk::{Root, Watcher};
use crate::findings::{Finding, Snapshot};
use crate::history::{TestId, TestName};
use crate::locate::Location;
use crate::model::FilePath;
use crate::register::Owners;
use crate::store::Access;
use crate::workspace::{self, Glimpse, Scan, Workspace, read_owners, today};

/// A scan stores what it shows, so where it is this quick, no glimpse comes before it.
const HEAD_START: Duration = Duration::from_millis(30);

/// Never used again, so that a late result for a removed folder is not taken for a new folder's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FolderId(pub u64);

/// The result of a folder's work.
pub enum Done {
    /// With the schedule's count.
    Scan(u64, Option<Box<Scan>>),
    Glimpse(u64, Option<Glimpse>),
    First(Generation, Vec<Finding>),
    Findings(Derived),
}

pub struct Folder {
    pub id: FolderId,
    /// The root as the client spells it, which may be through a link.
    spelled: PathBuf,
    workspace: Workspace,
    watcher: Arc<Watcher>,
    events: Sender<Event>,
    schedule: Schedule,
    /// For the next scan.
    to_forget: Vec<TestName>,
    needs_watches: bool,
    /// How many edits have outdated a snapshot.
    edits: u64,
    /// The numbers of the latest generation, and of the latest whose result was shown.
    generations: u64,
    admitted: u64,
    is_deriving: bool,
    pub shown: Shown,
}

impl Folder {
    pub fn open(
        id: FolderId,
        spelled: PathBuf,
        user_settings: Map<String, Value>,
        events: Sender<Event>,
    ) -> io::Result<Self> {
        let mut workspace = Workspace::new(Root::open(&spelled)?, user_settings, Access::Write);
        let (from_disk, mut schedule) = (events.clone(), Schedule::default());
        let watcher =
            Watcher::start(move |paths| drop(from_disk.send(Event::DiskChanged(id, paths))));
        schedule.hear(Vec::new());
        Ok(Self {
            id,
            spelled,
            shown: Shown::new(workspace.snapshot(today())),
            workspace,
            watcher: Arc::new(watcher),
            events,
            schedule,
            to_forget: Vec::new(),
            needs_watches: false,
            edits: 0,
            generations: 0,
            admitted: 0,
            is_deriving: false,
        })
    }

    pub fn root(&self) -> &Path {
        self.workspace.root().path()
    }

    pub fn path_of(&self, name: &str) -> PathBuf {
        self.workspace.root().join(name)
    }

    pub fn name_of(&self, path: &Path) -> FilePath {
        self.workspace.root().name_of(path)
    }

    /// As the client has spelled it, or else under its spelling of the root.
    pub fn uri_of(&self, name: &str, documents: &Documents) -> Option<Url> {
        let spelled: PathBuf = self.spelled.join(name).components().collect();
        let known = documents.uri_of(&self.path_of(name));
        known.cloned().or_else(|| Url::from_file_path(spelled).ok())
    }

    pub fn uri(&self) -> Option<Url> {
        Url::from_file_path(&self.spelled).ok()
    }

    pub fn locate(&self, at: &Location, documents: &Documents) -> Option<lsp::Location> {
        Some(lsp::Location::new(self.uri_of(&at.path, documents)?, convert::range(at.range)))
    }

    /// For answering a request. It has every edit and all that is shown, but does not wait for more.
    pub fn snapshot(&mut self) -> Arc<Snapshot> {
        let (latest, Derived { snapshot: ready, generation, .. }) =
            (self.workspace.snapshot(today()), &self.shown.derived);
        let is_current = (generation.edits, generation.number) == (self.edits, self.admitted);
        if is_current && ready.gives_the_same_edits_as(&latest) { ready.clone() } else { latest }
    }

    /// They are read when an action needs them, and so need no watching.
    pub fn owners(&self) -> Owners {
        read_owners(self.workspace.root())
    }

    pub fn configure(&mut self, user_settings: Map<String, Value>) {
        self.workspace.apply(workspace::Event::Configured(user_settings));
        self.rescan();
    }

    /// `text` is none for a file that was closed.
    pub fn edit(&mut self, path: &Path, text: Option<&Arc<str>>) {
        let name = self.name_of(path);
        if let Some((before, after)) = self.workspace.text_of(&name).cloned().zip(text) {
            self.shown.shift(&name, &before, after);
        }
        let event = match text {
            Some(text) => workspace::Event::Edited(name, text.clone()),
            None => workspace::Event::Closed(name),
        };
        self.edits += u64::from(self.workspace.apply(event));
    }

    pub fn rescan(&mut self) {
        self.disk_changed(Vec::new());
    }

    /// `paths` are some of those that changed.
    pub fn disk_changed(&mut self, paths: Vec<PathBuf>) {
        self.schedule.hear(paths);
    }

    pub fn forget(&mut self, keys: Vec<TestName>) {
        self.to_forget.extend(keys);
        self.rescan();
    }

    pub fn take(&mut self, done: Done) {
        match done {
            Done::Scan(count, scan) => {
                self.needs_watches = true;
                let has_news =
                    scan.is_some_and(|scan| self.workspace.apply(workspace::Event::Scanned(scan)));
                if self.schedule.end_scan(count, has_news) {
                    self.workspace.apply(workspace::Event::Glimpsed(None));
                }
            }
            Done::Glimpse(count, glimpse) => {
                let is_shown = self.schedule.end_glimpse(count, glimpse.is_some());
                if let Some(Glimpse { known, retried }) = glimpse.filter(|_| is_shown) {
                    self.workspace.apply(workspace::Event::Glimpsed(Some(known)));
                    self.find_first(retried);
                }
            }
            Done::First(generation, findings) => {
                if self.admits(generation) {
                    self.shown.add(findings);
                }
            }
            Done::Findings(derived) => {
                self.is_deriving = false;
                if self.admits(derived.generation) {
                    self.shown.replace(derived);
                }
            }
        }
    }

    fn next_generation(&mut self) -> Generation {
        self.generations += 1;
        Generation { number: self.generations, edits: self.edits }
    }

    /// A result that an edit or a later result has overtaken is dropped.
    fn admits(&mut self, generation: Generation) -> bool {
        let is_current = generation.edits == self.edits && generation.number > self.admitted;
        if is_current {
            self.admitted = generation.number;
        }
        is_current
    }

    /// The tests that have just passed on a retry do not wait for the findings on all others.
    fn find_first(&mut self, retried: Vec<TestId>) {
        let (id, generation, snapshot) =
            (self.id, self.next_generation(), self.workspace.snapshot(today()));
        let done = move |found: Option<_>| {
            Event::Done(id, Done::First(generation, found.unwrap_or_default()))
        };
        background::spawn(&self.events, move || snapshot.findings_on(&retried), done);
    }

    /// Starts whatever is due. A scan's progress goes to `outbox`, if there is one.
    pub fn start_work(&mut self, outbox: Option<&Outbox>) {
        if let Some((count, changed)) = self.schedule.begin_glimpse() {
            let (id, job) = (self.id, self.workspace.glimpse_job());
            let done = move |glimpse: Option<Option<Glimpse>>| {
                Event::Done(id, Done::Glimpse(count, glimpse.flatten()))
            };
            let work = move || {
                let (started, glimpse) = (Instant::now(), job.run(&changed)?);
                std::thread::sleep(HEAD_START.saturating_sub(started.elapsed()));
                Some(glimpse)
            };
            background::spawn(&self.events, work, done);
        }
        if let Some(count) = self.schedule.begin_scan() {
            self.start_scan(count, outbox.cloned());
        }
        if !self.is_deriving {
            self.start_deriving();
        }
    }

    fn start_scan(&mut self, count: u64, outbox: Option<Outbox>) {
        let (id, is_first, mut job) =
            (self.id, !self.schedule.has_scanned(), self.workspace.scan_job());
        job.extras.forget = std::mem::take(&mut self.to_forget);
        let work = move || {
            background::yield_to_others();
            let progress = Progress::new(outbox);
            // Later scans show it only if they have reports to read, or each save of a file might.
            if is_first {
                progress.tell(0, 1);
            }
            Box::new(job.run(&|done, total| progress.tell(done, total)))
        };
        background::spawn(&self.events, work, move |scan| Event::Done(id, Done::Scan(count, scan)));
    }

    fn start_deriving(&mut self) {
        let snapshot = self.workspace.snapshot(today());
        if Arc::ptr_eq(&snapshot, &self.shown.derived.snapshot) && !self.needs_watches {
            return;
        }
        self.is_deriving = true;
        let is_awaited = self.edits != self.shown.derived.generation.edits;
        let (id, watcher) = (self.id, self.watcher.clone());
        let interest = std::mem::take(&mut self.needs_watches).then(|| self.workspace.interest());
        let derived = Derived {
            snapshot: snapshot.clone(),
            generation: self.next_generation(),
            is_read: self.schedule.has_scanned(),
            progress: None,
        };
        let work = move || {
            if !is_awaited {
                background::yield_to_others();
            }
            snapshot.prepare();
            let lenses = snapshot.lenses(&snapshot.facts.register_path);
            lenses.into_iter().map(|lens| lens.title).collect()
        };
        let done = move |progress: Option<Vec<String>>| {
            // After a fault, the change that ends it must still be seen.
            let findings = progress.as_ref().map_or(&[][..], |_| derived.snapshot.findings());
            interest.into_iter().for_each(|interest| watcher.watch(interest(findings)));
            Event::Done(id, Done::Findings(Derived { progress, ..derived }))
        };
        background::spawn(&self.events, work, done);
    }
}
