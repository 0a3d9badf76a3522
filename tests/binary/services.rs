//! What CI services and code hosts mean by their variables, paths and files.

use serde_json::{Value, json};

use crate::support::*;

/// Runs the binary with `NAME=value` for each word of `variables`.
#[track_caller]
fn in_job(project: &Project, variables: &str, line: &str) -> String {
    let mut command = project.command(&line.split(' ').collect::<Vec<_>>());
    let done = Done::from(command.envs(variables.split(' ').filter_map(|it| it.split_once('='))));
    assert!(done.code < 2, "{}", done.stderr);
    done.stdout
}

fn record(project: &Project, variables: &str, line: &str) -> Value {
    let line = format!("record {line} --format json");
    serde_json::from_str(&in_job(project, variables, &line)).unwrap()
}

#[test]
fn where_a_job_chooses_its_code_the_commit_is_the_one_that_is_checked_out() {
    for (init, checkout) in [
        ("init", "checkout --detach"),
        ("init", "checkout -b fix"),
        ("init --object-format=sha256", "pack-refs --all"),
    ] {
        let project = Project::with_source();
        project.git(init);
        project.commit("test_m.py");
        project.git(checkout);
        project.write("out.txt", report(1, PASS, PASS));
        let head = project.git("rev-parse HEAD");
        for (event, commit) in [
            ("pull_request_target", head.trim()),
            ("workflow_run", head.trim()),
            ("issue_comment", head.trim()),
            ("pull_request", "named"),
            ("push", "named"),
        ] {
            let variables = format!("GITHUB_SHA=named GITHUB_EVENT_NAME={event}");
            assert_eq!(record(&project, &variables, "out.txt")["commit"], commit, "{event}");
        }
    }
}

#[test]
fn such_a_job_has_no_commit_without_a_checkout_and_never_passes_for_the_trunk() {
    let project = Project::with_source();
    project.write("out.txt", report(1, PASS, PASS));
    for branch in ["fix", "master"] {
        project.write(branch, json!({"workflow_run": {"head_branch": branch}}).to_string());
    }
    for (variables, flag, branch) in [
        ("pull_request_target GITHUB_HEAD_REF=fix", "", "fix"),
        ("pull_request_target GITHUB_HEAD_REF=main", "", "pr:main"),
        ("pull_request_target GITHUB_HEAD_REF=fix", " --branch main", "pr:main"),
        ("workflow_run GITHUB_EVENT_PATH=fix", "", "fix"),
        ("workflow_run GITHUB_EVENT_PATH=master", "", "pr:master"),
        ("workflow_run GITHUB_EVENT_PATH=out.txt", "", "pr:main"),
        ("issue_comment", "", "pr:main"),
    ] {
        let variables = format!("GITHUB_SHA=c GITHUB_REF_NAME=main GITHUB_EVENT_NAME={variables}");
        let done = record(&project, &variables, &format!("out.txt{flag}"));
        assert_eq!(json!([done["commit"], done["branch"]]), json!([null, branch]), "{variables}");
    }
}

#[test]
fn a_test_that_fails_in_one_job_of_a_matrix_is_not_flaky() {
    let buildkite = "BUILDKITE_COMMIT=c BUILDKITE_BUILD_ID=9 BUILDKITE_STEP_KEY=unit";
    let jenkins = "JENKINS_URL=x GIT_COMMIT=c NODE_NAME=n BUILD_TAG=jenkins-shop-9";
    let (first_try, retry) = (
        "BUILDKITE_JOB_ID=a BUILDKITE_RETRY_COUNT=0",
        "BUILDKITE_JOB_ID=b BUILDKITE_RETRY_COUNT=1",
    );
    let (cell, other_cell) = ("JENKINS_NODE_COOKIE=a", "JENKINS_NODE_COOKIE=b");
    for (service, jobs, second_path, verdict) in [
        (buildkite, ["BUILDKITE_JOB_ID=a", "BUILDKITE_JOB_ID=b"], "a.out", "suspect 1/1"),
        (buildkite, [first_try, retry], "a.out", "flaky 1/2"),
        (jenkins, [cell, other_cell], "a.out", "suspect 1/1"),
        (jenkins, [cell, cell], "b.out", "suspect 1/1"),
        (jenkins, [cell, cell], "a.out", "flaky 1/1"),
    ] {
        let project = Project::with_source();
        for (minute, result, job, path) in
            [(1, FAIL, jobs[0], "a.out"), (2, PASS, jobs[1], second_path)]
        {
            project.write(path, report(minute, result, PASS));
            record(&project, &format!("{service} {job}"), path);
        }
        assert_eq!(project.verdict(), verdict, "{jobs:?} {second_path}");
    }
}

#[test]
fn a_configuration_of_a_jenkins_project_is_a_variant() {
    let project = Project::with_source();
    let mut minute = 0;
    let mut build = |job: &str, number: u32, result, more: &str| {
        minute += 1;
        project.write("out.txt", report(minute, result, PASS));
        let tag = format!("jenkins-{}-{number}", job.replace('/', "-"));
        let variables =
            format!("JENKINS_URL=x GIT_COMMIT=c{number} JOB_NAME={job} BUILD_TAG={tag}");
        let done = record(&project, &(variables + more), "out.txt");
        json!([done["variant"], done["runId"]])
    };
    for number in [1, 2] {
        for (axes, result) in [("jdk=21,os=mac", FAIL), ("jdk=21,os=linux", PASS)] {
            let expected = json!([axes, format!("jenkins-team-shop-{number}")]);
            assert_eq!(build(&format!("team/shop/{axes}"), number, result, ""), expected);
        }
    }
    assert!(project.must("show test_a").contains("always fails on jdk=21,os=mac"));
    assert_eq!(build("shop/a=b", 3, PASS, " BRANCH_NAME=a=b"), json!([null, "jenkins-shop-a=b-3"]));
}

#[test]
fn an_annotation_s_path_begins_at_the_top_of_the_repository() {
    let mut project = Project::empty();
    project.git("init");
    project.write("apps/api/tests/test_m.py", SOURCE);
    project.write("apps/api/junit.xml", report(1, RETRIED, FAIL));
    let top = project.root.clone();
    let check = |project: &Project, line: &str| {
        let mut command = project.command(&line.split(' ').collect::<Vec<_>>());
        let shown = Done::from(command.env("GITHUB_WORKSPACE", &top)).stdout;
        assert!(shown.contains(" file=apps/api/tests/test_m.py,line="), "{line}: {shown}");
    };
    project.root.push("apps/api");
    for line in ["check --format github", "gate junit.xml --format github"] {
        check(&project, line);
        check(&project, &format!("{line} --root ."));
    }
    project.remove("../../.git");
    check(&project, "check --format github");
}

#[test]
fn an_annotation_holds_no_further_command() {
    let project = Project::empty();
    project.write("##[group]/test_m.py", SOURCE);
    let failure = "<failure message='##[error]a ##vso[task.complete]b %0A::error::c'/>";
    project.write("junit.xml", report(1, failure, PASS));
    let shown = project.run("gate junit.xml --format github").stdout;
    let annotation = shown.lines().next().unwrap().replace('\u{200b}', "|");
    assert!(annotation.starts_with("::error file=#|#[group]/test_m.py,"), "{annotation}");
    assert!(annotation.contains("#|#[error]a #|#vso[task.complete]b %250A"), "{annotation}");
}

#[test]
fn gitlab_s_codeowners_gives_a_test_the_owners_of_all_its_sections() {
    let project = Project::with_runs("fp");
    project.write(".gitlab/CODEOWNERS", "* @all\n\n[Tests][2] @shop/qa/python\ntest_*.py\n");
    for (owner, tests) in [("all", 2), ("shop/qa/python", 2), ("dev", 0)] {
        let listed = project.json(&format!("tests test_ --owner {owner}"));
        assert_eq!(items(&listed["tests"]).count(), tests, "{owner}");
    }
    project.must("register add test_a");
    assert!(project.read("quarantine.json").contains("\"owner\": \"@shop/qa/python\""));
}
