//! A quick look at the reports that have just changed, which waits for no scan.
//!
//! A retry proves a test flaky whatever the code was. So it can be shown before the working tree has
//! been looked at, identities resolved and anything stored, all of which the next scan does.

use std::path::PathBuf;
use std::sync::Arc;

use super::arrival::Arrival;
use super::reading::read_file;
use super::scan::Scan;
use crate::disk::{self, Packages, Root};
use crate::history::{OnDisk, Runs, TestId};
use crate::identity::{Resolution, carry_over};
use crate::report::{Outcome, Reader};

/// More than this is no quick look.
const MOST_BYTES: u64 = 32 * 1024 * 1024;

const MOST_RETRIED: usize = 32;

/// The runs as far as they are known.
#[derive(Clone, Default)]
pub struct Known {
    pub(super) runs: Arc<Runs>,
    pub(super) resolution: Arc<Resolution>,
    pub(super) on_disk: Arc<OnDisk>,
}

pub struct Glimpse {
    pub known: Known,
    /// Some of the tests that passed on a retry in the new reports.
    pub retried: Vec<TestId>,
}

pub struct GlimpseJob {
    pub(super) root: Root,
    pub(super) scan: Arc<Scan>,
}

impl GlimpseJob {
    /// Gives nothing unless a report in or below `changed` is new and has a retry.
    pub fn run(self, changed: &[PathBuf]) -> Option<Glimpse> {
        let (Self { root, scan }, earlier) = (&self, &self.scan.known);
        // Without sources, the findings would be shown in the wrong place first.
        if scan.sources.is_empty() {
            return None;
        }
        let mut found = disk::find_reports_among(root, &scan.settings, changed);
        found.retain(|file| !scan.reports.is_still(&root.name_of(&file.path), file));
        if found.iter().flat_map(|file| &file.stamp).map(|stamp| stamp.length).sum::<u64>()
            > MOST_BYTES
        {
            return None;
        }
        let mut reader = Reader::default();
        let read = |file| {
            read_file(&mut reader, root, file, |place, report, hash, stamp| {
                (place, report, hash, stamp)
            })
        };
        let reports: Vec<_> = found.iter().flat_map(read).flatten().collect();
        let executions = reports.iter().flat_map(|(_, report, ..)| &report.executions);
        let retried = executions.filter(|one| one.attempts.outcome() == Outcome::PassedOnRetry);
        let retried: Vec<_> = retried.rev().take(MOST_RETRIED).map(|one| one.key.clone()).collect();
        retried.first()?;

        let (mut history, mut on_disk) =
            (earlier.runs.history().clone(), (*earlier.on_disk).clone());
        let mut packages = Packages::new(root);
        for (place, report, hash, stamp) in reports {
            let package = packages.of(&root.join(&place.file));
            on_disk.reports.insert(place.clone(), hash);
            let arrival = Arrival::new(
                (place, package, stamp),
                &report,
                history.interner.store(&report, hash),
            );
            history.saw(arrival.sighting_here(root, earlier.runs.history(), || None));
        }
        let mut runs = Runs::new(history, &on_disk, scan.settings.window);
        let resolution =
            carry_over(&mut runs, &scan.source_log, (&earlier.runs, &earlier.resolution));
        let retried = retried
            .iter()
            .flat_map(|key| runs.with_key(key))
            .map(|key| runs.test_with(key))
            .collect();
        let known =
            Known { runs: runs.into(), resolution: resolution.into(), on_disk: on_disk.into() };
        Some(Glimpse { known, retried })
    }
}
