//! The file in `.flakesight`: when it is made, who shares it, and what happens if it is unfit.

use std::fs;
use std::process::Stdio;

use crate::support::*;

const STORE: &str = ".flakesight/history.db";

fn with_history() -> Project {
    let project = Project::with_source();
    project.write("junit.xml", report(1, RETRIED, PASS));
    project.check("");
    project.write("junit.xml", report(2, PASS, PASS));
    project
}

#[test]
fn it_appears_with_the_first_report_and_ignores_itself() {
    let project = Project::with_source();
    project.write("pom.xml", "<project/>");
    project.check("");
    assert!(!project.root.join(".flakesight").exists());
    project.write(
        "junit.xml",
        report(1, "<failure message='Bearer abcdefghijklmnopqrstuvwxyz012345'/>", PASS),
    );
    project.check("");
    assert_eq!(project.read(".flakesight/.gitignore"), "*\n");
    let bytes = fs::read(project.root.join(STORE)).unwrap();
    let has = |words: &str| memchr::memmem::find(&bytes, words.as_bytes()).is_some();
    assert!(has("Bearer") && !has("abcdefghij"));
}

#[test]
fn two_servers_and_several_records_lose_nothing_and_see_each_other() {
    let project = Project::with_source();
    project.write("flakesight.toml", KEEP_ALL);
    let mut clients = [Client::start(&project), Client::start(&project)];
    let record = |minute: u32| {
        let name = format!("ci/{minute}.out");
        project.write(&name, report(minute, RETRIED, PASS));
        project.command(&["record", &name, "--commit", "c"]).stdout(Stdio::null()).spawn().unwrap()
    };
    let mut jobs: Vec<_> = (1..=12).map(record).collect();
    project.write("junit.xml", untimed_report(1, PASS, PASS));
    assert!(jobs.iter_mut().all(|job| job.wait().unwrap().success()));
    clients
        .iter_mut()
        .for_each(|client| client.wait_for_message("test_m.py", "failed 12 of 13 runs"));

    // With the folder there and no report changing, only the store can tell them.
    assert!(record(13).wait().unwrap().success());
    clients
        .iter_mut()
        .for_each(|client| client.wait_for_message("test_m.py", "failed 13 of 14 runs"));
    project.must("history forget --all");
    clients.iter_mut().for_each(Client::wait_for_none);
}

#[test]
fn deleting_the_folder_under_a_server_starts_afresh_and_says_so() {
    let project = with_history();
    let mut client = Client::start(&project);
    client.wait_for_message("test_m.py", "failed 1 of 2 runs");
    fs::rename(project.root.join(".flakesight"), project.root.join(".old")).unwrap();
    let warning = client.take(|message| message["method"] == "window/showMessage");
    assert!(text(&warning["params"]["message"]).contains("was deleted, and with it 1 report"));
    client.wait_for_hover("test_m.py", 0, 5, "no failure in 1 run");
    project.write("junit.xml", report(3, RETRIED, PASS));
    client.wait_for_message("test_m.py", "failed 1 of 2 runs");
    assert_eq!(project.verdict(), "flaky 1/2");
}

#[test]
fn a_server_reads_only_what_another_process_has_added() {
    let project = with_history();
    project.write("flakesight.toml", KEEP_ALL);
    let mut client = Client::start(&project);
    client.wait_for_message("test_m.py", "failed 1 of 2 runs");
    // Whoever read the first failure again would show it changed.
    let lock = fs::File::open(project.root.join(".flakesight/lock")).unwrap();
    lock.lock().unwrap();
    let store = rusqlite::Connection::open(project.root.join(STORE)).unwrap();
    store.execute("UPDATE signatures SET preview = 'read again'", []).unwrap();
    drop((store, lock));
    project.write("ci.out", report(3, PASS, PASS));
    project.must("record ci.out --commit c");
    client.wait_for_message("test_m.py", "failed 1 of 3 runs");
    assert!(text(&client.first("test_m.py")["message"]).contains("got 500"));
    assert!(project.run("check").stdout.contains("read again"));
}

#[test]
fn a_server_follows_a_store_that_is_put_back_from_a_copy() {
    let project = with_history();
    project.check("");
    let (copy, mut client) = (fs::read(project.root.join(STORE)).unwrap(), Client::start(&project));
    project.write("ci.out", report(3, RETRIED, PASS));
    project.must("record ci.out --commit c");
    client.wait_for_message("test_m.py", "failed 2 of 3 runs");
    project.write("copy.db", copy);
    let lock = fs::File::open(project.root.join(".flakesight/lock")).unwrap();
    lock.lock().unwrap();
    fs::rename(project.root.join("copy.db"), project.root.join(STORE)).unwrap();
    drop(lock);
    client.wait_for_message("test_m.py", "failed 1 of 2 runs");
    client.take(|message| message["method"] == "window/showMessage");
}

#[test]
fn a_run_that_is_recorded_into_a_damaged_store_is_in_the_new_one() {
    let project = with_history();
    let store = rusqlite::Connection::open(project.root.join(STORE)).unwrap();
    store.execute("UPDATE attempts SET status = 'other'", []).unwrap();
    drop(store);
    project.write("ci.out", report(3, RETRIED, PASS));
    assert!(project.must("record ci.out --commit c").starts_with("Recorded 1 report"));
    assert_eq!(project.verdict(), "flaky 1/2");
}

#[test]
fn a_damaged_store_is_set_aside_and_never_deleted() {
    let cut = |bytes: Vec<u8>| bytes[..bytes.len() / 2].to_vec();
    let garble = |mut bytes: Vec<u8>| {
        let at = memchr::memmem::find(&bytes, b"filejunit.xml").unwrap();
        bytes[at] = b'!';
        bytes
    };
    for damage in [|_| b"not a database, but long enough to have a header".to_vec(), cut, garble] {
        let project = with_history();
        let damaged = damage(fs::read(project.root.join(STORE)).unwrap());
        project.write(STORE, &damaged);
        assert_eq!(project.check(""), [".flakesight/history.db:1 warning history-unavailable"]);
        assert_eq!((project.check(""), project.verdict()), (vec![], "passing 0/1".to_owned()));
        let files = fs::read_dir(project.root.join(".flakesight"))
            .unwrap()
            .map(|entry| entry.unwrap().path());
        assert_eq!(files.filter(|path| fs::read(path).unwrap() == damaged).count(), 1);
    }
}

#[test]
fn each_command_that_sets_a_store_aside_says_so_once() {
    for line in [
        "tests",
        "show test_a",
        "record junit.xml",
        "record junit.xml --commit c",
        "history export other.json",
        "history import runs.json",
        "history forget test_a",
        "history forget --all",
    ] {
        let project = with_history();
        project.must("history export runs.json");
        project.write(STORE, "not a database, but long enough to have a header");
        let done = project.run(line);
        assert_eq!((done.code, done.stderr.matches("set aside").count()), (0, 1), "{line}");
    }
}

#[test]
fn a_store_from_a_newer_version_is_left_untouched() {
    let project = with_history();
    rusqlite::Connection::open(project.root.join(STORE))
        .unwrap()
        .pragma_update(None, "user_version", 99)
        .unwrap();
    let before = fs::read(project.root.join(STORE)).unwrap();
    assert_eq!(project.verdict(), "passing 0/1");
    assert!(project.run("tests").stderr.contains("newer flakesight"));
    project.run("record junit.xml").assert_refused(&["history.db", "version 99"]);
    assert!(before == fs::read(project.root.join(STORE)).unwrap());
}

#[cfg(unix)]
#[test]
fn a_link_out_of_the_workspace_is_not_written_through() {
    let (project, elsewhere) = (Project::with_source(), Project::empty());
    std::os::unix::fs::symlink(&elsewhere.root, project.root.join(".flakesight")).unwrap();
    project.write("junit.xml", report(1, RETRIED, PASS));
    assert_eq!(
        project.check(""),
        [".flakesight/history.db:1 warning history-unavailable", "test_m.py:1 warning flaky"]
    );
    assert_eq!(fs::read_dir(&elsewhere.root).unwrap().count(), 1);
}

#[cfg(unix)]
#[test]
fn a_read_only_workspace_keeps_nothing_but_its_history_is_read() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;

    let project = with_history();
    // Nothing is read-only to the superuser, and nobody else may be able to reach the binary.
    let binary = project.root.with_file_name("flakesight");
    fs::hard_link(env!("CARGO_BIN_EXE_flakesight"), &binary)
        .or_else(|_| {
            let copied = std::process::Command::new("cp")
                .arg(env!("CARGO_BIN_EXE_flakesight"))
                .arg(&binary)
                .status();
            copied.map(|status| assert!(status.success()))
        })
        .unwrap();
    let set = |path: &std::path::Path, mode| {
        fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap()
    };
    set(project.root.parent().unwrap(), 0o755);
    let set_all = |mode| {
        [".flakesight/lock", STORE, ".flakesight"]
            .iter()
            .for_each(|path| set(&project.root.join(path), mode))
    };
    set_all(0o555);
    let run = |line: &str| {
        let mut command = std::process::Command::new(&binary);
        if project.root.metadata().unwrap().uid() == 0 {
            command.uid(65534);
        }
        Done::from(command.args(line.split(' ')).current_dir(&project.root))
    };
    let (checked, recorded) = (run("check"), run("record junit.xml"));
    set_all(0o755);
    assert!(
        checked.stdout.contains("failed 1 of 2 runs") && checked.stdout.contains("1 finding"),
        "{}",
        checked.stdout
    );
    recorded.assert_refused(&["read-only"]);
    project.write("junit.xml", report(3, PASS, PASS));
    assert_eq!(project.verdict(), "flaky 1/2");
}

#[test]
fn the_cache_of_outlines_never_outlives_an_edit_and_survives_damage() {
    const CACHE: &str = ".flakesight/outlines.db";
    let project = Project::with_runs("r");
    let cached = || fs::read(project.root.join(CACHE)).unwrap();
    assert_eq!(project.check(""), ["test_m.py:1 warning flaky"]);
    let first = cached();
    assert_eq!(
        (project.check(""), cached()),
        (vec!["test_m.py:1 warning flaky".to_owned()], first.clone())
    );

    let at = memchr::memmem::find(&first, b"test_a").unwrap();
    let renamed = [&first[..at], b"test_x", &first[at + 6..]].concat();
    for damaged in [&renamed, &first[..first.len() / 2], b"no database"] {
        project.write(CACHE, damaged);
        assert_eq!(project.check(""), ["test_m.py:1 warning flaky"]);
        assert!(memchr::memmem::find(&cached(), b"test_a").is_some());
    }

    // Its length and its time stay.
    let file = fs::File::options().write(true).open(project.root.join("test_m.py")).unwrap();
    let time = file.metadata().unwrap().modified().unwrap();
    project.write("test_m.py", format!("\n{}", SOURCE.trim_end()));
    file.set_modified(time).unwrap();
    if cfg!(unix) {
        assert_eq!(project.check(""), ["test_m.py:2 warning flaky"]);
    }
}
