//! How flakiness has gone from week to week: the runs that it turned red, and the tests that changed.

use foldhash::HashMap;
use jiff::civil::Date;
use jiff::tz::Offset;
use jiff::{SignedDuration, Timestamp};

use super::Test;
use super::selected_runs::SelectedRuns;
use crate::evidence::{Evidence, LEAST_PASSES, Rate, Verdict};
use crate::history::CountedReport;
use crate::report::Outcome;

const MOST_WEEKS: usize = 12;
const WEEK: SignedDuration = SignedDuration::from_hours(7 * 24);

pub struct Week {
    pub monday: Date,
    /// A run counts as failed if it was red, and would have been green but for flaky tests.
    pub red_runs: Rate,
    /// The tests that became flaky, as indexes into the triage rows. `fixed` uses the same indexes.
    pub became_flaky: Vec<usize>,
    pub fixed: Vec<usize>,
}

/// One test's part in the trend.
#[derive(Default)]
pub(super) struct TestTrend {
    /// Each week in which it became flaky (true) or was fixed (false).
    changes: Vec<(usize, bool)>,
    /// The run number of each chance failure that no retry saved.
    red_runs: Vec<u32>,
}

impl SelectedRuns<'_> {
    /// When each week begins, in UTC. They end with the latest run or verified fix, however long ago that was.
    pub(super) fn week_starts(&self) -> Vec<Timestamp> {
        let times = || self.reports.iter().map(|report| report.time);
        let (Some(first), Some(last)) = (times().min(), times().max()) else { return Vec::new() };
        let all = &self.snapshot.facts.runs;
        let fixes = all.diagnosed_tests().filter_map(|test| Some(all.diagnosis_of(test)?.fix?.at));
        let last = fixes.fold(last, Timestamp::max);
        // The year 1970 began on a Thursday.
        let into_week = (last.as_second() + 3 * 24 * 3600).rem_euclid(WEEK.as_secs());
        let latest = Timestamp::from_second(last.as_second() - into_week).ok();
        let earlier = |&start: &Timestamp| start.checked_sub(WEEK).ok().filter(|_| start > first);
        let mut starts = Vec::from_iter(std::iter::successors(latest, earlier).take(MOST_WEEKS));
        starts.reverse();
        starts
    }

    /// The test's part in the trend, found by judging it as it would have been judged in each week.
    pub(super) fn trend_of(&self, test: &Test, week_starts: &[Timestamp]) -> TestTrend {
        let (all, id) = (&self.snapshot.facts.runs, test.evidence.test);
        let Some(&first_start) = week_starts.first().filter(|_| all.has_failed(id)) else {
            return TestTrend::default();
        };
        let (own, fix) = (self.executions(id), all.diagnosis_of(id).and_then(|it| it.fix));
        let runs_before = |moment: Timestamp| own.partition_point(|run| run.report.time < moment);
        // Whether it was flaky after this many runs. A verdict such as `broken` gives `None`, which
        // leaves the state unchanged.
        let judge = |runs: usize, moment: Timestamp| {
            let evidence = if fix.is_some_and(|fix| fix.at < moment) {
                Evidence::new
            } else {
                Evidence::of_runs
            };
            let verdict =
                evidence(id, all.latest_in_window(&own[..runs]).to_vec(), all, test.defined)
                    .verdict();
            (verdict.is_unreliable() || verdict == Verdict::Fixed)
                .then_some(verdict.is_unreliable())
        };

        let was_flaky = judge(runs_before(first_start), first_start) == Some(true);
        let (mut trend, mut is_flaky) = (TestTrend::default(), was_flaky);
        for (week, &start) in week_starts.iter().enumerate() {
            let end = week_starts.get(week + 1).copied().unwrap_or(Timestamp::MAX);
            let runs = runs_before(start)..runs_before(end);
            let last_failure = runs.clone().rfind(|&at| own[at].has_failure());
            // It may have become flaky and been fixed within one week, so it is also judged shortly
            // after its last failure.
            let before_a_fix = last_failure.map(|at| (runs.end.min(at + LEAST_PASSES), start));
            let at_the_end = (is_flaky || last_failure.is_some()).then_some((runs.end, end));
            for (runs, moment) in before_a_fix.into_iter().chain(at_the_end) {
                let changed = judge(runs, moment).filter(|&now| now != is_flaky);
                trend.changes.extend(changed.map(|now| (week, now)));
                is_flaky = changed.unwrap_or(is_flaky);
            }
        }
        if was_flaky || !trend.changes.is_empty() {
            let by_chance =
                Evidence::of_runs(id, own, all, test.defined).passes_and_chance_failures();
            trend.red_runs = by_chance
                .iter()
                .filter(|run| run.is_final_failure())
                .map(|run| run.report.run_number)
                .collect();
        }
        trend
    }

    /// `tests` are in the order of their rows.
    pub(super) fn weeks<'t>(
        &self,
        tests: impl Iterator<Item = &'t TestTrend>,
        starts: &[Timestamp],
    ) -> Vec<Week> {
        let week = |&start: &Timestamp| Week {
            monday: Offset::UTC.to_datetime(start).date(),
            red_runs: Rate::default(),
            became_flaky: Vec::new(),
            fixed: Vec::new(),
        };
        let (mut weeks, mut flakes) =
            (Vec::from_iter(starts.iter().map(week)), HashMap::<u32, usize>::default());
        for (row, TestTrend { changes, red_runs }) in tests.enumerate() {
            red_runs.iter().for_each(|&run| *flakes.entry(run).or_default() += 1);
            for &(at, is_flaky) in changes {
                let week = &mut weeks[at];
                if is_flaky { &mut week.became_flaky } else { &mut week.fixed }.push(row);
            }
        }
        for run in self.reports.chunk_by(|a, b| a.run_number == b.run_number) {
            let Some(at) = starts.iter().rposition(|&start| start <= run[0].time) else { continue };
            let failures = |report: &&CountedReport| {
                let outcomes = report.non_passes.iter().map(|one| one.attempts.outcome());
                outcomes.filter(|&outcome| outcome == Outcome::Failed).count()
                    + report.suite_errors.len()
            };
            weeks[at]
                .red_runs
                .add(flakes.get(&run[0].run_number) == Some(&run.iter().map(failures).sum()));
        }
        weeks
    }
}
