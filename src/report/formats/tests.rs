//! TRX and NUnit 3 are written here from their schemas, and Go 1.24's events from its documentation.

use proptest::prelude::*;

use crate::model::testing::seeded;
use crate::report::tests::{check, check_refused, shown};
use crate::runners::read;

const TRX: &str = r#"<?xml version="1.0"?>
<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010">
  <Times start="2027-03-01T12:00:00.0000000+01:00" finish="2027-03-01T12:00:09.0000000+01:00"/>
  <Results>
    <UnitTestResult testId="1" testName="Shop.CartTests.Adds" outcome="Failed" duration="00:00:01.2500000" computerName="ci">
      <Output><StdOut>noise</StdOut><ErrorInfo><Message>locked</Message><StackTrace>at Adds()</StackTrace></ErrorInfo></Output>
    </UnitTestResult>
    <UnitTestResult testId="1" testName="Shop.CartTests.Adds" outcome="Passed"/>
    <UnitTestResult testId="2" testName="Rounds" outcome="Failed"><InnerResults>
      <UnitTestResult testId="2" testName="Rounds (1)" outcome="Passed"/>
      <UnitTestResult testId="2" testName="Rounds (2)" outcome="Timeout"/>
    </InnerResults></UnitTestResult>
    <UnitTestResult testId="2" testName="Ships" outcome="NotExecuted"/>
  </Results>
  <TestDefinitions>
    <UnitTest id="1"><TestMethod codeBase="C:\ci\Shop.dll" className="Shop.CartTests" name="Adds"/></UnitTest>
    <UnitTest id="2"><TestMethod codeBase="/ci/Shop.dll" className="Shop.CartTests, Shop, Version=1" name="Rounds"/></UnitTest>
  </TestDefinitions>
  <ResultSummary outcome="Failed"><RunInfos><RunInfo><Text>Exit code indicates failure.</Text></RunInfo></RunInfos></ResultSummary>
</TestRun>"#;

const NUNIT: &str = r#"<test-run result="Failed" start-time="2027-03-01 12:00:00Z" end-time="2027-03-01 12:00:09Z">
  <test-suite type="Assembly" name="Shop.dll" result="Failed" site="Child">
    <test-suite type="TestFixture" name="CartTests(eu)" result="Failed" site="Child">
      <test-case name="Adds(1.5)" fullname="Shop.CartTests(eu).Adds(1.5)" classname="Shop.CartTests" result="Failed" label="Error">
        <failure><message><![CDATA[locked]]></message></failure>
      </test-case>
      <test-case name="Ships" fullname="Shop.CartTests(eu).Ships" classname="Shop.CartTests" result="Inconclusive"/>
    </test-suite>
  </test-suite>
</test-run>"#;

const CTRF: &str = r#"{"results": {"tool": {"name": "other"}, "tests": [
  {"name": "a", "status": "passed", "suite": ["cart", "sum"], "flaky": true},
  {"name": "b", "status": "failed", "suite": "cart > sum", "retries": 1, "message": "boom"},
  {"name": "b", "status": "passed", "suite": "cart > sum", "message": null},
  {"name": "c", "status": "pending"}]}}"#;

const GO: &str = r##"go: downloading example.com/x v1.0.0
{"ImportPath":"p/b [p/b.test]","Action":"build-output","Output":"# p/b\n"}
{"ImportPath":"p/b [p/b.test]","Action":"build-fail"}
{"Time":"2027-03-01T12:00:00Z","Action":"start","Package":"p/b"}
{"Time":"2027-03-01T12:00:00Z","Action":"fail","Package":"p/b","FailedBuild":"p/b [p/b.test]"}
{"Time":"2027-03-01T12:00:01Z","Action":"run","Package":"p/a","Test":"TestA"}
{"Time":"2027-03-01T12:00:01Z","Action":"skip","Package":"p/a","Test":"TestA"}
{"Time":"2027-03-01T12:00:09Z","Action":"pass","Package":"p/a"}
"##;

#[test]
fn trx_has_retries_as_repeats_and_rows_of_data_inside_a_result() {
    check(
        TRX,
        "Shop.dll|Shop.CartTests|Adds fp\nShop.dll|Shop.CartTests|Rounds (1) p\n\
         Shop.dll|Shop.CartTests|Rounds (2) f\nShop.dll|Shop.CartTests|Ships s",
    );
    let report = read(TRX.as_bytes(), u64::MAX).unwrap();
    let first = report.executions[0].attempts.iter().next().unwrap();
    assert_eq!((first.millis, &*first.failure.as_ref().unwrap().message), (Some(1250), "locked"));
    assert_eq!(report.host.as_deref(), Some("ci"));

    let crash = "The active test run was aborted. Reason: Test host process crashed";
    assert!(shown(TRX.replace("Exit code indicates failure.", crash)).ends_with(crash));
}

#[test]
fn nunit_has_a_failure_outside_any_test_on_its_suite() {
    let cases = "Shop.dll|Shop.CartTests(eu)|Adds(1.5) e\nShop.dll|Shop.CartTests(eu)|Ships s";
    check(NUNIT, cases);
    let tear_down = r#"site="TearDown"><failure><message>still open</message></failure>"#;
    let fixture = NUNIT.replace(
        r#"(eu)" result="Failed" site="Child">"#,
        &format!(r#"" result="Failed" {tear_down}"#),
    );
    check(fixture, &format!("{cases}\nerror in Shop.dll: still open"));
    check(
        "<test-run result='Failed'><test-suite type='Assembly' name='a.dll' result='Failed'/></test-run>",
        "error in a.dll: ",
    );
}

#[test]
fn ctrf_of_any_runner_has_its_suites_and_retries() {
    check(CTRF, "cart / sum||a fp\ncart / sum||b ff duplicate\ncart / sum||b p duplicate\n||c s");
    check_refused(CTRF.replace("pending", "crashed"), "the test \"c\" has the status \"crashed\"");
    check_refused(CTRF.replace("\"retries\": 1", "\"retries\": -1"), "line 3: the JSON is not as");
}

#[test]
fn go_s_package_that_fails_outside_any_test_is_a_case_as_in_gotestsum() {
    check(GO, "p/b||TestMain f\np/a|p/a|TestA s");
}

#[test]
fn each_format_has_the_times_of_its_run() {
    for text in [TRX, NUNIT, GO] {
        let report = read(text.as_bytes(), u64::MAX).unwrap();
        assert!(report.started.is_some() && report.duration.as_secs() == 9, "{text}");
    }
}

#[test]
fn a_second_document_is_not_passed_over() {
    check_refused(format!("{TRX}\n{TRX}"), "another document follows");
}

#[test]
fn testng_7_marks_the_attempts_that_it_retried() {
    let method = |attributes| format!("<test-method name='a' {attributes}/>");
    let methods = [method("status='PASS'"), method("status='SKIP' retried='true'")].concat();
    let class = format!("<class name='T'>{methods}</class>");
    check(
        format!("<testng-results><suite><test>{class}</test></suite></testng-results>"),
        "T|T|a fp",
    );
}

proptest! {
    #![proptest_config(seeded(400))]

    #[test]
    fn a_report_that_is_cut_or_has_a_wrong_byte_causes_no_panic(
        text in prop::sample::select(&[TRX, NUNIT, CTRF, GO][..]),
        at: prop::sample::Index,
        byte: u8,
    ) {
        let (mut bytes, at) = (text.as_bytes().to_vec(), at.index(text.len()));
        // Go's events may end after any package.
        prop_assert!(text == GO || read(&bytes[..at], u64::MAX).is_err());
        bytes[at] = byte;
        drop(read(&bytes[..], u64::MAX));
    }
}
