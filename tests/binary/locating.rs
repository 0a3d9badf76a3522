//! Definitions in each kind of language, through the editor.

use crate::support::*;

fn retried(attributes: &str) -> String {
    format!("<testsuite name='s'><testcase {attributes}>{RETRIED}</testcase></testsuite>")
}

#[test]
fn every_placed_test_of_every_runner_has_a_hover_on_its_line() {
    for workspace in std::fs::read_dir(fixture("workspaces")).unwrap() {
        let name = workspace.unwrap().file_name().into_string().unwrap();
        let project = Project::copy_of(&format!("workspaces/{name}"));
        // Its diagnostic shows that the first scan is over.
        project.write("flakesight.toml", "ready = true");
        let mut client = Client::start(&project);
        client.wait_for_message("flakesight.toml", "ready");
        let listed = project.json("tests");
        for place in
            items(&listed["tests"]).map(|test| &test["location"]).filter(|at| at.is_object())
        {
            let (path, line) = (text(&place["path"]), place["line"].as_u64().unwrap() as u32 - 1);
            let width = project.read(path).lines().nth(line as usize).unwrap().len() as u32;
            let mut columns = (0..width).step_by(2);
            assert!(
                columns.any(|column| !client.hover(path, line, column).is_empty()),
                "{name}: {place}"
            );
        }
    }
}

#[test]
fn an_inherited_test_follows_unsaved_text_in_both_classes() {
    let (base, class) = (
        "package a;\nclass Base {\n  @Test void t() {}\n}\n",
        "package a;\nclass T extends Base {\n}\n",
    );
    let project = Project::empty();
    project.write("Base.java", base);
    project.write("T.java", class);
    project.write("junit.xml", retried("classname='a.T' name='t'"));
    let mut client = Client::start(&project);
    client.wait_for(&["Base.java:3 warning flaky"]);
    client.open("Base.java", base);
    client.insert("Base.java", 2, 0, "  void open( {\n");
    client.wait_for(&["Base.java:4 warning flaky"]);
    client.open("T.java", class);
    client.insert("T.java", 2, 0, "  void t() {}\n");
    client.wait_for(&["T.java:3 warning flaky"]);
}

#[test]
fn a_saved_manifest_is_followed_and_an_ignored_copy_is_not_searched() {
    let project = Project::empty();
    project.write(".gitignore", "copy/");
    for folder in ["", "copy/"] {
        project.write(format!("{folder}Cargo.toml"), "package.name = 'old'");
        project.write(format!("{folder}src/lib.rs"), "#[test]\nfn t() {}");
    }
    project.write("copy/Cargo.toml", "package.name = 'new'");
    project.write("junit.xml", retried("classname='new' name='t'"));
    let mut client = Client::start(&project);
    client.wait_for(&["junit.xml:1 warning flaky"]);
    client.wait_for_message(
        "junit.xml",
        "Its definition was not found: no source file has its module",
    );
    project.write("Cargo.toml", "package.name = 'new'");
    client.wait_for(&["src/lib.rs:2 warning flaky"]);
}

#[test]
fn in_another_language_the_report_s_line_has_the_diagnostic_and_the_hover() {
    let project = Project::empty();
    project.write(
        "test/cart_test.exs",
        "defmodule CartTest do\r\n  test \"adds\" do\r\n  end\r\nend\r\n",
    );
    project.write(
        "junit.xml",
        retried("classname='Elixir.CartTest' name='test adds' file='test/cart_test.exs:2'"),
    );
    let mut client = Client::start(&project);
    client.wait_for(&["test/cart_test.exs:2 warning flaky"]);
    let range = &client.first("test/cart_test.exs")["range"];
    assert_eq!([&range["start"]["character"], &range["end"]["character"]], [2, 16]);
    assert!(client.hover("test/cart_test.exs", 1, 8).starts_with("**Flaky**"));
    assert_eq!(client.hover("test/cart_test.exs", 0, 8), "");
}
