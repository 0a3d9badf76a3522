use proptest::prelude::*;

use super::budget::{BUDGET_BYTES, ITEM_BYTES};
use super::decode::MAX_TAG_BYTES;
use super::formats::junit::MAX_DEPTH;
use super::written::MAX_SUITE_BYTES;
use super::*;
use crate::model::testing::seeded;
use crate::runners::{Reader, read};

/// One line for each execution: its key, then its attempts by their first letters.
pub fn shown(bytes: impl AsRef<[u8]>) -> String {
    let report = match read(bytes.as_ref(), u64::MAX) {
        Ok(report) => report,
        Err(refusal) => return format!("refused: {refusal}"),
    };
    let executions = report.executions.iter().map(|one| {
        let attempts: String =
            one.attempts.iter().map(|attempt| &attempt.status.as_str()[..1]).collect();
        let variant =
            one.variant.as_ref().map_or(String::new(), |variant| format!(" on {variant}"));
        let duplicate = if one.has_duplicate_name { " duplicate" } else { "" };
        format!(
            "{}|{}|{} {attempts}{variant}{duplicate}",
            one.key.suite, one.key.classname, one.key.name
        )
    });
    let errors = report
        .suite_errors
        .iter()
        .map(|error| format!("error in {}: {}", error.suite, error.failure.message));
    executions.chain(errors).collect::<Vec<_>>().join("\n")
}

#[track_caller]
pub fn check(bytes: impl AsRef<[u8]>, expected: &str) {
    assert_eq!(shown(bytes), expected);
}

#[track_caller]
pub fn check_refused(bytes: impl AsRef<[u8]>, words: &str) {
    let shown = shown(bytes);
    assert!(shown.starts_with("refused: ") && shown.contains(words), "{shown}");
}

/// A suite with `header` for its attributes, and a case of `c` and `t` for each of `contents`.
pub fn repeats(header: &str, contents: &[&str]) -> String {
    let cases: String = contents
        .iter()
        .map(|inside| format!("<testcase classname='c' name='t'>{inside}</testcase>"))
        .collect();
    format!("<testsuite {header}>{cases}</testsuite>")
}

fn failure_of(element: &str) -> Arc<Failure> {
    let report = read(repeats("", &[element]).as_bytes(), u64::MAX).unwrap();
    report.executions[0].attempts.failures().next().unwrap().clone()
}

#[test]
fn each_attempt_has_its_own_duration_also_when_the_tag_is_known() {
    let mut reader = Reader::default();
    for (seconds, expected) in [("0.25", 250), ("12", 12_000)] {
        let xml = format!(
            "<testsuite><testcase name='a' timestamp='2026' time='{seconds}'/><testcase name='b'/>\
             <testcase name='c' time='1'><flakyFailure time='3'/></testcase></testsuite>"
        );
        let report = reader.read(xml.as_bytes(), u64::MAX).unwrap();
        let attempts = report.executions.iter().flat_map(|one| one.attempts.iter());
        let millis: Vec<Option<u32>> = attempts.map(|attempt| attempt.millis).collect();
        assert_eq!(millis, [Some(expected), None, Some(3000), Some(1000)]);
    }
}

const ONE: &str = "<testsuite name='s'><testcase name='é'/></testsuite>";
pub const FAIL: &str = "<failure/>";

#[test]
fn keys() {
    check("<testsuites name='all'><testcase name='a'/></testsuites>", "||a p");
    check(
        "<testsuite><testsuite name='in'><testcase class='c'/></testsuite></testsuite>",
        " / in|c| p",
    );
    check(
        "<testrun name='r'><x:testsuite name='s'><x:testcase name='a'/></x:testsuite></testrun>",
        "s||a p",
    );
    check(
        "<testsuite><testcase name='a\r\n\tb&#10;&amp;lt; &nbsp; & <c>'/></testsuite>",
        "||a  b\n&lt; &nbsp; & <c> p",
    );
    check("<testsuite><testcase name='&#55357;&#57042;&#xd800;'/></testsuite>", "||🛒\u{fffd} p");
}

#[test]
fn attempts_are_in_the_order_in_which_they_were_made() {
    check(repeats("", &["<flakyError/><flakyFailure/>"]), "|c|t efp");
    check(repeats("", &["<rerunError/><failure/>"]), "|c|t fe");
    check(repeats("", &["<skipped/><error/><failure/><failure/>"]), "|c|t f");
    check(repeats("", &["<skipped type='todo'/><failure/>"]), "|c|t s");
}

#[test]
fn a_status_counts_only_without_a_result() {
    let case = |status, inside| {
        format!("<testsuite><testcase name='t' status='{status}'>{inside}</testcase></testsuite>")
    };
    check(case("disabled", ""), "||t s");
    check(case("failed", ""), "||t f");
    check(case("disabled", FAIL), "||t f");
    check(case("run", ""), "||t p");
}

#[test]
fn output_is_never_an_outcome() {
    check(
        repeats("", &["<system-out><failure/><testcase/> a < b <!DOCTYPE html></system-out>"]),
        "|c|t p",
    );
    assert_eq!(
        failure_of("<failure>x &lt; <![CDATA[&lt;]]><b>y</b></failure>").text,
        "x < &lt;\ny"
    );
}

#[test]
fn an_error_outside_a_case_belongs_to_no_test() {
    check("<testsuite name='s'><error message='no class'/></testsuite>", "error in s: no class");
    assert!(shown("<testsuites errors='1'></testsuites>").contains("does not compile"));
    check(
        "<testsuites errors='3'><testsuite name='s'><testcase name='a'/></testsuite></testsuites>",
        "s||a p",
    );
}

#[test]
fn each_distinct_failure_of_an_attempt_is_part_of_its_signature() {
    let signature = |messages: &str| {
        let elements: String =
            messages.chars().map(|message| format!("<failure message='{message}'/>")).collect();
        failure_of(&elements).signature.clone()
    };
    assert_eq!(signature("aaa"), signature("a"));
    assert_eq!(signature("abab").preview, "a (and 1 more failure)");
    assert_ne!(signature("ab").id, signature("ac").id);
    assert_ne!(signature("abcdefghij").id, signature("abcdefghik").id);
    let with_error = failure_of("<error message='b'/><failure message='a'/>");
    assert_eq!(with_error.signature, signature("ab"));

    let teardown = ["<failure message='a'/>", "<error message='failed on teardown with x'/>"];
    let report = read(repeats("name='pytest'", &teardown).as_bytes(), u64::MAX).unwrap();
    let failure = report.executions[0].attempts.last_failure().unwrap();
    assert_eq!(failure.signature.preview, "a (and 1 more failure)");
}

#[test]
fn a_report_that_was_appended_in_another_encoding_is_not_taken_for_console_text() {
    let wide: Vec<u8> =
        "\u{feff}".encode_utf16().chain(ONE.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    for parts in
        [[ONE.as_bytes(), b"", &wide], [&wide, b"", ONE.as_bytes()], [&wide, b" ", ONE.as_bytes()]]
    {
        check_refused(parts.concat(), "another encoding");
    }
}

#[test]
fn encodings() {
    let declared = |label| format!("<?xml version='1.0' encoding='{label}'?>{ONE}");
    let latin = |text: &str| text.chars().map(|c| c as u8).collect::<Vec<u8>>();
    let wide = |text: &str, order: fn(u16) -> [u8; 2]| {
        text.encode_utf16().flat_map(order).collect::<Vec<u8>>()
    };
    for bytes in [
        format!("\u{feff}{}", declared("ISO-8859-1")).into_bytes(),
        declared("utf-16").into_bytes(),
        declared("US-ASCII").into_bytes(),
        latin(&declared("latin-1")),
        latin(&declared("UTF-8")),
        wide(&format!("\u{feff}{ONE}"), u16::to_be_bytes),
        wide(ONE, u16::to_le_bytes),
    ] {
        check(bytes, "s||é p");
    }
    let japanese = declared("Shift_JIS").replace('é', "表");
    check(encoding_rs::SHIFT_JIS.encode(&japanese).0, "s||表 p");
    check_refused(declared("klingon"), "the encoding \"klingon\"");
}

#[test]
fn a_character_may_straddle_two_reads() {
    for padding in 32 * 1024 - 44..32 * 1024 - 28 {
        check(format!("{}{}", " ".repeat(padding), ONE.replace('é', "🛒")), "s||🛒 p");
    }
}

#[test]
fn console_text_around_documents_is_passed_over() {
    for text in [
        "> jest\n",
        "<frozen importlib._bootstrap>:228: warning\n",
        "at <anonymous> a < b <!DOCTYPE html>\n",
        "<--- GC --->",
    ] {
        check(format!("{text}{ONE}{text}"), "s||é p");
    }
    check(
        format!("{ONE}\u{feff}<?xml version='1.0'?><!-- second -->{}", ONE.replace('é', "b")),
        "s||é p\ns||b p",
    );
}

#[test]
fn refusals_name_the_cause_and_the_line() {
    check_refused(" \n", "empty");
    check_refused("{\"tests\": []}", "line 1: this is not XML");
    check_refused("<?xml version='1.0'?>\n", "line 2: the report is cut off");
    check_refused("<testsuite>\r\n\r<testcase/>", "line 3: the report is cut off");
    check_refused(format!("{ONE}\n<testsuite>"), "line 2: the report is cut off");
    check_refused("<testsuite>\n<testcase>\n</testsuite>", "line 3: the XML is malformed");
    check_refused("<testsuite><testcase name=a/></testsuite>", "an attribute of <testcase>");
    check_refused(
        format!("lost start'/><testcase name='a'/></testsuite>{ONE}"),
        "outside any suite",
    );
    check_refused(
        format!("\n<!DOCTYPE x [<!ENTITY e SYSTEM 'file:///secret'>]>{ONE}"),
        "line 2: a report must not have a DOCTYPE",
    );
    check_refused("<testsuite><!ENTITY e 'x'></testsuite>", "ENTITY");
}

#[test]
fn other_formats_are_named() {
    check_refused("<!DOCTYPE coverage SYSTEM 'c.dtd'><coverage/>", "a coverage report");
    check_refused("<assemblies/>", "xUnit.net");
    check_refused(
        "<phpunit><testsuites><testsuite name='unit'/></testsuites></phpunit>",
        "\"phpunit\"",
    );
    check_refused("<testsuites><suite><test/></suite></testsuites>", "<suite> elements");
}

#[test]
fn each_limit_takes_n_and_refuses_one_more() {
    let length = ONE.len() as u64;
    assert!(read(ONE.as_bytes(), length).is_ok());
    assert_eq!(read(ONE.as_bytes(), length - 1).unwrap_err().cause, Cause::TooLarge(length - 1));

    let nested =
        |depth| format!("{}{}", "<testsuites>".repeat(depth), "</testsuites>".repeat(depth));
    check(nested(MAX_DEPTH), "");
    check_refused(nested(MAX_DEPTH + 1), "deeper than the limit of 128");

    let suite = |length| format!("<testsuite name='{}'/>", "s".repeat(length));
    check(suite(MAX_SUITE_BYTES), "");
    check_refused(suite(MAX_SUITE_BYTES + 1), "a suite's name");

    let repeating = |cases| {
        let start = suite(MAX_SUITE_BYTES).replace("/>", ">");
        read(format!("{start}{}</testsuite>", "<testcase/>".repeat(cases)).as_bytes(), u64::MAX)
    };
    let of_suite = ITEM_BYTES + "testsuite name=''".len() + 2 * MAX_SUITE_BYTES;
    let most = (BUDGET_BYTES - of_suite) / (ITEM_BYTES + MAX_SUITE_BYTES);
    assert_eq!(repeating(most).unwrap().executions.len(), most);
    assert!(repeating(most + 1).unwrap_err().to_string().contains("268435456 bytes of memory"));

    let comment =
        |length: usize| format!("<testsuite><!--{}--></testsuite>", "x".repeat(length - 7));
    check(comment(MAX_TAG_BYTES), "");
    check_refused(comment(MAX_TAG_BYTES + 1), "longer than the limit");
}

#[test]
fn a_long_failure_keeps_its_start_and_its_end() {
    let failure =
        failure_of(&format!("<failure>first\n{}last</failure>", "middle line\n".repeat(100_000)));
    assert!(
        failure.text.starts_with("first\n")
            && failure.text.ends_with("\nlast")
            && failure.text.contains("\n[…]\n")
    );
    assert!(failure.text.len() < 11 * 1024);
}

#[test]
fn failure_text_has_no_colours_or_credentials() {
    let failure = failure_of(
        "<failure message='&#27;[31mred\x1b[0m&#0; #x1B[1mhttp://u:pw@host'>pass\x1b[1mword=hunter2</failure>",
    );
    assert_eq!(
        (&*failure.message, &*failure.text),
        ("red http://u:<secret>@host", "password=<secret>")
    );
}

#[test]
fn a_case_s_position_is_in_utf16_columns() {
    let report =
        read("<testsuite>\r\n<!--🛒é--><testcase/></testsuite>".as_bytes(), u64::MAX).unwrap();
    assert_eq!(report.executions[0].at, Position { line: 1, column: 10 });
}

const REAL: [&str; 4] = [
    include_str!("../../fixtures/workspaces/pytest/reports/run-3/junit.xml"),
    include_str!("../../fixtures/workspaces/playwright/reports/run-1/junit.xml"),
    include_str!("../../fixtures/workspaces/node-test/reports/run-1/junit.xml"),
    include_str!("../../fixtures/hard-reports/markup-in-cdata.xml"),
];

#[test]
fn a_report_cut_at_any_byte_inside_its_root_is_refused_as_unfinished() {
    let report = REAL[3];
    for length in report.find("<testsuite").unwrap()..report.trim_end().len() {
        let refusal = read(&report.as_bytes()[..length], u64::MAX).unwrap_err();
        assert!(refusal.cause.is_unfinished(), "at {length}: {refusal}");
    }
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn any_runner_s_report_is_refused_when_cut(report in prop::sample::select(&REAL[..]), cut: prop::sample::Index) {
        let start = report.find("<testsuite").unwrap();
        let length = start + cut.index(report.trim_end().len() - start);
        prop_assert!(read(&report.as_bytes()[..length], u64::MAX).is_err_and(|refusal| refusal.cause.is_unfinished()));
    }

    #[test]
    fn no_bytes_cause_a_panic(
        report in prop::sample::select(&REAL[..]),
        damage in prop::collection::vec((any::<prop::sample::Index>(), 0..40_usize, splinter()), 1..8),
    ) {
        let mut bytes = report.as_bytes().to_vec();
        for (at, removed, inserted) in damage {
            let at = at.index(bytes.len());
            bytes.splice(at..(at + removed).min(bytes.len()), inserted);
        }
        match read(&bytes[..], u64::MAX) {
            Ok(report) => prop_assert!(report.executions.len() < bytes.len()),
            Err(refusal) => prop_assert!(!refusal.to_string().contains(char::is_control)),
        }
    }

    #[test]
    fn no_soup_of_markup_causes_a_panic(splinters in prop::collection::vec(splinter(), 0..30)) {
        prop_assert!(!shown(splinters.concat()).starts_with("refused: cannot be read"));
    }
}

fn splinter() -> impl Strategy<Value = Vec<u8>> {
    const MARKUP: &[&str] = &[
        "<",
        ">",
        "/>",
        "&",
        "&#",
        ";",
        "\"",
        "'",
        "<![CDATA[",
        "]]>",
        "<!--",
        "-->",
        "<?xml ",
        "?>",
        "<!DOCTYPE ",
        "<testsuite>",
        "</testsuite>",
        "<testcase>",
        "</testcase>",
        "<failure>",
        "</failure>",
        "\u{feff}",
        "é",
        "\n",
    ];
    prop_oneof![
        3 => prop::sample::select(MARKUP).prop_map(|markup| markup.as_bytes().to_vec()),
        1 => prop::collection::vec(any::<u8>(), 0..6),
    ]
}
