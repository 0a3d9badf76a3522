//! A log of each test's definition in the source, as it was whenever a report arrived.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;
use roaring::RoaringBitmap;
use serde::Deserialize;

use super::catalog::KeyId;
use crate::model::FilePath;
use crate::source::Body;

/// A test that is edited for months needs no more than its latest states.
const MOST_STATES: usize = 16;

/// Cheap to clone.
#[derive(Clone, Default)]
pub struct SourceLog {
    /// Oldest first. A state holds until the next one of its package.
    pub states: Arc<HashMap<KeyId, Arc<[SourceState]>>>,
    /// The states are up to date for every file that has not changed since this time.
    pub checked: Timestamp,
}

/// A test's definition at one moment. Stores of version 2 keep these as JSON.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct SourceState {
    /// The test's package if other packages have the same key, and else empty.
    #[serde(default)]
    pub package: Arc<str>,
    pub at: Timestamp,
    /// None, if the source did not have the test.
    pub definition: Option<Fingerprint>,
}

#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
pub struct Fingerprint {
    pub path: FilePath,
    /// When that file had last changed. A report that came later ran this body.
    pub edited: Timestamp,
    /// A hash of its title. `between` is a hash of the titles before and after it.
    pub title: u32,
    pub between: u32,
    /// None, if several definitions fit.
    pub body: Option<Body>,
}

impl SourceLog {
    pub fn of(&self, key: KeyId) -> &[SourceState] {
        self.states.get(&key).map_or(&[], |states| states)
    }

    pub(super) fn update(
        &mut self,
        changed: Vec<(KeyId, Arc<[SourceState]>)>,
        removed: &RoaringBitmap,
        checked: Timestamp,
    ) {
        self.checked = checked;
        if !changed.is_empty() || !removed.is_empty() {
            let states = Arc::make_mut(&mut self.states);
            states.extend(changed);
            removed.iter().for_each(|key| drop(states.remove(&key)));
        }
    }

    /// The keys that have other states than in `earlier`.
    pub fn changed_since(&self, earlier: &Self) -> Vec<KeyId> {
        if Arc::ptr_eq(&self.states, &earlier.states) {
            return Vec::new();
        }
        let changed =
            self.states.iter().filter(|&(&key, own)| !std::ptr::eq(&**own, earlier.of(key)));
        changed.map(|(&key, _)| key).collect()
    }
}

impl SourceState {
    /// Adds this state to the states of its key. If the body is unchanged, the last state is
    /// updated instead, so only changes take room.
    pub fn add_to(mut self, all: &mut Vec<Self>) {
        let body = |state: &Self| state.definition.as_ref().map(|defined| defined.body.clone());
        match all.iter_mut().rfind(|last| last.package == self.package) {
            // Another process has looked at the source more recently. A state that is an hour or
            // more ahead came from a wrong clock, and does not block this one.
            Some(last) if last.at > self.at && last.at.duration_since(self.at).as_hours() < 1 => {}
            Some(last) if body(last) == body(&self) => {
                if let (Some(now), Some(before)) = (&mut self.definition, &last.definition) {
                    now.edited = before.edited;
                }
                last.definition = self.definition;
            }
            _ => all.push(self),
        }
        if all.len() > MOST_STATES {
            // Keep the first body, which identifies the runs from before a rewrite, but shrink the
            // time for which it holds to nothing.
            all.remove(1);
            all[0].at = all[1].at;
        }
    }
}

impl Fingerprint {
    pub fn is_at(&self, other: &Self) -> bool {
        (&self.path, self.title, self.between) == (&other.path, other.title, other.between)
    }
}

/// A test whose assertions have been replaced is in effect another test, although its key is the
/// same. Returns the periods in which the test had other assertions than it had at the time
/// `latest`.
///
/// Small edits do not make it another test. A return to an earlier body, as after switching
/// branches, makes it that earlier test again.
pub(super) fn other_assertions<'a>(
    states: impl Iterator<Item = &'a SourceState>,
    latest: Timestamp,
) -> Vec<Range<Timestamp>> {
    let defined = states.filter_map(|state| state.definition.as_ref());
    let bodies: Vec<(Timestamp, &Body)> =
        defined.filter_map(|one| Some((one.edited, one.body.as_ref()?))).collect();
    let mut origins: Vec<usize> = Vec::new();
    for (index, (_, body)) in bodies.iter().enumerate() {
        let similar =
            bodies[..index].iter().rposition(|(_, earlier)| !earlier.is_replaced_by(body));
        origins.push(similar.map_or(index, |similar| origins[similar]));
    }
    let current = bodies.iter().rposition(|&(edited, _)| edited <= latest).unwrap_or_default();
    let time = |index: usize| {
        let start = if index == 0 { Timestamp::MIN } else { bodies[index].0 };
        start..bodies.get(index + 1).map_or(Timestamp::MAX, |next| next.0)
    };
    (0..bodies.len()).filter(|&index| origins[index] != origins[current]).map(time).collect()
}
