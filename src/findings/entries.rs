//! Matches the register's entries to tests.

use foldhash::HashMap;

use super::hints::hints;
use super::{Facts, Snapshot, Test};
use crate::evidence::Evidence;
use crate::history::{CountedReport, TestId};
use crate::model::Position;
use crate::register::{Entry, NotExcused, Register, Standing, State};

pub(super) struct EntryMatch {
    pub tests: Vec<TestId>,
    /// The renamed test that once had the entry's suite and test id, if no test has them now.
    pub renamed: Option<TestId>,
    /// How many entries before it match no test at all.
    pub unknown_before: usize,
}

impl EntryMatch {
    /// The test that has the entry's suite and test id, or else the one that had them.
    pub fn subject(&self) -> Option<TestId> {
        self.tests.first().copied().or(self.renamed)
    }
}

#[derive(Clone, Copy)]
pub struct Quarantine<'a> {
    pub entry: &'a Entry,
    pub standing: Standing,
    /// Why it does not cover the latest run, even while it is active.
    pub(super) gap: Option<NotExcused>,
    /// Whether it has recovered, although its test is still flaky or suspect.
    pub(super) is_early: bool,
    /// Whether its test has runs from CI, but none on the trunk, so that it cannot recover.
    pub(super) lacks_trunk: bool,
}

#[derive(Default)]
pub(super) struct EntryMatches {
    /// For each entry, in order.
    pub entries: Vec<EntryMatch>,
    pub entry_of: HashMap<TestId, usize>,
}

impl EntryMatches {
    fn of(facts: &Facts) -> Self {
        let (mut matches, mut unknown) = (Self::default(), 0);
        let runs = &facts.runs;
        for (index, entry) in facts.register.iter().flat_map(|one| &one.entries).enumerate() {
            let (mut tests, renamed) = (entry.tests(runs), entry.renamed_test(runs));
            if entry.is_family {
                // The worst member comes first, and represents the family. A member's own entry
                // takes precedence over the family's.
                let rank = |test| runs.has_failed(test).then(|| Evidence::of(test, runs).rank());
                tests.sort_by_cached_key(|&test| (!runs.has_failed(test), rank(test)));
                tests.iter().for_each(|&test| _ = matches.entry_of.entry(test).or_insert(index));
            } else {
                matches.entry_of.extend(tests.iter().map(|&test| (test, index)));
            }
            let unknown_before = unknown;
            unknown += usize::from(tests.is_empty() && renamed.is_none());
            matches.entries.push(EntryMatch { tests, renamed, unknown_before });
        }
        matches
    }
}

impl Snapshot {
    pub(super) fn matches(&self) -> &EntryMatches {
        self.matches.get_or_init(|| EntryMatches::of(&self.facts))
    }

    pub fn register(&self) -> Option<&Register> {
        self.facts.register.as_deref()
    }

    pub(super) fn register_at(&self, path: &str) -> Option<&Register> {
        self.register().filter(|_| *self.facts.register_path == *path)
    }

    pub fn standing(&self, entry: &Entry) -> Standing {
        let register = self.register().expect("an entry is in a register");
        register.standing(entry, self.facts.today, entry.streak(&self.facts.runs))
    }

    /// Whether the entry has expired, or will within the days that the `expiring` setting gives.
    pub(super) fn is_expiring(&self, standing: Standing) -> bool {
        standing.days_left.is_some_and(|days| days <= self.facts.settings.expiring as i32)
    }

    /// The tests that have the entry's suite and test id, or are in its family.
    pub fn tests_of(&self, entry: &Entry) -> &[TestId] {
        &self.matched(entry).tests
    }

    pub(super) fn matched(&self, entry: &Entry) -> &EntryMatch {
        &self.matches().entries[self.entries().partition_point(|other| other.index < entry.index)]
    }

    pub(super) fn entries(&self) -> &[Entry] {
        self.register().map_or(&[], |register| &register.entries)
    }

    /// The test that has the entry's suite and test id, or had them before a rename.
    pub(super) fn subject_of(&self, entry: &Entry) -> Option<TestId> {
        self.matched(entry).subject()
    }

    /// How an entry stands, and its test if there is one.
    pub(super) fn quarantine_and_test<'a>(
        &'a self,
        entry: &'a Entry,
    ) -> (Quarantine<'a>, Option<Test<'a>>) {
        let Some(test) = self.subject_of(entry).map(|test| self.test(test)) else {
            let standing = self.standing(entry);
            return (
                Quarantine { entry, standing, gap: None, is_early: false, lacks_trunk: false },
                None,
            );
        };
        let quarantine = self.quarantine(entry, &test);
        (quarantine, Some(Test { quarantine: Some(quarantine), ..test }))
    }

    /// The entry that the test had under an earlier name, or before it gained parameters.
    pub(super) fn outdated_entry_of(&self, test: &Test) -> Option<&Entry> {
        let id = test.evidence.test;
        let is_meant = |(_, matched): &(&Entry, &EntryMatch)| {
            matched.renamed == Some(id)
                || matched.subject().is_some_and(|one| self.successors(one).contains(&id))
        };
        let mut all = self.entries().iter().zip(&self.matches().entries);
        all.find(is_meant).map(|(entry, _)| entry).filter(|_| test.quarantine.is_none())
    }

    pub(super) fn entry_at(&self, path: &str, position: Position) -> Option<&Entry> {
        let register = self.register_at(path)?;
        register.entries.iter().find(|entry| entry.range.touches(position))
    }

    pub(super) fn quarantine<'a>(&self, entry: &'a Entry, test: &Test) -> Quarantine<'a> {
        let latest = test.evidence.latest().iter();
        let mut failed = latest.filter(|run| run.is_final_failure());
        let gap = if !self.current_keys(entry).is_empty() {
            Some(NotExcused::Renamed)
        } else if self.shares_its_pair(test) {
            Some(NotExcused::Ambiguous)
        } else {
            failed.find_map(|run| entry.covers(run.variant, run.attempts).err())
        };
        let standing = self.standing(entry);
        let is_early = standing.state == State::Recovered
            && test.evidence.verdict().is_unreliable()
            && self.register().is_some_and(|register| !register.is_snapshot);
        let lacks_trunk = CountedReport::lack_trunk(test.evidence.runs.iter().map(|it| it.report));
        Quarantine { entry, standing, gap, is_early, lacks_trunk }
    }

    /// Whether the reports or the source show another test with its suite and id.
    pub(super) fn shares_its_pair(&self, Test { evidence, .. }: &Test) -> bool {
        let EntryMatches { entries, entry_of } = self.matches();
        let own = entry_of.get(&evidence.test).filter(|&&at| !self.entries()[at].is_family);
        let matched = own.map(|&at| &entries[at]);
        evidence.has_duplicate_name()
            || evidence.package.is_some()
            || matched.is_some_and(|matched| matched.tests.len() > 1)
            || self.facts.locator.fits_several(evidence.key, &hints(&evidence.runs))
    }
}
