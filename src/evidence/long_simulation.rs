//! A simulation of flaky tests over 400 runs of CI, judged after each run. It measures how often
//! chance fools the verdicts, and how soon they detect a real change.

use rayon::prelude::*;

use super::simulation::chance;
use super::{Defined, Evidence, Goal, Streak, Verdict};
use crate::history::{Provenance, Runs, TestId};
use crate::store::Store;
use crate::store::testing::minute;

const RUNS: usize = 400;

/// From this run on, a test is fixed or broken.
const CHANGE: usize = 100;

/// A test for each rate, so many times over. `later` gives its rate from [`CHANGE`] on.
///
/// Each commit is run twice and nothing is retried. On the first, each test shows that it is flaky.
fn simulate(rates: &[f64], each: usize, later: fn(f64) -> f64, length: usize) -> Runs {
    let mut store = Store::default();
    for run in 0..length {
        let case = |test: usize| {
            let rate = rates[test % rates.len()];
            let fails = match run {
                0 | 1 => run == 0,
                ..CHANGE => chance((rates, test, run)) < rate,
                _ => chance((rates, test, run)) < later(rate),
            };
            let result = if fails { "<failure message='timed out'/>" } else { "" };
            format!("<testcase name='{test}'>{result}</testcase>")
        };
        // With these, no run is an outage.
        let steady = (0..=rates.len() * each).map(|test| format!("<testcase name='s{test}'/>"));
        let cases: String = (0..rates.len() * each).map(case).chain(steady).collect();
        let time = minute(60 * run as i64);
        let xml = format!("<testsuite timestamp='{time}'>{cases}</testsuite>");
        let mut origin = store.origin("junit.xml", &xml, time);
        origin.source = Provenance::Recorded;
        origin.run.commit = Some((run / 2).to_string().into());
        origin.run.branch = Some("main".into());
        store.add(&xml, &origin);
    }
    store.runs(500)
}

/// The number of runs after which a test first got each verdict.
#[derive(Default)]
struct FirstSaid {
    fixed: Option<usize>,
    broken: Option<usize>,
    recovered: Option<usize>,
}

/// Judges a test after each run. It is quarantined after 2, 10, 30 or 100 runs, with the
/// `requiredPasses` that would be suggested then.
fn watch(test: TestId, runs: &Runs) -> FirstSaid {
    let (all, mut said, mut goal) = (runs.of(test), FirstSaid::default(), None);
    let quarantined_after = [2, 10, 30, CHANGE][(chance(runs.key(test)) * 4.0) as usize];
    for seen in 2..=all.len() {
        let evidence = Evidence::new(test, all[..seen].to_vec(), runs, Defined::Unknown);
        match evidence.verdict() {
            Verdict::Fixed => said.fixed = said.fixed.or(Some(seen)),
            Verdict::Broken => said.broken = said.broken.or(Some(seen)),
            verdict => assert_eq!(verdict, Verdict::Flaky),
        }
        if seen == quarantined_after {
            let since = Some(all[seen - 1].report.time);
            goal = Some(Goal { passes: evidence.passes_needed(), since, signatures: &[] });
        }
        if said.fixed.and(said.recovered).is_some() {
            break;
        }
        if goal.is_some_and(|goal| Streak::of(&all[..seen], goal, runs.window).reached > 0) {
            said.recovered = said.recovered.or(Some(seen));
        }
    }
    said
}

fn watch_all(runs: &Runs) -> Vec<FirstSaid> {
    assert_eq!(runs.outages().count(), 0);
    runs.failed_tests().into_par_iter().map(|test| watch(test, runs)).collect()
}

/// Returns the percentage of tests that ever got a verdict, and prints the median run at which they
/// did.
fn measure(what: &str, all: &[FirstSaid], first: fn(&FirstSaid) -> Option<usize>) -> f64 {
    let mut runs: Vec<usize> = all.iter().filter_map(first).collect();
    runs.sort_unstable();
    let (median, last) = (runs.get(runs.len() / 2), runs.last());
    println!("{what}: {} of {}, median run {median:?}, last {last:?}", runs.len(), all.len());
    100.0 * runs.len() as f64 / all.len() as f64
}

#[test]
fn a_flake_that_nobody_fixed_stays_flaky() {
    let all = watch_all(&simulate(&[0.05, 0.1, 0.2, 0.3, 0.5], 30, |rate| rate, RUNS));
    assert!(measure("unfixed, called fixed", &all, |said| said.fixed) < 5.0);
    assert!(measure("unfixed, recovered", &all, |said| said.recovered) < 5.0);
    assert!(measure("unfixed, called broken", &all, |said| said.broken) < 2.0);
}

#[test]
fn a_real_fix_is_seen_within_300_runs() {
    let all = watch_all(&simulate(&[0.1, 0.2, 0.5], 20, |_| 0.0, CHANGE + 300));
    assert!(measure("fixed, called so", &all, |said| said.fixed.filter(|&at| at > CHANGE)) >= 95.0);
    assert!(measure("fixed, recovered", &all, |it| it.recovered.filter(|&at| at > CHANGE)) >= 95.0);
}

#[test]
fn a_regression_in_a_flake_is_seen_within_20_runs() {
    let all = watch_all(&simulate(&[0.05, 0.1, 0.2], 20, |_| 1.0, CHANGE + 20));
    assert!(measure("broken, called so", &all, |it| it.broken.filter(|&at| at > CHANGE)) >= 95.0);
}
