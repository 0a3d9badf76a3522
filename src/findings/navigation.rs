//! Which tests a position in a file stands for.

use std::collections::BTreeSet;

use super::{Snapshot, Test};
use crate::history::TestId;
use crate::locate::Location;
use crate::model::Position;

impl Snapshot {
    /// The definition whose name is at `position`, and its tests, the worst first.
    pub(super) fn tests_at(
        &self,
        path: &str,
        position: Position,
    ) -> Option<(Location, Vec<Test<'_>>)> {
        let (location, fragments) = self.facts.locator.definition_at(path, position)?;
        let runs = &self.facts.runs;
        let file_name = path.rsplit('/').next().unwrap_or_default();
        let mut near: BTreeSet<TestId> =
            runs.tests_on_line(file_name, position.line_number()).collect();
        for fragment in &fragments {
            let fits = |&test: &TestId| runs.keys_of(test).any(|key| fragment.fits(runs.key(key)));
            near.extend(runs.tests_containing(fragment.text).filter(fits));
        }
        let inheritances = near
            .iter()
            .flat_map(|&test| runs.keys_of(test))
            .flat_map(|key| self.facts.resolution.about(key));
        near.extend(
            inheritances
                .filter(|one| one.is_inheritance())
                .map(|one| runs.test_with(one.old))
                .collect::<Vec<_>>(),
        );
        let defined_here = |tests: BTreeSet<TestId>| -> Vec<Test> {
            tests
                .into_iter()
                .map(|test| self.test(test))
                .filter(|test| test.definitions().contains(&location))
                .collect()
        };
        let mut family = defined_here(near);
        // It may have been renamed since the last run.
        if family.is_empty()
            && self
                .facts
                .locator
                .fingerprint(&location)
                .is_some_and(|fingerprint| fingerprint.body.is_some())
        {
            family = defined_here(
                self.last_defined_in(path).into_iter().map(|(test, _)| test).collect(),
            );
        }
        family.sort_by_cached_key(|test| (test.is_gone, test.evidence.verdict(), test.rank()));
        Some((location, family))
    }

    /// The entry's test, for "go to definition".
    pub fn definitions(&self, path: &str, position: Position) -> Vec<Location> {
        let matched = self.entry_at(path, position).map(|entry| self.matched(entry));
        matched
            .into_iter()
            .flat_map(|one| one.tests.iter().chain(&one.renamed))
            .flat_map(|&test| self.test(test).candidates)
            .collect()
    }
}
