//! Time and memory with two million observations: `cargo bench --bench scale`.

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/binary/support/mod.rs"]
mod support;

use std::time::{Duration, Instant};

use support::{Client, PASS, Project, RETRIED, report};

const TESTS: usize = 10_000;
const TESTS_A_FILE: usize = 25;
const RUNS: usize = 200;

fn main() {
    println!(
        "| Order of tests | XML | First `check` | Without a store | `check` again | Store | Server's peak memory | Hover | New report to diagnostic |"
    );
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|");
    for (name, is_shuffled) in [("The same in each run", false), ("Another in each run", true)] {
        let project = Project::with_source();
        let bytes = write_workload(&project, is_shuffled);
        project.write("flakesight.toml", "history = false");
        let unstored = median(5, |_| drop(project.must("check")));
        project.remove("flakesight.toml");
        let first = median(5, |round| {
            if round > 0 {
                project.remove(".flakesight");
            }
            project.must("check");
        });
        let again = median(11, |_| drop(project.must("check")));
        let stored = project.root.join(".flakesight/history.db").metadata().unwrap().len();
        let per_observation = stored as f64 / (TESTS * RUNS) as f64;

        let mut expected = project.check("");
        let mut client = Client::start(&project);
        client.wait_for(&expected);
        let hover = median(101, |_| {
            assert!(client.hover("tests/test_feature_0.py", 22, 9).contains("failed"))
        });
        expected.insert(0, "test_m.py:1 warning flaky".to_owned());
        let arrival = median(11, |round| {
            project.write(format!("reports/new-{round}.xml"), report(round, RETRIED, PASS));
            client.wait_for_message("test_m.py", &format!("failed {} of", round + 1));
        });
        client.wait_for(&expected);

        let memory = peak_megabytes(client.process_id())
            .map_or("unknown".to_owned(), |peak| format!("{peak} MB"));
        println!(
            "| {name} | {} MB | {first:.2?} | {unstored:.2?} | {again:.0?} | {per_observation:.1} B | {memory} | {hover:.1?} | {arrival:.0?} |",
            bytes / 1_000_000
        );
    }
}

/// pytest's sources and reports, in which one test in fifty fails one run in sixteen. Returns the
/// reports' size.
fn write_workload(project: &Project, is_shuffled: bool) -> usize {
    let name = |test: usize| format!("test_creates_an_invoice_with_a_refund_{test}");
    for file in 0..TESTS / TESTS_A_FILE {
        let method = |test| {
            format!(
                "    def {}(self, client):\n        assert client.get({test}).ok\n\n",
                name(test)
            )
        };
        let methods: String =
            (file * TESTS_A_FILE..(file + 1) * TESTS_A_FILE).map(method).collect();
        project.write(
            format!("tests/test_feature_{file}.py"),
            format!("class TestFeature:\n{methods}"),
        );
    }
    let scatter =
        |run: usize, test: usize| xxhash_rust::xxh3::xxh3_64(format!("{run} {test}").as_bytes());
    let frames: String = (0..12).map(|n| format!("    def step_{n}(self):\n&gt;       self.client.send(timeout=5)\n\napp/layer_{n}.py:40: in step_{n}\n")).collect();
    let write_run = |run: usize| {
        let mut order: Vec<usize> = (0..TESTS).collect();
        if is_shuffled {
            order.sort_by_cached_key(|&test| scatter(run, test));
        }
        let case = |test: usize| {
            let chance = scatter(run, test);
            let head = format!(
                r#"<testcase classname="tests.test_feature_{}.TestFeature" name="{}" time="0.012""#,
                test / TESTS_A_FILE,
                name(test)
            );
            if test % 50 != 7 || chance % 16 != 0 {
                return format!("{head} />");
            }
            let message =
                format!("TimeoutError: no reply from localhost:{}", 30_000 + chance % 30_000);
            format!(
                r#"{head}><failure message="{message}">{frames}E   {message}</failure></testcase>"#
            )
        };
        let time = jiff::Timestamp::from_second(1_600_000_000 + 3600 * run as i64).unwrap();
        let cases: String = order.into_iter().map(case).collect();
        let xml = format!(
            r#"<testsuite name="pytest" tests="{TESTS}" timestamp="{time}">{cases}</testsuite>"#
        );
        project.write(format!("reports/run-{run}/junit.xml"), &xml);
        xml.len()
    };
    (0..RUNS).map(write_run).sum()
}

fn median(rounds: u32, mut work: impl FnMut(u32)) -> Duration {
    let time = |round| {
        let started = Instant::now();
        work(round);
        started.elapsed()
    };
    let mut times: Vec<Duration> = (0..rounds).map(time).collect();
    times.sort();
    times[times.len() / 2]
}

/// Only Linux tells.
fn peak_megabytes(process: u32) -> Option<u64> {
    let status = std::fs::read_to_string(format!("/proc/{process}/status")).ok()?;
    let kibibytes: u64 = status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()?;
    Some(kibibytes * 1024 / 1_000_000)
}
