//! L2: a family that has vanished and one that has appeared have the same title.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};

use super::families::FamilyId;
use super::links::MatchScore;
use super::run_diff::{Match, RunDiff};
use super::{Level, titles};
use crate::runners::Name;
use crate::source::Body;

/// A title that so many other tests have is common, however long it is.
const USES_OF_A_COMMON_TITLE: usize = 2;

/// If a title has more families than this for each new one, only the files that the test may have
/// come from are searched. Otherwise, with a report for each of many classes, the time would be
/// quadratic.
const CROWD: usize = 32;

/// The parts of a name by which tests with one title are paired, from the strictest. The first that
/// leaves exactly one old and one new test decides.
const NAME_FORMS: [for<'a> fn(&Name<'a>) -> [&'a str; 4]; 6] = [
    |name| [name.file_name(), name.group[0], name.group[1], name.group[2]],
    |name| ["", name.group[0], name.group[1], name.group[2]],
    |name| [name.file, "", "", name.group[2]],
    |name| [name.file, "", "", ""],
    |name| [name.file_name(), "", "", ""],
    |_| [""; 4],
];

/// The families that have one title: the vanished, and the appeared.
type Namesakes = [Vec<FamilyId>; 2];

pub fn find(diff: &RunDiff) -> Vec<Match> {
    let families = diff.families;
    let name = |family: FamilyId| families.all[family].name;
    let mut appeared: BTreeMap<&str, Vec<FamilyId>> = BTreeMap::new();
    let is_shared = |title: &str| !title.is_empty() && families.by_title[title].len() > 1;
    for &new in diff.appeared.iter().filter(|&&new| is_shared(name(new).title)) {
        appeared.entry(name(new).title).or_default().push(new);
    }
    let is_crowded =
        |(title, news): &(&str, Vec<FamilyId>)| families.by_title[title].len() > CROWD * news.len();
    let (crowded, others): (Vec<_>, Vec<_>) = appeared.into_iter().partition(is_crowded);

    let (mut pairs, mut left) = (Vec::new(), Vec::<Namesakes>::new());
    for (title, news) in others {
        left.push(pair_by_names(
            diff,
            [vanished(diff, &families.by_title[title]), news],
            &mut pairs,
        ));
    }
    let mut origins: HashMap<&str, BTreeSet<&str>> = HashMap::new();
    pairs.iter().for_each(|&(old, new)| {
        _ = origins.entry(name(new).file).or_default().insert(name(old).file_name())
    });
    for (title, news) in crowded {
        let near = |&new: &FamilyId| {
            origins
                .get(name(new).file)
                .into_iter()
                .flatten()
                .copied()
                .chain([name(new).file_name()])
        };
        let files: BTreeSet<&str> = news.iter().flat_map(near).collect();
        let olds: Vec<FamilyId> = files
            .into_iter()
            .flat_map(|file| families.titled_in(title, file).iter().rev().take(CROWD))
            .copied()
            .collect();
        left.push(pair_by_names(diff, [vanished(diff, &olds), news], &mut pairs));
    }
    pair_by_neighbours(diff, left, &mut pairs);

    let mut company: HashMap<(&str, &str), usize> = HashMap::new();
    pairs
        .iter()
        .for_each(|&(old, new)| *company.entry((name(old).file, name(new).file)).or_default() += 1);
    let judge = |(old, new): (FamilyId, FamilyId)| {
        let has_moved_with_others = company[&(name(old).file, name(new).file)] > 1;
        Match { old, new, score: score(diff, old, new, has_moved_with_others) }
    };
    pairs.into_iter().map(judge).collect()
}

/// Pairs old and new families by their bodies and the rest of their names. Returns those left
/// unpaired.
fn pair_by_names(
    diff: &RunDiff,
    mut namesakes: Namesakes,
    pairs: &mut Vec<(FamilyId, FamilyId)>,
) -> Namesakes {
    let families = diff.families;
    if namesakes.iter().any(|side| side.len() > 1) {
        let body = |family, is_old| {
            families.body(family, is_old).filter(|body| !body.is_trivial()).map(Body::hash)
        };
        pair_up(diff, &mut namesakes, pairs, body);
    }
    for name_form in NAME_FORMS {
        pair_up(diff, &mut namesakes, pairs, |family, _| {
            Some(name_form(families.all[family].name))
        });
    }
    namesakes
}

/// Pairs a test with its namesake in the place to which the rest of its group, or else of its file,
/// has moved.
fn pair_by_neighbours(
    diff: &RunDiff,
    mut left: Vec<Namesakes>,
    pairs: &mut Vec<(FamilyId, FamilyId)>,
) {
    for by_group in [true, false] {
        let home = |family: FamilyId| {
            let name = diff.families.all[family].name;
            (name.file, Some(name.group).filter(|_| by_group))
        };
        let mut went: HashMap<_, BTreeSet<_>> = HashMap::new();
        pairs
            .iter()
            .for_each(|&(old, new)| _ = went.entry(home(old)).or_default().insert(home(new)));
        let destination = |family, is_old: bool| match is_old {
            true => went.get(&home(family)).filter(|homes| homes.len() == 1)?.first().copied(),
            false => Some(home(family)),
        };
        left.iter_mut().for_each(|namesakes| pair_up(diff, namesakes, pairs, destination));
    }
}

/// The families among `namesakes` that have vanished. If a test has had this title in several
/// places, only its latest family is kept.
fn vanished(diff: &RunDiff, namesakes: &[FamilyId]) -> Vec<FamilyId> {
    let families = diff.families;
    let mut all: Vec<FamilyId> =
        namesakes.iter().copied().filter(|&one| diff.has_vanished(one)).collect();
    all.sort_by_key(|&one| {
        (families.lineages.of(one), std::cmp::Reverse(families.all[one].first_step))
    });
    all.dedup_by_key(|one| families.lineages.of(*one));
    all
}

/// Moves an old and a new family to `pairs` if they are the only ones with some `mark`. The second
/// argument of `mark` says whether the family is an old one.
fn pair_up<M: Ord>(
    diff: &RunDiff,
    namesakes: &mut Namesakes,
    pairs: &mut Vec<(FamilyId, FamilyId)>,
    mark: impl Fn(FamilyId, bool) -> Option<M>,
) {
    if namesakes.iter().any(Vec::is_empty) {
        return;
    }
    let mut marked: BTreeMap<M, Namesakes> = BTreeMap::new();
    for (side, all) in namesakes.iter().enumerate() {
        for (family, mark) in
            all.iter().filter_map(|&family| Some((family, mark(family, side == 0)?)))
        {
            marked.entry(mark).or_default()[side].push(family);
        }
    }
    let mut taken = HashSet::new();
    for [mut olds, news] in marked.into_values() {
        let [new] = news[..] else { continue };
        // In a filtered run, most of the missing tests with this title still exist.
        if olds.len() <= 8 {
            olds.retain(|&old| diff.may_be_one(old, new));
        }
        if let [old] = olds[..] {
            pairs.push((old, new));
            taken.extend([old, new]);
        }
    }
    namesakes.iter_mut().for_each(|side| side.retain(|family| !taken.contains(family)));
}

fn score(diff: &RunDiff, old: FamilyId, new: FamilyId, has_moved_with_others: bool) -> MatchScore {
    let families = diff.families;
    let [own, other] = [old, new].map(|family| families.all[family].name);
    let is_common = || {
        let others = families.by_title[own.title].iter().filter(|&&one| one != old && one != new);
        let mut others = others.filter(|&&one| {
            families.all[one].first_step <= diff.step
                && families.lineages.of(one) != families.lineages.of(old)
        });
        titles::is_generic(own.title) || others.nth(USES_OF_A_COMMON_TITLE - 1).is_some()
    };
    let (confidence, reason) = match families.bodies(old, new) {
        Some((before, after)) if before.is_replaced_by(after) => {
            (0.6, "its title is the same, but its assertions are not")
        }
        Some((before, after)) if !before.is_trivial() && before.similarity(after) >= 0.9 => {
            (0.99, "its title and its body are the same")
        }
        _ if diff.had_left(old, new) => {
            (0.7, "its title is the same, but that test had gone before")
        }
        _ if own.file == other.file => (0.99, "its title and its file are the same"),
        _ if has_moved_with_others => {
            (0.99, "its title is the same, and its neighbours went the same way")
        }
        _ if own.file_name() == other.file_name() => {
            (0.95, "its title and its file's name are the same")
        }
        Some((before, after)) if before.similarity(after) < 0.8 => {
            (0.7, "its title is the same, but its body is not")
        }
        _ if !is_common() => (0.95, "its title is the same, and a rare one"),
        _ => (0.65, "its title is the same, but a common one"),
    };
    MatchScore { level: Level::Moved, confidence, reason }
}
