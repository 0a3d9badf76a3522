//! GoogleTest.

use super::project::{ProjectFolder, Setup, run};
use super::{PseudoTest, Runner};
use crate::model::Key;
use crate::source::Language;

pub struct GoogleTest;

impl Runner for GoogleTest {
    fn id(&self) -> &'static str {
        "googletest"
    }

    fn detect(&self, folder: &ProjectFolder) -> Option<Setup> {
        let builds = ["CMakeLists.txt", "Makefile", "meson.build", "BUILD", "BUILD.bazel"];
        let found_in = folder.file_with(&builds, &["gtest", "GTest", "googletest"])?;
        Some(Setup {
            writes_reports: folder.has(found_in, &["gtest_output", "XML_OUTPUT_DIR"]),
            steps: vec![run("export GTEST_OUTPUT=\"xml:$PWD/reports/\"")],
            covers_subfolders: true,
            report_path: Some("reports/"),
            ..folder.setup("GoogleTest", Language::Cpp, found_in)
        })
    }

    /// From 1.13 on, a failure in `SetUpTestSuite` is a case with neither a name nor a classname.
    fn as_pseudo_test<'a>(&self, key: &'a Key) -> Option<PseudoTest<'a>> {
        let is_test = |other: &Key| other.classname == key.suite;
        (key.name.is_empty() && key.classname.is_empty())
            .then(|| PseudoTest::hook(Some(&key.suite), is_test))
    }
}
