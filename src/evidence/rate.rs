//! How often a test fails, and how sure that is.

use crate::report::Outcome;

/// A run counts as failed if any attempt in it did. Skipped runs do not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rate {
    pub failed: usize,
    pub runs: usize,
}

impl Rate {
    pub fn share(self) -> f64 {
        self.failed as f64 / self.runs.max(1) as f64
    }

    /// The Wilson score interval, at 95%.
    pub fn interval(self) -> (f64, f64) {
        const Z: f64 = 1.96;
        let (share, runs) = (self.share(), self.runs.max(1) as f64);
        let centre = share + Z * Z / (2.0 * runs);
        let spread = Z * (share * (1.0 - share) / runs + Z * Z / (4.0 * runs * runs)).sqrt();
        let scale = 1.0 + Z * Z / runs;
        (((centre - spread) / scale).max(0.0), ((centre + spread) / scale).min(1.0))
    }

    /// One failure and one pass are added, so that a rate from few runs claims little.
    pub fn chance_of_failures_in_a_row(self, failures: usize) -> f64 {
        ((self.failed + 1) as f64 / (self.runs + 2) as f64).powf(failures as f64)
    }

    pub fn chance_of_passes_in_a_row(self, passes: usize) -> f64 {
        (1.0 - self.share()).powf(passes as f64)
    }

    /// The passes in a row that an unfixed test would reach less than one time in twenty.
    pub fn passes_to_be_sure(self) -> usize {
        (0.05_f64.ln() / (1.0 - self.share()).ln()).abs().ceil() as usize
    }
}

impl FromIterator<Outcome> for Rate {
    fn from_iter<I: IntoIterator<Item = Outcome>>(outcomes: I) -> Self {
        let counted = outcomes.into_iter().filter(|&outcome| outcome != Outcome::Skipped);
        counted.fold(Self::default(), |rate, outcome| Self {
            failed: rate.failed + usize::from(outcome.has_failure()),
            runs: rate.runs + 1,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn three_of_forty() {
        let rate = Rate { failed: 3, runs: 40 };
        let (low, high) = rate.interval();
        assert_eq!(format!("{low:.3} {high:.3}"), "0.026 0.199");
        assert_eq!(rate.passes_to_be_sure(), 39);
    }
}
