//! `sync` with a long history, against a bare repository on this machine.

use std::time::Duration;

use crate::measure::{Column, Times, shown, timed};
use crate::support::{Done, HISTORY_REF, Project, Team};
use crate::workload::Workload;

/// The runs before these are pushed together, since a push for each would take an hour.
const PUSHED_ONE_BY_ONE: usize = 7;

pub fn measure(workload: Workload) -> Column {
    let (team, Workload { tests, runs, .. }) = (Team::new(), workload);
    let record = |project: &Project, run: usize| {
        project.write("../junit.xml", workload.report(run, ""));
        project.must(&format!("record ../junit.xml --commit c{run} --branch main --run-id {run}"));
    };
    let (earlier, first) = (runs - PUSHED_ONE_BY_ONE, team.clone());
    // Each hundred is recorded apart, because `record` reads the whole history each time.
    for start in (0..earlier).step_by(100) {
        let project = Project::empty();
        (start..earlier.min(start + 100)).for_each(|run| record(&project, run));
        project.must("history export ../runs.json");
        first.write(format!("../runs-{start}.json"), project.read("../runs.json"));
    }
    let files = Vec::from_iter((0..earlier).step_by(100).map(|it| format!("../runs-{it}.json")));
    first.must(&format!("history import {}", files.join(" ")));
    first.must("sync --push");

    let job = |number: usize| {
        let project = team.clone();
        let pull = in_ci(&project, "--pull");
        record(&project, earlier + number);
        pull + in_ci(&project, "--push")
    };
    let in_a_job = Times::of(PUSHED_ONE_BY_ONE, job).median();
    let laptops = [(); 3].map(|()| team.clone());
    let pull = |number: usize| timed(|| laptops[number].must("sync"));
    let [first_pull, again] = [(); 2].map(|()| Times::of(laptops.len(), pull).median());
    let bytes = team.remote.git(&format!("rev-list --objects --disk-usage {HISTORY_REF}"));
    let each = bytes.trim().parse::<f64>().unwrap() / (tests * runs) as f64;
    vec![
        ("A CI job's pull and push", shown(in_a_job)),
        ("The first `sync` on a laptop", shown(first_pull)),
        ("`sync` again", shown(again)),
        ("The ref, for each observation", format!("{each:.1} B")),
    ]
}

fn in_ci(project: &Project, flag: &str) -> Duration {
    timed(|| {
        let done = Done::from(project.command(&["sync", flag]).env("CI", "true"));
        assert_eq!((done.code, &*done.stderr), (0, ""));
    })
}
