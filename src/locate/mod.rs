//! Finds the definition that a report's key stands for.
//!
//! A diagnostic on the wrong test is worse than none, so what stays ambiguous is not placed.

mod javascript;
mod python;

#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::model::{FilePath, Key, Position, Range};
use crate::source::{Definition, Kind, Language, Outline};

/// The definitions of a workspace, arranged for look-up.
pub struct Locator {
    files: Vec<Arc<File>>,
    python: python::Index,
    javascript: javascript::Index,
}

/// What is known about a test beside its key.
#[derive(Default)]
pub struct Hints<'a> {
    /// The `file` attribute, which may be stale, absolute or relative to a package.
    pub file: Option<&'a str>,
    /// The reports that have the test, each with the folder of the package that it lies in.
    pub reports: Vec<(&'a str, &'a str)>,
}

/// A definition's name in its file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    pub path: FilePath,
    pub range: Range,
}

/// One file's definitions, with all that can be worked out from that file alone. A keystroke makes
/// a new locator, but only one new file.
pub struct File {
    path: FilePath,
    outline: Arc<Outline>,
    members: python::Members,
    titles: Vec<javascript::Entry>,
}

/// A definition, by its file's index and its own.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
struct Id {
    file: usize,
    definition: usize,
}

/// A definition that fits a key.
struct Candidate<'a> {
    id: Id,
    start: Start<'a>,
}

/// The folder in which the runner must have been started, for the candidate to be the test.
enum Start<'a> {
    /// The key gives a path, and this comes before it.
    Exactly(&'a str),
    /// Some folder above this file.
    Above(&'a str),
}

impl File {
    pub fn new(path: FilePath, outline: Arc<Outline>) -> Self {
        let (members, titles) = match outline.language {
            Language::Python => (python::members(&outline), Vec::new()),
            _ => (python::Members::new(), javascript::entries(&outline)),
        };
        Self { path, outline, members, titles }
    }
}

impl Locator {
    pub fn new(files: impl IntoIterator<Item = Arc<File>>) -> Self {
        let files: Vec<Arc<File>> =
            files.into_iter().filter(|file| !file.outline.definitions.is_empty()).collect();
        Self {
            python: python::Index::new(&files),
            javascript: javascript::Index::new(&files),
            files,
        }
    }

    /// Every definition that fits equally well. The test is placed if there is just one.
    pub fn find(&self, key: &Key, hints: &Hints) -> Vec<Location> {
        let mut candidates = self.python.find(&self.files, key);
        if candidates.is_empty() {
            candidates = self.javascript.find(&self.files, key, hints.file);
        }
        // A package's report is not about another package's test of the same name.
        candidates.retain(|candidate| {
            let (Start::Exactly(path) | Start::Above(path)) = candidate.start;
            let is_inside =
                |&(_, package): &(&str, &str)| path.starts_with(package) || path.is_empty();
            hints.reports.is_empty() || hints.reports.iter().any(is_inside)
        });
        let nearest: BTreeSet<Id> = if candidates.len() > 1 && !hints.reports.is_empty() {
            hints.reports.iter().flat_map(|(report, _)| nearest(&candidates, report)).collect()
        } else {
            candidates.iter().map(|candidate| candidate.id).collect()
        };
        let locate = |id: Id| Location {
            path: self.files[id.file].path.clone(),
            range: id.get(&self.files).range,
        };
        nearest.into_iter().map(locate).collect()
    }

    /// The definition whose name is at `position`, and a quick test that rules out most keys that
    /// cannot be placed on it.
    pub fn definition_at(
        &self,
        path: &str,
        position: Position,
    ) -> Option<(Location, impl Fn(&Key) -> bool)> {
        let file = self.files.iter().find(|file| *file.path == *path)?;
        let definition = (file.outline.definitions.iter()).find(|definition| {
            definition.kind != Kind::Helper && definition.range.touches(position)
        })?;
        let word = definition.title.longest_word().unwrap_or_default();
        let is_in = move |text: &str| {
            let ends_word = |(at, _): (usize, &str)| {
                !text[at + word.len()..].starts_with(char::is_alphanumeric)
            };
            word.is_empty() || text.match_indices(word).any(ends_word)
        };
        let may_fit = move |key: &Key| is_in(&key.name) || is_in(&key.classname);
        Some((Location { path: file.path.clone(), range: definition.range }, may_fit))
    }
}

impl Id {
    fn get(self, files: &[Arc<File>]) -> &Definition {
        &files[self.file].outline.definitions[self.definition]
    }
}

/// The candidates in the deepest package that holds `report`; all of them if none does.
fn nearest(candidates: &[Candidate], report: &str) -> Vec<Id> {
    let depth = |candidate: &Candidate| match candidate.start {
        Start::Exactly(folder) => report.starts_with(folder).then(|| folder.matches('/').count()),
        Start::Above(file) => {
            let shared = file.split('/').zip(report.split('/')).take_while(|(a, b)| a == b).count();
            // `test/reports` lies beside the tests in `test`, but is as much about those in `src`.
            let folders = || file.split('/').take(shared);
            Some(folders().take_while(|folder| !is_test_folder(folder)).count())
        }
    };
    let deepest = candidates.iter().map(depth).max().flatten();
    candidates
        .iter()
        .filter(|candidate| depth(candidate) == deepest)
        .map(|candidate| candidate.id)
        .collect()
}

fn is_test_folder(name: &str) -> bool {
    matches!(name, "test" | "tests" | "__tests__" | "spec" | "specs" | "e2e" | "src")
}

/// What is left of `path` without the whole components `tail` at its end.
fn before<'a>(path: &'a str, tail: &str, separator: char) -> Option<&'a str> {
    path.strip_suffix(tail).filter(|rest| rest.is_empty() || rest.ends_with(separator))
}
