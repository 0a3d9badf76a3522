//! Reads a CI job's reports for the gate, and finds their tests in the source. It writes nothing.

use std::sync::Arc;

use foldhash::HashSet;

use super::reading::read_in_order;
use super::sources::Sources;
use crate::disk::{FoundReport, Listing, Packages, Root};
use crate::history::{ContentHash, Place};
use crate::locate::Locator;
use crate::register::gate::JobReport;
use crate::report::Refusal;

#[derive(Default)]
pub struct JobFiles {
    pub reports: Vec<JobReport>,
    pub hashes: Vec<ContentHash>,
    seen: HashSet<(ContentHash, Arc<str>, Option<Place>)>,
}

impl JobFiles {
    /// Wraps reports that were not read from files, such as those of `flakesight run`.
    pub fn of(reports: Vec<JobReport>, hashes: Vec<ContentHash>) -> Self {
        Self { reports, hashes, seen: HashSet::default() }
    }

    /// Adds the reports in `files`, and returns how many were read and which were refused. A file
    /// that is named twice is added once, and so are the copies of a report that has a timestamp.
    pub fn read(&mut self, root: &Root, files: &[FoundReport]) -> (usize, Vec<(Place, Refusal)>) {
        let (mut read, mut refused, mut packages) = (0, Vec::new(), Packages::new(root));
        read_in_order(root, files, 0, |index, place, content| {
            let (report, hash) = content.map_err(|why| refused.push((place.clone(), why))).ok()?;
            read += 1;
            let package = packages.of(&files[index].path);
            let untimed = report.started.is_none().then(|| place.clone());
            if self.seen.insert((hash, package.clone(), untimed)) {
                self.hashes.push(hash);
                self.reports.push(JobReport { place, package, report });
            }
            None
        });
        (read, refused)
    }

    pub fn locator(&self, root: &Root) -> Arc<Locator> {
        let executions = self.reports.iter().flat_map(|given| &given.report.executions);
        let named = executions.filter_map(|one| one.file.as_ref()?.rsplit(['/', '\\']).next());
        let (named, listing) = (named.map(Box::from).collect(), Listing::of(root));
        let sources = Sources::default().updated(root, &listing, listing.files.keys(), &named);
        sources.unwrap_or_default().locator().clone()
    }
}
