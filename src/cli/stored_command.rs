//! Finds a command for a test among those that this user has typed in this checkout.

use crate::cli::Error;
use crate::cli::workspace::Loaded;
use crate::findings::Test;
use crate::history::{CountedReport, TestRun};
use crate::model::{Key, safe};
use crate::running::TypedCommand;

/// That of the latest run in which the test failed, or else ran.
///
/// With `prefers_last` it is that of its very latest run, since the user may have mended the command. One that
/// ran fewer tests does not replace it, because it may lack the culprit.
pub fn latest_command(
    test: &Test,
    loaded: &Loaded,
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

/// The tests of the latest whole run of `typed` that had `test`, in their usual order.
pub fn tests_of_command(typed: &TypedCommand, test: &Test, loaded: &Loaded) -> Option<Vec<Key>> {
    let is_of_it = |run: &&TestRun| {
        run.report.run.has_finished == Some(true)
            && command_of(run.report, loaded)
                .is_some_and(|stored| stored.is_like(typed) && !stored.command.is_partial)
    };
    Some(tests_beside(test.evidence.runs.iter().rfind(is_of_it)?, loaded))
}

/// The tests of the latest run that had `test`, and that flakesight had not cut down to a few.
pub fn tests_of_last_run(test: &Test, loaded: &Loaded) -> Vec<Key> {
    let is_whole =
        |run: &&TestRun| command_of(run.report, loaded).is_none_or(|it| !it.command.is_partial);
    test.evidence
        .runs
        .iter()
        .rfind(is_whole)
        .map(|run| tests_beside(run, loaded))
        .unwrap_or_default()
}

fn tests_beside(run: &TestRun, loaded: &Loaded) -> Vec<Key> {
    let (runs, report) = (&loaded.snapshot.facts.runs, run.report);
    report.set.cases.iter().map(|case| runs.key(runs.key_in(report, case)).clone()).collect()
}

fn command_of(report: &CountedReport, loaded: &Loaded) -> Option<TypedCommand> {
    TypedCommand::from_store(
        report.run.command.as_ref()?,
        report.run.folder.as_ref()?,
        &loaded.root,
    )
}
