//! A repository whose settings try to run a program, or to reach outside it.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::must_run;
use crate::support::*;

const COMMANDS: [&str; 14] = [
    "check",
    "doctor",
    "tests --format html",
    "show test_a",
    "record junit.xml",
    "gate junit.xml --history",
    "register add test_a",
    "register renew test_a",
    "register validate --format text",
    "register export",
    "identity backfill",
    "identity split test_a",
    "history export runs.json",
    "history forget test_b",
];

/// Beside the project: what must be neither shown nor changed.
fn with_outside() -> Project {
    let project = Project::with_source();
    project.write("junit.xml", report(1, RETRIED, PASS));
    project.write("../outside/junit.xml", report(2, PASS, RETRIED).replace("test_b", "private"));
    project.write("../outside/q.json", register(json!({"owner": "private"})));
    project.write("../outside/config", "[user]\nname = private\n");
    project.write("../outside/owners", "* @private\n");
    project.write("../outside/settings", "private = 1\n");
    project.write("../outside/ignore", "*.py\n");
    project
}

/// Runs the server and every command.
#[track_caller]
fn check_stays_inside(project: &Project) {
    let outside = || {
        let files = fs::read_dir(project.root.with_file_name("outside")).unwrap().flatten();
        let mut files: Vec<_> = files.map(|it| (it.path(), fs::read(it.path()).unwrap())).collect();
        files.sort();
        files
    };
    let before = outside();
    let mut client = Client::start(project);
    client.wait_for_code("test_m.py", "flaky");
    let mut said = client.actions_at("test_m.py", 0, 5).to_string();
    said += &format!("{:?}", client.diagnostics);
    drop(client);
    for line in COMMANDS {
        let done = project.run(line);
        assert!(done.code <= 2, "{line}: {}", done.stderr);
        said += &(done.stdout + &done.stderr);
    }
    assert!(!said.contains("private"), "{said}");
    assert!(outside() == before);
}

#[test]
fn git_s_settings_and_hooks_run_nothing_and_name_no_file() {
    let project = with_outside();
    must_run(&project, "git", &["init", "--quiet"]);
    for path in ["trap", "git", ".git/hooks/post-index-change", ".git/hooks/reference-transaction"]
    {
        project.write(path, "#!/bin/sh\necho >> ../outside/ran\n");
        fs::set_permissions(project.root.join(path), fs::Permissions::from_mode(0o755)).unwrap();
    }
    let traps = "[core]\nfsmonitor = ./trap\npager = ./trap\nsshCommand = ./trap\naskPass = ./trap\n\
        excludesFile = ../outside/ignore\n[filter \"x\"]\nclean = ./trap\n[diff]\nexternal = ./trap\n\
        [credential]\nhelper = !./trap\n[user]\nname = $(./trap)\n[include]\npath = ../../outside/config\n";
    project.write(".git/config", project.read(".git/config") + traps);
    project.write(".gitattributes", "* filter=x\n");
    check_stays_inside(&project);
    assert!(project.read("quarantine.json").contains("$(./trap)"));

    // Git itself would have run it.
    must_run(&project, "git", &["add", "--force", "test_m.py"]);
    assert!(project.root.join("../outside/ran").exists());
}

#[test]
fn flakesight_s_settings_run_nothing_and_stay_inside() {
    let project = with_outside();
    let outside = project.root.with_file_name("outside").display().to_string();
    symlink("../outside", project.root.join("door")).unwrap();
    project.write("trap", "#!/bin/sh\necho >> ../outside/ran\n");
    for way in [
        "../outside",
        "a/../../outside",
        r"..\outside",
        &outside,
        "door",
        "do*r",
        "{..,a}/outside",
        "$(sh trap)",
    ] {
        project.write(
            "flakesight.toml",
            format!(
                "reports = ['junit.xml', '{way}', '{way}/*.xml']\nregister = '{way}/q.json'\n\
                 history = '{way}'\npath = 'sh trap'\ncommand = 'sh trap'\n"
            ),
        );
        check_stays_inside(&project);
    }
}

#[test]
fn no_file_is_read_or_written_through_a_link_that_leaves() {
    for (path, target) in [
        ("quarantine.json", "q.json"),
        ("flakesight.toml", "settings"),
        ("CODEOWNERS", "owners"),
        (".gitignore", "ignore"),
        ("reports/a.xml", "junit.xml"),
        (".flakesight/lock", "new"),
        (".flakesight/.gitignore", "new"),
        (".flakesight/history.db", "new"),
        (".flakesight/history.db-wal", "config"),
        (".flakesight/history.db-shm", "config"),
        (".flakesight/history.db-journal", "config"),
        (".flakesight/outlines.db", "config"),
    ] {
        let project = with_outside();
        let link = project.root.join(path);
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        symlink(project.root.with_file_name("outside").join(target), link).unwrap();
        check_stays_inside(&project);
    }
}
