//! `gate`, on made-up reports and on those of real runners.

use serde_json::{Value, json};

use crate::support::{FAIL, PASS, Project, items, register, report, text, zip};

/// The exit code, each doubt, and each failure that is not excused.
#[track_caller]
fn gate(project: &Project, arguments: &str) -> String {
    let done = project.run(&format!("gate {arguments} --format json"));
    let decision: Value = serde_json::from_str(&done.stdout).unwrap();
    let doubts = items(&decision["doubts"]).map(|doubt| format!("; {}", text(&doubt["code"])));
    let failed = items(&decision["failed"]).map(|row| {
        let variant = row["variant"].as_str().map(|name| format!(" on {name}")).unwrap_or_default();
        format!("; {}{variant} {}", text(&row["name"]), text(&row["notExcused"]))
    });
    done.code.to_string() + &doubts.chain(failed).collect::<String>()
}

/// Gives each failure in `report` an entry with `changes`, but for those named in `except`.
fn quarantine_all(project: &Project, report: &str, except: &[&str], changes: Value) {
    project.write("quarantine.json", r#"{"schemaVersion": "2", "quarantines": []}"#);
    let failed = project.json(&format!("gate {report}"))["failed"].take();
    let entry = |row: &Value| {
        let mut all: Value = serde_json::from_str(&register(changes.clone())).unwrap();
        let mut entry = all["quarantines"][0].take();
        (entry["suite"], entry["testId"]) = (row["suite"].clone(), row["testId"].clone());
        entry.to_string()
    };
    let wanted = items(&failed).filter(|row| !except.contains(&text(&row["name"])));
    let entries: std::collections::BTreeSet<String> = wanted.map(entry).collect();
    let entries = Vec::from_iter(entries).join(",");
    project.write(
        "quarantine.json",
        format!(r#"{{"schemaVersion": "2", "quarantines": [{entries}]}}"#),
    );
}

#[test]
fn it_says_what_it_decided_in_three_formats_and_writes_nothing() {
    let project = Project::with_runs("pp");
    project
        .write("junit.xml", report(9, FAIL, "<failure message='50% off&#10;::stop-commands::x'/>"));
    project.write("quarantine.json", register(json!({})));
    let before = project.state();
    let outputs = ["text", "github", "json"]
        .map(|format| project.run(&format!("gate junit.xml --format {format}")));
    assert!(outputs.iter().all(|done| done.code == 1));
    insta::assert_snapshot!(outputs.map(|done| done.stdout).join("\n"));
    assert_eq!(gate(&project, "junit.xml --history"), "1; test_b no-entry");
    assert!(project.state() == before, "the gate has written something");
}

#[test]
fn an_entry_that_just_misses_is_named() {
    let project = Project::with_runs("f");
    for changes in [json!({"testId": "test_m::Test_a "}), json!({"suite": "S"})] {
        project.write("quarantine.json", register(changes));
        let done = project.run("gate reports");
        assert!(
            done.code == 1 && done.stdout.contains("is near, but must be equal"),
            "{}",
            done.stdout
        );
    }
}

#[test]
fn what_cannot_be_read_leaves_it_in_doubt() {
    let (project, green) = (Project::with_source(), report(1, PASS, PASS));
    project.write("out/a.xml", &green);
    project.write("out/copy.xml", &green);
    project.write("out/coverage.xml", "<coverage/>");
    project.write("cut.xml", &green[..60]);
    project.write("all.zip", zip(&[("a.xml", &green), ("b.xml", &report(2, PASS, PASS))]));
    for (arguments, expected) in [
        ("out", "0"),
        ("all.zip --expect-reports 2 --expect-tests 4", "0"),
        ("out out/a.xml --expect-reports 2", "2; too-few-reports"),
        ("out cut.xml", "2; report-refused"),
        ("out/a.xml out/coverage.xml", "2; report-refused"),
        ("out none.xml", "2; no-reports"),
        ("out out/cov*", "2; no-reports"),
        ("--runner-exit 0", "2; no-reports"),
        ("out --register none.json", "2; invalid-register"),
    ] {
        assert_eq!(gate(&project, arguments), expected, "{arguments}");
    }
    project.write("quarantine.json", register(json!({"expiresOn": "soon"})));
    assert_eq!(gate(&project, "out"), "2; invalid-register");
}

#[test]
fn history_ends_the_entry_of_a_test_that_has_recovered() {
    for (runs, expected) in [("fpp", "0"), ("fppp", "1; test_a recovered"), ("fpppf", "0")] {
        let project = Project::with_runs(runs);
        project.write("quarantine.json", register(json!({})));
        project.write("job.out", report(9, FAIL, PASS));
        assert!(project.must("gate job.out").contains("Recovery was not checked"));
        assert_eq!(gate(&project, "job.out --history"), expected);
    }
}

#[test]
fn a_pair_that_the_source_has_twice_excuses_nothing_here_or_in_the_editor() {
    let project = Project::empty();
    for package in ["api", "web"] {
        project.write(format!("{package}/pyproject.toml"), "");
        project.write(format!("{package}/test_m.py"), crate::support::SOURCE);
    }
    project.write("api/junit.xml", report(1, FAIL, PASS));
    project.write("quarantine.json", register(json!({})));
    assert_eq!(gate(&project, "api/junit.xml"), "1; test_a ambiguous");
    assert_eq!(project.check(""), ["quarantine.json:11 information duplicate-name"]);

    project.write("api/junit.xml", report(1, FAIL, PASS).replace("name='s'", "name='api'"));
    project.write("quarantine.json", register(json!({"suite": "api"})));
    assert_eq!(gate(&project, "api/junit.xml"), "0");
}

#[test]
fn for_gotestsum_a_repeated_key_is_a_retry() {
    let (project, parents) =
        (Project::copy_of("workspaces/gotestsum"), ["TestTotal", "TestStore", "TestStore/on_disk"]);
    for report in ["reports/run-1", "reports/run-2"] {
        quarantine_all(&project, report, &parents, json!({}));
        assert_eq!(gate(&project, &format!("{report} --runner-exit 1")), "0");
    }
    quarantine_all(&project, "reports/run-1", &parents, json!({}));
    assert_eq!(gate(&project, "reports/run-1 --fail-on-flaky"), "1; TestTotalIsCached no-entry");
    quarantine_all(&project, "reports/run-4", &[], json!({}));
    assert_eq!(gate(&project, "reports/run-4"), "2; suite-error");
}

#[test]
fn for_playwright_a_repeated_key_is_a_variant() {
    let (project, report) = (Project::copy_of("workspaces/playwright"), "reports/run-2");
    quarantine_all(&project, report, &["payment › opens the wallet"], json!({}));
    assert_eq!(gate(&project, report), "1; payment › opens the wallet on mobile no-entry");
    quarantine_all(&project, report, &[], json!({"variants": ["mobile"]}));
    assert_eq!(gate(&project, report).matches("on desktop other-variant").count(), 3);
    quarantine_all(&project, report, &[], json!({"variants": ["linux"]}));
    assert_eq!(gate(&project, &format!("{report} --variant linux")), "0");
}

#[test]
fn for_jest_a_repeated_key_is_another_test() {
    let project = Project::copy_of("workspaces/jest");
    quarantine_all(&project, "reports/run-4", &[], json!({}));
    assert_eq!(gate(&project, "reports/run-4 --runner-exit 1"), "1; Cart starts empty ambiguous");
}

#[test]
fn each_runners_load_error_leaves_it_in_doubt() {
    for runner in ["pytest", "vitest", "node-test"] {
        let project = Project::copy_of(&format!("workspaces/{runner}"));
        let in_doubt = (1..=4).filter(|run| {
            gate(&project, &format!("reports/run-{run}")).starts_with("2; suite-error")
        });
        assert_eq!(in_doubt.count(), 1, "{runner}");
    }
}

#[cfg(unix)]
#[test]
fn the_command_that_it_offers_can_be_pasted() {
    let project = Project::with_runs("");
    let name = "-a &apos;$(touch x)&apos; `b`";
    project.write(
        "junit.xml",
        format!("<testsuite name=''><testcase name='{name}'>{FAIL}</testcase></testsuite>"),
    );
    let shown = project.run("gate junit.xml").stdout;
    let offered = shown.lines().last().unwrap().replacen("flakesight", "\"$0\"", 1);
    let mut shell = std::process::Command::new("sh");
    shell.args(["-c", &offered, env!("CARGO_BIN_EXE_flakesight")]).current_dir(&project.root);
    assert_eq!(crate::support::Done::from(&mut shell).code, 0, "{offered}");
    assert!(gate(&project, "junit.xml") == "0" && !project.root.join("x").exists());
}

#[test]
fn a_package_named_vendor_is_gated_and_a_package_s_dependencies_are_not() {
    let project = Project::empty();
    project.write("packages/vendor/junit.xml", report(1, FAIL, PASS));
    project.write("packages/web/junit.xml", report(2, PASS, PASS));
    project.write("packages/web/composer.json", "{}");
    project.write("packages/web/vendor/phpunit/junit.xml", report(3, PASS, FAIL));
    for reports in ["packages", "packages/*/junit.xml", "**/junit.xml"] {
        assert_eq!(gate(&project, reports), "1; test_a no-entry");
    }
}

#[test]
fn settings_that_may_name_another_register_excuse_nothing() {
    let project = Project::with_runs("fp");
    project.write("quarantine.json", register(json!({})));
    project.write("flakesight.toml", "register = 'ci/q.json'\nhistory =");
    assert_eq!(gate(&project, "reports/0.xml"), "2; invalid-register");
    assert_eq!(gate(&project, "reports/0.xml --register quarantine.json"), "0");
    assert_eq!(gate(&project, "reports/1.xml"), "0");
    project.write("flakesight.toml", "history =");
    assert_eq!(gate(&project, "reports/0.xml"), "0");
}
