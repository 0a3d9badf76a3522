//! One workspace folder: its workspace, its watcher, and the work that is under way for it.
//!
//! There are three kinds of work, each done one at a time: scans, glimpses, and deriving the findings.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::Sender;

use tower_lsp::lsp_types::{self as lsp, Url};

use super::background::{self, Progress};
use super::convert;
use super::documents::Documents;
use super::outbox::Outbox;
use super::session::Event;
use crate::disk::{Root, Watcher};
use crate::findings::{Finding, Snapshot};
use crate::history::Reference;
use crate::locate::Location;
use crate::model::{FilePath, Shift};
use crate::register::Owners;
use crate::store::Access;
use crate::workspace::{self, Known, Overrides, Scan, Workspace, read_owners, today};

/// Never used again, so that a late result for a removed folder is not taken for a new folder's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FolderId(pub u64);

/// The result of a folder's work.
pub enum Done {
    /// With the number of changes on disk that had been heard of when it began.
    Scan(u64, Option<Box<Scan>>),
    Glimpse(u64, Option<Known>),
    Findings(Derived),
}

/// A snapshot whose findings have been worked out.
#[derive(Clone)]
pub struct Derived {
    snapshot: Arc<Snapshot>,
    /// How many edits there had been.
    edits: u64,
    /// Whether the first scan had ended.
    is_read: bool,
    is_whole: bool,
}

pub struct Folder {
    pub id: FolderId,
    /// The root as the client spells it, which may be through a link.
    spelled: PathBuf,
    workspace: Workspace,
    watcher: Arc<Watcher>,
    events: Sender<Event>,

    /// How many changes on disk have been heard of, and how many of them the scan and the glimpse have.
    heard: u64,
    scanned: u64,
    glimpsed: u64,
    is_scanning: bool,
    /// For the next scan.
    to_forget: Vec<Reference>,
    is_glimpsing: bool,
    to_glimpse: Vec<PathBuf>,

    edits: u64,
    is_deriving: bool,
    needs_watches: bool,
    derived: Derived,
    /// Those that were derived last, moved along with the edits since.
    findings: BTreeMap<FilePath, Vec<Finding>>,
    news: News,
}

/// What has changed since the session last asked.
#[derive(Default)]
pub struct News {
    /// The files whose findings may have.
    pub files: Vec<PathBuf>,
    pub has_snapshot: bool,
}

impl Folder {
    pub fn open(
        id: FolderId,
        spelled: PathBuf,
        overrides: Overrides,
        events: Sender<Event>,
    ) -> io::Result<Self> {
        let mut workspace = Workspace::new(Root::open(&spelled)?, overrides, Access::Write);
        let derived = Derived {
            snapshot: workspace.snapshot(today()),
            edits: 0,
            is_read: false,
            is_whole: true,
        };
        let from_disk = events.clone();
        let watcher =
            Watcher::start(move |paths| drop(from_disk.send(Event::DiskChanged(id, paths))));
        Ok(Self {
            id,
            spelled,
            workspace,
            watcher: Arc::new(watcher),
            events,
            heard: 1,
            scanned: 0,
            glimpsed: 0,
            is_scanning: false,
            to_forget: Vec::new(),
            is_glimpsing: false,
            to_glimpse: Vec::new(),
            edits: 0,
            is_deriving: false,
            needs_watches: false,
            derived,
            findings: BTreeMap::new(),
            news: News { files: Vec::new(), has_snapshot: true },
        })
    }

    pub fn root(&self) -> &Path {
        self.workspace.root().path()
    }

    pub fn name_of(&self, path: &Path) -> FilePath {
        self.workspace.root().name_of(path)
    }

    /// As the client has spelled it, or else under its spelling of the root.
    pub fn uri_of(&self, name: &str, documents: &Documents) -> Option<Url> {
        let spelled: PathBuf = self.spelled.join(name).components().collect();
        let known = documents.uri_of(&self.workspace.root().join(name));
        known.cloned().or_else(|| Url::from_file_path(spelled).ok())
    }

    pub fn uri(&self) -> Option<Url> {
        Url::from_file_path(&self.spelled).ok()
    }

    pub fn locate(&self, at: &Location, documents: &Documents) -> Option<lsp::Location> {
        Some(lsp::Location::new(self.uri_of(&at.path, documents)?, convert::range(at.range)))
    }

    /// For answering a request. It has every edit, but does not wait for news from the disk.
    pub fn snapshot(&mut self) -> Arc<Snapshot> {
        match self.derived.edits == self.edits {
            true => self.derived.snapshot.clone(),
            false => self.workspace.snapshot(today()),
        }
    }

    /// Whether the snapshot is from after the first scan.
    pub fn is_read(&self) -> bool {
        self.derived.is_read
    }

    /// Those to publish.
    pub fn findings_in(&self, name: &str) -> &[Finding] {
        self.findings.get(name).map_or(&[], Vec::as_slice)
    }

    pub fn take_news(&mut self) -> News {
        std::mem::take(&mut self.news)
    }

    /// They are read when an action needs them, and so need no watching.
    pub fn owners(&self) -> Owners {
        read_owners(self.workspace.root())
    }

    pub fn configure(&mut self, overrides: Overrides) {
        self.workspace.apply(workspace::Event::Configured(overrides));
        self.rescan();
    }

    /// `text` is none for a file that was closed.
    pub fn edit(&mut self, path: &Path, text: Option<&Arc<str>>) {
        let name = self.name_of(path);
        if let Some((before, after)) = self.workspace.text_of(&name).cloned().zip(text) {
            self.shift(&name, &before, after);
        }
        let event = match text {
            Some(text) => workspace::Event::Edited(name, text.clone()),
            None => workspace::Event::Closed(name),
        };
        self.edits += u64::from(self.workspace.apply(event));
    }

    /// Parsing a long file takes longer than the eye allows, so its tests' findings move at once.
    fn shift(&mut self, name: &str, before: &str, after: &str) {
        let are_on_tests = |all: &&mut Vec<Finding>| all.iter().all(Finding::is_on_a_definition);
        let Some(findings) = self.findings.get_mut(name).filter(are_on_tests) else { return };
        let shift = Shift::between(before, after);
        for finding in findings {
            finding.location.range =
                shift.of(finding.location.range).unwrap_or(finding.location.range);
        }
        self.news.files.push(self.workspace.root().join(name));
    }

    pub fn rescan(&mut self) {
        self.heard += 1;
    }

    /// `paths` are some of those that changed.
    pub fn disk_changed(&mut self, paths: Vec<PathBuf>) {
        self.to_glimpse.extend(paths);
        self.rescan();
    }

    pub fn forget(&mut self, keys: Vec<Reference>) {
        self.to_forget.extend(keys);
        self.rescan();
    }

    pub fn take(&mut self, done: Done) {
        match done {
            Done::Scan(heard, scan) => {
                (self.is_scanning, self.needs_watches, self.scanned) = (false, true, heard);
                if let Some(scan) = scan {
                    self.workspace.apply(workspace::Event::Scanned(scan));
                }
                // An earlier scan lacks what the glimpse has shown, and would take it back.
                if heard >= self.glimpsed {
                    self.workspace.apply(workspace::Event::Glimpsed(None));
                }
            }
            Done::Glimpse(heard, known) => {
                self.is_glimpsing = false;
                if known.is_some() && heard > self.scanned {
                    self.glimpsed = heard;
                    self.workspace.apply(workspace::Event::Glimpsed(known));
                }
            }
            Done::Findings(derived) => {
                self.is_deriving = false;
                if derived.edits == self.edits {
                    self.show(derived);
                }
            }
        }
    }

    fn show(&mut self, derived: Derived) {
        // After a fault of ours the earlier findings stand, until something changes.
        if derived.is_whole {
            let by_file =
                derived.snapshot.findings().chunk_by(|a, b| a.location.path == b.location.path);
            let mut earlier = std::mem::take(&mut self.findings);
            for now in by_file {
                let name = now[0].location.path.clone();
                let kept = earlier.remove(&name).filter(|before| before == now);
                self.news.files.extend(kept.is_none().then(|| self.workspace.root().join(&name)));
                self.findings.insert(name, kept.unwrap_or_else(|| now.to_vec()));
            }
            self.news.files.extend(earlier.keys().map(|name| self.workspace.root().join(name)));
        }
        self.news.has_snapshot = true;
        background::discard(std::mem::replace(&mut self.derived, derived));
    }

    /// Starts whatever is due. A scan's progress goes to `outbox`, if there is one.
    pub fn start_work(&mut self, outbox: Option<&Outbox>) {
        if !self.is_glimpsing && !self.to_glimpse.is_empty() {
            self.start_glimpse();
        }
        if !self.is_scanning && self.heard > self.scanned {
            self.start_scan(outbox.cloned());
        }
        if !self.is_deriving {
            self.start_deriving();
        }
    }

    fn start_glimpse(&mut self) {
        self.is_glimpsing = true;
        let (id, heard, job) = (self.id, self.heard, self.workspace.glimpse_job());
        let changed = std::mem::take(&mut self.to_glimpse);
        let done = move |known: Option<Option<Known>>| {
            Event::Done(id, Done::Glimpse(heard, known.flatten()))
        };
        background::spawn(&self.events, move || job.run(&changed), done);
    }

    fn start_scan(&mut self, outbox: Option<Outbox>) {
        self.is_scanning = true;
        let (id, heard, is_first, mut job) =
            (self.id, self.heard, self.scanned == 0, self.workspace.scan_job());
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
        background::spawn(&self.events, work, move |scan| Event::Done(id, Done::Scan(heard, scan)));
    }

    fn start_deriving(&mut self) {
        let snapshot = self.workspace.snapshot(today());
        if Arc::ptr_eq(&snapshot, &self.derived.snapshot) && !self.needs_watches {
            return;
        }
        self.is_deriving = true;
        let (id, watcher) = (self.id, self.watcher.clone());
        let interest = std::mem::take(&mut self.needs_watches).then(|| self.workspace.interest());
        let derived = Derived {
            snapshot: snapshot.clone(),
            edits: self.edits,
            is_read: self.scanned > 0,
            is_whole: true,
        };
        let work = move || {
            snapshot.prepare();
            interest.into_iter().for_each(|interest| watcher.watch(interest(snapshot.findings())));
        };
        let done = move |result: Option<()>| {
            Event::Done(id, Done::Findings(Derived { is_whole: result.is_some(), ..derived }))
        };
        background::spawn(&self.events, work, done);
    }
}
