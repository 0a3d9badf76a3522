//! The state of the working tree, which tells whether two local runs ran the same code.

use foldhash::HashMap;
use jiff::{SignedDuration, Timestamp};

use super::listing::{ListedFile, Listing};
use super::names;
use super::outputs::FileRole;
use crate::model::FilePath;
use crate::source::Language;

/// A runner may tidy up for this long after it has written its report.
const CLEANUP_TIME: SignedDuration = SignedDuration::from_secs(2);

/// A summary of all the files that may be code, or data that tests read.
#[derive(Default)]
pub struct Tree {
    /// A hash of the files' paths, sizes, modification times and modes.
    pub hash: u128,
    latest_edit: Timestamp,
    /// A run that begins after this time has surely loaded the edited code.
    settled: Timestamp,
    /// The time of the latest change, including those that give no file a new modification time,
    /// such as `rm`, `mv`, `cp -p` and `chmod`.
    latest_quiet_change: Timestamp,
}

/// The times that are known about a run.
pub struct RunTimes {
    /// When the previous report arrived at the same path.
    pub previous: Option<Timestamp>,
    pub began: Timestamp,
    /// When the run's own report arrived.
    pub arrived: Timestamp,
}

impl Tree {
    /// `is_ours` says whether a file is a report or the register, which are left out. `has_reports`
    /// says whether a folder has a report below it.
    pub fn of(
        listing: &Listing,
        is_ours: impl Fn(&str) -> bool,
        has_reports: impl Fn(&str) -> bool,
    ) -> Self {
        let (mut tree, now) = (Self::default(), Timestamp::now());
        let mut is_in_tree = role_filter(has_reports);
        for (name, file) in &listing.files {
            if !is_in_tree(&file.role) || is_ours(name) {
                continue;
            }
            let (modified, arrived) = (file.stamp.modified, file.stamp.arrived());
            tree.hash ^= file.hash;
            if modified <= now {
                tree.latest_edit = tree.latest_edit.max(modified);
                tree.settled = tree.settled.max(modified + time_to_load(name));
            }
            if arrived <= now {
                tree.latest_quiet_change = tree.latest_quiet_change.max(arrived);
            }
        }
        for folder in listing.folders.values() {
            if folder.modified <= now && is_in_tree(&folder.role.of_file("any", false)) {
                tree.latest_quiet_change = tree.latest_quiet_change.max(folder.modified);
            }
        }
        tree
    }

    /// The files of a tree that a person is likely to edit, each with a hash of its stamp: sources,
    /// settings and whatever git tracks.
    pub fn editable_files(listing: &Listing) -> impl Iterator<Item = (FilePath, u128)> {
        let is_editable = |(name, file): &(&FilePath, &ListedFile)| {
            let own_name = name.rsplit('/').next().unwrap_or_default();
            matches!(file.role, FileRole::Input)
                && (file.is_tracked
                    || Language::of(name).is_some()
                    || names::is_script_or_settings(own_name))
        };
        listing.files.iter().filter(is_editable).map(|(name, file)| (name.clone(), file.hash))
    }

    /// The hash of the tree that the run saw, or `None` if the tree may have changed since.
    pub fn hash_at(&self, run: &RunTimes) -> Option<u128> {
        let is_first_after_edit = run.previous.is_some_and(|previous| previous < self.latest_edit);
        let last_change = if is_first_after_edit { self.settled } else { self.latest_edit };
        let is_same = last_change <= run.began
            && self.latest_quiet_change.duration_since(run.arrived) <= CLEANUP_TIME;
        is_same.then_some(self.hash)
    }
}

/// The files of the tree that a run may have written itself. Such a file makes every run seem to
/// have run different code. Tracked sources are left out, since a change to one is most likely an
/// edit.
pub fn written_during<'l>(
    listing: &'l Listing,
    run: &RunTimes,
    is_ours: impl Fn(&str) -> bool,
    has_reports: impl Fn(&str) -> bool,
) -> Vec<(&'l FilePath, &'l ListedFile)> {
    let mut is_in_tree = role_filter(has_reports);
    let is_written = |(name, file): &(&FilePath, &ListedFile)| {
        run.began < file.stamp.modified
            && file.stamp.modified.duration_since(run.arrived) <= CLEANUP_TIME
            && !(file.is_tracked && Language::of(name).is_some())
            && is_in_tree(&file.role)
            && !is_ours(name)
    };
    listing.files.iter().filter(is_written).collect()
}

/// Returns a predicate that says whether a file with a given role is part of the tree.
fn role_filter(has_reports: impl Fn(&str) -> bool) -> impl FnMut(&FileRole) -> bool {
    let mut known = HashMap::default();
    move |role| match role {
        FileRole::Input => true,
        FileRole::Output => false,
        FileRole::OutputIfReportsIn(folder) => {
            !*known.entry(folder.clone()).or_insert_with(|| has_reports(folder))
        }
    }
}

/// How long a runner may take between loading the file at `path` and starting its clock. A fix that
/// is saved in that time would wrongly seem to have been run. pytest starts its clock first, so it
/// needs no margin.
fn time_to_load(path: &str) -> SignedDuration {
    SignedDuration::from_secs(match Language::of(path).map(Language::ecosystem) {
        None | Some(Language::Python) => 0,
        Some(Language::JavaScript | Language::Ruby | Language::Php) => 10,
        Some(_) => 120,
    })
}

/// Only Unix tells when a file whose time was set back has changed.
#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use crate::disk::Root;

    #[test]
    fn a_file_that_was_replaced_after_the_run_is_seen_though_its_time_is_old() {
        let folder = tempfile::tempdir().unwrap();
        let (root, file) = (Root::open(folder.path()).unwrap(), folder.path().join("cart.py"));
        let ago = |seconds| Timestamp::now() - SignedDuration::from_secs(seconds);
        std::fs::write(&file, "").unwrap();
        for path in [&file, folder.path()] {
            std::fs::File::open(path).unwrap().set_modified(ago(3600).try_into().unwrap()).unwrap();
        }
        let tree = Tree::of(&Listing::of(&root), |_| false, |_| false);
        let run = |arrived| RunTimes { previous: None, began: ago(900), arrived };
        assert_eq!(tree.hash_at(&run(ago(600))), None);
        assert_eq!(tree.hash_at(&run(ago(0))), Some(tree.hash));
    }
}
