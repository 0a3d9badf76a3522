//! `check` prints the diagnostics that the editor would show.

use std::sync::Arc;

use clap::{Args, ValueEnum};
use jiff::civil::Date;
use serde::Serialize;

use super::Error;
use super::github::annotation;
use super::loaded::LoadedWorkspace;
use super::output::{CiFormat, Output, print_status};
use super::workspace::WorkspaceOptions;
use crate::findings::Finding;
use crate::model::words::count;
use crate::model::{Code, Severity};

pub const EXIT_CODES: &str = "\
Exit codes: 0 if no diagnostic reaches the severity of --fail-on, 1 if one does, and 2 if the workspace could not be checked.";

#[derive(Args)]
pub struct CheckOptions {
    #[command(flatten)]
    workspace: WorkspaceOptions,
    /// How to print the diagnostics. "github" prints annotations for GitHub Actions
    #[arg(long, value_enum, default_value = "text")]
    format: CiFormat,
    /// Exit 1 if a diagnostic has this severity or a higher one. A flaky test is a warning
    #[arg(long, value_enum, default_value = "error", value_name = "SEVERITY")]
    fail_on: FailOn,
    /// Use this date instead of today's (UTC) to decide which quarantine entries have expired
    #[arg(long, value_name = "YYYY-MM-DD")]
    as_of: Option<Date>,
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

pub fn run(options: &CheckOptions) -> Result<Output, Error> {
    let loaded = options.workspace.load(options.as_of)?;
    let findings = loaded.snapshot.findings();
    if !loaded.snapshot.has_reports()
        && findings.iter().all(|finding| finding.code != Code::NoReports)
    {
        print_status("note", &loaded.snapshot.no_reports_message());
    }
    let output = match options.format {
        CiFormat::Text => Output::text(text(&loaded, findings)),
        CiFormat::Json => {
            Output::json(&CheckJson { diagnostics: findings.iter().map(|one| json(one)).collect() })
        }
        CiFormat::Github => {
            let line = |one: &Arc<Finding>| {
                annotation(
                    &loaded,
                    Some(&one.location),
                    one.severity,
                    one.code.as_str(),
                    &one.message,
                )
            };
            Output::annotated(findings.iter().map(line).collect(), "")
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
        line: start.line_number(),
        column: start.column_number(),
        severity: finding.severity,
        code: finding.code.as_str(),
        message: &finding.message,
    }
}

fn text(loaded: &LoadedWorkspace, findings: &[Arc<Finding>]) -> String {
    let text: String = findings.iter().map(|one| loaded.finding(one)).collect();
    let snapshot = &loaded.snapshot;
    let gap = if findings.is_empty() { "" } else { "\n" };
    text + &format!(
        "{gap}{} for {} in {}.\n",
        count(findings.len(), "finding"),
        count(snapshot.facts.runs.test_count(), "test"),
        count(snapshot.facts.runs.reports().len(), "report"),
    )
}
