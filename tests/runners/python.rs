//! pytest, with xdist, rerunfailures, randomly and cov. What does not depend on the runner is tested here too.

use std::process::Command;

use crate::checks::{check_coverage_threshold, check_own_retry};
use crate::sample::{Sample, files};
use crate::support::{Done, items, text};

pub const HELPER: &str = r#"import os, pathlib, subprocess

def attempt(label):
    folder = pathlib.Path(os.environ["ATTEMPTS"])
    with open(folder / label, "a") as file:
        file.write("x")
    scripts = [folder / f"{label}.{which}" for which in ((folder / label).stat().st_size, "always")]
    action = next((script.read_text() for script in scripts if script.exists()), "")
    if action == "crash":
        os.kill(os.getpid(), 9)
    if action == "hang":
        child = subprocess.Popen(["sleep", "600"], start_new_session=True)
        (folder / "hanging").touch()
        child.wait()
    if action == "fail":
        raise OSError("no answer")
"#;

const TESTS: &str = r#"from helper import attempt

def test_adds():
    attempt("adds")

class TestLink:
    def test_connects(self):
        attempt("connects")

def test_totals():
    attempt("totals")
"#;

const ODD_NAMES: &str = r#"import pytest
from helper import attempt

NAMES = ["a b", "it's \"so\"", "a::b[c]", ".*", "größe ✓", "-k", "@x\n\t$HOME", "a" * 5000]

@pytest.mark.parametrize("name", NAMES + ["a"])
def test_odd(name):
    attempt(f"odd{NAMES.index(name)}" if name in NAMES else "bystander")
"#;

const SHARED_FIXTURE: &str = r#"import pytest

@pytest.fixture(scope="session", autouse=True)
def database():
    yield
    raise OSError("cannot close")
"#;

pub const PYTEST: &str = "pytest -p no:randomly";

fn sample() -> Sample {
    let with_new_test = format!("{TESTS}\ndef test_fresh():\n    attempt(\"fresh\")\n");
    Sample {
        files: files([("helper.py", HELPER), ("test_link.py", TESTS)]),
        command: PYTEST,
        test_file: "test_link.py",
        junit: Some(("pytest -p no:randomly --junitxml=junit.xml", files([]), "junit.xml")),
        odd_names: (files([("test_odd.py", ODD_NAMES)]), 8),
        build_error: files([("test_other.py", "def test_other(:\n")]),
        outside_error: files([("conftest.py", SHARED_FIXTURE)]),
        bail_out: Some(("pytest -p no:randomly -x", files([]))),
        new_test: files([("test_link.py", &with_new_test)]),
        ..Sample::default()
    }
}

checks!(
    a_test_has_one_history_and_one_entry_whichever_way_it_ran,
    a_seed_gives_one_order_and_each_repeat_another
);

#[test]
fn the_retries_of_rerunfailures_are_seen_with_their_failures() {
    for command in ["pytest --reruns 2", "pytest --reruns 2 -n 2"] {
        check_own_retry(&sample(), &files([]), command);
    }
}

#[test]
fn a_missed_coverage_threshold_fails_the_job() {
    let [strict, lenient] =
        [100, 60].map(|least| format!("pytest --cov=. --cov-fail-under={least}"));
    check_coverage_threshold(&sample(), &files([]), &strict, &lenient);
}

#[test]
fn coverage_measures_neither_our_plugin_nor_a_retry() {
    let trial = sample().start();
    for command in ["pytest --cov", "pytest --cov -n 2", "coverage run --branch -m pytest"] {
        let report = || {
            let done = trial.run_plainly("coverage report");
            assert_eq!(done.code, 0, "{}", done.stdout);
            trial.reset();
            trial.script("connects", 1, "fail");
            done.stdout
        };
        trial.script("connects", 1, "fail");
        trial.run_plainly(command);
        let expected = report();
        trial.run("--retries 1", command, 0);
        assert_eq!(report(), expected);
    }
}

#[test]
fn no_retry_hides_the_failed_finalizers_of_shared_fixtures() {
    let trial = sample().start();
    let fixture = |name: &str| {
        format!(
            "@pytest.fixture(scope='module', autouse=True)\ndef {name}(request):\n    \
             def close():\n        assert request.session.testscollected == 1\n    request.addfinalizer(close)\n"
        )
    };
    for fixtures in [fixture("one"), fixture("one") + &fixture("two")] {
        trial.project.write("conftest.py", format!("import pytest\n{fixtures}"));
        assert!(trial.run("--retries 1", PYTEST, 2).stderr.contains("the fixture"));
    }
}

#[test]
fn xdist_is_retried_and_a_crashed_worker_fails_the_job() {
    let trial = sample().start();
    trial.script("connects", 1, "fail");
    trial.run("--retries 1 --shuffle", "python -m pytest -n 2", 0);
    assert_eq!([trial.attempts("adds"), trial.attempts("connects")], [1, 2]);
    trial.add_entry("");
    trial.script("connects", "always", "crash");
    for command in ["pytest -n 2", "pytest -n 2 --max-worker-restart=0"] {
        assert!(trial.run("--retries 1", command, 2).stderr.contains("crashed while running"));
    }
}

#[test]
fn a_test_that_starts_pytest_itself_is_one_test_and_sees_its_own_variables() {
    let trial = sample().start();
    let nested = "import os, subprocess\ndef test_outer():\n    assert os.environ['PYTHONPATH'] == 'src'\n    \
                  assert subprocess.run(['pytest', 'test_link.py']).returncode == 1\n";
    trial.project.write("test_outer.py", nested);
    trial.script("connects", "always", "fail");
    for command in [
        "env PYTHONPATH=src pytest test_outer.py",
        "env PYTHONPATH=src sh -c 'pytest test_outer.py'",
    ] {
        assert!(trial.run("--runner pytest", command, 0).stderr.contains("Passed: 1 test."));
    }
}

#[test]
fn a_failed_subtest_fails_its_test() {
    let trial = sample().start();
    let source = "from helper import attempt\ndef test_parts(subtests):\n    for label in 'ab':\n        \
                  with subtests.test(label):\n            attempt(label)\n";
    trial.project.write("test_parts.py", source);
    trial.script("a", 1, "fail");
    trial.run("--retries 1", PYTEST, 0);
    assert_eq!(trial.verdicts("test_parts"), ["flaky 1/1"]);
}

#[test]
fn a_test_whose_name_changes_never_passes_on_a_retry() {
    let trial = sample().start();
    let source = "import pytest, uuid\nfrom helper import attempt\n\
                  @pytest.mark.parametrize('id', [str(uuid.uuid4())])\ndef test_id(id):\n    attempt('id')\n";
    trial.project.write("test_id.py", source);
    trial.script("id", 1, "fail");
    let done = Done::from(&mut trial.command("--retries 3", PYTEST));
    assert!(done.code != 0 && done.stderr.contains("The retry did not run"), "{}", done.stderr);
    assert_eq!(trial.attempts("id"), 1);
}

#[test]
fn more_than_twenty_failures_are_not_retried() {
    for (failures, code, attempts) in [(20, 0, 40), (21, 1, 21)] {
        let trial = sample().start();
        let source = format!(
            "import pytest\nfrom helper import attempt\n@pytest.mark.parametrize('n', range({failures}))\n\
             def test_many(n):\n    attempt('many')\n"
        );
        trial.project.write("test_many.py", source);
        (1..=failures).for_each(|number| trial.script("many", number, "fail"));
        trial.run("--retries 1", PYTEST, code);
        assert_eq!(trial.attempts("many"), attempts);
    }
}

#[test]
fn a_fix_that_is_saved_during_the_run_makes_no_test_flaky() {
    for flags in ["--retries 1", "--repeat 2"] {
        let trial = sample().start();
        let source = "import pathlib\ndef test_mended():\n    pathlib.Path('helper.py').write_text('')\n    \
                      pathlib.Path(__file__).write_text('def test_mended():\\n    pass\\n')\n    assert False\n";
        trial.project.write("test_mended.py", source);
        let done = Done::from(&mut trial.command(flags, "pytest test_mended.py"));
        assert!(
            done.stderr.contains("helper.py and 1 other file changed during the run"),
            "{}",
            done.stderr
        );
        assert_eq!(
            trial
                .project
                .check("--fail-on warning")
                .iter()
                .filter(|it| it.contains("flaky"))
                .count(),
            0
        );
    }
}

#[test]
fn a_file_that_the_tests_write_hides_no_flaky_test_from_the_repeats() {
    let trial = sample().start();
    trial
        .project
        .write("conftest.py", "import time\nopen('out.dat', 'w').write(str(time.time()))\n");
    trial.script("connects", 3, "fail");
    trial.run("--until-failure", PYTEST, 1);
    assert_eq!(trial.verdicts("connects"), ["flaky 1/3"]);
}

#[test]
fn two_packages_or_two_settings_of_a_variable_make_no_flaky_test() {
    let trial = sample().start();
    for (package, condition) in [("a", "False"), ("b", "os.environ.get('DB')")] {
        trial.project.write(format!("{package}/pytest.ini"), "[pytest]");
        trial.project.write(
            format!("{package}/test_api.py"),
            format!("import os\ndef test_health():\n    assert {condition}\n"),
        );
    }
    for (command, code) in [("pytest a", 1), ("pytest b", 1), ("env DB=1 pytest b", 0)] {
        trial.run("", command, code);
    }
    assert_eq!(trial.verdicts("health"), ["unknown 1/1", "fixed 1/2"]);
}

#[test]
fn a_remembered_command_runs_in_its_own_folder_and_the_flags_paths_begin_in_yours() {
    let trial = sample().start();
    trial.project.write("api/pytest.ini", "[pytest]");
    trial.project.write("api/test_api.py", "def test_health():\n    assert False\n");
    let mut in_package = trial.command("", "pytest");
    assert_eq!(Done::from(in_package.current_dir(trial.project.root.join("api"))).code, 1);
    let done = trial.call(&["run", "--test", "test_health", "--junit", "out.xml"]);
    assert!(done.stderr.contains("api/test_api.py:1"), "{}", done.stderr);
    assert!(trial.project.read("out.xml").contains("test_health"));
}

#[test]
fn new_tests_are_repeated_after_an_excused_failure_and_a_crash_there_fails_the_job() {
    let trial = sample().start();
    trial.quarantine(PYTEST);
    trial.write(&sample().new_test);
    trial.script("fresh", 3, "fail");
    let said = trial.run("--until-failure --repeat-new 5", PYTEST, 1).stderr;
    assert!(
        said.contains(
            "is new or changed, and failed; it is not quarantined. That was in 1 of 3 runs."
        ),
        "{said}"
    );
    trial.run("--expect-tests 5 --repeat-new 3", PYTEST, 2);

    trial.script("fresh", trial.attempts("fresh") + 2, "crash");
    trial.run("--repeat-new 3 --junit all.xml", PYTEST, 2);
    assert_eq!(trial.project.run("gate all.xml").code, 2);
}

#[test]
fn in_ci_a_run_has_its_commit_and_writes_the_files_that_are_asked_for() {
    let trial = sample().start();
    trial.script("connects", 1, "fail");
    let mut command =
        trial.command("--retries 1 --junit junit.xml --json gate.json --format github", PYTEST);
    let job = [
        ("GITHUB_SHA", "c0ffee"),
        ("GITHUB_REF_NAME", "main"),
        ("GITHUB_RUN_ID", "7"),
        ("RUNNER_OS", "Linux"),
    ];
    let done = Done::from(command.envs(job));
    assert!(
        done.code == 0 && done.stderr.contains("::notice file=test_link.py,line=7"),
        "{}",
        done.stderr
    );
    assert!(!done.stdout.contains("Passed:"), "{}", done.stdout);

    let decision: serde_json::Value =
        serde_json::from_str(&trial.project.read("gate.json")).unwrap();
    assert_eq!(text(&decision["passedOnRetry"][0]["name"]), "test_connects");
    assert!(
        trial.project.read("junit.xml").contains("<flakyFailure message=\"OSError: no answer\"")
    );
    assert_eq!(trial.project.run("gate junit.xml --fail-on-flaky").code, 1);

    // A step that still records the report adds no run.
    assert_eq!(Done::from(trial.project.command(&["record", "junit.xml"]).envs(job)).code, 0);
    let shown = trial.project.json("show connects");
    let facts = |one: &serde_json::Value| {
        ["status", "commit", "variant"].map(|it| text(&one[it]).to_owned()).join(" ")
    };
    let observations = Vec::from_iter(items(&shown["tests"][0]["observations"]).map(facts));
    assert_eq!(observations, ["fail c0ffee linux", "pass c0ffee linux"]);
}

#[test]
fn a_timeout_names_the_test_that_hangs_and_kills_a_runner_that_will_not_stop() {
    let trial = sample().start();
    let deaf = "import signal\nfor one in signal.SIGINT, signal.SIGTERM:\n    signal.signal(one, signal.SIG_IGN)\n";
    trial.project.write("conftest.py", deaf);
    trial.script("connects", "always", "hang");
    let said = trial.run("--timeout 15s --repeat 5", PYTEST, 2).stderr;
    assert!(
        said.contains("timeout of 15s while running \"test_link.py::TestLink::test_connects\""),
        "{said}"
    );
    assert_eq!(
        (trial.processes(), trial.verdicts("adds")),
        (vec![], vec!["passing 0/1".to_owned()])
    );
}

/// Runs its arguments on a terminal. For each pair in `KEYS`, it waits for the first text and types the second.
const ON_A_TERMINAL: &str = r#"
import json, os, pty, sys
child, terminal = pty.fork()
if child == 0:
    os.execv(sys.argv[1], sys.argv[1:])
steps, seen = json.loads(os.environ["KEYS"]), b""
try:
    while chunk := os.read(terminal, 4096):
        sys.stdout.buffer.write(chunk)
        seen += chunk
        if steps and steps[0][0].encode() in seen:
            os.write(terminal, steps.pop(0)[1].encode())
            seen = b""
except OSError:
    pass
sys.exit(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
"#;

#[test]
fn the_runner_keeps_the_terminal_for_its_colours_its_debugger_and_ctrl_c() {
    let trial = sample().start();
    let on_a_terminal = |flags: &[&str], keys: &str| {
        let mut command = Command::new("python");
        command.args(["-c", ON_A_TERMINAL, env!("CARGO_BIN_EXE_flakesight"), "run"]).args(flags);
        Done::from(
            trial
                .prepare(&mut command)
                .env("KEYS", keys)
                .env("TERM", "xterm")
                .env_remove("NO_COLOR"),
        )
    };
    trial.script("connects", 1, "fail");
    let done =
        on_a_terminal(&["pytest", "--pdb"], r#"[["(Pdb)", "p 6 * 7\n"], ["42", "continue\n"]]"#);
    assert!(done.code == 1 && done.stdout.contains("\u{1b}[32m2 passed"), "{}", done.stdout);

    let hanging = "import subprocess\ndef test_hangs():\n    \
                   child = subprocess.Popen(['sleep', '600'], start_new_session=True)\n    \
                   print('waiting', flush=True)\n    child.wait()\n";
    trial.project.write("test_z.py", hanging);
    let flags = ["--repeat", "9", "pytest", "-s", "-p", "no:randomly"];
    let done = on_a_terminal(&flags, r#"[["waiting", "\u0003"]]"#);
    assert!(
        done.stdout.contains("interrupted while running \"test_z.py::test_hangs\""),
        "{}",
        done.stdout
    );
    assert_eq!((done.code, trial.attempts("adds"), trial.processes()), (2, 2, vec![]));
}
