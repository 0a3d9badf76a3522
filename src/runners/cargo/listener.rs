//! Reads what `cargo test` prints. Stable Rust has no other way to learn what each test did.

use std::sync::Arc;

use anstream::adapter::strip_bytes;
use anstyle::AnsiColor;
use foldhash::HashMap;
use serde::Deserialize;

use super::harness::{DOCTESTS, HarnessOutput};
use crate::model::{Position, pattern};
use crate::report::{Execution, Failure, Report, SuiteError};
use crate::runners::launch::{Listener, ProcessOutput, Results, ResultsPart, ShownOutput, Titles};

#[derive(Default)]
pub struct CargoListener {
    /// The arguments after `--`, which go to the test binaries.
    test_arguments: Vec<String>,
    threads: Option<usize>,
    shows_json: bool,
    has_colours: bool,
    /// The targets, by the name that Cargo prints when it runs one. That is the name of the executable,
    /// or for doctests that of the crate.
    targets: HashMap<String, CargoTarget>,
    target: Option<CargoTarget>,
    has_target_failed_test: bool,
    harness: Option<HarnessOutput>,
    errors: Vec<SuiteError>,
    executions: Vec<Execution>,
    is_interrupted: bool,
    /// Whether Cargo has gone on to another target after a signal. That happens if the signal ends the
    /// tests before it reaches Cargo.
    has_gone_past_signal: bool,
}

#[derive(Clone)]
struct CargoTarget {
    suite: Arc<str>,
    executable: Option<String>,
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

    /// Handles `line` if it is one of Cargo's own status lines, and says whether it was.
    fn take_status(&mut self, line: &str) -> bool {
        let next = match (line.strip_prefix("     Running "), line.strip_prefix("   Doc-tests ")) {
            (Some(rest), _) => rest
                .split(['/', '\\', ' ', '(', ')', '`'])
                .filter(|it| it.contains('-'))
                .find_map(|name| self.targets.get(name)),
            (_, Some(name)) => self.targets.get(&name.replace('-', "_")),
            _ => None,
        };
        self.has_gone_past_signal |=
            next.is_some() && self.is_interrupted && self.harness.is_some();
        if self.has_gone_past_signal {
            return true;
        }
        if let Some(next) = next.cloned() {
            if self.harness.is_some() {
                self.add_error("its tests have crashed");
                self.end_harness();
            }
            (self.target, self.has_target_failed_test) = (Some(next), false);
            return true;
        }
        pattern!(FAILED = r"^error: (?:test|doctest|bench) failed, to rerun pass");
        if !FAILED.is_match(line)
            || self.harness.as_ref().is_some_and(HarnessOutput::is_past_verdicts)
        {
            return false;
        }
        if self.harness.is_none() && !self.has_target_failed_test && !self.is_interrupted {
            self.add_error("the target has failed, although none of its tests has");
        }
        true
    }

    fn take_harness_line(&mut self, line: &str) {
        let Some(harness) = &mut self.harness else {
            return self.harness = HarnessOutput::beginning_with(line);
        };
        let Some(failures) = harness.failures_in_summary(line) else {
            return harness.take(line, self.is_interrupted);
        };
        if !self.is_interrupted && harness.apply_failure_list() < failures {
            self.add_error("the output does not show which test has failed; leave out --nocapture");
        }
        self.has_target_failed_test |= failures > 0;
        self.end_harness();
    }

    fn end_harness(&mut self) {
        let suite = self.suite();
        self.executions
            .extend(self.harness.take().into_iter().flat_map(|it| it.into_executions(&suite)));
    }

    fn suite(&self) -> Arc<str> {
        self.target.as_ref().map(|target| target.suite.clone()).unwrap_or_default()
    }

    fn add_error(&mut self, message: &str) {
        let failure = Failure::of_texts("", message, "");
        self.errors.push(SuiteError { suite: self.suite(), at: Position::default(), failure });
    }

    /// Works out which tests were running when the harness was stopped. The harness names a test only
    /// when it ends, unless it has one thread. But it starts them in the order that `--list` prints,
    /// and keeps each thread busy.
    fn running_tests(
        &self,
        harness: &HarnessOutput,
        process_output: &ProcessOutput,
    ) -> Option<Vec<String>> {
        let arguments =
            Vec::from_iter(self.test_arguments.iter().map(String::as_str).chain(["--list"]));
        let list =
            (process_output.run_program)(self.target.as_ref()?.executable.as_ref()?, &arguments)?;
        let mut names = Vec::from_iter(list.lines().filter_map(|line| line.strip_suffix(": test")));
        (names.len() == harness.planned).then_some(())?;
        names.retain(|name| !harness.has_finished(name));
        let threads =
            self.threads.or(std::thread::available_parallelism().ok().map(usize::from))?;
        Some(names.into_iter().take(threads).map(str::to_owned).collect())
    }

    /// Colours the verdict in a line, because the harness prints no colours into a pipe.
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
    fn on_line(&mut self, raw: &[u8], shown: &mut ShownOutput) {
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

    fn finish(&mut self, process_output: ProcessOutput) -> Results {
        let is_cut_off = self.target.is_none() || self.harness.is_some();
        let running = self.harness.as_ref().map(|harness| {
            self.running_tests(harness, &process_output)
                .unwrap_or_else(|| vec![format!("the tests of {}", self.suite())])
        });
        self.end_harness();
        let report = Report {
            executions: std::mem::take(&mut self.executions),
            suite_errors: std::mem::take(&mut self.errors),
            ..Report::default()
        };
        Results {
            running: running.unwrap_or_default(),
            is_cut_off,
            ..Results::of(
                ResultsPart::by_key(None, report).with_duplicate_names_marked(Titles::Free),
            )
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_that_a_signal_has_ended_have_not_crashed_although_cargo_goes_on() {
        let mut listener = CargoListener::default();
        let on_line = |listener: &mut CargoListener, lines: &[&str]| {
            lines
                .iter()
                .for_each(|line| listener.on_line(line.as_bytes(), &mut ShownOutput::default()));
        };
        let built = r#"{"reason":"compiler-artifact","package_id":"path+file:///shop#0.1.0","target":{"kind":["lib"],"name":"shop"},"executable":"/deps/shop-1"}"#;
        on_line(
            &mut listener,
            &[
                built,
                "     Running unittests src/lib.rs (deps/shop-1)",
                "running 2 tests",
                "test adds ... ok",
            ],
        );
        listener.interrupt();
        on_line(
            &mut listener,
            &["   Doc-tests shop", "running 1 test", "test src/lib.rs - (line 1) ... ok"],
        );
        assert!(listener.errors.is_empty());
        assert_eq!(&*listener.suite(), "shop");
        assert!(listener.harness.is_some_and(|it| it.has_finished("adds") && it.planned == 2));
    }
}
