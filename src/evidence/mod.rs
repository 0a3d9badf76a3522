//! What a test's runs add up to: counts, a classification, a verdict, a rate and streaks.

mod breakage;
mod chance;
mod classification;
mod cost;
mod fisher;
mod fix_progress;
mod flakiness;
mod known_failures;
mod rate;
mod series;
mod signatures;
mod streak;
mod verdict;

#[cfg(test)]
mod long_simulation;
#[cfg(test)]
mod simulation;

use std::cmp::Reverse;

pub use breakage::Breakage;
pub use chance::{LEAST_PASSES, PASSES_THAT_SUFFICE};
pub use classification::{Classification, Counts};
pub use cost::{Cost, TimeSpent, other_failures, percentile};
pub use fisher::chance_of_excess;
pub use fix_progress::FixProgress;
pub use flakiness::Inconsistency;
pub use known_failures::KnownFailures;
pub use rate::Rate;
pub use series::Track;
pub use signatures::{SignatureCount, count_signatures, unlisted_failures};
pub use streak::{Goal, Streak};
pub use verdict::{Defined, Reason, Verdict};

use crate::history::{FlakeCause, Runs, TestId, TestRun, VerifiedFix};
use crate::model::Key;
use crate::report::{Outcome, Signature};

/// How many of a test's latest runs decide its rank.
pub const RECENT_RUNS: usize = 50;

pub struct Evidence<'a> {
    pub test: TestId,
    pub key: &'a Key,
    /// The test's package, if other packages have a test with the same key.
    pub package: Option<&'a str>,
    /// Oldest first.
    pub runs: Vec<TestRun<'a>>,
    pub counts: Counts,
    pub reason: Reason<'a>,
    /// What `investigate` found, even if it has been fixed since.
    pub cause: Option<&'a FlakeCause>,
    /// What `verify` showed, unless the old failure has come back.
    pub fix: Option<VerifiedFix>,
}

/// How a test failed in its latest run. A new kind of failure in a flaky test is probably caused by
/// the developer's own change.
pub struct LatestFailure<'a> {
    pub signature: &'a Signature,
    /// How many attempts in earlier runs failed in the same way.
    pub seen_before: usize,
    /// False if the runner kept no text of any earlier failure.
    pub is_comparable: bool,
}

impl<'a> Evidence<'a> {
    /// The test's evidence, without checking how often the source defines it.
    pub fn of(test: TestId, all: &'a Runs) -> Self {
        Self::new(test, all.of(test), all, Defined::Unknown)
    }

    /// Judges the test from its executions in `runs`, and from what `investigate` and `verify`
    /// found.
    pub fn new(test: TestId, runs: Vec<TestRun<'a>>, all: &'a Runs, defined: Defined) -> Self {
        let mut evidence = Self::of_runs(test, runs, all, defined);
        let Some(diagnosis) = all.diagnosis_of(test) else { return evidence };
        evidence.cause = diagnosis.cause.as_ref();
        let after_fix =
            diagnosis.fix.and_then(|fix| verdict::judge_after(fix, &evidence.runs, defined));
        if let Some(reason) = after_fix {
            (evidence.reason, evidence.fix) = (reason, diagnosis.fix);
        }
        evidence
    }

    /// Judges the test from `runs` alone, ignoring what `investigate` and `verify` found.
    pub fn of_runs(test: TestId, runs: Vec<TestRun<'a>>, all: &'a Runs, defined: Defined) -> Self {
        let attempts =
            runs.iter().filter(|run| !run.is_implied).flat_map(|run| run.attempts.iter());
        let counts = attempts.map(|attempt| attempt.status).collect();
        let (key, package) = (all.key(test), all.package(test));
        Self {
            test,
            key,
            package,
            reason: verdict::judge(&runs, defined),
            counts,
            runs,
            cause: None,
            fix: None,
        }
    }

    pub fn verdict(&self) -> Verdict {
        self.reason.verdict()
    }

    /// The worst outcome in each run, oldest first. It is `None` for a failure in an outage.
    pub fn outcomes(&self) -> impl DoubleEndedIterator<Item = Option<Outcome>> {
        self.outcomes_by_run().map(|(_, outcome)| outcome)
    }

    /// As [`Self::outcomes`], each with its run's number.
    pub fn outcomes_by_run(&self) -> impl DoubleEndedIterator<Item = (u32, Option<Outcome>)> {
        let worst = |run: &[TestRun]| {
            run.iter().filter(|test| is_decisive(test)).map(|test| test.attempts.outcome()).max()
        };
        by_run(&self.runs).map(move |run| (run[0].report.run_number, worst(run)))
    }

    pub fn rate(&self) -> Rate {
        self.outcomes().flatten().collect()
    }

    /// Its progress towards `fixed`, on the variant that needs the most further passes. `None` if
    /// it has never failed.
    pub fn fix_progress(&self) -> Option<FixProgress> {
        self.fix_progress_on_each_variant().into_iter().max_by_key(|one| one.missing())
    }

    /// The passes in a row that would show that it is fixed.
    pub fn passes_needed(&self) -> usize {
        let needed = self.fix_progress_on_each_variant().into_iter().map(|one| one.needed);
        needed.max().unwrap_or(PASSES_THAT_SUFFICE)
    }

    fn fix_progress_on_each_variant(&self) -> Vec<FixProgress> {
        FixProgress::on_each_variant(&fix_progress::without_new_failures(&decisive(&self.runs)))
    }

    pub fn known_failures(&self) -> KnownFailures<'a> {
        KnownFailures::of(&decisive(&self.runs))
    }

    /// Its runs without skips, outages and regressions: only failures that have come and gone are left.
    pub fn passes_and_chance_failures(&self) -> Vec<TestRun<'a>> {
        let mut runs = series::comparable(&decisive(&self.runs));
        let known = KnownFailures::that_have_gone(&runs);
        runs.retain(|run| !run.has_failure() || known.explain(run.attempts));
        runs
    }

    /// The rate on each variant that has a name, if it ran on several.
    pub fn variants(&self) -> Vec<(&'a str, Rate)> {
        if self.runs.iter().all(|test| test.variant == self.runs[0].variant) {
            return Vec::new();
        }
        let rate = |runs: &Vec<TestRun<'a>>| Some((runs[0].variant?, outcomes(runs).collect()));
        by_variant(&decisive(&self.runs)).iter().filter_map(rate).collect()
    }

    /// In how many outages it failed.
    pub fn outages(&self) -> usize {
        by_run(&self.runs).filter(|run| !run.iter().all(is_decisive)).count()
    }

    /// The signatures of its failures, the commonest first.
    pub fn signatures(&self) -> Vec<SignatureCount<'a>> {
        count_signatures(self.runs.iter().flat_map(|run| run.attempts.failures()).map(|f| &**f))
    }

    /// The latest execution that failed with `signature`.
    pub fn latest_with(&self, signature: &Signature) -> Option<&TestRun<'a>> {
        self.runs.iter().rfind(|run| run.attempts.failures().any(|one| one.id == signature.id))
    }

    /// The executions of the latest run.
    pub fn latest(&self) -> &[TestRun<'a>] {
        by_run(&self.runs).next_back().unwrap_or_default()
    }

    /// How the latest run failed, if it did and the runner said how.
    pub fn latest_failure(&self) -> Option<LatestFailure<'a>> {
        let (earlier, latest) = self.runs.split_at(self.runs.len() - self.latest().len());
        let failed = latest.iter().rfind(|test| test.is_final_failure())?;
        let signature = failed.attempts.last_failure()?;
        let attempts = || {
            earlier
                .iter()
                .flat_map(|test| test.attempts.iter())
                .filter(|one| one.status.is_failure())
        };
        let failures = || attempts().filter_map(|attempt| attempt.failure.as_ref());
        Some(LatestFailure {
            signature,
            seen_before: failures().filter(|failure| failure.id == signature.id).count(),
            is_comparable: attempts().next().is_none() || failures().next().is_some(),
        })
    }

    /// Whether the latest run failed in a way that no earlier run did.
    pub fn is_latest_failure_new(&self) -> bool {
        self.latest_failure().is_some_and(|latest| latest.seen_before == 0 && latest.is_comparable)
    }

    /// Whether `verify` has shown a fix, and the test has not failed since, other than in an
    /// outage.
    pub fn is_verified(&self) -> bool {
        matches!(self.reason, Reason::Verified { .. })
    }

    /// Sorts the most troublesome test first: by the runs that it has broken lately, then by those
    /// that a retry saved. Those without a verdict yet follow, and those that give no trouble now come last.
    pub fn rank(&self) -> impl Ord + Send + use<'a> {
        let lately = |outcome| {
            Reverse(
                self.outcomes().rev().take(RECENT_RUNS).filter(|&had| had == Some(outcome)).count(),
            )
        };
        let is_well = self.verdict() >= Verdict::Fixed;
        (
            (is_well, self.verdict() == Verdict::Unknown),
            lately(Outcome::Failed),
            lately(Outcome::PassedOnRetry),
            self.verdict(),
            self.key,
            self.package,
        )
    }

    pub fn has_duplicate_name(&self) -> bool {
        self.latest().iter().any(|run| run.has_duplicate_name)
    }
}

fn by_run<'r, 'a>(runs: &'r [TestRun<'a>]) -> impl DoubleEndedIterator<Item = &'r [TestRun<'a>]> {
    runs.chunk_by(|a, b| a.is_in_run_of(b))
}

/// Whether an execution counts towards a verdict. All do, except failures in an outage.
pub fn is_decisive(test: &TestRun) -> bool {
    !(test.report.is_outage && test.has_failure())
}

fn decisive<'a>(runs: &[TestRun<'a>]) -> Vec<TestRun<'a>> {
    runs.iter().copied().filter(is_decisive).collect()
}

fn outcomes(runs: &[TestRun]) -> impl DoubleEndedIterator<Item = Outcome> {
    by_run(runs).filter_map(|run| run.iter().map(|one| one.attempts.outcome()).max())
}

/// The executions on each variant, by the variant's name.
fn by_variant<'a>(runs: &[TestRun<'a>]) -> Vec<Vec<TestRun<'a>>> {
    let mut sorted = runs.to_vec();
    sorted.sort_by_key(|run| run.variant);
    sorted.chunk_by(|a, b| a.variant == b.variant).map(<[_]>::to_vec).collect()
}
