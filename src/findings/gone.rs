//! Tests that the history has, but that will not run again: those that were deleted, sets of
//! parameters that were dropped, and errors that stood for a file which loads again.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use super::{Snapshot, Test};
use crate::evidence::Evidence;
use crate::history::{CountedReport, TestId};
use crate::locate::Miss;

/// How many runs must lack a test before it is gone. One is not enough, since it may have been
/// filtered or cut short.
const RUNS_TO_BE_GONE: usize = 2;

/// A cache of how many later runs were like a given run on a given variant. Many tests ask about
/// the same run.
#[derive(Default)]
pub(super) struct LaterRuns(Mutex<HashMap<RunOnVariant, usize>>);

type RunOnVariant = (u32, Option<Arc<str>>);

/// The condition under which a test counts as gone. Runs of other tests can meet it, so it is
/// checked again even when the test has no new run.
#[derive(Clone, Copy)]
pub(super) struct GoneCondition {
    /// Whether the test was deleted from the source. If so, any later run shows that it is gone.
    is_deleted: bool,
    /// How many runs may lack the test without meaning anything, since it may run seldom, as in a
    /// nightly job.
    runs_to_wait: usize,
}

impl Snapshot {
    /// Returns `None` if the test cannot be gone. A test that the source still defines is only
    /// being left out of runs, unless it is a set of parameters that may have been dropped.
    pub(super) fn gone_condition(&self, test: &Test) -> Option<GoneCondition> {
        let (evidence, runs) = (&test.evidence, &self.facts.runs);
        if let Some(covered) = runs.covered_by(evidence.test, &evidence.runs) {
            return self.gone_condition_of_stand_in(test, &covered.tests);
        }
        let is_missing = match &test.miss {
            Some(Miss::NotIn { has_errors, .. }) => !has_errors,
            Some(Miss::NoSuchFile(_) | Miss::NoFile) => true,
            Some(Miss::Unparsed(..) | Miss::NoLine(_)) => false,
            None if self.family(test).is_some() => false,
            None => return None,
        };
        let was_in_source = runs.source_states(evidence.test).any(|it| it.definition.is_some());
        test.has_its_key.then(|| GoneCondition {
            is_deleted: is_missing && was_in_source,
            // An error that stands for a file is reported only while it lasts.
            runs_to_wait: if evidence.counts.pass == 0 { 0 } else { 3 * longest_absence(evidence) },
        })
    }

    /// A load error has gone once any of its file's tests has run since, or if they are gone too.
    fn gone_condition_of_stand_in(&self, test: &Test, covered: &[TestId]) -> Option<GoneCondition> {
        let (runs, last) = (&self.facts.runs, test.evidence.runs.last()?.report.run_number);
        let has_run_since = |&key: &TestId| runs.last_run(key).report.run_number > last;
        let has_passed = |&&key: &&TestId| !runs.last_run(key).has_failure();
        let is_deleted = covered.iter().any(has_run_since)
            || covered
                .iter()
                .find(has_passed)
                .is_some_and(|&key| self.test(runs.test_with(key)).is_gone);
        is_deleted.then_some(GoneCondition { is_deleted, runs_to_wait: 0 })
    }

    /// `last` is the latest report that has the test.
    pub(super) fn meets_gone_condition(
        &self,
        gone_condition: GoneCondition,
        last: &CountedReport,
    ) -> bool {
        let runs_since = self.facts.runs.count() - 1 - last.run_number as usize;
        (gone_condition.is_deleted && runs_since > 0)
            || (runs_since > gone_condition.runs_to_wait
                && self.later_runs(last) >= RUNS_TO_BE_GONE)
    }

    fn later_runs(&self, report: &CountedReport) -> usize {
        let mut known = self.later_runs.0.lock().unwrap_or_else(PoisonError::into_inner);
        let count = || self.facts.runs.later_runs_like(report).take(RUNS_TO_BE_GONE).count();
        *known.entry((report.run_number, report.run.variant.clone())).or_insert_with(count)
    }
}

/// The largest number of runs in a row that lacked the test, between two that had it.
fn longest_absence(evidence: &Evidence) -> usize {
    let steps =
        evidence.runs.windows(2).map(|two| two[1].report.run_number - two[0].report.run_number);
    steps.max().unwrap_or_default().saturating_sub(1) as usize
}
