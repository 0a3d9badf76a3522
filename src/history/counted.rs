//! Which reports count, and in which order.

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use jiff::{SignedDuration, Timestamp};

use super::facts::History;
use super::stored::{ContentHash, NonPass, Place, Provenance, Purpose, StoredReport};
use crate::model::{BranchKind, Trunk};

/// Files that are copied or unpacked together get times this close, in no meaningful order.
const FILE_TIME_BLUR: SignedDuration = SignedDuration::from_secs(1);

/// What the places of reports hold now.
pub trait Disk {
    fn holds(&self, place: &Place) -> Option<ContentHash>;

    /// Whether a file cannot be read, as while its runner is at work. Its evidence stands.
    fn is_unreadable(&self, file: &str) -> bool;

    /// Whether a file is there, but not where the settings say that reports are.
    fn is_left_out(&self, file: &str) -> bool;
}

/// A report that counts as evidence, with its position among the others.
#[derive(Clone)]
pub struct CountedReport {
    pub stored: Arc<StoredReport>,
    /// When its run began.
    pub time: Timestamp,
    /// Its run's number in the order of all runs.
    pub run_number: u32,
    /// The same, before the source has shown that some reports which seem one run are two.
    pub group: u32,
    /// Its position in the natural order of places.
    pub(super) rank: u32,
    pub is_local: bool,
    pub branch_kind: BranchKind,
    /// Whether its place holds it still, so that positions in it are good.
    pub is_current: bool,
    /// Whether it needs no file, and began within a day of the latest run.
    pub is_recent: bool,
    pub is_outage: bool,
}

/// Which code a run ran.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Revision<'a> {
    Unknown,
    Commit(&'a str),
    /// The hash of the working tree, for a local run.
    Tree(u128),
}

impl CountedReport {
    pub fn revision(&self) -> Revision<'_> {
        match (&self.run.tree, &self.run.commit) {
            (Some(tree), _) if self.is_local => Revision::Tree(tree.hash),
            (None, Some(commit)) => Revision::Commit(commit),
            _ => Revision::Unknown,
        }
    }

    /// The commit that it ran exactly. A local run has none, since its files may have been edited.
    pub fn commit(&self) -> Option<&str> {
        self.run.commit.as_deref().filter(|_| self.run.tree.is_none())
    }

    /// Whether it tells how the code is that the team shares. With no branch known, it may.
    pub fn is_of_trunk(&self) -> bool {
        !self.is_local && self.branch_kind != BranchKind::Other
    }

    pub fn is_in_merge_queue(&self) -> bool {
        self.branch_kind == BranchKind::MergeQueue
    }

    /// Whether some of them are from CI, and none of those is of the trunk.
    pub fn lack_trunk<'a>(reports: impl Iterator<Item = &'a Self>) -> bool {
        let mut from_ci = reports.filter(|report| !report.is_local).peekable();
        from_ci.peek().is_some() && !from_ci.any(Self::is_of_trunk)
    }
}

impl std::ops::Deref for CountedReport {
    type Target = StoredReport;

    fn deref(&self) -> &StoredReport {
        &self.stored
    }
}

/// Oldest first, and each place that holds a copy with the place that counts for it.
pub(super) fn counted(
    history: &History,
    disk: &dyn Disk,
    trunk: &Trunk,
) -> (Vec<CountedReport>, HashMap<Place, Place>) {
    let mut reports: Vec<CountedReport> = Vec::with_capacity(history.by_place.len());
    for (rank, (place, known)) in (0..).zip(&history.by_place) {
        let known = || known.iter().filter(|one| one.run.purpose == Purpose::Ordinary);
        let files = || known().filter(|one| one.source == Provenance::File);
        let is_rewritten = files().nth(1).is_some();
        let count = |stored: &Arc<StoredReport>| CountedReport {
            stored: stored.clone(),
            time: stored.run.started,
            run_number: 0,
            group: 0,
            rank,
            is_local: stored.run.tree.is_some_and(|tree| is_rewritten || !tree.is_tentative),
            branch_kind: BranchKind::Unknown,
            is_current: false,
            is_recent: false,
            is_outage: false,
        };
        reports.extend(known().filter(|one| one.source != Provenance::File).map(count));

        let start = reports.len();
        for file in files() {
            let is_ours = reports.len() > start;
            reports.pop_if(|before| is_ours && only_adds_to(before, file));
            reports.push(count(file));
        }
        let (held, own) = (disk.holds(place), &mut reports[start..]);
        if let Some(current) = own.iter_mut().rfind(|one| Some(one.hash) == held) {
            current.is_current = true;
        }
        // Where local runs have replaced one another, a deleted file only means a clean build.
        let is_a_runners_own =
            || own.iter().filter(|one| one.is_local).count() > 1 && !disk.is_left_out(&place.file);
        if !(held.is_some() || disk.is_unreadable(&place.file) || is_a_runners_own()) {
            reports.truncate(start);
        }
    }
    put_in_order(&mut reports);
    let copies = join_copies(&mut reports);
    for report in &mut reports {
        report.branch_kind = trunk.kind_of(report.run.branch.as_deref());
    }
    (reports, copies)
}

/// Whether `later` only adds to `earlier`, as when a runner rewrites its report while it runs. An
/// equal timestamp alone does not show that: two short runs can begin in the same second.
fn only_adds_to(earlier: &StoredReport, later: &StoredReport) -> bool {
    fn failures(one: Option<&NonPass>) -> Vec<Option<&str>> {
        let attempts = one.into_iter().flat_map(|one| one.attempts.iter());
        let failed = attempts.filter(|attempt| attempt.status.is_failure());
        failed.map(|attempt| Some(&*attempt.failure.as_ref()?.id)).collect()
    }
    let keeps_its_failures =
        |one: &NonPass| failures(later.non_pass(one.case)).starts_with(&failures(Some(one)));
    let had_passed = |one: &NonPass| {
        earlier.set.cases.contains(one.case) && earlier.non_pass(one.case).is_none()
    };
    earlier.is_timed()
        && earlier.timestamp == later.timestamp
        && earlier.set.cases.is_subset(&later.set.cases)
        && earlier.non_passes.iter().all(keeps_its_failures)
        && !later.non_passes.iter().any(had_passed)
}

/// By time. Where times cannot tell: by the order of recording, then by natural path order.
fn put_in_order(reports: &mut [CountedReport]) {
    reports.sort_by_key(|report| report.time);
    let is_blurred = |a: &CountedReport, b: &CountedReport| {
        let by_file = || !a.is_timed() && !b.is_timed();
        a.time == b.time || (b.time.duration_since(a.time) <= FILE_TIME_BLUR && by_file())
    };
    for tied in reports.chunk_by_mut(is_blurred) {
        tied.sort_by_cached_key(|one| {
            ((one.source == Provenance::Recorded).then_some(one.seen), one.rank, one.seen)
        });
    }
}

/// A report without a time has a copy only in the file that it was recorded or exported from.
fn join_copies(reports: &mut Vec<CountedReport>) -> HashMap<Place, Place> {
    // What was recorded knows most, so it comes first and the others join it.
    let mut order: Vec<usize> = (0..reports.len()).collect();
    order.sort_by_cached_key(|&at| {
        let report = &reports[at];
        (report.source, (report.source != Provenance::File).then_some(report.seen))
    });
    let mut originals = HashMap::with_capacity(reports.len());
    let (mut is_copy, mut copies) = (vec![false; reports.len()], HashMap::new());
    for at in order {
        let report = &reports[at];
        let first = originals.entry((report.hash, (!report.is_timed()).then_some(report.rank)));
        let first = first.or_insert(at);
        if *first == at || !(report.is_timed() || reports[*first].source < report.source) {
            *first = at;
            continue;
        }
        let (copy, original) = (report.clone(), &mut reports[*first]);
        is_copy[at] = true;
        if original.revision() == Revision::Unknown && copy.revision() != Revision::Unknown {
            let run = &mut Arc::make_mut(&mut original.stored).origin.run;
            (run.tree, run.commit) = (copy.run.tree, copy.run.commit.clone());
            run.branch = run.branch.take().or_else(|| copy.run.branch.clone());
            original.is_local = copy.is_local;
        }
        if original.package.is_empty() && !copy.package.is_empty() {
            Arc::make_mut(&mut original.stored).origin.package = copy.package.clone();
        }
        if copy.is_current && original.is_current {
            copies.insert(copy.place.clone(), original.place.clone());
        } else if copy.is_current {
            Arc::make_mut(&mut original.stored).origin.place = copy.place.clone();
            (original.rank, original.is_current) = (copy.rank, true);
        }
    }
    if is_copy.contains(&true) {
        let mut is_copy = is_copy.into_iter();
        reports.retain(|_| is_copy.next() == Some(false));
        put_in_order(reports);
    }
    copies
}
