//! Passes in a row, by which a quarantined test recovers.

use foldhash::HashSet;
use jiff::Timestamp;

use super::{by_variant, decisive};
use crate::history::TestRun;
use crate::report::Outcome;

/// Distinct runs that passed at the first attempt. With several variants, the shortest of theirs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Streak {
    pub current: usize,
    pub longest: usize,
}

impl Streak {
    pub fn of(runs: &[TestRun], since: Option<Timestamp>) -> Self {
        let decisive = decisive(runs);
        // Passes on a laptop say nothing about a test that has failed only elsewhere.
        let is_local = |test: &TestRun| test.report.is_local;
        let mut failures =
            decisive.iter().filter(|test| test.attempts.outcome().has_failure()).peekable();
        let local_runs_count = failures.peek().is_none() || failures.any(is_local);

        let streaks = by_variant(&decisive).into_iter().map(|runs| {
            let mut streak = Streak::default();
            let mut seen = HashSet::default();
            for test in
                runs.iter().filter(|test| since.is_none_or(|since| test.report.time >= since))
            {
                let counts = (local_runs_count || !is_local(test)) && seen.insert(test.report.hash);
                match test.attempts.outcome() {
                    Outcome::Passed if counts => streak.current += 1,
                    Outcome::Passed | Outcome::Skipped => {}
                    Outcome::PassedOnRetry | Outcome::Failed => streak.current = 0,
                }
                streak.longest = streak.longest.max(streak.current);
            }
            streak
        });
        let shortest = |a: Streak, b: Streak| Streak {
            current: a.current.min(b.current),
            longest: a.longest.min(b.longest),
        };
        streaks.reduce(shortest).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::Runs;
    use crate::store::Store;
    use crate::store::testing::{case, minute, runs};

    fn streak(runs: &Runs, since: Option<i64>) -> (usize, usize) {
        let streak = Streak::of(&runs.of(runs.tests().next().unwrap()), since.map(minute));
        (streak.current, streak.longest)
    }

    #[test]
    fn a_retry_ends_a_streak_and_a_skip_does_not() {
        assert_eq!(streak(&runs("p p p fp p s p"), None), (2, 3));
        assert_eq!(streak(&runs("p p p fp p s p"), Some(3)), (2, 2));
    }

    #[test]
    fn equal_bytes_count_once() {
        let mut store = Store::default();
        for file in ["a", "b"] {
            store.add_file(file, &format!("<testsuite>{}</testsuite>", case("p")), minute(1));
        }
        assert_eq!(streak(&store.runs(500), None), (1, 1));
    }
}
