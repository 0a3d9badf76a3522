//! `check`: the diagnostics that the editor would show.

use clap::{Args, ValueEnum};
use jiff::civil::Date;
use serde::Serialize;

use super::Error;
use super::output::{BOLD, Output, style_of, tell};
use super::workspace::{Loaded, WorkspaceOptions};
use crate::findings::Finding;
use crate::model::words::count;
use crate::model::{Code, Severity};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    workspace: WorkspaceOptions,
    /// How to print the diagnostics; "github" makes annotations in GitHub Actions
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// The lowest severity that makes the exit code 1
    #[arg(long, value_enum, default_value = "error", value_name = "SEVERITY")]
    fail_on: FailOn,
    /// Judge the register as on this day instead of today
    #[arg(long, value_name = "YYYY-MM-DD")]
    as_of: Option<Date>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Format {
    Text,
    Json,
    Github,
}

#[derive(Clone, Copy, ValueEnum)]
enum FailOn {
    Error,
    Warning,
    Information,
}

#[derive(Serialize)]
struct CheckJson<'a> {
    diagnostics: Vec<DiagnosticJson<'a>>,
}

#[derive(Serialize)]
struct DiagnosticJson<'a> {
    path: &'a str,
    line: u32,
    column: u32,
    severity: Severity,
    code: &'static str,
    message: &'a str,
}

pub fn run(options: &Options) -> Result<Output, Error> {
    let loaded = options.workspace.load(options.as_of)?;
    let findings = loaded.snapshot.findings();
    if !loaded.snapshot.has_reports()
        && findings.iter().all(|finding| finding.code != Code::NoReports)
    {
        tell("note", &loaded.snapshot.no_reports_message());
    }
    let output = match options.format {
        Format::Text => Output::text(text(&loaded, &findings)),
        Format::Json => {
            Output::json(&CheckJson { diagnostics: findings.iter().map(json).collect() })
        }
        Format::Github => {
            Output::text(findings.iter().map(|finding| annotation(&loaded, finding)).collect())
        }
    };
    let lowest = match options.fail_on {
        FailOn::Error => Severity::Error,
        FailOn::Warning => Severity::Warning,
        FailOn::Information => Severity::Information,
    };
    Ok(output.with_finding(findings.iter().any(|finding| finding.severity <= lowest)))
}

fn json(finding: &Finding) -> DiagnosticJson<'_> {
    let start = finding.location.range.start;
    DiagnosticJson {
        path: &finding.location.path,
        line: start.line.saturating_add(1),
        column: start.column.saturating_add(1),
        severity: finding.severity,
        code: finding.code.as_str(),
        message: &finding.message,
    }
}

fn text(loaded: &Loaded, findings: &[Finding]) -> String {
    let mut text = String::new();
    for finding in findings {
        let DiagnosticJson { path, line, column, severity, code, message } = json(finding);
        let (path, style, severity) =
            (loaded.shown_path(path), style_of(severity), severity.as_str());
        text += &format!(
            "{BOLD}{path}:{line}:{column}:{BOLD:#} {style}{severity}[{code}]:{style:#} {message}\n"
        );
    }
    let snapshot = &loaded.snapshot;
    let gap = if findings.is_empty() { "" } else { "\n" };
    text + &format!(
        "{gap}{} for {} in {}.\n",
        count(findings.len(), "finding"),
        count(snapshot.facts.runs.tests().len(), "test"),
        count(snapshot.facts.runs.parts().len(), "report"),
    )
}

/// A workflow command of GitHub Actions, with its escapes.
fn annotation(loaded: &Loaded, finding: &Finding) -> String {
    let DiagnosticJson { path, line, column, severity, code, message } = json(finding);
    let level = match severity {
        Severity::Error | Severity::Warning => severity.as_str(),
        Severity::Information | Severity::Hint => "notice",
    };
    let path = loaded.shown_path(path).replace('%', "%25").replace(':', "%3A").replace(',', "%2C");
    let message = message.replace('%', "%25");
    format!("::{level} file={path},line={line},col={column},title=flakesight {code}::{message}\n")
}
