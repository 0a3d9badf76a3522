//! Evidence that is dropped: because a person asks, or because it is old.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};

use super::{ContentHash, History, Sighting, TestName};
use crate::model::Key;

/// What has been forgotten, so that a scan or an import does not bring it back.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tombstones {
    /// Each with the time of its latest forgotten run.
    pub reports: BTreeMap<ContentHash, Timestamp>,
    /// By key and package, which is empty for any. What was seen up to that moment does not count.
    pub tests: BTreeMap<(Key, Arc<str>), Timestamp>,
}

impl Tombstones {
    pub fn cover(&self, sighting: &Sighting) -> bool {
        let until = self.reports.get(&sighting.report.hash);
        until.is_some_and(|&until| sighting.is_timed() || sighting.time <= until)
    }

    pub fn add_test(&mut self, key: Key, package: Arc<str>, until: Timestamp) {
        let known = self.tests.entry((key, package)).or_insert(until);
        *known = until.max(*known);
    }
}

impl History {
    /// Forgets the chosen sightings and their copies, and says of how many reports.
    pub fn forget_runs(&mut self, is_chosen: impl Fn(&Sighting) -> bool) -> usize {
        let chosen: Vec<Arc<Sighting>> =
            self.sightings().filter(|one| is_chosen(one)).cloned().collect();
        let mut forgotten = Tombstones::default();
        for sighting in &chosen {
            for tombstones in [&mut forgotten, &mut self.tombstones] {
                let until = tombstones.reports.entry(sighting.report.hash).or_insert(sighting.time);
                *until = sighting.time.max(*until);
            }
        }
        let is_copy = |sighting: &Sighting| sighting.is_timed() && forgotten.cover(sighting);
        self.retain(|sighting| !is_chosen(sighting) && !is_copy(sighting));
        forgotten.reports.len()
    }

    pub fn forget_tests(&mut self, tests: Vec<TestName>) {
        let Some(latest) = self.sightings().map(|sighting| sighting.seen).max() else { return };
        for TestName { key, package } in tests {
            self.tombstones.add_test(key, package.unwrap_or_default(), latest);
        }
    }

    /// The time before which a run may be pruned.
    pub fn horizon(&self, days: usize) -> Option<Timestamp> {
        let newest = self.sightings().map(|sighting| sighting.time).max()?;
        newest.checked_sub(SignedDuration::from_hours(24 * days as i64)).ok()
    }
}

impl Sighting {
    /// Whether `reference` is its run's id, its path or its report's id. Text may follow that id.
    pub fn is_named_by(&self, reference: &str) -> bool {
        self.labels.run_id.as_deref() == Some(reference)
            || self.place.to_string() == reference
            || reference.starts_with(&self.report.hash.short())
    }
}
