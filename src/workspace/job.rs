//! What the gate reads: a job's reports, the register and the sources. It writes nothing.

use std::sync::Arc;

use foldhash::HashSet;
use rayon::prelude::*;

use super::reading::read_file;
use super::sources::Sources;
use crate::disk::{self, FoundReport, Packages, Root};
use crate::history::{ContentHash, Place};
use crate::locate::Locator;
use crate::register::gate::JobReport;
use crate::report::{Reader, Refusal};

#[derive(Default)]
pub struct JobFiles {
    pub reports: Vec<JobReport>,
    pub hashes: Vec<ContentHash>,
    seen: HashSet<(ContentHash, Arc<str>, Option<Place>)>,
}

impl JobFiles {
    /// Says how many reports `files` have, and which were refused. A file that is named twice counts
    /// once, and so do the copies of a report that has a time.
    pub fn read(&mut self, root: &Root, files: &[FoundReport]) -> (usize, Vec<(Place, Refusal)>) {
        let read = |reader: &mut Reader, file| {
            read_file(reader, root, file, |place, report, hash, _| (place, report, hash))
        };
        let contents: Vec<_> =
            files.par_iter().map_init(Reader::default, read).flatten_iter().collect();
        let (total, mut refused, mut packages) = (contents.len(), Vec::new(), Packages::new(root));
        for content in contents {
            let Ok((place, report, hash)) = content.map_err(|one| refused.push(one)) else {
                continue;
            };
            let package = packages.of(&root.join(&place.file));
            let untimed = report.started.is_none().then(|| place.clone());
            if self.seen.insert((hash, package.clone(), untimed)) {
                self.hashes.push(hash);
                self.reports.push(JobReport { place, package, report });
            }
        }
        (total - refused.len(), refused)
    }

    pub fn locator(&self, root: &Root) -> Locator {
        let executions = self.reports.iter().flat_map(|given| &given.report.executions);
        let named = executions.filter_map(|execution| execution.file.as_deref());
        let sources =
            Arc::new(Sources::default()).update(root, disk::find_sources(root).files, named);
        sources.locator()
    }
}
