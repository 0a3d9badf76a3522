//! A workspace on a small disk of its own, which is then filled.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::process::Command;

use crate::must_run;
use crate::support::*;

const INSIDE: &str = "FLAKESIGHT_TEST_MAY_MOUNT";

#[test]
fn a_full_disk_is_named_and_loses_nothing() {
    if std::env::var_os(INSIDE).is_none() {
        // With mounts of its own, any user may make a disk.
        let mut again = Command::new("unshare");
        again.args(["--map-root-user", "--mount"]).arg(std::env::current_exe().unwrap());
        let done = again.args(["full_disk::", "--nocapture"]).env(INSIDE, "1").output().unwrap();
        let [stdout, stderr] = [&done.stdout, &done.stderr].map(|it| String::from_utf8_lossy(it));
        return assert!(stdout.contains(" 1 passed"), "{stdout}{stderr}");
    }
    let project = Project::empty();
    must_run(&project, "mount", &["-t", "tmpfs", "-o", "size=4m", "small", "."]);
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
    let filled =
        io::copy(&mut io::repeat(1), &mut File::create(project.root.join("fill")).unwrap());
    assert_eq!(filled.unwrap_err().kind(), ErrorKind::StorageFull);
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
    must_run(&project, "umount", &["--lazy", project.root.to_str().unwrap()]);
}
