//! The runs that must all pass to show that a test is fixed.

use super::leads::TIME_ZONES;
use super::{Experiment, ExperimentStep, Tally};
use crate::evidence::Rate;
use crate::history::{CauseKind, Conditions, FlakeCause, Measurement};

/// The highest accepted probability that a test which is not fixed passes all the runs.
const MOST_CHANCE: f64 = 0.05;

/// How many other hash seeds are tried, since an edit may fix the test only for the seed that was
/// found.
const FURTHER_HASH_SEEDS: u32 = 16;

/// How many passes in a row show a fix. A test that still failed at `rate` would get that far less than
/// 1 time in 20. The rate comes from few runs, so the lower end of its confidence interval is used.
pub fn runs_to_show_a_fix(rate: Rate) -> usize {
    let (lowest, _) = Rate { failed: rate.failed.max(1), runs: rate.runs.max(1) }.interval();
    (MOST_CHANCE.ln() / (1.0 - lowest).ln()).ceil() as usize
}

/// The experiments that verify a fix, each with its number of runs. The first is the one that showed
/// the failure. The others catch an edit that has only moved the failure, for example to another time
/// zone.
pub fn verification_of(
    cause: &FlakeCause,
    culprits: Vec<ExperimentStep>,
    test: usize,
) -> Vec<(Experiment, usize)> {
    let before = match cause.kind {
        CauseKind::Polluted => culprits,
        CauseKind::NotRepeatable => vec![ExperimentStep::Run(test)],
        _ => Vec::new(),
    };
    let Measurement { conditions, failed, runs } = cause.failing.clone();
    let experiment = Experiment::new(before, test).under(conditions);
    repeats_of(cause.kind, &Tally { experiment, rate: Rate { failed, runs } })
}

pub(super) fn repeats_of(kind: CauseKind, failing: &Tally) -> Vec<(Experiment, usize)> {
    let alone = failing.experiment.with_before(&[]).under(Conditions::default());
    let conditions: Vec<Conditions> = match kind {
        CauseKind::TimeZone => (TIME_ZONES.concat().into_iter())
            .map(|zone| Conditions { time_zone: Some(zone.into()), ..Conditions::default() })
            .collect(),
        CauseKind::HashSeed => (1..=FURTHER_HASH_SEEDS)
            .map(|seed| Conditions { hash_seed: Some(seed), ..Conditions::default() })
            .collect(),
        _ => Vec::new(),
    };
    let others = conditions.into_iter().map(|conditions| alone.clone().under(conditions));
    let others = others.chain([alone.clone()]).filter(|other| *other != failing.experiment);
    let first = (failing.experiment.clone(), runs_to_show_a_fix(failing.rate));
    [first].into_iter().chain(others.map(|other| (other, 1))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The table in docs/concepts/causes.md.
    #[test]
    fn the_rarer_the_failure_the_more_runs_it_takes() {
        let cases = [(5, 5), (8, 16), (6, 20), (6, 120), (1, 1)];
        let needed = cases.map(|(failed, runs)| runs_to_show_a_fix(Rate { failed, runs }));
        assert_eq!(needed, [4, 10, 20, 129, 13]);
    }
}
