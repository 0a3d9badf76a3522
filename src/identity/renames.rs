//! L3: a family that has vanished and one that has appeared are alike in title, place or body.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::families::FamilyId;
use super::links::Grounds;
use super::titles::{Rarity, Words};
use super::turn::{Match, Turn};
use super::{LEAST_TO_OFFER, Level};
use crate::source::Body;

/// Up to this many pairs in a file, each is compared. Beyond, only those that share something rare.
const MOST_PAIRS: usize = 2500;

/// A word or a body that more tests have than this leads to none of them.
const MOST_BEARERS: usize = 4;

/// A match must be so much likelier than any other for either of its tests.
const LEAD: f64 = 0.02;

/// A vanished or an appeared family, in its file.
struct Loose<'a> {
    family: FamilyId,
    words: Words<'a>,
    body: Option<&'a Body>,
    slot: Slot,
}

/// A place between two tests that have stayed. Two families have the same slot if they have the
/// same place in equally long gaps between the same tests.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Slot {
    between: [Option<FamilyId>; 2],
    offset: usize,
    length: usize,
}

/// `taken` are the matches so far, which show where files have gone.
pub fn find(turn: &Turn, taken: &[Match], threshold: f64) -> Vec<Match> {
    let families = turn.families;
    let file = |family: FamilyId| families.all[family].name.file;
    let sure = || taken.iter().filter(|one| one.grounds.confidence >= threshold);
    let went_to: HashMap<FamilyId, FamilyId> = sure().map(|one| (one.old, one.new)).collect();
    let used: HashSet<FamilyId> = taken.iter().flat_map(|one| [one.old, one.new]).collect();
    let appeared: HashSet<FamilyId> =
        turn.appeared.iter().copied().filter(|new| !used.contains(new)).collect();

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
            .filter(|&old| !used.contains(old) && turn.has_vanished(*old))
        {
            by_report.entry(turn.reference(old)).or_default().insert(old);
        }
        for (report, vanished) in by_report.into_iter().rev().take(MOST_BEARERS) {
            let earlier = turn.order_in(report);
            let now = |family: FamilyId| turn.survivor(family).or(went_to.get(&family).copied());
            let before = earlier.get(from).map_or(&[][..], Vec::as_slice);
            let anchors: HashSet<FamilyId> =
                before.iter().filter_map(|&one| now(one)).filter(|&one| file(one) == to).collect();
            let olds = loose(turn, before, &vanished, true, |one| {
                now(one).filter(|one| anchors.contains(one))
            });
            let news =
                loose(turn, &turn.present[to], &appeared, false, |one| anchors.get(&one).copied());
            let titles = before.iter().map(|&one| families.all[one].name.title);
            let rarity = Rarity::among(titles.chain(news.iter().map(|new| new.words.title)));
            // One test after another, with nothing else in either run, may be two filtered runs.
            let has_context =
                before.len() > 1 || earlier.values().flatten().any(|&one| now(one).is_some());
            candidates.extend(compare(&olds, &news, &rarity, has_context));
        }
    }
    candidates.retain(|one| one.grounds.confidence >= threshold.min(LEAST_TO_OFFER));
    assign(turn, candidates, threshold)
}

/// The families of `order` that are `wanted`, each with its slot between those that `anchor` knows.
fn loose<'a>(
    turn: &Turn<'_, 'a>,
    order: &[FamilyId],
    wanted: &HashSet<FamilyId>,
    is_old: bool,
    anchor: impl Fn(FamilyId) -> Option<FamilyId>,
) -> Vec<Loose<'a>> {
    let (mut all, mut gap, mut before) = (Vec::new(), Vec::new(), None);
    for next in order.iter().copied().map(Some).chain([None]) {
        let after = next.and_then(&anchor);
        if let Some(family) = next.filter(|_| after.is_none()) {
            gap.extend(wanted.get(&family).copied());
            continue;
        }
        let length = gap.len();
        all.extend(gap.drain(..).enumerate().map(|(offset, family)| Loose {
            family,
            words: Words::of(turn.families.all[family].name.title),
            body: turn.families.body(family, is_old),
            slot: Slot { between: [before, after], offset, length },
        }));
        before = after;
    }
    all
}

fn compare(olds: &[Loose], news: &[Loose], rarity: &Rarity, has_context: bool) -> Vec<Match> {
    let pairs = pairs(olds, news);
    let likenesses: Vec<f64> =
        pairs.iter().map(|&(old, new)| old.words.likeness(&new.words, rarity)).collect();
    let mut in_gap: HashMap<[Option<FamilyId>; 2], f64> = HashMap::new();
    let mut changes: HashMap<_, usize> = HashMap::new();
    for (&(old, new), likeness) in pairs.iter().zip(&likenesses) {
        *in_gap.entry(old.slot.between).or_default() +=
            if old.slot == new.slot { *likeness } else { 0.0 };
        old.words
            .change_to(&new.words)
            .into_iter()
            .for_each(|change| *changes.entry(change).or_default() += 1);
    }
    let judge = |(&(old, new), likeness): (&(&Loose, &Loose), f64)| {
        let mates = (in_gap[&old.slot.between] - likeness) / (old.slot.length.max(2) - 1) as f64;
        let signs = Signs {
            titles: likeness,
            has_slot: old.slot == new.slot && has_context,
            has_renamed_mates: old.slot.length > 1 && mates >= 0.5,
            is_part_of_a_sweep: old
                .words
                .change_to(&new.words)
                .is_some_and(|change| changes[&change] >= 3),
        };
        Match { old: old.family, new: new.family, grounds: grounds(old, new, signs) }
    };
    pairs.iter().zip(likenesses).map(judge).collect()
}

fn pairs<'l, 'a>(
    olds: &'l [Loose<'a>],
    news: &'l [Loose<'a>],
) -> Vec<(&'l Loose<'a>, &'l Loose<'a>)> {
    #[derive(PartialEq, Eq, Hash)]
    enum Mark<'a> {
        Slot(Slot),
        Body(u32),
        Word(&'a str),
    }
    fn marks<'l>(one: &'l Loose) -> impl Iterator<Item = Mark<'l>> {
        let others =
            one.body.map(|body| Mark::Body(body.hash())).into_iter().chain([Mark::Slot(one.slot)]);
        one.words.stems().map(Mark::Word).chain(others)
    }
    if olds.len() * news.len() <= MOST_PAIRS {
        return olds.iter().flat_map(|old| news.iter().map(move |new| (old, new))).collect();
    }
    let mut bearers: HashMap<Mark, Vec<usize>> = HashMap::new();
    news.iter().enumerate().for_each(|(at, new)| {
        marks(new).for_each(|mark| bearers.entry(mark).or_default().push(at))
    });
    let partners = |old: &'l Loose<'a>| {
        let rare = marks(old)
            .filter_map(|mark| bearers.get(&mark))
            .filter(|all| all.len() <= MOST_BEARERS);
        rare.flatten().collect::<BTreeSet<&usize>>().into_iter().map(move |&at| (old, &news[at]))
    };
    olds.iter().flat_map(partners).collect()
}

/// What the reports alone say about a pair.
#[derive(Clone, Copy)]
struct Signs {
    titles: f64,
    has_slot: bool,
    /// Whether the others in its gap look renamed too.
    has_renamed_mates: bool,
    /// Whether the same words have changed in the same way in several titles.
    is_part_of_a_sweep: bool,
}

/// Titles that are half alike and have the same slot just reach the usual threshold. Each of those
/// signs is weak alone.
fn grounds(old: &Loose, new: &Loose, signs: Signs) -> Grounds {
    let by_reports = match signs {
        Signs { has_slot: true, has_renamed_mates: true, titles, .. } => {
            (0.75 + 0.23 * titles, "its title is alike, and its neighbours were renamed with it")
        }
        Signs { has_slot: true, titles: titles @ 0.25.., .. } => {
            (0.62 + 0.36 * titles, "its title is alike, and its place is the same")
        }
        Signs { has_slot: true, titles, .. } => (0.62 + 0.36 * titles, "its place is the same"),
        _ if old.words.is_reworded_as(&new.words) => (0.88, "its title has the same words"),
        Signs { is_part_of_a_sweep: true, titles, .. } => {
            (0.7 + 0.2 * titles, "several titles have changed in the same way")
        }
        Signs { titles, .. } => (0.79 * titles, "its title is alike"),
    };
    let bodies = old.body.zip(new.body);
    let by_source = bodies.and_then(|(before, after)| {
        let tie_break = 0.04 * signs.titles + if signs.has_slot { 0.03 } else { 0.0 };
        match before.likeness(after) {
            1.0 if !before.is_trivial() => Some((0.92 + tie_break, "its body is the same")),
            1.0 if signs.has_slot => {
                Some((0.78 + tie_break, "its place and its short body are the same"))
            }
            // Neighbouring tests often differ in no more than a value.
            0.7.. if !before.is_trivial() && signs.has_slot => {
                Some((0.8 + tie_break, "its place is the same, and its body is alike"))
            }
            0.6.. if !before.is_trivial() && signs.titles >= 0.5 => {
                Some((0.79 + tie_break, "its title and its body are alike"))
            }
            0.6.. if !before.is_trivial() => Some((0.7, "its body is alike")),
            _ => None,
        }
    });
    let is_same_body =
        bodies.is_some_and(|(before, after)| before.hash() == after.hash() && !before.is_trivial());
    let (confidence, reason) = match by_source
        .filter(|by_source| by_source.0 > by_reports.0)
        .unwrap_or(by_reports)
    {
        _ if bodies.is_some_and(|(before, after)| before.is_replaced_by(after)) => {
            (0.0, "its assertions differ")
        }
        _ if old.words.is_opposite_of(&new.words) && is_same_body => {
            (0.7, "its body is the same, but its title says the opposite")
        }
        _ if old.words.is_opposite_of(&new.words) => (0.0, "its title says the opposite"),
        // The rows of a table share their body, too.
        _ if old.words.differs_in_values_from(&new.words) => (0.0, "its title has other values"),
        (confidence, _)
            if bodies.is_some_and(|(before, after)| before.likeness(after) < 0.25)
                && signs.titles < 0.9 =>
        {
            (confidence.min(0.7), "its title or its place agrees, but its body does not")
        }
        best => best,
    };
    Grounds { level: Level::Renamed, confidence, reason }
}

/// One to one, the likeliest first. A match that has a near rival is only offered.
fn assign(turn: &Turn, mut candidates: Vec<Match>, threshold: f64) -> Vec<Match> {
    let line = |one: &Match| turn.families.lines.of(one.old);
    candidates.sort_by(|a, b| b.grounds.confidence.total_cmp(&a.grounds.confidence));
    let (mut taken, mut matches) = (HashMap::<FamilyId, usize>::new(), Vec::<Match>::new());
    for candidate in candidates {
        let holders = [line(&candidate), candidate.new].map(|family| taken.get(&family).copied());
        match holders {
            [None, None] if turn.may_be_one(candidate.old, candidate.new) => {
                taken.extend([(line(&candidate), matches.len()), (candidate.new, matches.len())]);
                matches.push(candidate);
            }
            [Some(holder), None] | [None, Some(holder)] => {
                let grounds = &mut matches[holder].grounds;
                if grounds.confidence >= threshold
                    && grounds.confidence - candidate.grounds.confidence < LEAD
                    && turn.may_be_one(candidate.old, candidate.new)
                {
                    (grounds.confidence, grounds.reason) =
                        (LEAST_TO_OFFER, "it is alike, but so is another test");
                }
            }
            _ => {}
        }
    }
    matches
}
