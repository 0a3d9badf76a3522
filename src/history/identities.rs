//! Which executions are of one test, and an index from each test to its own.
//!
//! A key is one test, unless several packages of a monorepo report it: `tests/test_smoke.py` in
//! `api` is not the one in `web`.

use std::collections::BTreeSet;
use std::sync::Arc;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::Part;
use super::facts::{Interner, KeyId, Layout};
use crate::model::Key;

/// A key in a package. Once keys have been joined, a test is known by the one that ran last.
/// Identities are in the order of their keys, and mean nothing beyond one set of runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TestId(u32);

/// Names a test beyond one set of runs.
#[derive(Clone, Serialize, Deserialize)]
pub struct TestName {
    #[serde(flatten)]
    pub key: Key,
    /// Only where it tells the test from others with its key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub package: Option<Arc<str>>,
}

impl TestId {
    pub fn at(index: usize) -> Self {
        Self(index as u32)
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Default)]
pub(super) struct Identities {
    tests: Vec<Test>,
    /// For each key, the first test that has it.
    first_with: Vec<u32>,
    groups: Vec<Group>,
    /// Each test's places, as a group and a slot in its layout. With runners that shuffle their
    /// tests this has an item for every observation, so it is one exact allocation.
    slots: Vec<(u32, u32)>,
}

struct Test {
    key: KeyId,
    /// Its part of the slots.
    slots: std::ops::Range<usize>,
    /// Whether other tests have its key.
    is_split: bool,
    has_failed: bool,
    ends: [(u32, u32); 2],
}

/// The parts that have one layout and one package.
struct Group {
    package: Arc<str>,
    parts: Vec<u32>,
    /// The slots that have failed in any of them, outages aside.
    failed: BTreeSet<u32>,
}

impl Identities {
    pub fn new(parts: &[Part], interner: &Interner) -> Self {
        let groups = group(parts);
        let layout = |group: &Group| &parts[group.parts[0] as usize].report.layout.0;

        let mut ends = vec![0; interner.key_count()];
        groups.iter().flat_map(layout).for_each(|slot| ends[slot.key.index()] += 1);
        let mut keys: Vec<KeyId> = interner.key_ids().filter(|key| ends[key.index()] > 0).collect();
        keys.sort_unstable_by_key(|&key| interner.key(key));
        // Each count turns into where the key's slots begin, and filling them moves it to their end.
        let total = keys
            .iter()
            .fold(0, |start, key| start + std::mem::replace(&mut ends[key.index()], start));
        let mut slots = vec![(0, 0); total];
        for (number, group) in (0..).zip(&groups) {
            for (at, slot) in (0..).zip(layout(group)) {
                slots[ends[slot.key.index()]] = (number, at);
                ends[slot.key.index()] += 1;
            }
        }

        let (mut tests, mut start) = (Vec::with_capacity(keys.len()), 0);
        let package = |&(group, _): &(u32, u32)| &*groups[group as usize].package;
        let mut first_with = vec![0; interner.key_count()];
        for key in keys {
            first_with[key.index()] = tests.len() as u32;
            // Groups are in the order of their packages. Reports at the top, such as those fetched
            // from CI, belong with a package if there is just one.
            let all = &slots[start..ends[key.index()]];
            let in_packages = &all[all.partition_point(|slot| package(slot).is_empty())..];
            let is_split = in_packages.first().map(package) != in_packages.last().map(package);
            for own in all.chunk_by(|a, b| !is_split || package(a) == package(b)) {
                let has_failed =
                    own.iter().any(|(group, slot)| groups[*group as usize].failed.contains(slot));
                let ends =
                    own.iter().fold([(u32::MAX, 0), (0, 0)], |[first, last], &(group, slot)| {
                        let parts = &groups[group as usize].parts;
                        [first.min((parts[0], slot)), last.max((parts[parts.len() - 1], slot))]
                    });
                tests.push(Test {
                    key,
                    slots: start..start + own.len(),
                    is_split,
                    has_failed,
                    ends,
                });
                start += own.len();
            }
        }
        Self { tests, first_with, groups, slots }
    }

    pub fn all(&self) -> impl ExactSizeIterator<Item = TestId> + use<> {
        (0..self.tests.len() as u32).map(TestId)
    }

    pub fn key(&self, test: TestId) -> KeyId {
        self.tests[test.0 as usize].key
    }

    /// The test that has `key` in a report of `package`.
    pub fn of(&self, key: KeyId, package: &str) -> TestId {
        let mut with_key = self.with_key(key);
        with_key
            .find(|&test| self.package(test).is_none_or(|own| own == package))
            .unwrap_or(TestId(0))
    }

    pub fn with_key(&self, key: KeyId) -> impl Iterator<Item = TestId> {
        let from = (self.first_with[key.index()]..self.tests.len() as u32).map(TestId);
        from.take_while(move |&test| self.key(test) == key)
    }

    /// Its first execution and its last, each as for [`Self::executions`].
    pub fn ends(&self, test: TestId) -> [(u32, u32); 2] {
        self.tests[test.0 as usize].ends
    }

    pub fn has_failed(&self, test: TestId) -> bool {
        self.tests[test.0 as usize].has_failed
    }

    /// The package that tells it from other tests with its key, if there are any.
    pub fn package(&self, test: TestId) -> Option<&str> {
        let test = Some(&self.tests[test.0 as usize]).filter(|test| test.is_split)?;
        Some(&self.groups[self.slots[test.slots.start].0 as usize].package)
    }

    /// Some of its executions, which between them have all that layouts say about it.
    pub fn one_of_each_layout(&self, test: TestId) -> impl Iterator<Item = (u32, u32)> {
        let slots = self.slots[self.tests[test.0 as usize].slots.clone()].iter();
        slots.map(|&(group, slot)| (self.groups[group as usize].parts[0], slot))
    }

    /// Each as a part's index and a slot in its layout, in no order.
    pub fn executions(&self, test: TestId) -> impl Iterator<Item = (u32, u32)> {
        let slots = self.slots[self.tests[test.0 as usize].slots.clone()].iter();
        slots.flat_map(|&(group, slot)| {
            self.groups[group as usize].parts.iter().map(move |&part| (part, slot))
        })
    }
}

/// In the order of their packages.
fn group(parts: &[Part]) -> Vec<Group> {
    let mut numbers: HashMap<(*const Layout, &str), usize> = HashMap::default();
    let mut groups: Vec<Group> = Vec::new();
    for (number, part) in (0..).zip(parts) {
        let group = *numbers
            .entry((Arc::as_ptr(&part.report.layout), &part.package))
            .or_insert_with(|| {
                groups.push(Group {
                    package: part.package.clone(),
                    parts: Vec::new(),
                    failed: BTreeSet::new(),
                });
                groups.len() - 1
            });
        let failed = part
            .report
            .non_passes
            .iter()
            .filter(|non_pass| non_pass.attempts.outcome().has_failure() && !part.is_outage);
        groups[group].failed.extend(failed.map(|non_pass| non_pass.slot));
        groups[group].parts.push(number);
    }
    groups.sort_by(|a, b| a.package.cmp(&b.package));
    groups
}
