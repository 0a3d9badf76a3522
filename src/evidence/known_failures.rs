//! The ways in which a test is known to fail, as against a fault in someone's unfinished work.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::by_variant;
use crate::history::{Revision, TestRun};
use crate::report::{Attempts, Outcome, Signature};

/// More failures in a row on the trunk are taken for a regression that was mended.
const LONGEST_CHANCE: usize = 2;

/// Fewer branches may well have one bad change in common.
const LEAST_BRANCHES: usize = 3;

#[derive(Default)]
pub struct KnownFailures<'a> {
    signatures: BTreeSet<&'a str>,
    /// Whether any failure is known. This can hold with no signatures, because some runners keep no
    /// text of a failure that they retry.
    has_any: bool,
}

impl<'a> KnownFailures<'a> {
    /// The failures that [have come and gone](Self::that_have_gone), or all the failures if none
    /// has.
    pub fn of(runs: &[TestRun<'a>]) -> Self {
        let mut known = Self::that_have_gone(runs);
        if known.is_empty() {
            runs.iter().for_each(|test| known.add(test.attempts));
        }
        known
    }

    /// A failure has come and gone if the test passed on the same code, if it soon passed again on
    /// the trunk, or if the failure keeps turning up on different branches. So neither a regression
    /// nor a pull request's own fault is among these, however often it is pushed.
    pub fn that_have_gone(runs: &[TestRun<'a>]) -> Self {
        let mut ran = runs.to_vec();
        ran.retain(|test| test.attempts.outcome() != Outcome::Skipped);
        let mut known = Self::default();
        let mut branches: HashMap<Option<&str>, Vec<&TestRun>> = HashMap::default();

        let variants = by_variant(&ran);
        for own in &variants {
            let passed = own.iter().filter(|test| !test.is_final_failure());
            let mut passed_on: HashSet<Revision> = passed.map(|it| it.report.revision()).collect();
            passed_on.remove(&Revision::Unknown);
            let has_passed_too = |test: &&TestRun| {
                !test.is_final_failure() || passed_on.contains(&test.report.revision())
            };
            own.iter().filter(has_passed_too).for_each(|test| known.add(test.attempts));

            let (trunk, others): (Vec<&TestRun>, Vec<_>) = own
                .iter()
                .partition(|test| test.report.is_of_trunk() && !test.report.is_in_merge_queue());
            let ended = trunk.rsplit(|test| !test.is_final_failure()).skip(1);
            let short = ended.filter(|streak| streak.len() <= LONGEST_CHANCE).flatten();
            short.for_each(|test| known.add(test.attempts));

            // The queue tries one bad change several times in a row, so only the first of those counts.
            let is_queued = |test: &TestRun| test.report.is_in_merge_queue();
            let streaks = others
                .chunk_by(|a, b| [a, b].iter().all(|it| is_queued(it) && it.is_final_failure()));
            for first in
                streaks.map(|it| it[0]).filter(|it| it.is_final_failure() && !it.report.is_local)
            {
                let seen = branches.entry(first.attempts.last_failure().map(|it| &*it.id));
                let seen = seen.or_default();
                if seen.iter().all(|other| other.report.run.branch != first.report.run.branch) {
                    seen.push(first);
                }
            }
        }
        let widespread = branches.into_values().filter(|seen| seen.len() >= LEAST_BRANCHES);
        widespread.flatten().for_each(|test| known.add(test.attempts));
        known
    }

    pub fn add(&mut self, attempts: &'a Attempts<Signature>) {
        self.has_any |= attempts.outcome().has_failure();
        self.signatures.extend(attempts.failures().map(|failure| &*failure.id));
    }

    pub fn add_signatures(&mut self, ids: &'a [String]) {
        self.has_any |= !ids.is_empty();
        self.signatures.extend(ids.iter().map(String::as_str));
    }

    pub fn is_empty(&self) -> bool {
        !self.has_any
    }

    /// The ids of the signatures, sorted.
    pub fn signatures(&self) -> impl Iterator<Item = &'a str> {
        self.signatures.iter().copied()
    }

    /// Whether these attempts failed only in known ways. A failure without text could be any, so it
    /// counts as known.
    pub fn explain<F: AsRef<Signature>>(&self, attempts: &Attempts<F>) -> bool {
        let is_known = |failure: &F| self.signatures.contains(&*failure.as_ref().id);
        self.has_any && (self.signatures.is_empty() || attempts.failures().all(|it| is_known(it)))
    }
}
