//! Each key's own way through the runs, and which keys have been joined into one test.

use std::ops::Range;

use foldhash::HashMap;
use jiff::Timestamp;

use super::{Part, Runs, TestId, TestRun};
use crate::history::TestName;
use crate::model::Key;

impl Runs {
    /// Makes one test of each group of keys, under the key that ran last.
    pub fn join(
        &mut self,
        groups: Vec<Vec<TestId>>,
        rewrites: HashMap<TestId, Vec<Range<Timestamp>>>,
    ) {
        for mut keys in groups {
            keys.sort_by_key(|&key| (self.identities.ends(key)[1], key));
            let Some(head) = keys.pop() else { continue };
            keys.sort_by_key(|&key| (self.identities.ends(key)[0], key));
            self.heads.extend(keys.iter().map(|&alias| (alias, head)));
            self.aliases.insert(head, keys);
        }
        self.tests.retain(|test| !self.heads.contains_key(test));
        self.rewrites = rewrites;
    }

    /// Each of `runs` is the parts of one. The source may show that reports which seemed one run are two.
    pub fn renumber(&mut self, runs: &[Range<usize>]) {
        for (number, parts) in (0..).zip(runs) {
            self.parts[parts.clone()].iter_mut().for_each(|part| part.run = number);
        }
    }

    /// The other keys that a test has had, oldest first.
    pub fn aliases(&self, test: TestId) -> &[TestId] {
        self.aliases.get(&test).map_or(&[], Vec::as_slice)
    }

    /// Its aliases, and then itself.
    pub fn keys_of(&self, test: TestId) -> impl DoubleEndedIterator<Item = TestId> + Clone {
        self.aliases(test).iter().copied().chain([test])
    }

    /// The test that has or has had `key`.
    pub fn test_with(&self, key: TestId) -> TestId {
        self.heads.get(&key).copied().unwrap_or(key)
    }

    /// With aliases, and with those whose evidence has been forgotten.
    pub fn all_keys(&self) -> impl ExactSizeIterator<Item = TestId> + use<> {
        self.identities.all()
    }

    /// One for each package that has `key` with evidence, be it an alias.
    pub fn with_key(&self, key: &Key) -> impl Iterator<Item = TestId> + use<'_> {
        let with = self.history.interner.id_of(key).map(|id| self.identities.with_key(id));
        let has_evidence = |&key: &TestId| self.tests.binary_search(&self.test_with(key)).is_ok();
        with.into_iter().flatten().filter(has_evidence)
    }

    pub fn reference(&self, key: TestId) -> TestName {
        TestName { key: self.key(key).clone(), package: self.package(key).map(Into::into) }
    }

    /// The test that has or has had that key, if it still has evidence.
    pub fn named_by(&self, TestName { key, package }: &TestName) -> Option<TestId> {
        let is_it = |&key: &TestId| {
            self.package(key).is_none_or(|own| own == package.as_deref().unwrap_or_default())
        };
        self.with_key(key).find(is_it).map(|key| self.test_with(key))
    }

    /// One for each key that any of `tests` has had.
    pub fn all_names(&self, tests: impl Iterator<Item = TestId>) -> Vec<TestName> {
        tests.flat_map(|test| self.keys_of(test)).map(|key| self.reference(key)).collect()
    }

    /// Those of a report, in its order.
    pub fn keys_in(&self, part: usize) -> impl Iterator<Item = TestId> {
        let part = &self.parts[part];
        part.report.layout.0.iter().map(|slot| self.identities.of(slot.key, &part.package))
    }

    /// The indexes of the parts that have `key`, in no order.
    pub fn parts_with(&self, key: TestId) -> impl Iterator<Item = usize> {
        self.identities.executions(key).map(|(part, _)| part as usize)
    }

    /// A report that has a key of each. It is the hardest proof that they are different tests, which
    /// even a person cannot overrule.
    pub fn shared_part(&self, old: &[TestId], new: &[TestId]) -> Option<&Part> {
        let mut own: Vec<usize> = old.iter().flat_map(|&key| self.parts_with(key)).collect();
        own.sort_unstable();
        let mut others = new.iter().flat_map(|&key| self.parts_with(key));
        others.find(|part| own.binary_search(part).is_ok()).map(|part| &self.parts[part])
    }

    /// The first part that has `key`, and its place there.
    pub fn first_place(&self, key: TestId) -> (usize, u32) {
        let [(part, slot), _] = self.identities.ends(key);
        (part as usize, slot)
    }

    /// The latest execution under `key`. This takes no look at the others.
    pub fn last_run(&self, key: TestId) -> TestRun<'_> {
        let [_, (part, slot)] = self.identities.ends(key);
        self.test_run(part, slot)
    }
}
