//! A workspace's own files: what no ignore file rules out, without caches and installed dependencies.

use std::collections::BTreeMap;
use std::fs::{self, DirEntry, Metadata};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::ignoring::IgnoreRules;
use super::outputs::{FileRole, FolderRole};
use super::root::{Root, take_within};
use super::{Stamp, names};
use crate::model::FilePath;

/// It is listed once, and then kept current by a look at the paths that have changed.
///
/// It follows no link. Only the workspace's own ignore files count: `*` in a home folder's would hide all of it.
#[derive(Default)]
pub struct Listing {
    pub files: BTreeMap<FilePath, ListedFile>,
    pub folders: BTreeMap<FilePath, ListedFolder>,
    /// Ignore files that were not used, each with the reason.
    pub refused: BTreeMap<FilePath, String>,
}

pub struct ListedFile {
    pub path: PathBuf,
    pub stamp: Stamp,
    /// Of its name, size, time and mode.
    pub(super) hash: u128,
    pub(super) role: FileRole,
    /// Links, and the files in hidden folders and in copies of other projects, do not.
    pub may_define_tests: bool,
}

#[derive(Clone, Default)]
pub struct ListedFolder {
    pub(super) modified: Timestamp,
    pub(super) role: FolderRole,
    rules: IgnoreRules,
    has_no_tests: bool,
}

impl Listing {
    pub fn of(root: &Root) -> Self {
        let mut listing = Self::default();
        listing.look_at(root, root.path());
        listing
    }

    /// Brings `path` and all below it up to date, and gives the files that were or are there.
    pub fn look_at(&mut self, root: &Root, path: &Path) -> Vec<FilePath> {
        let name = root.name_of(path);
        let mut names: Vec<FilePath> =
            take_within(&mut self.files, &name).map(|(name, _)| name).collect();
        take_within(&mut self.folders, &name).for_each(drop);
        take_within(&mut self.refused, &name).for_each(drop);

        let mut waiting = Vec::new();
        if name.is_empty() {
            waiting.push((path.to_owned(), ListedFolder::default()));
        } else if let Some(above) = path.parent()
            && let Some(folder) = self.folders.get_mut(&root.name_of(above))
        {
            folder.modified = modified(above);
            let folder = folder.clone();
            if let Ok(metadata) = path.symlink_metadata()
                && !folder.rules.ignore(path, metadata.is_dir())
            {
                self.add(root, &folder, path.to_owned(), &metadata, &mut waiting, &mut names);
            }
        }
        while let Some((path, mut folder)) = waiting.pop() {
            let Ok(entries) = fs::read_dir(&path) else { continue };
            let entries: Vec<DirEntry> = entries.flatten().collect();
            let inside: Vec<_> = entries.iter().map(DirEntry::file_name).collect();
            let has = |wanted: &str| inside.iter().any(|name| name == wanted);
            if path != root.path() && names::CACHE_MARKS.into_iter().any(has) {
                continue;
            }
            let refuse = |file: &Path, why| drop(self.refused.insert(root.name_of(file), why));
            folder.rules = folder.rules.below(&path, has, refuse);
            let has_package_file =
                inside.iter().any(|name| names::is_package_file(&name.to_string_lossy()));
            folder.role.is_package =
                path == root.path() || (has_package_file && !folder.has_no_tests);
            folder.modified = modified(&path);
            for entry in entries {
                let (path, is_folder) =
                    (entry.path(), entry.file_type().is_ok_and(|it| it.is_dir()));
                if !folder.rules.ignore(&path, is_folder)
                    && let Ok(metadata) = entry.metadata()
                {
                    self.add(root, &folder, path, &metadata, &mut waiting, &mut names);
                }
            }
            self.folders.insert(root.name_of(&path), folder);
        }
        names
    }

    fn add(
        &mut self,
        root: &Root,
        above: &ListedFolder,
        path: PathBuf,
        metadata: &Metadata,
        waiting: &mut Vec<(PathBuf, ListedFolder)>,
        names: &mut Vec<FilePath>,
    ) {
        let name = root.name_of(&path);
        let (folders, own) = name.rsplit_once('/').unwrap_or(("", &name));
        if metadata.is_dir() && !belongs_to_a_tool(own) {
            let role = above.role.of_folder(&path, &name);
            let has_no_tests = above.has_no_tests || has_no_tests(own, folders);
            waiting.push((path, ListedFolder { role, has_no_tests, ..above.clone() }));
        } else if metadata.is_file() || metadata.is_symlink() {
            #[cfg(unix)]
            let mode = std::os::unix::fs::MetadataExt::mode(metadata);
            #[cfg(not(unix))]
            let mode = 0;
            let (stamp, role) = (Stamp::of(metadata), above.role.of_file(own));
            let facts =
                format!("{name} {} {} {mode}", stamp.length, stamp.modified.as_nanosecond());
            let hash = xxhash_rust::xxh3::xxh3_128(facts.as_bytes());
            let may_define_tests = metadata.is_file() && !above.has_no_tests;
            names.push(name.clone());
            self.files.insert(name, ListedFile { path, stamp, hash, role, may_define_tests });
        }
    }

    /// The names of the files in which tests may be defined, without those that are data for tests.
    pub fn own_files(&self) -> Vec<FilePath> {
        let is_data = |name: &str| {
            let folder = name.rsplit_once('/').map_or("", |(folder, _)| folder);
            self.folders.get(folder).is_some_and(|folder| folder.role.is_test_data)
        };
        let own = self.files.iter().filter(|(name, file)| file.may_define_tests && !is_data(name));
        own.map(|(name, _)| name.clone()).collect()
    }
}

fn modified(folder: &Path) -> Timestamp {
    fs::metadata(folder).map(|metadata| Stamp::of(&metadata).modified).unwrap_or_default()
}

fn belongs_to_a_tool(folder: &str) -> bool {
    // What is in `vendor` and not ignored is committed, and may be edited.
    (names::is_dependency_folder(folder) && folder != "vendor") || names::is_cache_folder(folder)
}

/// `above` is the path from the root to the folder around it.
fn has_no_tests(folder: &str, above: &str) -> bool {
    // A package of Java or Kotlin may be named `vendor`.
    let is_package = || {
        let mut above = Path::new(above).ancestors();
        above.any(|above| above.ends_with("test/java") || above.ends_with("test/kotlin"))
    };
    folder.starts_with('.') || (folder == "vendor" && !is_package())
}
