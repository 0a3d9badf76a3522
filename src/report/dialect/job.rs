//! What a runner's failures and exit codes say about the job as a whole.

use std::sync::Arc;

use foldhash::HashSet;

use super::{Dialect, has_failed};
use crate::model::{Position, pattern};
use crate::report::failure::Excerpt;
use crate::report::written::{Group, WrittenCase};
use crate::report::{Execution, Failure, SuiteError};

/// node:test has its counts in comments, and also the errors that come after a test has ended.
pub fn may_tell_of_failure(comment: &str) -> bool {
    let comment = comment.trim_start();
    comment.starts_with("fail ")
        || (comment.starts_with("Error: ") && comment.contains("asynchronous activity"))
}

/// node:test writes a test that has subtests as a suite, and so loses a failure of its own.
pub(super) fn errors_in_comments(
    comments: &[(Position, String)],
    groups: &[Group],
    cases: &[WrittenCase],
) -> Option<SuiteError> {
    if comments.is_empty() || cases.iter().any(|case| &*case.key.classname != "test") {
        return None;
    }
    let failed = || cases.iter().filter(|case| has_failed(case));
    let around =
        failed().flat_map(|case| std::iter::successors(Some(case.group), |&at| groups[at].parent));
    let suites: HashSet<usize> = around.filter(|&at| groups[at].parent.is_some()).collect();
    let counted =
        comments.iter().filter_map(|(_, text)| text.strip_prefix("fail ")?.parse::<usize>().ok());
    let (at, message) = match comments.iter().find(|(_, text)| text.starts_with("Error: ")) {
        Some((at, text)) => (*at, text.as_str()),
        None if counted.max()? > failed().count() + suites.len() => (
            comments[0].0,
            "the runner counts more failures than it has written, as when a test with subtests fails",
        ),
        None => return None,
    };
    let failure = Arc::new(Failure::new("", message, Excerpt::default()));
    Some(SuiteError { suite: Arc::default(), at, failure })
}

impl Execution {
    /// Whether it is no test, but a failure that stands for a file or package which did not load.
    pub fn is_load_error(&self) -> bool {
        pattern!(SCRIPT = r"^(?:\S*|.*[/\\].*|.*[._-](?:test|spec))\.[cm]?[jt]sx?$");
        let (classname, name) = (&*self.key.classname, &*self.key.name);
        let says = |words| self.attempts.failures().any(|failure| failure.message == words);
        let is_of_pytest = says("collection failure") || says("internal error");
        let is_of_go = classname.is_empty() && name == "TestMain";
        let is_of_unittest = classname == "unittest.loader._FailedTest";
        let is_of_jest = classname.contains("Test suite failed to run");
        let is_of_vitest = name == classname && *name == *self.key.suite;
        let is_of_node = classname == "test" && SCRIPT.is_match(name) && says("test failed");
        let is_of_script = self.dialect == Dialect::FreeTitles && (is_of_vitest || is_of_node);
        self.attempts.outcome().has_failure()
            && (is_of_pytest || is_of_go || is_of_unittest || is_of_jest || is_of_script)
    }

    /// Whether its key is repeated by a runner that is not known to mean a retry by that.
    pub fn is_retry_assumed(&self) -> bool {
        // pytest's own retries leave no text.
        let has_text = || self.attempts.last_failure().is_some();
        self.is_repeated
            && (self.dialect == Dialect::Other || (self.dialect == Dialect::Pytest && has_text()))
    }

    /// Whether the run ended in it, so that the tests after it left no trace. A Go test does that to
    /// its package with a panic or `log.Fatal`. pytest writes a case without a name for it.
    pub fn has_ended_the_run(&self) -> bool {
        pattern!(PANIC = r"(?m)^(?:panic|fatal error): ");
        let is_cut = |text: &str| text.starts_with("=== RUN") && !text.contains("--- FAIL: ");
        match self.dialect {
            Dialect::Go => {
                self.attempts.failures().any(|one| PANIC.is_match(&one.text) || is_cut(&one.text))
            }
            Dialect::Pytest => self.key.name.is_empty() && self.attempts.is_plain_pass(),
            _ => false,
        }
    }

    /// The names of the Go tests around it, each of which fails when it does.
    pub fn parents(&self) -> impl Iterator<Item = &str> {
        let name = if self.dialect == Dialect::Go { &*self.key.name } else { "" };
        name.match_indices('/').take(32).map(|(at, _)| &name[..at])
    }

    /// Whether a Go test wrote nothing as it failed. Its log cannot be told from its errors.
    pub fn has_failed_silently(&self) -> bool {
        pattern!(FRAME = r"^\s*(?:=== (?:RUN|PAUSE|CONT|NAME)\s|--- (?:FAIL|PASS|SKIP): |$)");
        let mut lines = self.attempts.failures().flat_map(|failure| failure.text.lines());
        self.dialect == Dialect::Go && lines.all(|line| FRAME.is_match(line))
    }

    /// Whether its runner may exit with `code` when so many tests fail. pytest has other codes for a
    /// run that was interrupted, and still writes a report then.
    pub fn explains_exit(&self, code: i64, failures: usize) -> bool {
        match self.dialect {
            Dialect::Pytest => code == 1,
            Dialect::Mocha => code <= failures as i64,
            _ => true,
        }
    }
}
