//! Which sightings count as runs, their order, and each test's way through them.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::identities::{Identities, Identity};
use super::{ContentHash, Edition, History, Place, PlaceState, StoredReport};
use crate::model::{Key, Position};
use crate::report::Attempts;

/// Files that are copied or unpacked together get times this close, in no meaningful order.
const FILE_TIME_BLUR: SignedDuration = SignedDuration::from_secs(1);

static PLAIN_PASS: Attempts = Attempts::PLAIN_PASS;

/// A history, with the order and the index that are derived from it.
#[derive(Default)]
pub struct Runs {
    history: History,
    /// Oldest first.
    runs: Vec<Run>,
    identities: Identities,
    /// The places that hold a copy, with the place that counts for them.
    copies: HashMap<Place, Place>,
    window: usize,
}

pub struct Run {
    pub place: Place,
    pub package: Arc<str>,
    pub report: Arc<StoredReport>,
    pub time: Timestamp,
    /// Known only for a run made here.
    pub edition: Option<Edition>,
    /// Whether its place holds it still, so that positions in it are good.
    pub is_current: bool,
}

/// One execution of a test in one run.
#[derive(Clone, Copy)]
pub struct TestRun<'a> {
    /// The run's number in the order of all runs.
    pub number: u32,
    pub run: &'a Run,
    pub variant: Option<&'a str>,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
    pub has_namesake: bool,
    pub attempts: &'a Attempts,
    /// Its `<testcase>`, which is not kept for a plain pass.
    pub at: Option<Position>,
}

impl Runs {
    /// A test's evidence will be its last `window` runs.
    pub fn new(history: History, window: usize) -> Self {
        let mut runs = counted_sightings(&history);
        put_in_order(&mut runs);
        let copies = remove_copies(&mut runs);

        let identities = Identities::new(&runs, &history.interner);
        Self { history, runs, identities, copies, window }
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    pub fn all(&self) -> &[Run] {
        &self.runs
    }

    /// The tests that have evidence, in the order of their keys.
    pub fn tests(&self) -> impl ExactSizeIterator<Item = Identity> + use<> {
        self.identities.all()
    }

    pub fn key(&self, test: Identity) -> &Key {
        self.history.interner.key(self.identities.key(test))
    }

    /// The package that tells a test from others with its key, if there are any.
    pub fn package(&self, test: Identity) -> Option<&str> {
        self.identities.package(test)
    }

    /// Whether any attempt at it has ever failed. This takes no look at its runs.
    pub fn has_failed(&self, test: Identity) -> bool {
        self.identities.has_failed(test)
    }

    /// The lines that reports give for its definition. This takes no look at its runs.
    pub fn lines(&self, test: Identity) -> impl Iterator<Item = u32> {
        self.identities
            .one_of_each_layout(test)
            .filter_map(|(run, slot)| self.test_run(run, slot).line)
    }

    /// The place whose report counts instead of the one at `place`.
    pub fn original_of(&self, place: &Place) -> Option<&Place> {
        self.copies.get(place)
    }

    /// A test's executions within the evidence window, oldest first.
    pub fn of(&self, test: Identity) -> Vec<TestRun<'_>> {
        let mut found: Vec<(u32, u32)> = self.identities.executions(test).collect();
        found.sort_unstable();
        let in_window = found.chunk_by(|a, b| a.0 == b.0).rev().take(self.window);
        let start = found.len() - in_window.map(<[_]>::len).sum::<usize>();
        found[start..].iter().map(|&(number, slot)| self.test_run(number, slot)).collect()
    }

    fn test_run(&self, number: u32, slot: u32) -> TestRun<'_> {
        let run = &self.runs[number as usize];
        let setting = self.history.interner.setting(run.report.layout.0[slot as usize]);
        let exceptions = &run.report.exceptions;
        let exception = exceptions.binary_search_by_key(&slot, |exception| exception.slot);
        let exception = exception.ok().map(|at| &exceptions[at]);
        TestRun {
            number,
            run,
            variant: setting.variant.as_deref(),
            file: setting.file.as_deref(),
            line: setting.line,
            has_namesake: setting.has_namesake,
            attempts: exception.map_or(&PLAIN_PASS, |exception| &exception.attempts),
            at: exception.map(|exception| exception.at),
        }
    }
}

fn counted_sightings(history: &History) -> Vec<Run> {
    let mut runs = Vec::new();
    for (place, kept) in history.places.iter().filter(|(_, kept)| kept.state != PlaceState::Deleted)
    {
        // A report with a fresh time may just as well have been fetched from CI. Only a path that
        // gets rewritten is taken for a runner's own.
        let is_rewritten = kept.sightings.len() > 1;
        runs.extend(kept.sightings.iter().enumerate().map(|(index, sighting)| Run {
            place: place.clone(),
            package: sighting.package.clone(),
            report: sighting.report.clone(),
            time: sighting.time,
            edition: sighting.edition.filter(|_| is_rewritten),
            is_current: kept.state == PlaceState::Current && index + 1 == kept.sightings.len(),
        }));
    }
    runs
}

/// By time, and by natural path order where times cannot tell. Sorting is stable, so the runs of
/// one place stay in the order in which they were seen.
fn put_in_order(runs: &mut [Run]) {
    runs.sort_by_key(|run| run.time);
    let is_blurred = |a: &Run, b: &Run| {
        let by_file = a.report.started.is_none() && b.report.started.is_none();
        a.time == b.time || (by_file && b.time.duration_since(a.time) <= FILE_TIME_BLUR)
    };
    for tied in runs.chunk_by_mut(is_blurred) {
        tied.sort_by(|a, b| {
            let [a_member, b_member] = [a, b].map(|run| run.place.member.as_deref().unwrap_or(""));
            alphanumeric_sort::compare_str(&*a.place.file, &*b.place.file)
                .then_with(|| alphanumeric_sort::compare_str(a_member, b_member))
        });
    }
}

/// Equal bytes without a time may well be two runs, so only a report with a time has copies.
fn remove_copies(runs: &mut Vec<Run>) -> HashMap<Place, Place> {
    let mut originals: HashMap<ContentHash, usize> = HashMap::new();
    let mut copies = HashMap::new();
    let mut kept: Vec<Run> = Vec::with_capacity(runs.len());
    for run in runs.drain(..) {
        let Some(&index) = originals.get(&run.report.hash) else {
            if run.report.started.is_some() {
                originals.insert(run.report.hash, kept.len());
            }
            kept.push(run);
            continue;
        };
        let original = &mut kept[index];
        original.edition = original.edition.or(run.edition);
        if original.package.is_empty() {
            original.package = run.package;
        }
        if run.is_current && original.is_current {
            copies.insert(run.place, original.place.clone());
        } else if run.is_current {
            (original.place, original.is_current) = (run.place, true);
        }
    }
    *runs = kept;
    copies
}
