//! Asks for experiments, and keeps what every part of the plan needs to know about their results.

use indexmap::IndexSet;

use super::{Experiment, Explanation, Observation, Suite, Tally, TestResult};
use crate::evidence::Rate;
use crate::history::CauseKind;

/// A callback that gives the result of one more run of an experiment, or nothing if the plan must end
/// here. The second argument has the tests that are to run after the watched one.
pub type Observe<'a> = &'a mut dyn FnMut(&Experiment, &[usize]) -> Option<Observation>;

/// The state of one investigation. The other files of this module add the steps of the plan as its
/// methods.
pub struct PlannerState<'a> {
    pub suite: &'a Suite,
    observe: Observe<'a>,
    /// Whether the sought outcome is a failure, as it is for a test that passes alone. For a test that
    /// fails alone, a pass is what needs explaining.
    pub seeks_failure: bool,
    strictness: Strictness,
    /// For each run of the test alone, whether it failed.
    pub alone: Vec<bool>,
    /// The tests that have failed in the same run as the test under study.
    pub also_failed: IndexSet<usize>,
    pub bystanders: Option<Bystanders>,
    /// What to conclude if the plan ends now.
    pub conclusion: Explanation,
}

/// Whether a failure counts as the one under study if the values in its message are different.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Strictness {
    AnyValues,
    UntilExactFailure,
    ExactValues,
}

/// Possible victims, which are added after the test under study while its culprit is compared with a
/// control. From there they cannot change its outcome. Those runs also test them against the culprit,
/// so they need few runs of their own afterwards.
pub struct Bystanders {
    /// The experiment with the culprit. Any other experiment counts as its control.
    pub polluted: Experiment,
    pub tried: Vec<usize>,
    /// Those that have failed each time with the culprit, and never without it.
    pub left: Vec<usize>,
    /// The number of runs so far. Half of them were with the culprit, and half without.
    pub runs: usize,
}

impl Bystanders {
    fn note(&mut self, experiment: &Experiment, seen: &Observation) {
        self.runs += 1;
        self.left.retain(|test| seen.failed.contains(test) == (*experiment == self.polluted));
    }
}

impl<'a> PlannerState<'a> {
    pub fn new(suite: &'a Suite, observe: Observe<'a>) -> Self {
        let failed = suite.recorded.iter().filter(|run| run.has_failed);
        Self {
            suite,
            observe,
            seeks_failure: true,
            strictness: Strictness::AnyValues,
            alone: Vec::new(),
            also_failed: failed.take(3).flat_map(|run| &run.also_failed).copied().collect(),
            bystanders: None,
            conclusion: Explanation::of(CauseKind::NotReproduced, None),
        }
    }

    pub fn run(&mut self, experiment: &Experiment) -> Option<Observation> {
        let bystanders = self.bystanders.as_ref().map_or(&[][..], |it| &it.left);
        let (seen, had_bystanders) =
            ((self.observe)(experiment, bystanders)?, !bystanders.is_empty());
        self.bystanders.iter_mut().for_each(|bystanders| bystanders.note(experiment, &seen));
        let has_failed = seen.result.is_the_failure();
        // A failure does not count as one alone if bystanders ran too, because a runner that keeps a
        // `describe` together may have run one of them first.
        if *experiment == self.suite.alone() && !(has_failed && had_bystanders) {
            self.alone.push(has_failed);
        }
        if has_failed {
            self.also_failed.extend(&seen.failed);
        }
        if !self.conclusion.kind.is_named() {
            self.note_reproduction(experiment, has_failed);
        }
        Some(seen)
    }

    /// Runs `experiment` once, and says whether the test's outcome was the one that is sought.
    pub fn shows_sought_outcome(&mut self, experiment: &Experiment) -> Option<bool> {
        Some(match self.run(experiment)?.result {
            TestResult::Passed => !self.seeks_failure,
            TestResult::Failed => {
                if self.strictness == Strictness::UntilExactFailure {
                    self.strictness = Strictness::ExactValues;
                }
                self.seeks_failure
            }
            TestResult::FailedAlike => {
                self.seeks_failure && self.strictness != Strictness::ExactValues
            }
            TestResult::FailedOtherwise | TestResult::NotRun => false,
        })
    }

    /// Runs `search` with a stricter idea of the sought failure. A cause that works every time also
    /// gives the same values in the message every time. So once exactly the failure under study has
    /// been seen, a failure with other values is put down to another culprit.
    pub fn preferring_exact_failures<T>(&mut self, search: impl FnOnce(&mut Self) -> T) -> T {
        self.strictness = Strictness::UntilExactFailure;
        let found = search(self);
        self.strictness = Strictness::AnyValues;
        found
    }

    pub fn alone_tally(&self) -> Tally {
        let failed = self.alone.iter().filter(|&&has_failed| has_failed).count();
        Tally { experiment: self.suite.alone(), rate: Rate { failed, runs: self.alone.len() } }
    }

    /// How often the outcome of the test alone has changed from a pass to a failure, or back.
    pub fn changes_alone(&self) -> usize {
        self.alone.windows(2).filter(|pair| pair[0] != pair[1]).count()
    }

    fn note_reproduction(&mut self, experiment: &Experiment, has_failed: bool) {
        match &mut self.conclusion.failing {
            Some(known) if known.experiment == *experiment => known.rate.add(has_failed),
            Some(known) if known.experiment.steps.len() <= experiment.steps.len() => {}
            _ if has_failed => {
                let (experiment, rate) = (experiment.clone(), Rate { failed: 1, runs: 1 });
                self.conclusion =
                    Explanation::of(CauseKind::Undetermined, Some(Tally { experiment, rate }));
            }
            _ => {}
        }
    }
}
