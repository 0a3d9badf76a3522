//! Reads git's index to find out which files are tracked.

use std::collections::BTreeSet;
use std::ops::Bound;
use std::path::Path;
use std::time::SystemTime;

use gix_hash::Kind;
use gix_index::{State, decode};

use crate::disk::read_if_there;

const MAX_INDEX_BYTES: u64 = 256 * 1024 * 1024;
const DAMAGED: &str = "it is damaged, so tracked files cannot be told from ignored ones";

/// The tracked paths below one folder of a working tree. A submodule counts as one path.
#[derive(Default)]
pub struct TrackedFiles(BTreeSet<Box<str>>);

impl TrackedFiles {
    /// `folder` is a path from the top of the working tree, and empty for the top itself.
    pub fn read(index: &Path, hash: Kind, folder: &str) -> Result<Self, String> {
        let Some(own) = parse(index, hash)? else { return Ok(Self::default()) };
        let mut indexes = vec![own];
        // With `core.splitIndex`, the index has only what differs from a second file.
        if let Some(link) = indexes[0].link().filter(|it| !it.shared_index_checksum.is_null()) {
            let path = index.with_file_name(format!("sharedindex.{}", link.shared_index_checksum));
            let mut shared = parse(&path, hash)?.ok_or(DAMAGED)?;
            let mut is_deleted = vec![false; shared.entries().len()];
            if let Some(bitmaps) = &link.bitmaps {
                let mark = |at: usize| is_deleted.get_mut(at).map(|entry| *entry = true);
                bitmaps.delete.for_each_set_bit(mark).ok_or(DAMAGED)?;
            }
            shared.remove_entries(|at, _, _| is_deleted[at]);
            indexes.push(shared);
        }
        let start = if folder.is_empty() { String::new() } else { format!("{folder}/") };
        let paths = indexes.iter().flat_map(|all| all.entries().iter().map(|one| one.path(all)));
        let below = paths.filter_map(|path| path.strip_prefix(start.as_bytes()));
        let named = below.filter(|path| !path.is_empty());
        Ok(Self(named.map(|path| String::from_utf8_lossy(path).into()).collect()))
    }

    pub fn has(&self, path: &str) -> bool {
        self.0.contains(path)
    }

    pub fn has_any_in(&self, folder: &str) -> bool {
        let start = format!("{folder}/");
        let mut from = self.0.range::<str, _>((Bound::Included(&*start), Bound::Unbounded));
        from.next().is_some_and(|path| path.starts_with(&start))
    }

    /// The paths that only one of the two sets has.
    pub fn difference<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a str> {
        self.0.symmetric_difference(&other.0).map(|path| &**path)
    }
}

fn parse(path: &Path, hash: Kind) -> Result<Option<State>, String> {
    let Some(bytes) = read_if_there(path, MAX_INDEX_BYTES)? else { return Ok(None) };
    let options = decode::Options {
        thread_limit: Some(1),
        alloc_limit_bytes: Some(2 * MAX_INDEX_BYTES as usize),
        ..decode::Options::default()
    };
    let parsed = State::from_bytes(&bytes, SystemTime::UNIX_EPOCH.into(), hash, options);
    Ok(Some(parsed.map_err(|_| DAMAGED)?.0))
}
