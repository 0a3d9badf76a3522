//! L1: keys that differ only in what a runner adds to them, or in a value that each run makes anew.

use std::collections::BTreeMap;

use foldhash::HashMap;
use roaring::RoaringBitmap;

use super::Level;
use super::links::{Links, MatchScore};
use super::spelling::Spelling;
use crate::history::TestId;
use crate::model::{Key, pattern};
use crate::runners::{self, Name, mask_generated};

/// A number that changes in each of three runs, with no other change, is generated and not edited
/// by hand.
const RUNS_TO_SHOW_A_NUMBER: usize = 3;

/// People also run `test_status[200]`, `test_status[404]` and `test_status[500]`, one after another.
const RUNS_TO_SHOW_A_SHORT_NUMBER: usize = 6;

const FEW_TESTS: usize = 3;

/// Joins keys that differ only in what their runner adds. For example, `test_pays@database` is
/// `test_pays`, and PHPUnit's suite names depend on the machine and the command.
pub fn join_decorated(links: &mut Links, spellings: &mut [Spelling]) {
    let (timeline, runs) = (links.timeline, links.timeline.runs);
    for key in runs.all_keys().filter(|&key| runners::normalised_key(runs.key(key)).is_some()) {
        let (suite, test_id) = (&runs.key(key).suite, runs.key(key).test_id());
        let alike = runs.with_pair((suite, &test_id));
        let alike = alike.filter(|&other| runs.package(other) == runs.package(key));
        let order = |&other: &TestId| (timeline.first_report(other), timeline.index(other));
        let plain =
            alike.clone().filter(|&other| runners::normalised_key(runs.key(other)).is_none());
        for other in alike.min_by_key(order).into_iter().chain(plain) {
            let [old, new] = if order(&other) < order(&key) { [other, key] } else { [key, other] };
            join(old, new, "only what its runner adds to it differs", links, spellings);
        }
    }
}

/// Joins keys that contain a generated value, such as `is expected to eq
/// #<Cart:0x00007f23cf9e0d00>` or `test_total[48213]`. Each such key is in one report only, and the
/// next run has another in its place.
pub fn join_generated(names: &[Name], links: &mut Links, spellings: &mut [Spelling]) {
    let (timeline, runs) = (links.timeline, links.timeline.runs);
    let is_new_each_time = |&(key, _): &(TestId, &Name)| {
        let has_digit = |text: &str| text.bytes().any(|byte| byte.is_ascii_digit());
        let Key { classname, name, .. } = runs.key(key);
        timeline.first_report(key) == timeline.last_report(key)
            && (has_digit(name) || (is_title(classname) && has_digit(classname)))
    };
    let single: Vec<(TestId, &Name)> =
        runs.all_keys().zip(names).filter(is_new_each_time).collect();
    for is_plainly_generated in [true, false] {
        let mut shapes: HashMap<_, BTreeMap<usize, Vec<TestId>>> = HashMap::default();
        for &(key, name) in single.iter().filter(|&&(key, _)| links.keys_of(key).len() == 1) {
            let Some(shape) = shape(runs.key(key), name, is_plainly_generated) else { continue };
            let reports = shapes.entry((shape, timeline.last_run(key).file, runs.package(key)));
            reports.or_default().entry(timeline.first_report(key)).or_default().push(key);
        }
        let mut shapes = Vec::from_iter(shapes.into_values().filter(|reports| reports.len() > 1));
        shapes.sort_by_key(|reports| reports.values().next().map(|keys| timeline.index(keys[0])));
        for mut reports in shapes {
            // Several of one shape in a report are different tests.
            reports.values_mut().for_each(|keys| keys.sort_by_key(|key| key.key));
            let are_shards = |(a, b): (&usize, &usize)| {
                let [own, other] = [*a, *b].map(|at| timeline.report(at));
                // Runs that share no key are grouped as one run, so they look like shards. But
                // nobody splits a few tests into three or more shards.
                timeline.step_of(*a) == timeline.step_of(*b)
                    && own.run.variant == other.run.variant
                    && (own.run.ci_id.is_some() || own.set.size() > FEW_TESTS || reports.len() < 3)
            };
            if reports.keys().zip(reports.keys().skip(1)).any(are_shards)
                || !(is_plainly_generated || is_a_random_number(&reports, links))
            {
                continue;
            }
            for (earlier, later) in reports.values().zip(reports.values().skip(1)) {
                for (old, new) in pairs(earlier, later, links) {
                    // If either key runs again, its value was not generated, and this match must be
                    // undone.
                    timeline.assume_gone(&[old, new]);
                    join(
                        old,
                        new,
                        "only a value that each run makes anew differs",
                        links,
                        spellings,
                    );
                }
            }
        }
    }
}

/// Tests of one shape mostly keep their order. But they may be shuffled, and one that always fails must
/// not be paired with one that always passes. So an equal outcome counts before an equal place.
fn pairs(earlier: &[TestId], later: &[TestId], links: &Links) -> Vec<(TestId, TestId)> {
    let has_failed = |key: TestId| links.timeline.last_run(key).has_failure();
    let in_place = earlier.iter().copied().zip(later.iter().copied());
    let (mut pairs, changed): (Vec<_>, Vec<_>) =
        in_place.partition(|&(old, new)| has_failed(old) == has_failed(new));
    let (mended, broken): (Vec<_>, Vec<_>) = changed.into_iter().partition(|it| has_failed(it.0));
    let swaps = mended.len().min(broken.len());
    pairs.extend(mended.iter().zip(&broken).flat_map(|(a, b)| [(a.0, b.1), (b.0, a.1)]));
    pairs.extend(mended[swaps..].iter().chain(&broken[swaps..]));
    pairs
}

/// Mocha has the titles of a test's groups as its classname.
fn is_title(classname: &str) -> bool {
    classname.contains(' ')
}

/// The key without its generated values, if it has any. A number counts only in a parameter or a
/// free title, since in the name of a function it was typed.
fn shape(key: &Key, name: &Name, is_plainly_generated: bool) -> Option<[String; 3]> {
    pattern!(WITH_DIGIT = r"-?[[:alnum:]]*\d[[:alnum:].]*");
    let masked = |text: &str| match is_plainly_generated {
        true => mask_generated(text).into_owned(),
        false if name.base.contains(' ') => WITH_DIGIT.replace_all(text, "…").into_owned(),
        false => {
            let (typed, rest) =
                text.split_at(text.find(['[', '(', '/', ' ']).unwrap_or(text.len()));
            typed.to_owned() + &WITH_DIGIT.replace_all(rest, "…")
        }
    };
    // Some runners repeat a title in the classname, and the outermost group in the suite.
    let repeated =
        |part: &str| if key.name.contains(part) { masked(part) } else { part.to_owned() };
    let is_group = is_plainly_generated && is_title(&key.classname);
    let class = if is_group { masked(&key.classname) } else { repeated(&key.classname) };
    let shape = [repeated(&key.suite), class, masked(&key.name)];
    (shape[2] != *key.name || (is_group && shape[1] != *key.classname)).then_some(shape)
}

/// Whether the numbers in these keys are random. A number may also stand for a shard or a branch,
/// so the reports must follow each other on one branch and have similar other tests.
fn is_a_random_number(reports: &BTreeMap<usize, Vec<TestId>>, links: &Links) -> bool {
    pattern!(LONG_NUMBER = r"\d{4}|\d[[:alpha:]]+\d");
    let (timeline, runs) = (links.timeline, links.timeline.runs);
    let others = |(&at, keys): (&usize, &Vec<TestId>)| {
        &timeline.report(at).set.keys - RoaringBitmap::from_iter(keys.iter().map(|key| key.key))
    };
    let is_long = |key: &TestId| LONG_NUMBER.is_match(&runs.key(*key).name);
    let mut steps: HashMap<_, usize> = HashMap::default();
    for (earlier, later) in reports.iter().zip(reports.iter().skip(1)) {
        let (before, now) = (others(earlier), others(later));
        let branches = [earlier.0, later.0].map(|&at| &timeline.report(at).run.branch);
        let is_alike = before == now || !before.is_disjoint(&now) || later.1.iter().all(is_long);
        if is_alike && branches[0] == branches[1] && earlier.1.len() == later.1.len() {
            *steps.entry(branches[0]).or_default() += 1;
        }
    }
    let are_long = reports.values().flatten().any(is_long);
    let needed = if are_long { RUNS_TO_SHOW_A_NUMBER } else { RUNS_TO_SHOW_A_SHORT_NUMBER };
    steps.into_values().any(|steps| steps + 1 >= needed)
}

fn join(old: TestId, new: TestId, reason: &'static str, links: &mut Links, all: &mut [Spelling]) {
    let timeline = links.timeline;
    links.decide(old, new, MatchScore { level: Level::Exact, confidence: 1.0, reason });
    if links.are_one(old, new) {
        all[timeline.index(new)] = all[timeline.index(old)].clone();
    }
}
