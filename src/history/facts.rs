//! A process's view of the stored facts, which it keeps current by applying the store's changes.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use roaring::RoaringBitmap;

use super::catalog::{CaseDetails, CaseId, Catalog, KeyId, SetId, SetIndex, TestSet};
use super::causes::Diagnosis;
use super::source_log::{SourceLog, SourceState};
use super::stored::{Place, ReportId, StoredReport};
use crate::model::Key;
use crate::report::Signature;

/// Snapshots share what is behind an `Arc`, which is copied only when a change alters it.
#[derive(Default)]
pub struct History {
    pub catalog: Arc<Catalog>,
    pub source_log: SourceLog,
    pub(super) set_index: Arc<SetIndex>,
    pub(super) forgotten_tests: Arc<[ForgottenTest]>,
    /// Sorted by test name.
    pub(super) diagnoses: Arc<[Diagnosis]>,
    /// The reports that were found at each place or recorded from it, in the order in which they
    /// were seen.
    pub(super) by_place: BTreeMap<Place, Vec<Arc<StoredReport>>>,
    sets: HashMap<SetId, Arc<TestSet>>,
    /// Interns signatures, so that equal failures share one allocation.
    signatures: HashSet<Arc<Signature>>,
}

/// What was written to the store since a history last read it.
#[derive(Default)]
pub struct Change {
    pub keys: Vec<(KeyId, Key)>,
    pub cases: Vec<(CaseId, KeyId, CaseDetails)>,
    /// Each with its packed order.
    pub sets: Vec<(SetId, Box<[u8]>)>,
    pub reports: Vec<StoredReport<SetId>>,
    pub removed_reports: BTreeSet<ReportId>,
    pub removed_sets: BTreeSet<SetId>,
    /// Includes the removed keys, since a key's id is also a case id.
    pub removed_cases: RoaringBitmap,
    /// All the states of each key whose states have changed.
    pub source_states: Vec<(KeyId, Arc<[SourceState]>)>,
    pub sources_checked: Timestamp,
    /// The whole list, if any part of it has changed.
    pub forgotten_tests: Option<Vec<ForgottenTest>>,
    /// The whole list, sorted by test name.
    pub diagnoses: Vec<Diagnosis>,
}

/// A test whose runs do not count if they were seen at or before `until`. Exports store this as
/// JSON.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct ForgottenTest {
    #[serde(flatten)]
    pub key: Key,
    /// Empty for any package.
    pub package: Arc<str>,
    pub until: Timestamp,
}

impl History {
    /// Applies a change from the store. A store may be damaged or written by another program, so
    /// the change is checked, and the error says what is inconsistent.
    pub fn apply(&mut self, change: Change) -> Result<(), &'static str> {
        if !change.keys.is_empty() || !change.cases.is_empty() {
            let catalog = Arc::make_mut(&mut self.catalog);
            catalog.add_keys(change.keys);
            change.cases.into_iter().for_each(|(id, key, case)| catalog.add_case(id, key, case));
        }
        for (id, order) in change.sets {
            let set = Arc::new(self.catalog.set(id, &order).ok_or("a set has an unknown test")?);
            Arc::make_mut(&mut self.set_index).add(&set);
            self.sets.insert(id, set);
        }
        change.reports.into_iter().try_for_each(|report| self.add_report(report))?;
        self.source_log.update(change.source_states, &change.removed_cases, change.sources_checked);
        if let Some(tests) = change.forgotten_tests {
            self.forgotten_tests = tests.into();
        }
        if *self.diagnoses != change.diagnoses {
            self.diagnoses = change.diagnoses.into();
        }

        if !change.removed_reports.is_empty() {
            self.by_place.retain(|_, reports| {
                reports.retain(|report| !change.removed_reports.contains(&report.id));
                !reports.is_empty()
            });
            self.signatures.retain(|signature| Arc::strong_count(signature) > 1);
        }
        if !change.removed_sets.is_empty() {
            self.sets.retain(|id, _| !change.removed_sets.contains(id));
            Arc::make_mut(&mut self.set_index).remove(&change.removed_sets);
        }
        if !change.removed_cases.is_empty() {
            let is_used = |report: &StoredReport| {
                [&report.set.cases, &report.set.keys]
                    .iter()
                    .any(|used| !used.is_disjoint(&change.removed_cases))
            };
            if self.reports().any(is_used) {
                return Err("a test that a report has was removed");
            }
            Arc::make_mut(&mut self.catalog).remove(&change.removed_cases);
        }
        Ok(())
    }

    fn add_report(&mut self, report: StoredReport<SetId>) -> Result<(), &'static str> {
        let StoredReport { id, origin, timestamp, set, mut non_passes, suite_errors } = report;
        let set = self.sets.get(&set).ok_or("a report has an unknown set of tests")?.clone();
        for non_pass in Arc::get_mut(&mut non_passes).into_iter().flatten() {
            if !set.cases.contains(non_pass.case) {
                return Err("an outcome does not fit its report");
            }
            non_pass.key = self.catalog.key_of(non_pass.case);
            for signature in non_pass.attempts.iter_mut().flat_map(|one| &mut one.failure) {
                match self.signatures.get(signature) {
                    Some(known) => *signature = known.clone(),
                    None => drop(self.signatures.insert(signature.clone())),
                }
            }
        }
        let known = self.by_place.entry(origin.place.clone()).or_default();
        // Another process may have seen a later content first.
        let at = known.partition_point(|other| other.seen <= origin.seen);
        let report = StoredReport { id, origin, timestamp, set, non_passes, suite_errors };
        known.insert(at, Arc::new(report));
        Ok(())
    }

    /// All stored reports, including those that do not count at present.
    pub fn reports(&self) -> impl Iterator<Item = &StoredReport> + Clone {
        self.by_place.values().flatten().map(|report| &**report)
    }

    /// When each report's run began.
    pub fn times(&self) -> impl Iterator<Item = Timestamp> {
        self.reports().map(|report| report.run.started)
    }

    pub fn diagnoses(&self) -> &[Diagnosis] {
        &self.diagnoses
    }

    pub fn is_empty(&self) -> bool {
        self.by_place.is_empty()
    }
}
