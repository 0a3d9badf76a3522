//! RSpec, through rspec_junit_formatter. Titles are free text.

use super::project::{ProjectFolder, Retries, Setup};
use super::{Repeats, Runner, WrittenSuite};
use crate::model::Key;
use crate::report::Written;
use crate::source::Language;

pub struct Rspec;

impl Runner for Rspec {
    fn id(&self) -> &'static str {
        "rspec"
    }

    fn detect(&self, folder: &ProjectFolder) -> Option<Setup> {
        let sign =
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
            ..folder.setup("RSpec", Language::Ruby, sign)
        })
    }

    fn wrote(&self, suite: &WrittenSuite) -> bool {
        is_its_suite(&suite.group.name)
    }

    fn repeats<'a>(&self, _: &'a Written) -> Repeats<'a> {
        Repeats::DifferentTests
    }

    fn plain(&self, key: &Key) -> Option<Key> {
        let is_numbered = &*key.suite != "rspec" && is_its_suite(&key.suite);
        is_numbered.then(|| Key { suite: "rspec".into(), ..key.clone() })
    }
}

/// Under parallel_tests, the name ends with the number of the process that happened to run the file.
fn is_its_suite(name: &str) -> bool {
    name.strip_prefix("rspec").is_some_and(|rest| rest.bytes().all(|it| it.is_ascii_digit()))
}
