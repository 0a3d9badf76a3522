use super::testing::*;
use super::*;

fn xml(attempts: &str, time: Option<i64>) -> String {
    let time = time.map_or(String::new(), |time| format!("timestamp='{}'", minute(time)));
    format!("<testsuite {time}>{}</testsuite>", case(attempts))
}

fn timeline(runs: &Runs) -> String {
    let test_runs = runs.tests().flat_map(|key| runs.of(key));
    let shown = test_runs.map(|test| format!("{}:{:?}", test.part.place, test.attempts.outcome()));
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
fn an_overwritten_report_stays_unless_it_is_the_same_run() {
    let mut history = History::default();
    history.saw_xml("a", &xml("f", Some(1)), minute(1));
    history.saw_xml("a", &xml("s", Some(2)), minute(2));
    history.saw_xml("a", &xml("p", Some(2)), minute(2));
    history.saw_xml("a", &xml("p", Some(2)), minute(3));
    assert_eq!(timeline(&history.runs(500)), "a:Failed a:Passed");
    assert_eq!(timeline(&history.runs(1)), "a:Passed");
}

#[test]
fn a_process_that_is_late_with_what_it_read_does_no_harm() {
    for (times, expected) in [([None, None], "a:Failed a:Passed"), ([Some(1), Some(1)], "a:Passed")]
    {
        let mut history = History::default();
        let first = history.sighting("a", &xml("f", times[0]), minute(1));
        let second =
            Sighting { seen: minute(9), ..history.sighting("a", &xml("p", times[1]), minute(1)) };
        [&second, &first, &second, &first]
            .into_iter()
            .for_each(|sighting| history.saw(sighting.clone()));
        assert_eq!(timeline(&history.runs(500)), expected);
    }
}

#[test]
fn only_a_report_with_a_time_has_copies() {
    let mut history = History::default();
    for (file, time) in [("a", Some(1)), ("b", Some(1)), ("c", None), ("d", None)] {
        history.saw_xml(file, &xml("f", time), minute(time.unwrap_or(5)));
    }
    assert_eq!(timeline(&history.runs(500)), "a:Failed c:Failed d:Failed");
    assert_eq!(history.runs(500).original_of(&place("b")), Some(&place("a")));
}

#[test]
fn files_written_together_are_in_natural_order() {
    let mut history = History::default();
    let moment = jiff::SignedDuration::from_millis(5);
    history.saw_xml("run-10", &xml("p", None), minute(1));
    history.saw_xml("run-2", &xml("f", None), minute(1) + moment);
    history.saw_xml("run-1", &xml("s", None), minute(2));
    assert_eq!(timeline(&history.runs(500)), "run-2:Failed run-10:Passed run-1:Skipped");
}

#[test]
fn runs_of_the_same_tests_share_a_layout_and_keep_no_passes() {
    let runs = runs("p f p");
    let reports: Vec<_> = runs.parts().iter().map(|part| &part.report).collect();
    assert!(reports.iter().all(|report| Arc::ptr_eq(&report.layout, &reports[0].layout)));
    assert_eq!(reports.iter().map(|report| report.non_passes.len()).collect::<Vec<_>>(), [0, 1, 0]);
}

#[test]
fn files_of_one_folder_make_a_run_until_a_test_repeats_or_half_an_hour_is_over() {
    let mut history = History::default();
    for (file, tests, time) in [
        ("a/1", 0..2, 0),
        ("a/2", 2..4, 1),
        ("b/1", 4..6, 2),
        ("a/3", 6..8, 30),
        ("a/4", 8..9, 31),
        ("a/5", 0..1, 32),
        ("a/6", 7..9, 33),
    ] {
        history.saw_xml(file, &suite(tests, 0, time), minute(time));
    }
    let runs = history.runs(500);
    let numbered: Vec<String> =
        runs.parts().iter().map(|part| format!("{}:{}", part.run, part.place)).collect();
    assert_eq!(numbered.join(" "), "0:a/1 0:a/2 0:a/3 1:b/1 2:a/4 2:a/5 3:a/6");
}

#[test]
fn a_file_that_is_overwritten_is_another_run_whatever_tests_it_has() {
    let mut history = History::default();
    history.saw_xml("junit.xml", &suite(0..2, 0, 1), minute(1));
    history.saw_xml("junit.xml", &suite(2..4, 0, 2), minute(2));
    assert_eq!(history.runs(500).count(), 2);
}

#[test]
fn an_outage_takes_twenty_tests_and_most_of_the_usually_green_ones() {
    let outages = |tests: usize, failing: &[usize]| {
        let mut history = History::default();
        (0..).zip(failing).for_each(|(time, &failing)| {
            history.saw_xml("a", &suite(0..tests, failing, time), minute(time))
        });
        history
            .runs(500)
            .parts()
            .iter()
            .filter(|part| part.is_outage)
            .map(|part| part.run)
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
