//! Whether a test has failed by chance, and whether it has since stopped.

use foldhash::{HashMap, HashSet};

use super::chance::LEAST_PASSES;
use super::fix_progress::{FixProgress, without_new_failures};
use super::series::{Track, all_series, comparable, steps};
use super::{by_run, by_variant};
use crate::history::{Revision, TestRun};
use crate::report::Outcome;

const LEAST_RECOVERIES: usize = 3;

/// Evidence that a test's outcome varies for some other reason than a change of code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Inconsistency<'a> {
    PassedOnRetry {
        runs: usize,
    },
    /// It both failed and passed on this many revisions. `commit` and `variant` describe the
    /// latest.
    BothOutcomes {
        revisions: usize,
        commit: Option<&'a str>,
        variant: Option<&'a str>,
    },
    DuplicatesDiffer,
    OnUnknownCode,
    /// It failed and passed in different jobs of one run that have no variant of their own, as in a
    /// matrix.
    JobsDiffer,
    /// It failed and passed in different reports, which may be about different definitions of its
    /// key.
    ReportsDiffer,
    BrokeAndRecovered {
        times: usize,
    },
}

impl Inconsistency<'_> {
    /// Whether the test has failed and passed on the same code.
    pub fn is_proof(&self) -> bool {
        matches!(self, Self::PassedOnRetry { .. } | Self::BothOutcomes { .. })
    }
}

/// Whether a test is still flaky, or has passed often enough to count as fixed.
#[derive(Default)]
pub struct FlakinessState<'a> {
    /// The evidence of flakiness that later passes have not cleared.
    pub inconsistency: Option<Inconsistency<'a>>,
    /// The number of passes that cleared its flakiness, if it has not failed since.
    pub passes_that_ended_it: Option<usize>,
    /// The number of the first run after the failures that passes have cleared.
    pub start: u32,
}

/// Enough passes in a row clear a test's flakiness. A later failure brings it back only if it has
/// one of the old signatures. Any other failure is judged without the earlier ones.
pub fn state<'a>(all: &[TestRun<'a>]) -> FlakinessState<'a> {
    let runs = without_new_failures(all);
    let failed: Vec<usize> = (0..runs.len()).filter(|&at| runs[at].has_failure()).collect();
    let (mut start, mut passes_that_ended_it) = (0, None);
    for (index, &at) in failed.iter().enumerate() {
        let end = failed.get(index + 1).copied().unwrap_or(runs.len());
        if end - at <= LEAST_PASSES {
            continue;
        }
        let (earlier, later) = (&runs[start..end], &runs[end..]);
        if !comes_back(earlier, later)
            && let Some(passes) = passes_that_show_a_fix(earlier)
            && inconsistency(earlier).is_some()
        {
            (start, passes_that_ended_it) = (at + 1, Some(passes));
        }
    }
    let is_first = |test: &TestRun| {
        std::ptr::eq(test.report, runs[start].report) && test.case == runs[start].case
    };
    let since = if start == 0 { all } else { &all[all.iter().position(is_first).unwrap_or(0)..] };
    FlakinessState {
        inconsistency: inconsistency(since),
        passes_that_ended_it: passes_that_ended_it
            .filter(|_| !since.iter().any(TestRun::has_failure)),
        start: since[0].report.run_number,
    }
}

fn inconsistency<'a>(runs: &[TestRun<'a>]) -> Option<Inconsistency<'a>> {
    let has = |run: &[TestRun], outcome| run.iter().any(|test| test.attempts.outcome() == outcome);
    let retried = by_run(runs).filter(|run| has(run, Outcome::PassedOnRetry)).count();
    if retried > 0 {
        return Some(Inconsistency::PassedOnRetry { runs: retried });
    }

    let (mut both, mut is_unexplained, mut jobs_differ) = (Vec::new(), false, false);
    for on_variant in by_variant(&comparable(runs)) {
        let steps = steps(&on_variant);
        let (unknown, known): (Vec<_>, Vec<_>) =
            steps.into_iter().partition(|step| step.revision == Revision::Unknown);
        // Repeats within one report, as with Go's `-count`, ran the same code even if the revision
        // is unknown.
        let reports = on_variant.chunk_by(|a, b| std::ptr::eq(a.report, b.report));
        let repeated = reports.filter(|own| {
            let (report, has_both) =
                (own[0].report, has(own, Outcome::Failed) && has(own, Outcome::Passed));
            has_both && report.run.runner.is_some() && report.revision() == Revision::Unknown
        });
        both.extend(repeated.map(|own| (Revision::Unknown, own[0].variant)));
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
        return Some(Inconsistency::BothOutcomes { revisions: both.len(), commit, variant });
    }

    let differ = |same: &[TestRun]| {
        same[0].has_duplicate_name && has(same, Outcome::Failed) && has(same, Outcome::Passed)
    };
    if runs.chunk_by(|a, b| a.is_in_run_of(b) && a.variant == b.variant).any(differ) {
        return Some(Inconsistency::DuplicatesDiffer);
    }
    if jobs_differ {
        return Some(Inconsistency::JobsDiffer);
    }
    if is_unexplained {
        return Some(Inconsistency::OnUnknownCode);
    }
    let on_branches =
        all_series(runs).into_iter().filter(|series| matches!(series.track, Track::Branch(_)));
    let times = on_branches.map(|series| recoveries(&series.runs));
    let times = times.chain(recoveries_with_the_queue(runs)).max()?;
    (times >= LEAST_RECOVERIES).then_some(Inconsistency::BrokeAndRecovered { times })
}

/// How often it went from green to red and back.
fn recoveries(runs: &[TestRun]) -> usize {
    let mut colours: Vec<bool> = steps(runs).iter().map(|step| step.passed).collect();
    colours.dedup();
    colours.windows(3).filter(|turn| turn[0]).count()
}

/// The merge queue and the trunk are one line of commits. But a failure in the queue may be the fault
/// of the change that waits there, so it counts only if it is the same failure again and again.
fn recoveries_with_the_queue(runs: &[TestRun]) -> Option<usize> {
    fn kind<'a>(test: &TestRun<'a>) -> Option<&'a str> {
        test.attempts.last_failure().map(|failure| &*failure.id)
    }
    let is_queued = |test: &TestRun| test.report.is_in_merge_queue();
    runs.iter().filter(|test| test.has_failure()).find(|test| is_queued(test))?;

    let mut line = comparable(runs);
    line.retain(|test| test.report.is_of_trunk() && test.report.commit().is_some());
    let on_variant = |mut own: Vec<TestRun>| {
        let mut times: HashMap<Option<&str>, usize> = HashMap::default();
        own.iter()
            .filter(|test| test.has_failure())
            .for_each(|test| *times.entry(kind(test)).or_default() += 1);
        own.retain(|test| {
            !(is_queued(test) && test.has_failure()) || times[&kind(test)] >= LEAST_RECOVERIES
        });
        recoveries(&own)
    };
    by_variant(&line).into_iter().map(on_variant).max()
}

/// Whether `later` has a failure that `earlier` had. A failure without text could be any, so it
/// matches all.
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

/// The passes since the last failure, if they are enough on every variant on which it has failed.
fn passes_that_show_a_fix(runs: &[TestRun]) -> Option<usize> {
    let all = FixProgress::on_each_variant(runs);
    let fewest = all.iter().map(|one| one.passes).min();
    fewest.filter(|_| all.iter().all(|one| one.missing() == 0))
}
