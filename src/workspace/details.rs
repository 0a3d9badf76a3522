//! Reads from the store and from git what a snapshot does not hold, when someone asks for it.

use std::sync::{Arc, Mutex, MutexGuard, OnceLock};
use std::time::{Duration, Instant};

use super::scanner::lock;
use crate::disk::{Repository, Root};
use crate::findings::DetailReader;
use crate::history::{StoredReport, TestRun, Timings};
use crate::report::{FailureText, Signature};
use crate::store::Store;

pub struct WorkspaceReader {
    root: Root,
    store: Arc<Mutex<Store>>,
    commit_pages: OnceLock<Option<String>>,
}

impl WorkspaceReader {
    pub fn new(root: Root, store: Arc<Mutex<Store>>) -> Self {
        Self { root, store, commit_pages: OnceLock::new() }
    }

    /// Locks the store once neither a scan nor another process is using it. It gives up after
    /// `patience`.
    fn lock_store_within(&self, patience: Duration) -> Option<MutexGuard<'_, Store>> {
        let deadline = Instant::now() + patience;
        loop {
            let store = self.store.try_lock().ok().filter(|store| !store.is_locked_elsewhere());
            if store.is_some() || Instant::now() >= deadline {
                return store;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }
}

impl DetailReader for WorkspaceReader {
    fn failure_text(&self, run: &TestRun, signature: &Signature) -> Option<FailureText> {
        lock(&self.store).failure_text(run, signature)
    }

    fn timings(
        &self,
        wanted: &[(&StoredReport, bool)],
        patience: Option<Duration>,
    ) -> Option<Timings> {
        let store = patience
            .map_or_else(|| Some(lock(&self.store)), |patience| self.lock_store_within(patience));
        store?.timings(wanted)
    }

    fn commit_pages(&self) -> Option<&str> {
        self.commit_pages
            .get_or_init(|| Repository::around(&self.root).config().commit_pages())
            .as_deref()
    }

    fn commits_changing(&self, path: &str, after: &str, last: &str) -> Option<Vec<String>> {
        let repository = Repository::around(&self.root);
        repository.commits_changing(&repository.top.name_of(&self.root.join(path)), after, last)
    }
}
