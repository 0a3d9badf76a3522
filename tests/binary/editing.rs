//! Diagnostics and hovers follow what is typed.

use serde_json::json;

use crate::support::*;

fn flaky_project() -> (Project, Client) {
    let project = Project::with_source();
    project.write("reports/1.xml", report(1, RETRIED, PASS));
    project.write("reports/2.xml", report(2, PASS, PASS));
    let mut client = Client::start(&project);
    client.wait_for(&["test_m.py:1 warning flaky"]);
    (project, client)
}

#[test]
fn a_diagnostic_is_on_the_name_and_points_to_the_failing_case() {
    let (_project, client) = flaky_project();
    let diagnostic = client.first("test_m.py");
    assert_eq!(
        diagnostic["range"],
        json!({"start": {"line": 0, "character": 4}, "end": {"line": 0, "character": 10}})
    );
    let related = &diagnostic["relatedInformation"][0];
    assert!(text(&related["location"]["uri"]).ends_with("/reports/1.xml"));
    assert_eq!(related["location"]["range"]["start"], json!({"line": 1, "character": 0}));
    assert_eq!(related["message"], "Passed on a retry: got 500");
}

#[test]
fn a_burst_of_edits_is_applied_in_order() {
    let (_project, mut client) = flaky_project();
    client.open("test_m.py", SOURCE);
    for line in 0..500 {
        client.insert("test_m.py", line, 0, "#\r\n");
    }
    assert!(client.hover("test_m.py", 500, 5).starts_with("**Flaky**"));
    client.wait_for(&["test_m.py:501 warning flaky"]);
    client.close("test_m.py");
    client.wait_for(&["test_m.py:1 warning flaky"]);
}

#[test]
fn a_test_without_a_definition_is_shown_on_its_case() {
    let (_project, mut client) = flaky_project();
    client.open("test_m.py", "def test_renamed(): ...");
    client.wait_for(&["reports/1.xml:2 warning flaky"]);
}

#[test]
fn emoji_before_a_title() {
    let (project, source) = (Project::empty(), "/* 🛒é */ it('adds 🎁', () => {});");
    project.write("[id] @x+.test.js", source);
    project.write(
        "junit.xml",
        format!("<testsuite><testcase name='adds 🎁'>{RETRIED}</testcase></testsuite>"),
    );
    let mut client = Client::start(&project);
    client.wait_for(&["[id] @x+.test.js:1 warning flaky"]);
    let columns = |client: &Client| {
        ["start", "end"]
            .map(|edge| client.first("[id] @x+.test.js")["range"][edge]["character"].clone())
    };
    assert_eq!(columns(&client), [14, 21]);

    client.open("[id] @x+.test.js", source);
    client.insert("[id] @x+.test.js", 0, 5, "\n🛒");
    client.wait_for(&["[id] @x+.test.js:2 warning flaky"]);
    assert_eq!(columns(&client), [11, 18]);
    assert_eq!(client.hover("[id] @x+.test.js", 1, 8), "");
    assert!(client.hover("[id] @x+.test.js", 1, 17).starts_with("**Flaky**"));
}

#[test]
fn a_path_with_spaces_and_brackets_is_answered_in_the_client_s_spelling() {
    let (_project, mut client) = flaky_project();
    client.open("test_m.py", &format!("\n{SOURCE}"));
    client.wait_for(&["test_m.py:2 warning flaky"]);
    assert_eq!(client.diagnostics["test_m.py"].0, client.uri("test_m.py"));
    assert!(client.uri("test_m.py").contains("my%20%5Bshop%5D"));
}

#[test]
fn other_versions_and_copies_of_a_file_change_nothing() {
    let (project, mut client) = flaky_project();
    let in_git = json!({"uri": client.uri("test_m.py").replace("file://", "git:"), "languageId": "", "version": 1, "text": ""});
    client.notify("textDocument/didOpen", json!({"textDocument": in_git}));
    project.write("node_modules/x/test_m.py", SOURCE);
    client.open("node_modules/x/test_m.py", SOURCE);
    assert!(client.hover("test_m.py", 0, 5).starts_with("**Flaky**"));
    assert_eq!(client.hover("node_modules/x/test_m.py", 0, 5), "");
}

#[test]
fn hovers_on_tests_and_entries() {
    let project = Project::copy_of("sample");
    let mut client = Client::start(&project);
    client.wait_for(&project.check(""));
    let mut hover = |path, line, character| {
        let moving = regex::Regex::new(r"newest last, .*|\d+ days left").unwrap();
        moving.replace_all(&client.hover(path, line, character), "…").into_owned()
    };
    assert_eq!(hover("tests/test_checkout.py", 6, 6), "");
    insta::assert_snapshot!(hover("tests/test_checkout.py", 5, 6), @"
    **Passing** · no failure in 4 runs

    `✓✓✓✓` …
    ");
    insta::assert_snapshot!(hover("tests/test_checkout.py", 19, 6), @"
    `test_reads_the_stock[eu]`, one of 2 tests defined here

    **Suspect** · failed 2 of 4 runs (50%; likely 15–85%)

    It failed and passed, but the reports do not say which code ran.

    `✓✗✓✗` …

    The latest failure is new: `AssertionError: expected 200, got 404 ↵ assert 404 == 200` · `reports/run-4.xml` · it has also failed in 1 other way

    1 other test with no failure

    Find the cause with `flakesight investigate 'tests.test_checkout::test_reads_the_stock[eu]'`
    ");
    insta::assert_snapshot!(hover("quarantine.json", 6, 10), @"
    **Suspect** · failed 2 of 4 runs (50%; likely 15–85%)

    It failed and passed, but the reports do not say which code ran.

    `✓✗✓✗` …

    Last failure, seen 2 times: `ConnectionError: no reply from localhost:<port> after <duration>` · `reports/run-4.xml`

    Quarantined by `@mail` until 2099-12-31 (…) · 0 of 20 passes to recover

    Reason: `The mail stub starts late. A real entry would end within weeks.`

    Find the cause with `flakesight investigate tests.test_checkout::test_sends_the_receipt`
    ");
}

#[test]
fn the_register_is_validated_as_it_is_typed() {
    let (_project, mut client) = flaky_project();
    client.open("quarantine.json", &register(json!({})));
    client.wait_for(&["test_m.py:1 hint quarantined"]);

    client.change("quarantine.json", json!({"text": register(json!({"expiresOn": "2999-02-30"}))}));
    client.wait_for(&["quarantine.json:5 error invalid-record", "test_m.py:1 warning flaky"]);
    assert_eq!(
        client.first("quarantine.json")["range"],
        json!({"start": {"line": 4, "character": 19}, "end": {"line": 4, "character": 31}})
    );
    client.insert("quarantine.json", 3, 0, ",");
    client.wait_for(&[
        "quarantine.json:4 error input-malformed",
        "quarantine.json:5 error invalid-record",
        "test_m.py:1 warning flaky",
    ]);

    let snapshot = register(json!({})).replace(r#""2""#, r#""1", "asOf": "2020-01-01", "outcomes": [], "complete": {"registry": true, "outcomes": true}"#);
    client.change("quarantine.json", json!({"text": snapshot}));
    client.wait_for(&["quarantine.json:11 error outcome-missing", "test_m.py:1 warning flaky"]);
    client.close("quarantine.json");
    client.wait_for(&["test_m.py:1 warning flaky"]);
}

#[test]
fn settings_are_checked_as_they_are_typed() {
    let (_project, mut client) = flaky_project();
    client.open("flakesight.toml", "severity.flaky = 'off'\nhistory = 'no'");
    client.wait_for(&["flakesight.toml:2 error bad-setting", "test_m.py:1 warning flaky"]);
}

#[test]
fn the_editor_s_settings_win_and_apply_without_a_restart() {
    let (project, elsewhere) = (Project::with_source(), Project::empty());
    project.write("flakesight.toml", "reports = 'mine'\nseverity.flaky = 'hint'");
    project.write("mine/a.xml", report(1, RETRIED, PASS));
    elsewhere.write("a.xml", report(1, PASS, RETRIED));
    let mut client = Client::start_with(
        &project,
        json!({"initializationOptions": {"severity": {"flaky": "error"}, "reports": []}}),
    );
    client.wait_for(&["test_m.py:1 error flaky"]);

    let settings = json!({"flakesight": {"reports": [elsewhere.root], "poll": 3}});
    client.notify("workspace/didChangeConfiguration", json!({"settings": settings}));
    client.wait_for(&["test_m.py:5 error flaky"]);
    let warning = client.take(|message| message["method"] == "window/showMessage");
    assert!(text(&warning["params"]["message"]).contains("poll must be true or false"));
}

#[test]
fn a_client_gets_only_the_features_that_it_declared() {
    let (project, _) = flaky_project();
    let mut client = Client::start_with(&project, json!({"capabilities": {}}));
    client.wait_for(&["test_m.py:1 warning flaky"]);
    assert_eq!(client.first("test_m.py").get("relatedInformation"), None);
    assert!(client.hover("test_m.py", 0, 5).starts_with("Flaky · failed 1 of 2 runs"));
}

#[test]
fn workspace_folders_come_and_go() {
    let project = Project::empty();
    for (folder, a, b) in [("one", RETRIED, PASS), ("two", PASS, RETRIED)] {
        project.write(format!("{folder}/flakesight.toml"), "");
        project.write(format!("{folder}/test_m.py"), SOURCE);
        project.write(format!("{folder}/junit.xml"), report(1, a, b));
    }
    let [one, two] = ["one", "two"].map(|name| json!({"name": name, "uri": tower_lsp::lsp_types::Url::from_file_path(project.root.join(name)).unwrap()}));
    let mut client = Client::start_with(&project, json!({"workspaceFolders": [one]}));
    client.wait_for(&["one/test_m.py:1 warning flaky"]);
    client.notify(
        "workspace/didChangeWorkspaceFolders",
        json!({"event": {"added": [two], "removed": []}}),
    );
    client.wait_for(&["one/test_m.py:1 warning flaky", "two/test_m.py:5 warning flaky"]);
    client.notify(
        "workspace/didChangeWorkspaceFolders",
        json!({"event": {"added": [], "removed": [one]}}),
    );
    client.wait_for(&["two/test_m.py:5 warning flaky"]);
}

#[test]
fn without_a_root_an_open_file_brings_its_project() {
    let (project, _) = flaky_project();
    let mut client = Client::start_with(&project, json!({"rootUri": null}));
    client.open("test_m.py", SOURCE);
    client.wait_for(&["test_m.py:1 warning flaky"]);
}

#[test]
fn markup_in_a_failure_stays_text_in_the_hover() {
    let project = Project::with_source();
    let failure = "<flakyFailure message='`` [run](command:x) ![i](http://a.test/i.png) &lt;img src=x> `&#10;&#10;# h'/>";
    project.write("junit.xml", report(1, failure, PASS));
    let mut client = Client::start(&project);
    client.wait_for(&["test_m.py:1 warning flaky"]);
    assert_only_in_code(&client.hover("test_m.py", 0, 5), &["command:x", "a.test", "<img", "# h"]);
}

#[test]
fn a_half_typed_line_does_not_unplace_the_tests_below_it() {
    let (_project, mut client) = flaky_project();
    client.open("test_m.py", SOURCE);
    client.insert("test_m.py", 0, 0, "x = foo(\n");
    client.wait_for(&["test_m.py:2 warning flaky"]);
    client.insert("test_m.py", 0, 8, "[\n");
    client.wait_for(&["test_m.py:3 warning flaky"]);
}

#[test]
fn a_diagnostic_moves_with_each_key_and_ends_where_the_parse_puts_it() {
    let project = Project::with_runs("r");
    let mut client = Client::start(&project);
    client.open("test_m.py", SOURCE);
    client.wait_for(&["test_m.py:1 warning flaky"]);
    for line in 1..=5 {
        client.insert("test_m.py", 0, 0, "\n");
        client.wait_for_line("test_m.py", line);
    }
    // This only seems to move it.
    client.insert("test_m.py", 5, 0, "def  test_a(): pass\n# ");
    client.wait_for_line("test_m.py", 6);
    client.wait_for_line("test_m.py", 5);
}
