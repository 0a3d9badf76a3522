//! Passes or fails a job. `gate` and `run` share these flags and this logic.

use std::cell::LazyCell;
use std::time::Instant;

use clap::Args;
use jiff::civil::Date;

use super::print::{GateOutput, StartedRuns};
use crate::cli::loaded::LoadedWorkspace;
use crate::cli::output::{Output, print_status};
use crate::cli::paths::Paths;
use crate::cli::workspace::WorkspaceOptions;
use crate::cli::{Error, ci};
use crate::evidence::Streak;
use crate::findings::Facts;
use crate::locate::only;
use crate::model::BranchKind;
use crate::register::gate::{FailureHistory, GateProblem, Job, JobReport, Ruling};
use crate::register::{Entry, Register};
use crate::report::Execution;
use crate::workspace::{JobFiles, today};

#[derive(Args)]
pub struct GateRules {
    /// Stop excusing a quarantined test once the history shows that it has recovered
    #[arg(long)]
    history: bool,
    /// Fail if a test passed only on a retry, unless it is quarantined
    #[arg(long)]
    fail_on_flaky: bool,
    /// Fail if every test was skipped. Without this flag, such a job passes with a warning
    #[arg(long)]
    fail_on_all_skipped: bool,
    /// Exit 2 if the job has fewer than N reports, as when a shard is missing
    #[arg(long, value_name = "N", default_value_t = 1)]
    expect_reports: usize,
    /// Exit 2 if the job has fewer than N tests. Skipped tests count, and retries do not
    #[arg(long, value_name = "N", default_value_t = 1)]
    expect_tests: usize,
    /// Use this date instead of today's (UTC) to decide which quarantine entries have expired
    #[arg(long, value_name = "YYYY-MM-DD")]
    pub as_of: Option<Date>,
}

pub struct JobToJudge {
    pub files: JobFiles,
    pub problems: Vec<GateProblem>,
    pub variant: Option<String>,
    /// If this is `None`, the branch is taken from the CI service's variables.
    pub branch: Option<String>,
    pub runner_exit: Option<i64>,
    pub started_runs: Option<StartedRuns>,
    /// Whether a Markdown summary will be written. It also explains the passes on a retry, so those
    /// must be looked up in the history too.
    pub has_summary: bool,
}

impl GateRules {
    /// Decides the job, and has `print` render the decision. `load` is called only if the history
    /// is needed.
    pub fn judge<'a>(
        &self,
        workspace: &WorkspaceOptions,
        job: JobToJudge,
        load: &dyn Fn() -> Result<&'a LoadedWorkspace, &'a Error>,
        print: impl FnOnce(&GateOutput) -> Output,
    ) -> Result<Output, Error> {
        let JobToJudge {
            files,
            mut problems,
            variant,
            branch,
            runner_exit,
            started_runs,
            has_summary,
        } = job;
        let paths = Paths::new(workspace.root()?);
        let loaded = self.history.then(load).transpose().map_err(|why| Error(why.0.clone()))?;
        let facts = loaded.map(|loaded| &loaded.snapshot.facts);
        if let Some(problem) = facts.and_then(|facts| facts.history_problem.as_ref()) {
            problems.push(GateProblem::no_history(problem));
        }

        let started = Instant::now();
        let inputs = workspace.inputs(&paths.root);
        let (register_path, register) = inputs.register();
        paths.warn_of_settings(&inputs.settings_problems);
        let (absent, day) = (Register::default(), self.as_of.unwrap_or_else(today));

        let (labels, trunk) = (ci::job(), &inputs.settings.trunk);
        let branch = trunk.kind_of(branch.or_else(|| labels.branch_name(None, trunk)).as_deref());
        let is_on_trunk = matches!(branch, BranchKind::Trunk | BranchKind::MergeQueue);
        let failed = failed_executions(&files);
        // On the trunk, a failure in this job resets its entry's streak, even if it has not been
        // recorded yet.
        let streak = |entry: &Entry| {
            let Some(Facts { runs, .. }) = facts else { return Streak::default() };
            let mut own = failed.iter().filter(|one| is_on_trunk && entry.fits(&one.key));
            match own.any(|one| entry.relapses_with(runs, &one.attempts)) {
                true => Streak::default(),
                // The scan has also found this job's reports on disk, and cannot know that they are
                // from another branch. Their passes must not count towards recovery.
                false if branch == BranchKind::Other => entry.streak_without(runs, &files.hashes),
                false => entry.streak(runs),
            }
        };
        let validation =
            register.as_deref().unwrap_or(&absent).validate(day, &streak, &|| started.elapsed());
        problems.extend(
            validation.errors().map(|problem| GateProblem::in_register(&register_path, problem)),
        );

        let job = Job {
            reports: &files.reports,
            variant: variant.as_deref().map(str::trim).filter(|name| !name.is_empty()),
            runner_exit,
            expected_reports: self.expect_reports,
            expected_tests: self.expect_tests,
            smallest_run: started_runs.map(|runs| runs.smallest),
            fails_on_flaky: self.fail_on_flaky,
            fails_on_all_skipped: self.fail_on_all_skipped,
            is_register_in_doubt: inputs.is_register_in_doubt(),
            problems,
        };
        // The sources are listed only when a failure has to be located.
        let locator = LazyCell::new(|| files.locator(&paths.root));
        let decision = job.decide(&validation, day, &|report, execution| {
            locator.fits_several(&execution.key, &report.hints(execution))
        });
        let locate = |report: &JobReport, execution: &Execution| {
            only(locator.find(&execution.key, &report.hints(execution)).ok()?)
        };
        let is_recovery_checked = self.history || validation.register.is_snapshot;
        if facts.is_some_and(|facts| {
            facts.runs.reports().iter().all(|report| files.hashes.contains(&report.hash))
        }) {
            print_status(
                "note",
                "the history has no earlier runs; `flakesight sync` brings those of the team",
            );
        }
        // Without --history the decision does not depend on the history, but the explanation of a
        // failure does. A job without failures does not load it.
        let matters = |ruling: &Ruling| ruling.is_final || ruling.fails_job || has_summary;
        let snapshot = decision.rulings.iter().any(matters).then(load).and_then(Result::ok);
        let snapshot = snapshot.map(|loaded| &**loaded.snapshot);
        let precedent = |ruling: &Ruling| {
            let runs = snapshot.map(|snapshot| &*snapshot.facts.runs);
            matters(ruling).then(|| FailureHistory::of(ruling, runs, &files.hashes))
        };
        let reports = files.reports.len();
        let mut gate_output =
            GateOutput::new(&paths, &decision, reports, is_recovery_checked, &locate, &precedent);
        (gate_output.started_runs, gate_output.history) = (started_runs, snapshot);
        Ok(print(&gate_output).with_conclusion(decision.status()))
    }
}

fn failed_executions(files: &JobFiles) -> Vec<&Execution> {
    let all = files.reports.iter().flat_map(|given| &given.report.executions);
    all.filter(|one| one.attempts.outcome().has_failure()).collect()
}
