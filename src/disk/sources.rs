//! Finds a workspace's own files.

use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use super::{Root, Stamp, names};
use crate::model::FilePath;

/// What no ignore file rules out, without caches and installed dependencies.
#[derive(Default)]
pub struct Listing {
    /// Those in which tests may be defined.
    pub files: Vec<FoundSource>,
    /// Links, and the files in hidden folders and in copies of other projects.
    pub others: Vec<FoundSource>,
    pub folders: Vec<FoundSource>,
}

pub struct FoundSource {
    pub path: PathBuf,
    pub stamp: Stamp,
    pub mode: u32,
}

pub fn find_sources(root: &Root) -> Listing {
    let walk = WalkBuilder::new(root.path())
        .require_git(false)
        // What lies above a workspace must not hide all of it, as `*` in a home folder's would.
        .parents(false)
        .git_global(false)
        .hidden(false)
        .filter_entry(|entry| !belongs_to_a_tool(entry))
        .build();

    let mut listing = Listing::default();
    // The depth of the folder whose contents are `others`, while the walk is inside it.
    let mut aside: Option<usize> = None;
    for entry in walk.flatten() {
        let Ok(metadata) = entry.metadata() else { continue };
        aside = aside.filter(|&depth| depth < entry.depth());
        let list = if metadata.is_dir() {
            aside = aside.or_else(|| has_no_tests(&entry).then_some(entry.depth()));
            &mut listing.folders
        } else if metadata.is_file() && aside.is_none() {
            &mut listing.files
        } else if metadata.is_file() || metadata.is_symlink() {
            &mut listing.others
        } else {
            continue;
        };
        #[cfg(unix)]
        let mode = std::os::unix::fs::MetadataExt::mode(&metadata);
        #[cfg(not(unix))]
        let mode = 0;
        list.push(FoundSource { path: entry.into_path(), stamp: Stamp::of(&metadata), mode });
    }
    listing
}

/// The names of the files in which tests may be defined, without those that are data for tests.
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

fn belongs_to_a_tool(entry: &DirEntry) -> bool {
    let name = entry.file_name().to_string_lossy();
    let is_marked = || names::CACHE_MARKS.iter().any(|mark| entry.path().join(mark).exists());
    // What is in `vendor` and not ignored is committed, and may be edited.
    entry.file_type().is_some_and(|kind| kind.is_dir())
        && ((names::is_dependency_folder(&name) && name != "vendor")
            || names::is_cache_folder(&name)
            || is_marked())
}

fn has_no_tests(folder: &DirEntry) -> bool {
    let name = folder.file_name().to_string_lossy();
    // A package of Java or Kotlin may be named `vendor`.
    let is_package = || {
        let mut above = folder.path().ancestors().take(folder.depth());
        above.any(|above| above.ends_with("test/java") || above.ends_with("test/kotlin"))
    };
    folder.depth() > 0 && (name.starts_with('.') || (name == "vendor" && !is_package()))
}
