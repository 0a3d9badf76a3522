//! A workspace's own files: what git tracks and what no ignore file rules out, without caches,
//! installed dependencies and nested worktrees.

use std::collections::BTreeMap;
use std::fs::{self, DirEntry, Metadata};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::checkout::Checkout;
use super::git::is_nested_worktree;
use super::ignoring::{IgnoreRules, Ignored};
use super::outputs::{FileRole, FolderRole};
use super::root::{Root, take_within};
use super::{Stamp, names};
use crate::model::FilePath;

/// The workspace is listed once, and then kept current by listing the changed paths again.
///
/// Links are never followed.
#[derive(Default)]
pub struct Listing {
    pub files: BTreeMap<FilePath, ListedFile>,
    pub folders: BTreeMap<FilePath, ListedFolder>,
    /// Ignore files and files of git's that were not used, each with the reason.
    pub refused: BTreeMap<FilePath, String>,
    /// One for the root, and one for each repository in it.
    checkouts: BTreeMap<FilePath, Checkout>,
}

pub struct ListedFile {
    pub path: PathBuf,
    pub stamp: Stamp,
    /// A hash of the file's name, size, modification time and mode.
    pub(super) hash: u128,
    pub(super) role: FileRole,
    /// False for links, and for files in hidden folders or in vendored copies of other projects.
    pub may_define_tests: bool,
    pub is_tracked: bool,
}

#[derive(Clone, Default)]
pub struct ListedFolder {
    pub(super) modified: Timestamp,
    pub(super) role: FolderRole,
    rules: IgnoreRules,
    /// The key in `checkouts` of the repository that this folder belongs to.
    checkout: FilePath,
    has_no_tests: bool,
}

struct AdmittedEntry {
    path: PathBuf,
    name: FilePath,
    /// A folder counts as tracked if any file in it is tracked.
    is_tracked: bool,
    is_ignored: bool,
}

impl Listing {
    pub fn of(root: &Root) -> Self {
        let mut listing = Self::default();
        listing.refresh(root, root.path());
        listing
    }

    /// Lists `path` and everything below it again. Returns the files that were there before, and
    /// those that are there now.
    pub fn refresh(&mut self, root: &Root, path: &Path) -> Vec<FilePath> {
        let name = root.name_of(path);
        let mut names: Vec<FilePath> =
            take_within(&mut self.files, &name).map(|(name, _)| name).collect();
        take_within(&mut self.folders, &name).for_each(drop);
        take_within(&mut self.refused, &name).for_each(drop);
        let earlier: BTreeMap<_, _> = take_within(&mut self.checkouts, &name).collect();

        let mut waiting = Vec::new();
        if name.is_empty() {
            waiting.push((path.to_owned(), ListedFolder::default()));
        } else if let Some(above) = path.parent()
            && let Some(folder) = self.folders.get_mut(&root.name_of(above))
        {
            folder.modified = modified(above);
            let folder = folder.clone();
            if let Ok(metadata) = path.symlink_metadata()
                && let Some(entry) = self.admit(root, &folder, path.to_owned(), metadata.is_dir())
            {
                self.add(&folder, entry, &metadata, &mut waiting, &mut names);
            }
        }
        while let Some((path, mut folder)) = waiting.pop() {
            let Ok(entries) = fs::read_dir(&path) else { continue };
            let entries: Vec<DirEntry> = entries.flatten().collect();
            let inside: Vec<_> = entries.iter().map(DirEntry::file_name).collect();
            let has = |wanted: &str| inside.iter().any(|name| name == wanted);
            let (name, is_repository) = (root.name_of(&path), has(".git"));
            let is_foreign = || {
                names::CACHE_MARKS.into_iter().any(has)
                    || (is_repository && is_nested_worktree(&path))
            };
            if !name.is_empty() && is_foreign() {
                continue;
            }
            let refuse = &mut |file: &Path, why| drop(self.refused.insert(root.name_of(file), why));
            if (name.is_empty() || is_repository)
                && let Ok(top) = Root::open(&path)
            {
                let checkout = Checkout::read(top, earlier.get(&name), refuse);
                folder.rules.enter_checkout(&path, &checkout.rules, refuse);
                folder.checkout = name.clone();
                self.checkouts.insert(name.clone(), checkout);
            }
            folder.rules.add_files_of(&path, has, refuse);
            let has_package_file =
                inside.iter().any(|name| names::is_package_file(&name.to_string_lossy()));
            folder.role.is_package =
                path == root.path() || (has_package_file && !folder.has_no_tests);
            folder.modified = modified(&path);
            for entry in entries {
                let is_folder = entry.file_type().is_ok_and(|it| it.is_dir());
                if let Some(admitted) = self.admit(root, &folder, entry.path(), is_folder)
                    && let Ok(metadata) = entry.metadata()
                {
                    self.add(&folder, admitted, &metadata, &mut waiting, &mut names);
                }
            }
            self.folders.insert(name, folder);
        }
        names
    }

    /// The paths to list again because git's index or the inherited ignore rules have changed. No
    /// file event in the workspace reports such a change.
    pub fn changed_in_git(&mut self, root: &Root) -> Vec<PathBuf> {
        let changed: Vec<_> = self.checkouts.values_mut().flat_map(Checkout::refresh).collect();
        let is_listed = |path: &Path| self.folders.contains_key(&root.name_of(path));
        // A file that has become tracked may lie deep in a folder that was left out.
        let in_listed_folder = |path: PathBuf| {
            let mut upward = path.ancestors();
            upward
                .find(|it| *it == root.path() || it.parent().is_some_and(is_listed))
                .map(PathBuf::from)
        };
        changed.into_iter().filter_map(in_listed_folder).collect()
    }

    /// Whether an edit to the code that wrote `report` would be seen. It would not in a package or
    /// a checkout that is left out, such as an ignored copy of the project.
    pub fn has_code_of(&self, root: &Root, report: &Path, package: &str) -> bool {
        let above = report.ancestors().skip(1).filter(|folder| folder.starts_with(root.path()));
        let mut left_out = above.take_while(|it| !self.folders.contains_key(&root.name_of(it)));
        self.folders.contains_key(package.trim_end_matches('/'))
            && !left_out.any(|folder| folder.join(".git").exists())
    }

    /// Returns the entry at `path` in the folder `above`, unless it is ignored.
    fn admit(
        &self,
        root: &Root,
        above: &ListedFolder,
        path: PathBuf,
        is_folder: bool,
    ) -> Option<AdmittedEntry> {
        let (name, ignored) = (root.name_of(&path), above.rules.ignore(&path, is_folder));
        let in_checkout = name.strip_prefix(&*above.checkout)?.trim_start_matches('/');
        let is_tracked =
            self.checkouts.get(&above.checkout).is_some_and(|Checkout { tracked, .. }| {
                tracked.has(in_checkout) || (is_folder && tracked.has_any_in(in_checkout))
            });
        let is_ignored = ignored != Ignored::No;
        (!is_ignored || (ignored == Ignored::UnlessTracked && is_tracked))
            .then_some(AdmittedEntry { path, name, is_tracked, is_ignored })
    }

    fn add(
        &mut self,
        above: &ListedFolder,
        AdmittedEntry { path, name, is_tracked, is_ignored }: AdmittedEntry,
        metadata: &Metadata,
        waiting: &mut Vec<(PathBuf, ListedFolder)>,
        names: &mut Vec<FilePath>,
    ) {
        let (folders, own) = name.rsplit_once('/').unwrap_or(("", &name));
        if metadata.is_dir() && !belongs_to_a_tool(own) {
            let role = above.role.of_folder(&path, &name);
            let has_no_tests = above.has_no_tests || has_no_tests(own, folders);
            let mut folder = ListedFolder { role, has_no_tests, ..above.clone() };
            if is_ignored {
                folder.rules.enter_ignored_folder();
            }
            waiting.push((path, folder));
        } else if metadata.is_file() || metadata.is_symlink() {
            #[cfg(unix)]
            let mode = std::os::unix::fs::MetadataExt::mode(metadata);
            #[cfg(not(unix))]
            let mode = 0;
            let (stamp, role) = (Stamp::of(metadata), above.role.of_file(own, is_tracked));
            let facts =
                format!("{name} {} {} {mode}", stamp.length, stamp.modified.as_nanosecond());
            let hash = xxhash_rust::xxh3::xxh3_128(facts.as_bytes());
            let may_define_tests = metadata.is_file() && !above.has_no_tests;
            names.push(name.clone());
            let file = ListedFile { path, stamp, hash, role, may_define_tests, is_tracked };
            self.files.insert(name, file);
        }
    }

    /// Whether a file or folder at `path`, which need not exist, would be ignored by the rules of `folder`.
    pub fn would_ignore(&self, root: &Root, folder: &str, path: &str) -> bool {
        let Some(ListedFolder { rules, .. }) = self.folders.get(folder.trim_end_matches('/'))
        else {
            return false;
        };
        let (top, file) = (root.join(folder), root.join(folder).join(path));
        // A rule for `*.xml` is as good as one for their folder.
        let file = if path.ends_with('/') { file.join("junit.xml") } else { file };
        let mut parts = file.ancestors().take_while(|&part| part != top);
        parts.any(|part| rules.ignore(part, part != file) != Ignored::No)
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
    // A `vendor` folder that is not ignored is committed, so its files may be edited.
    (names::is_dependency_folder(folder) && folder != "vendor") || names::is_cache_folder(folder)
}

/// Whether a folder is hidden or vendored, and so has none of the project's tests. `above` is the
/// path of its parent, relative to the root.
fn has_no_tests(folder: &str, above: &str) -> bool {
    // A package of Java or Kotlin may be named `vendor`.
    let is_package = || {
        let mut above = Path::new(above).ancestors();
        above.any(|above| above.ends_with("test/java") || above.ends_with("test/kotlin"))
    };
    folder.starts_with('.') || (folder == "vendor" && !is_package())
}
