//! Groups reports into runs. One run often writes a report for each class, shard or variant.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};
use roaring::RoaringBitmap;

use super::counted::CountedReport;
use super::stored::{Provenance, Run};
use crate::runners;

/// The reports of one run begin within this time of each other.
const LONGEST_RUN: SignedDuration = SignedDuration::from_mins(30);

/// What the reports of one run have in common, beside their commit.
#[derive(PartialEq, Eq, Hash)]
enum RunKey<'a> {
    CiRun(&'a str),
    /// A local run that flakesight started at that time.
    Started(Timestamp),
    /// A folder, or an archive and a folder in it, with a branch, a variant and a job.
    Folder(&'a str, Option<&'a str>, [Option<&'a str>; 3]),
}

/// The latest run with a given [`RunKey`], which further reports may join.
#[derive(Default)]
struct OpenRun {
    first: usize,
    keys: RoaringBitmap,
    places: HashSet<u32>,
}

/// Numbers the runs by their first reports, and brings each run's reports together.
pub(super) fn group(reports: &mut [CountedReport]) {
    let mut open: HashMap<(RunKey, Option<&str>), OpenRun> = HashMap::default();
    let mut firsts = Vec::with_capacity(reports.len());
    for (at, report) in reports.iter().enumerate() {
        let run = open.entry((run_key(report), report.commit()));
        let run = run.or_insert_with(|| OpenRun { first: at, ..OpenRun::default() });
        if matches!(run_key(report), RunKey::Folder(..)) {
            // Shards that are recorded on several machines may well have one path.
            let is_overwritten =
                report.source != Provenance::Recorded && run.places.contains(&report.rank);
            if is_overwritten
                || report.time.duration_since(reports[run.first].time) > LONGEST_RUN
                || !run.keys.is_disjoint(&report.set.keys)
            {
                *run = OpenRun { first: at, ..OpenRun::default() };
            }
            run.keys |= &report.set.keys;
            run.places.insert(report.rank);
        }
        firsts.push(run.first as u32);
    }
    reports.iter_mut().zip(firsts).for_each(|(report, first)| report.group = first);
    reports.sort_by_key(|report| report.group);
}

/// A JVM runner's report says only when its class began, although the code was compiled before the
/// first class. If the working tree changed after the run's first report, it is unknown which code
/// a later report ran. That report gets a unique revision, so that it is compared with no other.
pub(super) fn mark_edits_during_runs(reports: &mut [CountedReport]) {
    let is_of_a_class = |it: &&mut CountedReport| {
        it.run.tree.is_some() && runners::is_report_of_one_class(&it.place.file)
    };
    for run in reports.chunk_by_mut(|a, b| a.group == b.group).filter(|run| run.len() > 1) {
        let mut classes: Vec<&mut CountedReport> = run.iter_mut().filter(is_of_a_class).collect();
        let hash = |report: &CountedReport| report.run.tree.map(|tree| tree.hash);
        let first = classes.iter().min_by_key(|report| report.time).and_then(|it| hash(it));
        for report in classes.iter_mut().filter(|report| hash(report) != first) {
            let origin = &mut Arc::make_mut(&mut report.stored).origin;
            let unique = origin.hash.0 ^ origin.seen.as_nanosecond() as u128;
            origin.run.tree.iter_mut().for_each(|tree| tree.hash ^= unique);
        }
    }
}

fn run_key(report: &CountedReport) -> RunKey<'_> {
    fn folder(path: &str) -> &str {
        path.rsplit_once('/').map_or("", |(folder, _)| folder)
    }
    let Run { ci_id, branch, variant, job, .. } = &report.run;
    let labels = [branch, variant, job].map(Option::as_deref);
    match (ci_id, &report.place.member) {
        (Some(id), _) => RunKey::CiRun(id),
        (None, _) if report.run.was_started() && report.is_local => {
            RunKey::Started(report.run.started)
        }
        (None, Some(member)) => RunKey::Folder(&report.place.file, Some(folder(member)), labels),
        (None, None) => RunKey::Folder(folder(&report.place.file), None, labels),
    }
}
