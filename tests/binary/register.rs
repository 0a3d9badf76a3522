//! `register validate`, `add`, `renew`, `remove` and `export`.

use serde_json::{Value, json};

use crate::support::{Done, FAIL, PASS, Project, items, register, report, text, untimed_report};

fn snapshot(as_of: &str) -> String {
    let mut snapshot: Value =
        serde_json::from_str(&register(json!({"expiresOn": "2020-03-15"}))).unwrap();
    snapshot["schemaVersion"] = json!("1");
    snapshot["asOf"] = json!(as_of);
    snapshot["complete"] = json!({"registry": true, "outcomes": true});
    snapshot["outcomes"] = json!([{"suite": "s", "testId": "test_m::test_a", "status": "pass", "consecutivePasses": 2}]);
    format!("{snapshot:#}")
}

/// The exit code and the rules.
fn validate(project: &Project, flags: &str) -> String {
    let done = project.run(format!("register validate {flags}").trim());
    let report: Value = serde_json::from_str(&done.stdout).unwrap();
    let rules = items(&report["findings"]).map(|one| format!(" {}", text(&one["ruleId"])));
    done.code.to_string() + &rules.collect::<String>()
}

fn entries(project: &Project) -> Value {
    serde_json::from_str::<Value>(&project.read("quarantine.json")).unwrap()["quarantines"].take()
}

#[test]
fn a_snapshot_is_judged_on_its_own_date() {
    let project = Project::empty();
    project.write("ci/r.json", snapshot("2020-03-15"));
    assert_eq!(
        project.json("register validate --root ci --input r.json"),
        json!({"status": "pass", "findings": [], "ciPolicyInput": {"match": "exact-suite-and-test-id", "active": ["/quarantines/0"], "recovered": []}})
    );
    project.write("ci/r.json", snapshot("2020-03-16"));
    assert_eq!(validate(&project, "--input ci/r.json"), "1 quarantine-expired");
    let shown = project.run("register validate --input ci/r.json --format text").stdout;
    assert!(shown.contains("\"test_m::test_a\": this quarantine ended on 2020-03-15"), "{shown}");
    assert!(
        shown.contains("  │ \"expiresOn\": \"2020-03-15\",\n  │              ^^^^^^^^^^^^\n"),
        "{shown}"
    );
}

#[test]
fn a_file_that_cannot_be_used_is_incomplete_and_a_bad_root_prints_nothing() {
    let project = Project::empty();
    project.write("r.json", snapshot("2020-03-01"));
    project.write("ci/latin.json", b"{\"caf\xe9\": 1}");
    project.write("ci/empty.json", "");
    for (input, rule) in [
        ("none.json", "unreadable"),
        (".", "unreadable"),
        ("../r.json", "outside-root"),
        ("latin.json", "not-utf8"),
        ("empty.json", "malformed"),
    ] {
        assert_eq!(
            validate(&project, &format!("--root ci --input {input}")),
            format!("2 input-{rule}")
        );
    }
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("../r.json", project.root.join("ci/link.json")).unwrap();
        assert_eq!(validate(&project, "--root ci --input link.json"), "2 input-outside-root");
        assert_eq!(validate(&project, "--input ci/link.json"), "0");
    }
    project.run("register validate --root none --input r.json").assert_refused(&["none"]);
    project.run("register validate --root r.json --input r.json").assert_refused(&["r.json"]);
}

#[test]
fn the_live_form_has_its_streaks_from_history_and_nothing_is_written() {
    let project = Project::with_runs("fpp");
    project.write("quarantine.json", register(json!({})));
    let unwritten = |flags: &str| {
        let before = project.state();
        let result = validate(&project, flags);
        assert!(project.state() == before, "validating has written something");
        result
    };
    assert_eq!(unwritten(""), "0");
    assert_eq!(unwritten("--as-of 2999-01-02"), "1 quarantine-expired");
    project.must("record reports");
    project.remove("reports");
    project.add_runs(3, "p");
    assert_eq!(unwritten("--input quarantine.json"), "0 quarantine-recovered");
    project.write(".flakesight/history.db", "damaged ".repeat(100));
    assert_eq!(unwritten(""), "0");
}

#[test]
fn a_new_entry_is_complete_and_its_evidence_is_a_stored_failure() {
    let project = Project::with_runs("pppppfpppp");
    project.write("docs/CODEOWNERS", "* @docs");
    project.write(".github/CODEOWNERS", "* @all\n/test_*.py @pay @web\n");
    project.must("register add test_a --as-of 2027-03-01");
    let failure = &project.json("show test_a")["tests"][0]["observations"][5];
    assert_eq!(
        entries(&project),
        json!([{"suite": "s", "testId": "test_m::test_a", "owner": "@pay", "evidenceId": format!("{} 5.xml", text(&failure["reportId"])),
                "since": "2027-03-01", "expiresOn": "2027-03-15", "recovery": {"requiredPasses": 300}}])
    );
    assert_eq!(project.check("--as-of 2027-03-01"), ["test_m.py:1 hint quarantined"]);
    project.run("register add test_a").assert_refused(&["already has an entry"]);
}

#[test]
fn add_takes_several_tests_by_their_runner_s_ids_or_none_of_them() {
    let project = Project::with_runs("fp");
    project.write("reports/2.xml", report(2, PASS, FAIL));
    assert_eq!(project.json("show ./test_m.py::test_b")["tests"][0]["testId"], "test_m::test_b");
    project.run("register add test_a test_m.py::test_c").assert_refused(&["test_m.py::test_c"]);
    assert!(!project.root.join("quarantine.json").exists());

    project.must("register add test_m.py::test_a test_b test_a");
    let added = entries(&project);
    let ids = Vec::from_iter(items(&added).map(|entry| text(&entry["testId"])));
    assert_eq!(ids, ["test_m::test_a", "test_m::test_b"]);
}

#[test]
fn a_codeowners_file_above_githubs_limit_is_not_used() {
    for (more, owner) in [(0, "@all"), (1, "dev")] {
        let (project, rule) = (Project::with_runs("fp"), "* @all\n#");
        project.write(
            "CODEOWNERS",
            rule.to_owned() + &"x".repeat(3 * 1024 * 1024 - rule.len() + more),
        );
        project.must("register add test_a");
        assert_eq!(entries(&project)[0]["owner"], owner);
    }
}

#[test]
fn add_takes_other_evidence_and_refuses_to_guess() {
    let project = Project::with_runs("fp");
    project.run("register add test_b").assert_refused(&["has not failed", "--from"]);
    project.run("register add st_a").assert_refused(&["did you mean \"test_m::test_a\""]);
    project
        .run("register add test_a --from reports/1.xml")
        .assert_refused(&["not failed in reports/1.xml"]);
    project.run("register add test_a --passes 1001").assert_refused(&["from 1 to 1000"]);
    project.run("register add test_a --until 2020-01-01").assert_refused(&["before today"]);
    assert!(!project.root.join("quarantine.json").exists());

    project.write("downloads/ci.xml", report(9, PASS, FAIL));
    project.must("register add test_b --from downloads/ci.xml --variant linux --known-failures");
    project.must("register add other::test_c --suite t --evidence-id BUG-1 --owner @web");
    let added = entries(&project);
    assert!(
        text(&added[0]["evidenceId"]).ends_with(" ci.xml")
            && text(&added[0]["signatures"][0]).starts_with("v1-")
    );
    assert_eq!(
        [&added[0]["owner"], &added[0]["variants"][0], &added[1]["evidenceId"]],
        ["dev", "linux", "BUG-1"]
    );
    project.remove(".git/config");
    project.run("register add test_a").assert_refused(&["--owner"]);
}

#[test]
fn passes_earlier_on_the_same_day_do_not_end_a_new_entry() {
    let project = Project::with_runs("pfppppp");
    project.must("register add test_a --passes 5 --as-of 2020-01-01");
    assert_eq!(entries(&project)[0]["since"], "2020-01-02");
    assert_eq!(validate(&project, "--as-of 2020-01-01"), "0");
}

#[test]
fn renew_ends_a_recovery_and_remove_restores_the_file() {
    let project = Project::with_runs("fppp");
    project.write("reports/4.xml", report(4, "<failure message='NameError'/>", PASS));
    let before = register(json!({"since": "2019-12-31", "expiresOn": "2020-01-05"}))
        .replace('\n', "\r\n")
        .replace("  ", "\t");
    let before = format!("\u{feff}{before}");
    project.write("quarantine.json", &before);
    assert_eq!(validate(&project, "--as-of 2020-01-02"), "0 quarantine-recovered");
    project.run("register export").assert_refused(&["had recovered"]);
    project.must("register renew test_a --as-of 2020-01-02");
    let renewed = before.replace("2019-12-31", "2020-01-02").replace("2020-01-05", "2020-01-16");
    assert_eq!(project.read("quarantine.json"), renewed);
    assert_eq!(validate(&project, "--as-of 2020-01-02"), "0");

    project.must("register add test_b --evidence-id x");
    project.must("register remove test_m.py:5");
    assert_eq!(project.must("register remove --recovered"), "No entry has recovered.\n");
    assert_eq!(project.read("quarantine.json"), renewed);
    project.run("register remove test_m::test_x").assert_refused(&["no entry", "did you mean"]);
    project.write("quarantine.json", before);
    assert_eq!(project.must("register remove --recovered"), "Removed test_m::test_a.\n");
}

#[test]
fn a_register_with_a_syntax_error_is_left_alone() {
    let (project, broken) = (Project::with_runs("fp"), register(json!({})).replace("]", ",]"));
    project.write("quarantine.json", &broken);
    for line in ["add test_b --evidence-id x", "renew test_a", "remove test_a"] {
        project
            .run(&format!("register {line}"))
            .assert_refused(&["quarantine.json", "mend line 13"]);
    }
    assert_eq!(project.read("quarantine.json"), broken);
}

#[test]
fn commands_that_run_at_once_lose_no_entry() {
    let project = Project::with_runs("");
    project.write("flakesight.toml", "register = 'q.json'");
    std::thread::scope(|scope| {
        for number in 0..8 {
            let line = format!("register add t{number} --suite s --evidence-id x");
            let mut command = project.command(&line.split(' ').collect::<Vec<_>>());
            scope.spawn(move || assert_eq!(Done::from(&mut command).code, 0));
        }
    });
    assert_eq!(items(&project.json("register validate")["ciPolicyInput"]["active"]).count(), 8);
}

#[test]
fn an_export_has_the_outcomes_of_quarantined_and_failing_tests() {
    let project = Project::with_runs("fp");
    project.write("reports/2.xml", report(2, PASS, FAIL));
    project.write("quarantine.json", register(json!({"reason": "slow", "since": "2019-01-01"})));
    project.must("register export --as-of 2020-01-02 --output out.json");
    let snapshot: Value = serde_json::from_str(&project.read("out.json")).unwrap();
    assert_eq!(
        snapshot["outcomes"],
        json!([{"suite": "s", "testId": "test_m::test_a", "status": "pass", "consecutivePasses": 2},
               {"suite": "s", "testId": "test_m::test_b", "status": "fail", "consecutivePasses": 0}])
    );
    assert_eq!(validate(&project, "--input out.json"), "1 unquarantined-failure");
    project.run("register export --output quarantine.json").assert_refused(&["would replace"]);

    project.write("quarantine.json", register(json!({"testId": "gone"})));
    assert_eq!(
        project.json("register export")["complete"],
        json!({"registry": true, "outcomes": false})
    );
}

#[test]
fn an_export_drops_no_restriction_and_cuts_no_list() {
    let project = Project::with_runs("fp");
    for (changes, cause) in [
        (json!({"variants": ["linux"]}), "variants or signatures"),
        (json!({"signatures": ["v1-0"]}), "variants or signatures"),
        (json!({"suite": ""}), "suite must not be empty"),
        (json!({"owner": 1}), "owner must be text"),
    ] {
        project.write("quarantine.json", register(changes));
        project.run("register export").assert_refused(&[cause]);
    }
    project.remove("quarantine.json");
    for (failing, code) in [(200, 0), (201, 2)] {
        let cases: String =
            (0..failing).map(|n| format!("<testcase name='t{n}'>{FAIL}</testcase>")).collect();
        project.write(
            "reports/many.xml",
            untimed_report(0, PASS, PASS).replace("</testsuite>", &(cases + "</testsuite>")),
        );
        assert_eq!(project.run("register export").code, code);
    }
}

#[test]
fn an_export_counts_only_to_100_and_ends_no_entry_by_that() {
    let project = Project::with_runs(&format!("f{}", "p".repeat(120)));
    for (required, rules) in [(121, "0"), (120, "0 quarantine-recovered")] {
        project
            .write("quarantine.json", register(json!({"recovery": {"requiredPasses": required}})));
        project.must("register export --output out.json");
        assert_eq!(validate(&project, "--input out.json"), rules);
    }
}

#[test]
fn weak_recovery_is_told_only_where_an_unfixed_test_would_probably_get_out() {
    let project = Project::with_runs("pppppppppf");
    for (passes, expected) in [(6, &["quarantine.json:8 warning weak-recovery"][..]), (7, &[])] {
        project.write("quarantine.json", register(json!({"recovery": {"requiredPasses": passes}})));
        assert_eq!(project.check(""), [expected, &["test_m.py:1 hint quarantined"]].concat());
    }
}
