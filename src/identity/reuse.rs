//! Lowers the confidence of matches that are better explained by a reused key.
//!
//! Say that `a.py` becomes `c.py` and `b.py` becomes `a.py`, and that both have a `test_save`. The
//! key in `a.py` seems to stay, so the one in `b.py` seems to have moved to `c.py`. In truth the
//! key that stayed has passed from one test to the other. Classes and titles can shift in the same way.

use std::collections::BTreeSet;

use foldhash::{HashMap, HashSet};

use super::families::FamilyId;
use super::run_diff::{Match, RunDiff};

/// Among more tests than this, only those in the files that tests came from or went to are looked at.
const CROWD: usize = 32;

/// The margin by which the bodies must fit one explanation better than the other.
const LEAD: f64 = 0.2;

/// A file, or a group in it.
type Home<'a> = (&'a str, Option<[&'a str; 3]>);

/// Checks the matches between equal titles. The reused key would have that title too.
pub fn doubt_moves(diff: &RunDiff, moves: &mut [Match]) {
    let families = diff.families;
    let name = |family: FamilyId| families.all[family].name;
    let homes = |one: FamilyId| [(name(one).file, None), (name(one).file, Some(name(one).group))];
    let mut went: HashMap<[Home; 2], usize> = HashMap::default();
    let mut related: HashMap<&str, Vec<&str>> = HashMap::default();
    for &Match { old, new, .. } in &*moves {
        for way in std::iter::zip(homes(old), homes(new)) {
            *went.entry(way.into()).or_default() += 1;
        }
        for (own, other) in [(old, new), (new, old)] {
            let files = related.entry(name(own).file).or_default();
            if files.len() < CROWD && !files.contains(&name(other).file_name()) {
                files.push(name(other).file_name());
            }
        }
    }

    // Each match with each key that may have been reused.
    let mut suspects: Vec<(usize, FamilyId)> = Vec::new();
    for (index, &Match { old, new, .. }) in moves.iter().enumerate() {
        let title = name(old).title;
        let namesakes = match &families.by_title[title] {
            all if all.len() <= CROWD => all.clone(),
            _ => [old, new]
                .iter()
                .flat_map(|&one| &related[name(one).file])
                .flat_map(|file| families.titled_in(title, file).iter().take(CROWD).copied())
                .collect::<BTreeSet<_>>()
                .into_iter()
                .collect(),
        };
        suspects
            .extend(namesakes.into_iter().filter(|&it| diff.has_stayed(it)).map(|it| (index, it)));
    }
    let routes = |one: &Match, stayed: FamilyId| {
        let [from, over, to] = [one.old, stayed, one.new].map(homes);
        let all = [0, 1].map(|level| [from[level], over[level], to[level]]);
        all.into_iter().filter(|[from, over, to]| from != over && over != to && from != to)
    };
    let mut disputed: HashMap<[Home; 3], usize> = HashMap::default();
    for route in suspects.iter().flat_map(|&(index, stayed)| routes(&moves[index], stayed)) {
        *disputed.entry(route).or_default() += 1;
    }

    // A shift through the file or group `over` is likely if three things hold. Tests moved from it
    // to `to`. At least as many moved into it from `from`, counting the disputed ones, as went
    // straight from `from` to `to`. And it kept few tests besides the disputed ones.
    let is_likely = |&(&[from, over, to], &disputed): &(&[_; 3], &usize)| {
        let count = |from, to| went.get(&[from, to]).copied().unwrap_or_default();
        let has_stayed = |&&it: &&FamilyId| homes(it).contains(&over) && diff.has_stayed(it);
        count(over, to) > 0
            && count(from, over) + disputed >= count(from, to)
            && families.by_file[over.0].iter().filter(has_stayed).count() < 2 * disputed
    };
    let likely: HashSet<&[Home; 3]> =
        disputed.iter().filter(is_likely).map(|(route, _)| route).collect();
    for (index, stayed) in suspects {
        let one = &mut moves[index];
        match is_reused(diff, one, stayed) {
            Some(true) => one.score.confidence = 0.0,
            None if one.score.confidence > 0.6
                && routes(one, stayed).any(|it| likely.contains(&it)) =>
            {
                one.score.confidence = 0.6;
                one.score.reason = "its title is the same, but its neighbours went another way";
            }
            _ => {}
        }
    }
}

/// Checks the matches between different titles. Only the source can show that a key in the same
/// file was reused.
pub fn doubt_renames(diff: &RunDiff, renames: &mut [Match]) {
    let families = diff.families;
    let mut edited: HashMap<&str, Vec<FamilyId>> = HashMap::default();
    for one in renames {
        let file = families.all[one.old].name.file;
        let edited = edited.entry(file).or_insert_with(|| {
            let has_changed = |&it: &FamilyId| {
                diff.has_stayed(it) && families.timeline.has_changed(families.all[it].keys[0])
            };
            families.by_file[file].iter().copied().filter(has_changed).collect()
        });
        if edited.iter().any(|&stayed| is_reused(diff, one, stayed) == Some(true)) {
            one.score.confidence = 0.0;
        }
    }
}

/// Whether the bodies say that the old test now has the key that `stayed`, and that the test which
/// had that key is the new one. None, if they are unknown or fit both explanations.
fn is_reused(diff: &RunDiff, &Match { old, new, .. }: &Match, stayed: FamilyId) -> Option<bool> {
    let families = diff.families;
    let (before, after) = families.bodies(old, new)?;
    let had = families.body_at(stayed, families.time_of_body(old, true)?)?;
    let has = families.body_at(stayed, families.time_of_body(new, false)?)?;
    let straight = before.similarity(after) + had.similarity(has);
    let shifted = before.similarity(has) + had.similarity(after);
    let is_exact = straight.max(shifted) == 2.0 && straight != shifted;
    (is_exact || (straight - shifted).abs() > LEAD).then_some(shifted > straight)
}
