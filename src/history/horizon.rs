//! Which runs are old enough to be pruned.

use jiff::{SignedDuration, Timestamp};

use super::facts::History;

/// Shards, the jobs of a matrix and a runner's rewritten reports all begin within this time.
const ONE_RUN: SignedDuration = SignedDuration::from_hours(12);

impl History {
    /// The time before which a run may be pruned. It is `days` behind the latest report that cannot be
    /// of the newest run, so no single run can move it, whatever its clock said. Runs from after `now`
    /// are left out.
    pub fn horizon(&self, days: usize, now: Timestamp) -> Option<Timestamp> {
        let times = || self.reports().map(|report| report.run.started).filter(|&time| time <= now);
        let newest = times().max()?;
        let before = times().filter(|&time| newest.duration_since(time) > ONE_RUN).max()?;
        before.checked_sub(SignedDuration::from_hours(24 * days as i64)).ok()
    }
}
