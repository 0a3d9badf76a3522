//! Carries out experiments with the project's runner, in the user's checkout.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

use super::inventory::Inventory;
use super::process::ProcessEnd;
use super::scratch::Scratch;
use super::starter::{Invocation, InvocationOptions, TestStarter};
use crate::disk::{ChangedFiles, Leftovers};
use crate::experiments::{Experiment, ExperimentStep};
use crate::history::Conditions;
use crate::model::Key;
use crate::runners::launch::{ExperimentMode, Experimenter, Results, SelectedTest};

/// With this many spinning threads on each core, a test gets about a ninth of a core.
const BUSY_THREADS_A_CORE: usize = 8;

/// All experiments have this hash seed, unless they vary it or the user has set one. Otherwise a test
/// that depends on the seed would seem to depend on whatever else was changed.
const USUAL_HASH_SEED: u32 = 0;

pub struct ExperimentRunner<'a> {
    pub starter: &'a TestStarter,
    pub inventory: Inventory,
    pub(super) experimenter: &'static dyn Experimenter,
    pub(super) deadline: Option<Instant>,
    /// Undoes what the tests write to disk. It is `None` if their files are to stay, as after an
    /// ordinary run.
    leftovers: Option<Leftovers>,
    /// The folder that is shared by the runs after which the runner may wait for the next one. It also
    /// keeps what the runner has compiled.
    scratch: Option<Scratch>,
    pub processes: usize,
    /// The end of what the latest process printed.
    pub last_output: String,
}

/// Why an experiment has no result.
pub enum ExperimentError {
    OutOfTime,
    Interrupted,
    /// It could not be carried out, for this reason.
    Failed(String),
}

/// The part of an experiment that one process carries out.
pub(super) struct Batch {
    pub tests: Vec<SelectedTest>,
    pub groups: Vec<String>,
}

impl<'a> ExperimentRunner<'a> {
    pub fn new(
        starter: &'a TestStarter,
        experimenter: &'static dyn Experimenter,
        deadline: Option<Instant>,
        leftovers: Option<Leftovers>,
    ) -> Self {
        let (inventory, last_output) = Default::default();
        Self {
            starter,
            inventory,
            experimenter,
            deadline,
            leftovers,
            scratch: None,
            processes: 0,
            last_output,
        }
    }

    /// Learns which tests the command has. A runner that is slow to list them may list only those in
    /// `files`.
    ///
    /// A runner that cannot list its tests is run once, unless their keys are `known`.
    pub fn list_tests(
        &mut self,
        files: &[String],
        known: Option<Vec<Key>>,
    ) -> Result<(), ExperimentError> {
        let lists = self.experimenter.abilities().lists;
        self.inventory = match known.filter(|_| !lists) {
            Some(keys) => Inventory::of_keys(keys, self.starter, self.experimenter),
            None => {
                let arrangement =
                    if lists { ExperimentMode::List { files } } else { ExperimentMode::AsTyped };
                let options = InvocationOptions {
                    experiment: Some(arrangement),
                    ..InvocationOptions::default()
                };
                let results = self
                    .start(InvocationOptions { is_quiet: true, ..options }, &Conditions::default());
                self.restore();
                let results = results?;
                match lists {
                    true => Inventory::of(&results, self.starter, self.experimenter),
                    false => {
                        let keys = results.executions().map(|(_, one)| (*one.key).clone());
                        Inventory::of_keys(keys.collect(), self.starter, self.experimenter)
                    }
                }
            }
        };
        Ok(())
    }

    /// Runs an experiment once, with the `bystanders` after its last step. The results are in the order
    /// in which the tests ran.
    pub fn run(
        &mut self,
        experiment: &Experiment,
        bystanders: &[usize],
    ) -> Result<Results, ExperimentError> {
        let (mut all, all_groups) = (Results::default(), self.inventory.group_names());
        let mut whole = experiment.clone();
        whole.steps.extend(bystanders.iter().copied().map(ExperimentStep::Run));
        let outcome = self.batches(&whole).iter().try_for_each(|Batch { tests, groups }| {
            let options = InvocationOptions {
                only: Some(tests),
                experiment: Some(ExperimentMode::InOrder {
                    groups,
                    all_groups: &all_groups,
                    is_parallel: experiment.conditions.is_parallel,
                    watched: tests.iter().nth_back(bystanders.len()).map(|test| &*test.id),
                }),
                seed: experiment.conditions.shuffle_seed,
                bypasses_cache: true,
                ..InvocationOptions::default()
            };
            all.append(self.start(options, &experiment.conditions)?);
            Ok(())
        });
        self.restore();
        outcome.map(|()| all)
    }

    /// Splits an experiment into one batch for each process. The batch with the watched test comes
    /// last.
    pub(super) fn batches(&self, Experiment { steps, .. }: &Experiment) -> Vec<Batch> {
        let (listed, repeats) = (&self.inventory.tests, self.experimenter.abilities().repeats);
        let mut parts: indexmap::IndexMap<(&str, bool), Vec<ExperimentStep>> = Default::default();
        for (at, &step) in steps.iter().enumerate().rev() {
            let is_repeat = !repeats && at + 1 < steps.len() && Some(&step) == steps.last();
            let process = match step {
                ExperimentStep::Run(test) => &listed[test].process,
                ExperimentStep::Load(group) => &self.inventory.groups[group].process,
            };
            parts.entry((process, is_repeat)).or_default().push(step);
        }
        let batch = |steps: Vec<ExperimentStep>| {
            let (mut tests, mut groups) = (Vec::new(), std::collections::BTreeSet::new());
            for step in steps.into_iter().rev() {
                match step {
                    ExperimentStep::Run(test) => {
                        tests.push(listed[test].selected.clone());
                        groups.extend(listed[test].group);
                    }
                    ExperimentStep::Load(group) => drop(groups.insert(group)),
                }
            }
            // Groups load in their usual order, as they do when a plugin shuffles the tests.
            let groups = groups.into_iter().map(|at| self.inventory.groups[at].name.clone());
            Batch { tests, groups: groups.collect() }
        };
        parts.into_values().rev().map(batch).collect()
    }

    /// Starts one process of the runner, or gives a new plan to a process that is waiting for one.
    pub(super) fn start(
        &mut self,
        options: InvocationOptions,
        conditions: &Conditions,
    ) -> Result<Results, ExperimentError> {
        if self.starter.signals.was_received() {
            return Err(ExperimentError::Interrupted);
        }
        if self.deadline.is_some_and(|deadline| deadline < Instant::now()) {
            return Err(ExperimentError::OutOfTime);
        }
        let is_as_typed = matches!(options.experiment, Some(ExperimentMode::AsTyped));
        let hash_seed = conditions.hash_seed.or(self.usual_hash_seed().filter(|_| !is_as_typed));
        let variables = self.variables_for(&Conditions { hash_seed, ..conditions.clone() });
        let options = InvocationOptions {
            variables: &variables,
            deadline: options.deadline.or(self.deadline),
            may_wait: self.starter.is_quiet && self.experimenter.abilities().waits && !is_as_typed,
            ..options
        };
        self.processes += 1;
        let invocation = while_busy(conditions.is_busy, || match options.may_wait {
            true => {
                let scratch = self.scratch.take().map_or_else(Scratch::new, Ok)?;
                self.starter.run_in(self.scratch.insert(scratch), options)
            }
            false => {
                self.shut_down();
                self.starter.run(options)
            }
        });
        let Invocation { results, end, output, .. } =
            invocation.map_err(ExperimentError::Failed)?;
        self.last_output = output;
        match end {
            ProcessEnd::Exited(_) => Ok(results),
            ProcessEnd::Interrupted => Err(ExperimentError::Interrupted),
            ProcessEnd::TimedOut => Err(ExperimentError::OutOfTime),
        }
    }

    /// The seed that experiments get, if the runner has one and the user has not set it.
    pub(super) fn usual_hash_seed(&self) -> Option<u32> {
        let of_user = self.starter.variable(self.experimenter.abilities().hash_seed?);
        of_user.is_none_or(|seed| seed.parse::<u32>().is_err()).then_some(USUAL_HASH_SEED)
    }

    pub(super) fn variables_for(&self, conditions: &Conditions) -> Vec<(&'static str, String)> {
        let seed = self.experimenter.abilities().hash_seed.zip(conditions.hash_seed);
        let zone = conditions.time_zone.as_ref().map(|zone| ("TZ", zone.to_string()));
        zone.into_iter().chain(seed.map(|(name, seed)| (name, seed.to_string()))).collect()
    }

    fn shut_down(&mut self) {
        self.scratch.iter_mut().for_each(|scratch| scratch.shut_down(&self.starter.signals));
    }

    pub(super) fn restore(&mut self) {
        self.leftovers.iter_mut().for_each(Leftovers::restore);
    }

    /// Lets a waiting runner end, and gives the files that the experiments have changed.
    pub fn close(&mut self) -> ChangedFiles {
        self.shut_down();
        self.restore();
        self.leftovers.take().map(|leftovers| leftovers.changes).unwrap_or_default()
    }
}

impl Drop for ExperimentRunner<'_> {
    fn drop(&mut self) {
        self.close();
    }
}

/// Does `work` while threads of ours keep every core busy.
fn while_busy<T>(is_busy: bool, work: impl FnOnce() -> T) -> T {
    let (cores, is_done) =
        (std::thread::available_parallelism().map_or(1, usize::from), AtomicBool::new(false));
    std::thread::scope(|scope| {
        for _ in 0..usize::from(is_busy) * cores * BUSY_THREADS_A_CORE {
            let spin = || {
                while !is_done.load(Ordering::Relaxed) {
                    std::hint::spin_loop()
                }
            };
            // Where no more threads can be had, the load is only lighter.
            drop(std::thread::Builder::new().spawn_scoped(scope, spin));
        }
        // The scope waits for its threads even after a panic, so they must be stopped first.
        let result = panic::catch_unwind(AssertUnwindSafe(work));
        is_done.store(true, Ordering::Relaxed);
        result.unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic(expected = "the work failed")]
    fn a_panic_stops_the_busy_threads() {
        while_busy(true, || panic!("the work failed"))
    }
}
