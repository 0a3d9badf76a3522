//! `doctor` says what was found, and what to change.

use serde_json::{Value, json};

use crate::support::*;

fn without_reports(workspace: &str) -> Project {
    let project = Project::copy_of(&format!("workspaces/{workspace}"));
    for report in items(&project.json("doctor")["reports"]) {
        std::fs::remove_file(project.root.join(text(&report["path"]))).unwrap();
    }
    project
}

#[test]
fn without_reports_it_names_the_runner_the_line_to_add_and_hidden_retries() {
    for (workspace, runner, line, retries) in [
        ("pytest", "pytest", "--junitxml=reports/junit.xml", "shown"),
        ("unittest", "unittest", "python -m xmlrunner discover", "none"),
        ("jest", "Jest", r#"reporters: ["default", ["jest-junit""#, "hidden"),
        ("vitest", "Vitest", "reports/vitest.xml", "hidden"),
        ("mocha", "Mocha", "--reporter xunit", "hidden"),
        ("node-test", "node:test", "--test-reporter=junit", "none"),
        ("playwright", "Playwright", "writes a report when the tests run", "shown"),
        ("gradle", "Gradle", "gradle test", "shown"),
        ("gotestsum", "go test", "gotestsum --junitfile junit.xml", "shown"),
        ("nextest", "cargo-nextest", "cargo nextest run --profile ci", "shown"),
        ("rspec", "RSpec", "--format RspecJunitFormatter", "none"),
        ("minitest", "Minitest", "writes a report when the tests run", "none"),
        ("nunit", "NUnit", "dotnet test --logger junit", "hidden"),
        ("gtest", "GoogleTest", "GTEST_OUTPUT", "none"),
    ] {
        let project = without_reports(workspace);
        let found = project.json("doctor");
        let runners: Vec<Value> =
            items(&found["runners"]).map(|one| json!([one["name"], one["retries"]])).collect();
        assert_eq!(runners, [json!([runner, retries])]);
        let done = project.run("doctor");
        assert_eq!(done.code, 0);
        assert!(
            done.stdout.contains("None. Looked in") && done.stdout.contains(line),
            "{}",
            done.stdout
        );
        assert_eq!(
            done.stdout.contains("It hides retries"),
            retries == "hidden",
            "{}",
            done.stdout
        );
    }
}

#[test]
fn it_leads_with_the_run_command_that_suits_the_project() {
    let jest = r#"{"scripts": {"test": "jest --ci"}, "devDependencies": {"jest": "30", "@playwright/test": "1"}}"#;
    for (files, commands) in [
        (&[("pytest.ini", ""), ("uv.lock", "")][..], &["uv run pytest"][..]),
        (&[("package.json", jest), ("yarn.lock", "")], &["npx playwright test", "yarn test"]),
        (&[("Cargo.toml", "")], &["cargo test"]),
        (&[("Cargo.toml", ""), (".config/nextest.toml", "[profile.ci]")], &["cargo nextest run"]),
        (&[("pom.xml", ""), ("mvnw", "")], &["./mvnw test"]),
        (&[("Gemfile", "gem 'rspec'")], &["bundle exec rspec"]),
    ] {
        let project = Project::empty();
        files.iter().for_each(|(path, content)| project.write(path, content));
        let found = project.json("doctor");
        let expected =
            Vec::from_iter(commands.iter().map(|it| format!("flakesight run --repeat 10 -- {it}")));
        assert_eq!(Vec::from_iter(items(&found["runners"]).map(|one| text(&one["run"]))), expected);
        let shown = project.must("doctor");
        assert!(shown.find(&expected[0]).unwrap() < shown.find("Reports").unwrap(), "{shown}");
    }
}

#[test]
fn it_lists_reports_the_register_and_each_unlocated_test_with_its_reason() {
    let project = Project::with_source();
    project.write("a.test.js", "it('twice', () => {});\nit('twice', () => {});");
    project.write("test_cut.py", "def test_c(:");
    project.write("a.exs", "test");
    project.write("quarantine.json", register(json!({"expiresOn": "2020-01-01"})));
    project.write("reports/cut.xml", "<testsuite>");
    project.write(
        "reports/junit.xml",
        "<testsuite name='s'><testcase classname='test_m' name='test_a'/><testcase classname='test_m' name='test_gone'/>\
         <testcase classname='a.test.js' name='twice'/><testcase classname='test_cut' name='test_d'/>\
         <testcase classname='x' name='far' file='/ci/far.py'/><testcase classname='x' name='other' file='a.exs'/>\
         <testcase classname='y' name='lost'/></testsuite>",
    );
    let shown = project.run("doctor").stdout.replace(project.root.to_str().unwrap(), "ROOT");
    insta::assert_snapshot!(shown);
    let found = project.json("doctor");
    let reasons: Vec<&str> = items(&found["unplaced"]).map(|test| text(&test["reason"])).collect();
    assert_eq!(
        reasons,
        ["ambiguous", "syntax-error", "not-in-file", "no-such-file", "no-line", "not-found"]
    );
    assert_eq!(found["register"], json!({"path": "quarantine.json", "errors": 1, "entries": 1}));
    assert_eq!(found["runners"][0]["reports"], "found");
}

#[test]
fn it_advises_to_ignore_the_report_until_a_rule_does() {
    let project = Project::empty();
    project.write("pytest.ini", "[pytest]\n");
    let step = || project.json("doctor")["runners"][0]["ignoreStep"].take();
    assert_eq!(
        step(),
        serde_json::json!({"file": ".gitignore", "section": null, "line": "reports/"})
    );
    for rule in ["reports/", "/reports", "*.xml"] {
        project.write(".gitignore", rule);
        assert!(step().is_null(), "{rule}");
    }
}
