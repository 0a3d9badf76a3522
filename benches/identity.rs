//! The time to follow a large refactoring: `cargo bench --bench identity`.

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/binary/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use support::{Project, items};

const TESTS: usize = 10_000;

/// A test's module and title, by its number and by whether the refactoring has been made.
type Naming = fn(usize, bool) -> (String, String);

fn main() {
    let cases: [(&str, Naming); 5] = [
        ("None", |test, _| (module("unit", test / 25), title("creates", test))),
        ("A folder of 5,000 is moved", |test, is_after| {
            (
                module(if is_after && test < 5000 { "core" } else { "unit" }, test / 25),
                title("creates", test),
            )
        }),
        ("The same, and all files have the same 25 titles", |test, is_after| {
            (
                module(if is_after && test < 5000 { "core" } else { "unit" }, test / 25),
                title("creates", test % 25),
            )
        }),
        ("1,000 are renamed across 400 files", |test, is_after| {
            (
                module("unit", test / 25),
                title(if is_after && test % 10 == 0 { "makes" } else { "creates" }, test),
            )
        }),
        ("1,000 are renamed in one file", |test, is_after| {
            (
                module("unit", test.saturating_sub(975) / 25),
                title(if is_after && test < 1000 { "makes" } else { "creates" }, test),
            )
        }),
    ];
    println!(
        "| Refactoring | Followed | From reports alone | With the source |\n|---|--:|--:|--:|"
    );
    for (name, naming) in cases {
        let [(followed, alone), (also, with_source)] =
            [false, true].map(|has_source| measure(naming, has_source));
        assert_eq!(followed, also);
        println!("| {name} | {followed} | {alone:.0?} | {with_source:.0?} |");
    }
}

fn module(folder: &str, number: usize) -> String {
    format!("tests.{folder}.test_feature_{number}")
}

fn title(verb: &str, number: usize) -> String {
    format!("test_{verb}_an_invoice_with_a_refund_{number}")
}

/// The matches, and the median time of a whole `check` that sees the new run for the first time.
fn measure(naming: Naming, has_source: bool) -> (usize, Duration) {
    let round = |_| {
        let project = Project::empty();
        write_run(&project, naming, false, has_source);
        project.must("check");
        write_run(&project, naming, true, has_source);
        let started = Instant::now();
        project.must("check");
        let time = started.elapsed();
        let log = project.json("identity log");
        (items(&log["decisions"]).filter(|one| one["effect"] == "applied").count(), time)
    };
    let mut rounds: Vec<(usize, Duration)> = (0..5).map(round).collect();
    rounds.sort();
    rounds[2]
}

fn write_run(project: &Project, naming: Naming, is_after: bool, has_source: bool) {
    let tests: Vec<(usize, (String, String))> =
        (0..TESTS).map(|test| (test, naming(test, is_after))).collect();
    if has_source && is_after {
        project.remove("tests");
    }
    for file in tests.chunk_by(|(_, a), (_, b)| a.0 == b.0).filter(|_| has_source) {
        let function = |(test, (_, title)): &(usize, (String, String))| {
            format!("def {title}(client):\n    reply = client.get({test})\n    assert reply.ok\n\n")
        };
        project.write(
            file[0].1.0.replace('.', "/") + ".py",
            file.iter().map(function).collect::<String>(),
        );
    }
    let cases: String = tests
        .iter()
        .map(|(_, (module, title))| format!("<testcase classname='{module}' name='{title}'/>"))
        .collect();
    let day = 1 + u8::from(is_after);
    project.write(
        "junit.xml",
        format!(
            "<testsuite name='pytest' timestamp='2020-01-0{day}T00:00:00Z'>{cases}</testsuite>"
        ),
    );
}
