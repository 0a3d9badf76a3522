//! Runs in which so much failed that no single test can be blamed.

use std::sync::Arc;

use foldhash::HashMap;

use super::facts::KeyId;
use super::{Layout, Part};
use crate::report::Outcome;

const LEAST_TESTS: usize = 20;

/// A test is no longer usually green once it has been red in this many more runs than it was green.
const LONGEST_OUTAGE: i64 = 3;

/// One run on one variant that was an outage.
pub struct Outage {
    /// The indexes of its parts.
    pub parts: Vec<usize>,
    pub usually_green: usize,
    /// Of those.
    pub failed: usize,
}

/// Of a test's executions that were not skipped.
#[derive(Clone, Copy, Default)]
struct Tally {
    passed: i64,
    failed: i64,
}

pub(super) fn find(parts: &[Part]) -> Vec<Outage> {
    let mut order: Vec<usize> = (0..parts.len()).collect();
    let repeats = repeats(parts);
    let name = |&at: &usize| (parts[at].run, parts[at].labels.variant.as_deref(), repeats[at]);
    order.sort_by_key(name);
    let runs = order.chunk_by(|a, b| name(a) == name(b));
    let (mostly_red, calm): (Vec<&[usize]>, Vec<&[usize]>) =
        runs.partition(|run| is_mostly_red(parts, run));
    if mostly_red.is_empty() {
        return Vec::new();
    }

    // An outage may last for several runs, so the calm ones say what is usual. Where there are
    // none, as when half the tests are broken for good, the other red ones do.
    let [in_calm, in_red] = [&calm, &mostly_red].map(|runs| tallies(parts, &runs.concat()));
    let outage = |run: &[usize]| {
        let (mut usually_green, mut failed) = (0, 0);
        for (test, own) in tallies(parts, run) {
            let in_others = || Tally {
                passed: in_red[&test].passed - own.passed,
                failed: in_red[&test].failed - own.failed,
            };
            let usual = in_calm.get(&test).copied().unwrap_or_else(in_others);
            let has_lasted = in_others().failed >= usual.passed + LONGEST_OUTAGE;
            if usual.passed > usual.failed && !has_lasted && own.passed + own.failed > 0 {
                usually_green += 1;
                failed += usize::from(own.failed > 0);
            }
        }
        // A few tests that fail together are no outage, whatever the others do.
        (2 * failed > usually_green && 2 * usually_green >= LEAST_TESTS).then(|| Outage {
            parts: run.to_vec(),
            usually_green,
            failed,
        })
    };
    mostly_red.iter().copied().filter_map(outage).collect()
}

/// For each part, how often its run had already run its tests. GitLab gives a job that is run again
/// the same run id.
fn repeats(parts: &[Part]) -> Vec<usize> {
    let mut seen: HashMap<(u32, Option<&str>, Option<KeyId>), usize> = HashMap::default();
    let mut repeats = Vec::with_capacity(parts.len());
    for part in parts {
        let keys = part.report.layout.0.iter().map(|slot| slot.key);
        let any_test = part.labels.run_id.as_ref().and_then(|_| keys.min());
        let times = seen.entry((part.run, part.labels.variant.as_deref(), any_test)).or_default();
        repeats.push(*times);
        *times += usize::from(any_test.is_some());
    }
    repeats
}

fn is_mostly_red(parts: &[Part], run: &[usize]) -> bool {
    let reports = || run.iter().map(|&at| &parts[at].report);
    let with = |outcome| {
        reports()
            .flat_map(|report| &report.non_passes)
            .filter(|one| one.attempts.outcome() == outcome)
            .count()
    };
    let tests = reports().map(|report| report.layout.0.len()).sum::<usize>();
    tests >= LEAST_TESTS && 2 * with(Outcome::Failed) > tests - with(Outcome::Skipped)
}

/// By test and variant. Each layout is gone through once, however many parts have it.
fn tallies<'p>(parts: &'p [Part], chosen: &[usize]) -> HashMap<(KeyId, Option<&'p str>), Tally> {
    let mut tallies: HashMap<(KeyId, Option<&str>), Tally> = HashMap::default();
    let mut layouts: HashMap<(*const Layout, Option<&str>), (&Layout, i64)> = HashMap::default();
    for part in chosen.iter().map(|&at| &parts[at]) {
        let (layout, variant) = (&part.report.layout, part.labels.variant.as_deref());
        layouts.entry((Arc::as_ptr(layout), variant)).or_insert((layout, 0)).1 += 1;
        for non_pass in &part.report.non_passes {
            let tally = tallies.entry((layout.0[non_pass.slot as usize].key, variant)).or_default();
            let outcome = non_pass.attempts.outcome();
            tally.passed -= i64::from(matches!(outcome, Outcome::Failed | Outcome::Skipped));
            tally.failed += i64::from(outcome == Outcome::Failed);
        }
    }
    for ((_, variant), (layout, times)) in layouts {
        layout
            .0
            .iter()
            .for_each(|slot| tallies.entry((slot.key, variant)).or_default().passed += times);
    }
    tallies
}
