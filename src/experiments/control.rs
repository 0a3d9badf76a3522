//! Decides whether a condition changes a test's outcome, or only seemed to by chance.

use super::Experiment;
use super::state::PlannerState;
use crate::evidence::{Rate, chance_of_excess};

/// After so many runs of each of the two experiments, their results are compared.
const COMPARED_AFTER_RUNS: [usize; 10] = [5, 8, 12, 16, 24, 32, 48, 64, 96, 128];

/// Five runs that all fail against five that all pass are just below this.
const SIGNIFICANCE_LEVEL: f64 = 0.005;

/// A condition must make the outcome so many times as likely to be its cause.
const LEAST_FACTOR: f64 = 2.5;

/// One of two rates is taken for the true one when it explains the results so many times as well.
const DECISIVE_RATIO: f64 = 40.0;

/// How often the outcome that is sought comes with its cause, and without.
#[derive(Clone, Copy)]
pub struct OutcomeChances {
    pub with: f64,
    pub without: f64,
}

/// In its rates, `failed` counts the outcome that is sought.
pub enum Comparison {
    Differs {
        with: Rate,
        /// Without the earlier runs.
        without: Rate,
    },
    /// The control has that outcome about as often.
    NoDifference,
    /// The experiment does not have it, or too rarely to tell.
    NotShown,
}

impl OutcomeChances {
    /// With these, one run decides.
    pub const CERTAIN: Self = Self { with: 0.98, without: 0.01 };

    /// They lean towards each other, since each comes from few runs.
    pub fn measured(with: Rate, without: Rate) -> Self {
        let without = without.share().max(0.001);
        Self { with: (0.8 * with.share()).max(2.0 * without), without }
    }
}

impl PlannerState<'_> {
    /// Repeats both experiments until Fisher's exact test tells them apart, or there is no hope of that.
    /// `least_rate` is the lowest rate that is still expected of `experiment`. Both have had `earlier_runs`
    /// already, in which only `experiment` showed the outcome.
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
            // The control runs in the middle, so that neither a drift over time nor a test that fails
            // every other time can look like a difference.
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

    /// Whether `experiment` has the cause in it, by Wald's sequential test. It is quick and may be wrong,
    /// so it only guides the search.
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
