//! Writes a workspace's paths for the terminal.

use std::path::Path;
use std::sync::OnceLock;

use super::output::{BOLD, print_status, style_of};
use crate::disk::{Repository, Root, real_path};
use crate::findings::Finding;
use crate::locate::Location;
use crate::model::{FilePath, Problem, SETTINGS_FILE, Severity, safe};

pub struct Paths {
    pub root: Root,
    current_folder: Option<Root>,
    checkout: OnceLock<Root>,
}

/// The folder in which the user started flakesight. It is remembered from the first call, because a
/// command may later move to the folder of a stored test command.
pub fn starting_folder() -> Option<Root> {
    static FOLDER: OnceLock<Option<Root>> = OnceLock::new();
    FOLDER.get_or_init(|| Root::open(Path::new(".")).ok()).clone()
}

impl Paths {
    pub fn new(root: Root) -> Self {
        Self { root, current_folder: starting_folder(), checkout: OnceLock::new() }
    }

    /// Returns a path that a terminal can open. It is relative to the current folder if the file
    /// lies below that, and otherwise to the root.
    pub fn shown_path(&self, path: &str) -> String {
        let whole = self.root.join(path);
        let here = self.current_folder.as_ref().filter(|here| whole.starts_with(here.path()));
        safe::line(&here.map_or_else(|| path.into(), |here| here.name_of(&whole)))
    }

    /// Returns the path from the top of the repository, which is what GitHub expects.
    pub fn path_in_repository(&self, path: &str) -> String {
        let top = self.checkout.get_or_init(|| {
            let repository = Repository::around(&self.root);
            // Where git is not installed, `actions/checkout` unpacks the files without a `.git`.
            let unpacked = std::env::var_os("GITHUB_WORKSPACE")
                .filter(|_| !repository.exists())
                .and_then(|folder| Root::open(Path::new(&folder)).ok());
            unpacked.filter(|top| top.holds(self.root.path())).unwrap_or(repository.top)
        });
        safe::line(&top.name_of(&self.root.join(path)))
    }

    /// Returns the files that the user may mean by `typed`, which may be relative to the current
    /// folder or to the root.
    pub fn names_for(&self, typed: &str) -> Vec<FilePath> {
        let bases = self.current_folder.iter().chain([&self.root]);
        bases.map(|base| self.root.name_of(&real_path(&base.join(typed)))).collect()
    }

    pub fn shown_line(&self, location: &Location) -> String {
        format!("{}:{}", self.shown_path(&location.path), location.range.start.line_number())
    }

    /// Formats a diagnostic on one line, as compilers do.
    pub fn diagnostic(
        &self,
        at: &Location,
        severity: Severity,
        code: &str,
        message: &str,
    ) -> String {
        let (line, column) = (self.shown_line(at), at.range.start.column_number());
        let (style, severity) = (style_of(severity), severity.as_str());
        format!("{BOLD}{line}:{column}:{BOLD:#} {style}{severity}[{code}]:{style:#} {message}\n")
    }

    pub fn finding(&self, finding: &Finding) -> String {
        self.diagnostic(
            &finding.location,
            finding.severity,
            finding.code.as_str(),
            &finding.message,
        )
    }

    /// Formats a problem in the file at `path` as `path:line: message`.
    pub fn problem(&self, path: &str, problem: &Problem) -> String {
        let line = problem.range.start.line_number();
        format!("{}:{line}: {}", self.shown_path(path), problem.message)
    }

    pub fn warn_of_settings(&self, problems: &[Problem]) {
        for problem in problems {
            print_status("warning", &self.problem(SETTINGS_FILE, problem));
        }
    }
}
