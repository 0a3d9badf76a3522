//! Tests that the history has, but that will not run again: those that were deleted, sets of
//! parameters that were dropped, and errors that stood for a file which loads again.

use std::sync::{Arc, Mutex, PoisonError};

use foldhash::HashMap;

use super::{Snapshot, Test};
use crate::evidence::Evidence;
use crate::history::{CountedReport, TestId};
use crate::locate::Miss;

/// One run may have been filtered, or cut short.
const RUNS_TO_BE_GONE: usize = 2;

/// For a run's number and a variant, how many later runs were like it. Many tests ask the same.
#[derive(Default)]
pub(super) struct LaterRuns(Mutex<HashMap<RunOnVariant, usize>>);

type RunOnVariant = (u32, Option<Arc<str>>);

/// What it would take to show that a test is gone. That may happen with no new run of its own.
#[derive(Clone, Copy)]
pub(super) struct GoneCondition {
    /// Whether the source had it and has it no more. Then any later run will do.
    is_deleted: bool,
    /// A test that runs seldom, as in a nightly job, may be missing from so many runs.
    runs_to_wait: usize,
}

impl Snapshot {
    /// A test that the source still defines is merely left out of runs, unless it is one of a family.
    pub(super) fn gone_condition(&self, test: &Test) -> Option<GoneCondition> {
        let (evidence, runs) = (&test.evidence, &self.facts.runs);
        if let Some(covered) = runs.covered_by(evidence.test, &evidence.runs) {
            return self.gone_condition_of_stand_in(test, &covered.tests);
        }
        let is_missing = match &test.miss {
            Some(Miss::NotIn { has_errors, .. }) => !has_errors,
            Some(Miss::NoSuchFile(_) | Miss::NoTrace) => true,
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

/// The most runs that have lain between two of its own.
fn longest_absence(evidence: &Evidence) -> usize {
    let steps =
        evidence.runs.windows(2).map(|two| two[1].report.run_number - two[0].report.run_number);
    steps.max().unwrap_or_default().saturating_sub(1) as usize
}
