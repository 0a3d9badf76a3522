//! One workspace folder: its workspace, its watcher, and its scans, one at a time.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::Sender;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use jiff::civil::Date;
use serde_json::{Map, Value};
use tokio::sync::watch;
use tower_lsp::lsp_types::{self as lsp, Url};

use super::convert;
use super::documents::Documents;
use super::outbox::{Outbox, Outgoing};
use super::session::Event;
use crate::disk::{Root, Watcher};
use crate::findings::{Finding, Snapshot};
use crate::history::Reference;
use crate::locate::Location;
use crate::model::FilePath;
use crate::register::Owners;
use crate::store::Access;
use crate::workspace::{self, Scan, Workspace, read_owners};

const SHOW_PROGRESS_AFTER: Duration = Duration::from_millis(300);

/// Never used again, so that a late scan of a removed folder is not taken for a new folder's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FolderId(pub u64);

pub struct Folder {
    pub id: FolderId,
    /// The root as the client spells it, which may be through a link.
    spelled: PathBuf,
    workspace: Workspace,
    watcher: Watcher,
    is_scanning: bool,
    /// Whether its first scan has ended.
    is_read: bool,
    /// For the next scan.
    to_forget: Vec<Reference>,
    needs_scan: bool,
    needs_watches: bool,
    /// The findings, and the snapshot that they were made from.
    findings: Option<(Arc<Snapshot>, Vec<Finding>)>,
}

impl Folder {
    pub fn open(
        id: FolderId,
        spelled: PathBuf,
        overrides: Map<String, Value>,
        events: Sender<Event>,
    ) -> io::Result<Self> {
        Ok(Self {
            id,
            workspace: Workspace::new(Root::open(&spelled)?, overrides, Access::Write),
            spelled,
            watcher: Watcher::start(move || drop(events.send(Event::DiskChanged(Some(id))))),
            is_scanning: false,
            is_read: false,
            to_forget: Vec::new(),
            needs_scan: true,
            needs_watches: false,
            findings: None,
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

    pub fn is_read(&self) -> bool {
        self.is_read
    }

    pub fn forget(&mut self, keys: Vec<Reference>) {
        self.to_forget.extend(keys);
        self.rescan();
    }

    pub fn apply(&mut self, event: workspace::Event) {
        self.workspace.apply(event);
    }

    pub fn rescan(&mut self) {
        self.needs_scan = true;
    }

    /// A scan that panicked gives nothing, and the earlier one stands.
    pub fn scanned(&mut self, scan: Option<Box<Scan>>) {
        (self.is_scanning, self.needs_watches, self.is_read) = (false, true, true);
        if let Some(scan) = scan {
            self.workspace.apply(workspace::Event::Scanned(scan));
        }
    }

    pub fn snapshot(&mut self, today: Date) -> Arc<Snapshot> {
        self.workspace.snapshot(today)
    }

    pub fn findings(&self) -> &[Finding] {
        self.findings.as_ref().map_or(&[], |(_, findings)| findings)
    }

    pub fn findings_in(&self, name: &str) -> &[Finding] {
        let all = self.findings();
        let start = all.partition_point(|finding| *finding.location.path < *name);
        &all[start..all.partition_point(|finding| *finding.location.path <= *name)]
    }

    /// They are read when an action needs them, and so need no watching.
    pub fn owners(&self) -> Owners {
        read_owners(self.workspace.root())
    }

    /// Brings the findings and the watches up to date.
    pub fn refresh(&mut self, today: Date) {
        let snapshot = self.workspace.snapshot(today);
        if self.findings.as_ref().is_none_or(|(from, _)| !Arc::ptr_eq(from, &snapshot)) {
            self.findings = Some((snapshot.clone(), snapshot.findings()));
        }
        if std::mem::take(&mut self.needs_watches) {
            self.watcher.watch(self.workspace.interest(self.findings()));
        }
    }

    /// Progress goes to `outbox`, if there is one.
    pub fn scan_if_needed(&mut self, events: &Sender<Event>, outbox: Option<&Outbox>) {
        if self.is_scanning || !std::mem::take(&mut self.needs_scan) {
            return;
        }
        self.is_scanning = true;
        let (id, mut job, events, outbox) =
            (self.id, self.workspace.scan_job(), events.clone(), outbox.cloned());
        job.extras.forget = std::mem::take(&mut self.to_forget);
        std::thread::spawn(move || {
            let (started, percentage) = (Instant::now(), OnceLock::new());
            let progress = |done: usize, total: usize| {
                let Some(outbox) =
                    outbox.as_ref().filter(|_| started.elapsed() > SHOW_PROGRESS_AFTER)
                else {
                    return;
                };
                let percentage: &watch::Sender<u32> = percentage.get_or_init(|| {
                    let (sender, receiver) = watch::channel(0);
                    outbox.send(Outgoing::Progress(receiver));
                    sender
                });
                let now = (done * 100 / total) as u32;
                percentage
                    .send_if_modified(|shown| std::mem::replace(shown, now.max(*shown)) < now);
            };
            let scan = catch_unwind(AssertUnwindSafe(|| {
                let scan = job.run(
                    &progress,
                    Some(&|early| drop(events.send(Event::Glimpsed(id, Box::new(early))))),
                );
                scan.prepare();
                Box::new(scan)
            }));
            drop(events.send(Event::Scanned(id, scan.ok())));
        });
    }
}
