mod catch2;
mod classes;
mod ginkgo;
mod go;
mod javascript;
mod kotest;
mod pest;
mod python;
mod ruby;
mod rust;

use super::*;
use crate::source::outline;
use std::collections::BTreeSet;
use std::sync::Mutex;

/// With the paths of the files that have been read.
struct Project(Locator, Arc<Mutex<BTreeSet<String>>>);

fn project(files: &[(&str, &str)]) -> Project {
    let read = Arc::new(Mutex::new(BTreeSet::new()));
    let files = files.iter().map(|&(path, text)| {
        let (read, name, text) = (read.clone(), path.to_owned(), Arc::<str>::from(text));
        let read = move || {
            read.lock().unwrap().insert(name.clone());
            text.clone()
        };
        let read_again = read.clone();
        let parse = move |language| Arc::new(outline(language, &read_again(), &Default::default));
        Arc::new(File::new(path.into(), read, parse))
    });
    Project(Locator::new(files), read)
}

impl Project {
    /// `key` is `suite|classname|name`, then perhaps `|file@line` and `|report#package`.
    #[track_caller]
    fn check(&self, key: &str, expected: &str) {
        assert_eq!(self.found(key, false), expected, "{key}");
    }

    fn found(&self, key: &str, is_past: bool) -> String {
        let parts: Vec<&str> = key.split('|').collect();
        let named = parts
            .get(3)
            .filter(|file| !file.is_empty())
            .map(|file| file.split_once('@').unwrap_or((file, "")));
        let reports =
            parts.iter().skip(4).map(|report| report.split_once('#').unwrap_or((report, "")));
        let hints = Hints {
            file: named.map(|(file, _)| file),
            line: named.and_then(|(_, line)| line.parse().ok()),
            reports: reports.collect(),
            is_past,
        };
        let found =
            self.0.find(&Key::new(parts[0], parts[1], parts[2]), &hints).unwrap_or_default();
        let found: Vec<String> = found
            .iter()
            .map(|at| format!("{}:{}", at.path, at.range.start.line_number()))
            .collect();
        found.join(" ")
    }

    fn files_read(&self) -> String {
        self.1.lock().unwrap().iter().cloned().collect::<Vec<_>>().join(" ")
    }
}

#[test]
fn in_a_monorepo_the_report_s_folder_decides() {
    let (python, script) = ("def test_x(): ...", "it('works', () => {});");
    let project = project(&[
        ("a/tests/test_m.py", python),
        ("b/tests/test_m.py", python),
        ("a/m.test.js", script),
        ("b/m.test.js", script),
    ]);
    project.check("pytest|tests.test_m|test_x||b/reports/junit.xml", "b/tests/test_m.py:1");
    project
        .check("pytest|tests.test_m|test_x||junit.xml", "a/tests/test_m.py:1 b/tests/test_m.py:1");
    project.check("undefined| works| works||a/junit.xml", "a/m.test.js:1");
    project
        .check("undefined| works| works||a/junit.xml|b/junit.xml", "a/m.test.js:1 b/m.test.js:1");
}

#[test]
fn a_test_in_another_language_is_not_put_on_a_script() {
    let text =
        "it('add', () => {});\nit(`${a}d`, () => {});\nfunction shared() { it('sum', () => {}); }";
    let project = project(&[("a.test.js", text)]);
    project.check("com.example.CalcTest|com.example.CalcTest|add", "");
    project.check("com.example.CalcTest|com.example.CalcTest|sum", "");
    project.check("example.com/calc|example.com/calc|TestAdd", "");
}

#[test]
fn a_package_s_report_is_not_about_another_package_s_test() {
    let project = project(&[
        ("web/tests/test_m.py", "def test_x(): ..."),
        ("web/m.test.js", "it('a', () => {});"),
    ]);
    project.check("pytest|tests.test_m|test_x||api/junit.xml#api/", "");
    project.check("undefined| a| a||api/junit.xml#api/", "");
    project.check("pytest|web.tests.test_m|test_x||api/junit.xml#api/", "web/tests/test_m.py:1");
}

#[test]
fn only_the_files_that_a_key_leads_to_are_read() {
    let project = project(&[
        ("Cargo.toml", "[package]\nname = 'shop'"),
        ("a.test.js", "it('adds', () => {});"),
        ("b.test.js", "it('adds', () => {});"),
        ("src/cart.rs", "#[test] fn adds() {}"),
        ("src/lib.rs", "mod cart; mod till;"),
        ("src/till.rs", "#[test] fn adds() {}"),
        ("test_a.py", "def test_x(): ..."),
        ("test_b.py", "def test_x(): ..."),
    ]);
    assert_eq!(project.files_read(), "");
    project.check("shop|shop|cart::adds", "src/cart.rs:1");
    project.check("pytest|test_a|test_x", "test_a.py:1");
    project.check("a.test.js|a.test.js|adds", "a.test.js:1");
    assert_eq!(project.files_read(), "Cargo.toml a.test.js src/cart.rs src/lib.rs test_a.py");
}

#[test]
fn in_another_language_a_file_and_line_that_exist_are_used() {
    let text = "defmodule CartTest do\n  test \"adds\" do\n\n  end\nend";
    let project = project(&[("api/test/cart_test.exs", text), ("web/test/cart_test.exs", text)]);
    project.check("s|c|test adds|D:\\ci\\web\\test\\cart_test.exs@2", "web/test/cart_test.exs:2");
    project.check(
        "s|c|test adds|./test/cart_test.exs@2|api/junit.xml#api/",
        "api/test/cart_test.exs:2",
    );
    for line in ["@0", "@3", "@6", "@4294967295", ""] {
        project.check(&format!("s|c|test adds|web/test/cart_test.exs{line}"), "");
    }
}

#[test]
fn in_a_known_language_a_line_must_show_the_name() {
    let project = project(&[("a_test.cc", "CASE(Ring, Wraps);\nCASE(Ring, WrapsTwice);")]);
    project.check("Ring|Ring|Wraps|a_test.cc@1", "a_test.cc:1");
    project.check("Ring|Ring|Wraps|a_test.cc@2", "");
}

#[test]
fn googletest_in_all_its_forms() {
    let text = "// TEST(Ring, Old) {}\nclass R { FRIEND_TEST(Ring, Wraps); };\nTYPED_TEST_SUITE(Ring, Types);\n\
                TEST_P(Ring, Wraps) {}\nTEST_F(Ring, MAYBE_Grows) {}\n#if A\nTEST(Os, Opens) {}\n\n\n#else\nTEST(Os, Opens) {}\n#endif";
    let project = project(&[("a/ring_test.cc", text), ("b/ring_test.cc", "TEST(Ring, Grows) {}")]);
    project.check("Small/Ring/0|Small/Ring/0|Wraps/Empty", "a/ring_test.cc:4");
    project.check("ctest|Small/Ring.Wraps/4|Small/Ring.Wraps/4", "a/ring_test.cc:4");
    project.check("Ring|Ring|DISABLED_Grows|../../a/ring_test.cc@99", "a/ring_test.cc:5");
    project.check("Ring|Ring|Grows", "a/ring_test.cc:5 b/ring_test.cc:1");
    project.check("Os|Os|Opens|a/ring_test.cc@11", "a/ring_test.cc:11");
    project.check("Ring|Ring|Old", "");
    project.check("Ring|Ring|Types", "");
}

#[test]
fn a_test_of_earlier_runs_is_not_put_on_what_would_fit_any() {
    let project = project(&[
        ("a.test.js", "it(name, () => {});"),
        ("a_test.go", "package a\nfunc TestA(t *testing.T) { t.Run(name(), f) }"),
        ("a.exs", "test \"other\" do"),
    ]);
    for key in ["a.test.js|a.test.js|removed", "a|a|TestA/removed", "s|c|removed|a.exs@1"] {
        assert_ne!(project.found(key, false), "", "{key}");
        assert_eq!(project.found(key, true), "", "{key}");
    }
}
