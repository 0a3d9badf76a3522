//! Clues, costs and the trend, from the reports to each place that shows them.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::support::{Client, FAIL, KEEP_ALL, PASS, Project, RETRIED, items, text};

const SOURCE: &str = "def test_a():\n    pass\ndef test_b():\n    pass\ndef test_c():\n    pass\n";

/// A Monday.
const START: &str = "2026-03-02T00:00:00Z";

/// A test's letter, its result and its seconds.
type Case = (char, &'static str, f64);

fn project() -> Project {
    let project = Project::empty();
    project.write_earlier("test_m.py", SOURCE, 3600);
    project.write("flakesight.toml", KEEP_ALL);
    project
}

fn xml(hours: i64, cases: &[Case]) -> String {
    let time = START.parse::<Timestamp>().unwrap() + SignedDuration::from_hours(hours);
    let case = |(name, result, seconds): &Case| {
        format!(
            "<testcase classname='test_m' name='test_{name}' time='{seconds}'>{result}</testcase>"
        )
    };
    format!(
        "<testsuite name='s' timestamp='{time}' hostname='ci'>{}</testsuite>",
        String::from_iter(cases.iter().map(case))
    )
}

/// As reports that were downloaded from CI, five hours apart.
fn with_runs(runs: i64, cases: impl Fn(i64) -> Vec<Case>) -> Project {
    let project = project();
    (0..runs)
        .for_each(|run| project.write(format!("reports/{run}.xml"), xml(5 * run, &cases(run))));
    project
}

fn record(project: &Project, hours: i64, cases: &[Case], flags: &str) {
    project.write("../ci.xml", xml(hours, cases));
    project.must(&format!("record ../ci.xml --run-id {hours} {flags}"));
}

fn result(has_failed: bool) -> &'static str {
    if has_failed { FAIL } else { PASS }
}

fn clues(project: &Project, test: &str) -> Value {
    let [shown, listed] = ["show", "tests"]
        .map(|it| project.json(&format!("{it} {test}"))["tests"][0]["clues"].take());
    assert_eq!(shown, listed);
    shown
}

/// In every third run, `test_b` comes before `test_a`, which then fails. So does `test_c` after it.
fn polluted() -> Project {
    with_runs(30, |run| match run % 3 {
        0 => vec![('b', PASS, 0.1), ('a', FAIL, 0.1), ('c', FAIL, 0.1)],
        _ => vec![('a', PASS, 0.1), ('c', PASS, 0.1), ('b', PASS, 0.1)],
    })
}

const ORDER: &str =
    "Failed in 10 of 10 runs where test_b ran before it, and in 0 of 20 where it did not.";
const TOGETHER: &str = "Failed in 10 of 10 runs in which test_c failed, and in 0 of 20 others.";

#[test]
fn the_commands_give_all_clues_and_the_order_before_what_follows_from_it() {
    let project = polluted();
    assert_eq!(
        clues(&project, "test_a"),
        json!([{"kind": "order", "message": ORDER, "tests": ["test_m::test_b"]},
               {"kind": "together", "message": TOGETHER, "tests": ["test_m::test_c"]}])
    );
    assert_eq!(clues(&project, "test_b"), json!([]));
    assert!(project.must("show test_a").contains(&format!("Clue · {ORDER}\nClue · {TOGETHER}\n")));
    assert!(project.must("tests").contains("test_m::test_a  (clue: fails after test_b)\n"));
    assert!(project.must("tests --format html").contains("in 0 of 20 where it did not."));

    project.must("history forget test_b");
    assert_eq!(clues(&project, "test_a")[0]["kind"], "together");
}

#[test]
fn the_hover_has_the_first_clue_and_the_page_has_each_with_its_picture() {
    let project = polluted();
    let mut client = Client::start(&project);
    client.wait_for_code("test_m.py", "suspect");
    let clue = "**Clue** · Failed in 10 of 10 runs where `test_b` ran before it";
    client.wait_for_hover("test_m.py", 0, 6, clue);
    assert!(!client.hover("test_m.py", 0, 6).contains("test_c"));

    let subject = json!({"folder": client.uri(""), "tests": [{"suite": "s", "classname": "test_m", "name": "test_a"}]});
    let [markdown, html] = ["markdown", "html"].map(|format| {
        let page =
            client.request("flakesight/evidence", json!({"subject": subject, "format": format}));
        text(&page["result"]["content"]).to_owned()
    });
    assert!(
        markdown.contains(&format!("| After `test_b` | 10 of 10 | {:24} |", "█".repeat(12))),
        "{markdown}"
    );
    assert!(markdown.contains("| `test_c` failed | 10 of 10 |"), "{markdown}");
    assert_eq!(html.matches("<span class=\"failed\" style=\"width:50.0%\">").count(), 2, "{html}");

    // Another process has the store, and the hover does not wait for it.
    let lock = std::fs::File::open(project.root.join(".flakesight/lock")).unwrap();
    lock.lock().unwrap();
    assert!(client.hover("test_m.py", 0, 6).contains(clue));
    assert!(client.hover("test_m.py", 4, 6).contains("newest last"));
    drop(lock);
    client.wait_for_hover(
        "test_m.py",
        4,
        6,
        "**Clue** · Failed in 10 of 10 runs where `test_b` ran",
    );
}

#[test]
fn tests_that_always_run_together_are_named_by_their_file() {
    let others = || "defg".chars().map(|name| (name, PASS, 0.1));
    let project = with_runs(30, |run| match run % 3 {
        0 => others().chain([('a', FAIL, 0.1)]).collect(),
        _ => [('a', PASS, 0.1)].into_iter().chain(others()).collect(),
    });
    project.write_earlier(
        "test_m.py",
        &String::from_iter("adefg".chars().map(|it| format!("def test_{it}():\n    pass\n"))),
        3600,
    );
    let clue = clues(&project, "test_a")[0].take();
    assert!(text(&clue["message"]).contains("where 4 tests of test_m.py ran before it"), "{clue}");
    assert_eq!(items(&clue["tests"]).count(), 3);
}

#[test]
fn a_time_limit_is_read_from_the_durations_whatever_was_retried_before() {
    let project = with_runs(40, |run| {
        let own =
            if run % 5 == 2 { ('a', FAIL, 5.01) } else { ('a', PASS, 1.0 + 0.1 * run as f64) };
        vec![('b', if run % 2 == 0 { RETRIED } else { PASS }, 0.2), own, ('c', PASS, 9.0)]
    });
    let message = "It may be running into a time limit: 8 of its last 8 failures took about 5.0 s, and passes took up to 4.9 s.";
    assert_eq!(
        clues(&project, "test_a"),
        json!([{"kind": "time-limit", "message": message, "seconds": 5.01}])
    );
}

#[test]
fn the_hours_are_in_utc_and_may_span_midnight() {
    let project = with_runs(120, |run| vec![('a', result([23, 0].contains(&(5 * run % 24))), 0.1)]);
    let message =
        "Failed in 10 of 10 runs that began at 23:00–00:59 UTC, and in 0 of 110 at other hours.";
    assert_eq!(
        clues(&project, "test_a"),
        json!([{"kind": "time-of-day", "message": message, "hours": [23, 0]}])
    );
}

#[test]
fn failures_that_crowd_on_a_variant_give_a_clue_and_a_regression_on_a_branch_gives_none() {
    let project = project();
    for run in 0..44 {
        let variant = ["linux", "macos", "wasm", "windows"][run as usize % 4];
        let cases = [('a', result(variant == "macos" && run % 12 != 1), 0.1), ('b', PASS, 0.1)];
        record(
            &project,
            run,
            &cases,
            &format!("--commit c{} --branch main --variant {variant}", run / 4),
        );
    }
    for run in 44..52 {
        record(
            &project,
            run,
            &[('c', PASS, 0.1), ('b', FAIL, 0.1)],
            &format!("--commit c{run} --branch mine --variant linux"),
        );
    }
    let message = "Failed in 7 of 11 runs on macos, and in 0 of 33 elsewhere.";
    assert_eq!(
        clues(&project, "test_a"),
        json!([{"kind": "variant", "message": message, "variant": "macos"}])
    );
    assert_eq!(clues(&project, "test_b"), json!([]));
}

#[test]
fn an_onset_links_its_commits_and_names_those_that_changed_the_test_s_file() {
    let project = project();
    project.git("init --quiet");
    project.git("remote add origin https://me:secret@git.example/shop/api.git");
    let mut commits = Vec::new();
    for run in 0..60 {
        let changed = if [0, 10, 39].contains(&run) { "test_m.py" } else { "notes.txt" };
        project.write(changed, format!("{SOURCE}# {run}\n"));
        project.commit(changed);
        commits.push(project.git("rev-parse HEAD").trim().to_owned());
        let flags = format!("--commit {} --branch main", commits[run as usize]);
        record(&project, run, &[('a', result(run >= 40 && run % 2 == 0), 0.1)], &flags);
    }
    project.git("gc --quiet");
    let clue = clues(&project, "test_a")[0].take();
    let [first, last] =
        [0, 1].map(|at| commits.iter().position(|it| *it == clue["commits"][at]).unwrap());
    assert!((30..40).contains(&first) && (40..50).contains(&last), "{first} {last}");
    assert_eq!(clue["changedFile"], json!([commits[39]]));
    let (began, changed) = (&commits[40][..7], &commits[39][..7]);
    let message = text(&clue["message"]);
    assert!(message.starts_with(&format!(
        "Failed in 10 of 20 runs since commit {began}, and in 0 of 40 before."
    )));
    assert!(message.ends_with(&format!("The test's file changed in {changed}.")), "{message}");
    let page = project.must("tests --format html");
    assert!(
        page.contains(&format!("href=\"https://git.example/shop/api/commit/{}\"", commits[40]))
            && !page.contains("secret")
    );

    project.remove(".git/objects");
    assert_eq!(clues(&project, "test_a")[0]["changedFile"], Value::Null);
}

/// `test_a` fails alone twice on the trunk. `test_b` fails more often, but never alone, and `test_c` is slow.
fn costly() -> Project {
    let project = project();
    for (day, results) in (0..).zip(["pp", "fp", "pp", "fp", "pr", "ff", "pr", "pr", "pp", "pp"]) {
        let of = |at: usize| [PASS, FAIL, RETRIED]["pfr".find(&results[at..=at]).unwrap()];
        let cases = [('a', of(0), 1.0 + day as f64), ('b', of(1), 0.5), ('c', PASS, 20.0)];
        record(&project, 24 * day, &cases, &format!("--commit c{day} --branch main"));
    }
    record(&project, 24 * 10, &[('b', PASS, 0.5)], "--commit d --branch topic");
    project
}

fn listed(project: &Project, flags: &str) -> Vec<String> {
    let describe = |test: &Value| {
        format!("{} {}/{}", text(&test["name"]), test["rate"]["failed"], test["rate"]["runs"])
    };
    items(&project.json(&format!("tests {flags}"))["tests"]).map(describe).collect()
}

#[test]
fn each_test_has_its_duration_and_cost_and_can_be_ranked_by_them() {
    let project = costly();
    for command in ["tests", "show"] {
        let test = project.json(&format!("{command} test_a"))["tests"][0].take();
        assert_eq!(test["duration"], json!({"median": 7.0, "p95": 10.0}));
        assert_eq!(test["cost"], json!({"runs": 2, "seconds": 12.0}));
    }
    let line = "It alone turned 2 runs red. Its failed attempts took 12.0 s in all. A pass usually takes 7.0 s, and 95% take at most 10.0 s.";
    assert!(project.must("show test_a").contains(line));
    assert_eq!(listed(&project, "--sort cost"), ["test_a 3/10", "test_b 4/11", "test_c 0/10"]);
    assert_eq!(listed(&project, "--sort rate"), ["test_b 4/11", "test_a 3/10", "test_c 0/10"]);
    assert_eq!(listed(&project, "--sort duration"), ["test_c 0/10", "test_a 3/10", "test_b 4/11"]);
    assert!(project.must("tests --sort cost").contains("3 of 10  2 red runs, 12.0 s"));
}

#[test]
fn a_branch_or_a_day_narrows_the_runs_that_count() {
    let project = costly();
    assert_eq!(listed(&project, "--branch topic"), ["test_b 0/1"]);
    assert_eq!(
        listed(&project, "--branch main --since 2026-03-07"),
        ["test_b 3/5", "test_a 1/5", "test_c 0/5"]
    );
    assert_eq!(
        project.json("tests test_a --since 2026-03-07")["tests"][0]["cost"],
        json!({"runs": 0, "seconds": 6.0})
    );
    assert_eq!(listed(&project, "--since 5000w").len(), 3);
    let page = project.must("tests --branch main --since 2026-03-07 --format html");
    assert!(
        page.contains("3 tests in 5 runs of <code>main</code> since 2026-03-07")
            && page.contains("Last 5 runs")
    );

    assert!(
        project
            .run("tests --branch mian")
            .stderr
            .contains("no run is of the branch \"mian\"; did you mean \"main\"?")
    );
    assert!(project.run("tests --since 1h").stderr.contains("no run is as recent"));
    project.run("tests --since 03/07/2026").assert_refused(&["a day such as 2027-03-01"]);
}

#[test]
fn the_triage_page_opens_with_the_weekly_trend() {
    let project = project();
    let run = |hours: i64, a: &'static str, b: &'static str| {
        record(
            &project,
            hours,
            &[('a', a, 0.1), ('b', b, 0.1)],
            &format!("--commit c{hours} --branch main"),
        );
    };
    // In the second week `test_a` is flaky, and once fails beside a regression. In the fourth it is fixed.
    run(0, PASS, PASS);
    (168..)
        .zip([RETRIED, FAIL, PASS, FAIL, PASS, RETRIED, PASS, RETRIED, PASS])
        .for_each(|(hours, a)| run(hours, a, PASS));
    run(180, FAIL, FAIL);
    (504..564).for_each(|hours| run(hours, PASS, PASS));

    let page = project.must("tests --format html");
    let weeks = regex::Regex::new("<li title=\"Week of ([^\"]*)\"").unwrap();
    assert_eq!(
        Vec::from_iter(weeks.captures_iter(&page).map(|found| found[1].to_owned())),
        [
            "2026-03-02: 0 of 1 run",
            "2026-03-09: 2 of 10 runs",
            "2026-03-16: 0 of 0 runs",
            "2026-03-23: 0 of 60 runs"
        ]
    );
    assert!(
        page.contains("Week of 23 Mar</strong> · 1 fixed")
            && page.contains("Week of 9 Mar</strong> · 1 became flaky"),
        "{page}"
    );
    assert!(page.find("id=\"trend\"") < page.find("<aside"));
}
