//! Finds an entry's test in the history.

use std::collections::HashMap;

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

use super::Entry;
use crate::evidence::{Evidence, Streak};
use crate::history::{ContentHash, Identity, Runs};

/// The tests by suite and test id.
pub struct Pairs<'a> {
    runs: &'a Runs,
    tests: HashMap<(&'a str, String), Vec<Identity>>,
}

impl<'a> Pairs<'a> {
    pub fn new(runs: &'a Runs) -> Self {
        let mut tests: HashMap<(&str, String), Vec<Identity>> = HashMap::new();
        for (test, key) in runs.tests().map(|test| (test, runs.key(test))) {
            tests.entry((&key.suite, key.test_id())).or_default().push(test);
        }
        Self { runs, tests }
    }

    pub fn tests(&self, entry: &Entry) -> Vec<Identity> {
        let (suite, test_id) = entry.pair();
        self.tests.get(&(suite, test_id.to_owned())).cloned().unwrap_or_default()
    }

    /// The entry's progress to recovery, as it was before the `latest` reports came.
    pub fn streak(&self, entry: &Entry, latest: &[ContentHash]) -> Streak {
        let [test] = self.tests(entry)[..] else { return Streak::default() };
        let mut evidence = Evidence::of(test, self.runs);
        while evidence.runs.pop_if(|last| latest.contains(&last.part.report.hash)).is_some() {}
        evidence.streak(entry.since.and_then(start_of))
    }
}

/// Days are in UTC.
pub fn start_of(day: Date) -> Option<Timestamp> {
    Offset::UTC.to_timestamp(day.into()).ok()
}
