//! `investigate` and `verify` on the projects in `fixtures/causes`, whose flaky tests have known causes.
//!
//! Cases that fail only by chance are left out, since a test of them would too. `experiments.rs` has
//! such tests with a script in place of chance.

use std::process::Command;

use serde_json::Value;

use crate::sample::Trial;
use crate::support::{Done, items, text};

macro_rules! projects {
    ($($name:ident: $folder:literal $(with $command:literal)?,)*) => {$(
        #[test]
        fn $name() {
            check_project($folder, [$($command)?].first().copied());
        }
    )*};
}

projects! {
    pytest_with_each_kind_of_cause: "pytest-storefront",
    pytest_with_imports_and_files_on_disk: "pytest-exports",
    jest_in_its_own_order: "jest-inbox",
    jest_in_other_orders: "jest-queue",
    vitest_in_its_own_order: "vitest-planner",
    vitest_in_other_orders: "vitest-queue",
    mocha_in_its_own_order: "mocha-gateway",
    mocha_in_other_orders: "mocha-mailer",
    rspec_in_its_own_order: "rspec-library",
    rspec_in_other_orders: "rspec-tickets",
    go_in_its_own_order: "go-metrics",
    go_with_seeds_and_subtests: "go-cache",
    cargo_in_its_own_order: "cargo-units",
    cargo_with_files_on_disk: "cargo-journal",
    nextest_with_files_on_disk: "cargo-journal" with "cargo nextest run",
}

fn check_project(folder: &str, other_command: Option<&str>) {
    let trial = Trial::copy_of(&format!("causes/{folder}"));
    let key: Value = serde_json::from_str(&trial.project.read("cases.json")).unwrap();
    let own_command = Vec::from_iter(items(&key["command"]).map(text)).join(" ");
    let command = other_command.unwrap_or(&own_command);
    let first = Done::from(&mut trial.command("", command));
    assert!(first.code < 2, "{}{}", first.stdout, first.stderr);
    let rates = || {
        Vec::from_iter(items(&trial.project.json("tests")["tests"]).map(|it| it["counts"].clone()))
    };
    // A run of one test, as an editor starts it, must not hide the others from the experiments.
    let is_certain = |case: &&Value| case["chance"].is_null() && case["kind"] != "not-reproduced";
    let one = text(&items(&key["cases"]).find(is_certain).unwrap()["test"]);
    trial.restore();
    let alone = trial.call(&["run", "--test", one, "--prefer-last", "--", "false"]);
    assert!(
        alone.code < 2 && alone.stderr.contains(": 1 test"),
        "{one}: {}{}",
        alone.stdout,
        alone.stderr
    );
    trial.restore();
    let before = rates();

    // A healthy test would take the whole budget, and `experiments.rs` has one.
    items(&key["cases"]).filter(is_certain).for_each(|case| check_case(&trial, case, command));
    trial.restore();
    assert_eq!(rates().len(), before.len());
    assert!(
        rates().iter().all(|counts| before.contains(counts)),
        "experiments have entered the history"
    );
}

fn check_case(trial: &Trial, case: &Value, command: &str) {
    let test = text(&case["test"]);
    trial.restore();
    let found = trial.investigate(test, command, 0);
    let cause = &found["cause"];
    assert_eq!(cause["kind"], case["kind"], "{test}: {found:#}");
    let blamed = Vec::from_iter(items(&cause["culprits"]).map(|one| text(&one["name"])));
    let expected = Vec::from_iter(items(&case["culprits"]).map(text));
    let is_expected = blamed.iter().zip(&expected).all(|(name, part)| name.ends_with(part));
    assert!(is_expected && blamed.len() == expected.len(), "{test}: {found:#}");
    assert!(
        items(&cause["culprits"]).all(|one| one["location"]["line"].is_u64()),
        "{test}: {found:#}"
    );
    assert_eq!(trial.project.git("status --porcelain"), "", "{test} has left files");

    let line = text(&cause["reproduce"]);
    let shown = Done::from(trial.prepare(Command::new("sh").args(["-c", line])));
    let printed = shown.stdout + &shown.stderr;
    assert!(shown.code != 0 && printed.contains(text(&case["failure"])), "{line}\n{printed}");

    for (edits, is_fix) in [("sham", false), ("fix", true)] {
        trial.restore();
        for edit in items(&case[edits]) {
            let (file, old, new) = (text(&edit["file"]), text(&edit["old"]), text(&edit["new"]));
            trial.project.write(file, trial.project.read(file).replacen(old, new, 1));
        }
        let done = trial.call(&["verify", test]);
        assert_eq!(done.code == 0, is_fix, "the {edits} of {test}: {}{}", done.stdout, done.stderr);
    }
}
