//! Which old runs are dropped, and which never are.

use serde_json::json;

use crate::support::*;

fn on_day(day: u32, result: &str) -> String {
    let date = jiff::civil::date(2020, 1, 1) + jiff::Span::new().days(day);
    report(0, result, PASS).replace("2020-01-01", &date.to_string())
}

fn record(project: &Project, day: u32, result: &str) -> String {
    project.write("out.txt", on_day(day, result));
    project.must(&format!("record out.txt --commit c{day} --run-id run-{day}"))
}

/// The days of the runs that `test_a` has.
fn days(project: &Project) -> String {
    let shown = project.json("show test_a");
    let day = |one: &serde_json::Value| {
        let time: jiff::Timestamp = text(&one["time"]).parse().unwrap();
        ((time.as_second() - 1_577_836_800) / 86_400).to_string()
    };
    items(&shown["tests"][0]["observations"]).map(day).collect::<Vec<_>>().join(" ")
}

/// A failure on day 1 that the register on `main` cites, and two runs long after it.
fn with_cited_run() -> Project {
    let project = Project::with_source();
    project.write(".git/HEAD", "ref: refs/heads/main\n");
    project.write("quarantine.json", register(json!({"evidenceId": "run-1"})));
    [1, 2, 200, 201].into_iter().for_each(|day| drop(record(&project, day, FAIL)));
    assert_eq!(days(&project), "1 200 201");
    project
}

#[test]
fn a_run_whose_file_is_gone_is_pruned_ninety_days_behind_the_run_before_the_newest() {
    let project = Project::with_source();
    project.write("reports/kept.xml", on_day(0, PASS));
    [1, 2, 91, 92].into_iter().for_each(|day| drop(record(&project, day, PASS)));
    assert_eq!(days(&project), "0 1 2 91 92");
    record(&project, 93, PASS);
    assert_eq!(days(&project), "0 2 91 92 93");
}

#[test]
fn one_run_far_ahead_prunes_nothing_however_many_jobs_it_has() {
    let project = Project::with_source();
    [1, 2].into_iter().for_each(|day| drop(record(&project, day, PASS)));
    for (job, result) in [("linux", PASS), ("mac", FAIL)] {
        project.write("out.txt", on_day(400, result));
        project.must(&format!("record out.txt --commit c --variant {job}"));
    }
    assert!(record(&project, 3, PASS).starts_with("Recorded 1 report"));
    assert_eq!(days(&project), "1 2 3 400 400");
}

#[test]
fn one_run_far_ahead_prunes_nothing_though_its_shards_share_tests_and_are_also_files() {
    let project = Project::with_source();
    [1, 2].into_iter().for_each(|day| drop(record(&project, day, PASS)));
    project.write("reports/1.xml", on_day(400, PASS));
    project.write("reports/2.xml", on_day(400, FAIL).replace("T00:00", "T00:01"));
    project.must("record reports --commit c --run-id 9");
    assert_eq!(days(&project), "1 2 400 400");
}

#[test]
fn a_run_that_an_earlier_telling_of_it_replaces_is_not_called_too_old() {
    let project = Project::with_source();
    project.write("out.txt", untimed_report(1, PASS, PASS));
    for export in ["first", "second"] {
        project.must("record out.txt --commit c");
        project.must(&format!("history export {export}.json"));
        project.remove(".flakesight");
    }
    assert_eq!(
        project.must("history import second.json first.json"),
        "Imported 1 report; 1 already here.\n"
    );
}

#[test]
fn runs_from_a_clock_that_was_fast_prune_nothing_and_block_nothing() {
    let project = Project::with_source();
    [1, 2, 3].into_iter().for_each(|day| drop(record(&project, day, PASS)));
    let ahead = seconds_ago(-365 * 86_400).as_nanosecond();
    let store = rusqlite::Connection::open(project.root.join(".flakesight/history.db")).unwrap();
    let as_if_recorded_then = format!(
        "UPDATE runs SET started = {ahead} + id * 1000000000000000 WHERE id > 1;
         UPDATE reports SET seen = {ahead} WHERE id > 1; UPDATE changes SET sources_checked = {ahead}"
    );
    store.execute_batch(&as_if_recorded_then).unwrap();
    drop(store);
    record(&project, 4, PASS);
    assert!(days(&project).starts_with("1 4 "));
    project.must("history forget test_b");
    project.run("show test_b").assert_refused(&["test_b"]);
    record(&project, 5, PASS);
    assert_eq!(project.json("show test_b")["tests"][0]["observations"][0]["commit"], "c5");
}

#[test]
fn record_and_import_count_only_what_is_kept() {
    let (project, old) = (Project::with_source(), Project::with_source());
    [200, 201].into_iter().for_each(|day| drop(record(&project, day, PASS)));
    let said = record(&project, 1, FAIL);
    assert!(
        said.starts_with("Recorded 0 reports") && said.contains("Left out 1 report older"),
        "{said}"
    );

    [2, 150].into_iter().for_each(|day| drop(record(&old, day, FAIL)));
    old.must("history export old.json");
    project.write("old.json", old.read("old.json"));
    let counts = project.json("history import old.json");
    assert_eq!(json!([counts["imported"], counts["tooOld"]]), json!([1, 1]));
    assert_eq!(days(&project), "150 200 201");
}

#[test]
fn a_cited_run_stays_while_another_branch_lacks_the_register_or_the_entry() {
    let project = with_cited_run();
    project.write(".git/HEAD", "ref: refs/heads/old\n");
    project.remove("quarantine.json");
    assert_eq!(days(&project), "1 200 201");
    project.write("quarantine.json", register(json!({"evidenceId": "other"})));
    assert_eq!(days(&project), "1 200 201");

    // Its own branch has dropped the entry.
    project.write(".git/HEAD", "ref: refs/heads/main\n");
    assert_eq!(days(&project), "200 201");
}

#[test]
fn a_cited_run_stays_through_a_slip_in_the_register_or_the_settings_and_under_another_register() {
    let project = with_cited_run();
    let good = project.read("quarantine.json");
    for slip in [
        "{".to_owned(),
        good.replace("\"evidenceId\"", "}, {\"evidence\""),
        good.replacen('{', "{}", 1),
    ] {
        project.write("quarantine.json", slip);
        assert_eq!(days(&project), "1 200 201");
    }
    project.write("quarantine.json", good);
    project.write("other.json", register(json!({"evidenceId": "other"})));
    project.must("tests --register other.json");
    project.write("flakesight.toml", "register = 'other.json");
    assert_eq!(days(&project), "1 200 201");
}

#[test]
fn an_entry_that_has_just_been_added_cites_its_run() {
    let project = Project::with_source();
    record(&project, 1, FAIL);
    project.must("register add test_a --owner o");
    project.remove("quarantine.json");
    [200, 201].into_iter().for_each(|day| drop(record(&project, day, PASS)));
    assert_eq!(days(&project), "1 200 201");
}

#[test]
fn the_tests_and_failures_that_only_pruned_runs_had_go_with_them() {
    let project = Project::with_source();
    project.write("out.txt", on_day(0, FAIL).replace("name='test_b'", "name='test_gone' line='3'"));
    project.must("record out.txt");
    [200, 201].into_iter().for_each(|day| drop(record(&project, day, PASS)));
    let store = rusqlite::Connection::open(project.root.join(".flakesight/history.db")).unwrap();
    let count = |table| {
        store.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get::<_, i64>(0))
    };
    let tables = [
        "tests",
        "definitions",
        "cases",
        "sets",
        "runs",
        "timings",
        "attempts",
        "failures",
        "signatures",
    ];
    assert_eq!(tables.map(|table| count(table).unwrap()), [2, 2, 0, 1, 2, 2, 0, 0, 0]);
}
