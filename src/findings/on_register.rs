//! Findings in the register: its own problems, and what the reports show about its entries.

use std::sync::Arc;

use super::{Facts, Finding, Quarantine, Snapshot, Test, strict_hints};
use crate::evidence::Verdict;
use crate::model::safe::quoted;
use crate::model::words::nearest;
use crate::model::{Code, Key, Problem, Range};
use crate::register::{Entry, NotExcused, State};

/// The most entries that get a "did you mean" suggestion. Each one searches all tests, and if the
/// whole register is wrong, a few are enough.
const MOST_SUGGESTIONS: usize = 20;

pub(super) struct EntryJudgement {
    pub findings: Vec<Arc<Finding>>,
    /// The title of its lens.
    pub progress: String,
}

impl Snapshot {
    /// The findings that the register's text alone shows, and the one that says that there are no
    /// reports.
    pub(super) fn on_whole_register(&self) -> Vec<Finding> {
        let Some(register) = self.register() else { return Vec::new() };
        let none = (!self.has_reports()).then(|| Problem {
            code: Code::NoReports,
            range: Range::default(),
            message: self.no_reports_message(),
        });
        let problems = register.problems.iter().cloned().chain(none);
        problems.map(|problem| Finding::of(&self.facts.register_path, problem)).collect()
    }

    pub(super) fn judge_entry(&self, entry: &Entry) -> EntryJudgement {
        let Facts { runs, register, register_path, settings, today, .. } = &self.facts;
        let matched = self.matched(entry);
        let (Quarantine { standing, .. }, test) = self.quarantine_and_test(entry);
        let test = test.filter(|_| matched.renamed.is_none());
        let mut problems: Vec<Problem> = (register.iter())
            .flat_map(|it| it.problems_of(entry, standing, *today, settings.expiring))
            .collect();
        if let Some(test) = test.as_ref().filter(|test| test.has_recovered_early()) {
            let recovered = problems.iter_mut().filter(|one| one.code == Code::QuarantineRecovered);
            recovered.for_each(|one| one.message = self.early_recovery(entry, test, standing));
        }
        problems.extend(match &test {
            _ if let Some(problem) = self.test_renamed(entry) => Some(problem),
            None if matched.renamed.is_none() && runs.test_count() > 0 => {
                Some(self.unknown_test(entry, matched.unknown_before < MOST_SUGGESTIONS))
            }
            Some(test) if standing.state != State::Recovered && test.evidence.is_verified() => {
                Some(Problem {
                    code: Code::QuarantineVerified,
                    range: entry.test_id.range,
                    message:
                        "`flakesight verify` has shown that the test is fixed; remove this entry"
                            .to_owned(),
                })
            }
            Some(test) if standing.state == State::Active => ineffective_entry(entry, test),
            _ => None,
        });
        let only_test =
            test.filter(|test| matched.tests.len() == 1 && !test.evidence.is_verified());
        problems.extend(only_test.and_then(|test| self.weak_recovery(entry, &test)));
        let findings = problems
            .into_iter()
            .filter_map(|one| self.as_configured(Finding::of(register_path, one)));
        EntryJudgement { findings: findings.collect(), progress: self.progress(entry, standing) }
    }

    /// The keys that the entry's test has now, if it was renamed or has gained parameters.
    pub(super) fn current_keys(&self, entry: &Entry) -> Vec<&Key> {
        let (runs, matched) = (&self.facts.runs, self.matched(entry));
        let Some(test) = matched.subject() else {
            return Vec::new();
        };
        let is_in_source = |key| {
            self.facts.locator.find(runs.key(key), &strict_hints(&runs.last_run(key))).is_ok()
        };
        // After a change of branch, the next run will have the entry's key again.
        let is_back = || {
            let mut own =
                runs.aliases(test).iter().filter(|&&key| runs.key(key).test_id() == entry.pair().1);
            !is_in_source(test) && own.any(|&key| is_in_source(key))
        };
        let mut successors = self.successors(test);
        successors.retain(|&one| !entry.fits(runs.key(one)));
        let tests = if successors.is_empty() {
            Vec::from_iter(matched.renamed.filter(|_| !is_back()))
        } else {
            successors
        };
        tests.into_iter().map(|test| runs.key(test)).collect()
    }

    fn test_renamed(&self, entry: &Entry) -> Option<Problem> {
        let now = match self.current_keys(entry)[..] {
            [] => return None,
            [key] => format!("is now {}", named(key, entry)),
            [key, ..] => format!("now has parameters, as in {}", named(key, entry)),
        };
        let message =
            format!("the test {now}, so this entry no longer excuses it; update the entry");
        Some(Problem { code: Code::TestRenamed, range: entry.test_id.range, message })
    }

    /// Marks the suite if the test id exists in another, and else the test id.
    fn unknown_test(&self, entry: &Entry, suggest: bool) -> Problem {
        let test_id = entry.pair().1;
        let near = suggest.then(|| self.nearest_tests(entry).first().copied()).flatten();
        let (range, advice) = match near.map(|key| (key, key.test_id())) {
            Some((key, id)) if id == test_id => {
                (entry.suite.range, format!("; did you mean the suite {}?", quoted(&key.suite)))
            }
            Some((key, _)) => {
                (entry.test_id.range, format!("; did you mean {}?", named(key, entry)))
            }
            None => {
                (entry.test_id.range, "; `flakesight tests` lists those that it has".to_owned())
            }
        };
        let message = format!(
            "no report has a test with this suite and id, so the entry excuses nothing{advice}"
        );
        Problem { code: Code::UnknownTest, range, message }
    }

    /// The tests that the entry may have meant: those with the same id first, then those with the
    /// same name, then those that are a typo away. Tests that have an entry are left out.
    pub(super) fn nearest_tests(&self, entry: &Entry) -> Vec<&Key> {
        let (runs, (suite, test_id)) = (&self.facts.runs, entry.pair());
        let free = runs.tests().filter(|test| !self.matches().entry_of.contains_key(test));
        let tests: Vec<(String, &Key)> =
            free.map(|test| runs.key(test)).map(|key| (key.test_id(), key)).collect();
        let ends_in_name = |key: &Key| {
            test_id
                .strip_suffix(key.name.trim())
                .is_some_and(|rest| rest.is_empty() || rest.ends_with([':', '.', '#']))
        };
        let slip = nearest(test_id, tests.iter().map(|(id, _)| id.as_str()));
        let name = test_id.rsplit("::").next().unwrap_or_default();
        let slip_in_name = nearest(name, tests.iter().map(|(_, key)| &*key.name));
        let mut ranked: Vec<(usize, bool, &Key)> = (tests.iter())
            .filter_map(|(id, key)| {
                let ways = [
                    id == test_id,
                    ends_in_name(key),
                    slip == Some(id),
                    slip_in_name == Some(&key.name),
                ];
                Some((ways.iter().position(|&fits| fits)?, *key.suite != *suite, *key))
            })
            .collect();
        ranked.sort();
        ranked.into_iter().map(|(.., key)| key).collect()
    }
}

/// An active entry that does not do what its author thinks.
fn ineffective_entry(entry: &Entry, test: &Test) -> Option<Problem> {
    // A local run has no variant, and that is no fault of the entry.
    let is_local = test.evidence.latest().iter().all(|run| run.report.is_local);
    let (code, message) = match test.quarantine?.gap {
        Some(NotExcused::Ambiguous) => (
            Code::DuplicateName,
            "several tests have this suite and id, so the entry excuses none of them; rename one"
                .to_owned(),
        ),
        Some(why) if why != NotExcused::UnknownVariant || !is_local => (
            Code::QuarantineHidesBreakage,
            format!("the test is not excused: {why}; look at its latest failure"),
        ),
        _ if test.evidence.verdict() == Verdict::Broken => (
            Code::QuarantineHidesBreakage,
            "the test is broken, not flaky, and this entry hides that; fix the test".to_owned(),
        ),
        _ => return None,
    };
    Some(Problem { code, range: entry.test_id.range, message })
}

/// The quoted test id that the entry would need for `key`, with its suite if that differs from the
/// entry's.
pub(super) fn named(key: &Key, entry: &Entry) -> String {
    match quoted(&entry.pair_for(key).1) {
        id if *key.suite == *entry.pair().0 => id,
        id => format!("{id} in the suite {}", quoted(&key.suite)),
    }
}
