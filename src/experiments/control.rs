//! Decides whether a condition changes a test's outcome, or only seemed to by chance.

use super::Experiment;
use super::state::PlannerState;
use crate::evidence::{Rate, chance_of_excess};

/// The experiment and its control are compared each time that both have reached one of these numbers of
/// runs.
const COMPARED_AFTER_RUNS: [usize; 10] = [5, 8, 12, 16, 24, 32, 48, 64, 96, 128];

/// A difference counts if its p-value is below this. Five failures in five runs, against five passes of
/// the control, just qualify.
const SIGNIFICANCE_LEVEL: f64 = 0.005;

/// To count as the cause, a condition must make the sought outcome at least this many times as
/// frequent.
const LEAST_FACTOR: f64 = 2.5;

/// The sequential test accepts one of its two hypotheses once the results are this many times as likely
/// under it as under the other.
const DECISIVE_RATIO: f64 = 40.0;

/// The probability of the sought outcome in a run that has its cause, and in a run that does not.
#[derive(Clone, Copy)]
pub struct OutcomeChances {
    pub with: f64,
    pub without: f64,
}

/// The result of comparing an experiment with its control. In these rates, `failed` counts the runs
/// with the sought outcome, even where that is a pass.
pub enum Comparison {
    Differs {
        with: Rate,
        /// The control's rate. It leaves out the `earlier_runs` that were passed to `compare`.
        without: Rate,
    },
    /// The control has the sought outcome about as often as the experiment.
    NoDifference,
    /// The experiment never had the sought outcome, or had it too rarely to tell.
    NotShown,
}

impl OutcomeChances {
    /// For a cause that works every time. With these chances a single run decides the sequential test.
    pub const CERTAIN: Self = Self { with: 0.98, without: 0.01 };

    /// Estimates the chances from measured rates. Those come from few runs, so the estimates are moved
    /// towards each other.
    pub fn measured(with: Rate, without: Rate) -> Self {
        let without = without.share().max(0.001);
        Self { with: (0.8 * with.share()).max(2.0 * without), without }
    }
}

impl PlannerState<'_> {
    /// Repeats both experiments until Fisher's exact test tells them apart, or there is no hope of
    /// that. `least_rate` is the lowest rate that is still expected of `experiment`. `earlier_runs` is
    /// the number of runs that each has had already, in which `experiment` always showed the sought
    /// outcome and `control` never did.
    pub fn compare(
        &mut self,
        experiment: &Experiment,
        control: &Experiment,
        least_rate: f64,
        earlier_runs: usize,
    ) -> Option<Comparison> {
        let mut with = Rate { failed: earlier_runs, runs: earlier_runs };
        let mut without = Rate { failed: 0, runs: earlier_runs };
        for runs in COMPARED_AFTER_RUNS {
            // The control runs between two halves of the experiment's runs, so that neither a drift
            // over time nor a test that fails every other time can look like a difference.
            self.repeat(experiment, (with.runs + runs).div_ceil(2), &mut with)?;
            let chance_of_none = (1.0 - least_rate).powi((with.runs - earlier_runs) as i32);
            if with.failed == earlier_runs && chance_of_none < 1.0 / DECISIVE_RATIO {
                return Some(Comparison::NotShown);
            }
            self.repeat(control, runs, &mut without)?;
            self.repeat(experiment, runs, &mut with)?;

            let is_far_more = with.failed as f64 >= LEAST_FACTOR * without.failed as f64;
            if is_far_more && chance_of_excess([(with, without)]) < SIGNIFICANCE_LEVEL {
                without.runs -= earlier_runs;
                return Some(Comparison::Differs { with, without });
            }
            if !is_far_more && without.failed >= 2 {
                return Some(Comparison::NoDifference);
            }
        }
        Some(Comparison::NotShown)
    }

    /// Decides by Wald's sequential test whether `experiment` contains the cause. That test is quick
    /// and may be wrong, so it only guides the search.
    pub fn seems_to_show(
        &mut self,
        experiment: &Experiment,
        chances: OutcomeChances,
    ) -> Option<bool> {
        let mut ratio = 1.0;
        while (1.0 / DECISIVE_RATIO..DECISIVE_RATIO).contains(&ratio) {
            ratio *= match self.shows_sought_outcome(experiment)? {
                true => chances.with / chances.without,
                false => (1.0 - chances.with) / (1.0 - chances.without),
            };
        }
        Some(ratio > 1.0)
    }

    fn repeat(&mut self, experiment: &Experiment, up_to: usize, rate: &mut Rate) -> Option<()> {
        while rate.runs < up_to {
            rate.add(self.shows_sought_outcome(experiment)?);
        }
        Some(())
    }
}
