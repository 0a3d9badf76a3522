//! How often a test fails, and how sure that is.

use crate::report::Outcome;

/// A run counts as failed if any attempt in it did. Skipped runs do not count.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Rate {
    pub failed: usize,
    pub runs: usize,
}

impl Rate {
    pub fn add(&mut self, has_failed: bool) {
        self.failed += usize::from(has_failed);
        self.runs += 1;
    }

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

    /// Whether a test with this rate is expected to pass `in_a_row` times in a row, within as many
    /// runs as it has had so far. One streak begins now, and another after each failure.
    pub fn is_likely_to_pass(self, in_a_row: usize) -> bool {
        (self.failed + 1) as f64 * (1.0 - self.share()).powf(in_a_row as f64) > 1.0
    }
}

impl FromIterator<Outcome> for Rate {
    fn from_iter<I: IntoIterator<Item = Outcome>>(outcomes: I) -> Self {
        let counted = outcomes.into_iter().filter(|&outcome| outcome != Outcome::Skipped);
        let mut rate = Self::default();
        counted.for_each(|outcome| rate.add(outcome.has_failure()));
        rate
    }
}

impl std::iter::Sum for Rate {
    fn sum<I: Iterator<Item = Self>>(rates: I) -> Self {
        rates.fold(Self::default(), |a, b| Self {
            failed: a.failed + b.failed,
            runs: a.runs + b.runs,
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
        assert!(rate.is_likely_to_pass(17) && !rate.is_likely_to_pass(18));
    }
}
