//! `register`: validates, edits and exports the quarantine register.

mod add;
mod export;
mod suggest;
mod upkeep;
mod validate;

use clap::{Args, Subcommand};
use jiff::civil::Date;
use serde_json::{Value, json};

use super::Error;
use super::output::{Format, Output};
use super::workspace::{Loaded, WorkspaceOptions};
use crate::model::Edit;
use crate::register::{self, Register};
use crate::workspace::edit_file;

#[derive(Subcommand)]
pub enum RegisterCommand {
    /// Check a register, and print a report that is safe in a public log
    Validate(validate::ValidateOptions),
    /// Quarantine tests, each with an owner, evidence, an end and a way out
    Add(add::AddOptions),
    /// Give an entry a later end. One that had recovered stands again
    Renew(upkeep::Renew),
    /// Remove an entry, or all that have recovered
    Remove(upkeep::Remove),
    /// List the entries to add and to remove, by the history
    Suggest(suggest::SuggestOptions),
    /// Print the live register as a snapshot, with today's outcomes
    Export(export::ExportOptions),
    /// Print the JSON schema of both forms
    Schema,
}

#[derive(Args)]
struct RegisterOptions {
    /// Act as on this day instead of today
    #[arg(long, value_name = "YYYY-MM-DD")]
    as_of: Option<Date>,
    #[command(flatten)]
    workspace: WorkspaceOptions,
    /// How to print what was done
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
}

#[derive(Args)]
struct End {
    /// How many days from today the entry holds [default: 14]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16), conflicts_with = "until")]
    days: Option<u16>,
    /// Its last day
    #[arg(long, value_name = "YYYY-MM-DD", alias = "expires-on")]
    until: Option<Date>,
}

pub fn run(command: &RegisterCommand) -> Result<Output, Error> {
    match command {
        RegisterCommand::Validate(options) => validate::run(options),
        RegisterCommand::Add(options) => add::run(options),
        RegisterCommand::Renew(options) => upkeep::renew(options),
        RegisterCommand::Remove(options) => upkeep::remove(options),
        RegisterCommand::Suggest(options) => suggest::run(options),
        RegisterCommand::Export(options) => export::run(options),
        RegisterCommand::Schema => {
            Ok(Output::text(include_str!("../../../docs/schemas/quarantine.schema.json").into()))
        }
    }
}

impl RegisterOptions {
    fn load(&self) -> Result<Loaded, Error> {
        let loaded = self.workspace.load(self.as_of)?;
        loaded.warn_of_the_store();
        Ok(loaded)
    }

    fn output(&self, loaded: &Loaded, lines: &[String], entries: Value) -> Output {
        let path = &loaded.snapshot.facts.register_path;
        match self.format {
            Format::Text => Output::text(lines.iter().map(|line| format!("{line}\n")).collect()),
            Format::Json => {
                Output::json(&json!({"schemaVersion": "1", "register": path, "entries": entries}))
            }
        }
    }
}

impl End {
    fn day(&self, loaded: &Loaded) -> Result<Option<Date>, Error> {
        let (snapshot, today) = (&loaded.snapshot, loaded.snapshot.facts.today);
        match self.until.or(self.days.map(|days| snapshot.days_from_today(days.into()))) {
            Some(day) if day < today => {
                Err(Error(format!("--until {day} is before today, {today}")))
            }
            day => Ok(day),
        }
    }
}

/// Makes `edit` to the register as it is by now, which may be later than the scan.
fn change(
    loaded: &Loaded,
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
