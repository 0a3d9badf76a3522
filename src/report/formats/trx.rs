//! TRX, which `dotnet test`, Visual Studio and Microsoft.Testing.Platform write.
//!
//! A test gets the key that .NET's JUnit logger gives it: its assembly's file, its class and its name.

use foldhash::HashMap;
use jiff::SignedDuration;

use super::ReportFormat;
use super::element::{Element, has_root};
use crate::model::Status;
use crate::report::decode::Decoded;
use crate::report::{Cause, Failure, Refusal, ReportTime, Role, Written};

pub const FORMAT: ReportFormat = ReportFormat {
    name: "a Visual Studio TRX file",
    begins: |start| has_root(start, &["TestRun"]),
    read,
};

fn read(text: Decoded, written: &mut Written) -> Result<(), Refusal> {
    let root = Element::read(text, &["Message", "StackTrace", "Text"])?;
    written.tool = "dotnet".into();
    if let Some(times) = root.children("Times").next() {
        written.set_times(ReportTime::parse(times.get("start")), times.get("finish"));
    }
    let definitions = root.all("TestDefinitions/UnitTest").into_iter();
    let methods: HashMap<&str, &Element> = definitions
        .filter_map(|test| Some((test.get("id"), test.children("TestMethod").next()?)))
        .collect();
    let unknown = Element::default();
    let mut ids = HashMap::default();
    for result in root.all("Results/UnitTestResult") {
        let id = result.get("testId");
        let method = methods.get(id).copied().unwrap_or(&unknown);
        add_result(result, method, written)?;
        // Long names are truncated, so two rows of data can have the same name under different ids.
        // If that happens, a repeated name in this file is not taken for a retry.
        let name = [method.get("codeBase"), method.get("className"), result.get("testName")];
        written.has_explicit_retries |= *ids.entry(name).or_insert(id) != id;
    }

    // If a test crashes its process, neither it nor the later tests have a result. Only the summary
    // shows the crash.
    for summary in root.children("ResultSummary") {
        let notes = summary.all("RunInfos/RunInfo").into_iter().map(|note| note.text_at("Text"));
        let crash = notes.into_iter().find(|note| note.contains("test run was aborted"));
        let is_cut = ["Aborted", "Timeout"].contains(&summary.get("outcome"));
        if let Some(message) = crash.or_else(|| is_cut.then(|| "the run was aborted".to_owned())) {
            written.budget.spend_on_item(message.len())?;
            written.add_error("", summary.at, Failure::of_texts("", &message, ""));
        }
    }
    Ok(())
}

/// MSTest has a test's rows of data, or its retries, inside a result that only sums them up.
fn add_result(result: &Element, method: &Element, written: &mut Written) -> Result<(), Cause> {
    let status_of = |result: &Element| match result.get("outcome") {
        "Passed" | "PassedButRunAborted" | "Warning" | "Completed" => Status::Pass,
        "Failed" | "Timeout" => Status::Fail,
        "Error" | "Aborted" | "NotRunnable" | "Disconnected" | "" => Status::Error,
        _ => Status::Skip,
    };
    let (status, inner) = (status_of(result), result.all("InnerResults/UnitTestResult"));
    if !inner.is_empty() {
        inner.iter().try_for_each(|inner| add_result(inner, method, written))?;
        if !status.is_failure() || inner.iter().any(|inner| status_of(inner).is_failure()) {
            return Ok(());
        }
    }
    let assembly = method.get("codeBase").rsplit(['/', '\\']).next().unwrap_or_default();
    // An old MSTest puts the assembly after the class, and xUnit puts the class before the name.
    let class = method.get("className").split(", ").next().unwrap_or_default();
    let whole = result.get("testName");
    let name = whole.strip_prefix(class).and_then(|rest| rest.strip_prefix('.')).unwrap_or(whole);

    let suite = written.suite_named(assembly, result.get("computerName"))?;
    let case = written.add_case(suite, class, name, result.at)?;
    let duration = jiff::civil::Time::strptime("%H:%M:%S%.f", result.get("duration")).ok();
    let duration = duration.map(|time| time.duration_since(jiff::civil::Time::midnight()));
    case.millis = duration.as_ref().map(SignedDuration::as_millis).map(|millis| millis as u32);
    let texts = ["Output/ErrorInfo/Message", "Output/ErrorInfo/StackTrace"];
    case.add_result(Role::Own, status, || Some(result.failure("", texts)));
    Ok(())
}
