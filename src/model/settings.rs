//! The settings and their validation, which is the same for the settings file, flags and editors.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use super::safe::quoted;
use super::words::suggestion;
use super::{Code, Override, Severity, Trunk, overrides};

/// The allowed values of `thresholds.identity`.
pub const CONFIDENCES: std::ops::RangeInclusive<f64> = 0.5..=1.0;

/// globset panics on a pattern that is too long to compile.
pub const MAX_GLOB_BYTES: usize = 4096;

/// The most entries in `reports`. Each may cost a walk through the workspace.
const MAX_PLACES: usize = 1000;

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// Files, folders or globs. If there are none, reports are looked for in the usual places.
    pub reports: Vec<String>,
    /// Whether `reports` came from the user, so that they may lead out of the workspace.
    pub reports_set_by: SetBy,
    pub register: Option<String>,
    pub register_set_by: SetBy,
    /// Whether runs are stored, so that an overwritten report stays as an earlier run.
    pub history: bool,
    /// Whether to look for changes on a timer, for drives that send no events.
    pub poll: bool,
    pub trunk: Trunk,
    /// How many of a test's latest runs are its evidence.
    pub window: usize,
    /// A run whose report file is gone is pruned once it is this many days older than the newest
    /// run.
    pub retention: usize,
    /// A register entry gets `quarantine-expiring` this many days before it expires.
    pub expiring: usize,
    /// The least confidence at which a test's history follows it to another key.
    pub identity_threshold: f64,
    pub merges: Vec<Override>,
    pub splits: Vec<Override>,
    /// `None` turns a code off.
    severities: BTreeMap<Code, Option<Severity>>,
}

/// Who gave a setting. Anyone can write a workspace's files, so their paths stay inside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SetBy {
    Workspace,
    User,
}

/// A setting that was not applied.
#[derive(Debug, PartialEq, Eq)]
pub struct Rejected {
    /// The keys and list indexes that lead to it.
    pub path: Vec<String>,
    pub code: Code,
    pub message: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            reports: Vec::new(),
            reports_set_by: SetBy::Workspace,
            register: None,
            register_set_by: SetBy::Workspace,
            history: true,
            poll: false,
            trunk: Trunk::default(),
            window: 500,
            retention: 90,
            expiring: 7,
            identity_threshold: 0.8,
            merges: Vec::new(),
            splits: Vec::new(),
            severities: BTreeMap::new(),
        }
    }
}

impl Settings {
    pub const KEYS: &[&str] =
        &["reports", "register", "history", "poll", "trunk", "thresholds", "severity", "identity"];

    /// The severity to show a finding with, if any. `usual` holds unless the code is configured.
    pub fn severity(&self, code: Code, usual: Severity) -> Option<Severity> {
        self.severities.get(&code).copied().unwrap_or(Some(usual))
    }

    /// Applies each valid setting in `given`, and returns the invalid ones.
    pub fn apply(&mut self, given: &Map<String, Value>, set_by: SetBy) -> Vec<Rejected> {
        let mut rejected = Rejections::default();
        for (key, value) in present(given) {
            match key {
                "reports" => self.set_reports(value, set_by, &mut rejected),
                // Editors send an empty string for a path that was never set.
                "register" if value == "" && set_by == SetBy::User => {}
                "register" => {
                    if let Some(path) = rejected.check(&[key], path(value, set_by)) {
                        (self.register, self.register_set_by) = (Some(path), set_by);
                    }
                }
                "history" => rejected.set(&mut self.history, &[key], switch(value)),
                "poll" => rejected.set(&mut self.poll, &[key], switch(value)),
                "trunk" => rejected.set(&mut self.trunk, &[key], trunk(value)),
                "thresholds" => self.set_thresholds(value, &mut rejected),
                "severity" => self.set_severities(value, &mut rejected),
                "identity" => self.set_overrides(value, &mut rejected),
                _ => rejected.unknown(&[key], "a setting", Self::KEYS),
            }
        }
        rejected.0
    }

    fn set_reports(&mut self, value: &Value, set_by: SetBy, rejected: &mut Rejections) {
        let places: Vec<String> = match value.as_array() {
            Some(items) if items.len() > MAX_PLACES => {
                let why = format!("has more than the limit of {MAX_PLACES} places; use a glob");
                rejected.check(&["reports"], Err(why)).unwrap_or_default()
            }
            Some(items) => (items.iter().enumerate())
                .filter_map(|(at, item)| {
                    rejected.check(&["reports", &at.to_string()], place(item, set_by))
                })
                .collect(),
            None => rejected.check(&["reports"], place(value, set_by)).into_iter().collect(),
        };
        if !places.is_empty() {
            (self.reports, self.reports_set_by) = (places, set_by);
        }
    }

    fn set_thresholds(&mut self, value: &Value, rejected: &mut Rejections) {
        let Some(table) = rejected.check(&["thresholds"], table(value)) else { return };
        for (key, value) in present(table) {
            let at = ["thresholds", key];
            match key {
                "window" => rejected.set(&mut self.window, &at, number(value, 2, 100_000)),
                "retention" => rejected.set(&mut self.retention, &at, number(value, 1, 36_500)),
                "expiring" => rejected.set(&mut self.expiring, &at, number(value, 0, 365)),
                "identity" => rejected.set(&mut self.identity_threshold, &at, confidence(value)),
                _ => rejected.unknown(
                    &at,
                    "a threshold",
                    &["window", "retention", "expiring", "identity"],
                ),
            }
        }
    }

    fn set_overrides(&mut self, value: &Value, rejected: &mut Rejections) {
        const FORM: &str = "must have old and new, each with a suite, a classname and a name";
        let Some(table) = rejected.check(&["identity"], table(value)) else { return };
        if table.get("version").is_some_and(|version| version != overrides::VERSION) {
            let why =
                format!("must be {}; a later one needs a newer flakesight", overrides::VERSION);
            rejected.check::<()>(&["identity", "version"], Err(why));
            return;
        }
        for (key, value) in present(table) {
            let known = match key {
                "version" => continue,
                "merge" => &mut self.merges,
                "split" => &mut self.splits,
                _ => {
                    rejected.unknown(
                        &["identity", key],
                        "a setting",
                        &["version", "merge", "split"],
                    );
                    continue;
                }
            };
            let items = value.as_array().ok_or_else(|| "must be a list of tables".to_owned());
            for (at, item) in
                rejected.check(&["identity", key], items).into_iter().flatten().enumerate()
            {
                let read = serde_json::from_value(item.clone()).map_err(|_| FORM.to_owned());
                known.extend(rejected.check::<Override>(&["identity", key, &at.to_string()], read));
            }
        }
    }

    fn set_severities(&mut self, value: &Value, rejected: &mut Rejections) {
        let Some(table) = rejected.check(&["severity"], table(value)) else { return };
        for (key, value) in present(table) {
            let at = ["severity", key];
            let Some(&code) = Code::ALL.iter().find(|code| code.as_str() == key) else {
                let known: Vec<&str> = Code::ALL.iter().map(|code| code.as_str()).collect();
                rejected.unknown(&at, "a diagnostic code", &known);
                continue;
            };
            if let Some(severity) = rejected.check(&at, severity(value)) {
                self.severities.insert(code, severity);
            }
        }
    }
}

#[derive(Default)]
struct Rejections(Vec<Rejected>);

impl Rejections {
    fn check<T>(&mut self, path: &[&str], value: Result<T, String>) -> Option<T> {
        let name: Vec<&str> =
            path.iter().copied().filter(|part| part.parse::<usize>().is_err()).collect();
        let message = |why| format!("{} {why}", name.join("."));
        value.map_err(|why| self.push(path, Code::BadSetting, message(why))).ok()
    }

    fn set<T>(&mut self, setting: &mut T, path: &[&str], value: Result<T, String>) {
        if let Some(value) = self.check(path, value) {
            *setting = value;
        }
    }

    fn unknown(&mut self, path: &[&str], what: &str, known: &[&str]) {
        let key = path.last().copied().unwrap_or_default();
        let message = format!("{} is not {what}{}", quoted(key), suggestion(key, known));
        self.push(path, Code::UnknownSetting, message);
    }

    fn push(&mut self, path: &[&str], code: Code, message: String) {
        let path = path.iter().map(|part| (*part).to_owned()).collect();
        self.0.push(Rejected { path, code, message });
    }
}

/// Editors send `null` for a setting that was never given.
fn present(table: &Map<String, Value>) -> impl Iterator<Item = (&str, &Value)> {
    table.iter().filter(|(_, value)| !value.is_null()).map(|(key, value)| (key.as_str(), value))
}

fn table(value: &Value) -> Result<&Map<String, Value>, String> {
    value.as_object().ok_or_else(|| "must be a table of names and values".to_owned())
}

fn switch(value: &Value) -> Result<bool, String> {
    value.as_bool().ok_or_else(|| "must be true or false".to_owned())
}

fn trunk(value: &Value) -> Result<Trunk, String> {
    let given = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
    let name = |one: &Value| Some(one.as_str().filter(|name| !name.is_empty())?.to_owned());
    match given.iter().map(name).collect::<Option<Vec<String>>>() {
        Some(names) if names.is_empty() => Ok(Trunk::default()),
        Some(names) => Ok(Trunk(names)),
        None => Err("must be the name of a branch in quotes, or a list of them".to_owned()),
    }
}

fn number(value: &Value, least: u64, most: u64) -> Result<usize, String> {
    match value.as_u64() {
        Some(number) if (least..=most).contains(&number) => Ok(number as usize),
        _ => Err(format!("must be a whole number from {least} to {most}")),
    }
}

fn confidence(value: &Value) -> Result<f64, String> {
    let confidence = value.as_f64().filter(|number| CONFIDENCES.contains(number));
    confidence.ok_or_else(|| "must be a number from 0.5 to 1".to_owned())
}

fn severity(value: &Value) -> Result<Option<Severity>, String> {
    match Severity::ALL.into_iter().find(|severity| value == severity.as_str()) {
        Some(severity) => Ok(Some(severity)),
        None if value == "off" => Ok(None),
        None => Err(r#"must be "error", "warning", "information", "hint" or "off""#.to_owned()),
    }
}

fn place(value: &Value, set_by: SetBy) -> Result<String, String> {
    let place = path(value, set_by)?;
    if place.len() > MAX_GLOB_BYTES {
        return Err(format!("has a place that is longer than the limit of {MAX_GLOB_BYTES} bytes"));
    }
    match globset::Glob::new(&place) {
        Ok(_) => Ok(place),
        Err(error) => Err(format!("has {}, which is no glob: {}", quoted(&place), error.kind())),
    }
}

fn path(value: &Value, set_by: SetBy) -> Result<String, String> {
    let Some(given) = value.as_str().filter(|path| !path.is_empty()) else {
        return Err("must be a path, in quotes".to_owned());
    };
    let path = given.replace('\\', "/");
    let leaves = path.starts_with(['/', '~'])
        || path.as_bytes().get(1) == Some(&b':')
        || path.split('/').any(|part| part == "..");
    if leaves && set_by == SetBy::Workspace {
        return Err(format!(
            "has {}, which may lead out of the workspace; use a relative path without \"..\", \
             or give this one as a flag or an editor setting",
            quoted(given)
        ));
    }
    Ok(path)
}
