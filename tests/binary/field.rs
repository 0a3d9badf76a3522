//! The cases in `fixtures/field-cases`: each is one trait of a real runner's report, with the right answers.

use serde_json::Value;

use crate::support::*;

const WORST_FIRST: [&str; 6] = ["broken", "flaky", "suspect", "unknown", "fixed", "passing"];

/// What differs from the case's `case.json`.
fn mistakes(name: &str) -> Vec<String> {
    let (folder, project) = (
        fixture("field-cases").join(name),
        Project::copy_of(&format!("field-cases/{name}/project")),
    );
    let case: Value =
        serde_json::from_slice(&std::fs::read(folder.join("case.json")).unwrap()).unwrap();
    let path = |of: &Value| folder.join(text(&of["file"])).to_str().unwrap().to_owned();
    let mut found = Vec::new();
    let mut expect = |what: &str, got: Value, wanted: &Value| {
        let is_right = wanted.as_array().map_or(got == *wanted, |any| any.contains(&got));
        found.extend((!is_right).then(|| format!("{name}: {what} is {got}, not {wanted}")));
    };

    for report in items(&case["record"]) {
        let arguments = ["record", &path(report), "--commit", text(&report["commit"])];
        expect("recording", Done::from(&mut project.command(&arguments)).code.into(), &0.into());
    }
    if let Some(wanted) = case.get("expect") {
        let listed = project.json("tests");
        let tests = Vec::from_iter(items(&listed["tests"]));
        wanted.get("tests").inspect(|count| expect("the count", tests.len().into(), count));
        for (part, field, value) in ["verdicts", "located", "runs"].iter().flat_map(|&field| {
            let parts = wanted[field].as_object().into_iter().flatten();
            parts.map(move |(part, value)| (part, field, value))
        }) {
            let fitting = tests.iter().filter(|test| text(&test["testId"]).contains(part));
            let worst =
                fitting.min_by_key(|test| WORST_FIRST.iter().position(|it| test["verdict"] == *it));
            let got = worst.map_or(Value::Null, |test| match (field, &test["location"]) {
                ("verdicts", _) => test["verdict"].clone(),
                ("runs", _) => test["rate"]["runs"].clone(),
                (_, at) => {
                    format!("{}:{}", at["path"].as_str().unwrap_or("none"), at["line"]).into()
                }
            });
            expect(part, got, value);
        }
    }
    if let Some(gate) = case.get("gate") {
        let mut command = project.command(&["gate", &path(gate)]);
        let done = Done::from(command.args(items(&gate["args"]).map(text)));
        expect("the gate's exit code", done.code.into(), &gate["exit"]);
        assert!(!done.stdout.is_empty(), "{name}: {}", done.stderr);
    }
    found
}

#[test]
fn every_case_has_its_answers() {
    let folders = std::fs::read_dir(fixture("field-cases")).unwrap().map(Result::unwrap);
    let names = Vec::from_iter(folders.map(|folder| folder.file_name().into_string().unwrap()));
    assert!(names.len() > 30);
    assert_eq!(Vec::from_iter(names.iter().flat_map(|name| mistakes(name))), [""; 0]);
}
