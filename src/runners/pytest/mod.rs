//! pytest, with pytest-rerunfailures, pytest-xdist and subtests.

mod launcher;

use std::sync::Arc;

use foldhash::HashMap;

use super::launch::Launcher;
use super::project::{ProjectFolder, Retries, Setup, run, unless};
use super::python_project::{file_that_shows_pytest, is_within};
use super::{PseudoTest, Repeat, Repeats, Runner, WrittenSuite};
use crate::model::{Key, pattern};
use crate::report::{Execution, Failure, Written, WrittenCase};
use crate::source::Language;

pub struct Pytest;

impl Runner for Pytest {
    fn id(&self) -> &'static str {
        "pytest"
    }

    fn launcher(&self) -> Option<&dyn Launcher> {
        Some(self)
    }

    fn detect(&self, folder: &ProjectFolder) -> Option<Setup> {
        Some(setup(folder, file_that_shows_pytest(folder)?))
    }

    fn wrote(&self, suite: &WrittenSuite) -> bool {
        let mut failures = suite.cases.iter().flat_map(|case| case.failures());
        suite.group.name == "pytest"
            || suite.root.name == "pytest tests"
            || failures.any(|failure| is_load_error(failure) || is_crash(failure))
    }

    fn normalise(&self, written: &mut Written) {
        if written.other_format.is_some() {
            return name_as_in_junit(written);
        }
        // A case without a name is a test that never ended. If the run went on, a worker had crashed
        // and the test was run again, but the report does not say which test that was.
        let Written { cases, groups, .. } = written;
        let is_nameless = |case: &WrittenCase| {
            case.key.name.is_empty()
                && case.results.is_empty()
                && groups[case.group].runner == Some(self.id())
        };
        for suite in cases.chunk_by_mut(|a, b| a.group == b.group) {
            if let Some(last) = suite.last_mut().filter(|last| is_nameless(last)) {
                last.has_ended_the_run = true;
            }
        }
        cases.retain(|case| !is_nameless(case) || case.has_ended_the_run);
    }

    fn repeats<'a>(&self, written: &'a Written) -> Repeats<'a> {
        let counts = CaseCounts::of(written);
        Repeats::SameTest(Box::new(move |earlier, later| {
            let is_teardown = |failure: &Arc<Failure>| {
                failure.message.starts_with("failed on teardown")
                    || failure.message.starts_with("test teardown failure")
            };
            let (first, second) = (&written.cases[earlier], &written.cases[later]);
            match counts.is_retry(written, earlier, later) {
                _ if first.has_failed() && second.failures().any(is_teardown) => Repeat::Teardown,
                // pytest-rerunfailures keeps the text only of a failed subtest.
                Some(true) | None if first.has_failed() => Repeat::AssumedRetry,
                Some(true) if first.results.is_empty() => Repeat::RetryOfBareFailure,
                _ => Repeat::RunAgain,
            }
        }))
    }

    fn finish(&self, executions: &mut [&mut Execution]) {
        for one in executions.iter_mut() {
            one.notes.is_load_error = one.attempts.failures().any(|it| is_load_error(it));
        }
        // Once xdist has no worker left, the tests that were waiting get no case.
        if let Some(last) = executions.last_mut() {
            last.notes.has_ended_the_run |= last.attempts.last_failure().is_some_and(is_crash);
        }
    }

    /// Only 1 means that tests have failed. pytest has other codes for an interrupted run, although it
    /// still writes a report then.
    fn explains_exit(&self, code: i64, _: usize) -> bool {
        code == 1
    }

    /// Under `--dist loadgroup`, xdist ends a test's name with `@` and its group.
    fn normalised_key(&self, key: &Key) -> Option<Key> {
        pattern!(GROUPED = r"^(test\w*(?:\[.*\])?)@[^\]@]+$");
        let found = key.name.contains('@').then(|| GROUPED.captures(&key.name))??;
        Some(Key { name: found[1].into(), ..key.clone() })
    }

    /// Splits a classname such as `tests.test_cart.TestSum` into the module and the class.
    fn split_class<'a>(&self, key: &'a Key, _: &'a str) -> Option<(&'a str, &'a str)> {
        let class = &*key.classname;
        let mut dots = class.match_indices('.').map(|(at, _)| at);
        let at = dots.find(|at| class[at + 1..].starts_with(char::is_uppercase))?;
        let module = class[..at].rsplit('.').next()?;
        (&*key.suite == "pytest" || module.starts_with("test_") || module.ends_with("_test"))
            .then(|| class.split_at(at))
    }

    /// A module that does not load is a case with its name and no classname.
    fn as_pseudo_test<'a>(&self, key: &'a Key) -> Option<PseudoTest<'a>> {
        let is_in_module = |other: &Key| is_within(other, &key.name);
        let is_module = key.name.contains("test") && !key.name.contains(' ');
        (key.classname.is_empty() && is_module)
            .then(|| PseudoTest::load_error(Some(&key.suite), is_in_module))
    }
}

fn is_load_error(failure: &Failure) -> bool {
    ["collection failure", "internal error"].contains(&&*failure.message)
}

fn is_crash(failure: &Failure) -> bool {
    failure.text.starts_with("worker '") && failure.text.contains("' crashed while running '")
}

/// Gives the tests of a CTRF report the keys of pytest's JUnit report. CTRF names a test by its node
/// id, as in `tests/test_cart.py::TestSum::test_empty[a::b]`.
fn name_as_in_junit(written: &mut Written) {
    for case in &mut written.cases {
        let id = case.key.name.to_string();
        let end = id[..id.find('[').unwrap_or(id.len())].rfind("::");
        let (place, name) = end.map_or(("", &*id), |end| (&id[..end], &id[end + 2..]));
        let class = place.replacen(".py::", "::", 1).replace("::", ".").replace('/', ".");
        case.set_key("pytest", class.trim_end_matches(".py"), name);
    }
}

/// pytest-rerunfailures writes a failed attempt as a case like any pass, which the header does not
/// count. But the header does count subtests, which have no case, so the header alone cannot show
/// whether there were retries.
#[derive(Default)]
struct CaseCounts<'a> {
    /// The number of cases in each suite.
    cases: HashMap<usize, usize>,
    /// The number of tests, and of those that have a single case. It is kept for each suite, and for
    /// each classname in it.
    tests: HashMap<(usize, Option<&'a str>), (usize, usize)>,
}

impl<'a> CaseCounts<'a> {
    fn of(written: &'a Written) -> Self {
        let (mut counts, mut by_key) = (Self::default(), HashMap::<_, usize>::default());
        for case in &written.cases {
            *counts.cases.entry(case.group).or_default() += 1;
            *by_key.entry((case.group, &*case.key)).or_default() += 1;
        }
        for ((group, key), cases) in by_key {
            for class in [None, Some(&*key.classname)] {
                let (tests, single) = counts.tests.entry((group, class)).or_default();
                (*tests, *single) = (*tests + 1, *single + usize::from(cases == 1));
            }
        }
        counts
    }

    /// Whether the `later` case is a retry of the `earlier` one. If it is not, the test was collected
    /// twice, which happens to all tests under xdist's `--dist each`, and to those of a file under
    /// `--keep-duplicates`. It gives `None` if the header has no count of tests.
    fn is_retry(&self, written: &Written, earlier: usize, later: usize) -> Option<bool> {
        let case = &written.cases[earlier];
        let (claimed, cases) = (written.groups[case.group].claimed_tests?, self.cases[&case.group]);
        let are_all_repeated = |class| {
            let (tests, single) = self.tests[&(case.group, class)];
            single == 0 && (tests > 1 || claimed == cases)
        };
        // Only with several workers do other tests come between two attempts.
        let signs =
            [later > earlier + 1, claimed == cases, are_all_repeated(Some(&case.key.classname))];
        let is_collected_twice =
            are_all_repeated(None) || signs.into_iter().filter(|&it| it).count() > 1;
        Some(claimed < cases || !is_collected_twice)
    }
}

fn setup(folder: &ProjectFolder, found_in: &str) -> Setup {
    // The files that may hold pytest's settings, each with its section, in the order in which pytest
    // tries them.
    let config_files = [
        ("pytest.toml", "[pytest]"),
        ("pytest.ini", "[pytest]"),
        (".pytest.ini", "[pytest]"),
        ("pyproject.toml", "[tool.pytest]"),
        ("pyproject.toml", "[tool.pytest.ini_options]"),
        ("tox.ini", "[pytest]"),
        ("setup.cfg", "[tool:pytest]"),
    ];
    let is_used = |(file, section): &(&str, &str)| {
        folder.file(&[file]).is_some() && (file.contains("pytest") || folder.has(file, &[section]))
    };
    let unused = config_files[if folder.file(&["pyproject.toml"]).is_some() { 4 } else { 1 }];
    let (file, section) = config_files.into_iter().find(is_used).unwrap_or(unused);
    let option = |option: &str| match (folder.has(file, &["addopts"]), file, section) {
        (true, ..) => folder.add(file, Some("addopts"), option),
        (_, "pytest.toml", _) | (_, _, "[tool.pytest]") => {
            folder.add(file, Some(section), &format!("addopts = [\"{option}\"]"))
        }
        (_, "pyproject.toml", _) => {
            folder.add(file, Some(section), &format!("addopts = \"{option}\""))
        }
        _ => folder.add(file, Some(section), &format!("addopts = {option}")),
    };
    let reruns = [
        run("pip install pytest-rerunfailures"),
        folder.add(file, Some(&format!("addopts in {section}")), "--reruns=2"),
    ];
    Setup {
        writes_reports: folder.has(file, &["--junitxml", "--junit-xml"]),
        steps: vec![option("--junitxml=reports/junit.xml")],
        retries: Retries::Shown(unless(folder.has(file, &["--reruns"]), reruns)),
        report_path: Some("reports/"),
        ..folder.setup("pytest", Language::Python, found_in)
    }
}
