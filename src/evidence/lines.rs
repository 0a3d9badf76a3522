//! A test's outcomes from one revision to the next, where those can be compared.

use std::collections::HashMap;

use crate::history::{Revision, TestRun};
use crate::report::Outcome;

/// The runs on one variant that followed one another: on one branch, here, or on unknown code.
pub struct Line<'a> {
    pub variant: Option<&'a str>,
    pub track: Track<'a>,
    /// Without skips and namesakes.
    pub runs: Vec<TestRun<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Track<'a> {
    Branch(Option<&'a str>),
    Here,
    Unknown,
}

/// What a test did on one revision.
#[derive(Clone, Copy)]
pub struct Step<'a> {
    pub revision: &'a Revision,
    pub failed: bool,
    pub passed: bool,
}

pub fn lines<'a>(runs: &[TestRun<'a>]) -> Vec<Line<'a>> {
    let name = |test: &TestRun<'a>| {
        let track = match test.part.revision {
            Revision::Commit(_) => Track::Branch(test.part.labels.branch.as_deref()),
            Revision::Edition(_) => Track::Here,
            _ => Track::Unknown,
        };
        (test.variant, track)
    };
    let mut sorted = comparable(runs);
    sorted.sort_by_key(name);
    let line = |runs: &[TestRun<'a>]| Line {
        variant: runs[0].variant,
        track: name(&runs[0]).1,
        runs: runs.to_vec(),
    };
    sorted.chunk_by(|a, b| name(a) == name(b)).map(line).collect()
}

/// Different tests with one key count as one execution where they agree, and else as none.
pub fn comparable<'a>(runs: &[TestRun<'a>]) -> Vec<TestRun<'a>> {
    let mut kept = Vec::with_capacity(runs.len());
    let are_namesakes = |a: &TestRun, b: &TestRun| {
        a.has_namesake && std::ptr::eq(a.part, b.part) && a.variant == b.variant
    };
    for namesakes in runs.chunk_by(are_namesakes) {
        let mut counted =
            namesakes.iter().filter(|test| test.attempts.outcome() != Outcome::Skipped);
        let first = counted.next();
        kept.extend(first.filter(|first| {
            counted.all(|other| other.attempts.outcome() == first.attempts.outcome())
        }));
    }
    kept
}

/// In the order in which the revisions were first run. To run an old commit again does not make it new.
pub fn steps<'a>(runs: &[TestRun<'a>]) -> Vec<Step<'a>> {
    let mut steps: Vec<Step> = Vec::new();
    let mut places: HashMap<&Revision, usize> = HashMap::new();
    for test in runs {
        let revision = &test.part.revision;
        let place = *places.entry(revision).or_insert_with(|| {
            steps.push(Step { revision, failed: false, passed: false });
            steps.len() - 1
        });
        let outcome = test.attempts.outcome();
        steps[place].failed |= outcome.has_failure();
        steps[place].passed |= outcome != Outcome::Failed;
    }
    steps
}
