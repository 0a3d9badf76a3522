//! `run` with a command whose runner is not known. `tests/runners` has the real runners.

use serde_json::json;

use crate::support::*;

/// Runs a shell script, in which `$1` is a report in which `test_a` fails, and `$2` one in which it passes.
fn run(project: &Project, flags: &str, script: &str) -> Done {
    let reports = [FAIL, PASS].map(|result| untimed_report(0, result, PASS));
    let flags = flags.split_whitespace();
    let words = ["run"].into_iter().chain(flags).chain(["--", "sh", "-c", script, "sh"]);
    Done::from(&mut project.command(&Vec::from_iter(words.chain(reports.iter().map(|it| &**it)))))
}

const FAILS: &str = r#"echo "$1" > junit.xml; exit 1"#;
const PASSES: &str = r#"echo "$2" > junit.xml"#;

#[test]
fn it_runs_as_it_is_and_its_reports_count_once() {
    let project = Project::with_source();
    let mut client = Client::start(&project);
    let script = format!(
        "echo out; echo err >&2; test -e ../failed || {{ touch ../failed; {FAILS}; }}; {PASSES}"
    );
    let done = run(&project, "--repeat 3", &script);
    assert_eq!((done.code, &*done.stdout), (1, "out\nout\nout\n"), "{}", done.stderr);
    for words in [
        "err\n",
        "no runner was recognised",
        "may leave out retries",
        "Failed: 1 of 2 tests in 3 runs",
    ] {
        assert!(done.stderr.contains(words), "{}", done.stderr);
    }
    client.wait_for_hover("test_m.py", 0, 5, "failed 1 of 3 runs");
    client.wait_for(&["test_m.py:1 warning flaky"]);
    assert_eq!(project.reports(""), ["junit.xml read"]);
}

#[test]
fn quarantine_is_not_suggested_for_a_test_that_fails_in_every_repeat() {
    let project = Project::with_source();
    run(&project, "", PASSES);
    project.write("test_m.py", format!("{SOURCE}# edited\n"));
    let said = run(&project, "--repeat 2", FAILS).stderr;
    assert!(said.contains("2 of 2 runs") && !said.contains("register add"), "{said}");
}

#[test]
fn a_report_from_before_the_run_decides_nothing() {
    let project = Project::with_source();
    project.write("junit.xml", recent_report(1, PASS, PASS));
    for script in ["true", "exit 3"] {
        let done = run(&project, "", script);
        let words = if script == "true" { "no report was read" } else { "exited with 3" };
        assert!(done.code == 2 && done.stderr.contains(words), "{}", done.stderr);
    }
    assert_eq!(project.verdict(), "passing 0/1");
}

#[test]
fn the_register_and_the_exit_code_decide_as_in_the_gate() {
    let project = Project::with_source();
    project.write("quarantine.json", register(json!({})));
    for (script, code) in [
        (FAILS, 0),
        (r#"echo "$2" > junit.xml; exit 1"#, 2),
        (r#"echo "$1" > junit.xml; kill -9 $$"#, 2),
        (r#"echo "$2" > junit.xml; echo '<testsuite>' > junit-2.xml"#, 2),
    ] {
        let done = run(&project, "", script);
        assert_eq!(done.code, code, "{script}: {}", done.stderr);
    }
}

#[test]
fn an_excused_failure_explains_only_its_own_runs_exit_code() {
    let project = Project::with_source();
    project.write("quarantine.json", register(json!({})));
    let script = format!("test -e ../failed || {{ touch ../failed; {FAILS}; }}; {PASSES}; exit 1");
    assert_eq!(run(&project, "--repeat 2", &script).code, 2);
}

#[test]
fn a_report_that_is_written_after_the_run_is_a_run_of_its_own() {
    let project = Project::with_source();
    run(&project, "", FAILS);
    project.write("junit.xml", recent_report(0, PASS, PASS));
    assert_eq!(project.verdict(), "flaky 1/2");
}

#[test]
fn a_report_that_a_daemon_writes_after_a_run_was_cut_short_is_of_that_run() {
    let project = Project::with_source();
    run(&project, "", &format!("{PASSES}; touch ../began; kill -9 $$"));
    let time = project.root.join("../began").metadata().unwrap().modified().unwrap();
    let time = jiff::Timestamp::try_from(time).unwrap().to_string();
    let late = report(0, PASS, FAIL).replace("2020-01-01T00:00:00Z", &time);
    project.write("TEST-cut.xml", late.replace("test_m", "test_cut").replace(FAIL, "<skipped/>"));
    project.write("junit.xml", late);
    assert_eq!(project.verdict(), "passing 0/1");
    assert!(!project.must("tests").contains("test_cut"));

    project.write("junit.xml", recent_report(0, PASS, PASS));
    assert_eq!(project.verdict(), "passing 0/2");
}

#[test]
fn an_export_has_the_runs_but_not_the_command() {
    let (project, other) = (Project::with_source(), Project::with_source());
    run(&project, "--repeat 2", FAILS);
    project.must("history export runs.json");
    assert!(!project.read("runs.json").contains("exit 1"));
    other.write("runs.json", project.read("runs.json"));
    other.must("history import runs.json");
    assert_eq!(other.verdict(), project.verdict());
}

#[test]
fn without_a_history_it_still_decides_and_stores_nothing() {
    let project = Project::with_source();
    project.write("flakesight.toml", "history = false");
    assert_eq!([FAILS, PASSES].map(|script| run(&project, "", script).code), [1, 0]);
    assert!(!project.root.join(".flakesight").exists());
}

#[test]
fn a_wrong_flag_or_a_missing_program_is_refused_by_name_before_anything_runs() {
    let project = Project::with_source();
    for (flags, words) in [
        ("--retries 1", "--retries needs a known runner"),
        ("--shuffle", "--shuffle needs a known runner"),
        ("--repeat-new 3", "--repeat-new needs a known runner"),
        ("--repeat 0", "--repeat"),
        ("--base main", "--repeat-new"),
        ("--timeout soon", "such as 90s"),
        ("--seed 2147483648", "--seed"),
        ("--runner karma", "possible values: pytest"),
        ("--retires 1", "--retries"),
        ("--runner pytest --repeat-new 1", "needs a git repository"),
    ] {
        run(&project, flags, "touch ran").assert_refused(&[words]);
    }
    project.git("init --quiet --initial-branch work");
    project.commit("test_m.py");
    run(&project, "--runner pytest --repeat-new 1", "touch ran").assert_refused(&["--base"]);
    run(&project, "--runner pytest --repeat-new 1 --base=--all", "touch ran")
        .assert_refused(&["no commit \"--all\""]);
    assert!(!project.root.join("ran").exists());

    project.run("run -- no-such-runner").assert_refused(&["\"no-such-runner\"", "on the PATH"]);
    project.run("run -- ./test_m.py").assert_refused(&["not an executable file"]);
    project.run("run -- bin/test").assert_refused(&["no such file"]);
}

#[test]
fn a_daemon_that_keeps_the_output_open_does_not_hold_up_the_run() {
    let project = Project::with_source();
    let events =
        r#"{"Action":"pass","Package":"p","Test":"TestA"}\n{"Action":"pass","Package":"p"}\n"#;
    let script = format!("mkfifo ../gate; (read line < ../gate) 2> /dev/null & printf '{events}'");
    let done = run(&project, "--runner go", &script);
    project.write("../gate", "\n");
    assert_eq!((done.code, &*done.stderr), (0, "Passed: 1 test.\n"));
}
