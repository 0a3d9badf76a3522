//! The clue that a test was steady, and began to fail now and then at some commit of the trunk.

use foldhash::HashSet;
use indexmap::IndexMap;
use jiff::Timestamp;

use super::{Clue, ClueKind, LEAST_FAILURES, MOST_CHANCE, Onset, TestRecord};
use crate::evidence::{Rate, chance_of_excess};

/// Before the onset, the test failed at most so often, and at most a fifth as often as after it.
const STEADY_RATE: f64 = 0.05;
const LEAST_FACTOR: f64 = 5.0;

/// The onset may be at any commit that explains the runs at most so many times worse than the best does.
/// For 95%, theory asks for about 40. This leaves room for the few failures from which the rate is estimated.
const LIKELIHOOD_RATIO: f64 = 100.0;

/// How many bars the chart has on each side of the onset.
const STRETCHES: usize = 3;

#[derive(Default)]
struct CommitRuns<'a> {
    commit: &'a str,
    time: Timestamp,
    all: Rate,
    /// Without the runs that follow a failure on their variant, since a streak often has one cause.
    independent: Rate,
}

/// If there is a clue that the failures concentrate on one `variant`, only that variant's runs are
/// used. Otherwise adding the variant to CI would look like an onset.
pub fn clue(record: &TestRecord, variant: Option<&Clue>) -> Option<Clue> {
    let commits = by_commit(record, variant);
    let splits = splits(&commits);
    let fit = |&(before, after): &(Rate, Rate)| log_likelihood(before) + log_likelihood(after);
    let rises = || (1..commits.len()).filter(|&at| splits[at].1.share() > splits[at].0.share());
    let best = rises().max_by(|&a, &b| fit(&splits[a]).total_cmp(&fit(&splits[b])))?;
    let ((without, with), (earlier, later)) = (splits[best], commits.split_at(best));

    let is_red = |one: &CommitRuns| one.all.failed > 0;
    let streaks = later.split(|one| !is_red(one)).filter(|streak| !streak.is_empty()).count();
    // Where commits are run on many variants, nearly each has a failure, and also passes.
    let mixed =
        later.iter().filter(|one| is_red(one) && 2 * one.all.failed <= one.all.runs).count();
    let is_steady = without.share() <= STEADY_RATE.min(with.share() / LEAST_FACTOR);
    // One bad commit fails on many variants at once, and a commit that is run more often fails more often.
    // So both the runs and the commits must show it.
    let counts: [fn(&CommitRuns) -> Rate; 2] =
        [|one| one.independent, |one| Rate { failed: one.all.failed.min(1), runs: 1 }];
    let chances = counts.map(|count| {
        chance_of_excess([(later.iter().map(count).sum(), earlier.iter().map(count).sum())])
    });
    let chance = chances[0].max(chances[1]) * commits.len() as f64;
    if !is_steady || streaks.max(mixed) < LEAST_FAILURES || chance >= MOST_CHANCE {
        return None;
    }

    let least_fit = fit(&splits[best]) - LIKELIHOOD_RATIO.ln();
    let likely = || rises().filter(|&at| fit(&splits[at]) >= least_fit);
    let (first, last) = (likely().next()?, likely().next_back()?);
    let name = |at: usize| commits[at].commit.to_owned();
    let stretches =
        [earlier, later].into_iter().flat_map(|side| side.chunks(side.len().div_ceil(STRETCHES)));
    let onset = Onset {
        commits: [name(first), name(last)],
        steady_at: name(first - 1),
        likeliest: name(best),
        stretches: stretches
            .map(|some| (some[0].time, some.iter().map(|one| one.all).sum()))
            .collect(),
    };
    Some(Clue { kind: ClueKind::Onset(onset), with, without, chance })
}

/// The test's runs on each commit of the trunk, in the order in which the commits were first run.
fn by_commit<'a>(record: &TestRecord<'a>, variant: Option<&Clue>) -> Vec<CommitRuns<'a>> {
    let (mut commits, mut red_variants) = (IndexMap::new(), HashSet::default());
    for sample in &record.samples {
        let is_elsewhere = |clue: &Clue| matches!(&clue.kind, ClueKind::Variant(name) if sample.variant != Some(name));
        let Some(commit) = sample.trunk_commit.filter(|_| !variant.is_some_and(is_elsewhere))
        else {
            continue;
        };
        let runs = commits.entry(commit).or_insert(CommitRuns {
            commit,
            time: sample.time,
            ..CommitRuns::default()
        });
        runs.all.add(sample.has_failed);
        if !red_variants.remove(&sample.variant) {
            runs.independent.add(sample.has_failed);
        }
        red_variants.extend(sample.has_failed.then_some(sample.variant));
    }
    commits.into_values().collect()
}

/// For each commit, the runs before it, and those from it on.
fn splits(commits: &[CommitRuns]) -> Vec<(Rate, Rate)> {
    let (all, mut before): (Rate, _) = (commits.iter().map(|one| one.all).sum(), Rate::default());
    let split = |one: &CommitRuns| {
        let split =
            (before, Rate { failed: all.failed - before.failed, runs: all.runs - before.runs });
        before = [before, one.all].into_iter().sum();
        split
    };
    commits.iter().map(split).collect()
}

/// The log-likelihood of these outcomes, if the observed rate is the true one.
fn log_likelihood(Rate { failed, runs }: Rate) -> f64 {
    let term = |some: usize| some as f64 * (some.max(1) as f64 / runs.max(1) as f64).ln();
    term(failed) + term(runs - failed)
}
