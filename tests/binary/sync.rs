//! `sync` against a real bare repository. `sync_faults` has what may go wrong.

use serde_json::{Value, json};

use crate::support::*;

/// Records a run in which `test_a` had that result, that many days after 2020 began.
pub fn record(project: &Project, day: i64, result: &str, commit: &str) {
    let time = "2020-01-01T00:00:00Z".parse::<jiff::Timestamp>().unwrap();
    let time = time + jiff::SignedDuration::from_hours(24 * day);
    let xml = report(0, result, PASS).replace("2020-01-01T00:00:00Z", &time.to_string());
    project.write("../job.xml", xml.replace("name='test_a'", "name='test_a' time='0.25'"));
    project.must(&format!("record ../job.xml --commit {commit} --branch main --run-id r{day}"));
}

/// A job that records one run and syncs.
pub fn job(team: &Team, day: i64, result: &str, commit: &str) {
    let project = team.clone();
    record(&project, day, result, commit);
    assert_eq!(in_ci(&project, "sync")["pushed"], 1);
}

#[track_caller]
fn in_ci(project: &Project, line: &str) -> Value {
    let words = Vec::from_iter(line.split(' ').chain(["--format", "json"]));
    let done = Done::from(project.command(&words).env("CI", "true"));
    assert_eq!((done.code, &*done.stderr), (0, ""));
    serde_json::from_str(&done.stdout).unwrap()
}

/// What `sync` has pulled and pushed. It must have nothing to warn of.
#[track_caller]
pub fn counts(project: &Project, flags: &str) -> [u64; 2] {
    let done = project.run(format!("sync --format json {flags}").trim());
    assert_eq!((done.code, &*done.stderr), (0, ""));
    let json: Value = serde_json::from_str(&done.stdout).unwrap();
    ["pulled", "pushed"].map(|name| json[name].as_u64().unwrap())
}

#[test]
fn a_flake_in_ci_shows_in_an_open_editor_after_one_sync() {
    let team = Team::new();
    let laptop = team.clone();
    let mut client = Client::start(&laptop);
    assert!(laptop.must("sync").contains("has no history yet"));
    job(&team, 0, FAIL, "abc");
    job(&team, 1, PASS, "abc");

    assert_eq!(laptop.must("sync"), "Pulled 2 reports. Pushed 0 reports.\n");
    client.wait_for(&["test_m.py:1 warning flaky"]);
}

#[test]
fn syncing_twice_changes_nothing_and_a_push_sends_only_what_is_new() {
    let team = Team::new();
    job(&team, 0, FAIL, "abc");
    let (project, before) = (team.clone(), team.files());
    record(&project, 1, PASS, "abc");
    assert_eq!(counts(&project, ""), [1, 1]);
    let after = team.files();
    assert!(after.len() == before.len() + 2 && before.iter().all(|file| after.contains(file)));

    let state =
        || (team.tip(), std::fs::read(project.root.join(".flakesight/history.db")).unwrap());
    let first = state();
    assert_eq!(counts(&project, ""), [0, 0]);
    assert!(state() == first);
}

#[test]
fn a_pulled_run_is_all_that_was_recorded() {
    let team = Team::new();
    let [source, laptop] = [team.clone(), team.clone()];
    // Enough tests for a shared list, with an order, a name and a retry that differ from run to run.
    for run in 0..4 {
        let case = |at: usize| {
            let number = (at * [1, 7, 11, 13][run]) % 150;
            let result = [FAIL, RETRIED, "<skipped/>"].get((number + run) % 50).unwrap_or(&PASS);
            format!(
                "<testcase classname='c' name='t{number}' file='c.py' time='0.{number}'>{result}</testcase>"
            )
        };
        let cases = String::from_iter((0..150).map(case));
        let own = format!(
            "<testcase name='only[{run}]'/><testcase name='twice'/><testcase name='twice'/>"
        );
        let xml = format!(
            "<testsuite timestamp='2020-01-0{}T00:00:00Z'>{own}{cases}</testsuite>",
            run + 1
        );
        source.write("../job.xml", xml);
        source.must(&format!("record ../job.xml --commit c{run} --variant linux --run-id {run}"));
        assert_eq!(counts(&source, "--push"), [0, 1]);
    }
    assert_eq!(team.files().iter().filter(|(path, _)| path.starts_with("v1/tests/")).count(), 1);

    assert_eq!(counts(&laptop, "--pull"), [4, 0]);
    let [given, taken] = [&source, &laptop].map(|project| {
        project.must("history export ../all.json");
        project.read("../all.json")
    });
    assert_eq!(taken, given);
}

#[test]
fn a_ci_job_takes_the_outcomes_and_can_take_the_details_later() {
    let team = Team::new();
    job(&team, 0, "<failure message='got 500'>the whole trace</failure>", "abc");
    job(&team, 1, PASS, "abc");
    let [ci, laptop] = [team.clone(), team.clone()];
    assert_eq!(in_ci(&ci, "sync")["pulled"], 2);
    counts(&laptop, "");
    let listed = |project: &Project| project.json("tests test_a")["tests"][0].take();
    let (mut expected, found) = (listed(&laptop), listed(&ci));
    assert_eq!(expected["duration"]["median"], 0.25);
    (expected["duration"], expected["cost"]["seconds"]) = (Value::Null, json!(0.0));
    assert_eq!(found, expected);
    assert!(ci.run("history export ../all.json").stderr.contains("left out 2 reports"));

    assert_eq!(in_ci(&ci, "sync --full")["pulled"], 0);
    assert_eq!(listed(&ci), listed(&laptop));
    assert!(ci.must("show test_a").contains("the whole trace"));
}

#[cfg(unix)]
#[test]
fn it_leaves_the_repository_alone_and_runs_no_hook() {
    use std::os::unix::fs::PermissionsExt;
    let team = Team::new();
    job(&team, 0, FAIL, "abc");
    let project = team.clone();
    // A remote on this machine has the user's settings too, and may run its own hooks.
    let hook_script =
        "#!/bin/sh\ncase $PWD in */remote.git) ;; *) touch \"$TMPDIR/hook-ran\";; esac\n";
    for hook in ["pre-push", "reference-transaction", "post-index-change", "pre-auto-gc"] {
        for path in [format!(".git/hooks/{hook}"), format!("../hooks/{hook}")] {
            project.write(&path, hook_script);
            std::fs::set_permissions(project.root.join(path), PermissionsExt::from_mode(0o755))
                .unwrap();
        }
    }
    let hooks = project.root.with_file_name("hooks");
    project.write("../config/user", format!("[core]\nhooksPath = {}\n", hooks.display()));
    record(&project, 1, PASS, "abc");
    let own_files = || {
        let mut all = project.state();
        all.retain(|(path, ..)| path.is_file() && !path.to_string_lossy().contains("flakesight/"));
        all
    };
    let before = own_files();
    assert_eq!(counts(&project, "--local"), [1, 1]);
    assert!(own_files() == before);
    assert!(!project.root.with_file_name("hook-ran").exists());
    let refs = team.remote.git("for-each-ref --format=%(refname)");
    assert_eq!(refs, format!("{HISTORY_REF}\nrefs/heads/main\n"));
    team.remote.git("fsck --strict");
}

#[test]
fn it_reaches_the_remote_as_the_repository_says_also_from_a_worktree() {
    let team = Team::new();
    job(&team, 0, FAIL, "abc");
    let project = team.clone();
    // GitHub's checkout keeps its credentials in a file that is included only for that repository.
    project.write(".git/more", format!("[url \"{}\"]\ninsteadOf = team:shop\n", team.url()));
    project.git("config includeIf.gitdir:**/.git/worktrees/*.path more");
    project.git("remote add upstream team:shop");
    project.git("remote remove origin");
    project.git("worktree add --quiet --detach ../other");
    project.run("sync --root ../other").assert_refused(&["no remote \"origin\"", "--remote"]);
    assert_eq!(counts(&project, "--root ../other --remote upstream"), [1, 0]);
}

#[test]
fn a_workspace_below_the_top_has_a_history_of_its_own() {
    let team = Team::with(|project| project.write("api/flakesight.toml", ""));
    job(&team, 0, FAIL, "abc");
    let [ci, laptop] = [team.clone(), team.clone()];
    ci.write("../job.xml", report(1, PASS, PASS));
    ci.must("record ../job.xml --commit abc --root api");
    assert_eq!(counts(&ci, "--root api"), [0, 1]);
    assert_eq!([counts(&laptop, ""), counts(&laptop, "--root api")], [[1, 0], [1, 0]]);
    assert_eq!(laptop.verdict(), "unknown 1/1");
}

#[cfg(unix)]
#[test]
fn local_runs_are_given_only_on_request_and_only_of_a_clean_commit() {
    let team = Team::new();
    let [own, other] = [team.clone(), team.clone()];
    let run = |variable: &str, result: &str| {
        let script =
            format!("echo \"{}\" > junit.xml # my-argument", untimed_report(0, result, PASS));
        own.command(&["run", "--", "env", variable, "sh", "-c", &script]).output().unwrap();
    };
    run("--", "<failure message='Bearer abcdefghijklmnop12345678 was refused'/>");
    run("--", PASS);
    run("MY_VARIABLE=1", PASS);
    own.write("conftest.py", "# not committed");
    run("--", PASS);
    own.remove("conftest.py");
    own.write("test_m.py", format!("{SOURCE}# edited"));
    run("--", PASS);
    assert_eq!(counts(&own, ""), [0, 0]);
    assert_eq!([counts(&own, "--local"), counts(&own, "--local")], [[0, 2], [0, 0]]);

    // A report on disk is given while the tree is still as it ran.
    own.commit("test_m.py");
    own.write("junit.xml", recent_report(0, PASS, PASS));
    assert_eq!([counts(&own, "--local"), counts(&own, "--local")], [[0, 1], [0, 0]]);
    assert_eq!(counts(&other, ""), [3, 0]);
    assert_eq!(other.json("tests test_a")["tests"][0]["rate"]["failed"], 1);
    let content = team.content();
    assert!(
        ["my-argument", "MY_VARIABLE", "abcdefghijklmnop"].iter().all(|it| !content.contains(it))
    );
}

#[test]
fn a_cause_is_given_without_its_commands_and_its_fix() {
    let team = Team::with(|project| project.add_copy_of("stored/version-4"));
    let [own, other] = [team.clone(), team.clone()];
    own.write(".flakesight/history.db", std::fs::read(own.root.join("history.db")).unwrap());
    job(&team, 0, FAIL, "abc");
    assert_eq!(own.json("sync")["causesPushed"], 0);
    assert_eq!(own.json("sync --local")["causesPushed"], 2);
    assert!(!team.content().contains("pytest test_m.py"));
    assert_eq!(own.json("sync --local")["causesPulled"], 0);

    let failed = "<testcase classname='test_m' name='test_b'><failure/></testcase>";
    other.write("junit.xml", format!("<testsuite name='pytest'>{failed}</testsuite>"));
    assert_eq!(other.json("sync")["causesPulled"], 2);
    let shown = other.json("tests test_b")["tests"].take();
    let cause = items(&shown).map(|test| &test["cause"]).find(|it| !it.is_null()).unwrap();
    assert_eq!(cause["message"], "It passes alone (7 of 7) and fails after test_a (5 of 5).");
    assert_eq!([&cause["reproduce"], &cause["fixed"]], [&Value::Null; 2]);

    other.must("history forget test_b --suite pytest");
    assert_eq!(other.json("sync")["causesPulled"], 0);
}

#[test]
fn pruned_runs_become_unreachable_unless_an_entry_cites_them() {
    let team = Team::with(|project| {
        project.write("quarantine.json", register(json!({"evidenceId": "r1"})))
    });
    let failure = |word: &str| format!("<failure message='{word}'/>");
    job(&team, 0, &failure("ancient"), "a");
    job(&team, 1, &failure("cited"), "b");
    let laptop = team.clone();
    counts(&laptop, "");
    job(&team, 200, &failure("recent"), "c");
    assert!(team.content().contains("ancient"), "one run alone prunes nothing");

    let branch = team.clone();
    record(&branch, 201, PASS, "d");
    let mut on_branch = branch.command(&["sync"]);
    assert_eq!(
        Done::from(on_branch.envs([("GITHUB_ACTIONS", "true"), ("GITHUB_HEAD_REF", "fix")])).code,
        0
    );
    assert!(team.content().contains("ancient"), "a branch may have other settings");

    job(&team, 202, PASS, "e");
    let content = team.content();
    assert!(
        !content.contains("ancient") && content.contains("cited") && content.contains("recent")
    );
    assert_eq!(
        [counts(&laptop, ""), counts(&laptop, ""), counts(&team.clone(), "")],
        [[3, 0], [0, 0], [4, 0]]
    );
}

#[test]
fn forgetting_is_local_unless_it_is_for_the_team() {
    let team = Team::new();
    let failure = |word: &str| format!("<failure message='{word}'/>");
    (0..)
        .zip(["first", "second", "third"])
        .for_each(|(day, it)| job(&team, day, &failure(it), "a"));
    let [own, other] = [team.clone(), team.clone()];
    assert_eq!([counts(&own, ""), counts(&other, "")], [[3, 0], [3, 0]]);
    own.must("history forget --run r0");
    assert_eq!([counts(&own, ""), counts(&team.clone(), "")], [[0, 0], [3, 0]]);

    own.must("history forget --run r1 --team");
    counts(&own, "");
    assert!(team.content().contains("first") && !team.content().contains("second"));
    assert_eq!(counts(&other, ""), [0, 0]);
    assert!(other.verdict().ends_with(" 2/2"), "{}", other.verdict());

    own.must("history forget test_a --team");
    counts(&own, "");
    assert!(!team.content().contains("first") && !team.content().contains("third"));
    let fresh = team.clone();
    assert_eq!([counts(&other, ""), counts(&fresh, "")], [[0, 0], [2, 0]]);
    assert_eq!([other.verdict(), fresh.verdict()], ["", ""]);
    assert_eq!(fresh.json("tests test_b")["tests"][0]["rate"]["runs"], 2);
}

#[test]
fn a_job_that_may_only_read_leaves_its_own_run_for_one_that_may_push() {
    let team = Team::new();
    job(&team, 0, FAIL, "abc");
    let [tests, last] = [team.clone(), team.clone()];
    in_ci(&tests, "sync --pull");
    record(&tests, 1, PASS, "abc");
    assert_eq!(in_ci(&tests, "history export ../run.json --run r1")["reports"], 1);
    last.write("../run.json", tests.read("../run.json"));
    last.must("history import ../run.json");
    assert_eq!(in_ci(&last, "sync --push")["pushed"], 1);
    assert_eq!(counts(&tests, "--push"), [0, 0]);
}
