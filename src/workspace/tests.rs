use std::fs;

use proptest::prelude::*;

use super::*;
use crate::evidence::Verdict;
use crate::history::testing::case;
use crate::model::testing::seeded;

const PATHS: [&str; 4] =
    ["junit.xml", "reports/a.xml", "reports/b.xml", "target/surefire-reports/TEST-t.xml"];

#[derive(Clone, Debug)]
enum Step {
    /// To a path: attempts, and how many days ago the run began, if the report says.
    Write(usize, &'static str, Option<i64>),
    Cut(usize),
    Delete(usize),
    Copy(usize, usize),
    Edit,
    /// By the first server, or by the second.
    Scan(bool),
}

fn step() -> impl Strategy<Value = Step> {
    let path = || 0..PATHS.len();
    let days = prop::sample::select(vec![None, Some(0), Some(1), Some(200), Some(-5)]);
    prop_oneof![
        5 => (path(), prop::sample::select(vec!["p", "f", "fp", "s"]), days).prop_map(|(path, attempts, days)| Step::Write(path, attempts, days)),
        1 => path().prop_map(Step::Cut),
        2 => path().prop_map(Step::Delete),
        1 => (path(), path()).prop_map(|(from, to)| Step::Copy(from, to)),
        1 => Just(Step::Edit),
        6 => any::<bool>().prop_map(Step::Scan),
    ]
}

fn write(root: &Root, path: &str, text: &str) {
    fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
    fs::write(root.join(path), text).unwrap();
}

fn xml(attempts: &str, time: Option<Timestamp>) -> String {
    format!(
        "<testsuite {}>{}</testsuite>",
        time.map_or(String::new(), |time| format!("timestamp='{time}'")),
        case(attempts)
    )
}

/// After a scan: the findings, the reports' states, and each run with its code.
fn state(workspace: &mut Workspace) -> String {
    let scan = workspace.scan_job().run(&|_, _| {});
    workspace.apply(Event::Scanned(Box::new(scan)));
    let snapshot = workspace.snapshot(today());
    let parts = snapshot.facts.runs.parts().iter();
    let parts: Vec<_> = parts
        .map(|part| {
            (part.run, &part.place, part.report.hash, part.time, &part.revision, part.is_current)
        })
        .collect();
    format!("{:#?} {:#?} {parts:#?}", snapshot.findings(), snapshot.facts.reports)
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn any_series_of_file_events_ends_where_a_restart_does(steps in prop::collection::vec(step(), 1..30)) {
        let folder = tempfile::tempdir().unwrap();
        let root = Root::open(folder.path()).unwrap();
        let start = || Workspace::new(root.clone(), Map::new(), Access::Write);
        let mut servers = [start(), start()];
        write(&root, "t.py", "def test_a(): ...");
        for (number, step) in steps.into_iter().enumerate() {
            match step {
                Step::Write(path, attempts, days) => {
                    let time = days.map(|days| Timestamp::now() - jiff::SignedDuration::from_hours(24 * days));
                    write(&root, PATHS[path], &xml(attempts, time));
                }
                Step::Cut(path) => write(&root, PATHS[path], "<testsuite>"),
                Step::Delete(path) => drop(fs::remove_file(root.join(PATHS[path]))),
                Step::Copy(from, to) => {
                    fs::read_to_string(root.join(PATHS[from])).iter().for_each(|text| write(&root, PATHS[to], text));
                }
                Step::Edit => write(&root, "t.py", &format!("{}def test_a(): ...", "\n".repeat(number))),
                Step::Scan(which) => drop(state(&mut servers[usize::from(which)])),
            }
        }
        let [first, second] = servers.each_mut().map(state);
        let restarted = state(&mut start());
        prop_assert_eq!(&first, &restarted);
        prop_assert_eq!(&second, &restarted);
    }

    /// In each state of the source the middle test has a name and a body, and may or may not be run.
    #[test]
    fn a_backfill_twice_equals_once(
        states in prop::collection::vec((0..4_usize, 0..3_usize, any::<bool>()), 2..6),
        threshold in prop::sample::select(vec![0.6, 0.8, 0.99]),
    ) {
        const NAMES: [&str; 4] = ["test_sums_cart", "test_sums_the_cart", "test_logs_in", "test_pays"];
        let folder = tempfile::tempdir().unwrap();
        let root = Root::open(folder.path()).unwrap();
        let scan = |surveys_all| {
            let mut job = Workspace::new(root.clone(), Map::new(), Access::Write).scan_job();
            job.extras = Extras { surveys_all, threshold: Some(threshold), ..Extras::default() };
            let scan = job.run(&|_, _| {});
            let evidence = scan.known.runs.tests().map(|test| (scan.known.runs.key(test).clone(), scan.known.runs.of(test).len()));
            (scan.known.resolution.decisions.clone(), evidence.collect::<Vec<_>>(), scan.source_log.states.clone())
        };
        for (hour, (name, body, is_run)) in states.into_iter().enumerate() {
            let names = ["test_first", NAMES[name], "test_last"];
            let middle = format!("def {}():\n    assert f{body}(a{body}) == g{body}(b{body})", names[1]);
            write(&root, "t.py", &format!("def test_first(): ...\n{middle}\ndef test_last(): ...\n"));
            if is_run || hour == 0 {
                let cases = names.map(|name| format!("<testcase classname='t' name='{name}'/>")).concat();
                write(&root, "junit.xml", &format!("<testsuite timestamp='2020-01-01T0{hour}:00:00Z'>{cases}</testsuite>"));
                scan(false);
            }
        }
        prop_assert_eq!(scan(true), scan(true));
    }
}

#[test]
fn a_retry_is_shown_without_a_scan() {
    let folder = tempfile::tempdir().unwrap();
    let root = Root::open(folder.path()).unwrap();
    let mut workspace = Workspace::new(root.clone(), Map::new(), Access::Write);
    write(&root, "t.py", "def test_a(): ...");
    write(
        &root,
        "junit.xml",
        &xml("p", Some(Timestamp::now())).replace("name='test_a'", "name='test_old'"),
    );
    let merge = "[[identity.merge]]\nold = {suite = '', classname = 't', name = 'test_old'}\nnew = {suite = '', classname = 't', name = 'test_a'}";
    write(&root, SETTINGS_FILE, merge);
    state(&mut workspace);
    write(&root, "junit.xml", &xml("p", Some(Timestamp::now())));
    state(&mut workspace);

    write(&root, "junit.xml", &xml("fp", Some(Timestamp::now())));
    write(&root, "reports/a.xml", &xml("p", Some(Timestamp::now())));
    write(&root, "node_modules/junit.xml", &xml("fp", Some(Timestamp::now())));
    let glimpse = |path: &str| workspace.glimpse_job().run(&[root.join(path)]);
    assert!(glimpse("reports").is_none() && glimpse("node_modules").is_none());
    workspace.apply(Event::Glimpsed(glimpse("junit.xml").map(|glimpse| glimpse.known)));
    let snapshot = workspace.snapshot(today());
    let test = snapshot.test(snapshot.facts.runs.tests().next().unwrap());
    assert_eq!(test.evidence.runs.len(), 3);
    assert_eq!(
        (test.evidence.verdict(), test.location().map(|at| &*at.path)),
        (Verdict::Flaky, Some("t.py"))
    );
}
