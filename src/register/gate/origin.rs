//! "Is it me?": where a job's failure comes from, as far as the history tells.

use std::sync::Arc;

use serde::{Serialize, Serializer};

use super::Ruling;
use crate::evidence::{Defined, Evidence, KnownFailures, Rate, Verdict, is_decisive};
use crate::history::{ContentHash, CountedReport, Runs, TestId, TestRun};
use crate::report::{Execution, Outcome};

/// How many of a report's tests are looked up to tell whether the trunk runs that suite at all.
const MOST_NEIGHBOURS: usize = 50;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum FailureOrigin {
    /// `--repeat-new` has found that the test is new or changed.
    ChangedTest,
    /// It passed in the trunk's latest `trunk_passes` runs. That number is 0 if the trunk does not
    /// have the test.
    NewFailure { trunk_passes: usize, is_flaky: bool },
    /// It has failed in the trunk's latest `runs`, the first of which ran the commit `since`.
    BrokenOnTrunk { runs: usize, since: Option<Arc<str>>, is_alike: bool },
    /// The test is flaky, and has failed in this way before. The rate leaves out this job.
    KnownFlake { test: TestId, rate: Rate },
    /// It has passed on a retry, and was not known to be flaky.
    NewFlake,
    /// This failure has come and gone before, but nothing proves that the test is flaky.
    SeenBefore { rate: Rate },
    #[default]
    Unknown,
}

impl FailureOrigin {
    /// `earlier` are the test's executions in other runs than this job's, whose reports are `own`.
    pub(super) fn of(
        ruling: &Ruling,
        runs: &Runs,
        (test, earlier): (Option<TestId>, &[TestRun]),
        own: &[ContentHash],
    ) -> Self {
        let Execution { attempts, notes, .. } = ruling.execution;
        let decisive = Vec::from_iter(earlier.iter().copied().filter(is_decisive));
        let is_known = KnownFailures::that_have_gone(&decisive).explain(attempts);
        let evidence = test.map(|test| Evidence::of_runs(test, decisive, runs, Defined::Unknown));
        let rate = evidence.as_ref().map(Evidence::rate).unwrap_or_default();
        let flaky = evidence.filter(|it| it.verdict() == Verdict::Flaky).map(|it| it.test);
        let has_recovered =
            attempts.outcome() == Outcome::PassedOnRetry && !ruling.is_retry_in_doubt;

        let on_trunk = latest_on_trunk(earlier, ruling.variant.as_deref());
        let red = Vec::from_iter(on_trunk.iter().take_while(|run| run.is_final_failure()));
        match (flaky, &red[..]) {
            (Some(test), _) if is_known => Self::KnownFlake { test, rate },
            _ if notes.is_new && red.is_empty() => Self::ChangedTest,
            _ if has_recovered => Self::NewFlake,
            (_, [latest, ..]) => Self::BrokenOnTrunk {
                runs: red.len(),
                since: red.last().and_then(|first| first.report.run.commit.clone()),
                is_alike: match latest.attempts.last_failure().zip(attempts.last_failure()) {
                    Some((there, here)) => there.id == here.signature.id,
                    None => true,
                },
            },
            _ if is_known => Self::SeenBefore { rate },
            _ if on_trunk.is_empty() && !has_neighbours_on_trunk(ruling, runs, own) => {
                Self::Unknown
            }
            _ => Self::NewFailure {
                trunk_passes: on_trunk.iter().take_while(|run| !run.is_final_failure()).count(),
                is_flaky: flaky.is_some(),
            },
        }
    }

    /// The origin's name in JSON output.
    pub fn as_str(&self) -> &'static str {
        match self {
            Self::ChangedTest | Self::NewFailure { .. } => "new-in-change",
            Self::BrokenOnTrunk { .. } => "broken-on-trunk",
            Self::KnownFlake { .. } => "known-flake",
            Self::NewFlake => "new-flake",
            Self::SeenBefore { .. } | Self::Unknown => "unknown",
        }
    }
}

impl Serialize for FailureOrigin {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

/// Whether a report is certain to be from the trunk itself. A change that fails in the merge queue
/// never reaches the trunk, and a report without a commit could be from anywhere.
fn is_of_trunk(report: &CountedReport) -> bool {
    report.is_of_trunk() && !report.is_in_merge_queue() && report.commit().is_some()
}

/// The test's worst execution in each run of the trunk, the latest first. Where the trunk has run it on
/// `variant`, no other counts.
fn latest_on_trunk<'r, 'a>(all: &'r [TestRun<'a>], variant: Option<&str>) -> Vec<&'r TestRun<'a>> {
    let has_run =
        |run: &&TestRun| is_of_trunk(run.report) && run.attempts.outcome() != Outcome::Skipped;
    let mut ran = Vec::from_iter(all.iter().filter(has_run));
    if variant.is_some() && ran.iter().any(|run| run.variant == variant) {
        ran.retain(|run| run.variant == variant);
    }
    let by_run = ran.chunk_by(|a, b| a.is_in_run_of(b)).rev();
    by_run.filter_map(|own| own.iter().copied().max_by_key(|run| run.attempts.outcome())).collect()
}

fn has_neighbours_on_trunk(ruling: &Ruling, runs: &Runs, own: &[ContentHash]) -> bool {
    let neighbours = ruling.report.report.executions.iter().take(MOST_NEIGHBOURS);
    let keys = Vec::from_iter(neighbours.flat_map(|one| runs.with_key(&one.key)).copied());
    let mut reports = runs.reports_with(&keys).into_iter().map(|at| &runs.reports()[at]);
    reports.any(|report| is_of_trunk(report) && !own.contains(&report.hash))
}
