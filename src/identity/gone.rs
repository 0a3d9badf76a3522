//! Decides whether a family that is missing from a run is really gone, or was only left out of a
//! shard or a filtered run. It is gone if the source no longer has it, or if most of the tests
//! around it either ran or were matched too.

use foldhash::{HashMap, HashSet};
use jiff::SignedDuration;

use super::families::FamilyId;
use super::run_diff::{Match, RunDiff};
use crate::history::Provenance;

/// Reports from elsewhere that begin this close together and share no test are shards.
const SHARDS_BEGIN_WITHIN: SignedDuration = SignedDuration::from_secs(60);

pub struct GoneCheck<'c, 't, 'a> {
    diff: &'c RunDiff<'t, 'a>,
    matched: HashSet<FamilyId>,
    known: HashMap<(usize, Around<'a>), Survivors>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Around<'a> {
    File(&'a str),
    Report,
    Run,
}

#[derive(Clone, Copy, Default)]
struct Survivors {
    all: usize,
    /// How many of them are in this run.
    survived: usize,
    matched: usize,
}

impl<'c, 't, 'a> GoneCheck<'c, 't, 'a> {
    /// `matched` are the vanished families that would be matched if they were gone.
    pub fn new(diff: &'c RunDiff<'t, 'a>, matched: HashSet<FamilyId>) -> Self {
        Self { diff, matched, known: HashMap::default() }
    }

    pub fn is_gone(&mut self, &Match { old, new, .. }: &Match) -> bool {
        let (families, reference) = (self.diff.families, self.diff.reference(old));
        if families.timeline.was_replaced(families.all[old].keys[0], families.all[new].keys[0]) {
            return true;
        }
        let [file, report, run] =
            [Around::File(families.all[old].name.file), Around::Report, Around::Run]
                .map(|around| self.tally(reference, around));
        // A match that is only offered is not in `matched`. Count it here, provided that some of
        // its report's tests have stayed.
        let own = usize::from(report.survived > 0 && !self.matched.contains(&old));
        let support = |tally: Survivors| tally.survived + tally.matched + own;
        let is_covered = |tally: Survivors| 2 * support(tally) > tally.all;
        // Two files that share a few common titles do not show a move, so more support is needed if
        // nothing of the report has stayed.
        let least = if report.survived > 0 { 0.5 } else { 0.6 };
        let is_shown = |tally: Survivors| {
            support(tally) as f64 >= least * tally.all as f64 && support(tally) >= 2
        };
        (is_shown(file) || is_shown(report) || (is_covered(report) && is_covered(run)))
            && (report.survived > 0 || !self.is_another_job(old, reference))
    }

    /// Whether a report that shares no test with this run is of a job that runs beside it.
    fn is_another_job(&self, old: FamilyId, report: usize) -> bool {
        let (families, timeline) = (self.diff.families, self.diff.families.timeline);
        let now = timeline.steps[self.diff.step].clone();
        let (before, later) =
            (timeline.report(report), timeline.reports_of(&families.all[old].keys));
        let runs_again = later.last().is_some_and(|&last| last >= now.end);
        now.map(|report| timeline.report(report)).all(|after| {
            let is_at_once = before.is_timed()
                && !after.is_local
                && after.time.duration_since(before.time).abs() < SHARDS_BEGIN_WITHIN;
            let is_elsewhere = before.place != after.place
                && after.source != Provenance::Recorded
                && after.commit().is_none();
            before.run.variant != after.run.variant || (is_elsewhere && (runs_again || is_at_once))
        })
    }

    fn tally(&mut self, report: usize, around: Around<'a>) -> Survivors {
        let (diff, timeline) = (self.diff, self.diff.families.timeline);
        let step = &timeline.steps[timeline.step_of(report)];
        let reports = if around == Around::Run { step.clone() } else { report..report + 1 };
        *self.known.entry((reports.start, around)).or_insert_with(|| {
            let mut tally = Survivors::default();
            for order in reports.map(|report| diff.order_in(report)) {
                let files = match around {
                    Around::File(file) => order.range(file..=file),
                    Around::Report | Around::Run => order.range::<&str, _>(..),
                };
                for &family in files.flat_map(|(_, families)| families) {
                    tally.all += 1;
                    tally.survived += usize::from(diff.survivor(family).is_some());
                    tally.matched += usize::from(self.matched.contains(&family));
                }
            }
            tally
        })
    }
}
