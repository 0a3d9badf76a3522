//! `go test`, through gotestsum, go-junit-report or its own JSON. A suite is one package.

mod launcher;
mod listener;

use foldhash::{HashMap, HashSet};

use super::launch::Launcher;
use super::project::{ProjectFolder, Retries, Setup, run};
use super::{PseudoTest, Repeat, Repeats, Runner, WrittenSuite};
use crate::model::{Key, Status, pattern};
use crate::report::{Execution, Failure, Outcome, Role, Written, WrittenCase};
use crate::source::Language;

pub struct Go;

impl Runner for Go {
    fn id(&self) -> &'static str {
        "go"
    }

    fn launcher(&self) -> Option<&dyn Launcher> {
        Some(self)
    }

    fn detect(&self, folder: &ProjectFolder) -> Option<Setup> {
        let module = folder.file(&["go.mod"])?;
        Some(Setup {
            steps: vec![
                run("go install gotest.tools/gotestsum@latest"),
                run("gotestsum --junitfile junit.xml"),
            ],
            retries: Retries::Shown(vec![run(
                "gotestsum --junitfile junit.xml --rerun-fails=2 --packages=./...",
            )]),
            report_path: Some("junit.xml"),
            ..folder.setup("go test", Language::Go, module)
        })
    }

    fn wrote(&self, suite: &WrittenSuite) -> bool {
        pattern!(TEST = r"^(?:Test|Example|Fuzz|Benchmark)[^\sa-z]\S*$|^Test$");
        // go-junit-report may shorten the classname to the last part of the import path.
        let is_go =
            |key: &Key| suite.group.name.ends_with(&*key.classname) && TEST.is_match(&key.name);
        let mut failures = suite.cases.iter().flat_map(|case| case.failures());
        (suite.all(is_go) && failures.all(|failure| failure.message == "Failed"))
            || suite.cases.iter().any(|case| is_whole_package(&case.key))
            || is_only_a_build_error(suite)
    }

    fn normalise(&self, written: &mut Written) {
        clear_tests_that_did_not_fail(written);
        if written.other_format.is_none() {
            add_build_errors(written);
            mark_cached_packages(written);
        }
    }

    /// gotestsum runs a failed test again, in a new process, until it passes. Under `-count`, every
    /// test is repeated.
    fn repeats<'a>(&self, written: &'a Written) -> Repeats<'a> {
        let is_counted = has_run_every_test_again(written);
        Repeats::SameTest(Box::new(move |earlier, _| {
            let is_one_process = written.groups[written.cases[earlier].group].processes == 1;
            if is_counted || is_one_process { Repeat::RunAgain } else { Repeat::Retry }
        }))
    }

    fn finish(&self, executions: &mut [&mut Execution]) {
        let mut parents_of_failed = HashSet::default();
        for one in executions.iter_mut().filter(|one| one.attempts.outcome().has_failure()) {
            one.notes.is_load_error = is_whole_package(&one.key);
            one.notes.has_ended_the_run = one.attempts.failures().any(|it| has_ended_the_run(it));
            if one.attempts.outcome() == Outcome::Failed {
                let key = |name: &str| Key { name: name.into(), ..(*one.key).clone() };
                parents_of_failed.extend(self.parents(&one.key.name).into_iter().map(key));
            }
        }
        // gotestsum does not escape the pattern of a rerun, so a failed subtest with `(` in its name
        // is left out of it, and the parent seems to recover.
        for one in executions.iter_mut().filter(|one| one.attempts.outcome().has_failure()) {
            one.attempts.set_incomplete_retry(parents_of_failed.contains(&*one.key));
        }
    }

    fn parents<'a>(&self, name: &'a str) -> Vec<&'a str> {
        name.match_indices('/').take(32).map(|(at, _)| &name[..at]).collect()
    }

    /// Go's output does not tell a test's log lines from its errors, so a test counts as silent only if
    /// it printed nothing.
    fn has_failed_silently(&self, execution: &Execution) -> bool {
        pattern!(FRAME = r"^\s*(?:=== (?:RUN|PAUSE|CONT|NAME)\s|--- (?:FAIL|PASS|SKIP): |$)");
        let mut lines = execution.attempts.failures().flat_map(|failure| failure.text.lines());
        lines.all(|line| FRAME.is_match(line))
    }

    fn split_title<'a>(&self, key: &'a Key, name: &'a str) -> Option<(&'a str, &'a str)> {
        let is_go = key.classname == key.suite && name.starts_with("Test") && !name.contains(' ');
        name.rsplit_once('/').filter(|_| is_go)
    }

    fn as_pseudo_test<'a>(&self, key: &'a Key) -> Option<PseudoTest<'a>> {
        is_whole_package(key).then(|| PseudoTest::load_error(Some(&key.suite), |_| true))
    }
}

/// Whether this is the case that stands for a package that has failed outside any test.
fn is_whole_package(key: &Key) -> bool {
    key.classname.is_empty() && &*key.name == "TestMain"
}

/// Whether this failure kept other tests from running. A panic or `log.Fatal` ends the whole package.
/// `Fatal` on a parent's `t` ends that parent, and a rerun of the one subtest does not run the subtests
/// after it.
fn has_ended_the_run(Failure { written, .. }: &Failure) -> bool {
    pattern!(
        END = r"(?m)^(?:panic|fatal error): |subtest may have called FailNow on a parent test"
    );
    let text = &written.text;
    END.is_match(text) || (text.starts_with("=== RUN") && !text.contains("--- FAIL: "))
}

/// A test that has no last event is written as failed. But it may only have waited in `t.Parallel`
/// when another test ended the process, or have printed half a line that swallowed its `--- PASS`.
fn clear_tests_that_did_not_fail(Written { groups, cases, .. }: &mut Written) {
    let true_status = |case: &WrittenCase| {
        let last = case.failures().next()?.text.lines().next_back()?;
        let (before, after) = last.rsplit_once(&*case.key.name)?;
        let has_passed = before.ends_with("--- PASS: ") && after.starts_with(" (");
        (has_passed.then_some(Status::Pass)).or((before == "=== PAUSE ").then_some(Status::Skip))
    };
    for own in cases.chunk_by_mut(|a, b| a.group == b.group) {
        let is_explained = own.iter().any(|case| case.has_failed() && true_status(case).is_none());
        if !is_explained || groups[own[0].group].runner != Some(Go.id()) {
            continue;
        }
        for case in own {
            if let Some(status) = true_status(case) {
                case.results.clear();
                case.add_result(Role::Own, status, || None);
            }
        }
    }
}

/// Whether the report has no case at all, although its root counts an error.
fn is_only_a_build_error(suite: &WrittenSuite) -> bool {
    suite.written.cases.is_empty() && suite.group.claimed_errors.is_some_and(|errors| errors > 0)
}

/// A package that does not compile is left out, and shows only in the root's count of errors.
fn add_build_errors(written: &mut Written) {
    let is_explained = written.cases.iter().any(|case| {
        written.groups[case.group].runner != Some(Go.id())
            || case.results.iter().any(|result| result.attempt.status == Status::Error)
    });
    let roots = written.groups.iter().filter(|it| it.parent.is_none() && it.suite.is_empty());
    let counting = roots.filter(|root| !is_explained && root.claimed_errors.is_some_and(|n| n > 0));
    for at in Vec::from_iter(counting.map(|root| root.at)) {
        let message =
            "the header counts errors that no test has, as when a package does not compile";
        written.add_error("", at, Failure::of_texts("", message, ""));
    }
}

/// Marks the packages whose passes came from Go's cache. JUnit XML does not say so, but the times do. A
/// cached package takes a millisecond at most, which is too short to start a process. Or it takes less
/// time than one of its tests, because cached tests keep their original times.
fn mark_cached_packages(Written { groups, cases, .. }: &mut Written) {
    /// A test's time is rounded to this.
    const PRECISION: f64 = 0.01;
    for own in cases.chunk_by(|a, b| a.group == b.group) {
        let group = &mut groups[own[0].group];
        let longest = own.iter().filter_map(|case| case.millis).max().unwrap_or_default();
        let is_too_quick = |it: f64| it <= 0.001 || it + PRECISION < f64::from(longest) / 1000.0;
        group.is_replayed = group.runner == Some(Go.id())
            && group.seconds.is_some_and(is_too_quick)
            && own.iter().all(|case| !case.has_failed());
    }
}

/// Whether tests were repeated by `-count`, and not only by gotestsum's reruns. Reruns make a test pass
/// once at most, or once for each of its subtests that had failed. If gotestsum reruns whole top-level
/// tests, their subtests may pass more often, but the top-level tests still pass only once.
fn has_run_every_test_again(written: &Written) -> bool {
    let mut tests: HashMap<(usize, &str), (usize, usize)> = HashMap::default();
    for case in &written.cases {
        if case.has_failed() {
            for parent in Go.parents(&case.key.name) {
                tests.entry((case.group, parent)).or_default().1 += 1;
            }
        } else {
            tests.entry((case.group, &case.key.name)).or_default().0 += 1;
        }
    }
    tests.iter().any(|(&(group, name), &(passes, failed_subtests))| {
        let top = name.split('/').next().and_then(|top| tests.get(&(group, top)));
        passes > failed_subtests.max(1) && top.is_some_and(|&(passes, _)| passes > 1)
    })
}
