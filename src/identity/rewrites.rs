//! A test whose assertions have been replaced is in effect another, although its key is the same.

use std::ops::Range;

use foldhash::HashMap;
use jiff::Timestamp;

use crate::history::{Runs, SourceLog, TestId};
use crate::source::Body;

/// For each such key, the times at which reports came that ran other assertions than its latest did.
pub fn find(runs: &Runs, source_log: &SourceLog) -> HashMap<TestId, Vec<Range<Timestamp>>> {
    let edited = source_log.states.iter().filter(|(_, states)| states.len() > 1);
    let of_key = |key: TestId| {
        let defined = source_log.of(runs, key).filter_map(|state| state.definition.as_ref());
        let bodies: Vec<(Timestamp, &Body)> =
            defined.filter_map(|one| Some((one.edited, one.body.as_ref()?))).collect();
        let times = other_times(&bodies, runs.last_run(key).part.seen);
        (!times.is_empty()).then_some((key, times))
    };
    edited.flat_map(|(key, _)| runs.with_key(key)).filter_map(of_key).collect()
}

/// Small edits carry a test along. So does a return to an earlier body, as with a change of branch.
fn other_times(bodies: &[(Timestamp, &Body)], latest: Timestamp) -> Vec<Range<Timestamp>> {
    let mut origins: Vec<usize> = Vec::new();
    for (index, (_, body)) in bodies.iter().enumerate() {
        let kin = bodies[..index].iter().rposition(|(_, earlier)| !earlier.is_replaced_by(body));
        origins.push(kin.map_or(index, |kin| origins[kin]));
    }
    let current = bodies.iter().rposition(|&(edited, _)| edited <= latest).unwrap_or_default();
    let time = |index: usize| {
        let start = if index == 0 { Timestamp::MIN } else { bodies[index].0 };
        start..bodies.get(index + 1).map_or(Timestamp::MAX, |next| next.0)
    };
    (0..bodies.len()).filter(|&index| origins[index] != origins[current]).map(time).collect()
}
