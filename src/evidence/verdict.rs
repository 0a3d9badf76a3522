//! What a test's runs mean, given what is known of the code that they ran.

use std::collections::HashMap;

use serde::{Serialize, Serializer};

use super::{Classification, Counts, Rate, by_run, by_variant, outcomes};
use crate::history::{Edition, TestRun};
use crate::report::Outcome;

/// However often a test used to fail, fewer passes than this do not show that it is fixed.
const LEAST_PASSES_TO_BE_FIXED: usize = 20;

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
    OnlyFailures { made_here: bool },
    AlwaysRedOn { variants: Vec<&'a str>, made_here: bool },
    PassedEverSince { passes: usize },
    PassedOnRetry { runs: usize },
    FailedAndPassed,
    PassesAfterEdit,
    NeverFailed,
    NamesakesDiffer,
    SkipsAndFailures,
    TooLittle,
}

impl Reason<'_> {
    pub fn verdict(&self) -> Verdict {
        match self {
            Self::OnlyFailures { .. } | Self::AlwaysRedOn { .. } => Verdict::Broken,
            Self::PassedEverSince { .. } | Self::PassesAfterEdit => Verdict::Fixed,
            Self::PassedOnRetry { .. } => Verdict::Flaky,
            Self::FailedAndPassed => Verdict::Suspect,
            Self::NeverFailed => Verdict::Passing,
            Self::NamesakesDiffer | Self::SkipsAndFailures | Self::TooLittle => Verdict::Unknown,
        }
    }
}

pub fn judge<'a>(runs: &[TestRun<'a>], counts: Counts) -> Reason<'a> {
    if counts.failures() == 0 {
        return if counts.pass > 0 { Reason::NeverFailed } else { Reason::TooLittle };
    }
    let variants = by_variant(runs);
    let red: Vec<&Vec<TestRun>> = variants.iter().filter(|runs| is_always_red(runs)).collect();
    let made_here = red.iter().copied().flatten().all(|test| test.run.edition.is_some());
    if red.len() == variants.len() {
        return Reason::OnlyFailures { made_here };
    }
    if !red.is_empty() {
        let variants = red.iter().map(|runs| runs[0].variant.unwrap_or_default()).collect();
        return Reason::AlwaysRedOn { variants, made_here };
    }

    let has = |run: &[TestRun], outcome| run.iter().any(|test| test.attempts.outcome() == outcome);
    let retried = by_run(runs).filter(|run| has(run, Outcome::PassedOnRetry)).count();
    let namesakes_differ = |run: &[TestRun]| {
        run[0].has_namesake && has(run, Outcome::Failed) && has(run, Outcome::Passed)
    };
    let trouble = if retried > 0 {
        Some(Reason::PassedOnRetry { runs: retried })
    } else if by_run(runs).any(namesakes_differ) {
        Some(Reason::NamesakesDiffer)
    } else {
        variants.iter().any(|runs| is_unexplained(runs)).then_some(Reason::FailedAndPassed)
    };
    if let Some(trouble) = trouble {
        return passed_ever_since(runs).unwrap_or(trouble);
    }

    let latest = outcomes(runs).rfind(|&outcome| outcome != Outcome::Skipped);
    let mut failures = runs.iter().filter(|test| test.attempts.outcome().has_failure());
    if latest == Some(Outcome::Passed) && failures.all(|test| test.run.edition.is_some()) {
        Reason::PassesAfterEdit
    } else if counts.classification() == Classification::NeedsReview {
        Reason::SkipsAndFailures
    } else {
        Reason::TooLittle
    }
}

fn is_always_red(runs: &[TestRun]) -> bool {
    // Two tests with one key that each failed once have not failed twice.
    let failed_twice = by_run(runs).count() > 1
        || runs
            .iter()
            .any(|test| test.attempts.iter().filter(|a| a.status.is_failure()).count() > 1);
    failed_twice && runs.iter().all(|test| test.attempts.outcome() == Outcome::Failed)
}

/// Whether a failure and a pass on one variant have no known edit between them.
fn is_unexplained(runs: &[TestRun]) -> bool {
    let mut seen: HashMap<Option<Edition>, (bool, bool)> = HashMap::new();
    for test in runs {
        let (failed, passed) = seen.entry(test.run.edition).or_default();
        *failed |= test.attempts.outcome() == Outcome::Failed;
        *passed |= test.attempts.outcome() == Outcome::Passed;
    }
    // A failure made here, beside passes from elsewhere, is most likely work in progress.
    let failed_elsewhere = seen.get(&None).is_some_and(|&(failed, _)| failed);
    seen.values().any(|&(failed, passed)| passed && (failed || failed_elsewhere))
}

fn passed_ever_since<'a>(runs: &[TestRun]) -> Option<Reason<'a>> {
    let last_failure = runs.iter().rfind(|test| test.attempts.outcome().has_failure())?.number;
    let (before, since) = runs.split_at(runs.partition_point(|test| test.number <= last_failure));
    let needed = outcomes(before).collect::<Rate>().passes_to_be_sure();

    // Passes on another variant say nothing about the one that failed.
    let passes_on = |variant| {
        let passed = |test: &&TestRun| test.variant == variant && test.attempts.is_plain_pass();
        let mut reports: Vec<_> =
            since.iter().filter(passed).map(|test| test.run.report.hash).collect();
        reports.sort_unstable();
        reports.dedup();
        reports.len()
    };
    let mut failed_on: Vec<Option<&str>> = before
        .iter()
        .filter(|test| test.attempts.outcome().has_failure())
        .map(|test| test.variant)
        .collect();
    failed_on.dedup();
    let passes = failed_on.into_iter().map(passes_on).min()?;
    (passes >= needed.max(LEAST_PASSES_TO_BE_FIXED)).then_some(Reason::PassedEverSince { passes })
}

impl Verdict {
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

#[cfg(test)]
mod tests {
    use crate::evidence::Evidence;
    use crate::history::testing::runs;

    #[track_caller]
    fn check(description: &str, expected: &str) {
        let runs = runs(description);
        let reason = Evidence::of(runs.tests().next().unwrap(), &runs).reason;
        assert_eq!(format!("{} {reason:?}", reason.verdict().as_str()), expected);
    }

    #[test]
    fn only_failures_twice_or_more_is_broken() {
        check("f", "unknown TooLittle");
        check("f f", "broken OnlyFailures { made_here: false }");
        check("ff", "broken OnlyFailures { made_here: false }");
        check("f | f", "broken OnlyFailures { made_here: true }");
    }

    #[test]
    fn only_a_retry_shows_that_a_test_is_flaky() {
        check("fp", "flaky PassedOnRetry { runs: 1 }");
        check("p ffp f fp", "flaky PassedOnRetry { runs: 2 }");
        check("f p", "suspect FailedAndPassed");
        check("p p f", "suspect FailedAndPassed");
    }

    #[test]
    fn an_edit_explains_a_failure() {
        check("f | f | p", "fixed PassesAfterEdit");
        check("p | f", "unknown TooLittle");
        check("f p | p", "suspect FailedAndPassed");
    }

    #[test]
    fn enough_passes_end_a_suspicion() {
        check(&format!("p f {}", "p ".repeat(19)), "suspect FailedAndPassed");
        check(&format!("p f {}", "p ".repeat(20)), "fixed PassedEverSince { passes: 20 }");
        // One failure in ten runs needs 29.
        let rare = format!("{}fp ", "p ".repeat(9));
        check(&format!("{rare}{}", "p ".repeat(28)), "flaky PassedOnRetry { runs: 1 }");
        check(&format!("{rare}{}", "p ".repeat(29)), "fixed PassedEverSince { passes: 29 }");
    }

    #[test]
    fn skips_prove_nothing() {
        check("s p", "passing NeverFailed");
        check("s s", "unknown TooLittle");
        check("s f f", "unknown SkipsAndFailures");
    }
}
