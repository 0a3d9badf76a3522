//! Builds histories for tests from short descriptions, in a store that lives in memory.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{Ingested, Route, Store};
use crate::findings::{DetailReader, Facts};
use crate::history::{ContentHash, Disk, History, Origin, Place, Provenance, Run, Runs, TreeState};
use crate::identity::resolve;
use crate::locate::Locator;
use crate::model::Settings;
use crate::runners;

/// A `<testcase>` for `test_a` from its attempts, as in `p`, `f`, `s` or `ffp`. A `g` fails in
/// another way than an `f`.
pub fn case(attempts: &str) -> String {
    let (earlier, last) = attempts.split_at(attempts.len() - 1);
    let retries = "<flakyFailure message='boom'/>".repeat(earlier.len());
    let result = match last {
        "f" => "<failure message='boom'/>",
        "g" => "<failure message='bang'/>",
        "s" => "<skipped/>",
        _ => "",
    };
    format!("<testcase classname='t' name='test_a'>{retries}{result}</testcase>")
}

pub fn place(file: &str) -> Place {
    Place { file: file.into(), member: None }
}

pub fn minute(number: i64) -> Timestamp {
    "2026-03-01T00:00:00Z".parse::<Timestamp>().unwrap() + SignedDuration::from_mins(number)
}

impl Store {
    /// That of a file which comes after all the others.
    pub fn origin(&self, file: &str, xml: &str, started: Timestamp) -> Origin {
        let latest = self.history.reports().map(|report| report.seen).max().unwrap_or(minute(0));
        Origin {
            hash: ContentHash(xxhash_rust::xxh3::xxh3_128(xml.as_bytes())),
            source: Provenance::File,
            place: place(file),
            package: Arc::default(),
            seen: latest + SignedDuration::from_secs(1),
            run: Run { started, ..Run::default() },
        }
    }

    pub fn add(&mut self, xml: &str, origin: &Origin) -> Ingested {
        let report = runners::read(xml.as_bytes(), u64::MAX).unwrap();
        let route = if origin.source == Provenance::File { Route::Scan } else { Route::Record };
        self.change(|writer, _| writer.ingest(&report, origin, route))
    }

    pub fn add_file(&mut self, file: &str, xml: &str, started: Timestamp) {
        self.add(xml, &self.origin(file, xml, started));
    }

    pub fn change<T>(
        &mut self,
        step: impl FnOnce(&mut super::Writer, &History) -> rusqlite::Result<T>,
    ) -> T {
        let result = self.write(step);
        self.commit().unwrap();
        self.catch_up();
        assert_eq!(self.fault, None);
        result.unwrap()
    }

    /// Brought up to date from `earlier`, or else rebuilt from nothing. No source or register is there.
    pub fn facts(&self, settings: &Settings, earlier: Option<&Facts>) -> Facts {
        let nothing = Default::default();
        let (before, resolution) =
            earlier.map_or(nothing, |it| (it.runs.clone(), it.resolution.clone()));
        let (mut runs, difference) = before.updated(&self.history, &self.history, settings);
        Facts {
            resolution: resolve(&mut runs, settings, (&before, &resolution), &difference, &|one| {
                self.order_in(one)
            }),
            runs: runs.into(),
            settings: settings.clone(),
            settings_problems: Vec::new(),
            settings_text: None,
            reports: Arc::default(),
            details: Box::new(NoDetails),
            remembered_clues: Arc::default(),
            is_stored: true,
            history_problem: None,
            locator: earlier.map_or_else(|| Locator::new([]).into(), |it| it.locator.clone()),
            latest_edit: Timestamp::default(),
            register: earlier.and_then(|it| it.register.clone()),
            register_path: "quarantine.json".into(),
            today: jiff::civil::date(2026, 3, 1),
        }
    }

    /// Drops the history, and reads it again from nothing.
    pub fn read_again(&mut self) {
        self.reset_history();
        self.catch_up();
    }

    pub fn runs(&self, window: usize) -> Runs {
        let mut settings = Settings::default();
        settings.window = window;
        Runs::default().updated(&self.history, &self.history, &settings).0
    }
}

struct NoDetails;

impl DetailReader for NoDetails {}

/// Each place holds what came to it last.
impl Disk for History {
    fn holds(&self, place: &Place) -> Option<ContentHash> {
        let files =
            self.reports().filter(|one| one.source == Provenance::File && one.place == *place);
        files.last().map(|report| report.hash)
    }

    fn is_unreadable(&self, _: &str) -> bool {
        false
    }

    fn is_left_out(&self, _: &str) -> bool {
        false
    }
}

/// One run for each word, a minute apart. A word is attempts as for [`case`], then perhaps
/// `@commit` or `=tree`, `#branch` and `/variant`. The branch `queue` is the merge queue of `main`.
pub fn runs(description: &str) -> Runs {
    let mut store = Store::default();
    for (number, word) in (1..).zip(description.split_whitespace()) {
        let after =
            |sign: char| Some(word.split_once(sign)?.1.split(['@', '=', '#', '/']).next()?.into());
        let attempts = word.split(['@', '=', '#', '/']).next().unwrap();
        let xml =
            format!("<testsuite timestamp='{}'>{}</testsuite>", minute(number), case(attempts));
        let tree = |edit: Arc<str>| TreeState { hash: edit.parse().unwrap(), is_tentative: false };
        let mut origin = store.origin(&format!("run-{number}.xml"), &xml, minute(number));
        let run = &mut origin.run;
        (run.commit, run.tree) = (after('@'), after('=').map(tree));
        (run.branch, run.variant) = (after('#'), after('/'));
        if run.branch.as_deref() == Some("queue") {
            run.branch = Some(format!("gh-readonly-queue/main/pr-{number}-0a1b").into());
        }
        store.add(&xml, &origin);
    }
    store.runs(500)
}
