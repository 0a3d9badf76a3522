//! Finds a workspace's own files, and tells whether anything in it has been edited.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};
use jiff::Timestamp;
use xxhash_rust::xxh3::xxh3_128;

use super::{FoundReport, Root, Stamp, names};
use crate::model::FilePath;

pub struct FoundSource {
    pub path: PathBuf,
    pub stamp: Stamp,
}

/// The state of all the files that may be code, or data that tests read.
#[derive(Clone, Copy, Default)]
pub struct Tree {
    /// Of their paths, sizes and times.
    pub hash: u128,
    pub latest_edit: Timestamp,
}

/// Looks at the files that no ignore file rules out. `reports` are no part of the tree.
pub fn find_sources(root: &Root, reports: &[FoundReport]) -> (Vec<FoundSource>, Tree) {
    let walk = WalkBuilder::new(root.path())
        .require_git(false)
        // What lies above a workspace must not hide all of it, as `*` in a home folder's would.
        .parents(false)
        .git_global(false)
        .hidden(false)
        .filter_entry(|entry| !is_foreign_folder(entry))
        .build();

    let reports: HashSet<&Path> = reports.iter().map(|report| &*report.path).collect();
    let (mut sources, mut tree, now) = (Vec::new(), Tree::default(), Timestamp::now());
    for entry in walk.flatten().filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()))
    {
        let Ok(metadata) = entry.metadata() else { continue };
        let (name, stamp) = (entry.file_name().to_string_lossy(), Stamp::of(&metadata));
        if !names::is_by_product(&name) && !reports.contains(entry.path()) {
            let facts = format!(
                "{} {} {}",
                entry.path().display(),
                stamp.length,
                stamp.modified.as_nanosecond()
            );
            // Folders are listed in no fixed order.
            tree.hash ^= xxh3_128(facts.as_bytes());
            if stamp.modified <= now {
                tree.latest_edit = tree.latest_edit.max(stamp.modified);
            }
        }
        sources.push(FoundSource { path: entry.into_path(), stamp });
    }
    (sources, tree)
}

/// The names of the files that no ignore file rules out, without those that are data for tests.
pub fn own_files(root: &Root) -> Vec<FilePath> {
    let is_data = |path: &Path| {
        path.ancestors()
            .skip(1)
            .take_while(|folder| *folder != root.path())
            .any(names::is_test_data_folder)
    };
    let own = find_sources(root, &[]).0.into_iter().filter(|source| !is_data(&source.path));
    let mut names: Vec<FilePath> = own.map(|source| root.name_of(&source.path)).collect();
    names.sort();
    names
}

fn is_foreign_folder(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_marked =
        || ["pyvenv.cfg", "CACHEDIR.TAG"].iter().any(|mark| entry.path().join(mark).exists());
    entry.file_type().is_some_and(|kind| kind.is_dir())
        && (name.starts_with('.') || names::is_dependency_folder(&name) || is_marked())
}
