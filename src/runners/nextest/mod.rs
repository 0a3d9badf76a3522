//! cargo-nextest. A suite is one test binary.

mod launcher;

use std::sync::Arc;

use super::launch::Launcher;
use super::project::{ProjectFolder, Retries, Setup, run, unless};
use super::{Runner, WrittenSuite};
use crate::model::{Key, Status};
use crate::report::{Attempt, Attempts, Execution, Failure, Written};
use crate::source::Language;

pub struct Nextest;

impl Runner for Nextest {
    fn id(&self) -> &'static str {
        "nextest"
    }

    fn launcher(&self) -> Option<&dyn Launcher> {
        Some(self)
    }

    fn detect(&self, folder: &ProjectFolder) -> Option<Setup> {
        const SETTINGS: &str = ".config/nextest.toml";
        let manifest = folder.file(&["Cargo.toml"])?;
        let by_default = folder.has(SETTINGS, &["profile.default.junit"]);
        let in_ci = !by_default && folder.has(SETTINGS, &["profile.ci.junit"]);
        let writes_reports = by_default || in_ci;
        let setting = unless(
            writes_reports,
            [folder.add(SETTINGS, Some("[profile.default.junit]"), "path = \"junit.xml\"")],
        );
        let retries = [folder.add(SETTINGS, Some("[profile.default]"), "retries = 2")];
        Some(Setup {
            writes_reports,
            steps: setting
                .into_iter()
                .chain([run(if in_ci {
                    "cargo nextest run --profile ci"
                } else {
                    "cargo nextest run"
                })])
                .collect(),
            retries: Retries::Shown(unless(folder.has(SETTINGS, &["retries"]), retries)),
            covers_subfolders: true,
            ..folder.setup("cargo-nextest", Language::Rust, manifest)
        })
    }

    fn own_folders(&self) -> &[&str] {
        &["target/nextest/"]
    }

    fn wrote(&self, suite: &WrittenSuite) -> bool {
        let mut failures = suite.cases.iter().flat_map(|case| case.failures());
        suite.root.name == "nextest-run"
            || without_round(&suite.group.name).is_some()
            || failures.any(is_for_flakiness)
    }

    /// The rounds of a stress run are runs of one test.
    fn normalise(&self, written: &mut Written) {
        for case in &mut written.cases {
            let key = case.key.clone();
            if let Some(suite) = without_round(&key.suite) {
                case.set_key(
                    suite,
                    without_round(&key.classname).unwrap_or(&key.classname),
                    &key.name,
                );
            }
        }
    }

    /// With `flaky-result = "fail"`, the attempt that passed is written as a failure.
    fn finish(&self, executions: &mut [&mut Execution]) {
        for one in executions.iter_mut().filter(|one| one.attempts.failures().any(is_for_flakiness))
        {
            let is_real =
                |attempt: &&Attempt| !attempt.failure.as_ref().is_some_and(is_for_flakiness);
            let mut real = one.attempts.iter().filter(is_real).cloned();
            let mut attempts = Attempts::one(real.next().unwrap_or(Attempt::bare(Status::Fail)));
            real.chain([Attempt::bare(Status::Pass)]).for_each(|later| attempts.push(later));
            (one.attempts, one.notes.must_pass_at_once) = (attempts, true);
        }
    }

    fn normalised_key(&self, key: &Key) -> Option<Key> {
        Some(Key { suite: without_round(&key.suite)?.into(), ..key.clone() })
    }

    fn split_title<'a>(&self, _: &'a Key, name: &'a str) -> Option<(&'a str, &'a str)> {
        name.rsplit_once("::").filter(|_| !name.contains(' '))
    }

    /// A module of a crate is a file, more often than not.
    fn split_class<'a>(&self, key: &'a Key, groups: &'a str) -> Option<(&'a str, &'a str)> {
        (key.classname == key.suite && key.name.contains("::") && !groups.is_empty())
            .then_some((groups, &key.classname))
    }
}

/// Gives `shop` for `shop@stress-2`, which is the suite of one round of a stress run.
fn without_round(suite: &str) -> Option<&str> {
    let rest = suite.trim_end_matches(|it: char| it.is_ascii_digit());
    rest.strip_suffix("@stress-").filter(|_| rest.len() < suite.len())
}

fn is_for_flakiness(failure: &Arc<Failure>) -> bool {
    failure.kind == "flaky failure"
}
