//! The report files that a project's own reporters write while its tests run.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;

use crate::disk::{self, FoundReport, Root, Stamp};
use crate::model::{CLOCK_LAG, Settings};
use crate::report::Failure;
use crate::runners::launch::ReportOnDisk;
use crate::workspace::{JobFiles, looks_like_a_report};

/// The stamps of a workspace's reports before a run. They tell the reports that the run writes from
/// stale ones.
pub struct ReportStamps<'a> {
    root: &'a Root,
    settings: &'a Settings,
    /// Files that may lie outside the usual places.
    extra_paths: Vec<PathBuf>,
    stamps: HashMap<PathBuf, Stamp>,
}

/// Copies of the reports of a whole run. When this is dropped they are put back, since running a few tests
/// again has replaced them with reports of those few.
pub struct SavedReports {
    folder: tempfile::TempDir,
    paths: Vec<PathBuf>,
}

impl<'a> ReportStamps<'a> {
    pub fn now(root: &'a Root, settings: &'a Settings, extra_paths: Vec<PathBuf>) -> Self {
        let before = Self { root, settings, extra_paths, stamps: HashMap::default() };
        let found = before.written_since().into_iter();
        Self { stamps: found.filter_map(|it| Some((it.path, it.stamp.ok()?))).collect(), ..before }
    }

    fn written_since(&self) -> Vec<FoundReport> {
        let mut found = disk::find_reports(self.root, self.settings, None).reports;
        found.extend(existing_files(self.root, &self.extra_paths));
        found.retain(|file| {
            self.stamps.get(&file.path).is_none_or(|stamp| !stamp.matches_file(&file.path))
        });
        found
    }

    /// The reports that have been written since, or that lie in `scratch`, and why any cannot be read.
    /// `stopped` is when the runner was told to stop.
    pub fn read_new(
        &self,
        scratch: &Path,
        stopped: Option<Timestamp>,
    ) -> (Vec<ReportOnDisk>, Vec<(String, Arc<Failure>)>) {
        let found = [self.written_since(), disk::reports_in(scratch)].concat();
        let by_name: HashMap<_, _> =
            found.iter().map(|it| (self.root.name_of(&it.path), it)).collect();
        let mut files = JobFiles::default();
        let (_, mut refused) = files.read(self.root, &found);
        refused.retain(|(place, why)| {
            let is_report = by_name[&place.file].is_expected || why.is_report;
            is_report && !why.cause.is_other_format() && stopped.is_none()
        });
        let reports = files.reports.into_iter().map(|read| {
            let FoundReport { path, stamp, .. } = by_name[&read.place.file];
            let written = stamp.as_ref().map(|stamp| stamp.modified + CLOCK_LAG).ok();
            ReportOnDisk {
                path: (!path.starts_with(scratch)).then(|| read.place.file.to_string()),
                report: read.report,
                is_late: stopped.zip(written).is_some_and(|(stopped, written)| written >= stopped),
            }
        });
        let failure = |(place, why)| {
            (
                format!("{place}"),
                Failure::of_texts("", &format!("the report cannot be read: {why}"), ""),
            )
        };
        (reports.collect(), refused.into_iter().map(failure).collect())
    }
}

impl SavedReports {
    /// Copies the reports that have been written since `started`. It looks in the usual places, and at
    /// `extra_paths`, where a report may have any format.
    pub fn save(
        root: &Root,
        settings: &Settings,
        extra_paths: &[PathBuf],
        started: Timestamp,
    ) -> Option<Self> {
        let folder = tempfile::Builder::new().prefix("flakesight-").tempdir().ok()?;
        let is_new = |file: &FoundReport| {
            file.stamp.as_ref().is_ok_and(|it| it.arrived() + CLOCK_LAG >= started)
        };
        let usual = disk::find_reports(root, settings, None).reports.into_iter();
        let usual = usual.filter(|file| is_new(file) && looks_like_a_report(file));
        let named = existing_files(root, extra_paths).into_iter().filter(is_new);
        let mut paths = Vec::new();
        for FoundReport { path, .. } in usual.chain(named) {
            if fs::copy(&path, folder.path().join(paths.len().to_string())).is_ok() {
                paths.push(path);
            }
        }
        Some(Self { folder, paths })
    }

    /// Puts back each report that differs from its copy.
    pub fn restore(&self) {
        for (number, path) in self.paths.iter().enumerate() {
            let saved = fs::read(self.folder.path().join(number.to_string())).ok();
            if let Some(saved) = saved.filter(|saved| fs::read(path).ok().as_ref() != Some(saved)) {
                // The results are safe in the history, so a report that cannot be put back fails nothing.
                drop(disk::write_all_or_none(&[(path.clone(), saved)]));
            }
        }
    }
}

impl Drop for SavedReports {
    fn drop(&mut self) {
        self.restore();
    }
}

/// The files that exist at `paths`, each with its stamp.
fn existing_files(root: &Root, paths: &[PathBuf]) -> Vec<FoundReport> {
    let files = paths.iter().filter(|path| path.is_file());
    files.flat_map(|path| disk::reports_at(root, &path.to_string_lossy())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_report_that_the_command_names_is_put_back_after_each_partial_run() {
        let folder = tempfile::tempdir().unwrap();
        let (root, started) = (Root::open(folder.path()).unwrap(), Timestamp::now());
        let paths = [root.join("report[1].html"), root.join("missing.html")];
        fs::write(&paths[0], "all tests").unwrap();
        let saved = SavedReports::save(&root, &Settings::default(), &paths, started).unwrap();

        fs::write(&paths[0], "one test").unwrap();
        saved.restore();
        assert_eq!(fs::read_to_string(&paths[0]).unwrap(), "all tests");
        fs::write(&paths[0], "another test").unwrap();
        drop(saved);
        assert_eq!(fs::read_to_string(&paths[0]).unwrap(), "all tests");
    }
}
