//! Gathers what the history has on one test, in the form in which clues are sought.

use foldhash::HashMap;

use super::{Clue, LEAST_FAILURES, RunSample, SampleSet, TestRecord};
use crate::evidence::{Evidence, Verdict, other_failures};
use crate::history::{CaseId, Revision, Runs, StoredReport, TestId, TestRun, Timings};
use crate::model::Status;

/// With many variants, a test's evidence has far more executions than any clue needs.
const MOST_SAMPLES: usize = 1000;

/// Durations are read for so many of its latest passes, and as many failures.
const MOST_DURATIONS: usize = 60;

/// The runs of one test that may hold a clue.
pub struct ClueSources<'a> {
    test: TestId,
    /// Oldest first, each with whether its duration is wanted.
    runs: Vec<(TestRun<'a>, bool)>,
}

impl<'a> ClueSources<'a> {
    /// Returns `None` if the test is fixed or passing, or has not both passed and failed by chance
    /// a few times.
    pub fn of(evidence: &Evidence<'a>) -> Option<Self> {
        if evidence.counts.failures() < LEAST_FAILURES || evidence.verdict() >= Verdict::Fixed {
            return None;
        }
        let all = evidence.passes_and_chance_failures();
        // The repeats in one process, as with Go's `-count`, are not independent of each other.
        let reports = all.chunk_by(|a, b| a.report.id == b.report.id && a.variant == b.variant);
        let worst = reports.map(|own| *own.iter().find(|run| run.has_failure()).unwrap_or(&own[0]));
        let mut seen = [0, 0];
        let with_duration = |run: TestRun<'a>| {
            let seen = &mut seen[usize::from(run.has_failure())];
            *seen += 1;
            (run, *seen <= MOST_DURATIONS && !run.is_implied)
        };
        let mut runs = Vec::from_iter(worst.rev().take(MOST_SAMPLES).map(with_duration));
        runs.reverse();
        let [passes, failures] = seen;
        (passes > 0 && failures >= LEAST_FAILURES).then_some(Self { test: evidence.test, runs })
    }

    /// The reports whose timings [`Self::clues`] needs, each with whether it needs the durations
    /// too.
    pub fn reports(&self) -> Vec<(&'a StoredReport, bool)> {
        let reports = self.runs.chunk_by(|(a, _), (b, _)| a.report.id == b.report.id);
        reports
            .map(|own| (&*own[0].0.report.stored, own.iter().any(|&(_, is_wanted)| is_wanted)))
            .collect()
    }

    /// The strongest first.
    pub fn clues(&self, all: &Runs, timings: &Timings) -> Vec<Clue> {
        let mut record = TestRecord {
            samples: self.samples(),
            companions: self.companions(all),
            failing_tests: all.failed_key_count(),
            ..TestRecord::default()
        };
        self.add_orders(&mut record, all, timings);
        for (run, _) in self.runs.iter().filter(|&&(_, is_wanted)| is_wanted) {
            let is_troubled = |case| all.has_failed(all.test_with(all.key_in(run.report, case)));
            for (status, millis) in timings.attempts_at(run.report, run.case, is_troubled) {
                record.failures.extend(status.is_failure().then_some(millis));
                record.passes.extend((status == Status::Pass).then_some(millis));
            }
        }
        record.clues()
    }

    fn samples(&self) -> Vec<RunSample<'a>> {
        let mut revisions = HashMap::default();
        let sample = |(at, (run, _)): (usize, &(TestRun<'a>, bool))| {
            let (report, revision) = (run.report, run.report.revision());
            let own_run = (revision == Revision::Unknown).then_some(report.run_number);
            RunSample {
                has_failed: run.has_failure(),
                time: report.time,
                revision: *revisions.entry((revision, own_run)).or_insert(at),
                trunk_commit: report.commit().filter(|_| report.is_of_trunk()),
                variant: run.variant,
                host: report.run.host.as_deref(),
                is_local: report.is_local,
                position: 0,
            }
        };
        self.runs.iter().enumerate().map(sample).collect()
    }

    fn companions(&self, all: &Runs) -> Vec<(TestId, SampleSet)> {
        let mut companions: HashMap<TestId, SampleSet> = HashMap::default();
        for (at, (run, _)) in self.runs.iter().enumerate() {
            for (test, _) in
                other_failures(self.test, run, all).filter(|(_, it)| it.variant == run.variant)
            {
                companions.entry(test).or_insert_with(|| self.no_samples()).insert(at);
            }
        }
        in_order(companions, all)
    }

    /// Runs that share their order are gone through once, so a fixed order costs next to nothing.
    fn add_orders(&self, record: &mut TestRecord, all: &Runs, timings: &Timings) {
        let mut orders: HashMap<_, Vec<usize>> = HashMap::default();
        for (at, (run, _)) in self.runs.iter().enumerate() {
            let order = timings.shared_order(run.report).ok_or(at);
            orders.entry((order, run.case)).or_default().push(at);
        }
        if orders.len() < 2 || !self.runs.iter().all(|(run, _)| timings.has_order_of(run.report)) {
            return;
        }
        let mut cases: HashMap<CaseId, SampleSet> = HashMap::default();
        for samples in orders.into_values() {
            let (run, mut own) = (self.runs[samples[0]].0, self.no_samples());
            let before = timings.cases_before(run.report, run.case);
            samples.iter().for_each(|&at| record.samples[at].position = before.len());
            own.extend(samples);
            for case in before {
                cases.entry(case).or_insert_with(|| self.no_samples()).union_with(&own);
            }
        }
        // A test has several cases if it was renamed, or has moved to another line.
        let mut tests: HashMap<TestId, SampleSet> = HashMap::default();
        for (case, samples) in cases {
            let report = self.runs[samples.minimum().unwrap_or(0)].0.report;
            let test = all.test_with(all.key_in(report, case));
            tests.entry(test).and_modify(|known| known.union_with(&samples)).or_insert(samples);
        }
        tests.retain(|&test, samples| test != self.test && !samples.is_full());
        record.predecessors = in_order(tests, all);
    }

    fn no_samples(&self) -> SampleSet {
        SampleSet::with_capacity(self.runs.len())
    }
}

/// Sorts the tests by key, and drops those that have been forgotten.
fn in_order(tests: HashMap<TestId, SampleSet>, all: &Runs) -> Vec<(TestId, SampleSet)> {
    let mut tests = Vec::from_iter(tests.into_iter().filter(|&(test, _)| all.has_evidence(test)));
    tests.sort_by_cached_key(|&(test, _)| all.order_of(test));
    tests
}
