//! Plans the experiments that show why a test fails, and those that show a fix. It runs nothing.
//!
//! [`next_step`] takes the results so far, and gives the next experiment or the conclusion. The plan is:
//!
//! 1. Run the test alone.
//! 2. Try one lead after another (`leads`), until one changes the test's outcome.
//! 3. Cut that lead down to the fewest tests that still do so (`narrowing`).
//! 4. Compare the result with a control, until chance is ruled out (`control`).

mod control;
mod leads;
mod narrowing;
mod planner;
mod state;
mod verifying;
mod victims;

#[cfg(test)]
mod simulation;

pub use leads::{RecordedOrder, Suite, SuiteTest};
pub use verifying::{runs_to_show_a_fix, verification_of};

use std::sync::Arc;

use crate::evidence::Rate;
use crate::history::{CauseKind, Conditions};
use crate::report::{Attempts, Outcome, Signature};

/// Tests and groups are known by their indexes in the [`Suite`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExperimentStep {
    Run(usize),
    /// Loads a group, which for most runners is a file, without running its tests.
    Load(usize),
}

/// One run of some tests, from a clean start. The last step is the test that is watched.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Experiment {
    pub steps: Vec<ExperimentStep>,
    pub conditions: Conditions,
}

/// What one run of an experiment has shown.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Observation {
    /// The result of the test under study.
    pub result: TestResult,
    /// All the tests that failed in it.
    pub failed: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TestResult {
    Passed,
    /// It failed with the signature of the failure under study.
    Failed,
    /// It failed in the same way, but with other values in the message.
    FailedAlike,
    FailedOtherwise,
    /// It was skipped, or its process ended before it.
    NotRun,
}

/// The failure that is being investigated. If there is no signature, as for a test that has never
/// failed, any failure counts.
pub struct FailureUnderStudy(pub Option<Arc<Signature>>);

/// An experiment, and how often the watched test failed in it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tally {
    pub experiment: Experiment,
    pub rate: Rate,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Explanation {
    pub kind: CauseKind,
    pub culprits: Vec<ExperimentStep>,
    /// The shortest experiment in which the test has failed.
    pub failing: Option<Tally>,
    pub control: Option<Tally>,
    /// Other tests that the same culprits make fail. Each has its tally with the culprits, and its
    /// failure rate without them.
    pub victims: Vec<(Tally, Rate)>,
    /// Whether the test's outcome changed for good during the experiments, which means that a run left
    /// some state behind that was not undone.
    pub is_lasting: bool,
}

pub struct NextStep {
    /// The experiment to run next, or `None` if there is nothing more to try.
    pub experiment: Option<Experiment>,
    /// Further tests to run after the watched one this time, to see whether the same culprit makes them
    /// fail.
    pub bystanders: Vec<usize>,
    /// What to conclude if no further experiment is made.
    pub conclusion: Explanation,
}

/// Gives the next experiment, and the conclusion so far. `results` are those of the experiments that
/// earlier calls asked for, in order.
///
/// It keeps no state. The plan is the same for the same results, so it is simply followed again up to
/// the first experiment that has none yet.
pub fn next_step(suite: &Suite, results: &[Observation]) -> NextStep {
    let (mut results, mut experiment, mut bystanders) = (results.iter(), None, Vec::new());
    let conclusion = planner::conclude(suite, &mut |wanted, afterwards| {
        results.next().cloned().or_else(|| {
            (experiment, bystanders) = (Some(wanted.clone()), afterwards.to_vec());
            None
        })
    });
    NextStep { experiment, bystanders, conclusion }
}

impl Experiment {
    pub fn new(before: impl IntoIterator<Item = ExperimentStep>, test: usize) -> Self {
        let steps = before.into_iter().chain([ExperimentStep::Run(test)]).collect();
        Self { steps, conditions: Conditions::default() }
    }

    pub fn under(self, conditions: Conditions) -> Self {
        Self { conditions, ..self }
    }

    /// The steps before the watched test.
    pub fn before(&self) -> &[ExperimentStep] {
        self.steps.split_last().map_or(&[], |(_, before)| before)
    }

    /// The same, but with other steps before the watched test.
    fn with_before(&self, before: &[ExperimentStep]) -> Self {
        let steps = before.iter().chain(self.steps.last()).copied().collect();
        Self { steps, conditions: self.conditions.clone() }
    }
}

impl TestResult {
    /// Whether it is the failure under study.
    pub fn is_the_failure(self) -> bool {
        matches!(self, Self::Failed | Self::FailedAlike)
    }
}

impl FailureUnderStudy {
    /// Compares a test's attempts with the failure under study. A pass on a retry counts as a failure,
    /// since the first attempt failed.
    pub fn result_of<F: AsRef<Signature>>(&self, attempts: &Attempts<F>) -> TestResult {
        let failures = || attempts.failures().map(|failure| (**failure).as_ref());
        match (attempts.outcome(), &self.0) {
            (Outcome::Skipped, _) => TestResult::NotRun,
            (Outcome::Passed, _) => TestResult::Passed,
            (_, None) => TestResult::Failed,
            (_, Some(studied)) if failures().any(|one| one.id == studied.id) => TestResult::Failed,
            // Some runners keep no text of a failure that they retry.
            _ if failures().next().is_none() => TestResult::FailedAlike,
            (_, Some(studied)) if failures().any(|one| one.is_like(studied)) => {
                TestResult::FailedAlike
            }
            _ => TestResult::FailedOtherwise,
        }
    }
}

impl Explanation {
    fn of(kind: CauseKind, failing: Option<Tally>) -> Self {
        let (culprits, victims) = Default::default();
        Self { kind, culprits, failing, control: None, victims, is_lasting: false }
    }
}
