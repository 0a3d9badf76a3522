//! Repeats what showed a failure, until the test fails again or has passed often enough to be fixed.

use std::sync::Arc;
use std::time::Instant;

use super::experiment_runner::{ExperimentError, ExperimentRunner};
use super::process::ProcessEnd;
use super::starter::{InvocationOptions, TestStarter};
use crate::experiments::{
    Experiment, ExperimentStep, FailureUnderStudy, TestResult, verification_of,
};
use crate::history::{CauseKind, FlakeCause};
use crate::model::{Key, safe};
use crate::report::{Execution, Outcome, Signature};
use crate::runners;
use crate::runners::launch::{ExperimentMode, OrderChoice, Results};

/// How many seeds are tried to find the failing order again. An edit that adds a test changes the order
/// that each seed gives.
const MOST_SEEDS_TRIED: usize = 100;

/// How the runs of `verify` have ended.
pub struct Verification {
    pub passed: usize,
    pub end: VerificationEnd,
}

pub enum VerificationEnd {
    Fixed,
    StillFails { has_passed_on_retry: bool, failure: Option<Arc<Signature>> },
    Stopped(ExperimentError),
}

impl ExperimentRunner<'_> {
    /// How many runs [`Self::verify`] will make.
    pub fn runs_to_verify(cause: &FlakeCause) -> usize {
        // The number does not depend on which tests are involved, so any indexes will do.
        let culprits = (1..=cause.culprits.len()).map(ExperimentStep::Run).collect();
        verification_of(cause, culprits, 0).iter().map(|(_, runs)| runs).sum()
    }

    /// Repeats the experiments that showed the failure. `progress` is called before each run with the
    /// number of passes so far.
    pub fn verify(
        &mut self,
        test: usize,
        cause: &FlakeCause,
        progress: &dyn Fn(usize),
    ) -> Verification {
        let mut passed = 0;
        // Only a polluter has to run again. A test that needed another one must now pass without it, so
        // that other test may have been deleted.
        let needed = cause.culprits.iter().filter(|_| cause.kind == CauseKind::Polluted);
        let steps = needed.map(|one| self.inventory.step_for(one).ok_or_else(|| is_gone(&one.key)));
        let outcome = steps.collect::<Result<_, _>>().and_then(|culprits| {
            for (mut experiment, runs) in verification_of(cause, culprits, test) {
                for _ in 0..runs {
                    progress(passed);
                    self.pass_once(&mut experiment, test)?;
                    passed += 1;
                }
            }
            Ok(())
        });
        Verification { passed, end: outcome.err().unwrap_or(VerificationEnd::Fixed) }
    }

    /// Runs the experiment, and gives `Ok` if the test passed after its culprits. If the seed no longer
    /// puts the culprits first, it changes the experiment's seed and tries again.
    fn pass_once(
        &mut self,
        experiment: &mut Experiment,
        test: usize,
    ) -> Result<(), VerificationEnd> {
        let culprits =
            Vec::from_iter(experiment.before().iter().filter_map(|&it| self.inventory.test_in(it)));
        for _ in 0..MOST_SEEDS_TRIED {
            let results = self.run(experiment, &[]).map_err(VerificationEnd::Stopped)?;
            let is_own = |id: &str, one: &_| self.inventory.index_of_result(id, one) == Some(test);
            check_for_failure(&results, &is_own)?;
            let (seen, _) = self.observe(&results, experiment, test, &FailureUnderStudy(None));
            if seen.result != TestResult::Passed {
                return Err(cannot_tell(self.why_not_run(&results, test)));
            }

            let mut order = self.order_in(&results);
            if let Some(&culprit) = culprits.iter().find(|culprit| !order.contains(culprit)) {
                return Err(is_gone(&self.inventory.tests[culprit].selected.key));
            }
            order.retain(|at| *at == test || culprits.contains(at));
            let is_seeded = self.experimenter.abilities().order == OrderChoice::BySeed;
            if !is_seeded
                || experiment.conditions.is_parallel
                || order.split_last() == Some((&test, &culprits))
            {
                return Ok(());
            }
            let seed = &mut experiment.conditions.shuffle_seed;
            *seed = Some(seed.map_or(1, |seed| seed.wrapping_add(1)));
        }
        Err(cannot_tell("no seed puts the tests in the order in which it failed".to_owned()))
    }
}

impl TestStarter {
    /// Verifies a test whose cause is not known, by running the whole command `runs` times.
    pub fn verify_by_command(
        &self,
        key: &Key,
        (runs, seed): (usize, Option<u32>),
        deadline: Instant,
        progress: &dyn Fn(usize),
    ) -> Verification {
        let has_experiments = self.command.launcher.is_some_and(|it| it.experimenter().is_some());
        let options = InvocationOptions {
            seed,
            bypasses_cache: true,
            experiment: has_experiments.then_some(ExperimentMode::AsTyped),
            deadline: Some(deadline),
            ..InvocationOptions::default()
        };
        let pass_once = || {
            let stopped = VerificationEnd::Stopped;
            if self.signals.was_received() {
                return Err(stopped(ExperimentError::Interrupted));
            }
            let invocation = self.run(options).map_err(cannot_tell)?;
            let is_own = |_: &str, one: &Execution| {
                runners::plain_pair(&one.key) == runners::plain_pair(key)
            };
            check_for_failure(&invocation.results, &is_own)?;
            let has_passed = invocation
                .results
                .executions()
                .any(|(id, one)| is_own(id, one) && one.attempts.outcome() == Outcome::Passed);
            match invocation.end {
                ProcessEnd::Interrupted => Err(stopped(ExperimentError::Interrupted)),
                ProcessEnd::TimedOut => Err(stopped(ExperimentError::OutOfTime)),
                ProcessEnd::Exited(_) if has_passed => Ok(()),
                ProcessEnd::Exited(_) => {
                    let why = format!(
                        "it is skipped, or the command did not run it. The output ends:\n{}",
                        invocation.output
                    );
                    Err(cannot_tell(why))
                }
            }
        };
        for passed in 0..runs {
            progress(passed);
            if let Err(end) = pass_once() {
                return Verification { passed, end };
            }
        }
        Verification { passed: runs, end: VerificationEnd::Fixed }
    }
}

/// Any failure counts here, since an edit that only changes the message has fixed nothing.
fn check_for_failure(
    results: &Results,
    is_own: &dyn Fn(&str, &Execution) -> bool,
) -> Result<(), VerificationEnd> {
    let mut own =
        results.executions().filter(|(id, one)| is_own(id, one)).map(|(_, one)| &one.attempts);
    own.find(|attempts| attempts.outcome().has_failure()).map_or(Ok(()), |attempts| {
        Err(VerificationEnd::StillFails {
            has_passed_on_retry: attempts.outcome() == Outcome::PassedOnRetry,
            failure: attempts.last_failure().map(|failure| failure.signature.clone()),
        })
    })
}

fn cannot_tell(why: String) -> VerificationEnd {
    VerificationEnd::Stopped(ExperimentError::Failed(why))
}

fn is_gone(culprit: &Key) -> VerificationEnd {
    cannot_tell(format!(
        "{} is skipped or gone, so the experiment that showed the failure cannot be repeated. \
         `flakesight investigate` can tell whether the test still fails without it",
        safe::quoted(culprit.name.trim())
    ))
}
