//! Real pytest beside a running server: `cargo test --test pytest`, with pytest on the PATH.

#[allow(dead_code, unused_imports, reason = "the other tests use the rest")]
#[path = "binary/support/mod.rs"]
mod support;

use std::process::Command;

use support::{Client, Project};

/// `test_b` always fails, so that its diagnostic shows how many runs the server has taken in.
fn source(condition: &str) -> String {
    format!("import os\ndef test_a():\n    assert {condition}\ndef test_b():\n    assert False\n")
}

const B_BROKEN: &str = "test_m.py:4 hint broken";

/// pytest refuses a folder with brackets in its name.
fn project() -> Project {
    Project::in_folder("my shop")
}

fn pytest(project: &Project, luck: &str) {
    let mut command = Command::new("pytest");
    let done =
        command.arg("--junitxml=junit.xml").env("LUCK", luck).current_dir(&project.root).output();
    assert_eq!(done.expect("pytest is on the PATH").status.code(), Some(1));
}

/// Ends once the server has taken in the run, which is the `number`th that it has seen.
fn watched(project: &Project, client: &mut Client, luck: &str, number: usize) {
    pytest(project, luck);
    client.wait_for_hover("test_m.py", 3, 5, &format!("failed {number} of {number} run"));
}

#[test]
fn the_tutorial_leads_to_a_verified_fix() {
    let project = project();
    project.remove(".git");
    assert_eq!(support::follow(include_str!("../docs/tutorial.md"), &project), 8);
}

#[test]
fn fail_edit_fail_edit_pass_leaves_no_diagnostic() {
    let project = project();
    let mut client = Client::start(&project);
    for (number, condition) in (1..).zip(["1 == 2", "1 == 33", "1 == 1"]) {
        project.write("test_m.py", source(condition));
        watched(&project, &mut client, "", number);
    }
    client.wait_for(&[B_BROKEN]);
    drop(client);
    Client::start(&project).wait_for(&[B_BROKEN]);
    assert_eq!(project.verdict(), "fixed 2/3");
}

#[test]
fn fail_and_pass_with_no_edit_is_flaky() {
    let project = project();
    project.write("test_m.py", source("os.environ['LUCK']"));
    let mut client = Client::start(&project);
    watched(&project, &mut client, "", 1);
    watched(&project, &mut client, "good", 2);
    client.wait_for(&["test_m.py:2 warning flaky", B_BROKEN]);
    drop(client);
    Client::start(&project).wait_for(&["test_m.py:2 warning flaky", B_BROKEN]);
}

#[test]
fn an_edit_while_the_editor_was_closed_is_never_taken_for_a_flake() {
    let project = project();
    project.write("test_m.py", source("1 == 2"));
    pytest(&project, "");
    project.write("test_m.py", source("1 == 1 or 2"));
    let mut client = Client::start(&project);
    client.wait_for_hover("test_m.py", 3, 5, "failed 1 of 1 run");
    watched(&project, &mut client, "", 2);
    client.wait_for(&[B_BROKEN]);
    assert_eq!(project.verdict(), "fixed 1/2");
}

/// `test_a` fails and is quarantined. Gives the gate's exit code and output, after the documented recipe.
fn gate_after(further_source: &str) -> (i32, String) {
    let project = project();
    let recipe = r#"rm -f junit.xml; pytest -q --junitxml=junit.xml >&2; "$0" gate junit.xml --runner-exit $?"#;
    let gate = || {
        let mut shell = Command::new("sh");
        let shell = shell.args(["-c", recipe, env!("CARGO_BIN_EXE_flakesight")]);
        support::Done::from(shell.current_dir(&project.root))
    };
    project.write("test_m.py", "def test_a():\n    assert False\n");
    assert_eq!(gate().code, 1);
    project.must("register add test_a --from junit.xml --owner @pay");
    project.write("test_n.py", further_source);
    let done = gate();
    (done.code, done.stdout)
}

#[test]
fn the_gate_excuses_only_the_quarantined_failure() {
    let killed = |signal| format!("import os\ndef test_c():\n    os.kill(os.getpid(), {signal})\n");
    let interrupted = "def test_c():\n    raise KeyboardInterrupt\n";
    for (source, code, words) in [
        ("def test_c():\n    pass\n", 0, "test_m::test_a failed; it is quarantined by @pay"),
        (
            "def test_c():\n    assert 1 == 2\n",
            1,
            "test_n.py:1: test_n::test_c failed; it is not quarantined",
        ),
        ("import no_such_module\n", 2, "belongs to no test"),
        (&killed(9), 2, "exited with 137, so it was killed"),
        (interrupted, 2, "the run ended in a test"),
    ] {
        let done = gate_after(source);
        assert!(done.0 == code && done.1.contains(words), "{source}: {done:?}");
    }
}

#[test]
fn a_test_is_moved_renamed_and_parameterized_and_keeps_its_evidence() {
    let project = project();
    let test = |head: &str| {
        format!(
            "import os, pytest\n{head}:\n    luck = os.environ['LUCK']\n    assert luck.startswith('good')\ndef test_b():\n    assert False\n"
        )
    };
    project.write("test_m.py", test("def test_login_should_work()"));
    for luck in ["bad", "good"] {
        pytest(&project, luck);
        project.must("check");
    }
    project.remove("test_m.py");
    let with_parameters = "@pytest.mark.parametrize('n', [1, 2])\ndef test_takes_valid_creds(n)";
    for (head, line, failed, runs) in [
        ("def test_login_should_work()", 2, 1, 3),
        ("def test_takes_valid_creds()", 2, 1, 4),
        (with_parameters, 3, 1, 4),
    ] {
        project.write("auth/test_login.py", test(head));
        pytest(&project, "good");
        assert_eq!(
            project.check("")[0],
            format!("auth/test_login.py:{line} warning flaky"),
            "{head}"
        );
        let shown = project.must(&format!("show auth/test_login.py:{line}"));
        assert!(shown.contains(&format!("Flaky · failed {failed} of {runs} runs")), "{shown}");
    }
    let log = project.json("identity log login_should");
    let levels: Vec<&str> =
        support::items(&log["decisions"]).map(|one| support::text(&one["level"])).collect();
    assert_eq!(levels, ["L2", "L3"]);
}

/// It is here and not with the other runners' tests, since those keep the processor busy themselves.
#[test]
fn a_test_that_fails_under_load_is_named_timing() {
    const IMPATIENT: &str = "import time
def test_a():
    start, work = time.monotonic(), time.process_time()
    while time.process_time() - work < 0.05:
        pass
    assert time.monotonic() - start < 0.25, 'too slow'
def test_b():
    pass
";
    let project = project();
    project.write("test_m.py", IMPATIENT);
    let done = project.run("investigate test_a -- pytest");
    assert_eq!(done.code, 0, "{}{}", done.stdout, done.stderr);
    let cause = project.json("show test_a")["tests"][0]["cause"].take();
    assert_eq!(cause["kind"], "timing", "{cause}");
    assert_eq!(cause["reproduce"], "flakesight run --only test_m.py::test_a --busy -- pytest");

    project.write(
        "test_m.py",
        IMPATIENT.replace("time.monotonic() - start", "time.process_time() - work"),
    );
    assert_eq!(project.run("verify test_a").code, 0);
}

#[test]
fn shuffled_runs_alone_make_the_hover_name_the_polluter() {
    let project = project();
    let others =
        String::from_iter((0..8).map(|number| format!("def test_other_{number}():\n    pass\n")));
    let source = "LOCALE = ['en']\ndef test_a():\n    assert LOCALE == ['en']\ndef test_sets_locale():\n    LOCALE[0] = 'de'\n";
    project.write("test_m.py", source.to_owned() + &others);
    assert_eq!(project.run("run --repeat 20 --seed 1 -- pytest").code, 1);

    let mut client = Client::start(&project);
    client.wait_for_hover(
        "test_m.py",
        1,
        6,
        "runs where `test_sets_locale` ran before it, and in 0 of",
    );
    let done = project.run("investigate test_a --format json");
    assert!(done.stderr.contains("clue: Failed in"), "{}", done.stderr);
    let found: serde_json::Value = serde_json::from_str(&done.stdout).unwrap();
    assert_eq!(found["experiments"][1]["condition"], "after test_sets_locale");
    client.wait_for_hover("test_m.py", 1, 6, "**Polluted**");
    assert!(!client.hover("test_m.py", 1, 6).contains("**Clue**"));
}
