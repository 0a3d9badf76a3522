//! Stores the runs that flakesight has started itself, and tells which code they ran.

use std::collections::BTreeMap;

use super::scanner::Scanner;
use crate::disk::{Listing, Tree};
use crate::history::Origin;
use crate::model::FilePath;
use crate::report::Report;
use crate::store::Route;

/// The working tree at one moment.
pub struct CodeState {
    /// The tree's hash, which is the same that a report found on disk would get.
    pub tree: u128,
    edited_files: BTreeMap<FilePath, u128>,
}

impl CodeState {
    /// Whether `name` is a file that a person may edit, and not one that the tests have written.
    pub fn has_code_at(&self, name: &str) -> bool {
        self.edited_files.contains_key(name)
    }
}

/// In these methods, `own_files` are the files that the caller writes itself, such as that of
/// `--junit`. They do not count as code.
impl Scanner {
    /// Returns the state of the code before a run. It scans first, so that a report which the run
    /// is about to overwrite is stored.
    pub fn code_state(&mut self, own_files: &[FilePath]) -> CodeState {
        self.scan_all();
        let fresh = self.listing.is_none().then(|| Listing::of(&self.root));
        let listing = self.listing.as_ref().or(fresh.as_ref()).expect("one of the two is there");
        let tree = self.files.tree(&[], listing, &self.left_out(own_files)).hash;
        CodeState { tree, edited_files: self.editable_files(listing, own_files) }
    }

    /// Returns the files that a person may have edited since `before`. An untracked file that is
    /// not a source is assumed to have been written by the tests.
    pub fn edited_since(&self, before: &CodeState, own_files: &[FilePath]) -> Vec<FilePath> {
        let (before, now) =
            (&before.edited_files, self.editable_files(&Listing::of(&self.root), own_files));
        let changed =
            now.iter().filter(|&(name, hash)| before.get(name) != Some(hash)).map(|it| it.0);
        changed.chain(before.keys().filter(|&name| !now.contains_key(name))).cloned().collect()
    }

    pub fn record_own_runs(&mut self, reports: &[(&Report, &Origin)]) -> Result<(), String> {
        let added = self.add(|store| {
            let ingest = |&(report, origin)| {
                store.write(|writer, _| writer.ingest(report, origin, Route::Record))
            };
            reports.iter().filter_map(ingest).collect()
        });
        added.map(drop)
    }

    fn editable_files(
        &self,
        listing: &Listing,
        own_files: &[FilePath],
    ) -> BTreeMap<FilePath, u128> {
        let left_out = self.left_out(own_files);
        let is_code = |name: &str| !left_out.contains(&name) && !self.files.is_report(name);
        Tree::editable_files(listing).filter(|(name, _)| is_code(name)).collect()
    }

    fn left_out<'a>(&'a self, own_files: &'a [FilePath]) -> Vec<&'a str> {
        let registers = self.scan.inputs.registers.iter().map(|candidate| &*candidate.path);
        registers.chain(own_files.iter().map(|name| &**name)).collect()
    }
}
