use super::testing::*;
use super::*;

fn xml(attempts: &str, time: Option<i64>) -> String {
    let time = time.map_or(String::new(), |time| format!("timestamp='{}'", minute(time)));
    format!("<testsuite {time}>{}</testsuite>", case(attempts))
}

fn timeline(history: &History, window: usize) -> String {
    let runs = Runs::new(history.clone(), window);
    let test_runs = runs.tests().flat_map(|key| runs.of(key));
    let shown = test_runs.map(|test| format!("{}:{:?}", test.run.place, test.attempts.outcome()));
    shown.collect::<Vec<_>>().join(" ")
}

#[test]
fn an_overwritten_report_stays_unless_it_is_the_same_run() {
    let mut history = History::default();
    history.saw_xml("a", &xml("f", Some(1)), minute(1), None);
    history.saw_xml("a", &xml("s", Some(2)), minute(2), None);
    history.saw_xml("a", &xml("p", Some(2)), minute(2), None);
    history.saw_xml("a", &xml("p", Some(2)), minute(3), None);
    assert_eq!(timeline(&history, 500), "a:Failed a:Passed");
    assert_eq!(timeline(&history, 1), "a:Passed");
}

#[test]
fn a_deleted_path_counts_again_when_a_report_returns() {
    let mut history = History::default();
    history.saw_xml("a", &xml("f", Some(1)), minute(1), None);
    history.unreadable(&"a".into());
    assert_eq!(timeline(&history, 500), "a:Failed");
    history.deleted(&"a".into());
    assert_eq!(timeline(&history, 500), "");
    history.saw_xml("a", &xml("p", Some(2)), minute(2), None);
    assert_eq!(timeline(&history, 500), "a:Failed a:Passed");
}

#[test]
fn only_a_report_with_a_time_has_copies() {
    let mut history = History::default();
    for (file, time) in [("a", Some(1)), ("b", Some(1)), ("c", None), ("d", None)] {
        history.saw_xml(file, &xml("f", time), minute(time.unwrap_or(5)), None);
    }
    assert_eq!(timeline(&history, 500), "a:Failed c:Failed d:Failed");
    assert_eq!(Runs::new(history, 500).original_of(&place("b")), Some(&place("a")));
}

#[test]
fn files_written_together_are_in_natural_order() {
    let mut history = History::default();
    let moment = jiff::SignedDuration::from_millis(5);
    history.saw_xml("run-10", &xml("p", None), minute(1), None);
    history.saw_xml("run-2", &xml("f", None), minute(1) + moment, None);
    history.saw_xml("run-1", &xml("s", None), minute(2), None);
    assert_eq!(timeline(&history, 500), "run-2:Failed run-10:Passed run-1:Skipped");
}

#[test]
fn runs_of_the_same_tests_share_a_layout_and_keep_no_passes() {
    let runs = runs("p f p");
    let reports: Vec<_> = runs.all().iter().map(|run| &run.report).collect();
    assert!(reports.iter().all(|report| Arc::ptr_eq(&report.layout, &reports[0].layout)));
    assert_eq!(reports.iter().map(|report| report.exceptions.len()).collect::<Vec<_>>(), [0, 1, 0]);
}
