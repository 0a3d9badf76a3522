//! The facts that reports have given, and the runs that count, in order.
//!
//! A plain pass costs no memory: reports with the same tests share one layout, and a
//! [`StoredReport`] holds only the executions that were anything else.

mod facts;
mod forgetting;
mod grouping;
mod identities;
mod outage;
mod parts;
mod runs;
mod sighting;
mod source_log;

#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

pub use facts::{ContentHash, Interner, Layout, NonPass, Particulars, Slot, StoredReport};
pub use forgetting::Tombstones;
pub use identities::{TestId, TestName};
pub use outage::Outage;
pub use parts::{OnDisk, Part};
pub use runs::{Runs, TestRun};
pub use sighting::{Labels, Place, Provenance, Revision, Sighting, TreeState};
pub use source_log::{Fingerprint, SourceLog, SourceState};

use sighting::SightingId;

/// A scan changes a copy, which shares the reports, while hovers go on reading the original.
#[derive(Clone, Default)]
pub struct History {
    pub interner: Interner,
    pub tombstones: Tombstones,
    /// What has lain at each place, in the order in which it came.
    at_places: BTreeMap<Place, Vec<Arc<Sighting>>>,
    /// What was recorded or imported.
    given: BTreeMap<SightingId, Arc<Sighting>>,
}

impl History {
    /// Takes in the report now at a place. What it overwrote stays as an earlier run.
    pub fn saw(&mut self, sighting: Sighting) {
        if self.tombstones.cover(&sighting) {
            return;
        }
        let hash = sighting.report.hash;
        let known = self.at_places.entry(sighting.place.clone()).or_default();
        // Another process may have seen a later content first.
        let at = known.partition_point(|other| other.seen <= sighting.seen);
        let neighbours = &known[at.saturating_sub(1)..known.len().min(at + 1)];
        // A rewrite with the same run time is the same run, told again.
        let is_same_run = |other: &Sighting| {
            sighting.is_timed() && other.report.started == sighting.report.started
        };
        // Equal bytes without a time are another run only if they were written again on other code.
        let is_it = |other: &Arc<Sighting>| {
            other.report.hash == hash
                && (other.time == sighting.time
                    || other.seen == sighting.seen
                    || other.revision == sighting.revision
                    || sighting.revision == Revision::Unknown)
        };
        let is_known = neighbours.iter().any(is_it)
            || known.iter().any(|other| sighting.is_timed() && other.report.hash == hash)
            || known[at..].iter().any(|later| is_same_run(later));
        if !is_known {
            known.retain(|earlier| !is_same_run(earlier));
            self.restore(Arc::new(sighting));
        }
    }

    /// Takes in a run that needs no file, and says whether it is new. The result does not depend on
    /// the order in which they come.
    pub fn add(&mut self, sighting: Sighting) -> bool {
        let known = self.given.get(&sighting.id());
        let rank = |one: &Sighting| (one.seen, one.time, one.place.clone(), one.package.clone());
        let is_new = known.is_none();
        if known.is_none_or(|known| rank(&sighting) < rank(known)) {
            self.restore(Arc::new(sighting));
        }
        is_new
    }

    /// Like [`Self::add`], for what a person has asked for: it ends a forgetting. A report with a
    /// time stays with the first commit that it is recorded on.
    pub fn record(&mut self, sighting: Sighting) -> bool {
        self.tombstones.reports.remove(&sighting.report.hash);
        let same = SightingId::all_of(sighting.report.hash);
        let is_recorded = |other: &Sighting| other.source == Provenance::Recorded;
        if sighting.commit().is_some() {
            let is_replaced = |_: &SightingId, other: &mut Arc<Sighting>| {
                is_recorded(other) && other.commit().is_none() && other.time == sighting.time
            };
            self.given.extract_if(same.clone(), is_replaced).for_each(drop);
        }
        let is_known = self.given.range(same).any(|(_, other)| is_recorded(other));
        !(sighting.is_timed() && is_known) && self.add(sighting)
    }

    /// Puts back a sighting that the rules have let in before.
    pub fn restore(&mut self, sighting: Arc<Sighting>) {
        if sighting.source == Provenance::File {
            let known = self.at_places.entry(sighting.place.clone()).or_default();
            let at = known.partition_point(|other| other.seen <= sighting.seen);
            known.insert(at, sighting);
        } else {
            self.given.insert(sighting.id(), sighting);
        }
    }

    /// Whether the report `hash` at `place` has been taken in, or forgotten.
    pub fn accounts_for(&self, place: &Place, hash: ContentHash) -> bool {
        let mut known = self.at_places.get(place).into_iter().flatten().rev();
        known.any(|sighting| sighting.report.hash == hash)
            || self.tombstones.reports.contains_key(&hash)
    }

    /// When a report last came to `place` before `moment`.
    pub fn last_seen(&self, place: &Place, moment: Timestamp) -> Option<Timestamp> {
        self.at_places.get(place)?.iter().map(|sighting| sighting.seen).rfind(|&seen| seen < moment)
    }

    pub fn sightings(&self) -> impl Iterator<Item = &Arc<Sighting>> {
        self.at_places.values().flatten().chain(self.given.values())
    }

    /// Where files have been seen.
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        self.at_places.keys()
    }

    pub fn is_empty(&self) -> bool {
        self.sightings().next().is_none()
    }

    /// Drops the other sightings, and frees what only they had in use.
    pub fn retain(&mut self, keep: impl Fn(&Sighting) -> bool) {
        self.given.retain(|_, sighting| keep(sighting));
        self.at_places.retain(|_, known| {
            known.retain(|sighting| keep(sighting));
            !known.is_empty()
        });
        let at_places = self.at_places.values().flatten();
        self.interner
            .keep_only(at_places.chain(self.given.values()).map(|sighting| &*sighting.report));
    }

    /// No facts, but the numbers of keys stay, so that reports which were read before still fit.
    pub fn emptied(&self) -> Self {
        Self { interner: self.interner.clone(), ..Self::default() }
    }
}
