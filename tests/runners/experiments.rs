//! What `investigate` and `verify` do whatever the runner, shown with pytest.

use std::process::Stdio;

use serde_json::{Value, json};

use crate::python::{HELPER, PYTEST};
use crate::sample::{Sample, Trial, files, wait_until};
use crate::support::{Client, Done, items, text};

const LEAK: &str = "import shop\n\ndef test_sets_locale():\n    shop.LOCALE = 'de'\n\ndef test_other():\n    pass\n";
const MENDED: &str = "import shop\n\ndef test_sets_locale():\n    assert shop.LOCALE\n\ndef test_other():\n    pass\n";

const VICTIMS: &str = r#"import shop

def test_total():
    assert shop.LOCALE == "en"

def test_date():
    assert shop.LOCALE.upper() == "EN"

def test_broken():
    assert False
"#;

const SCRIPTED: &str = "from helper import attempt\n\ndef test_adds():\n    attempt('adds')\n\ndef test_connects():\n    attempt('connects')\n";

fn start(all: crate::sample::Files) -> Trial {
    Sample { files: all, ..Sample::default() }.start()
}

/// In its usual order, `test_sets_locale` makes `test_total` and `test_date` fail.
fn shop() -> Trial {
    start(files([("shop.py", "LOCALE = 'en'\n"), ("test_a.py", LEAK), ("test_cart.py", VICTIMS)]))
}

fn scripted() -> Trial {
    start(files([("helper.py", HELPER), ("test_link.py", SCRIPTED)]))
}

fn names(list: &Value) -> Vec<&str> {
    items(list).map(|one| text(&one["name"])).collect()
}

#[track_caller]
fn assert_says(done: &Done, code: i32, words: &[&str]) {
    let said = format!("{}{}", done.stderr, done.stdout);
    assert!(
        done.code == code && words.iter().all(|word| said.contains(word)),
        "{}: {said}",
        done.code
    );
}

#[test]
fn a_leak_goes_from_found_to_explained_to_fixed_and_back() {
    let trial = shop();
    let project = &trial.project;
    trial.run("", PYTEST, 1);
    trial.run("", &format!("{PYTEST} test_cart.py"), 1);
    project.must("register add test_cart.py::test_total test_date --owner @dev");
    let mut editor = Client::start_with(project, json!({}));

    // It takes the command of the run in which the test failed.
    let done = trial.call(&["investigate", "test_cart.py::test_total"]);
    let sentence = "It passes alone (7 of 7) and fails after test_sets_locale (5 of 5).";
    assert_says(
        &done,
        0,
        &["run in this checkout", sentence, "test_a.py:3", "Also fails test_cart::test_date"],
    );
    assert!(
        done.stdout.contains(
            "pytest test_a.py::test_sets_locale test_cart.py::test_total -p no:randomly\n"
        )
    );
    assert!(!done.stdout.contains("test_broken"));
    assert_eq!(trial.verdicts("test_total"), ["flaky 1/2"]);

    editor.wait_for_message(
        "test_a.py",
        "Pollutes: test_date, test_total pass alone and fail after this test.",
    );
    assert_eq!(items(&editor.first("test_a.py")["relatedInformation"]).count(), 2);
    editor.wait_for_message("test_cart.py", sentence);
    assert_eq!(
        editor.first("test_cart.py")["relatedInformation"][0]["location"]["range"]["start"]["line"],
        2
    );
    editor.wait_for_hover(
        "test_cart.py",
        2,
        6,
        "**Polluted** · It passes alone (7 of 7) and fails after `test_sets_locale`",
    );
    editor.wait_for_hover("test_a.py", 2, 6, "**Pollutes** · `test_date`, `test_total` pass alone");
    assert!(project.must("show test_total").contains("To reproduce it"));
    assert_eq!(
        names(&project.json("tests test_date")["tests"][0]["cause"]["culprits"]),
        ["test_sets_locale"]
    );

    assert_says(
        &trial.call(&["verify", "test_total"]),
        1,
        &["must pass 5 runs", "Still fails", "in run 1 of 5"],
    );
    project.write("test_a.py", MENDED);
    editor.wait_for_message("test_a.py", "An edit since then may have changed that");
    assert_eq!(project.json("show test_total")["tests"][0]["cause"]["possiblyOutOfDate"], true);
    let done = trial.call(&["verify", "test_total"]);
    let removal = "flakesight register remove --suite pytest -- test_cart::test_total";
    assert_says(
        &done,
        0,
        &["Fixed: test_cart::test_total", "Fixed: test_cart::test_date", removal],
    );
    assert_eq!([trial.verdicts("test_total"), trial.verdicts("test_date")], [["fixed 1/2"]; 2]);
    assert!(
        text(&project.json("show test_total")["tests"][0]["reason"])
            .contains("Its fix was verified")
    );
    let verified = [
        "quarantine.json:6 information quarantine-verified",
        "quarantine.json:15 information quarantine-verified",
    ];
    editor.wait_until("the marks to go", |it| {
        it.shown().iter().filter(|one| !one.contains("broken")).eq(verified.iter())
    });
    project.must(removal.trim_start_matches("flakesight "));

    // Another failure is judged by itself, and the old one brings the verdict and the cause back.
    project.write("shop.py", "");
    trial.run("", PYTEST, 1);
    assert!(project.json("show test_total")["tests"][0]["cause"]["fixed"].is_string());
    trial.restore_tracked();
    trial.run("", PYTEST, 1);
    trial.run("", &format!("{PYTEST} test_cart.py"), 1);
    assert_eq!(trial.verdicts("test_total"), ["flaky 3/5"]);
    editor.wait_for_code("test_a.py", "pollutes");

    project.must("history forget test_total");
    assert_eq!(project.json("show test_date")["tests"][0]["cause"]["kind"], "polluted");
    trial.run("", PYTEST, 1);
    assert_eq!(project.json("show test_total")["tests"][0]["cause"], Value::Null);
}

#[test]
fn it_needs_no_history_and_no_plugin_changes_its_order_or_stops_it() {
    let trial = shop();
    let found = trial.investigate(
        "test_total",
        "pytest -n 2 -x -p randomly --lf --cov=shop --cov-fail-under=100",
        0,
    );
    assert_eq!(names(&found["cause"]["culprits"]), ["test_sets_locale"]);
    // Under those plugins, pytest's own arguments cannot give an order.
    assert!(
        text(&found["cause"]["reproduce"])
            .starts_with("flakesight run --only test_a.py::test_sets_locale")
    );
    assert_eq!(found["experiments"][0], json!({"condition": "alone", "failed": 0, "runs": 2}));
}

#[test]
fn the_first_run_reaches_the_test_although_an_earlier_one_fails() {
    let trial = shop();
    trial.project.write("test_b.py", "def test_fails_first():\n    assert False\n");
    let found = trial.investigate("test_total", &format!("{PYTEST} -x"), 0);
    assert_eq!(names(&found["cause"]["culprits"]), ["test_sets_locale"]);
}

#[test]
fn the_command_s_own_filters_hold() {
    let trial = shop();
    trial.run("", PYTEST, 1);
    for filter in ["test_cart.py", "-k 'not locale'"] {
        let words =
            format!("investigate test_total --budget 8s --format json -- {PYTEST} {filter}");
        let done =
            trial.call(&Vec::from_iter(shlex::split(&words).unwrap().iter().map(String::as_str)));
        assert!(done.code == 2 && !done.stdout.contains("test_sets_locale"), "{}", done.stdout);
    }
    let done = trial.call(&["investigate", "test_total", "--", "pytest", "test_a.py"]);
    assert_says(&done, 2, &["the command leaves it out"]);
}

#[test]
fn after_a_long_order_the_victims_share_the_control_and_a_test_that_needs_one_is_left_out() {
    let trial = shop();
    let others = String::from_iter((0..6).map(|at| format!("def test_{at}():\n    pass\n\n")));
    trial.project.write("test_b.py", others);
    let victims = VICTIMS.replace("== \"en\"\n", "== \"en\"\n    shop.total = 1\n");
    let dependent = "\ndef test_receipt():\n    assert shop.total\n";
    trial.project.write("test_cart.py", victims + dependent);
    trial.run("", PYTEST, 1);

    let done = trial.call(&["investigate", "test_total"]);
    let sentence = "It passes alone (6 of 6) and fails after test_sets_locale (5 of 5).";
    assert_says(&done, 0, &[sentence, "Also fails test_cart::test_date"]);
    assert!(!done.stdout.contains("test_receipt") && !done.stdout.contains("test_broken"));
    let shown = trial.project.must("show test_date");
    assert!(shown.contains("passes alone (5 of 5) and fails after"), "{shown}");
}

#[test]
fn a_failure_with_another_signature_is_not_the_one_under_study() {
    let trial = shop();
    trial.run("", PYTEST, 1);
    // It comes nearer to the test than the culprit does, and makes it fail in another way.
    trial
        .project
        .write("test_b.py", "import shop\n\ndef test_removes_it():\n    del shop.LOCALE\n");
    assert_eq!(
        names(&trial.investigate("test_total", PYTEST, 0)["cause"]["culprits"]),
        ["test_sets_locale"]
    );
}

#[test]
fn a_test_that_fails_now_and_then_blames_no_other_and_a_retry_is_no_fix() {
    let trial = scripted();
    (1..400).step_by(3).for_each(|attempt| trial.script("connects", attempt, "fail"));
    trial.run("", PYTEST, 1);
    let cause = trial.investigate("test_connects", PYTEST, 0)["cause"].take();
    assert_eq!((text(&cause["kind"]), names(&cause["culprits"])), ("random", vec![]));

    let retried = format!("import pytest\npytestmark = pytest.mark.flaky(reruns=3)\n{SCRIPTED}");
    trial.project.write("test_link.py", retried);
    assert_says(
        &trial.call(&["verify", "test_connects"]),
        1,
        &["passed only on a retry, which is no fix"],
    );
    trial.reset();
    let done = trial.call(&["verify", "test_connects", "--format", "json"]);
    let result: Value = serde_json::from_str(&done.stdout).unwrap();
    assert_eq!((done.code, text(&result["status"])), (0, "fixed"));
    assert_eq!([&result["needed"], &result["passed"]], [&json!(trial.attempts("connects")); 2]);
    assert_eq!(trial.attempts("adds"), 0);
}

#[test]
fn what_outlasts_a_run_outside_the_checkout_is_named_as_such() {
    let trial = scripted();
    trial.run("", PYTEST, 0);
    trial.script("connects", "always", "fail");
    trial.script("connects", 2, "pass");
    let cause = trial.investigate("test_connects", PYTEST, 0)["cause"].take();
    assert_eq!(cause["kind"], "not-repeatable");
    assert!(
        text(&cause["message"]).starts_with("It passed once and then failed 20 times"),
        "{cause}"
    );
    assert_eq!(trial.project.check(""), ["test_link.py:6 information cause-found"]);
}

#[test]
fn without_a_cause_verify_repeats_the_whole_command() {
    let trial = scripted();
    trial.run("", PYTEST, 0);
    assert_says(&trial.call(&["verify", "test_connects"]), 2, &["has not failed in any run"]);
    trial.script("connects", "always", "fail");
    trial.run("--repeat 4", PYTEST, 1);
    assert_says(
        &trial.call(&["verify", "test_connects"]),
        1,
        &["must pass 7 runs", "failed 4 of 5", "no answer"],
    );
    trial.reset();
    assert_says(&trial.call(&["verify", "test_connects"]), 0, &["Fixed"]);
    assert_eq!(
        (trial.attempts("adds"), trial.verdicts("connects")),
        (7, vec!["fixed 4/5".to_owned()])
    );
}

#[test]
fn the_budget_and_ctrl_c_end_it_with_what_it_has_and_leave_no_process() {
    let trial = scripted();
    trial.run("", PYTEST, 0);
    // Its runs are: the one above, two alone, two in a row, and then the repeats of those.
    trial.script("connects", 5, "fail");
    trial.script("connects", 6, "hang");
    let mut command = trial.flakesight(&["investigate", "test_connects", "--format", "json"]);
    let child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| trial.is_hanging());
    std::process::Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
    let output = child.wait_with_output().unwrap();
    let found: Value = serde_json::from_slice(&output.stdout).unwrap();
    assert_eq!((output.status.code(), text(&found["cause"]["kind"])), (Some(2), "undetermined"));
    assert!(
        text(&found["cause"]["reproduce"]).matches("test_link.py::test_connects").count() == 2,
        "{found}"
    );
    assert_eq!((trial.processes(), trial.scratch_folders()), (vec![], vec![]));
    assert_eq!(trial.project.json("show test_connects")["tests"][0]["cause"], Value::Null);

    trial.reset();
    trial.script("connects", "always", "hang");
    assert_says(
        &trial.call(&["investigate", "test_connects", "--budget", "2s"]),
        2,
        &["the budget of 2s ran out"],
    );
    assert_eq!((trial.processes(), trial.scratch_folders()), (vec![], vec![]));
}

#[test]
fn it_names_the_files_that_the_tests_changed_and_keeps_them() {
    let trial = Trial::copy_of("causes/pytest-exports");
    let done = trial.call(&[
        "investigate",
        "test_only_the_euro_is_listed",
        "--",
        "pytest",
        "-p",
        "no:randomly",
    ]);
    assert_says(
        &done,
        0,
        &["which were put back", "  rates.csv", "made these files", "  out/export.lock"],
    );
    let kept = done.stderr.split_whitespace().find(|word| word.contains("left-by-tests")).unwrap();
    assert!(
        trial.project.read(&format!("{}/rates.csv", kept.trim_end_matches(':'))).contains("USD")
    );
    assert_eq!(trial.project.git("status --porcelain"), "");
}

#[test]
fn a_command_that_this_user_did_not_type_in_this_checkout_is_never_run() {
    let (theirs, ours) = (shop(), shop());
    let marker = theirs.project.root.with_file_name("has-run");
    let script =
        format!("#!/bin/sh\ntouch '{}'\nexec pytest -p no:randomly \"$@\"\n", marker.display());
    [&theirs, &ours].iter().for_each(|trial| trial.project.write("test.sh", &script));
    theirs.run("--runner pytest", "sh test.sh", 1);
    assert_says(&theirs.call(&["investigate", "test_total"]), 0, &["with: sh test.sh"]);
    theirs.project.must("history export ../runs.json");
    std::fs::remove_file(&marker).unwrap();
    let assert_is_refused = |trial: &Trial, variables: &[(&str, &std::path::Path)]| {
        for command in ["investigate", "verify"] {
            let done = Done::from(
                trial.flakesight(&[command, "test_total"]).envs(variables.iter().copied()),
            );
            done.assert_refused(&["there is no command for \"test_total\"", "Give yours after --"]);
        }
        assert!(!marker.exists());
    };

    // Another user in their checkout, and then they themselves in another.
    assert_is_refused(&theirs, &[("XDG_STATE_HOME", &ours.project.state_folder())]);
    let store = std::fs::read(theirs.project.root.join(".flakesight/history.db")).unwrap();
    ours.project.write(".flakesight/history.db", store);
    assert_eq!(ours.project.json("show test_total")["tests"][0]["cause"]["kind"], "polluted");
    assert_is_refused(&ours, &[]);
    assert_is_refused(&ours, &[("XDG_STATE_HOME", &theirs.project.state_folder())]);

    ours.project.remove(".flakesight");
    let mut export: Value = serde_json::from_str(&theirs.project.read("../runs.json")).unwrap();
    let command = json!({"version": 1, "words": ["sh", "test.sh"], "runner": "pytest"}).to_string();
    export["history"]["sightings"][0][1]["command"] = command.into();
    export["history"]["sightings"][0][1]["folder"] = "".into();
    ours.project.write("../runs.json", export.to_string());
    ours.project.must("history import ../runs.json");
    ours.project.write(
        "flakesight.toml",
        "command = \"sh test.sh\"\n[investigate]\ncommand = [\"sh\", \"test.sh\"]\n",
    );
    assert_is_refused(&ours, &[]);
}

#[test]
fn a_stored_command_runs_in_the_folder_in_which_it_was_typed() {
    let trial = start(files([
        ("my api/shop.py", "LOCALE = 'en'\n"),
        ("my api/test_a.py", LEAK),
        ("my api/test_cart.py", VICTIMS),
    ]));
    let folder = trial.project.root.join("my api");
    let first =
        Done::from(trial.command("", &format!("env MODE='a b' {PYTEST}")).current_dir(folder));
    assert_eq!(first.code, 1);
    let done = trial.call(&["investigate", "my api/test_cart.py::test_total"]);
    assert_says(
        &done,
        0,
        &["my api/test_a.py:3", "cd 'my api' && MODE='a b' pytest test_a.py::test_sets_locale"],
    );
}

#[test]
fn run_only_shows_an_order_and_stores_nothing() {
    let trial = shop();
    let done = trial.run("--only test_sets_locale --only test_cart.py::test_total", "pytest", 1);
    assert!(
        done.stdout.contains("1 failed, 1 passed")
            && done.stderr.contains("Failed: test_cart::test_total.")
    );
    trial.run("--only test_total --only test_sets_locale", "pytest", 0);
    trial.run("--load test_a.py --only test_total", "pytest", 0);
    assert_says(
        &trial.run("--only test_nothing", "pytest", 2),
        2,
        &["the command has no test \"test_nothing\""],
    );
    assert_says(
        &trial.run("--only a", "mvn test", 2),
        2,
        &["--only works with pytest,", "starts maven"],
    );
    assert!(!trial.project.root.join(".flakesight").exists());
}

#[test]
fn what_keeps_the_test_from_running_is_quoted() {
    let trial = shop();
    trial.run("", PYTEST, 1);
    trial.project.write("shop.py", "raise OSError('no database')\n");
    assert_says(
        &trial.call(&["investigate", "test_total"]),
        2,
        &["cannot experiment", "no database"],
    );
}

#[test]
fn passes_alone_count_only_for_a_test_that_also_fails_alone() {
    let trial = shop();
    trial.run("", PYTEST, 1);
    let done = trial.call(&["run", "--repeat", "3", "--test", "test_total"]);
    assert_says(&done, 0, &["1 test in 3 runs", "not added to its history"]);
    assert!(trial.verdicts("test_total")[0].ends_with(" 1/1"));

    let fails_once = "from pathlib import Path\n\ndef test_fourth():\n    runs = Path('runs.log')\n    runs.open('a').write('x')\n    assert len(runs.read_text()) != 4\n";
    let trial =
        start(files([("test_fourth.py", fails_once), (".gitignore", "*.log\n__pycache__\n")]));
    trial.run("", PYTEST, 0);
    assert_says(
        &trial.call(&["run", "--repeat", "4", "--test", "test_fourth"]),
        1,
        &["1 test in 4 runs"],
    );
    assert_eq!(trial.verdicts("test_fourth"), ["flaky 1/5"]);
}

#[test]
fn an_editor_gets_the_last_command_that_was_not_narrower_with_the_project_s_interpreter() {
    let needs =
        "import os\n\ndef test_db():\n    assert os.environ['DB']\n\ndef test_other():\n    pass\n";
    let trial = start(files([("test_db.py", needs)]));
    let as_editor = || {
        trial.call(&[
            "run",
            "--test",
            "test_db::test_db",
            "--prefer-last",
            "--",
            "python",
            "-B",
            "-m",
            "pytest",
        ])
    };
    trial.run("", "pytest -q", 1);
    trial.run("", "env DB=1 pytest test_db.py::test_db", 0);
    assert_says(&as_editor(), 1, &["with: python -B -m pytest -q\n"]);
    trial.run("", "env DB=1 pytest -v", 0);
    assert_says(&as_editor(), 0, &["DB=1", " python -B -m pytest -v\n"]);
}
