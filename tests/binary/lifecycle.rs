//! The server survives what clients send, and ends when they do.

use serde_json::{Value, json};

use crate::support::*;

fn started(changes: Value) -> (Project, Client) {
    let project = Project::with_source();
    project.write("junit.xml", report(1, RETRIED, PASS));
    let mut client = Client::start_with(&project, changes);
    client.wait_for(&["test_m.py:1 warning flaky"]);
    (project, client)
}

#[test]
fn exit_after_shutdown_ends_with_0_while_stdin_is_open() {
    let (_project, mut client) = started(json!({}));
    // Sent together, with the `null` that tower-lsp would refuse.
    let shutdown = client.ask("shutdown", Value::Null);
    client.notify("exit", Value::Null);
    assert_eq!(client.answer(shutdown), json!({"jsonrpc": "2.0", "id": shutdown, "result": null}));
    assert_eq!(client.exit_code(), 0);
}

#[test]
fn exit_without_shutdown_ends_with_1() {
    let (_project, mut client) = started(json!({}));
    client.notify("exit", Value::Null);
    assert_eq!(client.exit_code(), 1);
}

#[test]
fn the_client_dying_ends_the_server_even_while_it_awaits_an_answer() {
    let (_project, mut client) =
        started(json!({"capabilities": {"workspace": {"configuration": true}}}));
    client.take(|message| message["method"] == "workspace/configuration");
    client.send_bytes(b"Content-Length: 100\r\n\r\n{\"cut\":");
    client.close_stdin();
    assert_eq!(client.exit_code(), 1);
}

#[cfg(target_os = "linux")]
#[test]
fn the_client_dying_ends_the_server_although_stdin_stays_open() {
    // Any process can stand in for the editor.
    let (_editor_s_project, editor) = started(json!({}));
    let (_project, mut client) = started(json!({"processId": editor.process_id()}));
    drop(editor);
    assert_eq!(client.exit_code(), 1);
}

#[test]
fn a_bad_frame_is_passed_over() {
    let (_project, mut client) = started(json!({}));
    client.send_frame(b"{not json");
    client.send_frame(b"[1, 2]");
    client.send_bytes(b"Content-Length: some\r\n\r\n\xff\xfe");
    assert!(client.hover("test_m.py", 0, 5).contains("Flaky"));
    assert_eq!(
        client.request("textDocument/hover", json!({"position": 1}))["error"]["code"],
        -32602
    );
    assert_eq!(client.request("no/such/method", json!({}))["error"]["code"], -32601);
}

#[test]
fn a_document_with_invalid_text_is_still_followed() {
    let (_project, mut client) = started(json!({}));
    let open = json!({"jsonrpc": "2.0", "method": "textDocument/didOpen", "params": {"textDocument":
        {"uri": client.uri("test_m.py"), "languageId": "python", "version": 1, "text": format!("# BAD\n{SOURCE}")}}});
    let open = open.to_string();
    let (before, after) = open.split_once("BAD").unwrap();
    client.send_frame(&[before.as_bytes(), b"\xff \\ud800", after.as_bytes()].concat());
    client.wait_for(&["test_m.py:2 warning flaky"]);
}

#[test]
fn unanswered_requests_hold_up_nothing_and_late_answers_count() {
    let (_project, mut client) =
        started(json!({"capabilities": {"workspace": {"configuration": true}}}));
    let mut questions = vec![client.take(|message| message["method"] == "workspace/configuration")];
    // tower-lsp runs four handlers at once, and stops reading after a hundred more messages.
    for _ in 0..150 {
        client.notify("workspace/didChangeConfiguration", json!({"settings": null}));
        questions.push(client.take(|message| message["method"] == "workspace/configuration"));
    }
    assert!(client.hover("test_m.py", 0, 5).contains("Flaky"));
    for question in questions {
        client.send(json!({"id": question["id"], "result": [{"severity": {"flaky": "error"}}]}));
    }
    client.wait_for(&["test_m.py:1 error flaky"]);
}

#[test]
fn cancelled_requests_are_each_answered_once() {
    let (_project, mut client) = started(json!({}));
    let ask = |_| {
        let id = client.ask("textDocument/hover", client.position("test_m.py", 0, 5));
        client.notify("$/cancelRequest", json!({"id": id}));
        id
    };
    for id in (0..300).map(ask).collect::<Vec<u64>>() {
        let answer = client.answer(id);
        assert!(answer["result"].is_object() || answer["error"]["code"] == -32800, "{answer}");
    }
    assert!(client.hover("test_m.py", 0, 5).contains("Flaky"));
}
