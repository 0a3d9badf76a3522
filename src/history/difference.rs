//! How one list of counted reports differs from an earlier one, and which keys that touches.

use std::sync::Arc;

use foldhash::HashMap;
use roaring::{MultiOps, RoaringBitmap};

use super::counted::CountedReport;

pub struct Difference {
    /// The indexes of the new reports.
    pub added: Vec<usize>,
    /// Whether all the earlier reports still count, in the same order and the same runs.
    pub only_adds: bool,
    /// The keys whose runs have changed.
    pub keys: RoaringBitmap,
}

impl Difference {
    pub(super) fn between(before: &[CountedReport], now: &[CountedReport]) -> Self {
        let known: HashMap<_, usize> = before.iter().map(|report| report.id).zip(0..).collect();
        let (mut added, mut touched) = (Vec::new(), Vec::<&CountedReport>::new());
        let (mut is_kept, mut kept_now) = (vec![false; before.len()], Vec::new());
        for (at, report) in now.iter().enumerate() {
            match known.get(&report.id).filter(|&&old| has_same_facts(&before[old], report)) {
                Some(&old) => {
                    is_kept[old] = true;
                    kept_now.push(report);
                    touched.extend((flags(&before[old]) != flags(report)).then_some(report));
                }
                None => added.push(at),
            }
        }
        let kept = |wanted| before.iter().zip(&is_kept).filter(move |(_, kept)| **kept == wanted);
        let kept_before: Vec<&CountedReport> = kept(true).map(|(report, _)| report).collect();
        touched.extend(kept(false).map(|(report, _)| report));
        touched.extend(added.iter().map(|&at| &now[at]));

        // If reports have changed their order or their run, every run from the first such report to
        // the last counts as touched.
        let position = |all: &[&CountedReport], at: usize| {
            (all[at].id, all[at].run_number == all[at.saturating_sub(1)].run_number)
        };
        let differs = |&at: &usize| position(&kept_before, at) != position(&kept_now, at);
        let moved = (0..kept_now.len()).find(differs).zip((0..kept_now.len()).rfind(differs));
        if let Some((first, last)) = moved {
            for all in [&kept_before, &kept_now] {
                let runs = all[first.saturating_sub(1)].run_number..=all[last].run_number;
                touched.extend(all.iter().filter(|report| runs.contains(&report.run_number)));
            }
        }
        let sets: HashMap<_, _> = touched.iter().map(|one| (Arc::as_ptr(&one.set), one)).collect();
        let keys = sets.into_values().map(|report| &report.set.keys).union();
        Self { added, only_adds: moved.is_none() && kept_before.len() == before.len(), keys }
    }
}

/// A report can inherit its place, package and revision from a copy, so these may change although
/// its id does not.
fn has_same_facts(a: &CountedReport, b: &CountedReport) -> bool {
    (Arc::ptr_eq(&a.stored, &b.stored) && a.is_local == b.is_local)
        || (Arc::ptr_eq(&a.set, &b.set)
            && (&a.place, &a.package, &a.run, a.is_local)
                == (&b.place, &b.package, &b.run, b.is_local))
}

fn flags(report: &CountedReport) -> impl PartialEq {
    (report.is_current, report.is_recent, report.is_outage, report.branch_kind)
}
