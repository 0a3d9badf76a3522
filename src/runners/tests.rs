use super::project::Retries;
use super::*;

fn setups(files: &[(&str, &str)]) -> Vec<Setup> {
    let mut paths: Vec<FilePath> = files.iter().map(|&(path, _)| path.into()).collect();
    paths.sort();
    let read = |path: &str| files.iter().find(|file| file.0 == path).map(|file| file.1.to_owned());
    detect(&paths, &read)
}

/// Each runner, with `!` if it hides retries, and the lines to add unless it writes reports.
fn detected(files: &[(&str, &str)]) -> String {
    let show = |runner: &Setup| {
        let hides = if matches!(runner.retries, Retries::Hidden(_)) { "!" } else { "" };
        let last = runner.steps.last().filter(|_| !runner.writes_reports);
        let step =
            last.map(|step| format!(" {} {}", step.file.as_deref().unwrap_or("$"), step.line));
        format!("{}{}{hides}{}", runner.folder, runner.name, step.unwrap_or_default())
    };
    setups(files).iter().map(show).collect::<Vec<String>>().join("; ")
}

#[test]
fn pytest_s_line_suits_the_file_that_pytest_reads() {
    let option = "--junitxml=reports/junit.xml";
    let check = |files: &[(&str, &str)], expected: &str| {
        assert_eq!(detected(files), format!("pytest {}", expected.replace("OPTION", option)));
    };
    check(&[("tests/test_a.py", "def test_a(): ...")], "pytest.ini addopts = OPTION");
    check(
        &[("pyproject.toml", "dependencies = ['pytest']")],
        "pyproject.toml addopts = \"OPTION\"",
    );
    check(&[("pyproject.toml", "[tool.pytest]")], "pyproject.toml addopts = [\"OPTION\"]");
    check(
        &[("pyproject.toml", ""), ("setup.cfg", "[tool:pytest]\naddopts = -q")],
        "setup.cfg OPTION",
    );
    check(&[("pytest.ini", "# addopts = --junitxml=a.xml")], "pytest.ini addopts = OPTION");
    assert_eq!(detected(&[("pytest.ini", "addopts = --junitxml=a.xml")]), "pytest");
}

#[test]
fn unittest_and_django_need_another_runner() {
    let test = ("app/tests.py", "import unittest");
    assert_eq!(
        detected(&[test]),
        "unittest $ python -m xmlrunner discover -s app -o reports --outsuffix ''"
    );
    assert!(
        detected(&[test, ("manage.py", ""), ("site/settings.py", "")])
            .starts_with("unittest site/settings.py TEST_RUNNER")
    );
}

#[test]
fn each_package_of_a_monorepo_has_its_own_but_a_build_covers_its_modules() {
    let found = detected(&[
        ("api/pytest.ini", "addopts = --junitxml=a.xml"),
        ("api/tests/test_a.py", ""),
        ("jvm/pom.xml", ""),
        ("jvm/core/pom.xml", "org.testng"),
        ("web/package.json", r#"{"devDependencies": {"vitest": "4", "@playwright/test": "1"}}"#),
        ("web/vite.config.ts", "reporters: ['junit']"),
        ("web/playwright.config.ts", "reporter: [['junit', { includeRetries: true }]]"),
    ]);
    assert_eq!(
        found,
        "api/pytest; jvm/Maven Surefire; jvm/core/TestNG!; web/Playwright; web/Vitest!"
    );
}

#[test]
fn an_installed_reporter_is_not_yet_a_report() {
    let package = r#"{"devDependencies": {"jest": "30", "jest-junit": "17", "mocha": "11", "mocha-junit-reporter": "2"}}"#;
    let found = detected(&[("package.json", package)]);
    assert!(
        found.contains("Jest! package.json \"reporters\": [\"default\", [\"jest-junit\""),
        "{found}"
    );
    assert!(
        found.starts_with("Mocha! $ npx mocha --reporter xunit --reporter-option output=junit.xml"),
        "{found}"
    );
}

#[test]
fn a_project_without_tests_has_no_runner() {
    assert_eq!(detected(&[("package.json", "{}"), ("main.py", ""), ("Makefile", "all:")]), "");
}

/// The lines of the steps that the only runner needs, for a report or for retries.
fn steps(files: &[(&str, &str)], for_retries: bool) -> String {
    let [setup] = &setups(files)[..] else { panic!("expected one runner") };
    let steps = match &setup.retries {
        Retries::Shown(steps) | Retries::Hidden(steps) if for_retries => steps,
        _ => &setup.steps,
    };
    Vec::from_iter(steps.iter().map(|step| &*step.line)).join("\n")
}

#[test]
fn gradle_s_retries_reach_every_module() {
    let modules = [("settings.gradle", "include 'cart'"), ("cart/build.gradle", "")];
    assert!(steps(&modules, true).contains("allprojects { apply plugin: 'org.gradle.test-retry';"));
    assert!(!steps(&[("build.gradle", "")], true).contains("allprojects"));
    assert_eq!(steps(&[modules[0], ("cart/build.gradle", "retry { maxRetries = 2 }")], true), "");
}

#[test]
fn microsoft_testing_platform_has_flags_of_its_own() {
    let native = ("global.json", r#"{"test": {"runner": "Microsoft.Testing.Platform"}}"#);
    let nunit = "<EnableNUnitRunner>true</EnableNUnitRunner> NUnit";
    for (files, expected) in [
        (&[("a/A.csproj", "<Project Sdk='MSTest.Sdk'>"), native][..], "dotnet test --report-trx"),
        (&[("a/A.csproj", "xunit.v3"), native], "dotnet test --report-xunit-trx"),
        (
            &[("A.csproj", nunit)],
            "dotnet add package Microsoft.Testing.Extensions.TrxReport\ndotnet run -- --report-trx",
        ),
        (&[("A.csproj", "NUnit JunitXml.TestLogger")], "dotnet test --logger junit"),
    ] {
        assert_eq!(steps(files, false), expected);
    }
}
