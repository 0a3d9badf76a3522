use std::fs;

use jiff::Timestamp;
use proptest::prelude::*;

use super::*;
use crate::disk::Root;
use crate::model::testing::seeded;
use crate::store::testing::case;

const PATHS: [&str; 4] =
    ["junit.xml", "reports/a.xml", "reports/b.xml", "target/surefire-reports/TEST-t.xml"];

#[derive(Clone, Debug)]
enum FileEvent {
    /// Writes a report: the index of its path, its attempts, and how many days ago the run began,
    /// if it has a timestamp.
    Write(usize, &'static str, Option<i64>),
    Cut(usize),
    Delete(usize),
    Copy(usize, usize),
    Edit,
    /// A scan by the first server, or by the second.
    Scan(bool),
}

fn event() -> impl Strategy<Value = FileEvent> {
    use FileEvent::*;
    let path = || 0..PATHS.len();
    let days = prop::sample::select(vec![None, Some(0), Some(1), Some(200), Some(-5)]);
    prop_oneof![
        5 => (path(), prop::sample::select(vec!["p", "f", "fp", "s"]), days).prop_map(|(path, attempts, days)| Write(path, attempts, days)),
        1 => path().prop_map(Cut),
        2 => path().prop_map(Delete),
        1 => (path(), path()).prop_map(|(from, to)| Copy(from, to)),
        1 => Just(Edit),
        6 => any::<bool>().prop_map(Scan),
    ]
}

fn write(root: &Root, path: &str, text: &str) {
    fs::create_dir_all(root.join(path).parent().unwrap()).unwrap();
    fs::write(root.join(path), text).unwrap();
}

/// A simulated language server. It is told which paths have changed, as a watcher would tell it.
struct Server {
    scanner: Scanner,
    workspace: Workspace,
    changed: Vec<std::path::PathBuf>,
}

impl Server {
    fn new(root: &Root) -> Self {
        let scanner = Scanner::new(root.clone(), ScanOptions::default());
        Self { scanner, workspace: Workspace::new(root.clone()), changed: Vec::new() }
    }

    /// Scans, and describes the findings, the reports' states, and each run with its revision.
    fn state(&mut self) -> String {
        let earlier = self.workspace.snapshot(today());
        self.workspace
            .take_scan(self.scanner.scan(std::mem::take(&mut self.changed), &|_, _| {}).clone());
        self.scanner.close();
        let snapshot = self.workspace.snapshot(today());
        snapshot.prepare(&earlier);
        let reports = snapshot.facts.runs.reports().iter();
        let reports: Vec<_> =
            reports.map(|it| (it.run_number, it.id, it.revision(), it.is_current)).collect();
        format!("{:#?} {:#?} {reports:#?}", snapshot.findings(), snapshot.facts.reports)
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn any_series_of_file_events_ends_where_a_restart_does(events in prop::collection::vec(event(), 1..30)) {
        let folder = tempfile::tempdir().unwrap();
        let root = Root::open(folder.path()).unwrap();
        let mut servers = [Server::new(&root), Server::new(&root)];
        write(&root, "t.py", "def test_a(): ...");
        for (number, event) in events.into_iter().enumerate() {
            let (path, text) = match event {
                FileEvent::Write(path, attempts, days) => {
                    let time = days.map(|days| Timestamp::now() - jiff::SignedDuration::from_hours(24 * days));
                    let time = time.map_or(String::new(), |time| format!("timestamp='{time}'"));
                    (PATHS[path], Some(format!("<testsuite {time}>{}</testsuite>", case(attempts))))
                }
                FileEvent::Cut(path) => (PATHS[path], Some("<testsuite>".to_owned())),
                FileEvent::Delete(path) => (PATHS[path], None),
                FileEvent::Copy(from, to) => (PATHS[to], fs::read_to_string(root.join(PATHS[from])).ok()),
                FileEvent::Edit => ("t.py", Some(format!("{}def test_a(): ...", "\n".repeat(number)))),
                FileEvent::Scan(which) => {
                    servers[usize::from(which)].state();
                    continue;
                }
            };
            // For a file in a new folder, a watcher reports only the folder.
            let named = root.join(path).ancestors().take_while(|it| !it.exists()).last().map(Into::into);
            servers.iter_mut().for_each(|it| it.changed.push(named.clone().unwrap_or(root.join(path))));
            text.map_or_else(|| drop(fs::remove_file(root.join(path))), |text| write(&root, path, &text));
        }
        servers[1].state();
        let [first, second] = servers.each_mut().map(Server::state);
        let restarted = Server::new(&root).state();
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
        let scan = |checks_all_sources| {
            let options = ScanOptions { checks_all_sources, threshold: Some(threshold), ..ScanOptions::default() };
            let Scan { runs, resolution, .. } = Scanner::new(root.clone(), options).scan(Vec::new(), &|_, _| {}).clone();
            let evidence = runs.tests().map(|test| (runs.key(test).clone(), runs.of(test).len()));
            (resolution.decisions.clone(), evidence.collect::<Vec<_>>(), runs.source_log.states.clone())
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
