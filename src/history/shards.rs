//! Finds the shards of a run in which most tests failed, and tells a bad change from bad luck.

use super::catalog::KeyId;
use super::counted::CountedReport;
use super::stored::{Place, Provenance};
use crate::report::Outcome;
use crate::runners::is_report_of_one_class;

/// Fewer tests than this may well fail together for a reason of their own.
pub const LEAST_TESTS: usize = 20;

/// Whether most tests failed in the reports whose indexes are `run`, and there are enough to tell.
pub fn is_mostly_red(reports: &[CountedReport], run: &[usize]) -> bool {
    let with = |outcome| {
        let non_passes = run.iter().flat_map(|&at| &*reports[at].non_passes);
        non_passes.filter(|one| one.attempts.outcome() == outcome).count()
    };
    let tests: usize = run.iter().map(|&at| reports[at].set.size()).sum();
    tests >= LEAST_TESTS && 2 * with(Outcome::Failed) + with(Outcome::Skipped) > tests
}

/// The parts of a run in which most tests failed. A shard is the reports of one job or folder, or
/// else a single report, unless that is one of those that JVM runners write for each class.
pub fn red_shards(reports: &[CountedReport], run: &[usize]) -> Vec<Vec<usize>> {
    let failures: usize = run.iter().map(|&at| reports[at].non_passes.len()).sum();
    if run.len() == 1 || 2 * failures <= LEAST_TESTS {
        return Vec::new();
    }
    let path = |at: usize| {
        let Place { file, member } = &reports[at].place;
        let inner = member.as_deref().unwrap_or(file);
        (member.as_ref().map(|_| file), inner.rsplit_once('/').unwrap_or(("", inner)))
    };
    let job = |&at: &usize| {
        let (report, (archive, (folder, _))) = (&reports[at], path(at));
        // The reports that one job has recorded were all seen at one moment.
        let recorded = (report.source == Provenance::Recorded).then_some(report.seen);
        (recorded, &report.run.job, &report.run.host, archive, folder)
    };
    let mut run = run.to_vec();
    run.sort_by_key(job);
    let mut shards = Vec::new();
    for own in run.chunk_by(|a, b| job(a) == job(b)) {
        let is_red = |shard: &&[usize]| {
            let is_one_class = matches!(**shard, [only] if is_report_of_one_class(path(only).1.1));
            !is_one_class && is_mostly_red(reports, shard)
        };
        match is_red(&own) {
            true => shards.push(own.to_vec()),
            false => shards.extend(own.chunks(1).filter(is_red).map(<[_]>::to_vec)),
        }
    }
    shards
}

/// Whether a bad change explains a red shard better than an outage does. It does if the shard never
/// passed on the same code, and one of these holds: it ran locally, it failed three times on that
/// code, or it was also red on the commit before or after.
///
/// `own` is one of the shard's reports, and `witness` is a usually green test that failed in it.
pub fn is_regression(own: &CountedReport, witness: KeyId, reports: &[CountedReport]) -> bool {
    let has_witness =
        |one: &&CountedReport| one.run.variant == own.run.variant && one.set.keys.contains(witness);
    let has_failed = |one: &CountedReport| {
        let mut failed = one.non_passes.iter().filter(|it| it.key == witness);
        failed.any(|it| it.attempts.outcome() == Outcome::Failed)
    };
    let (same_code, others): (Vec<_>, Vec<_>) =
        reports.iter().filter(has_witness).partition(|one| one.revision() == own.revision());
    if same_code.iter().any(|one| !has_failed(one)) {
        return false;
    }
    let on_branch =
        others.into_iter().filter(|one| !one.is_local && one.run.branch == own.run.branch);
    let (before, after): (Vec<_>, Vec<_>) = on_branch.partition(|one| one.group < own.group);
    own.is_local
        || same_code.len() >= 3
        || before.last().into_iter().chain(after.first()).any(|one| has_failed(one))
}
