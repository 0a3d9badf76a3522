//! Whether a test is broken: failing for a reason, and not by chance.

use super::series::{Series, Track, live_series, steps};
use super::{Rate, by_run, by_variant};
use crate::history::TestRun;
use crate::report::Outcome;

/// A known flake is broken once its streak of failures is less likely than this.
const MOST_CHANCE: f64 = 0.001;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Breakage<'a> {
    OnlyFailures,
    /// An empty name stands for the runs that have none.
    AlwaysRedOn {
        variants: Vec<&'a str>,
    },
    RedOnTheLast {
        revisions: usize,
        track: Track<'a>,
        variant: Option<&'a str>,
    },
    StreakTooLong {
        failures: usize,
        variant: Option<&'a str>,
    },
}

/// With whether only local runs show it.
pub fn find<'a>(runs: &[TestRun<'a>], is_known_flake: bool) -> Option<(Breakage<'a>, bool)> {
    let all_series = live_series(runs);
    always_red(runs, &all_series, is_known_flake).or_else(|| {
        let broken = all_series.iter().filter_map(|series| {
            let how = if is_known_flake {
                streak_too_long(runs, series)?
            } else {
                red_on_the_last(series)?
            };
            Some((how, series.track == Track::Local))
        });
        broken.min_by_key(|&(_, is_local)| is_local)
    })
}

fn always_red<'a>(
    runs: &[TestRun<'a>],
    live: &[Series],
    is_known_flake: bool,
) -> Option<(Breakage<'a>, bool)> {
    if is_always_red(runs) {
        return Some((Breakage::OnlyFailures, runs.iter().all(|test| test.report.is_local)));
    }
    let variants = by_variant(runs);
    // Runs without a variant, such as local ones, are overtaken by any later run.
    let is_overtaken = |own: &[TestRun]| {
        own[0].variant.is_none() && !own[own.len() - 1].is_in_run_of(&runs[runs.len() - 1])
    };
    // A flake can fail the first two runs on a variant by chance.
    let may_be_chance = |own: &[TestRun]| is_known_flake && !is_too_long(runs, own);
    let is_red = |own: &&Vec<TestRun>| {
        is_always_red(own)
            && !is_overtaken(own)
            && live.iter().any(|series| series.variant == own[0].variant)
            && !may_be_chance(own)
    };
    let red: Vec<&Vec<TestRun>> = variants.iter().filter(is_red).collect();
    let is_local = red.iter().copied().flatten().all(|test| test.report.is_local);
    let variants: Vec<&str> = red.iter().map(|runs| runs[0].variant.unwrap_or_default()).collect();
    (!variants.is_empty()).then_some((Breakage::AlwaysRedOn { variants }, is_local))
}

fn is_always_red(runs: &[TestRun]) -> bool {
    // Two tests with one key that each failed once have not failed twice.
    let failed_twice = by_run(runs).count() > 1
        || runs.iter().filter(|test| !test.has_duplicate_name).count() > 1
        || runs
            .iter()
            .any(|test| test.attempts.iter().filter(|a| a.status.is_failure()).count() > 1);
    failed_twice && runs.iter().all(|test| test.attempts.outcome() == Outcome::Failed)
}

fn red_on_the_last<'a>(series: &Series<'a>) -> Option<Breakage<'a>> {
    let revisions = steps(&series.runs).iter().rev().take_while(|step| !step.passed).count();
    (revisions >= 2).then_some(Breakage::RedOnTheLast {
        revisions,
        track: series.track,
        variant: series.variant,
    })
}

fn streak_too_long<'a>(all: &[TestRun], series: &Series<'a>) -> Option<Breakage<'a>> {
    let failures = series
        .runs
        .iter()
        .rev()
        .take_while(|test| test.attempts.outcome() == Outcome::Failed)
        .count();
    let streak = &series.runs[series.runs.len() - failures..];
    (failures >= 2 && is_too_long(all, streak))
        .then_some(Breakage::StreakTooLong { failures, variant: series.variant })
}

/// Judged by the rate on the streak's variant before it began, or else by that on the others.
fn is_too_long(all: &[TestRun], streak: &[TestRun]) -> bool {
    let first = &streak[0];
    let rate = |counts: &dyn Fn(&&TestRun) -> bool| {
        all.iter().filter(counts).map(|test| test.attempts.outcome()).collect::<Rate>()
    };
    let before = rate(&|test| {
        test.variant == first.variant && test.report.run_number < first.report.run_number
    });
    let usual = if before.failed > 0 {
        before
    } else {
        rate(&|test| {
            test.variant != first.variant || test.report.run_number < first.report.run_number
        })
    };
    usual.chance_of_failures_in_a_row(streak.len()) < MOST_CHANCE
}
