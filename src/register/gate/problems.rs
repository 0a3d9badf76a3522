//! The signs that some tests may not have run, or that the reports do not tell all.

use serde::Serialize;

use super::{Job, Ruling};
use crate::history::Place;
use crate::model::words::count;
use crate::model::{FilePath, Position, Problem, SETTINGS_FILE, safe};
use crate::report::Refusal;
use crate::runners;

/// Exit codes from this one up come from `timeout` or the shell, for a command that took too long,
/// could not start or was killed by a signal. Python reports a signal as its negated number.
const NOT_THE_RUNNERS: i64 = 124;

/// A reason why the gate cannot decide the job.
#[derive(Clone, Debug, Serialize)]
pub struct GateProblem {
    pub code: &'static str,
    /// One line of plain text.
    pub message: String,
    #[serde(skip)]
    pub at: Option<(Place, Position)>,
}

impl GateProblem {
    pub fn no_reports(why: &str) -> Self {
        Self::new("no-reports", why.to_owned())
    }

    pub fn refused(place: &Place, refusal: &Refusal) -> Self {
        Self::new("report-refused", refusal.cause.to_string()).at(place, refusal.at)
    }

    pub fn no_history(why: &str) -> Self {
        Self::new("history-unavailable", format!("recovery cannot be checked: {why}"))
    }

    pub fn in_register(path: &FilePath, problem: &Problem) -> Self {
        let message = format!("{}: {}", problem.code.as_str(), problem.message);
        let place = Place { file: path.clone(), member: None };
        Self::new("invalid-register", message).at(&place, problem.range.start)
    }

    pub fn new(code: &'static str, message: String) -> Self {
        Self { code, message: safe::line(&message), at: None }
    }

    fn at(self, place: &Place, position: Position) -> Self {
        Self { at: (!place.is_of_started_run()).then(|| (place.clone(), position)), ..self }
    }
}

impl Job<'_> {
    pub(super) fn problems(&self, rulings: &[Ruling]) -> Vec<GateProblem> {
        let mut problems = self.errors_of_no_test();
        // If the test that ended the run already fails the job, there is no need to report that the
        // run was cut short.
        let fails_job = |one| {
            rulings.iter().any(|ruling| ruling.fails_job && std::ptr::eq(ruling.execution, one))
        };
        for (given, last) in
            self.executions().filter(|&(_, one)| one.notes.has_ended_the_run && !fails_job(one))
        {
            let name = Some(last.key.test_id()).filter(|id| !id.is_empty());
            let name = name.map_or("a test".to_owned(), |id| safe::quoted(&id));
            let message = format!("the run ended in {name}, so the tests after it did not run");
            problems.push(GateProblem::new("cut-short", message).at(&given.place, last.at));
        }
        let is_explained = !problems.is_empty();
        // Do not say that there is no report if an earlier problem has already said why.
        problems.extend(
            self.too_few()
                .filter(|_| self.size().0 > 0 || self.problems.is_empty())
                .filter(|_| self.smallest_run.is_none() || !is_explained),
        );
        problems.extend(self.runner_exit.and_then(|code| runner(code, rulings, is_explained)));
        if self.is_register_in_doubt && rulings.iter().any(|ruling| ruling.excuse.is_ok()) {
            let message = format!(
                "{SETTINGS_FILE} has a fault, and may name another register; mend it, or give --register"
            );
            problems.push(GateProblem::new("invalid-register", message));
        }
        [self.problems.clone(), problems].concat()
    }

    fn errors_of_no_test(&self) -> Vec<GateProblem> {
        let mut problems = Vec::new();
        for given in self.reports {
            let of_suites = given.report.suite_errors.iter();
            let of_suites = of_suites.map(|error| (&*error.suite, error.at, Some(&*error.failure)));
            let mut of_files: Vec<_> =
                given.report.executions.iter().filter(|one| one.notes.is_load_error).collect();
            // Jest reports each load error twice.
            of_files.dedup_by_key(|one| &one.key);
            let of_files = of_files
                .into_iter()
                .map(|one| (&*one.key.name, one.at, one.attempts.last_failure()));
            problems.extend(of_suites.chain(of_files).map(|(name, at, failure)| {
                let name = if name.is_empty() {
                    String::new()
                } else {
                    format!(" in {}", safe::quoted(name))
                };
                let cause = failure.map_or("", |failure| &failure.signature.preview);
                let message = format!(
                    "an error{name} belongs to no test, so some tests did not run: {cause}"
                );
                GateProblem::new("suite-error", message).at(&given.place, at)
            }));
        }
        problems
    }

    /// Its numbers of reports and of tests.
    fn size(&self) -> (usize, usize) {
        self.smallest_run.unwrap_or_else(|| (self.reports.len(), self.executions().count()))
    }

    fn too_few(&self) -> Option<GateProblem> {
        let (reports, tests) = self.size();
        let fewer = |code, number, noun, expected| {
            let found = count(number, noun);
            (code, format!("found {found}, and --expect-{noun}s is {expected}"))
        };
        let (code, message) = match (reports, tests) {
            (0, _) => ("no-reports", "no report was read; look at the runner's output".to_owned()),
            (_, 0) if self.smallest_run.is_some() => {
                (self.expected_tests > 0).then_some(())?;
                (
                    "no-tests",
                    "no test ran; if that is as it should be, give --expect-tests 0".to_owned(),
                )
            }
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
        Some(GateProblem::new(code, message))
    }
}

fn runner(code: i64, rulings: &[Ruling], is_explained: bool) -> Option<GateProblem> {
    let failed = || rulings.iter().filter(|ruling| ruling.is_final);
    let failures = failed().count();
    let (name, what) = match code {
        0 => return None,
        ..0 | NOT_THE_RUNNERS.. => ("runner-killed", "so it was killed or has crashed"),
        _ if is_explained
            || failed().any(|ruling| {
                runners::with_id(ruling.execution.runner).explains_exit(code, failures)
            }) =>
        {
            return None;
        }
        _ if failures == 0 => ("runner-failed", "although no test failed"),
        _ => ("runner-failed", "which the failed tests do not explain"),
    };
    Some(GateProblem::new(
        name,
        format!("the runner exited with {code}, {what}; look at its output"),
    ))
}
