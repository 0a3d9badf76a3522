//! The facts about one report: where it came from, which run wrote it, and what did not pass.

use std::cmp::Ordering;
use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::catalog::{CaseId, KeyId, TestSet};
use crate::model::words::natural_order;
use crate::model::{FilePath, Position};
use crate::report::{Attempts, ReportTime, Signature, SuiteError};

/// The store's number for a report. It is never used again.
pub type ReportId = i64;

/// A report as the history holds it. A plain pass takes no room here: it is a member of the set of
/// tests, which reports share. Durations, the order and failures' texts stay in the store.
#[derive(Clone)]
pub struct StoredReport<Set = Arc<TestSet>> {
    pub id: ReportId,
    pub origin: Origin,
    /// The time that the report itself gives.
    pub timestamp: Option<ReportTime>,
    pub set: Set,
    /// Sorted by case id.
    pub non_passes: Arc<[NonPass]>,
    pub suite_errors: Vec<SuiteError<Signature>>,
}

/// An execution that was not a plain pass.
pub struct NonPass {
    pub case: CaseId,
    pub key: KeyId,
    pub at: Position,
    pub attempts: Attempts<Signature>,
}

/// What is known about a report beside its content.
#[derive(Clone)]
pub struct Origin {
    pub hash: ContentHash,
    pub source: Provenance,
    pub place: Place,
    /// The folder of the monorepo's package that it lies in, as in `web/`. Empty at the top.
    pub package: Arc<str>,
    /// When it came to its place, or was recorded.
    pub seen: Timestamp,
    pub run: Run,
}

/// The run that wrote a report. Shards and other reports of one run are joined in `grouping`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    pub purpose: Purpose,
    /// The report's own timestamp if it has one, and else the time of its file.
    pub started: Timestamp,
    pub ended: Option<Timestamp>,
    /// For a local run, the commit that was checked out. The working tree may have differed from it.
    pub commit: Option<Arc<str>>,
    pub branch: Option<Arc<str>>,
    /// Only a local run has one.
    pub tree: Option<TreeState>,
    pub variant: Option<Arc<str>>,
    /// The CI service's id, which the jobs of one run share.
    pub ci_id: Option<Arc<str>>,
    /// Tells the jobs of one run apart, where their variant may not.
    pub job: Option<Arc<str>>,
    pub host: Option<Arc<str>>,
    pub runner: Option<Arc<str>>,
    /// Whether all its tests ran. This is known only for a run that flakesight has started.
    pub has_finished: Option<bool>,
    /// The [`StartedCommand`] as JSON. This and `folder` are set only for a run that flakesight has
    /// started, and are never exported.
    pub command: Option<Arc<str>>,
    pub folder: Option<FilePath>,
    /// The fields that a later version put in an export, as JSON, to be exported again.
    pub unknown_fields: Option<Arc<str>>,
}

/// How flakesight started a run. Stores keep it as JSON.
#[derive(Clone, Serialize, Deserialize)]
pub struct StartedCommand {
    version: u32,
    /// The command and its arguments, as the user typed them.
    pub words: Vec<String>,
    /// The seed with which the tests were shuffled.
    pub seed: Option<u32>,
    /// What `--runner` said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub runner: Option<String>,
    /// Proves which user typed the command, and in which checkout. A command without a signature is
    /// never run again.
    #[serde(rename = "seal", default, skip_serializing_if = "Option::is_none")]
    pub signature: Option<String>,
    /// Whether a local run ran exactly the commit that was checked out.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_clean: bool,
    /// Whether flakesight had it run only some of its tests.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_partial: bool,
}

/// Only ordinary runs are evidence. The others repeat a test on purpose, and would distort its rate.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Purpose {
    #[default]
    Ordinary,
    Experiment,
    Verification,
}

/// Identifies the state of the working tree between two edits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TreeState {
    pub hash: u128,
    /// Set for a report without a timestamp, which may be a copy from elsewhere. It counts as local
    /// only once its path has been rewritten.
    pub is_tentative: bool,
}

/// A hash of a report's bytes, after unpacking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ContentHash(pub u128);

/// How a report entered the history. Among copies of one report, the kind that is listed first has
/// the most metadata.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provenance {
    Recorded,
    /// A file that was found in another workspace, and came here through an export or the team's
    /// history.
    Imported,
    /// A file found on disk. It normally counts only while that file exists.
    File,
}

/// Where a report lies. Places are in natural order: `run-2` comes before `run-10`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: FilePath,
    /// Its name inside the file, if that is an archive.
    pub member: Option<Arc<str>>,
}

impl Run {
    /// Whether flakesight has started it, and not only read its report.
    pub fn was_started(&self) -> bool {
        self.has_finished.is_some()
    }

    /// Whether it has that CI run id, or is a repeat of the run that has.
    pub fn is_part_of(&self, id: &str) -> bool {
        let rest = self.ci_id.as_ref().and_then(|own| own.strip_prefix(id));
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('#'))
    }

    /// Whether flakesight has started it here, with no file edited since the commit that was checked out.
    pub fn was_clean(&self) -> bool {
        self.command.as_deref().and_then(StartedCommand::from_stored).is_some_and(|it| it.is_clean)
    }

    /// The seed with which flakesight has shuffled its tests.
    pub fn seed(&self) -> Option<u32> {
        StartedCommand::from_stored(self.command.as_ref()?)?.seed
    }
}

impl StartedCommand {
    /// Seeds are below this, because Jest takes no larger ones.
    pub const SEEDS: u32 = 1 << 31;

    const VERSION: u32 = 1;

    pub fn new(words: Vec<String>, runner: Option<String>) -> Self {
        Self {
            version: Self::VERSION,
            words,
            seed: None,
            runner,
            signature: None,
            is_clean: false,
            is_partial: false,
        }
    }

    pub fn with_seed(self, seed: Option<u32>) -> Self {
        Self { seed, ..self }
    }

    pub fn with_clean_tree(self, is_clean: bool) -> Self {
        Self { is_clean, ..self }
    }

    pub fn with_signature(self, signature: Option<String>) -> Self {
        Self { signature, ..self }
    }

    /// Returns `None` for a command that a later version stored, since its fields may mean
    /// something else.
    pub fn from_stored(json: &str) -> Option<Self> {
        serde_json::from_str(json).ok().filter(|command: &Self| command.version == Self::VERSION)
    }

    pub fn to_stored(&self) -> Arc<str> {
        serde_json::to_string(self).expect("it has only text and numbers").into()
    }
}

impl StoredReport {
    /// Whether the report has a timestamp, so that equal bytes mean the same run. Without one, two
    /// runs may well write equal bytes.
    pub fn is_timed(&self) -> bool {
        self.timestamp.is_some()
    }

    pub fn non_pass(&self, case: CaseId) -> Option<&NonPass> {
        let found = self.non_passes.binary_search_by_key(&case, |one| one.case);
        found.ok().map(|at| &self.non_passes[at])
    }

    /// The report names that a reference such as an `evidenceId` may mean: the whole text, or the
    /// 12-digit report id at its start.
    pub fn names_in(reference: &str) -> [&str; 2] {
        [
            reference,
            reference
                .get(..12)
                .filter(|id| id.bytes().all(|it| it.is_ascii_hexdigit()))
                .unwrap_or(reference),
        ]
    }
}

impl Origin {
    /// The names by which the report can be cited: its path, its id, and its CI run id if it has
    /// one.
    pub fn names(&self) -> Vec<String> {
        let own = [self.place.to_string(), self.hash.short()];
        own.into_iter().chain(self.run.ci_id.as_deref().map(str::to_owned)).collect()
    }

    /// Whether it was recorded with the commit that it ran, as in CI.
    pub fn is_of_a_commit(&self) -> bool {
        self.source == Provenance::Recorded && self.run.commit.is_some() && self.run.tree.is_none()
    }

    /// Caps the report's times at `now`. Otherwise a machine with a fast clock would put its run
    /// after all future runs.
    pub fn not_after(mut self, now: Timestamp) -> Self {
        (self.run.started, self.seen) = (self.run.started.min(now), self.seen.min(now));
        self
    }
}

impl<Set> std::ops::Deref for StoredReport<Set> {
    type Target = Origin;

    fn deref(&self) -> &Origin {
        &self.origin
    }
}

impl ContentHash {
    /// The id by which people name a report.
    pub fn short(self) -> String {
        format!("{:012x}", self.0 >> 80)
    }
}

impl Place {
    /// Stands for a file's name where a runner has given its results to `flakesight run` directly.
    pub const OF_STARTED_RUN: &str = "flakesight run";

    pub fn is_of_started_run(&self) -> bool {
        self.file.rsplit('/').next() == Some(Self::OF_STARTED_RUN)
    }

    /// Whether it is in an archive or compressed. Such a report has no lines to point at, and no
    /// runner wrote it there.
    pub fn is_packed(&self) -> bool {
        let ending = self.file.rsplit('.').next().unwrap_or_default();
        self.member.is_some() || ending.eq_ignore_ascii_case("gz")
    }
}

impl Ord for Place {
    fn cmp(&self, other: &Self) -> Ordering {
        let [own, others] = [self, other].map(|one| one.member.as_deref().unwrap_or_default());
        natural_order(&self.file, &other.file).then_with(|| natural_order(own, others))
    }
}

impl PartialOrd for Place {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.file)?;
        self.member.iter().try_for_each(|member| write!(f, "!/{member}"))
    }
}
