//! What one test binary prints between `running 3 tests` and `test result: …`.

use std::sync::Arc;

use foldhash::HashMap;

use crate::model::{Key, Status, pattern};
use crate::report::{Attempt, Attempts, Excerpt, Execution, Failure};

/// The suffix of the suite name for a package's doctests. nextest does not run doctests, so it has no
/// name for them.
pub const DOCTESTS: &str = "::doc/tests";

#[derive(Default)]
pub struct HarnessOutput {
    pub planned: usize,
    /// A test has no status if its own output has come between its name and its verdict.
    tests: Vec<(String, Option<Status>)>,
    /// What each failed test printed.
    outputs: Vec<(String, Excerpt)>,
    section: HarnessSection,
    /// The list of failed tests at the end.
    failed: Vec<String>,
    is_in_panic: bool,
}

/// The part of the output that is being read. After the verdicts, any line may be a test's own output.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum HarnessSection {
    #[default]
    Verdicts,
    /// The output of the tests that passed, which is printed under `--show-output`.
    Successes,
    Failures,
}

impl HarnessOutput {
    /// Starts a new output, if `line` is the one that opens it, such as `running 3 tests`.
    pub fn beginning_with(line: &str) -> Option<Self> {
        pattern!(RUNNING = r"^running (\d+) tests?$");
        Some(Self { planned: RUNNING.captures(line)?[1].parse().ok()?, ..Self::default() })
    }

    pub fn is_past_verdicts(&self) -> bool {
        self.section != HarnessSection::Verdicts
    }

    pub fn has_finished(&self, test: &str) -> bool {
        self.tests.iter().any(|(name, status)| name == test && status.is_some())
    }

    /// The number of failures, if `line` is the summary. A test may print the summary of another
    /// harness, so the total must match the number of tests that were planned.
    pub fn failures_in_summary(&self, line: &str) -> Option<usize> {
        pattern!(
            SUMMARY =
                r"^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured"
        );
        let counts: [usize; 4] =
            SUMMARY.captures(line)?.extract().1.map(|it| it.parse().unwrap_or(0));
        (counts.into_iter().fold(0, usize::saturating_add) == self.planned).then_some(counts[1])
    }

    /// Reads one line. If the runner `is_interrupted`, a failure is not recorded, because the signal
    /// most likely caused it.
    pub fn take(&mut self, line: &str, is_interrupted: bool) {
        match (self.section, line) {
            (_, "failures:") => {
                (self.section, self.failed) = (HarnessSection::Failures, Vec::new())
            }
            (HarnessSection::Verdicts, "successes:") => self.section = HarnessSection::Successes,
            (HarnessSection::Verdicts, _) => self.take_verdict(line, is_interrupted),
            (HarnessSection::Successes, _) => {}
            (HarnessSection::Failures, _) => self.take_failure(line),
        }
    }

    fn take_verdict(&mut self, line: &str, is_interrupted: bool) {
        pattern!(TEST = r"^test (.+?)(?: - (?:should panic|compile fail|compile))? \.\.\. ?(.*)$");
        // A test's child process may have printed half a line.
        pattern!(TEST_AFTER_OUTPUT = r"test ([\S&&[^.]]+)(?: - should panic)? \.\.\. (ok|FAILED)$");
        let Some(found) = TEST.captures(line).or_else(|| TEST_AFTER_OUTPUT.captures(line)) else {
            return self.take_uncaptured(line);
        };
        let status = match &found[2] {
            "ok" => Some(Status::Pass),
            "FAILED" => (!is_interrupted).then_some(Status::Fail),
            verdict => {
                (verdict == "ignored" || verdict.starts_with("ignored, ")).then_some(Status::Skip)
            }
        };
        self.tests.push((found[1].to_owned(), status));
        self.is_in_panic = false;
    }

    /// Under `--nocapture` a panic is printed at once, and the thread in it is named after the test.
    fn take_uncaptured(&mut self, line: &str) {
        pattern!(PANIC = r"^thread '(.*)' (?:\(\d+\) )?panicked at ");
        if let Some(found) = PANIC.captures(line) {
            self.outputs.retain(|(name, _)| *name != found[1]);
            self.outputs.push((found[1].to_owned(), Excerpt::default()));
            self.is_in_panic = true;
        }
        self.is_in_panic &= line != "FAILED" && line != "ok";
        if self.is_in_panic {
            self.add_to_output(line);
        }
    }

    fn take_failure(&mut self, line: &str) {
        pattern!(OUTPUT = r"^---- (.+) stdout ----$");
        let is_test = |name: &&str| {
            self.tests.iter().any(|test| test.0 == *name && test.1 != Some(Status::Skip))
        };
        match (OUTPUT.captures(line), line.strip_prefix("    ").filter(is_test)) {
            (Some(found), _) => self.outputs.push((found[1].to_owned(), Excerpt::default())),
            (_, Some(name)) => self.failed.push(name.to_owned()),
            _ => self.add_to_output(line),
        }
    }

    fn add_to_output(&mut self, line: &str) {
        if let Some((_, output)) = self.outputs.last_mut().filter(|_| !line.is_empty()) {
            output.push(format!("{line}\n").as_bytes());
        }
    }

    /// A test's own output may look like a verdict, so at the end the list of failures decides. This
    /// corrects the verdicts by that list, and gives the number of failed tests.
    pub fn apply_failure_list(&mut self) -> usize {
        let Self { tests, failed, .. } = self;
        tests.retain(|(name, status)| *status != Some(Status::Fail) || failed.contains(name));
        for (name, status) in tests.iter_mut() {
            *status = Some(if failed.contains(name) {
                Status::Fail
            } else {
                status.unwrap_or(Status::Pass)
            });
        }
        tests.iter().filter(|test| test.1 == Some(Status::Fail)).count()
    }

    /// Gives an execution for each test that has a verdict.
    pub fn into_executions(self, suite: &Arc<str>) -> Vec<Execution> {
        // A doctest's line changes with each edit above it, so it is no part of the key.
        pattern!(DOCTEST = r"^((.+?) -(?: .+?)?) ?\(line (\d+)\)$");
        let mut outputs: HashMap<String, Excerpt> = self.outputs.into_iter().collect();
        let execution = |(name, status): (String, Option<Status>)| {
            let (status, output) = (status?, outputs.remove(&name).unwrap_or_default());
            let failure = status.is_failure().then(|| failure_in(&output.into_text()));
            let doctest = DOCTEST.captures(&name).filter(|_| suite.ends_with(DOCTESTS));
            let title =
                doctest.as_ref().map_or(&*name, |found| found[1].trim_end_matches([' ', '-']));
            let key = Key { suite: suite.clone(), classname: suite.clone(), name: title.into() };
            Some(Execution {
                file: doctest.as_ref().map(|found| found[2].into()),
                line: doctest.as_ref().and_then(|found| found[3].parse().ok()),
                runner: Some("cargo"),
                attempts: Attempts::one(Attempt { failure, ..Attempt::bare(status) }),
                ..Execution::restored(key)
            })
        };
        self.tests.into_iter().filter_map(execution).collect()
    }
}

/// Finds the same failure that nextest takes from a test's output: the last panic, or else the error
/// that the test returned.
fn failure_in(output: &str) -> Arc<Failure> {
    pattern!(PANIC = r"(?m)^thread '.*' (?:\(\d+\) )?panicked at ");
    pattern!(OTHER = r"(?m)^(?:Error: |note: test did not panic)");
    let start = PANIC.find_iter(output).last().or_else(|| OTHER.find(output));
    let text = output[start.map_or(0, |found| found.start())..].trim();
    let message = text.lines().next().unwrap_or_default().trim_end_matches(':');
    Failure::of_texts("test failure with exit code 101", message, text)
}
