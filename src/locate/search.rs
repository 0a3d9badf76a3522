//! The search for one test: the candidates that each language offers, and the choice among them.

use std::collections::BTreeSet;

use super::files::{Files, Id};
use super::narrow::{best, prefer};
use super::{Hints, Location};

pub struct Search<'a> {
    pub files: &'a Files,
    pub hints: &'a Hints<'a>,
    /// The files that the report's `file` attribute may mean.
    pub named_files: Vec<usize>,
    /// A file that has the test's module or class. If the test is not found, the message names this
    /// file.
    pub container: Option<usize>,
    candidates: Vec<(Id, WorkingFolder<'a>)>,
}

/// The folder in which the runner must have been started, for a candidate to be the test.
#[derive(Clone, Copy)]
pub enum WorkingFolder<'a> {
    /// The key has a relative path, which leads to the candidate only from this folder.
    Exactly(&'a str),
    /// Some folder above this file.
    Above(&'a str),
    /// Any folder, since the key is a qualified name. A folder near this file is more likely.
    Near(&'a str),
}

impl<'a> Search<'a> {
    pub fn new(files: &'a Files, hints: &'a Hints<'a>) -> Self {
        let named_files = hints.path().map(|file| files.matching(file)).unwrap_or_default();
        Self { files, hints, named_files, container: None, candidates: Vec::new() }
    }

    pub fn offer(&mut self, id: Id, start: WorkingFolder<'a>) {
        // A package's report is not about another package's test of the same name.
        let is_possible = match start {
            WorkingFolder::Exactly(path) | WorkingFolder::Above(path) => {
                path.is_empty() || self.is_in_package(path)
            }
            WorkingFolder::Near(_) => true,
        };
        self.candidates.extend(is_possible.then_some((id, start)));
    }

    /// Whether `path` lies in the package of one of the test's reports.
    pub fn is_in_package(&self, path: &str) -> bool {
        let reports = &self.hints.reports;
        reports.is_empty() || reports.iter().any(|(_, package)| path.starts_with(package))
    }

    /// Offers definitions that a qualified name has led to.
    pub fn offer_all(&mut self, ids: impl IntoIterator<Item = Id>) {
        for id in ids {
            self.offer(id, WorkingFolder::Near(&self.files[id.file].path));
        }
    }

    /// Whether a definition may match although its source does not spell out the test's name. This
    /// is not allowed for a test that only earlier runs have, because a removed test would match
    /// such a definition too.
    pub fn may_guess(&self) -> bool {
        !self.hints.is_past
    }

    pub fn has_found(&self) -> bool {
        !self.candidates.is_empty()
    }

    /// Narrows the candidates down by the hints, and returns those that are left.
    pub fn best(mut self) -> Vec<Location> {
        let files = self.files;
        let named_files = &self.named_files;
        prefer(
            &mut self.candidates,
            |&(
                id,
                WorkingFolder::Exactly(path)
                | WorkingFolder::Above(path)
                | WorkingFolder::Near(path),
            )| {
                named_files.iter().any(|&file| file == id.file || *files[file].path == *path)
            },
        );
        // Runners count lines from 0 or from 1, and may give the line of an annotation above the
        // name.
        if let Some(line) = self.hints.line {
            let lines = line.saturating_sub(1)..=line.saturating_add(1);
            prefer(&mut self.candidates, |&(id, _)| {
                named_files.contains(&id.file) && lines.contains(&files[id].range.start.line)
            });
        }

        let reports = &self.hints.reports;
        let nearest: BTreeSet<Id> = if self.candidates.len() > 1 && !reports.is_empty() {
            reports.iter().flat_map(|(report, _)| self.nearest(report)).collect()
        } else {
            self.candidates.iter().map(|&(id, _)| id).collect()
        };
        let locate =
            |id: Id| Location { path: files[id.file].path.clone(), range: files[id].range };
        let locations: BTreeSet<Location> = nearest.into_iter().map(locate).collect();
        locations.into_iter().collect()
    }

    /// The candidates in the deepest package that holds `report`; all of them if none does.
    fn nearest(&self, report: &str) -> Vec<Id> {
        let depth = |start: WorkingFolder| match start {
            WorkingFolder::Exactly(folder) => {
                report.starts_with(folder).then(|| folder.matches('/').count())
            }
            WorkingFolder::Above(file) | WorkingFolder::Near(file) => {
                let shared = file.split('/').zip(report.split('/')).take_while(|(a, b)| a == b);
                // Test folders do not count towards the depth. A report in `test/reports` is as
                // likely to be about the tests in `src` as about those in `test`.
                Some(shared.take_while(|(folder, _)| !is_test_folder(folder)).count())
            }
        };
        best(self.candidates.iter().map(|&(id, start)| (id, depth(start))))
    }
}

fn is_test_folder(name: &str) -> bool {
    matches!(name, "test" | "tests" | "__tests__" | "spec" | "specs" | "e2e" | "src")
}
