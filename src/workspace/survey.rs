//! Notes what the source has for each test when a report comes, so that a test can be compared once
//! it is gone.

use std::sync::Arc;

use foldhash::HashSet;
use jiff::Timestamp;
use rayon::prelude::*;

use super::sources::Sources;
use crate::findings::strict_hints;
use crate::history::{Fingerprint, Runs, SourceLog, SourceState, TestId};
use crate::identity::Name;
use crate::locate::{Hints, Location, Locator, Miss};
use crate::model::{CLOCK_LAG, Key};

pub struct Survey {
    at: Timestamp,
    states: Vec<(Key, SourceState)>,
}

impl Survey {
    pub fn is_due(runs: &Runs, known: &SourceLog) -> bool {
        runs.parts().iter().any(|part| part.seen > known.surveyed)
            || runs.tests().any(|test| known.of(runs, test).next().is_none())
    }

    /// `sources` were listed after `at`. Unless `is_thorough`, only what may have changed is looked for.
    pub fn take(
        at: Timestamp,
        runs: &Runs,
        sources: &Sources,
        known: &SourceLog,
        is_thorough: bool,
    ) -> Self {
        // Looking once too often costs little.
        let since = known.surveyed.saturating_sub(3 * CLOCK_LAG).unwrap_or(known.surveyed);
        let has_changed = |path: &str| sources.changed(path).is_none_or(|changed| changed >= since);
        let has_any_changed = sources.files().any(|(path, _)| has_changed(path));
        let latest: Vec<Option<&SourceState>> =
            runs.all_keys().map(|key| known.of(runs, key).next_back()).collect();
        let last = |test: TestId| latest[test.index()];
        // An inherited test goes with its class, while the file of its definition stays as it is.
        let title = |test| Name::of(runs.key(test), None).title;
        let new_titles: HashSet<&str> =
            runs.tests().filter(|&test| last(test).is_none()).map(title).collect();
        let is_due = |&test: &_| match last(test).map(|state| &state.definition) {
            Some(Some(defined)) if !is_thorough => {
                has_changed(&defined.path)
                    || (!new_titles.is_empty() && new_titles.contains(title(test)))
            }
            Some(None) if !is_thorough => has_any_changed && runs.last_run(test).part.seen >= since,
            _ => true,
        };

        let locator = sources.locator();
        let look = |test| {
            let (key, run) = (runs.key(test), runs.last_run(test));
            let find = |is_past| {
                let found = locator.find(key, &Hints { is_past, ..strict_hints(&run) })?;
                Ok(defined(&locator, &found, sources, at))
            };
            // A title with holes fits the rows that it has had, and also many a test that is gone.
            let before =
                last(test).map(|state| state.definition.as_ref().map(|defined| defined.title));
            let is_credible = |guess: &Option<Fingerprint>| {
                run.part.seen > known.surveyed
                    || before.is_none_or(|title| title == guess.as_ref().map(|one| one.title))
            };
            let definition = match find(false)
                .and_then(|guess| if is_credible(&guess) { Ok(guess) } else { find(true) })
            {
                Err(Miss::NotIn { has_errors: true, .. } | Miss::Unparsed(..))
                    if before.is_some() =>
                {
                    return None;
                }
                found => found.ok().flatten(),
            };
            let package = runs.package(test).unwrap_or_default().into();
            Some((key.clone(), SourceState { package, at, definition }))
        };
        let due: Vec<_> = runs.tests().filter(is_due).collect();
        Self { at, states: due.into_par_iter().filter_map(look).collect() }
    }

    /// A test that has had neither evidence nor news for `days` is dropped.
    pub fn add_to(self, known: &mut SourceLog, runs: &Runs, days: usize) {
        known.surveyed = known.surveyed.max(self.at);
        self.states.into_iter().for_each(|(key, state)| known.note(&key, state));
        let is_recent =
            |state: &SourceState| self.at.duration_since(state.at).as_hours() < 24 * days as i64;
        let is_kept = |key: &Key, states: &[SourceState]| {
            states.last().is_some_and(is_recent) || runs.with_key(key).next().is_some()
        };
        if !known.states.iter().all(|(key, states)| is_kept(key, states)) {
            Arc::make_mut(&mut known.states).retain(|key, states| is_kept(key, states));
        }
    }
}

fn defined(
    locator: &Locator,
    found: &[Location],
    sources: &Sources,
    at: Timestamp,
) -> Option<Fingerprint> {
    let mark = locator.mark(found.first()?)?;
    Some(Fingerprint {
        edited: sources.changed(&mark.location.path)?.min(at),
        path: mark.location.path,
        title: mark.title,
        between: mark.between,
        body: mark.body.filter(|_| found.len() == 1).cloned(),
    })
}
