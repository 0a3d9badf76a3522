//! One look at the disk, which reads only what has changed since the last.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use serde_json::{Map, Value};

use super::reports::Reports;
use crate::disk::{self, Folders, FoundSource, Root, Stamp};
use crate::locate::File;
use crate::model::{
    Code, FilePath, Origin, Problem, REGISTER_FILES, Range, SETTINGS_FILE, Settings,
    apply_settings_file,
};
use crate::register::{self, Register};
use crate::source::{MAX_SOURCE_BYTES, outline};

const MAX_SETTINGS_BYTES: u64 = 1024 * 1024;

#[derive(Default)]
pub struct Scan {
    pub(super) settings: Settings,
    pub(super) settings_problems: Vec<Problem>,
    pub(super) reports: Reports,
    pub(super) sources: Arc<BTreeMap<FilePath, Source>>,
    /// The first that has a register counts.
    pub(super) registers: Vec<RegisterCandidate>,
    pub(super) folders: Folders,
}

#[derive(Clone)]
pub(super) struct Source {
    stamp: Stamp,
    pub file: Arc<File>,
}

pub(super) struct RegisterCandidate {
    pub path: FilePath,
    /// Whether its name alone makes it the register. Many a `register.json` is something else.
    is_certain: bool,
    pub register: Option<Arc<Register>>,
}

pub struct ScanJob {
    root: Root,
    overrides: Map<String, Value>,
    previous: Arc<Scan>,
}

/// Is told, from any thread, how many files of how many have been read.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

impl ScanJob {
    pub(super) fn new(root: Root, overrides: Map<String, Value>, previous: Arc<Scan>) -> Self {
        Self { root, overrides, previous }
    }

    pub fn run(self, progress: Progress) -> Scan {
        let Self { root, overrides, previous } = self;
        let (mut settings, settings_problems) = read_settings(&root);
        settings.apply(&overrides, Origin::User);

        let (found, folders) = disk::find_reports(&root, &settings);
        // A project without reports pays for no more than looking for them.
        let (found_sources, tree) =
            if found.is_empty() { Default::default() } else { disk::find_sources(&root, &found) };

        let (done, total) = (AtomicUsize::new(0), found.len() + found_sources.len());
        let step = || progress(done.fetch_add(1, Ordering::Relaxed) + 1, total);
        let reports = previous.reports.update(&root, found, &settings, tree, &step);
        let sources = match reports.runs.all() {
            // They are not used now, and most will be unchanged when a report returns.
            [] => previous.sources.clone(),
            _ => read_sources(&root, found_sources, &previous.sources, &step),
        };
        Scan {
            registers: read_registers(&root, &settings),
            settings,
            settings_problems,
            reports,
            sources,
            folders,
        }
    }
}

impl RegisterCandidate {
    pub fn fits(&self, content: &[u8]) -> bool {
        self.is_certain || memchr::memmem::find(content, b"\"quarantines\"").is_some()
    }
}

fn read_settings(root: &Root) -> (Settings, Vec<Problem>) {
    let (mut settings, path) = (Settings::default(), root.join(SETTINGS_FILE));
    let why = match root.holds(&path).then(|| disk::read_up_to(&path, MAX_SETTINGS_BYTES)) {
        Some(Ok(bytes)) if bytes.len() as u64 <= MAX_SETTINGS_BYTES => {
            let problems = apply_settings_file(&mut settings, &disk::decode_text(&bytes));
            return (settings, problems);
        }
        Some(Err(error)) if error.kind() == io::ErrorKind::NotFound => {
            return (settings, Vec::new());
        }
        Some(Ok(_)) => format!("it is larger than the limit of {MAX_SETTINGS_BYTES} bytes"),
        Some(Err(error)) => error.to_string(),
        None => "it is a link out of the workspace".to_owned(),
    };
    let message = format!("the settings cannot be read: {why}");
    (settings, vec![Problem { range: Range::default(), code: Code::BadSetting, message }])
}

fn read_registers(root: &Root, settings: &Settings) -> Vec<RegisterCandidate> {
    let read = |name: &str, is_certain: bool, is_required: bool| {
        let path = root.join(name);
        let real = disk::real_path(&path);
        let is_allowed =
            root.holds(&path) || (is_required && settings.register_origin == Origin::User);
        let path = root.name_of(if is_allowed { &real } else { &path });
        let mut candidate = RegisterCandidate { path, is_certain, register: None };
        let register = match is_allowed.then(|| disk::read_up_to(&real, register::MAX_BYTES as u64))
        {
            Some(Ok(bytes)) => candidate.fits(&bytes).then(|| Register::from_bytes(&bytes)),
            Some(Err(error)) if error.kind() == io::ErrorKind::NotFound && !is_required => None,
            _ if !is_certain => None,
            Some(Err(error)) => Some(Register::refused(
                Code::InputUnreadable,
                format!("the register cannot be read: {error}"),
            )),
            None => {
                let message =
                    "the register is a link out of the workspace; keep the file itself here";
                Some(Register::refused(Code::InputOutsideRoot, message.to_owned()))
            }
        };
        candidate.register = register.map(Arc::new);
        candidate
    };
    match &settings.register {
        Some(name) => vec![read(name, true, true)],
        None => vec![read(REGISTER_FILES[0], true, false), read(REGISTER_FILES[1], false, false)],
    }
}

/// Gives `previous` itself if nothing has changed.
fn read_sources(
    root: &Root,
    found: Vec<FoundSource>,
    previous: &Arc<BTreeMap<FilePath, Source>>,
    step: &(dyn Fn() + Sync),
) -> Arc<BTreeMap<FilePath, Source>> {
    let known = |source: &FoundSource| {
        previous
            .get(&root.name_of(&source.path))
            .filter(|known| source.stamp.is_unchanged_since(&known.stamp))
    };
    if found.len() == previous.len() && found.iter().all(|source| known(source).is_some()) {
        return previous.clone();
    }
    let read = |source: &FoundSource| {
        step();
        let path = root.name_of(&source.path);
        let parse = || {
            let is_small = source.stamp.length <= MAX_SOURCE_BYTES;
            let bytes =
                is_small.then(|| disk::read_up_to(&source.path, MAX_SOURCE_BYTES).ok()).flatten();
            let text = disk::decode_text(&bytes.unwrap_or_default());
            let file = File::new(path.clone(), Arc::new(outline(source.language, &text)));
            Source { stamp: source.stamp, file: Arc::new(file) }
        };
        let source = known(source).cloned().unwrap_or_else(parse);
        (path, source)
    };
    Arc::new(found.par_iter().map(read).collect())
}
