//! What becomes of a report's evidence from one command to the next.

use serde_json::json;

use crate::support::*;

fn on_day(day: u32, result: &str) -> String {
    let date = jiff::civil::date(2020, 1, 1) + jiff::Span::new().days(day);
    report(0, result, PASS).replace("2020-01-01", &date.to_string())
}

/// Writes each content to `path`, and lets a command see it.
fn overwrite(project: &Project, path: &str, contents: impl IntoIterator<Item = String>) {
    for content in contents {
        project.write(path, content);
        project.check("");
    }
}

#[test]
fn an_overwritten_report_stays_unless_it_has_the_same_run_time() {
    let project = Project::with_source();
    overwrite(
        &project,
        "junit.xml",
        [report(1, FAIL, PASS), report(2, FAIL, PASS), report(2, PASS, PASS)],
    );
    assert_eq!(project.verdict(), "suspect 1/2");
}

#[test]
fn a_deleted_path_counts_again_when_a_report_returns() {
    let project = Project::with_source();
    overwrite(&project, "reports/junit.xml", [report(1, RETRIED, PASS), report(2, PASS, PASS)]);
    project.remove("reports");
    assert_eq!((project.verdict(), project.check("")), (String::new(), vec![]));
    project.write("reports/junit.xml", report(3, PASS, PASS));
    assert_eq!(project.verdict(), "flaky 1/3");
}

#[test]
fn a_runner_s_own_path_counts_after_a_clean_but_not_outside_the_named_places() {
    let (project, path) = (Project::with_source(), "target/surefire-reports/TEST-a.xml");
    overwrite(&project, path, [untimed_report(1, FAIL, PASS), untimed_report(2, PASS, PASS)]);
    project.write("other.xml", report(1, PASS, PASS));
    assert_eq!(project.check("--reports other.xml"), [""; 0]);
    project.remove("other.xml");
    project.remove("target");
    assert_eq!(project.check(""), ["test_m.py:1 warning flaky"]);
}

#[test]
fn earlier_evidence_stands_while_a_report_is_unfinished() {
    let project = Project::with_source();
    overwrite(&project, "junit.xml", [report(1, RETRIED, PASS)]);
    for unfinished in ["", "<testsuites>"] {
        project.write("junit.xml", unfinished);
        assert_eq!(
            project.check(""),
            ["junit.xml:1 information report-refused", "test_m.py:1 warning flaky"]
        );
    }
}

#[test]
fn a_copy_counts_once_whether_it_is_a_file_or_recorded() {
    let project = Project::with_source();
    for path in ["junit.xml", "reports/copy.xml"] {
        project.write(path, report(1, FAIL, PASS));
    }
    project.write("reports/untimed.xml", untimed_report(1, PASS, PASS));
    assert_eq!(project.verdict(), "suspect 1/2");
    project.must("record junit.xml reports --commit a");
    assert_eq!(project.verdict(), "flaky 1/2");
    project.remove("reports");
    assert_eq!(project.verdict(), "flaky 1/2");
}

#[test]
fn a_time_in_the_future_counts_as_when_the_report_was_first_seen() {
    let project = Project::with_source();
    overwrite(&project, "reports/a.xml", [report(1, FAIL, PASS).replace("2020", "2999")]);
    let first_seen = project.json("show test_a")["tests"][0]["observations"][0]["time"].clone();
    project.write("reports/b.xml", recent_report(0, PASS, PASS));
    let shown = project.json("show test_a");
    let observations = &shown["tests"][0]["observations"];
    assert_eq!(
        json!([observations[0]["time"], observations[1]["status"]]),
        json!([first_seen, "pass"])
    );
}

#[test]
fn a_run_whose_file_is_gone_is_pruned_after_ninety_days_unless_it_is_cited() {
    let project = Project::with_source();
    project.write("reports/kept.xml", on_day(0, PASS));
    project.write("quarantine.json", register(json!({"evidenceId": "run-812"})));
    for (day, run) in [(1, "run-812"), (2, "run-813")] {
        project.write("out.txt", on_day(day, FAIL));
        project.must(&format!("record out.txt --run-id {run}"));
    }
    overwrite(&project, "junit.xml", [on_day(3, FAIL), on_day(92, PASS)]);
    assert_eq!(project.verdict(), "suspect 3/5");
    overwrite(&project, "junit.xml", [on_day(93, PASS)]);
    assert_eq!(project.verdict(), "suspect 2/5");
    project.write("quarantine.json", "{");
    overwrite(&project, "junit.xml", [on_day(200, PASS)]);
    assert_eq!(project.verdict(), "suspect 2/6");
    project.remove("quarantine.json");
    assert_eq!(project.verdict(), "passing 0/2");
}

#[test]
fn neither_another_register_nor_a_slip_in_the_settings_prunes_a_cited_run() {
    let project = Project::with_source();
    project.write("flakesight.toml", "register = 'ours.json'");
    project.write("ours.json", register(json!({"evidenceId": "run-812"})));
    project.write("other.json", register(json!({})));
    project.write("out.txt", on_day(1, RETRIED));
    project.must("record out.txt --run-id run-812");
    project.write("junit.xml", on_day(100, PASS));
    project.must("tests --register other.json");
    assert_eq!(project.verdict(), "flaky 1/2");
    project.write("flakesight.toml", "register = 'ours.json");
    assert_eq!(project.verdict(), "flaky 1/2");
    project.write("flakesight.toml", "register = 'other.json'");
    assert_eq!(project.verdict(), "passing 0/1");
}

#[test]
fn a_forgotten_test_starts_afresh_though_its_reports_are_still_there() {
    let project = Project::with_source();
    project.write("reports/a.xml", report(5, RETRIED, RETRIED));
    assert_eq!(project.must("history forget test_a"), "Forgot the evidence of test_m::test_a.\n");
    assert_eq!(
        (project.verdict(), project.check("")),
        (String::new(), vec!["test_m.py:5 warning flaky".to_owned()])
    );
    project.write("reports/b.xml", report(1, PASS, PASS));
    assert_eq!(project.verdict(), "passing 0/1");
    project.run("history forget test_z").assert_refused(&["test_z"]);
    project.run("history forget").assert_refused(&["--run", "--all"]);
}

#[test]
fn a_run_is_forgotten_by_its_id_its_path_or_its_report_s_id_and_then_everything() {
    let project = Project::with_source();
    project.write("flakesight.toml", KEEP_ALL);
    project.write("out.txt", report(1, FAIL, PASS));
    project.must("record out.txt --run-id 77");
    project.write("reports/a.xml", report(2, FAIL, PASS));
    project.write("reports/copy.xml", report(2, FAIL, PASS));
    project.write("reports/b.xml", report(3, FAIL, PASS));
    project.write("reports/c.xml", untimed_report(4, FAIL, PASS));
    project.must("history export all.json");
    let shown = project.json("show test_a");
    let report_id = text(&shown["tests"][0]["observations"][2]["reportId"]);
    for (run, left) in
        [("77", "broken 3/3"), ("reports/a.xml", "broken 2/2"), (report_id, "unknown 1/1")]
    {
        assert_eq!(project.must(&format!("history forget --run {run}")), "Forgot 1 report.\n");
        assert_eq!(project.verdict(), left);
    }
    project.run("history forget --run 78").assert_refused(&["no run", "78"]);
    project.must("history forget --all");
    assert_eq!(project.must("history import all.json"), "Imported 0 reports; 4 forgotten here.\n");
    assert_eq!(project.verdict(), "");

    project.must("record out.txt");
    project.write_earlier("reports/c.xml", &untimed_report(4, FAIL, PASS), -1);
    assert_eq!(project.verdict(), "broken 2/2");
}

#[test]
fn without_history_nothing_is_written() {
    let project = Project::with_source();
    project.write("flakesight.toml", "history = false");
    overwrite(&project, "junit.xml", [report(1, FAIL, PASS), report(2, PASS, PASS)]);
    assert_eq!(project.verdict(), "passing 0/1");
    project.run("record junit.xml").assert_refused(&["flakesight.toml", "history is false"]);
    assert!(!project.root.join(".flakesight").exists());
}
