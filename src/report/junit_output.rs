//! Writes reports as JUnit XML, in the form that Surefire uses for retries.

use std::fmt::Write;

use quick_xml::escape::escape;

use super::{Attempt, Execution, Failure, Outcome, Report};
use crate::model::Status;

/// Writes the reports as one JUnit XML document. Each report is paired with the time at which its
/// run began.
pub fn to_junit<'a>(
    reports: impl Iterator<Item = (&'a Report, jiff::Timestamp)>,
    host: &str,
) -> String {
    let mut xml =
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"flakesight run\">\n"
            .to_owned();
    for (report, started) in reports {
        let origin = |host| format!("timestamp=\"{started}\"{}", attribute("hostname", host));
        let mut executions = Vec::from_iter(&report.executions);
        executions.sort_by_key(|one| (&one.key.suite, &one.variant));
        for suite in
            executions.chunk_by(|a, b| (&a.key.suite, &a.variant) == (&b.key.suite, &b.variant))
        {
            let with =
                |wanted: fn(&Execution) -> bool| suite.iter().filter(|one| wanted(one)).count();
            let errors =
                with(|one| reported_failure(one).is_some_and(|it| it.status == Status::Error));
            let failures = with(|one| one.attempts.outcome() == Outcome::Failed) - errors;
            let skipped = with(|one| one.attempts.outcome() == Outcome::Skipped);
            // A variant is written as the `hostname`, which is where Playwright writes its project.
            let host = suite[0].variant.as_deref().unwrap_or(host);
            _ = writeln!(
                xml,
                "  <testsuite{} tests=\"{}\" failures=\"{failures}\" errors=\"{errors}\" skipped=\"{skipped}\" time=\"{:.3}\" {}>",
                attribute("name", &suite[0].key.suite),
                suite.len(),
                suite.iter().map(|one| seconds(one)).sum::<f64>(),
                origin(host),
            );
            suite.iter().for_each(|one| xml += &case(one));
            xml += "  </testsuite>\n";
        }
        for error in &report.suite_errors {
            let (name, element) =
                (attribute("name", &error.suite), element("error", Some(&error.failure)));
            _ = writeln!(
                xml,
                "  <testsuite{name} tests=\"0\" errors=\"1\" {}>\n{element}  </testsuite>",
                origin(host)
            );
        }
    }
    xml + "</testsuites>\n"
}

/// The attempt that is written as `<failure>` or `<error>`. It is the first failed attempt of a
/// test that did not pass in the end.
fn reported_failure(execution: &Execution) -> Option<&Attempt> {
    let first = execution.attempts.iter().find(|attempt| attempt.status.is_failure());
    first.filter(|_| execution.attempts.outcome() == Outcome::Failed)
}

fn seconds(execution: &Execution) -> f64 {
    execution
        .attempts
        .iter()
        .filter_map(|attempt| attempt.millis)
        .map(f64::from)
        .fold(0.0, |a, b| a + b)
        / 1000.0
}

fn case(execution: &Execution) -> String {
    let Execution { key, file, line, attempts, .. } = execution;
    let mut start = format!(
        "    <testcase{}{}",
        attribute("classname", &key.classname),
        attribute("name", &key.name)
    );
    start.extend(file.as_ref().map(|file| attribute("file", file)));
    start.extend(line.map(|line| format!(" line=\"{line}\"")));
    let mut inside =
        if attempts.outcome() == Outcome::Skipped { "      <skipped/>\n" } else { "" }.to_owned();
    for (number, attempt) in
        attempts.iter().filter(|attempt| attempt.status.is_failure()).enumerate()
    {
        let names = match (attempts.outcome(), number) {
            (Outcome::PassedOnRetry, _) => ["flakyFailure", "flakyError"],
            (_, 0) => ["failure", "error"],
            _ => ["rerunFailure", "rerunError"],
        };
        inside += &element(
            names[usize::from(attempt.status == Status::Error)],
            attempt.failure.as_deref(),
        );
    }
    let end =
        if inside.is_empty() { "/>".to_owned() } else { format!(">\n{inside}    </testcase>") };
    format!("{start} time=\"{:.3}\"{end}\n", seconds(execution))
}

fn element(name: &str, failure: Option<&Failure>) -> String {
    let Some(failure) = failure else { return format!("      <{name}/>\n") };
    let texts = [&failure.written].into_iter().chain(&failure.further);
    let body = text(&Vec::from_iter(texts.map(|one| &*one.text)).join("\n\n"));
    let is_retry = name.starts_with("flaky") || name.starts_with("rerun");
    let body = if is_retry { format!("<stackTrace>{body}</stackTrace>") } else { body };
    format!(
        "      <{name}{}{}>{body}</{name}>\n",
        attribute("message", &failure.message),
        attribute("type", &failure.kind)
    )
}

fn attribute(name: &str, value: &str) -> String {
    format!(" {name}=\"{}\"", text(value).replace('\n', "&#10;").replace('\t', "&#9;"))
}

/// XML cannot hold most control characters, not even as references.
fn text(raw: &str) -> String {
    let is_forbidden =
        |it: char| matches!(it, '\0'..='\x08' | '\x0b'..='\x1f' | '\u{fffe}' | '\u{ffff}');
    escape(raw.replace(is_forbidden, "\u{fffd}")).into_owned()
}
