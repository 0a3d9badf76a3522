//! Undoes the changes that tests make to the workspace's files, so that each experiment starts from
//! the same files.
//!
//! A file that must be removed or restored is moved to a folder next to the history, since a person
//! may have written it while the tests ran. That folder keeps every distinct version of a file: the
//! first under the file's own name, and later ones as `name.~2~`, `name.~3~` and so on.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{fs, io};

use jiff::Timestamp;

use super::{Listing, Root, Stamp, names};
use crate::model::{FilePath, STORE_FOLDER};
use crate::source::Language;

/// The most files and folders to watch. All of them are checked after each run.
const MAX_ENTRIES: usize = 100_000;

/// Files are copied into memory beforehand, so that they can be put back. These are the limits for
/// one copy and for all copies together.
const MAX_COPY_BYTES: u64 = 1024 * 1024;
const MAX_COPIED_BYTES: u64 = 64 * 1024 * 1024;

pub struct Leftovers {
    root: Root,
    /// The files and folders as they were before the run, or `None` if there are too many to watch.
    entries: Option<Entries>,
    copies: BTreeMap<PathBuf, (Vec<u8>, fs::Permissions)>,
    pub changes: ChangedFiles,
}

/// Each file with its stamp, and each folder with `None`.
type Entries = BTreeMap<PathBuf, Option<Stamp>>;

#[derive(Clone, Default)]
pub struct ChangedFiles {
    pub files: BTreeMap<FilePath, Handling>,
    /// The folder that holds the tests' versions of the files, relative to the workspace's root.
    pub kept_in: String,
    pub is_unwatched: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Handling {
    /// The file was new, and has been moved out of the way.
    MovedAway,
    PutBack,
    /// The file is a source, or there was no copy to restore it from.
    LeftChanged,
}

impl Leftovers {
    pub fn watch(root: &Root) -> Self {
        // A file that git ignores may be a database that is in use, so an existing one is never replaced.
        let (mut copies, mut room) = (BTreeMap::new(), MAX_COPIED_BYTES);
        for file in Listing::of(root).files.into_values() {
            let fits = file.stamp.length <= MAX_COPY_BYTES.min(room);
            if fits && !is_source_or_docs(&file.path) && !file.path.is_symlink() {
                room -= file.stamp.length;
                let permissions = fs::metadata(&file.path).map(|metadata| metadata.permissions());
                let copy = fs::read(&file.path).ok().zip(permissions.ok());
                copies.extend(copy.map(|copy| (file.path, copy)));
            }
        }
        let (entries, time) = (entries(root), Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ"));
        let changes = ChangedFiles {
            kept_in: format!("{STORE_FOLDER}/left-by-tests/{time}"),
            is_unwatched: entries.is_none(),
            ..ChangedFiles::default()
        };
        Self { root: root.clone(), entries, copies, changes }
    }

    pub fn restore(&mut self) {
        let Some((before, now)) =
            self.entries.take().and_then(|it| Some((it, entries(&self.root)?)))
        else {
            return self.changes.is_unwatched = true;
        };
        let is_same = |path: &PathBuf| match (before.get(path), now.get(path)) {
            (Some(Some(before)), Some(Some(now))) => before.is_like(now),
            (before, now) => matches!((before, now), (Some(None), Some(None))),
        };
        // In reverse order, a folder comes after its contents, so it is empty by the time it is
        // removed.
        let gone = before.keys().filter(|&path| !now.contains_key(path));
        let changed = Vec::from_iter(now.keys().rev().chain(gone).filter(|path| !is_same(path)));
        for &path in &changed {
            let handling = match (before.get(path), now.get(path)) {
                // A new folder that is not empty holds a file that was left in place. That file is
                // reported, so the folder need not be.
                (None, Some(None)) => fs::remove_dir(path).map(|()| None).or(Ok(None)),
                (Some(None), _) => fs::create_dir_all(path).map(|()| None),
                (None, _) if is_source_or_docs(path) => Ok(Some(Handling::LeftChanged)),
                (None, _) => self.move_away(path).map(|()| Some(Handling::MovedAway)),
                (Some(Some(stamp)), _) => self.put_back(path, stamp).map(Some),
            };
            let handling = handling.unwrap_or(Some(Handling::LeftChanged));
            self.changes.files.extend(handling.map(|it| (self.root.name_of(path), it)));
        }
        self.entries = if changed.is_empty() { Some(before) } else { entries(&self.root) };
    }

    /// Moves a file to the folder of kept files. It never overwrites a different version, because
    /// that one may be a person's edit.
    fn move_away(&self, path: &Path) -> io::Result<()> {
        let folder = self.root.join(&self.changes.kept_in);
        let kept = folder.join(path.strip_prefix(self.root.path()).map_err(io::Error::other)?);
        fs::create_dir_all(kept.parent().unwrap_or(&folder))?;
        fs::write(folder.with_file_name(".gitignore"), "*\n")?;
        let (mut target, mut version) = (kept.clone(), 1);
        while target.symlink_metadata().is_ok()
            && !have_same_content(path, &target).unwrap_or(false)
        {
            version += 1;
            target.clone_from(&kept);
            target.as_mut_os_string().push(format!(".~{version}~"));
        }
        fs::rename(path, target)
    }

    /// Restores a file from its copy. Its modification time and permissions are restored too, or
    /// the next run would seem to have run different code.
    fn put_back(&self, path: &Path, stamp: &Stamp) -> io::Result<Handling> {
        let Some((bytes, permissions)) = self.copies.get(path) else {
            return Ok(Handling::LeftChanged);
        };
        // A broken link must be moved away too, or the copy would be written to its target.
        if path.symlink_metadata().is_ok() {
            self.move_away(path)?;
        }
        fs::create_dir_all(path.parent().unwrap_or(path))?;
        fs::write(path, bytes)?;
        let modified = SystemTime::try_from(stamp.modified).map_err(io::Error::other)?;
        fs::File::options().write(true).open(path)?.set_modified(modified)?;
        fs::set_permissions(path, permissions.clone())?;
        Ok(Handling::PutBack)
    }
}

/// Whether two files have the same bytes, or two links have the same target.
fn have_same_content(a: &Path, b: &Path) -> io::Result<bool> {
    let (of_a, of_b) = (a.symlink_metadata()?, b.symlink_metadata()?);
    if !of_a.is_file() || !of_b.is_file() {
        return Ok(fs::read_link(a)? == fs::read_link(b)?);
    }
    if of_a.len() != of_b.len() {
        return Ok(false);
    }
    let (mut a, mut b) = (BufReader::new(fs::File::open(a)?), BufReader::new(fs::File::open(b)?));
    loop {
        let (from_a, from_b) = (a.fill_buf()?, b.fill_buf()?);
        let length = from_a.len().min(from_b.len());
        if length == 0 || from_a[..length] != from_b[..length] {
            return Ok(from_a.is_empty() && from_b.is_empty());
        }
        a.consume(length);
        b.consume(length);
    }
}

/// Lists the workspace's files and folders, or returns `None` if there are too many. It includes
/// those that git ignores, but not the caches and output of runners and compilers.
fn entries(root: &Root) -> Option<Entries> {
    let is_watched = |entry: &ignore::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        if !entry.file_type().is_some_and(|it| it.is_dir()) {
            return !names::is_by_product(&name) && !belongs_to_a_tool(&name);
        }
        let is_marked = || names::CACHE_MARKS.iter().any(|mark| entry.path().join(mark).exists());
        !(names::is_dependency_folder(&name)
            || names::is_cache_folder(&name)
            || names::is_build_folder(&name)
            || is_marked())
    };
    let mut walk = ignore::WalkBuilder::new(root.path());
    let found = walk.standard_filters(false).filter_entry(is_watched).build().flatten();
    let entry = |entry: ignore::DirEntry| {
        let metadata = entry.metadata().ok()?;
        let is_file = metadata.is_file() || metadata.is_symlink();
        (is_file || metadata.is_dir())
            .then(|| (entry.into_path(), is_file.then(|| Stamp::of(&metadata))))
    };
    Some(Entries::from_iter(found.filter_map(entry).take(MAX_ENTRIES + 1)))
        .filter(|all| all.len() <= MAX_ENTRIES)
}

/// A change to such a file is most likely an edit, which must stay where it is.
fn is_source_or_docs(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Language::of(&name).is_some() || name.ends_with(".md") || names::is_package_file(&name)
}

/// Taking away SQLite's log would damage a database that another program has open.
fn belongs_to_a_tool(name: &str) -> bool {
    ["-wal", "-shm", "-journal"].iter().any(|ending| name.ends_with(ending))
        || ["Cargo.lock", "Gemfile.lock", "go.sum", "uv.lock"].contains(&name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_tests_leave_is_undone_and_kept_and_what_people_write_stays() {
        let folder = tempfile::tempdir().unwrap();
        let root = Root::open(folder.path()).unwrap();
        let write = |name: &str, text: &str| {
            fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
            fs::write(root.join(name), text).unwrap();
        };
        let read = |name: &str| fs::read_to_string(root.join(name)).ok();
        write(".gitignore", "*.db");
        for name in ["data/rates.csv", "data/gone.csv", "cart.py", "live.db"] {
            write(name, "before");
        }

        let mut leftovers = Leftovers::watch(&root);
        let written =
            ["data/rates.csv", "cart.py", "live.db", "live.db-wal", "out/a/new.db", "new.py"];
        written.iter().for_each(|name| write(name, "afterwards"));
        fs::remove_file(root.join("data/gone.csv")).unwrap();
        leftovers.restore();

        let kept = |name: &str| read(&format!("{}/{name}", leftovers.changes.kept_in));
        assert_eq!(
            [read("data/rates.csv"), read("data/gone.csv")].map(Option::unwrap),
            ["before"; 2]
        );
        assert_eq!(
            [kept("data/rates.csv"), kept("out/a/new.db")].map(Option::unwrap),
            ["afterwards"; 2]
        );
        assert!(!root.join("out").exists());
        for name in ["cart.py", "live.db", "live.db-wal", "new.py"] {
            assert_eq!(read(name).unwrap(), "afterwards");
        }
        let named = Vec::from_iter(leftovers.changes.files.keys().map(|name| &**name));
        assert_eq!(
            named,
            ["cart.py", "data/gone.csv", "data/rates.csv", "live.db", "new.py", "out/a/new.db"]
        );
    }

    #[cfg(unix)]
    #[test]
    fn a_file_that_was_deleted_or_replaced_by_a_link_comes_back_as_it_was() {
        use std::os::unix::fs::{PermissionsExt, symlink};

        let folder = tempfile::tempdir().unwrap();
        let root = Root::open(folder.path()).unwrap();
        let files = ["deleted.sh", "linked.sh"].map(|name| root.join(name));
        for path in &files {
            fs::write(path, "before").unwrap();
            fs::set_permissions(path, fs::Permissions::from_mode(0o700)).unwrap();
        }
        let mut leftovers = Leftovers::watch(&root);
        files.iter().for_each(|path| fs::remove_file(path).unwrap());
        symlink("elsewhere", &files[1]).unwrap();
        leftovers.restore();

        for path in &files {
            assert_eq!(fs::read_to_string(path).unwrap(), "before");
            assert_eq!(path.symlink_metadata().unwrap().permissions().mode() & 0o777, 0o700);
        }
        assert!(!root.join("elsewhere").exists());
    }

    #[test]
    fn each_distinct_version_of_a_file_is_kept_once() {
        let folder = tempfile::tempdir().unwrap();
        let root = Root::open(folder.path()).unwrap();
        let mut leftovers = Leftovers::watch(&root);
        for text in ["edit", "test", "edit", "test", "longer"] {
            fs::write(root.join("notes.txt"), text).unwrap();
            leftovers.restore();
            assert!(!root.join("notes.txt").exists());
        }

        let kept = root.join(&leftovers.changes.kept_in);
        let read = |name| fs::read_to_string(kept.join(name)).unwrap();
        assert_eq!(
            ["notes.txt", "notes.txt.~2~", "notes.txt.~3~"].map(read),
            ["edit", "test", "longer"]
        );
        assert_eq!(fs::read_dir(&kept).unwrap().count(), 3);
    }
}
