//! The tests that have evidence, and the ways to look one up.
//!
//! A key is one test, unless several packages of a monorepo report it: `tests/test_smoke.py` in
//! `api` is not the one in `web`.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use jiff::Timestamp;
use memchr::memmem;
use roaring::{MultiOps, RoaringBitmap};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::catalog::{Catalog, KeyId};
use super::counted::CountedReport;
use super::facts::ForgottenTest;
use crate::model::Key;
use crate::runners;

/// A key in a package. Once keys have been joined, a test is known by the one that ran last.
/// The order of ids means nothing to a user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TestId {
    pub key: KeyId,
    /// A hash of its package if several packages have this key, and else 0.
    package: u32,
}

#[cfg(test)]
impl From<KeyId> for TestId {
    fn from(key: KeyId) -> Self {
        Self { key, package: 0 }
    }
}

/// The sorted tests and their indexes. It is rebuilt only when a test appears or disappears.
#[derive(Default)]
pub(super) struct TestList {
    catalog: Arc<Catalog>,
    /// Sorted by key, and including aliases.
    pub all: Vec<TestId>,
    by_package: HashMap<Arc<str>, RoaringBitmap>,
    /// The keys that several packages have. `packages` gives a package's name by its hash.
    split: RoaringBitmap,
    packages: HashMap<u32, Arc<str>>,
    /// For each forgotten test, the time up to which its runs do not count.
    pub forgotten: HashMap<TestId, Timestamp>,
    /// The keys of the forgotten tests that have not run since.
    unlisted: RoaringBitmap,
    /// All keys as one text, each part on a line, and where each key ends.
    text: OnceLock<(String, Vec<usize>)>,
    /// The tests, sorted by a hash of the suite and test id, which is all that a register entry
    /// has.
    by_pair: OnceLock<Vec<(u64, TestId)>>,
    /// Like `by_pair`, but with the parameters removed from each key.
    by_family: OnceLock<Vec<(u64, TestId)>>,
}

impl TestList {
    pub fn new(
        reports: &[CountedReport],
        catalog: &Arc<Catalog>,
        forgotten: &[ForgottenTest],
    ) -> Self {
        let mut sets: HashMap<&Arc<str>, HashMap<_, &RoaringBitmap>> = HashMap::default();
        for report in reports {
            sets.entry(&report.package).or_default().insert(report.set.id, &report.set.keys);
        }
        let mut list = Self { catalog: catalog.clone(), ..Self::default() };
        let mut in_packages = RoaringBitmap::new();
        for (package, sets) in sets {
            let keys = sets.into_values().union();
            // Reports at the top, such as those fetched from CI, belong with a package if there is just one.
            if !package.is_empty() {
                list.split |= &in_packages & &keys;
                in_packages |= &keys;
            }
            list.packages.insert(package_hash(package), package.clone());
            list.by_package.insert(package.clone(), keys);
        }
        let mut all: Vec<(&Key, Option<&str>, TestId)> = Vec::new();
        for key in list.by_package.values().union() {
            all.extend(list.with_key_id(key).map(|id| (catalog.key(key), list.package(id), id)));
        }
        all.sort();
        list.all = all.into_iter().map(|(.., test)| test).collect();
        list.forget(forgotten, reports);
        list
    }

    fn forget(&mut self, forgotten: &[ForgottenTest], reports: &[CountedReport]) {
        let mut moments: HashMap<TestId, Timestamp> = HashMap::default();
        for ForgottenTest { key, package, until } in forgotten {
            for &test in self.with_key(key) {
                if package.is_empty() || self.package(test).is_none_or(|own| own == &**package) {
                    let moment = moments.entry(test).or_insert(*until);
                    *moment = (*until).max(*moment);
                }
            }
        }
        let has_run_since = |test: TestId, until: Timestamp| {
            reports.iter().any(|report| report.seen > until && self.is_in(test, report))
        };
        let is_listed =
            |&test: &TestId| moments.get(&test).is_none_or(|&at| has_run_since(test, at));
        let (listed, unlisted): (_, Vec<TestId>) = self.all.iter().copied().partition(is_listed);
        self.unlisted = unlisted.into_iter().map(|test| test.key).collect();
        (self.all, self.forgotten) = (listed, moments);
    }

    /// Whether the list already has all of this report's tests, so that it need not be rebuilt.
    pub fn covers(&self, report: &CountedReport) -> bool {
        let known = self.by_package.get(&report.package);
        known.is_some_and(|known| report.set.keys.is_subset(known))
            && report.set.keys.is_disjoint(&self.unlisted)
    }

    /// The test that has `key` in a report of `package`.
    pub fn test(&self, key: KeyId, package: &str) -> TestId {
        TestId { key, package: if self.split.contains(key) { package_hash(package) } else { 0 } }
    }

    pub fn is_in(&self, test: TestId, report: &CountedReport) -> bool {
        report.set.keys.contains(test.key) && self.test(test.key, &report.package) == test
    }

    pub fn is_listed(&self, test: TestId) -> bool {
        !self.unlisted.contains(test.key) || self.with_key(self.key(test)).contains(&test)
    }

    pub fn package(&self, test: TestId) -> Option<&str> {
        self.packages.get(&test.package).map(|package| &**package)
    }

    /// The ids with `key`: one for each package if several have it, and else just one.
    pub fn with_key_id(&self, key: KeyId) -> impl Iterator<Item = TestId> {
        let is_split = self.split.contains(key);
        let packages = self.by_package.iter().take(if is_split { usize::MAX } else { 0 });
        let tests = packages.filter(move |(_, keys)| keys.contains(key));
        let whole = (!is_split).then_some(TestId { key, package: 0 });
        tests.map(move |(package, _)| self.test(key, package)).chain(whole)
    }

    pub fn with_key(&self, key: &Key) -> &[TestId] {
        let from = &self.all[self.all.partition_point(|&test| self.key(test) < key)..];
        &from[..from.iter().take_while(|&&test| self.key(test) == key).count()]
    }

    /// The tests with this suite and test id, ignoring what a runner adds to a key on one machine.
    pub fn with_pair(&self, pair: (&str, &str)) -> impl Iterator<Item = TestId> + Clone + use<'_> {
        let by_pair = self.by_pair.get_or_init(|| self.index(|key| Some(runners::plain_pair(key))));
        let (suite, id) = pair;
        let exact = pair_hash((suite.into(), id.to_owned()));
        let is_known = by_pair.binary_search_by_key(&exact, |&(hash, _)| hash).is_ok();
        with_hash(
            by_pair,
            if is_known { exact } else { pair_hash(runners::plain_pair_of_entry(pair)) },
        )
    }

    /// The tests that have parameters, and have this suite and test id without them.
    pub fn in_family(&self, pair: (&str, &str)) -> impl Iterator<Item = TestId> + Clone + use<'_> {
        let by_family = self.by_family.get_or_init(|| self.index(runners::family_pair));
        with_hash(by_family, pair_hash(runners::plain_pair_of_entry(pair)))
    }

    fn index(
        &self,
        pair_of: impl Fn(&Key) -> Option<(Arc<str>, String)> + Sync,
    ) -> Vec<(u64, TestId)> {
        let with_hash = |&test| Some((pair_hash(pair_of(self.key(test))?), test));
        let mut all = Vec::from_iter(self.all.iter().filter_map(with_hash));
        all.sort_by_key(|&(hash, _)| hash);
        all
    }

    /// The tests with `words` in their suite, classname or name. If `words` contains a line break,
    /// there may be false matches.
    pub fn containing<'a>(&'a self, words: &'a str) -> impl Iterator<Item = TestId> {
        let (text, ends) = self.text.get_or_init(|| {
            let (mut text, mut ends) = (String::new(), Vec::with_capacity(self.all.len()));
            for key in self.all.iter().map(|&test| self.key(test)) {
                text.extend([&*key.suite, "\n", &key.classname, "\n", &key.name, "\n"]);
                ends.push(text.len());
            }
            (text, ends)
        });
        let (finder, mut from) = (memmem::Finder::new(words), 0);
        std::iter::from_fn(move || {
            let at = from + finder.find(&text.as_bytes()[from..])?;
            let index = ends.partition_point(|&end| end <= at);
            from = *ends.get(index)?;
            Some(self.all[index])
        })
    }

    fn key(&self, test: TestId) -> &Key {
        self.catalog.key(test.key)
    }
}

fn package_hash(package: &str) -> u32 {
    xxh3_64(package.as_bytes()) as u32 | 1
}

fn pair_hash((suite, id): (Arc<str>, String)) -> u64 {
    xxh3_64_with_seed(id.as_bytes(), xxh3_64(suite.as_bytes()))
}

fn with_hash(index: &[(u64, TestId)], wanted: u64) -> impl Iterator<Item = TestId> + Clone {
    let from = &index[index.partition_point(|&(hash, _)| hash < wanted)..];
    from.iter().take_while(move |&&(hash, _)| hash == wanted).map(|&(_, test)| test)
}
