//! Processes that are killed, and a store that is deleted, at random moments.

use std::collections::BTreeSet;
use std::process::Stdio;
use std::time::{Duration, Instant};

use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;
use serde_json::Value;

use crate::seeded;
use crate::support::*;

const KILLS: u32 = 200;
const TESTS: usize = 40;

/// The run of that minute. In each but the first, `test_a` and every fourth test fail.
fn run(minute: u32) -> String {
    let failure = match minute {
        0 => String::new(),
        _ => format!("<failure message='lot {minute} is late'>{}</failure>", "frame\n".repeat(200)),
    };
    let case = |n: usize| {
        let inside = if n.is_multiple_of(4) { &failure } else { "" };
        format!("<testcase classname='more' name='n{n}'>{inside}</testcase>")
    };
    let more: String = (2..TESTS).map(case).collect();
    report(minute, &failure, PASS).replace("</testsuite>", &format!("{more}</testsuite>"))
}

/// The minutes of the stored runs, each of which must be whole.
#[track_caller]
fn stored(project: &Project) -> BTreeSet<u32> {
    let done = project.run("history export ../export.json");
    assert_eq!((done.code, &*done.stderr), (0, ""));
    let export: Value = serde_json::from_str(&project.read("../export.json")).unwrap();
    let minute = |row: &Value| {
        let time: jiff::Timestamp = text(&row[1]["time"]).parse().unwrap();
        (time.as_second() % 86_400 / 60) as u32
    };
    let minutes: BTreeSet<u32> = items(&export["history"]["sightings"]).map(minute).collect();

    let tests = project.json("tests")["tests"].take();
    assert_eq!(items(&tests).count(), TESTS);
    for test in items(&tests) {
        let [passed, failed] = ["pass", "fail"].map(|it| test["counts"][it].as_u64().unwrap());
        assert!([1, minutes.len() as u64].contains(&passed), "{test}");
        assert_eq!(passed + failed, minutes.len() as u64, "{test}");
        assert_eq!(items(&test["signatures"]).count() as u64, failed, "{test}");
    }
    let files = std::fs::read_dir(project.root.join(".flakesight")).unwrap();
    assert!(files.flatten().all(|it| !it.file_name().to_string_lossy().contains("damaged")));
    minutes
}

/// Returns at a moment within `span`. Every other time that is soon after the store is opened.
pub fn random_moment(project: &Project, random: &mut TestRng, span: Duration) {
    let (started, log) = (Instant::now(), project.root.join(".flakesight/history.db-wal"));
    let mut left = span.mul_f64(random.random());
    if random.random() {
        let is_writing = || log.metadata().is_ok_and(|it| it.len() > 0);
        while !is_writing() && started.elapsed() < span {}
        left = Duration::from_micros(random.random_range(0..3000));
    }
    let end = Instant::now() + left;
    while Instant::now() < end {}
}

/// Whether the kill has left a write in the log. The gate reads it as it is, and must not doubt it.
#[track_caller]
fn was_writing(project: &Project) -> bool {
    let log = project.root.join(".flakesight/history.db-wal").metadata();
    let was_writing = log.is_ok_and(|it| it.len() > 0);
    if was_writing {
        project.write("green.out", run(0));
        project.must("gate green.out --history");
    }
    was_writing
}

#[test]
fn a_killed_record_loses_no_confirmed_run_and_leaves_none_in_part() {
    let (project, mut random) = (Project::with_source(), seeded());
    let record = |minute: u32| {
        project.write("ci.out", run(minute));
        let mut command = project.command(&["record", "ci.out", "--commit", "c"]);
        command.stdout(Stdio::piped()).spawn().unwrap()
    };
    let (mut confirmed, mut span, mut in_writes) = (BTreeSet::new(), Duration::ZERO, 0);
    let (mut minute, mut kills) = (0, 0);
    while kills < KILLS {
        let (started, mut job) = (Instant::now(), record(minute));
        // One in ten is left alone, to tell how long they take by now.
        let is_timed = minute.is_multiple_of(10);
        if !is_timed {
            random_moment(&project, &mut random, span);
            job.kill().unwrap();
        }
        let output = job.wait_with_output().unwrap();
        assert!(output.status.code().is_none_or(|code| code == 0));
        kills += u32::from(output.status.code().is_none());
        confirmed.extend(output.stdout.starts_with(b"Recorded 1 report").then_some(minute));
        span = if is_timed { started.elapsed() } else { span };
        in_writes += u32::from(was_writing(&project));
        if random.random_ratio(1, 12) {
            assert!(stored(&project).is_superset(&confirmed));
        }
        minute += 1;
    }
    let stored = stored(&project);
    assert!(stored.is_superset(&confirmed));
    println!(
        "{in_writes} kills in a write; {} confirmed, {} stored",
        confirmed.len(),
        stored.len()
    );
    assert!(in_writes > 0 && stored.len() < minute as usize);
}

#[test]
fn a_store_that_was_being_made_is_not_taken_for_a_damaged_one() {
    let mut random = seeded();
    for _ in 0..KILLS / 4 {
        let project = Project::with_source();
        project.write("ci.out", run(0));
        let mut command = project.command(&["record", "ci.out", "--commit", "c"]);
        let mut job = command.stdout(Stdio::null()).spawn().unwrap();
        let store = project.root.join(".flakesight/history.db");
        while !store.exists() && job.try_wait().unwrap().is_none() {}
        let end = Instant::now() + Duration::from_micros(random.random_range(0..8000));
        while Instant::now() < end {}
        job.kill().unwrap();
        job.wait().unwrap();
        project.must("gate ci.out --history");
        let again = project.run("record ci.out --commit c");
        assert_eq!((again.code, &*again.stderr), (0, ""));
    }
}

/// The sample of version 2, with each recorded run in it many times, so that its migration takes a while.
fn large_store_of_version_2() -> Vec<u8> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::copy(fixture("stored/version-2/history.db"), &file).unwrap();
    let more =
        "WITH RECURSIVE numbers(n) AS (SELECT 1 UNION SELECT n + 1 FROM numbers WHERE n < 100)
        INSERT INTO sightings SELECT NULL, json_set(json, '$.variant', 'v' || n)
        FROM sightings, numbers WHERE json ->> 'source' = 'recorded'";
    rusqlite::Connection::open(&file).unwrap().execute_batch(more).unwrap();
    std::fs::read(&file).unwrap()
}

#[test]
fn a_killed_migration_loses_nothing() {
    let (project, mut random) = (Project::copy_of("stored/version-2"), seeded());
    let (earlier, store) = (large_store_of_version_2(), ".flakesight/history.db");
    let rows = || {
        let db = rusqlite::Connection::open(project.root.join(store)).unwrap();
        let count =
            |table| db.query_row(&format!("SELECT count(*) FROM {table}"), [], |row| row.get(0));
        ["reports", "attempts", "failures", "forgotten_reports", "forgotten_tests"]
            .map(|table| count(table).unwrap_or(-1))
    };
    project.write(store, &earlier);
    let started = Instant::now();
    let expected = (project.json("tests"), started.elapsed(), rows());
    assert_eq!(expected.2[0], 204);

    let (mut unmigrated, mut in_writes) = (0, 0);
    for _ in 0..KILLS / 4 {
        project.remove(".flakesight");
        project.write(store, &earlier);
        let mut job = project.command(&["tests"]).stdout(Stdio::null()).spawn().unwrap();
        random_moment(&project, &mut random, expected.1);
        job.kill().unwrap();
        job.wait().unwrap();
        let log = project.root.join(format!("{store}-wal")).metadata();
        unmigrated += u32::from(log.as_ref().is_ok_and(|log| log.len() == 0));
        in_writes += u32::from(log.is_ok_and(|log| log.len() > 0));
        assert_eq!((&project.json("tests"), rows()), (&expected.0, expected.2));
    }
    println!("{unmigrated} kills before a write, {in_writes} in one");
    assert!(unmigrated > 0 && in_writes > 0);
}

/// From version 3 on, a migration only adds tables.
#[test]
fn a_killed_migration_that_adds_tables_loses_nothing() {
    let (project, mut random) = (Project::copy_of("stored/version-4"), seeded());
    for version in ["stored/version-3/history.db", "stored/version-4/history.db"] {
        let restore = || {
            drop(std::fs::remove_dir_all(project.root.join(".flakesight")));
            project.write(".flakesight/history.db", std::fs::read(fixture(version)).unwrap());
        };
        restore();
        let started = Instant::now();
        let (expected, span) = (project.json("tests"), started.elapsed());
        for _ in 0..KILLS / 8 {
            restore();
            let mut job = project.command(&["tests"]).stdout(Stdio::null()).spawn().unwrap();
            random_moment(&project, &mut random, span);
            job.kill().unwrap();
            job.wait().unwrap();
            assert_eq!(project.json("tests"), expected);
        }
    }
}

#[test]
fn a_killed_server_loses_no_run_that_it_has_shown_and_leaves_none_in_part() {
    let (project, mut random) = (Project::with_source(), seeded());
    project.write("junit.xml", run(0));
    project.check("");
    let (mut confirmed, mut in_writes) = (BTreeSet::from([0]), 0);
    for kill in 0..KILLS {
        let (shown, racing, started) = (2 * kill + 1, 2 * kill + 2, Instant::now());
        project.write("junit.xml", run(shown));
        let mut client = Client::start(&project);
        let mut span = Duration::from_millis(100);
        // The others are killed as they start.
        if random.random_ratio(1, 3) {
            client.wait_for_message("test_m.py", &format!("lot {shown} "));
            confirmed.insert(shown);
            span = started.elapsed();
            project.write("junit.xml", run(racing));
        }
        random_moment(&project, &mut random, span);
        drop(client);
        // What is not stored by now has gone.
        project.write("junit.xml", run(0));
        in_writes += u32::from(was_writing(&project));
        if random.random_ratio(1, 12) {
            assert!(stored(&project).is_superset(&confirmed));
        }
    }
    let stored = stored(&project);
    assert!(stored.is_superset(&confirmed));
    println!(
        "{in_writes} kills in a write; {} confirmed, {} stored",
        confirmed.len(),
        stored.len()
    );
    assert!(in_writes > 0);
}

#[test]
fn a_server_whose_store_is_deleted_at_any_moment_begins_a_new_one() {
    let (project, mut random) = (Project::with_source(), seeded());
    project.write("reports/first.xml", run(0));
    let mut client = Client::start(&project);
    for round in 1..=30 {
        project.write("junit.xml", run(2 * round));
        random_moment(&project, &mut random, Duration::from_millis(60));
        // The server may be making files in it meanwhile.
        let folder = project.root.join(".flakesight");
        while std::fs::remove_dir_all(&folder).is_err() && folder.exists() {}
        project.write("junit.xml", run(2 * round + 1));
        client.wait_for_message("test_m.py", &format!("lot {} ", 2 * round + 1));
        let is_quiet = |(_, list): &(String, Value)| items(list).count() == 0;
        client.wait_until("no warning", |client| {
            client.diagnostics.get(".flakesight/history.db").is_none_or(is_quiet)
        });
    }
    let tells_of_the_loss = |one: &Value| text(&one["params"]["message"]).contains("was deleted");
    assert!(client.others.drain(..).all(|one| tells_of_the_loss(&one)));
    drop(client);
    let stored = stored(&project);
    assert!(stored.is_subset(&[0, 60, 61].into()) && stored.contains(&61), "{stored:?}");
    assert_eq!(project.read(".flakesight/.gitignore"), "*\n");
}
