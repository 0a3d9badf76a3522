//! L1: keys that differ only in how a machine spells a path, or a run its parameters.

use foldhash::{HashMap, HashMapExt, HashSet};

use super::Level;
use super::links::{Links, MatchScore};
use crate::history::TestId;
use crate::runners::{Name, is_path};

/// A key with its differences in spelling removed.
#[derive(Clone)]
pub struct Spelling {
    /// The first key that is spelled alike.
    pub original: TestId,
    /// The parameters in canonical form. They get a number if several tests in one report have the
    /// same form.
    pub parameters: String,
}

/// Joins the keys that differ only in spelling, and returns the spelling of each key.
pub fn join(names: &[Name], links: &mut Links) -> Vec<Spelling> {
    let (timeline, runs) = (links.timeline, links.timeline.runs);
    let spelling = |(key, name): (TestId, &Name)| Spelling {
        original: key,
        parameters: name.canonical_parameters().into_owned(),
    };
    let mut spellings: Vec<Spelling> = runs.all_keys().zip(names).map(spelling).collect();

    let mut alike: HashMap<[&str; 2], Vec<TestId>> = HashMap::with_capacity(names.len());
    for ((key, name), spelling) in runs.all_keys().zip(names).zip(&spellings) {
        alike.entry([name.base, &spelling.parameters]).or_default().push(key);
    }
    let mut alike: Vec<Vec<TestId>> = alike.into_values().filter(|keys| keys.len() > 1).collect();
    alike.sort_by_key(|keys| timeline.index(keys[0]));
    let loosely = |key: &TestId| {
        let whole = runs.key(*key);
        let last = |part: &str| {
            if is_path(part) {
                part.rsplit(['/', '\\']).next().unwrap_or(part).to_lowercase()
            } else {
                plain(part)
            }
        };
        (last(&whole.suite), last(&whole.classname), runs.package(*key))
    };
    for mut keys in alike {
        keys.sort_by_cached_key(|key| (loosely(key), timeline.first_report(*key), key.key));
        for keys in keys.chunk_by(|a, b| loosely(a) == loosely(b)).filter(|keys| keys.len() > 1) {
            join_alike(keys, names, &mut spellings, links);
        }
    }
    spellings
}

/// `keys` are in the order in which they came.
fn join_alike(keys: &[TestId], names: &[Name], spellings: &mut [Spelling], links: &mut Links) {
    let timeline = links.timeline;
    // For each test: its first key, its latest, and the reports that have it.
    let mut tests: Vec<(TestId, TestId, HashSet<usize>)> = Vec::new();
    for &key in keys {
        let reports = timeline.reports_of(&[key]);
        let fits = |(_, latest, own): &(TestId, TestId, HashSet<usize>)| {
            reports.iter().all(|report| !own.contains(report))
                && are_spellings(*latest, key, names, links)
        };
        let Some(index) = tests.iter().take(MOST_ALIKE).position(fits) else {
            let is_sibling = |(first, ..): &&(TestId, _, _)| {
                names[timeline.index(*first)].file == names[timeline.index(key)].file
            };
            let siblings = tests.iter().rev().take(MOST_ALIKE).filter(is_sibling).count();
            if siblings > 0 && !names[timeline.index(key)].parameters.is_empty() {
                spellings[timeline.index(key)].parameters += &format!("#{}", tests.len());
            }
            tests.push((key, key, reports.into_iter().collect()));
            continue;
        };
        let (first, latest, own) = &mut tests[index];
        let has_its_parameters =
            names[timeline.index(*latest)].parameters == names[timeline.index(key)].parameters;
        // If a key with these parameters runs again, they were not volatile, and this match must be
        // undone.
        timeline.assume_gone(&[*latest, key][..if has_its_parameters { 1 } else { 2 }]);
        let reason = match has_its_parameters {
            true => "only the spelling of its path differs",
            false => "only the spelling or a volatile value of its parameters differs",
        };
        links.decide(*latest, key, MatchScore { level: Level::Exact, confidence: 1.0, reason });
        if links.are_one(*latest, key) {
            spellings[timeline.index(key)].original = *first;
            own.extend(reports);
            *latest = key;
        }
    }
}

/// Beyond this many tests with one loose spelling, comparing each with each would take too long.
const MOST_ALIKE: usize = 100;

fn are_spellings(a: TestId, b: TestId, names: &[Name], links: &Links) -> bool {
    let (timeline, runs) = (links.timeline, links.timeline.runs);
    let (own, other) = (runs.key(a), runs.key(b));
    let (own_file, other_file) = (names[timeline.index(a)].file, names[timeline.index(b)].file);
    let are_shards = || {
        let [x, y] = [a, b].map(|key| timeline.first_report(key));
        timeline.step_of(x) == timeline.step_of(y)
            && timeline.report(x).run.variant == timeline.report(y).run.variant
    };
    // A value that appears in several reports is not volatile. The exception is a JVM identity
    // hash, which can repeat.
    let written = |key: TestId| names[timeline.index(key)].parameters;
    let recurs = |key| timeline.reports_of(&[key]).len() > 1 && !written(key).contains('@');
    let is_masked = || names[timeline.index(a)].canonical_parameters().contains('…');
    if written(a) != written(b) && (are_shards() || (is_masked() && (recurs(a) || recurs(b)))) {
        return false;
    }
    if (&own.suite, &own.classname, own_file) == (&other.suite, &other.classname, other_file) {
        return true;
    }
    // Two files that differ only by case, or lie in two packages, are told apart by the source.
    let path = |key| timeline.defined(key).map(|[first, _]| &first.path);
    let are_two_files =
        || path(a).zip(path(b)).is_some_and(|(a, b)| a != b) && timeline.have_coexisted(&[a], &[b]);
    let has_two_roots = is_absolute(own_file)
        && is_absolute(other_file)
        && own_file.chars().take(4).ne(other_file.chars().take(4));
    let may_be_two_files = own_file.replace('\\', "/") != other_file.replace('\\', "/")
        && !has_two_roots
        && path(a).is_none_or(|own| Some(own) != path(b));
    is_same_place(&own.suite, &other.suite)
        && is_same_place(&own.classname, &other.classname)
        && !are_two_files()
        && !(may_be_two_files && are_shards())
}

/// A checkout may lie anywhere, so of two absolute paths only the last folder has to agree.
fn is_same_place(a: &str, b: &str) -> bool {
    let (own, other) = (plain(a), plain(b));
    let ends_in =
        |whole: &str, end: &str| whole.strip_suffix(end).is_some_and(|rest| rest.ends_with('/'));
    match (is_absolute(a), is_absolute(b)) {
        (false, false) => own == other,
        (true, false) => ends_in(&own, &other),
        (false, true) => ends_in(&other, &own),
        (true, true) => own.rsplit('/').take(2).eq(other.rsplit('/').take(2)),
    }
}

/// Letter case is folded only where it may be a file's: in a path, or in a dotted module.
fn plain(text: &str) -> String {
    let plain = text.replace('\\', "/");
    let may_be_file = is_path(text) || (text.contains(['.', '/', '\\']) && !text.contains(' '));
    if may_be_file { plain.trim_start_matches("./").to_lowercase() } else { plain }
}

fn is_absolute(path: &str) -> bool {
    path.starts_with(['/', '\\'])
        || path.get(1..3).is_some_and(|rest| [":\\", ":/"].contains(&rest))
}
