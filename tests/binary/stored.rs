//! What released versions have stored, in `fixtures/stored`. Every later version must open it whole,
//! so neither those files nor what is expected of them may change.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::*;

#[test]
fn a_store_and_an_export_of_version_1_open_whole() {
    let stored = |name: &str| std::fs::read(fixture(&format!("stored/version-1/{name}"))).unwrap();
    let project = Project::with_source();
    project.write(".flakesight/history.db", stored("history.db"));
    project.write("quarantine.json", register(json!({})));
    let read_only = project.json("register validate");
    assert_eq!(read_only["findings"][0]["ruleId"], "quarantine-recovered");
    assert!(
        std::fs::read(project.root.join(".flakesight/history.db")).unwrap() == stored("history.db")
    );
    assert_eq!(
        (project.verdict(), project.verdict()),
        ("flaky 2/5".to_owned(), "flaky 2/5".to_owned())
    );

    let other = Project::with_source();
    other.write("history.json", stored("history.json"));
    other.must("history import history.json");
    assert_eq!(other.json("show test_a"), project.json("show test_a"));
}

/// The workspace of version 2, with its store if `history` is that, and else with its export imported.
fn version_2(history: &str) -> Project {
    let project = Project::copy_of("stored/version-2");
    if history == "history.db" {
        project.write(".flakesight/history.db", std::fs::read(project.root.join(history)).unwrap());
    } else {
        project.must(&format!("history import {history}"));
        // An export has no fingerprints, which alone show this rename.
        project.must("identity merge test_sum test_total");
    }
    project
}

/// Each test with its id, its earlier names and all its observations.
fn facts(project: &Project) -> String {
    let describe = |test: &Value| {
        let (identity, id) = (&test["identity"], text(&test["testId"]));
        let aliases: Vec<&str> = items(&identity["aliases"]).map(|it| text(&it["name"])).collect();
        let shown = project.json(&format!("show {id}"))["tests"][0]["observations"].take();
        let fields =
            ["time", "report", "status", "signature", "commit", "branch", "variant", "runId"];
        let line = |one: &Value| {
            let values: Vec<&str> = fields.iter().filter_map(|field| one[field].as_str()).collect();
            format!("  {}\n", values.join(" "))
        };
        format!(
            "{id} {} {aliases:?}\n{}",
            text(&identity["id"]),
            items(&shown).map(line).collect::<String>()
        )
    };
    let mut tests: Vec<String> = items(&project.json("tests")["tests"]).map(describe).collect();
    tests.sort();
    tests.concat()
}

#[test]
fn a_store_an_export_and_overrides_of_version_2_open_whole() {
    for history in ["history.db", "history.json"] {
        let project = version_2(history);
        assert_eq!(facts(&project), project.read("expected.txt"), "{history}");
        assert!(project.check("--as-of 2026-03-10").iter().all(|one| !one.contains(" error ")));
    }
}

#[test]
fn the_registers_of_version_2_excuse_what_they_did() {
    let project = version_2("history.db");
    let gate = |arguments: &str| project.run(&format!("gate {arguments} --as-of 2026-03-10")).code;
    assert_eq!(gate("known.out --variant linux"), 0);
    assert_eq!(gate("known.out --variant windows"), 1);
    project.write("new.out", project.read("known.out").replace("got 500", "got 404"));
    assert_eq!(gate("new.out --variant linux"), 1);
    assert_eq!(gate("known.out --register snapshot.json"), 0);
}

/// The sample is the workspace of version 2, with two more runs that have durations and other orders.
#[test]
fn a_store_and_an_export_of_version_3_open_whole() {
    let stored = |name: &str| std::fs::read(fixture(&format!("stored/version-3/{name}"))).unwrap();
    let expected: Value = serde_json::from_slice(&stored("history.json")).unwrap();
    for (name, place) in [("history.db", ".flakesight/history.db"), ("history.json", "../old.json")]
    {
        let project = Project::copy_of("stored/version-2");
        project.write(place, stored(name));
        if name == "history.json" {
            project.must("history import ../old.json");
        }
        project.must("history export ../new.json");
        let export: Value = serde_json::from_str(&project.read("../new.json")).unwrap();
        assert!(has_all_of(&export, &expected), "{name}: {export}");
        // Only the store's fingerprints show this rename.
        assert_eq!(facts(&project).contains(r#"["test_sum"]"#), name == "history.db");
    }
}

/// Two shuffled runs of pytest that `flakesight run` made, with commands of version 1.
#[test]
fn started_runs_open_with_their_seeds() {
    let project = Project::with_source();
    project.write(
        ".flakesight/history.db",
        std::fs::read(fixture("stored/command-1/history.db")).unwrap(),
    );
    let observations = project.json("show test_a")["tests"][0]["observations"].take();
    let facts = Vec::from_iter(items(&observations).map(|one| json!([one["status"], one["seed"]])));
    assert_eq!(facts, [json!(["fail", 7]), json!(["pass", 7]), json!(["pass", 8])]);
    assert_eq!(project.verdict(), "flaky 1/2");
}

/// One run of pytest, after which `investigate` found that `test_a` pollutes `test_b` and `test_c`, and
/// `verify` showed that `test_c` is fixed.
#[test]
fn a_store_of_version_4_opens_with_its_causes_and_fixes() {
    let project = Project::copy_of("stored/version-4");
    project
        .write(".flakesight/history.db", std::fs::read(project.root.join("history.db")).unwrap());
    let [polluted, fixed] =
        ["test_b", "test_c"].map(|it| project.json(&format!("show {it}"))["tests"][0].take());
    let expected = json!({
        "kind": "polluted",
        "message": "It passes alone (7 of 7) and fails after test_a (5 of 5).",
        "culprits": [{"testId": "test_m::test_a", "location": {"path": "test_m.py", "line": 4}}],
        "reproduce": "pytest test_m.py::test_a test_m.py::test_b",
        "possiblyOutOfDate": false,
        "fixed": null,
    });
    assert!(has_all_of(&polluted["cause"], &expected), "{polluted:#}");
    assert!(fixed["verdict"] == "fixed" && fixed["cause"]["fixed"].is_string(), "{fixed:#}");
    assert!(project.check("").contains(&"test_m.py:4 warning pollutes".to_owned()));
}

/// A CI job's store: it has pulled runs 1 and 2 of the team's sample without their details, and has forgotten
/// run 1 for the team. The register has an entry for a family.
#[test]
fn a_store_of_version_5_opens_with_what_it_has_to_tell_the_team() {
    let (team, project) = team_of_version_1();
    project.add_copy_of("stored/version-5");
    project
        .write(".flakesight/history.db", std::fs::read(project.root.join("history.db")).unwrap());
    assert_eq!(project.json("tests test_b")["tests"][0]["counts"]["pass"], 1);
    assert_eq!(project.run("gate family.out --as-of 2026-12-31").code, 0);
    project.must("sync");
    assert_eq!(team.clone().json("sync")["pulled"], 1);
}

fn team_of_version_1() -> (Team, Project) {
    let team = Team::with(|project| {
        project.write("test_m.py", std::fs::read(fixture("stored/version-4/test_m.py")).unwrap())
    });
    team.remote.write("sample", std::fs::read(fixture("stored/team-1/history.bundle")).unwrap());
    team.remote.git(&format!("fetch --quiet sample {HISTORY_REF}:{HISTORY_REF}"));
    let project = team.clone();
    (team, project)
}

/// Three runs of one commit with a shared list of tests, of which the third was forgotten, and the causes of version 4.
#[test]
fn a_team_s_history_of_version_1_opens_whole() {
    let (_team, project) = team_of_version_1();
    let counts = json!({"pulled": 2, "causesPulled": 2, "refused": 0});
    assert!(has_all_of(&project.json("sync"), &counts));
    let expected = json!({
        "verdict": "flaky", "duration": {"median": 0.25},
        "cause": {"kind": "polluted", "culprits": [{"testId": "test_m::test_a"}], "reproduce": null},
        "observations": [
            {"status": "fail", "signature": "v1-056acd369bd75899", "commit": "abc", "variant": "linux", "runId": "1"},
            {"status": "pass", "time": "2026-12-22T00:00:00Z", "branch": "main", "runId": "2"},
        ],
    });
    let shown = project.json("show test_b")["tests"][0].take();
    assert!(has_all_of(&shown, &expected), "{shown:#}");
    assert_eq!(items(&project.json("tests")["tests"]).count(), 73);
}

/// The sample has what the release of store 2 printed, for each of its commands that has JSON. A value may
/// have been corrected since, but the programs that read these need every field, with its old type.
#[test]
fn the_released_commands_give_their_old_fields_and_exit_codes() {
    let sample =
        |name: &str| std::fs::read_to_string(fixture("stored/output-1").join(name)).unwrap();
    let parse = |json: &str| serde_json::from_str::<Value>(json).unwrap();
    let project = version_2("history.db");
    project.write("pytest.ini", "[pytest]\n");
    project.write("new.out", project.read("known.out").replace("got 500", "got 404"));
    for old in sample("outputs.jsonl").lines().map(parse) {
        let command = text(&old["command"]);
        let done = project.run(&format!("{command} --format json"));
        assert_eq!(done.code, old["exitCode"], "{command}: {}", done.stderr);
        let lost = &typed_fields(&old["output"], "") - &typed_fields(&parse(&done.stdout), "");
        assert!(lost.is_empty(), "{command}: {lost:?}");
    }
    let packet = parse(&project.read("packet/flakepacket.json"));
    assert!(has_all_of(&packet, &parse(&sample("flakepacket.json"))), "{packet:#}");
}

/// Every path in a value, as in `.tests[].name`, and each once more with its type unless that is null.
fn typed_fields(value: &Value, path: &str) -> BTreeSet<String> {
    let inside: Vec<String> = match value {
        Value::Object(fields) => fields
            .iter()
            .flat_map(|(name, one)| typed_fields(one, &format!("{path}.{name}")))
            .collect(),
        Value::Array(all) => {
            all.iter().flat_map(|one| typed_fields(one, &format!("{path}[]"))).collect()
        }
        Value::Null => Vec::new(),
        Value::Bool(_) => vec![format!("{path}: boolean")],
        Value::Number(_) => vec![format!("{path}: number")],
        Value::String(_) => vec![format!("{path}: string")],
    };
    inside.into_iter().chain([path.to_owned()]).collect()
}

/// A later release may add fields.
fn has_all_of(value: &Value, part: &Value) -> bool {
    match (value, part) {
        (_, Value::Object(fields)) => {
            fields.iter().all(|(name, one)| has_all_of(&value[name], one))
        }
        (Value::Array(own), Value::Array(others)) => {
            own.len() == others.len() && own.iter().zip(others).all(|(a, b)| has_all_of(a, b))
        }
        _ => value == part,
    }
}
