//! Reads what `cargo test` prints. Stable Rust has no other way to learn what each test did.

use std::sync::Arc;

use anstream::adapter::strip_bytes;
use anstyle::AnsiColor;
use foldhash::HashMap;
use serde::Deserialize;

use crate::model::{Key, Status, pattern};
use crate::report::{Attempt, Attempts, Excerpt, Execution, Failure, Report};
use crate::runners::launch::{Listener, Remains, Results, ResultsPart, ShownOutput};

/// Ends the suite of a package's doctests, which nextest does not run.
pub const DOCTESTS: &str = "::doc/tests";

#[derive(Default)]
pub struct CargoListener {
    /// Those after `--`.
    test_arguments: Vec<String>,
    threads: Option<usize>,
    shows_json: bool,
    has_colours: bool,
    /// By what Cargo calls a target when it runs it: its executable's name, or for doctests its crate's.
    targets: HashMap<String, CargoTarget>,
    target: Option<CargoTarget>,
    has_target_failed_test: bool,
    harness: Option<HarnessOutput>,
    results: Results,
    executions: Vec<Execution>,
    is_interrupted: bool,
}

#[derive(Clone)]
struct CargoTarget {
    suite: Arc<str>,
    executable: Option<String>,
}

/// What lies between `running 3 tests` and `test result: …`.
#[derive(Default)]
struct HarnessOutput {
    planned: usize,
    /// A test has no status if its own output has come between its name and its verdict.
    tests: Vec<(String, Option<Status>)>,
    /// What each failed test printed. Once these begin, any line may be a test's own.
    outputs: Vec<(String, Excerpt)>,
    section: HarnessSection,
    /// The list of failed tests at the end.
    failed: Vec<String>,
    is_in_panic: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum HarnessSection {
    #[default]
    Verdicts,
    /// Under `--show-output`.
    Successes,
    Failures,
}

#[derive(Deserialize)]
struct CargoArtifact {
    package_id: String,
    target: ArtifactTarget,
    executable: Option<String>,
}

#[derive(Deserialize)]
struct ArtifactTarget {
    kind: Vec<String>,
    name: String,
}

impl HarnessOutput {
    /// Under `--nocapture` a panic is printed at once, with its test's name as that of the thread.
    fn take_uncaptured(&mut self, line: &str) {
        pattern!(PANIC = r"^thread '(.*)' (?:\(\d+\) )?panicked at ");
        if let Some(found) = PANIC.captures(line) {
            self.outputs.retain(|(name, _)| *name != found[1]);
            self.outputs.push((found[1].to_owned(), Excerpt::default()));
            self.is_in_panic = true;
        }
        self.is_in_panic &= line != "FAILED" && line != "ok";
        if let Some((_, output)) = self.outputs.last_mut().filter(|_| self.is_in_panic) {
            output.push(format!("{line}\n").as_bytes());
        }
    }
}

impl CargoListener {
    pub fn new(
        test_arguments: Vec<String>,
        threads: Option<usize>,
        shows_json: bool,
        has_colours: bool,
    ) -> Self {
        Self { test_arguments, threads, shows_json, has_colours, ..Self::default() }
    }

    fn add_artifact(&mut self, CargoArtifact { package_id, target, executable }: CargoArtifact) {
        // As in `path+file:///shop#0.1.0` and `path+file:///web#shop@0.1.0`, and before Rust 1.77 `shop 0.1.0 (…)`.
        pattern!(PACKAGE = r"^([\w-]+) |#([\w-]+)@|/([^/#]+)#[^@]*$");
        let Some((_, [package])) = PACKAGE.captures(&package_id).map(|found| found.extract())
        else {
            return;
        };
        let suite = match target.kind.first().map_or("", String::as_str) {
            "test" => format!("{package}::{}", target.name),
            kind @ ("bin" | "bench" | "example") => format!("{package}::{kind}/{}", target.name),
            "custom-build" => return,
            _ => {
                let doctests =
                    CargoTarget { suite: format!("{package}{DOCTESTS}").into(), executable: None };
                self.targets.insert(target.name.replace('-', "_"), doctests);
                package.to_owned()
            }
        };
        let name = executable.as_deref().and_then(|path| path.rsplit(['/', '\\']).next());
        if let Some(name) = name.filter(|name| name.contains('-')).map(str::to_owned) {
            self.targets.insert(name, CargoTarget { suite: suite.into(), executable });
        }
    }

    /// Takes a line of Cargo's own, and says whether it was one.
    fn take_status(&mut self, line: &str) -> bool {
        let next = match (line.strip_prefix("     Running "), line.strip_prefix("   Doc-tests ")) {
            (Some(rest), _) => rest
                .split(['/', '\\', ' ', '(', ')', '`'])
                .filter(|it| it.contains('-'))
                .find_map(|name| self.targets.get(name)),
            (_, Some(name)) => self.targets.get(&name.replace('-', "_")),
            _ => None,
        };
        if let Some(next) = next.cloned() {
            self.end_crashed_harness();
            (self.target, self.has_target_failed_test) = (Some(next), false);
            return true;
        }
        pattern!(FAILED = r"^error: (?:test|doctest|bench) failed, to rerun pass");
        if !FAILED.is_match(line)
            || self.harness.as_ref().is_some_and(|it| it.section != HarnessSection::Verdicts)
        {
            return false;
        }
        if self.harness.is_none() && !self.has_target_failed_test && !self.is_interrupted {
            let suite = self.target.as_ref().map(|target| target.suite.clone()).unwrap_or_default();
            self.results.add_error(
                &suite,
                Failure::of_texts("", "the target has failed, although none of its tests has", ""),
            );
        }
        true
    }

    fn take_harness_line(&mut self, line: &str) {
        pattern!(RUNNING = r"^running (\d+) tests?$");
        pattern!(TEST = r"^test (.+?)(?: - (?:should panic|compile fail|compile))? \.\.\. ?(.*)$");
        // A test's child process may have printed half a line.
        pattern!(TEST_AFTER_OUTPUT = r"test ([\S&&[^.]]+)(?: - should panic)? \.\.\. (ok|FAILED)$");
        pattern!(OUTPUT = r"^---- (.+) stdout ----$");
        pattern!(
            SUMMARY =
                r"^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored; (\d+) measured"
        );
        let Some(harness) = &mut self.harness else {
            let planned = RUNNING.captures(line).and_then(|found| found[1].parse().ok());
            return self.harness =
                planned.map(|planned| HarnessOutput { planned, ..Default::default() });
        };
        let counts = SUMMARY
            .captures(line)
            .map(|found| found.extract::<4>().1.map(|it| it.parse().unwrap_or(0)));
        // A test may print the summary of another harness, which is unlikely to have the same counts.
        if let Some(counts) = counts.filter(|counts: &[usize; 4]| {
            counts.iter().fold(0, |a, &b| b.saturating_add(a)) == harness.planned
        }) {
            return self.end_harness(counts[1]);
        }
        if line == "failures:" {
            (harness.section, harness.failed) = (HarnessSection::Failures, Vec::new());
        } else if line == "successes:" && harness.section == HarnessSection::Verdicts {
            harness.section = HarnessSection::Successes;
        } else if harness.section == HarnessSection::Successes {
            // What passing tests have printed is of no use to us.
        } else if harness.section == HarnessSection::Failures {
            let listed = line.strip_prefix("    ").filter(|name| {
                harness.tests.iter().any(|test| test.0 == *name && test.1 != Some(Status::Skip))
            });
            match (OUTPUT.captures(line), listed, harness.outputs.last_mut()) {
                (Some(found), ..) => {
                    harness.outputs.push((found[1].to_owned(), Excerpt::default()))
                }
                (_, Some(name), _) => harness.failed.push(name.to_owned()),
                (.., Some((_, output))) if !line.is_empty() => {
                    output.push(format!("{line}\n").as_bytes())
                }
                _ => {}
            }
        } else if let Some(found) = TEST.captures(line).or_else(|| TEST_AFTER_OUTPUT.captures(line))
        {
            harness.is_in_panic = false;
            let status = match &found[2] {
                "ok" => Some(Status::Pass),
                "FAILED" => Some(Status::Fail),
                verdict => (verdict == "ignored" || verdict.starts_with("ignored, "))
                    .then_some(Status::Skip),
            };
            let is_caused_by_us = self.is_interrupted && status == Some(Status::Fail);
            harness.tests.push((found[1].to_owned(), status.filter(|_| !is_caused_by_us)));
        } else {
            harness.take_uncaptured(line);
        }
    }

    fn end_harness(&mut self, failures: usize) {
        let Some(mut harness) = self.harness.take() else { return };
        let listed = std::mem::take(&mut harness.failed);
        // A test's own output may look like a verdict, so the list decides.
        harness
            .tests
            .retain(|(name, status)| *status != Some(Status::Fail) || listed.contains(name));
        for (name, status) in harness.tests.iter_mut().filter(|_| !self.is_interrupted) {
            *status = Some(if listed.contains(name) {
                Status::Fail
            } else {
                status.unwrap_or(Status::Pass)
            });
        }
        let found = harness.tests.iter().filter(|test| test.1 == Some(Status::Fail)).count();
        if found < failures && !self.is_interrupted {
            let message = "the output does not show which test has failed; leave out --nocapture";
            self.results.add_error("", Failure::of_texts("", message, ""));
        }
        self.has_target_failed_test |= failures > 0;
        self.add_executions(harness);
    }

    /// One that has not come to its summary.
    fn end_crashed_harness(&mut self) {
        let Some(harness) = self.harness.take() else { return };
        let suite = self.target.as_ref().map(|target| target.suite.clone()).unwrap_or_default();
        self.results.add_error(&suite, Failure::of_texts("", "its tests have crashed", ""));
        self.add_executions(harness);
    }

    fn add_executions(&mut self, HarnessOutput { tests, outputs, .. }: HarnessOutput) {
        // A doctest's line changes with each edit above it, so it is no part of the key.
        pattern!(DOCTEST = r"^((.+?) -(?: .+?)?) ?\(line (\d+)\)$");
        let suite = self.target.as_ref().map(|target| target.suite.clone()).unwrap_or_default();
        let mut outputs: HashMap<String, Excerpt> = outputs.into_iter().collect();
        for (name, status) in tests.into_iter().filter_map(|(name, status)| Some((name, status?))) {
            let output = outputs.remove(&name).unwrap_or_default();
            let failure = status.is_failure().then(|| failure_in(&output.into_text()));
            let doctest = DOCTEST.captures(&name).filter(|_| suite.ends_with(DOCTESTS));
            let title =
                doctest.as_ref().map_or(&*name, |found| found[1].trim_end_matches([' ', '-']));
            let key = Key { suite: suite.clone(), classname: suite.clone(), name: title.into() };
            self.executions.push(Execution {
                file: doctest.as_ref().map(|found| found[2].into()),
                line: doctest.as_ref().and_then(|found| found[3].parse().ok()),
                runner: Some("cargo"),
                attempts: Attempts::one(Attempt { failure, ..Attempt::bare(status) }),
                ..Execution::restored(key)
            });
        }
    }

    /// The harness names a test only when it ends, unless it has one thread. But it starts them in the
    /// order of its list, and keeps each thread busy.
    fn running_tests(&self, harness: &HarnessOutput, remains: &Remains) -> Option<Vec<String>> {
        let arguments =
            Vec::from_iter(self.test_arguments.iter().map(String::as_str).chain(["--list"]));
        let list = (remains.ask)(self.target.as_ref()?.executable.as_ref()?, &arguments)?;
        let mut names = Vec::from_iter(list.lines().filter_map(|line| line.strip_suffix(": test")));
        (names.len() == harness.planned).then_some(())?;
        names.retain(|name| !harness.tests.iter().any(|test| test.0 == *name && test.1.is_some()));
        let threads =
            self.threads.or(std::thread::available_parallelism().ok().map(usize::from))?;
        Some(names.into_iter().take(threads).map(str::to_owned).collect())
    }

    /// Through a pipe the harness prints no colours.
    fn coloured(&self, line: &[u8]) -> Option<String> {
        pattern!(VERDICT = r"^(test .+ \.\.\. |test result: )(ok|FAILED|ignored)((?s).*)");
        let found = VERDICT.captures(str::from_utf8(line).ok().filter(|_| self.has_colours)?)?;
        let colour = match &found[2] {
            "ok" => AnsiColor::Green,
            "FAILED" => AnsiColor::Red,
            _ => AnsiColor::Yellow,
        };
        let style = colour.on_default();
        Some(format!("{}{style}{}{style:#}{}", &found[1], &found[2], &found[3]))
    }
}

impl Listener for CargoListener {
    fn hear(&mut self, raw: &[u8], shown: &mut ShownOutput) {
        if self.target.is_none() && raw.starts_with(br#"{"reason":""#) {
            serde_json::from_slice(raw)
                .into_iter()
                .for_each(|artifact| self.add_artifact(artifact));
            return shown.stdout.extend_from_slice(if self.shows_json { raw } else { b"" });
        }
        let plain = strip_bytes(raw).into_vec();
        let line = String::from_utf8_lossy(&plain);
        let line = line.trim_end_matches(['\n', '\r']);
        let is_between_harnesses = self.harness.is_none();
        let is_error =
            is_between_harnesses && (line.starts_with("error") || line.starts_with("    `"));
        if self.take_status(line) || self.target.is_none() || is_error {
            return shown.stderr.extend_from_slice(raw);
        }
        self.take_harness_line(line);
        shown.stdout.extend_from_slice(self.coloured(raw).as_ref().map_or(raw, |it| it.as_bytes()));
    }

    fn interrupt(&mut self) {
        self.is_interrupted = true;
    }

    fn conclude(&mut self, remains: Remains) -> Results {
        self.results.is_cut_off = self.target.is_none() || self.harness.is_some();
        if let Some(harness) = self.harness.take() {
            let suite = self.target.as_ref().map(|target| format!("the tests of {}", target.suite));
            self.results.running =
                self.running_tests(&harness, &remains).unwrap_or(Vec::from_iter(suite));
            self.add_executions(harness);
        }
        let mut executions = std::mem::take(&mut self.executions);
        let mut bearers: HashMap<u64, usize> = HashMap::default();
        executions.iter().for_each(|one| *bearers.entry(one.digest).or_default() += 1);
        executions.iter_mut().for_each(|one| one.has_duplicate_name = bearers[&one.digest] > 1);
        let errors =
            self.results.parts.pop().map(|part| part.report.suite_errors).unwrap_or_default();
        let report = Report { executions, suite_errors: errors, ..Report::default() };
        Results {
            parts: vec![ResultsPart::by_key(None, report)],
            ..std::mem::take(&mut self.results)
        }
    }
}

/// What nextest takes from a test's output: the last panic, or else the error that the test returned.
fn failure_in(output: &str) -> Arc<Failure> {
    pattern!(PANIC = r"(?m)^thread '.*' (?:\(\d+\) )?panicked at ");
    pattern!(OTHER = r"(?m)^(?:Error: |note: test did not panic)");
    let start = PANIC.find_iter(output).last().or_else(|| OTHER.find(output));
    let text = output[start.map_or(0, |found| found.start())..].trim();
    let message = text.lines().next().unwrap_or_default().trim_end_matches(':');
    Failure::of_texts("test failure with exit code 101", message, text)
}
