//! What a workspace has that a task could use: its runners, and a remote.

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

/// Whether there is one that `sync` would ask. Only `sync` can say whether it has a history.
pub fn has_remote(root: &Root) -> bool {
    let repository = Repository::around(root);
    repository.exists() && repository.config().has_origin()
}
