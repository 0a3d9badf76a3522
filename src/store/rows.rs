//! The rows of an export. The team's history and stores of versions 1 and 2 use the same rows. Rows
//! refer to each other by numbers that are valid only within one file.
//!
//! Users keep these, and released versions read them, so a field can be added but never changed.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::history::{ForgottenTest, Provenance};
use crate::model::{Key, Status};
use crate::report::{FailureText, Signature};

pub const FORMAT: &str = "flakesight-history";
pub const VERSION: &str = "1";

pub type RowId = u32;

/// The fields that a later version has added.
pub type UnknownFields = Map<String, Value>;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Export {
    pub(super) format: String,
    pub(super) schema_version: String,
    pub(super) history: Rows,
    pub(super) forgotten_tests: Vec<ForgottenTest>,
}

#[derive(Default, Serialize, Deserialize)]
pub struct Rows {
    pub cases: Vec<(RowId, CaseRow)>,
    /// Each is a list of cases, in the order in which they ran.
    pub layouts: Vec<(RowId, Vec<RowId>)>,
    pub failures: Vec<(RowId, FailureRow)>,
    pub reports: Vec<(RowId, ReportRow)>,
    #[serde(rename = "sightings")]
    pub origins: Vec<(RowId, OriginRow)>,
}

/// Everything that a report says about a test, except for its outcome.
#[derive(Serialize, Deserialize)]
pub struct CaseRow {
    #[serde(flatten)]
    pub key: Key,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub variant: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<u32>,
    #[serde(rename = "hasNamesake", default, skip_serializing_if = "std::ops::Not::not")]
    pub has_duplicate_name: bool,
}

#[derive(Serialize, Deserialize)]
pub struct FailureRow {
    #[serde(flatten)]
    pub text: FailureText,
    /// Only stores of versions 1 and 2 have this field. An export leaves it out.
    #[serde(default, skip_serializing)]
    pub signature: Option<Signature>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ReportRow {
    /// XXH3-128 of its bytes, in hex.
    pub hash: String,
    /// The report's timestamp. It ends in `Z` only if the report gave a time zone.
    pub started: Option<String>,
    pub layout: RowId,
    #[serde(rename = "exceptions")]
    pub non_passes: Vec<NonPassRow>,
    /// Each is a suite, a line and column, and a failure.
    pub suite_errors: Vec<(Arc<str>, [u32; 2], RowId)>,
    /// The worker of each case. This list and `durations`, which has the milliseconds of each
    /// attempt, are packed as in the store and encoded in Base64.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workers: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub durations: Option<String>,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

/// A case that did not simply pass: its index in the layout, its line and column in the report, its
/// attempts, and whether the last attempt left out the part that had failed.
pub type NonPassRow = (u32, [u32; 2], Vec<(Status, Option<RowId>)>, bool);

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OriginRow {
    pub report: RowId,
    pub source: Provenance,
    pub path: Arc<str>,
    pub member: Option<Arc<str>>,
    pub package: Arc<str>,
    pub time: Timestamp,
    pub seen: Timestamp,
    pub code: Option<RevisionRow>,
    pub branch: Option<Arc<str>>,
    pub variant: Option<Arc<str>>,
    pub run_id: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<Arc<str>>,
    /// The commit that was checked out for a local run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checked_out: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ended: Option<Timestamp>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<Arc<str>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runner: Option<Arc<str>>,
    /// Only a run that flakesight has started has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub finished: Option<bool>,
    #[serde(flatten)]
    pub unknown: UnknownFields,
}

/// The code that a run tested: a commit, or the state of a working tree as a hexadecimal hash.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum RevisionRow {
    Commit(Arc<str>),
    Tree(String),
    TreeIfRewritten(String),
}

impl ReportRow {
    /// The ids of all failures that the report refers to.
    pub fn failures(&self) -> impl Iterator<Item = RowId> {
        let attempts = self.non_passes.iter().flat_map(|one| &one.2);
        let failures = attempts.filter_map(|(status, id)| id.filter(|_| status.is_failure()));
        failures.chain(self.suite_errors.iter().map(|error| error.2))
    }
}

pub fn to_hex(hash: u128) -> String {
    format!("{hash:032x}")
}

pub fn from_hex(text: &str) -> Result<u128, String> {
    u128::from_str_radix(text, 16).map_err(|_| "a hash is not hexadecimal".to_owned())
}
