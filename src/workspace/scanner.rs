//! Follows the disk and the store. Each scan looks at the paths that have changed, ingests new
//! reports, and brings the runs up to date. The first looks at everything.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Map, Value};

use super::fingerprints::changed_states;
use super::inputs::Inputs;
use super::pruning::{prune, store_citations};
use super::reading::looks_like_a_report;
use super::report_files::{OnProgress, ReadContext, ReportFiles};
use super::sources::Sources;
use crate::disk::{self, FoundReport, Listing, Root, Stamp, outermost};
use crate::findings::ReportState;
use crate::history::Runs;
use crate::identity::{Resolution, resolve};
use crate::model::FilePath;
use crate::store::{Access, Store};

/// The usual delay between a report being written and the start of its scan.
///
/// Any other delay, as after the machine was suspended, means that file events are late, and those
/// for an edit before the run may not have come yet. The whole tree is then listed again. Otherwise
/// the run would seem to have tested the code from before the edit.
const USUAL_SCAN_DELAY: Range<SignedDuration> =
    SignedDuration::from_millis(-20)..SignedDuration::from_millis(750);

/// What is known of a workspace after a scan. What has not changed is shared with the scan before.
#[derive(Clone, Default)]
pub struct Scan {
    pub inputs: Arc<Inputs>,
    pub(super) reports: Arc<[ReportState]>,
    pub runs: Arc<Runs>,
    pub resolution: Arc<Resolution>,
    pub(super) sources: Arc<Sources>,
    pub(super) store: Arc<Mutex<Store>>,
    pub(super) is_stored: bool,
    pub(super) history_problem: Option<String>,
    /// How many reports were lost because the store was deleted or replaced since the previous
    /// scan.
    pub lost_reports: usize,
}

/// What a command or the server may ask of its scans.
#[derive(Default)]
pub struct ScanOptions {
    /// The settings from flags or from the editor.
    pub user_settings: Map<String, Value>,
    pub is_read_only: bool,
    /// Whether more scans will follow, so that a report which is still being written can wait.
    pub is_watching: bool,
    /// Further reports to read, in addition to those that the scan finds.
    pub reports: Vec<FoundReport>,
    /// Whether to look for every test in the source, although nothing seems to have changed.
    pub checks_all_sources: bool,
    /// Overrides the setting `thresholds.identity`.
    pub threshold: Option<f64>,
}

pub struct Scanner {
    pub(super) root: Root,
    pub options: ScanOptions,
    pub(super) scan: Scan,
    pub(super) files: ReportFiles,
    /// The files of the working tree. It is `None` until there is a report, so that a project
    /// without any is not listed.
    pub(super) listing: Option<Listing>,
    /// The listed folders that are not watched. Each scan lists them again.
    pub(super) unwatched: Vec<PathBuf>,
    /// Whether a folder may have been created or removed. [`Self::watch`] resets it.
    pub(super) have_folders_changed: bool,
    pub(super) has_written: bool,
    /// The store's count of data_loss_count when the files were ingested. If it has risen, they must be
    /// ingested again.
    data_loss_count: u64,
    /// The version of the store from which the runs were built. It is `None` before the first scan.
    version: Option<(i64, i64)>,
    /// Whether a source or a key has changed since the fingerprints were taken.
    are_fingerprints_stale: bool,
}

impl Scanner {
    pub fn new(root: Root, options: ScanOptions) -> Self {
        Self {
            files: ReportFiles::new(root.clone()),
            root,
            options,
            scan: Scan::default(),
            listing: None,
            unwatched: Vec::new(),
            have_folders_changed: true,
            has_written: false,
            data_loss_count: 0,
            version: None,
            are_fingerprints_stale: true,
        }
    }

    /// Scans the `changed` paths, or everything if this is the first scan or the settings have
    /// changed.
    ///
    /// It leaves the store open, so that the result need not wait for the disk. Call
    /// [`Self::close`] afterwards.
    pub fn scan(&mut self, changed: Vec<PathBuf>, progress: OnProgress) -> &Scan {
        let (started, earlier, store) = (Timestamp::now(), self.scan.clone(), self.read_inputs());
        let store = &mut *lock(&store);
        let (settings, root) = (&self.scan.inputs.settings, self.root.path().to_owned());
        let is_whole = self.version.is_none() || *settings != earlier.inputs.settings;
        let changed = changed.iter().map(|path| disk::affected_by(path));
        let changed = changed.map(|path| if root.starts_with(path) { &root } else { path });
        let mut paths = outermost(changed.chain(is_whole.then_some(&*root)).map(PathBuf::from));
        if paths.contains(&root) {
            paths = vec![root.clone()];
        }

        let (known, mut has_lost) = (store.history.reports().count(), false);
        store.retry();
        // If the store is lost during the scan, or replaced by a copy in memory, the reports on
        // disk are ingested again.
        for _ in 0..4 {
            if self.data_loss_count != store.data_loss_count {
                (self.data_loss_count, self.version, has_lost) =
                    (store.data_loss_count, None, true);
                (self.files, paths) = (ReportFiles::new(self.root.clone()), vec![root.clone()]);
            }
            self.update(store, &paths, &earlier, started, progress);
            if self.data_loss_count == store.data_loss_count {
                break;
            }
        }
        let scan = &mut self.scan;
        scan.is_stored = scan.inputs.settings.history && store.fault.is_none();
        scan.history_problem = store.problem();
        let is_deleted =
            has_lost && scan.history_problem.is_none() && earlier.history_problem.is_none();
        scan.lost_reports =
            if is_deleted { known.saturating_sub(store.history.reports().count()) } else { 0 };
        scan
    }

    /// Closes the store and saves the outline cache. It returns once everything is on disk.
    pub fn close(&mut self) {
        let store = &mut *lock(&self.scan.store);
        let caches =
            self.scan.is_stored && store.access == Access::Write && !store.history.is_empty();
        rayon::join(|| store.close(), || caches.then(|| self.scan.sources.cache(&self.root)));
    }

    /// Forgets all that it has read, so that the next scan is like the first.
    pub fn reset(&mut self) {
        lock(&self.scan.store).close();
        *self = Self::new(self.root.clone(), std::mem::take(&mut self.options));
    }

    /// Reads the settings and the register, and gives the store that they ask for.
    pub(super) fn read_inputs(&mut self) -> Arc<Mutex<Store>> {
        let mut inputs = Inputs::read(&self.root, &self.options.user_settings, &self.scan.inputs);
        let settings = &mut inputs.settings;
        settings.identity_threshold = self.options.threshold.unwrap_or(settings.identity_threshold);
        let access = match (settings.history, self.options.is_read_only) {
            (false, _) => Access::Off,
            (true, true) => Access::Read,
            (true, false) => Access::Write,
        };
        if lock(&self.scan.store).access != access {
            self.scan.store = Arc::new(Mutex::new(Store::at(self.root.path(), access)));
            (self.files, self.data_loss_count, self.version) =
                (ReportFiles::new(self.root.clone()), 0, None);
        }
        if inputs != *self.scan.inputs {
            self.scan.inputs = Arc::new(inputs);
        }
        self.scan.store.clone()
    }

    fn update(
        &mut self,
        store: &mut Store,
        paths: &[PathBuf],
        earlier: &Scan,
        started: Timestamp,
        progress: OnProgress,
    ) {
        // The first scan has the whole store to read, and lists the folders meanwhile. After a
        // write of our own, the folders are listed first, so that an open editor can read the store
        // during that time.
        let (found, mut names) = if self.version.is_none() && !self.has_written {
            rayon::join(|| store.catch_up(), || self.look_at(paths, started)).1
        } else {
            (self.look_at(paths, started), store.catch_up()).0
        };
        let inputs = self.scan.inputs.clone();
        let context = ReadContext {
            listing: self.listing.as_ref(),
            registers: inputs.registers.iter().map(|candidate| &*candidate.path).collect(),
            may_wait: self.options.is_watching && self.version.is_some(),
            progress,
        };
        let was_empty = store.history.is_empty();
        let has_new = self.data_loss_count == store.data_loss_count
            && self.files.read(found, store, &context);
        if !self.commit(store) {
            return;
        }
        let have_inputs_changed = !Arc::ptr_eq(&inputs, &earlier.inputs);
        if !store.history.is_empty() && (have_inputs_changed || was_empty || self.version.is_none())
        {
            store_citations(store, &self.root, &inputs);
        }
        let has_changed = self.files.has_changed || self.version != Some(store.version());
        if has_changed || have_inputs_changed {
            prune(store, &self.root, &inputs, &self.files);
        }
        if !self.commit(store) {
            return;
        }

        if self.listing.is_none() && !store.history.is_empty() {
            names = self.list_all();
        }
        self.update_sources(names, store);
        let has_changed = has_changed || inputs.settings != earlier.inputs.settings;
        if has_changed || self.version != Some(store.version()) || self.options.checks_all_sources {
            self.update_runs(store, has_new, started);
        }
    }

    /// Commits, and reads the changes back. It returns false if the store has lost data, and the
    /// scan must start again.
    fn commit(&self, store: &mut Store) -> bool {
        // An error can be ignored here: it raises `data_loss_count`, and `Store::problem` reports it.
        drop(store.commit());
        store.catch_up();
        self.data_loss_count == store.data_loss_count
    }

    /// Gives the report files that need reading, and the names of the other files that may have changed.
    fn look_at(
        &mut self,
        paths: &[PathBuf],
        started: Timestamp,
    ) -> (Vec<FoundReport>, Vec<FilePath>) {
        let in_git = self.listing.as_mut().map(|it| it.changed_in_git(&self.root));
        let changed: Vec<&PathBuf> = paths.iter().chain(in_git.iter().flatten()).collect();
        let is_folder = |path: &PathBuf| {
            let name = self.root.name_of(path);
            let is_listed = self.listing.as_ref().is_some_and(|it| it.folders.contains_key(&name));
            is_listed || self.files.folders.contains_key(&name) || path.is_dir()
        };
        self.have_folders_changed |= changed.iter().copied().any(is_folder);
        let found = self.files.look_at(paths, &self.scan.inputs.settings, &self.options.reports);
        let has_unusual_delay = |file: &FoundReport| {
            let delay = |stamp: &Stamp| started.duration_since(stamp.arrived());
            file.stamp.as_ref().is_ok_and(|stamp| !USUAL_SCAN_DELAY.contains(&delay(stamp)))
        };
        let names = match &mut self.listing {
            Some(listing) if found.iter().any(has_unusual_delay) => {
                listing.refresh(&self.root, self.root.path())
            }
            Some(listing) => {
                let paths = outermost(changed.into_iter().chain(&self.unwatched).cloned());
                paths.iter().flat_map(|path| listing.refresh(&self.root, path)).collect()
            }
            None if found.iter().any(|file| file.is_expected || looks_like_a_report(file)) => {
                self.list_all()
            }
            None => Vec::new(),
        };
        (found, names)
    }

    fn list_all(&mut self) -> Vec<FilePath> {
        self.have_folders_changed = true;
        self.listing.insert(Listing::default()).refresh(&self.root, self.root.path())
    }

    fn update_sources(&mut self, mut names: Vec<FilePath>, store: &Store) {
        let Some(listing) = &self.listing else { return };
        let (named, known) =
            (&store.history.catalog.file_names, &self.scan.runs.catalog.file_names);
        if self.version.is_none() || named.len() != known.len() {
            names.extend(
                listing
                    .files
                    .keys()
                    .chain(self.scan.sources.files().map(|(name, _)| name))
                    .cloned(),
            );
        }
        names.sort_unstable();
        names.dedup();
        if let Some(sources) = self.scan.sources.updated(&self.root, listing, names.iter(), named) {
            (self.scan.sources, self.are_fingerprints_stale) = (Arc::new(sources), true);
        }
    }

    fn update_runs(&mut self, store: &mut Store, has_new_reports: bool, started: Timestamp) {
        let Scan { inputs, runs: earlier, sources, resolution, .. } = &self.scan;
        let (files, history) = (&self.files, &store.history);
        let ((mut runs, difference), reports) = rayon::join(
            || earlier.updated(history, files, &inputs.settings),
            || files.has_changed.then(|| files.states().collect()),
        );
        let have_keys_changed = !runs.has_the_keys_of(earlier);
        self.are_fingerprints_stale |= have_keys_changed;
        let is_thorough = self.options.checks_all_sources;
        let is_due = has_new_reports
            || is_thorough
            || runs.reports().iter().any(|report| report.seen > runs.source_log.checked)
            || (have_keys_changed
                && runs.all_keys().any(|key| runs.source_states(key).next().is_none()));
        if is_due && runs.count() > 0 {
            let is_stale = std::mem::take(&mut self.are_fingerprints_stale) || is_thorough;
            let look = || changed_states(started, &runs, sources, is_thorough);
            let states = match self.version {
                _ if !is_stale => Vec::new(),
                None => store.sync_during(look),
                Some(_) => look(),
            };
            store.write(|writer, _| writer.note_sources(&states, started));
            drop(states);
            if !self.commit(store) {
                return self.are_fingerprints_stale = true;
            }
            runs.source_log = store.history.source_log.clone();
        }
        self.scan.resolution =
            resolve(&mut runs, &inputs.settings, (earlier, resolution), &difference, &|report| {
                store.order_in(report)
            });
        self.scan.runs = Arc::new(runs);
        self.version = Some(store.version());
        if let Some(reports) = reports {
            (self.scan.reports, self.files.has_changed) = (reports, false);
        }
    }
}

pub(super) fn lock(store: &Mutex<Store>) -> MutexGuard<'_, Store> {
    store.lock().unwrap_or_else(PoisonError::into_inner)
}
