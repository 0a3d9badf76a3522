//! L4: a plain test has become several, one for each set of parameters.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::Level;
use super::families::{Families, FamilyId};
use super::links::{Links, MatchScore};
use super::run_diff::{Match, RunDiff};
use super::titles::{Rarity, Words};
use crate::history::TestId;

/// Finds the plain tests that have gained parameters, for runners that append the parameters to the
/// title.
pub fn find_successors(families: &Families, links: &mut Links) {
    let timeline = families.timeline;
    let is_plain = |key: &TestId| families.parameters(*key).is_empty();
    let has_members = |&family: &FamilyId| !families.all[family].keys.iter().all(is_plain);
    let lineages =
        (0..families.all.len()).filter(has_members).map(|family| families.lineages.of(family));
    for family in BTreeSet::from_iter(lineages) {
        let (plain, members): (Vec<TestId>, Vec<TestId>) =
            families.keys_of_lineage(family).into_iter().partition(is_plain);
        let first = |keys: &[TestId]| keys.iter().map(|&key| timeline.first_report(key)).min();
        // unittest reports a test without parameters whenever all its subtests pass. So the plain
        // key counts as replaced only if it never runs again.
        let has_ended = || timeline.reports_of(&plain).last().copied() < first(&members);
        if !plain.is_empty() && !members.is_empty() && has_ended() {
            let reason = "its title is the same, with parameters";
            inherit(
                &plain,
                &members,
                MatchScore { level: Level::Parameter, confidence: 0.99, reason },
                links,
            );
        }
    }
}

pub fn inherit(plain: &[TestId], members: &[TestId], score: MatchScore, links: &mut Links) {
    let Some(&latest) = plain.iter().max_by_key(|&&key| links.timeline.first_report(key)) else {
        return;
    };
    members.iter().for_each(|&member| links.decide(latest, member, score));
}

/// Finds the plain tests that have become tables, for runners that insert the parameters into the
/// title. Only the source shows that several titles are the rows of one table.
pub fn find_tables(diff: &RunDiff, taken: &[Match]) -> Vec<Match> {
    let families = diff.families;
    let used: HashSet<FamilyId> = taken.iter().flat_map(|one| [one.old, one.new]).collect();
    let mut tables: BTreeMap<_, Vec<FamilyId>> = BTreeMap::new();
    let is_due =
        |&&new: &&FamilyId| !used.contains(&new) && diff.has_lost_any(families.all[new].name.file);
    for &new in diff.appeared.iter().filter(is_due) {
        if let Some([at, _]) = families.timeline.defined(families.all[new].keys[0]) {
            tables
                .entry((families.all[new].name.file, &at.path, at.title, at.between))
                .or_default()
                .push(new);
        }
    }
    let (mut matches, mut inherited) = (Vec::new(), HashSet::default());
    for ((file, ..), rows) in tables.into_iter().filter(|(_, rows)| rows.len() > 1) {
        let title = |family: FamilyId| families.all[family].name.title;
        let rarity = Rarity::among(std::iter::empty());
        let similarity = |old: FamilyId| {
            let (before, after) = families.bodies(old, rows[0])?;
            let row = title(rows[0]).replace(char::is_numeric, "");
            let titles = Words::of(title(old)).similarity(&Words::of(&row), &rarity);
            Some(titles + before.similarity(after))
                .filter(|&sum| sum >= 0.5 && !before.is_replaced_by(after))
        };
        let vanished = families.by_file[file]
            .iter()
            .copied()
            .filter(|old| !used.contains(old) && diff.has_vanished(*old));
        let vanished: Vec<FamilyId> = vanished.collect();
        // The rows of a table that was renamed are matched one by one.
        let last = |old: FamilyId| {
            families.timeline.defined(families.all[old].keys[0]).map(|[_, last]| last)
        };
        let is_alone = |&old: &FamilyId| {
            vanished.iter().all(|&other| {
                other == old || last(old).zip(last(other)).is_none_or(|(a, b)| !a.is_at(b))
            })
        };
        let scored = vanished
            .iter()
            .copied()
            .filter(|old| !inherited.contains(old))
            .filter_map(|old| Some((similarity(old)?, old)));
        let best = scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, old)| old);
        if let Some(old) = best.filter(|old| is_alone(old) && diff.may_be_one(*old, rows[0])) {
            let score = MatchScore {
                level: Level::Parameter,
                confidence: 0.9,
                reason: "a table has taken its place in the source",
            };
            matches.extend(rows.iter().map(|&new| Match { old, new, score }));
            inherited.insert(old);
        }
    }
    matches
}
