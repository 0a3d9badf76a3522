//! `run` starts the tests, stores their results, and passes or fails the job as the gate does.

mod one_test;
mod only;
mod options;
mod progress;
mod starting;

use std::cell::LazyCell;
use std::path::PathBuf;

pub use only::experimenter_of;
pub use options::{EXIT_CODES, RunOptions, parse_duration};
pub use starting::{enter_folder_of, list_tests, starter_for};

use super::gate::{GateFormat, GateOutput, JobToJudge, StartedRuns};
use super::loaded::LoadedWorkspace;
use super::output::{Output, print_status};
use super::{Error, ci};
use crate::disk;
use crate::findings::Finding;
use crate::history::Run;
use crate::model::{Code, Position, safe};
use crate::register::gate::GateProblem;
use crate::report::{Failure, Report, SuiteError, to_junit};
use crate::running::{
    ChangedSources, FinishedRun, RunPlan, RunRecorder, RunSession, TestStarter, TypedCommand,
};
use crate::workspace::{JobFiles, ScanOptions};

pub fn run(options: &RunOptions) -> Result<Output, Error> {
    let (workspace, job) = (&options.workspace, ci::job());
    let root = workspace.root()?;
    // `--test` may move to the folder of a stored command, but these paths are meant from the user's.
    let [junit_file, json_file, markdown_file] = [&options.junit, &options.json, &options.markdown]
        .map(|path| path.clone().map(|path| std::path::absolute(&path).unwrap_or(path)));
    let mut earlier_scanner = None;
    let (typed, starter, only) = match &options.test {
        Some(wanted) => {
            let loaded = workspace.load(None)?;
            let prepared = one_test::prepare(options, wanted, &loaded)?;
            // Without a history, storing the run does not scan, so only a new scanner sees its reports.
            earlier_scanner = loaded.snapshot.facts.settings.history.then(|| loaded.into_scanner());
            prepared
        }
        None if options.command_flags.prefer_last => {
            return Err(Error(
                "--prefer-last needs --test, which says whose command to use".to_owned(),
            ));
        }
        None => {
            let runner = options.command_flags.runner.clone();
            let typed = TypedCommand::new(options.command.clone(), runner, &root);
            let starter = starter_for(&typed, &root, workspace.inputs(&root).settings)?;
            (typed, starter, None)
        }
    };
    let starter = TestStarter { timeout: options.timeout, ..starter };
    options.check_against(&starter.command, &typed.command.words)?;
    if !options.only.is_empty() {
        return only::run_only(options, &starter);
    }
    let settings = &starter.settings;
    let typed = if settings.history { typed.signed(&root) } else { typed };

    let changed = |repeats| {
        let (base, target) = (options.base.as_deref(), ci::target_branch());
        ChangedSources::since(&root, base, target.as_deref(), &settings.trunk)
            .map(|it| (repeats, it))
    };
    let plan = RunPlan {
        only,
        runs_to_the_end: false,
        retries: options.retries,
        repeats: options.repeats(),
        stops_at_failure: options.until_failure,
        seed: options.first_seed(),
        repeats_of_new: options.repeat_new.map(changed).transpose().map_err(Error)?,
    };
    let labels = options.labels.of_run(&job, &root, &settings.trunk, std::iter::empty());
    let outputs = [&junit_file, &json_file, &markdown_file].into_iter().flatten();
    let own_files = outputs.map(|path| root.name_of(&disk::real_path(path)));
    let mut scanner =
        earlier_scanner.map_or_else(|| workspace.scanner(ScanOptions::default()), Ok)?;
    let recorder = RunRecorder::new(&starter, &mut scanner, &typed, &labels, own_files.collect());
    let runs = RunSession::run(&starter, &plan, recorder, &progress::show).map_err(Error)?;

    let mut files: Vec<(PathBuf, String)> =
        Vec::from_iter(junit_file.map(|path| (path, junit(&runs))));
    let is_known = starter.command.launcher.is_some();
    if !is_known {
        print_status("note", &unknown_runner(&typed.command.words));
    }
    let has_summary = options.format.has_summary() || options.markdown.is_some();
    let job = JobToJudge { has_summary, ..job_of(runs, is_known, &labels) };
    let loaded = LazyCell::new(|| {
        Ok(LoadedWorkspace::after_scan(scanner, root.clone(), options.rules.as_of))
    });
    let output = options.rules.judge(workspace, job, &|| loaded.as_ref(), |gate_output| {
        files.extend(json_file.map(|path| (path, safe::json(gate_output))));
        files.extend(markdown_file.map(|path| (path, gate_output.markdown())));
        let verdicts = (options.format == GateFormat::Text)
            .then(|| verdicts(gate_output, &|| loaded.as_ref().ok()));
        gate_output.output_with(options.format, &verdicts.unwrap_or_default())
    })?;
    let errors = disk::write_all_or_none(&files).err().map(|error| format!("cannot write {error}"));
    Ok(output.on_stderr().with_errors(Vec::from_iter(errors)))
}

/// Writes all runs as one JUnit report. A problem outside the tests becomes an error in it, so that
/// a run which has crashed does not look green.
fn junit(runs: &[FinishedRun]) -> String {
    let error = |problem: &GateProblem| {
        let failure = Failure::of_texts(problem.code, &problem.message, "");
        SuiteError { suite: "flakesight".into(), at: Position::default(), failure }
    };
    let problems = |run: &FinishedRun| Report {
        suite_errors: run.problems.iter().map(error).collect(),
        ..Report::default()
    };
    let problems = Vec::from_iter(runs.iter().map(problems));
    let reports = runs.iter().zip(&problems).flat_map(|(run, problems)| {
        run.reports
            .iter()
            .map(|(one, _)| &one.report)
            .chain([problems])
            .map(|report| (report, run.started))
    });
    to_junit(reports, &gethostname::gethostname().to_string_lossy())
}

fn job_of(runs: Vec<FinishedRun>, is_known: bool, labels: &Run) -> JobToJudge {
    // A known runner's exit code has been interpreted already, and any fault is among the problems.
    let codes = runs.iter().filter_map(|run| run.exit_code).filter(|_| !is_known);
    let runner_exit = codes.max_by_key(|code| (*code < 0, *code)).unwrap_or(0);
    let size = |run: &FinishedRun| {
        // A known runner's results count as one report, even if it ran no test.
        let told = usize::from(is_known && run.problems.is_empty());
        (
            run.reports.len().max(told),
            run.reports.iter().map(|(one, _)| one.report.executions.len()).sum(),
        )
    };
    let sizes: Vec<(usize, usize)> =
        runs.iter().filter(|run| !run.is_of_new_tests).map(size).collect();
    let smallest =
        sizes.iter().copied().reduce(|a, b| (a.0.min(b.0), a.1.min(b.1))).unwrap_or_default();
    let mut problems = Vec::from_iter(runs.iter().flat_map(|run| run.problems.clone()));
    problems.dedup_by(|a, b| a.message == b.message);
    let started_runs = Some(StartedRuns {
        of_command: sizes.len(),
        of_new_tests: runs.len() - sizes.len(),
        smallest,
    });
    let (reports, hashes) = runs.into_iter().flat_map(|run| run.reports).unzip();
    JobToJudge {
        files: JobFiles::of(reports, hashes),
        problems,
        variant: labels.variant.as_deref().map(str::to_owned),
        branch: labels.branch.as_deref().map(str::to_owned),
        runner_exit: Some(runner_exit.into()),
        started_runs,
        has_summary: false,
    }
}

/// Returns the `flaky` diagnostics of the tests that have failed in this job, as the editor now
/// shows them, and the next step for the first of them.
fn verdicts<'a>(
    gate_output: &GateOutput,
    loaded: &dyn Fn() -> Option<&'a LoadedWorkspace>,
) -> String {
    let failed = Vec::from_iter(gate_output.locations());
    let Some(loaded) = (!failed.is_empty()).then(loaded).flatten() else { return String::new() };
    let is_wanted =
        |one: &&std::sync::Arc<Finding>| one.code == Code::Flaky && failed.contains(&&one.location);
    let findings = loaded.snapshot.findings();
    let flaky = Vec::from_iter(findings.iter().filter(is_wanted));
    let next_step = flaky.first().and_then(|one| loaded.snapshot.next_step_for(one));
    let lines = flaky.iter().map(|one| loaded.finding(one));
    lines.chain(next_step.map(|line| line + "\n")).collect()
}

fn unknown_runner(command: &[String]) -> String {
    format!(
        "no runner was recognised in {}, so only the reports that it wrote were read. They may leave out \
         retries, tests that never ran, and errors outside any test. --runner names the runner, if the \
         command passes its arguments or variables on to it.",
        safe::quoted(&command.join(" "))
    )
}
