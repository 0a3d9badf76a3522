//! The clue that a test runs into a time limit: its failures last equally long, and its slow passes nearly so.

use super::{Clue, ClueKind, LEAST_FAILURES, MOST_CHANCE, TestRecord, TimeLimit};
use crate::evidence::{Rate, chance_of_excess, percentile};

/// Below this, durations in whole milliseconds are too coarse.
const SHORTEST_LIMIT: u32 = 50;

/// A failure is at the limit if it is within a tenth of it. Four in five must be.
const TOLERANCE: u32 = 10;

/// How many bars the chart has below the limit.
const BINS: u32 = 5;

pub fn clue(TestRecord { passes, failures, .. }: &TestRecord) -> Option<Clue> {
    let limit = percentile(failures, 50).filter(|&limit| limit >= SHORTEST_LIMIT)?;
    let at_limit = || failures.iter().copied().filter(|it| it.abs_diff(limit) <= limit / TOLERANCE);
    let (start, alike) = (at_limit().min()?, at_limit().count());
    let usual_pass = percentile(passes, 50)?;
    let slowest_pass = passes.iter().copied().filter(|&pass| pass < start).max()?;
    // A failure that takes a fixed time longer, as for a screenshot, leaves a gap wider than the passes' spread.
    let comes_close = start - slowest_pass <= slowest_pass.saturating_sub(usual_pass);

    let between = |from: u32, to: u32| {
        let count = |all: &[u32]| all.iter().filter(|it| (from..to).contains(it)).count();
        Rate { failed: count(failures), runs: count(failures) + count(passes) }
    };
    let (with, without) = (between(start, u32::MAX), between(0, start));
    // Correct for multiple comparisons, since any failure's duration could have been chosen as
    // `start`.
    let chance = chance_of_excess([(with, without)]) * failures.len() as f64;
    let are_alike = alike >= LEAST_FAILURES && 5 * alike >= 4 * failures.len();
    if !(are_alike && comes_close && with.share() > 0.5 && chance < MOST_CHANCE) {
        return None;
    }
    let edges = Vec::from_iter((0..BINS).map(|bin| start / BINS * bin).chain([start, u32::MAX]));
    let bins = edges.windows(2).map(|pair| (pair[0], between(pair[0], pair[1])));
    let bins = bins.skip_while(|(_, attempts)| attempts.runs == 0).collect();
    Some(Clue {
        kind: ClueKind::TimeLimit(TimeLimit { limit, slowest_pass, bins }),
        with,
        without,
        chance,
    })
}
