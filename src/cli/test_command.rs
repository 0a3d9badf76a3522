//! Chooses the command with which to run a test: the one after `--`, or one that this user has run
//! in this checkout before.

use clap::Args;
use clap::builder::PossibleValuesParser;

use crate::cli::Error;
use crate::cli::loaded::LoadedWorkspace;
use crate::findings::Test;
use crate::history::{CountedReport, TestRun};
use crate::model::{Key, safe};
use crate::runners::launchers;
use crate::running::TypedCommand;

/// The flags that go with a test command.
#[derive(Args)]
pub struct CommandFlags {
    /// The test runner, if flakesight cannot recognise it from the command, as with `make test`
    #[arg(long, value_name = "NAME", value_parser = PossibleValuesParser::new(launchers().map(|it| it.name())))]
    pub runner: Option<String>,
    /// Use the command with which the test last ran in this checkout, and COMMAND only if there is
    /// none. `run` accepts this only with --test
    #[arg(long)]
    pub prefer_last: bool,
}

impl CommandFlags {
    /// Chooses the command for `run --test` or `investigate`. `words` are those after `--`. `test` is
    /// called only if a stored command is needed, since a test that has never run cannot be looked up.
    pub fn command_to_run<'a>(
        &self,
        words: &[String],
        test: impl FnOnce() -> Result<Test<'a>, Error>,
        loaded: &LoadedWorkspace,
    ) -> Result<TypedCommand, Error> {
        self.given_or(words, loaded, || latest_command(&test()?, loaded, self.prefer_last))
    }

    /// Chooses the command for `verify`. A fix must be shown with the command that made the test fail,
    /// so a later command never replaces that one.
    pub fn command_to_verify(
        &self,
        words: &[String],
        test: &Test,
        loaded: &LoadedWorkspace,
    ) -> Result<TypedCommand, Error> {
        self.given_or(words, loaded, || {
            let of_cause = test.evidence.cause.and_then(|cause| {
                TypedCommand::from_store(&cause.command, &cause.folder, &loaded.root)
            });
            of_cause.map_or_else(|| latest_command(test, loaded, false), Ok)
        })
    }

    fn given_or(
        &self,
        words: &[String],
        loaded: &LoadedWorkspace,
        stored: impl FnOnce() -> Result<TypedCommand, Error>,
    ) -> Result<TypedCommand, Error> {
        let root = &loaded.root;
        let given = || TypedCommand::new(words.to_vec(), self.runner.clone(), root).signed(root);
        match (words.is_empty(), self.prefer_last) {
            (true, _) => stored(),
            (false, true) => {
                Ok(stored().map_or_else(|_| given(), |last| last.started_as(&given(), root)))
            }
            (false, false) => Ok(given()),
        }
    }
}

/// The command as the user would type it, for a message.
pub fn shown_command(typed: &TypedCommand) -> String {
    safe::label(&safe::shell_words(&typed.command.words))
}

/// Returns the command of the latest run in which the test failed, or else ran.
///
/// With `prefers_last`, the command of the very latest run wins, since the user may have corrected
/// it. It does not win if it ran fewer tests than the failing one, because it may leave out the
/// culprit.
fn latest_command(
    test: &Test,
    loaded: &LoadedWorkspace,
    prefers_last: bool,
) -> Result<TypedCommand, Error> {
    let latest_first = || test.evidence.runs.iter().rev();
    let with_command =
        |run: &TestRun| Some((command_of(run.report, loaded)?, run.report.set.cases.len()));
    let is_whole = |(typed, _): &(TypedCommand, u64)| !typed.command.is_partial;
    let failures = latest_first().filter(|run| run.attempts.outcome().has_failure());
    let failed = failures.filter_map(with_command).find(is_whole);
    let last = latest_first().filter_map(with_command).find(is_whole);
    let found = match (failed, last) {
        (Some(failed), Some(last)) if !prefers_last || last.1 < failed.1 => Some(failed),
        (_, last) => last.or_else(|| latest_first().find_map(with_command)),
    };
    found.map(|(typed, _)| typed).ok_or_else(|| {
        let has_other = test.evidence.cause.is_some() || latest_first().any(|run| run.report.run.command.is_some());
        let why = match has_other {
            true => "the history has a command for it, but not one that you typed in this checkout, so that is not run",
            false => "`flakesight run` has not run it in this checkout",
        };
        let name = safe::quoted(test.evidence.key.name.trim());
        Error(format!("there is no command for {name}: {why}. Give yours after --, as in `-- pytest`"))
    })
}

/// Returns the tests of the latest complete run of `typed` that included `test`, in their usual
/// order.
pub fn tests_of_command(
    typed: &TypedCommand,
    test: &Test,
    loaded: &LoadedWorkspace,
) -> Option<Vec<Key>> {
    let is_of_it = |run: &&TestRun| {
        run.report.run.has_finished == Some(true)
            && command_of(run.report, loaded)
                .is_some_and(|stored| stored.is_like(typed) && !stored.command.is_partial)
    };
    Some(tests_beside(test.evidence.runs.iter().rfind(is_of_it)?, loaded))
}

/// Returns the tests of the latest run that included `test`. Runs that flakesight had limited to a
/// few tests do not count.
pub fn tests_of_last_run(test: &Test, loaded: &LoadedWorkspace) -> Vec<Key> {
    let is_whole =
        |run: &&TestRun| command_of(run.report, loaded).is_none_or(|it| !it.command.is_partial);
    test.evidence
        .runs
        .iter()
        .rfind(is_whole)
        .map(|run| tests_beside(run, loaded))
        .unwrap_or_default()
}

fn tests_beside(run: &TestRun, loaded: &LoadedWorkspace) -> Vec<Key> {
    let (runs, report) = (&loaded.snapshot.facts.runs, run.report);
    report.set.cases.iter().map(|case| runs.key(runs.key_in(report, case)).clone()).collect()
}

fn command_of(report: &CountedReport, loaded: &LoadedWorkspace) -> Option<TypedCommand> {
    TypedCommand::from_store(
        report.run.command.as_ref()?,
        report.run.folder.as_ref()?,
        &loaded.root,
    )
}
