//! Works out what `doctor` advises for a runner, given which tests have reports.

use serde::Serialize;

use super::project::{Retries, Setup, Step};
use crate::model::FilePath;
use crate::source::Language;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Advice {
    pub name: &'static str,
    pub folder: String,
    pub found_in: String,
    /// The command that finds its flaky tests with no set-up, if `run` can start it.
    pub run: Option<String>,
    pub reports: Reporting,
    /// What is left to do to get a report.
    pub steps: Vec<Step>,
    /// The step that keeps the report out of git, if it is not ignored yet.
    pub ignore_step: Option<Step>,
    pub retries: RetryReporting,
    pub retry_steps: Vec<Step>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reporting {
    Found,
    NotRun,
    NotSetUp,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum RetryReporting {
    Shown,
    Hidden,
    None,
}

/// `all` are the workspace's runners, and `files` are the files in which reported tests are defined.
pub fn advise(runner: &Setup, all: &[Setup], files: &[FilePath]) -> Advice {
    let is_of_runner = |file: &FilePath| {
        file.starts_with(&runner.folder)
            && Language::of(file).map(Language::ecosystem) == Some(runner.ecosystem)
    };
    // If one package has two runners, its reports are taken to come from the one that is set up to
    // write them.
    let is_other_writer = |other: &Setup| {
        other.writes_reports
            && (other.ecosystem, &other.folder) == (runner.ecosystem, &runner.folder)
    };
    let reports = match (files.iter().any(is_of_runner), runner.writes_reports) {
        (true, true) => Reporting::Found,
        (true, false) if !all.iter().any(is_other_writer) => Reporting::Found,
        (_, true) => Reporting::NotRun,
        (_, false) => Reporting::NotSetUp,
    };
    let steps = match reports {
        Reporting::Found => Vec::new(),
        Reporting::NotRun if runner.steps.iter().any(|step| step.file.is_some()) => Vec::new(),
        _ => runner.steps.clone(),
    };
    let (retries, retry_steps) = match &runner.retries {
        Retries::Absent => (RetryReporting::None, Vec::new()),
        Retries::Shown(steps) => (RetryReporting::Shown, steps.clone()),
        Retries::Hidden(steps) => (RetryReporting::Hidden, steps.clone()),
    };
    Advice {
        name: runner.name,
        folder: runner.folder.clone(),
        found_in: runner.found_in.clone(),
        run: runner.command.as_ref().map(|it| format!("flakesight run --repeat 10 -- {it}")),
        reports,
        steps,
        ignore_step: None,
        retries,
        retry_steps,
    }
}
