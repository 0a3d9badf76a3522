//! The team's history, as the files that `sync` keeps in a git ref. This module knows nothing of git.
//!
//! Each file is an item that is named by a hash of its content and never changes, so two histories are
//! merged by taking the files of both. `docs/reference/formats.md` describes them.

mod forgetting;
mod history;
mod items;
mod pack;
mod rewrite;
mod unpack;

pub use history::{ListedItem, ReadItems, TeamHistory};
pub use items::{DETAILS_FOLDER, Item, MAX_ITEM_BYTES};
pub use pack::PackedItems;
pub use unpack::{Pull, Pulled};
