//! What a project's files say about its runners, and the steps that would get reports from them.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::model::FilePath;
use crate::source::Language;

/// How one folder of a project has a runner set up.
pub struct Setup {
    pub name: &'static str,
    pub ecosystem: Language,
    /// The folder's path with a trailing slash, or empty for the workspace's root.
    pub folder: String,
    /// The project file in which the runner was found.
    pub found_in: String,
    /// What to type after `flakesight run --`, if that can start it.
    pub command: Option<String>,
    pub runner_id: &'static str,
    /// Whether its settings, or its defaults, have it write a report.
    pub writes_reports: bool,
    /// How to get a report.
    pub steps: Vec<Step>,
    /// The file or folder into which those steps write it, unless that is a build folder.
    pub report_path: Option<&'static str>,
    pub retries: Retries,
    /// Whether its settings also hold for the folders below.
    pub covers_subfolders: bool,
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
    /// Its reports show retries. The steps turn retries on, if they are still off.
    Shown(Vec<Step>),
    /// Its reports show a pass on a retry like any other pass. The steps change that, and are empty if
    /// nothing can.
    Hidden(Vec<Step>),
}

/// One folder's files, and those below it.
pub struct ProjectFolder<'a> {
    pub path: &'a str,
    names: Vec<&'a str>,
    pub below: &'a [FilePath],
    read: &'a dyn Fn(&str) -> Option<String>,
}

/// Groups a workspace's files by folder. `paths` must be sorted. `read` can also read files that are
/// not among them.
pub fn folders<'a>(
    paths: &'a [FilePath],
    read: &'a dyn Fn(&str) -> Option<String>,
) -> impl Iterator<Item = ProjectFolder<'a>> {
    let mut folders: BTreeMap<&str, Vec<&str>> = BTreeMap::from([("", Vec::new())]);
    for path in paths {
        let (folder, name) = path.split_at(path.rfind('/').map_or(0, |slash| slash + 1));
        folders.entry(folder).or_default().push(name);
    }
    folders.into_iter().map(move |(path, names)| {
        let from_here = &paths[paths.partition_point(|other| **other < *path)..];
        let below = &from_here[..from_here.partition_point(|other| other.starts_with(path))];
        ProjectFolder { path, names, below, read }
    })
}

impl ProjectFolder<'_> {
    /// The first of its files that fits one of `patterns`, in which `*` is any text.
    pub fn file(&self, patterns: &[&str]) -> Option<&str> {
        self.files(patterns).next()
    }

    /// The first such file that has one of `words`.
    pub fn file_with(&self, patterns: &[&str], words: &[&str]) -> Option<&str> {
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

    /// Whether the workspace has a file at `path`, which starts from this folder.
    pub fn has_file_below(&self, path: &str) -> bool {
        let path = self.path_of(path);
        self.below.binary_search_by(|other| (**other).cmp(&path)).is_ok()
    }

    pub fn text_of(&self, name: &str) -> Option<String> {
        (self.read)(&self.path_of(name))
    }

    /// Whether the file `name` contains one of `words`, outside its comment lines.
    pub fn has(&self, name: &str, words: &[&str]) -> bool {
        let text = self.text_of(name).unwrap_or_default();
        let is_comment = |line: &&str| {
            line.trim_start().starts_with(['#', ';']) || line.trim_start().starts_with("//")
        };
        text.lines()
            .filter(|line| !is_comment(line))
            .any(|line| words.iter().any(|word| line.contains(word)))
    }

    /// As [`Self::has`], for a file that a tool looks for in the folders above too.
    pub fn has_here_or_above(&self, name: &str, words: &[&str]) -> bool {
        let mut texts = self.upward().filter_map(|folder| (self.read)(&format!("{folder}{name}")));
        texts.any(|text| words.iter().any(|word| text.contains(word)))
    }

    /// The path from here to the first of `names` in the nearest folder, upward, that has one.
    pub fn nearest(&self, names: &[&str]) -> Option<String> {
        self.upward().enumerate().find_map(|(levels, folder)| {
            let found = names.iter().find(|name| (self.read)(&format!("{folder}{name}")).is_some());
            found.map(|name| "../".repeat(levels) + name)
        })
    }

    /// Its path, and then that of each folder above it.
    fn upward(&self) -> impl Iterator<Item = &str> {
        self.path.rmatch_indices('/').map(|(slash, _)| &self.path[..=slash]).chain([""])
    }

    pub fn path_of(&self, name: &str) -> String {
        format!("{}{name}", self.path)
    }

    pub fn setup(&self, name: &'static str, ecosystem: Language, found_in: &str) -> Setup {
        Setup {
            name,
            ecosystem,
            folder: self.path.to_owned(),
            found_in: self.path_of(found_in),
            command: None,
            runner_id: "",
            writes_reports: false,
            steps: Vec::new(),
            report_path: None,
            retries: Retries::Absent,
            covers_subfolders: false,
        }
    }

    pub fn add(&self, name: &str, section: Option<&str>, line: &str) -> Step {
        Step {
            file: Some(self.path_of(name)),
            section: section.map(str::to_owned),
            line: line.to_owned(),
        }
    }

    /// The package manager for Node.js whose lock file is in this folder, or else npm.
    pub fn package_manager(&self) -> &'static str {
        match self.file(&["pnpm-lock.yaml", "yarn.lock"]) {
            Some("yarn.lock") => "yarn",
            Some(_) => "pnpm",
            None => "npm",
        }
    }

    /// The step that adds an npm package as a development dependency, unless the project has it.
    pub fn install_package(&self, package: &str) -> Vec<Step> {
        let install = match self.package_manager() {
            "yarn" => "yarn add --dev",
            "pnpm" => "pnpm add --save-dev",
            _ => "npm install --save-dev",
        };
        unless(
            self.has("package.json", &[&format!("\"{package}\":")]),
            [run(&format!("{install} {package}"))],
        )
    }

    pub fn install_gem(&self, name: &str) -> Vec<Step> {
        let command = match self.file(&["Gemfile"]) {
            Some(_) => format!("bundle add {name} --group test"),
            None => format!("gem install {name}"),
        };
        unless(self.has("Gemfile", &[name]), [run(&command)])
    }
}

pub fn run(command: &str) -> Step {
    Step { file: None, section: None, line: command.to_owned() }
}

/// Gives `steps`, or no steps if their work `is_done` already.
pub fn unless(is_done: bool, steps: impl Into<Vec<Step>>) -> Vec<Step> {
    if is_done { Vec::new() } else { steps.into() }
}
