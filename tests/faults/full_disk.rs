//! A workspace on a small disk of its own, which is then filled.

use std::fs::{self, File};
use std::io::{self, ErrorKind};

use crate::running::{go_events, go_run};
use crate::support::*;
use crate::{is_in_own_mounts, must_run, unmount};

fn on_a_small_disk() -> Project {
    let project = Project::empty();
    must_run(&project, "mount", &["-t", "tmpfs", "-o", "size=4m", "small", "."]);
    project
}

/// Writes to the file at `path` until its disk is full.
fn fill(project: &Project, path: &str) {
    let mut file = File::create(project.root.join(path)).unwrap();
    assert_eq!(io::copy(&mut io::repeat(1), &mut file).unwrap_err().kind(), ErrorKind::StorageFull);
}

#[test]
fn a_full_disk_is_named_and_loses_nothing() {
    if !is_in_own_mounts("a_full_disk_is_named") {
        return;
    }
    let project = on_a_small_disk();
    project.write("test_m.py", SOURCE);
    project.write("junit.xml", report(1, RETRIED, PASS));
    project.check("");
    project.write("junit.xml", report(2, PASS, RETRIED));
    project.must("register add test_b --owner o");
    project.write("next.out", report(3, FAIL, PASS));
    project.write("ci.out", report(4, PASS, PASS));
    let mut client = Client::start(&project);
    client.wait_for_message("test_m.py", "test_a failed 1 of 2 runs");

    // Or the server may have the store open, and free the room of its log when it closes it.
    let lock = File::open(project.root.join(".flakesight/lock")).unwrap();
    lock.lock().unwrap();
    fill(&project, "fill");
    drop(lock);
    let register = project.read("quarantine.json");
    assert_eq!(project.verdict(), "flaky 1/2");
    project.run("record ci.out --commit c").assert_refused(&["history.db", "disk is full"]);
    project.run("register add test_a --owner o").assert_refused(&["quarantine.json", "No space"]);
    project.run("history export runs.json").assert_refused(&["runs.json", "No space"]);
    project.run("analyze ci.out next.out --output-dir .").assert_refused(&["No space"]);
    assert_eq!(project.read("quarantine.json"), register);
    let left = must_run(&project, "ls", &["-A"]).replace('\n', " ");
    assert_eq!(left, ".flakesight ci.out fill junit.xml next.out quarantine.json test_m.py ");

    fs::hard_link(project.root.join("next.out"), project.root.join("junit-2.xml")).unwrap();
    client.wait_for_message(".flakesight/history.db", "disk is full");
    client.wait_for_message("test_m.py", "test_a failed 2 of 3 runs");

    project.remove("fill");
    project.write("test_m.py", SOURCE);
    client.wait_until("no warning", |client| client.first(".flakesight/history.db").is_null());
    drop(client);
    project.write("junit-2.xml", report(5, PASS, PASS));
    assert_eq!(project.verdict(), "flaky 2/4");
    unmount(&project);
}

#[test]
fn on_a_full_disk_run_still_decides_and_says_that_the_run_is_not_stored() {
    if !is_in_own_mounts("on_a_full_disk_run") {
        return;
    }
    let project = on_a_small_disk();
    project.write("test_m.py", SOURCE);
    let run = |status: &str| Done::from(&mut go_run(&project, "", &go_events(status)));
    assert_eq!(run("fail").code, 1);

    fill(&project, "fill");
    for (status, code) in [("fail", 1), ("pass", 0)] {
        let done = run(status);
        assert_eq!(done.code, code, "{}", done.stderr);
        assert!(done.stderr.contains("the run is not stored"), "{}", done.stderr);
        assert!(done.stderr.contains("disk is full"), "{}", done.stderr);
    }
    project.remove("fill");
    assert_eq!(run("fail").code, 1);
    assert_eq!(project.json("tests TestA")["tests"][0]["counts"]["fail"], 2);
    unmount(&project);
}

/// Each round leaves a little more room, so that the disk fills up at every step of the sync.
#[test]
fn a_sync_that_fills_the_disk_says_so_and_the_next_one_finishes_its_work() {
    if !is_in_own_mounts("a_sync_that_fills_the_disk") {
        return;
    }
    let team = Team::new();
    let mut failures = 0;
    for (round, room) in (0..).zip([0, 4, 8, 16, 24, 32, 48, 64, 80, 96, 128, 160, 1024]) {
        let project = on_a_small_disk();
        project.write(".git/room", "");
        let project = team.clone_into(project);
        project.write("../job.xml", report(round, FAIL, PASS));
        project.must(&format!("record ../job.xml --commit c --run-id {round}"));
        project.write(".git/room", vec![1; room * 1024]);
        fill(&project, ".git/fill");
        project.remove(".git/room");

        let done = project.run("sync");
        let is_named = ["disk is full", "No space left", "Out of diskspace"]
            .iter()
            .any(|words| done.stderr.contains(words));
        assert!(done.code == 0 || (done.code == 2 && is_named), "{room} KiB: {}", done.stderr);
        failures += u32::from(done.code == 2);

        project.remove(".git/fill");
        let again = project.run("sync");
        assert_eq!((again.code, &*again.stderr), (0, ""), "{room} KiB");
        assert!(project.verdict().ends_with(&format!(" {0}/{0}", round + 1)), "{room} KiB");
        unmount(&project);
    }
    assert!((3..13).contains(&failures), "{failures}");
    assert_eq!(team.clone().json("sync")["pulled"], 13);
}
