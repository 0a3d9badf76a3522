//! Goes through the runs in order, and matches the families that have vanished to those that appear.

use std::collections::BTreeMap;

use foldhash::{HashSet, HashSetExt};

use super::families::{Families, FamilyId};
use super::gone::GoneCheck;
use super::links::Links;
use super::run_diff::{Match, Orders, RunDiff};
use super::{moves, parameters, renames, reuse};

const ORDERS_KEPT: usize = 8;

/// Matches the families of each run. An unmatched family is tried again in a larger run, since its
/// first run may have been filtered.
pub fn match_all(families: &mut Families, links: &mut Links) {
    let timeline = families.timeline;
    let mut newcomers: Vec<Vec<FamilyId>> = vec![Vec::new(); timeline.steps.len()];
    families.all.iter().enumerate().for_each(|(id, family)| newcomers[family.first_step].push(id));
    // The unmatched families, by the number of tests that a run must exceed to try them again.
    let mut waiting: BTreeMap<usize, Vec<FamilyId>> = BTreeMap::new();
    let orders = Orders::default();
    for (step, reports) in timeline.steps.iter().enumerate().skip(1) {
        let reports = &timeline.runs.reports()[reports.clone()];
        let size: usize = reports.iter().map(|report| report.set.size()).sum();
        if newcomers[step].is_empty() && waiting.range(..size).next().is_none() {
            continue;
        }
        if orders.borrow().len() > ORDERS_KEPT {
            orders.take();
        }
        let mut diff = RunDiff::new(families, step, &orders);
        let mut appeared = Vec::new();
        for (_, due) in waiting.range_mut(..size) {
            appeared.extend(due.extract_if(.., |family| diff.has(*family)));
        }
        let is_retry = !appeared.is_empty();
        let is_new = |&family: &FamilyId| {
            let keys = &families.all[family].keys;
            let has_earlier = |key| timeline.step_of(timeline.first_report(key)) < step;
            !keys.iter().all(|&key| links.keys_of(key).into_iter().any(has_earlier))
        };
        appeared.extend(newcomers[step].iter().copied().filter(is_new));
        appeared.sort_unstable();
        diff.appeared.clone_from(&appeared);

        timeline.has_looked.set(false);
        let mut matched = HashSet::new();
        for Match { old, new, score } in matches(&diff, links) {
            matched.extend((score.confidence >= links.threshold).then_some(new));
            families.link(old, new, score, links);
        }
        appeared.retain(|family| !matched.contains(family));
        waiting.entry(size + size / 10).or_default().extend(appeared);
        waiting.retain(|_, families| !families.is_empty());

        let (mut assumed, last) =
            (timeline.assumptions.borrow_mut(), reports[reports.len() - 1].id);
        assumed.eventful.extend(is_retry.then_some(last));
        if is_retry || timeline.has_looked.get() {
            assumed.last_comparison = Some(last);
        }
    }
    let keys = |all: Vec<FamilyId>| {
        all.into_iter().flat_map(|one| &families.all[one].keys).map(|it| it.key)
    };
    let waiting = waiting.into_iter().map(|(size, all)| (size, keys(all).collect()));
    timeline.assumptions.borrow_mut().waiting = waiting.collect();
}

fn matches(diff: &RunDiff, links: &mut Links) -> Vec<Match> {
    let mut found = moves::find(diff);
    reuse::doubt_moves(diff, &mut found);
    let successors = parameters::find_tables(diff, &found);
    let taken: Vec<Match> = found.iter().chain(&successors).copied().collect();
    let mut renamed = renames::find(diff, &taken, links.threshold);
    reuse::doubt_renames(diff, &mut renamed);
    found.extend(renamed);

    let sure =
        found.iter().chain(&successors).filter(|one| one.score.confidence >= links.threshold);
    let mut gone_check = GoneCheck::new(diff, sure.map(|one| one.old).collect());
    for Match { old, new, score } in successors.into_iter().filter(|one| gone_check.is_gone(one)) {
        parameters::inherit(
            &diff.families.all[old].keys,
            &diff.families.all[new].keys,
            score,
            links,
        );
    }
    found.retain(|one| gone_check.is_gone(one));
    found
}
