//! Seeded histories with planted causes, with none, and with coincidences that look like one.
//! `cargo test --lib clues -- --nocapture` prints the figures of docs/reference/measurements.md.

use std::sync::LazyLock;

use fastrand::Rng;
use jiff::SignedDuration;

use super::*;

const COMMITS: usize = 150;
const VARIANTS: [&str; 2] = ["linux", "macos"];
const HOSTS: [&str; 4] = ["ant", "bee", "cat", "dog"];
const OTHER_TESTS: u32 = 60;

static COMMIT_IDS: LazyLock<Vec<String>> =
    LazyLock::new(|| (0..COMMITS).map(|it| it.to_string()).collect());

/// A test that has not failed yet. Each commit is run on both variants, in a new order each time.
fn history(random: &mut Rng) -> TestRecord<'static> {
    let mut time = Timestamp::UNIX_EPOCH;
    let sample = |at: usize| {
        time += SignedDuration::from_mins(random.i64(40..500));
        RunSample {
            time,
            revision: at / 2,
            trunk_commit: Some(&COMMIT_IDS[at / 2]),
            variant: Some(VARIANTS[at % 2]),
            host: random.choice(HOSTS),
            ..RunSample::default()
        }
    };
    let mut record = TestRecord {
        samples: (0..2 * COMMITS).map(sample).collect(),
        failing_tests: 10,
        ..TestRecord::default()
    };
    let places = Vec::from_iter(record.samples.iter().map(|_| random.f64()));
    for other in 0..OTHER_TESTS {
        let before = some_samples(&record, |at| random.f64() < places[at]);
        before.ones().for_each(|at| record.samples[at].position += 1);
        record.predecessors.push((other.into(), before));
    }
    record.companions = (0..10)
        .map(|other| (other.into(), some_samples(&record, |_| random.f64() < 0.08)))
        .collect();
    record
}

fn some_samples(record: &TestRecord, holds: impl FnMut(usize) -> bool) -> SampleSet {
    let mut set = SampleSet::with_capacity(record.samples.len());
    (0..record.samples.len()).map(holds).enumerate().for_each(|(at, holds)| set.set(at, holds));
    set
}

/// The clues of so many tests. `rate` gives the chance of a failure in each sample.
fn simulate(
    tests: u64,
    arrange: impl Fn(&mut TestRecord<'static>),
    rate: impl Fn(&TestRecord, usize) -> f64,
) -> Vec<Vec<Clue>> {
    let clues = |seed| {
        let random = &mut Rng::with_seed(seed);
        let mut record = history(random);
        arrange(&mut record);
        for at in 0..record.samples.len() {
            record.samples[at].has_failed = random.f64() < rate(&record, at);
            if record.samples[at].has_failed { &mut record.failures } else { &mut record.passes }
                .push(random.u32(100..200));
        }
        record.clues()
    };
    (0..tests).map(clues).collect()
}

fn planted(rate: impl Fn(&TestRecord, usize) -> f64) -> Vec<Vec<Clue>> {
    simulate(100, |_| {}, rate)
}

#[track_caller]
fn check_found(name: &str, all: &[Vec<Clue>], is_right: impl Fn(&ClueKind) -> bool) {
    let right =
        all.iter().filter(|clues| clues.first().is_some_and(|clue| is_right(&clue.kind))).count();
    let extra = all.iter().filter(|clues| clues.len() > 1).count();
    println!("{name}: {right} of {} right, {extra} with a further clue", all.len());
    assert!(100 * right >= 95 * all.len() && 100 * extra <= 4 * all.len(), "{name}");
}

#[track_caller]
fn check_rare(name: &str, all: &[Vec<Clue>], kind: Option<&str>) {
    let is_wrong = |clue: &Clue| kind.is_none_or(|kind| kind == clue.kind.name());
    let wrong = all.iter().filter(|clues| clues.iter().any(is_wrong)).count();
    println!("{name}: {wrong} of {} with a false clue", all.len());
    assert!(100 * wrong <= 2 * all.len(), "{name}");
}

fn at(holds: bool, rate: f64) -> f64 {
    if holds { rate } else { 0.0 }
}

fn hour(sample: &RunSample) -> i64 {
    sample.time.as_second() / 3600 % 24
}

#[test]
fn a_test_that_fails_at_random_gets_no_clue() {
    let rate = |record: &TestRecord, _| [0.02, 0.05, 0.1, 0.2, 0.5][record.samples[0].position % 5];
    check_rare("chance", &simulate(1000, |_| {}, rate), None);
}

#[test]
fn a_polluter_is_named_and_no_test_beside_it() {
    let all = planted(|record, run| at(record.predecessors[7].1[run], 0.3));
    check_found("order", &all, |kind| kind.name() == "order" && kind.tests() == [7.into()]);
}

#[test]
fn each_of_two_polluters_gets_a_clue() {
    let all = simulate(
        20,
        |_| {},
        |record, run| at(record.predecessors[..2].iter().any(|(_, it)| it[run]), 1.0),
    );
    let are_both = |clues: &&Vec<Clue>| {
        let mut named = Vec::from_iter(clues.iter().flat_map(|clue| clue.kind.tests()));
        named.sort();
        named == [0.into(), 1.into()]
    };
    assert!(all.iter().filter(are_both).count() >= 16);
}

#[test]
fn an_onset_lies_between_its_commits() {
    let all = simulate(300, |_| {}, |record, run| at(record.samples[run].revision >= 80, 0.25));
    check_found("onset", &all, |kind| {
        let ClueKind::Onset(Onset { commits, .. }) = kind else { return false };
        let [first, last] = commits.each_ref().map(|it| it.parse::<usize>().unwrap());
        (first..=last).contains(&80) && last - first <= 20
    });
}

#[test]
fn a_variant_a_host_an_hour_and_a_companion_are_found() {
    let all = planted(|record, run| at(record.samples[run].variant == Some("macos"), 0.2));
    check_found("variant", &all, |kind| matches!(kind, ClueKind::Variant(name) if name == "macos"));
    let all = planted(|record, run| at(record.samples[run].host == Some("bee"), 0.3));
    check_found("host", &all, |kind| matches!(kind, ClueKind::Host(name) if name == "bee"));
    let all = planted(|record, run| at([23, 0, 1].contains(&hour(&record.samples[run])), 0.6));
    check_found("time of day", &all, |kind| {
        matches!(kind, ClueKind::TimeOfDay { hours: [23 | 0, 0 | 1], .. })
    });
    let all = planted(|record, run| at(record.companions[3].1[run], 0.9));
    check_found("together", &all, |kind| kind.name() == "together" && kind.tests() == [3.into()]);
}

#[test]
fn a_time_limit_needs_passes_that_come_close_to_it() {
    let limit = |pass: fn(u32) -> u32, failure: fn(u32) -> u32| {
        let (passes, failures) = ((0..60).map(pass).collect(), (0..8).map(failure).collect());
        match time_limit::clue(&TestRecord { passes, failures, ..TestRecord::default() })?.kind {
            ClueKind::TimeLimit(found) => Some(found.limit),
            _ => None,
        }
    };
    assert_eq!(limit(|n| 1400 + 60 * n, |n| 5000 + n), Some(5003));
    assert_eq!(limit(|n| 100 + n, |n| 5000 + n), None, "it hangs");
    assert_eq!(limit(|n| 1000 + n, |n| 1300 + n), None, "a failure takes a screenshot");
    assert_eq!(limit(|n| 1000 + n, |n| 1000 + 7 * n), None, "it always sleeps");
    assert_eq!(limit(|n| 1400 + 60 * n, |n| 5000 + 900 * n), None, "its failures differ");
}

#[test]
fn what_merely_came_at_the_onset_is_not_blamed() {
    let arrange = |record: &mut TestRecord| {
        let late = record.samples_where(|sample| sample.revision >= 80);
        for (at, sample) in record.samples.iter_mut().enumerate() {
            (sample.host, sample.position) =
                (Some(HOSTS[usize::from(late[at])]), usize::from(late[at]));
        }
        record.companions[0].1.intersect_with(&late);
        record.predecessors = vec![(0.into(), late)];
    };
    let all = simulate(100, arrange, |record, run| at(record.samples[run].revision >= 80, 0.4));
    check_found("a new test and a new host at the onset", &all, |kind| kind.name() == "onset");
}

#[test]
fn a_variant_that_is_added_is_no_onset() {
    let arrange = |record: &mut TestRecord| {
        record.samples[..150].iter_mut().for_each(|it| it.variant = Some("linux"))
    };
    let all =
        simulate(100, arrange, |record, run| at(record.samples[run].variant == Some("macos"), 0.5));
    check_found("a new variant", &all, |kind| kind.name() == "variant");
}

#[test]
fn a_test_that_fails_when_it_runs_late_blames_no_other() {
    check_rare(
        "late",
        &planted(|record, run| at(record.samples[run].position > 35, 0.8)),
        Some("order"),
    );
}

#[test]
fn one_bad_afternoon_is_no_clue() {
    let arrange = |record: &mut TestRecord| {
        let start = record.samples[260].time;
        (0..20).for_each(|at| {
            record.samples[260 + at].time = start + SignedDuration::from_mins(5 * at as i64)
        });
    };
    check_rare(
        "one afternoon",
        &simulate(100, arrange, |_, run| if (260..280).contains(&run) { 1.0 } else { 0.01 }),
        None,
    );
}
