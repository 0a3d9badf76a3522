//! The keys that differ only in their parameters. They move and are renamed together.

use std::cell::OnceCell;
use std::hash::BuildHasher;

use foldhash::{HashMap, HashMapExt};
use jiff::Timestamp;

use super::disjoint_sets::DisjointSets;
use super::links::{Links, MatchScore};
use super::spelling::Spelling;
use super::timeline::Timeline;
use crate::history::TestId;
use crate::runners::Name;
use crate::source::Body;

/// An index into the families.
pub type FamilyId = usize;

pub struct Families<'a> {
    pub timeline: &'a Timeline<'a>,
    pub all: Vec<Family<'a>>,
    /// The family of each key, by the key's index.
    family_of: Vec<FamilyId>,
    spellings: &'a [Spelling],
    /// The families with each title, sorted by file name.
    pub by_title: HashMap<&'a str, Vec<FamilyId>>,
    pub by_file: HashMap<&'a str, Vec<FamilyId>>,
    by_body: OnceCell<HashMap<u32, Vec<FamilyId>>>,
    /// Each lineage is a set of families that have been found to be one test.
    pub lineages: DisjointSets,
}

pub struct Family<'a> {
    pub name: &'a Name<'a>,
    pub keys: Vec<TestId>,
    pub first_step: usize,
}

impl<'a> Families<'a> {
    pub fn new(
        timeline: &'a Timeline<'a>,
        names: &'a [Name<'a>],
        spellings: &'a [Spelling],
    ) -> Self {
        let (runs, mut all) = (timeline.runs, Vec::<Family>::new());
        let (mut numbers, mut family_of) =
            (HashMap::with_capacity(names.len()), Vec::with_capacity(names.len()));
        let (mut by_title, mut by_file) =
            (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        let hasher = foldhash::quality::FixedState::default();
        for (key, spelling) in runs.all_keys().zip(spellings) {
            let name = &names[timeline.index(spelling.original)];
            let first_step = timeline.step_of(timeline.first_report(key));
            let id = *numbers
                .entry(hasher.hash_one((name.file, name.group, name.title, runs.package(key))))
                .or_insert_with(|| {
                    by_title.entry(name.title).or_default().push(all.len());
                    by_file.entry(name.file).or_default().push(all.len());
                    all.push(Family { name, keys: Vec::new(), first_step });
                    all.len() - 1
                });
            all[id].keys.push(key);
            all[id].first_step = all[id].first_step.min(first_step);
            family_of.push(id);
        }
        by_title
            .values_mut()
            .for_each(|namesakes| namesakes.sort_by_key(|&one| all[one].name.file_name()));
        Self {
            timeline,
            lineages: DisjointSets::new(all.len()),
            all,
            family_of,
            spellings,
            by_title,
            by_file,
            by_body: OnceCell::new(),
        }
    }

    /// The key's family, or `None` if its evidence has been forgotten.
    pub fn of(&self, key: TestId) -> Option<FamilyId> {
        Some(self.family_of[self.timeline.keys.get(&key)?.index])
    }

    /// The family of each of the report's cases, in the order in which they ran.
    pub fn in_report(&self, report: usize) -> impl Iterator<Item = FamilyId> {
        let (runs, report) = (self.timeline.runs, self.timeline.report(report));
        (self.timeline.order_in)(report)
            .into_iter()
            .filter_map(move |case| self.of(runs.key_in(report, case)))
    }

    /// The families that have `title` in a file of that name, in any folder.
    pub fn titled_in(&self, title: &str, file_name: &str) -> &[FamilyId] {
        let (all, name) = (&self.by_title[title], |&one: &FamilyId| self.all[one].name.file_name());
        &all[all.partition_point(|one| name(one) < file_name)
            ..all.partition_point(|one| name(one) <= file_name)]
    }

    pub fn parameters(&self, key: TestId) -> &'a str {
        &self.spelling(self.spelling(key).original).parameters
    }

    fn spelling(&self, key: TestId) -> &'a Spelling {
        &self.spellings[self.timeline.index(key)]
    }

    /// The keys of all the families in the lineage of `family`.
    pub fn keys_of_lineage(&self, family: FamilyId) -> Vec<TestId> {
        self.lineages.with(family).flat_map(|one| self.all[one].keys.iter().copied()).collect()
    }

    /// The old family's last body and the new one's first, if the source has shown both.
    pub fn bodies(&self, old: FamilyId, new: FamilyId) -> Option<(&'a Body, &'a Body)> {
        self.body(old, true).zip(self.body(new, false))
    }

    pub fn body(&self, family: FamilyId, is_old: bool) -> Option<&'a Body> {
        let of_key = |&key: &TestId| self.timeline.defined(key)?[usize::from(is_old)].body.as_ref();
        self.all[family].keys.iter().find_map(of_key)
    }

    /// When the source last had an old family, or first had a new one.
    pub fn time_of_body(&self, family: FamilyId, is_old: bool) -> Option<Timestamp> {
        let of_key = |&key: &TestId| Some(self.timeline.defined_at(key)?[usize::from(is_old)]);
        self.all[family].keys.iter().find_map(of_key)
    }

    pub fn body_at(&self, family: FamilyId, time: Timestamp) -> Option<&'a Body> {
        self.all[family].keys.iter().find_map(|&key| self.timeline.body_at(key, time))
    }

    /// The families whose last body was `body`, unless that is trivial.
    pub fn with_body(&self, body: &Body) -> &[FamilyId] {
        let index = self.by_body.get_or_init(|| {
            let mut index: HashMap<u32, Vec<FamilyId>> = HashMap::new();
            for family in 0..self.all.len() {
                if let Some(body) = self.body(family, true).filter(|body| !body.is_trivial()) {
                    index.entry(body.hash()).or_default().push(family);
                }
            }
            index
        });
        index.get(&body.hash()).map_or(&[], Vec::as_slice)
    }

    /// Matches each member of `new` to the latest member of `old`'s lineage that has the same
    /// parameters.
    pub fn link(&mut self, old: FamilyId, new: FamilyId, score: MatchScore, links: &mut Links) {
        let mut earlier = self.keys_of_lineage(old);
        earlier.sort_by_key(|&key| (self.of(key) == Some(old), self.timeline.first_report(key)));
        let partners: HashMap<&str, TestId> =
            earlier.into_iter().map(|key| (self.parameters(key), key)).collect();
        for &key in &self.all[new].keys {
            let Some(&partner) = partners.get(self.parameters(key)) else { continue };
            // A person's merge may have brought in further keys.
            if self.spelling(key).original == key && !links.share_a_report(partner, key) {
                links.decide(partner, key, score);
            }
        }
        if score.confidence >= links.threshold {
            self.lineages.join(old, new);
        }
    }
}
