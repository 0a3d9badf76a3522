//! A scratch project, the reports to put in it, and a client for the server.

mod client;
mod git;
mod project;
mod team;
mod walkthrough;

use std::io::Write;

pub use client::Client;
pub use project::{Done, Project, fixture};
use serde_json::{Value, json};
pub use team::{HISTORY_REF, Team};
pub use walkthrough::{code_blocks, follow};

pub const SOURCE: &str = "def test_a():\n    pass\n\n\ndef test_b():\n    pass\n";

pub const PASS: &str = "";
pub const FAIL: &str = "<failure message='got 500'/>";
pub const RETRIED: &str = "<flakyFailure message='got 500'/>";

/// A report on the tests of [`SOURCE`] in `test_m.py`, from the given minute of a day long ago.
pub fn report(minute: u32, a: &str, b: &str) -> String {
    format!(
        "<testsuite name='s' timestamp='2020-01-01T{:02}:{:02}:00Z'>\n\
         <testcase classname='test_m' name='test_a'>{a}</testcase>\n\
         <testcase classname='test_m' name='test_b'>{b}</testcase>\n</testsuite>\n",
        minute / 60,
        minute % 60
    )
}

/// For a project that has both those reports and recent ones.
pub const KEEP_ALL: &str = "thresholds.retention = 36500";

/// Like [`report`], from a run that began that many seconds ago.
pub fn recent_report(seconds: i64, a: &str, b: &str) -> String {
    report(0, a, b).replace("2020-01-01T00:00:00Z", &seconds_ago(seconds).to_string())
}

pub fn untimed_report(mark: u32, a: &str, b: &str) -> String {
    report(0, a, b).replace("timestamp='2020-01-01T00:00:00Z'", &format!("id='{mark}'"))
}

pub fn seconds_ago(seconds: i64) -> jiff::Timestamp {
    jiff::Timestamp::now() - jiff::SignedDuration::from_secs(seconds)
}

/// A live register with one entry for `test_a`, and `changes` to that entry.
pub fn register(changes: Value) -> String {
    let mut entry = json!({"suite": "s", "testId": "test_m::test_a", "owner": "@pay", "evidenceId": "run-1",
                           "expiresOn": "2999-01-01", "recovery": {"requiredPasses": 3}});
    entry.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    format!("{:#}", json!({"schemaVersion": "2", "quarantines": [entry]}))
}

pub fn gzip(text: &str) -> Vec<u8> {
    let mut packed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(text.as_bytes()).unwrap();
    packed.finish().unwrap()
}

pub fn zip(members: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
    for (name, text) in members {
        archive.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        archive.write_all(text.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

pub fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap_or_else(|| panic!("not a list: {list}")).iter()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("not text: {value}"))
}

/// Each of `words` is in the rendered Markdown, and only ever inside a code span.
#[track_caller]
pub fn assert_only_in_code(markdown: &str, words: &[&str]) {
    use pulldown_cmark::{Event, Options, Parser, Tag};
    let (mut code, mut prose) = (String::new(), String::new());
    for event in Parser::new_ext(markdown, Options::ENABLE_TABLES) {
        match event {
            Event::Code(text) => code += &text,
            Event::Text(text) => prose += &text,
            Event::Html(_)
            | Event::InlineHtml(_)
            | Event::Start(Tag::Link { .. } | Tag::Image { .. }) => {
                panic!("{event:?} in {markdown}")
            }
            _ => {}
        }
    }
    assert!(words.iter().all(|word| code.contains(word) && !prose.contains(word)), "{markdown}");
}
