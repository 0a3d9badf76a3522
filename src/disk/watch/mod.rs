//! Watches the workspace, and says which paths have changed and when to scan them.
//!
//! Events are lost between the creation of a folder and the start of its watch, and when the
//! system's queue overflows. So a folder counts as changed when its watch starts, and the root
//! counts as changed after an overflow.

mod debounce;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use foldhash::HashSet;
use notify::event::ModifyKind;
use notify::{Config, ErrorKind, Event, EventKind, EventKindMask, PathOp, RecommendedWatcher};

use super::names;
use super::root::outermost;
use crate::model::{REGISTER_FILES, SETTINGS_FILE, STORE_FILE, STORE_FOLDER};
use crate::source::{Language, Manifest};
use debounce::{Debouncer, Urgency, receive_timeout};

pub const MAX_FOLDERS: usize = 2000;

/// With more changed paths than this, it is as quick to scan the whole workspace.
const MAX_PATHS: usize = 10_000;
const POLL_INTERVAL: Duration = Duration::from_secs(2);

/// These systems watch a whole tree for the price of one folder. Windows also cannot rename a folder while
/// one below it is watched, and macOS refuses more than a few paths in one watch.
const WATCHES_TREES: bool = cfg!(any(windows, target_os = "macos"));

pub struct Watcher<W = RecommendedWatcher> {
    root: PathBuf,
    backend: Option<W>,
    messages: Receiver<WatchMessage>,
    list: WatchList,
    watched: BTreeSet<PathBuf>,
    /// On systems that watch whole trees, the folders whose events count. It is `None` elsewhere.
    in_trees: Option<HashSet<PathBuf>>,
    is_polling: bool,
    /// Whether a watch was lost that the list may still need.
    has_lost_watches: bool,
    /// The folders of the list that could not be watched, without those below them.
    unwatched: Vec<PathBuf>,
    /// The paths that have changed since the last scan.
    changed: BTreeSet<PathBuf>,
    /// How many of the changed paths may be reports.
    reports: usize,
    has_new_folder: bool,
    debouncer: Debouncer,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct WatchList {
    /// If one of these cannot be watched, the watcher polls.
    pub essential: Vec<PathBuf>,
    /// These are watched in this order, until [`MAX_FOLDERS`] is reached.
    pub others: Vec<PathBuf>,
    /// File name endings that may mark a report, in addition to the usual ones.
    pub endings: Vec<String>,
    pub always_poll: bool,
}

/// A handle that wakes or stops a watcher from another thread.
#[derive(Clone)]
pub struct WatcherHandle(Sender<WatchMessage>);

enum WatchMessage {
    Event(notify::Result<Event>),
    LookAt(PathBuf),
    Stop,
}

impl WatcherHandle {
    /// Asks for a scan of `path`, and of the folders that are not watched.
    pub fn request_scan(&self, path: PathBuf) {
        drop(self.0.send(WatchMessage::LookAt(path)));
    }

    pub fn stop(&self) {
        drop(self.0.send(WatchMessage::Stop));
    }
}

impl Watcher {
    pub fn new(root: PathBuf) -> (Self, WatcherHandle) {
        Self::with(root, WATCHES_TREES, |events| {
            // By default, opening a file is an event, and a scan would cause the next one.
            let config = Config::default().with_event_kinds(EventKindMask::CORE);
            notify::Watcher::new(
                move |event| drop(events.0.send(WatchMessage::Event(event))),
                config,
            )
        })
    }
}

impl<W: notify::Watcher> Watcher<W> {
    fn with(
        root: PathBuf,
        watches_trees: bool,
        backend: impl FnOnce(WatcherHandle) -> notify::Result<W>,
    ) -> (Self, WatcherHandle) {
        let (sender, messages) = mpsc::channel();
        let backend = backend(WatcherHandle(sender.clone()))
            .inspect_err(|error| tracing::warn!("cannot watch files, so polling: {error}"));
        let watcher = Self {
            root,
            backend: backend.ok(),
            messages,
            list: WatchList::default(),
            watched: BTreeSet::new(),
            in_trees: watches_trees.then(HashSet::default),
            is_polling: false,
            has_lost_watches: false,
            unwatched: Vec::new(),
            changed: BTreeSet::new(),
            reports: 0,
            has_new_folder: false,
            debouncer: Debouncer::default(),
        };
        (watcher, WatcherHandle(sender))
    }

    /// Waits until a scan is due, and returns the paths that have changed. Returns `None` once the
    /// watcher has been stopped.
    pub fn wait(&mut self) -> Option<Vec<PathBuf>> {
        let poll = self.is_polling.then(|| Instant::now() + POLL_INTERVAL);
        loop {
            // Queued events are handled before a scan, so that the scan of a report also sees the
            // edits that came before it.
            let message = match self.debouncer.due().or(poll) {
                Some(due) => self.messages.recv_timeout(receive_timeout(due, Instant::now())),
                None => self.messages.recv().map_err(RecvTimeoutError::from),
            };
            match message {
                Ok(WatchMessage::Event(event)) => self.handle_event(event),
                Ok(WatchMessage::LookAt(path)) => {
                    self.changed.extend(self.unwatched.iter().cloned());
                    self.schedule_scan(path);
                }
                Ok(WatchMessage::Stop) | Err(RecvTimeoutError::Disconnected) => return None,
                Err(RecvTimeoutError::Timeout) => break,
            }
            if self.changed.len() > MAX_PATHS {
                self.changed = [self.root.clone()].into();
                if self.debouncer.due().is_some_and(|due| due < Instant::now()) {
                    break;
                }
            }
        }
        self.changed.extend(self.is_polling.then(|| self.root.clone()));
        // A build that makes thousands of folders is a burst too.
        let folders = usize::from(std::mem::take(&mut self.has_new_folder));
        self.debouncer.note_scan(std::mem::take(&mut self.reports).max(folders));
        Some(std::mem::take(&mut self.changed).into_iter().collect())
    }

    pub fn schedule_scan(&mut self, path: PathBuf) {
        self.changed.insert(path);
        self.debouncer.note_event(Urgency::OnceSettled, Instant::now());
    }

    fn handle_event(&mut self, event: notify::Result<Event>) {
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
            // Events were lost, and any of them may have been the removal of a folder.
            self.unwatch(self.watched.iter().cloned().collect());
            self.has_lost_watches = true;
            return self.schedule_scan(self.root.clone());
        };
        for path in event.paths {
            if let Some(urgency) = self.note_change(path, event.kind) {
                self.debouncer.note_event(urgency, Instant::now());
            }
        }
    }

    /// Records that `path` has changed, and returns how soon to scan. Every file is recorded, since
    /// it may be part of the code under test, but only some files trigger a scan.
    fn note_change(&mut self, path: PathBuf, kind: EventKind) -> Option<Urgency> {
        let folder = path.parent().unwrap_or(&path);
        let is_wanted =
            |folders: &HashSet<PathBuf>| folders.contains(&path) || folders.contains(folder);
        let is_beside_root = Some(folder) == self.root.parent() && path != self.root;
        if !self.in_trees.as_ref().is_none_or(is_wanted)
            || (is_beside_root && !self.list.essential.iter().any(|one| one == folder))
        {
            return None;
        }
        let is_move = matches!(kind, EventKind::Modify(ModifyKind::Name(_)));
        let was_watched = (is_move || kind.is_remove()) && self.watched.contains(&path);
        if was_watched {
            // If the root was removed, its parent may have been removed with it.
            let top = if path == self.root { folder } else { &path };
            let below = self.watched.range(top.to_owned()..).take_while(|one| one.starts_with(top));
            self.unwatch(below.cloned().collect());
            self.has_lost_watches = true;
        }
        let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        // Each read of the store creates and removes files next to it, so only the store's own file
        // counts.
        if folder.ends_with(STORE_FOLDER) {
            let urgency = if kind.is_remove() { Urgency::OnceSettled } else { Urgency::Now };
            return (name == STORE_FILE).then_some(urgency);
        }
        let may_be_folder = match kind {
            EventKind::Remove(kind) => kind != notify::event::RemoveKind::File,
            EventKind::Create(_) => path.is_dir(),
            _ => is_move && (path.is_dir() || path.extension().is_none()),
        };
        let may_be_report = names::is_xml(&name)
            || names::is_archive(&name)
            || self.list.endings.iter().any(|ending| name.ends_with(ending))
            || (may_be_folder && !names::is_dependency_folder(&name));
        let is_input = was_watched
            || is_other_input(&name)
            || names::affected_by(&path) != path
            || (may_be_folder && (name == STORE_FOLDER || names::is_dependency_folder(&name)));
        let has_arrived = may_be_report && !is_input && !kind.is_remove();
        self.reports += usize::from(self.changed.insert(path) && has_arrived && !may_be_folder);
        self.has_new_folder |= has_arrived && may_be_folder;
        if has_arrived {
            Some(Urgency::Now)
        } else {
            (may_be_report || is_input).then_some(Urgency::OnceSettled)
        }
    }

    /// Updates the watches to match `list`, or the previous list if none is given. Returns the
    /// folders that could not be watched, or `None` if there was nothing to update.
    pub fn watch(&mut self, list: Option<WatchList>) -> Option<&[PathBuf]> {
        let has_lost_watches = std::mem::take(&mut self.has_lost_watches);
        match list.filter(|list| *list != self.list) {
            Some(list) => self.list = list,
            None if has_lost_watches || self.is_polling => {}
            None => return None,
        }
        let WatchList { essential, others, always_poll, .. } = self.list.clone();
        // The root's parent is watched too. A watch on the root reports its removal only once no
        // process has the root as its working folder.
        let around = self.root.parent().filter(|_| self.in_trees.is_none()).map(Path::to_owned);
        let mut seen = HashSet::default();
        let all =
            essential.iter().chain(&around).chain(&others).filter(|folder| seen.insert(*folder));
        let mut wanted: Vec<&PathBuf> =
            all.take(if always_poll { 0 } else { MAX_FOLDERS }).collect();
        let mut new: Vec<PathBuf> =
            wanted.iter().filter(|it| !self.is_watching(it)).map(|&it| it.clone()).collect();
        if let Some(folders) = &mut self.in_trees {
            *folders = wanted.iter().copied().cloned().collect();
            wanted.retain(|folder| !folder.ancestors().skip(1).any(|up| folders.contains(up)));
        }
        let kept: HashSet<&PathBuf> = wanted.iter().copied().collect();
        self.unwatch(
            self.watched.iter().filter(|folder| !kept.contains(folder)).cloned().collect(),
        );
        wanted.retain(|folder| !self.watched.contains(*folder));
        let is_exhausted = self.add_watches(wanted.into_iter().cloned().collect());
        if is_exhausted && !self.is_polling {
            tracing::warn!("the system has no file watches left, so polling");
        }
        self.is_polling = is_exhausted || !essential.iter().all(|folder| self.is_watching(folder));
        self.unwatched = outermost(others.into_iter().filter(|folder| !self.is_watching(folder)));

        new.retain(|folder| {
            self.is_watching(folder)
                && (Some(folder) != around.as_ref() || essential.contains(folder))
        });
        if !new.is_empty() {
            self.changed.extend(new);
            self.debouncer.note_event(Urgency::Now, Instant::now());
        }
        Some(&self.unwatched)
    }

    /// Whether events in `folder` reach us.
    fn is_watching(&self, folder: &Path) -> bool {
        match &self.in_trees {
            None => self.watched.contains(folder),
            Some(wanted) => {
                wanted.contains(folder) && folder.ancestors().any(|up| self.watched.contains(up))
            }
        }
    }

    /// Watches `folders`. Returns `true` if the system ran out of watches.
    fn add_watches(&mut self, folders: Vec<PathBuf>) -> bool {
        let Some(backend) = &mut self.backend else { return false };
        // The watches are added in one batch, because macOS restarts its event stream for each
        // batch.
        let watch = match self.in_trees {
            Some(_) => PathOp::watch_recursive,
            None => PathOp::watch_non_recursive,
        };
        let mut operations: Vec<PathOp> = folders.iter().map(watch).collect();
        self.watched.extend(folders);
        while let Err(failure) = backend.update_paths(operations) {
            let is_exhausted = matches!(failure.source.kind, ErrorKind::MaxFilesWatch);
            let gives_up = is_exhausted || failure.origin.is_none();
            let given_up = failure.remaining.iter().filter(|_| gives_up);
            for folder in failure.origin.iter().chain(given_up).map(PathOp::as_path) {
                self.watched.remove::<Path>(folder);
            }
            if gives_up {
                return is_exhausted;
            }
            operations = failure.remaining;
        }
        false
    }

    fn unwatch(&mut self, folders: Vec<PathBuf>) {
        for folder in folders {
            self.watched.remove(&folder);
            // The watch of a deleted folder has gone already.
            drop(self.backend.as_mut().map(|backend| backend.unwatch(&folder)));
        }
    }
}

/// Whether a file is a source, a manifest, the register or the settings file.
fn is_other_input(name: &str) -> bool {
    Language::of(name).is_some()
        || Manifest::is_named(name)
        || REGISTER_FILES.contains(&name)
        || name == SETTINGS_FILE
}

#[cfg(test)]
mod tests;
