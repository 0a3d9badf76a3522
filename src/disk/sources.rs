//! Finds a workspace's own files.

use std::fs::{self, DirEntry, Metadata};
use std::path::{Path, PathBuf};

use super::ignoring::IgnoreRules;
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
    /// Ignore files that were not used, each with the reason.
    pub refused: Vec<(FilePath, String)>,
}

pub struct FoundSource {
    pub path: PathBuf,
    pub stamp: Stamp,
    pub mode: u32,
}

impl FoundSource {
    fn new(path: PathBuf, metadata: &Metadata) -> Self {
        #[cfg(unix)]
        let mode = std::os::unix::fs::MetadataExt::mode(metadata);
        #[cfg(not(unix))]
        let mode = 0;
        Self { path, stamp: Stamp::of(metadata), mode }
    }
}

/// It follows no link. Only the workspace's own ignore files count: `*` in a home folder's would hide all of it.
pub fn find_sources(root: &Root) -> Listing {
    let mut listing = Listing::default();
    let mut waiting = vec![(root.path().to_owned(), IgnoreRules::default(), false)];
    while let Some((folder, rules, is_aside)) = waiting.pop() {
        let entries: Vec<DirEntry> =
            fs::read_dir(&folder).into_iter().flatten().flatten().collect();
        let names: Vec<_> = entries.iter().map(DirEntry::file_name).collect();
        let has = |wanted: &str| names.iter().any(|name| name == wanted);
        if folder != root.path() && names::CACHE_MARKS.into_iter().any(has) {
            continue;
        }
        let refuse = |file: &Path, why| listing.refused.push((root.name_of(file), why));
        let rules = rules.below(&folder, has, refuse);
        for (entry, name) in entries.iter().zip(&names) {
            let (Ok(kind), path) = (entry.file_type(), entry.path()) else { continue };
            if rules.ignore(&path, kind.is_dir()) {
                continue;
            }
            if kind.is_dir() {
                let name = name.to_string_lossy();
                let is_aside = is_aside || has_no_tests(&name, &root.name_of(&folder));
                waiting
                    .extend((!belongs_to_a_tool(&name)).then(|| (path, rules.clone(), is_aside)));
            } else if kind.is_file() || kind.is_symlink() {
                let is_own = kind.is_file() && !is_aside;
                let list = if is_own { &mut listing.files } else { &mut listing.others };
                list.extend(entry.metadata().map(|metadata| FoundSource::new(path, &metadata)));
            }
        }
        let metadata = fs::metadata(&folder);
        listing.folders.extend(metadata.map(|metadata| FoundSource::new(folder, &metadata)));
    }
    listing
}

impl Listing {
    /// The names of the files in which tests may be defined, without those that are data for tests.
    pub fn own_files(&self, root: &Root) -> Vec<FilePath> {
        let is_data = |path: &Path| {
            let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != root.path());
            folders.any(names::is_test_data_folder)
        };
        let own = self.files.iter().filter(|source| !is_data(&source.path));
        let mut names: Vec<FilePath> = own.map(|source| root.name_of(&source.path)).collect();
        names.sort();
        names
    }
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
