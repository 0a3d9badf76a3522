//! Follows the plan of an investigation to its end, and turns its conclusion into causes that can be stored.

use std::sync::Arc;

use jiff::Timestamp;

use super::experiment_runner::{ExperimentError, ExperimentRunner};
use super::typed_command::TypedCommand;
use crate::evidence::Rate;
use crate::experiments::{
    Experiment, ExperimentStep, Explanation, FailureUnderStudy, NextStep, Observation,
    RecordedOrder, Suite, SuiteTest, Tally, TestResult, next_step,
};
use crate::history::{CauseKind, Conditions, FlakeCause, Measurement, RecordedRun};
use crate::model::Key;
use crate::report::{Outcome, Signature};
use crate::runners::launch::{OrderChoice, Results};

/// The test under study.
pub struct StudiedTest<'a> {
    /// Its index in the experiment runner's inventory.
    pub index: usize,
    pub failure: FailureUnderStudy,
    /// Its runs in the history, the latest first.
    pub recorded: &'a [RecordedRun<'a>],
    /// The tests that its clues point to, the likeliest first.
    pub suspects: Vec<&'a Key>,
    /// Whether a clue says that it runs into a time limit.
    pub seems_slow: bool,
}

pub struct Investigation {
    pub cause: FlakeCause,
    /// Other tests with the same culprits.
    pub victims: Vec<(Key, FlakeCause)>,
    /// All experiments, in the order in which they were first tried.
    pub experiments: Vec<Tally>,
    /// Why the investigation ended early, if it did.
    pub stop: Option<ExperimentError>,
    /// The latest failure of the test that was not the one under study.
    pub other_failure: Option<Arc<Signature>>,
    pub is_lasting: bool,
}

impl ExperimentRunner<'_> {
    /// Runs the experiments that the planner asks for, and calls `progress` before each run. It gives
    /// an error only if the test could not be run even once.
    pub fn investigate(
        &mut self,
        test: &StudiedTest,
        typed: &TypedCommand,
        progress: &dyn Fn(&Self, &Experiment),
    ) -> Result<Investigation, ExperimentError> {
        let suite = self.suite_for(test);
        let (mut observations, mut experiments) = (Vec::new(), Vec::<Tally>::new());
        let (mut stop, mut other_failure, mut orders) = (None, None, Vec::new());
        let conclusion = loop {
            let NextStep { experiment, bystanders, conclusion } = next_step(&suite, &observations);
            let Some(experiment) = experiment else { break conclusion };
            progress(self, &experiment);
            let results = match self.run(&experiment, &bystanders) {
                Ok(results) => results,
                Err(why) if observations.is_empty() => return Err(why),
                Err(why) => {
                    stop = Some(why);
                    break conclusion;
                }
            };
            let (seen, failure) = self.observe(&results, &experiment, test.index, &test.failure);
            if observations.is_empty() && seen.result == TestResult::NotRun {
                return Err(ExperimentError::Failed(self.why_not_run(&results, test.index)));
            }
            other_failure =
                failure.filter(|_| seen.result == TestResult::FailedOtherwise).or(other_failure);
            let at = experiments
                .iter()
                .position(|known| known.experiment == experiment)
                .unwrap_or_else(|| {
                    orders.push(Vec::new());
                    experiments
                        .push(Tally { experiment: experiment.clone(), rate: Rate::default() });
                    experiments.len() - 1
                });
            experiments[at].rate.add(match experiment.steps.last() {
                Some(ExperimentStep::Run(last)) if *last != test.index => {
                    seen.failed.contains(last)
                }
                _ => seen.result.is_the_failure(),
            });
            if suite.order == OrderChoice::BySeed {
                orders[at] = self.order_in(&results);
            }
            observations.push(seen);
        };

        let decisive = [&conclusion.failing, &conclusion.control].into_iter().flatten();
        let decisive = decisive.max_by_key(|tally| tally.experiment.steps.len());
        let order = decisive
            .and_then(|it| experiments.iter().position(|one| one.experiment == it.experiment));
        let order = order.map_or(&[][..], |at| &orders[at]);
        let runs = observations.len();
        let cause = self.cause_of(&conclusion, test.index, (order, runs), typed);
        let victims = self.victims_of(&conclusion, &cause, typed);
        Ok(Investigation {
            cause,
            victims,
            experiments,
            stop,
            other_failure,
            is_lasting: conclusion.is_lasting,
        })
    }

    fn suite_for(&self, test: &StudiedTest) -> Suite {
        let (inventory, abilities) = (&self.inventory, self.experimenter.abilities());
        let target = &inventory.tests[test.index];
        let own_subtests = format!("{}/", target.selected.key.name);
        let tests = Vec::from_iter(inventory.tests.iter().map(|one| {
            let shares_the_process = one.process == target.process;
            let is_inside = target.is_parent
                && shares_the_process
                && one.selected.key.name.starts_with(&own_subtests);
            SuiteTest {
                is_suspect: !one.is_parent && !is_inside,
                shares_the_process,
                group: one.group.filter(|_| shares_the_process && !is_inside),
            }
        }));
        let indexes = |keys: &[&Key]| {
            let found = keys.iter().filter_map(|key| inventory.index_of(key));
            let found = found.filter(|&at| at != test.index && tests[at].is_suspect);
            Vec::from_iter(indexmap::IndexSet::<usize>::from_iter(found))
        };
        let order = |run: &RecordedRun| {
            let has_failed = match test.failure.result_of(run.attempts) {
                TestResult::Passed => false,
                TestResult::Failed | TestResult::FailedAlike => true,
                TestResult::FailedOtherwise | TestResult::NotRun => return None,
            };
            let (before, also_failed) = (indexes(&run.before), indexes(&run.failed));
            Some(RecordedOrder { before, has_failed, shuffle_seed: run.seed, also_failed })
        };
        Suite {
            recorded: test.recorded.iter().filter_map(order).collect(),
            // Bisecting tries the later half first, so the likeliest suspect goes last.
            suspects: indexes(&test.suspects).into_iter().rev().collect(),
            seems_slow: test.seems_slow,
            tests,
            target: test.index,
            order: abilities.order,
            has_hash_seed: abilities.hash_seed.is_some(),
            has_threads: abilities.has_threads,
            ..Suite::default()
        }
    }

    /// Turns the results of one run into an observation for the planner. It also gives the test's last
    /// failure, if it had one.
    pub(super) fn observe(
        &self,
        results: &Results,
        experiment: &Experiment,
        test: usize,
        failure: &FailureUnderStudy,
    ) -> (Observation, Option<Arc<Signature>>) {
        let listed = results
            .executions()
            .filter_map(|(id, one)| Some((self.inventory.index_of_result(id, one)?, one)));
        let listed = Vec::from_iter(listed);
        let mut own = listed.iter().filter(|(at, _)| *at == test).map(|(_, one)| &one.attempts);
        // If the experiment runs the test twice, the second result counts. In any other case, several
        // results come from tests with the same title. Those cannot be told apart, so the worst counts.
        let is_twice = experiment.before().contains(&ExperimentStep::Run(test));
        let attempts =
            if is_twice { own.next_back() } else { own.max_by_key(|attempts| attempts.outcome()) };
        let failed = listed.iter().filter(|(at, one)| {
            one.attempts.outcome().has_failure() && !self.inventory.tests[*at].is_parent
        });
        let seen = Observation {
            result: attempts.map_or(TestResult::NotRun, |attempts| failure.result_of(attempts)),
            failed: failed.map(|&(at, _)| at).collect(),
        };
        (seen, attempts.and_then(|it| it.last_failure()).map(|failure| failure.signature.clone()))
    }

    /// The tests that ran, in order. Skipped tests and those that are not in the inventory are left
    /// out.
    pub fn order_in(&self, results: &Results) -> Vec<usize> {
        let ran =
            results.executions().filter(|(_, one)| one.attempts.outcome() != Outcome::Skipped);
        ran.filter_map(|(id, one)| self.inventory.index_of_result(id, one)).collect()
    }

    pub(super) fn why_not_run(&self, results: &Results, test: usize) -> String {
        let is_there = results
            .executions()
            .any(|(id, one)| self.inventory.index_of_result(id, one) == Some(test));
        match is_there || !results.is_incomplete() {
            true => "it is skipped, or expected to fail, or the command leaves it out".to_owned(),
            false => format!(
                "the runner did not get as far as running it. Its output ends:\n{}",
                self.last_output
            ),
        }
    }

    /// Turns a conclusion into a cause that can be stored. `order` is the order in which the tests ran,
    /// if a seed chose it. `runs` is the number of runs in the whole investigation.
    fn cause_of(
        &mut self,
        found: &Explanation,
        test: usize,
        (order, runs): (&[usize], usize),
        typed: &TypedCommand,
    ) -> FlakeCause {
        let (mut culprits, mut failing) = (found.culprits.clone(), found.failing.clone());
        let place = |test: usize| order.iter().position(|&other| other == test);
        let place_of = |&step: &ExperimentStep| place(self.inventory.test_in(step)?);
        culprits.sort_by_key(place_of);
        if let Some(Tally { experiment: Experiment { conditions, .. }, .. }) = &mut failing {
            conditions.is_parallel |= found.kind == CauseKind::Polluted
                && culprits.iter().any(|it| place_of(it) > place(test));
            if found.kind == CauseKind::HashSeed {
                conditions.hash_seed = conditions.hash_seed.or(self.usual_hash_seed());
            }
        }
        let reproduce = failing.as_ref().map(|Tally { experiment, rate }| match found.kind {
            CauseKind::NotRepeatable if found.is_lasting => {
                let twice = Experiment::new([ExperimentStep::Run(test)], test);
                self.reproduction(&twice, false, typed)
            }
            _ => self.reproduction(experiment, rate.failed == rate.runs, typed),
        });
        FlakeCause {
            kind: found.kind,
            found: Timestamp::now(),
            culprits: culprits.into_iter().map(|step| self.inventory.culprit_for(step)).collect(),
            failing: failing
                .as_ref()
                .map_or(Measurement { runs, ..Measurement::default() }, measured),
            control: found.control.as_ref().map(measured),
            reproduce: reproduce.unwrap_or_default(),
            body: None,
            command: typed.command.to_stored(),
            folder: typed.folder.clone(),
        }
    }

    fn victims_of(
        &mut self,
        found: &Explanation,
        cause: &FlakeCause,
        typed: &TypedCommand,
    ) -> Vec<(Key, FlakeCause)> {
        let mut victims = Vec::new();
        for (failing, without) in &found.victims {
            let Some(test) =
                failing.experiment.steps.last().and_then(|&it| self.inventory.test_in(it))
            else {
                continue;
            };
            let reproduce = match self.experimenter.abilities().lists {
                true => self.reproduction_by_run(&failing.experiment, typed),
                false => self.reproduction(&failing.experiment, true, typed),
            };
            let control = Measurement {
                conditions: Conditions::default(),
                failed: without.failed,
                runs: without.runs,
            };
            let own = FlakeCause {
                failing: measured(failing),
                control: Some(control),
                reproduce,
                ..cause.clone()
            };
            victims.push((self.inventory.tests[test].selected.key.clone(), own));
        }
        victims
    }
}

fn measured(Tally { experiment, rate }: &Tally) -> Measurement {
    Measurement { conditions: experiment.conditions.clone(), failed: rate.failed, runs: rate.runs }
}
