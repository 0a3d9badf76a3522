//! How far a flaky test has come towards being fixed.

use foldhash::HashSet;

use super::chance::passes_to_be_fixed;
use super::{KnownFailures, by_variant};
use crate::history::{Revision, TestRun};
use crate::model::BranchKind;
use crate::report::Outcome;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FixProgress {
    /// The passes since its last failure that count towards a fix.
    pub passes: usize,
    pub needed: usize,
}

impl FixProgress {
    /// The progress on each variant on which the test has failed. Passes on one variant say nothing
    /// about a failure on another.
    pub fn on_each_variant(runs: &[TestRun]) -> Vec<Self> {
        let failed = runs.iter().filter(|test| test.has_failure());
        let mut unfixed: HashSet<Revision> = failed.map(|test| test.report.revision()).collect();
        unfixed.remove(&Revision::Unknown);
        by_variant(runs).iter().filter_map(|own| Self::on_one_variant(own, &unfixed)).collect()
    }

    /// `unfixed` are the revisions on which the test has failed.
    fn on_one_variant(runs: &[TestRun], unfixed: &HashSet<Revision>) -> Option<Self> {
        let (before, since) = runs.split_at(runs.iter().rposition(TestRun::has_failure)? + 1);
        let has_failed_locally =
            before.iter().any(|test| test.report.is_local && test.has_failure());
        let has_trunk = runs.iter().any(|test| test.report.is_of_trunk());

        let mut record: Vec<_> = before.iter().map(|test| test.attempts.outcome()).collect();
        let (mut reports, mut branches) = (HashSet::default(), HashSet::default());
        for test in since.iter().filter(|test| test.attempts.outcome() == Outcome::Passed) {
            let report = test.report;
            if unfixed.contains(&report.revision()) {
                // This pass shows no fix, only that the test fails more rarely than it seemed.
                record.push(test.attempts.outcome());
                continue;
            }
            let counts = match report.branch_kind {
                _ if report.is_local => has_failed_locally,
                // A fix on one branch may never be merged, so each branch counts once. Passes on
                // many branches show that the fix is on the trunk.
                BranchKind::Other if has_trunk => branches.insert(&report.run.branch),
                _ => true,
            };
            reports.extend(counts.then_some(report.hash));
        }
        Some(Self { passes: reports.len(), needed: passes_to_be_fixed(record) })
    }

    pub fn missing(self) -> usize {
        self.needed.saturating_sub(self.passes)
    }
}

/// Drops the executions that failed only in unknown ways. Those are probably someone's unfinished
/// work, which should neither raise a flake's rate nor end its streak of passes.
pub fn without_new_failures<'a>(runs: &[TestRun<'a>]) -> Vec<TestRun<'a>> {
    let known = KnownFailures::of(runs);
    let is_kept = |test: &TestRun| {
        let mut failures = test.attempts.failures();
        !test.has_failure()
            || known.explain(test.attempts)
            || failures.any(|failure| known.signatures().any(|id| id == failure.id))
    };
    runs.iter().copied().filter(is_kept).collect()
}
