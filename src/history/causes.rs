//! What `investigate` has found out about a test, and whether `verify` has since shown a fix.
//!
//! Only these conclusions are stored. The runs of the experiments are not, so they affect no
//! failure rate. The types that derive `Deserialize` are written to the team's history, so their
//! fields must keep their names.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::catalog::TestName;
use crate::model::{FilePath, Key};
use crate::report::{Attempts, Signature};

/// The conclusions about one test. A test has at most one diagnosis, which a later `investigate`
/// replaces.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnosis {
    pub test: TestName,
    pub cause: Option<FlakeCause>,
    pub fix: Option<VerifiedFix>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FlakeCause {
    pub kind: CauseKind,
    pub found: Timestamp,
    /// In the order in which they must run.
    pub culprits: Vec<Culprit>,
    /// The experiment in which the test fails.
    pub failing: Measurement,
    /// The control experiment, in which the test passes.
    pub control: Option<Measurement>,
    /// A POSIX shell command that reproduces the failure. It is only shown, never run. It is empty
    /// for a cause that a teammate found.
    pub reproduce: String,
    /// A hash of the test's body, which tells whether it has been edited since.
    pub body: Option<u32>,
    /// The command of the experiments, as a [`super::StartedCommand`], and where it was typed.
    pub command: Arc<str>,
    pub folder: FilePath,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum CauseKind {
    Polluted,
    NeedsOtherTest,
    NotRepeatable,
    HashSeed,
    TimeZone,
    Timing,
    Random,
    AlwaysFails,
    /// The test never failed in the experiments. This and `Undetermined` are not causes, and are
    /// never stored.
    NotReproduced,
    /// The test has failed, but no control has shown why.
    Undetermined,
}

/// A test, or a file that has its effect merely by being loaded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Culprit {
    /// If the culprit is a file, the key's name is its path and its classname is empty.
    pub key: Key,
    pub is_file: bool,
    /// The path relative to the workspace root, if it is known.
    pub path: Option<FilePath>,
    pub body: Option<u32>,
}

/// How often a test failed under some conditions.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Measurement {
    pub conditions: Conditions,
    pub failed: usize,
    pub runs: usize,
}

/// What an experiment changes, other than which tests run. By default it changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Conditions {
    pub time_zone: Option<Arc<str>>,
    pub hash_seed: Option<u32>,
    /// For a runner whose order can be changed only by a seed.
    pub shuffle_seed: Option<u32>,
    /// Whether other work competes for the processor.
    pub is_busy: bool,
    /// Whether the runner may run the tests at the same time, on its own threads.
    pub is_parallel: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct VerifiedFix {
    pub at: Timestamp,
    /// The runs that `verify` made, all of which passed.
    pub runs: usize,
}

/// One run of a test, with what an investigation starts from.
pub struct RecordedRun<'a> {
    pub attempts: &'a Attempts<Signature>,
    /// The tests that ran before it, on the same worker where that is known.
    pub before: Vec<&'a Key>,
    pub failed: Vec<&'a Key>,
    pub seed: Option<u32>,
}

impl Diagnosis {
    pub fn latest_change(&self) -> Timestamp {
        let found = self.cause.as_ref().map(|cause| cause.found);
        found.max(self.fix.map(|fix| fix.at)).unwrap_or(Timestamp::MIN)
    }
}

impl CauseKind {
    pub fn is_named(self) -> bool {
        !matches!(self, Self::NotReproduced | Self::Undetermined)
    }
}
