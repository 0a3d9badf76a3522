//! `sync` when it is killed, and when many jobs push at once.

use std::collections::BTreeSet;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use proptest::prelude::RngExt;
use rustix::process::{Pid, Signal, kill_process_group};

use crate::killing::random_moment;
use crate::seeded;
use crate::support::*;

const JOBS: u32 = 16;
const ROUNDS: u32 = 10;

#[test]
fn no_job_that_succeeds_loses_its_run_however_many_push_at_once() {
    let (team, mut random) = (Team::new(), seeded());
    let (mut confirmed, mut killed) = (BTreeSet::new(), Vec::new());
    let mut span = Duration::from_secs(1);
    for round in 0..ROUNDS {
        let prepare = |number: u32| {
            let (project, id) = (team.clone(), round * JOBS + number);
            project.write("../job.xml", report(id, FAIL, PASS));
            project.must(&format!("record ../job.xml --commit c{round} --run-id {id}"));
            (project, id.to_string())
        };
        let jobs = Vec::from_iter((0..JOBS).map(prepare));
        let start = |(project, _): &(Project, String)| {
            let mut command = project.command(&["sync"]);
            command.env("CI", "true").stdout(Stdio::null()).stderr(Stdio::piped());
            command.process_group(0).spawn().unwrap()
        };
        let (children, started) = (Vec::from_iter(jobs.iter().map(start)), Instant::now());
        for child in &children[..4] {
            std::thread::sleep(span.mul_f64(random.random::<f64>() / 5.0));
            kill_process_group(Pid::from_child(child), Signal::KILL).unwrap();
        }
        for (child, (project, id)) in children.into_iter().zip(jobs) {
            let output = child.wait_with_output().unwrap();
            match output.status.code() {
                Some(0) if output.stderr.is_empty() => drop(confirmed.insert(id)),
                None => killed.push((project, id)),
                _ => panic!("{id}: {}", String::from_utf8_lossy(&output.stderr)),
            }
        }
        span = started.elapsed();
    }
    assert!(confirmed.len() >= 120 && !killed.is_empty());
    assert!(confirmed.is_subset(&runs_in_a_fresh_clone(&team)));

    // A killed job that is started again in its folder gives its run after all.
    for (project, id) in killed {
        project.must("sync");
        confirmed.insert(id);
    }
    assert_eq!(runs_in_a_fresh_clone(&team), confirmed);
}

#[test]
fn a_laptop_that_is_killed_as_it_pulls_has_all_runs_or_none_and_gets_them_next_time() {
    let (team, mut random) = (Team::new(), seeded());
    let job = team.clone();
    for id in 0..20 {
        job.write("../job.xml", report(id, FAIL, PASS));
        job.must(&format!("record ../job.xml --commit c --run-id {id}"));
    }
    job.must("sync");
    let (laptop, started) = (team.clone(), Instant::now());
    laptop.must("sync");
    let (span, mut kills) = (started.elapsed(), 0);
    while kills < 30 {
        let laptop = team.clone();
        let mut command = laptop.command(&["sync"]);
        command.stdout(Stdio::null()).stderr(Stdio::null()).process_group(0);
        let mut child = command.spawn().unwrap();
        random_moment(&laptop, &mut random, span);
        kill_process_group(Pid::from_child(&child), Signal::KILL).unwrap();
        kills += u32::from(child.wait().unwrap().code().is_none());
        assert!(["", "broken 20/20"].contains(&&*laptop.verdict()), "{}", laptop.verdict());

        let again = laptop.run("sync");
        assert_eq!((again.code, &*again.stderr), (0, ""));
        assert_eq!(laptop.verdict(), "broken 20/20");
        laptop.git("fsck --strict");
    }
}

fn runs_in_a_fresh_clone(team: &Team) -> BTreeSet<String> {
    let project = team.clone();
    let done = project.run("sync");
    assert_eq!((done.code, &*done.stderr), (0, ""));
    let observations = project.json("show test_a")["tests"][0]["observations"].take();
    let ids = Vec::from_iter(items(&observations).map(|one| text(&one["runId"]).to_owned()));
    let distinct = BTreeSet::from_iter(ids.iter().cloned());
    assert_eq!(distinct.len(), ids.len());
    distinct
}
