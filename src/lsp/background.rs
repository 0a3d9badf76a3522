//! Keeps the server's slow work from slowing down the editor.

use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::outbox::{Outbox, Outgoing};

const SHOW_PROGRESS_AFTER: Duration = Duration::from_millis(300);

/// Drops `value` on another thread. Freeing a large history would otherwise delay a hover.
pub fn discard(value: impl Send + 'static) {
    std::thread::spawn(move || drop(value));
}

/// Makes the server use less memory and yield the processor, at some cost in speed. It runs all day
/// beside other programs.
pub fn keep_a_low_profile() -> Result<(), rayon::ThreadPoolBuildError> {
    // Return freed memory to the system at once.
    mimalloc::option_set(mimalloc::sys::mi_option_purge_delay, 0);
    rayon::ThreadPoolBuilder::new().start_handler(|_| yield_to_others()).build_global()
}

/// Lowers the priority of the calling thread. Scans use all cores, and must not hold up the editor
/// or our answers to it.
pub fn yield_to_others() {
    // On other systems, `nice` would affect the whole process.
    #[cfg(target_os = "linux")]
    let _ = rustix::process::nice(10);
}

/// Reports a scan's progress to the client. Dropping it ends the report.
pub struct Progress {
    started: Instant,
    outbox: Option<Outbox>,
    percentage: std::sync::OnceLock<watch::Sender<u32>>,
}

impl Progress {
    pub fn new(outbox: Option<Outbox>) -> Self {
        Self { started: Instant::now(), outbox, percentage: Default::default() }
    }

    /// Updates the percentage. The client sees nothing unless the scan lasts longer than
    /// `SHOW_PROGRESS_AFTER`.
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
