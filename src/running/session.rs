//! All the runs that one `flakesight run` makes: the repeats of the command, and those of the new tests.

use jiff::Timestamp;

use super::changed_tests::ChangedSources;
use super::process::ProcessEnd;
use super::recorder::{RunRecorder, RunStart};
use super::retrying::RetriedRun;
use super::starter::{InvocationOptions, TestStarter};
use super::user_reports::SavedReports;
use crate::history::{ContentHash, StartedCommand};
use crate::register::gate::{GateProblem, JobReport};
use crate::report::Outcome;
use crate::runners::launch::{Results, SelectedTest};
use crate::workspace::JobFiles;

pub struct RunPlan {
    /// The one test to run, in place of all that the command has.
    pub only: Option<SelectedTest>,
    pub retries: u32,
    pub repeats: u32,
    pub stops_at_failure: bool,
    /// Whether to ask the runner to go on after a failure, whatever its arguments say.
    pub runs_to_the_end: bool,
    /// The shuffle seed of the first repeat. Each later repeat adds one to it.
    pub seed: Option<u32>,
    /// How many more times to run the tests that are new in these sources.
    pub repeats_of_new: Option<(u32, ChangedSources)>,
}

pub enum RunProgress<'a> {
    /// A repeat is about to begin. Its number counts from 1, and `failed` of those before it have failed.
    Repeat {
        number: u32,
        of: u32,
        failed: usize,
        seed: Option<u32>,
        new_tests: Option<usize>,
    },
    Note(&'a str),
    Warning(&'a str),
}

pub struct FinishedRun {
    pub started: Timestamp,
    /// The run's reports, each with the hash under which it is stored.
    pub reports: Vec<(JobReport, ContentHash)>,
    pub problems: Vec<GateProblem>,
    /// The command's exit code, unless it was stopped.
    pub exit_code: Option<i32>,
    /// Whether it ran only the new tests.
    pub is_of_new_tests: bool,
    has_failed: bool,
}

pub struct RunSession<'a> {
    starter: &'a TestStarter,
    plan: &'a RunPlan,
    recorder: RunRecorder<'a>,
    progress: &'a dyn Fn(RunProgress),
    runs: Vec<FinishedRun>,
}

impl<'a> RunSession<'a> {
    /// The error says why the command could not be started at all.
    pub fn run(
        starter: &'a TestStarter,
        plan: &'a RunPlan,
        recorder: RunRecorder<'a>,
        progress: &'a dyn Fn(RunProgress),
    ) -> Result<Vec<FinishedRun>, String> {
        let mut session = Self { starter, plan, recorder, progress, runs: Vec::new() };
        if plan.only.is_some() {
            session.recorder.hold_back_passes();
        }
        let outcome = session
            .repeat_command()
            .and_then(|new| new.map_or(Ok(()), |tests| session.repeat_new_tests(&tests)));
        match (outcome, session.runs.last_mut()) {
            (Err(why), None) => return Err(why),
            (Err(why), Some(last)) => last.problems.push(GateProblem::new("cut-short", why)),
            (Ok(()), _) => {}
        }
        if plan.only.is_some() && session.count_failed_runs(false) == 0 {
            progress(RunProgress::Note(
                "It has not failed alone. It may fail only beside other tests, so these runs are not added to its \
                 history. `flakesight investigate` finds out, and `flakesight verify` proves a fix.",
            ));
        }
        Ok(session.runs)
    }

    /// Runs the command as often as the plan says. It gives the new tests, unless something other than
    /// a test went wrong in the last run.
    fn repeat_command(&mut self) -> Result<Option<Vec<SelectedTest>>, String> {
        let (plan, progress, mut new_tests) = (self.plan, self.progress, None);
        for number in 1..=plan.repeats {
            if self.is_interrupted() {
                return Ok(None);
            }
            let start = RunStart {
                time: Timestamp::now(),
                repeat: number,
                seed: self.seed(number),
                is_partial: plan.only.is_some(),
            };
            progress(RunProgress::Repeat {
                number,
                of: plan.repeats,
                failed: self.count_failed_runs(false),
                seed: start.seed,
                new_tests: None,
            });
            let options = InvocationOptions {
                seed: start.seed,
                bypasses_cache: plan.repeats > 1,
                runs_to_the_end: plan.runs_to_the_end,
                ..Default::default()
            };
            let note = |it: &str| progress(RunProgress::Note(it));
            let mut run = match &plan.only {
                Some(test) => {
                    self.starter.run_again(std::slice::from_ref(test), start.seed, true)?
                }
                None => self.starter.run_with_retries(options, plan.retries, &note)?,
            };
            new_tests = run.is_complete().then(|| self.mark_new_tests(&mut run.results));
            // A run without any test, as after a build error, would be the same the next time.
            let has_no_tests = run.results.executions().next().is_none();
            let run = self.store_run(run, start, false);
            if has_no_tests || run.exit_code.is_none() || (run.has_failed && plan.stops_at_failure)
            {
                break;
            }
        }
        Ok(new_tests)
    }

    fn repeat_new_tests(&mut self, tests: &[SelectedTest]) -> Result<(), String> {
        let Some(((repeats, changed), whole)) =
            self.plan.repeats_of_new.as_ref().zip(self.runs.last())
        else {
            return Ok(());
        };
        if tests.is_empty() {
            (self.progress)(RunProgress::Note(&format!(
                "No test that ran is new or changed since {}.",
                changed.base
            )));
            return Ok(());
        }
        let has_passed_its_checks = whole.exit_code == Some(0);
        let saved = self.starter.save_reports(whole.started);
        for number in 1..=*repeats {
            if self.is_interrupted() {
                break;
            }
            let start = RunStart {
                time: Timestamp::now(),
                repeat: 1,
                is_partial: true,
                seed: self.seed(self.plan.repeats + number),
            };
            let (failed, new_tests) = (self.count_failed_runs(true), Some(tests.len()));
            (self.progress)(RunProgress::Repeat {
                number,
                of: *repeats,
                failed,
                seed: start.seed,
                new_tests,
            });
            let mut run = self.starter.run_again(tests, start.seed, has_passed_its_checks)?;
            saved.iter().for_each(SavedReports::restore);
            run.results.executions_mut().for_each(|(_, one)| one.notes.is_new = true);
            let run = self.store_run(run, start, true);
            if !run.problems.is_empty() || (run.has_failed && self.plan.stops_at_failure) {
                break;
            }
        }
        Ok(())
    }

    fn seed(&self, number: u32) -> Option<u32> {
        self.plan.seed.map(|first| (first + (number - 1)) % StartedCommand::SEEDS)
    }

    fn count_failed_runs(&self, of_new_tests: bool) -> usize {
        self.runs.iter().filter(|run| run.has_failed && run.is_of_new_tests == of_new_tests).count()
    }

    /// A signal that comes between two runs ends the session too.
    fn is_interrupted(&mut self) -> bool {
        let was_received = self.starter.signals.was_received();
        if let Some(last) = self.runs.last_mut().filter(|_| was_received) {
            last.problems.push(GateProblem::new(
                "interrupted",
                "the remaining runs were interrupted".to_owned(),
            ));
        }
        was_received
    }

    fn mark_new_tests(&self, results: &mut Results) -> Vec<SelectedTest> {
        let changed = self.plan.repeats_of_new.as_ref().map(|(_, changed)| changed);
        let Some(changed) = changed.filter(|it| !it.is_empty()) else { return Vec::new() };
        let files = JobFiles::of(self.recorder.job_reports(results.parts.clone()), Vec::new());
        let mut are_new = changed.which_are_new(&self.starter.root, &files).into_iter();
        results
            .executions_mut()
            .for_each(|(_, one)| one.notes.is_new = are_new.next() == Some(true));
        results.select(|one| one.notes.is_new && one.attempts.outcome() != Outcome::Skipped)
    }

    fn store_run(
        &mut self,
        run: RetriedRun,
        start: RunStart,
        is_of_new_tests: bool,
    ) -> &FinishedRun {
        let exit_code = if let ProcessEnd::Exited(code) = run.end { Some(code) } else { None };
        let has_failed = !run.is_complete() || !run.results.failed_tests().is_empty();
        let problems = run.problems.clone();
        let reports =
            self.recorder.store(run, start, &|it| (self.progress)(RunProgress::Warning(it)));
        self.runs.push_mut(FinishedRun {
            started: start.time,
            reports,
            problems,
            exit_code,
            is_of_new_tests,
            has_failed,
        })
    }
}
