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
    files: Vec<File>,
    python: python::Index,
    javascript: javascript::Index,
}

/// What is known about a test beside its key.
#[derive(Default)]
pub struct Hints<'a> {
    /// The `file` attribute, which may be stale, absolute or relative to a package.
    pub file: Option<&'a str>,
    /// The reports that have the test. In a monorepo they lie in the test's package.
    pub reports: Vec<&'a str>,
}

/// A definition's name in its file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    pub path: FilePath,
    pub range: Range,
}

struct File {
    path: FilePath,
    outline: Arc<Outline>,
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
    /// The folder in which its runner would have been started, as far as that can be told.
    package: Package<'a>,
}

enum Package<'a> {
    /// The key gives a path, and this comes before it.
    Exactly(&'a str),
    /// Some folder above this file.
    Above(&'a str),
}

impl Locator {
    pub fn new(outlines: impl IntoIterator<Item = (FilePath, Arc<Outline>)>) -> Self {
        let files: Vec<File> =
            outlines.into_iter().map(|(path, outline)| File { path, outline }).collect();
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
        let nearest: BTreeSet<Id> = if candidates.len() > 1 && !hints.reports.is_empty() {
            hints.reports.iter().flat_map(|report| nearest(&candidates, report)).collect()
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
        let words = definition.title.pieces().flat_map(str::split_whitespace);
        let word = words.max_by_key(|word| word.len()).unwrap_or_default();
        let may_fit = move |key: &Key| key.name.contains(word) || key.classname.contains(word);
        Some((Location { path: file.path.clone(), range: definition.range }, may_fit))
    }
}

impl Id {
    fn get(self, files: &[File]) -> &Definition {
        &files[self.file].outline.definitions[self.definition]
    }
}

/// The definitions in the files of some languages.
fn definitions(
    files: &[File],
    wanted: fn(Language) -> bool,
) -> impl Iterator<Item = (Id, &Definition)> {
    let files = files.iter().enumerate().filter(move |(_, file)| wanted(file.outline.language));
    files.flat_map(|(file, File { outline, .. })| {
        (outline.definitions.iter().enumerate())
            .map(move |(definition, found)| (Id { file, definition }, found))
    })
}

/// The candidates in the deepest package that holds `report`; all of them if none does.
fn nearest(candidates: &[Candidate], report: &str) -> Vec<Id> {
    let depth = |candidate: &Candidate| match candidate.package {
        Package::Exactly(folder) => report.starts_with(folder).then(|| folder.matches('/').count()),
        Package::Above(file) => {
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
