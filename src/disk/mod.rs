//! The file system: finding, reading and watching files. It judges nothing that is in them.

mod checkout;
mod discover;
mod files;
mod git;
mod ignoring;
mod leftovers;
mod listing;
mod names;
mod outputs;
mod packages;
mod root;
mod stamp;
mod tree;
mod unpack;
mod watch;

pub use discover::{FolderKind, FoundReport, find_reports, reports_at, reports_in, split_glob};
pub use files::{decode_text, read_up_to, write_all_or_none};
pub use git::{CheckedOut, Repository};
pub use leftovers::{ChangedFiles, Handling, Leftovers};
pub use listing::{ListedFile, Listing};
pub use names::{GIT_INFO, TESTNG_JUNIT, affected_by};
pub use packages::Packages;
pub use root::{Root, canonical, outermost, real_path, take_within};
pub use stamp::Stamp;
pub use tree::{RunTimes, Tree, written_during};
pub use unpack::{Hasher, SNIFF_BYTES, read_reports, read_unpacked};
pub use watch::{WatchList, Watcher, WatcherHandle};

use files::{open, read_if_there};
