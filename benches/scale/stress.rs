//! A flood of small reports, and registers whose entries match no test.

use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::measure::{Column, Times, processor_time, shown, timed, wait_until_idle};
use crate::support::{Client, FAIL, PASS, Project, items};
use crate::workload::{Workload, first_case, first_name, path_of, small_report};

const REGISTER: &str = "quarantine.json";

pub fn measure(workload: Workload) -> Column {
    let project = workload.write();
    let expected = project.check("");
    let mut client = Client::start(&project);
    client.wait_for(&expected);
    let flood = flood(&project, &mut client, workload);

    let check = |entries| {
        project.write(REGISTER, unknown_entries(entries));
        wait_until_idle(client.process_id());
        shown(Times::of(5, |_| timed(|| project.must("check"))).median())
    };
    let (without, with) = (check(0), check(500));
    let diagnostics = timed(|| {
        project.write(REGISTER, unknown_entries(5000));
        client.wait_until("a diagnostic on each entry", |client| {
            client.diagnostics.get(REGISTER).is_some_and(|(_, list)| items(list).count() >= 5000)
        });
    });
    let line = client.wait_for_code(REGISTER, "unknown-test");
    let actions = Times::of(5, |_| timed(|| client.actions(REGISTER, line))).median();
    let report = Times::of(20, |round| {
        let (file, run) = (100 + round, workload.runs + 2000 + round);
        sleep(Duration::from_millis(150));
        project
            .write(format!("reports/red-{file}.xml"), small_report(run, &first_case(file, FAIL)));
        timed(|| client.wait_for_message(&path_of(file), &first_name(file)))
    });
    vec![
        ("The server's processor time for 2,000 small reports in a minute", shown(flood)),
        ("`check` after them", without),
        ("`check` with 500 entries that match no test", with),
        ("A register with 5,000 such entries to its diagnostics", shown(diagnostics)),
        ("The code actions on one of them", shown(actions)),
        ("A small report to its diagnostic beside them, p95", report.p95()),
    ]
}

fn flood(project: &Project, client: &mut Client, workload: Workload) -> Duration {
    let process = client.process_id();
    wait_until_idle(process);
    let (before, started) = (processor_time(process), Instant::now());
    for number in 1..=2000 {
        let case = first_case(number % 100, if number % 2000 == 0 { FAIL } else { PASS });
        let report = small_report(workload.runs + number - 1, &case);
        sleep((started + Duration::from_millis(30) * number as u32).duration_since(Instant::now()));
        project.write(format!("reports/small-{number}.xml"), report);
    }
    client.wait_for_message(&path_of(0), &first_name(0));
    wait_until_idle(process);
    processor_time(process).zip(before).map(|(now, before)| now - before).unwrap_or_default()
}

/// Each id is as long as those of the tests, and near to many of them.
fn unknown_entries(count: usize) -> String {
    let entry = |number: usize| {
        let id = format!("tests.area_1.test_feature_30.TestFeature30::{}x", first_name(number));
        json!({"suite": "pytest", "testId": id, "owner": "@pay", "evidenceId": "run-1",
               "expiresOn": "2999-01-01", "recovery": {"requiredPasses": 3}})
    };
    let entries: Vec<Value> = (0..count).map(entry).collect();
    format!("{:#}", json!({"schemaVersion": "2", "quarantines": entries}))
}
