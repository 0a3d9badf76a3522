//! Keeps slow work out of the way of the editor, and tells the client how far it has come.

use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::outbox::{Outbox, Outgoing};

const SHOW_PROGRESS_AFTER: Duration = Duration::from_millis(300);

/// Freeing a large history takes as long as a hover may.
pub fn discard(value: impl Send + 'static) {
    std::thread::spawn(move || drop(value));
}

/// A server runs all day beside others, and gives up some speed to stay out of their way.
pub fn keep_a_low_profile() -> Result<(), rayon::ThreadPoolBuildError> {
    // What a scan has freed goes back to the system at once.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    rayon::ThreadPoolBuilder::new().start_handler(|_| yield_to_others()).build_global()
}

/// Scans take all cores, and must not keep the editor or our own answers waiting for one.
pub fn yield_to_others() {
    // Elsewhere, this would lower the whole process.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(10);
}

/// Tells the client of a scan that takes long, until it is dropped.
pub struct Progress {
    started: Instant,
    outbox: Option<Outbox>,
    percentage: std::sync::OnceLock<watch::Sender<u32>>,
}

impl Progress {
    pub fn new(outbox: Option<Outbox>) -> Self {
        Self { started: Instant::now(), outbox, percentage: Default::default() }
    }

    /// It is shown once the scan has lasted a while, if that has not ended by then.
    pub fn tell(&self, done: usize, total: usize) {
        let Some(outbox) = &self.outbox else { return };
        let percentage = self.percentage.get_or_init(|| {
            let (sender, receiver) = watch::channel(0);
            outbox.send(Outgoing::Progress(self.started + SHOW_PROGRESS_AFTER, receiver));
            sender
        });
        let now = (done * 100 / total.max(1)) as u32;
        percentage.send_if_modified(|shown| std::mem::replace(shown, now.max(*shown)) < now);
    }
}
