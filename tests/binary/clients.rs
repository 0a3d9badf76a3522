//! What editors send that the protocol allows, or will allow, and the server must take.

use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use crate::support::{Client, PASS, Project, RETRIED, SOURCE, report, text};

fn uri(project: &Project, path: &str) -> Url {
    Url::from_file_path(project.root.join(path)).unwrap()
}

fn folders(client: &mut Client) -> Value {
    client.request("flakesight/overview", json!({}))["result"]["folders"].take()
}

#[test]
fn settings_that_say_nothing_of_flakesight_leave_the_initial_ones() {
    let project = Project::with_runs("r");
    let severity = |level| json!({"severity": {"flaky": level}});
    for options in [severity("hint"), json!({"settings": severity("hint")})] {
        let mut client = Client::start_with(&project, json!({"initializationOptions": options}));
        for nothing in [json!({}), Value::Null, json!([]), json!({"python": {"venv": "x"}})] {
            client.wait_for(&["test_m.py:1 hint flaky"]);
            client.notify("workspace/didChangeConfiguration", json!({"settings": nothing}));
            assert_eq!(folders(&mut client)[0]["settings"], severity("hint"), "after {nothing}");
        }
        client.notify("workspace/didChangeConfiguration", json!({"settings": severity("error")}));
        client.wait_for(&["test_m.py:1 error flaky"]);
    }
}

#[test]
fn a_client_that_has_no_section_to_give_keeps_its_initial_settings() {
    let project = Project::with_runs("r");
    let settings = json!({"severity": {"flaky": "hint"}});
    let params = json!({"initializationOptions": {"settings": settings}, "capabilities": {"workspace": {"configuration": true}}});
    let mut client = Client::start_with(&project, params);
    let mut answer = |section: Value, expected: &str| {
        let asked = client.take(|message| message["method"] == "workspace/configuration");
        client.send(json!({"id": asked["id"], "result": [section]}));
        client.wait_for(&[expected]);
        client.notify("workspace/didChangeConfiguration", json!({"settings": {}}));
    };
    answer(json!({"severity": {"flaky": "error"}}), "test_m.py:1 error flaky");
    answer(Value::Null, "test_m.py:1 hint flaky");
    answer(json!({}), "test_m.py:1 warning flaky");
    client.take(|message| message["method"] == "workspace/configuration");
}

#[test]
fn values_from_a_later_protocol_do_not_fail_the_start() {
    let project = Project::with_runs("r");
    let capabilities = json!({
        "textDocument": {"hover": {"contentFormat": ["asciidoc", "markdown"]}, "foldingRange": 7},
        "workspace": {"workspaceEdit": {"resourceOperations": ["copy"], "failureHandling": "retry"}},
    });
    let mut client = Client::start_with(
        &project,
        json!({"capabilities": capabilities, "trace": "compact", "clientInfo": {}}),
    );
    client.wait_for(&["test_m.py:1 warning flaky"]);
    assert!(client.hover("test_m.py", 0, 5).starts_with("**Flaky**"));
}

#[test]
fn an_editor_on_a_subfolder_has_the_history_of_the_commands() {
    let project = Project::empty();
    project.write("app [1]/test_m.py", SOURCE);
    project.write("lib/util.py", "");
    project.write("junit.xml", report(1, RETRIED, PASS));
    project.must("check");
    project.write("junit.xml", report(2, PASS, PASS));
    let [app, lib] =
        ["app [1]", "lib"].map(|name| json!({"name": name, "uri": uri(&project, name)}));
    let mut client = Client::start_with(&project, json!({"workspaceFolders": [app, lib]}));
    client.wait_for(&["app [1]/test_m.py:1 warning flaky"]);
    let shared = folders(&mut client);
    assert_eq!(
        (&shared[0]["runs"], &shared[0]["openedAs"], &shared[1]),
        (&json!(2), &json!([app["uri"], lib["uri"]]), &Value::Null)
    );
    assert!(!project.root.join("app [1]/.flakesight").exists());

    // The user means a path from the folder that they opened.
    project.write("app [1]/out/1.xml", report(3, PASS, RETRIED));
    client.notify("workspace/didChangeConfiguration", json!({"settings": {"reports": ["./out"]}}));
    client.wait_for_hover("app [1]/test_m.py", 4, 5, "Flaky");

    let mut close = |folder: &Value| {
        client.notify(
            "workspace/didChangeWorkspaceFolders",
            json!({"event": {"added": [], "removed": [folder]}}),
        );
        folders(&mut client)
    };
    assert_eq!(close(&lib)[0]["openedAs"], json!([app["uri"]]));
    assert_eq!(close(&app), json!([]));
}

#[test]
fn a_history_or_a_register_in_the_opened_subfolder_is_not_passed_over_in_silence() {
    for command in ["check", "register add test_a --owner me"] {
        let project = Project::empty();
        project.write("app/test_m.py", SOURCE);
        project.write("app/junit.xml", report(1, RETRIED, PASS));
        project.must(&format!("{command} --root app"));
        if project.root.join("app/quarantine.json").exists() {
            std::fs::remove_dir_all(project.root.join("app/.flakesight")).unwrap();
        }
        let mut client = Client::start_with(&project, json!({"rootUri": uri(&project, "app")}));
        let told = client.take(|message| message["method"] == "window/showMessage");
        assert!(
            text(&told["params"]["message"]).contains("put an empty flakesight.toml in it"),
            "{told}"
        );
    }
}
