//! Real pytest beside a running server: `cargo test --test pytest`, with pytest on the PATH.

#[allow(dead_code, unused_imports, reason = "the other tests use the rest")]
#[path = "binary/support/mod.rs"]
mod support;

use std::process::Command;

use support::{Client, Project};

/// `test_b` always fails, so that its diagnostic shows how many runs the server has taken in.
fn source(condition: &str) -> String {
    format!("import os\ndef test_a():\n    assert {condition}\ndef test_b():\n    assert False\n")
}

const B_BROKEN: &str = "test_m.py:4 hint broken";

/// pytest refuses a folder with brackets in its name.
fn project() -> Project {
    Project::in_folder("my shop")
}

fn pytest(project: &Project, luck: &str) {
    let mut command = Command::new("pytest");
    let done =
        command.arg("--junitxml=junit.xml").env("LUCK", luck).current_dir(&project.root).output();
    assert_eq!(done.expect("pytest is on the PATH").status.code(), Some(1));
}

/// Ends once the server has taken in the run, which is the `number`th that it has seen.
fn watched(project: &Project, client: &mut Client, luck: &str, number: usize) {
    pytest(project, luck);
    client.wait_for_hover("test_m.py", 3, 5, &format!("failed {number} of {number} run"));
}

#[test]
fn fail_edit_fail_edit_pass_leaves_no_diagnostic() {
    let project = project();
    let mut client = Client::start(&project);
    for (number, condition) in (1..).zip(["1 == 2", "1 == 33", "1 == 1"]) {
        project.write("test_m.py", source(condition));
        watched(&project, &mut client, "", number);
    }
    client.wait_for(&[B_BROKEN]);
    drop(client);
    Client::start(&project).wait_for(&[B_BROKEN]);
    assert_eq!(project.verdict(), "fixed 2/3");
}

#[test]
fn fail_and_pass_with_no_edit_is_flaky() {
    let project = project();
    project.write("test_m.py", source("os.environ['LUCK']"));
    let mut client = Client::start(&project);
    watched(&project, &mut client, "", 1);
    watched(&project, &mut client, "good", 2);
    client.wait_for(&["test_m.py:2 warning flaky", B_BROKEN]);
    drop(client);
    Client::start(&project).wait_for(&["test_m.py:2 warning flaky", B_BROKEN]);
}

#[test]
fn an_edit_while_the_editor_was_closed_is_never_taken_for_a_flake() {
    let project = project();
    project.write("test_m.py", source("1 == 2"));
    pytest(&project, "");
    project.write("test_m.py", source("1 == 1 or 2"));
    let mut client = Client::start(&project);
    client.wait_for_hover("test_m.py", 3, 5, "failed 1 of 1 run");
    watched(&project, &mut client, "", 2);
    client.wait_for(&[B_BROKEN]);
    assert_eq!(project.verdict(), "fixed 1/2");
}
