//! `register` validates, edits and exports the quarantine register.

mod add;
mod export;
mod renew_remove;
mod suggest;
mod validate;

use clap::{Args, Subcommand};
use jiff::civil::Date;
use serde_json::{Value, json};

use super::Error;
use super::loaded::LoadedWorkspace;
use super::output::{Format, Output};
use super::workspace::WorkspaceOptions;
use crate::model::Edit;
use crate::register::{self, Register};
use crate::workspace::edit_file;

#[derive(Subcommand)]
pub enum RegisterCommand {
    /// Check the register for errors and expired entries
    ///
    /// By default it prints JSON that has no text from the file, so it is safe in a public log. It
    /// writes nothing.
    #[command(after_help = validate::EXIT_CODES)]
    Validate(validate::ValidateOptions),
    /// Quarantine tests, so that their failures do not fail CI
    ///
    /// Each entry gets an owner, a reference to a failure, an expiry date, and the number of passes
    /// in a row that ends it early. The register is created if there is none. Commit it, so that CI
    /// sees the change.
    Add(add::AddOptions),
    /// Extend a quarantine entry
    ///
    /// By default it then expires 14 days from today, unless its date is later already. The passes
    /// so far still count. An entry that had recovered starts again, and excuses failures again.
    Renew(renew_remove::Renew),
    /// Remove a quarantine entry, or all entries whose tests have recovered
    Remove(renew_remove::Remove),
    /// Suggest which tests to quarantine and which entries to remove, from the history
    ///
    /// It also lists the entries that expire soon or have expired. Without --write it changes
    /// nothing.
    Suggest(suggest::SuggestOptions),
    /// Print a snapshot of the register, with a date and its tests' latest outcomes
    ///
    /// A snapshot (schema version 1) can be validated without the history. The command exits 2 if
    /// the register has something that a snapshot cannot express, such as variants or signatures.
    Export(export::ExportOptions),
    /// Print the JSON schema of the register, which also covers its snapshots
    Schema,
}

#[derive(Args)]
struct RegisterOptions {
    /// Use this date instead of today's (UTC)
    #[arg(long, value_name = "YYYY-MM-DD")]
    as_of: Option<Date>,
    #[command(flatten)]
    workspace: WorkspaceOptions,
    /// How to print what was done
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Args)]
struct ExpiryOptions {
    /// Let the entry expire N days from today [default: 14]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16), conflicts_with = "until")]
    days: Option<u16>,
    /// The last day on which the entry excuses failures, instead of --days
    #[arg(long, value_name = "YYYY-MM-DD", alias = "expires-on")]
    until: Option<Date>,
}

pub fn run(command: &RegisterCommand) -> Result<Output, Error> {
    match command {
        RegisterCommand::Validate(options) => validate::run(options),
        RegisterCommand::Add(options) => add::run(options),
        RegisterCommand::Renew(options) => renew_remove::renew(options),
        RegisterCommand::Remove(options) => renew_remove::remove(options),
        RegisterCommand::Suggest(options) => suggest::run(options),
        RegisterCommand::Export(options) => export::run(options),
        RegisterCommand::Schema => {
            Ok(Output::text(include_str!("../../../docs/schemas/quarantine.schema.json").into()))
        }
    }
}

impl RegisterOptions {
    fn load(&self) -> Result<LoadedWorkspace, Error> {
        let loaded = self.workspace.load(self.as_of)?;
        loaded.warn_of_store_problem();
        Ok(loaded)
    }

    fn output(&self, loaded: &LoadedWorkspace, lines: &[String], entries: Value) -> Output {
        let path = &loaded.snapshot.facts.register_path;
        match self.format {
            Format::Text => Output::text(lines.iter().map(|line| format!("{line}\n")).collect()),
            Format::Json => {
                Output::json(&json!({"schemaVersion": "1", "register": path, "entries": entries}))
            }
        }
    }
}

impl ExpiryOptions {
    fn day(&self, loaded: &LoadedWorkspace) -> Result<Option<Date>, Error> {
        let (snapshot, today) = (&loaded.snapshot, loaded.snapshot.facts.today);
        match self.until.or(self.days.map(|days| snapshot.days_from_today(days.into()))) {
            Some(day) if day < today => {
                Err(Error(format!("--until {day} is before today, {today}")))
            }
            day => Ok(day),
        }
    }
}

/// Applies `edit` to the register file. The file is read again, because it may have changed since
/// the scan.
fn change(
    loaded: &LoadedWorkspace,
    edit: impl FnOnce(&Register) -> Result<Edit, String>,
) -> Result<(), Error> {
    let path = &loaded.snapshot.facts.register_path;
    let refused = loaded.snapshot.register().filter(|register| register.text().is_none());
    let changed = match refused.and_then(|register| register.problems.first()) {
        Some(problem) => Err(problem.message.clone()),
        None => edit_file(&loaded.root.join(path), register::MAX_BYTES as u64, |bytes| {
            let register = Register::from_bytes(bytes);
            Ok(register.after(&edit(&register)?))
        }),
    };
    changed.map_err(|why| Error(format!("{} was not changed: {why}", loaded.shown_path(path))))
}
