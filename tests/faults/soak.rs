//! A long day of reports, edits and changes to the register, in one server.

use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;
use serde_json::{Value, json};

use crate::seeded;
use crate::support::*;

const EVENTS: usize = 10_000;

/// After so many, the server must have caught up, so that it cannot take them all as one.
const BURST: usize = 20;

const TESTS: usize = 30;

struct Day<'a> {
    project: &'a Project,
    client: Client,
    random: TestRng,
    hour: i64,
    /// Each test's title changes with its number here, and never comes back.
    renames: [usize; TESTS],
    source: String,
}

impl Day<'_> {
    fn name(&self, test: usize) -> String {
        format!("test_pays_order_{test}_in_step_{}", self.renames[test])
    }

    fn suite(&mut self, cases: &str) -> String {
        self.hour += 1;
        let time = jiff::Timestamp::from_second(1_600_000_000 + 3600 * self.hour).unwrap();
        format!("<testsuite name='s' timestamp='{time}'>\n{cases}</testsuite>")
    }

    fn report(&mut self) {
        let case = |test| {
            let message = format!("message='lot {} is late'", self.random.random_range(0..100_000));
            let inside = match self.random.random_range(0..10 + 20 * test) {
                0 => format!("<failure {message}/>"),
                1 => format!("<flakyFailure {message}/>"),
                2 => "<skipped/>".to_owned(),
                _ => String::new(),
            };
            format!("<testcase classname='test_m' name='{}'>{inside}</testcase>\n", self.name(test))
        };
        let mut cases: String = (0..TESTS).map(case).collect();
        // Parameters that are made up at run time give a test a new name in each run.
        for row in 0..5 {
            let name = format!("test_takes_a_token[{}-{row}-{}]", self.hour, "x".repeat(200));
            cases += &format!("<testcase classname='test_m' name='{name}'/>\n");
        }
        let (report, folder) = (self.suite(&cases), self.random.random_range(0..3));
        let path = format!("reports/{folder}/{}.xml", self.random.random_range(0..4));
        match self.random.random_range(0..20) {
            0 => drop(std::fs::remove_dir_all(self.project.root.join(format!("reports/{folder}")))),
            1 | 2 => drop(std::fs::remove_file(self.project.root.join(path))),
            3 => self.project.write(path, &report[..report.len() / 2]),
            _ => self.project.write(path, report),
        }
    }

    fn edit(&mut self) {
        let (test, kind) = (self.random.random_range(0..TESTS), self.random.random_range(0..40));
        self.renames[test] += usize::from(kind == 0);
        let gap = "\n".repeat(self.random.random_range(0..5));
        let definition = |n| format!("def {}():\n    assert pay({n}) == {n}\n{gap}", self.name(n));
        self.source = (0..TESTS).map(definition).collect();
        let half_typed = if kind % 5 == 1 { "x = (\n" } else { "" };
        self.client.change("test_m.py", json!({"text": format!("{half_typed}{}", self.source)}));
        if kind % 4 == 0 {
            self.project.write("test_m.py", &self.source);
        }
    }

    fn register(&mut self) {
        let test = self.random.random_range(0..TESTS);
        let end = ["2999-01-01", "2020-01-01", "soon"][self.random.random_range(0..3)];
        let text =
            register(json!({"testId": format!("test_m::{}", self.name(test)), "expiresOn": end}));
        match self.random.random_range(0..6) {
            0 => self.client.open("quarantine.json", &text[..text.len() / 2]),
            1 => self.client.change("quarantine.json", json!({"text": text})),
            2 => self.client.close("quarantine.json"),
            _ => self.project.write("quarantine.json", text),
        }
    }

    /// Returns once a scan has seen all that came before.
    fn catch_up(&mut self, mark: usize) {
        let suite = self.suite(&format!("<error message='mark {mark} '/>"));
        self.project.write("junit.xml", suite);
        self.client.wait_for_message("junit.xml", &format!("mark {mark}"));
        self.client.hover("test_m.py", 0, 6);
    }

    fn memory_in_kib(&self) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.client.process_id()));
        let line = status.as_ref().unwrap().lines().find(|line| line.starts_with("RssAnon:"));
        line.unwrap().split_whitespace().nth(1).unwrap().parse().unwrap()
    }
}

fn diagnostics(client: &Client) -> Vec<(String, Value)> {
    let all = client.diagnostics.iter().filter(|(_, (_, list))| items(list).count() > 0);
    all.map(|(path, (_, list))| (path.clone(), list.clone())).collect()
}

#[test]
fn after_ten_thousand_events_memory_is_level_and_a_restart_says_the_same() {
    let project = Project::empty();
    // A report comes each hour, so that the history is soon at its full size.
    project.write("flakesight.toml", "thresholds.retention = 10");
    project.write("test_m.py", "");
    let mut client = Client::start(&project);
    client.open("test_m.py", "");
    let (random, source) = (seeded(), String::new());
    let mut day = Day { project: &project, client, random, hour: 0, renames: [0; TESTS], source };

    let (mut memory, mut stored) = (Vec::new(), Vec::new());
    for event in 1..=EVENTS {
        match day.random.random_range(0..10) {
            0..4 => day.report(),
            4..8 => day.edit(),
            _ => day.register(),
        }
        if event % BURST == 0 {
            day.catch_up(event);
            memory.push(day.memory_in_kib());
            stored.push(
                project.root.join(".flakesight/history.db").metadata().unwrap().len() as usize
                    / 1024,
            );
        }
    }
    let median = |fifth: &mut [usize]| *fifth.select_nth_unstable(fifth.len() / 2).1;
    // A share of the whole would hide a leak behind what the server needs anyway.
    for (what, mut sizes, allowed) in [("memory", memory, 1024), ("store", stored, 256)] {
        let fifths: Vec<usize> = sizes.chunks_mut(EVENTS / BURST / 5).map(median).collect();
        println!("the median size of the {what} in each fifth, in KiB: {fifths:?}");
        assert!(fifths[4] < fifths[1] + allowed, "the {what} has grown: {fifths:?}");
    }

    project.write("test_m.py", &day.source);
    day.client.change("test_m.py", json!({"text": day.source}));
    day.client.close("quarantine.json");
    day.catch_up(0);
    let mut restarted = Client::start(&project);
    restarted.wait_for_message("junit.xml", "mark 0");
    let count = project.check("").len();
    let total = |client: &Client| {
        diagnostics(client).iter().map(|(_, it)| items(it).count()).sum::<usize>()
    };
    restarted.wait_until("all findings", |client| count == total(client));
    assert!(count > 5);
    day.client
        .wait_until("the same findings", |client| diagnostics(client) == diagnostics(&restarted));
}
