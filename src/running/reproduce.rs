//! Writes an experiment as one line for a POSIX shell.

use std::time::{Duration, Instant};

use super::experiment_runner::{Batch, ExperimentRunner};
use super::starter::InvocationOptions;
use super::typed_command::TypedCommand;
use crate::experiments::{Experiment, ExperimentStep};
use crate::history::Conditions;
use crate::model::safe::shell_word;
use crate::report::Outcome;
use crate::runners::launch::ExperimentMode;

/// The time limit for trying a command before it is shown. If its arguments are wrong for the project,
/// it may run the whole suite.
const LONGEST_CHECK: Duration = Duration::from_secs(30);

impl ExperimentRunner<'_> {
    /// The command line that repeats an experiment. It uses the runner's own flags if a trial run shows
    /// that they do the same, and otherwise `flakesight run --only`. `always_fails` says whether the
    /// test must also fail in that trial.
    pub(super) fn reproduction(
        &mut self,
        experiment: &Experiment,
        always_fails: bool,
        typed: &TypedCommand,
    ) -> String {
        let has_our_reporter = self.experimenter.abilities().lists;
        let has_loads = experiment.steps.iter().any(|step| matches!(step, ExperimentStep::Load(_)));
        if experiment.conditions.is_busy || (has_our_reporter && has_loads) {
            return self.reproduction_by_run(experiment, typed);
        }
        let batches = self.batches(experiment);
        let arguments =
            Vec::from_iter(batches.iter().map(|batch| self.own_arguments(batch, experiment)));
        // A runner without our reporter needs no trial, because the experiments gave it exactly these
        // arguments.
        if has_our_reporter
            && !self.reproduces_experiment(&batches, &arguments, experiment, always_fails)
        {
            return self.reproduction_by_run(experiment, typed);
        }
        let command = &self.starter.command;
        let line = |arguments: &Vec<String>| {
            self.shell_line(&experiment.conditions, &command.with_arguments(arguments))
        };
        typed.in_its_folder(Vec::from_iter(arguments.iter().map(line)).join("; "))
    }

    /// The `flakesight run --only` command that repeats an experiment. It needs no trial, because it
    /// runs the tests through the same code as the experiment did.
    pub(super) fn reproduction_by_run(
        &self,
        experiment: &Experiment,
        typed: &TypedCommand,
    ) -> String {
        let (inventory, conditions) = (&self.inventory, &experiment.conditions);
        let mut words = vec!["flakesight".to_owned(), "run".to_owned()];
        for &step in &experiment.steps {
            words.extend(match step {
                ExperimentStep::Run(test) => {
                    ["--only".into(), inventory.tests[test].runner_id.clone()]
                }
                ExperimentStep::Load(at) => {
                    let group = &inventory.groups[at];
                    ["--load".into(), group.path.as_deref().unwrap_or(&group.name).to_owned()]
                }
            });
        }
        words.extend(conditions.is_busy.then(|| "--busy".to_owned()));
        words.extend(conditions.shuffle_seed.map(|seed| format!("--seed={seed}")));
        words.extend(typed.command.runner.as_ref().map(|name| format!("--runner={name}")));
        words.push("--".to_owned());
        let command = &self.starter.command;
        words.extend(command.with_arguments(&command.arguments));
        typed.in_its_folder(self.shell_line(conditions, &words))
    }

    /// Quotes `words` for the shell, after the variables that the user typed and those of `conditions`.
    fn shell_line(&self, conditions: &Conditions, words: &[String]) -> String {
        let typed =
            self.starter.command.variables.iter().map(|(name, value)| (&**name, value.clone()));
        let variables = typed.chain(self.variables_for(conditions));
        let assignments = variables.map(|(name, value)| format!("{name}={}", shell_word(&value)));
        Vec::from_iter(assignments.chain(words.iter().map(|word| shell_word(word)))).join(" ")
    }

    fn own_arguments(
        &self,
        Batch { tests, groups }: &Batch,
        experiment: &Experiment,
    ) -> Vec<String> {
        let (all_groups, is_parallel) =
            (&self.inventory.group_names(), experiment.conditions.is_parallel);
        let options = InvocationOptions {
            only: Some(tests),
            experiment: Some(ExperimentMode::InOrder {
                groups,
                all_groups,
                is_parallel,
                watched: None,
            }),
            seed: experiment.conditions.shuffle_seed,
            ..InvocationOptions::default()
        };
        self.starter.with_request(options, "", |request| self.experimenter.own_arguments(request))
    }

    fn reproduces_experiment(
        &mut self,
        batches: &[Batch],
        arguments: &[Vec<String>],
        experiment: &Experiment,
        always_fails: bool,
    ) -> bool {
        let soon = Instant::now() + LONGEST_CHECK;
        let mut has_failed = false;
        let has_same_order = batches.iter().zip(arguments).all(|(batch, arguments)| {
            let options = InvocationOptions {
                arguments: Some(arguments),
                experiment: Some(ExperimentMode::AsTyped),
                deadline: Some(self.deadline.map_or(soon, |deadline| deadline.min(soon))),
                ..InvocationOptions::default()
            };
            let Ok(mut results) = self.start(options, &experiment.conditions) else { return false };
            results.retain(|_, one| one.attempts.outcome() != Outcome::Skipped);
            has_failed = results
                .executions()
                .last()
                .is_some_and(|(_, one)| one.attempts.outcome().has_failure());
            !results.is_incomplete()
                && results.executions().map(|(id, _)| id).eq(batch.tests.iter().map(|it| &*it.id))
        });
        self.restore();
        has_same_order && (has_failed || !always_fails)
    }
}

impl TypedCommand {
    fn in_its_folder(&self, line: String) -> String {
        match &*self.folder {
            "" => line,
            folder if line.contains("; ") => format!("cd {} && {{ {line}; }}", shell_word(folder)),
            folder => format!("cd {} && {line}", shell_word(folder)),
        }
    }
}
