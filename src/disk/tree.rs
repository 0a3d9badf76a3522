//! The state of the working tree, which tells whether two runs made here ran the same code.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use xxhash_rust::xxh3::xxh3_128;

use super::{FoundSource, Listing, Root, names};
use crate::source::Language;

/// A runner may tidy up for this long after it has written its report.
const AFTERMATH: SignedDuration = SignedDuration::from_secs(2);

/// Of all the files that may be code, or data that tests read.
#[derive(Default)]
pub struct Tree {
    /// Of their paths, sizes and times.
    hash: u128,
    latest_edit: Timestamp,
    /// When a file was last deleted or renamed, or anything else happened to a folder.
    latest_folder_change: Timestamp,
}

impl Tree {
    /// `ours` are the reports and the register.
    pub fn of(root: &Root, listing: &Listing, ours: &HashSet<PathBuf>) -> Self {
        let report_folders: HashSet<&Path> =
            (ours.iter().flat_map(|path| path.ancestors().skip(1)))
                .filter(|folder| {
                    *folder != root.path()
                        && folder.starts_with(root.path())
                        && names::is_report_folder(&name_of(folder))
                })
                .collect();
        let package_files =
            listing.files.iter().filter(|file| names::is_package_file(&name_of(&file.path)));
        let packages: HashSet<&Path> =
            package_files.filter_map(|file| file.path.parent()).chain([root.path()]).collect();
        let is_output = |path: &Path| {
            path.ancestors().take_while(|folder| *folder != root.path()).any(|folder| {
                let is_in_package =
                    || folder.parent().is_some_and(|above| packages.contains(above));
                report_folders.contains(folder)
                    || (names::is_build_folder(&name_of(folder)) && is_in_package())
            })
        };

        let (mut tree, now) = (Self::default(), Timestamp::now());
        for FoundSource { path, stamp } in &listing.files {
            let name = name_of(path);
            // A project may keep code in a folder named `build`, and an edit must never go unseen.
            let is_made = || Language::of(&name).is_none() && path.parent().is_some_and(is_output);
            if names::is_by_product(&name) || ours.contains(path) || is_made() {
                continue;
            }
            let facts = format!(
                "{} {} {}",
                root.name_of(path),
                stamp.length,
                stamp.modified.as_nanosecond()
            );
            // Folders are listed in no fixed order.
            tree.hash ^= xxh3_128(facts.as_bytes());
            if stamp.modified <= now {
                tree.latest_edit = tree.latest_edit.max(stamp.modified);
            }
        }
        let folders = listing
            .folders
            .iter()
            .filter(|folder| folder.stamp.modified <= now && !is_output(&folder.path));
        tree.latest_folder_change =
            folders.map(|folder| folder.stamp.modified).max().unwrap_or_default();
        tree
    }

    /// The hash, unless the tree may have changed since a run `began` whose report `arrived` then.
    pub fn as_it_was(&self, began: Timestamp, arrived: Timestamp) -> Option<u128> {
        let is_same = self.latest_edit <= began
            && self.latest_folder_change.duration_since(arrived) <= AFTERMATH;
        is_same.then_some(self.hash)
    }
}

fn name_of(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}
