//! A workspace that a command has scanned.

use std::mem::ManuallyDrop;

use jiff::civil::Date;

use super::output::{SlowProgress, print_status};
use super::paths::Paths;
use crate::disk::Root;
use crate::model::STORE_PATH;
use crate::workspace::{LazySnapshot, ScanOptions, Scanner, Workspace, today};

/// A workspace after a scan. Its snapshot and scanner are never dropped: the process is about to
/// end, and the system frees them faster.
pub struct LoadedWorkspace {
    pub snapshot: ManuallyDrop<LazySnapshot>,
    pub scanner: ManuallyDrop<Scanner>,
    paths: Paths,
}

impl LoadedWorkspace {
    /// Scans with `scanner`. `as_of` replaces today's date in UTC.
    pub fn after_scan(mut scanner: Scanner, root: Root, as_of: Option<Date>) -> Self {
        let snapshot = ManuallyDrop::new(scan(&mut scanner, &root, as_of.unwrap_or_else(today)));
        Self { snapshot, scanner: ManuallyDrop::new(scanner), paths: Paths::new(root) }
    }

    /// Brings the snapshot up to date after the command has stored a run.
    pub fn scan_again(&mut self) {
        *self.snapshot = scan(&mut self.scanner, &self.paths.root, today());
    }

    /// Returns the scanner, whose next scan need not read the whole history again.
    pub fn into_scanner(mut self) -> Scanner {
        let unused = Scanner::new(self.root.clone(), ScanOptions::default());
        std::mem::replace(&mut *self.scanner, unused)
    }

    /// Warns of anything that may be missing from the results, such as reports that could not be
    /// read. It is for commands that print no diagnostics.
    pub fn warn_of_missing_data(&self) {
        let snapshot = &self.snapshot;
        self.warn_of_settings(&snapshot.facts.settings_problems);
        for (place, why) in snapshot.refused_reports() {
            print_status("warning", &format!("{}: {why}", self.shown_path(&place.to_string())));
        }
        self.warn_of_store_problem();
        if !snapshot.has_reports() {
            print_status("note", &snapshot.no_reports_message());
        }
    }

    /// Warns if the store is damaged or cannot be used. Only the scan that moves a damaged store
    /// aside knows about it, so every command must pass that on.
    pub fn warn_of_store_problem(&self) {
        if let Some(problem) = &self.snapshot.facts.history_problem {
            let path = self.shown_path(STORE_PATH);
            print_status("warning", &format!("{path}: {problem}"));
        }
    }
}

impl Drop for LoadedWorkspace {
    /// Saves the outlines that the command has parsed to the cache.
    fn drop(&mut self) {
        self.scanner.close();
    }
}

impl std::ops::Deref for LoadedWorkspace {
    type Target = Paths;

    fn deref(&self) -> &Paths {
        &self.paths
    }
}

fn scan(scanner: &mut Scanner, root: &Root, today: Date) -> LazySnapshot {
    let bar = SlowProgress::new("Reading {pos} of {len} files");
    let mut workspace = Workspace::new(root.clone());
    workspace.take_scan(scanner.scan(Vec::new(), &|done, total| bar.show(done, total)).clone());
    scanner.close();
    workspace.snapshot(today)
}
