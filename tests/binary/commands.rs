//! `check`, `tests` and `show`.

use std::process::Stdio;

use serde_json::json;

use crate::support::*;

#[test]
fn check_marks_the_inconsistent_tests_of_real_runners() {
    let check = |runner| Project::copy_of(&format!("workspaces/{runner}")).check("").join("\n");
    insta::assert_snapshot!(check("pytest"), @"
    tests/api/test_orders.py:14 information suspect
    tests/api/test_orders.py:18 information suspect
    tests/api/test_orders.py:26 information suspect
    tests/api/test_orders.py:31 information suspect
    tests/api/test_orders.py:37 hint needs-review
    tests/contracts.py:9 information suspect
    tests/test_cart.py:22 warning broken
    tests/test_cart.py:47 information suspect
    tests/test_cart.py:54 information suspect
    ");
    insta::assert_snapshot!(check("jest"), @"
    src/__tests__/cart.test.js:6 information duplicate-name
    src/__tests__/cart.test.js:10 warning broken
    src/__tests__/cart.test.js:21 information suspect
    src/__tests__/cart.test.js:35 information suspect
    test/api/orders.test.js:5 information duplicate-name
    test/api/orders.test.js:11 information suspect
    test/api/orders.test.js:21 information suspect
    test/api/orders.test.js:27 hint needs-review
    test/api/orders.test.js:37 information suspect
    test/api/webhooks.test.js:11 information suspect
    ");
    insta::assert_snapshot!(check("vitest"), @"
    src/slug.test.ts:10 warning broken
    src/slug.test.ts:21 information suspect
    src/slug.test.ts:26 information suspect
    tests/storage.spec.ts:6 information suspect
    tests/sync.spec.ts:10 information suspect
    tests/sync.spec.ts:19 information suspect
    tests/sync.spec.ts:24 hint needs-review
    tests/sync.spec.ts:35 information suspect
    ");
    insta::assert_snapshot!(check("playwright"), @"
    e2e/checkout/payment.spec.ts:5 information suspect
    e2e/checkout/payment.spec.ts:9 warning flaky
    e2e/checkout/payment.spec.ts:20 information suspect
    e2e/checkout/payment.spec.ts:27 warning broken
    e2e/checkout/payment.spec.ts:31 hint needs-review
    e2e/search.spec.ts:8 warning broken
    e2e/search.spec.ts:20 warning flaky
    ");
}

#[test]
fn check_fails_on_errors_unless_told_otherwise() {
    let project = Project::with_source();
    project.write("junit.xml", report(1, RETRIED, PASS));
    assert_eq!((project.run("check").code, project.run("check --fail-on warning").code), (0, 1));
    project.write("quarantine.json", register(json!({"expiresOn": "2027-03-15"})));
    assert_eq!(project.run("check --as-of 2027-03-15").code, 0);
    assert_eq!(project.run("check --as-of 2027-03-16").code, 1);
    assert_eq!(project.run("check --as-of soon").code, 2);
}

#[test]
fn check_in_json_and_for_github() {
    let project = Project::empty();
    project.write("a,b/test_m.py", SOURCE);
    project.write("junit.xml", report(1, RETRIED, PASS));
    let message = "Flaky: test_a failed 1 of 1 run (100%; likely 21–100%). It failed and then passed on a retry in 1 run. 1× got 500";
    let diagnostic = json!({"path": "a,b/test_m.py", "line": 1, "column": 5, "severity": "warning", "code": "flaky", "message": message});
    assert_eq!(project.json("check"), json!({"diagnostics": [diagnostic]}));
    let annotation = format!(
        "::warning file=a%2Cb/test_m.py,line=1,col=5,title=flakesight flaky::{}\n",
        message.replace('%', "%25")
    );
    assert_eq!(project.run("check --format github").stdout, annotation);
}

#[test]
fn without_reports_it_says_where_it_looked() {
    let done = Project::empty().run("check");
    assert_eq!((done.code, &*done.stdout), (0, "0 findings for 0 tests in 0 reports.\n"));
    assert!(done.stderr.contains("surefire-reports") && done.stderr.contains("flakesight.toml"));
}

#[test]
fn an_entry_covers_only_what_it_names() {
    let project = Project::with_source();
    project.write("reports/1.xml", report(1, PASS, PASS));
    project.write("reports/2.xml", report(2, FAIL, PASS));
    let signature = project.json("show test_a")["tests"][0]["signatures"][0]["id"].clone();
    let check = |changes| {
        project.write("quarantine.json", register(changes));
        let codes =
            project.check("").into_iter().map(|line| line.rsplit(' ').next().unwrap().to_owned());
        codes.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(check(json!({"signatures": [signature]})), "quarantined");
    assert_eq!(check(json!({"signatures": ["v1-0"]})), "quarantine-hides-breakage suspect");
    assert_eq!(check(json!({"variants": ["linux"]})), "quarantine-hides-breakage suspect");
    assert_eq!(
        check(json!({"testId": "test_m::test_b", "recovery": {"requiredPasses": 2}})),
        "quarantine-recovered suspect"
    );
    for (changes, advice) in [
        (json!({"testId": "test_a"}), "did you mean \"test_m::test_a\"?"),
        (json!({"testId": "test_m::Test_a"}), "did you mean \"test_m::test_a\"?"),
        (json!({"suite": "S"}), "did you mean the suite \"s\"?"),
    ] {
        assert_eq!(check(changes), "unknown-test suspect");
        assert!(project.run("check").stdout.contains(advice));
    }
    project.remove("reports/1.xml");
    project.write("reports/3.xml", report(3, FAIL, PASS));
    assert_eq!(check(json!({})), "quarantine-hides-breakage quarantined");
}

#[test]
fn an_entry_that_fits_two_tests_covers_neither() {
    let project = Project::copy_of("workspaces/jest");
    project.write(
        "quarantine.json",
        register(json!({"suite": "Cart", "testId": "Cart starts empty"})),
    );
    let findings = project.check("");
    assert!(
        findings.contains(&"quarantine.json:11 information duplicate-name".to_owned()),
        "{findings:?}"
    );
    assert!(!findings.iter().any(|finding| finding.ends_with("quarantined")));
}

#[test]
fn an_error_outside_any_test_is_shown_on_the_report() {
    let project = Project::empty();
    project
        .write("junit.xml", "<testsuite name='s'>\n<error message='no such class'/></testsuite>");
    assert_eq!(project.check(""), ["junit.xml:2 information suite-error"]);
}

#[test]
fn tests_are_ranked_and_filtered() {
    let project = Project::copy_of("sample");
    insta::assert_snapshot!(project.run("tests").stdout, @"
    VERDICT  FAILED  RUNS  DEFINITION                 TEST
    broken   4 of 4  ✗✗✗✗  tests/test_checkout.py:25  tests.test_checkout::test_rounds_half_up
    suspect  2 of 4  ✓✗✓✗  tests/test_checkout.py:20  tests.test_checkout::test_reads_the_stock[eu]
    suspect  2 of 4  ✓✗✓✗  tests/test_checkout.py:15  tests.test_checkout::test_sends_the_receipt
    flaky    2 of 4  ↻✓↻✓  tests/test_checkout.py:11  tests.test_checkout::test_charges_the_card
    unknown  0 of 0  ––––  tests/test_checkout.py:35  tests.test_checkout::test_gift_card
    passing  0 of 1  ✓     tests/test_checkout.py:41  tests.test_checkout::test_empty_cart
    passing  0 of 4  ✓✓✓✓  tests/test_checkout.py:20  tests.test_checkout::test_reads_the_stock[us]
    passing  0 of 2  ––✓✓  tests/test_checkout.py:30  tests.test_checkout::test_refund
    passing  0 of 4  ✓✓✓✓  tests/test_checkout.py:6   tests.test_checkout::test_total
    ");
    let names = |flags| {
        items(&project.json(&format!("tests {flags}"))["tests"])
            .map(|test| text(&test["name"]).to_owned())
            .collect::<Vec<_>>()
    };
    assert_eq!(names("STOCK"), ["test_reads_the_stock[eu]", "test_reads_the_stock[us]"]);
    assert_eq!(names("--verdict flaky,broken"), ["test_rounds_half_up", "test_charges_the_card"]);
    assert_eq!(names("--owner mail"), ["test_sends_the_receipt"]);
    project.write("CODEOWNERS", "/tests/test_checkout.py @web @Shop/Pay\n");
    let others = names("test_checkout").into_iter().filter(|name| name != "test_sends_the_receipt");
    assert_eq!(names("--owner shop/pay"), Vec::from_iter(others));
    assert!(!names("--owner @web").is_empty() && names("--owner mail").len() == 1);
}

#[test]
fn a_test_in_json() {
    insta::assert_snapshot!(Project::copy_of("sample").run("tests receipt --format json").stdout.split_once("\"tests\"").unwrap().1, @r#"
    : [
        {
          "suite": "pytest",
          "classname": "tests.test_checkout",
          "name": "test_sends_the_receipt",
          "testId": "tests.test_checkout::test_sends_the_receipt",
          "classification": "observed_inconsistent",
          "verdict": "suspect",
          "gone": false,
          "counts": {
            "pass": 2,
            "fail": 2,
            "error": 0,
            "skip": 0
          },
          "reason": "It failed and passed, but the reports do not say which code ran.",
          "cause": null,
          "clues": [],
          "rate": {
            "failed": 2,
            "runs": 4,
            "interval": [
              0.15,
              0.85
            ]
          },
          "duration": {
            "median": 0.0,
            "p95": 0.0
          },
          "cost": {
            "runs": 0,
            "seconds": 0.0
          },
          "variants": [],
          "latestFailure": {
            "signature": "v1-27edee65fad4f357",
            "seenBefore": 1
          },
          "signatures": [
            {
              "id": "v1-27edee65fad4f357",
              "preview": "ConnectionError: no reply from localhost:<port> after <duration>",
              "frames": [
                "send_receipt (shop.py)",
                "test_sends_the_receipt (test_checkout.py)"
              ],
              "count": 2
            }
          ],
          "location": {
            "path": "tests/test_checkout.py",
            "line": 15
          },
          "identity": {
            "id": "73964d9953698da5",
            "family": null,
            "aliases": [],
            "offered": [],
            "runsBeforeRewrite": 0
          }
        }
      ]
    }
    "#);
}

#[test]
fn show_takes_an_id_a_name_a_part_or_a_place() {
    let project = Project::copy_of("sample");
    let shown = project.run("show tests.test_checkout::test_sends_the_receipt").stdout;
    for words in [
        "tests/test_checkout.py:15",
        "Suspect · failed 2 of 4 runs",
        "Quarantined by @mail",
        "│ shop.py:26: ConnectionError",
    ] {
        assert!(shown.contains(words), "{shown}");
    }
    for name in ["test_sends_the_receipt", "RECEIPT", "tests/test_checkout.py:15"] {
        let test = &project.json(&format!("show {name}"))["tests"][0];
        assert_eq!(
            items(&test["observations"]).map(|one| text(&one["status"])).collect::<Vec<_>>(),
            ["pass", "fail", "pass", "fail"]
        );
    }
    assert_eq!(items(&project.json("show test_reads_the_stock")["tests"]).count(), 2);
    project.run("show _the_").assert_refused(&["4 tests match", "test_charges_the_card"]);
    project.run("show test_totl").assert_refused(&["did you mean \"test_total\""]);
}

#[test]
fn no_escape_sequence_or_credential_reaches_the_terminal() {
    let project = Project::empty();
    let failure = "<flakyFailure message='&#27;]0;x&#7;&#155;2J https://u:hunter2@a.test'>&#27;[2J\rBearer abc123def456</flakyFailure>";
    project.write(
        "junit.xml",
        report(1, failure, PASS).replace("test_a", "test_&#27;[2J&#155;&#10;::error::x"),
    );
    for line in [
        "check",
        "check --format github",
        "check --format json",
        "tests",
        "tests --format json",
        "show [2J",
    ] {
        let Done { stdout, code, .. } = project.run(line);
        assert!(code == 0 && stdout.contains("2J"), "{line}: {stdout}");
        assert!(
            !stdout.contains(|c: char| c.is_control() && c != '\n')
                && !stdout.contains("\n::error"),
            "{line}: {stdout:?}"
        );
        assert!(!stdout.contains("hunter2") && !stdout.contains("abc123"), "{line}: {stdout}");
    }
}

#[test]
fn colour_is_only_for_those_who_want_it() {
    let project = Project::copy_of("sample");
    let forced = || project.command(&["check"]);
    assert!(
        Done::from(forced().env("CLICOLOR_FORCE", "1").env_remove("NO_COLOR"))
            .stdout
            .contains('\x1b')
    );
    assert!(
        !Done::from(forced().env("CLICOLOR_FORCE", "1").env("NO_COLOR", "1"))
            .stdout
            .contains('\x1b')
    );
}

#[test]
fn a_closed_pipe_is_not_a_crash() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let project = Project::copy_of("sample");
    let done = Done::from(project.command(&["tests"]).stdout(Stdio::from(writer)));
    assert_eq!((done.code, &*done.stderr), (0, ""));
}

#[test]
fn no_name_becomes_a_command_in_a_ci_log() {
    let project = Project::empty();
    let case = |name| format!("<testcase name='::error::{name} ##[error]'>{FAIL}</testcase>");
    project.write("junit.xml", format!("<testsuite>{}{}</testsuite>", case("one"), case("two")));
    for line in [
        "check",
        "tests",
        "tests --format json",
        "doctor",
        "show one",
        "show error",
        "gate junit.xml",
    ] {
        let done = project.run(line);
        let said = done.stdout + &done.stderr;
        let is_command = |line: &str| line.trim_start().starts_with("::") || line.contains("##[");
        assert!(!said.lines().any(is_command), "{said}");
        assert!(line == "check" || said.contains("error::one"), "{said}");
    }
}
