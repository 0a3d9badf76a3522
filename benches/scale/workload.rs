//! Invented projects, from a fixed seed.

use std::fmt::Write;

use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_64;

use crate::support::{Project, RETRIED};

pub const TESTS_A_FILE: usize = 25;
const NOUNS: [&str; 7] = ["order", "invoice", "session", "token", "upload", "webhook", "refund"];

/// It has 5,000 lines, and its last test is flaky.
pub const LONG_FILE: &str = "tests/test_long.py";

/// pytest's sources and reports. One test in fifty fails now and then, with a long text that is never the same twice.
#[derive(Clone, Copy)]
pub struct Workload {
    pub tests: usize,
    pub runs: usize,
    /// Whether each run has its tests in another order.
    pub is_shuffled: bool,
}

impl Workload {
    pub fn write(self) -> Project {
        let project = Project::with_source();
        for file in 0..self.tests / TESTS_A_FILE {
            let tests = file * TESTS_A_FILE..(file + 1) * TESTS_A_FILE;
            project.write(path_of(file), source(&format!("TestFeature{file}"), tests));
        }
        project.write(LONG_FILE, long_source());
        for run in 0..self.runs {
            project.write(format!("reports/run-{run}/junit.xml"), self.report(run, ""));
        }
        project
    }

    /// `further` cases come last.
    pub fn report(self, run: usize, further: &str) -> String {
        let mut order: Vec<usize> = (0..self.tests).collect();
        if self.is_shuffled {
            order.sort_by_cached_key(|&test| chance(run, test));
        }
        let time = time_of(run);
        let mut xml = format!(
            r#"<testsuites name="pytest tests"><testsuite name="pytest" timestamp="{time}" hostname="ci">"#
        );
        for test in order {
            let (file, chance) = (test / TESTS_A_FILE, chance(run, test));
            let (module, name, time) = (module(file), name(test), chance % 100);
            write!(xml, r#"<testcase classname="{module}.TestFeature{file}" name="{name}" time="0.{time:03}""#).unwrap();
            let fails_one_in = [200, 100, 20, 5][test / 50 % 4];
            match test % 50 == 7 && (chance >> 8).is_multiple_of(fails_one_in) {
                true => write!(xml, ">{}</testcase>", failure(chance)).unwrap(),
                false => xml += " />",
            }
        }
        xml + further + "</testsuite></testsuites>"
    }
}

/// A pass on a retry of the last test in [`LONG_FILE`].
pub fn retried_case() -> String {
    format!(
        "<testcase classname='tests.test_long.TestLong' name='{}'>{RETRIED}</testcase>",
        name(999)
    )
}

/// The first test of a file, which otherwise always passes, with this `result`.
pub fn first_case(file: usize, result: &str) -> String {
    let (module, name) = (module(file), first_name(file));
    format!("<testcase classname='{module}.TestFeature{file}' name='{name}'>{result}</testcase>")
}

pub fn first_name(file: usize) -> String {
    name(file * TESTS_A_FILE)
}

pub fn path_of(file: usize) -> String {
    module(file).replace('.', "/") + ".py"
}

pub fn small_report(run: usize, case: &str) -> String {
    format!("<testsuite name='pytest' timestamp='{}'>{case}</testsuite>", time_of(run))
}

pub fn long_source() -> String {
    source("TestLong", 0..1000)
}

/// The line of a test's name in its file, from 0.
pub fn line_of(test: u32) -> u32 {
    1 + 5 * test
}

/// Half in dependencies, and half in build output that git ignores.
pub fn add_clutter(project: &Project, files: usize) {
    project.write(".gitignore", "node_modules\nbuild\n");
    for file in 0..files / 2 {
        let (package, folder) = (file / 100, file / 10 % 10);
        project.write(format!("node_modules/p{package}/lib{folder}/m{file}.js"), "");
        project.write(format!("build/p{package}/obj{folder}/m{file}.o"), "");
    }
}

/// Maven's: a hundred modules, each with a source and a report for every class.
pub fn one_class_reports(classes: usize) -> Project {
    let project = Project::with_source();
    for class in 0..classes {
        let (module, noun) = (format!("module{}", class % 100), NOUNS[class % NOUNS.len()]);
        let (package, name) = (format!("com.shop.{module}.{noun}"), format!("Case{class}Test"));
        let titles = (0..5).map(|test| format!("handles{class}In{test}Ways"));
        let methods: String = titles
            .clone()
            .map(|title| format!("  @Test void {title}() {{ assertEquals(1, run()); }}\n"))
            .collect();
        let result =
            |index: usize| if index == 0 && class % 100 == class / 100 { RETRIED } else { "" };
        let case = |(index, title)| {
            format!(
                "  <testcase name='{title}' classname='{package}.{name}' time='0.01'>{}</testcase>\n",
                result(index)
            )
        };
        let cases: String = titles.enumerate().map(case).collect();
        project.write(format!("{module}/pom.xml"), "<project/>");
        project.write(
            format!("{module}/src/test/java/{}/{name}.java", package.replace('.', "/")),
            format!("package {package};\nclass {name} {{\n{methods}}}\n"),
        );
        project.write(
            format!("{module}/target/surefire-reports/TEST-{package}.{name}.xml"),
            format!("<testsuite name='{package}.{name}' tests='5'>\n{cases}</testsuite>\n"),
        );
    }
    project
}

fn module(file: usize) -> String {
    format!("tests.area_{}.test_feature_{file}", file / 20)
}

fn name(test: usize) -> String {
    format!("test_updates_{}_with_{}_{test}", NOUNS[test % 7], NOUNS[test / 7 % 7])
}

fn source(class: &str, tests: std::ops::Range<usize>) -> String {
    let method = |test| {
        let checks = format!(
            "        assert reply.status == 200\n        assert reply.json()['id'] == {test}\n"
        );
        format!(
            "    def {}(self, client):\n        reply = client.get('/items/{test}')\n{checks}\n",
            name(test)
        )
    };
    format!("class {class}:\n{}", tests.map(method).collect::<String>())
}

fn failure(chance: u64) -> String {
    let (port, seconds) = (30_000 + chance % 30_000, chance % 400);
    let id = format!("{:08x}-7371-4341-a0e3-{:012x}", chance >> 32, chance >> 16);
    let message =
        format!("TimeoutError: no reply from localhost:{port} after 1.{seconds}s (request {id})");
    let frame = |n| {
        format!(
            "    def step_{n}(self, request):\n&gt;       return self.client.send(request, timeout=5)\n\napp/service/layer_{n}.py:4{n}: in step_{n}\n"
        )
    };
    let frames: String = (0..12).map(frame).collect();
    format!(
        "<failure message=\"{message}\">{frames}E   {message}\n\napp/client.py:9: TimeoutError</failure>"
    )
}

fn time_of(run: usize) -> Timestamp {
    Timestamp::from_second(1_600_000_000 + 3600 * run as i64).unwrap()
}

fn chance(run: usize, test: usize) -> u64 {
    xxh3_64(&(run << 32 | test).to_le_bytes())
}
