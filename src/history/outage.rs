//! Runs and shards in which so much failed that no single test can be blamed.

use foldhash::HashMap;
use roaring::RoaringBitmap;

use super::catalog::{Catalog, KeyId, TestSet};
use super::counted::CountedReport;
use super::shards::{LEAST_TESTS, is_mostly_red, is_regression, red_shards};
use super::stored::ReportId;
use crate::report::Outcome;

/// A test is no longer usually green once it has been red in this many more runs than it was green.
const LONGEST_OUTAGE: i64 = 3;

/// One run on one variant, or one shard of it, in which most tests failed. It may be an outage.
#[derive(Default)]
pub struct RedRun {
    /// The indexes of its reports. `ids` has the ids of the same reports.
    pub reports: Vec<usize>,
    ids: Vec<ReportId>,
    /// Its tests that are usually green, and those of them that failed in it.
    pub usually_green: RoaringBitmap,
    pub failed: RoaringBitmap,
    pub is_shard: bool,
    /// Whether a change of code explains it better than an outage does.
    is_regression: bool,
}

/// Counts a test's executions, apart from the skipped ones.
#[derive(Clone, Copy, Default)]
struct PassesAndFailures {
    passed: i64,
    failed: i64,
}

impl RedRun {
    /// Whether most of the usually green tests failed, and no regression explains it. There must be
    /// enough of them, since a few tests may well fail together for a reason of their own.
    pub fn is_outage(&self) -> bool {
        let usually_green = self.usually_green.len();
        2 * self.failed.len() > usually_green
            && 2 * usually_green as usize >= LEAST_TESTS
            && !self.is_regression
    }
}

/// Finds the runs and shards in which most tests failed. If they are the same as in `earlier`, only
/// the `touched` keys are counted again.
pub(super) fn red_runs(
    reports: &[CountedReport],
    catalog: &Catalog,
    earlier: &[RedRun],
    touched: &RoaringBitmap,
) -> Vec<RedRun> {
    let mut order: Vec<usize> = (0..reports.len()).collect();
    let repeats = repeats(reports);
    let name = |&at: &usize| (reports[at].group, reports[at].run.variant.as_deref(), repeats[at]);
    order.sort_by_key(name);
    let new = |is_shard, own: &[usize]| RedRun {
        reports: own.to_vec(),
        ids: own.iter().map(|&at| reports[at].id).collect(),
        is_shard,
        ..RedRun::default()
    };
    let mut runs = Vec::new();
    for run in order.chunk_by(|a, b| name(a) == name(b)) {
        match is_mostly_red(reports, run) {
            true => runs.push(new(false, run)),
            false => runs.extend(red_shards(reports, run).iter().map(|shard| new(true, shard))),
        }
    }
    count_usually_green(&mut runs, reports, catalog, earlier, touched);
    for run in runs.iter_mut().filter(|run| run.is_shard && run.is_outage()) {
        let own = &reports[run.reports[0]];
        run.is_regression = run.failed.min().is_some_and(|key| is_regression(own, key, reports));
    }
    runs
}

fn count_usually_green(
    runs: &mut [RedRun],
    reports: &[CountedReport],
    catalog: &Catalog,
    earlier: &[RedRun],
    touched: &RoaringBitmap,
) {
    let mut red: Vec<usize> = runs.iter().flat_map(|run| &run.reports).copied().collect();
    red.sort_unstable();
    let mut keys = RoaringBitmap::new();
    red.iter().for_each(|&at| keys |= &reports[at].set.keys);
    if runs.iter().map(|run| &run.ids).eq(earlier.iter().map(|run| &run.ids)) {
        keys &= touched;
        for (run, before) in runs.iter_mut().zip(earlier) {
            run.usually_green = &before.usually_green - touched;
            run.failed = &before.failed - touched;
        }
    }
    if keys.is_empty() {
        return;
    }
    let not_red: Vec<usize> =
        (0..reports.len()).filter(|at| red.binary_search(at).is_err()).collect();
    let cases = keys.iter().flat_map(|key| catalog.cases_of(key)).collect();
    let tallies =
        |chosen: &[usize]| tallies(chosen.iter().map(|&at| &reports[at]), &cases, catalog);
    // An outage may last for several runs, so what is usual for a test is judged from the runs that
    // are not red. If there are none, as when half the tests are broken for good, the other red
    // runs are used.
    let [in_not_red, in_red] = [&not_red, &red].map(|chosen| tallies(chosen));
    for run in runs {
        for (test @ (key, _), own) in tallies(&run.reports) {
            let all = in_red[&test];
            let in_others = PassesAndFailures {
                passed: all.passed - own.passed,
                failed: all.failed - own.failed,
            };
            let usual = in_not_red.get(&test).copied().unwrap_or(in_others);
            let has_lasted = in_others.failed >= usual.passed + LONGEST_OUTAGE;
            if usual.passed > usual.failed && !has_lasted && own.passed + own.failed > 0 {
                run.usually_green.insert(key);
                run.failed.extend((own.failed > 0).then_some(key));
            }
        }
    }
}

/// For each report, how often its run had already run its tests. GitLab gives a job that is run again
/// the same run id.
fn repeats(reports: &[CountedReport]) -> Vec<usize> {
    let mut seen: HashMap<(u32, Option<&str>, KeyId), usize> = HashMap::default();
    let repeats = reports.iter().map(|report| {
        let any_test = report.run.ci_id.as_ref().and_then(|_| report.set.keys.min())?;
        let job = (report.group, report.run.variant.as_deref(), any_test);
        Some(*seen.entry(job).and_modify(|times| *times += 1).or_default())
    });
    repeats.map(Option::unwrap_or_default).collect()
}

/// Counts the passes and failures of `cases`, by key and variant. Each set of tests is visited
/// once, however many reports share it.
fn tallies<'r>(
    reports: impl Iterator<Item = &'r CountedReport>,
    cases: &RoaringBitmap,
    catalog: &Catalog,
) -> HashMap<(KeyId, Option<&'r str>), PassesAndFailures> {
    let mut tallies: HashMap<(KeyId, Option<&str>), PassesAndFailures> = HashMap::default();
    let mut sets: HashMap<_, (&TestSet, i64)> = HashMap::default();
    for report in reports {
        let variant = report.run.variant.as_deref();
        sets.entry((report.set.id, variant)).or_insert((&report.set, 0)).1 += 1;
        for non_pass in report.non_passes.iter().filter(|one| cases.contains(one.case)) {
            let tally = tallies.entry((non_pass.key, variant)).or_default();
            let outcome = non_pass.attempts.outcome();
            tally.passed -= i64::from(matches!(outcome, Outcome::Failed | Outcome::Skipped));
            tally.failed += i64::from(outcome == Outcome::Failed);
        }
    }
    for ((_, variant), (set, times)) in sets {
        for case in &set.cases & cases {
            tallies.entry((catalog.key_of(case), variant)).or_default().passed += times;
        }
    }
    tallies
}
