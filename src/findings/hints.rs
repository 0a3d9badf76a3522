//! What a test's runs tell the search for its definition.

use crate::history::{Provenance, Runs, TestRun};
use crate::locate::Hints;

pub fn hints<'a>(runs: &[TestRun<'a>], all: &Runs) -> Hints<'a> {
    // A recorded run has no file, and counts as current while it is among the latest.
    let newest = all.parts().last().map(|part| part.time).unwrap_or_default();
    let is_current = |test: &TestRun| {
        test.part.is_current
            || (test.part.source != Provenance::File
                && newest.duration_since(test.part.time).as_hours() < 24)
    };
    let latest = runs.chunk_by(|a, b| a.is_in_run_of(b)).next_back().unwrap_or_default();
    // Tests with a duplicate name may be in different files, and on different lines.
    let agreed = latest.first().filter(|first| latest.iter().all(|other| other.file == first.file));
    let mut reports: Vec<_> =
        runs.iter().map(|test| (&*test.part.place.file, &*test.part.package)).collect();
    reports.dedup();
    Hints {
        file: agreed.and_then(|test| test.file),
        line: agreed.filter(|test| !test.has_duplicate_name).and_then(|test| test.line),
        reports,
        is_past: !runs.iter().any(is_current),
    }
}

/// What one run says, with no guesses allowed: they would fit a test that is gone, too.
pub fn strict_hints<'a>(run: &TestRun<'a>) -> Hints<'a> {
    let reports = vec![(&*run.part.place.file, &*run.part.package)];
    Hints { file: run.file, line: run.line, reports, is_past: true }
}
