//! `run`: starts the tests, stores what they did, and decides the job as the gate does.

mod options;
mod progress;

use std::cell::LazyCell;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

pub use options::{NOTES, RunOptions};

use super::gate::{JobToJudge, Printout};
use super::output::{CiFormat, Output, tell};
use super::workspace::Loaded;
use super::{Error, ci};
use crate::disk;
use crate::findings::Finding;
use crate::model::{Code, safe};
use crate::report::to_junit;
use crate::runners::TestCommand;
use crate::running::{
    ChangedSources, FinishedRun, RunPlan, RunSession, Signals, TestStarter, read_project_file,
};
use crate::workspace::{JobFiles, ScanOptions};

pub fn run(options: &RunOptions) -> Result<Output, Error> {
    let (workspace, job) = (&options.workspace, ci::job());
    let root = workspace.root()?;
    let settings = workspace.inputs(&root).settings;
    let read = |path: &str| read_project_file(Path::new(path));
    let command = TestCommand::parse(&options.command, options.launcher(), &read);
    options.check_against(&command)?;

    let changed = |repeats| {
        let (base, target) = (options.base.as_deref(), ci::target_branch());
        ChangedSources::since(&root, base, target.as_deref(), &settings.trunk)
            .map(|it| (repeats, it))
    };
    let outputs = [&options.junit, &options.json].into_iter().flatten();
    let plan = RunPlan {
        words: options.command.clone(),
        retries: options.retries,
        repeats: options.repeats(),
        stops_at_failure: options.until_failure,
        seed: options.first_seed(),
        repeats_of_new: options.repeat_new.map(changed).transpose().map_err(Error)?,
        labels: options.labels.of_run(&job, &root, &settings.trunk, std::iter::empty()),
        own_files: outputs
            .map(|path| {
                root.name_of(&disk::real_path(&std::path::absolute(path).unwrap_or_default()))
            })
            .collect(),
    };
    let mut scanner = workspace.scanner(ScanOptions::default())?;
    let starter = TestStarter {
        command,
        root: root.clone(),
        settings,
        timeout: options.timeout,
        has_colours: io::stdout().is_terminal()
            && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty()),
        signals: Signals::catch()
            .map_err(|error| Error(format!("Ctrl-C cannot be caught: {error}")))?,
    };
    let runs = RunSession::run(&starter, &plan, &mut scanner, &progress::show).map_err(Error)?;

    let mut files: Vec<(PathBuf, String)> =
        Vec::from_iter(options.junit.clone().map(|path| (path, junit(&runs))));
    let is_known = starter.command.launcher.is_some();
    if !is_known {
        tell("note", &unknown_runner(&options.command));
    }
    let job = job_of(runs, is_known, &plan);
    let loaded =
        LazyCell::new(|| Ok(Loaded::after_scan(scanner, root.clone(), options.rules.as_of)));
    let output = options.rules.judge(workspace, job, &|| loaded.as_ref(), |printout| {
        files.extend(options.json.clone().map(|path| (path, safe::json(printout))));
        let verdicts = matches!(options.format, CiFormat::Text)
            .then(|| verdicts(printout, &|| loaded.as_ref().ok()));
        printout.output_with(options.format, &verdicts.unwrap_or_default())
    })?;
    let errors = disk::write_all_or_none(&files).err().map(|error| format!("cannot write {error}"));
    Ok(output.on_stderr().with_errors(Vec::from_iter(errors)))
}

fn junit(runs: &[FinishedRun]) -> String {
    let reports =
        runs.iter().flat_map(|run| run.reports.iter().map(|(one, _)| (&one.report, run.started)));
    to_junit(reports, &gethostname::gethostname().to_string_lossy())
}

fn job_of(runs: Vec<FinishedRun>, is_known: bool, plan: &RunPlan) -> JobToJudge {
    // What the exit code of a runner that we know means is among the problems already.
    let codes = runs.iter().filter_map(|run| run.exit_code).filter(|_| !is_known);
    let runner_exit = codes.max_by_key(|code| (*code < 0, *code)).unwrap_or(0);
    let whole_runs = runs.iter().filter(|run| !run.is_of_new_tests).count();
    let mut problems = Vec::from_iter(runs.iter().flat_map(|run| run.problems.clone()));
    problems.dedup_by(|a, b| a.message == b.message);
    let started_runs = Some((runs.len(), whole_runs));
    let (reports, hashes) = runs.into_iter().flat_map(|run| run.reports).unzip();
    JobToJudge {
        files: JobFiles::of(reports, hashes),
        problems,
        variant: plan.labels.variant.as_deref().map(str::to_owned),
        branch: plan.labels.branch.as_deref().map(str::to_owned),
        runner_exit: Some(runner_exit.into()),
        started_runs,
    }
}

/// What the editor now says about the flaky tests that have failed in this job.
fn verdicts<'a>(printout: &Printout, loaded: &dyn Fn() -> Option<&'a Loaded>) -> String {
    let failed = Vec::from_iter(printout.locations());
    let Some(loaded) = (!failed.is_empty()).then(loaded).flatten() else { return String::new() };
    let is_wanted =
        |one: &&std::sync::Arc<Finding>| one.code == Code::Flaky && failed.contains(&&one.location);
    let findings = loaded.snapshot.findings();
    let lines = findings.iter().filter(is_wanted);
    lines
        .map(|one| loaded.diagnostic(&one.location, one.severity, one.code.as_str(), &one.message))
        .collect()
}

fn unknown_runner(command: &[String]) -> String {
    format!(
        "no runner was recognised in {}, so only the reports that it wrote were read. They may leave out \
         retries, tests that never ran, and errors outside any test. --runner names the runner, if the \
         command passes its arguments or variables on to it.",
        safe::quoted(&command.join(" "))
    )
}
