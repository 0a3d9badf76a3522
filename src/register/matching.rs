//! Finds an entry's test in the history.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

use super::Entry;
use crate::evidence::{Goal, Streak};
use crate::history::{ContentHash, Runs, TestId};
use crate::report::{Attempts, Signature};

impl Entry {
    /// Those that have its pair now. A quarantine never follows an alias.
    pub fn tests(&self, runs: &Runs) -> Vec<TestId> {
        runs.with_pair(self.pair()).filter(|&key| runs.test_with(key) == key).collect()
    }

    /// The test that had its pair, if none has it now.
    pub fn renamed_test(&self, runs: &Runs) -> Option<TestId> {
        let alias = runs.with_pair(self.pair()).next().filter(|_| self.tests(runs).is_empty());
        alias.map(|key| runs.test_with(key))
    }

    /// Its progress to recovery.
    pub fn streak(&self, runs: &Runs) -> Streak {
        self.streak_without(runs, &[])
    }

    /// As if the history did not have the reports that are `left_out`.
    pub fn streak_without(&self, runs: &Runs, left_out: &[ContentHash]) -> Streak {
        let of = |test| {
            let mut own = runs.all_of(test);
            own.retain(|one| !left_out.contains(&one.report.hash));
            Streak::of(&own, self.goal(), runs.window)
        };
        self.only_test(runs).map(of).unwrap_or_default()
    }

    /// Whether these attempts, which the history does not have yet, would undo its recovery.
    pub fn relapses_with<F: AsRef<Signature>>(&self, runs: &Runs, attempts: &Attempts<F>) -> bool {
        let earlier = |test| self.streak(runs).earlier_failures(&runs.all_of(test), self.goal());
        attempts.outcome().has_failure()
            && self.only_test(runs).is_some_and(|test| earlier(test).explain(attempts))
    }

    /// A branch may still run a renamed test under the key that the entry has.
    fn only_test(&self, runs: &Runs) -> Option<TestId> {
        let tests = self.renamed_test(runs).map_or_else(|| self.tests(runs), |test| vec![test]);
        tests.first().copied().filter(|_| tests.len() == 1)
    }

    fn goal(&self) -> Goal<'_> {
        Goal {
            passes: self.required_passes.as_ref().map_or(usize::MAX, |field| field.value),
            since: self.since.and_then(start_of),
            signatures: self.signatures.as_deref().unwrap_or_default(),
        }
    }
}

/// Days are in UTC.
pub fn start_of(day: Date) -> Option<Timestamp> {
    Offset::UTC.to_timestamp(day.into()).ok()
}
