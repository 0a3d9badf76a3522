//! What a test's runs add up to: counts, a classification, a verdict, a rate and streaks.

mod classification;
mod rate;
mod signatures;
mod streak;
mod verdict;

use std::cmp::Reverse;

pub use classification::{Classification, Counts};
pub use rate::Rate;
pub use signatures::{SignatureCount, count_signatures, unlisted_failures};
pub use streak::Streak;
pub use verdict::{Reason, Verdict};

use crate::history::{Identity, Runs, TestRun};
use crate::model::Key;
use crate::report::{Failure, Outcome};

pub struct Evidence<'a> {
    pub identity: Identity,
    pub key: &'a Key,
    /// The package that tells it from other tests with its key, if there are any.
    pub package: Option<&'a str>,
    /// Oldest first, and never empty.
    pub runs: Vec<TestRun<'a>>,
    pub counts: Counts,
    pub reason: Reason<'a>,
}

impl<'a> Evidence<'a> {
    pub fn of(identity: Identity, all: &'a Runs) -> Self {
        let runs = all.of(identity);
        let attempts = runs.iter().flat_map(|run| run.attempts.iter());
        let counts = attempts.map(|attempt| attempt.status).collect();
        let (key, package) = (all.key(identity), all.package(identity));
        Self { identity, key, package, reason: verdict::judge(&runs, counts), counts, runs }
    }

    pub fn verdict(&self) -> Verdict {
        self.reason.verdict()
    }

    /// The worst outcome in each run, oldest first.
    pub fn outcomes(&self) -> impl DoubleEndedIterator<Item = Outcome> {
        outcomes(&self.runs)
    }

    pub fn rate(&self) -> Rate {
        self.outcomes().collect()
    }

    /// The commonest first.
    pub fn signatures(&self) -> Vec<SignatureCount<'a>> {
        count_signatures(self.runs.iter().flat_map(|run| run.attempts.failures()).map(|f| &**f))
    }

    /// The executions of the latest run.
    pub fn latest(&self) -> &[TestRun<'a>] {
        by_run(&self.runs).next_back().unwrap_or_default()
    }

    /// How the latest run failed, if it did and the runner said how.
    pub fn latest_failure(&self) -> Option<&'a Failure> {
        let failed = self.latest().iter().rfind(|run| run.attempts.outcome() == Outcome::Failed)?;
        failed.attempts.last_failure()
    }

    /// Sorts the most troublesome test first: by the runs that it has broken lately, then by those
    /// that a retry saved. Tests that give no trouble now come last.
    pub fn rank(&self) -> impl Ord + Send + use<> {
        const LATELY: usize = 50;
        let lately = |outcome| {
            Reverse(self.outcomes().rev().take(LATELY).filter(|&had| had == outcome).count())
        };
        let is_well = self.verdict() >= Verdict::Fixed;
        (
            is_well,
            lately(Outcome::Failed),
            lately(Outcome::PassedOnRetry),
            self.verdict(),
            self.identity,
        )
    }

    pub fn has_namesake(&self) -> bool {
        self.latest().iter().any(|run| run.has_namesake)
    }
}

fn by_run<'r, 'a>(runs: &'r [TestRun<'a>]) -> impl DoubleEndedIterator<Item = &'r [TestRun<'a>]> {
    runs.chunk_by(|a, b| a.number == b.number)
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
