//! CTRF, the Common Test Report Format, which is JSON.
//!
//! A test's suite is its `suite`, and it has no classname. Where the file names a runner that is
//! known, that runner's module then gives it the key that it has in JUnit XML.

use std::fmt;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use super::ReportFormat;
use crate::model::{Position, Status, safe};
use crate::report::budget::{BUDGET_BYTES, Budget, ITEM_BYTES};
use crate::report::decode::Decoded;
use crate::report::{Cause, Failure, Refusal, ReportTime, Role, Written};

pub const FORMAT: ReportFormat = ReportFormat { name: "a CTRF report", begins, read };

/// The cap on a test's `retries`. No runner retries this often, and a huge number in the file must
/// not fill the memory.
const MOST_RETRIES: usize = 100;

#[derive(Deserialize)]
struct CtrfFile {
    results: CtrfResults,
}

#[derive(Deserialize)]
struct CtrfResults {
    #[serde(default)]
    tool: CtrfTool,
    #[serde(default)]
    summary: CtrfSummary,
    tests: Vec<CtrfTest>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct CtrfTool {
    name: String,
}

/// Its times are milliseconds since 1970.
#[derive(Default, Deserialize)]
#[serde(default)]
struct CtrfSummary {
    start: Option<f64>,
    stop: Option<f64>,
}

/// A test, or one of its `retryAttempts`, which has some of the same fields.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct CtrfTest {
    name: String,
    status: String,
    suite: Option<CtrfSuite>,
    file_path: Option<String>,
    line: Option<u32>,
    duration: Option<f64>,
    message: Option<String>,
    trace: Option<String>,
    retries: Option<usize>,
    flaky: Option<bool>,
    retry_attempts: Option<Vec<CtrfTest>>,
}

/// The names of the groups around a test, joined as in a JUnit report.
struct CtrfSuite(String);

/// It is a list of names, or one string in which an older reporter has joined them. An untagged enum
/// would say that too, but serde buffers such a value at many times its size.
impl<'de> Deserialize<'de> for CtrfSuite {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(SuiteVisitor).map(Self)
    }
}

struct SuiteVisitor;

impl<'de> Visitor<'de> for SuiteVisitor {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a suite's name, or a list of names")
    }

    fn visit_str<E>(self, names: &str) -> Result<String, E> {
        Ok(names.replace(" > ", " / "))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut names: A) -> Result<String, A::Error> {
        let mut joined: String = names.next_element()?.unwrap_or_default();
        while let Some(name) = names.next_element::<String>()? {
            joined.extend([" / ", &name]);
        }
        Ok(joined)
    }
}

fn begins(start: &[u8]) -> bool {
    static MARK: LazyLock<Regex> = LazyLock::new(|| {
        let mark = r#""reportFormat"\s*:\s*"CTRF"|"results"\s*:\s*\{\s*"tool"\s*:\s*\{"#;
        Regex::new(mark).expect("it is valid")
    });
    start.trim_ascii_start().starts_with(b"{") && MARK.is_match(start)
}

fn read(mut text: Decoded, written: &mut Written) -> Result<(), Refusal> {
    let whole = text.peek(BUDGET_BYTES / 2 + 1).map_err(Cause::from)?;
    Budget::default().spend(size_when_parsed(whole))?;
    let CtrfFile { results } = serde_json::from_slice(whole).map_err(refusal)?;
    written.tool = results.tool.name.to_lowercase().into();
    written.has_explicit_retries = true;
    let CtrfSummary { start, stop } = results.summary;
    written.started = start.and_then(|millis| ReportTime::from_millis(millis as i64));
    written.seconds = start.zip(stop).map_or(0.0, |(start, stop)| (stop - start) / 1000.0);
    Ok(results.tests.iter().try_for_each(|test| add_test(test, written))?)
}

/// An estimate of the memory that the text and its parsed form take together. serde_json cannot be
/// given a limit, and makes a whole `CtrfTest` of as little as `{}` or `[]`.
fn size_when_parsed(json: &[u8]) -> usize {
    let (mut size, mut in_string, mut is_escaped) = (2 * json.len(), false, false);
    for byte in json {
        match byte {
            _ if is_escaped => is_escaped = false,
            b'\\' => is_escaped = true,
            b'"' => in_string = !in_string,
            // A list may have room for twice its items.
            b'{' | b'[' if !in_string => size += 2 * size_of::<CtrfTest>(),
            _ => {}
        }
    }
    size
}

fn add_test(test: &CtrfTest, written: &mut Written) -> Result<(), Cause> {
    let suite = test.suite.as_ref().map_or("", |suite| &suite.0);
    let status = match test.status.as_str() {
        "passed" => Status::Pass,
        "failed" => Status::Fail,
        "skipped" | "pending" | "other" => Status::Skip,
        unknown => {
            let (name, status) = (safe::quoted(&test.name), safe::quoted(unknown));
            return Err(Cause::BadJson(format!("the test {name} has the status {status}")));
        }
    };
    let listed = test.retry_attempts.as_deref().unwrap_or_default();
    // Some reporters only count the retries, and others also list the last attempt among them.
    let is_flaky = test.flaky == Some(true) && status == Status::Pass;
    let retries = match test.retries.filter(|_| status != Status::Skip) {
        Some(retries @ 1..) => retries.min(MOST_RETRIES),
        _ => listed.len().max(usize::from(is_flaky)),
    };
    // Playwright retries a whole serial group, and so also its tests that have not failed.
    let has_failed = |attempt: &Option<&CtrfTest>| attempt.is_none_or(|it| it.status == "failed");
    let earlier = Vec::from_iter((0..retries).map(|at| listed.get(at)).filter(has_failed));
    written.budget.spend(earlier.len() * ITEM_BYTES)?;

    let suite = written.suite_named(suite, "")?;
    let case = written.add_case(suite, "", &test.name, Position::default())?;
    case.file = test.file_path.as_deref().filter(|path| !path.is_empty()).map(Into::into);
    (case.line, case.millis) = (test.line, test.duration.map(|millis| millis as u32));
    let failure = |CtrfTest { message, trace, .. }: &CtrfTest| {
        let [message, trace] = [message, trace].map(|text| text.as_deref().unwrap_or_default());
        Failure::of_texts("", message, trace)
    };
    for attempt in earlier {
        case.add_result(Role::Before, Status::Fail, || attempt.map(failure));
    }
    case.add_result(Role::Own, status, || Some(failure(test)));
    Ok(())
}

fn refusal(error: serde_json::Error) -> Refusal {
    let at = Position { line: error.line().saturating_sub(1) as u32, column: 0 };
    let cause = match error.is_eof() {
        true => Cause::CutOff("before the end of its JSON".to_owned()),
        false => Cause::of_json(&error),
    };
    Refusal { at, ..cause.into() }
}
