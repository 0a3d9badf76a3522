//! The stored form of a history, which the database and exports share. Rows refer to each other by
//! numbers that mean nothing outside one of those.
//!
//! Users keep these, so a field can be added but never changed.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::history::{Labels, Provenance};
use crate::model::{Key, Status};
use crate::report::Signature;

pub type RowId = u32;

/// Failures are most of the bytes, so on their way in or out they are held in a smaller form, `F`.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Rows<F = Failure> {
    pub cases: Vec<(RowId, Case)>,
    /// Each is a list of cases.
    pub layouts: Vec<(RowId, Vec<RowId>)>,
    pub failures: Vec<(RowId, F)>,
    pub reports: Vec<(RowId, Report)>,
    pub sightings: Vec<(RowId, Sighting)>,
}

impl<F> Rows<F> {
    pub fn with_failures<G>(
        self,
        convert: impl FnOnce(Vec<(RowId, F)>) -> Vec<(RowId, G)>,
    ) -> Rows<G> {
        let Self { cases, layouts, failures, reports, sightings } = self;
        Rows { cases, layouts, failures: convert(failures), reports, sightings }
    }
}

impl<F> Default for Rows<F> {
    fn default() -> Self {
        let (cases, layouts, failures, reports, sightings) = Default::default();
        Self { cases, layouts, failures, reports, sightings }
    }
}

/// All that a report says about a test, but its outcome.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Case {
    pub suite: Arc<str>,
    pub classname: Arc<str>,
    pub name: Box<str>,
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
pub struct Failure {
    #[serde(rename = "type")]
    pub kind: String,
    pub message: String,
    pub text: String,
    /// Other failures of the same attempt.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub further: Vec<Failure>,
    /// A cache, which exports do not have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<Signature>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// XXH3-128 of its bytes, in hex.
    pub hash: String,
    /// With a `Z` only if the report gave a zone.
    pub started: Option<String>,
    pub layout: RowId,
    #[serde(rename = "exceptions")]
    pub non_passes: Vec<NonPass>,
    pub suite_errors: Vec<SuiteError>,
}

/// Its index in the layout, its line and column, its attempts, and whether the last of them left
/// out what had failed.
pub type NonPass = (u32, [u32; 2], Vec<(Status, Option<RowId>)>, bool);

/// Its suite, its line and column, and its failure.
pub type SuiteError = (Arc<str>, [u32; 2], RowId);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Sighting {
    pub report: RowId,
    pub source: Provenance,
    pub path: Arc<str>,
    pub member: Option<Arc<str>>,
    pub package: Arc<str>,
    pub time: Timestamp,
    pub seen: Timestamp,
    pub code: Option<Revision>,
    #[serde(flatten)]
    pub labels: Labels,
}

/// The state of a working tree is a hash, in hex.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Revision {
    Commit(Arc<str>),
    Tree(String),
    TreeIfRewritten(String),
}

#[derive(Serialize, Deserialize)]
pub struct ForgottenTest {
    #[serde(flatten)]
    pub key: Key,
    pub package: Arc<str>,
    pub until: Timestamp,
}

#[derive(Serialize, Deserialize)]
pub struct ForgottenReport {
    pub hash: String,
    pub until: Timestamp,
}

pub fn to_hex(hash: u128) -> String {
    format!("{hash:032x}")
}

pub fn from_hex(text: &str) -> Result<u128, String> {
    u128::from_str_radix(text, 16).map_err(|_| "a hash is not hexadecimal".to_owned())
}
