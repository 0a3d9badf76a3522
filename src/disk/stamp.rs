//! Tells from a file's metadata whether it has changed.

use std::fs::{self, Metadata};
use std::path::Path;
use std::time::SystemTime;

use jiff::{SignedDuration, Timestamp};

use crate::model::CLOCK_LAG;

/// A file's size and times, by which a change can be noticed without reading the file.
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
    pub(super) fn of(metadata: &Metadata) -> Self {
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
    pub fn matches_file(&self, path: &Path) -> bool {
        fs::metadata(path).is_ok_and(|metadata| self.is_like(&Self::of(&metadata)))
    }

    pub(super) fn is_like(&self, other: &Self) -> bool {
        (self.length, self.modified, self.change_mark)
            == (other.length, other.modified, other.change_mark)
    }
}
