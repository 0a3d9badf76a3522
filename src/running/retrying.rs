//! Runs the tests once, retries those that failed, and notes any problem that left the run incomplete.

use jiff::Timestamp;

use super::process::ProcessEnd;
use super::starter::{Invocation, InvocationOptions, TestStarter};
use crate::model::safe;
use crate::model::words::count;
use crate::register::gate::GateProblem;
use crate::report::Outcome;
use crate::runners::launch::{Results, ResultsPart, SelectedTest};

/// If more tests than this fail, none is retried. So many failures have a common cause, which no retry
/// will cure.
const MOST_RETRIED: usize = 20;

/// Exit codes from this one upward do not come from the runner. They stand for a timeout, a command
/// that could not start, or a signal.
const FIRST_SHELL_EXIT_CODE: i32 = 124;

/// A message names this many tests at most.
const MOST_NAMED: usize = 10;

pub struct RetriedRun {
    pub results: Results,
    /// The results before any retry, if there was one.
    pub first_try: Option<Vec<ResultsPart>>,
    pub end: ProcessEnd,
    pub problems: Vec<GateProblem>,
}

impl RetriedRun {
    /// Whether all its tests ran, and nothing other than a test went wrong.
    pub fn is_complete(&self) -> bool {
        self.problems.is_empty() && !self.results.is_incomplete()
    }
}

impl Invocation {
    /// A check of the whole suite, such as a coverage threshold, may well fail when only a few tests
    /// run. This accepts any ordinary exit code for that reason. Call it only if the whole run has
    /// passed those checks.
    fn accept_failed_suite_check(&mut self) {
        self.is_exit_explained |= matches!(self.end, ProcessEnd::Exited(1..FIRST_SHELL_EXIT_CODE));
    }
}

impl TestStarter {
    /// Runs the tests, and retries the failed ones up to `retries` times. `tell` shows a sentence to
    /// the user.
    pub(super) fn run_with_retries(
        &self,
        options: InvocationOptions,
        retries: u32,
        tell: &dyn Fn(&str),
    ) -> Result<RetriedRun, String> {
        let started = Timestamp::now();
        let mut run = self.with_problems(self.run(options)?);
        let failed = run.results.failed_tests();
        if retries == 0 || failed.is_empty() || !matches!(run.end, ProcessEnd::Exited(_)) {
            return Ok(run);
        }
        if !run.is_complete() {
            let why =
                run.results.stopped.as_deref().unwrap_or("something other than a test went wrong");
            tell(&format!("Nothing is retried, because the run was not a whole one: {why}."));
            return Ok(run);
        }
        if failed.len() > MOST_RETRIED {
            tell(&format!(
                "Nothing is retried, because {} tests failed and the limit is {MOST_RETRIED}.",
                failed.len()
            ));
            return Ok(run);
        }

        let _saved = self.save_reports(started);
        run.first_try = Some(run.results.parts.clone());
        let mut unreachable: Vec<SelectedTest> = Vec::new();
        for number in 1..=retries {
            let mut failed = run.results.failed_tests();
            failed.retain(|test| unreachable.iter().all(|other| other.id != test.id));
            if failed.is_empty() || !run.is_complete() || self.signals.was_received() {
                break;
            }
            tell(&format!(
                "Retry {number} of {retries}, for {}.",
                count(failed.len(), "failed test")
            ));
            let mut retry = self.run_selected(&failed, options.seed)?;
            let mut left_out = run.results.add_retry(&retry.results);
            left_out.retain(|test| failed.iter().any(|other| other.id == test.id));
            if left_out.is_empty() && run.end == ProcessEnd::Exited(0) {
                retry.accept_failed_suite_check();
            }
            run.problems.extend(self.problem_of(&retry));
            if !matches!(retry.end, ProcessEnd::Exited(_)) {
                run.end = retry.end;
            } else if !left_out.is_empty() {
                let names = left_out.iter().map(|test| test.key.test_id());
                tell(&format!("The retry did not run {}, so the failure stands.", listed(names)));
            }
            unreachable.extend(left_out);
        }
        Ok(run)
    }

    /// Runs `tests` once more. It is a problem for the gate if any of them does not run.
    pub(super) fn run_again(
        &self,
        tests: &[SelectedTest],
        seed: Option<u32>,
        has_whole_run_passed_checks: bool,
    ) -> Result<RetriedRun, String> {
        let mut invocation = self.run_selected(tests, seed)?;
        let ran = invocation.results.select(|one| one.attempts.outcome() != Outcome::Skipped);
        let left_out =
            tests.iter().filter(|test| ran.binary_search_by(|it| it.id.cmp(&test.id)).is_err());
        let left_out = Vec::from_iter(left_out.map(|test| test.key.test_id()));
        if left_out.is_empty() && has_whole_run_passed_checks {
            invocation.accept_failed_suite_check();
        }
        let mut run = self.with_problems(invocation);
        if !left_out.is_empty() && run.is_complete() {
            let names = listed(left_out.into_iter());
            let message =
                format!("{names} did not run again; a test needs the same name in every run");
            run.problems.push(GateProblem::new("not-repeated", message));
        }
        Ok(run)
    }

    fn with_problems(&self, mut invocation: Invocation) -> RetriedRun {
        let mut problems = Vec::from_iter(self.problem_of(&invocation));
        if let Some(why) = invocation.results.stopped.clone().filter(|_| problems.is_empty()) {
            // The runner stopped early. The last failed test is marked as having ended the run, which
            // makes the gate fail the job. If no test failed, the stop becomes a problem of its own.
            let failed = invocation.results.executions_mut().map(|(_, one)| one);
            match failed.filter(|one| one.attempts.outcome() == Outcome::Failed).last() {
                Some(last) => last.notes.has_ended_the_run = true,
                None => problems
                    .push(GateProblem::new("cut-short", format!("some tests did not run: {why}"))),
            }
        }
        if invocation.results.parts.iter().any(|part| !part.report.suite_errors.is_empty()) {
            // An error outside any test explains an early end better, so only that error is reported.
            problems.retain(|problem| problem.code != "cut-short");
            invocation
                .results
                .executions_mut()
                .for_each(|(_, one)| one.notes.has_ended_the_run = false);
        }
        RetriedRun { results: invocation.results, first_try: None, end: invocation.end, problems }
    }

    fn problem_of(
        &self,
        Invocation { results, end, is_exit_explained, .. }: &Invocation,
    ) -> Option<GateProblem> {
        let running = match results.running.is_empty() {
            true => String::new(),
            false => format!(" while running {}", listed(results.running.iter().cloned())),
        };
        let runner = self.command.launcher.map_or("the command", |launcher| launcher.name());
        let (code, message) = match *end {
            ProcessEnd::Interrupted => {
                ("interrupted", format!("{runner} was interrupted{running}"))
            }
            ProcessEnd::TimedOut => {
                let limit = jiff::SignedDuration::try_from(self.timeout?).ok()?;
                ("timed-out", format!("{runner} reached the timeout of {limit:#}{running}"))
            }
            // For an unknown runner, the gate decides whether the failed tests explain the exit code.
            ProcessEnd::Exited(_)
                if self.command.launcher.is_none() && !results.failed_tests().is_empty() =>
            {
                return None;
            }
            ProcessEnd::Exited(code @ ..0) => {
                ("runner-killed", format!("{runner} was killed by signal {}{running}", -code))
            }
            ProcessEnd::Exited(code) if results.is_cut_off => {
                let has_run = results.executions().next().is_some() || !running.is_empty();
                let when =
                    if has_run { "before the end of its tests" } else { "before it ran any test" };
                (
                    "cut-short",
                    format!("{runner} exited with {code} {when}{running}; look at its output"),
                )
            }
            ProcessEnd::Exited(_) if *is_exit_explained || results.is_incomplete() => return None,
            ProcessEnd::Exited(code) => (
                "runner-failed",
                format!(
                    "{runner} exited with {code}, which no failed test explains; look at its output"
                ),
            ),
        };
        Some(GateProblem::new(code, message))
    }
}

fn listed(names: impl ExactSizeIterator<Item = String>) -> String {
    let more = names.len().checked_sub(MOST_NAMED).filter(|&more| more > 0);
    let names = Vec::from_iter(names.take(MOST_NAMED).map(|name| safe::quoted(name.trim())));
    names.join(", ") + &more.map(|more| format!(" and {more} more")).unwrap_or_default()
}
