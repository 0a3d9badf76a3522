//! The file system: finding, reading and watching files. It judges nothing that is in them.

mod checkout;
mod discover;
mod git;
mod ignoring;
mod leftovers;
mod listing;
mod names;
mod outputs;
mod packages;
mod root;
mod tree;
mod unpack;
mod watch;

use std::fs::{self, File, Metadata};
use std::io::{self, Read, Write};
use std::path::Path;
use std::time::SystemTime;

use jiff::{SignedDuration, Timestamp};

pub use discover::{FolderKind, FoundReport, find_reports, reports_at, reports_in, split_glob};
pub use git::{CheckedOut, Repository};
pub use leftovers::{ChangedFiles, Handling, Leftovers};
pub use listing::{ListedFile, Listing};
pub use names::{GIT_INFO, TESTNG_JUNIT, affected_by};
pub use packages::Packages;
pub use root::{Root, canonical, outermost, real_path, take_within};
pub use tree::{Moments, Tree, written_during};
pub use unpack::{GLANCE_BYTES, Hasher, read_reports, read_unpacked};
pub use watch::{Wake, WatchList, Watcher};

use crate::model::CLOCK_LAG;

/// Tells whether a file has changed, without reading it.
#[derive(Clone, Copy, Debug)]
pub struct Stamp {
    pub length: u64,
    pub modified: Timestamp,
    /// The inode and its change time. They reveal a write that kept the modification time, as `cp
    /// -p` does.
    change_mark: (u64, i64, i64),
    /// Whether the file was written so lately that another write could leave the same stamp.
    pub is_racy: bool,
}

impl Stamp {
    fn of(metadata: &Metadata) -> Self {
        /// FAT keeps only even seconds.
        const COARSE_TICK: SignedDuration = SignedDuration::from_secs(2);
        let modified = metadata.modified().unwrap_or(SystemTime::UNIX_EPOCH);
        #[cfg(unix)]
        let change_mark = {
            use std::os::unix::fs::MetadataExt;
            (metadata.ino(), metadata.ctime(), metadata.ctime_nsec())
        };
        // A copy keeps the modification time of its original, but has a new creation time.
        #[cfg(not(unix))]
        let change_mark = {
            let latest = metadata.created().map_or(modified, |created| created.max(modified));
            let latest = Timestamp::try_from(latest).unwrap_or_default();
            (0, latest.as_second(), latest.subsec_nanosecond().into())
        };
        let time = Timestamp::try_from(modified).unwrap_or_default();
        let tick = if time.subsec_nanosecond() == 0 { COARSE_TICK } else { CLOCK_LAG };
        Self {
            length: metadata.len(),
            modified: time,
            change_mark,
            is_racy: modified.elapsed().is_ok_and(|age| age < tick.unsigned_abs()),
        }
    }

    /// When the file's content arrived at this path. Unlike the modification time, this is not
    /// preserved by a copy and cannot be set by hand.
    pub fn arrived(&self) -> Timestamp {
        let (_, seconds, nanoseconds) = self.change_mark;
        Timestamp::new(seconds, nanoseconds as i32)
            .ok()
            .filter(|_| seconds > 0)
            .unwrap_or(self.modified)
    }

    /// A hash that stands in for the file's content, or `None` if the file may still be changing.
    pub fn digest(&self) -> Option<u128> {
        let facts =
            format!("{} {} {:?}", self.length, self.modified.as_nanosecond(), self.change_mark);
        (!self.is_racy).then(|| xxhash_rust::xxh3::xxh3_128(facts.as_bytes()))
    }

    /// Whether what was read under the `earlier` stamp is still what the file holds.
    pub fn is_unchanged_since(&self, earlier: &Self) -> bool {
        !earlier.is_racy && self.is_like(earlier)
    }

    /// Whether the file at `path` still has this stamp.
    pub fn is_on(&self, path: &Path) -> bool {
        fs::metadata(path).is_ok_and(|metadata| self.is_like(&Self::of(&metadata)))
    }

    fn is_like(&self, other: &Self) -> bool {
        (self.length, self.modified, self.change_mark)
            == (other.length, other.modified, other.change_mark)
    }
}

/// Opening a named pipe would wait for ever, so only regular files are opened.
fn open(path: &Path) -> io::Result<File> {
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    File::open(path)
}

/// Reads at most `limit + 1` bytes, so that the caller can tell when the file is too large.
pub fn read_up_to(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    open(path)?.take(limit + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads a file, or returns `None` if it does not exist. The error says why it cannot be used.
fn read_if_there(path: &Path, limit: u64) -> Result<Option<Vec<u8>>, String> {
    use io::ErrorKind::{NotADirectory, NotFound};
    match read_up_to(path, limit) {
        Ok(bytes) if bytes.len() as u64 > limit => {
            Err(format!("it is larger than the limit of {limit} bytes"))
        }
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if matches!(error.kind(), NotFound | NotADirectory) => Ok(None),
        // Users point git at `/dev/null` to turn a configuration or ignore file off.
        Err(_) if path == Path::new("/dev/null") => Ok(None),
        Err(error) => Err(error.to_string()),
    }
}

/// Text as an editor would show it, without a byte order mark.
pub fn decode_text(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}

/// Replaces each file atomically. All contents go to temporary files first, so no file is replaced
/// if one of them cannot be written.
pub fn write_all_or_none(files: &[(std::path::PathBuf, impl AsRef<[u8]>)]) -> io::Result<()> {
    let named = |path: &Path, error: io::Error| {
        io::Error::new(error.kind(), format!("{}: {error}", path.display()))
    };
    let prepare = |path: &Path, bytes: &[u8]| {
        if path.is_dir() {
            return Err(io::Error::other("a folder has this name"));
        }
        let folder = path.parent().unwrap_or(Path::new("."));
        fs::create_dir_all(folder)?;
        #[cfg_attr(not(unix), expect(unused_mut))]
        let mut builder = tempfile::Builder::new();
        // Let the umask decide, as for any new file. By default, a temporary file is private to its
        // owner.
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut file = builder.tempfile_in(folder)?;
        if let Ok(replaced) = fs::metadata(path) {
            file.as_file().set_permissions(replaced.permissions())?;
        }
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        Ok(file)
    };
    let mut prepared = Vec::new();
    for (path, content) in files {
        prepared.push((path, prepare(path, content.as_ref()).map_err(|error| named(path, error))?));
    }
    for (path, file) in prepared {
        file.persist(path).map_err(|failure| named(path, failure.error))?;
    }
    Ok(())
}
