//! The summary for a pull request, which says where each failure comes from.

use serde_json::json;

use crate::support::*;

const OTHER: &str = "<failure message='no such key'/>";

/// Each word of `history` is a sign (`p`, `f`, `r` for a retry, or `g` for another failure), a commit, and
/// perhaps a branch other than `main` and a variant, as in `f@a#fix/windows`.
fn project_with(history: &str) -> Project {
    let project = Project::with_source();
    for (minute, word) in (0..).zip(history.split_whitespace()) {
        let after = |sign: char| word.split_once(sign)?.1.split(['@', '#', '/']).next();
        let result = [PASS, FAIL, RETRIED, OTHER]["pfrg".find(&word[..1]).unwrap()];
        project.write("../earlier.xml", report(minute, result, PASS));
        let branch = after('#').unwrap_or("main").replace("queue", "gh-readonly-queue/main/pr-1-a");
        let (commit, variant) = (after('@').unwrap(), after('/').unwrap_or("linux"));
        project.must(&format!(
            "record ../earlier.xml --commit {commit} --branch {branch} --variant {variant}"
        ));
    }
    project
}

#[track_caller]
fn check(history: &str, result: &str, origin: &str, words: &str) {
    let project = project_with(history);
    project.write("../job.xml", report(100, result, PASS));
    // Whether the job has recorded its own run makes no difference.
    for _ in 0..2 {
        let decision = project.json("gate ../job.xml --variant linux --fail-on-flaky");
        assert_eq!(decision["failed"][0]["origin"], origin, "{history}");
        let summary = project.run("gate ../job.xml --variant linux --format markdown").stdout;
        assert!(summary.contains(words), "{history}: {summary}");
        project.must("record ../job.xml --commit mine --branch change --variant linux");
    }
}

#[test]
fn a_failure_that_the_trunk_does_not_have_is_new() {
    check("p@a p@b", FAIL, "new-in-change", "passed in the trunk's latest 2 runs");
    check("p@a f@b#change f@c#change", FAIL, "new-in-change", "passed in the trunk's latest run.");
    check("p@a f@b#queue", FAIL, "new-in-change", "### New in this change");
    check("p@a f@a/windows", FAIL, "new-in-change", "### New in this change");
    check("f@a p@a p@b", OTHER, "new-in-change", "It is flaky, but has not failed in this way");
}

#[test]
fn a_failure_that_the_trunk_has_is_not_the_changes() {
    check(
        "p@a f@b",
        FAIL,
        "broken-on-trunk",
        "It failed in the trunk's latest run, on commit `b`.",
    );
    check("p@a f@b f@c p@d#fix", FAIL, "broken-on-trunk", "latest 2 runs, since commit `b`.");
    check("p@a g@b", FAIL, "broken-on-trunk", "but in another way");
    check("f@a p@a p@b g@c", OTHER, "broken-on-trunk", "### Already broken on the trunk");
}

#[test]
fn a_flake_is_known_only_on_proof() {
    check("f@a p@a p@b", FAIL, "known-flake", "it failed 1 of 3 runs (33%");
    check(
        "r@a#x p@b f@c",
        FAIL,
        "known-flake",
        "register add --known-failures --suite=s test_m::test_a",
    );
    check("r@a", RETRIED, "known-flake", "passed on a retry");
    check("p@a", RETRIED, "new-flake", "### Newly flaky");
    check("p@a f@b p@c", FAIL, "unknown", "Nothing proves that it is flaky");
    check("p@a#x", FAIL, "unknown", "no run of the trunk");
    check("", FAIL, "unknown", "no run of the trunk");
}

#[test]
fn a_known_flake_comes_with_its_cause() {
    let project = Project::copy_of("stored/version-4");
    project
        .write(".flakesight/history.db", std::fs::read(project.root.join("history.db")).unwrap());
    for (minute, result) in [(1, RETRIED), (2, FAIL)] {
        project
            .write("../job.xml", report(minute, PASS, result).replace("name='s'", "name='pytest'"));
        project.write("flakesight.toml", KEEP_ALL);
        project.must(&format!("record ../job.xml --commit c{minute}"));
    }
    let summary = project.run("gate ../job.xml --format markdown").stdout;
    assert!(
        summary.contains("### Known flakes") && summary.contains("fails after `test_a`"),
        "{summary}"
    );
}

#[test]
fn on_github_it_is_added_to_the_jobs_summary_and_users_text_stays_text() {
    let project = project_with("r@a");
    let hostile = "<failure message='![x](http://e.example/x) &lt;img&gt; @all'/>";
    let xml = report(9, FAIL, hostile).replace("test_b", "[b](http://e.example) `&#10;# c");
    project.write("../job.xml", xml);
    project.write("quarantine.json", register(json!({"owner": "@pay | <b>"})));
    project.write("../summary.md", "From an earlier command.");
    let mut command = project.command(&["gate", "../job.xml", "--format", "github"]);
    let done = Done::from(command.env("GITHUB_STEP_SUMMARY", "../summary.md"));
    assert!(done.code == 1 && done.stdout.starts_with("::"), "{}", done.stdout);

    let (summary, printed) =
        (project.read("../summary.md"), project.run("gate ../job.xml --format markdown"));
    assert_eq!(summary, format!("From an earlier command.\n{}", printed.stdout));
    assert_only_in_code(&summary, &["e.example", "@all", "@pay"]);
    insta::assert_snapshot!(printed.stdout);
}
