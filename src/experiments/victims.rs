//! Tries the tests that have failed along with a polluted one against the same culprits.

use super::ExperimentStep::Run;
use super::notebook::Notebook;
use super::{Experiment, Tally};
use crate::evidence::Rate;
use crate::history::CauseKind;

const MOST_CANDIDATES: usize = 50;

/// With the run that each then gets by itself, a victim fails four times and passes four times, after
/// the failure that made it a candidate. Chance does that once in 500 times at most.
const SHARED_RUNS: usize = 3;

impl Notebook<'_> {
    /// All candidates share their runs, so twelve victims cost little more than one.
    pub fn find_victims(&mut self) -> Option<()> {
        let Some(failing) = self.so_far.failing.clone() else { return Some(()) };
        if self.so_far.kind != CauseKind::Polluted {
            return Some(());
        }
        let (culprits, conditions) = (failing.experiment.before(), &failing.experiment.conditions);
        let others = self.also_failed.iter().copied();
        let others = others.filter(|&test| {
            self.suite.tests[test].is_suspect && !failing.experiment.steps.contains(&Run(test))
        });
        let mut candidates = Vec::from_iter(others.take(MOST_CANDIDATES));
        let experiment = |before: &[_], tests: &[usize]| Experiment {
            steps: before.iter().copied().chain(tests.iter().copied().map(Run)).collect(),
            conditions: conditions.clone(),
        };

        for is_polluted in [false].into_iter().chain([true, false].repeat(SHARED_RUNS)) {
            if candidates.is_empty() {
                return Some(());
            }
            let before = if is_polluted { culprits } else { &[] };
            let failed = self.run(&experiment(before, &candidates))?.failed;
            candidates.retain(|test| failed.contains(test) == is_polluted);
        }
        for &test in &candidates {
            // It may have failed only because another victim ran before it.
            let (experiment, runs) = (experiment(culprits, &[test]), SHARED_RUNS + 1);
            if self.run(&experiment)?.failed.contains(&test) {
                let failing = Tally { experiment, rate: Rate { failed: runs, runs } };
                self.so_far.victims.push((failing, Rate { failed: 0, runs }));
            }
        }
        Some(())
    }
}
