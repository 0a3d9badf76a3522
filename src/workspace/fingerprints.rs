//! Fingerprints each test's definition when a report comes. If the test later disappears, that
//! shows whether a new test is the same one under another name.

use std::collections::BTreeMap;

use foldhash::HashSet;
use jiff::Timestamp;
use rayon::prelude::*;

use super::sources::Sources;
use crate::findings::strict_hints;
use crate::history::{Fingerprint, KeyId, Runs, SourceState, TestId};
use crate::locate::{Hints, Location, Miss};
use crate::model::CLOCK_LAG;
use crate::runners::Name;

/// Returns the whole list of source states for each key whose definition has changed. `at` is a
/// time before `sources` were listed. Unless `is_thorough`, only the tests that may have changed
/// are looked up.
pub fn changed_states(
    at: Timestamp,
    runs: &Runs,
    sources: &Sources,
    is_thorough: bool,
) -> Vec<(KeyId, Vec<SourceState>)> {
    // If the last check lies in the future, the clock was wrong then, and everything is checked
    // again.
    let checked =
        Some(runs.source_log.checked).filter(|&it| it <= Timestamp::now()).unwrap_or_default();
    // The margin is generous, because checking a file needlessly costs little.
    let since = checked.saturating_sub(3 * CLOCK_LAG).unwrap_or(checked);
    let has_changed = |path: &str| sources.changed(path).is_none_or(|changed| changed >= since);
    let has_any_changed = sources.files().any(|(path, _)| has_changed(path));
    let last = |test: TestId| runs.source_states(test).next_back();
    // An inherited test gets a new key when its class is renamed, although the file that defines it
    // is unchanged. So a test is also checked if a new key has its title.
    let title = |test| Name::of(runs.key(test), None).title;
    let new_titles: HashSet<&str> =
        runs.all_keys().filter(|&test| last(test).is_none()).map(title).collect();
    // A quick filter: searching a name for a few titles is faster than parsing it.
    let may_have_new_title = |test| {
        new_titles.len() > 8 || new_titles.iter().any(|title| runs.key(test).name.contains(title))
    };
    let is_due = |&test: &_| match last(test).map(|state| &state.definition) {
        Some(Some(defined)) if !is_thorough => {
            has_changed(&defined.path)
                || (may_have_new_title(test) && new_titles.contains(title(test)))
        }
        Some(None) if !is_thorough => has_any_changed && runs.last_run(test).report.seen >= since,
        _ => true,
    };

    let look = |test| {
        let (key, run) = (runs.key(test), runs.last_run(test));
        let find = |is_past| {
            let found = sources.locator().find(key, &Hints { is_past, ..strict_hints(&run) })?;
            Ok(fingerprint(&found, sources, at))
        };
        // A title with placeholders matches its own rows, but also many tests that have been
        // removed. So a match is believed only if the test has run since the last check, or matched
        // the same title before.
        let before = last(test).map(|state| state.definition.as_ref().map(|defined| defined.title));
        let is_credible = |guess: &Option<Fingerprint>| {
            run.report.seen > checked
                || before.is_none_or(|title| title == guess.as_ref().map(|one| one.title))
        };
        let found =
            find(false).and_then(|guess| if is_credible(&guess) { Ok(guess) } else { find(true) });
        let definition = match found {
            Err(Miss::NotIn { has_errors: true, .. } | Miss::Unparsed(..)) if before.is_some() => {
                return None;
            }
            found => found.ok().flatten(),
        };
        let package = runs.package(test).unwrap_or_default().into();
        Some((test.key, SourceState { package, at, definition }))
    };
    let due: Vec<TestId> = runs.all_keys().collect();
    let found: Vec<_> =
        due.into_par_iter().with_min_len(256).filter(is_due).filter_map(look).collect();
    let mut changed: BTreeMap<KeyId, Vec<SourceState>> = BTreeMap::new();
    for (key, state) in found {
        let known = runs.source_log.of(key);
        state.add_to(changed.entry(key).or_insert_with(|| known.to_vec()));
    }
    changed.into_iter().filter(|(key, states)| states != runs.source_log.of(*key)).collect()
}

fn fingerprint(found: &[Location], sources: &Sources, at: Timestamp) -> Option<Fingerprint> {
    let definition = sources.locator().fingerprint(found.first()?)?;
    Some(Fingerprint {
        edited: sources.changed(&definition.location.path)?.min(at),
        path: definition.location.path,
        title: definition.title,
        between: definition.between,
        body: definition.body.filter(|_| found.len() == 1).cloned(),
    })
}
