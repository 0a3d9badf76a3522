//! Two machines that share a workspace on a network drive.
//!
//! Each machine is a host name and a bindfs mount of the same folder. Like NFS without its lock
//! service, such a mount has its own cache and its own file locks, which the other never sees.

use std::process::Stdio;
use std::time::Instant;

use crate::killing::random_moment;
use crate::support::*;
use crate::{is_in_own_mounts, must_run, seeded, unmount};

/// A project whose root is a mount of `server`'s. It is unmounted when it is dropped.
struct Machine(Project);

impl Machine {
    fn new(server: &Project, name: &str) -> Self {
        let mut project = Project::empty();
        project.remove(".git");
        let [from, to] = [server, &project].map(|one| one.root.to_str().unwrap());
        let uncached = "attr_timeout=0,entry_timeout=0";
        must_run(&project, "bindfs", &["--no-allow-other", "-o", uncached, from, to]);
        let named = format!("hostname {name} && exec \"$0\" \"$@\"");
        project.launcher = ["unshare", "--uts", "sh", "-c", &named].map(str::to_owned).into();
        Self(project)
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        unmount(&self.0);
    }
}

/// Each run has a test of its own, so that each write adds rows to every table.
fn write_run(project: &Project, minute: u32) -> String {
    project
        .write("../job.xml", report(minute, FAIL, PASS).replace("test_b", &format!("t{minute}")));
    "record ../job.xml --commit c".to_owned()
}

#[track_caller]
fn assert_is_sound(server: &Project) {
    let db = rusqlite::Connection::open(server.root.join(".flakesight/history.db")).unwrap();
    let pragma = |name| db.pragma_query_value(None, name, |row| row.get::<_, String>(0)).unwrap();
    assert_eq!([pragma("integrity_check"), pragma("journal_mode")], ["ok", "delete"]);
    assert!(!must_run(server, "ls", &[".flakesight"]).contains("damaged"));
}

#[test]
fn machines_that_write_at_once_lose_no_run() {
    if !is_in_own_mounts("machines_that_write_at_once") {
        return;
    }
    // The store begins as a local one, with a write-ahead log.
    let server = Project::with_source();
    server.must(&write_run(&server, 0));
    let [Machine(a), Machine(b)] = &["a", "b"].map(|name| Machine::new(&server, name));
    a.check("");
    std::thread::scope(|scope| {
        for (project, first) in [(a, 100), (b, 200), (&server, 300)] {
            scope.spawn(move || {
                (first..first + 20).for_each(|at| drop(project.must(&write_run(project, at))))
            });
        }
    });
    assert_eq!([a, b, &server].map(Project::verdict), ["broken 61/61"; 3]);
    assert_is_sound(&server);
}

#[test]
fn a_lock_that_another_machine_has_left_stays_and_does_not_hide_the_history() {
    let project = Project::with_runs("pfp");
    project.must("register add test_a --passes 1");
    project.write(".flakesight/shared", "");
    project.write(".flakesight/in-use", "1 elsewhere");
    project.add_runs(3, "p");
    assert_eq!(project.run("gate reports/3.xml --history").code, 0);
    assert_eq!(project.read(".flakesight/in-use"), "1 elsewhere");
}

#[test]
fn a_process_that_is_killed_there_loses_no_confirmed_run_and_keeps_no_lock() {
    if !is_in_own_mounts("a_process_that_is_killed_there") {
        return;
    }
    let (server, mut random) = (Project::with_source(), seeded());
    let (Machine(project), started) = (&Machine::new(&server, "a"), Instant::now());
    project.must(&write_run(project, 0));
    let (span, mut confirmed, mut left_locked) = (started.elapsed(), 1, 0);
    for minute in 1..=40 {
        let line = write_run(project, minute);
        let mut command = project.command(&Vec::from_iter(line.split(' ')));
        let mut job = command.stdout(Stdio::null()).spawn().unwrap();
        random_moment(project, &mut random, span);
        job.kill().unwrap();
        confirmed += u64::from(job.wait().unwrap().success());
        left_locked += u32::from(server.root.join(".flakesight/in-use").exists());
        let stored = project.json("tests test_a")["tests"][0]["counts"]["fail"].as_u64();
        assert!(stored >= Some(confirmed));
    }
    assert!(left_locked > 0);
    assert_is_sound(&server);
}
