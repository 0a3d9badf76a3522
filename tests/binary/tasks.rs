//! The commands that the server describes for a client to start.

use std::time::{Duration, SystemTime};

use serde_json::{Value, json};

use crate::support::{Client, PASS, Project, RETRIED, SOURCE, items, recent_report, text};

const FLAKY: [&str; 1] = ["test_m.py:1 warning flaky"];

fn lenses(client: &mut Client) -> Vec<Value> {
    let document = json!({"textDocument": {"uri": client.uri("test_m.py")}});
    let found = client.request("textDocument/codeLens", document)["result"].take();
    items(&found).map(|lens| lens["command"].clone()).collect()
}

fn described(client: &mut Client, params: Value) -> Value {
    client.request("flakesight/tasks", params)["result"].take()
}

fn lines(client: &mut Client, task: &str) -> Vec<String> {
    let all = described(client, json!({"folder": client.uri(""), "task": task}));
    items(&all).map(|one| text(&one["line"]).to_owned()).collect()
}

#[test]
fn a_fix_can_be_verified_once_a_source_has_been_saved_after_the_failure() {
    let project = Project::with_source();
    let source = std::fs::File::options().write(true).open(project.root.join("test_m.py")).unwrap();
    source.set_modified(SystemTime::now() - Duration::from_secs(600)).unwrap();
    project.write("junit.xml", recent_report(60, RETRIED, PASS));
    let mut client = Client::start_with(
        &project,
        json!({"capabilities": {"workspace": {"codeLens": {"refreshSupport": true}}}}),
    );
    let mut titles_after_refresh = |count: usize| loop {
        client.take(|message| message["method"] == "workspace/codeLens/refresh");
        let titles = Vec::from_iter(
            lenses(&mut client).iter().skip(1).map(|it| text(&it["title"]).to_owned()),
        );
        if titles.len() >= count {
            break titles;
        }
    };
    assert_eq!(titles_after_refresh(1), ["Run 20 times", "Find the cause"]);
    project.write("test_m.py", format!("{SOURCE}# mended\n"));
    assert_eq!(titles_after_refresh(3), ["Run 20 times", "Find the cause", "Verify the fix"]);
    client.others.clear();
}

#[test]
fn a_plain_client_gets_the_line_to_copy_and_the_server_starts_nothing() {
    let project = Project::with_runs("r");
    project.write("conftest.py", "open('imported', 'w')\n");
    let mut client = Client::start(&project);
    client.wait_for(&FLAKY);
    assert!(
        client
            .hover("test_m.py", 0, 5)
            .ends_with("Find the cause with `flakesight investigate test_m::test_a`")
    );
    let command = lenses(&mut client).swap_remove(2);
    client.request("workspace/executeCommand", command);
    let told = client.take(|message| message["method"] == "window/showMessage");
    assert_eq!(
        told["params"]["message"],
        "flakesight: run this in a terminal: flakesight investigate test_m::test_a --prefer-last -- pytest"
    );
    assert!(!project.root.join("imported").exists());
}

#[test]
fn any_name_is_one_argument_that_leads_to_its_test() {
    for parameter in ["$(touch x); `y` 'a' *", "${env:HOME}", "a&#10;b", &"x".repeat(300)] {
        let project = Project::with_source();
        let case = |name: &str, result| {
            format!("<testcase classname='test_m' name=\"{name}\">{result}</testcase>")
        };
        let cases = case(&format!("test_a[{parameter}]"), RETRIED) + &case("test_a[plain]", PASS);
        project.write("junit.xml", format!("<testsuite name='s'>{cases}</testsuite>"));
        let mut client = Client::start(&project);
        client.wait_for(&FLAKY);
        let params = lenses(&mut client)[2]["arguments"][0].take();
        let task = described(&mut client, params)[0].take();
        let name = text(&task["arguments"][1]);
        assert!(!name.contains("${") && !name.contains('\n'), "{name}");
        assert_eq!(shlex::split(text(&task["line"])).unwrap()[2], name);
        let shown = project.command(&["show", name, "--format", "json"]).output().unwrap();
        let tests = serde_json::from_slice::<Value>(&shown.stdout).unwrap()["tests"].take();
        assert_eq!(
            Vec::from_iter(items(&tests).map(|test| text(&test["verdict"]))),
            ["flaky"],
            "{name}"
        );
    }
}

#[test]
fn each_package_is_run_in_its_folder_with_its_own_interpreter_and_the_editors_settings() {
    let project = Project::empty();
    let mut client = Client::start(&project);
    assert_eq!(lines(&mut client, "runAll"), [""; 0]);
    project.write("api/pytest.ini", "[pytest]\n");
    project.write("api/.venv/pyvenv.cfg", "home = /usr/bin\n");
    project.write("my web/package.json", r#"{"devDependencies": {"vitest": "1"}}"#);
    assert_eq!(
        lines(&mut client, "runAll"),
        [
            "(cd ./api && flakesight run --repeat 5 -- .venv/bin/python -m pytest)",
            "(cd './my web' && flakesight run --repeat 5 -- npx vitest)"
        ]
    );
    std::fs::rename(project.root.join("api/.venv"), project.root.join("venv")).unwrap();
    assert!(lines(&mut client, "runAll")[0].ends_with("-- ../venv/bin/python -m pytest)"));
    client.notify("workspace/didChangeConfiguration", json!({"settings": {"poll": true}}));
    assert_eq!(
        lines(&mut client, "sync"),
        [r#"flakesight sync --pull --settings '{"poll":true}'"#]
    );
}
