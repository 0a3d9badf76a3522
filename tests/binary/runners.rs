//! What particular runners' reports mean for a workspace: their times, their formats and their hooks.

use serde_json::json;

use crate::support::*;

fn field_report(case: &str, file: &str) -> String {
    std::fs::read_to_string(fixture(&format!("field-cases/{case}/runs/{file}"))).unwrap()
}

#[test]
fn an_edit_during_a_run_is_seen_although_the_report_has_the_time_of_its_end() {
    for (wrap, is_stamped_at_end) in [
        ("<testsuites name='vitest tests'>%</testsuites>", true),
        ("%", true),
        ("<testsuites>%</testsuites>", false),
    ] {
        let project = Project::with_source();
        let name = if wrap == "%" { "name='Mocha Tests' time='30'" } else { "name='s' time='30'" };
        let run = |seconds, result| {
            let suite = recent_report(seconds, result, PASS).replace("name='s'", name);
            project.write("junit.xml", wrap.replace('%', &suite));
            project.check("");
        };
        project.write_earlier("data.json", "mended", 60);
        run(50, FAIL);
        run(5, PASS);
        assert_eq!(project.verdict(), if is_stamped_at_end { "fixed 1/2" } else { "flaky 1/2" });
    }
}

#[test]
fn an_edit_between_two_classes_of_one_run_is_seen() {
    for (edited, verdict) in [(250, "fixed 1/2"), (400, "flaky 1/2")] {
        let project = Project::with_source();
        project.write_earlier("data.json", "mended", edited);
        for (first, second, result) in [(300, 200, FAIL), (100, 50, PASS)] {
            let other = recent_report(first, PASS, PASS).replace("test_", "other_");
            project.write("build/test-results/test/TEST-other.xml", other);
            project
                .write("build/test-results/test/TEST-m.xml", recent_report(second, result, PASS));
            project.check("");
        }
        assert_eq!(project.verdict(), verdict);
    }
}

#[test]
fn other_formats_are_found_unless_junit_xml_of_the_same_run_lies_beside_them() {
    let project = Project::empty();
    let trx =
        "<TestRun><Results><UnitTestResult testName='Adds' outcome='Passed'/></Results></TestRun>";
    for (path, content) in [
        ("a/TestResults/ci_2027-03-01.trx", trx),
        ("b/ctrf/ctrf-report.json", &field_report("jest-ctrf-beside-junit", "1.json")),
        ("c/go-test.json", &field_report("go-json-beside-junit", "1.json")),
        ("d/TestResult.xml", &field_report("nunit-2-own-report", "1.xml")),
        ("e/test-output/testng-results.xml", &field_report("testng-own-report", "1.xml")),
        ("e/test-output/junitreports/TEST-shop.CartTest.xml", &report(1, PASS, PASS)),
        ("f/reports/ctrf.json", &field_report("pytest-ctrf-beside-junit", "1.json")),
        ("f/reports/junit.xml", &report(2, PASS, PASS)),
        ("g/reports/coverage.json", "{\"total\": 80}"),
        ("tests.json", "[\"<testsuite><testcase name='a'/></testsuite>\"]"),
    ] {
        project.write(path, content);
    }
    assert_eq!(
        project.reports(""),
        [
            "a/TestResults/ci_2027-03-01.trx read",
            "b/ctrf/ctrf-report.json read",
            "c/go-test.json read",
            "d/TestResult.xml read",
            "e/test-output/testng-results.xml read",
            "f/reports/junit.xml read",
        ]
    );
    assert_eq!(project.run("gate a f g/../f").code, 0);
    assert_eq!(project.json("gate f/reports/ctrf.json")["tests"], 5);
    project.run("analyze a/TestResults/ci_2027-03-01.trx f").assert_refused(&["TRX"]);
}

#[test]
fn a_report_in_json_that_is_cut_off_is_no_pass() {
    let project = Project::empty();
    for case in ["jest-ctrf-beside-junit", "go-json-beside-junit"] {
        let whole = field_report(case, "1.json");
        let last_line = whole.trim_end().rfind('\n').unwrap();
        for end in [last_line + 1, last_line - 3] {
            project.write("reports/run.json", &whole[..end]);
            assert_eq!(project.json("gate reports")["doubts"][0]["code"], "report-refused");
            assert!(project.check("")[0].ends_with("information report-refused"));
        }
    }
}

#[test]
fn the_gate_says_when_every_test_was_skipped() {
    let project = Project::with_source();
    project.write("junit.xml", report(1, "<skipped/>", "<skipped/>"));
    assert!(project.must("gate junit.xml").contains("Warning: every test was skipped"));
    assert!(project.must("gate junit.xml --format github").starts_with("::warning title="));
    let decision = project.json("gate junit.xml --fail-on-all-skipped");
    assert_eq!(json!([decision["status"], decision["allSkipped"]]), json!(["fail", true]));
    project.write("junit.xml", report(1, "<skipped/>", PASS));
    assert!(!project.must("gate junit.xml --fail-on-all-skipped").contains("skipped"));
}

#[test]
fn an_entry_from_another_machine_still_covers_its_test_in_the_editor() {
    let project = Project::copy_of("field-cases/phpunit-root-suite/project");
    let suite = "/home/ann/shop/phpunit.xml / unit / CouponTest";
    let entry = json!({"suite": suite, "testId": "CouponTest::testIsRedeemedOnce"});
    project.write("quarantine.json", register(entry));
    for run in ["1.xml", "3.xml"] {
        project.write("ci.out", field_report("phpunit-root-suite", run));
        project.must("record ci.out --commit a");
    }
    assert_eq!(project.check(""), ["tests/CouponTest.php:7 hint quarantined"]);
    project.run("register add testIsRedeemedOnce --owner x").assert_refused(&["already"]);
}

#[test]
fn numbers_that_people_chose_stay_apart() {
    let run = |project: &Project, minute, name: &str, result, flags: &str| {
        project.write("ci.out", report(minute, result, PASS).replace("test_a", name));
        project.must(&format!("record ci.out --commit a{flags}"));
    };
    for (name, is_on_branches, tests) in [
        ("test_a[482%]", false, 1),
        ("test_a[40%]", false, 3),
        ("test_a[482%]", true, 3),
        ("test_a_482%", false, 3),
    ] {
        let project = Project::empty();
        for (minute, result) in (1..).zip([PASS, FAIL, PASS]) {
            let flags = if is_on_branches { format!(" --branch b{minute}") } else { String::new() };
            run(&project, minute, &name.replace('%', &minute.to_string()), result, &flags);
        }
        assert_eq!(items(&project.json("tests test_a")["tests"]).count(), tests, "{name}");
    }
}

#[test]
fn a_hook_that_was_mended_is_fixed_and_a_server_sees_that_without_its_key() {
    let project = Project::copy_of("field-cases/vitest-flaky-before-all/project");
    let record = |file, commit| {
        project.write("ci.out", field_report("vitest-flaky-before-all", file));
        project.must(&format!("record ci.out --commit {commit} --branch main"));
    };
    record("1.xml", "a");
    record("3.xml", "b");
    let mut client = Client::start(&project);
    client.wait_for(&["test/stock.test.js:3 warning broken"]);
    record("4.xml", "c");
    client.wait_for(&[""; 0]);
    let hook = project.json("tests --verdict fixed")["tests"][0].take();
    assert_eq!(json!([hook["name"], hook["counts"]["pass"]]), json!(["stock table", 0]));
}

#[test]
fn a_filtered_run_does_not_mend_a_file_that_does_not_load() {
    let project = Project::with_source();
    let error =
        "<testcase classname='' name='test_m'><error message='collection failure'/></testcase>";
    let other = |minute| report(minute, PASS, PASS).replace("test_m", "test_n");
    let failed = |minute| other(minute).replace("</testsuite>", &format!("{error}</testsuite>"));
    let whole = |minute| report(minute, PASS, PASS);
    for (number, (xml, is_gone)) in [
        (whole(1), None),
        (failed(40), Some(false)),
        (other(80), Some(false)),
        (other(120), Some(false)),
        (whole(160), Some(true)),
    ]
    .into_iter()
    .enumerate()
    {
        project.write(format!("reports/{number}.xml"), xml);
        let listed = project.json("tests");
        let error = items(&listed["tests"]).find(|test| test["name"] == "test_m");
        assert_eq!(error.and_then(|it| it["gone"].as_bool()), is_gone, "{number}");
    }
}
