//! What `go test -json` prints: a line of JSON for each event, among lines that the compiler prints.
//!
//! A test gets the key and the failure text that gotestsum gives it, so both have one history.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use regex::bytes::Regex;
use serde::Deserialize;

use super::ReportFormat;
use crate::model::{Position, Status, pattern};
use crate::report::decode::Decoded;
use crate::report::failure::Excerpt;
use crate::report::{Cause, Failure, Refusal, ReportTime, Role, Written};

pub const FORMAT: ReportFormat = ReportFormat { name: GoEvents::FORMAT_NAME, begins, read };

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct GoEvent {
    time: String,
    pub action: String,
    pub package: String,
    pub test: String,
    pub output: String,
    /// In seconds.
    elapsed: Option<f64>,
}

/// Makes cases of events, which may come from a file or from a process that is still running.
pub struct GoEvents {
    running: BTreeMap<String, RunningPackage>,
}

/// A package whose last event has not come yet.
#[derive(Default)]
struct RunningPackage {
    /// The tests that have begun and not ended, each with its output so far.
    tests: BTreeMap<String, (Position, Excerpt)>,
    output: Excerpt,
    has_failed_test: bool,
}

fn begins(start: &[u8]) -> bool {
    static EVENT: LazyLock<Regex> = LazyLock::new(|| {
        let event = r#"(?m)^\{\s*(?:"(?:Time|ImportPath|Package)":\s*"[^"]*",\s*)*"Action":\s*""#;
        Regex::new(event).expect("it is valid")
    });
    // A JUnit report may have such lines in a test's output.
    !start.trim_ascii_start().starts_with(b"<")
        && EVENT.find(start).is_some_and(|event| {
            memchr::memmem::find(&start[..event.start()], b"<testsuite").is_none()
        })
}

fn read(mut text: Decoded, written: &mut Written) -> Result<(), Refusal> {
    let (mut events, mut last_time) = (GoEvents::new(written), String::new());
    loop {
        let at = text.position();
        let refusal = |cause: Cause| Refusal { at, ..cause.into() };
        let line = text.next_line().map_err(refusal)?;
        if line.is_empty() {
            break;
        }
        if !line.starts_with('{') {
            GoEvents::take_other_line(&line, at, written).map_err(refusal)?;
            continue;
        }
        let event: GoEvent = match serde_json::from_str(&line) {
            Ok(event) => event,
            Err(_) if !line.ends_with('\n') => {
                return Err(refusal(Cause::CutOff("inside a line".to_owned())));
            }
            Err(error) => return Err(refusal(Cause::of_json(&error))),
        };
        written.started = written.started.or_else(|| ReportTime::parse(&event.time));
        if !event.time.is_empty() {
            last_time.clone_from(&event.time);
        }
        events.take(event, at, written).map_err(refusal)?;
    }
    written.set_times(written.started, &last_time);
    match events.has_unfinished_package() {
        false => Ok(()),
        true => {
            let cause = Cause::CutOff("before a package's last event".to_owned());
            Err(Refusal { at: text.position(), ..cause.into() })
        }
    }
}

impl GoEvents {
    pub const FORMAT_NAME: &str = "the output of go test -json";

    pub fn new(written: &mut Written) -> Self {
        written.tool = "go".into();
        Self { running: BTreeMap::new() }
    }

    pub fn has_unfinished_package(&self) -> bool {
        !self.running.is_empty()
    }

    /// The tests that have started but not finished, as pairs of package and test name.
    pub fn running_tests(&self) -> impl Iterator<Item = (&str, &str)> {
        self.running
            .iter()
            .flat_map(|(name, package)| package.tests.keys().map(move |test| (&**name, &**test)))
    }

    pub fn take(
        &mut self,
        event: GoEvent,
        at: Position,
        written: &mut Written,
    ) -> Result<(), Cause> {
        // The compiler's events name no package. Its package's own events say that it failed.
        if event.action.starts_with("build-") {
            return Ok(());
        }
        let running = &mut self.running;
        let suite = written.suite_named(&event.package, "")?;
        let package = running.entry(event.package.clone()).or_default();
        let status = match event.action.as_str() {
            "pass" | "bench" => Status::Pass,
            "fail" => Status::Fail,
            "skip" => Status::Skip,
            "run" => {
                written
                    .budget
                    .spend(size_of::<(String, Position, Excerpt)>() + event.test.len())?;
                package.tests.insert(event.test, (at, Excerpt::default()));
                return Ok(());
            }
            _ => {
                let own = package.tests.get_mut(&event.test).map(|(_, output)| output);
                own.unwrap_or(&mut package.output).push(event.output.as_bytes());
                let is_summary = event.test.is_empty() && event.output.starts_with("ok ");
                written.groups[suite].is_replayed |=
                    is_summary && event.output.contains("\t(cached)");
                return Ok(());
            }
        };
        let mut add = |class: &str, name: &str, status: Status, at, output: Excerpt| {
            if status != Status::Pass {
                written.budget.spend_on_item(output.size())?;
            }
            let case = written.add_case(suite, class, name, at)?;
            case.millis = event.elapsed.map(|seconds| (seconds * 1000.0) as u32);
            case.add_result(Role::Own, status, || {
                Some(Arc::new(Failure::new("", "Failed", output)))
            });
            Ok(())
        };
        if !event.test.is_empty() {
            let (_, output) = package.tests.remove(&event.test).unwrap_or_default();
            package.has_failed_test |= status.is_failure();
            return add(&event.package, &event.test, status, at, output);
        }

        let package = running.remove(&event.package).unwrap_or_default();
        // A test without a final event gets its package's result. Benchmarks never have a final
        // event, so they count only if the package failed.
        let is_unexplained = !package.has_failed_test && package.tests.is_empty();
        for (name, (at, output)) in package.tests {
            if status.is_failure() || !name.starts_with("Benchmark") {
                add(&event.package, &name, status, at, output)?;
            }
        }
        if status.is_failure() && is_unexplained {
            add("", "TestMain", status, at, package.output)?;
        }
        written.groups[suite].processes += 1;
        Ok(())
    }

    /// Before Go 1.24, a package that does not compile has a line of text in place of events.
    pub fn take_other_line(line: &str, at: Position, written: &mut Written) -> Result<(), Cause> {
        pattern!(FAILED = r"^FAIL\s+(\S+) \[(?:build|setup) failed\]");
        let Some(found) = FAILED.captures(line) else { return Ok(()) };
        written.budget.spend_on_item(line.len())?;
        written.add_error(&found[1], at, Failure::of_texts("", &found[0], ""));
        Ok(())
    }
}
