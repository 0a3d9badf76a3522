//! What `run`, `investigate` and `verify` do before they start a test.

use std::io::{self, IsTerminal};
use std::path::Path;

use crate::cli::Error;
use crate::disk::Root;
use crate::findings::Test;
use crate::model::{Key, Settings};
use crate::runners::{TestCommand, launchers};
use crate::running::{
    ExperimentError, ExperimentRunner, Signals, TestStarter, TypedCommand, read_project_file,
};

/// Makes the folder in which the command was typed the current one.
pub fn enter_folder_of(typed: &TypedCommand, root: &Root) -> Result<(), Error> {
    let folder = root.join(&typed.folder);
    std::env::set_current_dir(&folder).map_err(|error| {
        Error(format!(
            "{}: the command was typed here, and {error}; give one after --",
            folder.display()
        ))
    })
}

/// Prepares to start `typed`. The current folder must be the one in which it was typed.
pub fn starter_for(
    typed: &TypedCommand,
    root: &Root,
    settings: Settings,
) -> Result<TestStarter, Error> {
    let given = launchers().find(|one| Some(one.name()) == typed.command.runner.as_deref());
    let read = |path: &str| read_project_file(Path::new(path));
    Ok(TestStarter {
        command: TestCommand::parse(&typed.command.words, given, &read),
        root: root.clone(),
        settings,
        timeout: None,
        has_colours: io::stdout().is_terminal()
            && std::env::var_os("NO_COLOR").is_none_or(|it| it.is_empty()),
        is_quiet: false,
        signals: Signals::catch()
            .map_err(|error| Error(format!("Ctrl-C cannot be caught: {error}")))?,
    })
}

/// Asks the runner for its tests, and gives the index of `test` among them.
pub fn list_tests(
    experiment_runner: &mut ExperimentRunner,
    test: &Test,
    known: Option<Vec<Key>>,
) -> Result<usize, ExperimentError> {
    let culprits = test.evidence.cause.iter().flat_map(|cause| &cause.culprits);
    let reported = test.evidence.runs.iter().rev().find_map(|run| run.file);
    let files = test.candidates.iter().map(|at| &*at.path).chain(reported);
    let files = files.chain(culprits.filter_map(|culprit| culprit.path.as_deref()));
    let names = files.map(str::to_owned);
    experiment_runner.list_tests(&Vec::from_iter(names), known)?;
    experiment_runner.inventory.index_of(test.evidence.key).ok_or_else(|| {
        ExperimentError::Failed(match experiment_runner.inventory.tests.is_empty() {
            true => no_test_found(experiment_runner),
            false => "it is gone, or the command leaves it out".to_owned(),
        })
    })
}

/// The message for an empty inventory. The runner's own output usually shows the reason.
pub fn no_test_found(experiment_runner: &ExperimentRunner) -> String {
    format!("the command found no test at all. Its output ends:\n{}", experiment_runner.last_output)
}
