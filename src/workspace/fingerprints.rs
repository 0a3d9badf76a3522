//! Notes what the source has for each test when a report comes, so that a test can be compared once
//! it is gone.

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

/// All the states of each key for which the source has something new. `sources` were listed after
/// `at`. Unless `is_thorough`, only what may have changed is looked for.
pub fn changed_states(
    at: Timestamp,
    runs: &Runs,
    sources: &Sources,
    is_thorough: bool,
) -> Vec<(KeyId, Vec<SourceState>)> {
    // A look that claims to be still to come had a wrong clock.
    let checked =
        Some(runs.source_log.checked).filter(|&it| it <= Timestamp::now()).unwrap_or_default();
    // Looking once too often costs little.
    let since = checked.saturating_sub(3 * CLOCK_LAG).unwrap_or(checked);
    let has_changed = |path: &str| sources.changed(path).is_none_or(|changed| changed >= since);
    let has_any_changed = sources.files().any(|(path, _)| has_changed(path));
    let last = |test: TestId| runs.source_states(test).next_back();
    // An inherited test goes with its class, while the file of its definition stays as it is.
    let title = |test| Name::of(runs.key(test), None).title;
    let new_titles: HashSet<&str> =
        runs.all_keys().filter(|&test| last(test).is_none()).map(title).collect();
    // Searching a name for a few titles is quicker than taking it apart.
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
        // A title with holes fits the rows that it has had, and also many a test that is gone.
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
    let mark = sources.locator().mark(found.first()?)?;
    Some(Fingerprint {
        edited: sources.changed(&mark.location.path)?.min(at),
        path: mark.location.path,
        title: mark.title,
        between: mark.between,
        body: mark.body.filter(|_| found.len() == 1).cloned(),
    })
}
