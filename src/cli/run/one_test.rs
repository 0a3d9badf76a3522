//! `run --test` runs a single test. This finds the command for it, and how the runner can select
//! it.

use super::options::RunOptions;
use super::starting::{enter_folder_of, starter_for, take_inventory};
use crate::cli::Error;
use crate::cli::choose::{Fit, choose};
use crate::cli::output::tell;
use crate::cli::stored_command::{latest_command, tests_of_command};
use crate::model::safe;
use crate::runners::launch::SelectedTest;
use crate::running::{Lab, LabStop, TestStarter, TypedCommand};

/// Prepares to run the test that `wanted` names.
pub fn prepare(
    options: &RunOptions,
    wanted: &str,
) -> Result<(TypedCommand, TestStarter, Option<SelectedTest>), Error> {
    let loaded = options.workspace.load(None)?;
    let test = choose(&loaded, wanted, None, Fit::Part)?.swap_remove(0);
    let typed = options.command_flags.choose(&options.command, &loaded.root, || {
        latest_command(&test, &loaded, options.command_flags.prefer_last)
    })?;
    enter_folder_of(&typed, &loaded.root)?;
    let starter = starter_for(&typed, &loaded.root, loaded.snapshot.facts.settings.clone())?;
    let name = safe::quoted(test.evidence.key.name.trim());
    let shown = safe::label(&safe::shell_words(&typed.command.words));
    let Some(experimenter) = starter.command.launcher.and_then(|it| it.experimenter()) else {
        tell(
            "flakesight",
            &format!("This runner cannot pick {name} out, so all of this runs: {shown}"),
        );
        return Ok((typed, starter, None));
    };

    tell("flakesight", &format!("Running {name} alone, with: {shown}"));
    let mut lab = Lab::new(&starter, experimenter, None, None);
    let found = take_inventory(&mut lab, &test, tests_of_command(&typed, &test, &loaded));
    let selected = found.map(|index| lab.inventory.tests[index].selected.clone());
    lab.close();
    drop(lab);
    match selected {
        Ok(selected) => Ok((typed, starter, Some(selected))),
        Err(LabStop::Failed(why)) => Err(Error(format!("cannot run {name}: {why}"))),
        Err(LabStop::Interrupted | LabStop::OutOfTime) => {
            Err(Error("it was interrupted".to_owned()))
        }
    }
}
