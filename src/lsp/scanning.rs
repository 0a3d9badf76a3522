//! The thread that follows a workspace folder's disk and store, so that the session never waits for either.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, Sender};

use serde_json::{Map, Value};

use super::background;
use super::outbox::{Outbox, Outgoing};
use super::progress::Progress;
use crate::disk::{Root, Watcher, WatcherHandle};
use crate::history::TestName;
use crate::model::words::count;
use crate::model::{SETTINGS_FILE, STORE_FOLDER};
use crate::workspace::{Scan, ScanOptions, Scanner};

/// The session's handle to a folder's scanning thread.
#[derive(Clone)]
pub struct ScanHandle {
    pub watcher_handle: WatcherHandle,
    requests: Sender<ScanRequest>,
    settings_file: PathBuf,
}

pub enum ScanRequest {
    Configure(Map<String, Value>),
    Forget(Vec<TestName>),
}

struct ScanThread<F> {
    scanner: Scanner,
    watcher: Watcher,
    requests: Receiver<ScanRequest>,
    outbox: Outbox,
    shows_progress: bool,
    done: F,
}

impl ScanHandle {
    /// Starts the thread, which calls `done` after each scan.
    pub fn start(
        root: Root,
        user_settings: Map<String, Value>,
        (outbox, shows_progress): (Outbox, bool),
        done: impl Fn(Scan) + Send + 'static,
    ) -> Self {
        let ((watcher, watcher_handle), (sender, requests)) =
            (Watcher::new(root.path().into()), mpsc::channel());
        let settings_file = root.join(SETTINGS_FILE);
        let options = ScanOptions { user_settings, is_watching: true, ..ScanOptions::default() };
        let scanner = Scanner::new(root, options);
        std::thread::spawn(move || {
            ScanThread { scanner, watcher, requests, outbox, shows_progress, done }.run()
        });
        Self { watcher_handle, requests: sender, settings_file }
    }

    pub fn ask(&self, request: ScanRequest) {
        drop(self.requests.send(request));
        self.watcher_handle.request_scan(self.settings_file.clone());
    }
}

impl<F: Fn(Scan)> ScanThread<F> {
    fn run(mut self) {
        background::lower_thread_priority();
        let mut changed = None;
        loop {
            // The panic has been logged. The scanner's state may be inconsistent, so the next scan
            // starts from scratch.
            if catch_unwind(AssertUnwindSafe(|| self.scan(changed))).is_err() {
                self.scanner.reset();
            }
            let Some(paths) = self.watcher.wait() else { return };
            changed = Some(paths);
        }
    }

    /// `changed` is `None` for the first scan, which looks at everything.
    fn scan(&mut self, changed: Option<Vec<PathBuf>>) {
        let progress = Progress::new(self.shows_progress.then(|| self.outbox.clone()));
        // The first scan always reports progress. Later ones do so only if they have reports to
        // read, or every save of a file could show a progress bar.
        if changed.is_none() {
            progress.update(0, 1);
        }
        let mut forgotten = Vec::new();
        for request in self.requests.try_iter() {
            match request {
                ScanRequest::Configure(settings) => self.scanner.options.user_settings = settings,
                ScanRequest::Forget(tests) => forgotten.extend(tests),
            }
        }
        let on_progress = |done, total| progress.update(done, total);
        let mut scan = self.scanner.scan(changed.unwrap_or_default(), &on_progress).clone();
        if scan.lost_reports > 0 {
            self.outbox.send(Outgoing::Warning(format!(
                "the history in {STORE_FOLDER} was deleted, and with it {} no longer on disk. If \
                 `git clean -x` did that, add `-e {STORE_FOLDER}` to keep the history.",
                count(scan.lost_reports, "report")
            )));
        }
        if !forgotten.is_empty() {
            let failed = self.scanner.forget_tests(&forgotten, false).err();
            failed.into_iter().for_each(|why| self.outbox.send(Outgoing::Warning(why)));
            scan = self.scanner.scan(Vec::new(), &on_progress).clone();
        }
        (self.done)(scan);
        self.scanner.close();
        self.scanner.watch(&mut self.watcher);
    }
}
