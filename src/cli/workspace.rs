//! The flags that most commands share, and how they lead to a workspace's root, settings and
//! reports.

use std::fmt::Display;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use clap::Args;
use jiff::civil::Date;
use serde_json::{Map, Value};

use super::Error;
use super::loaded::LoadedWorkspace;
use super::output::{Format, Output, print_status};
use super::paths::starting_folder;
use crate::disk::{self, FoundReport, Root, split_glob};
use crate::history::Place;
use crate::model::{SetBy, Settings};
use crate::report::Refusal;
use crate::workspace::{Inputs, ScanOptions, Scanner};

#[derive(Args)]
pub struct WorkspaceOptions {
    /// The project's root folder [default: the nearest folder upward with flakesight.toml or .git,
    /// or else the current one]
    #[arg(long, help_heading = "Workspace", value_name = "DIR")]
    pub root: Option<PathBuf>,
    /// Read test reports from this file, folder or glob, instead of the usual places. May be
    /// repeated
    #[arg(long, help_heading = "Workspace", value_name = "PATH")]
    pub reports: Vec<String>,
    /// The quarantine register, which lists the tests whose failures do not fail CI [default:
    /// quarantine.json]
    #[arg(long, help_heading = "Workspace", value_name = "FILE")]
    register: Option<String>,
    /// Settings that override flakesight.toml, as a JSON object such as '{"history": false}'
    #[arg(long, help_heading = "Workspace", value_name = "JSON", value_parser = settings)]
    settings: Option<Map<String, Value>>,
    /// The root, once it has been found. It must not change when a command moves to another folder.
    #[arg(skip)]
    found_root: OnceLock<Root>,
}

/// The flags of a workspace command that prints text or JSON.
#[derive(Args)]
pub struct CommonOptions {
    /// How to print the result
    #[arg(long, value_enum, default_value = "text")]
    pub format: Format,
    #[command(flatten)]
    pub workspace: WorkspaceOptions,
}

impl CommonOptions {
    /// Returns `text` as one line, or `json` with the schema version added, as `--format` asks.
    pub fn output(&self, text: String, mut json: Value) -> Output {
        json["schemaVersion"] = "1".into();
        match self.format {
            Format::Text => Output::text(text + "\n"),
            Format::Json => Output::json(&json),
        }
    }
}

fn settings(json: &str) -> Result<Map<String, Value>, String> {
    let given =
        serde_json::from_str(json).map_err(|error| format!("it is no JSON object: {error}"))?;
    // As in the editor, a bad setting is only skipped. It must not keep `doctor` from reporting
    // everything else.
    for rejected in Settings::default().apply(&given, SetBy::User) {
        print_status("warning", &format!("in --settings, {}", rejected.message));
    }
    Ok(given)
}

impl WorkspaceOptions {
    pub fn root(&self) -> Result<Root, Error> {
        if let Some(root) = self.found_root.get() {
            return Ok(root.clone());
        }
        let root = self.root.as_deref().map_or_else(|| Root::around(Path::new(".")), Root::open);
        root.inspect(|root| drop(self.found_root.set(root.clone()))).map_err(|error| {
            let folder = self.root.as_deref().unwrap_or(Path::new(".")).display();
            Error(format!(
                "{folder}: cannot be opened as a workspace: {error}; give a folder with --root"
            ))
        })
    }

    /// The folders in which a relative path is looked for, in order. The current folder comes
    /// first, unless `--root` was given.
    fn bases(&self, root: &Root) -> [Root; 2] {
        let here = starting_folder().unwrap_or_else(|| root.clone());
        if self.root.is_some() { [root.clone(), here] } else { [here, root.clone()] }
    }

    pub fn user_settings(&self, root: &Root) -> Map<String, Value> {
        let bases = self.bases(root);
        let resolve = |path: &String| {
            let base = bases
                .iter()
                .find(|base| base.join(split_glob(path).0).exists())
                .unwrap_or(&bases[0]);
            let name = root.name_of(&base.join(path));
            Value::from(if name.is_empty() { "." } else { &name })
        };
        let mut user_settings = self.settings.clone().unwrap_or_default();
        if !self.reports.is_empty() {
            user_settings.insert("reports".to_owned(), self.reports.iter().map(resolve).collect());
        }
        user_settings
            .extend(self.register.as_ref().map(|file| ("register".to_owned(), resolve(file))));
        user_settings
    }

    /// Reads the settings and the register, but no report.
    pub fn inputs(&self, root: &Root) -> Inputs {
        Inputs::read(root, &self.user_settings(root), &Inputs::default())
    }

    /// Finds the reports in a file, folder or glob that the user has named. If there are none, the
    /// error begins with `input`.
    pub fn reports_at(&self, root: &Root, input: &str) -> Result<Vec<FoundReport>, String> {
        let bases = self.bases(root);
        let mut found = bases.iter().map(|base| disk::reports_at(base, input));
        found.find(|found| !found.is_empty()).ok_or_else(|| match Path::new(input).exists() {
            true => no_report_in(input),
            false => format!("{input}: there is no such file or folder"),
        })
    }

    /// Scans the workspace. `as_of` replaces today's date in UTC.
    pub fn load(&self, as_of: Option<Date>) -> Result<LoadedWorkspace, Error> {
        self.scan(as_of, ScanOptions::default())
    }

    pub fn load_read_only(&self) -> Result<LoadedWorkspace, Error> {
        self.scan(None, ScanOptions { is_read_only: true, ..ScanOptions::default() })
    }

    /// Returns a scanner that has not scanned yet, or an error if `--reports` or `--register` is
    /// invalid.
    pub fn scanner(&self, options: ScanOptions) -> Result<Scanner, Error> {
        let root = self.root()?;
        let user_settings = self.user_settings(&root);
        let mut given = Settings::default();
        let rejected = given.apply(&user_settings, SetBy::User);
        let is_flag = |name: &str| {
            (name == "reports" && !self.reports.is_empty())
                || (name == "register" && self.register.is_some())
        };
        if let Some(rejected) = rejected.iter().find(|one| is_flag(&one.path[0])) {
            return Err(Error(format!("--{}", rejected.message)));
        }
        let mut places = given.reports.iter().zip(&self.reports);
        if let Some((_, typed)) = places.find(|(place, _)| !root.join(split_glob(place).0).exists())
        {
            return Err(Error(format!(
                "{typed}: there is no such file or folder; check --reports"
            )));
        }

        Ok(Scanner::new(root, ScanOptions { user_settings, ..options }))
    }

    pub fn scan(
        &self,
        as_of: Option<Date>,
        options: ScanOptions,
    ) -> Result<LoadedWorkspace, Error> {
        Ok(LoadedWorkspace::after_scan(self.scanner(options)?, self.root()?, as_of))
    }
}

pub fn no_report_in(input: impl Display) -> String {
    format!("{input}: there is no JUnit XML report in it")
}

/// Whether a refused file is in another format, and was only found in the folder, glob or archive
/// that `input` names. That is normal, so it is no error.
pub fn is_unrelated_file(input: &str, place: &Place, refusal: &Refusal) -> bool {
    refusal.cause.is_other_format() && (place.member.is_some() || !Path::new(input).is_file())
}
