//! Finds the files that the tests themselves may write into the working tree.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;

use crate::cli::loaded::LoadedWorkspace;
use crate::disk::{self, Listing, RunTimes};
use crate::history::CountedReport;
use crate::model::FilePath;
use crate::workspace::JobFiles;

#[derive(Serialize)]
pub struct RunFileJson {
    pub path: FilePath,
    /// Whether git tracks it, so that `.gitignore` would not help.
    pub tracked: bool,
}

/// Returns the files that were modified during the latest local run.
pub fn find(loaded: &LoadedWorkspace, listing: &Listing) -> Vec<RunFileJson> {
    let facts = &loaded.snapshot.facts;
    let Some(run) = latest_local_run(loaded) else { return Vec::new() };
    let reports = loaded.snapshot.report_files().into_iter();
    let reports: BTreeSet<&str> = reports.map(|report| &*report.place.file).collect();
    // A file that defines tests was saved by a person, who must not be told to ignore it.
    let definition = |test| Some(loaded.snapshot.test(test).location()?.path.clone());
    let test_files =
        LazyCell::new(|| BTreeSet::from_iter(facts.runs.tests().filter_map(definition)));
    let is_ours = |name: &str| {
        reports.contains(name) || name == &*facts.register_path || test_files.contains(name)
    };
    let has_reports = |folder: &str| {
        let start = format!("{folder}/");
        reports.range(&*start..).next().is_some_and(|name| name.starts_with(&start))
    };
    let written = disk::written_during(listing, &run, is_ours, has_reports).into_iter();
    written
        .map(|(path, file)| RunFileJson { path: path.clone(), tracked: file.is_tracked })
        .collect()
}

fn latest_local_run(loaded: &LoadedWorkspace) -> Option<RunTimes> {
    // `is_local` is still false for the first report at a path if that has no timestamp. It has a
    // tree state all the same, and should be included here.
    let is_local = |report: &&CountedReport| report.run.tree.is_some();
    let mut runs = loaded.snapshot.facts.runs.by_run();
    let local = runs.rfind(|run| run.iter().any(|it| is_local(&it)))?.iter().filter(is_local);
    let first = local.clone().min_by_key(|report| report.time)?;
    let arrived = local.map(|report| report.seen).max()?;
    Some(RunTimes { previous: None, began: start_of(first, loaded), arrived })
}

/// Returns when the report's run began. A report without a timestamp is stored with its file's
/// time, which is when the run ended, so its duration is subtracted.
fn start_of(report: &CountedReport, loaded: &LoadedWorkspace) -> Timestamp {
    let mut files = JobFiles::default();
    if !report.is_timed() && report.is_current {
        files.read(&loaded.root, &disk::reports_at(&loaded.root, &report.place.file));
    }
    let duration = files.reports.first().map(|read| read.report.duration).unwrap_or_default();
    report.time.checked_sub(duration).unwrap_or(report.time)
}
