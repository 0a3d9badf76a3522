//! The assumptions behind a resolution. Most new reports break none of them, and then the
//! identities need not be resolved again.

use std::collections::BTreeMap;

use foldhash::HashSet;
use roaring::RoaringBitmap;

use crate::history::{CountedReport, ReportId, Revision, Runs};

/// With more new reports than this, resolving again is quicker than a look at each.
const MOST_REPORTS: usize = 64;

#[derive(Default)]
pub struct Assumptions {
    /// The keys that were assumed to be gone. If one runs again, it may prove a match wrong.
    pub gone: RoaringBitmap,
    /// The unmatched keys, by the number of tests that a run must exceed for them to be tried
    /// again.
    pub waiting: BTreeMap<usize, RoaringBitmap>,
    /// The reports in whose runs a key appeared, or was tried again.
    pub eventful: HashSet<ReportId>,
    /// The latest report whose run was compared with earlier runs. A report that is inserted before
    /// it may change that comparison.
    pub last_comparison: Option<ReportId>,
}

impl Assumptions {
    /// Whether the assumptions still hold after the reports at the indexes `added` arrived. The
    /// caller has checked that nothing else changed, and that they have no new key.
    pub fn hold_with(&self, runs: &Runs, added: &[usize]) -> bool {
        added.len() <= MOST_REPORTS && added.iter().all(|&at| self.hold_with_one(runs, at))
    }

    fn hold_with_one(&self, runs: &Runs, at: usize) -> bool {
        let (all, new) = (runs.reports(), &runs.reports()[at]);
        let start = all[..at].partition_point(|one| one.group < new.group);
        let run = &all[start..all.partition_point(|one| one.group <= new.group)];
        let has = |report: &CountedReport, keys: &RoaringBitmap| !report.set.keys.is_disjoint(keys);
        let size: usize = run.iter().map(|report| report.set.size()).sum();
        let is_due = |report| self.waiting.range(..size).any(|(_, keys)| has(report, keys));
        let has_its_code = |one: &&CountedReport| {
            new.revision() != Revision::Unknown && one.revision() == new.revision()
        };

        run.iter().all(|report| !self.eventful.contains(&report.id) && !is_due(report))
            && all[at..].iter().all(|later| Some(later.id) != self.last_comparison)
            && all.iter().filter(has_its_code).chain(run).all(|report| !has(report, &self.gone))
            && repeats_earlier_cases(runs, at)
    }
}

/// Whether each of a report's keys last ran as the same case and in the same package. If so, the
/// report is not the first for any key, and gives none of them another file.
fn repeats_earlier_cases(runs: &Runs, at: usize) -> bool {
    let new = &runs.reports()[at];
    let (mut keys, mut cases) = (new.set.keys.clone(), new.set.cases.clone());
    for earlier in runs.reports()[..at].iter().rev() {
        if keys.is_empty() {
            break;
        }
        if !earlier.set.keys.is_disjoint(&keys) {
            keys -= &earlier.set.keys;
            cases -= &earlier.set.cases;
            let is_left = |case| keys.contains(runs.catalog.key_of(case));
            if earlier.package != new.package || !cases.iter().all(is_left) {
                return false;
            }
        }
    }
    keys.is_empty()
}
