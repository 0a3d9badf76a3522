//! `sync` shares the history through the repository's git remote.

use std::time::Duration;

use clap::Args;
use serde_json::json;

use super::output::{Output, SlowProgress, print_status};
use super::run::parse_duration;
use super::workspace::CommonOptions;
use super::{Error, ci};
use crate::model::words::count;
use crate::model::{BranchKind, safe};
use crate::sync::{SyncPlan, Synced, sync};
use crate::workspace::ScanOptions;

pub const EXIT_CODES: &str = "\
Exit codes: 0 on success, and 2 if it could not pull or push. Lacking the permission to push is only a warning, unless you give --push without --pull.";

#[derive(Args)]
pub struct SyncOptions {
    /// Pull the team's runs, and push nothing
    #[arg(long)]
    pull: bool,
    /// Push the runs that were stored with a commit, and pull nothing
    #[arg(long)]
    push: bool,
    /// The git remote that keeps the history
    #[arg(long, value_name = "NAME", default_value = "origin")]
    remote: String,
    /// Also push your own runs of an unchanged commit, and the causes that `investigate` has found
    #[arg(long)]
    local: bool,
    /// In CI, also pull test orders, durations and the full text of failures. Outside CI these are
    /// always pulled
    #[arg(long)]
    full: bool,
    /// Give up if the remote makes no progress for this long, such as 30s or 2m
    #[arg(long, value_name = "DURATION", value_parser = parse_duration, default_value = "30s")]
    timeout: Duration,
    #[command(flatten)]
    common: CommonOptions,
}

pub fn run(options: &SyncOptions) -> Result<Output, Error> {
    let (workspace, job) = (&options.common.workspace, ci::job());
    let root = workspace.root()?;
    let trunk = workspace.inputs(&root).settings.trunk;
    let (pulls, pushes) = (options.pull || !options.push, options.push || !options.pull);
    if options.local && !pushes {
        return Err(Error(
            "--local pushes your own runs, but --pull pushes nothing; leave out one of them"
                .to_owned(),
        ));
    }
    let (bar, mut scanner) = (
        SlowProgress::new("Storing {pos} of {len} jobs' runs"),
        workspace.scanner(ScanOptions::default())?,
    );
    let plan = SyncPlan {
        remote: &options.remote,
        pulls,
        pushes,
        pulls_details: options.full || !ci::is_job(),
        pushes_local: options.local,
        may_prune: trunk.kind_of(job.branch_name(None, &trunk).as_deref()) != BranchKind::Other,
        timeout: options.timeout,
        progress: &|done, total| bar.show(done, total),
    };
    let synced = sync(&root, &mut scanner, &plan).map_err(Error)?;
    drop(bar);
    let (denied, forgiven) =
        if pulls { (None, synced.denial.clone()) } else { (synced.denial.clone(), None) };
    let notice = scanner.notice().filter(|_| synced.error.is_none());
    notice
        .iter()
        .chain(&synced.warnings)
        .chain(&forgiven)
        .for_each(|one| print_status("warning", one));
    // The process is about to end, and the system frees a large history faster than dropping it
    // would.
    std::mem::forget(scanner);

    let json = json!({
        "pulled": synced.pulled, "pushed": synced.pushed, "refused": synced.refused,
        "causesPulled": synced.causes_pulled, "causesPushed": synced.causes_pushed,
        "pushDenied": synced.denial.is_some(),
    });
    let output = options.common.output(text(&synced, (pulls, pushes), &options.remote), json);
    Ok(output.with_errors(denied.into_iter().chain(synced.error).collect()))
}

fn text(synced: &Synced, (pulls, pushes): (bool, bool), remote: &str) -> String {
    let amount = |reports, causes| match causes {
        0 => count(reports, "report"),
        _ => format!("{} and {}", count(reports, "report"), count(causes, "cause")),
    };
    let pulled = pulls.then(|| format!("Pulled {}.", amount(synced.pulled, synced.causes_pulled)));
    let pushed = pushes.then(|| format!("Pushed {}.", amount(synced.pushed, synced.causes_pushed)));
    let advice = (synced.is_remote_empty && synced.pushed == 0 && pulls).then(|| {
        format!(
            "{} has no history yet. It begins when a CI job pushes a run that has a commit. If \
             flakesight does not know your CI service, give `run` or `record` --commit and --branch.",
            safe::quoted(remote)
        )
    });
    Vec::from_iter([pulled, pushed, advice].into_iter().flatten()).join(" ")
}
