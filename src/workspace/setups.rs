//! Finds what the editor's tasks depend on: the workspace's test runners, and its git remote.

use crate::disk::{self, Listing, Repository, Root};
use crate::runners::{self, Setup};
use crate::source::MAX_SOURCE_BYTES;

pub fn find_runners(root: &Root, listing: &Listing) -> Vec<Setup> {
    let read = |path: &str| {
        let path = Some(root.join(path)).filter(|path| root.holds(path))?;
        disk::read_up_to(&path, MAX_SOURCE_BYTES).ok().map(|bytes| disk::decode_text(&bytes))
    };
    runners::detect(&listing.own_files(), &read)
}

/// Whether the repository has the remote `origin`, which `sync` uses by default. Only `sync` can
/// find out whether that has a history.
///
/// It reads git's configuration on each call, because no watcher reports a `git remote add`.
pub fn has_remote(root: &Root) -> bool {
    let repository = Repository::around(root);
    repository.exists() && repository.config().has_origin()
}
