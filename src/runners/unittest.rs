//! Python's unittest and Django, through unittest-xml-reporting.

use super::project::{ProjectFolder, Setup, run};
use super::python_project::{
    file_that_shows_pytest, files_below, first_module_named, is_module_named, is_within,
};
use super::{PseudoTest, Runner, WrittenSuite};
use crate::model::{Key, pattern};
use crate::report::{Execution, Written};
use crate::source::Language;

/// The class of a case that stands for a module which did not load.
const FAILED_TEST: &str = "unittest.loader._FailedTest";

pub struct Unittest;

impl Runner for Unittest {
    fn id(&self) -> &'static str {
        "unittest"
    }

    fn detect(&self, folder: &ProjectFolder) -> Option<Setup> {
        let test = first_module_named(folder, "test")
            .filter(|_| file_that_shows_pytest(folder).is_none())?;
        let setup = folder.setup("unittest", Language::Python, test);
        let install = run("pip install unittest-xml-reporting");
        if folder.file(&["manage.py"]).is_some() {
            let settings = files_below(folder)
                .find(|path| is_module_named(path, "settings"))
                .unwrap_or("settings.py");
            let lines = "TEST_RUNNER = \"xmlrunner.extra.djangotestrunner.XMLTestRunner\"\nTEST_OUTPUT_DIR = \"reports\"";
            let steps = vec![install, folder.add(settings, None, lines)];
            return Some(Setup {
                writes_reports: folder.has(settings, &["xmlrunner"]),
                steps,
                ..setup
            });
        }
        // unittest's discovery enters only folders that are packages, so a test folder without
        // `__init__.py` must be named with `-s`.
        let is_plain =
            |name: &&str| name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        let top = test.split_once('/').map(|(top, _)| top).filter(is_plain);
        let start = top
            .filter(|top| !files_below(folder).any(|path| path == format!("{top}/__init__.py")))
            .map(|top| format!(" -s {top}"));
        let steps = vec![
            install,
            run(&format!(
                "python -m xmlrunner discover{} -o reports --outsuffix ''",
                start.unwrap_or_default()
            )),
        ];
        Some(Setup { steps, ..setup })
    }

    fn wrote(&self, suite: &WrittenSuite) -> bool {
        let class = without_time(&suite.group.suite);
        class.is_some_and(|class| suite.cases.iter().any(|case| is_suite_of(class, &case.key)))
            || suite.cases.iter().any(|case| &*case.key.classname == FAILED_TEST)
    }

    /// A suite's name ends with the time of the run, which is no part of the key.
    fn normalise(&self, written: &mut Written) {
        for case in &mut written.cases {
            let key = case.key.clone();
            if let Some(suite) = without_time(&key.suite).filter(|suite| is_suite_of(suite, &key)) {
                case.set_key(suite, &key.classname, &key.name);
            }
        }
    }

    fn finish(&self, executions: &mut [&mut Execution]) {
        for one in executions.iter_mut().filter(|one| &*one.key.classname == FAILED_TEST) {
            one.notes.is_load_error = one.attempts.outcome().has_failure();
        }
    }

    fn as_pseudo_test<'a>(&self, key: &'a Key) -> Option<PseudoTest<'a>> {
        pattern!(HOOK = r"^(?:setUp|tearDown)(?:Class|Module) \((\S+)\)$");
        pattern!(SUBTEST = r"^(test\w*) (?:\[.*\]|(?:\[.*\] )?\(.*\))$");
        let within = |outer: &'a str| move |other: &Key| is_within(other, outer);
        if &*key.classname == FAILED_TEST {
            return Some(PseudoTest::load_error(None, within(&key.name)));
        }
        if let Some(found) = HOOK.captures(&key.name) {
            return Some(PseudoTest::hook(None, within(found.get(1)?.as_str())));
        }
        // A subtest is written only if it fails. The plain test is written only if none does.
        let test = SUBTEST.captures(&key.name)?.get(1)?.as_str();
        let is_plain = move |other: &Key| other.classname == key.classname && *other.name == *test;
        Some(PseudoTest::hook(Some(&key.suite), is_plain))
    }
}

fn without_time(suite: &str) -> Option<&str> {
    let (rest, time) = suite.rsplit_once('-')?;
    (time.len() == 14 && time.bytes().all(|byte| byte.is_ascii_digit())).then_some(rest)
}

fn is_suite_of(suite: &str, key: &Key) -> bool {
    *suite == *key.classname || suite.ends_with("._ErrorHolder")
}
