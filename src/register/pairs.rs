//! Finds an entry's test in the history.

use foldhash::HashMap;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

use super::Entry;
use crate::evidence::{Evidence, Streak};
use crate::history::{ContentHash, Runs, TestId};

/// The keys by suite and test id, aliases among them.
pub struct Pairs<'a> {
    runs: &'a Runs,
    tests: HashMap<(&'a str, String), Vec<TestId>>,
}

impl<'a> Pairs<'a> {
    pub fn new(runs: &'a Runs) -> Self {
        let mut tests: HashMap<(&str, String), Vec<TestId>> = HashMap::default();
        for (test, key) in
            runs.tests().flat_map(|test| runs.keys_of(test)).map(|id| (id, runs.key(id)))
        {
            tests.entry((&key.suite, key.test_id())).or_default().push(test);
        }
        Self { runs, tests }
    }

    /// Those that have its pair now. A quarantine never follows an alias.
    pub fn tests(&self, entry: &Entry) -> Vec<TestId> {
        self.keys(entry).filter(|&key| self.runs.test_with(key) == key).collect()
    }

    /// The test that had its pair, if none has it now.
    pub fn renamed(&self, entry: &Entry) -> Option<TestId> {
        self.keys(entry)
            .next()
            .filter(|_| self.tests(entry).is_empty())
            .map(|key| self.runs.test_with(key))
    }

    fn keys(&self, entry: &Entry) -> impl Iterator<Item = TestId> + use<> {
        let (suite, test_id) = entry.pair();
        self.tests.get(&(suite, test_id.to_owned())).cloned().unwrap_or_default().into_iter()
    }

    /// The entry's progress to recovery, as it was before the `latest` reports came.
    pub fn streak(&self, entry: &Entry, latest: &[ContentHash]) -> Streak {
        // A branch may still run the test under the key that the entry has.
        let tests = self.renamed(entry).map_or_else(|| self.tests(entry), |test| vec![test]);
        let [test] = tests[..] else { return Streak::default() };
        let mut evidence = Evidence::of(test, self.runs);
        while evidence.runs.pop_if(|last| latest.contains(&last.part.report.hash)).is_some() {}
        evidence.streak(entry.since.and_then(start_of))
    }
}

/// Days are in UTC.
pub fn start_of(day: Date) -> Option<Timestamp> {
    Offset::UTC.to_timestamp(day.into()).ok()
}
