//! What becomes of a report's evidence from one command to the next.

use serde_json::json;

use crate::support::*;

/// Writes each content to `path`, and lets a command see it.
fn overwrite(project: &Project, path: &str, contents: impl IntoIterator<Item = String>) {
    for content in contents {
        project.write(path, content);
        project.check("");
    }
}

#[test]
fn a_failure_is_not_erased_by_a_pass_with_the_same_path_and_timestamp() {
    let project = Project::with_source();
    overwrite(
        &project,
        "junit.xml",
        [report(1, FAIL, PASS), report(2, FAIL, PASS), report(2, PASS, PASS)],
    );
    assert_eq!(project.verdict(), "suspect 2/3");
}

#[test]
fn a_report_that_its_runner_rewrites_with_more_in_it_is_one_run() {
    let project = Project::with_source();
    let first =
        report(1, FAIL, PASS).replace("<testcase classname='test_m' name='test_b'></testcase>", "");
    overwrite(&project, "junit.xml", [first, report(1, FAIL, PASS), report(1, RETRIED, PASS)]);
    assert_eq!(project.verdict(), "flaky 1/1");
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
fn forgetting_removes_the_failures_text_from_every_file() {
    let long = |word: &str| {
        format!("<failure message='{word}'>{}</failure>", format!("{word} was here\n").repeat(900))
    };
    for what in ["test_a", "--run junit.xml", "--all"] {
        let project = Project::with_source();
        overwrite(&project, "junit.xml", [report(1, &long("walrus"), PASS)]);
        project.write("reports/other.xml", report(2, PASS, &long("penguin")));
        let mut client = Client::start(&project);
        client.wait_for_hover("test_m.py", 4, 5, "penguin");
        project.must("history export before.json");
        project.must(&format!("history forget {what}"));
        project.must("history import before.json");
        project.write("reports/copy.xml", project.read("junit.xml"));
        project.must("history export .flakesight/after.json");
        drop(client);
        let has = |word: &str| {
            let mut files = std::fs::read_dir(project.root.join(".flakesight")).unwrap().flatten();
            files.any(|file| {
                memchr::memmem::find(&std::fs::read(file.path()).unwrap(), word.as_bytes())
                    .is_some()
            })
        };
        assert_eq!([has("walrus"), has("penguin")], [false, what != "--all"], "{what}");
    }
}

#[test]
fn forgetting_a_test_of_one_package_removes_its_text_from_a_recording_too() {
    let project = Project::empty();
    for package in ["api", "web"] {
        project.write(format!("{package}/pyproject.toml"), "");
        project.write(format!("{package}/test_m.py"), SOURCE);
        let failure = format!("<failure message='{package} is down'/>");
        project.write(format!("{package}/junit.xml"), report(1, &failure, PASS));
    }
    project.write("ci.out", project.read("api/junit.xml"));
    project.must("record ci.out --commit c");
    project.must("history forget api/test_m.py:1");
    project.must("history export out.json");
    assert_eq!(
        ["api", "web"].map(|it| project.read("out.json").contains(&format!("{it} is down"))),
        [false, true]
    );
}

#[test]
fn forgetting_a_test_leaves_the_runs_of_the_others_as_they_are() {
    let runs = |project: &Project| project.json("show test_b")["tests"][0]["rate"]["runs"].take();
    let with_more =
        report(1, FAIL, PASS).replace("</testsuite>", "<testcase name='c'/></testsuite>");
    let another_run = report(1, "<failure message='timed out'/>", PASS);
    for (later, expected) in [(with_more, 1), (another_run, 2)] {
        for forgets_first in [true, false] {
            let project = Project::with_source();
            overwrite(&project, "junit.xml", [report(1, FAIL, PASS)]);
            forgets_first.then(|| project.must("history forget test_a"));
            overwrite(&project, "junit.xml", [later.clone()]);
            (!forgets_first).then(|| project.must("history forget test_a"));
            assert_eq!(runs(&project), expected, "{later} {forgets_first}");
        }
    }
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
