//! What `investigate` and `verify` need from the store, and what they leave in it.

use super::scanner::{Scanner, lock};
use crate::history::{Diagnosis, RecordedRun, Runs, TestId, TestName, TestRun};

/// The most failed and passed runs that are read. More test orders than these hardly narrow down
/// the suspects.
const MOST_FAILURES: usize = 30;
const MOST_PASSES: usize = 60;

impl Scanner {
    /// The latest runs of `test`, the latest first, each with the tests that ran before it.
    pub fn recorded_runs<'a>(&self, runs: &'a Runs, test: TestId) -> Vec<RecordedRun<'a>> {
        let mut room = [MOST_PASSES, MOST_FAILURES];
        let has_room = |run: &TestRun| {
            let room = &mut room[usize::from(run.attempts.outcome().has_failure())];
            room.checked_sub(1).map(|left| *room = left).is_some()
        };
        let own =
            runs.of(test).into_iter().rev().filter(|run| !run.report.is_outage && !run.is_implied);
        let own = Vec::from_iter(own.filter(has_room));
        let reports = Vec::from_iter(own.iter().map(|run| (&*run.report.stored, false)));
        let timings = lock(&self.scan.store).timings(&reports).unwrap_or_default();
        let recorded = own.into_iter().map(|run| {
            let key = |case| runs.key(runs.test_with(runs.key_in(run.report, case)));
            let failed =
                run.report.non_passes.iter().filter(|one| one.attempts.outcome().has_failure());
            RecordedRun {
                attempts: run.attempts,
                before: timings.cases_before(run.report, run.case).into_iter().map(key).collect(),
                failed: failed.map(|one| key(one.case)).collect(),
                seed: run.report.run.seed(),
            }
        });
        recorded.collect()
    }

    /// Stores `diagnoses`, after removing those under the `outdated` names, which are all the names
    /// that their tests have had.
    pub fn store_diagnoses(
        &mut self,
        diagnoses: &[Diagnosis],
        outdated: &[TestName],
    ) -> Result<(), String> {
        self.change(|store| {
            store.write(|writer, _| {
                outdated.iter().try_for_each(|test| writer.drop_diagnosis(test))?;
                diagnoses.iter().try_for_each(|one| writer.diagnose(one))
            });
        })
    }
}
