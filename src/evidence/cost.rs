//! How long a test takes, and what its failures have cost.

use foldhash::HashMap;

use super::{Evidence, by_run};
use crate::history::{CountedReport, Runs, TestId, TestRun, Timings};
use crate::model::Status;
use crate::runners;

/// In milliseconds.
#[derive(Clone, Copy, Default)]
pub struct TimeSpent {
    /// The median and the 95th percentile of its passes.
    pub passes: Option<(u32, u32)>,
    pub on_failures: u64,
}

#[derive(Clone, Copy)]
pub struct Cost {
    /// The runs that it alone turned red.
    pub red_runs: usize,
    pub time: TimeSpent,
}

#[derive(Default)]
struct Durations {
    passes: Vec<u32>,
    on_failures: u64,
    runs: usize,
    latest_counted: Option<u32>,
}

impl TimeSpent {
    /// For each test that `is_wanted`, from its latest runs in `reports`, which are oldest first. It goes
    /// through each report once, since looking up one test in a report takes as long as all of them.
    pub fn of_tests(
        is_wanted: impl Fn(TestId) -> bool,
        reports: &[&CountedReport],
        all: &Runs,
        timings: &Timings,
    ) -> HashMap<TestId, Self> {
        let mut tests: HashMap<TestId, Durations> = HashMap::default();
        for &report in reports.iter().rev() {
            let wanted_test = |case| {
                let key = all.key_in(report, case);
                let test = all.test_with(key);
                (is_wanted(test) && !all.is_forgotten_in(key, report)).then_some(test)
            };
            timings.each_attempt(report, wanted_test, |test, status, millis| {
                let own = tests.entry(test).or_default();
                own.runs += usize::from(
                    own.latest_counted.replace(report.run_number) != Some(report.run_number),
                );
                match status {
                    _ if own.runs > all.window => {}
                    Status::Pass => own.passes.push(millis),
                    _ if status.is_failure() && !report.is_outage => {
                        own.on_failures += u64::from(millis)
                    }
                    _ => {}
                }
            });
        }
        let summary = |(test, Durations { passes, on_failures, .. })| {
            (
                test,
                Self { passes: percentile(&passes, 50).zip(percentile(&passes, 95)), on_failures },
            )
        };
        tests.into_iter().map(summary).collect()
    }
}

impl Evidence<'_> {
    /// The runs in which it failed in the end, and nothing else did.
    pub fn runs_turned_red(&self, all: &Runs) -> usize {
        let failed =
            by_run(&self.runs).filter_map(|own| own.iter().find(|run| run.is_final_failure()));
        let is_alone = |run: &&TestRun| {
            all.run_of(run.report)
                .iter()
                .all(|report| report.suite_errors.is_empty() && !report.is_outage)
                && !other_failures(self.test, run, all).any(|(_, other)| other.is_final_failure())
        };
        failed.filter(is_alone).count()
    }
}

/// The other tests that had a failure in the same run as the execution `run` of `test`, other than
/// in an outage. A Go test fails whenever one of its subtests does, so the test's parents and
/// subtests are left out.
pub fn other_failures<'a>(
    test: TestId,
    run: &TestRun<'a>,
    all: &'a Runs,
) -> impl Iterator<Item = (TestId, TestRun<'a>)> + use<'a> {
    let (own, runner) = (run.key, runners::with_id(run.report.run.runner.as_deref()));
    let is_parent_or_subtest = move |other: &TestRun| {
        let is_below = |inner: &str, outer: &str| runner.parents(inner).contains(&outer);
        let (a, b) = (&*own.name, &*other.key.name);
        (is_below(a, b) || is_below(b, a)) && other.key.suite == own.suite
    };
    let reports = all.run_of(run.report).iter().filter(|report| !report.is_outage);
    let failures = reports.flat_map(move |report| {
        let failed = report.non_passes.iter().filter(|one| one.attempts.outcome().has_failure());
        failed.map(move |one| {
            (all.test_with(all.key_in(report, one.case)), all.execution_in(report, one.case))
        })
    });
    failures.filter(move |(other, run)| *other != test && !is_parent_or_subtest(run))
}

/// The smallest of `numbers` that at least `percent` of them do not exceed.
pub fn percentile(numbers: &[u32], percent: usize) -> Option<u32> {
    let rank = (numbers.len() * percent).div_ceil(100).checked_sub(1)?;
    Some(*numbers.to_vec().select_nth_unstable(rank).1)
}
