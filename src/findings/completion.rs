//! The values that can be completed in an entry.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::{Snapshot, sentences};
use crate::history::TestId;
use crate::model::{Position, Range, safe};
use crate::register::{Cursor, Owners};

/// The editor asks again as more is typed.
const MOST_COMPLETIONS: usize = 100;

pub struct Completion {
    /// This and `detail` are each one line of plain text.
    pub label: String,
    pub detail: Option<String>,
    pub edit: (Range, String),
    /// A second edit that sets the entry's suite to that of the test.
    pub suite_edit: Option<(Range, String)>,
}

impl Snapshot {
    /// The likeliest first.
    pub fn completions(
        &self,
        path: &str,
        position: Position,
        owners: &dyn Fn() -> Owners,
    ) -> Vec<Completion> {
        let register = self.register_at(path);
        let Some((register, cursor)) = register.and_then(|r| Some((r, r.cursor(position)?))) else {
            return Vec::new();
        };
        let runs = &self.facts.runs;
        let values: BTreeSet<String> = match cursor.field.as_str() {
            "testId" => return self.test_ids(&cursor, position),
            "suite" => runs.tests().map(|test| runs.key(test).suite.to_string()).collect(),
            "owner" => {
                let others = register.entries.iter().filter(|entry| !entry.range.touches(position));
                others.filter_map(|entry| entry.owner.clone()).chain(owners().all()).collect()
            }
            _ => BTreeSet::new(),
        };
        let fitting = values.iter().filter(|value| fits(&cursor, value));
        fitting.take(MOST_COMPLETIONS).map(|value| completion(&cursor, value)).collect()
    }

    /// Completes the ids of tests that have no entry yet. Those of the entry's suite come first,
    /// and within that, those that have failed.
    fn test_ids(&self, cursor: &Cursor, position: Position) -> Vec<Completion> {
        let runs = &self.facts.runs;
        let entries = self.register().into_iter().flat_map(|register| &register.entries);
        let others = entries.filter(|entry| !entry.range.touches(position));
        let listed: HashSet<TestId> = others.flat_map(|one| self.tests_of(one)).copied().collect();
        let other_suite = |test: TestId| {
            cursor.suite.as_ref().filter(|(suite, _)| **suite != *runs.key(test).suite)
        };
        let is_due =
            |test: &TestId| !listed.contains(test) && fits(cursor, &runs.key(*test).test_id());
        let mut tests: Vec<TestId> = runs.tests().filter(is_due).collect();
        tests.sort_by_key(|&test| (other_suite(test).is_some(), !runs.has_failed(test)));
        let complete = |test: TestId| {
            let (key, evidence) = (runs.key(test), crate::evidence::Evidence::of(test, runs));
            let (heading, suite) = (sentences::heading(&evidence), safe::line(&key.suite));
            Completion {
                detail: Some(format!("{heading} · {} · {suite}", sentences::rate(evidence.rate()))),
                suite_edit: other_suite(test)
                    .map(|&(_, range)| (range, safe::json_line(&key.suite))),
                ..completion(cursor, &key.test_id())
            }
        };
        tests.into_iter().take(MOST_COMPLETIONS).map(complete).collect()
    }
}

fn fits(cursor: &Cursor, value: &str) -> bool {
    safe::json_line(&value).to_lowercase().contains(&cursor.typed.to_lowercase())
}

fn completion(cursor: &Cursor, value: &str) -> Completion {
    Completion {
        label: if value.is_empty() { "\"\"".to_owned() } else { safe::line(value) },
        detail: None,
        edit: (cursor.range, safe::json_line(&value)),
        suite_edit: None,
    }
}
