//! Finds the other victims of a polluter, among the tests that have failed together with the test under
//! study.

use super::ExperimentStep::Run;
use super::state::{Bystanders, PlannerState};
use super::{Experiment, Tally};
use crate::evidence::Rate;
use crate::history::CauseKind;
use crate::runners::launch::OrderChoice;

const MOST_CANDIDATES: usize = 50;

/// How often all candidates run together, both with the culprits and without. Counting the run before
/// these and the one after, a victim fails four times and passes four times, besides the failure that
/// made it a candidate. That happens by chance once in 500 times at most.
const SHARED_RUNS: usize = 3;

impl PlannerState<'_> {
    /// Chooses the candidates that can run after the test under study. Only tests of its own group
    /// qualify, since loading another group could change the outcome. The runner must also be able to
    /// put them last.
    pub fn bystanders_for(&self, polluted: &Experiment) -> Bystanders {
        let group_of = |test: usize| self.suite.tests[test].group;
        let is_possible = self.seeks_failure && self.suite.order == OrderChoice::Free;
        let own_group = group_of(self.suite.target).filter(|_| is_possible);
        let mut tried = self.candidates(polluted);
        tried.retain(|&test| own_group.is_some() && group_of(test) == own_group);
        Bystanders { polluted: polluted.clone(), left: tried.clone(), tried, runs: 0 }
    }

    /// Adds the other victims to the conclusion. All candidates share their runs, so twelve victims
    /// cost little more than one.
    pub fn find_victims(&mut self) -> Option<()> {
        let bystanders = self.bystanders.take();
        let Some(failing) = self.conclusion.failing.clone() else { return Some(()) };
        if self.conclusion.kind != CauseKind::Polluted {
            return Some(());
        }
        let (culprits, conditions) = (failing.experiment.before(), &failing.experiment.conditions);
        let (tried, proven, runs_so_far) = bystanders
            .filter(|it| it.polluted == failing.experiment)
            .map_or_else(Default::default, |it| (it.tried, it.left, it.runs / 2));
        let mut candidates = self.candidates(&failing.experiment);
        candidates.retain(|test| proven.contains(test) || !tried.contains(test));
        let experiment = |before: &[_], tests: &[usize]| Experiment {
            steps: before.iter().copied().chain(tests.iter().copied().map(Run)).collect(),
            conditions: conditions.clone(),
        };

        let mut run_and_filter = |is_polluted: bool, candidates: &mut Vec<usize>| {
            if !candidates.is_empty() {
                let before = if is_polluted { culprits } else { &[] };
                let failed = self.run(&experiment(before, candidates))?.failed;
                candidates.retain(|test| failed.contains(test) == is_polluted);
            }
            Some(())
        };
        // The first run is in reverse order, which rules out a test that passes only after another
        // candidate has run.
        candidates.reverse();
        run_and_filter(false, &mut candidates)?;
        candidates.reverse();
        let mut shared_runs = 0;
        while shared_runs < SHARED_RUNS && candidates.iter().any(|test| !proven.contains(test)) {
            run_and_filter(true, &mut candidates)?;
            run_and_filter(false, &mut candidates)?;
            shared_runs += 1;
        }
        for test in candidates {
            // Each gets a last run of its own, since it may have failed only because another victim ran
            // before it.
            let experiment = experiment(culprits, &[test]);
            if self.run(&experiment)?.failed.contains(&test) {
                let runs = 1 + shared_runs + usize::from(proven.contains(&test)) * runs_so_far;
                let failing = Tally { experiment, rate: Rate { failed: runs, runs } };
                self.conclusion.victims.push((failing, Rate { failed: 0, runs }));
            }
        }
        Some(())
    }

    fn candidates(&self, polluted: &Experiment) -> Vec<usize> {
        let others = self.also_failed.iter().copied();
        let others = others.filter(|&test| {
            self.suite.tests[test].is_suspect && !polluted.steps.contains(&Run(test))
        });
        others.take(MOST_CANDIDATES).collect()
    }
}
