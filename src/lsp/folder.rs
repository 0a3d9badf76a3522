//! One workspace folder: its latest scan, its open files, and the findings that it shows.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use serde_json::{Map, Value};

use super::background;
use super::context::{FolderPaths, FolderView};
use super::events::{Event, FolderId};
use super::scanning::ScanHandle;
use super::shown::{JudgedSnapshot, ShownFindings};
use crate::workspace::{Scan, Workspace, today};

pub struct Folder {
    pub id: FolderId,
    pub paths: FolderPaths,
    pub scanning: ScanHandle,
    pub settings: Arc<Map<String, Value>>,
    workspace: Workspace,
    has_scanned: bool,
    /// Counts the edits that have made a snapshot out of date, so that a late result can be
    /// recognised.
    edits: u64,
    is_judging: bool,
    pub shown: ShownFindings,
}

impl Folder {
    pub fn new(
        id: FolderId,
        paths: FolderPaths,
        scanning: ScanHandle,
        settings: Map<String, Value>,
    ) -> Self {
        let mut workspace = Workspace::new(paths.root.clone());
        let shown = ShownFindings::new(workspace.snapshot(today()));
        Self {
            id,
            paths,
            scanning,
            settings: Arc::new(settings),
            workspace,
            has_scanned: false,
            edits: 0,
            is_judging: false,
            shown,
        }
    }

    pub fn root(&self) -> &Path {
        self.paths.root.path()
    }

    /// Returns the state from which to answer a request. It always includes the latest edits. If
    /// only new reports have come since the findings that are shown, it uses the older snapshot, so
    /// that the request need not wait for them to be judged.
    pub fn view(&mut self) -> FolderView {
        let (latest, ready) = (self.workspace.snapshot(today()), &self.shown.judged);
        let is_current = ready.edits == self.edits && ready.snapshot.has_the_inputs_of(&latest);
        FolderView {
            paths: self.paths.clone(),
            snapshot: if is_current { ready.snapshot.clone() } else { latest },
            is_read: ready.is_read,
            scanning: self.scanning.clone(),
            settings: self.settings.clone(),
        }
    }

    /// Takes the new text of an open file. `text` is `None` if the file was closed.
    pub fn edit(&mut self, path: &Path, text: Option<&Arc<str>>) {
        let name = self.paths.name_of(path);
        if let Some((before, after)) = self.workspace.text_of(&name).cloned().zip(text) {
            self.shown.shift(&name, &before, after);
        }
        self.edits += u64::from(self.workspace.edit(name, text.cloned()));
    }

    pub fn take_scan(&mut self, scan: Scan) {
        self.workspace.take_scan(scan);
        self.has_scanned = true;
    }

    /// Shows the findings that a worker has computed, unless there has been an edit since it began.
    pub fn take_judged(&mut self, judged: JudgedSnapshot) {
        self.is_judging = false;
        if judged.edits == self.edits {
            self.shown.replace(judged);
        }
    }

    /// Starts a worker that computes the findings of the latest snapshot, unless they are shown
    /// already or a worker is still running.
    pub fn start_judging(&mut self, events: &Sender<Event>) {
        let (snapshot, shown) = (self.workspace.snapshot(today()), &self.shown.judged);
        if self.is_judging || snapshot.is(&shown.snapshot) {
            return;
        }
        self.is_judging = true;
        let (id, events, earlier) = (self.id, events.clone(), shown.clone());
        let (edits, is_read) = (self.edits, self.has_scanned);
        std::thread::spawn(move || {
            // After an edit the user is waiting for the result, so the thread keeps its priority.
            if edits == earlier.edits {
                background::lower_thread_priority();
            }
            let progress = catch_unwind(AssertUnwindSafe(|| {
                snapshot.prepare(&earlier.snapshot);
                snapshot.entries_progress().map(str::to_owned).collect()
            }));
            let judged = JudgedSnapshot { snapshot, edits, is_read, progress: progress.ok() };
            drop(events.send(Event::Judged(id, judged)));
        });
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        self.scanning.watcher_handle.stop();
    }
}
