//! What the source had for each test, whenever a report came.

use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{Identity, Runs};
use crate::model::{FilePath, Key};
use crate::source::Body;

/// A test that is edited for months needs no more than its latest states.
const MOST_SIGHTS: usize = 16;

/// Cheap to clone.
#[derive(Clone, Default)]
pub struct Definitions {
    /// Oldest first. A sight holds until the next one of its package.
    pub sights: Arc<HashMap<Key, Arc<[Sight]>>>,
    /// Each file that has not changed since then is as the sights say.
    pub surveyed: Timestamp,
}

/// Users keep these, so a field can be added but never changed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Sight {
    /// The package that tells the test from others with its key, if there are any.
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub package: Arc<str>,
    pub at: Timestamp,
    /// None, if the source did not have the test.
    pub definition: Option<Defined>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Defined {
    pub path: FilePath,
    /// When that file had last changed. A report that came later ran this body.
    pub edited: Timestamp,
    /// Hashes of its title, and of those before and after it.
    pub title: u32,
    pub between: u32,
    /// None, if several definitions fit.
    pub body: Option<Body>,
}

impl Definitions {
    /// Those of a key of `runs`, oldest first.
    pub fn of<'a>(
        &'a self,
        runs: &'a Runs,
        key: Identity,
    ) -> impl DoubleEndedIterator<Item = &'a Sight> + use<'a> {
        let all = self.sights.get(runs.key(key)).map_or(&[][..], |sights| sights);
        let package = runs.package(key).unwrap_or_default();
        all.iter().filter(move |sight| *sight.package == *package)
    }

    /// A test whose body is as it was gets no further sight, so only changes take room.
    pub fn note(&mut self, key: &Key, mut sight: Sight) {
        let mut all = self.sights.get(key).map(|sights| sights.to_vec()).unwrap_or_default();
        let body = |sight: &Sight| sight.definition.as_ref().map(|defined| defined.body.clone());
        match all.iter_mut().rfind(|last| last.package == sight.package) {
            // Another process has had a later look.
            Some(last) if last.at > sight.at => return,
            Some(last) if body(last) == body(&sight) => {
                if let (Some(now), Some(before)) = (&mut sight.definition, &last.definition) {
                    now.edited = before.edited;
                }
                last.definition = sight.definition;
            }
            _ => all.push(sight),
        }
        if all.len() > MOST_SIGHTS {
            // The first body stays, for the runs from before a rewrite, but no longer holds for any time.
            all.remove(1);
            all[0].at = all[1].at;
        }
        if self.sights.get(key).is_none_or(|known| **known != all) {
            Arc::make_mut(&mut self.sights).insert(key.clone(), all.into());
        }
    }
}

impl Defined {
    pub fn is_at(&self, other: &Self) -> bool {
        (&self.path, self.title, self.between) == (&other.path, other.title, other.between)
    }
}
