//! Whether a test is broken: failing for a reason, and not by chance.

use super::chance::failures_to_be_broken;
use super::flakiness::Inconsistency;
use super::series::{Series, Track, live_series, steps};
use super::{KnownFailures, by_run, by_variant};
use crate::history::TestRun;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Breakage<'a> {
    OnlyFailures,
    /// It has only ever failed on these variants. An empty name stands for the runs without a
    /// variant.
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

/// Returns how the test is broken, if it is, and whether only local runs show that. `inconsistency`
/// is the evidence that the test fails by chance.
pub fn find<'a>(
    runs: &[TestRun<'a>],
    inconsistency: Option<&Inconsistency>,
) -> Option<(Breakage<'a>, bool)> {
    let (all_series, is_known_flake) =
        (live_series(runs), inconsistency.is_some_and(Inconsistency::is_proof));
    always_red(runs, &all_series, is_known_flake).or_else(|| {
        let broken = all_series.iter().filter_map(|series| {
            let how = match series.track {
                // In the queue, two commits in a row may well have one bad change in common.
                Track::MergeQueue | Track::Unknown => streak_too_long(runs, series),
                _ if inconsistency.is_none() => red_on_the_last(series, 2),
                _ => new_failure_stays(runs, series, is_known_flake)
                    .or_else(|| streak_too_long(runs, series)),
            }?;
            Some((how, series.track == Track::Local))
        });
        broken.min_by_key(|&(_, is_local)| is_local)
    })
}

/// A kind of failure that the test has never had is a regression once it occurs on two commits in a
/// row. A proven flake may have a second way to fail by chance, so it needs three.
fn new_failure_stays<'a>(
    all: &[TestRun],
    series: &Series<'a>,
    is_known_flake: bool,
) -> Option<Breakage<'a>> {
    let streak = failures_at_the_end(series);
    let kind = streak.last()?.attempts.last_failure()?;
    let has_it = |test: &&TestRun| test.attempts.last_failure() == Some(kind);
    let alike: Vec<TestRun> = streak.iter().rev().take_while(has_it).copied().collect();
    let first = alike.last()?;
    let before = all.partition_point(|test| test.report.run_number < first.report.run_number);
    let least = 2 + usize::from(is_known_flake);
    let is_new = || !KnownFailures::of(&all[..before]).explain(first.attempts);
    red_on_the_last(series, least).filter(|_| steps(&alike).len() >= least && is_new())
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
    // Failures in runs without a variant, such as local ones, stop counting once there is any later
    // run.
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
    failed_twice && runs.iter().all(|test| test.is_final_failure())
}

fn red_on_the_last<'a>(series: &Series<'a>, least: usize) -> Option<Breakage<'a>> {
    let revisions = steps(&series.runs).iter().rev().take_while(|step| !step.passed).count();
    (revisions >= least).then_some(Breakage::RedOnTheLast {
        revisions,
        track: series.track,
        variant: series.variant,
    })
}

fn failures_at_the_end<'s, 'a>(series: &'s Series<'a>) -> &'s [TestRun<'a>] {
    let mut parts = series.runs.rsplit(|test| !test.is_final_failure());
    parts.next().unwrap_or_default()
}

fn streak_too_long<'a>(all: &[TestRun], series: &Series<'a>) -> Option<Breakage<'a>> {
    let streak = failures_at_the_end(series);
    (streak.len() >= 2 && is_too_long(all, streak))
        .then_some(Breakage::StreakTooLong { failures: streak.len(), variant: series.variant })
}

/// Whether a streak of failures is too long for chance, given the test's earlier failure rate on
/// that variant. If it had not failed there before, the rate includes the other variants.
fn is_too_long(all: &[TestRun], streak: &[TestRun]) -> bool {
    let is_earlier = |test: &TestRun| test.report.run_number < streak[0].report.run_number;
    let is_own = |test: &TestRun| test.variant == streak[0].variant;
    let has_own_rate =
        all.iter().any(|test| is_own(test) && is_earlier(test) && test.has_failure());
    let usual = all.iter().filter(|it| if is_own(it) { is_earlier(it) } else { !has_own_rate });
    streak.len() >= failures_to_be_broken(usual.map(|test| test.attempts.outcome()))
}
