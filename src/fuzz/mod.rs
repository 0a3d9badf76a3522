//! The fuzz targets. Each takes any bytes, gives them to one of our parsers, and checks what must hold
//! of the result. `.ci/fuzz` calls them under cargo-fuzz, and the test below replays their seeds.

mod runners;
mod team;

use std::time::Duration;

use jiff::Timestamp;
use jiff::civil::{Date, date};

use crate::evidence::Streak;
use crate::findings::Snapshot;
use crate::lsp::{Frames, Incoming};
use crate::model::{Code, LineIndex, Settings, apply_settings_file, with_threshold};
use crate::packet::{Input, Packet};
use crate::register::{CODEOWNERS_FILES, Codeowners, Draft, Owners, Recovery, Register};
use crate::runners::Reader;
use crate::source::{Language, outline};
use crate::store::{Import, Route, Store};

const TODAY: Date = date(2027, 3, 1);
const NOW: Timestamp = Timestamp::constant(1_803_859_200, 0);

/// The targets by name. Each has its seeds in the folder of that name in `fixtures/fuzz`.
pub const TARGETS: [(&str, Target); 9] = [
    ("command", runners::command),
    ("frames", frames),
    ("import", import),
    ("output", runners::output),
    ("register", register),
    ("report", report),
    ("settings", settings),
    ("source", source),
    ("team", team::team),
];

/// A fuzz target, which panics if it finds a defect.
pub type Target = fn(&[u8]);

/// A report in any format gives the same result when it is read again, and can be stored and shown.
fn report(bytes: &[u8]) {
    let mut reader = Reader::default();
    let [first, second] = [(); 2].map(|()| reader.read(bytes, u64::MAX));
    assert_eq!(format!("{first:?}"), format!("{second:?}"), "known tags changed the reading");
    let Ok(report) = first else { return };

    let mut store = Store::default();
    let origin = store.origin("junit.xml", "", NOW);
    store.change(|writer, _| writer.ingest(&report, &origin, Route::Scan));
    show_and_export(store);

    let inputs = [Input { file_name: "junit.xml".to_owned(), sha256: "0".repeat(64), report }];
    let packet = Packet::new(&inputs);
    assert_is_printable(&packet.to_markdown());
    assert_is_printable(&packet.to_json());
}

/// A register that we accept is valid JSON, and an edit changes only the entry that it is meant for.
fn register(bytes: &[u8]) {
    let register = Register::from_bytes(bytes);
    register.problems.iter().for_each(|problem| assert_is_printable(&problem.message));
    register.validate(TODAY, &|_| Streak::default(), &Duration::default).public_report();
    let Some(text) = register.text() else { return };

    let has = |code| register.problems.iter().any(|problem| problem.code == code);
    if !has(Code::LimitExceeded) {
        let is_json = serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
        assert!(is_json || has(Code::InputMalformed), "bad JSON was accepted");
    }
    let lines = LineIndex::new(text);
    for (offset, _) in text.char_indices().step_by(1 + text.len() / 8) {
        register.cursor(lines.position(offset));
    }

    let count_after = |edit| Register::from_text(&register.after(&edit)).entries.len();
    if let Ok(edit) = register.adding_all(&[draft()]) {
        assert_eq!(count_after(edit), register.entries.len() + 1);
    }
    if let Some(entry) = register.entries.last() {
        if let Ok(edit) = register.renewing(entry, Some(TODAY), TODAY) {
            assert_eq!(count_after(edit), register.entries.len());
        }
        if let Ok(edit) = register.removing(entry) {
            assert_eq!(count_after(edit), register.entries.len() - 1);
        }
    }
}

/// An export is either refused, or imported whole and can be shown.
fn import(bytes: &[u8]) {
    match Import::read(bytes, NOW) {
        Ok(import) => show_and_export(imported(&import)),
        Err(why) => assert_is_printable(&why),
    }
}

fn imported(import: &Import) -> Store {
    let mut store = Store::default();
    store.change(|writer, _| import.ingest(writer, Route::Import));
    store
}

/// tower-lsp is given only messages that it can parse.
fn frames(bytes: &[u8]) {
    use tower_lsp::jsonrpc::{Request, Response};
    for message in Frames::new(bytes) {
        if let Incoming::Message { body, .. } = message {
            let is_request = serde_json::from_str::<Request>(&body).is_ok();
            assert!(is_request || serde_json::from_str::<Response>(&body).is_ok(), "{body}");
        }
    }
}

/// Reads the text as `flakesight.toml` and as CODEOWNERS. An edit of valid settings leaves them valid.
fn settings(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let problems = |text: &str| apply_settings_file(&mut Settings::default(), text);
    if let (Ok(edited), []) = (with_threshold(&text, 0.9), &problems(&text)[..]) {
        assert!(problems(&edited).is_empty(), "{edited}");
    }
    for name in CODEOWNERS_FILES {
        let codeowners = Codeowners::parse(name, &text, false);
        let owners = Owners { codeowners, ..Owners::default() };
        for owner in owners.of_file("tests/test_cart.py") {
            assert!(text.contains(owner), "{owner}");
        }
    }
}

/// The first line is a file's name, and the rest is its text. Each definition comes after its parent.
fn source(bytes: &[u8]) {
    let input = String::from_utf8_lossy(bytes);
    let Some((name, text)) = input.split_once('\n') else { return };
    let Some(language) = Language::of(name) else { return };
    let started = std::time::Instant::now();
    // A tenth of the usual time limit, so that senseless text does not use up the fuzzer's time.
    assert!(outline(language, text, &|| started.elapsed() * 10).is_well_formed());
}

fn show_and_export(mut store: Store) {
    let snapshot = Snapshot::new(store.facts(&Settings::default(), None));
    let exported =
        store.export(&snapshot.facts.runs, &|_| true).expect("the store is in memory").text;
    imported(&Import::read(exported.as_bytes(), NOW).expect("what is exported can be imported"));
    snapshot.findings().iter().for_each(|finding| assert_is_printable(&finding.message));
    for test in snapshot.facts.runs.tests() {
        assert_is_printable(&snapshot.card(&snapshot.test(test), &[], NOW).to_markdown(&|_| None));
        snapshot.full_evidence(&[test], NOW);
    }
}

/// Text that is shown in a terminal must have no escape sequence in it.
#[track_caller]
fn assert_is_printable(text: &str) {
    assert!(!text.contains(|c: char| c.is_control() && c != '\n'), "{text:?}");
}

fn draft() -> Draft {
    Draft {
        suite: "suite".to_owned(),
        test_id: "test".to_owned(),
        is_family: false,
        owner: "owner".to_owned(),
        reason: None,
        evidence_id: "run".to_owned(),
        since: TODAY,
        expires_on: TODAY,
        variants: Vec::new(),
        signatures: Vec::new(),
        recovery: Recovery { required_passes: 1 },
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    #[track_caller]
    fn replay(name: &str, target: super::Target) {
        let seeds = Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures/fuzz").join(name);
        let paths: Vec<_> = fs::read_dir(seeds).unwrap().map(|one| one.unwrap().path()).collect();
        assert!(!paths.is_empty());
        for path in paths {
            println!("{}", path.display());
            target(&fs::read(path).unwrap());
        }
    }

    #[test]
    fn every_seed_and_finding_passes_its_target() {
        super::TARGETS.into_iter().for_each(|(name, target)| replay(name, target));
    }
}
