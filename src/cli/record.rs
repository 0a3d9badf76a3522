//! `record`: adds runs that need no file, with what only CI knows.

use std::sync::Arc;

use clap::Args;
use serde::Serialize;

use super::output::{Format, Output, tell};
use super::workspace::{CommonOptions, lies_beside_reports};
use super::{Error, ci};
use crate::disk::FoundReport;
use crate::history::{Labels, Revision};
use crate::model::safe;
use crate::model::words::count;

#[derive(Args)]
pub struct RecordOptions {
    /// Report files, folders, globs or archives
    #[arg(required = true, value_name = "REPORT")]
    inputs: Vec<String>,
    /// The commit that the tests ran on [default: from CI's variables]
    #[arg(long)]
    commit: Option<String>,
    /// Its branch [default: from CI's variables]
    #[arg(long)]
    branch: Option<String>,
    /// What tells this job from others on the same commit, such as "linux-3.12" [default: from CI's variables]
    #[arg(long)]
    variant: Option<String>,
    /// What the shards and variants of one run share [default: from CI's variables]
    #[arg(long, value_name = "ID")]
    run_id: Option<String>,
    #[command(flatten)]
    common: CommonOptions,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RecordJson {
    schema_version: &'static str,
    commit: Option<Arc<str>>,
    #[serde(flatten)]
    labels: Labels,
    recorded: usize,
    known: usize,
    refused: usize,
}

pub fn run(options: &RecordOptions) -> Result<Output, Error> {
    let job = ci::job();
    // An empty flag, as from a variable that is not set, stands for "none".
    let given = |flag: &Option<String>, default: Option<String>| {
        flag.clone()
            .or(default)
            .map(|value| Arc::<str>::from(value.trim()))
            .filter(|value| !value.is_empty())
    };
    let labels = Labels {
        branch: given(&options.branch, job.branch),
        variant: given(&options.variant, job.variant),
        run_id: given(&options.run_id, job.run_id),
        job: job.machine.filter(|_| options.variant.is_none()).map(Arc::from),
    };
    let commit = given(&options.commit, job.commit);
    let revision = commit.clone().map_or(Revision::Unknown, Revision::Commit);

    if commit.is_none() {
        // A scan notes the state of the working tree, for those of the runs that were local.
        options.common.workspace.load(None)?.warn_of_the_store();
    }
    let mut recorder = options.common.workspace.recorder()?;
    let mut errors = Vec::new();
    let (files, inputs) = find(options, &mut errors)?;
    let results = recorder.record(&files, &revision, &labels).map_err(Error)?;
    recorder.notice().iter().for_each(|notice| tell("warning", notice));

    let mut json =
        RecordJson { schema_version: "1", commit, labels, recorded: 0, known: 0, refused: 0 };
    let results: Vec<_> = inputs.into_iter().zip(results).collect();
    for of_input in results.chunk_by(|a, b| a.0 == b.0) {
        let (input, mut has_report) = (of_input[0].0, false);
        for (place, result) in of_input.iter().flat_map(|(_, results)| results) {
            match result {
                Ok(true) => json.recorded += 1,
                Ok(false) => json.known += 1,
                Err(refusal) if lies_beside_reports(input, place, refusal) => continue,
                Err(refusal) => errors.push(format!("{place}: {refusal}")),
            }
            has_report = true;
        }
        errors
            .extend((!has_report).then(|| format!("{input}: there is no JUnit XML report in it")));
    }
    json.refused = errors.len();
    if json.recorded + json.known == 0 {
        return Err(Error::of_all(&errors));
    }
    if json.commit.is_none() {
        tell("note", "no commit is known; for runs from CI, give --commit");
    }
    let output = match options.common.format {
        Format::Text => Output::text(text(&json)),
        Format::Json => Output::json(&json),
    };
    Ok(output.with_errors(errors))
}

/// The files, and for each the argument that led to it.
fn find<'o>(
    options: &'o RecordOptions,
    errors: &mut Vec<String>,
) -> Result<(Vec<FoundReport>, Vec<&'o str>), Error> {
    let root = options.common.workspace.root()?;
    let (mut files, mut inputs) = (Vec::new(), Vec::new());
    for input in &options.inputs {
        match options.common.workspace.reports_at(&root, input) {
            Ok(found) => files.extend(found),
            Err(why) => errors.push(why),
        }
        inputs.resize(files.len(), input.as_str());
    }
    Ok((files, inputs))
}

fn text(json: &RecordJson) -> String {
    let Labels { branch, variant, run_id, .. } = &json.labels;
    let named =
        [("commit", &json.commit), ("branch", branch), ("variant", variant), ("run", run_id)];
    let facts: Vec<String> = named
        .into_iter()
        .filter_map(|(what, value)| Some(format!("{what} {}", safe::line(value.as_ref()?))))
        .collect();
    let facts = if facts.is_empty() { String::new() } else { format!(" ({})", facts.join(", ")) };
    let known =
        if json.known > 0 { format!(", and had {} already", json.known) } else { String::new() };
    format!("Recorded {}{facts}{known}.\n", count(json.recorded, "report"))
}
