//! The files in which tests may be defined, as they are on disk.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use super::parsing::timed_outline;
use crate::disk::{self, ListedFile, Listing, Root, Stamp};
use crate::locate::{File, Locator};
use crate::model::FilePath;
use crate::source::{Language, MAX_SOURCE_BYTES, Manifest};
use crate::store::{OutlineCache, PackedOutline};

#[derive(Default)]
pub struct Sources {
    files: BTreeMap<FilePath, Arc<Source>>,
    locator: OnceLock<Arc<Locator>>,
    /// The latest modification time of any source.
    pub latest_edit: jiff::Timestamp,
}

struct Source {
    stamp: Stamp,
    file: Arc<File>,
    is_cached: AtomicBool,
}

impl Source {
    /// `packed` is the cached outline for this path, which is used only if the file has not changed
    /// since.
    fn new(name: FilePath, listed: &ListedFile, packed: Option<PackedOutline>) -> Self {
        let (path, stamp) = (listed.path.clone(), listed.stamp);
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
    /// Returns a copy in which the files with these `names` are as `listing` has them now, or
    /// `None` if none has changed. It reads no source. A file in a language that we cannot parse is
    /// included only if its name is in `named`, the file names that reports mention.
    pub fn updated<'a>(
        &self,
        root: &Root,
        listing: &Listing,
        names: impl Iterator<Item = &'a FilePath>,
        named: &BTreeSet<Box<str>>,
    ) -> Option<Self> {
        let listed = |name: &str| {
            let own = name.rsplit('/').next().unwrap_or_default();
            let is_wanted =
                Language::of(own).is_some() || Manifest::is_named(own) || named.contains(own);
            is_wanted.then(|| listing.files.get(name))?.filter(|file| file.may_define_tests)
        };
        let has_changed =
            |&(name, now): &(&FilePath, Option<&ListedFile>)| match (now, self.files.get(name)) {
                (Some(now), Some(known)) => !now.stamp.is_unchanged_since(&known.stamp),
                (now, known) => now.is_some() || known.is_some(),
            };
        let mut changed = names.map(|name| (name, listed(name))).filter(has_changed).peekable();
        changed.peek()?;
        let mut cached = if self.files.is_empty() {
            OutlineCache::at(root.path()).read()
        } else {
            Default::default()
        };
        let mut files = self.files.clone();
        for (name, now) in changed {
            match now.map(|now| Source::new(name.clone(), now, cached.remove(name))) {
                Some(source) => files.insert(name.clone(), Arc::new(source)),
                None => files.remove(name),
            };
        }
        let latest_edit =
            files.values().map(|source| source.stamp.modified).max().unwrap_or_default();
        Some(Self { files, locator: OnceLock::new(), latest_edit })
    }

    pub fn file(&self, path: &str) -> Option<&Arc<File>> {
        self.files.get(path).map(|source| &source.file)
    }

    /// Returns the source at `path`, if it has not changed since it was listed and its content is
    /// `text`.
    pub fn file_with_text(&self, root: &Root, path: &str, text: &str) -> Option<Arc<File>> {
        let (source, whole) = (self.files.get(path)?, root.join(path));
        let bytes = disk::read_up_to(&whole, MAX_SOURCE_BYTES).ok()?;
        let is_same = !source.stamp.is_racy
            && source.stamp.matches_file(&whole)
            && disk::decode_text(&bytes) == text;
        is_same.then(|| source.file.clone())
    }

    /// When a file last changed, if it is there.
    pub fn changed(&self, path: &str) -> Option<jiff::Timestamp> {
        self.files.get(path).map(|source| source.stamp.arrived())
    }

    pub fn files(&self) -> impl Iterator<Item = (&FilePath, Arc<File>)> {
        self.files.iter().map(|(path, source)| (path, source.file.clone()))
    }

    pub fn locator(&self) -> &Arc<Locator> {
        self.locator.get_or_init(|| Arc::new(Locator::new(self.files().map(|(_, file)| file))))
    }

    /// Saves the outlines that have been parsed since the last call to the cache.
    pub fn cache(&self, root: &Root) {
        let fresh = self.files.iter().filter_map(|(path, source)| {
            // An empty outline is not cached, because the file may only have been unreadable this
            // time.
            let outline = source.file.known_outline().filter(|one| !one.definitions.is_empty())?;
            let is_fresh = !source.is_cached.swap(true, Ordering::Relaxed);
            Some((path, is_fresh.then(|| source.stamp.digest())??, outline))
        });
        let fresh: Vec<_> = fresh.collect();
        if !fresh.is_empty() {
            OutlineCache::at(root.path()).write(&fresh, |path| self.files.contains_key(path));
        }
    }
}
