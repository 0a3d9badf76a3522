//! The clue that a test fails when a certain other test has run before it.

use std::collections::BTreeSet;

use super::comparison::{Association, GroupedRuns};
use super::{Clue, ClueKind, TestRecord};
use crate::evidence::percentile;
use crate::history::TestId;

/// A test may have several polluters, each of which is enough.
const MOST_CLUES: usize = 3;

/// A suspect fits almost as well as the best one if its p-value is at most this many times as
/// large.
const ALMOST_AS_WELL: f64 = 20.0;

pub fn clues(record: &TestRecord) -> Vec<Clue> {
    let (mut clues, mut unexplained) = (Vec::new(), record.samples_where(|_| true));
    while clues.len() < MOST_CLUES {
        let comparison = GroupedRuns::of_like_runs(record, unexplained.clone());
        let found = comparison.associations(record.predecessors.iter().cloned());
        let Some((best, others)) = found.split_first() else { break };
        if !best.is_significant() || is_explained_by_position(record, &comparison, best) {
            break;
        }
        let others = others.iter().take_while(|other| other.chance <= ALMOST_AS_WELL * best.chance);
        clues.push(best.clue(ClueKind::Order {
            suspects: best.candidates.clone(),
            others: others.flat_map(|other| other.candidates.iter().copied()).collect(),
            is_about_the_rest: !clues.is_empty(),
        }));
        unexplained.difference_with(&best.samples);
    }
    clues
}

/// A test that fails when it runs late, as when memory runs out, fails more often after any other test.
///
/// A parallel runner lists its tests as they finish, so a slow failure is also late in its report. There a
/// suspect must fit much better than the position does, and not merely as well.
fn is_explained_by_position(
    record: &TestRecord,
    comparison: &GroupedRuns,
    suspect: &Association<TestId>,
) -> bool {
    let positions = BTreeSet::from_iter(record.samples.iter().map(|sample| sample.position));
    let late = |position| ((), record.samples_where(|sample| sample.position >= position));
    let rivals = comparison.associations(positions.into_iter().map(late));
    let durations = percentile(&record.failures, 50).zip(percentile(&record.passes, 95));
    let fails_slowly =
        durations.is_some_and(|(failure, pass)| failure / 2 > pass.saturating_add(50));
    let margin = if fails_slowly { ALMOST_AS_WELL } else { 0.5 };
    rivals.first().is_some_and(|rival| rival.chance < margin * suspect.chance)
}
