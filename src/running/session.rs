//! All the runs that one `flakesight run` makes. Each is stored as soon as it has ended.

use std::sync::Arc;

use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_128;

use super::changed_tests::ChangedSources;
use super::process::ProcessEnd;
use super::retrying::RetriedRun;
use super::trial::{TestStarter, TrialOptions};
use super::user_reports::SavedReports;
use crate::disk::{Packages, Repository};
use crate::history::{ContentHash, Origin, Place, Provenance, Run, StartedCommand, TreeState};
use crate::model::words::count;
use crate::model::{FilePath, safe};
use crate::register::gate::{GateProblem, JobReport};
use crate::report::{Outcome, Report, ReportTime};
use crate::runners::launch::{Results, ResultsPart, SelectedTest};
use crate::workspace::{CodeState, JobFiles, Scanner, environment_in};

pub struct RunPlan {
    /// As the user typed it.
    pub words: Vec<String>,
    pub retries: u32,
    pub repeats: u32,
    pub stops_at_failure: bool,
    /// That of the first repeat. Each later one has the next.
    pub seed: Option<u32>,
    /// How many more times to run the tests that are new in these sources.
    pub repeats_of_new: Option<(u32, ChangedSources)>,
    /// What CI or the flags say about the run. With a commit, it is no local run.
    pub labels: Run,
    /// The files that we write ourselves, which are no part of the code.
    pub own_files: Vec<FilePath>,
}

pub enum RunProgress<'a> {
    /// A repeat is about to begin. Its number counts from 1.
    Repeat {
        number: u32,
        of: u32,
        red: usize,
        seed: Option<u32>,
        new_tests: Option<usize>,
    },
    Note(&'a str),
    Warning(&'a str),
}

pub struct FinishedRun {
    pub started: Timestamp,
    /// Each with the hash under which it is stored.
    pub reports: Vec<(JobReport, ContentHash)>,
    pub problems: Vec<GateProblem>,
    /// The command's exit code, unless it was stopped.
    pub exit_code: Option<i32>,
    /// Whether it ran only the new tests.
    pub is_of_new_tests: bool,
}

pub struct RunSession<'a> {
    starter: &'a TestStarter,
    plan: &'a RunPlan,
    scanner: &'a mut Scanner,
    progress: &'a dyn Fn(RunProgress),
    /// The working tree before the next run.
    code: CodeState,
    runs: Vec<FinishedRun>,
    red: usize,
}

impl<'a> RunSession<'a> {
    /// The error says why the command could not be started.
    pub fn run(
        starter: &'a TestStarter,
        plan: &'a RunPlan,
        scanner: &'a mut Scanner,
        progress: &'a dyn Fn(RunProgress),
    ) -> Result<Vec<FinishedRun>, String> {
        let code = scanner.code_state(&plan.own_files);
        let mut session = Self { starter, plan, scanner, progress, code, runs: Vec::new(), red: 0 };
        let mut new_tests = Vec::new();
        for number in 1..=plan.repeats {
            let (started, seed) = (Timestamp::now(), session.seed(number));
            if session.is_interrupted() {
                break;
            }
            progress(RunProgress::Repeat {
                number,
                of: plan.repeats,
                red: session.red,
                seed,
                new_tests: None,
            });
            let options = TrialOptions { only: None, seed, bypasses_cache: plan.repeats > 1 };
            let mut run = starter
                .run_with_retries(options, plan.retries, &|it| progress(RunProgress::Note(it)))?;
            let is_whole = run.problems.is_empty() && !run.results.is_incomplete();
            new_tests =
                if is_whole { session.mark_new_tests(&mut run.results) } else { Vec::new() };
            if !session.keep(run, started, Some(number), seed) {
                return Ok(session.runs);
            }
        }
        session.repeat_new_tests(&new_tests)?;
        Ok(session.runs)
    }

    fn seed(&self, number: u32) -> Option<u32> {
        self.plan
            .seed
            .map(|first| (first + (number - 1) % StartedCommand::SEEDS) % StartedCommand::SEEDS)
    }

    /// A signal that comes between two runs ends the session too.
    fn is_interrupted(&mut self) -> bool {
        let has_come = self.starter.signals.has_come();
        if let Some(last) = self.runs.last_mut().filter(|_| has_come) {
            last.problems.push(GateProblem::new(
                "interrupted",
                "the remaining runs were interrupted".to_owned(),
            ));
        }
        has_come
    }

    fn mark_new_tests(&self, results: &mut Results) -> Vec<SelectedTest> {
        let Some((_, changed)) = &self.plan.repeats_of_new else { return Vec::new() };
        let files = JobFiles::of(self.job_reports(results.parts.clone()), Vec::new());
        let mut are_new = changed.which_are_new(&self.starter.root, &files).into_iter();
        results
            .executions_mut()
            .for_each(|(_, one)| one.notes.is_new = are_new.next() == Some(true));
        results.select(|one| one.notes.is_new && one.attempts.outcome() != Outcome::Skipped)
    }

    fn repeat_new_tests(&mut self, tests: &[SelectedTest]) -> Result<(), String> {
        let Some((repeats, changed)) = &self.plan.repeats_of_new else { return Ok(()) };
        let is_whole = self.runs.last().is_some_and(|last| last.problems.is_empty());
        if tests.is_empty() {
            let none = format!("No test that ran is new or changed since {}.", changed.base);
            is_whole.then(|| (self.progress)(RunProgress::Note(&none)));
            return Ok(());
        }
        let since = self.runs.last().map(|last| last.started).unwrap_or_default();
        self.red = 0;
        for number in 1..=*repeats {
            let (started, seed) = (Timestamp::now(), self.seed(self.plan.repeats + number));
            if self.is_interrupted() {
                break;
            }
            let new_tests = Some(tests.len());
            (self.progress)(RunProgress::Repeat {
                number,
                of: *repeats,
                red: self.red,
                seed,
                new_tests,
            });
            let saved = SavedReports::save(&self.starter.root, &self.starter.settings, since);
            let mut run = self.starter.run_again(tests, seed)?;
            drop(saved);
            run.results.executions_mut().for_each(|(_, one)| one.notes.is_new = true);
            let has_problems = !run.problems.is_empty();
            if !self.keep(run, started, None, seed) || has_problems {
                break;
            }
        }
        Ok(())
    }

    /// Stores a run, and says whether another may follow. One of the new tests alone has no `number`.
    fn keep(
        &mut self,
        run: RetriedRun,
        started: Timestamp,
        number: Option<u32>,
        seed: Option<u32>,
    ) -> bool {
        let RetriedRun { results, first_try, end, problems } = run;
        let exit_code = if let ProcessEnd::Exited(code) = end { Some(code) } else { None };
        let is_whole = problems.is_empty() && !results.is_incomplete();
        let has_failed = exit_code != Some(0) && self.starter.command.launcher.is_none();
        let is_red = !is_whole || has_failed || !results.failed_tests().is_empty();
        let has_tests = results.executions().next().is_some();
        self.red += usize::from(is_red);

        let mut facts = self.facts_of(started, number, seed);
        facts.has_finished = Some(is_whole);
        let edited = self.scanner.edited_since(&self.code, &self.plan.own_files);
        let reports = self.job_reports(results.parts);
        let origins = Vec::from_iter(
            (0..).zip(&reports).map(|(index, one)| origin(one, index, &facts, !edited.is_empty())),
        );
        // A retry that passes on edited code shows a fix, and no flaky test.
        let unretried =
            first_try.filter(|_| !edited.is_empty()).map(|it| self.job_reports(it.parts));
        if self.starter.settings.history {
            let stored = unretried.as_ref().unwrap_or(&reports).iter().map(|one| &one.report);
            let refusal = self.scanner.record_started(&Vec::from_iter(stored.zip(&origins))).err();
            for why in refusal
                .map(|why| format!("the run is not stored: {why}"))
                .into_iter()
                .chain(self.scanner.notice())
            {
                (self.progress)(RunProgress::Warning(&why));
            }
        }
        if let [first, others @ ..] = &edited[..] {
            let others = if others.is_empty() {
                String::new()
            } else {
                format!(" and {}", count(others.len(), "other file"))
            };
            let message = format!(
                "{}{others} changed during the run, so this run cannot show that a test is flaky. If the tests \
                 write that file, add it to .gitignore, or to .ignore if git tracks it.",
                safe::line(first)
            );
            facts.tree.is_some().then(|| (self.progress)(RunProgress::Warning(&message)));
            self.code = self.scanner.code_state(&self.plan.own_files);
        }
        let reports = reports.into_iter().zip(origins.iter().map(|origin| origin.hash)).collect();
        self.runs.push(FinishedRun {
            started,
            reports,
            problems,
            exit_code,
            is_of_new_tests: number.is_none(),
        });
        exit_code.is_some() && has_tests && !(is_red && self.plan.stops_at_failure)
    }

    fn facts_of(&self, started: Timestamp, number: Option<u32>, seed: Option<u32>) -> Run {
        let (root, mut run) = (&self.starter.root, self.plan.labels.clone());
        if run.commit.is_none() {
            let head = Repository::around(root).checked_out();
            run.tree = Some(TreeState { hash: self.code.tree, is_tentative: false });
            (run.commit, run.branch) = (head.commit, run.branch.or(head.branch));
        }
        // Reports with one id are one run, and each repeat is another.
        if let Some((id, number @ 2..)) = run.ci_id.as_ref().zip(number) {
            run.ci_id = Some(format!("{id}#{number}").into());
        }
        Run {
            started,
            ended: Some(Timestamp::now()),
            host: Some(gethostname::gethostname().to_string_lossy().into()),
            runner: self.starter.command.launcher.map(|launcher| launcher.id().into()),
            command: Some(StartedCommand::new(self.plan.words.clone(), seed).to_stored()),
            folder: Some(root.name_of(&std::env::current_dir().unwrap_or_default())),
            ..run
        }
    }

    fn job_reports(&self, parts: Vec<ResultsPart>) -> Vec<JobReport> {
        let (root, folder) = (&self.starter.root, self.starter.folder());
        let mut packages = Packages::new(root);
        let has_content =
            |part: &ResultsPart| !part.ids.is_empty() || !part.report.suite_errors.is_empty();
        let report = |ResultsPart { path, report, .. }| {
            let folder = if root.holds(&folder) { &folder } else { root.path() };
            let file =
                path.map_or_else(|| folder.join(Place::OF_STARTED_RUN), |path| root.join(&path));
            let place = Place { file: root.name_of(&file), member: None };
            let started = ReportTime::from_millis(Timestamp::now().as_millisecond());
            JobReport { place, package: packages.of(&file), report: Report { started, ..report } }
        };
        parts.into_iter().filter(has_content).map(report).collect()
    }
}

/// Of the report with that `index` in a run.
fn origin(
    JobReport { place, package, report }: &JobReport,
    index: usize,
    run: &Run,
    was_edited: bool,
) -> Origin {
    let hash = xxh3_128(
        format!("{:?} {} {} {index}", run.host, std::process::id(), run.started).as_bytes(),
    );
    let mut run = run.clone();
    run.runner = run.runner.or(report.runner.map(Arc::from));
    run.variant = run
        .variant
        .or_else(|| environment_in(place, package).filter(|_| !place.is_of_started_run()));
    // It is not known which code ran, so the run gets a revision like no other.
    run.tree.iter_mut().filter(|_| was_edited).for_each(|tree| tree.hash ^= hash);
    let (place, package, seen) = (place.clone(), package.clone(), run.ended.unwrap_or(run.started));
    Origin { hash: ContentHash(hash), source: Provenance::Recorded, place, package, seen, run }
}
