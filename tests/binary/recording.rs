//! `record`, `history export` and `history import`.

use serde_json::{Value, json};

use crate::support::*;

fn observations(project: &Project) -> Value {
    project.json("show test_a")["tests"][0]["observations"].clone()
}

#[test]
fn each_ci_service_gives_the_defaults_and_a_flag_wins() {
    for (variables, expected) in [
        (
            "GITHUB_ACTIONS=true,GITHUB_SHA=c1,GITHUB_HEAD_REF=,GITHUB_REF_NAME=main,RUNNER_OS=macOS,GITHUB_RUN_ID=9,GITHUB_RUN_ATTEMPT=2",
            json!(["c1", "main", "macos", "9-2"]),
        ),
        (
            "GITHUB_ACTIONS=true,GITHUB_SHA=c1,GITHUB_HEAD_REF=fix,GITHUB_REF_NAME=7/merge",
            json!(["c1", "fix", null, null]),
        ),
        (
            "GITLAB_CI=true,CI_COMMIT_SHA=c2,CI_COMMIT_REF_NAME=main,CI_JOB_NAME=unit 2/3,CI_PIPELINE_ID=8",
            json!(["c2", "main", "unit", "8"]),
        ),
        (
            "GITLAB_CI=true,CI_COMMIT_SHA=c2,CI_MERGE_REQUEST_IID=7,CI_MERGE_REQUEST_SOURCE_BRANCH_NAME=master",
            json!(["c2", "pr:master", null, null]),
        ),
        (
            "GITLAB_CI=true,CI_COMMIT_SHA=c2,CI_MERGE_REQUEST_IID=7,CI_MERGE_REQUEST_EVENT_TYPE=merge_train,CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main",
            json!(["c2", "merge-train/main/7", null, null]),
        ),
        (
            "JENKINS_URL=x,GIT_COMMIT=c3,CHANGE_ID=7,CHANGE_BRANCH=main,BRANCH_NAME=PR-7",
            json!(["c3", "pr:main", null, null]),
        ),
        (
            "BUILDKITE=true,BUILDKITE_COMMIT=c4,BUILDKITE_BRANCH=main,BUILDKITE_PULL_REQUEST=7",
            json!(["c4", "pr:main", null, null]),
        ),
        (
            "JENKINS_URL=x,GIT_COMMIT=c3,GIT_BRANCH=origin/main,BUILD_TAG=jenkins-shop-7",
            json!(["c3", "main", null, "jenkins-shop-7"]),
        ),
        (
            "BUILDKITE=true,BUILDKITE_COMMIT=c4,BUILDKITE_BRANCH=main,BUILDKITE_PULL_REQUEST=false,BUILDKITE_STEP_KEY=unit,BUILDKITE_BUILD_ID=b",
            json!(["c4", "main", "unit", "b"]),
        ),
        (
            "CIRCLECI=true,CIRCLE_SHA1=c5,CIRCLE_BRANCH=main,CIRCLE_JOB=test-3.12,CIRCLE_WORKFLOW_ID=w",
            json!(["c5", "main", "test-3.12", "w"]),
        ),
    ] {
        let project = Project::with_source();
        let record = |minute, flags: &[&str]| {
            project.write("out.txt", report(minute, PASS, PASS));
            let mut command = project.command(&["record", "out.txt"]);
            command
                .args(flags)
                .env_remove("RUNNER_OS")
                .envs(variables.split(',').filter_map(|one| one.split_once('=')));
            assert_eq!(Done::from(&mut command).code, 0);
        };
        record(1, &[]);
        record(2, &["--commit", "mine", "--variant", ""]);
        let seen = observations(&project);
        assert_eq!(
            json!([seen[0]["commit"], seen[0]["branch"], seen[0]["variant"], seen[0]["runId"]]),
            expected
        );
        assert_eq!(json!([seen[1]["commit"], seen[1]["variant"]]), json!(["mine", null]));
    }
}

#[test]
fn recording_twice_changes_nothing_and_one_run_id_makes_one_run() {
    let project = Project::with_source();
    project.write("flakesight.toml", KEEP_ALL);
    project.write("ci/a.out", report(1, FAIL, PASS));
    project.write("ci/b.out", untimed_report(1, PASS, PASS));
    let lines = [
        "record ci/a.out --commit c --variant mac --run-id 1",
        "record ci/b.out --commit c --variant linux --run-id 1",
    ];
    assert_eq!(project.must(lines[0]), "Recorded 1 report (commit c, variant mac, run 1).\n");
    project.must(lines[1]);
    let stored = std::fs::read(project.root.join(".flakesight/history.db")).unwrap();
    for line in lines.into_iter().chain(["record ci/a.out --commit stale"]) {
        assert!(project.must(line).starts_with("Recorded 0 reports"));
    }
    assert!(stored == std::fs::read(project.root.join(".flakesight/history.db")).unwrap());
    assert_eq!(project.verdict(), "unknown 1/1");
}

#[test]
fn a_recorded_variant_and_a_runner_s_own_are_joined() {
    let project = Project::copy_of("workspaces/playwright");
    project.must("record reports/run-1 --commit c --variant linux");
    let listed = project.json("tests");
    let mut variants = items(&listed["tests"])
        .flat_map(|test| items(&test["variants"]))
        .map(|one| text(&one["name"]));
    assert!(variants.any(|name| name.starts_with("linux / ")));
}

#[test]
fn a_bad_report_is_named_and_does_not_keep_the_good_ones_out() {
    let project = Project::with_source();
    project.write("ci/cut.xml", "<testsuite>");
    project.write("other/coverage.xml", "<coverage/>");
    project.run("record missing.xml").assert_refused(&["missing.xml", "no such file"]);
    project.run("record ci/cut.xml").assert_refused(&["cut.xml", "cut off"]);
    project.run("record other").assert_refused(&["other", "no JUnit XML report"]);
    project.run("record other/coverage.xml").assert_refused(&["coverage report"]);
    assert!(!project.root.join(".flakesight").exists());

    project.write("ci/coverage.xml", "<coverage/>");
    project.write("ci/a.zip", zip(&[("a.xml", &report(1, RETRIED, PASS))]));
    let done = project.run("record ci/* --commit c");
    assert_eq!((done.code, done.stderr.lines().count()), (2, 1));
    assert!(done.stdout.starts_with("Recorded 1 report") && done.stderr.contains("cut.xml"));
    assert_eq!(project.verdict(), "flaky 1/1");
}

#[test]
fn with_a_root_given_a_relative_path_is_looked_for_there_first() {
    let project = Project::empty();
    project.write("out.xml", report(1, PASS, PASS));
    project.write("app/out.xml", report(1, RETRIED, PASS));
    project.must("record out.xml --commit c --root app");
    project.remove("app/out.xml");
    assert_eq!(project.json("tests test_a --root app")["tests"][0]["verdict"], "flaky");
}

#[test]
fn imports_merge_in_any_order_and_an_export_of_one_s_own_adds_nothing() {
    let (jobs, laptop) = ([Project::with_source(), Project::with_source()], Project::with_source());
    for (job, (minute, result)) in jobs.iter().zip([(1, FAIL), (2, PASS)]) {
        job.write("out.txt", report(minute, result, PASS));
        job.write("both.txt", untimed_report(7, PASS, PASS));
        job.must("record out.txt both.txt --commit c --branch main");
    }
    for (seconds, result) in [(60, FAIL), (30, PASS)] {
        laptop.write_earlier("test_m.py", SOURCE, seconds + 5);
        laptop.write("junit.xml", untimed_report(seconds as u32, result, PASS));
        laptop.check("");
    }
    laptop.must("history export own.json");
    laptop.must("history import own.json");
    assert_eq!(laptop.verdict(), "fixed 1/2");

    let exports =
        [("a.json", &jobs[0]), ("b.json.gz", &jobs[1]), ("c.json", &laptop)].map(|(name, from)| {
            from.write("flakesight.toml", KEEP_ALL);
            from.must(&format!("history export {name}"));
            (name, std::fs::read(from.root.join(name)).unwrap())
        });
    let merged = ["a.json b.json.gz c.json", "c.json b.json.gz a.json b.json.gz"].map(|order| {
        let project = Project::with_source();
        project.write("flakesight.toml", KEEP_ALL);
        exports.iter().for_each(|(name, bytes)| project.write(name, bytes));
        project.must(&format!("history import {order}"));
        assert_eq!(project.verdict(), "flaky 2/5");
        project.must("history export merged.json");
        project.read("merged.json")
    });
    assert_eq!(merged[0], merged[1]);
}

#[test]
fn an_export_brings_every_runner_s_evidence_over_whole() {
    for runner in ["gotestsum", "gtest", "playwright", "pytest-reruns", "surefire", "vitest"] {
        let (from, to) = (
            Project::copy_of(&format!("workspaces/{runner}")),
            Project::copy_of(&format!("workspaces/{runner}")),
        );
        let read = from.json("tests");
        assert_eq!(from.json("tests"), read, "{runner}");
        from.must("history export h.json");
        to.remove("reports");
        to.write("h.json", from.read("h.json"));
        to.must("history import h.json");
        assert_eq!(to.json("tests")["tests"], read["tests"], "{runner}");
    }
}

#[test]
fn what_is_no_sound_export_is_refused_whole() {
    let project = Project::with_source();
    project.write("out.txt", report(1, FAIL, PASS));
    project.must("record out.txt");
    project.must("history export good.json");
    let good = project.read("good.json");
    let other = Project::with_source();
    for (content, words) in [
        (report(1, PASS, PASS), "not an export"),
        (good[..good.len() / 2].to_owned(), "cut off"),
        (good.replace("\"schemaVersion\":\"1\"", "\"schemaVersion\":\"2\""), "newer flakesight"),
        (good.replace("\"layout\":", "\"layout\":9"), "layout 91 is missing"),
        (good.replace("\"exceptions\":[[0", "\"exceptions\":[[2"), "does not fit"),
    ] {
        other.write("bad.json", content);
        other.run("history import bad.json").assert_refused(&["bad.json", words]);
    }
    assert_eq!(other.verdict(), "");

    other.write(
        "good.json",
        format!("\u{feff}{}", good.replace("got 500", "Bearer abcdefghijklmnopqrstuvwxyz012345")),
    );
    assert_eq!(other.run("history import bad.json good.json").code, 2);
    assert_eq!(other.verdict(), "unknown 1/1");
    assert!(!other.must("show test_a").contains("abcdefghij"));
}

#[test]
fn without_a_commit_a_run_keeps_its_tree_and_a_commit_can_be_added() {
    let project = Project::with_source();
    for (seconds, result) in [(60, FAIL), (30, PASS)] {
        project.write_earlier("data.json", "", seconds + 5);
        project.write("junit.xml", recent_report(seconds, result, PASS));
        project.must("record junit.xml");
    }
    assert_eq!(project.verdict(), "fixed 1/2");
    assert!(project.must("record junit.xml --commit c").starts_with("Recorded 1 report"));
    assert_eq!(observations(&project)[1]["commit"], "c");
}

#[test]
fn jobs_of_a_matrix_that_name_no_variant_prove_no_flake() {
    for (machines, verdict) in [(["a", "b"], "suspect 1/1"), (["a", "a"], "flaky 1/1")] {
        let project = Project::with_source();
        for ((minute, result), machine) in [(1, FAIL), (2, PASS)].into_iter().zip(machines) {
            project.write("out.txt", report(minute, result, PASS));
            let variables = [("GITHUB_SHA", "c"), ("GITHUB_RUN_ID", "9"), ("RUNNER_NAME", machine)];
            assert_eq!(Done::from(project.command(&["record", "out.txt"]).envs(variables)).code, 0);
        }
        assert_eq!(project.verdict(), verdict);
    }
}

#[test]
fn a_job_that_is_run_again_under_one_run_id_may_have_been_an_outage() {
    let project = Project::with_source();
    for (minute, (run, result)) in (1..).zip([(1, PASS), (2, FAIL), (2, PASS)]) {
        let others: String =
            (0..18).map(|at| format!("<testcase name='t{at}'>{result}</testcase>")).collect();
        project.write(
            "out.txt",
            report(minute, result, result).replace("</testsuite>", &(others + "</testsuite>")),
        );
        project.must(&format!("record out.txt --commit c{run} --run-id {run}"));
    }
    assert_eq!(project.verdict(), "passing 0/2");
}

#[test]
fn durations_order_workers_and_unknown_fields_outlast_an_export_and_an_import() {
    let (project, other) = (Project::with_source(), Project::with_source());
    for (minute, names) in [(1, ["a", "b"]), (2, ["b", "a"])] {
        let cases =
            names.map(|name| format!("<testcase name='{name}' time='0.{minute}'/>")).concat();
        let xml = format!(
            "<testsuite name='pytest' hostname='ci-7' time='2' timestamp='2020-01-01T00:0{minute}:00Z'>{cases}</testsuite>"
        );
        project.write(format!("reports/{minute}.xml"), xml);
    }
    project.must("history export first.json");
    let mut export: serde_json::Value = serde_json::from_str(&project.read("first.json")).unwrap();
    let rows = &mut export["history"];
    assert_eq!(rows["layouts"], json!([[1, [1, 2]], [2, [2, 1]]]));
    // Two numbers, each one more than its 100 ms.
    assert_eq!(rows["reports"][0][1]["durations"], "AmVl");
    let run = &mut rows["sightings"][0][1];
    assert_eq!(
        json!([run["host"], run["runner"], run["ended"]]),
        json!(["ci-7", "pytest", "2020-01-01T00:01:02Z"])
    );

    run["later"] = json!({"any": [1]});
    rows["reports"][1][1]["workers"] = json!("AgEC");
    rows["reports"][1][1]["later"] = json!("too");
    other.write("first.json", export.to_string());
    other.must("history import first.json");
    other.must("history export second.json");
    assert_eq!(
        serde_json::from_str::<serde_json::Value>(&other.read("second.json")).unwrap(),
        export
    );
}

#[test]
fn a_local_run_has_the_commit_and_branch_that_were_checked_out() {
    let (project, commit) = (Project::with_source(), "ab".repeat(20));
    project.write_earlier(".git/HEAD", "ref: refs/heads/fix/cart\n", 3000);
    project.write_earlier(".git/packed-refs", &format!("{commit} refs/heads/fix/cart\n"), 3000);
    project.write("junit.xml", recent_report(400, FAIL, PASS));
    project.check("");
    // The commit is the same but the code is not, so this proves no flake.
    project.write_earlier("prices.csv", "", 300);
    project.write("junit.xml", recent_report(200, PASS, PASS));
    assert_eq!(project.verdict(), "fixed 1/2");
    // This commit was made after the run had begun.
    project.write("junit.xml", recent_report(100, PASS, PASS));
    project.write(".git/refs/heads/fix/cart", "cd".repeat(20));
    let shown = project.json("show test_a");
    let code = |one: &serde_json::Value| json!([one["commit"], one["branch"], one["madeHere"]]);
    let known = json!([commit, "fix/cart", true]);
    assert_eq!(
        items(&shown["tests"][0]["observations"]).map(code).collect::<Vec<_>>(),
        [known.clone(), known, json!([null, null, true])]
    );

    let other = Project::with_source();
    project.must("history export h.json");
    other.write("h.json", project.read("h.json"));
    other.must("history import h.json");
    assert_eq!(other.json("show test_a"), shown);
}
