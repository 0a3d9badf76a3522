//! Finds a command for a test among those that this user has typed in this checkout.

use crate::cli::Error;
use crate::cli::workspace::Loaded;
use crate::findings::Test;
use crate::history::{CountedReport, TestRun};
use crate::model::{Key, safe};
use crate::running::TypedCommand;

/// That of the latest run in which the test failed, or else ran.
pub fn latest_command<'a>(
    test: &Test<'a>,
    loaded: &Loaded,
) -> Result<(TypedCommand, TestRun<'a>), Error> {
    let latest_first = || test.evidence.runs.iter().rev();
    let failed = latest_first().filter(|run| run.attempts.outcome().has_failure());
    let found =
        failed.chain(latest_first()).find_map(|run| Some((command_of(run.report, loaded)?, *run)));
    found.ok_or_else(|| {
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
            && command_of(run.report, loaded).is_some_and(|stored| stored.is_like(typed))
    };
    Some(tests_beside(test.evidence.runs.iter().rfind(is_of_it)?, loaded))
}

pub fn tests_beside(run: &TestRun, loaded: &Loaded) -> Vec<Key> {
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
