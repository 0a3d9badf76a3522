//! The passes of a hook, which no report writes.
//!
//! A runner reports a hook such as `beforeAll` only when it fails, so by the reports alone the hook
//! has never passed. In fact it passed in every report that lacks it and in which one of its tests
//! ran.

use std::collections::BTreeMap;

use super::counted::Revision;
use super::runs::{Runs, TestRun};
use super::test_list::TestId;
use crate::report::Outcome;
use crate::runners;

/// The tests that a hook or a load error stands for.
pub struct CoveredTests {
    pub tests: Vec<TestId>,
    pub is_load_error: bool,
}

impl Runs {
    /// The tests that a hook or a load error stands for, or `None` if `test` is an ordinary test.
    /// `own` are its executions.
    pub fn covered_by(&self, test: TestId, own: &[TestRun]) -> Option<CoveredTests> {
        let has_failed = |one: &TestRun| one.is_implied || one.has_failure();
        let stand_in =
            own.iter().all(has_failed).then(|| runners::as_pseudo_test(self.key(test)))??;
        let all = &self.list.all;
        let near = stand_in.suite.map_or(&all[..], |suite| {
            let from = &all[all.partition_point(|&other| *self.key(other).suite < *suite)..];
            &from[..from.partition_point(|&other| *self.key(other).suite == *suite)]
        });
        let is_covered = |&other: &TestId| {
            self.test_with(other) != test
                && (stand_in.covers)(self.key(other))
                && self.package(test).zip(self.package(other)).is_none_or(|(a, b)| a == b)
        };
        let tests: Vec<TestId> = near.iter().copied().filter(is_covered).collect();
        (!tests.is_empty()).then_some(CoveredTests { tests, is_load_error: stand_in.is_load_error })
    }

    /// Adds a hook's passes to its executions. `counts` says whether a report is evidence for it.
    pub(super) fn add_implied_passes<'a>(
        &'a self,
        test: TestId,
        own: &mut Vec<TestRun<'a>>,
        counts: impl Fn(usize) -> bool,
    ) {
        let Some((covered, &model)) = self.covered_by(test, own).zip(own.last()) else { return };
        let mut passes = BTreeMap::new();
        for (at, _, case) in covered.tests.iter().flat_map(|&key| self.executions(key)) {
            let (at, ran) = (at as usize, self.test_run(at as usize, case));
            let has_it = || self.keys_of(test).any(|key| self.is_in(key, ran.report));
            if ran.attempts.outcome() != Outcome::Skipped && counts(at) && !has_it() {
                passes.entry((at, ran.variant)).or_insert_with(|| model.implied_by(ran));
            }
        }
        // A load error that one edit caused and another fixed is not flakiness. It gets passes only
        // if the file has also loaded on the code on which it failed.
        let is_on_code_that_failed = |pass: &TestRun| {
            let code = pass.report.revision();
            code != Revision::Unknown
                && own
                    .iter()
                    .any(|one| (one.report.revision(), one.variant) == (code, pass.variant))
        };
        if !covered.is_load_error || passes.values().any(is_on_code_that_failed) {
            own.extend(passes.into_values());
            own.sort_by_key(|one| self.reports.element_offset(one.report));
        }
    }
}
