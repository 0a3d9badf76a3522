//! `run --test` runs a single test. This finds the command for it, and how the runner can select
//! it.

use super::options::RunOptions;
use super::starting::{enter_folder_of, list_tests, starter_for};
use crate::cli::Error;
use crate::cli::choose::{MatchMode, choose};
use crate::cli::loaded::LoadedWorkspace;
use crate::cli::output::print_status;
use crate::cli::test_command::{shown_command, tests_of_command};
use crate::model::safe;
use crate::runners::launch::SelectedTest;
use crate::running::{ExperimentError, ExperimentRunner, TestStarter, TypedCommand};

/// Returns the command for the test that `wanted` names, a starter for it, and how to select the test.
/// There is no selection if the runner cannot list its tests, and then the whole command must run.
pub fn prepare(
    options: &RunOptions,
    wanted: &str,
    loaded: &LoadedWorkspace,
) -> Result<(TypedCommand, TestStarter, Option<SelectedTest>), Error> {
    let test = choose(loaded, wanted, None, MatchMode::Substring)?.swap_remove(0);
    let same_test = || Ok(loaded.snapshot.test(test.evidence.test));
    let typed = options.command_flags.command_to_run(&options.command, same_test, loaded)?;
    enter_folder_of(&typed, &loaded.root)?;
    let starter = starter_for(&typed, &loaded.root, loaded.snapshot.facts.settings.clone())?;
    let name = safe::quoted(test.evidence.key.name.trim());
    let shown = shown_command(&typed);
    let Some(experimenter) = starter.command.launcher.and_then(|it| it.experimenter()) else {
        print_status(
            "flakesight",
            &format!("This runner cannot pick {name} out, so all of this runs: {shown}"),
        );
        return Ok((typed, starter, None));
    };

    print_status("flakesight", &format!("Running {name} alone, with: {shown}"));
    let mut experiment_runner = ExperimentRunner::new(&starter, experimenter, None, None);
    let found = list_tests(&mut experiment_runner, &test, tests_of_command(&typed, &test, loaded));
    let selected = found.map(|index| experiment_runner.inventory.tests[index].selected.clone());
    experiment_runner.close();
    drop(experiment_runner);
    match selected {
        Ok(selected) => Ok((typed, starter, Some(selected))),
        Err(ExperimentError::Failed(why)) => Err(Error(format!("cannot run {name}: {why}"))),
        Err(ExperimentError::Interrupted | ExperimentError::OutOfTime) => {
            Err(Error("it was interrupted".to_owned()))
        }
    }
}
