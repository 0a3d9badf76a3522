//! Says when it is worth looking at the disk again.
//!
//! Events are only hints. They are lost between the making of a folder and its watch, when the
//! queue overflows and when a watched folder is made anew; so whoever is told scans everything,
//! and is told once more after each new watch.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use foldhash::HashSet;
use notify::event::ModifyKind;
use notify::{
    Config, ErrorKind, Event, EventKind, EventKindMask, PathOp, RecommendedWatcher, Watcher as _,
};

use super::names;
use crate::model::{REGISTER_FILES, SETTINGS_FILE, STORE_FILE, STORE_FOLDER};
use crate::source::{Language, Manifest};

pub const MAX_FOLDERS: usize = 2000;

/// A burst is over after this much quiet, and an endless one is broken off after the longer time.
const QUIET: Duration = Duration::from_millis(20);
const LONGEST_BURST: Duration = Duration::from_millis(300);

/// In one burst. The scan that follows finds the others.
const MOST_NOTICED: usize = 64;

const POLL_INTERVAL: Duration = Duration::from_secs(2);

/// Windows cannot rename a folder while one below it is watched, and watches a whole tree for the price of one folder.
const WATCHES_TREES: bool = cfg!(windows);

/// Watches until it is dropped.
pub struct Watcher(Sender<Message>);

/// What to watch.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Interest {
    /// If one of these cannot be watched, the watcher polls.
    pub essential: Vec<PathBuf>,
    /// Watched in this order, as far as [`MAX_FOLDERS`] allows.
    pub others: Vec<PathBuf>,
    /// Endings of files that matter, beside the usual ones.
    pub endings: Vec<String>,
    pub always_poll: bool,
}

enum Message {
    Event(notify::Result<Event>),
    Watch(Interest),
    Stop,
}

impl Watcher {
    /// `changed` is called on the watcher's own thread, with some of the paths at which a report may have come.
    pub fn start(changed: impl Fn(Vec<PathBuf>) + Send + 'static) -> Self {
        Self::start_with(WATCHES_TREES, changed, |events| {
            // By default, opening a file is an event, and a scan would cause the next one.
            let config = Config::default().with_event_kinds(EventKindMask::CORE);
            let forward = move |event| drop(events.send(Message::Event(event)));
            RecommendedWatcher::new(forward, config)
        })
    }

    fn start_with<W: notify::Watcher>(
        watches_trees: bool,
        changed: impl Fn(Vec<PathBuf>) + Send + 'static,
        backend: impl FnOnce(Sender<Message>) -> notify::Result<W> + Send + 'static,
    ) -> Self {
        let (sender, messages) = mpsc::channel();
        let events = sender.clone();
        std::thread::spawn(move || {
            let backend = backend(events)
                .inspect_err(|error| tracing::warn!("cannot watch files, so polling: {error}"));
            let state = State {
                backend: backend.ok(),
                watched: BTreeSet::new(),
                in_trees: watches_trees.then(HashSet::default),
                interest: Interest::default(),
                is_polling: false,
                noticed: Vec::new(),
            };
            state.run(&messages, changed);
        });
        Self(sender)
    }

    pub fn watch(&self, interest: Interest) {
        // The thread ends only when this is dropped.
        drop(self.0.send(Message::Watch(interest)));
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        drop(self.0.send(Message::Stop));
    }
}

struct State<W> {
    backend: Option<W>,
    watched: BTreeSet<PathBuf>,
    /// Where each watch is of a whole tree: the folders in them whose events count.
    in_trees: Option<HashSet<PathBuf>>,
    interest: Interest,
    is_polling: bool,
    /// For the next telling.
    noticed: Vec<PathBuf>,
}

impl<W: notify::Watcher> State<W> {
    fn run(mut self, messages: &Receiver<Message>, changed: impl Fn(Vec<PathBuf>)) {
        // When to tell, and when at the latest.
        let mut due: Option<(Instant, Instant)> = None;
        loop {
            let message = match due {
                Some((at, _)) if at <= Instant::now() => Err(RecvTimeoutError::Timeout),
                Some((at, _)) => {
                    messages.recv_timeout(at.saturating_duration_since(Instant::now()))
                }
                None => messages.recv().map_err(RecvTimeoutError::from),
            };
            let has_changed = match message {
                Ok(Message::Event(event)) => self.matters(event),
                Ok(Message::Watch(interest)) => {
                    self.interest = interest;
                    let has_new_watches = self.arm();
                    // Each scan ends in this message, so the wait for the next poll starts here.
                    if self.is_polling && due.is_none() {
                        due =
                            Some((Instant::now() + POLL_INTERVAL, Instant::now() + POLL_INTERVAL));
                    }
                    has_new_watches
                }
                Err(RecvTimeoutError::Timeout) => {
                    due = None;
                    changed(std::mem::take(&mut self.noticed));
                    false
                }
                Ok(Message::Stop) | Err(RecvTimeoutError::Disconnected) => return,
            };
            if has_changed {
                let now = Instant::now();
                let latest =
                    due.map_or(now + LONGEST_BURST, |(_, latest)| latest.min(now + LONGEST_BURST));
                due = Some((latest.min(now + QUIET), latest));
            }
        }
    }

    fn matters(&mut self, event: notify::Result<Event>) -> bool {
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
            // Among the lost events may be the removal of any folder.
            self.forget(self.watched.iter().cloned().collect());
            return true;
        };
        let is_move = matches!(event.kind, EventKind::Modify(ModifyKind::Name(_)));
        let mut matters = false;
        for path in &event.paths {
            let is_wanted = |folders: &HashSet<PathBuf>| {
                path.ancestors().take(2).any(|folder| folders.contains(folder))
            };
            if !self.in_trees.as_ref().is_none_or(is_wanted) {
                continue;
            }
            if (is_move || event.kind.is_remove()) && self.watched.contains(path) {
                let below = self
                    .watched
                    .range(path.clone()..)
                    .take_while(|folder| folder.starts_with(path));
                self.forget(below.cloned().collect());
                matters = true;
            }
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            // Each look at the store makes and removes files beside it.
            if path.parent().is_some_and(|folder| folder.ends_with(STORE_FOLDER)) {
                matters |= name == STORE_FILE;
                continue;
            }
            let may_be_folder = match event.kind {
                EventKind::Remove(kind) => kind != notify::event::RemoveKind::File,
                EventKind::Create(_) => path.is_dir(),
                _ => is_move && (path.is_dir() || path.extension().is_none()),
            };
            let may_be_report =
                self.may_be_report(&name) || (may_be_folder && !names::is_dependency_folder(&name));
            if may_be_report && self.noticed.len() < MOST_NOTICED && !self.noticed.contains(path) {
                self.noticed.push(path.clone());
            }
            matters |=
                may_be_report || is_other_input(&name) || (may_be_folder && name == STORE_FOLDER);
        }
        matters
    }

    fn may_be_report(&self, name: &str) -> bool {
        names::is_xml(name)
            || names::is_archive(name)
            || self.interest.endings.iter().any(|ending| name.ends_with(ending))
    }

    /// Brings the watches in line with the interest, and says whether any is new.
    fn arm(&mut self) -> bool {
        let Interest { essential, others, always_poll, .. } = self.interest.clone();
        let mut seen = HashSet::default();
        let wanted: Vec<&PathBuf> = essential
            .iter()
            .chain(&others)
            .filter(|folder| seen.insert(*folder))
            .take(MAX_FOLDERS)
            .collect();
        let mut wanted = if always_poll { Vec::new() } else { wanted };
        let mut has_new = false;
        if let Some(folders) = &mut self.in_trees {
            has_new = !wanted.iter().all(|&folder| folders.contains(folder));
            *folders = wanted.iter().copied().cloned().collect();
            wanted.retain(|folder| !folder.ancestors().skip(1).any(|up| folders.contains(up)));
        }
        let kept: HashSet<&PathBuf> = wanted.iter().copied().collect();
        self.forget(self.watched.iter().filter(|folder| !kept.contains(folder)).cloned().collect());

        let before = self.watched.len();
        let new: Vec<PathBuf> =
            wanted.into_iter().filter(|folder| !self.watched.contains(*folder)).cloned().collect();
        let is_exhausted = self.add(new);
        let was_polling = self.is_polling;
        self.is_polling = is_exhausted || !essential.iter().all(|folder| self.hears(folder));
        if self.is_polling && !was_polling && is_exhausted {
            tracing::warn!("the system has no file watches left, so polling");
        }
        has_new || self.watched.len() > before
    }

    fn hears(&self, folder: &Path) -> bool {
        match &self.in_trees {
            None => self.watched.contains(folder),
            Some(wanted) => {
                wanted.contains(folder) && folder.ancestors().any(|up| self.watched.contains(up))
            }
        }
    }

    /// Says whether the system ran out of watches.
    fn add(&mut self, folders: Vec<PathBuf>) -> bool {
        let Some(backend) = &mut self.backend else { return false };
        // One batch, because macOS starts its event stream anew for each.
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

    fn forget(&mut self, folders: Vec<PathBuf>) {
        for folder in folders {
            self.watched.remove(&folder);
            // The watch of a deleted folder has gone already.
            drop(self.backend.as_mut().map(|backend| backend.unwatch(&folder)));
        }
    }
}

fn is_other_input(name: &str) -> bool {
    Language::of(name).is_some()
        || Manifest::is_named(name)
        || REGISTER_FILES.contains(&name)
        || [SETTINGS_FILE, ".gitignore", ".ignore"].contains(&name)
}

#[cfg(test)]
mod tests;
