//! `gate` passes or fails a CI job, from its reports and the register.

mod print;
mod rules;

use std::cell::LazyCell;

use clap::Args;

pub use print::{GateFormat, GateOutput, StartedRuns};
pub use rules::{GateRules, JobToJudge};

use super::Error;
use super::output::Output;
use super::workspace::{WorkspaceOptions, is_unrelated_file, no_report_in};
use crate::disk::Root;
use crate::register::gate::GateProblem;
use crate::workspace::JobFiles;

pub const EXIT_CODES: &str = "\
Exit codes: 0 if every failed test is quarantined, 1 if one is not, and 2 if the job cannot be judged, as when a report is missing, the runner crashed or the register is malformed.";

#[derive(Args)]
pub struct GateOptions {
    /// The reports that this job has written: files, folders, globs or archives
    #[arg(value_name = "REPORT")]
    inputs: Vec<String>,
    /// The test runner's exit code. Without it, a crash that no report shows goes unnoticed
    #[arg(long, value_name = "CODE", allow_negative_numbers = true)]
    runner_exit: Option<i64>,
    /// The name of this job's environment, such as "linux". An entry that lists variants excuses a
    /// failure only on those
    #[arg(long)]
    variant: Option<String>,
    #[command(flatten)]
    rules: GateRules,
    #[command(flatten)]
    workspace: WorkspaceOptions,
    /// How to print the decision
    #[arg(long, value_enum, default_value = "text")]
    format: GateFormat,
}

pub fn run(options: &GateOptions) -> Result<Output, Error> {
    let (files, problems) = read(options, &options.workspace.root()?);
    let job = JobToJudge {
        files,
        problems,
        variant: options.variant.clone(),
        branch: None,
        runner_exit: options.runner_exit,
        started_runs: None,
        has_summary: options.format.has_summary(),
    };
    let loaded = LazyCell::new(|| options.workspace.load_read_only());
    let print = |gate_output: &GateOutput| gate_output.output_with(options.format, "");
    options.rules.judge(&options.workspace, job, &|| loaded.as_ref(), print)
}

/// Reads the job's reports. It also returns a problem for each argument that has no report, and for
/// each report that cannot be read.
fn read(options: &GateOptions, root: &Root) -> (JobFiles, Vec<GateProblem>) {
    let inputs =
        if options.inputs.is_empty() { &options.workspace.reports } else { &options.inputs };
    let (mut files, mut problems) = (JobFiles::default(), Vec::new());
    if inputs.is_empty() {
        let message = "no report is named; name this job's, as in `flakesight gate junit.xml`";
        problems.push(GateProblem::no_reports(message));
    }
    let missing = |why: String| GateProblem::no_reports(&why);
    for input in inputs {
        let Ok(found) =
            options.workspace.reports_at(root, input).map_err(|why| problems.push(missing(why)))
        else {
            continue;
        };
        let (read, mut refused) = files.read(root, &found);
        refused.retain(|(place, refusal)| !is_unrelated_file(input, place, refusal));
        if read == 0 && refused.is_empty() {
            problems.push(missing(no_report_in(input)));
        }
        problems
            .extend(refused.iter().map(|(place, refusal)| GateProblem::refused(place, refusal)));
    }
    (files, problems)
}
