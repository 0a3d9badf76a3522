//! Passes in a row on the trunk, by which a quarantined test recovers.

use foldhash::HashSet;
use jiff::Timestamp;

use super::series::is_retired;
use super::{KnownFailures, by_variant, decisive};
use crate::history::{Provenance, Revision, TestRun};
use crate::report::Outcome;

/// A count of distinct runs in a row that passed at the first attempt. With several variants, it is
/// the shortest of their streaks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Streak {
    pub current: usize,
    /// The length of the latest streak that met the goal. It is 0 if none did, or if the test has
    /// since failed in a way that it had before.
    pub reached: usize,
    /// The number of the run with which that streak began.
    reached_from: u32,
}

/// What an entry asks of its test.
#[derive(Clone, Copy, Default)]
pub struct Goal<'a> {
    pub passes: usize,
    pub since: Option<Timestamp>,
    /// Failures that the test has had, even if this history lacks them.
    pub signatures: &'a [String],
}

impl Streak {
    /// `runs` are all of the test's executions. Runs that do not count are dropped before the
    /// window is applied, so that pull requests cannot crowd out the trunk. The window is extended
    /// by the passes that the goal needs.
    pub fn of(runs: &[TestRun], goal: Goal, window: usize) -> Self {
        let runs = decisive(runs);
        let counted = on_the_trunk(&runs);
        let by_run = counted.chunk_by(|a, b| a.is_in_run_of(b)).rev();
        let recent: usize = by_run.take(window.saturating_add(goal.passes)).map(<[_]>::len).sum();
        let mut variants = by_variant(&counted[counted.len() - recent..]);
        if variants.len() > 1 {
            variants.retain(|own| {
                own.iter().any(TestRun::has_failure) || !is_retired(own[0].variant, &counted)
            });
        }
        let shortest = |a: Self, b: Self| Self {
            current: a.current.min(b.current),
            reached: a.reached.min(b.reached),
            reached_from: a.reached_from.max(b.reached_from),
        };
        let streaks = variants.iter().map(|own| Self::on_one_variant(own, &runs, goal));
        streaks.reduce(shortest).unwrap_or_default()
    }

    fn on_one_variant(own: &[TestRun], all: &[TestRun], goal: Goal) -> Self {
        let (mut streak, mut began, mut earlier) = (Self::default(), 0, None);
        let (mut reports, mut failures) = (HashSet::default(), all.iter().peekable());
        // Passes on the very code that has failed show no fix.
        let mut unfixed = HashSet::default();
        for test in own.iter().filter(|test| goal.since.is_none_or(|at| test.report.time >= at)) {
            let (number, revision) = (test.report.run_number, test.report.revision());
            while let Some(one) = failures.next_if(|one| one.report.run_number <= number) {
                unfixed.extend(one.has_failure().then(|| one.report.revision()));
            }
            let is_unfixed = revision != Revision::Unknown && unfixed.contains(&revision);
            match test.attempts.outcome() {
                Outcome::Passed if !is_unfixed && reports.insert(test.report.hash) => {
                    streak.current += 1;
                    if streak.current == 1 {
                        began = number;
                    }
                    if streak.current >= goal.passes {
                        (streak.reached, streak.reached_from) = (streak.current, began);
                        earlier = None;
                    }
                }
                Outcome::Passed | Outcome::Skipped => {}
                Outcome::PassedOnRetry | Outcome::Failed => {
                    streak.current = 0;
                    let known = || streak.earlier_failures(all, goal);
                    if streak.reached > 0
                        && earlier.get_or_insert_with(known).explain(test.attempts)
                    {
                        streak.reached = 0;
                    }
                }
            }
        }
        streak
    }

    /// The ways in which the test failed before it met its goal. One of them undoes the recovery.
    pub fn earlier_failures<'a>(&self, runs: &[TestRun<'a>], goal: Goal<'a>) -> KnownFailures<'a> {
        let before = runs.partition_point(|test| test.report.run_number <= self.reached_from);
        let mut known = KnownFailures::of(&decisive(&runs[..before]));
        known.add_signatures(goal.signatures);
        known
    }

    #[cfg(test)]
    pub fn after_a_new_failure(reached: usize) -> Self {
        Self { reached, ..Self::default() }
    }
}

/// The executions that count towards recovery: those on the trunk, and local ones only if the test
/// has no history from CI. A report that was found on disk without a commit may be a stray copy, so
/// it counts as CI history only if the test failed in it.
fn on_the_trunk<'a>(runs: &[TestRun<'a>]) -> Vec<TestRun<'a>> {
    let is_from_ci = |test: &TestRun| {
        !test.report.is_local
            && (test.report.source == Provenance::Recorded
                || test.report.commit().is_some()
                || test.has_failure())
    };
    let has_ci = runs.iter().any(is_from_ci);
    let counts = |test: &TestRun| test.report.is_of_trunk() || (test.report.is_local && !has_ci);
    runs.iter().copied().filter(counts).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::history::Runs;
    use crate::store::Store;
    use crate::store::testing::{case, minute, runs};

    fn streak(runs: &Runs, since: Option<i64>) -> (usize, usize) {
        let goal = Goal { passes: 3, since: since.map(minute), signatures: &[] };
        let streak = Streak::of(&runs.of(runs.tests().next().unwrap()), goal, 5);
        (streak.current, streak.reached)
    }

    /// The current streak, and the one that has met a goal of three passes and still holds.
    #[track_caller]
    fn check(description: &str, expected: (usize, usize)) {
        assert_eq!(streak(&runs(description), None), expected, "{description}");
    }

    #[test]
    fn a_retry_ends_a_streak_and_a_skip_does_not() {
        check("p p p fp p s p", (2, 3));
        assert_eq!(streak(&runs("p p p fp p s p"), Some(3)), (2, 0));
    }

    #[test]
    fn equal_bytes_count_once() {
        let mut store = Store::default();
        for file in ["a", "b"] {
            store.add_file(file, &format!("<testsuite>{}</testsuite>", case("p")), minute(1));
        }
        assert_eq!(streak(&store.runs(500), None), (1, 0));
    }

    #[test]
    fn passes_on_the_code_that_failed_do_not_count() {
        check("f@a p@a p@a p@a p@b", (1, 0));
        check("f=1 p=1 p=1 p=1 p=2 p=2", (2, 0));
        check("f@a#x p@a#main p@b#main", (1, 0));
    }

    #[test]
    fn only_a_failure_that_it_had_before_undoes_a_recovery() {
        check("f p p p f", (0, 0));
        check("f p p p fp p", (1, 0));
        check("f p p p g g g", (0, 3));
        check("f@a p@b g@x#x p@c p@d g@e", (0, 3));
        check("f@a p@b p@c p@d f@x#x", (3, 3));
    }

    #[test]
    fn only_the_trunk_counts_however_many_other_runs_there_are() {
        check("f@a#main p@b#x p@c#x p@d#x", (0, 0));
        check(&format!("f@a#main p@b#main {} p@d p@e#main", "p@c#x ".repeat(20)), (3, 3));
    }

    #[test]
    fn a_retired_variant_holds_it_back_only_if_it_failed_there() {
        for (old, expected) in [("p/old", 20), ("f/old", 0)] {
            let runs = runs(&format!("f/new {old} {}", "p/new ".repeat(20)));
            let goal = Goal { passes: 3, ..Goal::default() };
            let streak = Streak::of(&runs.of(runs.tests().next().unwrap()), goal, 500);
            assert_eq!(streak.current, expected);
        }
    }

    #[test]
    fn local_runs_count_only_without_history_from_ci() {
        check("f=1 p=2 p=2 p=3", (3, 3));
        check("p f=1 p=2 p=2 p=3", (3, 3));
        check("p@a#x f=1 p=2 p=2 p=3", (0, 0));
        check("f p=2 p=2 p=3", (0, 0));
        check("f@a/linux p@b/linux p@c/linux p@d/linux f=1", (3, 3));
    }
}
