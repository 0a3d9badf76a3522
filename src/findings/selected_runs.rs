//! Some runs with their orders and durations, read once for all the tests of a list or a page.

use std::sync::OnceLock;

use foldhash::HashMap;

use super::card::Line;
use super::clues::DescribedClue;
use super::{Snapshot, Test};
use crate::clues::ClueSources;
use crate::evidence::{Cost, Evidence, TimeSpent};
use crate::history::{CountedReport, RunFilter, TestId, TestRun, Timings};
use crate::model::words::{count, seconds};

pub struct SelectedRuns<'a> {
    pub(super) snapshot: &'a Snapshot,
    pub(super) filter: RunFilter,
    /// Oldest first.
    pub(super) reports: Vec<&'a CountedReport>,
    /// The tests that will be asked about, or `None` for all tests.
    tests: Option<Vec<TestId>>,
    timings: Timings,
    time_spent: OnceLock<HashMap<TestId, TimeSpent>>,
}

impl Snapshot {
    /// Selects the runs that `filter` admits, for a list of all tests.
    pub fn select_runs(&self, filter: RunFilter) -> SelectedRuns<'_> {
        let reports =
            self.facts.runs.reports().iter().filter(|report| filter.admits(report)).collect();
        let mut selected = SelectedRuns { filter, ..SelectedRuns::read(self, reports, None) };
        selected.timings.is_for_many_tests = true;
        selected
    }

    /// Selects the runs of just these tests.
    pub fn runs_of<'a>(&'a self, tests: &[Test<'a>]) -> SelectedRuns<'a> {
        let mut reports =
            Vec::from_iter(tests.iter().flat_map(|test| &test.evidence.runs).map(|run| run.report));
        reports.sort_by_key(|report| (report.run_number, report.id));
        reports.dedup_by_key(|report| report.id);
        SelectedRuns::read(
            self,
            reports,
            Some(tests.iter().map(|test| test.evidence.test).collect()),
        )
    }
}

impl<'a> SelectedRuns<'a> {
    fn read(
        snapshot: &'a Snapshot,
        reports: Vec<&'a CountedReport>,
        tests: Option<Vec<TestId>>,
    ) -> Self {
        let wanted = Vec::from_iter(reports.iter().map(|report| (&*report.stored, true)));
        let timings = snapshot.facts.details.timings(&wanted, None).unwrap_or_default();
        Self {
            snapshot,
            filter: RunFilter::default(),
            reports,
            tests,
            timings,
            time_spent: OnceLock::new(),
        }
    }

    pub fn is_empty(&self) -> bool {
        self.reports.is_empty()
    }

    /// The test, judged by the selected runs alone. Returns `None` if it is in none of them.
    pub fn test(&self, id: TestId) -> Option<Test<'a>> {
        let (mut test, all) = (self.snapshot.test(id), &self.snapshot.facts.runs);
        if self.filter != RunFilter::default() {
            let own = self.executions(id);
            let latest = Some(all.latest_in_window(&own)).filter(|runs| !runs.is_empty())?;
            test.evidence = Evidence::new(id, latest.to_vec(), all, test.defined);
        }
        Some(test)
    }

    /// The test's executions in the selected runs, including those older than the evidence window.
    pub(super) fn executions(&self, test: TestId) -> Vec<TestRun<'a>> {
        let mut all = self.snapshot.facts.runs.all_of(test);
        all.retain(|run| self.filter.admits(run.report));
        all
    }

    /// The strongest first.
    pub fn clues(&self, test: &Test) -> Vec<DescribedClue> {
        let sources = ClueSources::of(&test.evidence).filter(|_| !test.is_gone);
        let clues = sources.map(|it| it.clues(&self.snapshot.facts.runs, &self.timings));
        clues.into_iter().flatten().map(|clue| self.snapshot.describe_clue(clue, test)).collect()
    }

    pub fn cost(&self, test: &Test) -> Cost {
        let all = &self.snapshot.facts.runs;
        let is_wanted = |id| self.tests.as_ref().is_none_or(|tests| tests.contains(&id));
        let spent = self
            .time_spent
            .get_or_init(|| TimeSpent::of_tests(is_wanted, &self.reports, all, &self.timings));
        let time = spent.get(&test.evidence.test).copied().unwrap_or_default();
        Cost { red_runs: test.evidence.runs_turned_red(all), time }
    }

    /// Describes what the test costs. Returns `None` if no duration is known and it has turned no
    /// run red.
    pub fn cost_line(&self, test: &Test) -> Option<Line> {
        let Cost { red_runs, time: TimeSpent { passes, on_failures } } = self.cost(test);
        let sentences = [
            (red_runs > 0).then(|| format!("It alone turned {} red.", count(red_runs, "run"))),
            (on_failures > 0)
                .then(|| format!("Its failed attempts took {} in all.", seconds(on_failures))),
            passes.map(|(median, slow)| {
                format!(
                    "A pass usually takes {}, and 95% take at most {}.",
                    seconds(median.into()),
                    seconds(slow.into())
                )
            }),
        ];
        let sentences = Vec::from_iter(sentences.into_iter().flatten());
        (!sentences.is_empty()).then(|| Line::new(sentences.join(" ")))
    }
}
