//! What git knows about a folder, apart from the ignore files inside it: the ignore rules that it
//! inherits, and which of its files are tracked.

use std::path::PathBuf;
use std::sync::Arc;

use super::git::{Repository, TrackedFiles};
use super::ignoring::{InheritedRules, OnRefusal};
use super::{Root, Stamp};

/// Git's view of the workspace's root, or of a repository nested in it, such as a submodule.
pub struct Checkout {
    folder: Root,
    pub rules: InheritedRules,
    pub tracked: Arc<TrackedFiles>,
    /// The stamp of the index, if there is one.
    index: Option<Stamp>,
}

impl Checkout {
    /// The index may be large, so it is parsed only if it has changed since `earlier` was read.
    pub fn read(folder: Root, earlier: Option<&Self>, refuse: OnRefusal) -> Self {
        let repository = Repository::around(&folder);
        let (config, file) = (repository.config(), repository.index_file());
        config.refused.iter().for_each(|(file, why)| refuse(file, why.clone()));
        let rules = InheritedRules::read(folder.path(), &repository, &config);

        let index = file.metadata().ok().map(|metadata| Stamp::of(&metadata));
        let is_current = |earlier: &&Self| {
            index.zip(earlier.index).is_some_and(|(now, then)| now.is_unchanged_since(&then))
        };
        let tracked =
            earlier.filter(is_current).map(|it| it.tracked.clone()).unwrap_or_else(|| {
                let below = repository.top.name_of(folder.path());
                let read = TrackedFiles::read(&file, config.hash(), &below);
                Arc::new(read.map_err(|why| refuse(&file, why)).unwrap_or_default())
            });
        Self { folder, rules, tracked, index }
    }

    /// Reads git's files again, and returns the paths that may have become ignored or tracked, or
    /// stopped being so.
    pub fn refresh(&mut self) -> Vec<PathBuf> {
        let now = Self::read(self.folder.clone(), Some(self), &mut |_, _| {});
        let changed = if now.rules != self.rules {
            vec![self.folder.path().to_owned()]
        } else if Arc::ptr_eq(&now.tracked, &self.tracked) {
            Vec::new()
        } else {
            now.tracked.difference(&self.tracked).map(|path| self.folder.join(path)).collect()
        };
        *self = now;
        changed
    }
}
