//! `gate`: decides a CI job from its reports and the register.

mod print;
mod rules;

use std::cell::LazyCell;

use clap::Args;

pub use print::{GateFormat, Printout, StartedRuns};
pub use rules::{GateRules, JobToJudge};

use super::Error;
use super::output::Output;
use super::workspace::{WorkspaceOptions, lies_beside_reports};
use crate::disk::Root;
use crate::register::gate::GateProblem;
use crate::workspace::JobFiles;

pub const NOTES: &str = "\
Remove the last run's report before the tests, or a build error leaves it in place.

Exit codes: 0 every failure has its own valid entry, 1 one has none, 2 cannot tell.";

#[derive(Args)]
pub struct GateOptions {
    /// This job's reports: files, folders, globs or archives
    #[arg(value_name = "REPORT")]
    inputs: Vec<String>,
    /// The runner's exit code, which shows a crash that no report has
    #[arg(long, value_name = "CODE", allow_negative_numbers = true)]
    runner_exit: Option<i64>,
    /// Where this job runs, for entries that list variants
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
    let print = |printout: &Printout| printout.output_with(options.format, "");
    options.rules.judge(&options.workspace, job, &|| loaded.as_ref(), print)
}

/// With a problem for each argument or report that gave nothing.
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
        refused.retain(|(place, refusal)| !lies_beside_reports(input, place, refusal));
        if read == 0 && refused.is_empty() {
            problems.push(missing(format!("{input}: there is no JUnit XML report in it")));
        }
        problems
            .extend(refused.iter().map(|(place, refusal)| GateProblem::refused(place, refusal)));
    }
    (files, problems)
}
