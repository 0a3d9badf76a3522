//! `identity` shows and corrects which keys belong to one test, as after a rename.

mod log;
mod overrides;

use clap::Subcommand;

use super::Error;
use super::loaded::LoadedWorkspace;
use super::output::Output;
use super::workspace::CommonOptions;
use crate::model::SETTINGS_FILE;
use crate::workspace::{MAX_SETTINGS_BYTES, edit_file};

#[derive(Subcommand)]
pub enum IdentityCommand {
    /// List the renames and moves that were detected, each with its confidence and reason
    Log(log::Log),
    /// Declare that two names are the same test, so that it keeps its history
    ///
    /// The decision is saved in flakesight.toml, so commit that file. It is refused if one report
    /// has both names.
    Merge(overrides::Merge),
    /// Undo a wrong match, so that a test and its supposed earlier name have separate histories
    ///
    /// The decision is saved in flakesight.toml, so commit that file.
    Split(overrides::Split),
    /// Read all test sources again, redo the matching for the whole history, and print what changes
    Backfill(log::Backfill),
}

pub fn run(command: &IdentityCommand) -> Result<Output, Error> {
    match command {
        IdentityCommand::Log(options) => log::log(options),
        IdentityCommand::Merge(options) => overrides::merge(options),
        IdentityCommand::Split(options) => overrides::split(options),
        IdentityCommand::Backfill(options) => log::backfill(options),
    }
}

fn change_settings(
    loaded: &LoadedWorkspace,
    change: impl FnOnce(&str) -> Result<String, String>,
) -> Result<(), Error> {
    let path = crate::disk::real_path(&loaded.root.join(SETTINGS_FILE));
    let changed = match loaded.snapshot.facts.settings_text {
        None => Err("it cannot be read, as `flakesight check` explains".to_owned()),
        Some(_) => edit_file(&path, MAX_SETTINGS_BYTES, |bytes| {
            let text =
                change(str::from_utf8(bytes).map_err(|_| "it is not UTF-8; save it as UTF-8")?)?;
            let fits = text.len() as u64 <= MAX_SETTINGS_BYTES;
            fits.then_some(text)
                .ok_or(format!("it would exceed the limit of {MAX_SETTINGS_BYTES} bytes"))
        }),
    };
    changed.map_err(|why| {
        Error(format!("{} was not changed: {why}", loaded.shown_path(SETTINGS_FILE)))
    })
}
