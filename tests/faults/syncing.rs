//! Many jobs that push at once, some of which are killed.

use std::collections::BTreeSet;
use std::os::unix::process::CommandExt;
use std::process::Stdio;
use std::time::{Duration, Instant};

use proptest::prelude::RngExt;
use rustix::process::{Pid, Signal, kill_process_group};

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
