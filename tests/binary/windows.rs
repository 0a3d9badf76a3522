//! Backslashes, drive letters and CRLF, as values that any system must read.

use serde_json::json;

use crate::support::*;

fn crlf(text: &str) -> String {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
}

/// A run in the checkout at `top`, whose separator is `slash`.
fn run(hour: u32, top: &str, slash: &str, result: &str) -> String {
    let file = [top, "tests", "cart.test.js"].join(slash);
    let trace =
        format!("Error: got 500\n    at pay ({}:3:9)\n", [top, "src", "pay.js"].join(slash));
    format!(
        "<testsuite name='{}' timestamp='2020-01-01T0{hour}:00:00Z'>\n<testcase classname='pays' name='pays' file='{file}'>\n\
         <{result} message='got 500'>{trace}</{result}></testcase></testsuite>",
        ["tests", "cart.test.js"].join(slash)
    )
}

#[test]
fn runs_from_windows_and_linux_are_one_test_with_one_signature() {
    let project = Project::empty();
    project.write("tests/cart.test.js", crlf("// é\n\nit('pays', () => {});\n"));
    project.write("reports/1.xml", run(1, "/home/ci/shop", "/", "flakyFailure"));
    for (hour, top) in (2..).zip([r"C:\Users\dev\shop", r"d:\a\shop", r"\\server\share\shop"]) {
        project.write(format!("reports/{hour}.xml"), crlf(&run(hour, top, r"\", "flakyFailure")));
    }
    let tests = project.json("tests")["tests"].take();
    let [test] = &tests.as_array().unwrap()[..] else { panic!("{tests:#}") };
    assert_eq!(test["location"], json!({"path": "tests/cart.test.js", "line": 3}));
    assert_eq!((&test["rate"]["runs"], &test["signatures"][0]["count"]), (&json!(4), &json!(4)));
    for place in [r"tests\cart.test.js:3", r".\tests\cart.test.js:3", "./tests/cart.test.js:3"] {
        assert!(project.must(&format!("show {place}")).contains("4 of 4 runs"));
    }
}

#[test]
fn files_saved_on_windows_are_read_and_keep_their_line_ends() {
    let project = Project::empty();
    project.write("test_m.py", crlf(SOURCE));
    project.write("old/test_m.py", SOURCE);
    project.write(".gitignore", crlf("old/\n*.tmp\n"));
    project.write("CODEOWNERS", crlf("*.py @pay\n"));
    project
        .write("flakesight.toml", crlf("reports = ['out\\*\\*.out']\nregister = 'ci\\q.json'\n"));
    project.write("ci/q.json", crlf(&register(json!({}))));
    project.write("out/a/1.out", crlf(&report(1, PASS, RETRIED)));
    assert_eq!(project.check(""), ["test_m.py:1 hint quarantined", "test_m.py:5 warning flaky"]);

    project.must("register add test_b");
    let edited = project.read("ci/q.json");
    assert_eq!((edited.matches("@pay\"").count(), edited.matches("test_b").count()), (2, 1));
    assert_eq!(edited, crlf(&edited[3..].replace("\r\n", "\n")));
}

#[test]
fn a_drive_or_a_share_in_a_workspace_s_settings_leads_out_of_it() {
    let project = Project::empty();
    for path in
        [r"C:\out", "c:/out", "C:out", r"\\server\share", r"\\?\C:\out", r"\out", r"a\..\.."]
    {
        project.write("flakesight.toml", format!("reports = '{path}'"));
        assert_eq!(project.check(""), ["flakesight.toml:1 error bad-setting"], "{path}");
    }
}

#[test]
fn an_edit_in_a_file_with_crlf_moves_the_diagnostic() {
    let project = Project::with_runs("r");
    let mut client = Client::start(&project);
    client.open("test_m.py", &SOURCE.replace('\n', "\r\n"));
    client.wait_for(&["test_m.py:1 warning flaky"]);
    client.insert("test_m.py", 0, 0, "import os\r\n\r\n");
    client.wait_for(&["test_m.py:3 warning flaky"]);
    assert_eq!(client.first("test_m.py")["range"]["end"], json!({"line": 2, "character": 10}));
}

#[test]
fn a_glob_that_no_shell_has_expanded_names_reports() {
    let project = Project::with_runs("pp");
    let glob = ["*", "*.xml"].join(std::path::MAIN_SEPARATOR_STR);
    assert!(project.must(&format!("gate {glob}")).contains("in 2 reports"));
    assert!(project.must(&format!("record {glob} --commit c")).contains("2 reports"));
    assert!(project.must(&format!("analyze {glob}")).contains("in 2 reports"));
}
