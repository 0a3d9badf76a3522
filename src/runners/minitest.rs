//! Minitest and Rails, through minitest-reporters.

use super::Runner;
use super::project::{ProjectFolder, Retries, Setup};
use crate::source::Language;

pub struct Minitest;

impl Runner for Minitest {
    fn id(&self) -> &'static str {
        "minitest"
    }

    fn detect(&self, folder: &ProjectFolder) -> Option<Setup> {
        const HELPER: &str = "test/test_helper.rb";
        let has_helper =
            folder.has_file_below(HELPER) && folder.has(HELPER, &["minitest", "rails/test_help"]);
        let found_in = has_helper
            .then_some(HELPER)
            .or(folder.file_with(&["Gemfile", "*.gemspec"], &["minitest"]))?;
        let lines = "require \"minitest/reporters\"\n\
                 Minitest::Reporters.use! [Minitest::Reporters::DefaultReporter.new, Minitest::Reporters::JUnitReporter.new]";
        Some(Setup {
            writes_reports: folder.has(HELPER, &["JUnitReporter", "minitest/ci"]),
            steps: folder
                .install_gem("minitest-reporters")
                .into_iter()
                .chain([folder.add(HELPER, None, lines)])
                .collect(),
            retries: if folder.has("Gemfile", &["minitest-retry"]) {
                Retries::Hidden(Vec::new())
            } else {
                Retries::Absent
            },
            report_path: Some("test/reports/"),
            ..folder.setup("Minitest", Language::Ruby, found_in)
        })
    }

    fn own_folders(&self) -> &[&str] {
        &["test/reports/"]
    }
}
