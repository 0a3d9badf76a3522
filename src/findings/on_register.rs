//! Findings in the register: its own problems, and what the reports show about its entries.

use super::{Finding, Snapshot};
use crate::evidence::Verdict;
use crate::history::Identity;
use crate::model::safe::quoted;
use crate::model::words::nearest;
use crate::model::{Code, Key, Problem, Range};
use crate::register::{Entry, State};

/// Each suggestion looks at every test, and a register that is all wrong needs only a few.
const MOST_SUGGESTIONS: usize = 20;

impl Snapshot {
    pub(super) fn on_register(&self) -> Vec<Finding> {
        let Some((path, register)) = &self.facts.register else { return Vec::new() };
        let mut problems = register.problems.clone();
        if !self.has_reports() {
            problems.push(Problem {
                code: Code::NoReports,
                range: Range::default(),
                message: self.no_reports_message(),
            });
        }
        let has_tests = self.facts.runs.tests().next().is_some();
        let mut unknown = 0;
        for (entry, matched) in register.entries.iter().zip(&self.entries) {
            problems.extend(register.problems_of(
                entry,
                matched.standing,
                self.facts.today,
                self.facts.settings.expiring,
            ));
            match matched.tests.first() {
                None if has_tests => {
                    problems.push(self.unknown_test(entry, unknown < MOST_SUGGESTIONS));
                    unknown += 1;
                }
                Some(&test) if matched.standing.state == State::Active => {
                    problems.extend(self.misfit(entry, test))
                }
                _ => {}
            }
        }
        problems
            .into_iter()
            .map(|Problem { code, range, message }| Finding::new(path, range, code, message))
            .collect()
    }

    /// Marks the suite if the test id exists in another, and else the test id.
    fn unknown_test(&self, entry: &Entry, suggest: bool) -> Problem {
        let (suite, test_id) = entry.pair();
        let near = suggest.then(|| self.nearest_test(suite, test_id)).flatten();
        let (range, advice) = match near.map(|key| (key, key.test_id())) {
            Some((key, id)) if id == test_id => {
                (entry.suite.range, format!("; did you mean the suite {}?", quoted(&key.suite)))
            }
            Some((key, id)) if *key.suite == *suite => {
                (entry.test_id.range, format!("; did you mean {}?", quoted(&id)))
            }
            Some((key, id)) => (
                entry.test_id.range,
                format!("; did you mean {} in the suite {}?", quoted(&id), quoted(&key.suite)),
            ),
            None => {
                (entry.test_id.range, "; `flakesight tests` lists those that it has".to_owned())
            }
        };
        let message = format!(
            "no report has a test with this suite and id, so the entry excuses nothing{advice}"
        );
        Problem { code: Code::UnknownTest, range, message }
    }

    /// An equal id first, then an equal name, then an id that is a slip away.
    fn nearest_test(&self, suite: &str, test_id: &str) -> Option<&Key> {
        let runs = &self.facts.runs;
        let tests: Vec<(String, &Key)> =
            runs.tests().map(|id| runs.key(id)).map(|key| (key.test_id(), key)).collect();
        let best = |fits: &dyn Fn(&str, &Key) -> bool| {
            let fitting = tests.iter().filter(|(id, key)| fits(id, key)).map(|&(_, key)| key);
            fitting.min_by_key(|key| (*key.suite != *suite, *key))
        };
        let ends_in_name = |key: &Key| {
            test_id
                .strip_suffix(key.name.trim())
                .is_some_and(|rest| rest.is_empty() || rest.ends_with([':', '.', '#']))
        };
        best(&|id, _| id == test_id).or_else(|| best(&|_, key| ends_in_name(key))).or_else(|| {
            let near = nearest(test_id, tests.iter().map(|(id, _)| id.as_str()))?;
            best(&|id, _| id == near)
        })
    }

    /// An active entry that does not do what its author thinks.
    fn misfit(&self, entry: &Entry, identity: Identity) -> Option<Problem> {
        let test = self.test(identity);
        let (code, message) = match test.why_not_excused() {
            _ if test.shares_its_pair() => {
                (Code::DuplicateName, "several tests have this suite and id, so the entry excuses none of them; rename one".to_owned())
            }
            Some(why) => (Code::QuarantineHidesBreakage, format!("the test is not excused: {why}; look at its latest failure")),
            None if test.evidence.verdict() == Verdict::Broken => {
                (Code::QuarantineHidesBreakage, "the test is broken, not flaky, and this entry hides that; fix the test".to_owned())
            }
            None => return None,
        };
        Some(Problem { code, range: entry.test_id.range, message })
    }
}
