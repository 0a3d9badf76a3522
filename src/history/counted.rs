//! Which reports count, and in which order.

use std::sync::Arc;

use foldhash::{HashMap, HashMapExt};
use jiff::{SignedDuration, Timestamp};

use super::facts::History;
use super::stored::{ContentHash, NonPass, Place, Provenance, Purpose, StoredReport};
use crate::model::{BranchKind, Trunk};

/// Files that are copied or unpacked together get modification times this close together, in no
/// meaningful order.
const FILE_TIME_BLUR: SignedDuration = SignedDuration::from_secs(1);

/// Tells what is on disk now at the places where reports were found.
pub trait Disk {
    fn holds(&self, place: &Place) -> Option<ContentHash>;

    /// Whether a file cannot be read at the moment, for example because its runner is still writing
    /// it. Its earlier reports still count.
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
    /// The run that `grouping` put it in. `identity` may split a group into several runs, if the
    /// source shows an edit between its reports.
    pub group: u32,
    /// Its position in the natural order of places.
    pub(super) rank: u32,
    pub is_local: bool,
    pub branch_kind: BranchKind,
    /// Whether the file on disk still has this content, so that line numbers in it are valid.
    pub is_current: bool,
    /// Whether it was recorded or imported, and began within a day of the latest run.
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

    /// The commit whose exact code it ran. A local run has none, since its files may have been
    /// edited.
    pub fn commit(&self) -> Option<&str> {
        self.run.commit.as_deref().filter(|_| self.run.tree.is_none())
    }

    /// Whether it ran the code that the team shares: the trunk or the merge queue. A report that is
    /// not local and names no branch is assumed to have done so.
    pub fn is_of_trunk(&self) -> bool {
        !self.is_local && self.branch_kind != BranchKind::Other
    }

    pub fn is_in_merge_queue(&self) -> bool {
        self.branch_kind == BranchKind::MergeQueue
    }

    /// Whether some of the reports are from CI, but none of those ran on the trunk.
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

/// Returns the reports that count, oldest first, and a map from each place that holds a copy to the
/// place of the original.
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
        // The runs of a deleted report stop counting, unless local runs have written to its path at
        // least twice. A deletion there is a clean build, such as `mvn clean`, and must not erase
        // the history.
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

/// Sorts by time. Reports whose times cannot be told apart are sorted by when they were recorded,
/// and then by natural path order.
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

/// Removes the copies of each report, and returns the places of copies with the places of their
/// originals. Two reports without a timestamp may be different runs with equal bytes, so such a
/// report is a copy only of one that was recorded or exported from the same path.
fn join_copies(reports: &mut Vec<CountedReport>) -> HashMap<Place, Place> {
    // A recorded report has the most metadata, so it goes first and becomes the original.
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
