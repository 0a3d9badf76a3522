//! Each row of the verdict table, from recorded runs and from local runs.

use serde_json::json;

use crate::support::*;

/// Records one run for each word: `p`, `f`, `r` (retried) or `s`, then perhaps `@commit` and `/variant`.
fn recorded(description: &str) -> Project {
    let project = Project::with_source();
    for (minute, word) in (1..).zip(description.split_whitespace()) {
        let (word, variant) = word.split_once('/').unwrap_or((word, ""));
        let (outcome, commit) = word.split_once('@').unwrap_or((word, ""));
        let result = [("f", FAIL), ("r", RETRIED), ("s", "<skipped/>"), ("p", PASS)]
            .into_iter()
            .find(|one| one.0 == outcome);
        project.write("out.txt", report(minute, result.unwrap().1, PASS));
        project.must(&format!("record out.txt --commit={commit} --variant={variant}"));
    }
    project
}

/// A run that began that many seconds ago, and that a command has seen.
fn run_here(project: &Project, seconds: i64, result: &str) {
    project.write("junit.xml", recent_report(seconds, result, PASS));
    project.check("");
}

#[test]
fn every_row_of_the_table() {
    let passes = |number: usize| (0..number).map(|at| format!("p@c{at} ")).collect::<String>();
    for (runs, verdict, diagnostic, words) in [
        ("f@a f@a", "broken 2/2", "warning broken", "has not passed once"),
        ("p@a f@b f@c", "broken 2/3", "warning broken", "the last 2 commits"),
        (
            &format!("r@a {}f@b f@c f@d f@e f@g f@h", passes(19)),
            "broken 7/26",
            "warning broken",
            "6 failures in a row",
        ),
        (
            "f@a/mac p@a/linux f@b/mac p@b/linux",
            "broken 2/4",
            "warning broken",
            "always fails on mac",
        ),
        (&format!("{}{}", "r@a ".repeat(12), passes(20)), "fixed 12/32", "", "passed 20 runs"),
        (&format!("r@a {}", passes(20)), "flaky 1/21", "warning flaky", "20 of the 300 passes"),
        (&format!("r@a {}", "p@a ".repeat(20)), "flaky 1/21", "warning flaky", "code has changed"),
        ("r", "flaky 1/1", "warning flaky", "on a retry"),
        (
            "f@0123abcdef/linux p@0123abcdef/linux",
            "flaky 1/2",
            "warning flaky",
            "same commit 0123abc (linux)",
        ),
        ("r@a p@b f@c f@d", "flaky 3/4", "warning flaky", "seen 2 times before"),
        ("f p", "suspect 1/2", "information suspect", "which code ran"),
        ("p@a f@b p@c f@d p@e f@g p@h", "suspect 3/7", "information suspect", "recovered 3 times"),
        ("p@a f@b f@c p@d", "fixed 2/4", "", "only on other commits"),
        ("p@a s@b p@c", "passing 0/2", "", "no failure in 2 runs"),
        ("p@a f@b", "unknown 1/2", "", "The latest failure is new: got 500"),
        ("s@a f@b", "unknown 1/1", "hint needs-review", "skipped in some runs"),
    ] {
        let project = recorded(runs);
        assert_eq!(project.verdict(), verdict, "{runs}");
        assert_eq!(
            project.check("").join("").trim_start_matches("test_m.py:1 "),
            diagnostic,
            "{runs}"
        );
        let shown = project.must("show test_a");
        assert!(shown.contains(words), "{runs}: {shown}");
    }
}

#[test]
fn json_has_the_interval_the_variants_and_whether_the_failure_is_known() {
    let shown = recorded("f@a/mac p@a/linux f@b/mac").json("show test_a");
    let test = &shown["tests"][0];
    assert_eq!(test["rate"], json!({"failed": 2, "runs": 3, "interval": [0.2077, 0.9385]}));
    assert_eq!(
        test["variants"][1],
        json!({"name": "mac", "rate": {"failed": 2, "runs": 2, "interval": [0.3424, 1.0]}})
    );
    assert_eq!(
        test["latestFailure"],
        json!({"signature": test["signatures"][0]["id"], "seenBefore": 1})
    );
    let last = &test["observations"][2];
    assert_eq!(
        json!([last["commit"], last["variant"], last["madeHere"]]),
        json!(["b", "mac", false])
    );
}

#[test]
fn here_an_edit_explains_a_failure_and_its_absence_proves_a_flake() {
    let project = Project::with_source();
    run_here(&project, 90, PASS);
    for seconds in [80, 60] {
        project.write_earlier("data.json", "", seconds + 5);
        run_here(&project, seconds, FAIL);
    }
    assert_eq!(project.check(""), ["test_m.py:1 hint broken"]);
    project.write_earlier("data.json", "", 50);
    run_here(&project, 40, PASS);
    assert_eq!((project.verdict(), project.check("")), ("fixed 2/4".to_owned(), vec![]));

    project.write(".gitignore", "scratch/");
    project.write_earlier(".gitignore", "scratch/", 35);
    run_here(&project, 30, FAIL);
    for path in [
        "scratch/a.py",
        "build/a.bin",
        "run.log",
        ".coverage",
        "__pycache__/a.pyc",
        "quarantine.json",
    ] {
        project.write(path, "{}");
    }
    run_here(&project, 20, PASS);
    assert_eq!(project.verdict(), "flaky 3/6");
}

#[test]
fn an_edit_after_the_run_began_makes_its_code_like_no_other() {
    let project = Project::with_source();
    project.write_earlier("build/tool.py", "", 50);
    run_here(&project, 60, FAIL);
    run_here(&project, 40, PASS);
    assert_eq!(project.verdict(), "fixed 1/2");
}

#[test]
fn a_fresh_report_with_another_host_or_checkout_was_not_made_here() {
    let host = gethostname::gethostname().into_string().unwrap().to_uppercase();
    for (attribute, verdict) in [
        (format!("hostname='{host}'"), "flaky 1/2"),
        ("hostname='runner-7'".to_owned(), "suspect 1/2"),
        ("file='C:\\ci\\shop\\test_m.py'".to_owned(), "suspect 1/2"),
    ] {
        let project = Project::with_source();
        for (seconds, result) in [(60, FAIL), (30, PASS)] {
            let xml = recent_report(seconds, result, PASS)
                .replace("name='s'", &format!("name='s' {attribute}"));
            project.write(format!("reports/{seconds}.xml"), xml);
        }
        assert_eq!(project.verdict(), verdict, "{attribute}");
    }
}

#[test]
fn a_report_without_a_time_was_made_here_only_in_a_runner_s_own_place() {
    for (paths, verdict) in [
        (["reports/1.xml", "reports/2.xml"], "suspect 1/2"),
        (["reports/1.xml", "reports/1.xml"], "flaky 1/2"),
        (["target/surefire-reports/TEST-1.xml", "target/failsafe-reports/TEST-1.xml"], "flaky 1/2"),
    ] {
        let project = Project::with_source();
        for (path, result) in paths.into_iter().zip([FAIL, PASS]) {
            project.write(path, untimed_report(0, result, PASS));
            project.check("");
        }
        assert_eq!(project.verdict(), verdict, "{paths:?}");
    }
}

#[test]
fn an_outage_gets_one_diagnostic_and_decides_nothing() {
    let project = Project::with_source();
    let others = |result: &str| {
        (0..18).map(|at| format!("<testcase name='t{at}'>{result}</testcase>")).collect::<String>()
    };
    for (minute, result) in [(10, PASS), (50, FAIL), (90, PASS)] {
        project.write(format!("reports/{minute}/1.xml"), report(minute, result, result));
        project.write(
            format!("reports/{minute}/2.xml"),
            report(minute + 1, "", "")
                .replace("<testcase", "<x")
                .replace("</testcase>", "</x>")
                .replace("</testsuite>", &(others(result) + "</testsuite>")),
        );
    }
    assert_eq!(project.check(""), ["reports/50/1.xml:1 information outage"]);
    assert_eq!(project.verdict(), "passing 0/2");
    let shown = project.must("show test_a");
    assert!(shown.contains("✓!✓") && shown.contains("also failed in 1 outage"), "{shown}");
}

#[test]
fn duplicate_names_on_one_commit_prove_nothing_about_each_other() {
    let project = Project::with_source();
    let case = |result| {
        format!(
            "<testcase classname='test_m' name='test_a' file='{}'>{result}</testcase>",
            if result == PASS { "a" } else { "b" }
        )
    };
    project.write("junit.xml", format!("<testsuite>{}{}</testsuite>", case(FAIL), case(PASS)));
    project.must("record junit.xml --commit a");
    assert_eq!(project.check(""), ["test_m.py:1 information duplicate-name"]);
}

#[test]
fn two_reports_prove_no_flake_of_a_test_that_two_packages_define() {
    for (passing, verdict) in [("web", "suspect 1/2"), ("api", "flaky 1/2")] {
        let project = Project::empty();
        for package in ["api", "web"] {
            project.write_earlier(&format!("{package}/test_m.py"), SOURCE, 600);
        }
        for (name, seconds, result) in [("api", 60, FAIL), (passing, 50, PASS)] {
            project.write(format!("reports/{name}.xml"), recent_report(seconds, result, PASS));
            project.check("");
        }
        assert_eq!(project.verdict(), verdict);
    }
}

#[test]
fn a_finding_with_neither_a_certain_place_nor_a_report_is_on_the_store() {
    let project = Project::empty();
    project.write("api/test_m.py", SOURCE);
    project.write("web/test_m.py", SOURCE);
    project.write("ci.out", report(1, RETRIED, PASS));
    project.must("record ci.out --commit a");
    assert_eq!(project.check(""), [".flakesight/history.db:1 warning flaky"]);
}

#[test]
fn a_recorded_outage_is_shown_on_the_store_while_it_is_the_latest_run() {
    let project = Project::with_source();
    let outage = [".flakesight/history.db:1 information outage"];
    for (minute, result, found) in
        [(1, PASS, &[][..]), (2, FAIL, &outage), (3, FAIL, &outage), (4, PASS, &[])]
    {
        let others: String =
            (0..18).map(|at| format!("<testcase name='t{at}'>{result}</testcase>")).collect();
        let xml =
            report(minute, result, result).replace("</testsuite>", &(others + "</testsuite>"));
        project.write("ci.out", xml);
        project.must(&format!("record ci.out --commit c{minute}"));
        assert_eq!(project.check(""), found, "{minute}");
    }
}

#[test]
fn a_test_in_neither_the_source_nor_a_current_report_has_no_diagnostic() {
    let project = Project::with_source();
    project.write("junit.xml", report(1, RETRIED, PASS));
    project.check("");
    project.write("junit.xml", report(2, PASS, PASS).replace("test_a", "test_c"));
    assert_eq!(project.check(""), ["test_m.py:1 warning flaky"]);
    project.write("test_m.py", "def test_b(): ...");
    assert_eq!(project.check(""), [""; 0]);
}

#[test]
fn an_edit_is_seen_wherever_code_or_data_may_be() {
    for path in [
        ".config/app.toml",
        "vendor/lib.go",
        "shop/reports/invoice.xml",
        "tests/fixtures/sample.log",
        "tests/expected.log",
        "tests/golden/start.log",
        "build/config.yaml",
    ] {
        let project = Project::with_source();
        project.write_earlier(path, "<a/>", 600);
        run_here(&project, 400, FAIL);
        project.write_earlier(path, "<b/>", 300);
        run_here(&project, 100, PASS);
        assert_eq!(project.verdict(), "fixed 1/2", "{path}");
    }
}

#[test]
fn the_first_run_after_an_edit_may_have_loaded_the_code_before_it() {
    for (edited, verdict) in [("app.rb", "fixed 1/3"), ("app.py", "flaky 1/3")] {
        let project = Project::with_source();
        run_here(&project, 60, PASS);
        project.write(edited, "");
        run_here(&project, -1, FAIL);
        run_here(&project, -1, PASS);
        assert_eq!(project.verdict(), verdict, "{edited}");
    }
}

/// Only Unix tells when a file whose time was set back has changed.
#[cfg(unix)]
#[test]
fn equal_bytes_without_a_time_are_another_run_after_an_edit() {
    let project = Project::with_source();
    for (seconds, result) in [(50, PASS), (40, FAIL), (30, FAIL)] {
        project.write_earlier("data.json", "", seconds + 5);
        project.write_earlier("junit.xml", &untimed_report(0, result, PASS), seconds);
        project.check("");
    }
    project.write("junit.xml", untimed_report(0, FAIL, PASS));
    assert_eq!(project.verdict(), "broken 2/3");
}

#[test]
fn environments_that_only_a_path_tells_apart_are_variants() {
    for (failing, passing, verdict) in [
        ("junit-py39", "junit-py312", "unknown 1/2"),
        ("junit-3.9", "junit-3.12", "unknown 1/2"),
        ("junit-python3.12.10", "junit-python3.13.11", "unknown 1/2"),
        ("postgres/junit", "sqlite/junit", "unknown 1/2"),
        ("junit-9.41.07", "junit-9.42.55", "flaky 1/2"),
    ] {
        let project = Project::with_source();
        project.write(format!("reports/{failing}.xml"), recent_report(60, FAIL, PASS));
        project.write(format!("reports/{passing}.xml"), recent_report(50, PASS, PASS));
        assert_eq!(project.verdict(), verdict, "{failing}");
    }
}

#[test]
fn a_scratch_file_in_a_failure_does_not_make_its_run_foreign() {
    let project = Project::with_source();
    project.write_earlier("pyproject.toml", "", 600);
    run_here(&project, 60, "<failure>No such file: '/var/scratch/a0/pyproject.toml'</failure>");
    run_here(&project, 50, PASS);
    assert_eq!(project.verdict(), "flaky 1/2");
}

#[test]
fn a_failure_and_a_pass_of_two_methods_with_one_display_name_are_no_retry() {
    let project = Project::empty();
    let method = |name| format!("@Test @DisplayName(\"works\") void {name}() {{}}\n");
    let case = |inside| format!("<testcase classname='CartTest' name='works'>{inside}</testcase>");
    project.write("junit.xml", format!("<testsuite>{}{}</testsuite>", case(FAIL), case(PASS)));
    project.write("CartTest.java", format!("class CartTest {{\n{}}}", method("a")));
    assert_eq!(project.check(""), ["CartTest.java:2 warning flaky"]);
    project.write("CartTest.java", format!("class CartTest {{\n{}{}}}", method("a"), method("b")));
    assert_eq!(project.check(""), ["junit.xml:1 information duplicate-name"]);
}
