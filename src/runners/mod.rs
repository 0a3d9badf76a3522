//! Which runners a project uses, and what to add to their settings to get reports and see retries.

mod advice;
mod compiled;
mod scripted;

#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde::Serialize;

pub use advice::{Advice, Reporting, RetryReporting, advise};

use crate::model::FilePath;
use crate::source::Language;

/// Each tells whether a folder's files show its runner.
const DETECTORS: &[fn(&ProjectFolder) -> Option<Runner>] = &[
    scripted::python,
    scripted::jest,
    scripted::vitest,
    scripted::playwright,
    scripted::mocha,
    scripted::node_test,
    scripted::rspec,
    scripted::minitest,
    scripted::phpunit,
    compiled::surefire,
    compiled::gradle,
    compiled::testng,
    compiled::go,
    compiled::nextest,
    compiled::dotnet,
    compiled::googletest,
];

pub struct Runner {
    pub name: &'static str,
    pub ecosystem: Language,
    /// With its last slash, or empty at the top.
    pub folder: String,
    /// The file that shows it.
    pub found_in: String,
    /// Whether its settings, or its defaults, have it write a report.
    pub writes_reports: bool,
    /// How to get a report.
    pub steps: Vec<Step>,
    pub retries: Retries,
    /// Whether its settings also hold for the folders below.
    covers_subfolders: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Step {
    /// The file to add the line to. Without one, the line is a command.
    pub file: Option<String>,
    /// Where in the file.
    pub section: Option<String>,
    pub line: String,
}

pub enum Retries {
    /// The runner has none.
    Absent,
    /// Its reports show them, once these steps have turned them on.
    Shown(Vec<Step>),
    /// A test that passes on a retry looks like any pass, until these steps are taken, if any are.
    Hidden(Vec<Step>),
}

/// One folder's files, and those below it.
struct ProjectFolder<'a> {
    path: &'a str,
    names: Vec<&'a str>,
    below: &'a [FilePath],
    read: &'a dyn Fn(&str) -> Option<String>,
}

/// `paths` are a workspace's files, in order. `read` also gives files that are not among them.
pub fn detect(paths: &[FilePath], read: &dyn Fn(&str) -> Option<String>) -> Vec<Runner> {
    let mut folders: BTreeMap<&str, Vec<&str>> = BTreeMap::from([("", Vec::new())]);
    for path in paths {
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        folders.entry(folder).or_default().push(name);
    }
    let mut runners: Vec<Runner> = Vec::new();
    for (path, names) in folders {
        let from_here = &paths[paths.partition_point(|other| **other < *path)..];
        let below = &from_here[..from_here.partition_point(|other| other.starts_with(path))];
        let folder = ProjectFolder { path, names, below, read };
        for runner in DETECTORS.iter().filter_map(|detect| detect(&folder)) {
            let covers = |above: &Runner| {
                above.covers_subfolders
                    && above.name == runner.name
                    && path.starts_with(&above.folder)
            };
            if !runners.iter().any(covers) {
                runners.push(runner);
            }
        }
    }
    runners
}

impl ProjectFolder<'_> {
    /// The first of its files that fits one of `patterns`, in which `*` is any text.
    fn file(&self, patterns: &[&str]) -> Option<&str> {
        self.files(patterns).next()
    }

    /// The first such file that has one of `words`.
    fn file_with(&self, patterns: &[&str], words: &[&str]) -> Option<&str> {
        self.files(patterns).find(|name| self.has(name, words))
    }

    fn files(&self, patterns: &[&str]) -> impl Iterator<Item = &str> {
        let fits = |pattern: &str, name: &str| match pattern.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => name == pattern,
        };
        patterns.iter().flat_map(move |pattern| {
            self.names.iter().copied().filter(move |name| fits(pattern, name))
        })
    }

    fn has(&self, name: &str, words: &[&str]) -> bool {
        let text = (self.read)(&self.path_of(name)).unwrap_or_default();
        let is_comment = |line: &&str| {
            line.trim_start().starts_with(['#', ';']) || line.trim_start().starts_with("//")
        };
        text.lines()
            .filter(|line| !is_comment(line))
            .any(|line| words.iter().any(|word| line.contains(word)))
    }

    fn path_of(&self, name: &str) -> String {
        format!("{}{name}", self.path)
    }

    fn runner(&self, name: &'static str, ecosystem: Language, found_in: &str) -> Runner {
        Runner {
            name,
            ecosystem,
            folder: self.path.to_owned(),
            found_in: self.path_of(found_in),
            writes_reports: false,
            steps: Vec::new(),
            retries: Retries::Absent,
            covers_subfolders: false,
        }
    }

    fn add(&self, name: &str, section: Option<&str>, line: &str) -> Step {
        Step {
            file: Some(self.path_of(name)),
            section: section.map(str::to_owned),
            line: line.to_owned(),
        }
    }
}

fn run(command: &str) -> Step {
    Step { file: None, section: None, line: command.to_owned() }
}

/// The steps that are left, if what they bring about may be there already.
fn unless(is_done: bool, steps: impl Into<Vec<Step>>) -> Vec<Step> {
    if is_done { Vec::new() } else { steps.into() }
}
