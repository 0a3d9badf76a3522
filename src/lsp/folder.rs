//! One workspace folder: its latest scan, its open files, and the findings that it shows.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;
use std::sync::Arc;
use std::sync::mpsc::Sender;

use serde_json::{Map, Value};

use super::background;
use super::context::{FolderPaths, FolderView};
use super::events::{Event, FolderId};
use super::scanning::Scanning;
use super::shown::{Derived, Shown};
use crate::workspace::{Scan, Workspace, today};

pub struct Folder {
    pub id: FolderId,
    pub paths: FolderPaths,
    pub scanning: Scanning,
    pub settings: Arc<Map<String, Value>>,
    workspace: Workspace,
    has_scanned: bool,
    /// How many edits have outdated a snapshot.
    edits: u64,
    is_deriving: bool,
    pub shown: Shown,
}

impl Folder {
    pub fn new(
        id: FolderId,
        paths: FolderPaths,
        scanning: Scanning,
        settings: Map<String, Value>,
    ) -> Self {
        let mut workspace = Workspace::new(paths.root.clone());
        let shown = Shown::new(workspace.snapshot(today()));
        Self {
            id,
            paths,
            scanning,
            settings: Arc::new(settings),
            workspace,
            has_scanned: false,
            edits: 0,
            is_deriving: false,
            shown,
        }
    }

    pub fn root(&self) -> &Path {
        self.paths.root.path()
    }

    /// For answering a request. It has every edit and all that is shown, but does not wait for more.
    pub fn view(&mut self) -> FolderView {
        let (latest, ready) = (self.workspace.snapshot(today()), &self.shown.derived);
        let is_current = ready.edits == self.edits && ready.snapshot.has_the_inputs_of(&latest);
        FolderView {
            paths: self.paths.clone(),
            snapshot: if is_current { ready.snapshot.clone() } else { latest },
            is_read: ready.is_read,
            scanning: self.scanning.clone(),
            settings: self.settings.clone(),
        }
    }

    /// `text` is none for a file that was closed.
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

    /// A result that an edit has overtaken is dropped.
    pub fn take_derived(&mut self, derived: Derived) {
        self.is_deriving = false;
        if derived.edits == self.edits {
            self.shown.replace(derived);
        }
    }

    /// Starts to work out the findings of the latest snapshot, unless they are shown or on their way.
    pub fn derive(&mut self, events: &Sender<Event>) {
        let (snapshot, shown) = (self.workspace.snapshot(today()), &self.shown.derived);
        if self.is_deriving || snapshot.is(&shown.snapshot) {
            return;
        }
        self.is_deriving = true;
        let (id, events, earlier) = (self.id, events.clone(), shown.clone());
        let (edits, is_read) = (self.edits, self.has_scanned);
        std::thread::spawn(move || {
            // Someone who is typing waits for it.
            if edits == earlier.edits {
                background::yield_to_others();
            }
            let progress = catch_unwind(AssertUnwindSafe(|| {
                snapshot.prepare(&earlier.snapshot);
                snapshot.entries_progress().map(str::to_owned).collect()
            }));
            let derived = Derived { snapshot, edits, is_read, progress: progress.ok() };
            drop(events.send(Event::Derived(id, derived)));
        });
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        self.scanning.wake.stop();
    }
}
