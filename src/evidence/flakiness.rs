//! Whether a test has failed by chance, and whether it has since stopped.

use foldhash::HashSet;

use super::series::{Track, all_series, comparable, steps};
use super::{Rate, by_run, by_variant, outcomes};
use crate::history::{Revision, TestRun};
use crate::report::Outcome;

/// However often a test used to fail, fewer passes than this do not show that it is fixed.
const LEAST_PASSES_TO_BE_FIXED: usize = 20;

const LEAST_RECOVERIES: usize = 3;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trouble<'a> {
    PassedOnRetry {
        runs: usize,
    },
    /// The latest of `revisions` on which it did both.
    BothOutcomes {
        revisions: usize,
        commit: Option<&'a str>,
        variant: Option<&'a str>,
    },
    DuplicatesDiffer,
    OnUnknownCode,
    /// Jobs of one run that have no variant of their own, as in a matrix.
    JobsDiffer,
    /// Reports that may each be about another of its definitions.
    ReportsDiffer,
    BrokeAndRecovered {
        times: usize,
    },
}

/// How a test's trouble has gone.
#[derive(Default)]
pub struct Course<'a> {
    /// What has not been ended by passes.
    pub trouble: Option<Trouble<'a>>,
    /// If passes have ended its trouble, and it has not failed since.
    pub passes_that_ended_it: Option<usize>,
    /// The number of the first run after the trouble that has been ended.
    pub start: u32,
}

/// Enough passes end a test's trouble. A later failure brings it back only if it is one of the old
/// failures; any other is judged by itself.
pub fn course<'a>(runs: &[TestRun<'a>]) -> Course<'a> {
    let failed: Vec<usize> =
        (0..runs.len()).filter(|&at| runs[at].attempts.outcome().has_failure()).collect();
    let mut start = 0;
    for (index, &at) in failed.iter().enumerate() {
        let end = failed.get(index + 1).copied().unwrap_or(runs.len());
        if end - at <= LEAST_PASSES_TO_BE_FIXED || comes_back(&runs[start..end], &runs[end..]) {
            continue;
        }
        let passes = passes_since_failing(&runs[start..end])
            .filter(|_| trouble(&runs[start..end]).is_some());
        match passes {
            Some(_) if end == runs.len() => {
                return Course { passes_that_ended_it: passes, ..Course::default() };
            }
            Some(_) => start = at + 1,
            None => {}
        }
    }
    Course {
        trouble: trouble(&runs[start..]),
        passes_that_ended_it: None,
        start: runs[start].report.run_number,
    }
}

fn trouble<'a>(runs: &[TestRun<'a>]) -> Option<Trouble<'a>> {
    let has = |run: &[TestRun], outcome| run.iter().any(|test| test.attempts.outcome() == outcome);
    let retried = by_run(runs).filter(|run| has(run, Outcome::PassedOnRetry)).count();
    if retried > 0 {
        return Some(Trouble::PassedOnRetry { runs: retried });
    }

    let (mut both, mut is_unexplained, mut jobs_differ) = (Vec::new(), false, false);
    for on_variant in by_variant(&comparable(runs)) {
        let steps = steps(&on_variant);
        let (unknown, known): (Vec<_>, Vec<_>) =
            steps.into_iter().partition(|step| step.revision == Revision::Unknown);
        // A failure on known code, beside passes on unknown code, is most likely work in progress.
        is_unexplained |=
            unknown.iter().any(|step| step.failed) && has(&on_variant, Outcome::Passed);
        let has_several_jobs =
            |run: &[TestRun]| run.iter().any(|test| test.report.run.job != run[0].report.run.job);
        if by_run(&on_variant).any(has_several_jobs) {
            jobs_differ |= known.iter().any(|step| step.failed && step.passed);
            continue;
        }
        both.extend(
            known
                .into_iter()
                .filter(|step| step.failed && step.passed)
                .map(|step| (step.revision, on_variant[0].variant)),
        );
    }
    if let Some(&(revision, variant)) = both.last() {
        let commit = if let Revision::Commit(commit) = revision { Some(commit) } else { None };
        return Some(Trouble::BothOutcomes { revisions: both.len(), commit, variant });
    }

    let differ = |same: &[TestRun]| {
        same[0].has_duplicate_name && has(same, Outcome::Failed) && has(same, Outcome::Passed)
    };
    if runs.chunk_by(|a, b| a.is_in_run_of(b) && a.variant == b.variant).any(differ) {
        return Some(Trouble::DuplicatesDiffer);
    }
    if jobs_differ {
        return Some(Trouble::JobsDiffer);
    }
    if is_unexplained {
        return Some(Trouble::OnUnknownCode);
    }
    let on_branches =
        all_series(runs).into_iter().filter(|series| matches!(series.track, Track::Branch(_)));
    let times = on_branches.map(|series| recoveries(&series.runs)).max()?;
    (times >= LEAST_RECOVERIES).then_some(Trouble::BrokeAndRecovered { times })
}

/// How often it went from green to red and back.
fn recoveries(runs: &[TestRun]) -> usize {
    let mut colours: Vec<bool> = steps(runs).iter().map(|step| step.passed).collect();
    colours.dedup();
    colours.windows(3).filter(|turn| turn[0]).count()
}

/// A failure of which the runner kept no text may be any.
fn comes_back(earlier: &[TestRun], later: &[TestRun]) -> bool {
    fn signatures<'a>(runs: &[TestRun<'a>]) -> HashSet<Option<&'a str>> {
        let failed = runs
            .iter()
            .flat_map(|test| test.attempts.iter())
            .filter(|attempt| attempt.status.is_failure());
        failed.map(|attempt| attempt.failure.as_ref().map(|failure| &*failure.id)).collect()
    }
    let (earlier, later) = (signatures(earlier), signatures(later));
    !later.is_empty()
        && (!earlier.is_disjoint(&later) || earlier.contains(&None) || later.contains(&None))
}

/// The passes after the last failure, if an unfixed test would hardly have had so many. Passes on
/// another variant say nothing about one that failed.
fn passes_since_failing(runs: &[TestRun]) -> Option<usize> {
    let mut fewest = usize::MAX;
    for on_variant in by_variant(runs) {
        let Some(last) = on_variant.iter().rposition(|test| test.attempts.outcome().has_failure())
        else {
            continue;
        };
        let (before, since) = on_variant.split_at(last + 1);
        let needed = outcomes(before).collect::<Rate>().passes_to_be_sure();
        let passed = since.iter().filter(|test| test.attempts.is_plain_pass());
        let passes = passed.map(|test| test.report.hash).collect::<HashSet<_>>().len();
        if passes < needed.max(LEAST_PASSES_TO_BE_FIXED) {
            return None;
        }
        fewest = fewest.min(passes);
    }
    Some(fewest)
}
