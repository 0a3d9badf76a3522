//! What a test's runs mean, given what is known of the code that they ran.

use foldhash::HashSet;
use serde::{Serialize, Serializer};

use super::breakage::{self, Breakage};
use super::flakiness::{self, Inconsistency};
use super::series::{Series, live_series};
use super::{Classification, Counts, decisive};
use crate::history::{Place, Revision, TestRun, VerifiedFix};
use crate::report::Outcome;

/// Ordered from the most troublesome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Broken,
    Flaky,
    Suspect,
    Unknown,
    Fixed,
    Passing,
}

/// The row of the verdict table that fits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason<'a> {
    Broken { how: Breakage<'a>, is_local: bool },
    PassedEverSince { passes: usize },
    Verified { runs: usize },
    Inconsistency(Inconsistency<'a>),
    PassesOnOtherCode { is_local: bool },
    NeverFailed,
    SkipsAndFailures,
    TooLittle,
}

impl Reason<'_> {
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::Broken { .. } => Verdict::Broken,
            Self::PassedEverSince { .. }
            | Self::Verified { .. }
            | Self::PassesOnOtherCode { .. } => Verdict::Fixed,
            Self::Inconsistency(inconsistency) => inconsistency.verdict(),
            Self::NeverFailed => Verdict::Passing,
            Self::SkipsAndFailures | Self::TooLittle => Verdict::Unknown,
        }
    }
}

impl Inconsistency<'_> {
    pub fn verdict(&self) -> Verdict {
        match self {
            _ if self.is_proof() => Verdict::Flaky,
            Self::DuplicatesDiffer => Verdict::Unknown,
            _ => Verdict::Suspect,
        }
    }
}

/// How often the source defines a test's key. Several definitions are different tests.
#[derive(Clone, Copy)]
pub enum Defined {
    Unknown,
    InOneFile(usize),
    InSeveralFiles,
}

pub fn judge<'a>(runs: &[TestRun<'a>], defined: Defined) -> Reason<'a> {
    let places = |outcome| -> HashSet<&Place> {
        let with = runs.iter().filter(|test| test.attempts.outcome() == outcome);
        with.map(|test| &test.report.place).collect()
    };
    match (judge_as_one(&decisive(runs)), defined) {
        // If every run has exactly one attempt for each definition, the attempts are different
        // tests and not retries.
        (Reason::Inconsistency(Inconsistency::PassedOnRetry { .. }), Defined::InOneFile(times))
            if runs.iter().all(|test| test.attempts.iter().count() == times) =>
        {
            Reason::Inconsistency(Inconsistency::DuplicatesDiffer)
        }
        // Only reports at the same path are certain to be about the same definition.
        (Reason::Inconsistency(Inconsistency::BothOutcomes { .. }), Defined::InSeveralFiles)
            if places(Outcome::Failed).is_disjoint(&places(Outcome::Passed)) =>
        {
            Reason::Inconsistency(Inconsistency::ReportsDiffer)
        }
        (reason, _) => reason,
    }
}

/// Judges a test after a verified fix. The failures before the fix no longer count, and a new kind
/// of failure is judged by itself. Returns `None` if the old failure has come back, since the fix
/// then did not work.
pub fn judge_after<'a>(
    fix: VerifiedFix,
    runs: &[TestRun<'a>],
    defined: Defined,
) -> Option<Reason<'a>> {
    // A report's own time may be in another zone, but it cannot be later than when it was seen.
    let is_later = |test: &TestRun| test.report.time.min(test.report.seen) > fix.at;
    let (later, earlier): (Vec<_>, Vec<_>) = decisive(runs).into_iter().partition(is_later);
    let mut failed = later.iter().filter(|test| test.has_failure()).peekable();
    if failed.peek().is_none() {
        return Some(Reason::Verified { runs: fix.runs });
    }
    let old: HashSet<_> = earlier.iter().flat_map(|test| test.attempts.failures()).collect();
    // A failure counts as the old one if there is nothing to compare: it has no text, or the test
    // had failed only in experiments.
    let is_old = |test: &TestRun| {
        let last = test.attempts.last_failure().filter(|_| !old.is_empty());
        last.is_none_or(|last| old.iter().any(|old| old.is_like(last)))
    };
    (!failed.any(is_old)).then(|| judge(&later, defined))
}

/// Judges the executions as those of a single test. `runs` must not include failures in outages.
fn judge_as_one<'a>(runs: &[TestRun<'a>]) -> Reason<'a> {
    let counts: Counts =
        runs.iter().flat_map(|test| test.attempts.iter()).map(|attempt| attempt.status).collect();
    if counts.failures() == 0 {
        return if counts.pass > 0 { Reason::NeverFailed } else { Reason::TooLittle };
    }
    let state = flakiness::state(runs);
    if let Some((how, is_local)) = breakage::find(runs, state.inconsistency.as_ref()) {
        return Reason::Broken { how, is_local };
    }
    if let Some(passes) = state.passes_that_ended_it {
        return Reason::PassedEverSince { passes };
    }
    if let Some(inconsistency) = state.inconsistency {
        return Reason::Inconsistency(inconsistency);
    }

    let failures = || runs.iter().filter(|test| test.has_failure());
    let is_red = |series: &Series| series.runs.last().is_some_and(|test| test.is_final_failure());
    let is_explained = |test: &TestRun| {
        test.report.revision() != Revision::Unknown || test.report.run_number < state.start
    };
    if !live_series(runs).iter().any(is_red) && counts.pass > 0 && failures().all(is_explained) {
        Reason::PassesOnOtherCode {
            is_local: failures().next_back().is_some_and(|test| test.report.is_local),
        }
    } else if counts.classification() == Classification::NeedsReview {
        Reason::SkipsAndFailures
    } else {
        Reason::TooLittle
    }
}

impl Verdict {
    /// Whether the test fails by chance, or seems to.
    pub fn is_unreliable(self) -> bool {
        matches!(self, Self::Flaky | Self::Suspect)
    }

    pub const ALL: [Self; 6] =
        [Self::Broken, Self::Flaky, Self::Suspect, Self::Unknown, Self::Fixed, Self::Passing];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Broken => "broken",
            Self::Flaky => "flaky",
            Self::Suspect => "suspect",
            Self::Unknown => "unknown",
            Self::Fixed => "fixed",
            Self::Passing => "passing",
        }
    }
}

impl Serialize for Verdict {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}
