//! What a runner's failures and exit codes say about the job as a whole.

use super::Runner;
use crate::model::pattern;
use crate::report::Execution;

impl Execution {
    /// Whether it is no test, but a failure that stands for a file or package which did not load.
    pub fn is_load_error(&self) -> bool {
        pattern!(SCRIPT = r"^\S*[/\\]\S*\.[cm]?[jt]sx?$");
        let (classname, name) = (&*self.key.classname, &*self.key.name);
        let says = |words| self.attempts.failures().any(|failure| failure.message == words);
        let is_of_pytest = says("collection failure") || says("internal error");
        let is_of_go = classname.is_empty() && name == "TestMain";
        let is_of_unittest = classname == "unittest.loader._FailedTest";
        let is_of_jest = classname.contains("Test suite failed to run");
        let is_of_vitest = name == classname && *name == *self.key.suite;
        let is_of_node = classname == "test" && SCRIPT.is_match(name) && says("test failed");
        let is_of_script = self.runner == Runner::FreeTitles && (is_of_vitest || is_of_node);
        self.attempts.outcome().has_failure()
            && (is_of_pytest || is_of_go || is_of_unittest || is_of_jest || is_of_script)
    }

    /// Whether its key is repeated by a runner that is not known to mean a retry by that.
    pub fn is_retry_assumed(&self) -> bool {
        self.is_repeated && self.runner == Runner::Other
    }

    /// A panic ends a Go package's process, and the tests after it leave no trace.
    pub fn has_ended_its_package(&self) -> bool {
        pattern!(PANIC = r"(?m)^(?:panic|fatal error): ");
        self.runner == Runner::Go
            && self.attempts.failures().any(|failure| PANIC.is_match(&failure.text))
    }

    /// The names of the Go tests around it, each of which fails when it does.
    pub fn parents(&self) -> impl Iterator<Item = &str> {
        let name = if self.runner == Runner::Go { &*self.key.name } else { "" };
        name.match_indices('/').take(32).map(|(at, _)| &name[..at])
    }

    /// Whether a Go test wrote nothing as it failed. Its log cannot be told from its errors.
    pub fn has_failed_silently(&self) -> bool {
        pattern!(FRAME = r"^\s*(?:=== (?:RUN|PAUSE|CONT|NAME)\s|--- (?:FAIL|PASS|SKIP): |$)");
        let mut lines = self.attempts.failures().flat_map(|failure| failure.text.lines());
        self.runner == Runner::Go && lines.all(|line| FRAME.is_match(line))
    }

    /// Whether its runner exits with `code` when tests fail. pytest has other codes for a run
    /// that was interrupted, and still writes a report then.
    pub fn explains_exit(&self, code: i64) -> bool {
        self.runner != Runner::Pytest || code == 1
    }
}
