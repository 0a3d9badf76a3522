use super::*;
use crate::store::Store;
use crate::store::testing::*;

fn xml(attempts: &str, time: Option<i64>) -> String {
    let time = time.map_or(String::new(), |time| format!("timestamp='{}'", minute(time)));
    format!("<testsuite {time}>{}</testsuite>", case(attempts))
}

fn timeline(runs: &Runs) -> String {
    let test_runs = runs.tests().flat_map(|key| runs.of(key));
    let shown =
        test_runs.map(|test| format!("{}:{:?}", test.report.place, test.attempts.outcome()));
    shown.collect::<Vec<_>>().join(" ")
}

/// A report on the tests with these numbers, of which those below `failing` fail.
fn suite(tests: std::ops::Range<usize>, failing: usize, time: i64) -> String {
    let case = |test| {
        format!(
            "<testcase name='t{test}'>{}</testcase>",
            if test < failing { "<failure/>" } else { "" }
        )
    };
    format!(
        "<testsuite timestamp='{}'>{}</testsuite>",
        minute(time),
        tests.map(case).collect::<String>()
    )
}

#[test]
fn an_overwritten_report_stays_unless_the_next_only_adds_to_it() {
    for (first, second, expected) in [
        ("f", "p", "a:Failed a:Passed"),
        ("p", "f", "a:Passed a:Failed"),
        ("f", "g", "a:Failed a:Failed"),
        ("f", "fp", "a:PassedOnRetry"),
        ("s", "p", "a:Passed"),
        ("p", "p", "a:Passed"),
    ] {
        let mut store = Store::default();
        [first, second].iter().for_each(|it| store.add_file("a", &xml(it, Some(1)), minute(1)));
        assert_eq!(timeline(&store.runs(500)), expected);
        assert_eq!(timeline(&store.runs(1)), expected.rsplit(' ').next().unwrap());
    }
}

#[test]
fn a_process_that_is_late_with_what_it_read_does_no_harm() {
    for (time, expected) in [(None, "a:Failed a:PassedOnRetry"), (Some(1), "a:PassedOnRetry")] {
        let (mut store, texts) = (Store::default(), [xml("f", time), xml("fp", time)]);
        let mut origins = texts.each_ref().map(|text| store.origin("a", text, minute(1)));
        origins[1].seen = minute(9);
        [1, 0, 1, 0].into_iter().for_each(|at: usize| _ = store.add(&texts[at], &origins[at]));
        assert_eq!(timeline(&store.runs(500)), expected);
    }
}

#[test]
fn the_process_whose_clock_is_a_year_fast_does_not_move_the_horizon() {
    let (mut store, year) = (Store::default(), 365 * 24 * 60);
    for (file, tests, time) in
        [("a", 0..4, 0), ("a", 0..4, 5), ("a", 0..2, year), ("b", 1..4, year + 1)]
    {
        store.add_file(file, &suite(tests, 0, time), minute(time));
    }
    assert_eq!(
        super::horizon(&Vec::from_iter(store.history.times()), 1, minute(year + 2)),
        Some(minute(5 - 24 * 60))
    );
}

#[test]
fn an_experiment_is_stored_but_is_no_evidence() {
    let mut store = Store::default();
    for (time, purpose) in
        (1..).zip([Purpose::Ordinary, Purpose::Experiment, Purpose::Verification])
    {
        let text = xml("f", Some(time));
        let mut origin = store.origin("a", &text, minute(time));
        origin.run.purpose = purpose;
        store.add(&text, &origin);
    }
    assert_eq!((store.history.reports().count(), &*timeline(&store.runs(500))), (3, "a:Failed"));
}

#[test]
fn only_a_report_with_a_time_has_copies() {
    let mut store = Store::default();
    for (file, time) in [("a", Some(1)), ("b", Some(1)), ("c", None), ("d", None)] {
        store.add_file(file, &xml("f", time), minute(time.unwrap_or(5)));
    }
    assert_eq!(timeline(&store.runs(500)), "a:Failed c:Failed d:Failed");
    assert_eq!(store.runs(500).original_of(&place("b")), Some(&place("a")));
}

#[test]
fn files_written_together_are_in_natural_order() {
    let mut store = Store::default();
    let moment = jiff::SignedDuration::from_millis(5);
    store.add_file("run-10", &xml("p", None), minute(1));
    store.add_file("run-2", &xml("f", None), minute(1) + moment);
    store.add_file("run-1", &xml("s", None), minute(2));
    assert_eq!(timeline(&store.runs(500)), "run-2:Failed run-10:Passed run-1:Skipped");
}

#[test]
fn runs_of_the_same_tests_share_a_set_in_any_order_and_keep_no_passes() {
    let mut store = Store::default();
    for (time, names) in (0..).zip([["a", "b"], ["b", "a"]]) {
        let cases = names.map(|name| format!("<testcase name='{name}'/>")).concat();
        store.add_file("a", &format!("<testsuite>{cases}</testsuite>"), minute(time));
    }
    let [first, second] = Vec::from_iter(store.history.reports())[..] else { panic!() };
    assert!(std::sync::Arc::ptr_eq(&first.set, &second.set) && second.non_passes.is_empty());
}

#[test]
fn files_of_one_folder_make_a_run_until_a_test_repeats_or_half_an_hour_is_over() {
    let mut store = Store::default();
    for (file, tests, time) in [
        ("a/1", 0..2, 0),
        ("a/2", 2..4, 1),
        ("b/1", 4..6, 2),
        ("a/3", 6..8, 30),
        ("a/4", 8..9, 31),
        ("a/5", 0..1, 32),
        ("a/6", 7..9, 33),
    ] {
        store.add_file(file, &suite(tests, 0, time), minute(time));
    }
    let runs = store.runs(500);
    let numbered: Vec<String> = runs
        .reports()
        .iter()
        .map(|report| format!("{}:{}", report.run_number, report.place))
        .collect();
    assert_eq!(numbered.join(" "), "0:a/1 0:a/2 0:a/3 1:b/1 2:a/4 2:a/5 3:a/6");
}

#[test]
fn a_file_that_is_overwritten_is_another_run_whatever_tests_it_has() {
    let mut store = Store::default();
    store.add_file("junit.xml", &suite(0..2, 0, 1), minute(1));
    store.add_file("junit.xml", &suite(2..4, 0, 2), minute(2));
    assert_eq!(store.runs(500).count(), 2);
}

#[test]
fn an_outage_takes_twenty_tests_and_most_of_the_usually_green_ones() {
    let outages = |tests: usize, failing: &[usize]| {
        let mut store = Store::default();
        (0..).zip(failing).for_each(|(time, &failing)| {
            store.add_file("a", &suite(0..tests, failing, time), minute(time))
        });
        store
            .runs(500)
            .reports()
            .iter()
            .filter(|report| report.is_outage)
            .map(|report| report.run_number)
            .collect::<Vec<_>>()
    };
    assert_eq!(outages(20, &[0, 0, 11, 10]), [2]);
    assert_eq!(outages(19, &[0, 19]), [0; 0]);
    assert_eq!(outages(20, &[20, 20]), [0; 0]);
    assert_eq!(outages(20, &[0, 20, 20, 20]), [1, 2, 3]);
    assert_eq!(outages(20, &[0, 20, 20, 20, 20, 20]), [0; 0]);
    assert_eq!(outages(100, &[60, 61, 100, 60]), [2]);
    assert_eq!(outages(100, &[45, 55, 45]), [0; 0]);
}
