//! Decides which keys are one test. A wrong merge is worse than a missed one.
//!
//! In this module the runs have not been joined yet, so a [`TestId`] stands for one key. Keys that
//! differ only in spelling are joined first. Then the runs are visited in order, and the families
//! that have vanished are matched to those that have appeared. A family is the keys that differ
//! only in their parameters. Facts from the whole history, such as that two keys ran side by side,
//! apply from the first run on.

mod assumptions;
mod disjoint_sets;
mod families;
mod generated;
mod gone;
mod links;
mod matching;
mod moves;
mod parameters;
mod rename_confidence;
mod renames;
mod reuse;
mod run_diff;
mod spelling;
mod timeline;
mod titles;

#[cfg(test)]
pub mod tests;

use std::sync::Arc;

use foldhash::HashMap;
use serde::Serialize;
use sha2::{Digest, Sha256};

use crate::history::{Difference, Joins, Runs, TestId};
use crate::model::words::hex;
use crate::model::{Override, Settings};
use crate::runners::Name;
use assumptions::Assumptions;
use families::Families;
use links::Links;
use timeline::{OrderIn, Timeline};

/// A match that is less likely is not even offered.
const LEAST_TO_OFFER: f64 = 0.6;

#[derive(Default)]
pub struct Resolution {
    /// In the order in which their new keys appeared.
    pub decisions: Vec<Decision>,
    /// For each key, the decisions that name it.
    about: HashMap<TestId, Vec<usize>>,
    /// The threshold, the merges and the splits that it was made with.
    rules: (f64, Vec<Override>, Vec<Override>),
    assumptions: Assumptions,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Decision {
    pub old: TestId,
    pub new: TestId,
    pub level: Level,
    pub confidence: f64,
    pub reason: &'static str,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Level {
    #[serde(rename = "L1")]
    Exact,
    #[serde(rename = "L2")]
    Moved,
    #[serde(rename = "L3")]
    Renamed,
    /// The new key is one of several that have taken the old one's place. They stay apart.
    #[serde(rename = "L4")]
    Parameter,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Effect {
    Applied,
    /// It is likely, but under the threshold.
    Offered,
    /// The settings split the two keys, or merge two keys that appear in one report.
    Refused,
}

/// Joins the keys of `runs` that are one test. `difference` says how `runs` differ from the
/// `earlier` runs. If it cannot affect the earlier resolution, that is returned unchanged.
pub fn resolve(
    runs: &mut Runs,
    settings: &Settings,
    (earlier, resolution): (&Runs, &Arc<Resolution>),
    difference: &Difference,
    order_in: OrderIn,
) -> Arc<Resolution> {
    let rules = (settings.identity_threshold, settings.merges.clone(), settings.splits.clone());
    if rules == resolution.rules
        && runs.has_the_keys_of(earlier)
        && Arc::ptr_eq(&runs.source_log.states, &earlier.source_log.states)
        && resolution.assumptions.hold_with(runs, &difference.added)
    {
        return resolution.clone();
    }
    runs.join(Joins::default());
    let timeline = Timeline::new(runs, order_in);
    let mut links =
        Links::new(&timeline, pairs(&timeline, &settings.splits), settings.identity_threshold);
    for (old, new) in pairs(&timeline, &settings.merges) {
        links.merge_by_hand(old, new);
    }
    if timeline.has_newcomers() {
        let name = |key| Name::of(runs.key(key), timeline.last_run(key).file);
        let names: Vec<Name> = runs.all_keys().map(name).collect();
        let mut spellings = spelling::join(&names, &mut links);
        generated::join_decorated(&mut links, &mut spellings);
        generated::join_generated(&names, &mut links, &mut spellings);
        let mut families = Families::new(&timeline, &names, &spellings);
        matching::match_all(&mut families, &mut links);
        parameters::find_successors(&families, &mut links);
    }
    let (groups, mut decisions) = links.finish();
    let order = |key| timeline.index(key);
    decisions.sort_by_key(|one| (timeline.first_report(one.new), order(one.new), order(one.old)));
    let mut about: HashMap<TestId, Vec<usize>> = HashMap::default();
    for (index, Decision { old, new, .. }) in decisions.iter().enumerate() {
        [old, new].into_iter().for_each(|&key| about.entry(key).or_default().push(index));
    }

    let mut joins = Joins::default();
    for mut keys in groups {
        // A test is known by the key that ran last.
        keys.sort_by_key(|&key| (timeline.last_report(key), order(key)));
        let Some(head) = keys.pop() else { continue };
        keys.sort_by_key(|&key| (timeline.first_report(key), order(key)));
        timeline.assume_gone(&keys);
        joins.heads.extend(keys.iter().map(|&alias| (alias, head)));
        joins.aliases.insert(head, keys);
    }
    let assumptions = timeline.assumptions.into_inner();
    let run_starts = timeline.run_starts;
    runs.join(Joins { run_starts, ..joins });
    Arc::new(Resolution { decisions, about, rules, assumptions })
}

/// An id that outlasts a rename, since it is that of the test's first key.
pub fn lasting_id(runs: &Runs, test: TestId) -> String {
    let is_older = |&alias: &TestId| runs.first_report(alias) <= runs.first_report(test);
    let oldest = runs.aliases(test).first().copied().filter(is_older).unwrap_or(test);
    let (key, package) = (runs.key(oldest), runs.package(oldest).unwrap_or_default());
    hex(&Sha256::digest([&*key.suite, &*key.classname, &*key.name, package].join("\0"))[..8])
}

impl Resolution {
    /// The decisions that name `key`.
    pub fn about(&self, key: TestId) -> impl DoubleEndedIterator<Item = &Decision> {
        self.about.get(&key).into_iter().flatten().map(|&index| &self.decisions[index])
    }

    /// The decisions that have made `key` one test with another.
    pub fn joins(&self, key: TestId) -> impl DoubleEndedIterator<Item = &Decision> {
        self.about(key).filter(|one| one.effect == Effect::Applied && one.level != Level::Parameter)
    }
}

impl Decision {
    /// Whether the keys differ only in spelling, which is not worth showing to the user.
    pub fn is_of_spelling(&self) -> bool {
        self.level == Level::Exact && self.reason != links::BY_HAND
    }

    /// Whether the old key's history has gone to a family that the new key is in.
    pub fn is_inheritance(&self) -> bool {
        self.effect == Effect::Applied && self.level == Level::Parameter
    }
}

impl Effect {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Applied => "applied",
            Self::Offered => "offered",
            Self::Refused => "refused",
        }
    }
}

impl Level {
    pub fn as_str(self) -> &'static str {
        ["L1", "L2", "L3", "L4"][self as usize]
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Exact => "merged",
            Self::Moved => "moved",
            Self::Renamed => "renamed",
            Self::Parameter => "parameterized",
        }
    }
}

/// The pairs of tests that the overrides name. An override applies in each package that has both
/// its keys.
fn pairs(timeline: &Timeline, overrides: &[Override]) -> Vec<(TestId, TestId)> {
    let of_one = |Override { old, new }: &Override| {
        let (olds, news) = (timeline.runs.with_key(old), timeline.runs.with_key(new));
        let fit = |a: TestId, b: TestId| {
            (olds.len(), news.len()) == (1, 1)
                || timeline.last_run(a).report.package == timeline.last_run(b).report.package
        };
        let all = olds.iter().flat_map(|&a| news.iter().map(move |&b| (a, b)));
        all.filter(|&(a, b)| a != b && fit(a, b)).collect::<Vec<_>>()
    };
    overrides.iter().flat_map(of_one).collect()
}
