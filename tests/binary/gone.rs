//! Tests that the history has, but that no longer exist.

use crate::support::*;

/// A report with these tests of `test_m`. One that ends in `!` fails.
fn run_of(minute: u32, tests: &str) -> String {
    let case = |word: &str| {
        let (name, result) = word.strip_suffix('!').map_or((word, PASS), |name| (name, FAIL));
        format!("<testcase classname='test_m' name='{name}'>{result}</testcase>")
    };
    let cases: String = tests.split(' ').map(case).collect();
    format!("<testsuite name='s' timestamp='2020-01-01T00:{minute:02}:00Z'>{cases}</testsuite>")
}

/// Each test that `tests` lists, in order, with its first column.
fn listed(project: &Project) -> Vec<String> {
    let table = project.must("tests");
    let row = |line: &str| {
        let words = Vec::from_iter(line.split_whitespace());
        format!("{} {}", words[0], words[words.len() - 1].trim_start_matches("test_m::"))
    };
    table.lines().skip(1).map(row).collect()
}

#[test]
fn a_deleted_test_is_marked_and_ranked_last() {
    let project = Project::with_source();
    for minute in [1, 2] {
        project.write(format!("reports/{minute}.xml"), run_of(minute, "test_a! test_b"));
    }
    assert_eq!(listed(&project), ["broken test_a", "passing test_b"]);
    project.write("test_m.py", "def test_b():\n    pass\n");
    project.write("reports/3.xml", run_of(3, "test_b"));
    assert_eq!(listed(&project), ["passing test_b", "gone test_a"]);
    assert_eq!(project.check(""), [""; 0]);

    let last = &project.json("tests")["tests"][1];
    assert!(last["gone"] == true && last["verdict"] == "broken", "{last}");
    assert!(project.must("show test_a").contains("Gone · later runs no longer have this test"));
    let page = project.must("tests --format html");
    assert!(page.contains("No test gives trouble") && !page.contains("data-verdict=\"broken\""));
}

#[test]
fn a_collection_error_is_gone_once_it_has_been_mended() {
    let project = Project::with_source();
    let error = "<error message='collection failure'>E   SyntaxError</error>";
    for minute in [1, 2] {
        let xml = run_of(minute, "test_m!").replace("classname='test_m'", "classname=''");
        project.write("ci.out", xml.replace(FAIL, error));
        project.must(&format!("record ci.out --commit c{minute} --branch main"));
    }
    assert_eq!(listed(&project), ["broken test_m"]);
    for minute in [3, 4] {
        project.write("ci.out", run_of(minute, "test_a test_b"));
        project.must(&format!("record ci.out --commit c{minute} --branch main"));
    }
    assert_eq!(listed(&project), ["passing test_a", "passing test_b", "gone test_m"]);
    assert_eq!(project.check(""), [""; 0]);
}

#[test]
fn a_set_of_parameters_is_gone_once_the_trunk_has_dropped_it() {
    let project = Project::with_source();
    let record = |minute, tests, branch| {
        project.write("ci.out", run_of(minute, tests));
        project.must(&format!("record ci.out --commit c{minute} --branch {branch}"));
    };
    (1..=2).for_each(|minute| record(minute, "test_a[1] test_a[2]!", "main"));
    (3..=4).for_each(|minute| record(minute, "test_a[1]", "behind"));
    assert_eq!(project.check(""), ["test_m.py:1 warning broken"]);
    (5..=6).for_each(|minute| record(minute, "test_a[1]", "main"));
    assert_eq!(listed(&project), ["passing test_a[1]", "gone test_a[2]"]);
    assert_eq!(project.check(""), [""; 0]);
}

#[test]
fn a_test_that_runs_merely_leave_out_is_not_gone() {
    for (source, runs, is_gone) in [
        (SOURCE, "test_a! x y, x y, x y, x y", false),
        ("", "test_a! x y, x y, x y", true),
        // Filtered runs, another shard, and a nightly test.
        ("", "test_a! x y z, x, x, x", false),
        ("", "test_a! x, y z, y z", false),
        ("", "test_a x, x, x, x, test_a! x, x, x, x", false),
    ] {
        let project = Project::empty();
        project.write("test_m.py", source);
        for (minute, tests) in (1..).zip(runs.split(", ")) {
            project.write(format!("reports/{minute}/junit.xml"), run_of(minute, tests));
        }
        assert_eq!(project.json("tests test_a")["tests"][0]["gone"], is_gone, "{runs}");
    }
}
