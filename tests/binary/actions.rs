//! Code actions, completion, definitions and lenses, through the protocol.

use serde_json::{Value, json};

use crate::support::{Client, FAIL, Project, RETRIED, items, register, text};

const REGISTER: &str = "quarantine.json";

pub fn capable(project: &Project) -> Client {
    let actions =
        json!({"codeAction": {"codeActionLiteralSupport": {"codeActionKind": {"valueSet": []}}}});
    let workspace =
        json!({"workspaceEdit": {"documentChanges": true, "resourceOperations": ["create"]}});
    Client::start_with(
        project,
        json!({"capabilities": {"textDocument": actions, "workspace": workspace}}),
    )
}

pub fn editing(actions: &Value) -> Vec<&Value> {
    items(actions).filter(|action| action["edit"].is_object()).collect()
}

/// Of the actions that edit.
pub fn titles(actions: &Value) -> Vec<&str> {
    editing(actions)
        .into_iter()
        .map(|action| text(&action["title"]).split(" until ").next().unwrap())
        .collect()
}

/// `before`, which must be ASCII, with the edits that `edit` has for its one file.
pub fn applied(before: &str, edit: &Value) -> String {
    let edits = match edit["changes"].as_object() {
        Some(files) => files.values().next().unwrap(),
        None => &items(&edit["documentChanges"]).last().unwrap()["edits"],
    };
    let offset = |at: &Value| {
        let lines = before.split_inclusive('\n').take(at["line"].as_u64().unwrap() as usize);
        lines.map(str::len).sum::<usize>() + at["character"].as_u64().unwrap() as usize
    };
    let mut edits: Vec<&Value> = items(edits).collect();
    edits.sort_by_key(|edit| offset(&edit["range"]["start"]));
    edits.into_iter().rfold(before.to_owned(), |mut after, edit| {
        after.replace_range(
            offset(&edit["range"]["start"])..offset(&edit["range"]["end"]),
            text(&edit["newText"]),
        );
        after
    })
}

#[test]
fn quarantining_makes_the_file_and_reminds_of_saving_it() {
    let project = Project::with_runs("r");
    let mut client = capable(&project);
    client.wait_for(&["test_m.py:1 warning flaky"]);
    assert_eq!(client.actions("test_m.py", 4), json!([]));
    let actions = client.actions("test_m.py", 0);
    assert_eq!(titles(&actions), ["Quarantine \"test_m::test_a\" for 14 days, owned by \"dev\""]);
    let actions = editing(&actions);
    assert_eq!(actions[0]["diagnostics"][0]["code"], "flaky");
    assert_eq!(actions[0]["edit"]["documentChanges"][0]["kind"], "create");

    let written = applied("", &actions[0]["edit"]);
    let known = &project.json("show test_a")["tests"][0]["signatures"][0]["id"];
    let entry = serde_json::from_str::<Value>(&written).unwrap()["quarantines"][0].take();
    assert_eq!(entry["signatures"], json!([known]));
    client.open(REGISTER, &written);
    client.wait_for(&["test_m.py:1 hint quarantined"]);
    client.request("workspace/executeCommand", actions[0]["command"].clone());
    let told = client.take(|message| message["method"] == "window/showMessage");
    assert!(text(&told["params"]["message"]).contains("quarantine.json has changed. Save it"));
    assert_eq!(
        titles(&client.actions("test_m.py", 0)),
        ["Remove the quarantine of \"test_m::test_a\""]
    );
    assert!(!project.root.join(REGISTER).exists());
}

#[test]
fn a_client_without_literals_gets_commands_and_one_that_cannot_edit_gets_no_edit() {
    let project = Project::with_runs("r");
    let mut client = Client::start(&project);
    client.wait_for(&["test_m.py:1 warning flaky"]);
    let actions = client.actions("test_m.py", 0);
    let commands: Vec<&str> = items(&actions).map(|action| text(&action["command"])).collect();
    assert_eq!(commands[2..], ["flakesight.start", "flakesight.openEvidence", "flakesight.forget"]);

    let mut client =
        Client::start_with(&project, json!({"capabilities": {"workspace": {"applyEdit": true}}}));
    client.wait_for(&["test_m.py:1 warning flaky"]);
    let command = client.actions("test_m.py", 0)[3].take();
    client.request("workspace/executeCommand", command);
    let asked = client.take(|message| message["method"] == "workspace/applyEdit");
    client.send(json!({"id": asked["id"], "result": {"applied": true}}));
    client.take(|message| message["method"] == "window/showMessage");
    project.write(REGISTER, applied("", &asked["params"]["edit"]));
    client.wait_for(&["test_m.py:1 hint quarantined"]);
    let refused = client.request(
        "workspace/executeCommand",
        json!({"command": "flakesight.apply", "arguments": [1]}),
    );
    assert_eq!(refused["error"]["code"], -32602);
}

#[test]
fn the_members_of_a_family_are_quarantined_one_by_one_or_together() {
    let project = Project::with_runs("");
    let case = |id, result| {
        format!("<testcase classname='test_m' name='test_a[{id}]'>{result}</testcase>")
    };
    project.write(
        "junit.xml",
        format!(
            "<testsuite name='s'>{}{}{}</testsuite>",
            case(1, RETRIED),
            case(2, ""),
            case(3, RETRIED)
        ),
    );
    let mut client = capable(&project);
    client.wait_for(&["test_m.py:1 warning flaky"]);
    let actions = client.actions("test_m.py", 0);
    assert!(titles(&actions).len() == 3 && titles(&actions)[2].starts_with("Quarantine all 2"));
    client.open(REGISTER, &applied("", &editing(&actions)[2]["edit"]));
    client.wait_for(&["test_m.py:1 hint quarantined"]);
}

#[test]
fn each_quick_fix_ends_its_finding() {
    let project = Project::with_runs("pppppppppr");
    let sound = |changes: Value| register(changes).replace("\": 3", "\": 29");
    let mut client = capable(&project);
    client.wait_for(&["test_m.py:1 warning flaky"]);
    for (before, code, title) in [
        (
            sound(json!({"expiresOn": "2020-01-01", "since": "2019-01-01"})),
            "quarantine-expired",
            "Renew this quarantine",
        ),
        (
            sound(json!({"suite": "api"})),
            "unknown-test",
            "Change to \"test_m::test_a\" in the suite \"s\"",
        ),
        (sound(json!({"testId": "test_a"})), "unknown-test", "Change to \"test_m::test_a\""),
        (register(json!({})), "weak-recovery", "Require 300 passes"),
        (sound(json!({"reasons": "x"})), "invalid-record", "Change to \"reason\""),
    ] {
        client.open(REGISTER, &before);
        let line = client.wait_for_code(REGISTER, code);
        let actions = client.actions(REGISTER, line);
        assert_eq!(
            (titles(&actions)[0], &actions[0]["diagnostics"][0]["code"]),
            (title, &json!(code))
        );
        client.open(REGISTER, &applied(&before, &actions[0]["edit"]));
        client.wait_for(&["test_m.py:1 hint quarantined"]);
    }
}

#[test]
fn an_entry_completes_and_leads_to_its_test() {
    let project = Project::with_runs("");
    project.write("junit.xml", crate::support::report(1, "", FAIL));
    project.write("CODEOWNERS", "* @all\n/web/ @org/web\n");
    let mut client = capable(&project);
    client.wait_for_hover("test_m.py", 4, 5, "failed 1 of 1");
    let mut complete = |entry: &str| {
        let marked = format!(r#"{{"schemaVersion": "2", "quarantines": [{entry}]}}"#);
        client.open(REGISTER, &marked.replace('|', ""));
        let at = client.position(REGISTER, 0, marked.find('|').unwrap() as u32);
        let listed =
            client.request("textDocument/completion", at.clone())["result"]["items"].take();
        (listed, client.request("textDocument/definition", at)["result"].take())
    };
    let labels = |listed: &Value| {
        items(listed).map(|item| text(&item["label"]).to_owned()).collect::<Vec<_>>()
    };
    assert_eq!(labels(&complete(r#"{"suite": "|"}"#).0), ["s"]);
    assert_eq!(labels(&complete(r#"{"owner": |"#).0), ["@all", "@org/web", "dev"]);
    let (listed, _) = complete(r#"{"suite": "", "testId": "TEST|"}"#);
    assert_eq!(labels(&listed), ["test_m::test_b", "test_m::test_a"]);
    assert_eq!(listed[0]["textEdit"]["newText"], "\"test_m::test_b\"");
    assert_eq!(listed[0]["additionalTextEdits"][0]["newText"], "\"s\"");

    let (_, found) = complete(r#"{"suite": "s", "testId": "test_m::test_b|"}"#);
    assert!(text(&found[0]["uri"]).ends_with("/test_m.py"));
    assert_eq!(found[0]["range"]["start"], json!({"line": 4, "character": 4}));
}

#[test]
fn a_lens_sums_up_and_shows_the_evidence_without_a_live_link() {
    let project = Project::with_runs("p");
    project.write(
        "junit.xml",
        crate::support::report(1, "<flakyFailure message='[x](command:y)'/>", ""),
    );
    let mut client = Client::start_with(
        &project,
        json!({"capabilities": {"workspace": {"codeLens": {"refreshSupport": true}}}}),
    );
    let lens = |client: &mut Client, path: &str| {
        let document = json!({"textDocument": {"uri": client.uri(path)}});
        client.request("textDocument/codeLens", document)["result"][0]["command"].take()
    };
    let is_refresh = |message: &Value| message["method"] == "workspace/codeLens/refresh";
    client.take(is_refresh);
    let command = lens(&mut client, "test_m.py");
    assert_eq!(command["title"], "Flaky · failed 1 of 2 runs");
    client.request("workspace/executeCommand", command);
    let shown = client.take(|message| message["method"] == "window/showMessage");
    assert!(text(&shown["params"]["message"]).contains("[x] (command:y)"));

    client.open(REGISTER, &register(json!({})));
    client.take(is_refresh);
    for path in ["test_m.py", REGISTER] {
        assert!(
            text(&lens(&mut client, path)["title"])
                .ends_with("days left · 0 of 3 passes to recover")
        );
    }
}

#[test]
fn thousands_of_entries_that_match_no_test_each_get_a_diagnostic_and_a_fix() {
    let project = Project::empty();
    let id = |number: usize| format!("test_updates_the_order_{number}_again");
    let cases =
        (0..10_000).map(|number| format!("<testcase classname='m' name='{}'/>", id(number)));
    project.write(
        "junit.xml",
        format!("<testsuite name='s'>{}</testsuite>", String::from_iter(cases)),
    );
    let mut all: Value = serde_json::from_str(&register(json!({}))).unwrap();
    let entry = |number| {
        let mut entry = all["quarantines"][0].clone();
        entry["testId"] = json!(format!("m::{}x", id(number)));
        entry
    };
    all["quarantines"] = (0..5000).map(entry).collect();
    project.write(REGISTER, format!("{all:#}"));

    let mut client = capable(&project);
    client.wait_for_code(REGISTER, "unknown-test");
    let list = client.diagnostics[REGISTER].1.clone();
    assert_eq!(items(&list).filter(|one| one["code"] == "unknown-test").count(), 5000);
    let suggests = |one: &&Value| text(&one["message"]).contains("did you mean");
    assert_eq!(items(&list).filter(suggests).count(), 20);
    let last = list[4999]["range"]["start"]["line"].as_u64().unwrap() as u32;
    let actions = client.actions(REGISTER, last);
    assert_eq!(actions[0]["title"], format!("Change to \"m::{}\"", id(4999)));
}

#[test]
fn an_edit_names_the_version_of_the_text_that_it_was_made_for() {
    let project = Project::with_runs("r");
    let empty = r#"{"schemaVersion": "2", "quarantines": []}"#;
    project.write(REGISTER, empty);
    let mut client = capable(&project);
    client.wait_for(&["test_m.py:1 warning flaky"]);
    let version = |client: &mut Client| {
        let actions = client.actions("test_m.py", 0);
        editing(&actions)[0]["edit"]["documentChanges"][0]["textDocument"].get("version").cloned()
    };
    assert_eq!(version(&mut client), Some(Value::Null));
    client.open(REGISTER, empty);
    assert_eq!(version(&mut client), Some(json!(1)));
    client.insert(REGISTER, 0, 1, " ");
    assert_eq!(version(&mut client), Some(json!(2)));
    client.close(REGISTER);
    assert_eq!(version(&mut client), Some(Value::Null));
}

#[test]
fn a_register_that_cannot_be_edited_says_so_in_place_of_the_quarantine() {
    let project = Project::with_runs("r");
    project.write(REGISTER, "{\"schemaVersion\": \"2\"\n \"quarantines\": []}");
    let mut client = capable(&project);
    client.wait_for_code("test_m.py", "flaky");
    let actions = client.actions("test_m.py", 0);
    assert_eq!(titles(&actions), [""; 0]);
    let is_reason = |action: &&Value| {
        text(&action["title"]).starts_with("To quarantine it, first mend quarantine.json:")
    };
    client.request(
        "workspace/executeCommand",
        items(&actions).find(is_reason).unwrap()["command"].clone(),
    );
    let told = client.take(|message| message["method"] == "window/showMessage");
    assert!(text(&told["params"]["message"]).contains("quarantine.json:"), "{told}");
}

#[test]
fn renewing_a_recovered_entry_counts_its_passes_anew_with_or_without_since() {
    let project = Project::with_runs("rppp");
    let mut client = capable(&project);
    for changes in [json!({}), json!({"since": "2019-01-01"})] {
        let before = register(changes);
        client.open(REGISTER, &before);
        client.wait_for_hover("test_m.py", 0, 5, "ecovered");
        let line = client.wait_for_code(REGISTER, "quarantine-recovered");
        let actions = client.actions(REGISTER, line);
        let renew = items(&actions).find(|it| text(&it["title"]).starts_with("Renew")).unwrap();
        client.open(REGISTER, &applied(&before, &renew["edit"]));
        client.wait_for_hover("test_m.py", 0, 5, "0 of 3 passes");
    }
}
