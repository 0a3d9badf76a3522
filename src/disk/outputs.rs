//! Guesses from their names which files are the output of builds and test runs. This covers the
//! files that git and the ignore files do not rule out.

use std::path::Path;

use super::names;
use crate::model::{FilePath, REGISTER_FILES};
use crate::source::Language;

#[derive(Clone)]
pub enum FileRole {
    /// The file may be code, or data that tests read.
    Input,
    Output,
    /// The file lies in this folder, which has a name such as `reports`. It is output only if the
    /// folder holds test reports, because an application may have a `reports` folder of its own.
    OutputIfReportsIn(FilePath),
}

/// What a folder and those above it say about the files in it.
#[derive(Clone, Default)]
pub struct FolderRole {
    pub is_package: bool,
    pub is_test_data: bool,
    has_expectations: bool,
    is_output: bool,
    may_be_output: bool,
    /// The outermost enclosing folder that is named like a report folder.
    report_folder: Option<FilePath>,
}

impl FolderRole {
    /// The role of a subfolder. `path` is absolute, and `whole_name` is relative to the workspace.
    pub fn of_folder(&self, path: &Path, whole_name: &FilePath) -> Self {
        let name = whole_name.rsplit('/').next().unwrap_or_default();
        let own_name = || names::is_report_folder(name).then(|| whole_name.clone());
        Self {
            is_package: false,
            is_test_data: self.is_test_data || names::is_test_data_folder(path),
            has_expectations: self.has_expectations || names::is_expectation(name),
            is_output: self.is_output
                || name == "lcov-report"
                || (self.is_package && names::is_build_folder(name)),
            may_be_output: self.may_be_output
                || (self.is_package && names::may_be_build_folder(name)),
            report_folder: self.report_folder.clone().or_else(own_name),
        }
    }

    pub fn of_file(&self, name: &str, is_tracked: bool) -> FileRole {
        let is_expected = || self.has_expectations || names::is_expectation(name);
        let is_by_product = names::is_by_product(name)
            && !self.is_test_data
            && !(name.ends_with(".log") && is_expected());
        match &self.report_folder {
            // A name is only a guess, so every committed file but the register counts as input.
            _ if is_tracked && !REGISTER_FILES.contains(&name) => FileRole::Input,
            _ if self.is_output || is_by_product => FileRole::Output,
            // A project may keep code in a folder named `build`, and an edit must never go unseen.
            _ if Language::of(name).is_some() || names::is_script_or_settings(name) => {
                FileRole::Input
            }
            _ if self.may_be_output => FileRole::Output,
            Some(folder) => FileRole::OutputIfReportsIn(folder.clone()),
            None => FileRole::Input,
        }
    }
}
