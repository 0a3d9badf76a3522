//! Finds an entry's test in the history.

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

use super::Entry;
use crate::evidence::Streak;
use crate::history::{ContentHash, Runs, TestId};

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

    /// Its progress to recovery, as it was before the `latest` reports came.
    pub fn streak(&self, runs: &Runs, latest: &[ContentHash]) -> Streak {
        // A branch may still run the test under the key that the entry has.
        let tests = self.renamed_test(runs).map_or_else(|| self.tests(runs), |test| vec![test]);
        let [test] = tests[..] else { return Streak::default() };
        let mut own = runs.of(test);
        while own.pop_if(|last| latest.contains(&last.report.hash)).is_some() {}
        Streak::of(&own, self.since.and_then(start_of))
    }
}

/// Days are in UTC.
pub fn start_of(day: Date) -> Option<Timestamp> {
    Offset::UTC.to_timestamp(day.into()).ok()
}
