//! `doctor` reports what flakesight found in the workspace, what it missed, and what to change.

mod run_files;
mod text;

use clap::Args;
use rayon::prelude::*;
use serde::Serialize;

use run_files::RunFileJson;

use super::Error;
use super::list::{ReportJson, reports_json};
use super::loaded::LoadedWorkspace;
use super::output::{Format, Output};
use super::workspace::CommonOptions;
use crate::disk::{ListedFile, Listing, Repository, Root};
use crate::findings::Facts;
use crate::history::{CountedReport, Revision, TestId};
use crate::model::{FilePath, Key, SETTINGS_FILE, Severity};
use crate::runners::{Advice, Setup, Step, advise};
use crate::workspace::find_runners;

#[derive(Args)]
pub struct DoctorOptions {
    #[command(flatten)]
    common: CommonOptions,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct DoctorReport<'a> {
    schema_version: &'static str,
    root: String,
    settings: Option<FileJson>,
    register: Option<RegisterJson>,
    history: HistoryJson,
    reports: Vec<ReportJson>,
    runners: Vec<Advice>,
    tests: usize,
    #[serde(rename = "unplaced")]
    unlocated: Vec<UnlocatedJson<'a>>,
    /// The source files, ignore files and git files that could not be used.
    passed_over: Vec<PassedOverJson>,
    written_by_run: Vec<RunFileJson>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize)]
struct PassedOverJson {
    path: FilePath,
    message: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct HistoryJson {
    stored: bool,
    problem: Option<String>,
    runs: usize,
    /// The number of runs for which it is not known which code they ran.
    on_unknown_code: usize,
    /// Whether there are runs from CI, but none of them is on the trunk.
    lacks_trunk: bool,
}

#[derive(Serialize)]
struct FileJson {
    path: FilePath,
    errors: usize,
}

#[derive(Serialize)]
struct RegisterJson {
    #[serde(flatten)]
    file: FileJson,
    entries: usize,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct UnlocatedJson<'a> {
    #[serde(flatten)]
    key: &'a Key,
    test_id: String,
    reason: &'static str,
    message: String,
}

pub fn run(options: &DoctorOptions) -> Result<Output, Error> {
    let loaded = options.common.workspace.load(None)?;
    let found = examine(&loaded);
    Ok(match options.common.format {
        Format::Text => Output::text(text::describe(&found, &loaded)),
        Format::Json => Output::json(&found),
    })
}

fn examine(loaded: &LoadedWorkspace) -> DoctorReport<'_> {
    let snapshot = &loaded.snapshot;
    let identities: Vec<TestId> = snapshot.facts.runs.tests().collect();
    let place = |identity: TestId| {
        let test = snapshot.test(identity);
        let key = test.evidence.key;
        let unlocated = test.why_unlocated().map(|(reason, message)| UnlocatedJson {
            key,
            test_id: key.test_id(),
            reason,
            message,
        });
        (test.candidates.into_iter().next().map(|location| location.path), unlocated)
    };
    let (files, unlocated): (Vec<_>, Vec<_>) = identities.par_iter().copied().map(place).unzip();
    let mut files: Vec<FilePath> = files.into_iter().flatten().collect();
    files.dedup();

    let listing = Listing::of(&loaded.root);
    let runners = find_runners(&loaded.root, &listing);
    let written_by_run = run_files::find(loaded, &listing);
    let advise = |runner: &Setup| {
        let advice = advise(runner, &runners, &files);
        Advice { ignore_step: ignoring_reports(runner, &advice, &loaded.root, &listing), ..advice }
    };
    let advice = runners.iter().map(advise).collect();
    let unparsed = snapshot.facts.locator.unparsed();
    let mut passed_over: Vec<PassedOverJson> = unparsed
        .map(|(path, why)| (path.clone(), why.to_string()))
        .chain(listing.refused)
        .map(|(path, message)| PassedOverJson { path, message })
        .collect();
    passed_over.sort();

    let findings = snapshot.findings();
    let file = |path: FilePath| {
        let errors = findings
            .iter()
            .filter(|one| one.location.path == path && one.severity == Severity::Error);
        FileJson { errors: errors.count(), path }
    };
    let register = snapshot.register().map(|register| (&snapshot.facts.register_path, register));
    DoctorReport {
        schema_version: "1",
        root: loaded.root.path().display().to_string(),
        settings: loaded.root.join(SETTINGS_FILE).exists().then(|| file(SETTINGS_FILE.into())),
        register: register.map(|(path, register)| RegisterJson {
            file: file(path.clone()),
            entries: register.entries.len(),
        }),
        history: history(&snapshot.facts),
        reports: reports_json(snapshot),
        runners: advice,
        tests: identities.len(),
        unlocated: unlocated.into_iter().flatten().collect(),
        passed_over,
        written_by_run,
    }
}

/// Returns the step that adds the runner's report to `.gitignore`, if the report shows up as a new
/// file in `git status`, or would once the advice is followed.
fn ignoring_reports(
    runner: &Setup,
    advice: &Advice,
    root: &Root,
    listing: &Listing,
) -> Option<Step> {
    let (folder, path) = (&runner.folder, runner.report_path?);
    let name = format!("{folder}{path}");
    let is_new = |(own, file): (&FilePath, &ListedFile)| {
        own.starts_with(&name) && own.ends_with(".xml") && !file.is_tracked
    };
    let is_needed = Repository::around(root).exists()
        && (!advice.steps.is_empty() || listing.files.iter().any(is_new))
        && !listing.would_ignore(root, folder, path);
    is_needed.then(|| Step {
        file: Some(format!("{folder}.gitignore")),
        section: None,
        line: path.to_owned(),
    })
}

fn history(facts: &Facts) -> HistoryJson {
    let runs = facts.runs.by_run();
    let unknown =
        runs.filter(|run| run.iter().all(|report| report.revision() == Revision::Unknown));
    HistoryJson {
        lacks_trunk: CountedReport::lack_trunk(facts.runs.reports().iter()),
        stored: facts.is_stored,
        problem: facts.history_problem.clone(),
        runs: facts.runs.count(),
        on_unknown_code: unknown.count(),
    }
}
