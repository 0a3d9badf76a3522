//! Real runners' reports, against the answer keys beside them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::support::*;

/// Its key is shared by two untitled examples, and by nothing in their text.
const UNPLACEABLE: &str = "GET /members ";

fn key(test: &Value) -> [String; 3] {
    [test.get("stable_suite").unwrap_or(&test["suite"]), &test["classname"], &test["name"]]
        .map(|part| text(part).to_owned())
}

#[test]
fn attempts_signatures_and_locations_are_right_for_every_runner() {
    let folders = std::fs::read_dir(fixture("workspaces")).unwrap();
    let runners: Vec<String> =
        folders.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    assert_eq!(runners.len(), 29);
    for runner in runners {
        let project = Project::copy_of(&format!("workspaces/{runner}"));
        // Copies at the top cannot tell one module's test from another's, so these go back to theirs.
        for module in ["core", "web"].into_iter().filter(|_| runner == "gradle") {
            let [from, to] =
                [format!("reports/run-1/{module}"), format!("{module}/build/test-results/earlier")];
            std::fs::rename(project.root.join(from), project.root.join(to)).unwrap();
        }
        let truth: Value = serde_json::from_str(&project.read("truth.json")).unwrap();
        let mut expected: BTreeMap<[String; 3], Vec<&Value>> = BTreeMap::new();
        items(&truth["tests"]).for_each(|test| expected.entry(key(test)).or_default().push(test));

        let listed = project.json("tests");
        let distinct: BTreeSet<_> =
            items(&truth["tests"]).map(|test| (key(test), test["module"].as_str())).collect();
        assert_eq!(items(&listed["tests"]).count(), distinct.len(), "{runner}");
        for test in items(&listed["tests"]) {
            let context = format!("{runner}: {}", test["testId"]);
            let is_in_its_module = |entry: &&Value| {
                let path = test["location"]["path"].as_str();
                path.zip(entry["module"].as_str())
                    .is_none_or(|(path, module)| path.starts_with(module))
            };
            let entries: Vec<&Value> =
                expected[&key(test)].iter().copied().filter(is_in_its_module).collect();
            let attempts = || {
                entries
                    .iter()
                    .flat_map(|entry| entry["runs"].as_object().unwrap().values())
                    .flat_map(items)
            };
            for status in ["pass", "fail", "error", "skip"] {
                assert_eq!(
                    test["counts"][status],
                    attempts().filter(|&attempt| attempt == status).count(),
                    "{context}"
                );
            }

            let causes = entries[0]
                .get("stable_causes")
                .or(entries[0].get("causes").filter(|_| entries.len() == 1));
            // pytest-rerunfailures keeps no text of an earlier attempt.
            if let (Some(causes), signatures @ 1..) = (causes, items(&test["signatures"]).count()) {
                assert_eq!(*causes, signatures, "{context}");
            }

            let places: BTreeSet<(&str, u64)> = entries
                .iter()
                .filter_map(|entry| Some((entry["path"].as_str()?, entry["line"].as_u64()?)))
                .collect();
            let place = places.first().filter(|_| places.len() == 1 && test["name"] != UNPLACEABLE);
            assert_eq!(
                test["location"],
                json!(place.map(|(path, line)| json!({"path": path, "line": line}))),
                "{context}"
            );
        }
    }
}

#[test]
fn the_hard_reports_are_read_or_refused_as_their_key_says() {
    let project = Project::copy_of("hard-reports");
    project.write("none.xml", "<testsuites/>");
    let answers: BTreeMap<String, Value> =
        serde_json::from_str(&project.read("expected.json")).unwrap();
    assert_eq!(answers.len(), 12);
    for (name, answer) in answers {
        let done = project.run(&format!("analyze {name} none.xml"));
        if answer["refused"] == true {
            done.assert_refused(&[&name, "DOCTYPE"]);
            continue;
        }
        assert_eq!(done.code, 0, "{}", done.stderr);
        let packet: Value =
            serde_json::from_str(&project.read("evidence/flakepacket.json")).unwrap();
        let statuses = |test: &Value| {
            items(&test["observations"]).map(|one| one["status"].clone()).collect::<Value>()
        };
        let read: BTreeMap<_, _> =
            items(&packet["tests"]).map(|test| (key(test), statuses(test))).collect();
        let expected: BTreeMap<_, _> =
            items(&answer["tests"]).map(|test| (key(test), test["attempts"].clone())).collect();
        assert_eq!(read, expected, "{name}");
    }
}
