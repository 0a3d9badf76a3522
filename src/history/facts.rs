//! The compact form in which a report is kept.

use std::hash::Hash;
use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::model::{Key, Position};
use crate::report::{Attempts, Execution, Failure, Report, ReportTime, Signature, SuiteError};

/// A small number for a key. It says nothing about order, and means nothing to another process.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct KeyId(u32);

impl KeyId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A hash of a report's bytes, after unpacking.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct ContentHash(pub u128);

impl ContentHash {
    /// The id by which people name a report.
    pub fn short(self) -> String {
        format!("{:012x}", self.0 >> 80)
    }
}

pub struct StoredReport {
    pub hash: ContentHash,
    pub started: Option<ReportTime>,
    pub layout: Arc<Layout>,
    /// In the order of their slots.
    pub non_passes: Box<[NonPass]>,
    pub suite_errors: Box<[SuiteError]>,
}

/// The executions of a report, in order, without their outcomes.
#[derive(PartialEq, Eq, Hash)]
pub struct Layout(pub Box<[Slot]>);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Slot {
    pub(super) key: KeyId,
    particulars: u32,
}

/// What a report says about an execution beyond its key. Slots share those that are equal.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Particulars {
    pub variant: Option<Arc<str>>,
    pub file: Option<Arc<str>>,
    pub line: Option<u32>,
    pub has_duplicate_name: bool,
}

/// An execution that was not a plain pass.
pub struct NonPass {
    pub slot: u32,
    pub at: Position,
    pub attempts: Attempts,
}

/// Holds one copy of all that reports repeat.
#[derive(Clone, Default)]
pub struct Interner {
    keys: Numbered<Key>,
    /// For each key.
    digests: Vec<u64>,
    all_particulars: Numbered<Particulars>,
    layouts: HashSet<Arc<Layout>>,
    failures: HashSet<Arc<Failure>>,
    /// For each signature, the latest failure that shares with no other.
    models: HashMap<Arc<Signature>, Arc<Failure>>,
}

impl StoredReport {
    pub fn failures(&self) -> impl Iterator<Item = &Arc<Failure>> {
        let of_tests = self.non_passes.iter().flat_map(|non_pass| non_pass.attempts.failures());
        of_tests.chain(self.suite_errors.iter().map(|error| &error.failure))
    }
}

impl Interner {
    pub fn store(&mut self, report: &Report, hash: ContentHash) -> Arc<StoredReport> {
        let mut slots: Vec<Slot> = Vec::with_capacity(report.executions.len());
        let (mut non_passes, mut particulars) = (Vec::new(), Particulars::default());
        for (slot, execution) in (0..).zip(&report.executions) {
            let Execution { variant, file, line, has_duplicate_name, .. } = execution;
            if (variant, file) != (&particulars.variant, &particulars.file) {
                (particulars.variant, particulars.file) = (variant.clone(), file.clone());
            }
            (particulars.line, particulars.has_duplicate_name) = (*line, *has_duplicate_name);
            slots.push(self.slot(
                (&execution.key, execution.digest),
                &particulars,
                slots.last().copied(),
            ));
            if !execution.attempts.is_plain_pass() {
                let mut attempts = execution.attempts.clone();
                for failure in attempts.failures_mut() {
                    *failure = self.failure(failure.clone());
                }
                non_passes.push(NonPass { slot, at: execution.at, attempts });
            }
        }
        Arc::new(StoredReport {
            hash,
            started: report.started,
            layout: self.layout(slots),
            non_passes: non_passes.into(),
            suite_errors: report.suite_errors.as_slice().into(),
        })
    }

    /// Runners mostly keep their order, so its numbers can be guessed from the `previous` slot.
    /// A key that has the guessed one's digest is taken for it.
    #[inline]
    pub fn slot(
        &mut self,
        (key, digest): (&Key, u64),
        particulars: &Particulars,
        previous: Option<Slot>,
    ) -> Slot {
        let step = u32::from(particulars.line.is_some());
        let mut slot = previous.map_or(Slot { key: KeyId(0), particulars: 0 }, |slot| Slot {
            key: KeyId(slot.key.0 + 1),
            particulars: slot.particulars + step,
        });
        if self.digests.get(slot.key.index()) != Some(&digest) {
            slot.key = KeyId(self.keys.number(key));
            self.digests.extend((slot.key.index() == self.digests.len()).then_some(digest));
        }
        if self
            .all_particulars
            .values
            .get(slot.particulars as usize)
            .is_none_or(|guessed| **guessed != *particulars)
        {
            slot.particulars = self.all_particulars.number(particulars);
        }
        slot
    }

    pub fn layout(&mut self, slots: Vec<Slot>) -> Arc<Layout> {
        let layout = Layout(slots.into());
        self.layouts.get(&layout).cloned().unwrap_or_else(|| {
            let layout = Arc::new(layout);
            self.layouts.insert(layout.clone());
            layout
        })
    }

    pub fn failure(&mut self, failure: Arc<Failure>) -> Arc<Failure> {
        if let Some(known) = self.failures.get(&failure) {
            return known.clone();
        }
        let sharing = self.models.get(&failure.signature).and_then(|model| failure.sharing(model));
        let failure = sharing.map(Arc::new).unwrap_or_else(|| {
            self.models.insert(failure.signature.clone(), failure.clone());
            failure
        });
        self.failures.insert(failure.clone());
        failure
    }

    /// Lets go of the layouts and failures that none of `reports` has.
    pub(super) fn keep_only<'a>(&mut self, reports: impl Iterator<Item = &'a StoredReport>) {
        let (mut layouts, mut failures) = (HashSet::default(), HashSet::default());
        for report in reports {
            layouts.insert(Arc::as_ptr(&report.layout));
            failures.extend(report.failures().map(Arc::as_ptr));
        }
        self.layouts.retain(|layout| layouts.contains(&Arc::as_ptr(layout)));
        self.failures.retain(|failure| failures.contains(&Arc::as_ptr(failure)));
        self.models.retain(|_, failure| failures.contains(&Arc::as_ptr(failure)));
    }

    pub fn all_particulars(&self) -> impl Iterator<Item = &Particulars> {
        self.all_particulars.values.iter().map(|particulars| &**particulars)
    }

    pub(super) fn key_count(&self) -> usize {
        self.keys.values.len()
    }

    pub(super) fn key_ids(&self) -> impl Iterator<Item = KeyId> + use<> {
        (0..self.key_count() as u32).map(KeyId)
    }

    pub(super) fn key(&self, id: KeyId) -> &Key {
        &self.keys.values[id.index()]
    }

    pub(super) fn id_of(&self, key: &Key) -> Option<KeyId> {
        self.keys.numbers.get(key).copied().map(KeyId)
    }

    pub fn key_of(&self, slot: Slot) -> &Key {
        self.key(slot.key)
    }

    pub fn particulars(&self, slot: Slot) -> &Particulars {
        &self.all_particulars.values[slot.particulars as usize]
    }
}

/// Numbers distinct values in the order in which they come.
#[derive(Clone)]
struct Numbered<T> {
    values: Vec<Arc<T>>,
    numbers: HashMap<Arc<T>, u32>,
}

impl<T: Clone + Eq + Hash> Numbered<T> {
    fn number(&mut self, value: &T) -> u32 {
        if let Some(&number) = self.numbers.get(value) {
            return number;
        }
        let (value, number) = (Arc::new(value.clone()), self.values.len() as u32);
        self.values.push(value.clone());
        self.numbers.insert(value, number);
        number
    }
}

impl<T> Default for Numbered<T> {
    fn default() -> Self {
        Self { values: Vec::new(), numbers: HashMap::default() }
    }
}
