//! `flakesight run` when it is killed, and when several run in one project at once.
//!
//! The runner here is a shell script that prints what `go test -json` would. It is quick enough to be
//! started hundreds of times, and its results take the same way as a real runner's.

use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::time::Instant;

use rustix::process::{Pid, Signal, kill_process};

use crate::killing::random_moment;
use crate::seeded;
use crate::support::*;

/// A script in which `TestA` ends with `status`, and `TestB` passes.
pub fn go_events(status: &str) -> String {
    let event = |action: &str, test: &str| {
        format!(r#"echo '{{"Action":"{action}","Package":"p","Test":"{test}"}}';"#)
    };
    let events = [event(status, "TestA"), event("pass", "TestB"), event(status, "")].concat();
    format!("{events} exit {}", u8::from(status == "fail"))
}

pub fn go_run(project: &Project, flags: &str, script: &str) -> Command {
    let words = ["run", "--runner", "go"].into_iter().chain(flags.split_whitespace());
    project.command(&Vec::from_iter(words.chain(["--", "sh", "-c", script, "sh"])))
}

/// How often `TestA` has failed and passed. `TestB` must have passed in each of those runs.
#[track_caller]
fn stored_runs(project: &Project) -> [u64; 2] {
    let count = |test: &str, status: &str| {
        let tests = project.json(&format!("tests {test}"));
        tests["tests"][0]["counts"][status].as_u64().unwrap_or_default()
    };
    let counts = [count("TestA", "fail"), count("TestA", "pass")];
    assert_eq!(count("TestB", "pass"), counts[0] + counts[1]);
    assert!(project.json("doctor")["history"]["problem"].is_null());
    counts
}

#[test]
fn a_killed_run_keeps_its_finished_repeats_and_stores_none_in_part() {
    let (project, mut random) = (Project::with_source(), seeded());
    // A repeat is stored before the next begins, so this file shows how many must be there.
    let script = format!("printf x >> ../begun; {}", go_events("fail"));
    let start = || {
        project.write("../begun", "");
        let mut command = go_run(&project, "--repeat 5", &script);
        command.stdout(Stdio::null()).stderr(Stdio::null()).process_group(0).spawn().unwrap()
    };
    let started = Instant::now();
    assert_eq!(start().wait().unwrap().code(), Some(1));
    let (span, mut stored, mut in_the_middle) = (started.elapsed(), 5, 0);
    for _ in 0..40 {
        let mut run = start();
        random_moment(&project, &mut random, span);
        kill_process(Pid::from_child(&run), Signal::KILL).unwrap();
        run.wait().unwrap();

        let [failed, passed] = stored_runs(&project);
        let (new, begun) = (failed - stored, project.read("../begun").len() as u64);
        assert!(passed == 0 && new <= begun && begun <= new + 1, "{new} of {begun} are stored");
        in_the_middle += u32::from((1..5).contains(&new));
        stored = failed;
    }
    assert!(in_the_middle > 0);
}

#[test]
fn runs_at_once_each_decide_by_their_own_results_and_all_are_stored() {
    let project = Project::empty();
    project.write("go.mod", "module p\n");
    project.write_earlier("a_test.go", "package p\nfunc TestA(t *testing.T) {}\n", 3600);
    let mut client = Client::start(&project);
    let start = |status: &str| {
        let mut command = go_run(&project, "--repeat 10", &go_events(status));
        command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
    };
    let runs = [("fail", 1), ("pass", 0), ("fail", 1), ("pass", 0)];
    for (run, code) in runs.map(|(status, code)| (start(status), code)) {
        let output = run.wait_with_output().unwrap();
        let said = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.code() == Some(code) && !said.contains("warning:"), "{said}");
    }
    assert_eq!(stored_runs(&project), [20, 20]);
    client.wait_for_message("a_test.go", "TestA failed 20 of 40 runs");
}

/// Both use the project's one `junit.xml`, and the passing run writes it last.
#[test]
fn a_run_whose_report_another_run_overwrites_does_not_pass() {
    let project = Project::with_source();
    project.write("../fail.xml", untimed_report(1, FAIL, PASS));
    project.write("../pass.xml", untimed_report(2, PASS, PASS));
    let start = |script: &str| {
        let mut command = project.command(&["run", "--", "sh", "-c", script]);
        command.stderr(Stdio::null()).spawn().unwrap()
    };
    crate::must_run(&project, "mkfifo", &["../written", "../overwritten"]);
    let mut failing =
        start("cp ../fail.xml junit.xml; echo > ../written; read line < ../overwritten; exit 1");
    let mut passing =
        start("read line < ../written; cp ../pass.xml junit.xml; echo > ../overwritten");
    assert_eq!(
        [&mut failing, &mut passing].map(|run| run.wait().unwrap().code()),
        [Some(2), Some(0)]
    );
}
