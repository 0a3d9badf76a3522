//! `testng-results.xml`. Unlike TestNG's JUnit files, it tells a retry from a skip or a row of data.
//!
//! A test gets the same key as in TestNG's `junitreports`: the class is both its suite and its
//! classname, and the method is its name.

use foldhash::HashMap;

use super::ReportFormat;
use super::element::{Element, has_root};
use crate::model::Status;
use crate::report::decode::Decoded;
use crate::report::{Cause, Refusal, ReportTime, Role, Written};

pub const FORMAT: ReportFormat = ReportFormat {
    name: "TestNG's own report",
    begins: |start| has_root(start, &["testng-results"]),
    read,
};

fn read(text: Decoded, written: &mut Written) -> Result<(), Refusal> {
    let root = Element::read(text, &["message", "full-stacktrace", "value"])?;
    written.tool = "testng".into();
    written.has_explicit_retries = true;
    for suite in root.children("suite") {
        // Newer versions end a local time with the name of its zone, as in `10:21:42 CET`.
        let began = suite.get("started-at");
        let local = || ReportTime::parse(began.split(' ').next()?);
        written.started = written.started.or_else(|| ReportTime::parse(began).or_else(local));
        written.seconds += suite.get("duration-ms").parse::<f64>().unwrap_or_default() / 1000.0;
        suite.all("test/class").into_iter().try_for_each(|class| add_class(class, written))?;
    }
    Ok(())
}

fn add_class(class: &Element, written: &mut Written) -> Result<(), Cause> {
    // Group the attempts by method and parameter values, in the order in which each row of data
    // first appears.
    let (mut rows, mut numbers) = (Vec::<Vec<&Element>>::new(), HashMap::default());
    for method in class.children("test-method") {
        if method.get("is-config") == "true" && method.get("status") != "FAIL" {
            continue;
        }
        let values = method.all("params/param").into_iter().map(|param| param.text_at("value"));
        let row = (method.get("signature"), method.get("name"), Vec::from_iter(values));
        let number = *numbers.entry(row).or_insert(rows.len());
        rows.resize_with(rows.len().max(number + 1), Vec::new);
        rows[number].push(method);
    }
    let suite = written.suite_named(class.get("name"), "")?;
    for row in rows {
        // Before version 7 nothing marks a retry. It is a skip with the exception that failed it.
        let has_run = row.iter().any(|method| method.get("status") != "SKIP");
        let was_retried = |method: &&Element| {
            let is_failure = |thrown: &Element| !thrown.get("class").ends_with("SkipException");
            method.get("retried") == "true"
                || (has_run
                    && method.get("status") == "SKIP"
                    && method.children("exception").any(is_failure))
        };
        let (mut retried, mut last): (Vec<&Element>, Vec<_>) =
            row.into_iter().partition(was_retried);
        last.extend(retried.pop_if(|_| last.is_empty()));
        for method in last {
            let case = written.add_case(suite, class.get("name"), method.get("name"), method.at)?;
            case.millis = method.get("duration-ms").parse().ok();
            let status = match method.get("status") {
                "PASS" | "SUCCESS_PERCENTAGE_FAILURE" => Status::Pass,
                "SKIP" if !was_retried(&method) => Status::Skip,
                _ => Status::Fail,
            };
            let earlier = retried.drain(..).map(|attempt| (Role::Before, Status::Fail, attempt));
            for (role, status, attempt) in earlier.chain([(Role::Own, status, method)]) {
                let thrown = attempt.children("exception").next();
                let texts = ["message", "full-stacktrace"];
                case.add_result(role, status, || {
                    thrown.map(|it| it.failure(it.get("class"), texts))
                });
            }
        }
    }
    Ok(())
}
