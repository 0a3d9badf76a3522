//! `history export`, `import` and `forget`.

use std::io::Write;
use std::path::{Path, PathBuf};

use clap::{ArgGroup, Args, Subcommand};
use flate2::Compression;
use flate2::write::GzEncoder;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::Error;
use super::choose::{Fit, choose};
use super::output::{Format, Output, tell};
use super::workspace::CommonOptions;
use crate::disk;
use crate::history::History;
use crate::model::safe;
use crate::model::words::count;
use crate::store::{self, Export};

const MAX_EXPORT_BYTES: u64 = 1024 * 1024 * 1024;

#[derive(Subcommand)]
pub enum HistoryCommand {
    /// Write the runs that count to one file, for CI or another workspace
    Export {
        /// The file to write; it is compressed if its name ends in .gz
        file: PathBuf,
        #[command(flatten)]
        common: CommonOptions,
    },
    /// Merge exports into this workspace's history, in any order
    Import {
        #[arg(required = true, value_name = "FILE")]
        files: Vec<PathBuf>,
        #[command(flatten)]
        common: CommonOptions,
    },
    /// Drop a test's evidence, a run, or everything
    Forget(Forget),
}

#[derive(Args)]
#[command(group(ArgGroup::new("what").required(true).args(["test", "run", "all"])))]
pub struct Forget {
    /// A test, named as for `show`; with it, all that share its definition and fit the name
    test: Option<String>,
    /// The test's suite, where several have a test of that name
    #[arg(long, requires = "test")]
    suite: Option<String>,
    /// A run's id, a report's id, or a path with all the reports that have lain there
    #[arg(long, value_name = "RUN")]
    run: Option<String>,
    /// Every run, also those whose reports are still on disk
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    common: CommonOptions,
}

pub fn run(command: &HistoryCommand) -> Result<Output, Error> {
    match command {
        HistoryCommand::Export { file, common } => export(file, common),
        HistoryCommand::Import { files, common } => import(files, common),
        HistoryCommand::Forget(options) => forget(options),
    }
}

fn export(file: &Path, common: &CommonOptions) -> Result<Output, Error> {
    let loaded = common.workspace.load(None)?;
    loaded.warn_of_gaps();
    let runs = &loaded.snapshot.facts.runs;
    let write = || {
        let mut bytes = store::export(runs).into_bytes();
        if file.extension().is_some_and(|extension| extension == "gz") {
            let mut packed = GzEncoder::new(Vec::new(), Compression::default());
            packed.write_all(&bytes)?;
            bytes = packed.finish()?;
        }
        disk::write_all_or_none(&[(file.to_owned(), bytes)])
    };
    write().map_err(|error| Error(format!("cannot write {error}")))?;
    let (reports, shown) = (runs.parts().len(), safe::line(&file.display().to_string()));
    let text = format!(
        "Exported {} in {} to {shown}.",
        count(runs.count(), "run"),
        count(reports, "report")
    );
    Ok(common.output(text, json!({"runs": runs.count(), "reports": reports})))
}

fn import(files: &[PathBuf], common: &CommonOptions) -> Result<Output, Error> {
    let mut recorder = common.workspace.recorder()?;
    let read = |file| Export::read(&disk::read_unpacked(file, MAX_EXPORT_BYTES)?);
    let (mut errors, mut new, mut known, mut forgotten) = (Vec::new(), 0, 0, 0);
    for file in files {
        let merged = match read(file) {
            Ok(export) => recorder
                .change(|history| export.merge_into(history, Timestamp::now()))
                .map_err(Error)?,
            Err(why) => Err(why),
        };
        match merged {
            Ok(merged) => {
                (new, known, forgotten) =
                    (new + merged.new, known + merged.known, forgotten + merged.forgotten)
            }
            Err(why) => errors.push(format!("{}: {why}", file.display())),
        }
    }
    recorder.notice().iter().for_each(|notice| tell("warning", notice));
    if errors.len() == files.len() {
        return Err(Error::of_all(&errors));
    }
    let others = [(known, "already here"), (forgotten, "forgotten here")]
        .into_iter()
        .filter(|&(number, _)| number > 0);
    let others: String = others.map(|(number, what)| format!("; {number} {what}")).collect();
    let text = format!("Imported {}{others}.", count(new, "report"));
    Ok(common
        .output(text, json!({"imported": new, "known": known, "forgotten": forgotten, "refused": errors.len()}))
        .with_errors(errors))
}

fn forget(options: &Forget) -> Result<Output, Error> {
    let Forget { test, suite, run, common, .. } = options;
    // What is on disk is taken in first, so that it is forgotten too.
    let loaded = common.workspace.load(None)?;
    loaded.warn_of_the_store();
    let mut recorder = common.workspace.recorder()?;
    if let Some(wanted) = test {
        let tests = choose(&loaded, wanted, suite.as_deref(), Fit::Part)?;
        let runs = &loaded.snapshot.facts.runs;
        let keys = runs.all_names(tests.iter().map(|test| test.evidence.identity));
        recorder.change(|history| history.forget_tests(keys)).map_err(Error)?;
        let what = match &tests[..] {
            [only] => safe::line(only.evidence.key.test_id().trim()),
            several => count(several.len(), "test"),
        };
        return Ok(common.output(
            format!("Forgot the evidence of {what}."),
            json!({"tests": tests.len(), "reports": 0}),
        ));
    }

    let as_path = run
        .as_ref()
        .and_then(|run| disk::canonical(Path::new(run)).ok())
        .map(|path| loaded.root.name_of(&path));
    let names = || run.as_deref().into_iter().chain(as_path.as_deref());
    let forget = |history: &mut History| {
        if run.is_none() {
            history.tombstones.tests.clear();
        }
        history
            .forget_runs(|sighting| run.is_none() || names().any(|name| sighting.is_named_by(name)))
    };
    let is_empty = loaded.snapshot.facts.runs.history().is_empty();
    let reports = if is_empty { 0 } else { recorder.change(forget).map_err(Error)? };
    if let (Some(run), 0) = (run, reports) {
        return Err(Error(format!(
            "no run has the id or path {}; `flakesight show TEST --format json` lists a test's runs",
            safe::quoted(run)
        )));
    }
    Ok(common.output(
        format!("Forgot {}.", count(reports, "report")),
        json!({"tests": 0, "reports": reports}),
    ))
}

impl CommonOptions {
    fn output(&self, text: String, mut json: Value) -> Output {
        json["schemaVersion"] = "1".into();
        match self.format {
            Format::Text => Output::text(text + "\n"),
            Format::Json => Output::json(&json),
        }
    }
}
