//! The signs that some tests may not have run, or that the reports do not tell all.

use serde::Serialize;

use super::{Job, Ruling};
use crate::history::Place;
use crate::model::words::count;
use crate::model::{Position, safe};

/// What `timeout` exits with.
const TIMED_OUT: i64 = 124;

/// A shell adds this to the number of a signal. Python gives that number negated.
const SIGNALLED: i64 = 128;

/// A reason why the gate cannot tell.
#[derive(Debug, Serialize)]
pub struct Doubt {
    pub code: &'static str,
    /// One line of plain text.
    pub message: String,
    #[serde(skip)]
    pub at: Option<(Place, Position)>,
}

impl Doubt {
    pub fn new(code: &'static str, message: String) -> Self {
        Self { code, message: safe::line(&message), at: None }
    }

    pub fn at(self, place: &Place, position: Position) -> Self {
        Self { at: Some((place.clone(), position)), ..self }
    }
}

impl Job<'_> {
    pub(super) fn doubts(&self, rulings: &[Ruling]) -> Vec<Doubt> {
        let mut doubts = self.errors_of_no_test();
        for ruling in rulings.iter().filter(|ruling| !ruling.fails_job) {
            if ruling.execution.has_ended_its_package() {
                let message = format!(
                    "{} panicked, so the tests after it in its package did not run",
                    safe::quoted(&ruling.execution.key.test_id())
                );
                doubts.push(
                    Doubt::new("panic", message).at(&ruling.report.place, ruling.execution.at),
                );
            }
        }
        let is_explained = !doubts.is_empty();
        doubts.extend(self.too_few());
        doubts.extend(self.runner_exit.and_then(|code| runner(code, rulings, is_explained)));
        doubts
    }

    fn errors_of_no_test(&self) -> Vec<Doubt> {
        let mut doubts = Vec::new();
        for given in self.reports {
            let of_suites = given.report.suite_errors.iter();
            let of_suites = of_suites.map(|error| (&*error.suite, error.at, Some(&*error.failure)));
            let of_files = given.report.executions.iter().filter(|one| one.is_load_error());
            let of_files =
                of_files.map(|one| (&*one.key.name, one.at, one.attempts.last_failure()));
            doubts.extend(of_suites.chain(of_files).map(|(name, at, failure)| {
                let name = if name.is_empty() {
                    String::new()
                } else {
                    format!(" in {}", safe::quoted(name))
                };
                let cause = failure.map_or("", |failure| &failure.signature.preview);
                let message = format!(
                    "an error{name} belongs to no test, so some tests did not run: {cause}"
                );
                Doubt::new("suite-error", message).at(&given.place, at)
            }));
        }
        doubts
    }

    fn too_few(&self) -> Option<Doubt> {
        let (reports, tests) = (self.reports.len(), self.executions().count());
        let fewer = |code, number, noun, expected| {
            let found = count(number, noun);
            (code, format!("found {found}, and --expect-{noun}s is {expected}"))
        };
        let (code, message) = match (reports, tests) {
            (0, _) => ("no-reports", "no report was read; look at the runner's output".to_owned()),
            (_, 0) => {
                ("no-tests", "the reports have no tests; look at the runner's output".to_owned())
            }
            _ if reports < self.expected_reports => {
                fewer("too-few-reports", reports, "report", self.expected_reports)
            }
            _ if tests < self.expected_tests => {
                fewer("too-few-tests", tests, "test", self.expected_tests)
            }
            _ => return None,
        };
        Some(Doubt::new(code, message))
    }
}

fn runner(code: i64, rulings: &[Ruling], is_explained: bool) -> Option<Doubt> {
    let failed = || rulings.iter().filter(|ruling| ruling.is_final);
    let (name, what) = match code {
        0 => return None,
        ..0 | TIMED_OUT | SIGNALLED.. => ("runner-killed", "so it was killed or timed out"),
        _ if is_explained || failed().any(|ruling| ruling.execution.explains_exit(code)) => {
            return None;
        }
        _ if failed().next().is_none() => ("runner-failed", "although no test failed"),
        _ => ("runner-failed", "which is not its code for failed tests"),
    };
    Some(Doubt::new(name, format!("the runner exited with {code}, {what}; look at its output")))
}
