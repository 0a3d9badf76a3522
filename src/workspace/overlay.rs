//! Combines the latest scan with the unsaved text of open files. Nothing here is slow, because a
//! snapshot is only built by the first thread that uses it.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

use super::details::WorkspaceReader;
use super::document::Document;
use super::inputs::Inputs;
use super::scanner::Scan;
use super::sources::Sources;
use crate::disk::Root;
use crate::findings::{Facts, RememberedClues, Snapshot};
use crate::locate::Locator;
use crate::model::{FilePath, SETTINGS_FILE, Settings, apply_settings_file};
use crate::source::Language;

type Lazy<T> = Arc<LazyLock<T, Box<dyn FnOnce() -> T + Send>>>;
type OpenFiles = BTreeMap<FilePath, Arc<Document>>;

pub struct Workspace {
    root: Root,
    scan: Scan,
    documents: OpenFiles,
    remembered_clues: Arc<RememberedClues>,
    /// The locator and the snapshot are cached until a change makes them out of date.
    locator: Option<Lazy<Arc<Locator>>>,
    snapshot: Option<LazySnapshot>,
}

#[derive(Clone)]
pub struct LazySnapshot {
    snapshot: Lazy<Snapshot>,
    inputs: Arc<Inputs>,
    today: Date,
}

/// Today's date in UTC, by which quarantine entries expire.
pub fn today() -> Date {
    Offset::UTC.to_datetime(Timestamp::now()).date()
}

impl Workspace {
    pub fn new(root: Root) -> Self {
        Self {
            root,
            scan: Scan::default(),
            documents: OpenFiles::new(),
            remembered_clues: Arc::default(),
            locator: None,
            snapshot: None,
        }
    }

    /// The text of an open file.
    pub fn text_of(&self, path: &str) -> Option<&Arc<str>> {
        self.documents.get(path).map(|open| open.text())
    }

    /// Takes a new scan. Most scans follow a saved file or our own write to the store and change
    /// nothing, so the cached snapshot is kept where possible.
    pub fn take_scan(&mut self, scan: Scan) {
        let known = std::mem::replace(&mut self.scan, scan);
        let (now, has_sources) = (&self.scan, Arc::ptr_eq(&self.scan.sources, &known.sources));
        let is_same = Arc::ptr_eq(&now.runs, &known.runs)
            && Arc::ptr_eq(&now.inputs, &known.inputs)
            && (&now.history_problem, now.is_stored) == (&known.history_problem, known.is_stored);
        self.locator.take_if(|_| !has_sources);
        self.snapshot.take_if(|_| !has_sources || !is_same);
    }

    /// Takes the whole text of a file that was opened or edited, or `None` for one that was closed.
    /// It returns whether the next snapshot may differ.
    pub fn edit(&mut self, path: FilePath, text: Option<Arc<str>>) -> bool {
        // A source outside the workspace cannot matter. Any other file outside it may be its
        // register.
        if Language::of(&path).is_some() && Path::new(&*path).is_absolute() {
            return false;
        }
        let (sources, before) = (&self.scan.sources, self.documents.remove(&path));
        let now = text.map(|text| match &before {
            Some(open) => open.edited(text),
            None => {
                let mut opened = Document::new(text, !self.root.join(&path).exists());
                opened.same_as = sources.file_with_text(&self.root, &path, opened.text());
                opened
            }
        });
        let mut versions = before.as_deref().into_iter().chain(&now);
        let changes_definitions = versions.any(|open| overrides_disk(&path, open, sources));
        let is_input = *path == *SETTINGS_FILE
            || self.scan.inputs.registers.iter().any(|candidate| candidate.path == path);
        self.documents.extend(now.map(|open| (path, Arc::new(open))));
        self.locator.take_if(|_| changes_definitions);
        self.snapshot.take_if(|_| changes_definitions || is_input);
        changes_definitions || is_input
    }

    pub fn snapshot(&mut self, today: Date) -> LazySnapshot {
        if let Some(snapshot) = self.snapshot.as_ref().filter(|snapshot| snapshot.today == today) {
            return snapshot.clone();
        }
        let (scan, documents) = (self.scan.clone(), self.documents.clone());
        let locator = self.locator.get_or_insert_with(|| {
            let (sources, documents) = (scan.sources.clone(), documents.clone());
            lazy(move || locator(&sources, &documents))
        });
        let (locator, inputs) = (locator.clone(), scan.inputs.clone());
        let lasting = (self.root.clone(), self.remembered_clues.clone());
        let snapshot = lazy(move || {
            Snapshot::new(facts(scan, &documents, Arc::clone(&locator), lasting, today))
        });
        self.snapshot.insert(LazySnapshot { snapshot, inputs, today }).clone()
    }
}

impl LazySnapshot {
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.snapshot, &other.snapshot)
    }

    /// Whether both snapshots have the same date, and the same register and settings on disk. Open
    /// files are not compared.
    pub fn has_the_inputs_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.inputs, &other.inputs) && self.today == other.today
    }
}

impl std::ops::Deref for LazySnapshot {
    type Target = Snapshot;

    fn deref(&self) -> &Snapshot {
        &self.snapshot
    }
}

fn lazy<T>(make: impl FnOnce() -> T + Send + 'static) -> Lazy<T> {
    Arc::new(LazyLock::new(Box::new(make)))
}

/// Whether an open file's definitions take the place of those on disk.
fn overrides_disk(path: &str, open: &Document, sources: &Sources) -> bool {
    match sources.file(path) {
        Some(file) => open.same_as.as_ref().is_none_or(|same| !Arc::ptr_eq(same, file)),
        // A file that the scan has left out, as in `dist` or `node_modules`, stays out even when it
        // is opened.
        None => open.is_new && Language::of(path).is_some(),
    }
}

fn locator(sources: &Sources, documents: &OpenFiles) -> Arc<Locator> {
    let open = documents.iter().filter(|(path, open)| overrides_disk(path, open, sources));
    let open: BTreeMap<_, _> = open.map(|(path, open)| (path, open.file(path))).collect();
    if open.is_empty() {
        return sources.locator().clone();
    }
    let others = sources.files().filter(|(path, _)| !open.contains_key(path));
    Arc::new(Locator::new(others.map(|(_, file)| file).chain(open.values().cloned())))
}

fn facts(
    scan: Scan,
    documents: &OpenFiles,
    locator: Arc<Locator>,
    (root, remembered_clues): (Root, Arc<RememberedClues>),
    today: Date,
) -> Facts {
    let latest_edit = scan.sources.latest_edit;
    let Scan { inputs, reports, runs, resolution, store, is_stored, history_problem, .. } = scan;
    let typed = documents.get(SETTINGS_FILE).map(|open| open.text());
    let (register_path, register) = inputs.register_with(|candidate| {
        let open = documents.get(&candidate.path);
        open.filter(|open| candidate.fits(open.text().as_bytes())).map(|open| open.register())
    });
    Facts {
        settings: inputs.settings.clone(),
        // Half-typed settings are checked, but do not apply until they are saved.
        settings_problems: match typed {
            Some(text) => apply_settings_file(&mut Settings::default(), text),
            None => inputs.settings_problems.clone(),
        },
        settings_text: typed.or(inputs.settings_text.as_ref()).cloned(),
        reports,
        runs,
        resolution,
        details: Box::new(WorkspaceReader::new(root, store)),
        remembered_clues,
        is_stored,
        history_problem,
        locator,
        latest_edit,
        register,
        register_path,
        today,
    }
}
