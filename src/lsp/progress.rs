//! Reports the progress of a long scan to the client.

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use tokio::sync::watch;

use super::outbox::{Outbox, Outgoing};

const SHOW_PROGRESS_AFTER: Duration = Duration::from_millis(300);

/// One scan's progress. Dropping it tells the client that the scan has ended.
pub struct Progress {
    started: Instant,
    outbox: Option<Outbox>,
    percentage: OnceLock<watch::Sender<u32>>,
}

impl Progress {
    pub fn new(outbox: Option<Outbox>) -> Self {
        Self { started: Instant::now(), outbox, percentage: Default::default() }
    }

    /// Updates the percentage. The client sees nothing unless the scan lasts longer than
    /// `SHOW_PROGRESS_AFTER`.
    pub fn update(&self, done: usize, total: usize) {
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
