//! What the triage page holds. How it looks and behaves is tested in a browser.

use regex::Regex;
use serde_json::json;

use crate::support::{FAIL, PASS, Project, register, report};

/// The text of each element that begins with `start` and has no other of its kind inside.
fn texts(page: &str, start: &str) -> Vec<String> {
    let (name, tag) = (start.split(' ').next().unwrap(), Regex::new("<[^>]*>").unwrap());
    let element = Regex::new(&format!("<{start}[^>]*>(.*?)</{name}>")).unwrap();
    element.captures_iter(page).map(|found| tag.replace_all(&found[1], "").into_owned()).collect()
}

fn side_sections(page: &str) -> Vec<String> {
    texts(page.split_once("<aside").unwrap().1, "section")
}

#[test]
fn the_grid_has_the_last_fifty_runs_and_a_gap_where_a_test_did_not_run() {
    let project = Project::with_runs(&format!("ff{}f", "p".repeat(46)));
    let only_b = report(100, PASS, "<skipped/>")
        .replace("<testcase classname='test_m' name='test_a'></testcase>", "");
    project.write("reports/100.xml", only_b);
    project.add_runs(200, "r");
    let page = project.must("tests --format html");
    let grids = texts(&page, "span class=\"grid\"");
    assert_eq!(
        grids[grids.len() - 2..],
        [format!("✗{}✗ ↻", "·".repeat(46)), format!("{}–·", "·".repeat(48))]
    );
}

#[test]
fn a_filter_narrows_the_tests_their_shared_failures_and_their_entries() {
    let project = Project::with_source();
    project.write("junit.xml", report(1, FAIL, FAIL));
    project.write("CODEOWNERS", "* @all");
    project.write("quarantine.json", register(json!({"expiresOn": "2020-01-01"})));
    let sections =
        |filter: &str| side_sections(&project.must(&format!("tests {filter} --format html")));
    assert_eq!(
        sections("test"),
        [
            "Quarantines near their endtest_m::test_aExpired · @pay",
            "Failures that tests share2 tests got 500test_m::test_atest_m::test_b",
            "Owners@all 1 unknown@pay 1 unknown"
        ]
    );
    assert_eq!(sections("test_b"), ["Owners@all 1 unknown"]);
}

#[test]
fn one_cause_is_shared_although_each_test_has_its_own_frame() {
    let project = Project::with_source();
    let [a, b] = ["test_a", "test_b"]
        .map(|name| format!("<failure>test_m.py:2: in {name}\nE   OSError: disk full</failure>"));
    project.write("junit.xml", report(1, &a, &b));
    let listed = project.json("tests");
    assert_ne!(
        listed["tests"][0]["signatures"][0]["id"],
        listed["tests"][1]["signatures"][0]["id"]
    );
    assert!(
        side_sections(&project.must("tests --format html"))[0]
            .contains("2 tests OSError: disk full")
    );
}

#[test]
fn the_page_itself_says_what_was_not_read() {
    let project = Project::with_source();
    assert!(project.must("tests --format html").contains("no JUnit XML report was found"));
    project.write("junit.xml", "<testsuite><testcase");
    assert!(project.must("tests --format html").contains("junit.xml was not read: "));
}
