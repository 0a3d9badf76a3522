//! RSpec, through rspec_junit_formatter. Titles are free text.

mod launcher;

use super::launch::Launcher;
use super::project::{ProjectFolder, Retries, Setup};
use super::{PseudoTest, Repeats, Runner, WrittenSuite};
use crate::model::Key;
use crate::report::Written;
use crate::source::Language;

pub struct Rspec;

impl Runner for Rspec {
    fn id(&self) -> &'static str {
        "rspec"
    }

    fn launcher(&self) -> Option<&dyn Launcher> {
        Some(self)
    }

    fn detect(&self, folder: &ProjectFolder) -> Option<Setup> {
        let found_in =
            folder.file(&[".rspec"]).or(folder.file_with(&["Gemfile", "*.gemspec"], &["rspec"]))?;
        let line = "--format progress --format RspecJunitFormatter --out reports/rspec.xml";
        Some(Setup {
            writes_reports: folder.has(".rspec", &["RspecJunitFormatter"]),
            steps: folder
                .install_gem("rspec_junit_formatter")
                .into_iter()
                .chain([folder.add(".rspec", None, line)])
                .collect(),
            retries: if folder.has("Gemfile", &["rspec-retry"]) {
                Retries::Hidden(Vec::new())
            } else {
                Retries::Absent
            },
            report_path: Some("reports/"),
            ..folder.setup("RSpec", Language::Ruby, found_in)
        })
    }

    fn wrote(&self, suite: &WrittenSuite) -> bool {
        is_its_suite(&suite.group.name)
    }

    fn repeats<'a>(&self, _: &'a Written) -> Repeats<'a> {
        Repeats::DifferentTests
    }

    fn normalised_key(&self, key: &Key) -> Option<Key> {
        let is_numbered = &*key.suite != "rspec" && is_its_suite(&key.suite);
        is_numbered.then(|| Key { suite: "rspec".into(), ..key.clone() })
    }

    /// An example without a title is named after its expectation. If it fails before it reaches that,
    /// it has only the names of its groups and a space.
    fn as_pseudo_test<'a>(&self, key: &'a Key) -> Option<PseudoTest<'a>> {
        let is_module_named = |other: &Key| {
            let title = other.name.strip_prefix(&*key.name).unwrap_or_default();
            other.classname == key.classname && title.starts_with("is expected ")
        };
        (is_its_suite(&key.suite) && key.name.ends_with(' '))
            .then(|| PseudoTest::hook(None, is_module_named))
    }
}

/// Under parallel_tests, the name ends with the number of the process that happened to run the file.
fn is_its_suite(name: &str) -> bool {
    name.strip_prefix("rspec").is_some_and(|rest| rest.bytes().all(|it| it.is_ascii_digit()))
}
