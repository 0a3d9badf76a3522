//! The kinds of item in the team's history, and their names.
//!
//! Teams keep these, and released versions read them, so a field can be added but never changed.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use crate::history::{
    CaseDetails, CauseKind, ContentHash, Culprit, ForgottenTest, Measurement, Origin, Provenance,
    TestName,
};
use crate::model::{Key, safe};
use crate::report::{FailureText, Signature};
use crate::store::rows::{OriginRow, ReportRow, to_hex};

pub const MAX_ITEM_BYTES: u64 = 64 * 1024 * 1024;

pub(super) const VERSION_FOLDER: &str = "v1/";
pub(super) const RUNS_FOLDER: &str = "v1/runs/";
pub(super) const TESTS_FOLDER: &str = "v1/tests/";
pub(super) const CAUSES_FOLDER: &str = "v1/causes/";
pub(super) const FORGOTTEN_FOLDER: &str = "v1/forgotten/";
pub const DETAILS_FOLDER: &str = "v1/details/";

pub struct Item {
    pub path: String,
    pub bytes: Vec<u8>,
}

/// The outcomes in some of one job's reports. Verdicts need nothing else.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct RunsItem {
    /// The path of a list of tests, which many items share. Cases are numbered through that list, and
    /// then through `cases`.
    pub tests: Option<String>,
    pub cases: Vec<SharedCase>,
    /// One for each failure. Reports name a failure by its index here.
    pub signatures: Vec<Signature>,
    pub reports: Vec<SharedReport>,
    /// The path of its [`DetailsItem`].
    pub details: String,
}

/// One report in a [`RunsItem`]. Its rows refer to a test by the case's number in the item, and not
/// by an index in a layout.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SharedReport {
    pub cases: Base64,
    pub report: ReportRow,
    pub origin: OriginRow,
}

/// The failure text and timings that belong to a [`RunsItem`]. They are a separate item because
/// they take most of the space, and a CI job does not need them.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct DetailsItem {
    /// One for each signature.
    pub failures: Vec<FailureText>,
    /// One for each report.
    pub timings: Vec<SharedTimings>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct SharedTimings {
    pub order: Base64,
    pub workers: Option<Base64>,
    pub durations: Option<Base64>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct SharedCase {
    #[serde(flatten)]
    pub key: Key,
    #[serde(flatten)]
    pub details: CaseDetails,
}

/// What `investigate` has found, without the command that it ran.
#[derive(Serialize, Deserialize)]
pub(super) struct CauseItem {
    pub test: TestName,
    pub kind: CauseKind,
    pub found: Timestamp,
    pub culprits: Vec<Culprit>,
    pub failing: Measurement,
    pub control: Option<Measurement>,
    pub body: Option<u32>,
}

/// What someone has forgotten for the whole team.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct ForgottenItem {
    /// Each is a report's hash, and when the last run with it began.
    pub reports: Vec<(String, Timestamp)>,
    pub tests: Vec<ForgottenTest>,
}

/// A list that is packed as in the store.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Base64(String);

/// Identifies a report of one run. Two copies of that report have the same identity.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ReportIdentity(u128);

impl Item {
    pub(super) fn new(folder: &str, content: &impl Serialize) -> Self {
        let bytes = serde_json::to_vec(content).expect("items have only text as keys");
        Self { path: format!("{folder}{}.json", to_hex(xxh3_128(&bytes))), bytes }
    }
}

impl RunsItem {
    /// Items go into one folder for each day, so that a push makes git rewrite only a small tree.
    pub fn to_item(&self) -> Item {
        let began = self.reports.first().map(|first| first.origin.time).unwrap_or_default();
        Item::new(&format!("{RUNS_FOLDER}{}/", began.strftime("%F")), self)
    }
}

/// The error says why the item cannot be used.
pub(super) fn parse<T: DeserializeOwned>(path: &str, bytes: &[u8]) -> Result<T, String> {
    if !path.ends_with(&format!("/{}.json", to_hex(xxh3_128(bytes)))) {
        return Err("it is damaged: its content is not what its name says".to_owned());
    }
    serde_json::from_slice(bytes).map_err(|why| damaged(why.to_string()))
}

pub(super) fn damaged(why: String) -> String {
    format!("it is damaged: {}", safe::label(&why))
}

impl Base64 {
    pub fn of(bytes: &[u8]) -> Self {
        Self(BASE64_STANDARD.encode(bytes))
    }

    /// The decoded bytes, which are empty if the text is not valid Base64.
    pub fn bytes(&self) -> Vec<u8> {
        BASE64_STANDARD.decode(&self.0).unwrap_or_default()
    }
}

impl SharedCase {
    pub fn digest(&self) -> u64 {
        self.details.digest(self.key.digest())
    }
}

impl ReportIdentity {
    /// As in the store, where and when a report was recorded does not make it another run.
    pub fn of(Origin { hash: ContentHash(hash), source, place, seen, run, .. }: &Origin) -> Self {
        let labels: [&Option<Arc<str>>; 4] = [&run.commit, &run.branch, &run.variant, &run.ci_id];
        let facts = match source {
            Provenance::Recorded => format!("{hash} {labels:?}"),
            Provenance::Imported | Provenance::File => format!("{hash} {place:?} {seen}"),
        };
        Self(xxh3_128(facts.as_bytes()))
    }
}
