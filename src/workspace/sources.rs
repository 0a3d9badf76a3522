//! The files in which tests may be defined, as they are on disk.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use foldhash::HashSet;
use rayon::prelude::*;

use super::parsing::timed_outline;
use crate::disk::{self, FoundSource, Root, Stamp};
use crate::findings::hints;
use crate::history::{Runs, TestId};
use crate::locate::{File, Locator};
use crate::model::FilePath;
use crate::source::{Language, MAX_SOURCE_BYTES, Manifest};
use crate::store::{OutlineCache, PackedOutline};

#[derive(Default)]
pub struct Sources {
    files: BTreeMap<FilePath, Arc<Source>>,
    is_prepared: AtomicBool,
}

struct Source {
    stamp: Stamp,
    file: Arc<File>,
    is_cached: AtomicBool,
}

impl Source {
    /// `packed` is what the cache has for its path.
    fn new(
        name: FilePath,
        FoundSource { path, stamp, .. }: FoundSource,
        packed: Option<PackedOutline>,
    ) -> Self {
        let read = move || -> Arc<str> {
            disk::decode_text(&disk::read_up_to(&path, MAX_SOURCE_BYTES).unwrap_or_default()).into()
        };
        let packed =
            packed.filter(|packed| stamp.digest().is_some_and(|digest| packed.is_of(digest)));
        let is_cached = packed.is_some().into();
        let read_again = read.clone();
        let parse = move |language| {
            let cached = packed.as_ref().and_then(PackedOutline::unpack);
            cached.map_or_else(|| timed_outline(language, &read_again()), Arc::new)
        };
        let file = match stamp.length {
            ..=MAX_SOURCE_BYTES => File::new(name, read, parse),
            _ => File::too_large(name),
        };
        Self { stamp, file: Arc::new(file), is_cached }
    }
}

impl Sources {
    /// Sources are of no use without runs, and most will be unchanged when a report returns.
    pub fn update_for(
        self: &Arc<Self>,
        root: &Root,
        found: Vec<FoundSource>,
        runs: &Runs,
    ) -> Arc<Self> {
        let named = runs.history().interner.all_particulars().filter_map(|one| one.file.as_deref());
        if runs.count() == 0 { self.clone() } else { self.update(root, found, named) }
    }

    /// Reads no source, and gives itself if nothing has changed. Reports have `named` some files.
    pub fn update<'a>(
        self: &Arc<Self>,
        root: &Root,
        found: Vec<FoundSource>,
        named: impl Iterator<Item = &'a str>,
    ) -> Arc<Self> {
        let named: HashSet<&str> =
            named.filter_map(|path| path.rsplit(['/', '\\']).next()).collect();
        let is_wanted = |source: &FoundSource| {
            let name = source.path.file_name().unwrap_or_default().to_string_lossy();
            Language::of(&name).is_some() || Manifest::is_named(&name) || named.contains(&*name)
        };

        let mut cached =
            if self.is_empty() { OutlineCache::at(root.path()).read() } else { Default::default() };
        let (mut sources, mut is_same) = (BTreeMap::new(), true);
        for found in found.into_iter().filter(is_wanted) {
            let name = root.name_of(&found.path);
            let known =
                self.files.get(&name).filter(|known| found.stamp.is_unchanged_since(&known.stamp));
            is_same &= known.is_some();
            let new = || Arc::new(Source::new(name.clone(), found, cached.remove(&name)));
            let source = known.cloned().unwrap_or_else(new);
            sources.insert(name, source);
        }
        if is_same && sources.len() == self.files.len() {
            self.clone()
        } else {
            Arc::new(Self { files: sources, is_prepared: false.into() })
        }
    }

    pub fn is_empty(&self) -> bool {
        self.files.is_empty()
    }

    pub fn has(&self, path: &str) -> bool {
        self.files.contains_key(path)
    }

    /// When a file last changed, if it is there.
    pub fn changed(&self, path: &str) -> Option<jiff::Timestamp> {
        self.files.get(path).map(|source| source.stamp.arrived())
    }

    pub fn files(&self) -> impl Iterator<Item = (&FilePath, Arc<File>)> {
        self.files.iter().map(|(path, source)| (path, source.file.clone()))
    }

    pub fn locator(&self) -> Locator {
        Locator::new(self.files().map(|(_, file)| file))
    }

    /// Keeps the outlines that have been parsed since the last call.
    pub fn cache(&self, root: &Root) {
        let fresh = self.files.iter().filter_map(|(path, source)| {
            // A file that could not be read has none, and may have some the next time.
            let outline = source.file.known_outline().filter(|one| !one.definitions.is_empty())?;
            let is_fresh = !source.is_cached.swap(true, Ordering::Relaxed);
            Some((path, is_fresh.then(|| source.stamp.digest())??, outline))
        });
        let fresh: Vec<_> = fresh.collect();
        if !fresh.is_empty() {
            OutlineCache::at(root.path()).write(&fresh, |path| self.has(path));
        }
    }

    /// Looks for each test that has failed, on all cores. The files keep what that parses.
    pub fn prepare(&self, runs: &Runs) {
        // A later report seldom needs more than a file or two beyond these.
        if runs.parts().is_empty() || self.is_prepared.swap(true, Ordering::Relaxed) {
            return;
        }
        let locator = self.locator();
        let failed: Vec<TestId> = runs.tests().filter(|&test| runs.has_failed(test)).collect();
        failed
            .into_par_iter()
            .for_each(|test| _ = locator.find(runs.key(test), &hints(&runs.of(test), runs)));
    }
}
