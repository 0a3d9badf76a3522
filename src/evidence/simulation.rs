//! A team's CI over 200 commits, with a known truth for each test.

use foldhash::HashSet;

use super::{Evidence, Verdict};
use crate::history::Provenance;
use crate::store::Store;
use crate::store::testing::minute;

const TESTS: usize = 1000;
const COMMITS: usize = 200;
const OUTAGES: [usize; 2] = [60, 141];
const FLAKE_RATES: [f64; 6] = [0.005, 0.01, 0.02, 0.05, 0.1, 0.2];

#[derive(Clone, Copy, PartialEq)]
enum Truth {
    Steady,
    Flake(f64),
    /// Red from one commit until another.
    Regression(usize, usize),
    RedOnWindows,
}

/// A test's failures on one variant, each with its commit.
type Observed = Vec<(usize, bool)>;

fn truth(test: usize) -> Truth {
    match test % 10 {
        _ if test == 0 => Truth::RedOnWindows,
        1 => Truth::Flake(FLAKE_RATES[test / 10 % FLAKE_RATES.len()]),
        2 if test % 20 == 2 => Truth::Regression(test / 5, test / 5 + 1 + test % 7),
        _ => Truth::Steady,
    }
}

/// The same number from 0 to 1 for the same words.
pub fn chance(words: impl std::fmt::Debug) -> f64 {
    xxhash_rust::xxh3::xxh3_64(format!("{words:?}").as_bytes()) as f64 / u64::MAX as f64
}

/// Linux runs each commit and Windows every fourth. An outage is run again, as are half the other red jobs.
fn simulate() -> (Store, Vec<[Observed; 2]>) {
    let (mut history, mut records) =
        (Store::default(), vec![[Observed::new(), Observed::new()]; TESTS]);
    for commit in 0..COMMITS {
        for (index, variant) in
            ["linux", "windows"].into_iter().enumerate().take(if commit % 4 == 3 { 2 } else { 1 })
        {
            let attempts =
                if OUTAGES.contains(&commit) || chance((commit, variant)) < 0.5 { 2 } else { 1 };
            for attempt in 0..attempts {
                let is_outage = OUTAGES.contains(&commit) && attempt == 0;
                let mut case = |test: usize| {
                    let luck = chance((commit, variant, attempt, test));
                    let fails = match truth(test) {
                        _ if is_outage && luck < 0.9 => true,
                        Truth::Steady => false,
                        Truth::Flake(rate) => luck < rate,
                        Truth::Regression(from, until) => (from..until).contains(&commit),
                        Truth::RedOnWindows => variant == "windows",
                    };
                    records[test][index].extend((!(is_outage && fails)).then_some((commit, fails)));
                    format!(
                        "<testcase name='{test}'>{}</testcase>",
                        if fails { "<failure/>" } else { "" }
                    )
                };
                let time = minute((60 * commit + 10 * attempt + index) as i64);
                let xml = format!(
                    "<testsuite timestamp='{time}'>{}</testsuite>",
                    (0..TESTS).map(&mut case).collect::<String>()
                );
                let mut origin = history.origin("junit.xml", &xml, time);
                origin.source = Provenance::Recorded;
                let run = &mut origin.run;
                (run.commit, run.ci_id) =
                    (Some(commit.to_string().into()), Some(format!("{commit}-{attempt}").into()));
                (run.branch, run.variant) = (Some("main".into()), Some(variant.into()));
                history.add(&xml, &origin);
            }
        }
    }
    (history, records)
}

fn showed_both_outcomes(record: &Observed) -> bool {
    let seen: HashSet<&(usize, bool)> = record.iter().collect();
    record.iter().any(|&(commit, failed)| seen.contains(&(commit, !failed)))
}

#[test]
fn no_steady_test_is_flaky_and_no_proven_flake_is_missed() {
    let (history, records) = simulate();
    let runs = history.runs(500);
    assert_eq!(runs.outages().count(), 2);
    let mut proven = 0;
    for test in runs.tests() {
        let number: usize = runs.key(test).name.parse().unwrap();
        let (verdict, records) = (Evidence::of(test, &runs).verdict(), &records[number]);
        let is_proven = records.iter().any(showed_both_outcomes);
        let expected = match truth(number) {
            Truth::Steady => Verdict::Passing,
            Truth::RedOnWindows => Verdict::Broken,
            Truth::Regression(_, until) if until < COMMITS => Verdict::Fixed,
            Truth::Regression(..) => Verdict::Broken,
            Truth::Flake(_) if is_proven => Verdict::Flaky,
            Truth::Flake(_) => {
                assert_ne!(verdict, Verdict::Flaky, "test {number}");
                continue;
            }
        };
        assert_eq!(verdict, expected, "test {number}");
        proven += usize::from(expected == Verdict::Flaky);
    }
    assert!(proven > 50, "{proven}");
}
