//! `register export`.

use std::path::PathBuf;

use clap::Args;
use jiff::civil::Date;

use crate::cli::Error;
use crate::cli::output::{Format, Output, print_status};
use crate::cli::workspace::WorkspaceOptions;
use crate::disk;
use crate::register::Register;

#[derive(Args)]
pub struct ExportOptions {
    /// Write to this file instead of standard output
    #[arg(long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The date to write in the snapshot [default: today in UTC]
    #[arg(long, value_name = "YYYY-MM-DD")]
    as_of: Option<Date>,
    #[command(flatten)]
    workspace: WorkspaceOptions,
    /// Has no effect, since a snapshot is always JSON
    #[arg(long, value_enum, default_value = "json", hide = true)]
    format: Format,
}

pub fn run(options: &ExportOptions) -> Result<Output, Error> {
    let loaded = options.workspace.load(options.as_of)?;
    loaded.warn_of_store_problem();
    let (snapshot, absent) = (&loaded.snapshot, Register::default());
    let (register, path) = (snapshot.register().unwrap_or(&absent), &snapshot.facts.register_path);
    let shown = loaded.shown_path(path);
    let refuse = |errors: Vec<String>| {
        Error::of_all(&errors.iter().map(|error| format!("{shown}: {error}")).collect::<Vec<_>>())
    };
    if register.is_snapshot {
        return Err(refuse(vec!["it is a snapshot already".to_owned()]));
    }
    if let Some(problem) = register.problems.first() {
        return Err(Error(loaded.problem(path, problem)));
    }
    let export = snapshot.export(register).map_err(refuse)?;
    for gap in &export.gaps {
        print_status("warning", &format!("{gap}, so complete.outcomes is false"));
    }
    let Some(file) = &options.output else { return Ok(Output::text(export.text)) };
    if std::path::absolute(file).is_ok_and(|file| disk::real_path(&file) == loaded.root.join(path))
    {
        return Err(refuse(vec![
            "the snapshot would replace the register; give another --output".to_owned(),
        ]));
    }
    disk::write_all_or_none(&[(file.clone(), export.text)])
        .map_err(|error| Error(format!("cannot write {error}")))?;
    Ok(Output::text(String::new()))
}
