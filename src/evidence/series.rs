//! A test's outcomes from one revision to the next, where those can be compared.

use foldhash::HashMap;

use super::by_run;
use crate::history::{Revision, TestRun};
use crate::model::BranchKind;
use crate::report::Outcome;

/// A variant has been retired once the test has had this many runs without it, and three times as
/// many as ever lay between two of its own.
const RUNS_TO_RETIRE: usize = 20;

/// The runs on one variant that followed one another: on one branch, in the merge queue, here, or
/// on unknown code.
pub struct Series<'a> {
    pub variant: Option<&'a str>,
    pub track: Track<'a>,
    /// Without skips, and with duplicate names reduced as [`comparable`] does.
    pub runs: Vec<TestRun<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Track<'a> {
    Branch(Option<&'a str>),
    MergeQueue,
    Local,
    Unknown,
}

/// What a test did on one revision.
#[derive(Clone, Copy)]
pub struct RevisionOutcome<'a> {
    pub revision: Revision<'a>,
    pub failed: bool,
    pub passed: bool,
}

impl<'a> Track<'a> {
    fn of(test: &TestRun<'a>) -> Self {
        match (test.report.revision(), test.report.branch_kind) {
            (Revision::Commit(_), BranchKind::MergeQueue) => Self::MergeQueue,
            (Revision::Commit(_), _) => Self::Branch(test.report.run.branch.as_deref()),
            (Revision::Tree(_), _) => Self::Local,
            (Revision::Unknown, _) => Self::Unknown,
        }
    }
}

pub fn all_series<'a>(runs: &[TestRun<'a>]) -> Vec<Series<'a>> {
    let name = |test: &TestRun<'a>| (test.variant, Track::of(test));
    let mut sorted = comparable(runs);
    sorted.sort_by_key(name);
    let series = |runs: &[TestRun<'a>]| Series {
        variant: runs[0].variant,
        track: name(&runs[0]).1,
        runs: runs.to_vec(),
    };
    sorted.chunk_by(|a, b| name(a) == name(b)).map(series).collect()
}

/// The series that say how the test is now. A branch or variant that was left red would keep it
/// broken for ever, so of the branches only the trunk counts, and the one that ran last.
pub fn live_series<'a>(runs: &[TestRun<'a>]) -> Vec<Series<'a>> {
    let latest = runs.iter().rfind(|test| test.report.commit().is_some()).map(Track::of);
    let mut all_series = all_series(runs);
    all_series.retain(|series| {
        let is_aside = match series.track {
            Track::Branch(_) => series.runs[0].report.branch_kind == BranchKind::Other,
            Track::MergeQueue => true,
            Track::Local | Track::Unknown => false,
        };
        (!is_aside || latest == Some(series.track)) && !is_retired(series.variant, runs)
    });
    all_series
}

pub fn is_retired(variant: Option<&str>, runs: &[TestRun]) -> bool {
    let all: Vec<&[TestRun]> = by_run(runs).collect();
    let has_it = |run: &&[TestRun]| run.iter().any(|test| test.variant == variant);
    let mut gaps: Vec<usize> = all.split(has_it).map(<[_]>::len).skip(1).collect();
    let since = gaps.pop().unwrap_or_default();
    since >= RUNS_TO_RETIRE && gaps.into_iter().all(|gap| since > 3 * gap)
}

/// Drops skips. Different tests that share a key in one report count as one execution if their
/// outcomes agree, and are dropped if they do not.
pub fn comparable<'a>(runs: &[TestRun<'a>]) -> Vec<TestRun<'a>> {
    let mut kept = Vec::with_capacity(runs.len());
    let are_duplicates = |a: &TestRun, b: &TestRun| {
        a.has_duplicate_name && std::ptr::eq(a.report, b.report) && a.variant == b.variant
    };
    for duplicates in runs.chunk_by(are_duplicates) {
        let mut counted =
            duplicates.iter().filter(|test| test.attempts.outcome() != Outcome::Skipped);
        let first = counted.next();
        kept.extend(first.filter(|first| {
            counted.all(|other| other.attempts.outcome() == first.attempts.outcome())
        }));
    }
    kept
}

/// The test's outcome on each revision, in the order in which the revisions were first run. Running
/// an old commit again does not move it to the end.
pub fn steps<'a>(runs: &[TestRun<'a>]) -> Vec<RevisionOutcome<'a>> {
    let mut steps: Vec<RevisionOutcome> = Vec::new();
    let mut places: HashMap<Revision, usize> = HashMap::default();
    for test in runs {
        let revision = test.report.revision();
        let place = *places.entry(revision).or_insert_with(|| {
            steps.push(RevisionOutcome { revision, failed: false, passed: false });
            steps.len() - 1
        });
        let outcome = test.attempts.outcome();
        steps[place].failed |= outcome.has_failure();
        steps[place].passed |= outcome != Outcome::Failed;
    }
    steps
}
