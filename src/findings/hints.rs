//! What a test's runs tell the search for its definition.

use crate::history::TestRun;
use crate::locate::Hints;

pub fn hints<'a>(runs: &[TestRun<'a>]) -> Hints<'a> {
    let latest = runs.chunk_by(|a, b| a.is_in_run_of(b)).next_back().unwrap_or_default();
    // Tests with a duplicate name may be in different files, and on different lines.
    let agreed = latest.first().filter(|first| latest.iter().all(|other| other.file == first.file));
    let mut reports: Vec<_> =
        runs.iter().map(|test| (&*test.report.place.file, &*test.report.package)).collect();
    reports.dedup();
    Hints {
        file: agreed.and_then(|test| test.file),
        line: agreed.filter(|test| !test.has_duplicate_name).and_then(|test| test.line),
        reports,
        is_past: !runs.iter().any(|test| test.report.is_current || test.report.is_recent),
    }
}

/// The hints from one execution, with guessing turned off. A guess could find a definition for a
/// test that is gone.
pub fn strict_hints<'a>(run: &TestRun<'a>) -> Hints<'a> {
    let reports = vec![(&*run.report.place.file, &*run.report.package)];
    Hints { file: run.file, line: run.line, reports, is_past: true }
}
