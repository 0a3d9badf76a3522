use std::time::Duration;

use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::evidence::Streak;
use crate::model::testing::seeded;
use crate::register::Register;
use crate::store::testing::place;
use crate::{report, runners};

const FAIL: &str = "<failure message='boom'/>";

fn case(name: &str, inside: &str) -> String {
    format!("<testcase name='{name}'>{inside}</testcase>")
}

fn suite(cases: &[String]) -> String {
    format!("<testsuite name='s'>{}</testsuite>", cases.concat())
}

fn entry(id: &str, changes: Value) -> Value {
    let mut entry = json!({"suite": "s", "testId": id, "owner": "o", "evidenceId": "e", "expiresOn": "2027-03-01", "recovery": {"requiredPasses": 5}});
    entry.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    entry
}

fn live(entries: &[Value]) -> Value {
    json!({"schemaVersion": "2", "quarantines": entries})
}

fn listing(ids: &[&str]) -> Value {
    live(&ids.iter().map(|id| entry(id, json!({}))).collect::<Vec<_>>())
}

/// The status, then each problem and each failure that is not excused.
fn decide(reports: &[String], register: &Value, adjust: impl FnOnce(&mut Job)) -> String {
    let read = |(number, xml): (usize, &String)| JobReport {
        place: place(&number.to_string()),
        package: Arc::default(),
        report: runners::read(xml.as_bytes(), u64::MAX).unwrap(),
    };
    let reports: Vec<JobReport> = reports.iter().enumerate().map(read).collect();
    let mut job = Job {
        reports: &reports,
        variant: None,
        runner_exit: None,
        expected_reports: 1,
        expected_tests: 1,
        smallest_run: None,
        fails_on_flaky: false,
        fails_on_all_skipped: false,
        is_register_in_doubt: false,
        problems: Vec::new(),
    };
    adjust(&mut job);
    let (register, today) =
        (Register::from_text(&register.to_string()), "2027-03-01".parse().unwrap());
    let validation = register.validate(today, &|_| Streak::default(), &Duration::default);
    let decision = job.decide(&validation, today, &|_, one| one.key.name.ends_with("Twice"));
    let failed = decision.rulings.iter().filter(|ruling| ruling.fails_job);
    let failed =
        failed.map(|one| format!(" {}:{:?}", one.execution.key.name, one.excuse.unwrap_err()));
    let problems = decision.problems.iter().map(|problem| format!(" {}", problem.code));
    decision.status().as_str().to_owned() + &problems.chain(failed).collect::<String>()
}

#[track_caller]
fn check(cases: &[String], register: &Value, expected: &str) {
    assert_eq!(decide(&[suite(cases)], register, |_| {}), expected);
}

#[test]
fn only_the_exact_pair_excuses_and_only_until_its_end() {
    let failing = [case("total", FAIL)];
    check(&failing, &listing(&["total"]), "pass");
    check(&failing, &listing(&["tota", "Total", "total ", "x::total"]), "fail total:NoEntry");
    check(&failing, &live(&[entry("total", json!({"suite": "S"}))]), "fail total:NoEntry");
    let expired =
        live(&[entry("total", json!({"expiresOn": "2027-02-28"})), entry("b", json!({}))]);
    check(&failing, &expired, "fail total:Expired");
    check(&[case("total", ""), case("b", FAIL)], &expired, "pass");
}

#[test]
fn a_pass_after_a_failure_that_pytest_wrote_out_needs_the_runner_s_word() {
    let cases = [case("a", FAIL), case("a", "")];
    let report = [suite(&cases).replace("name='s'", "name='pytest' tests='3'")];
    assert_eq!(decide(&report, &listing(&[]), |_| {}), "fail a:NoEntry");
    assert_eq!(decide(&report, &listing(&[]), |job| job.runner_exit = Some(0)), "pass");
}

#[test]
fn a_script_that_did_not_load_is_no_test_whatever_its_path() {
    for path in ["/my shop/a.js", r"C:\my shop\a.js", "a.js", "my shop.test.js"] {
        let failure = "<failure message='test failed'/>";
        let case = format!("<testcase classname='test' name='{path}'>{failure}</testcase>");
        check(&[case], &listing(&[&format!("test::{path}")]), "incomplete suite-error");
    }
}

#[test]
fn a_pair_that_fits_two_tests_excuses_neither() {
    let split =
        |class, name| format!("<testcase classname='{class}' name='{name}'>{FAIL}</testcase>");
    check(
        &[split("a::b", "c"), split("a", "b::c")],
        &listing(&["a::b::c"]),
        "fail c:Ambiguous b::c:Ambiguous",
    );
    check(&[case("a", ""), case("a", FAIL)], &listing(&["a"]), "fail a:Ambiguous");
    check(
        &[case("inSourceTwice", FAIL)],
        &listing(&["inSourceTwice"]),
        "fail inSourceTwice:Ambiguous",
    );
    for (files, expected) in
        [(["x/a.js", "y/a.js"], "fail a:Ambiguous"), (["/ci/x/a.js", "D:\\w\\x\\a.js"], "pass")]
    {
        let shard = |file, inside| {
            suite(&[format!("<testcase name='a' file='{file}'>{inside}</testcase>")])
        };
        assert_eq!(
            decide(&[shard(files[0], FAIL), shard(files[1], "")], &listing(&["a"]), |_| {}),
            expected
        );
    }
}

#[test]
fn a_pass_under_the_same_name_is_a_retry_only_on_proof() {
    let repeated = [suite(&[case("a", FAIL), case("a", "")])];
    assert_eq!(decide(&repeated, &listing(&[]), |_| {}), "fail a:NoEntry");
    assert_eq!(decide(&repeated, &listing(&[]), |job| job.runner_exit = Some(0)), "pass");
    let apart = [suite(&[case("a", FAIL)]), suite(&[case("a", "")])];
    assert_eq!(decide(&apart, &listing(&[]), |job| job.runner_exit = Some(0)), "fail a:NoEntry");
    check(&[go("TestA", ""), go_pass("TestA")], &listing(&[]), "pass");
    check(&[go("TestTwice", ""), go_pass("TestTwice")], &listing(&[]), "fail TestTwice:NoEntry");
}

#[test]
fn fail_on_flaky_spares_a_listed_test() {
    let retried = [suite(&[case("a", "<flakyFailure/>")])];
    assert_eq!(decide(&retried, &listing(&[]), |_| {}), "pass");
    assert_eq!(decide(&retried, &listing(&[]), |job| job.fails_on_flaky = true), "fail a:NoEntry");
    assert_eq!(decide(&retried, &listing(&["a"]), |job| job.fails_on_flaky = true), "pass");
}

#[test]
fn restrictions_hold() {
    let on_linux = live(&[entry("a", json!({"variants": ["linux"]}))]);
    for (variant, expected) in [
        (Some("linux"), "pass"),
        (Some("linux-arm"), "fail a:OtherVariant"),
        (None, "fail a:UnknownVariant"),
    ] {
        assert_eq!(
            decide(&[suite(&[case("a", FAIL)])], &on_linux, |job| job.variant = variant),
            expected
        );
    }
    let boom = report::FailureText { message: "boom".to_owned(), ..Default::default() };
    let known = report::Failure::restored(&boom).signature.id.clone();
    let only_boom = live(&[entry("a", json!({"signatures": [known]}))]);
    check(&[case("a", FAIL)], &only_boom, "pass");
    for other in [
        "<failure message='bang'/>",
        "<failure message='bang'/><rerunFailure message='boom'/>",
        "<failure message='boom'/><failure message='bang'/>",
    ] {
        check(&[case("a", other)], &only_boom, "fail a:OtherFailure");
    }
}

#[test]
fn a_snapshot_excuses_only_if_it_passes_and_its_entry_holds_today() {
    let outcome = |id, passes: u32| json!({"suite": "s", "testId": id, "status": if passes == 0 { "fail" } else { "pass" }, "consecutivePasses": passes});
    for (as_of, end, outcomes, expected) in [
        ("2027-01-01", "2027-03-01", json!([outcome("a", 4)]), "pass"),
        ("2027-01-01", "2027-02-28", json!([outcome("a", 4)]), "fail a:Expired"),
        ("2027-03-03", "2027-03-02", json!([outcome("a", 4)]), "fail a:Expired"),
        ("2027-01-01", "2027-03-01", json!([outcome("a", 5)]), "fail a:Recovered"),
        (
            "2027-01-01",
            "2027-03-01",
            json!([outcome("a", 0), outcome("b", 0)]),
            "fail a:InvalidRegister",
        ),
    ] {
        let snapshot = json!({"schemaVersion": "1", "asOf": as_of, "complete": {"registry": true, "outcomes": true},
                              "quarantines": [entry("a", json!({"expiresOn": end}))], "outcomes": outcomes});
        check(&[case("a", FAIL)], &snapshot, expected);
    }
}

fn go(name: &str, output: &str) -> String {
    let text = format!("=== RUN   {name}\n{output}--- FAIL: {name} (0.00s)\n");
    format!(
        "<testcase classname='s' name='{name}'><failure message='Failed'>{text}</failure></testcase>"
    )
}

fn go_pass(name: &str) -> String {
    format!("<testcase classname='s' name='{name}'/>")
}

#[test]
fn a_go_parent_is_excused_only_through_all_its_subtests() {
    let said = "    a_test.go:3: boom\n";
    let tree = [go("TestA", ""), go("TestA/b", ""), go("TestA/b/c", said), go("TestA/d", said)];
    check(&tree, &listing(&["TestA/b/c", "TestA/d"]), "pass");
    check(&tree, &listing(&["TestA/b/c"]), "fail TestA:Subtest TestA/d:NoEntry");
    check(&tree, &listing(&["TestA", "TestA/b", "TestA/d"]), "fail TestA/b/c:NoEntry");
    let listed = listing(&["TestA/d"]);
    check(&[go("TestA", said), go("TestA/d", said)], &listed, "fail TestA:OwnOutput");
    check(
        &[go("TestA", ""), go("TestA/d", said), go_pass("TestA/d")],
        &listed,
        "fail TestA:NoEntry",
    );
    check(&[go("TestA", ""), go("TestA/d", "panic: nil map\n")], &listed, "incomplete cut-short");
    check(&[case("TestA", FAIL), case("TestA/d", FAIL)], &listed, "fail TestA:NoEntry");
}

#[test]
fn an_error_that_belongs_to_no_test_is_never_excused() {
    check(
        &[case("a", ""), "<error message='boom'/>".to_owned()],
        &listing(&[]),
        "incomplete suite-error",
    );
    check(
        &[case("m", "<error message='collection failure'/>")],
        &listing(&["m"]),
        "incomplete suite-error",
    );
    check(&[case("TestMain", FAIL)], &listing(&["TestMain"]), "incomplete suite-error");
}

#[test]
fn a_runners_signs_of_a_failure_that_it_has_not_written() {
    let listed = listing(&["a", "TestA", "test::a"]);
    let fatal = "<failure message='Failed'>=== RUN   TestA\n2026/01/01 no database\n</failure>";
    check(
        &[format!("<testcase classname='s' name='TestA'>{fatal}</testcase>")],
        &listed,
        "incomplete cut-short",
    );
    check(&["<testcase name='b' status='FAILED'/>".to_owned()], &listed, "fail b:NoEntry");
    let under = |root: &str, more: &str| {
        [format!(
            "<testsuites name='{root}'>{}</testsuites>",
            suite(&[case("a", FAIL), more.to_owned()])
        )]
    };
    assert_eq!(
        decide(&under("pytest tests", "<testcase time='0.000'/>"), &listed, |_| {}),
        "incomplete cut-short"
    );
    for (code, expected) in [(1, "pass"), (7, "incomplete runner-failed")] {
        assert_eq!(
            decide(&under("Mocha Tests", ""), &listed, |job| job.runner_exit = Some(code)),
            expected
        );
    }
    let node = suite(&[format!("<testcase classname='test' name='a'>{FAIL}</testcase>")]);
    for (comment, expected) in [
        ("fail 2", "pass"),
        ("fail 3", "incomplete suite-error"),
        ("Error: asynchronous activity", "incomplete suite-error"),
    ] {
        assert_eq!(
            decide(
                &[format!("<testsuites>{node}<!-- {comment} --></testsuites>")],
                &listed,
                |_| {}
            ),
            expected
        );
    }
}

#[test]
fn counts_and_exit_codes_that_leave_doubt() {
    let (green, red, listed) =
        ([suite(&[case("a", ""), case("b", "")])], [suite(&[case("a", FAIL)])], listing(&["a"]));
    assert_eq!(decide(&[], &listed, |_| {}), "incomplete no-reports");
    check(&[], &listed, "incomplete no-tests");
    assert_eq!(decide(&green, &listed, |job| job.expected_tests = 2), "pass");
    assert_eq!(decide(&green, &listed, |job| job.expected_tests = 3), "incomplete too-few-tests");
    assert_eq!(
        decide(&green, &listed, |job| job.expected_reports = 2),
        "incomplete too-few-reports"
    );
    assert_eq!(
        decide(&green, &listed, |job| job.runner_exit = Some(1)),
        "incomplete runner-failed"
    );
    for (code, expected) in [
        (1, "pass"),
        (100, "pass"),
        (124, "incomplete runner-killed"),
        (137, "incomplete runner-killed"),
        (-9, "incomplete runner-killed"),
    ] {
        assert_eq!(decide(&red, &listed, |job| job.runner_exit = Some(code)), expected);
    }
}

proptest! {
    #![proptest_config(seeded(1500))]

    /// Each test has a name, a result and a shard. Each entry has a name, and a fault or none.
    #[test]
    fn the_gate_passes_just_when_each_final_failure_has_its_own_valid_entry(
        tests in prop::collection::vec((0..5_usize, 0..6_usize, 0..2_usize), 1..6),
        entries in prop::collection::vec((0..5_usize, 0..12_usize), 0..5),
    ) {
        const NAMES: [&str; 5] = ["a", "A", "a b", "a/b", "ba"];
        const RESULTS: [&str; 6] = ["", "<skipped/>", "<flakyFailure/>", FAIL, "<error/>", "<failure/><rerunFailure/>"];
        let faults = [json!({"suite": "t"}), json!({"expiresOn": "2027-02-28"}), json!({"variants": ["mac"]}), json!({"signatures": ["v1-0"]}), json!({"owner": ""})];
        let shard = |number| {
            let cases = tests.iter().filter(|test| test.2 == number).map(|test| case(NAMES[test.0], RESULTS[test.1]));
            format!("<testsuites name='jest tests'>{}</testsuites>", suite(&cases.collect::<Vec<_>>()))
        };
        let written = entries.iter().map(|&(name, fault)| entry(NAMES[name], faults.get(fault).cloned().unwrap_or(json!({}))));
        let decision = decide(&[shard(0), shard(1)], &live(&written.collect::<Vec<_>>()), |job| job.variant = Some("linux"));

        let with_pair = |one: (usize, usize)| entries.iter().filter(|other| other.0 == one.0 && (other.1 == 0) == (one.1 == 0)).count();
        let is_valid = entries.iter().all(|&entry| entry.1 != 4 && with_pair(entry) == 1);
        let is_alone = |name| [0, 1].iter().all(|&shard| tests.iter().filter(|test| (test.0, test.2) == (name, shard)).count() < 2);
        let is_excused = |name| is_valid && is_alone(name) && entries.iter().any(|entry| entry.0 == name && entry.1 >= faults.len());
        prop_assert_eq!(decision == "pass", tests.iter().all(|test| test.1 < 3 || is_excused(test.0)), "{}", decision);
    }
}
