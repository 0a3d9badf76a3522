//! The ways in which a test is known to fail, as against a fault in someone's unfinished work.

use std::collections::BTreeSet;

use foldhash::HashSet;

use crate::history::{Revision, TestRun};
use crate::report::{Attempts, Outcome, Signature};

#[derive(Default)]
pub struct KnownFailures<'a> {
    signatures: BTreeSet<&'a str>,
    /// Some runners keep no text of a failure that they retry, so it has no signature.
    has_any: bool,
}

impl<'a> KnownFailures<'a> {
    /// A failure is known once it has come and gone: on the same code, or on the trunk. So a pull
    /// request's own fault is not, however often it is pushed, and nor is what keeps the trunk red
    /// now. If none has come and gone, all are taken.
    pub fn of(runs: &[TestRun<'a>]) -> Self {
        let has_passed = |test: &&TestRun| {
            matches!(test.attempts.outcome(), Outcome::Passed | Outcome::PassedOnRetry)
        };
        let code = |test: &TestRun<'a>| (test.report.revision(), test.variant);
        let mut passed_on: HashSet<_> = runs.iter().filter(has_passed).map(code).collect();
        passed_on.retain(|&(revision, _)| revision != Revision::Unknown);

        let (mut known, mut passed_later) = (Self::default(), HashSet::default());
        for test in runs.iter().rev() {
            let is_of_trunk = test.report.is_of_trunk();
            if is_of_trunk && has_passed(&test) {
                passed_later.insert(test.variant);
            }
            let has_gone = || {
                has_passed(&test)
                    || passed_on.contains(&code(test))
                    || (is_of_trunk && passed_later.contains(&test.variant))
            };
            if test.attempts.outcome().has_failure() && has_gone() {
                known.add(test.attempts);
            }
        }
        if known.is_empty() {
            runs.iter().for_each(|test| known.add(test.attempts));
        }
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

    /// Their ids, in order.
    pub fn signatures(&self) -> impl Iterator<Item = &'a str> {
        self.signatures.iter().copied()
    }

    /// Whether these attempts failed only in known ways. A failure without text may be any.
    pub fn explain<F: AsRef<Signature>>(&self, attempts: &Attempts<F>) -> bool {
        let is_known = |failure: &F| self.signatures.contains(&*failure.as_ref().id);
        self.has_any && (self.signatures.is_empty() || attempts.failures().all(|it| is_known(it)))
    }
}
