//! Time and memory at scale: `cargo bench --bench scale [-- NAME…]`, with some of the names in `main`.

mod baselines;
mod measure;
mod server;
mod stress;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/binary/support/mod.rs"]
mod support;
mod syncing;
mod workload;

use std::time::Duration;

use measure::{Column, Times, shown, timed};
use support::Project;
use workload::Workload;

fn main() {
    let usual = Workload { tests: 10_000, runs: 200, is_shuffled: false };
    let cluttered = || {
        let project = usual.write();
        workload::add_clutter(&project, 200_000);
        project
    };
    table(&[
        ("usual", &|| at_scale(usual, true)),
        ("tests", &|| at_scale(Workload { tests: 100_000, ..usual }, false)),
        ("runs", &|| at_scale(Workload { runs: 2000, ..usual }, false)),
        ("shuffled", &|| at_scale(Workload { is_shuffled: true, ..usual }, false)),
    ]);
    table(&[
        ("clutter", &|| server::in_a_large_tree(&cluttered())),
        ("classes", &|| server::in_a_large_tree(&workload::one_class_reports(20_000))),
    ]);
    table(&[("stress", &|| stress::measure(usual))]);
    let long = Workload { runs: 2000, ..usual };
    table(&[
        ("sync", &|| syncing::measure(long)),
        ("sync-shuffled", &|| syncing::measure(Workload { is_shuffled: true, ..long })),
    ]);
}

fn table(all: &[(&str, &dyn Fn() -> Column)]) {
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let chosen =
        all.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|one| one == name));
    let (names, columns): (Vec<&str>, Vec<Column>) =
        chosen.map(|(name, measure)| (*name, measure())).unzip();
    let Some(first) = columns.first() else { return };
    println!("| What | {} |\n|---|{}", names.join(" | "), "--:|".repeat(names.len()));
    for (row, (what, _)) in first.iter().enumerate() {
        let figures: Vec<&str> = columns.iter().map(|column| &*column[row].1).collect();
        println!("| {what} | {} |", figures.join(" | "));
    }
    println!();
}

fn at_scale(workload: Workload, with_junitparser: bool) -> Column {
    let project = workload.write();
    let mut column = commands(&project, workload, with_junitparser);
    column.extend(server::with_a_long_history(&project, workload));
    column
}

fn commands(
    project: &Project,
    Workload { tests, runs, .. }: Workload,
    with_junitparser: bool,
) -> Column {
    let check = || timed(|| project.must("check"));
    check();
    // They take turns, so that both meet the same noise.
    let round = |_| {
        project.remove(".flakesight");
        (baselines::xmllint(project, runs), check())
    };
    let (xmllint, first) = (0..if tests * runs > 2_000_000 { 3 } else { 7 }).map(round).unzip();
    let [xmllint, first] = [xmllint, first].map(|times| Times::new(times).median());
    let again = Times::of(11, |_| check()).median();
    let list = Times::of(3, |_| timed(|| project.must("tests"))).median();
    let beside =
        |time: Duration| format!("{} ({:.3} ×)", shown(time), time.div_duration_f64(xmllint));
    let files = project.root.join(".flakesight").read_dir().unwrap();
    let stored: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
    let junitparser = with_junitparser.then(|| beside(baselines::junitparser(project, runs)));
    vec![
        ("`xmllint --stream --noout`", shown(xmllint)),
        ("A junitparser script", junitparser.unwrap_or_default()),
        ("`check`, first time", beside(first)),
        ("`check` again", beside(again)),
        ("`tests`, with all clues", beside(list)),
        ("Store, for each observation", format!("{:.1} B", stored as f64 / (tests * runs) as f64)),
    ]
}
