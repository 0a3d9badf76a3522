//! `register suggest`.

use serde_json::{Value, json};

use crate::support::*;

/// Each test has a sign for each run: `p`, `f`, `r` for a retry, or `-` where the run lacks it. Two runs
/// in a row have one commit, and the last two are of the merge queue.
fn project_with(tests: &[(&str, &str)]) -> Project {
    let project = Project::empty();
    let defined = tests.iter().filter(|(_, signs)| !signs.ends_with('-'));
    let source =
        String::from_iter(defined.map(|(name, _)| format!("def {name}():\n    assert {name:?}\n")));
    project.write_earlier("test_m.py", &source, 3600);
    let runs = tests[0].1.len();
    for run in 0..runs {
        let case = |(name, signs): &(&str, &str)| {
            let result = [PASS, FAIL, RETRIED]["pfr".find(&signs[run..=run])?];
            Some(format!("<testcase classname='test_m' name='{name}'>{result}</testcase>"))
        };
        let cases = String::from_iter(tests.iter().filter_map(case));
        project.write(
            "../job.xml",
            format!(
                "<testsuite name='s' timestamp='2020-01-01T00:{run:02}:00Z'>{cases}</testsuite>"
            ),
        );
        let branch = if run + 2 < runs { "main" } else { "gh-readonly-queue/main/pr-1-a" };
        project.must(&format!("record ../job.xml --commit c{} --branch {branch}", run / 2));
    }
    project
}

fn column(list: &Value, field: &str) -> Vec<String> {
    items(list).map(|one| format!("{} {}", text(&one["testId"]), text(&one[field]))).collect()
}

#[test]
fn it_adds_proven_flakes_and_nothing_else() {
    let project = project_with(&[
        ("test_flaky", "fprpppfp"),
        ("test_regressed", "ppffpppp"),
        ("test_broken", "ppffffff"),
        ("test_steady", "pppppppp"),
    ]);
    let done = project.run("register suggest --write");
    assert!(done.stderr.contains("give --owner") && !project.root.join("quarantine.json").exists());

    project.write("CODEOWNERS", "*.py @pay");
    let suggested = project.json("register suggest --owner @qa --as-of 2020-01-01");
    let expected = "test_m::test_flaky Flaky: in 8 runs, it cost 1 failed run and 1 retried run and 1 place in the merge queue.";
    assert_eq!(column(&suggested["add"], "reason"), [expected]);
    let entry = &suggested["add"][0];
    assert_eq!((text(&entry["owner"]), items(&entry["signatures"]).count()), ("@pay", 1));
    assert!(!project.root.join("quarantine.json").exists());

    assert!(project.must("register suggest --write").starts_with("Added\n  test_m::test_flaky\n"));
    assert_eq!(project.json("register validate")["status"], "pass");
    assert_eq!(project.must("register suggest --write"), "There is no entry to add or remove.\n");
}

#[test]
fn it_removes_what_has_recovered_or_gone_and_lists_what_ends_soon() {
    let project = project_with(&[
        ("test_recovered", "ffpppppp"),
        ("test_deleted", "rp------"),
        ("test_soon", "ppppppfp"),
        ("test_late", "pppppprp"),
        ("test_over", "ppppppfp"),
    ]);
    let entry = |name: &str, owner: &str, end: &str| {
        json!({"suite": "s", "testId": format!("test_m::{name}"), "owner": owner, "evidenceId": "x",
               "expiresOn": end, "recovery": {"requiredPasses": 3}})
    };
    let entries = [
        entry("test_recovered", "@a", "2020-02-01"),
        entry("test_deleted", "@a", "2020-02-01"),
        entry("test_soon", "@z", "2020-01-12"),
        entry("test_late", "@a", "2020-02-01"),
        entry("test_over", "@b", "2020-01-05"),
        entry("test_of_another_job", "@a", "2020-02-01"),
        entry("test_of_long_ago", "@a", "2019-01-01"),
    ];
    project.write(
        "quarantine.json",
        format!("{:#}", json!({"schemaVersion": "2", "quarantines": entries})),
    );
    let done = project.json("register suggest --write --as-of 2020-01-10");
    let removed = [
        "test_m::test_recovered recovered",
        "test_m::test_deleted gone",
        "test_m::test_of_long_ago gone",
    ];
    assert_eq!(column(&done["remove"], "reason"), removed);
    assert_eq!(
        column(&done["expiring"], "owner"),
        ["test_m::test_over @b", "test_m::test_soon @z"]
    );
    let left: Value = serde_json::from_str(&project.read("quarantine.json")).unwrap();
    assert_eq!(left["quarantines"], json!(entries[2..6]));

    project.write("quarantine.json", "{\"schemaVersion\": \"2\", \"quarantines\": [}");
    project.run("register suggest").assert_refused(&["quarantine.json:1", "mend that first"]);
}

#[test]
fn it_removes_the_entry_of_a_verified_fix() {
    let project = Project::copy_of("stored/version-4");
    project
        .write(".flakesight/history.db", std::fs::read(project.root.join("history.db")).unwrap());
    project.must("register add test_b test_c --owner @pay");
    assert_eq!(
        column(&project.json("register suggest")["remove"], "reason"),
        ["test_m::test_c verified"]
    );
}
