//! How an entry recovers and comes back, and what the gate says of a failure that it excuses.

use serde_json::{Value, json};

use crate::support::*;

const NAME_ERROR: &str = "<failure message='NameError: totl'/>";

/// A project whose CI records a run on a new commit each time.
struct Team {
    project: Project,
    runs: u32,
}

impl Team {
    /// `test_a` has flaked on the trunk, and has an entry that asks for three passes.
    fn with_entry() -> Self {
        let mut team = Self { project: Project::with_runs(""), runs: 0 };
        team.project.write("quarantine.json", register(json!({"since": "2020-01-01"})));
        team.record(RETRIED, "main", 1);
        team
    }

    fn record(&mut self, result: &str, branch: &str, times: usize) {
        for _ in 0..times {
            self.in_ci(result, &[], &format!("record job.out --branch={branch}"));
        }
    }

    /// Writes a job's report, and runs a command as GitHub Actions would, with further `variables`.
    fn in_ci(&mut self, result: &str, variables: &[(&str, &str)], line: &str) -> Done {
        self.runs += 1;
        self.project.write("job.out", report(self.runs, result, PASS));
        let mut command = self.project.command(&Vec::from_iter(line.split(' ')));
        command.env("GITHUB_SHA", format!("c{}", self.runs)).env("RUNNER_OS", "Linux");
        Done::from(command.envs(variables.iter().copied()))
    }

    fn is_recovered(&self) -> bool {
        self.project.check("").iter().any(|one| one.ends_with("quarantine-recovered"))
    }

    /// The exit code, and the first test that failed.
    fn gate(&mut self, result: &str, branch: &str, flags: &str) -> (i32, Value) {
        let line = format!("gate job.out --format json {flags}");
        let done = self.in_ci(result, &[("GITHUB_REF_NAME", branch)], line.trim());
        let decision: Value = serde_json::from_str(&done.stdout).unwrap();
        (done.code, decision[if done.code == 0 { "excused" } else { "failed" }][0].clone())
    }
}

#[test]
fn only_the_trunk_its_queue_and_unknown_branches_count() {
    for (branch, settings, counts) in [
        ("main", "", true),
        ("", "", true),
        ("gh-readonly-queue/main/pr-7-0a1b", "", true),
        ("fix-the-flake", "", false),
        ("production", "", false),
        ("production", "trunk = 'production'", true),
        ("develop", "trunk = ['main', 'production']", false),
    ] {
        let mut team = Team::with_entry();
        team.record(PASS, branch, 3);
        team.project.write("flakesight.toml", settings);
        assert_eq!(team.is_recovered(), counts, "{branch} with {settings}");
    }
}

#[test]
fn a_pull_request_from_a_branch_named_main_is_not_the_trunk() {
    for flags in ["", " --branch main"] {
        let mut team = Team::with_entry();
        for _ in 0..3 {
            team.in_ci(PASS, &[("GITHUB_HEAD_REF", "main")], &format!("record job.out{flags}"));
        }
        assert!(!team.is_recovered());
        assert_eq!(
            team.project.json("show test_a")["tests"][0]["observations"][2]["branch"],
            "pr:main"
        );
    }
}

#[test]
fn doctor_says_when_no_run_is_on_the_trunk() {
    let mut team = Team { project: Project::with_runs(""), runs: 0 };
    team.record(PASS, "production", 1);
    assert!(team.project.must("doctor").contains("set `trunk` in flakesight.toml"));
    team.project.write("quarantine.json", register(json!({})));
    assert!(team.project.must("check").contains("as no run is on the trunk"));
    team.project.write("flakesight.toml", "trunk = 'production'");
    assert!(!team.project.must("doctor").contains("trunk"));
    team.project.remove("quarantine.json");
    team.project.write("flakesight.toml", "trunk = [1]");
    assert_eq!(team.project.check(""), ["flakesight.toml:1 error bad-setting"]);
}

#[test]
fn a_recovered_entry_stands_again_only_if_the_trunk_fails_as_before() {
    for (result, branch, stands) in [
        (FAIL, "main", true),
        (RETRIED, "main", true),
        (NAME_ERROR, "main", false),
        (FAIL, "x", false),
    ] {
        let mut team = Team::with_entry();
        team.record(PASS, "main", 3);
        team.record(result, branch, 2);
        assert_eq!(team.is_recovered(), !stands, "{result} on {branch}");
        assert_eq!(team.gate(FAIL, "y", "--history").0, i32::from(!stands));
        assert_eq!(team.project.must("register remove --recovered").contains("No entry"), stands);
    }
}

#[test]
fn the_gate_counts_a_failure_on_the_trunk_before_it_is_recorded() {
    let mut team = Team::with_entry();
    team.record(PASS, "main", 3);
    assert_eq!(team.gate(FAIL, "main", "--history").0, 0);
    assert_eq!(team.gate(NAME_ERROR, "main", "--history").1["notExcused"], "recovered");
    assert_eq!(team.gate(FAIL, "x", "--history").1["notExcused"], "recovered");
    assert_eq!(team.gate(FAIL, "main", "--history --as-of 2999-01-02").1["notExcused"], "expired");
}

#[test]
fn the_gate_and_check_agree_beside_a_local_failure() {
    let mut team = Team::with_entry();
    team.project.write("flakesight.toml", KEEP_ALL);
    team.record(PASS, "main", 3);
    team.project.write("junit.xml", recent_report(5, FAIL, PASS));
    let decision = team.project.json("gate junit.xml --history");
    assert!(decision["failed"][0]["notExcused"] == "recovered" && team.is_recovered());
}

#[test]
fn a_pull_request_s_report_in_the_workspace_does_not_bring_an_entry_back() {
    let mut team = Team::with_entry();
    team.record(PASS, "main", 3);
    team.project.write("junit.xml", report(99, FAIL, PASS));
    let done = team.in_ci(PASS, &[("GITHUB_HEAD_REF", "x")], "gate junit.xml --history");
    assert!(done.code == 1 && done.stdout.contains("had recovered"), "{}", done.stdout);
}

#[test]
fn only_a_failure_that_has_come_and_gone_is_known() {
    let queue = "gh-readonly-queue/main/pr";
    for (branches, is_known) in [
        ("main", true),
        ("main main main", false),
        ("x x x", false),
        ("x y z", true),
        (&format!("{queue}-1 {queue}-2 {queue}-3"), false),
    ] {
        let mut team = Team::with_entry();
        branches.split(' ').for_each(|branch| team.record(NAME_ERROR, branch, 1));
        team.record(PASS, "main", 1);
        assert_eq!(team.gate(NAME_ERROR, "w", "").1["newFailure"], !is_known, "{branches}");
    }
}

#[test]
fn check_never_says_of_a_flaky_test_that_its_entry_should_go() {
    let mut team = Team::with_entry();
    team.record(PASS, "main", 3);
    assert_eq!(team.project.verdict(), "flaky 1/4");
    assert_eq!(team.project.check(""), ["quarantine.json:8 information quarantine-recovered"]);
    let said = team.project.must("check") + &team.project.must("show test_a");
    assert!(said.contains("may still be flaky; require 300 passes"), "{said}");
    assert!(!said.contains("remove it") && !said.contains("can go"), "{said}");

    team.record(RETRIED, "x", 1);
    let said = team.project.must("check");
    assert!(said.contains("Flaky: test_a") && !said.contains("remove it"), "{said}");
    assert!(team.project.run("register remove --recovered").stderr.contains("may still be flaky"));
}

#[test]
fn renewing_an_entry_keeps_its_progress() {
    let mut team = Team::with_entry();
    team.record(PASS, "main", 2);
    team.project.must("register renew test_a");
    team.record(PASS, "main", 1);
    assert!(team.is_recovered());
}

#[test]
fn the_gate_is_loud_about_a_new_failure_that_it_excuses() {
    let mut team = Team::with_entry();
    // The pull request has been pushed before, and that does not make its fault a known one.
    team.record(NAME_ERROR, "x", 2);
    for flags in ["", "--history"] {
        for (result, is_new) in [(FAIL, false), (NAME_ERROR, true)] {
            let (code, row) = team.gate(result, "x", flags);
            assert_eq!((code, &row["newFailure"]), (0, &json!(is_new)));
        }
    }
    for (result, warnings) in [(FAIL, 0), (NAME_ERROR, 2)] {
        let said = team.in_ci(result, &[], "gate job.out --format github").stdout;
        assert_eq!(said.matches("may be a real bug").count(), warnings, "{said}");
    }
}

#[test]
fn a_regression_on_the_trunk_stays_new_while_it_lasts() {
    let mut team = Team::with_entry();
    team.record(NAME_ERROR, "main", 3);
    assert_eq!(team.gate(NAME_ERROR, "main", "").1["newFailure"], true);
}

#[test]
fn the_gate_suggests_quarantine_only_for_a_failure_that_may_be_chance() {
    let twice = "<failure message='got 500'/><rerunFailure message='got 500'/>";
    for (history, result, suggests) in [
        (&[][..], FAIL, true),
        (&[], twice, false),
        (&[RETRIED, PASS], twice, true),
        (&[RETRIED, PASS], NAME_ERROR, false),
        (&[PASS, FAIL, FAIL], FAIL, false),
    ] {
        let mut team = Team { project: Project::with_runs(""), runs: 0 };
        history.iter().for_each(|earlier| team.record(earlier, "main", 1));
        let done = team.in_ci(result, &[], "gate job.out");
        let has_hint = done.stdout.contains("register add --known-failures");
        assert_eq!((done.code, has_hint), (1, suggests), "{history:?}, then {result}");
    }
}

#[test]
fn an_entry_for_the_known_failures_leaves_out_a_pull_request_s_own() {
    let mut team = Team::with_entry();
    team.record(NAME_ERROR, "x", 1);
    team.project.remove("quarantine.json");
    assert!(team.project.must("register add test_a").contains("--known-failures"));
    assert_eq!(team.gate(NAME_ERROR, "x", "").1["newFailure"], true);

    team.project.remove("quarantine.json");
    assert!(!team.project.must("register add test_a --known-failures").contains("--known"));
    assert_eq!(team.gate(FAIL, "x", "").0, 0);
    assert_eq!(team.gate(NAME_ERROR, "x", "").1["notExcused"], "other-failure");
}
