//! How long a streak of passes or failures must be before chance no longer explains it.
//!
//! A flaky test's rate is never known exactly, so it gets a beta distribution (the Jeffreys prior,
//! updated with the test's runs), and the chance of a streak is averaged over that. A verdict is
//! looked at after every run, so the chance is then multiplied by the number of streaks that the
//! test can be expected to begin in 500 runs (the Bonferroni correction).

use crate::report::Outcome;

/// A streak is significant if the chance that an unchanged test has it within [`LOOKS`] runs is
/// below this.
const MOST_CHANCE: f64 = 1.0 / 200.0;

const LOOKS: f64 = 500.0;

/// However often a test used to fail, fewer passes do not show that it is fixed.
pub const LEAST_PASSES: usize = 20;

/// However little is known, so many passes show with 95% confidence that the rate is under 1%.
pub const PASSES_THAT_SUFFICE: usize = 300;

/// However little is known, a test that fails so often in a row is of no use as it is.
const FAILURES_THAT_SUFFICE: usize = 20;

/// The passes in a row that show a fix. `unfixed` are the test's outcomes before it, oldest first.
pub fn passes_to_be_fixed(unfixed: impl IntoIterator<Item = Outcome>) -> usize {
    let outcomes = from_first_failure(unfixed);
    let passes = outcomes.iter().filter(|one| !one.has_failure()).count();
    // Failures in a row, as in a bad hour, have ended only one streak of passes.
    let is_new = |pair: &&[Outcome]| pair[0] != Outcome::Failed && pair[1].has_failure();
    let failures = outcomes.windows(2).filter(is_new).count();
    unlikely_streak(passes, failures, PASSES_THAT_SUFFICE).max(LEAST_PASSES)
}

/// The failures in a row that show a regression. `usual` are the test's outcomes before it.
pub fn failures_to_be_broken(usual: impl IntoIterator<Item = Outcome>) -> usize {
    let outcomes = from_first_failure(usual);
    let failures = outcomes.iter().skip(1).filter(|one| one.has_failure()).count();
    let passes = outcomes.iter().filter(|one| !one.has_failure()).count();
    unlikely_streak(failures, passes, FAILURES_THAT_SUFFICE)
}

/// The test may not have been flaky before its first failure, so only the runs after that tell its
/// rate. That failure itself tells nothing, since every flaky test has one.
fn from_first_failure(outcomes: impl IntoIterator<Item = Outcome>) -> Vec<Outcome> {
    let ran = outcomes.into_iter().filter(|&one| one != Outcome::Skipped);
    ran.skip_while(|one| !one.has_failure()).collect()
}

/// The length of the shortest significant streak, capped at `most`. `alike` is the number of the
/// test's runs that had the streak's outcome, and `unlike` the number that had the other.
fn unlikely_streak(alike: usize, unlike: usize, most: usize) -> usize {
    let (mut alike, unlike, mut chance) = (alike as f64 + 0.5, unlike as f64 + 0.5, 1.0);
    for length in 1..most {
        chance *= alike / (alike + unlike);
        alike += 1.0;
        let streaks = 1.0 + LOOKS * unlike / (alike + unlike);
        if chance * streaks < MOST_CHANCE {
            return length;
        }
    }
    most
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Passes and failures needed, after so many failures that each came once in `every` runs.
    fn needed(failures: usize, every: usize) -> (usize, usize) {
        let outcome = |run| if run % every == 0 { Outcome::Failed } else { Outcome::Passed };
        let runs = || (0..=failures.saturating_sub(1) * every).map(outcome);
        (passes_to_be_fixed(runs()), failures_to_be_broken(runs()))
    }

    /// The table in docs/concepts/verdicts.md.
    #[test]
    fn the_less_is_known_the_longer_a_streak_must_be() {
        let cases = [(1, 1), (5, 2), (50, 2), (5, 10), (10, 10), (30, 10), (10, 50)];
        assert_eq!(
            cases.map(|(failures, every)| needed(failures, every)),
            [(300, 20), (41, 20), (20, 18), (175, 7), (123, 6), (98, 6), (300, 4)]
        );
    }

    #[test]
    fn neither_a_steady_past_nor_a_long_breakage_changes_the_passes_needed() {
        let outcomes = |signs: String| {
            let outcome = |sign| if sign == 'f' { Outcome::Failed } else { Outcome::Passed };
            passes_to_be_fixed(signs.chars().map(outcome))
        };
        let flaky = "fpppp".repeat(10) + "f";
        assert_eq!(outcomes("p".repeat(400) + &flaky), outcomes(flaky.clone()));
        assert_eq!(outcomes(flaky.clone() + &"f".repeat(40)), outcomes(flaky));
    }
}
