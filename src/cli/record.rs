//! `record` adds reports to the history, with labels that only CI knows. Their runs go on counting
//! after the files are deleted.

use std::path::Path;
use std::sync::Arc;

use clap::Args;
use serde_json::json;

use super::ci::JobLabels;
use super::history::too_old;
use super::output::{Output, print_status};
use super::workspace::{CommonOptions, is_unrelated_file, no_report_in};
use super::{Error, ci};
use crate::disk::{FoundReport, Root};
use crate::history::Run;
use crate::model::words::count;
use crate::model::{Trunk, safe};
use crate::workspace::{Added, ScanOptions};

pub const EXIT_CODES: &str = "\
Exit codes: 0 if every report was recorded, and 2 if one could not be. The others are still recorded.";

#[derive(Args)]
pub struct RecordOptions {
    /// The reports to add: files, folders, globs or archives
    #[arg(required = true, value_name = "REPORT")]
    inputs: Vec<String>,
    #[command(flatten)]
    labels: RunLabels,
    #[command(flatten)]
    common: CommonOptions,
}

/// What only CI knows about a run.
#[derive(Args)]
pub struct RunLabels {
    /// The commit that was tested [default: from the CI service's variables]
    #[arg(long)]
    commit: Option<String>,
    /// The branch that was tested [default: from the CI service's variables]
    #[arg(long)]
    branch: Option<String>,
    /// A name that tells this job from others on the same commit, such as "linux-3.12" [default:
    /// from the CI service's variables]
    #[arg(long)]
    variant: Option<String>,
    /// An id that all shards and variants of one CI run share [default: from the CI service's
    /// variables]
    #[arg(long, value_name = "ID")]
    run_id: Option<String>,
}

impl RunLabels {
    /// Returns a `Run` with these labels. The service's variables fill in for missing flags.
    /// `reports` are the job's report files.
    pub fn of_run<'a>(
        &self,
        job: &JobLabels,
        root: &Root,
        trunk: &Trunk,
        reports: impl Iterator<Item = &'a Path>,
    ) -> Run {
        // An empty value turns the default off. It may come from a shell variable that is not set.
        let given = |flag: &Option<String>, default: Option<String>| {
            flag.clone()
                .or(default)
                .map(|value| Arc::<str>::from(value.trim()))
                .filter(|value| !value.is_empty())
        };
        Run {
            branch: job.branch_name(self.branch.as_deref(), trunk).map(Arc::from),
            commit: given(&self.commit, job.commit(root)),
            variant: given(&self.variant, job.variant.clone()),
            ci_id: given(&self.run_id, job.run_id.clone()),
            job: job.job_name(reports).filter(|_| self.variant.is_none()).map(Arc::from),
            ..Run::default()
        }
    }
}

pub fn run(options: &RecordOptions) -> Result<Output, Error> {
    let (job, workspace) = (ci::job(), &options.common.workspace);
    let root = workspace.root()?;
    let trunk = workspace.inputs(&root).settings.trunk;
    let mut scanner = workspace.scanner(ScanOptions::default())?;
    let mut errors = Vec::new();
    let (files, inputs) = find(options, &root, &mut errors);
    let run = options.labels.of_run(&job, &root, &trunk, files.iter().map(|file| &*file.path));
    let (added, read) = scanner.record(&files, &run).map_err(Error)?;
    scanner.notice().iter().for_each(|notice| print_status("warning", notice));
    // The process is about to end, and the system frees a large history faster than dropping it
    // would.
    std::mem::forget(scanner);

    for of_input in read.chunk_by(|a, b| inputs[a.0] == inputs[b.0]) {
        let (input, mut has_report) = (inputs[of_input[0].0], false);
        for (_, place, refusal) in of_input {
            match refusal {
                Some(refusal) if is_unrelated_file(input, place, refusal) => continue,
                Some(refusal) => errors.push(format!("{place}: {refusal}")),
                None => {}
            }
            has_report = true;
        }
        errors.extend((!has_report).then(|| no_report_in(input)));
    }
    if added.new + added.known + added.too_old == 0 {
        return Err(Error::of_all(&errors));
    }
    if run.commit.is_none() {
        print_status("note", "no commit is known; for runs from CI, give --commit");
    }
    let mut json = json!({
        "commit": run.commit, "branch": run.branch, "variant": run.variant, "runId": run.ci_id,
        "recorded": added.new, "known": added.known, "tooOld": added.too_old, "refused": errors.len(),
    });
    if let Some(job) = &run.job {
        json["job"] = json!(job);
    }
    Ok(options.common.output(text(&run, &added), json).with_errors(errors))
}

/// Returns the report files, and for each one the argument that named it.
fn find<'o>(
    options: &'o RecordOptions,
    root: &Root,
    errors: &mut Vec<String>,
) -> (Vec<FoundReport>, Vec<&'o str>) {
    let (mut files, mut inputs) = (Vec::new(), Vec::new());
    for input in &options.inputs {
        match options.common.workspace.reports_at(root, input) {
            Ok(found) => files.extend(found),
            Err(why) => errors.push(why),
        }
        inputs.resize(files.len(), input.as_str());
    }
    (files, inputs)
}

fn text(Run { commit, branch, variant, ci_id, .. }: &Run, added: &Added) -> String {
    let named = [("commit", commit), ("branch", branch), ("variant", variant), ("run", ci_id)];
    let facts: Vec<String> = named
        .into_iter()
        .filter_map(|(what, value)| Some(format!("{what} {}", safe::line(value.as_ref()?))))
        .collect();
    let facts = if facts.is_empty() { String::new() } else { format!(" ({})", facts.join(", ")) };
    let known =
        if added.known > 0 { format!(", and had {} already", added.known) } else { String::new() };
    format!("Recorded {}{facts}{known}.{}", count(added.new, "report"), too_old(added))
}
