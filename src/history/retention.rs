//! Which runs are old enough to be pruned.

use foldhash::HashSet;
use jiff::{SignedDuration, Timestamp};

use super::stored::Origin;

/// Shards, the jobs of a matrix and a runner's rewritten reports all begin within this time.
const ONE_RUN: SignedDuration = SignedDuration::from_hours(12);

/// Which reports a history keeps.
#[derive(Clone)]
pub struct Retention {
    pub horizon: Timestamp,
    /// The names of the reports that stay however old they are, because the register cites them.
    pub cited: HashSet<String>,
}

impl Retention {
    pub fn keeps(&self, report: &Origin) -> bool {
        report.run.started >= self.horizon
            || report.names().iter().any(|name| self.cited.contains(name))
    }
}

/// The time before which a run may be pruned, given the `times` at which all runs began. It is
/// `days` before the latest report that is too old to belong to the newest run, so one run with a
/// wrong clock cannot move it. Runs from after `now` are ignored.
pub fn horizon(times: &[Timestamp], days: usize, now: Timestamp) -> Option<Timestamp> {
    let times = || times.iter().copied().filter(|&time| time <= now);
    let newest = times().max()?;
    let before = times().filter(|&time| newest.duration_since(time) > ONE_RUN).max()?;
    before.checked_sub(SignedDuration::from_hours(24 * days as i64)).ok()
}
