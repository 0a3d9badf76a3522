//! Finds the test that a command-line argument names.

use super::Error;
use super::loaded::LoadedWorkspace;
use crate::findings::Test;
use crate::history::TestId;
use crate::identity::lasting_id;
use crate::locate::Location;
use crate::model::words::nearest;
use crate::model::{Key, safe};
use crate::runners::{Name, RunnerTestId};

const MOST_CHOICES: usize = 20;

/// One way in which an argument can name a test, such as by its id or by its `FILE:LINE`.
type NameMatch<'a> = &'a dyn Fn(TestId, &Key) -> bool;

/// Whether a part of a test's name is enough. Commands that edit the register or the settings need
/// the whole name, so that they never change the wrong test.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum MatchMode {
    WholeName,
    Substring,
}

/// Returns the test that `wanted` names, which may be an earlier name of it. If it names several
/// tests that share a definition, as parameters do, all are returned, the most troublesome first.
/// The result is never empty.
pub fn choose<'a>(
    loaded: &'a LoadedWorkspace,
    wanted: &str,
    suite: Option<&str>,
    mode: MatchMode,
) -> Result<Vec<Test<'a>>, Error> {
    let snapshot = &loaded.snapshot;
    let mut found = matching(loaded, wanted, suite, mode)?;
    found.iter_mut().for_each(|key| *key = snapshot.facts.runs.test_with(*key));
    found.extend(found.iter().flat_map(|&test| snapshot.successors(test)).collect::<Vec<_>>());
    found.sort_by_key(|&test| snapshot.facts.runs.order_of(test));
    found.dedup();
    let first = snapshot.test(found[0]);
    let shares_definition = |&id: &TestId| {
        first.location().is_some() && snapshot.test(id).location() == first.location()
    };
    if !is_one_family(loaded, &found) && !found[1..].iter().all(shares_definition) {
        return Err(too_many(loaded, wanted, &found));
    }
    let mut tests: Vec<Test> = found.into_iter().map(|id| snapshot.test(id)).collect();
    tests.sort_by_cached_key(|test| test.rank());
    Ok(tests)
}

pub fn has_match(loaded: &LoadedWorkspace, wanted: &str, suite: Option<&str>) -> bool {
    matching(loaded, wanted, suite, MatchMode::Substring).is_ok()
}

/// Like [`choose`], but returns the keys that match, without following renames. There are several
/// only if they differ in nothing but their parameters.
pub fn choose_keys(
    loaded: &LoadedWorkspace,
    wanted: &str,
    suite: Option<&str>,
) -> Result<Vec<TestId>, Error> {
    let found = matching(loaded, wanted, suite, MatchMode::WholeName)?;
    if is_one_family(loaded, &found) { Ok(found) } else { Err(too_many(loaded, wanted, &found)) }
}

/// Tries each way of naming a test in turn, and returns the keys for the first way that matches
/// any. Within each way, current keys are tried before earlier ones.
fn matching(
    loaded: &LoadedWorkspace,
    wanted: &str,
    suite: Option<&str>,
    mode: MatchMode,
) -> Result<Vec<TestId>, Error> {
    let (snapshot, wanted) = (&loaded.snapshot, wanted.trim());
    let runs = &snapshot.facts.runs;
    let in_suite = |&id: &TestId| suite.is_none_or(|suite| *suite == *runs.key(id).suite);
    let aliases = runs.tests().flat_map(|test| runs.aliases(test)).copied();
    let keys: [Vec<TestId>; 2] =
        [runs.tests().filter(in_suite).collect(), aliases.filter(in_suite).collect()];

    let place = wanted.rsplit_once(':').and_then(|(path, line)| {
        Some((loaded.names_for(&path.replace('\\', "/")), line.parse::<u32>().ok()?))
    });
    let is_defined_there = |id: TestId| {
        let Some((paths, line)) = &place else { return false };
        let is_there =
            |at: &Location| paths.contains(&at.path) && at.range.start.line_number() == *line;
        snapshot.test(runs.test_with(id)).definitions().iter().any(is_there)
    };
    let is_its_family = |key: &Key| {
        let name = Name::of(key, None);
        name.family(key).is_some_and(|family| family == wanted || name.title == wanted)
    };
    let may_be_identity = wanted.bytes().all(|byte| byte.is_ascii_hexdigit());
    let runner_id = RunnerTestId::new(wanted);
    let has_part = |key: &Key| key.test_id().to_lowercase().contains(&wanted.to_lowercase());
    let matchers: [NameMatch; 8] = [
        &|_, key| key.test_id().trim() == wanted,
        &|_, key| key.name.trim() == wanted,
        &|id, _| is_defined_there(id),
        &|id, _| may_be_identity && lasting_id(runs, runs.test_with(id)) == wanted,
        &|_, key| is_its_family(key),
        &|id, key| runner_id.fits(key, &|| runs.last_run(id).file),
        &|id, key| runner_id.fits_family(key, &|| runs.last_run(id).file),
        &|_, key| mode == MatchMode::Substring && has_part(key),
    ];
    let fitting = |fits: NameMatch, keys: &[TestId]| {
        keys.iter().copied().filter(|&id| fits(id, runs.key(id))).collect::<Vec<TestId>>()
    };
    let mut found =
        matchers.into_iter().flat_map(|fits| keys.iter().map(move |keys| fitting(fits, keys)));
    found.find(|found| !found.is_empty()).ok_or_else(|| {
        let own = || keys[0].iter().map(|&id| runs.key(id));
        let names: Vec<String> =
            own().flat_map(|key| [key.test_id(), key.name.to_string()]).collect();
        let longer = own().find(|key| has_part(key)).map(Key::test_id);
        let advice =
            match longer.as_deref().or_else(|| nearest(wanted, names.iter().map(String::as_str))) {
                Some(near) => format!("did you mean {}?", safe::quoted(near)),
                None => "`flakesight tests` lists those that they have".to_owned(),
            };
        Error(format!("no test in the reports matches {}; {advice}", safe::quoted(wanted)))
    })
}

fn is_one_family(loaded: &LoadedWorkspace, keys: &[TestId]) -> bool {
    let runs = &loaded.snapshot.facts.runs;
    let family = |&id: &TestId| {
        let key = runs.key(id);
        (
            &key.suite,
            runs.package(id),
            Name::of(key, None).family(key).unwrap_or_else(|| key.test_id()),
        )
    };
    keys.iter().all(|key| family(key) == family(&keys[0]))
}

fn too_many(loaded: &LoadedWorkspace, wanted: &str, found: &[TestId]) -> Error {
    let (snapshot, runs) = (&loaded.snapshot, &loaded.snapshot.facts.runs);
    let choices = found.iter().take(MOST_CHOICES).map(|&id| {
        let (key, test) = (runs.key(id), snapshot.test(runs.test_with(id)));
        let place = test.location().map(|at| format!(", {}", loaded.shown_line(at)));
        let (id, suite) = (safe::line(&key.test_id()), safe::quoted(&key.suite));
        format!("\n  {id}  (suite {suite}{})", place.unwrap_or_default())
    });
    let more = if found.len() > MOST_CHOICES { "\n  …" } else { "" };
    let (number, wanted, choices) =
        (found.len(), safe::quoted(wanted.trim()), choices.collect::<String>());
    Error(format!(
        "{number} tests match {wanted}; give a whole id, a FILE:LINE or --suite:{choices}{more}"
    ))
}
