//! `investigate` and `verify`, and what they share: the test, the command and the progress line.

mod investigate;
mod progress;
mod verify;

use std::time::{Duration, Instant};

use clap::Args;

pub use investigate::{INVESTIGATE_EXIT_CODES, investigate};
pub use verify::{VERIFY_COMMAND_HELP, VERIFY_EXIT_CODES, verify};

use super::Error;
use super::choose::{MatchMode, choose};
use super::loaded::LoadedWorkspace;
use super::output::print_status;
use super::run::{enter_folder_of, parse_duration, starter_for};
use super::test_command::{CommandFlags, shown_command};
use super::workspace::CommonOptions;
use crate::disk::{ChangedFiles, Handling};
use crate::history::{Diagnosis, TestId};
use crate::model::safe;
use crate::model::words::count;
use crate::running::{ExperimentError, TestStarter, TypedCommand};

const MOST_FILES_NAMED: usize = 10;

#[derive(Args)]
pub struct ExperimentOptions {
    /// The test: its id, its name, a part of either, the FILE:LINE of its definition, or its
    /// runner's id for it
    test: String,
    /// The test's suite, if several suites have a test of that name
    #[arg(long)]
    suite: Option<String>,
    /// Stop after this much time, such as 90s or 10m
    #[arg(long, value_name = "DURATION", default_value = "5m", value_parser = parse_duration)]
    budget: Duration,
    #[command(flatten)]
    command_flags: CommandFlags,
    /// Your usual test command [default: that of the latest `flakesight run` in this checkout in
    /// which the test failed. If it never failed, the latest that ran it]
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
    #[command(flatten)]
    common: CommonOptions,
}

impl ExperimentOptions {
    /// The budget is capped at a year, because adding a huge one to an `Instant` would panic.
    fn deadline(&self, start: Instant) -> Instant {
        start + self.budget.min(Duration::from_hours(24 * 365))
    }

    /// Returns the test that the user named. If the name stands for several sets of parameters, it
    /// picks the most troublesome one and says so.
    fn chosen_test(&self, loaded: &LoadedWorkspace) -> Result<TestId, Error> {
        let mut tests = choose(loaded, &self.test, self.suite.as_deref(), MatchMode::Substring)?;
        tests.sort_by_key(|test| {
            test.evidence.cause.is_none() && test.evidence.counts.failures() == 0
        });
        if tests.len() > 1 {
            let name = safe::quoted(tests[0].evidence.key.name.trim());
            print_status(
                "note",
                &format!(
                    "{} share that definition, and this is about {name}",
                    count(tests.len(), "test")
                ),
            );
        }
        Ok(tests[0].evidence.test)
    }

    /// Prepares to start `typed`, and changes the current folder to the one in which it was typed.
    fn starter(
        &self,
        typed: &TypedCommand,
        loaded: &LoadedWorkspace,
    ) -> Result<TestStarter, Error> {
        enter_folder_of(typed, &loaded.root)?;
        let settings = loaded.snapshot.facts.settings.clone();
        Ok(TestStarter {
            is_quiet: true,
            has_colours: false,
            ..starter_for(typed, &loaded.root, settings)?
        })
    }
}

/// Says which command is about to run, and warns against editing the checkout meanwhile.
fn announce(what: &str, typed: &TypedCommand) {
    print_status("flakesight", &format!("{what} with: {}", shown_command(typed)));
    print_status(
        "flakesight",
        "The tests run in this checkout, so do not edit it meanwhile. Files that they write are moved away after each run.",
    );
}

/// Stores each test's new diagnosis in place of its earlier ones. `what` names them in the warning if
/// that fails.
fn store_diagnoses(all: Vec<(TestId, Diagnosis)>, what: &str, loaded: &mut LoadedWorkspace) {
    let (tests, diagnoses): (Vec<_>, Vec<_>) = all.into_iter().unzip();
    let outdated = loaded.snapshot.facts.runs.all_names(tests.into_iter());
    if !diagnoses.is_empty()
        && let Err(why) = loaded.scanner.store_diagnoses(&diagnoses, &outdated)
    {
        print_status("warning", &format!("{what} is not stored: {why}"));
    }
}

fn why_stopped(stop: &ExperimentError, budget: Duration) -> String {
    match stop {
        ExperimentError::OutOfTime => {
            let budget = jiff::SignedDuration::try_from(budget).unwrap_or_default();
            format!("the budget of {budget:#} ran out; give a longer --budget")
        }
        ExperimentError::Interrupted => "it was interrupted".to_owned(),
        ExperimentError::Failed(why) => why.clone(),
    }
}

fn report_changed_files(changed: &ChangedFiles, loaded: &LoadedWorkspace) {
    let kept_in = loaded.shown_path(&changed.kept_in);
    let sentences = [
        (Handling::MovedAway, format!("made these files, which are now in {kept_in}")),
        (
            Handling::PutBack,
            format!("changed these files, which were put back; the changed ones are in {kept_in}"),
        ),
        (
            Handling::LeftChanged,
            "changed these files, or you did, and they were left as they are".to_owned(),
        ),
    ];
    for (handling, sentence) in sentences {
        let files = changed.files.iter().filter(|&(_, own)| *own == handling);
        let mut names = Vec::from_iter(files.map(|(name, _)| loaded.shown_path(name)));
        if names.len() > MOST_FILES_NAMED {
            let more = names.drain(MOST_FILES_NAMED..).count();
            names.push(format!("and {more} more, which --format json lists"));
        }
        if !names.is_empty() {
            print_status("note", &format!("the tests {sentence}:\n  {}", names.join("\n  ")));
        }
    }
    if changed.is_unwatched {
        print_status(
            "warning",
            "the checkout has too many files to watch, so what the tests wrote was not undone",
        );
    }
}
