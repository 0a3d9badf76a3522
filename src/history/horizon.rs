//! Which runs are old enough to be pruned.

use jiff::{SignedDuration, Timestamp};

use super::facts::History;
use super::stored::{Provenance, StoredReport};

const DAY: SignedDuration = SignedDuration::from_hours(24);

impl History {
    /// The time before which a run may be pruned. It is `days` behind the run before the newest, so
    /// that no single run can move it, whatever its clock said. Runs from after `now` are left out.
    pub fn horizon(&self, days: usize, now: Timestamp) -> Option<Timestamp> {
        let past = || self.reports().filter(|report| report.run.started <= now);
        let newest = past().max_by_key(|report| report.run.started)?;
        let mut before = None;
        for report in past() {
            if before < Some(report.run.started) && are_surely_two_runs(report, newest) {
                before = Some(report.run.started);
            }
        }
        before?.checked_sub(DAY * days as i32).ok()
    }
}

/// Shards, the jobs of a matrix and copies of a report are one run.
fn are_surely_two_runs(earlier: &StoredReport, later: &StoredReport) -> bool {
    let is_one_job = earlier.hash == later.hash
        || (earlier.run.ci_id.is_some() && earlier.run.ci_id == later.run.ci_id)
        || (earlier.source == Provenance::Recorded && earlier.seen == later.seen);
    let repeats_a_test = || {
        (&earlier.run.variant, &earlier.package) == (&later.run.variant, &later.package)
            && !earlier.set.keys.is_disjoint(&later.set.keys)
    };
    later.run.started.duration_since(earlier.run.started) > DAY || (!is_one_job && repeats_a_test())
}
