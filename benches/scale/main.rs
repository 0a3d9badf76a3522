//! Time and memory at scale: `cargo bench --bench scale [-- NAME…]`, with some of the names in `main`.

mod baselines;
mod measure;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/binary/support/mod.rs"]
mod support;
mod workload;

use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::json;

use measure::{Times, shown, timed, wait_until_idle};
use support::{Client, PASS, Project, RETRIED, report};
use workload::{LONG_FILE, Workload, line_of};

/// Each row's name and figure.
type Column = Vec<(&'static str, String)>;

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
        ("clutter", &|| start_up(&cluttered())),
        ("classes", &|| start_up(&workload::one_class_reports(20_000))),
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
    column.extend(server(&project, workload));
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
    let beside =
        |time: Duration| format!("{} ({:.2} ×)", shown(time), time.div_duration_f64(xmllint));
    let files = project.root.join(".flakesight").read_dir().unwrap();
    let stored: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
    let junitparser = with_junitparser.then(|| beside(baselines::junitparser(project, runs)));
    vec![
        ("`xmllint --stream --noout`", shown(xmllint)),
        ("A junitparser script", junitparser.unwrap_or_default()),
        ("`check`, first time", beside(first)),
        ("`check` again", beside(again)),
        ("Store, for each observation", format!("{:.1} B", stored as f64 / (tests * runs) as f64)),
    ]
}

fn server(project: &Project, workload: Workload) -> Column {
    project.remove(".flakesight");
    let mut client = Client::start(project);
    let process = client.process_id();
    client.wait_for(&project.check("--settings {\"history\":false}"));
    client.open(LONG_FILE, &workload::long_source());
    wait_until_idle(process);

    // Each comes as soon as the one before has been shown, while the scan for that is still at work.
    let mut retries = 0;
    let mut arrive = |client: &mut Client, folder: &str, report: &dyn Fn(usize) -> String| {
        retries += 1;
        project.write(format!("reports/{folder}{retries}.xml"), report(workload.runs + retries));
        timed(|| client.wait_for_message(LONG_FILE, &format!("failed {retries} of")))
    };
    let small = Times::of(60, |_| arrive(&mut client, "small-", &workload::small_report));
    let whole = |run| Workload { tests: 10_000, ..workload }.report(run, &workload::retried_case());
    let large = Times::of(20, |round| arrive(&mut client, &format!("new-{round}/junit-"), &whole));
    wait_until_idle(process);

    let keystroke = Times::of(60, |round| {
        sleep(Duration::from_millis(80));
        timed(|| {
            client.insert(LONG_FILE, 0, 0, "\n");
            client.wait_for_line(LONG_FILE, line_of(999) + round as u32 + 1);
        })
    });
    wait_until_idle(process);

    let mut hovers = Vec::new();
    (0..100).for_each(|run| {
        project.write(format!("node_modules/run-{run}/junit.xml"), whole(workload.runs + 100 + run))
    });
    std::fs::rename(project.root.join("node_modules"), project.root.join("reports/late")).unwrap();
    while !support::text(&client.first(LONG_FILE)["message"]).contains("failed 180 of") {
        sleep(Duration::from_millis(1));
        let line = line_of(7);
        hovers.push(timed(|| {
            assert!(client.hover("tests/area_0/test_feature_0.py", line, 9).contains("newest last"))
        }));
    }
    wait_until_idle(process);

    let before = measure::processor_time(process);
    sleep(Duration::from_secs(5));
    let idle =
        measure::processor_time(process).zip(before).map(|(now, before)| shown(now - before));
    vec![
        ("A small report to its diagnostic, p95", shown(small.percentile(95))),
        ("A 10,000-test report to its diagnostic, p95", shown(large.percentile(95))),
        ("Hover during a scan, p99", shown(Times::new(hovers).percentile(99))),
        ("A keystroke to moved diagnostics, p95", shown(keystroke.percentile(95))),
        ("The server's peak memory", measure::peak_memory(process)),
        ("Processor time in 5 idle seconds", idle.unwrap_or("unknown".to_owned())),
    ]
}

fn start_up(project: &Project) -> Column {
    let expected = project.check("--settings {\"history\":false}");
    let started = Instant::now();
    let mut client = Client::start_with(
        project,
        json!({"capabilities": {"window": {"workDoneProgress": true}}}),
    );
    let (answered, process) = (started.elapsed(), client.process_id());
    let asked = client.take(|message| message["method"] == "window/workDoneProgress/create");
    client.send(json!({"id": asked["id"], "result": null}));
    client.take(|message| message["params"]["value"]["kind"] == "begin");
    let progress = started.elapsed();
    client.wait_for(&expected);
    let first = started.elapsed();
    wait_until_idle(process);

    let small = Times::of(20, |round| {
        project.write(format!("junit-{round}.xml"), report(round as u32, RETRIED, PASS));
        timed(|| client.wait_for_message("test_m.py", &format!("failed {} of", round + 1)))
    });
    wait_until_idle(process);
    let (watches, memory) = (measure::watches(process), measure::peak_memory(process));
    client.others.clear();
    drop(client);
    vec![
        ("`initialize` is answered", shown(answered)),
        ("Progress is shown", shown(progress)),
        ("All diagnostics are shown, first time", shown(first)),
        ("`check` again", shown(Times::of(5, |_| timed(|| project.must("check"))).median())),
        ("A small report to its diagnostic, p95", shown(small.percentile(95))),
        ("inotify watches", watches),
        ("The server's peak memory", memory),
    ]
}
