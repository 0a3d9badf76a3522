//! The state of the working tree, which tells whether two local runs ran the same code.

use std::path::{Path, PathBuf};

use foldhash::HashSet;
use jiff::{SignedDuration, Timestamp};
use xxhash_rust::xxh3::xxh3_128;

use super::{FoundSource, Listing, Root, names};
use crate::source::Language;

/// A runner may tidy up for this long after it has written its report.
const AFTERMATH: SignedDuration = SignedDuration::from_secs(2);

/// Of all the files that may be code, or data that tests read.
#[derive(Default)]
pub struct Tree {
    /// Of their paths, sizes, times and modes.
    hash: u128,
    latest_edit: Timestamp,
    /// From then on, a run that begins has surely loaded the edited code.
    settled: Timestamp,
    /// Of what leaves no file with a new time, as `rm`, `mv`, `cp -p` and `chmod` do.
    latest_quiet_change: Timestamp,
}

/// What is known of the time of a run.
pub struct Moments {
    /// When the report before it came to the same place.
    pub previous: Option<Timestamp>,
    pub began: Timestamp,
    pub arrived: Timestamp,
}

impl Tree {
    /// `ours` are the reports and the register.
    pub fn of(root: &Root, listing: &Listing, ours: &HashSet<PathBuf>) -> Self {
        let outputs = Outputs::new(root, listing, ours);
        let (mut tree, now) = (Self::default(), Timestamp::now());
        for FoundSource { path, stamp, mode } in listing.files.iter().chain(&listing.others) {
            if ours.contains(path) || outputs.has(path) {
                continue;
            }
            let name = root.name_of(path);
            // Folders are listed in no fixed order.
            tree.hash ^= xxh3_128(
                format!("{name} {} {} {mode}", stamp.length, stamp.modified.as_nanosecond())
                    .as_bytes(),
            );
            if stamp.modified <= now {
                tree.latest_edit = tree.latest_edit.max(stamp.modified);
                tree.settled = tree.settled.max(stamp.modified + time_to_load(&name));
            }
            if stamp.arrived() <= now {
                tree.latest_quiet_change = tree.latest_quiet_change.max(stamp.arrived());
            }
        }
        let folders = listing.folders.iter().filter(|folder| {
            folder.stamp.modified <= now && !outputs.has(&folder.path.join("any"))
        });
        tree.latest_quiet_change = folders
            .map(|folder| folder.stamp.modified)
            .fold(tree.latest_quiet_change, Timestamp::max);
        tree
    }

    /// The hash, unless the tree may have changed since the run read it.
    pub fn as_it_was(&self, run: &Moments) -> Option<u128> {
        let is_first_after_edit = run.previous.is_some_and(|previous| previous < self.latest_edit);
        let last_change = if is_first_after_edit { self.settled } else { self.latest_edit };
        let is_same = last_change <= run.began
            && self.latest_quiet_change.duration_since(run.arrived) <= AFTERMATH;
        is_same.then_some(self.hash)
    }
}

/// Most runners compile or load the code before they start their clock, so a fix that was saved
/// meanwhile would seem to have been run. pytest starts its clock first.
fn time_to_load(path: &str) -> SignedDuration {
    SignedDuration::from_secs(match Language::of(path).map(Language::ecosystem) {
        None | Some(Language::Python) => 0,
        Some(Language::JavaScript | Language::Ruby | Language::Php) => 10,
        Some(_) => 120,
    })
}

/// What builds and test runs make, as far as no ignore file says so.
struct Outputs<'a> {
    root: &'a Path,
    report_folders: HashSet<&'a Path>,
    packages: HashSet<&'a Path>,
}

impl<'a> Outputs<'a> {
    fn new(root: &'a Root, listing: &'a Listing, reports: &'a HashSet<PathBuf>) -> Self {
        let above_reports = reports.iter().flat_map(|path| path.ancestors().skip(1));
        let package_files =
            listing.files.iter().filter(|file| names::is_package_file(&name_of(&file.path)));
        Self {
            root: root.path(),
            report_folders: above_reports
                .filter(|folder| names::is_report_folder(&name_of(folder)))
                .collect(),
            packages: package_files
                .filter_map(|file| file.path.parent())
                .chain([root.path()])
                .collect(),
        }
    }

    fn has(&self, file: &Path) -> bool {
        let name = name_of(file);
        let mut folders = file.ancestors().skip(1).take_while(|folder| *folder != self.root);
        // A project may keep code in a folder named `build`, and an edit must never go unseen.
        let may_be_written =
            || Language::of(&name).is_some() || names::is_script_or_settings(&name);
        let is_output = |folder: &Path| {
            let (folder_name, is_in_package) = (
                name_of(folder),
                folder.parent().is_some_and(|above| self.packages.contains(above)),
            );
            let may_be_output = self.report_folders.contains(folder)
                || (is_in_package && names::may_be_build_folder(&folder_name));
            folder_name == "lcov-report"
                || (is_in_package && names::is_build_folder(&folder_name))
                || (may_be_output && !may_be_written())
        };
        let is_expected = |path: &Path| names::is_expectation(&name_of(path));
        let is_by_product = names::is_by_product(&name)
            && !folders.clone().any(names::is_test_data_folder)
            && !(name.ends_with(".log") && folders.clone().chain([file]).any(is_expected));
        is_by_product || folders.any(is_output)
    }
}

fn name_of(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// Only Unix tells when a file whose time was set back has changed.
#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_file_that_was_replaced_after_the_run_is_seen_though_its_time_is_old() {
        let folder = tempfile::tempdir().unwrap();
        let (root, file) = (Root::open(folder.path()).unwrap(), folder.path().join("cart.py"));
        let ago = |seconds| Timestamp::now() - SignedDuration::from_secs(seconds);
        std::fs::write(&file, "").unwrap();
        for path in [&file, folder.path()] {
            std::fs::File::open(path).unwrap().set_modified(ago(3600).try_into().unwrap()).unwrap();
        }
        let tree = Tree::of(&root, &crate::disk::find_sources(&root), &HashSet::default());
        let run = |arrived| Moments { previous: None, began: ago(900), arrived };
        assert_eq!(tree.as_it_was(&run(ago(600))), None);
        assert_eq!(tree.as_it_was(&run(ago(0))), Some(tree.hash));
    }
}
