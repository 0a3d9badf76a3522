//! `gate`: decides a CI job from its reports and the register.

mod print;

use std::cell::LazyCell;
use std::sync::Arc;
use std::time::Instant;

use clap::Args;
use jiff::civil::Date;

use super::output::{CiFormat, Output, tell};
use super::paths::Paths;
use super::workspace::{WorkspaceOptions, lies_beside_reports};
use super::{Error, ci};
use crate::disk::Root;
use crate::evidence::Streak;
use crate::findings::Facts;
use crate::locate::{Hints, only};
use crate::model::BranchKind;
use crate::register::gate::{GateProblem, Job, JobReport, Precedent, Ruling};
use crate::register::{Entry, Register};
use crate::report::Execution;
use crate::runners;
use crate::workspace::{JobFiles, today};
use print::Printout;

pub const NOTES: &str = "\
Remove the last run's report before the tests, or a build error leaves it in place.

Exit codes: 0 every failure has its own valid entry, 1 one has none, 2 cannot tell.";

#[derive(Args)]
pub struct GateOptions {
    /// This job's reports: files, folders, globs or archives
    #[arg(value_name = "REPORT")]
    inputs: Vec<String>,
    /// The runner's exit code, which shows a crash that no report has
    #[arg(long, value_name = "CODE", allow_negative_numbers = true)]
    runner_exit: Option<i64>,
    /// Where this job runs, for entries that list variants
    #[arg(long)]
    variant: Option<String>,
    /// Stop excusing the tests that the workspace's history shows recovered
    #[arg(long)]
    history: bool,
    /// Fail for a pass on a retry, unless the test has a valid entry
    #[arg(long)]
    fail_on_flaky: bool,
    /// Fail if every test was skipped
    #[arg(long)]
    fail_on_all_skipped: bool,
    /// Exit 2 if there are fewer reports
    #[arg(long, value_name = "N", default_value_t = 1)]
    expect_reports: usize,
    /// Exit 2 if there are fewer tests, skipped ones included
    #[arg(long, value_name = "N", default_value_t = 1)]
    expect_tests: usize,
    /// Judge the register as on this day instead of today
    #[arg(long, value_name = "YYYY-MM-DD")]
    as_of: Option<Date>,
    #[command(flatten)]
    workspace: WorkspaceOptions,
    /// How to print the decision; "github" adds annotations for GitHub Actions
    #[arg(long, value_enum, default_value = "text")]
    format: CiFormat,
}

pub fn run(options: &GateOptions) -> Result<Output, Error> {
    let paths = Paths::new(options.workspace.root()?);
    let (files, mut problems) = read(options, &paths.root);
    let loaded = LazyCell::new(|| options.workspace.load_read_only());
    let history = || loaded.as_ref().map(|loaded| &loaded.snapshot.facts);
    let facts = options.history.then(history).transpose().map_err(|why| Error(why.0.clone()))?;
    if let Some(problem) = facts.and_then(|facts| facts.history_problem.as_ref()) {
        problems.push(GateProblem::no_history(problem));
    }

    let started = Instant::now();
    let inputs = options.workspace.inputs(&paths.root);
    let (register_path, register) = inputs.register();
    paths.warn_of_settings(&inputs.settings_problems);
    let (absent, day) = (Register::default(), options.as_of.unwrap_or_else(today));

    let (labels, trunk) = (ci::job(), &inputs.settings.trunk);
    let branch = trunk.kind_of(labels.branch_name(None, trunk).as_deref());
    let is_on_trunk = matches!(branch, BranchKind::Trunk | BranchKind::MergeQueue);
    let failed = failed_executions(&files);
    // On the trunk, this job's own failure brings an entry back, whether it has been recorded or not.
    let streak = |entry: &Entry| {
        let Some(Facts { runs, .. }) = facts else { return Streak::default() };
        let mut own = failed
            .iter()
            .filter(|(pair, _)| is_on_trunk && *pair == runners::plain_pair_of_entry(entry.pair()));
        match own.any(|(_, one)| entry.relapses_with(runs, &one.attempts)) {
            true => Streak::default(),
            // A scan finds the job's reports too, but cannot know that they are not the trunk's.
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
        variant: options.variant.as_deref().map(str::trim).filter(|name| !name.is_empty()),
        runner_exit: options.runner_exit,
        expected_reports: options.expect_reports,
        expected_tests: options.expect_tests,
        fails_on_flaky: options.fail_on_flaky,
        fails_on_all_skipped: options.fail_on_all_skipped,
        is_register_in_doubt: inputs.is_register_in_doubt(),
        problems,
    };
    // A green job needs no look at the sources.
    let locator = LazyCell::new(|| files.locator(&paths.root));
    let decision = job.decide(&validation, day, &|report, execution| {
        locator.fits_several(&execution.key, &hints(report, execution))
    });
    let locate = |report: &JobReport, execution: &Execution| {
        only(locator.find(&execution.key, &hints(report, execution)).ok()?)
    };
    let is_recovery_checked = options.history || validation.register.is_snapshot;
    if facts.is_some_and(|facts| {
        facts.runs.reports().iter().all(|report| files.hashes.contains(&report.hash))
    }) {
        tell("note", "the history has no earlier runs; `flakesight history import` brings them");
    }
    // Without --history the decision does not depend on the history, but what is said about it does.
    let precedent = |ruling: &Ruling| {
        Precedent::of(ruling, history().ok().map(|facts| &*facts.runs), &files.hashes)
    };
    let reports = files.reports.len();
    let printout =
        Printout::new(&paths, &decision, reports, is_recovery_checked, &locate, &precedent);
    Ok(printout.output(options.format).with_conclusion(decision.status()))
}

/// Each with its suite and test id.
fn failed_executions(files: &JobFiles) -> Vec<((Arc<str>, String), &Execution)> {
    let all = files.reports.iter().flat_map(|given| &given.report.executions);
    let failed = all.filter(|one| one.attempts.outcome().has_failure());
    failed.map(|one| (runners::plain_pair(&one.key), one)).collect()
}

/// With a problem for each argument or report that gave nothing.
fn read(options: &GateOptions, root: &Root) -> (JobFiles, Vec<GateProblem>) {
    let inputs =
        if options.inputs.is_empty() { &options.workspace.reports } else { &options.inputs };
    let (mut files, mut problems) = (JobFiles::default(), Vec::new());
    if inputs.is_empty() {
        let message = "no report is named; name this job's, as in `flakesight gate junit.xml`";
        problems.push(GateProblem::no_reports(message));
    }
    let missing = |why: String| GateProblem::no_reports(&why);
    for input in inputs {
        let Ok(found) =
            options.workspace.reports_at(root, input).map_err(|why| problems.push(missing(why)))
        else {
            continue;
        };
        let (read, mut refused) = files.read(root, &found);
        refused.retain(|(place, refusal)| !lies_beside_reports(input, place, refusal));
        if read == 0 && refused.is_empty() {
            problems.push(missing(format!("{input}: there is no JUnit XML report in it")));
        }
        problems
            .extend(refused.iter().map(|(place, refusal)| GateProblem::refused(place, refusal)));
    }
    (files, problems)
}

fn hints<'a>(report: &'a JobReport, execution: &'a Execution) -> Hints<'a> {
    Hints {
        file: execution.file.as_deref(),
        line: execution.line,
        reports: vec![(&report.place.file, &report.package)],
        is_past: false,
    }
}
