//! Jest, through jest-junit. A suite is one file, and titles are free text.

mod launcher;

use super::launch::Launcher;
use super::name::is_script;
use super::project::{ProjectFolder, Retries, Setup, run};
use super::{PseudoTest, Repeats, Runner, WrittenSuite};
use crate::model::Key;
use crate::report::{Execution, Written};
use crate::source::Language;

const DID_NOT_LOAD: &str = "Test suite failed to run";

pub struct Jest;

impl Runner for Jest {
    fn id(&self) -> &'static str {
        "jest"
    }

    fn launcher(&self) -> Option<&dyn Launcher> {
        Some(self)
    }

    fn detect(&self, folder: &ProjectFolder) -> Option<Setup> {
        let own = folder.file(&["jest.config.*"]);
        let found_in =
            own.or(folder.file_with(&["package.json"], &["\"jest\"", "react-scripts test"]))?;
        let (section, line) = match own {
            Some(file) if !file.ends_with(".json") => {
                (None, r#"reporters: ["default", ["jest-junit", { addFileAttribute: "true" }]],"#)
            }
            _ => (
                own.is_none().then_some("\"jest\""),
                r#""reporters": ["default", ["jest-junit", { "addFileAttribute": "true" }]]"#,
            ),
        };
        // Create React App refuses the `reporters` setting, so it needs flags instead.
        let step = match folder.has("package.json", &["react-scripts test"]) {
            true => run("npm test -- --reporters=default --reporters=jest-junit"),
            false => folder.add(found_in, section, line),
        };
        let steps = folder.install_package("jest-junit").into_iter().chain([step]);
        Some(Setup {
            writes_reports: folder.has(
                found_in,
                &["\"jest-junit\",", "\"jest-junit\"]", "'jest-junit'", "=jest-junit"],
            ),
            steps: steps.collect(),
            retries: Retries::Hidden(Vec::new()),
            report_path: Some("junit.xml"),
            ..folder.setup("Jest", Language::JavaScript, found_in)
        })
    }

    fn wrote(&self, suite: &WrittenSuite) -> bool {
        suite.root.name == "jest tests"
            || (suite.group.file.as_deref().is_some_and(is_script) && !suite.cases.is_empty())
            || suite.all(|key| *key.classname == *key.name || key.classname.contains(DID_NOT_LOAD))
    }

    /// Gives the tests of a CTRF report the keys that jest-junit would. In CTRF the suite is the file
    /// followed by the groups. jest-junit names the suite after the outermost group of the file's first
    /// test, and puts a space before the name of a test that is in no group.
    fn normalise(&self, written: &mut Written) {
        let mut file_and_suite = None;
        for case in written.cases.iter_mut().filter(|_| written.other_format.is_some()) {
            let key = case.key.clone();
            let group = key.suite.split(" / ").nth(1).filter(|group| !group.is_empty());
            file_and_suite.take_if(|(file, _)| *file != case.file);
            let first = || (case.file.clone(), group.unwrap_or("undefined").to_owned());
            let name = format!("{}{}", if group.is_some() { "" } else { " " }, key.name);
            let suite = &file_and_suite.get_or_insert_with(first).1;
            case.set_key(suite, &name, &name);
        }
    }

    fn repeats<'a>(&self, _: &'a Written) -> Repeats<'a> {
        Repeats::DifferentTests
    }

    fn finish(&self, executions: &mut [&mut Execution]) {
        for one in executions.iter_mut().filter(|one| one.attempts.outcome().has_failure()) {
            let key = &one.key;
            one.notes.is_load_error = key.classname.contains(DID_NOT_LOAD)
                || (*key.name == *key.suite && *key.name == *key.classname);
        }
    }

    /// jest-junit begins the name of a test that is in no group with a space, and `run` does not.
    fn normalised_key(&self, key: &Key) -> Option<Key> {
        let is_its_key = key.classname.is_empty() || *key.classname == *key.name;
        let name = key.name.strip_prefix(' ').filter(|_| is_its_key)?;
        Some(Key { suite: key.suite.clone(), classname: name.into(), name: name.into() })
    }

    fn split_title<'a>(&self, key: &'a Key, name: &'a str) -> Option<(&'a str, &'a str)> {
        let title = name.strip_prefix(&*key.suite)?.strip_prefix(' ')?;
        (*key.classname == *name).then_some(("", title))
    }

    /// jest-junit adds one case for an error that comes after a file's tests.
    fn as_pseudo_test<'a>(&self, key: &'a Key) -> Option<PseudoTest<'a>> {
        let is_hook = key.name.trim_start().starts_with("Test execution failure: could be caused");
        // All files whose first test is in no group share the suite `undefined`.
        (is_hook && &*key.suite != "undefined")
            .then(|| PseudoTest::hook(Some(&key.suite), |_| true))
    }
}
