//! `history export`, `import` and `forget`.

use std::cell::RefCell;
use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args, Subcommand};
use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use serde_json::json;

use super::Error;
use super::choose::{MatchMode, choose};
use super::output::{Output, print_status};
use super::workspace::CommonOptions;
use crate::disk;
use crate::model::safe;
use crate::model::words::count;
use crate::store::{Exported, Import};
use crate::workspace::{Added, ScanOptions};

const MAX_EXPORT_BYTES: u64 = 1024 * 1024 * 1024;

#[derive(Subcommand)]
pub enum HistoryCommand {
    /// Write the history to one file, which `history import` can read elsewhere
    Export {
        /// The file to write. It is compressed if its name ends in .gz
        file: PathBuf,
        /// Export only the reports of the CI run with this id
        #[arg(long, value_name = "ID")]
        run: Option<String>,
        #[command(flatten)]
        common: CommonOptions,
    },
    /// Add the runs from exported files to this workspace's history
    ///
    /// The order of the files does not matter, and importing one twice changes nothing. If one
    /// cannot be read, the others are still imported and the exit code is 2.
    Import {
        /// Files that `history export` has written
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        #[command(flatten)]
        common: CommonOptions,
    },
    /// Remove a test, a run or everything from the history
    ///
    /// The text of the failures is removed too. Your report files are not changed, but no scan,
    /// import or sync brings back what you have forgotten.
    Forget(Forget),
}

#[derive(Args)]
#[command(group(ArgGroup::new("what").required(true).args(["test", "run", "all"])))]
pub struct Forget {
    /// The test to forget: its id, its name, a part of either, or the FILE:LINE of its definition.
    /// A name without parameters stands for all of the test's parameters
    test: Option<String>,
    /// The test's suite, if several suites have a test of that name
    #[arg(long, requires = "test")]
    suite: Option<String>,
    /// Forget the reports with this run id or report id, or every report that has been at this path
    #[arg(long, value_name = "RUN")]
    run: Option<String>,
    /// Forget every run, even those whose reports are still on disk
    #[arg(long)]
    all: bool,
    /// Forget it for the whole team. Your next `sync` removes it from the remote, and each
    /// teammate's next `sync` removes it from their history
    #[arg(long)]
    team: bool,
    #[command(flatten)]
    common: CommonOptions,
}

pub fn run(command: &HistoryCommand) -> Result<Output, Error> {
    match command {
        HistoryCommand::Export { file, run, common } => export(file, run.as_deref(), common),
        HistoryCommand::Import { files, common } => import(files, common),
        HistoryCommand::Forget(options) => forget(options),
    }
}

fn export(file: &Path, run: Option<&str>, common: &CommonOptions) -> Result<Output, Error> {
    let mut loaded = common.workspace.load(None)?;
    loaded.warn_of_missing_data();
    let Exported { text, runs, reports, incomplete } = loaded.scanner.export(run).map_err(Error)?;
    if incomplete > 0 && run.is_none() {
        let advice = "`flakesight sync --full` takes those";
        let left_out = count(incomplete, "report");
        print_status(
            "warning",
            &format!("left out {left_out} that sync took without the details; {advice}"),
        );
    }
    let mut bytes = text.into_bytes();
    let write = || {
        if file.extension().is_some_and(|extension| extension == "gz") {
            let mut packed = GzEncoder::new(Vec::new(), Compression::default());
            packed.write_all(&bytes)?;
            bytes = packed.finish()?;
        }
        disk::write_all_or_none(&[(file.to_owned(), bytes)])
    };
    write().map_err(|error| Error(format!("cannot write {error}")))?;
    let shown = safe::line(&file.display().to_string());
    let text =
        format!("Exported {} in {} to {shown}.", count(runs, "run"), count(reports, "report"));
    Ok(common.output(text, json!({"runs": runs, "reports": reports})))
}

fn import(files: &[PathBuf], common: &CommonOptions) -> Result<Output, Error> {
    let (mut scanner, errors) =
        (common.workspace.scanner(ScanOptions::default())?, RefCell::new(Vec::new()));
    let read = |file: &PathBuf| {
        let read = disk::read_unpacked(file, MAX_EXPORT_BYTES)
            .and_then(|bytes| Import::read(&bytes, Timestamp::now()));
        read.map_err(|why| errors.borrow_mut().push(format!("{}: {why}", file.display()))).ok()
    };
    let imports = || {
        errors.borrow_mut().clear();
        files.iter().filter_map(read)
    };
    let (added, errors) = (scanner.import(imports).map_err(Error)?, errors.take());
    scanner.notice().iter().for_each(|notice| print_status("warning", notice));
    if errors.len() == files.len() {
        return Err(Error::of_all(&errors));
    }
    let others = [(added.known, "already here"), (added.forgotten, "forgotten here")];
    let others = others.into_iter().filter(|&(number, _)| number > 0);
    let others: String = others.map(|(number, what)| format!("; {number} {what}")).collect();
    let text = format!("Imported {}{others}.{}", count(added.new, "report"), too_old(&added));
    let json = json!({
        "imported": added.new, "known": added.known, "forgotten": added.forgotten,
        "tooOld": added.too_old, "refused": errors.len(),
    });
    Ok(common.output(text, json).with_errors(errors))
}

/// A sentence to append to the result, if some reports were so old that they were pruned at once.
pub fn too_old(added: &Added) -> String {
    match added.too_old {
        0 => String::new(),
        old => format!(
            " Left out {} older than the history goes back; raise thresholds.retention in flakesight.toml to keep such runs.",
            count(old, "report")
        ),
    }
}

fn forget(options: &Forget) -> Result<Output, Error> {
    let Forget { test, suite, run, team, common, .. } = options;
    let next = if *team { " `flakesight sync` now makes the team forget it too." } else { "" };
    // Loading stores the reports that are on disk, so that those are forgotten too.
    let mut loaded = common.workspace.load(None)?;
    loaded.warn_of_store_problem();
    if let Some(wanted) = test {
        let tests = choose(&loaded, wanted, suite.as_deref(), MatchMode::Substring)?;
        let keys =
            loaded.snapshot.facts.runs.all_names(tests.iter().map(|test| test.evidence.test));
        let what = match &tests[..] {
            [only] => safe::line(only.evidence.key.test_id().trim()),
            several => count(several.len(), "test"),
        };
        let json = json!({"tests": tests.len(), "reports": 0});
        loaded.scanner.forget_tests(&keys, *team).map_err(Error)?;
        return Ok(common.output(format!("Forgot the evidence of {what}.{next}"), json));
    }

    let as_path = run.as_ref().and_then(|run| disk::canonical(Path::new(run)).ok());
    let as_path = as_path.map(|path| loaded.root.name_of(&path));
    let names = run.as_deref().map(|run| [run, as_path.as_deref().unwrap_or(run)]);
    let reports =
        loaded.scanner.forget_runs(names.as_ref().map(|names| &names[..]), *team).map_err(Error)?;
    if let (Some(run), 0) = (run, reports) {
        return Err(Error(format!(
            "no run has the id or path {}; `flakesight show TEST --format json` lists a test's runs",
            safe::quoted(run)
        )));
    }
    Ok(common.output(
        format!("Forgot {}.{next}", count(reports, "report")),
        json!({"tests": 0, "reports": reports}),
    ))
}
