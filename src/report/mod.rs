//! Reads a report's bytes into its suites and cases, as they are written.
//!
//! Bytes become text in `decode` and a [`Written`] in `formats`. What a particular runner means by
//! that is known to `runners`, which makes a [`Report`] of it.

mod budget;
mod credentials;
mod decode;
mod escape;
mod failure;
mod formats;
mod junit_output;
mod refusal;
mod rules;
mod signature;
mod time;
mod written;
mod xml;

#[cfg(test)]
pub mod tests;

use std::io::Read;
use std::sync::Arc;

use jiff::SignedDuration;

pub use credentials::mask_credentials;
pub use failure::{Excerpt, Failure, FailureText};
pub use formats::{GoEvent, GoEvents, KnownTags};
pub use junit_output::to_junit;
pub use refusal::{Cause, Refusal};
pub use signature::Signature;
pub use time::ReportTime;
pub use written::{Group, Role, Written, WrittenCase};

use crate::model::{Key, Position, Status};

/// The most tests that one report may have in an export or in the team's history. Report files have
/// a lower limit, but whatever an earlier release stored must remain readable.
pub const MAX_STORED_TESTS: usize = 2_000_000;

/// Reads a report, or says why it is refused. Memory use grows with the number of tests and not
/// with the size of their output. Reading is much quicker if `known` has already seen a report with
/// the same tests.
pub fn read_written(
    bytes: impl Read,
    max_bytes: u64,
    is_named_json: bool,
    known: &mut KnownTags,
) -> Result<Written, Refusal> {
    formats::read(
        decode::Decoded::new(bytes, max_bytes).map_err(Cause::from)?,
        is_named_json,
        known,
    )
}

#[derive(Clone, Debug, Default)]
pub struct Report {
    /// The earliest time that the report gives.
    pub started: Option<ReportTime>,
    /// Whether `started` is really the time at which the run ended.
    pub is_stamped_at_end: bool,
    /// In the order of their first `<testcase>`.
    pub executions: Vec<Execution>,
    pub suite_errors: Vec<SuiteError>,
    /// The machine on which the tests ran, if the report names it.
    pub host: Option<Arc<str>>,
    /// How long the run took, as far as the report shows.
    pub duration: SignedDuration,
    /// The runner that wrote the report, if it can be recognised.
    pub runner: Option<&'static str>,
    /// The name of the file's format, or `None` for JUnit XML.
    pub other_format: Option<&'static str>,
}

/// One test being run on one variant, with all its retries.
#[derive(Clone, Debug)]
pub struct Execution {
    pub key: Arc<Key>,
    /// The digest of `key`, kept so that it is computed only once.
    pub digest: u64,
    /// Which of the runner's parallel processes ran it, if the report says.
    pub worker: Option<u16>,
    /// Where it ran, if the runner says: a Playwright project.
    pub variant: Option<Arc<str>>,
    /// The source file, if the runner says. It may be stale, or from another machine.
    pub file: Option<Arc<str>>,
    pub line: Option<u32>,
    /// Whether the report shows that a different test has the same key.
    pub has_duplicate_name: bool,
    /// The runner that wrote its suite, if that is known.
    pub runner: Option<&'static str>,
    pub notes: Notes,
    /// The start of its first `<testcase>`.
    pub at: Position,
    pub attempts: Attempts,
}

/// Extra facts about an execution that come from how its runner reported it. They are not stored.
#[derive(Clone, Copy, Debug, Default)]
pub struct Notes {
    /// The retries were written only as more `<testcase>` elements with the same key.
    pub is_repeated: bool,
    /// Those repeated elements are assumed to be retries, although the runner is not known to write
    /// retries that way.
    pub is_retry_assumed: bool,
    /// This is not a real test. It reports that a file or package failed to load.
    pub is_load_error: bool,
    /// The run stopped during this test, so the later tests are missing from the report.
    pub has_ended_the_run: bool,
    /// Its runner was told to fail the job even if a retry passes.
    pub must_pass_at_once: bool,
    /// It is new or changed, so `run --repeat-new` fails the job even if a retry passes.
    pub is_new: bool,
    /// It did not run: its runner has repeated an earlier result from a cache.
    pub is_replayed: bool,
}

/// The attempts of one execution, of which there is at least one. `F` is the type of a failure,
/// which in the history is only a signature.
#[derive(Clone, Debug)]
pub struct Attempts<F = Failure> {
    earlier: Vec<Attempt<F>>,
    last: Attempt<F>,
    /// The last attempt passed only because it left out the part that had failed.
    incomplete_retry: bool,
}

#[derive(Clone, Debug)]
pub struct Attempt<F = Failure> {
    pub status: Status,
    /// Absent if the attempt did not fail, or the runner wrote nothing about its failure.
    pub failure: Option<Arc<F>>,
    /// How long it took, if the runner says.
    pub millis: Option<u32>,
}

/// What an execution came to, its retries taken together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Skipped,
    Passed,
    PassedOnRetry,
    Failed,
}

/// An error that belongs to no test, such as a class that did not load.
#[derive(Clone, Debug)]
pub struct SuiteError<F = Failure> {
    pub suite: Arc<str>,
    pub at: Position,
    pub failure: Arc<F>,
}

impl Execution {
    /// A plain pass, as a stored or exported report gives it back.
    pub fn restored(key: Key) -> Self {
        Self {
            digest: key.digest(),
            key: Arc::new(key),
            worker: None,
            variant: None,
            file: None,
            line: None,
            has_duplicate_name: false,
            runner: None,
            notes: Notes::default(),
            at: Position::default(),
            attempts: Attempts::PLAIN_PASS,
        }
    }
}

impl<F> Attempts<F> {
    pub const PLAIN_PASS: Self = Self::one(Attempt::bare(Status::Pass));

    pub const fn one(attempt: Attempt<F>) -> Self {
        Self { earlier: Vec::new(), last: attempt, incomplete_retry: false }
    }

    /// Starts to rebuild stored attempts from the first one. The caller pushes the others.
    pub fn beginning_with(first: Attempt<F>, incomplete_retry: bool) -> Self {
        Self { incomplete_retry, ..Self::one(first) }
    }

    pub fn is_incomplete_retry(&self) -> bool {
        self.incomplete_retry
    }

    pub fn push(&mut self, attempt: Attempt<F>) {
        self.earlier.push(std::mem::replace(&mut self.last, attempt));
    }

    pub fn last_mut(&mut self) -> &mut Attempt<F> {
        &mut self.last
    }

    pub fn set_incomplete_retry(&mut self, is_incomplete: bool) {
        self.incomplete_retry = is_incomplete;
    }

    pub fn append(&mut self, later: Self) {
        for attempt in later.earlier.into_iter().chain([later.last]) {
            self.push(attempt);
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &Attempt<F>> {
        self.earlier.iter().chain([&self.last])
    }

    pub fn iter_mut(&mut self) -> impl Iterator<Item = &mut Attempt<F>> {
        self.earlier.iter_mut().chain([&mut self.last])
    }

    pub fn failures(&self) -> impl DoubleEndedIterator<Item = &Arc<F>> {
        self.iter().filter_map(|attempt| attempt.failure.as_ref())
    }

    /// The latest failure of which the runner kept any text.
    pub fn last_failure(&self) -> Option<&F> {
        self.failures().next_back().map(|failure| &**failure)
    }

    pub fn is_plain_pass(&self) -> bool {
        self.earlier.is_empty() && self.last.status == Status::Pass
    }

    pub fn outcome(&self) -> Outcome {
        let failed = self.iter().any(|attempt| attempt.status.is_failure());
        match self.last.status {
            Status::Pass if !failed => Outcome::Passed,
            Status::Pass if !self.incomplete_retry => Outcome::PassedOnRetry,
            Status::Skip if !failed => Outcome::Skipped,
            _ => Outcome::Failed,
        }
    }
}

impl<F> Attempt<F> {
    pub const fn bare(status: Status) -> Self {
        Self { status, failure: None, millis: None }
    }
}

impl Outcome {
    /// Whether any attempt failed.
    pub fn has_failure(self) -> bool {
        matches!(self, Self::PassedOnRetry | Self::Failed)
    }
}
