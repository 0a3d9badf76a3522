//! Finds the tests of some runs, and the keys that each has had.

use std::collections::BTreeSet;
use std::sync::Arc;

use roaring::RoaringBitmap;

use super::catalog::{KeyId, TestName};
use super::causes::Diagnosis;
use super::counted::CountedReport;
use super::runs::Runs;
use super::test_list::TestId;
use crate::model::Key;

impl Runs {
    /// The tests that have evidence, in the order of their keys.
    pub fn tests(&self) -> impl Iterator<Item = TestId> {
        self.all_keys().filter(|test| !self.joins.heads.contains_key(test))
    }

    pub fn test_count(&self) -> usize {
        self.list.all.len() - self.joins.heads.len()
    }

    /// The tests and their aliases.
    pub fn all_keys(&self) -> impl ExactSizeIterator<Item = TestId> {
        self.list.all.iter().copied()
    }

    /// Whether no key has come or gone since `earlier`.
    pub fn has_the_keys_of(&self, earlier: &Self) -> bool {
        Arc::ptr_eq(&self.list, &earlier.list)
    }

    pub fn key(&self, test: TestId) -> &Key {
        self.catalog.key(test.key)
    }

    /// The test's package, if other packages have a test with the same key.
    pub fn package(&self, test: TestId) -> Option<&str> {
        self.list.package(test)
    }

    /// What to sort tests by, so that their order is the same in every workspace.
    pub fn order_of(&self, test: TestId) -> (&Key, Option<&str>) {
        (self.key(test), self.package(test))
    }

    /// Whether any attempt at the test has ever failed, other than in an outage.
    pub fn has_failed(&self, test: TestId) -> bool {
        let has_failure = |(at, _, case): (u32, _, _)| {
            let report = Some(&self.reports[at as usize]).filter(|report| !report.is_outage);
            report
                .and_then(|it| it.non_pass(case))
                .is_some_and(|it| it.attempts.outcome().has_failure())
        };
        let mut keys = self.keys_of(test).filter(|key| self.failed.contains(key.key));
        keys.any(|key| self.package(key).is_none() || self.executions(key).any(has_failure))
    }

    /// The tests for which [`Self::has_failed`] holds. The cost does not depend on how many others
    /// there are.
    pub fn failed_tests(&self) -> BTreeSet<TestId> {
        let keys = self.failed.iter().flat_map(|key| self.with_key_id(key));
        keys.map(|key| self.test_with(key)).filter(|&test| self.has_failed(test)).collect()
    }

    pub fn failed_key_count(&self) -> usize {
        self.failed.len() as usize
    }

    /// Whether the test has run and has not been forgotten. The id may come from an earlier `Runs`.
    pub fn has_evidence(&self, test: TestId) -> bool {
        self.executions(test).next().is_some() && self.list.is_listed(test)
    }

    /// The other keys that a test has had, oldest first.
    pub fn aliases(&self, test: TestId) -> &[TestId] {
        self.joins.aliases.get(&test).map_or(&[], Vec::as_slice)
    }

    /// The test's aliases, followed by its current key.
    pub fn keys_of(&self, test: TestId) -> impl DoubleEndedIterator<Item = TestId> + Clone {
        self.aliases(test).iter().copied().chain([test])
    }

    /// The test that has or has had `key`.
    pub fn test_with(&self, key: TestId) -> TestId {
        self.joins.heads.get(&key).copied().unwrap_or(key)
    }

    /// The ids that `key` has, one for each package with evidence for it. Aliases are included.
    pub fn with_key(&self, key: &Key) -> &[TestId] {
        self.list.with_key(key)
    }

    pub fn with_key_id(&self, key: KeyId) -> impl Iterator<Item = TestId> {
        self.list.with_key_id(key).filter(|&key| self.list.is_listed(key))
    }

    /// The keys with this suite and test id, including aliases.
    pub fn with_pair(&self, pair: (&str, &str)) -> impl Iterator<Item = TestId> + Clone + use<'_> {
        self.list.with_pair(pair)
    }

    /// The keys that have this suite and test id once their parameters are removed, including
    /// aliases.
    pub fn in_family(&self, pair: (&str, &str)) -> impl Iterator<Item = TestId> + Clone + use<'_> {
        self.list.in_family(pair)
    }

    /// The tests with `words` in one of their keys. Some may come twice.
    pub fn tests_containing<'a>(&'a self, words: &'a str) -> impl Iterator<Item = TestId> {
        self.list.containing(words).map(|key| self.test_with(key))
    }

    /// The tests that a report has put on `line`, from 1, of a file with that name.
    pub fn tests_on_line(&self, file_name: &str, line: u32) -> impl Iterator<Item = TestId> {
        let there = self.catalog.all_details().filter(move |(_, details)| {
            details.line == Some(line) && details.file_name() == Some(file_name)
        });
        there.flat_map(|(key, _)| self.with_key_id(key)).map(|key| self.test_with(key))
    }

    pub fn name_of(&self, key: TestId) -> TestName {
        TestName { key: self.key(key).clone(), package: self.package(key).map(Into::into) }
    }

    /// The test that has or has had that key, if it still has evidence.
    pub fn named_by(&self, TestName { key, package }: &TestName) -> Option<TestId> {
        let is_it = |&&key: &&TestId| {
            self.package(key).is_none_or(|own| own == package.as_deref().unwrap_or_default())
        };
        self.with_key(key).iter().find(is_it).map(|&key| self.test_with(key))
    }

    /// The tests that `investigate` or `verify` has reached a conclusion on. One may come twice.
    pub fn diagnosed_tests(&self) -> impl Iterator<Item = TestId> {
        self.diagnoses.iter().filter_map(|one| self.named_by(&one.test))
    }

    /// The test's diagnosis, even if that was stored under a key from before a rename.
    pub fn diagnosis_of(&self, test: TestId) -> Option<&Diagnosis> {
        self.keys_of(test).rev().find_map(|id| {
            let (key, all) = (self.key(id), &self.diagnoses);
            let from = &all[all.partition_point(|one| one.test.key < *key)..];
            let mut with_key = from.iter().take_while(|one| one.test.key == *key);
            with_key.find(|one| self.named_by(&one.test) == Some(test))
        })
    }

    /// A name for each key that any of `tests` has had.
    pub fn all_names(&self, tests: impl Iterator<Item = TestId>) -> Vec<TestName> {
        tests.flat_map(|test| self.keys_of(test)).map(|key| self.name_of(key)).collect()
    }

    /// The key that `case` of `report` has.
    pub fn key_in(&self, report: &CountedReport, case: u32) -> TestId {
        self.list.test(self.catalog.key_of(case), &report.package)
    }

    pub fn is_in(&self, key: TestId, report: &CountedReport) -> bool {
        self.list.is_in(key, report)
    }

    /// The indexes of the reports that have any of `keys`, in order.
    pub fn reports_with(&self, keys: &[TestId]) -> Vec<usize> {
        let all = keys.iter().flat_map(|&key| self.executions(key));
        let mut all: Vec<usize> = all.map(|(at, ..)| at as usize).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    /// The later runs that would have included the tests of `report`, if those still existed. Such
    /// a run is on the trunk or on the report's branch, has the same variant, and includes most of
    /// the tests that passed on that variant in the report's run. If none passed, as when a file
    /// did not load, any run of the same package qualifies.
    pub fn later_runs_like<'a>(
        &'a self,
        report: &'a CountedReport,
    ) -> impl Iterator<Item = &'a [CountedReport]> {
        let start = self.reports.partition_point(|one| one.run_number < report.run_number);
        let mut runs = self.reports[start..].chunk_by(|a, b| a.run_number == b.run_number);
        let is_alike = move |one: &&CountedReport| {
            (&one.run.variant, &one.package) == (&report.run.variant, &report.package)
        };
        let mut passed = RoaringBitmap::new();
        for one in runs.next().unwrap_or_default().iter().filter(is_alike) {
            let others: RoaringBitmap = one.non_passes.iter().map(|it| it.key).collect();
            passed |= &one.set.keys - others;
        }
        // A branch may lack a test only because it is behind the trunk.
        let follows = move |one: &CountedReport| {
            one.is_of_trunk()
                || (one.is_local, report.is_local) == (true, true)
                || (!one.is_local && one.run.branch == report.run.branch)
        };
        runs.filter(move |run| follows(&run[0])).filter(move |run| {
            let shared =
                run.iter().filter(is_alike).map(|it| it.set.keys.intersection_len(&passed));
            shared
                .reduce(|a, b| a + b)
                .is_some_and(|all| passed.is_empty() || 2 * all > passed.len())
        })
    }

    /// A report that contains both one of the `old` keys and one of the `new`. It proves that they
    /// are different tests, so even a merge in the settings cannot overrule it.
    pub fn shared_report(&self, old: &[TestId], new: &[TestId]) -> Option<&CountedReport> {
        let (own, others) = (self.reports_with(old), self.reports_with(new));
        others.into_iter().find(|at| own.binary_search(at).is_ok()).map(|at| &self.reports[at])
    }
}
