//! One look at the disk, which reads only what has changed since the last.

use std::cell::LazyCell;
use std::sync::{Arc, Mutex, PoisonError};

use jiff::Timestamp;
use serde_json::{Map, Value};

use super::glimpse::Known;
use super::inputs::{Configured, RegisterCandidate, read_registers, read_settings, settings_from};
use super::memory::Memory;
use super::pruning::Pruning;
use super::reports::{News, Progress, Reports};
use super::sources::Sources;
use super::survey::Survey;
use crate::disk::{self, Folders, FoundReport, Listing, Root, Tree};
use crate::history::{Runs, Sighting, SourceLog, TestName};
use crate::identity::resolve;
use crate::model::{Code, Problem, SetBy, Settings};

#[derive(Clone, Default)]
pub struct Scan {
    pub(super) settings: Settings,
    pub(super) settings_problems: Vec<Problem>,
    pub(super) settings_text: Option<Arc<str>>,
    pub(super) reports: Reports,
    pub(super) known: Known,
    pub(super) source_log: SourceLog,
    pub(super) is_stored: bool,
    pub(super) history_problem: Option<String>,
    pub(super) sources: Arc<Sources>,
    /// The first that has a register counts.
    pub(super) registers: Vec<RegisterCandidate>,
    pub(super) folders: Folders,
}

pub struct ScanJob {
    pub(super) root: Root,
    pub(super) user_settings: Map<String, Value>,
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
    pub forget: Vec<TestName>,
}

impl ScanJob {
    pub fn run(self, progress: Progress) -> Scan {
        let (root, memory) = (self.root.clone(), self.memory.clone());
        let memory = &mut *memory.lock().unwrap_or_else(PoisonError::into_inner);
        let scan = self.look(memory, progress);
        // Whoever asks for the findings need not wait for their sources.
        scan.sources.prepare(&scan.known.runs);
        if memory.may_write() {
            scan.sources.cache(&root);
        }
        memory.wait();
        let is_stored = scan.settings.history && memory.fault.is_none();
        Scan { history_problem: memory.problem(), is_stored, ..scan }
    }

    fn look(self, memory: &mut Memory, progress: Progress) -> Scan {
        let Self { root, user_settings, previous, mut extras, .. } = self;
        let settings_text = read_settings(&root);
        let (mut settings, settings_problems) = settings_from(&settings_text, &user_settings);
        settings.identity_threshold = extras.threshold.unwrap_or(settings.identity_threshold);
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

        let list = {
            let root = root.clone();
            move || (Timestamp::now(), disk::find_sources(&root))
        };
        // A start has a store to load or reports to read meanwhile.
        let listing = (previous.sources.is_empty() && found.iter().any(|file| file.is_expected))
            .then(|| std::thread::spawn(list.clone()));
        let has_stored_news = memory.refresh(&root, &scan.settings);
        let update = previous.reports.update(&root, found, &mut memory.ledger, progress);
        let has_changed = has_stored_news || update.is_some() || scan.settings != previous.settings;
        let (reports, news) = update.unwrap_or_else(|| (previous.reports.clone(), News::default()));
        scan.reports = reports;

        // A project without reports pays for no more than looking for them.
        let is_idle = news.arrivals.is_empty() && memory.ledger.history.is_empty();
        let has_arrivals = !news.arrivals.is_empty();
        let (listed_at, listing) = match listing.and_then(|thread| thread.join().ok()) {
            Some(listed) => listed,
            None if is_idle => (Timestamp::now(), Listing::default()),
            None => list(),
        };
        if !has_changed && !extras.surveys_all && extras.forget.is_empty() {
            scan.sources = previous.sources.update_for(&root, listing.files, &scan.known.runs);
            return scan;
        }
        scan.remember(&root, news, &listing, memory);
        if !extras.forget.is_empty() {
            memory.begin_change(|ledger| ledger.history.forget_tests(extras.forget));
        }
        let on_disk = scan.reports.on_disk(&root, &memory.ledger);
        let mut runs = Runs::new(memory.ledger.history.clone(), &on_disk, scan.settings.window);
        scan.sources = previous.sources.update_for(&root, listing.files, &runs);
        let known = memory.ledger.source_log.clone();
        if runs.count() > 0 && (has_arrivals || extras.surveys_all || Survey::is_due(&runs, &known))
        {
            let survey = Survey::take(listed_at, &runs, &scan.sources, &known, extras.surveys_all);
            memory.begin_change(|ledger| {
                survey.add_to(&mut ledger.source_log, &runs, scan.settings.retention)
            });
        }
        scan.source_log = memory.ledger.source_log.clone();
        let resolution = resolve(&mut runs, &scan.source_log, &scan.settings).into();
        Scan { known: Known { runs: runs.into(), resolution, on_disk: on_disk.into() }, ..scan }
    }
}

impl Scan {
    /// Most scans follow a saved file or our own write to the store, and find nothing new. This leaves out the sources.
    pub(super) fn says_the_same_as(&self, earlier: &Self) -> bool {
        let is_alike = |(a, b): (&RegisterCandidate, &RegisterCandidate)| a.is_like(b);
        Arc::ptr_eq(&self.known.runs, &earlier.known.runs)
            && (&self.settings_text, &self.settings_problems)
                == (&earlier.settings_text, &earlier.settings_problems)
            && (&self.history_problem, self.is_stored)
                == (&earlier.history_problem, earlier.is_stored)
            && self.registers.len() == earlier.registers.len()
            && self.registers.iter().zip(&earlier.registers).all(is_alike)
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
        let in_use = self.registers.iter().find_map(|candidate| candidate.register.clone());
        let is_overruled = self.settings.register_set_by == SetBy::User;
        let own = is_overruled.then(|| Configured::read(root, &Map::new()).register).flatten();
        let pruning = Pruning {
            root,
            settings: &self.settings,
            reports: &self.reports,
            registers: in_use.into_iter().chain(own).collect(),
            has_bad_settings: self.settings_problems.iter().any(|it| it.code == Code::BadSetting),
        };
        if !sightings.is_empty() || pruning.is_due(&memory.ledger) {
            memory.begin_change(|ledger| {
                sightings.into_iter().for_each(|sighting| ledger.history.saw(sighting));
                ledger.known_files.extend(news.known_files);
                pruning.apply(ledger);
            });
        }
    }
}
