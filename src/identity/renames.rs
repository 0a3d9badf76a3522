//! L3: a family that has vanished and one that has appeared are alike in title, place or body.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashMapExt, HashSet};

use super::families::FamilyId;
use super::links::MatchScore;
use super::rename_confidence::{RenameSignals, Slot, UnmatchedFamily, score};
use super::run_diff::{Match, RunDiff};
use super::titles::{Rarity, Words};
use super::{LEAST_TO_OFFER, Level};

/// Up to this many pairs in a file, each is compared. Beyond, only those that share something rare.
const MOST_PAIRS: usize = 2500;

/// A word or a body that more tests share than this is too common to suggest a pair.
const MOST_SHARING: usize = 4;

/// A body is compared with those of so many tests before it, and as many after it.
const NEIGHBOURS: usize = 16;

/// A match must be this much likelier than any other match for either of its tests.
const LEAD: f64 = 0.02;

struct Candidate {
    found: Match,
    has_same_body: bool,
}

/// `taken` are the matches so far, which show where files have gone.
pub fn find(diff: &RunDiff, taken: &[Match], threshold: f64) -> Vec<Match> {
    let families = diff.families;
    let file = |family: FamilyId| families.all[family].name.file;
    let sure = || taken.iter().filter(|one| one.score.confidence >= threshold);
    let went_to: HashMap<FamilyId, FamilyId> = sure().map(|one| (one.old, one.new)).collect();
    let used: HashSet<FamilyId> = taken.iter().flat_map(|one| [one.old, one.new]).collect();
    let appeared: HashSet<FamilyId> =
        diff.appeared.iter().copied().filter(|new| !used.contains(new)).collect();

    let with_news: BTreeSet<&str> = appeared.iter().map(|&new| file(new)).collect();
    let moved =
        sure().map(|one| (file(one.old), file(one.new))).filter(|(_, to)| with_news.contains(to));
    let ways: BTreeSet<(&str, &str)> =
        with_news.iter().map(|&same| (same, same)).chain(moved).collect();
    let mut candidates = Vec::new();
    for (from, to) in ways {
        let mut by_report: BTreeMap<usize, HashSet<FamilyId>> = BTreeMap::new();
        for &old in families.by_file[from]
            .iter()
            .filter(|&old| !used.contains(old) && diff.has_vanished(*old))
        {
            by_report.entry(diff.reference(old)).or_default().insert(old);
        }
        for (report, vanished) in by_report.into_iter().rev().take(MOST_SHARING) {
            let earlier = diff.order_in(report);
            let now = |family: FamilyId| diff.survivor(family).or(went_to.get(&family).copied());
            let before = earlier.get(from).map_or(&[][..], Vec::as_slice);
            let anchors: HashSet<FamilyId> =
                before.iter().filter_map(|&one| now(one)).filter(|&one| file(one) == to).collect();
            let olds = unmatched_families(diff, before, &vanished, true, |one| {
                now(one).filter(|one| anchors.contains(one))
            });
            let news = unmatched_families(diff, &diff.present()[to], &appeared, false, |one| {
                anchors.get(&one).copied()
            });
            let titles = before.iter().map(|&one| families.all[one].name.title);
            let rarity = Rarity::among(titles.chain(news.iter().map(|new| new.words.title)));
            // One test after another, with nothing else in either run, may be two filtered runs.
            let has_context =
                before.len() > 1 || earlier.values().flatten().any(|&one| now(one).is_some());
            candidates.extend(compare(&olds, &news, &rarity, has_context));
        }
    }
    candidates.extend(same_body_elsewhere(diff, &appeared, &used));
    candidates.retain(|one| one.found.score.confidence >= threshold.min(LEAST_TO_OFFER));
    assign(diff, candidates, threshold)
}

/// A body that turns up under another title in another file.
fn same_body_elsewhere(
    diff: &RunDiff,
    appeared: &HashSet<FamilyId>,
    used: &HashSet<FamilyId>,
) -> Vec<Candidate> {
    let families = diff.families;
    let stray = |&new: &FamilyId| {
        let sharing = families.with_body(families.body(new, false)?);
        let mut olds = sharing.iter().filter(|_| sharing.len() <= MOST_SHARING);
        let &old = olds.find(|&old| !used.contains(old) && diff.has_vanished(*old))?;
        let score = MatchScore {
            level: Level::Renamed,
            confidence: 0.75,
            reason: "its body is the same, in another file",
        };
        let is_elsewhere = families.all[old].name.file != families.all[new].name.file;
        is_elsewhere.then_some(Candidate { found: Match { old, new, score }, has_same_body: true })
    };
    diff.appeared.iter().filter(|new| appeared.contains(new)).filter_map(stray).collect()
}

/// The families of `order` that are `wanted`, each with its slot between two tests that have
/// stayed. `anchor` returns the current family of such a test.
fn unmatched_families<'a>(
    diff: &RunDiff<'_, 'a>,
    order: &[FamilyId],
    wanted: &HashSet<FamilyId>,
    is_old: bool,
    anchor: impl Fn(FamilyId) -> Option<FamilyId>,
) -> Vec<UnmatchedFamily<'a>> {
    let (mut all, mut gap, mut before) = (Vec::new(), Vec::new(), None);
    let families = diff.families;
    let neighbours = |at: usize| {
        let Some(time) = families.time_of_body(order[at], is_old) else { return Vec::new() };
        let near = at.saturating_sub(NEIGHBOURS)..order.len().min(at + NEIGHBOURS + 1);
        near.filter(|&it| it != at).filter_map(|it| families.body_at(order[it], time)).collect()
    };
    for (at, next) in order.iter().copied().map(Some).chain([None]).enumerate() {
        let after = next.and_then(&anchor);
        if let Some(family) = next.filter(|_| after.is_none()) {
            gap.extend(wanted.contains(&family).then_some(at));
            continue;
        }
        let length = gap.len();
        all.extend(gap.drain(..).enumerate().map(|(offset, at)| UnmatchedFamily {
            family: order[at],
            words: Words::of(families.all[order[at]].name.title),
            body: families.body(order[at], is_old),
            neighbours: neighbours(at),
            slot: Slot { between: [before, after], offset, length },
        }));
        before = after;
    }
    all
}

fn compare(
    olds: &[UnmatchedFamily],
    news: &[UnmatchedFamily],
    rarity: &Rarity,
    has_context: bool,
) -> Vec<Candidate> {
    let pairs = pairs(olds, news);
    let similarities: Vec<f64> =
        pairs.iter().map(|&(old, new)| old.words.similarity(&new.words, rarity)).collect();
    let mut in_gap: HashMap<[Option<FamilyId>; 2], f64> = HashMap::new();
    let mut changes: HashMap<_, usize> = HashMap::new();
    for (&(old, new), similarity) in pairs.iter().zip(&similarities) {
        *in_gap.entry(old.slot.between).or_default() +=
            if old.slot == new.slot { *similarity } else { 0.0 };
        old.words
            .change_to(&new.words)
            .into_iter()
            .for_each(|change| *changes.entry(change).or_default() += 1);
    }
    let judge = |(&(old, new), similarity): (&(&UnmatchedFamily, &UnmatchedFamily), f64)| {
        let neighbours =
            (in_gap[&old.slot.between] - similarity) / (old.slot.length.max(2) - 1) as f64;
        let signals = RenameSignals {
            titles: similarity,
            has_slot: old.slot == new.slot && has_context,
            has_renamed_neighbours: old.slot.length > 1 && neighbours >= 0.5,
            is_part_of_a_bulk_rename: old
                .words
                .change_to(&new.words)
                .is_some_and(|change| changes[&change] >= 3),
        };
        Candidate {
            found: Match { old: old.family, new: new.family, score: score(old, new, signals) },
            has_same_body: old.has_body_of(new),
        }
    };
    pairs.iter().zip(similarities).map(judge).collect()
}

fn pairs<'l, 'a>(
    olds: &'l [UnmatchedFamily<'a>],
    news: &'l [UnmatchedFamily<'a>],
) -> Vec<(&'l UnmatchedFamily<'a>, &'l UnmatchedFamily<'a>)> {
    #[derive(PartialEq, Eq, Hash)]
    enum Trait<'a> {
        Slot(Slot),
        Body(u32),
        Word(&'a str),
    }
    fn marks<'l>(one: &'l UnmatchedFamily) -> impl Iterator<Item = Trait<'l>> {
        let others = one
            .body
            .map(|body| Trait::Body(body.hash()))
            .into_iter()
            .chain([Trait::Slot(one.slot)]);
        one.words.stems().map(Trait::Word).chain(others)
    }
    if olds.len() * news.len() <= MOST_PAIRS {
        return olds.iter().flat_map(|old| news.iter().map(move |new| (old, new))).collect();
    }
    let mut sharing: HashMap<Trait, Vec<usize>> = HashMap::new();
    news.iter().enumerate().for_each(|(at, new)| {
        marks(new).for_each(|mark| sharing.entry(mark).or_default().push(at))
    });
    let partners = |old: &'l UnmatchedFamily<'a>| {
        let rare = marks(old)
            .filter_map(|mark| sharing.get(&mark))
            .filter(|all| all.len() <= MOST_SHARING);
        rare.flatten().collect::<BTreeSet<&usize>>().into_iter().map(move |&at| (old, &news[at]))
    };
    olds.iter().flat_map(partners).collect()
}

/// Picks one-to-one matches from the candidates. Those with equal bodies go first, even if they are
/// only offered, and then the likeliest. A match that has a close rival is only offered.
fn assign(diff: &RunDiff, mut candidates: Vec<Candidate>, threshold: f64) -> Vec<Match> {
    let line = |one: &Match| diff.families.lineages.of(one.old);
    let rank = |one: &Candidate| f64::from(one.has_same_body) + one.found.score.confidence;
    candidates.sort_by(|a, b| rank(b).total_cmp(&rank(a)));
    let (mut taken, mut matches) = (HashMap::<FamilyId, usize>::new(), Vec::<Match>::new());
    for Candidate { found: candidate, .. } in candidates {
        let holders = [line(&candidate), candidate.new].map(|family| taken.get(&family).copied());
        match holders {
            [None, None] if diff.may_be_one(candidate.old, candidate.new) => {
                taken.extend([(line(&candidate), matches.len()), (candidate.new, matches.len())]);
                matches.push(candidate);
            }
            [Some(holder), None] | [None, Some(holder)] => {
                let score = &mut matches[holder].score;
                if score.confidence >= threshold
                    && score.confidence - candidate.score.confidence < LEAD
                    && diff.may_be_one(candidate.old, candidate.new)
                {
                    (score.confidence, score.reason) =
                        (LEAST_TO_OFFER, "it is alike, but so is another test");
                }
            }
            _ => {}
        }
    }
    matches
}
