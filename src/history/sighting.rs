//! Where a report was seen or recorded, and which code it ran.

use std::ops::RangeInclusive;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_128;

use super::{ContentHash, StoredReport};
use crate::model::FilePath;

#[derive(Clone)]
pub struct Sighting {
    pub report: Arc<StoredReport>,
    pub source: Provenance,
    pub place: Place,
    /// The folder of the monorepo's package that it lies in, as in `web/`. Empty at the top.
    pub package: Arc<str>,
    /// When the run began: by the report if it says, else by its file.
    pub time: Timestamp,
    /// When it came to its place, or was recorded.
    pub seen: Timestamp,
    pub revision: Revision,
    pub labels: Labels,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provenance {
    Recorded,
    /// A file of another workspace.
    Imported,
    /// It counts only while its place does.
    File,
}

/// Where a report lies.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place {
    pub file: FilePath,
    /// Its name inside the file, if that is an archive.
    pub member: Option<Arc<str>>,
}

/// Which code a run ran.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Revision {
    Unknown,
    Commit(Arc<str>),
    /// The run was local.
    TreeState(TreeState),
    /// A report without a time was local if its path turns out to get rewritten.
    IfRewritten(TreeState),
}

/// Stands for the working tree between two edits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TreeState(pub u128);

/// What only CI knows, beside the commit.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Labels {
    pub branch: Option<Arc<str>>,
    pub variant: Option<Arc<str>>,
    pub run_id: Option<Arc<str>>,
    /// Tells the jobs of one run apart, where their variant may not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub job: Option<Arc<str>>,
}

/// The same in every workspace that has the sighting.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct SightingId(ContentHash, u128);

impl SightingId {
    /// Those of all the sightings of one report.
    pub fn all_of(report: ContentHash) -> RangeInclusive<Self> {
        Self(report, 0)..=Self(report, u128::MAX)
    }
}

impl Sighting {
    pub(super) fn id(&self) -> SightingId {
        let (hash, Labels { branch, variant, run_id, .. }) = (self.report.hash.0, &self.labels);
        let facts = match self.source {
            // Where and when a report is recorded again makes no difference.
            Provenance::Recorded => format!(
                "{hash} {:?}",
                [self.commit(), branch.as_deref(), variant.as_deref(), run_id.as_deref()]
            ),
            source => format!("{hash} {source:?} {:?} {}", self.place, self.seen),
        };
        SightingId(self.report.hash, xxh3_128(facts.as_bytes()))
    }

    pub fn commit(&self) -> Option<&str> {
        match &self.revision {
            Revision::Commit(commit) => Some(commit),
            _ => None,
        }
    }

    pub fn is_local(&self) -> bool {
        matches!(self.revision, Revision::TreeState(_))
    }

    /// Whether the report's bytes tell its run from every other. Equal bytes without a time may well
    /// be two runs.
    pub fn is_timed(&self) -> bool {
        self.report.started.is_some()
    }
}

impl Place {
    /// Whether it was packed, and so has no lines to point at and was not written there by a runner.
    pub fn is_packed(&self) -> bool {
        let ending = self.file.rsplit('.').next().unwrap_or_default();
        self.member.is_some() || ending.eq_ignore_ascii_case("gz")
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.file)?;
        self.member.iter().try_for_each(|member| write!(f, "!/{member}"))
    }
}
