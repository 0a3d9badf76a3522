//! One look at the disk, which reads only what has changed since the last.

use std::cell::LazyCell;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use jiff::Timestamp;
use serde_json::{Map, Value};

use super::inputs::{RegisterCandidate, read_registers, read_settings, settings_from};
use super::memory::{Memory, Pruning};
use super::origin::Arrival;
use super::reports::{News, Reports};
use super::sources::Sources;
use super::survey::Survey;
use crate::disk::{self, Folders, FoundReport, Listing, Root, Tree};
use crate::history::{Definitions, Reference, Runs, Sighting};
use crate::identity::{Resolution, carry_over, resolve};
use crate::model::{Problem, Settings};
use crate::report::Outcome;
use crate::store::Ledger;

#[derive(Clone, Default)]
pub struct Scan {
    pub(super) settings: Settings,
    pub(super) settings_problems: Vec<Problem>,
    pub(super) settings_text: Option<Arc<str>>,
    pub(super) reports: Reports,
    pub(super) runs: Arc<Runs>,
    pub(super) resolution: Arc<Resolution>,
    pub(super) definitions: Definitions,
    pub(super) is_stored: bool,
    pub(super) history_problem: Option<String>,
    pub(super) sources: Arc<Sources>,
    /// The first that has a register counts.
    pub(super) registers: Vec<RegisterCandidate>,
    pub(super) folders: Folders,
}

pub struct ScanJob {
    pub(super) root: Root,
    pub(super) overrides: Map<String, Value>,
    pub(super) previous: Arc<Scan>,
    /// Only scans use it, and they run one at a time.
    pub(super) memory: Arc<Mutex<Memory>>,
    pub extras: Extras,
}

/// What a person may ask of its scan.
#[derive(Default)]
pub struct Extras {
    /// To be read beside those that are found.
    pub reports: Vec<FoundReport>,
    /// Whether to look for every test in the source, although nothing seems to have changed.
    pub surveys_all: bool,
    /// In place of `thresholds.identity`.
    pub threshold: Option<f64>,
    /// The keys whose evidence is to be forgotten, with what this scan finds of it.
    pub forget: Vec<Reference>,
}

/// Is told, from any thread, how many files of how many have been read.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

impl ScanJob {
    /// `early` may be given a first result, before the slow look at the working tree.
    pub fn run(self, progress: Progress, early: Option<&dyn Fn(Scan)>) -> Scan {
        let Self { root, overrides, previous, memory, mut extras } = self;
        let settings_text = read_settings(&root);
        let (mut settings, settings_problems) = settings_from(&settings_text, &overrides);
        settings.identity = extras.threshold.unwrap_or(settings.identity);
        let (mut found, folders) = disk::find_reports(&root, &settings);
        extras.reports.retain(|further| found.iter().all(|file| file.path != further.path));
        found.extend(extras.reports);
        let registers = read_registers(&root, &settings);
        let mut scan = Scan {
            settings,
            settings_problems,
            settings_text: settings_text.ok(),
            registers,
            folders,
            ..(*previous).clone()
        };

        let memory = &mut *memory.lock().unwrap_or_else(PoisonError::into_inner);
        let has_stored_news = memory.refresh(&root, &scan.settings);
        let (done, total) = (AtomicUsize::new(0), found.len());
        let step = || progress(done.fetch_add(1, Ordering::Relaxed) + 1, total);
        let update = previous.reports.update(&root, found, &mut memory.ledger, &step);
        let has_changed = has_stored_news || update.is_some() || scan.settings != previous.settings;
        let (reports, news) = update.unwrap_or_else(|| (previous.reports.clone(), News::default()));
        scan.reports = reports;
        if let Some(early) = early
            && news.arrivals.iter().any(has_retry)
            && !scan.sources.is_empty()
        {
            let mut ledger = memory.ledger.clone();
            news.arrivals.iter().for_each(|arrival| {
                ledger.history.saw(arrival.sighting_here(&root, &memory.ledger.history, || None))
            });
            let mut runs = scan.runs_of(&root, &ledger);
            let resolution =
                carry_over(&mut runs, &ledger.definitions, (&scan.runs, &scan.resolution));
            early(Scan { runs: Arc::new(runs), resolution: Arc::new(resolution), ..scan.clone() });
        }

        // A project without reports pays for no more than looking for them.
        let is_idle = news.arrivals.is_empty() && memory.ledger.history.is_empty();
        let (listed_at, has_arrivals) = (Timestamp::now(), !news.arrivals.is_empty());
        let listing = if is_idle { Listing::default() } else { disk::find_sources(&root) };
        if !has_changed && !extras.surveys_all && extras.forget.is_empty() {
            scan.sources = previous.sources.update_for(&root, listing.files, &scan.runs);
            return scan;
        }
        scan.remember(&root, news, &listing, memory);
        if !extras.forget.is_empty() {
            memory.change(|ledger| ledger.history.forget_tests(extras.forget));
        }
        let mut runs = scan.runs_of(&root, &memory.ledger);
        scan.sources = previous.sources.update_for(&root, listing.files, &runs);
        let known = memory.ledger.definitions.clone();
        if runs.count() > 0 && (has_arrivals || extras.surveys_all || Survey::is_due(&runs, &known))
        {
            let survey = Survey::take(listed_at, &runs, &scan.sources, &known, extras.surveys_all);
            memory.change(|ledger| {
                survey.add_to(&mut ledger.definitions, &runs, scan.settings.retention)
            });
        }
        scan.history_problem = memory.problem();
        scan.is_stored = scan.settings.history && memory.fault.is_none();
        scan.definitions = memory.ledger.definitions.clone();
        scan.resolution = Arc::new(resolve(&mut runs, &scan.definitions, &scan.settings));
        Scan { runs: Arc::new(runs), ..scan }
    }
}

fn has_retry(arrival: &Arrival) -> bool {
    arrival.report.exceptions.iter().any(|one| one.attempts.outcome() == Outcome::PassedOnRetry)
}

impl Scan {
    /// Parses the sources that the findings will need, so that whoever asks for them need not wait.
    pub fn prepare(&self) {
        self.sources.prepare(&self.runs);
    }

    fn remember(&self, root: &Root, news: News, listing: &Listing, memory: &mut Memory) {
        let tree = LazyCell::new(|| {
            let ours = self
                .reports
                .junit_paths()
                .chain(self.registers.iter().map(|register| &register.path));
            Tree::of(root, listing, &ours.map(|path| root.join(path)).collect())
        });
        let sightings: Vec<Sighting> = news
            .arrivals
            .iter()
            .map(|arrival| arrival.sighting_here(root, &memory.ledger.history, || Some(&tree)))
            .collect();
        let register = self.registers.iter().find_map(|candidate| candidate.register.as_deref());
        let pruning = Pruning { root, settings: &self.settings, reports: &self.reports, register };
        if !sightings.is_empty() || pruning.is_due(&memory.ledger) {
            memory.change(|ledger| {
                sightings.into_iter().for_each(|sighting| ledger.history.saw(sighting));
                ledger.known_files.extend(news.known_files);
                pruning.apply(ledger);
            });
        }
    }

    /// Each key is still a test of its own in them.
    fn runs_of(&self, root: &Root, ledger: &Ledger) -> Runs {
        Runs::new(ledger.history.clone(), &self.reports.on_disk(root, ledger), self.settings.window)
    }
}
