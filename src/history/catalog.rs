//! The keys that reports have named, and the sets of them that ran together.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use roaring::RoaringBitmap;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::model::Key;
use crate::report::{Execution, MAX_STORED_TESTS};

/// The store's number for a key. It never changes, and is never used again.
pub type KeyId = u32;

/// The store's number for a case: a key with what else a report says about it, apart from its
/// outcome. Where a report says nothing else, the case has the number of its key.
pub type CaseId = u32;

pub type SetId = i64;

/// Identifies a test by its key instead of its number, for a client or a stored row that outlives
/// this history.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TestName {
    #[serde(flatten)]
    pub key: Key,
    /// Set only if several packages have a test with this key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub package: Option<Arc<str>>,
}

/// What a report says about a case besides its key and outcome. The team's history stores this as
/// JSON, so the field names must not change.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CaseDetails {
    #[serde(skip_serializing_if = "is_default")]
    pub variant: Option<Arc<str>>,
    #[serde(skip_serializing_if = "is_default")]
    pub file: Option<Arc<str>>,
    #[serde(skip_serializing_if = "is_default")]
    pub line: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    pub has_duplicate_name: bool,
    /// How many earlier cases in the report have the same key.
    #[serde(skip_serializing_if = "is_default")]
    pub repeat: u32,
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

static NO_DETAILS: CaseDetails =
    CaseDetails { variant: None, file: None, line: None, has_duplicate_name: false, repeat: 0 };

#[derive(Clone, Default)]
pub struct Catalog {
    keys: HashMap<KeyId, Arc<Key>>,
    /// The key and details of each case that has details. `cases_of` is the reverse index.
    detailed: HashMap<CaseId, (KeyId, Arc<CaseDetails>)>,
    cases_of: HashMap<KeyId, Vec<CaseId>>,
    /// Every variant and every file name, without its folders, that any case has had.
    pub variants: BTreeSet<Arc<str>>,
    pub file_names: BTreeSet<Box<str>>,
}

/// The cases of a report. All reports with the same cases share one set, in whatever order they ran.
pub struct TestSet {
    pub id: SetId,
    pub cases: RoaringBitmap,
    pub keys: RoaringBitmap,
}

/// Finds the sets that contain a case. The index has one list for each block of case ids, because a
/// list for each case would grow with the number of tests times the number of runs.
#[derive(Clone, Default)]
pub struct SetIndex(HashMap<u32, Arc<Vec<Arc<TestSet>>>>);

const BLOCK: u32 = 64;

impl CaseDetails {
    pub fn of(execution: &Execution, repeat: u32) -> Self {
        let Execution { variant, file, line, has_duplicate_name, .. } = execution;
        let (variant, file) = (variant.clone(), file.clone());
        Self { variant, file, line: *line, has_duplicate_name: *has_duplicate_name, repeat }
    }

    /// The hash of the case, given the hash of its key. Stores look cases up by it, so it must
    /// never change.
    pub fn digest(&self, of_key: u64) -> u64 {
        let numbers = [
            self.line.map_or(0, |line| line.wrapping_add(1)),
            self.has_duplicate_name.into(),
            self.repeat,
        ];
        let numbers = numbers.map(u32::to_le_bytes);
        let [variant, file] =
            [&self.variant, &self.file].map(|it| it.as_deref().unwrap_or_default());
        let parts = [variant.as_bytes(), file.as_bytes(), numbers.as_flattened()];
        parts.iter().fold(of_key, |seed, part| xxh3_64_with_seed(part, seed))
    }

    pub fn file_name(&self) -> Option<&str> {
        self.file.as_ref()?.rsplit(['/', '\\']).next()
    }
}

impl Catalog {
    pub fn key(&self, id: KeyId) -> &Key {
        &self.keys[&id]
    }

    pub fn key_of(&self, case: CaseId) -> KeyId {
        self.detailed.get(&case).map_or(case, |&(key, _)| key)
    }

    pub fn details(&self, case: CaseId) -> &CaseDetails {
        self.detailed.get(&case).map_or(&NO_DETAILS, |(_, details)| details)
    }

    pub fn cases_of(&self, key: KeyId) -> impl Iterator<Item = CaseId> {
        self.cases_of.get(&key).into_iter().flatten().copied().chain([key])
    }

    pub fn all_details(&self) -> impl Iterator<Item = (KeyId, &CaseDetails)> {
        self.detailed.values().map(|(key, details)| (*key, &**details))
    }

    pub(super) fn add_keys(&mut self, keys: Vec<(KeyId, Key)>) {
        self.keys.extend(keys.into_iter().map(|(id, key)| (id, Arc::new(key))));
    }

    pub(super) fn add_case(&mut self, id: CaseId, key: KeyId, details: CaseDetails) {
        self.variants.extend(details.variant.clone());
        self.file_names.extend(details.file_name().map(Box::from));
        self.cases_of.entry(key).or_default().push(id);
        self.detailed.insert(id, (key, Arc::new(details)));
    }

    pub(super) fn remove(&mut self, ids: &RoaringBitmap) {
        self.keys.retain(|&id, _| !ids.contains(id));
        self.detailed.retain(|&id, _| !ids.contains(id));
        self.cases_of.retain(|_, cases| {
            cases.retain(|&id| !ids.contains(id));
            !cases.is_empty()
        });
    }

    /// Builds a set from a packed order. Returns `None` if `order` is damaged, or names a key that
    /// the catalog lacks.
    pub(super) fn set(&self, id: SetId, order: &[u8]) -> Option<TestSet> {
        let mut cases = RoaringBitmap::from_iter(unpack_order(order)?);
        let mut keys = RoaringBitmap::from_iter(cases.iter().map(|case| self.key_of(case)));
        cases.optimize();
        keys.optimize();
        let is_known = keys.iter().all(|key| self.keys.contains_key(&key));
        is_known.then_some(TestSet { id, cases, keys })
    }
}

impl TestSet {
    pub fn size(&self) -> usize {
        self.cases.len() as usize
    }
}

impl SetIndex {
    pub fn with(&self, case: CaseId) -> impl Iterator<Item = SetId> {
        let near = self.0.get(&(case / BLOCK)).into_iter().flat_map(|sets| sets.iter());
        near.filter(move |set| set.cases.contains(case)).map(|set| set.id)
    }

    pub(super) fn add(&mut self, set: &Arc<TestSet>) {
        for block in RoaringBitmap::from_iter(set.cases.iter().map(|case| case / BLOCK)) {
            Arc::make_mut(self.0.entry(block).or_default()).push(set.clone());
        }
    }

    pub(super) fn remove(&mut self, ids: &BTreeSet<SetId>) {
        self.0.retain(|_, sets| {
            Arc::make_mut(sets).retain(|set| !ids.contains(&set.id));
            !sets.is_empty()
        });
    }
}

/// Packs an order as ranges of consecutive ids, each a start and a length. Ids are assigned in the
/// order in which tests first ran, so a runner that keeps its order needs few ranges.
pub fn pack_order(order: &[CaseId]) -> Vec<u8> {
    let stretches = order.chunk_by(|a, b| a + 1 == *b);
    let stretches: Vec<(u32, u32)> = stretches.map(|ids| (ids[0], ids.len() as u32)).collect();
    postcard::to_stdvec(&stretches).expect("it has only numbers")
}

pub fn unpack_order(bytes: &[u8]) -> Option<Vec<CaseId>> {
    let mut order = Vec::new();
    unpack_stretches(bytes)?.into_iter().for_each(|stretch| order.extend(stretch));
    Some(order)
}

pub fn unpack_stretches(bytes: &[u8]) -> Option<Vec<Range<CaseId>>> {
    let mut room = MAX_STORED_TESTS;
    let stretch = |(start, length): (u32, u32)| {
        room = room.checked_sub(length as usize)?;
        Some(start..start.checked_add(length)?)
    };
    postcard::from_bytes::<Vec<(u32, u32)>>(bytes).ok()?.into_iter().map(stretch).collect()
}
