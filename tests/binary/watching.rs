//! The server follows the disk, with no help from the client.

use std::fs;
use std::io::Write;

use serde_json::json;

use crate::support::*;

const A_FLAKY: &str = "test_m.py:1 warning flaky";
const B_FLAKY: &str = "test_m.py:5 warning flaky";

/// A server that has finished its first scan, so that only the watcher can bring it news.
fn watching(project: &Project) -> Client {
    project.write(
        "flakesight.toml",
        format!(
            "marker = 1\n{}",
            fs::read_to_string(project.root.join("flakesight.toml")).unwrap_or_default()
        ),
    );
    let mut client = Client::start(project);
    client.wait_for_message("flakesight.toml", "marker");
    project.write("flakesight.toml", project.read("flakesight.toml").replace("marker = 1\n", ""));
    client.wait_for_none();
    client
}

#[test]
fn a_report_in_a_folder_that_did_not_exist() {
    let project = Project::with_source();
    let mut client = watching(&project);
    project.write("build/deep/test-results/unit/a.xml", report(1, RETRIED, PASS));
    client.wait_for(&[A_FLAKY]);
}

#[test]
fn a_report_folder_deleted_and_made_again() {
    let project = Project::with_source();
    let mut client = watching(&project);
    for round in 0..10 {
        project.write(format!("reports/unit/{round}.xml"), report(1, RETRIED, PASS));
        client.wait_for(&[A_FLAKY]);
        // With no pause, the folder is back before the server has seen it go.
        fs::remove_dir_all(project.root.join("reports")).unwrap();
        project.write(format!("reports/unit/{round}-b.xml"), report(2, PASS, RETRIED));
        client.wait_for(&[B_FLAKY]);
        project.write(format!("reports/unit/{round}-c.xml"), report(3, RETRIED, PASS));
        client.wait_for(&[A_FLAKY, B_FLAKY]);
        fs::remove_dir_all(project.root.join("reports")).unwrap();
        client.wait_for_none();
    }
}

#[test]
fn a_folder_moved_in_and_out() {
    let (project, elsewhere) = (Project::with_source(), Project::empty());
    let mut client = watching(&project);
    elsewhere.write("run/a.xml", report(1, RETRIED, PASS));
    fs::rename(elsewhere.root.join("run"), project.root.join("reports")).unwrap();
    client.wait_for(&[A_FLAKY]);
    fs::rename(project.root.join("reports"), elsewhere.root.join("run")).unwrap();
    client.wait_for_none();
}

#[test]
fn a_half_written_report_leaves_earlier_evidence_standing() {
    let project = Project::with_source();
    let mut client = watching(&project);
    project.write("junit.xml", report(1, RETRIED, PASS));
    client.wait_for(&[A_FLAKY]);

    let mut file = fs::File::create(project.root.join("junit.xml")).unwrap();
    client.wait_for(&["junit.xml:1 information report-refused", A_FLAKY]);
    let next = report(2, PASS, RETRIED);
    let (start, rest) = next.split_at(next.find("test_b").unwrap());
    file.write_all(start.as_bytes()).unwrap();
    client.wait_for(&["junit.xml:3 information report-refused", A_FLAKY]);
    file.write_all(rest.as_bytes()).unwrap();
    client.wait_for(&[A_FLAKY, B_FLAKY]);
}

#[test]
fn a_bad_report_does_not_hide_the_good_ones() {
    let project = Project::with_source();
    project.write("reports/a.xml", "\n<!DOCTYPE testsuite><testsuite/>");
    project.write("reports/b.xml", report(1, RETRIED, PASS));
    project.write("reports/coverage.xml", "<coverage/>");
    let mut client = Client::start(&project);
    client.wait_for(&["reports/a.xml:2 warning report-refused", A_FLAKY]);
    project.write("reports/a.xml", report(2, PASS, PASS));
    client.wait_for(&[A_FLAKY]);
}

#[test]
fn every_kind_of_file_may_be_saved_by_rename() {
    let project = Project::with_source();
    let mut client = watching(&project);
    let save = |path: &str, text: &str| {
        project.write("next.tmp", text);
        fs::rename(project.root.join("next.tmp"), project.root.join(path)).unwrap();
    };
    save("junit.xml", &report(1, RETRIED, PASS));
    client.wait_for(&[A_FLAKY]);
    for blank_lines in 1..3 {
        save("test_m.py", &format!("{}{SOURCE}", "\n".repeat(blank_lines)));
        client.wait_for(&[format!("test_m.py:{} warning flaky", blank_lines + 1)]);
    }
    save("flakesight.toml", "severity.flaky = 'error'");
    client.wait_for(&["test_m.py:3 error flaky"]);
    save("quarantine.json", &register(json!({})));
    client.wait_for(&["test_m.py:3 hint quarantined"]);
    save("quarantine.json", &register(json!({"expiresOn": "2020-01-01"})));
    client.wait_for(&["quarantine.json:5 error quarantine-expired", "test_m.py:3 error flaky"]);
}

#[test]
fn a_burst_of_reports_ends_where_a_fresh_start_does() {
    let project = Project::with_source();
    let mut client = watching(&project);
    for run in 0..1200 {
        project.write(
            format!("reports/run-{}/{run}.xml", run / 20),
            report(run, if run % 4 == 0 { RETRIED } else { PASS }, FAIL),
        );
    }
    client.wait_for_message("test_m.py", "failed 125 of 500 runs");
    client.wait_for(&project.check(""));
}

#[test]
fn configured_places_are_watched_before_they_exist() {
    let project = Project::with_source();
    project.write("flakesight.toml", "reports = ['out/*/r.junit']");
    let mut client = watching(&project);
    project.write("out/a/r.junit", report(1, RETRIED, PASS));
    client.wait_for(&[A_FLAKY]);
    project.write("out/a/r.junit", report(2, PASS, RETRIED));
    client.wait_for(&[A_FLAKY, B_FLAKY]);
}

#[test]
fn polling_finds_reports_without_events() {
    let project = Project::with_source();
    project.write("flakesight.toml", "poll = true");
    let mut client = watching(&project);
    project.write("reports/a.xml", report(1, RETRIED, PASS));
    client.wait_for(&[A_FLAKY]);
}

#[test]
fn the_server_takes_the_state_of_the_tree_at_each_run_and_a_restart_keeps_it() {
    let project = Project::with_source();
    project.write_earlier(".env", "", 600);
    project.write("junit.xml", recent_report(500, FAIL, RETRIED));
    let mut client = Client::start(&project);
    client.wait_for(&[B_FLAKY]);

    project.write("junit.xml", recent_report(400, FAIL, PASS));
    client.wait_for(&["test_m.py:1 hint broken", B_FLAKY]);
    project.write_earlier(".env", "", 300);
    project.write("junit.xml", recent_report(200, PASS, PASS));
    client.wait_for(&[B_FLAKY]);
    assert!(client.hover("test_m.py", 0, 5).starts_with("**Fixed** · failed 2 of 3 runs"));
    // Deleting a file is an edit too.
    project.remove(".env");
    project.write("junit.xml", recent_report(150, FAIL, PASS));
    client.wait_for_message("test_m.py", "1 of 4 runs");
    client.wait_for(&[B_FLAKY]);
    project.write("junit.xml", recent_report(100, PASS, PASS));
    client.wait_for(&[A_FLAKY, B_FLAKY]);

    drop(client);
    Client::start(&project).wait_for_message(
        "test_m.py",
        "3 of 5 runs (60%; likely 23–88%). It failed and passed with no edit between.",
    );
}

#[test]
fn without_history_an_overwritten_report_is_gone() {
    let project = Project::with_source();
    project.write("junit.xml", report(1, RETRIED, PASS));
    let mut client =
        Client::start_with(&project, json!({"initializationOptions": {"history": false}}));
    client.wait_for(&[A_FLAKY]);
    project.write("junit.xml", report(2, PASS, RETRIED));
    client.wait_for(&[B_FLAKY]);
}

#[test]
fn a_retry_in_a_family_never_shows_a_lesser_finding_first() {
    let project = Project::with_runs("");
    let run = |minute: u32, id: u32, result: &str| {
        let case = format!("name='test_a[{id}]'>{result}");
        project.write(
            format!("reports/{minute}.xml"),
            report(minute, "", PASS).replace("name='test_a'>", &case),
        );
    };
    (1..=2).for_each(|minute| run(minute, 1, FAIL));
    let mut client = Client::start(&project);
    client.wait_for(&["test_m.py:1 warning broken"]);
    run(3, 2, RETRIED);
    client.wait_for_message("test_m.py", "more test");
    assert_eq!((&client.first("test_m.py")["code"], client.published), (&json!("broken"), 2));
}

#[test]
fn hovers_and_edits_are_answered_while_a_scan_waits_for_the_store() {
    let project = Project::with_runs("r");
    let mut client = Client::start(&project);
    client.wait_for(&[A_FLAKY]);
    let lock = fs::File::open(project.root.join(".flakesight/lock")).unwrap();
    lock.lock().unwrap();
    project.write("reports/new.xml", report(1, PASS, RETRIED));
    client.open("test_m.py", &format!("\n{SOURCE}"));
    client.wait_for(&["test_m.py:2 warning flaky"]);
    assert!(client.hover("test_m.py", 1, 5).contains("failed 1 of 1"));
    drop(lock);
    client.wait_for(&["test_m.py:2 warning flaky", "test_m.py:6 warning flaky"]);
}

/// The server has the project as its working folder, so the system never says that it is gone.
#[cfg(unix)]
#[test]
fn a_project_that_is_deleted_and_cloned_again_is_followed() {
    let project = Project::with_source();
    let mut client = watching(&project);
    for (round, waits) in [(1, true), (2, false), (3, true)] {
        project.write("reports/a.xml", report(round, RETRIED, PASS));
        client.wait_for(&[A_FLAKY]);
        while fs::remove_dir_all(&project.root).is_err() {}
        if waits {
            client.wait_for_none();
        }
        project.write("test_m.py", SOURCE);
        project.write("junit.xml", report(round, PASS, RETRIED));
        client.wait_for(&[B_FLAKY]);
        project.remove("junit.xml");
    }
    client.others.retain(|message| message["method"] != "window/showMessage");
}

#[test]
fn an_edit_of_any_file_in_any_folder_parts_two_runs() {
    let project = Project::with_source();
    project.write_earlier("data/deep/prices.csv", "1", 600);
    project.write("junit.xml", recent_report(500, FAIL, RETRIED));
    let mut client = Client::start(&project);
    client.wait_for(&[B_FLAKY]);
    for (round, path) in [(1, "data/deep/prices.csv"), (2, "data/new/stock.csv")] {
        project.write_earlier(path, "2", 400);
        project
            .write("junit.xml", recent_report(300 - round, [PASS, FAIL][round as usize - 1], PASS));
        client.wait_for_message("test_m.py", &format!("test_b failed 1 of {} runs", round + 1));
        client.wait_for(&[B_FLAKY]);
    }
}

#[cfg(unix)]
#[test]
fn a_report_folder_that_is_a_link_is_followed() {
    let project = Project::with_source();
    project.write("elsewhere/x.txt", "");
    std::os::unix::fs::symlink("elsewhere", project.root.join("reports")).unwrap();
    let mut client = watching(&project);
    project.write("elsewhere/1.xml", report(1, RETRIED, PASS));
    client.wait_for(&[A_FLAKY]);
    project.remove("elsewhere");
    client.wait_for_none();
    project.write("elsewhere/2.xml", report(2, PASS, RETRIED));
    client.wait_for_code("test_m.py", "flaky");
}

#[cfg(unix)]
#[test]
fn a_report_and_a_register_that_are_links_are_followed_to_their_targets() {
    let project = Project::with_source();
    project.write("ci/list.json", register(json!({"recovery": {"requiredPasses": 9}})));
    let mut client = watching(&project);
    for (link, target) in [("junit.xml", "ci/last.xml"), ("quarantine.json", "ci/list.json")] {
        std::os::unix::fs::symlink(target, project.root.join(link)).unwrap();
    }
    client.wait_for_code("junit.xml", "report-refused");
    project.write("ci/last.xml", report(1, RETRIED, PASS));
    client.wait_for(&["test_m.py:1 hint quarantined"]);
    project.write("ci/list.json", r#"{"schemaVersion": "2", "quarantines": []}"#);
    client.wait_for(&[A_FLAKY]);
}

#[test]
fn files_that_change_where_reports_and_sources_are_looked_for_count_at_once() {
    let project = Project::empty();
    project.write(".git/info/exclude", "");
    project.write("api/out.xml", report(1, RETRIED, PASS));
    let mut client = watching(&project);
    project.write("api/setup.cfg", "");
    client.wait_for_code("api/out.xml", "flaky");
    project.write("api/test_m.py", SOURCE);
    client.wait_for(&["api/test_m.py:1 warning flaky"]);
    project.write(".git/info/exclude", "test_m.py");
    client.wait_for_code("api/out.xml", "flaky");

    project.write("flakesight.toml", "reports = ['node_modules/.cache/*.xml']");
    client.wait_for_none();
    project.write("node_modules/.cache/a.xml", report(2, PASS, RETRIED));
    client.wait_for_code("node_modules/.cache/a.xml", "flaky");
}

/// The scan is for the second failure. By the time that it has the store, the fixed code has passed.
#[test]
fn a_fix_that_is_made_while_a_scan_waits_for_the_store_proves_no_flake() {
    let project = Project::with_source();
    project.write_earlier("cart.py", "broken", 600);
    project.write("junit.xml", recent_report(500, FAIL, RETRIED));
    let mut client = Client::start(&project);
    client.wait_for_message("test_m.py", "test_b failed 1 of 1");
    let [lock, queue] = ["lock", "queue"]
        .map(|name| fs::File::open(project.root.join(".flakesight").join(name)).unwrap());
    lock.lock().unwrap();
    project.write("junit.xml", recent_report(450, FAIL, PASS));
    while queue.try_lock().is_ok() {
        queue.unlock().unwrap();
        std::thread::yield_now();
    }
    project.write_earlier("cart.py", "fixed", 400);
    project.write("junit.xml", recent_report(300, PASS, PASS));
    drop(lock);
    client.wait_for_message("test_m.py", "test_b failed 1 of 2");
    assert_eq!(project.verdict(), "fixed 1/2");
}
