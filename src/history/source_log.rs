//! What the source had for each test, whenever a report came.

use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Runs, TestId};
use crate::model::{FilePath, Key};
use crate::source::Body;

/// A test that is edited for months needs no more than its latest states.
const MOST_STATES: usize = 16;

/// Cheap to clone.
#[derive(Clone, Default)]
pub struct SourceLog {
    /// Oldest first. A state holds until the next one of its package.
    pub states: Arc<HashMap<Key, Arc<[SourceState]>>>,
    /// Each file that has not changed since then is as the states say.
    pub surveyed: Timestamp,
}

/// Users keep these, so a field can be added but never changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceState {
    /// The package that tells the test from others with its key, if there are any.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub package: Arc<str>,
    pub at: Timestamp,
    /// None, if the source did not have the test.
    pub definition: Option<Fingerprint>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint {
    pub path: FilePath,
    /// When that file had last changed. A report that came later ran this body.
    pub edited: Timestamp,
    /// Hashes of its title, and of those before and after it.
    pub title: u32,
    pub between: u32,
    /// None, if several definitions fit.
    pub body: Option<Body>,
}

impl SourceLog {
    /// Those of a key of `runs`, oldest first.
    pub fn of<'a>(
        &'a self,
        runs: &'a Runs,
        key: TestId,
    ) -> impl DoubleEndedIterator<Item = &'a SourceState> + use<'a> {
        let all = self.states.get(runs.key(key)).map_or(&[][..], |states| states);
        let package = runs.package(key).unwrap_or_default();
        all.iter().filter(move |state| *state.package == *package)
    }

    /// A test whose body is as it was gets no further state, so only changes take room.
    pub fn note(&mut self, key: &Key, mut state: SourceState) {
        let mut all = self.states.get(key).map(|states| states.to_vec()).unwrap_or_default();
        let body =
            |state: &SourceState| state.definition.as_ref().map(|defined| defined.body.clone());
        match all.iter_mut().rfind(|last| last.package == state.package) {
            // Another process has had a later look.
            Some(last) if last.at > state.at => return,
            Some(last) if body(last) == body(&state) => {
                if let (Some(now), Some(before)) = (&mut state.definition, &last.definition) {
                    now.edited = before.edited;
                }
                last.definition = state.definition;
            }
            _ => all.push(state),
        }
        if all.len() > MOST_STATES {
            // The first body stays, for the runs from before a rewrite, but no longer holds for any time.
            all.remove(1);
            all[0].at = all[1].at;
        }
        if self.states.get(key).is_none_or(|known| **known != all) {
            Arc::make_mut(&mut self.states).insert(key.clone(), all.into());
        }
    }
}

impl Fingerprint {
    pub fn is_at(&self, other: &Self) -> bool {
        (&self.path, self.title, self.between) == (&other.path, other.title, other.between)
    }
}
