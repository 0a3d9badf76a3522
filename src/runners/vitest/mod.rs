//! Vitest. A suite is one file, and titles are free text.

mod launcher;

use super::launch::Launcher;
use super::name::{is_path, is_script};
use super::project::{ProjectFolder, Retries, Setup, run};
use super::{PseudoTest, Repeats, Runner, WrittenSuite};
use crate::model::{Key, Status};
use crate::report::{Execution, Group, Role, Written, WrittenCase};
use crate::source::Language;

const SEPARATOR: &str = " > ";

/// From version 5 on, each error outside a test is a case in this suite.
const UNHANDLED: &str = "vitest unhandled errors";

pub struct Vitest;

impl Runner for Vitest {
    fn id(&self) -> &'static str {
        "vitest"
    }

    fn launcher(&self) -> Option<&dyn Launcher> {
        Some(self)
    }

    fn detect(&self, folder: &ProjectFolder) -> Option<Setup> {
        let found_in = folder
            .file(&["vitest.config.*"])
            .or(folder.file_with(&["package.json"], &["\"vitest\""]))?;
        let step = match folder.file(&["vitest.config.*", "vite.config.*"]) {
            Some(file) => folder.add(
                file,
                Some("test"),
                r#"reporters: ["default", "junit"], outputFile: { junit: "reports/vitest.xml" },"#,
            ),
            None => run(
                "npx vitest run --reporter=default --reporter=junit --outputFile.junit=reports/vitest.xml",
            ),
        };
        Some(Setup {
            writes_reports: folder.file_with(&["vite*"], &["'junit'", "\"junit\""]).is_some()
                || folder.has("package.json", &["reporter=junit"]),
            steps: vec![step],
            retries: Retries::Hidden(Vec::new()),
            report_path: Some("reports/"),
            ..folder.setup("Vitest", Language::JavaScript, found_in)
        })
    }

    fn wrote(&self, suite: &WrittenSuite) -> bool {
        suite.root.name == "vitest tests" || suite.group.name == UNHANDLED || suite.is_one_script()
    }

    fn normalise(&self, written: &mut Written) {
        // Vitest takes every timestamp when it writes the report, at the end of the run.
        written.is_stamped_at_end |= written.other_format.is_none();
        let errors = written.cases.extract_if(.., |case| &*case.key.suite == UNHANDLED);
        for error in Vec::from_iter(errors) {
            error.failures().for_each(|failure| written.add_error("", error.at, failure.clone()));
        }
        skip_tests_that_never_ran(written);
    }

    fn repeats<'a>(&self, _: &'a Written) -> Repeats<'a> {
        Repeats::DifferentTests
    }

    fn finish(&self, executions: &mut [&mut Execution]) {
        for one in executions.iter_mut().filter(|one| one.attempts.outcome().has_failure()) {
            one.notes.is_load_error = is_whole_file(&one.key);
        }
    }

    fn split_title<'a>(&self, key: &'a Key, name: &'a str) -> Option<(&'a str, &'a str)> {
        name.rsplit_once(SEPARATOR).filter(|_| is_path(&key.classname))
    }

    /// A hook that fails is a case with the name of its `describe`, or of its file.
    fn as_pseudo_test<'a>(&self, key: &'a Key) -> Option<PseudoTest<'a>> {
        let is_inside = |other: &Key| {
            other.name.strip_prefix(&*key.name).is_some_and(|rest| rest.starts_with(SEPARATOR))
        };
        is_script(&key.suite).then(|| match is_whole_file(key) {
            true => PseudoTest::load_error(Some(&key.suite), |_| true),
            false => PseudoTest::hook(Some(&key.suite), is_inside),
        })
    }
}

/// After `--bail` has stopped a run, the remaining tests are written as passes that took no time.
/// Under Node, a test that ran always takes some. The clocks of browsers are too coarse to tell.
fn skip_tests_that_never_ran(Written { groups, cases, .. }: &mut Written) {
    let is_finely_timed = |case: &WrittenCase| {
        let tenths_of_millis = groups[case.group].seconds.unwrap_or_default() * 1e4;
        (tenths_of_millis - tenths_of_millis.round()).abs() > 1e-3
    };
    let Some(failed) = cases.iter().rposition(|it| it.has_failed() && is_finely_timed(it)) else {
        return;
    };
    let mut has_stopped = false;
    for case in cases.iter_mut().filter(|case| case.results.is_empty() && case.millis == Some(0)) {
        let Group { runner, seconds, .. } = groups[case.group];
        if runner == Some(Vitest.id()) && (is_finely_timed(case) || seconds == Some(0.0)) {
            case.add_result(Role::Own, Status::Skip, || None);
            has_stopped = true;
        }
    }
    cases[failed].has_ended_the_run = has_stopped;
}

fn is_whole_file(key: &Key) -> bool {
    *key.name == *key.classname && *key.name == *key.suite
}
