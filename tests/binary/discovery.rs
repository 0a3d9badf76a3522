//! Finding reports and the register, with and without settings.

use serde_json::json;

use crate::support::*;

#[test]
fn reports_are_found_where_runners_put_them_and_nowhere_else() {
    let project = Project::empty();
    project.write(".gitignore", "*");
    project.write("target/CACHEDIR.TAG", "");
    project.write("env/pyvenv.cfg", "");
    let found = [
        ".test-results/a.xml",
        ".tox/py311/junit.xml",
        "anything.xml",
        "api/build/test-results/test/a.xml",
        "api/target/surefire-reports/a.xml",
        "build/logs/phpunit.xml",
        "deep/er/TEST-a.B.xml",
        "deep/er/junit-3.xml",
        "deep/report.xml",
        "packages/resources/junit.xml",
        "reports/run-2/a.xml",
        "reports/run-10/A.XML",
        "target/nextest/ci/junit.xml",
        "web/cypress/results/a.xml",
        "web/test-results.xml",
    ];
    let not_found = [
        ".venv/junit.xml",
        "deep/other.xml",
        "env/lib/junit.xml",
        "node_modules/x/junit.xml",
        "pkg/testdata/reports/a.xml",
        "src/test/resources/TEST-a.xml",
        "target/debug/junit.xml",
        "tests/fixtures/junit.xml",
    ];
    for (minute, path) in (0..).zip(found.iter().chain(&not_found)) {
        project.write(path, report(minute, PASS, PASS));
    }
    assert_eq!(project.reports(""), found.map(|path| format!("{path} read")));
}

#[test]
fn a_workspace_may_itself_lie_in_a_fixtures_folder() {
    let project = Project::empty();
    project.write("fixtures/app/junit.xml", report(1, PASS, PASS));
    assert_eq!(project.reports("--root fixtures/app"), ["junit.xml read"]);
}

#[test]
fn a_workspace_may_itself_be_a_hidden_folder() {
    let project = Project::empty();
    project.write(".app/test_m.py", SOURCE);
    project.write(".app/out/junit.xml", report(1, RETRIED, PASS));
    assert_eq!(project.check("--root .app"), ["test_m.py:1 warning flaky"]);
}

#[test]
fn every_file_has_a_status_and_only_a_refusal_has_a_diagnostic() {
    let project = Project::with_source();
    project.write("pom.xml", "<project><broken></project>");
    project.write("notes.xml", "not XML");
    project.write("reports/a.xml.gz", gzip(&report(1, RETRIED, PASS)));
    project.write(
        "reports/b.zip",
        zip(&[
            ("x/copy.xml", &report(1, RETRIED, PASS)),
            ("cut.xml", "<testsuite>"),
            ("log.txt", ""),
        ]),
    );
    project.write("reports/jacoco.xml", "<!DOCTYPE report PUBLIC '-' 'report.dtd'><report/>");
    project.write("reports/shots.zip", zip(&[("a.png", "")]));
    project.write("reports/trace.zip", zip(&[("resources/page.xml", "not XML")]));
    project.write("src/reports/template.xml", "{{ rows }}");
    assert_eq!(
        project.reports(""),
        [
            "reports/a.xml.gz read",
            "reports/b.zip!/cut.xml refused",
            "reports/b.zip!/x/copy.xml duplicate",
            "reports/jacoco.xml ignored",
            "reports/shots.zip ignored"
        ]
    );
    assert_eq!(
        project.check(""),
        ["reports/b.zip:1 information report-refused", "test_m.py:1 warning flaky"]
    );
    assert_eq!(
        project.json("tests test_a")["tests"][0]["counts"],
        json!({"pass": 1, "fail": 1, "error": 0, "skip": 0})
    );
}

#[test]
fn settings_replace_the_usual_places_and_flags_replace_the_settings() {
    let (project, elsewhere) = (Project::empty(), Project::empty());
    for (minute, path) in
        (0..).zip(["junit.xml", "out/a/x.xml", "out/a/b/x.xml", "fixtures/y.xml", "one.junit"])
    {
        project.write(path, report(minute, PASS, PASS));
    }
    project.write(
        "flakesight.toml",
        "\u{feff}reports = ['out/*/x.xml', './fixtures/', 'one.junit', 'later']",
    );
    assert_eq!(project.reports(""), ["fixtures/y.xml read", "one.junit read", "out/a/x.xml read"]);
    assert_eq!(project.reports("--reports **/b/*"), ["out/a/b/x.xml read"]);
    project.run("check --reports missing").assert_refused(&["missing", "--reports"]);

    elsewhere.write("z.xml", report(9, RETRIED, PASS));
    let done = Done::from(project.command(&["check", "--reports"]).arg(&elsewhere.root));
    assert!(done.stdout.contains("z.xml:2:1: warning[flaky]"), "{}{}", done.stdout, done.stderr);
}

#[test]
fn the_root_is_found_from_a_folder_below_it() {
    let project = Project::copy_of("sample");
    let done = Done::from(project.command(&["check"]).current_dir(project.root.join("tests")));
    assert!(done.stdout.starts_with("test_checkout.py:11:5: warning[flaky]"), "{}", done.stdout);
    project.run("check --root nowhere").assert_refused(&["nowhere", "--root"]);
}

#[test]
fn ignored_sources_hold_no_definitions() {
    let project = Project::with_source();
    project.write(".gitignore", "/build");
    project.write("build/test_m.py", SOURCE);
    project.write("build/junit.xml", report(1, RETRIED, PASS));
    assert_eq!(project.check(""), ["test_m.py:1 warning flaky"]);
}

#[test]
fn the_nearest_ignore_file_decides_and_dot_ignore_wins_over_git_s() {
    let project = Project::empty();
    project.write("a/test_m.py", SOURCE);
    project.write("junit.xml", report(1, RETRIED, PASS));
    for (file, rule, place) in [
        (".git/info/exclude", "*.py", "junit.xml:2"),
        (".gitignore", "!/a/*.py", "a/test_m.py:1"),
        ("a/.gitignore", "/test_*", "junit.xml:2"),
        (".ignore", "!test_m.py", "a/test_m.py:1"),
    ] {
        project.write(file, rule);
        assert_eq!(project.check(""), [format!("{place} warning flaky")], "{file}");
    }
}

#[test]
fn the_register_is_quarantine_json_else_a_register_json_with_quarantines() {
    let project = Project::empty();
    project.write("register.json", "{\"users\": []}");
    assert_eq!(project.check(""), [""; 0]);
    project.write("register.json", register(json!({})));
    assert_eq!(project.check(""), ["register.json:1 information no-reports"]);
    project.write("quarantine.json", register(json!({})));
    assert_eq!(project.check(""), ["quarantine.json:1 information no-reports"]);
    assert_eq!(
        project.check("--register q.json"),
        ["q.json:1 error input-unreadable", "q.json:1 information no-reports"]
    );
}

#[test]
fn a_workspace_s_settings_cannot_lead_out_of_it() {
    let project = Project::empty();
    project.write("../junit.xml", report(1, RETRIED, PASS));
    project.write("flakesight.toml", "reports = '../junit.xml'\nregister = '/q.json'");
    assert_eq!(
        project.check(""),
        ["flakesight.toml:1 error bad-setting", "flakesight.toml:2 error bad-setting"]
    );
}

#[cfg(unix)]
#[test]
fn links_and_pipes_are_refused_by_name_and_the_rest_is_served() {
    let project = Project::with_source();
    let link = |target: &str, path: &str| {
        std::os::unix::fs::symlink(target, project.root.join(path)).unwrap()
    };
    project.write("../outside/a.xml", report(2, PASS, RETRIED));
    project.write("../q.json", register(json!({})));
    project.write("reports/good.xml", report(1, RETRIED, PASS));
    link("../outside", "test-results");
    link("../q.json", "quarantine.json");
    link(".", "reports/loop");
    link("self.xml", "reports/self.xml");
    link("good.xml", "reports/latest.xml");
    assert!(
        std::process::Command::new("mkfifo")
            .arg(project.root.join("junit.xml"))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(
        project.check(""),
        [
            "junit.xml:1 warning report-refused",
            "quarantine.json:1 error input-outside-root",
            "reports/self.xml:1 warning report-refused",
            "test-results:1 warning report-refused",
            "test_m.py:1 warning flaky"
        ]
    );
}

#[test]
fn a_report_of_256_mib_is_read_and_one_byte_more_is_refused() {
    let project = Project::empty();
    project.write("junit.xml", report(1, PASS, PASS) + "end");
    let file = std::fs::File::options().write(true).open(project.root.join("junit.xml")).unwrap();
    file.set_len(256 << 20).unwrap();
    assert_eq!(project.reports(""), ["junit.xml read"]);
    file.set_len((256 << 20) + 1).unwrap();
    assert!(
        text(&project.json("tests")["reports"][0]["message"]).contains("limit of 268435456 bytes")
    );
}

#[test]
fn one_key_in_two_packages_is_two_tests() {
    let project = Project::empty();
    for (package, result, minutes) in [("api", FAIL, [1, 3]), ("web", PASS, [2, 4])] {
        project.write(format!("{package}/pyproject.toml"), "");
        project.write(format!("{package}/test_m.py"), SOURCE);
        for minute in minutes {
            project.write(format!("{package}/reports/{minute}.xml"), report(minute, result, PASS));
        }
    }
    assert_eq!(project.check(""), ["api/test_m.py:1 warning broken"]);
    let tests = project.json("tests test_a")["tests"].clone();
    assert_eq!([&tests[0]["verdict"], &tests[1]["verdict"]], ["broken", "passing"]);
    assert_ne!(tests[0]["identity"]["id"], tests[1]["identity"]["id"]);

    // With one package left, a report from CI at the top is about its test.
    std::fs::remove_dir_all(project.root.join("web")).unwrap();
    project.write("junit.xml", report(5, PASS, PASS));
    assert_eq!(project.check(""), ["api/test_m.py:1 information suspect"]);
}
