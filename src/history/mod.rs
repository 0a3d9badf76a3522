//! The facts that reports have given, and the runs that count, in order.
//!
//! A plain pass costs no memory: reports with the same tests share one layout, and a
//! [`StoredReport`] holds only the executions that were anything else.

mod facts;
mod identities;
mod runs;

#[cfg(test)]
pub mod testing;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;

pub use facts::{ContentHash, Interner, StoredReport};
pub use identities::Identity;
pub use runs::{Runs, TestRun};

use crate::model::FilePath;

/// Cheap to clone: a scan changes a copy, while hovers go on reading the original.
#[derive(Clone, Default)]
pub struct History {
    pub interner: Interner,
    places: BTreeMap<Place, PlaceHistory>,
}

/// Where a report lies.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Place {
    pub file: FilePath,
    /// Its name inside the file, if that is an archive.
    pub member: Option<Arc<str>>,
}

/// A report, as it was found at a place.
#[derive(Clone)]
pub struct Sighting {
    pub report: Arc<StoredReport>,
    /// The folder of the monorepo's package that it lies in, as in `web/`. Empty at the top.
    pub package: Arc<str>,
    /// When the run began: by the report if it says, else by its file.
    pub time: Timestamp,
    /// If the report may have been made here, the state of the sources that it ran.
    pub edition: Option<Edition>,
}

/// Stands for the sources between two edits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Edition {
    /// A hash of the paths, sizes and times of the workspace's files.
    Tree(u128),
    /// Sources that were edited before the report was read, and so are like no others.
    Unique(ContentHash),
}

#[derive(Clone)]
struct PlaceHistory {
    /// Oldest first, and never empty.
    sightings: Vec<Sighting>,
    state: PlaceState,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum PlaceState {
    /// The file holds the last sighting.
    Current,
    /// The file is there but cannot be read, as while its runner is at work. Its evidence stands.
    Unreadable,
    /// Its evidence does not count until a report returns.
    Deleted,
}

impl History {
    /// Takes in the report now at `place`. What it overwrote stays as an earlier run.
    pub fn saw(&mut self, place: Place, sighting: Sighting) {
        let new = || PlaceHistory { sightings: Vec::new(), state: PlaceState::Current };
        let history = self.places.entry(place).or_insert_with(new);
        history.state = PlaceState::Current;
        let sightings = &mut history.sightings;
        if sightings.last().is_none_or(|last| last.report.hash != sighting.report.hash) {
            // A rewrite with the same run time is the same run, told again.
            let started = sighting.report.started;
            sightings.retain(|earlier| started.is_none() || earlier.report.started != started);
            sightings.push(sighting);
        }
    }

    /// The file is there, but what was in it can no longer be read.
    pub fn unreadable(&mut self, file: &FilePath) {
        for history in self.places_in(file).filter(|place| place.state == PlaceState::Current) {
            history.state = PlaceState::Unreadable;
        }
    }

    pub fn deleted(&mut self, file: &FilePath) {
        self.places_in(file).for_each(|history| history.state = PlaceState::Deleted);
    }

    /// Drops all but the last `keep` runs of each place, and frees what only they had in use.
    pub fn compact(&mut self, keep: usize) {
        for PlaceHistory { sightings, .. } in self.places.values_mut() {
            sightings.drain(..sightings.len().saturating_sub(keep.max(1)));
        }
        let sightings = self.places.values().flat_map(|place| &place.sightings);
        self.interner.keep_only(sightings.map(|sighting| &*sighting.report));
    }

    fn places_in(&mut self, file: &FilePath) -> impl Iterator<Item = &mut PlaceHistory> {
        let places = self.places.range_mut(Place { file: file.clone(), member: None }..);
        places.take_while(move |(place, _)| place.file == *file).map(|(_, history)| history)
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.file)?;
        self.member.iter().try_for_each(|member| write!(f, "!/{member}"))
    }
}
