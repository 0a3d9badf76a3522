//! How soon the server shows what has happened, and with how much memory.

use std::process::Stdio;
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::measure::{self, Column, Times, shown, timed, wait_until_idle};
use crate::support::{self, Client, FAIL, PASS, Project, RETRIED, report};
use crate::workload::{
    self, LONG_FILE, TESTS_A_FILE, Workload, first_case, first_name, line_of, path_of,
    retried_case, small_report,
};

const ROUNDS: usize = 60;

/// Reports that come closer together than this are a burst.
const BETWEEN_REPORTS: Duration = Duration::from_millis(150);

pub fn with_a_long_history(project: &Project, workload: Workload) -> Column {
    project.remove(".flakesight");
    let mut client = Client::start(project);
    let process = client.process_id();
    client.wait_for(&project.check("--settings {\"history\":false}"));
    client.open(LONG_FILE, &workload::long_source());
    wait_until_idle(process);

    let mut runs = workload.runs..;
    let mut column = small_reports(project, &mut client, &mut runs);
    let whole = |run| Workload { tests: 10_000, ..workload }.report(run, &retried_case());
    let large = Times::of(20, |round| {
        let (path, words) = (format!("reports/new-{round}/junit.xml"), failed(ROUNDS + round + 1));
        arrive(project, &mut client, (&path, &whole(runs.next().unwrap())), (LONG_FILE, &words))
    });
    wait_until_idle(process);

    let keystroke = Times::of(ROUNDS, |round| {
        sleep(Duration::from_millis(80));
        timed(|| {
            client.insert(LONG_FILE, 0, 0, "\n");
            client.wait_for_line(LONG_FILE, line_of(999) + round as u32 + 1);
        })
    });
    wait_until_idle(process);

    let mut hovers = Vec::new();
    for file in 200..300 {
        client.open(&path_of(file), &project.read(&path_of(file)));
        hovers.extend((0..5).map(|test| hover(&mut client, file, test)));
    }
    let first_hovers = Times::new(hovers.iter().copied().step_by(5).collect());

    // Each of these fails in one run of five.
    let clues = Times::of(40, |round| {
        let test = 157 + 200 * round;
        let (file, test) = (test / TESTS_A_FILE, (test % TESTS_A_FILE) as u32);
        hover(&mut client, file, test)
    });

    let mut busy_hovers = Vec::new();
    for run in runs.take(100) {
        project.write(format!("node_modules/run-{run}/junit.xml"), whole(run));
    }
    std::fs::rename(project.root.join("node_modules"), project.root.join("reports/late")).unwrap();
    while !support::text(&client.first(LONG_FILE)["message"]).contains(&failed(ROUNDS + 120)) {
        busy_hovers.push(hover(&mut client, 0, 7));
    }
    wait_until_idle(process);

    let before = measure::processor_time(process);
    sleep(Duration::from_secs(5));
    let idle =
        measure::processor_time(process).zip(before).map(|(now, before)| shown(now - before));
    column.extend([
        ("A 10,000-test report to its diagnostic, p95", large.p95()),
        ("Hover, p99", shown(Times::new(hovers).percentile(99))),
        ("Only the first hover in each file, p99", shown(first_hovers.percentile(99))),
        ("A hover that searches for clues, p95", clues.p95()),
        ("Hover during a scan, p99", shown(Times::new(busy_hovers).percentile(99))),
        ("A keystroke to moved diagnostics, p95", keystroke.p95()),
        ("The server's peak memory", measure::peak_memory(process)),
        ("Processor time in 5 idle seconds", idle.unwrap_or("unknown".to_owned())),
    ]);
    column
}

fn small_reports(
    project: &Project,
    client: &mut Client,
    runs: &mut impl Iterator<Item = usize>,
) -> Column {
    let mut small = |case: &str| small_report(runs.next().unwrap(), case);
    let retry = Times::of(ROUNDS, |round| {
        let (path, report) = (format!("reports/retry-{round}.xml"), small(&retried_case()));
        arrive(project, client, (&path, &report), (LONG_FILE, &failed(round + 1)))
    });
    let failure = Times::of(ROUNDS, |file| {
        let (path, report) = (format!("reports/red-{file}.xml"), small(&first_case(file, FAIL)));
        arrive(project, client, (&path, &report), (&path_of(file), &first_name(file)))
    });
    let recorded = Times::of(ROUNDS, |round| {
        let file = ROUNDS + round;
        project.write("../ci.xml", small(&first_case(file, RETRIED)));
        sleep(BETWEEN_REPORTS);
        let mut record = project.command(&["record", "../ci.xml", "--commit", "c"]);
        let started = Instant::now();
        let mut record = record.stdout(Stdio::null()).spawn().unwrap();
        client.wait_for_message(&path_of(file), &first_name(file));
        let time = started.elapsed();
        assert!(record.wait().unwrap().success());
        time
    });
    let newcomer = Times::of(20, |round| {
        let (file, name) = (2 * ROUNDS + round, format!("test_is_new_{round}"));
        let source = project.read(&path_of(file));
        project.write(path_of(file), format!("{source}    def {name}(self):\n        pass\n"));
        let case = first_case(file, RETRIED).replace(&first_name(file), &name);
        let path = format!("reports/newcomer-{round}.xml");
        sleep(5 * BETWEEN_REPORTS);
        arrive(project, client, (&path, &small(&case)), (&path_of(file), &name))
    });
    vec![
        ("A small report with a retry to its diagnostic, p95", retry.p95()),
        ("The same with a plain failure", failure.p95()),
        ("The same when another process records it", recorded.p95()),
        ("The same with a test that has just been written", newcomer.p95()),
    ]
}

pub fn in_a_large_tree(project: &Project) -> Column {
    let expected = project.check("--settings {\"history\":false}");
    let started = Instant::now();
    let mut client = Client::start_with(
        project,
        json!({"capabilities": {"window": {"workDoneProgress": true}}}),
    );
    let (answered, process) = (started.elapsed(), client.process_id());
    let asked = client.take(|message| message["method"] == "window/workDoneProgress/create");
    client.send(json!({"id": asked["id"], "result": null}));
    client.take(|message| message["params"]["value"]["kind"] == "begin");
    let progress = started.elapsed();
    client.wait_for(&expected);
    let first = started.elapsed();
    wait_until_idle(process);

    let small = Times::of(ROUNDS, |round| {
        let (path, report) = (format!("junit-{round}.xml"), report(round as u32, RETRIED, PASS));
        arrive(project, &mut client, (&path, &report), ("test_m.py", &failed(round + 1)))
    });
    wait_until_idle(process);
    let (watches, memory) = (measure::watches(process), measure::peak_memory(process));
    client.others.clear();
    drop(client);
    vec![
        ("`initialize` is answered", shown(answered)),
        ("Progress is shown", shown(progress)),
        ("All diagnostics are shown, first time", shown(first)),
        ("`check` again", shown(Times::of(5, |_| timed(|| project.must("check"))).median())),
        ("A small report to its diagnostic, p95", small.p95()),
        ("inotify watches", watches),
        ("The server's peak memory", memory),
    ]
}

/// From the report's last byte until a diagnostic in `source` has the `words`.
fn arrive(
    project: &Project,
    client: &mut Client,
    (path, report): (&str, &str),
    (source, words): (&str, &str),
) -> Duration {
    sleep(BETWEEN_REPORTS);
    project.write(path, report);
    timed(|| client.wait_for_message(source, words))
}

fn hover(client: &mut Client, file: usize, test: u32) -> Duration {
    let time = timed(|| {
        assert!(client.hover(&path_of(file), line_of(test), 9).contains("newest last"));
    });
    sleep(Duration::from_millis(1));
    time
}

fn failed(runs: usize) -> String {
    format!("failed {runs} of")
}
