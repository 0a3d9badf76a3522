//! Fisher's exact test: whether a test fails more often under some condition than chance would have it.

use statrs::distribution::{Discrete, Hypergeometric};
use statrs::statistics::{Max, Min};

use super::Rate;

/// The one-sided p-value: the chance that at least this many failures would fall under the
/// condition, if within each group the condition made no difference. Each pair is one group of
/// runs, with the rate under the condition first and the rate of the other runs second.
pub fn chance_of_excess(groups: impl IntoIterator<Item = (Rate, Rate)>) -> f64 {
    // `chances[n]` is the chance that `n` more failures than the minimum fall under the condition,
    // and `observed` is the actual `n`.
    let (mut chances, mut observed) = (vec![1.0], 0);
    for (with, without) in groups {
        let (runs, failures) = (with.runs + without.runs, with.failed + without.failed);
        let Ok(shares) = Hypergeometric::new(runs as u64, failures as u64, with.runs as u64) else {
            continue;
        };
        let mut sums = vec![0.0; chances.len() + (shares.max() - shares.min()) as usize];
        for (more, failed) in (shares.min()..=shares.max()).enumerate() {
            let own = shares.ln_pmf(failed).exp();
            sums[more..].iter_mut().zip(&chances).for_each(|(sum, earlier)| *sum += own * earlier);
        }
        (chances, observed) = (sums, observed + with.failed - shares.min() as usize);
    }
    chances[observed..].iter().sum::<f64>().min(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn once_in(groups: &[(usize, usize, usize)]) -> f64 {
        let group =
            |&(with, without, runs)| (Rate { failed: with, runs }, Rate { failed: without, runs });
        (1.0 / chance_of_excess(groups.iter().map(group))).round()
    }

    #[test]
    fn five_of_five_against_none_of_five_come_by_chance_once_in_252() {
        assert_eq!(
            [(5, 0, 5), (4, 0, 5), (5, 4, 5), (0, 0, 5), (0, 0, 0)].map(|it| once_in(&[it])),
            [252.0, 42.0, 2.0, 1.0, 1.0]
        );
    }

    #[test]
    fn groups_add_their_evidence() {
        assert_eq!(once_in(&[(5, 0, 5), (1, 0, 5), (0, 0, 5)]), 504.0);
        assert_eq!(
            once_in(&[(1, 0, 1), (1, 0, 1), (1, 0, 1), (0, 1, 1)]),
            (16.0_f64 / 5.0).round()
        );
    }
}
