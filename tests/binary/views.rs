//! What the clients' lists and pages are made from, and the actions on a test's evidence.

use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use crate::support::{
    Client, FAIL, KEEP_ALL, PASS, Project, RETRIED, SOURCE, assert_only_in_code, items,
    recent_report, register, report, text,
};

const FLAKY: [&str; 1] = ["test_m.py:1 warning flaky"];

fn with_capabilities(project: &Project, capabilities: Value) -> Client {
    Client::start_with(project, json!({"capabilities": capabilities}))
}

fn folder(client: &mut Client) -> Value {
    client.request("flakesight/overview", json!({}))["result"]["folders"][0].take()
}

fn evidence(client: &mut Client, subject: &Value, format: &str) -> Value {
    let params = json!({"subject": subject, "format": format});
    client.request("flakesight/evidence", params)["result"]["content"].take()
}

/// The command of the action on `test_a` whose title begins with `words`.
fn command(client: &mut Client, words: &str) -> Value {
    let actions = client.actions_at("test_m.py", 0, 5);
    items(&actions).find(|one| text(&one["title"]).starts_with(words)).unwrap().clone()
}

#[test]
fn the_whole_overview_ranks_and_counts_as_the_triage_page_does() {
    let project = Project::with_source();
    for (minute, b) in [(1, RETRIED), (2, PASS), (3, PASS)] {
        project.write(format!("reports/{minute}.xml"), report(minute, RETRIED, b));
    }
    project.write("quarantine.json", register(json!({})));
    let mut client = with_capabilities(
        &project,
        json!({"experimental": {"flakesight": {"commandLinks": true}}}),
    );
    client.wait_for_code("test_m.py", "flaky");
    let rows = |listed: &Value| {
        json!(Vec::from_iter(items(listed).map(|it| [
            &it["name"],
            &it["verdict"],
            &it["isQuarantined"]
        ])))
    };
    assert_eq!(rows(&folder(&mut client)["troublesome"]), json!([["test_b", "flaky", false]]));
    let all =
        client.request("flakesight/overview", json!({"all": true}))["result"]["folders"][0].take();
    assert_eq!(
        rows(&all["troublesome"]),
        json!([["test_a", "flaky", true], ["test_b", "flaky", false]])
    );

    let page = client.request("flakesight/triage", json!({"folder": all["uri"], "name": "Shop"}));
    let page = text(&page["result"]["content"]);
    assert!(
        page.contains("Test triage: Shop") && page.contains("<strong>2</strong> flaky"),
        "{page}"
    );
    assert!(page.find("test_m::test_a").unwrap() < page.find("test_m::test_b").unwrap());
    assert!(page.contains("href=\"command:flakesight.reveal?"));
}

#[test]
fn the_overview_lists_the_worst_test_and_the_most_urgent_entry_first() {
    let project = Project::with_source();
    project.write("reports/1.xml", report(1, RETRIED, FAIL));
    project.write("reports/2.xml", report(2, PASS, FAIL));
    project.write("reports/3.xml", "<testsuite><testcase");
    let mut client = Client::start(&project);
    client.wait_for_code("test_m.py", "flaky");
    let rows = |list: &Value| {
        let row = |one: &Value| {
            let line = &one["location"]["range"]["start"]["line"];
            format!(
                "{} {line} {}",
                text(&one["name"]),
                text(&one["summary"]).split("days left").last().unwrap()
            )
        };
        items(list).map(row).collect::<Vec<_>>()
    };
    let listed = folder(&mut client);
    assert_eq!(
        json!([listed["isRead"], listed["runs"], listed["tests"], listed["refusedReports"]]),
        json!([true, 2, 2, 1])
    );
    assert_eq!(
        rows(&listed["troublesome"]),
        ["test_b 4 failed 2 of 2 runs", "test_a 0 failed 1 of 2 runs"]
    );

    let mut both: Value =
        serde_json::from_str(&register(json!({"recovery": {"requiredPasses": 9}}))).unwrap();
    let mut unknown = both["quarantines"][0].clone();
    unknown["testId"] = json!("gone");
    both["quarantines"].as_array_mut().unwrap().push(unknown);
    client.open("quarantine.json", &both.to_string());
    let listed = folder(&mut client);
    assert_eq!(rows(&listed["troublesome"]), ["test_b 4 failed 2 of 2 runs"]);
    assert_eq!(
        rows(&listed["quarantined"]),
        ["gone null No test has this id", "test_a 0  · 1 of 9 passes to recover"]
    );
    let attention: Vec<&Value> =
        items(&listed["quarantined"]).map(|one| &one["needsAttention"]).collect();
    assert_eq!(attention, [true, false]);
}

#[test]
fn the_full_evidence_opens_as_a_file_that_goes_with_the_server() {
    let project = Project::with_runs(&format!("f{}", "p".repeat(22)));
    let hostile = "<flakyFailure message='not in the text'>```\n[x](command:y) &lt;b&gt;\n\tat f</flakyFailure>";
    project.write("junit.xml", report(30, hostile, PASS));
    let mut client =
        with_capabilities(&project, json!({"window": {"showDocument": {"support": true}}}));
    client.wait_for(&FLAKY);
    let open = command(&mut client, "Open the full evidence");
    client.request("workspace/executeCommand", open);
    let asked = client.take(|message| message["method"] == "window/showDocument");
    client.send(json!({"id": asked["id"], "result": {"success": true}}));
    let file = Url::parse(text(&asked["params"]["uri"])).unwrap().to_file_path().unwrap();
    let page = std::fs::read_to_string(&file).unwrap();
    insta::assert_snapshot!(regex::Regex::new(r"\d+ days ago").unwrap().replace(&page, "long ago"));

    client.close_stdin();
    assert_eq!(client.exit_code(), 1);
    assert!(!file.exists());
}

#[test]
fn forgetting_waits_for_a_yes_and_lasts() {
    let project = Project::with_runs("pr");
    let mut client = with_capabilities(&project, json!({"window": {"showMessage": {}}}));
    client.wait_for(&FLAKY);
    let forget = command(&mut client, "Forget");
    for answer in [Value::Null, json!({"title": "Cancel"}), json!({"title": "Forget"})] {
        assert_eq!(project.verdict(), "flaky 1/2");
        client.request("workspace/executeCommand", forget.clone());
        let asked = client.take(|message| message["method"] == "window/showMessageRequest");
        client.send(json!({"id": asked["id"], "result": answer}));
    }
    client.wait_for_none();
    assert_eq!(project.verdict(), "");
    assert_eq!(evidence(&mut client, &forget["arguments"][0], "html"), Value::Null);
    client.request("workspace/executeCommand", forget);
    let told = client.take(|message| message["method"] == "window/showMessage");
    assert!(text(&told["params"]["message"]).contains("no longer any evidence"));

    project.add_runs(5, "r");
    client.wait_for_message("test_m.py", "failed 1 of 1 run");
}

/// Only Unix tells when a file whose time was set back has changed.
#[cfg(unix)]
#[test]
fn after_replaced_assertions_the_hover_links_to_the_earlier_evidence() {
    let project = Project::empty();
    project.write("flakesight.toml", KEEP_ALL);
    let source = |assertion: &str| SOURCE.replacen("pass", assertion, 1);
    project.write_earlier("test_m.py", &source("assert cart.total(2, 3) == 5"), 900);
    project.write_earlier("junit.xml", &recent_report(801, RETRIED, PASS), 800);
    project.must("tests");
    project.write_earlier("test_m.py", &source("assert mail.sent() is None"), 700);
    project.write("junit.xml", recent_report(1, PASS, PASS));

    let markdown = json!({"hover": {"contentFormat": ["markdown"]}});
    let ours = json!({"flakesight": {"commandLinks": true}});
    let mut client =
        with_capabilities(&project, json!({"textDocument": markdown, "experimental": ours}));
    client.wait_for_hover(
        "test_m.py",
        0,
        5,
        "[Open the earlier evidence](command:flakesight.openEvidence?",
    );
    let hover = client.hover("test_m.py", 0, 5);
    let query = hover.rsplit_once('?').unwrap().1.trim_end_matches(')');
    let arguments: Value =
        serde_json::from_slice(&percent_encoding::percent_decode_str(query).collect::<Vec<u8>>())
            .unwrap();
    let page = evidence(&mut client, &arguments[0], "html");
    assert!(
        text(&page)
            .split_once("Before its assertions were replaced")
            .unwrap()
            .1
            .contains("got 500")
    );

    let mut plain = Client::start(&project);
    plain.wait_for_hover("test_m.py", 0, 5, "full evidence");
    assert_only_in_code(&plain.hover("test_m.py", 0, 5), &["flakesight show"]);
    assert_eq!(command(&mut plain, "Open")["arguments"], arguments);
}

#[test]
fn a_brief_diagnostic_still_says_that_a_failure_is_new() {
    let project = Project::with_runs("rr");
    project.write("junit.xml", report(9, "<failure message='got 404'/>", PASS));
    let related = json!({"publishDiagnostics": {"relatedInformation": true}});
    let ours = json!({"flakesight": {"briefDiagnostics": true}});
    let mut client =
        with_capabilities(&project, json!({"textDocument": related, "experimental": ours}));
    client.wait_for(&FLAKY);
    let shown = client.first("test_m.py");
    assert_eq!(shown["message"], "Flaky: test_a failed 3 of 3 runs. The latest failure is new.");
    let related: Vec<&str> =
        items(&shown["relatedInformation"]).map(|one| text(&one["location"]["uri"])).collect();
    assert!(matches!(related[..], [only] if only.ends_with("/junit.xml")));
}

#[test]
fn lenses_are_refreshed_when_an_entry_changes_and_no_diagnostic_does() {
    let project = Project::with_runs("r");
    let entry = |end: &str| register(json!({"expiresOn": end, "recovery": {"requiredPasses": 9}}));
    project.write("quarantine.json", entry("2999-01-01"));
    project.write("flakesight.toml", "severity.quarantined = 'off'");
    let mut client =
        with_capabilities(&project, json!({"workspace": {"codeLens": {"refreshSupport": true}}}));
    let is_refresh = |message: &Value| message["method"] == "workspace/codeLens/refresh";
    client.take(is_refresh);
    client.open("quarantine.json", &entry("2999-01-08"));
    client.take(is_refresh);
    assert!(client.diagnostics.is_empty());
}

#[test]
fn the_editors_settings_hold_from_the_first_scan_and_can_be_unset() {
    let project = Project::with_runs("r");
    let given = json!({"history": false, "severity": {"flaky": "error"}});
    let mut client =
        Client::start_with(&project, json!({"initializationOptions": {"settings": given}}));
    client.wait_for(&["test_m.py:1 error flaky"]);
    assert_eq!(project.check(&format!("--settings {given}")), ["test_m.py:1 error flaky"]);
    assert!(!project.root.join(".flakesight").exists());
    project
        .run(&format!("record reports --settings {given}"))
        .assert_refused(&["--settings: history is false"]);
    let done = project.run(r#"doctor --settings {"history":false,"pol":true}"#);
    assert!(done.code == 0 && done.stderr.contains("did you mean \"poll\""), "{}", done.stderr);

    client.notify("workspace/didChangeConfiguration", json!({"settings": {"flakesight": {}}}));
    client.wait_for(&FLAKY);
}
