//! Decides which keys are one test. A wrong merge is worse than a missed one.
//!
//! Here a [`TestId`] of the runs, which have not been joined yet, stands for one key. Keys that
//! differ only in spelling are joined first. Then the runs are gone through in order, and families
//! that have vanished are matched to those that have appeared. What the whole history shows, such
//! as that two keys ran side by side, counts from the start.

mod coverage;
mod families;
mod links;
mod moves;
mod name;
mod parameters;
mod renames;
mod rewrites;
mod sets;
mod signs;
mod spelling;
mod timeline;
mod titles;
mod turn;

#[cfg(test)]
mod tests;

use foldhash::HashMap;
use serde::Serialize;
use sha2::{Digest, Sha256};

pub use name::Name;

use crate::history::{Runs, SourceLog, TestId};
use crate::model::words::hex;
use crate::model::{Key, Override, Settings};
use families::Families;
use links::Links;
use timeline::Timeline;

/// A match that is less likely is not even offered.
const LEAST_TO_OFFER: f64 = 0.6;

#[derive(Default)]
pub struct Resolution {
    /// In the order in which their new keys appeared.
    pub decisions: Vec<Decision>,
    /// For each key, the decisions that name it.
    about: HashMap<TestId, Vec<usize>>,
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
    /// A person has split the two, or has merged two that one report has.
    Refused,
}

/// Joins the keys of `runs` that are one test.
pub fn resolve(runs: &mut Runs, source_log: &SourceLog, settings: &Settings) -> Resolution {
    let timeline = Timeline::new(runs, source_log);
    let mut links =
        Links::new(&timeline, pairs(runs, &settings.splits), settings.identity_threshold);
    for (old, new) in pairs(runs, &settings.merges) {
        links.merge_by_hand(old, new);
    }
    if timeline.has_newcomers() {
        let names: Vec<Name> =
            runs.all_keys().map(|key| Name::of(runs.key(key), runs.last_run(key).file)).collect();
        let spellings = spelling::join(&names, &mut links);
        let mut families = Families::new(&timeline, &names, &spellings);
        turn::match_all(&mut families, &mut links);
        parameters::find_successors(&families, &mut links);
    }
    let (groups, mut decisions) = links.finish();
    decisions
        .sort_by_key(|decision| (timeline.first_part(decision.new), decision.new, decision.old));
    let rewrites = rewrites::find(runs, source_log);
    let steps = timeline.steps;
    runs.renumber(&steps);
    runs.join(groups, rewrites);

    Resolution::of(decisions)
}

/// Joins the keys that were one test in the `earlier` runs, and looks for no further ones. That is
/// quick, and nearly always what [`resolve`] comes to.
pub fn carry_over(
    runs: &mut Runs,
    source_log: &SourceLog,
    (earlier, resolution): (&Runs, &Resolution),
) -> Resolution {
    let now = |key: TestId| {
        runs.with_key(earlier.key(key)).find(|&one| runs.package(one) == earlier.package(key))
    };
    let joined = earlier.tests().filter(|&test| !earlier.aliases(test).is_empty());
    let groups = joined.map(|test| earlier.keys_of(test).filter_map(now).collect()).collect();
    let carried =
        |one: &Decision| Some(Decision { old: now(one.old)?, new: now(one.new)?, ..one.clone() });
    let decisions = resolution.decisions.iter().filter_map(carried).collect();
    let rewrites = rewrites::find(runs, source_log);
    runs.join(groups, rewrites);
    Resolution::of(decisions)
}

/// An id that outlasts a rename, since it is that of the test's first key.
pub fn lasting_id(runs: &Runs, test: TestId) -> String {
    let oldest = runs.keys_of(test).min_by_key(|&key| runs.first_place(key)).unwrap_or(test);
    let (key, package) = (runs.key(oldest), runs.package(oldest).unwrap_or_default());
    hex(&Sha256::digest([&*key.suite, &*key.classname, &*key.name, package].join("\0"))[..8])
}

impl Resolution {
    fn of(decisions: Vec<Decision>) -> Self {
        let mut about: HashMap<TestId, Vec<usize>> = HashMap::default();
        for (index, decision) in decisions.iter().enumerate() {
            [decision.old, decision.new]
                .iter()
                .for_each(|&key| about.entry(key).or_default().push(index));
        }
        Self { decisions, about }
    }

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
    /// Whether the keys differ so little that it is not worth a word.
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

/// An override names keys, and holds in each package that has both.
fn pairs(runs: &Runs, overrides: &[Override]) -> Vec<(TestId, TestId)> {
    let of_one = |Override { old, new }: &Override| {
        let with = |key: &Key| runs.with_key(key).collect::<Vec<TestId>>();
        let (olds, news) = (with(old), with(new));
        let fit = |a: TestId, b: TestId| {
            (olds.len(), news.len()) == (1, 1)
                || runs.last_run(a).part.package == runs.last_run(b).part.package
        };
        let all = olds.iter().flat_map(|&a| news.iter().map(move |&b| (a, b)));
        all.filter(|&(a, b)| a != b && fit(a, b)).collect::<Vec<_>>()
    };
    overrides.iter().flat_map(of_one).collect()
}
