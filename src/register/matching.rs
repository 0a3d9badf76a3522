//! Finds an entry's test in the history.

use std::cmp::Reverse;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

use super::Entry;
use crate::evidence::{Goal, Streak};
use crate::history::{ContentHash, Runs, TestId, TestRun};
use crate::model::Key;
use crate::report::{Attempts, Signature};
use crate::runners;

impl Entry {
    /// The tests that have the entry's suite and test id now, or are in its family. An entry never
    /// follows a test through a rename.
    pub fn tests(&self, runs: &Runs) -> Vec<TestId> {
        self.keys(runs).filter(|&key| runs.test_with(key) == key).collect()
    }

    /// The renamed test that once had the entry's suite and test id, if no test has them now.
    pub fn renamed_test(&self, runs: &Runs) -> Option<TestId> {
        let alias = self.keys(runs).next().filter(|_| self.tests(runs).is_empty());
        alias.map(|key| runs.test_with(key))
    }

    fn keys(&self, runs: &Runs) -> impl Iterator<Item = TestId> {
        let members = self.is_family.then(|| runs.in_family(self.pair()));
        runs.with_pair(self.pair()).chain(members.into_iter().flatten())
    }

    /// Whether a test with that key would be one of its tests.
    pub fn fits(&self, key: &Key) -> bool {
        let own = Some(runners::plain_pair_of_entry(self.pair()));
        own == Some(runners::plain_pair(key))
            || (self.is_family && own == runners::family_pair(key))
    }

    /// The suite and test id that it would need for the test with that key.
    pub fn pair_for(&self, key: &Key) -> (Arc<str>, String) {
        let of_family = runners::family_pair(key).filter(|_| self.is_family);
        of_family.unwrap_or_else(|| (key.suite.clone(), key.test_id()))
    }

    /// Its progress to recovery.
    pub fn streak(&self, runs: &Runs) -> Streak {
        self.streak_without(runs, &[])
    }

    /// Its progress to recovery, ignoring the reports that are `left_out`.
    pub fn streak_without(&self, runs: &Runs, left_out: &[ContentHash]) -> Streak {
        let mut own = self.executions(runs);
        own.retain(|one| !left_out.contains(&one.report.hash));
        Streak::of(&own, self.goal(), runs.window)
    }

    /// Whether these attempts, which the history does not have yet, would undo its recovery.
    pub fn relapses_with<F: AsRef<Signature>>(&self, runs: &Runs, attempts: &Attempts<F>) -> bool {
        let earlier = || self.streak(runs).earlier_failures(&self.executions(runs), self.goal());
        attempts.outcome().has_failure() && earlier().explain(attempts)
    }

    /// The executions of the entry's test, oldest first. Those of a renamed test are included,
    /// since a branch may still run it under the entry's key. A family counts as one test, which
    /// passes a run if no member fails in it.
    fn executions<'a>(&self, runs: &'a Runs) -> Vec<TestRun<'a>> {
        let tests = self.renamed_test(runs).map_or_else(|| self.tests(runs), |test| vec![test]);
        match tests[..] {
            [only] => return runs.all_of(only),
            _ if !self.is_family => return Vec::new(),
            _ => {}
        }
        let mut all = Vec::from_iter(tests.into_iter().flat_map(|test| runs.all_of(test)));
        all.sort_by_key(|one| {
            (one.report.run_number, one.variant, Reverse(one.attempts.outcome()))
        });
        all.dedup_by(|later, first| {
            later.is_in_run_of(first) && later.variant == first.variant && !later.has_failure()
        });
        all
    }

    fn goal(&self) -> Goal<'_> {
        Goal {
            passes: self.passes_to_recover(),
            since: self.since.and_then(start_of),
            signatures: self.signatures.as_deref().unwrap_or_default(),
        }
    }
}

/// The moment at which `day` begins in UTC.
pub fn start_of(day: Date) -> Option<Timestamp> {
    Offset::UTC.to_timestamp(day.into()).ok()
}
