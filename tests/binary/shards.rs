//! Outages that hit one shard of a run.

use crate::support::*;

/// The report of a shard of 30 tests, which all pass or all fail.
fn shard(number: u32, minute: u32, result: &str) -> String {
    let case = |test| format!("<testcase classname='s{number}' name='t{test}'>{result}</testcase>");
    let cases: String = (0..30).map(case).collect();
    format!("<testsuite timestamp='2020-01-01T00:{minute:02}:00Z'>{cases}</testsuite>")
}

/// Records a run of three shards, of which the second has `result`.
fn record(project: &Project, minute: u32, commit: &str, result: &str, is_one_call: bool) {
    let flags = format!("--commit {commit} --branch main --run-id {minute}");
    for number in 1..=3 {
        let result = if number == 2 { result } else { PASS };
        project.write(format!("ci/{number}.out"), shard(number, minute, result));
        if !is_one_call {
            project.must(&format!("record ci/{number}.out {flags}"));
        }
    }
    project.must(&format!("record ci/1.out ci/2.out ci/3.out {flags}"));
}

fn with_verdict(project: &Project, verdict: &str) -> usize {
    items(&project.json(&format!("tests --verdict {verdict}"))["tests"]).count()
}

#[test]
fn a_shard_that_fails_and_passes_on_a_rerun_is_an_outage() {
    for is_one_call in [false, true] {
        let project = Project::with_source();
        record(&project, 1, "a", FAIL, is_one_call);
        project.write("ci/2.out", shard(2, 2, PASS));
        project.must("record ci/2.out --commit a --branch main --run-id 2");
        assert_eq!(project.check(""), [".flakesight/history.db:1 information outage"]);
        let said = project.must("check");
        assert!(said.contains("30 of the 30 tests") && said.contains("one shard"), "{said}");
        record(&project, 3, "b", PASS, is_one_call);
        assert_eq!((with_verdict(&project, "passing"), project.check("").len()), (90, 0));
    }
}

#[test]
fn a_shard_that_stays_red_on_the_next_commit_is_broken() {
    let project = Project::with_source();
    for (minute, commit, result) in [(1, "a", PASS), (2, "b", PASS), (3, "c", FAIL)] {
        record(&project, minute, commit, result, true);
    }
    assert_eq!(with_verdict(&project, "passing"), 90);
    record(&project, 4, "d", FAIL, true);
    assert_eq!(with_verdict(&project, "broken"), 30);
}

#[test]
fn a_shard_that_fails_three_times_on_one_commit_is_no_outage() {
    let project = Project::with_source();
    (1..=4).for_each(|minute| record(&project, minute, &format!("c{minute}"), PASS, true));
    (5..=7).for_each(|minute| record(&project, minute, "bad", FAIL, true));
    assert_eq!(with_verdict(&project, "unknown"), 30);
}

#[test]
fn a_shard_s_file_has_the_diagnostic_but_one_class_is_no_shard() {
    for (name, outages, suspects) in [("shard-", 1, 0), ("TEST-s", 0, 30)] {
        let project = Project::with_source();
        for (run, number) in (1..=2).flat_map(|run| (1..=3).map(move |number| (run, number))) {
            let result = if (run, number) == (1, 2) { FAIL } else { PASS };
            project.write(format!("reports/{run}/{name}{number}.xml"), shard(number, run, result));
        }
        let outage = format!("reports/1/{name}2.xml:1 information outage");
        assert_eq!(project.check("").iter().filter(|&one| *one == outage).count(), outages);
        assert_eq!(with_verdict(&project, "suspect"), suspects);
    }
}

#[test]
fn an_edit_that_breaks_one_shard_is_no_outage() {
    let project = Project::with_source();
    for (seconds, result) in [(90, PASS), (30, FAIL)] {
        project.write_earlier("data.json", "", seconds + 5);
        for number in 1..=3 {
            let xml = shard(number, 0, if number == 2 { result } else { PASS });
            let xml = xml.replace("2020-01-01T00:00:00Z", &seconds_ago(seconds).to_string());
            project.write(format!("reports/{number}.xml"), xml);
        }
        assert_eq!(project.check(""), [""; 0]);
    }
}
