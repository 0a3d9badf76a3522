//! node:test, the runner that is built into Node.js.

mod launcher;

use foldhash::HashSet;

use super::launch::Launcher;
use super::project::{ProjectFolder, Setup};
use super::{Repeats, Runner, WrittenSuite};
use crate::model::{Key, pattern};
use crate::report::{Execution, Failure, Role, Written, WrittenCase};
use crate::source::Language;

pub struct NodeTest;

impl Runner for NodeTest {
    fn id(&self) -> &'static str {
        "node"
    }

    fn launcher(&self) -> Option<&dyn Launcher> {
        Some(self)
    }

    fn detect(&self, folder: &ProjectFolder) -> Option<Setup> {
        let found_in = folder.file_with(&["package.json"], &[" --test ", " --test\""])?;
        let flags = "--test-reporter=spec --test-reporter-destination=stdout --test-reporter=junit --test-reporter-destination=junit.xml";
        Some(Setup {
            writes_reports: folder.has(found_in, &["reporter=junit", "reporter junit"]),
            steps: vec![folder.add(found_in, Some("the test script, after --test"), flags)],
            report_path: Some("junit.xml"),
            ..folder.setup("node:test", Language::JavaScript, found_in)
        })
    }

    /// Node ends a report with its counts, each in a comment.
    fn wrote(&self, suite: &WrittenSuite) -> bool {
        let last = suite.written.comments.last();
        last.is_some_and(|(_, text)| text.starts_with("duration_ms "))
            || suite.all(|key| &*key.classname == "test")
    }

    /// Node writes a test that has subtests as a suite, and so loses a failure of that test's own. An
    /// error that comes after a test has ended is only a comment.
    fn normalise(&self, written: &mut Written) {
        let is_late =
            |text: &str| text.starts_with("Error: ") && text.contains("asynchronous activity");
        let late = written.comments.iter().find(|(_, text)| is_late(text)).cloned();
        let unwritten = written.comments.first().filter(|_| has_unwritten_failure(written));
        let message = "the runner counts more failures than it has written, as when a test with subtests fails";
        if let Some((at, text)) = late.or(unwritten.map(|&(at, _)| (at, message.to_owned()))) {
            written.add_error("", at, Failure::of_texts("", &text, ""));
        }
    }

    fn repeats<'a>(&self, _: &'a Written) -> Repeats<'a> {
        Repeats::DifferentTests
    }

    fn finish(&self, executions: &mut [&mut Execution]) {
        pattern!(SCRIPT = r"^(?:\S*|.*[/\\].*|.*[._-](?:test|spec))\.[cm]?[jt]sx?$");
        for one in executions {
            one.notes.is_load_error = one.attempts.failures().any(|it| it.message == "test failed")
                && one.attempts.outcome().has_failure()
                && SCRIPT.is_match(&one.key.name);
        }
    }

    /// The classname is `test` up to Node 25, and from Node 26 on the suites joined by dots. Some
    /// versions escape a quote twice.
    fn normalised_key(&self, key: &Key) -> Option<Key> {
        let is_old = &*key.classname == "test" && !["", "pytest"].contains(&&*key.suite);
        let is_nested =
            || key.suite.contains(" / ") && *key.classname == key.suite.replace(" / ", ".");
        let is_at_top = &*key.classname == "test" && key.suite.is_empty();
        let [suite, name] = [&*key.suite, &key.name]
            .map(|part| part.contains("&quot;").then(|| part.replace("&quot;", "\"")));
        (is_old || is_nested() || (is_at_top && name.is_some())).then(|| {
            let suite = suite.map_or_else(|| key.suite.clone(), Into::into);
            let classname = if is_at_top { key.classname.clone() } else { suite.clone() };
            Key { suite, classname, name: name.map_or_else(|| key.name.clone(), Into::into) }
        })
    }
}

/// Whether Node's summary counts more failures than the report shows. A test with subtests is counted
/// as failed when one of them fails, and a `describe` is not, but both are written alike. So a failing
/// suite accounts for one of the counted failures only if it is certainly a test.
fn has_unwritten_failure(written: &Written) -> bool {
    let count = |word: &str| -> usize {
        let numbers = written.comments.iter().filter_map(|(_, text)| text.strip_prefix(word));
        numbers.filter_map(|number| number.parse().ok()).fold(0, usize::saturating_add)
    };
    let Written { groups, cases, .. } = written;
    let is_todo = |case: &WrittenCase| case.results.iter().any(|result| result.role == Role::Todo);
    let failed: Vec<_> = cases.iter().filter(|case| case.has_failed() && !is_todo(case)).collect();
    let is_suite = |&at: &usize| groups[at].parent.is_some();
    let around =
        |case: &&WrittenCase| std::iter::successors(Some(case.group), |&at| groups[at].parent);
    let failing: HashSet<usize> = failed.iter().flat_map(around).filter(is_suite).collect();

    let describes = count("suites ");
    pattern!(
        CALLED_BY_A_TEST =
            r"at TestContext\.test \(|Test\.run \(node:.*\n\s*at (?:async )?TestContext\."
    );
    let is_subtest = |case: &&&WrittenCase| {
        case.failures().any(|failure| CALLED_BY_A_TEST.is_match(&failure.text))
    };
    let parents = failed.iter().filter(is_subtest).map(|case| case.group).filter(is_suite);
    let tests = parents.collect::<HashSet<_>>().len().max(failing.len().saturating_sub(describes));
    count("fail ").saturating_add(count("cancelled ")) > failed.len() + tests
}
