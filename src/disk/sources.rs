//! Finds a workspace's own files.

use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use super::{Root, Stamp, names};
use crate::model::FilePath;

/// The files and folders that no ignore file rules out.
#[derive(Default)]
pub struct Listing {
    pub files: Vec<FoundSource>,
    pub folders: Vec<FoundSource>,
}

pub struct FoundSource {
    pub path: PathBuf,
    pub stamp: Stamp,
}

pub fn find_sources(root: &Root) -> Listing {
    let walk = WalkBuilder::new(root.path())
        .require_git(false)
        // What lies above a workspace must not hide all of it, as `*` in a home folder's would.
        .parents(false)
        .git_global(false)
        .hidden(false)
        .filter_entry(|entry| !is_foreign_folder(entry))
        .build();

    let mut listing = Listing::default();
    for entry in walk.flatten() {
        let Ok(metadata) = entry.metadata() else { continue };
        let found = FoundSource { path: entry.into_path(), stamp: Stamp::of(&metadata) };
        if metadata.is_file() {
            listing.files.push(found);
        } else if metadata.is_dir() {
            listing.folders.push(found);
        }
    }
    listing
}

/// The names of the files that no ignore file rules out, without those that are data for tests.
pub fn own_files(root: &Root) -> Vec<FilePath> {
    let is_data = |path: &Path| {
        let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != root.path());
        folders.any(names::is_test_data_folder)
    };
    let own = find_sources(root).files.into_iter().filter(|source| !is_data(&source.path));
    let mut names: Vec<FilePath> = own.map(|source| root.name_of(&source.path)).collect();
    names.sort();
    names
}

fn is_foreign_folder(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_marked =
        || ["pyvenv.cfg", "CACHEDIR.TAG"].iter().any(|mark| entry.path().join(mark).exists());
    // A package of Java or Kotlin may be named `vendor`.
    let is_package = || {
        entry
            .path()
            .ancestors()
            .take(entry.depth())
            .any(|above| ["test/java", "test/kotlin"].iter().any(|root| above.ends_with(root)))
    };
    entry.file_type().is_some_and(|kind| kind.is_dir())
        && (name.starts_with('.')
            || (names::is_dependency_folder(&name) && !is_package())
            || is_marked())
}
