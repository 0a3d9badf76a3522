//! NUnit's own XML format, both that of NUnit 2 and that of later versions.
//!
//! A test gets the key that .NET's JUnit logger gives it: its assembly's file, its class and its name.

use super::ReportFormat;
use super::element::{Element, has_root};
use crate::model::Status;
use crate::report::decode::Decoded;
use crate::report::time::parse_millis;
use crate::report::{Cause, Refusal, ReportTime, Role, Written};

pub const FORMAT: ReportFormat = ReportFormat {
    name: "an NUnit report",
    begins: |start| has_root(start, &["test-run", "test-results"]),
    read,
};

const FAILURE: [&str; 2] = ["failure/message", "failure/stack-trace"];

/// What the suites around a test say about it.
#[derive(Clone, Copy, Default)]
struct Enclosing<'a> {
    assembly: &'a str,
    host: &'a str,
}

fn read(text: Decoded, written: &mut Written) -> Result<(), Refusal> {
    let root = Element::read(text, &["message", "stack-trace"])?;
    written.tool = "dotnet".into();
    // NUnit writes only a test's last attempt, so two cases with the same name are different tests.
    written.has_explicit_retries = true;
    written.set_times(ReportTime::parse(root.get("start-time")), root.get("end-time"));
    // Version 2 has only the time at which it wrote the file.
    if written.started.is_none() {
        written.started = ReportTime::parse(&format!("{} {}", root.get("date"), root.get("time")));
        written.is_stamped_at_end = true;
    }
    Ok(add_suite(&root, Enclosing::default(), written).map(drop)?)
}

/// Adds a suite's tests and errors, and returns whether anything in the suite failed.
fn add_suite<'a>(
    suite: &'a Element,
    mut around: Enclosing<'a>,
    written: &mut Written,
) -> Result<bool, Cause> {
    if suite.get("type") == "Assembly" {
        around.assembly = suite.get("name").rsplit(['/', '\\']).next().unwrap_or_default();
        written.seconds = written.seconds.max(suite.get("time").parse().unwrap_or_default());
    }
    if let Some(environment) = suite.children("environment").next() {
        around.host = environment.get("machine-name");
    }
    let mut has_failure = false;
    // Version 2 wraps the children in <results>.
    for holder in [suite].into_iter().chain(suite.children("results")) {
        for test in holder.children("test-case") {
            has_failure |= add_test(test, around, written)?;
        }
        for inner in holder.children("test-suite") {
            has_failure |= add_suite(inner, around, written)?;
        }
    }
    // An assembly did not load, or a class's own set-up or tear-down failed and no test shows it.
    let has_failed = status_of(suite).is_failure();
    if has_failed && (!has_failure || suite.get("site") == "TearDown") {
        let failure = suite.failure("", FAILURE);
        written.budget.spend_on_item(around.assembly.len() + failure.size())?;
        written.add_error(around.assembly, suite.at, failure);
    }
    Ok(has_failure || has_failed)
}

fn add_test(test: &Element, around: Enclosing, written: &mut Written) -> Result<bool, Cause> {
    let (class, name) = match (test.get("classname"), test.get("fullname"), test.get("name")) {
        ("", "", whole) | ("", whole, _) => split_full_name(whole),
        // The full name also has the arguments of a class that is run several times.
        (class, whole, name) => {
            (whole.strip_suffix(name).and_then(|it| it.strip_suffix('.')).unwrap_or(class), name)
        }
    };
    let (status, suite) = (status_of(test), written.suite_named(around.assembly, around.host)?);
    let case = written.add_case(suite, class, name, test.at)?;
    case.millis = ["duration", "time"].iter().find_map(|it| parse_millis(test.get(it).as_bytes()));
    case.add_result(Role::Own, status, || Some(test.failure("", FAILURE)));
    Ok(status.is_failure())
}

/// The class and the name of `Shop.CartTests.Adds(1.5)`.
fn split_full_name(whole: &str) -> (&str, &str) {
    let (mut depth, mut last_dot) = (0_usize, None);
    for (at, sign) in whole.char_indices() {
        match sign {
            '(' | '<' => depth += 1,
            ')' | '>' => depth = depth.saturating_sub(1),
            '.' if depth == 0 => last_dot = Some(at),
            _ => {}
        }
    }
    last_dot.map_or(("", whole), |at| (&whole[..at], &whole[at + 1..]))
}

fn status_of(element: &Element) -> Status {
    match (element.get("result"), element.get("label")) {
        ("Passed" | "Success" | "Warning", _) => Status::Pass,
        ("Failed", "Error" | "Invalid" | "Cancelled") => Status::Error,
        ("Error" | "NotRunnable" | "Cancelled", _) => Status::Error,
        ("Failed" | "Failure", _) => Status::Fail,
        // Before version 2.5 there was no `result`.
        ("", _) if element.get("success") == "True" => Status::Pass,
        ("", _) if element.get("success") == "False" => Status::Fail,
        _ => Status::Skip,
    }
}
