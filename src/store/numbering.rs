//! Which parts of a history have rows, and the rows for those that do not.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::rows::{self, RowId, Rows, to_hex};
use crate::history::{Interner, Layout, Revision, Sighting, Slot, StoredReport};
use crate::model::Position;
use crate::report::Failure;

#[derive(Default)]
pub struct Numbering {
    pub cases: HashMap<Slot, RowId>,
    pub layouts: ByAddress<Layout>,
    pub failures: ByAddress<Failure>,
    pub reports: ByAddress<StoredReport>,
    pub sightings: ByAddress<Sighting>,
    /// The highest number of any row.
    pub last: RowId,
}

/// It holds each value, so that no other can get its address.
pub struct ByAddress<T>(HashMap<usize, (Arc<T>, RowId)>);

/// Rows that nothing refers to any more, by table.
pub type Unused = [(&'static str, Vec<RowId>); 5];

impl Numbering {
    /// The rows that `sightings` need beyond those that are numbered already.
    pub fn new_rows<'a>(
        &mut self,
        sightings: impl Iterator<Item = &'a Arc<Sighting>>,
        interner: &Interner,
    ) -> Rows<Arc<Failure>> {
        let mut rows = Rows::default();
        for sighting in sightings {
            if self.sightings.get(sighting).is_none() {
                let row =
                    sighting_row(sighting, self.report(&sighting.report, interner, &mut rows));
                let id = self.next();
                self.sightings.insert(sighting, id);
                rows.sightings.push((id, row));
            }
        }
        rows
    }

    /// Drops the numbers of all that none of `sightings` needs.
    pub fn sweep<'a>(&mut self, sightings: impl Iterator<Item = &'a Arc<Sighting>>) -> Unused {
        let unused_sightings = self.sightings.keep_only(sightings);
        let [mut reports, mut failures, mut layouts, mut cases] = Default::default();
        if !unused_sightings.is_empty() {
            reports =
                self.reports.keep_only(self.sightings.values().map(|sighting| &sighting.report));
            failures =
                self.failures.keep_only(self.reports.values().flat_map(|report| report.failures()));
            layouts = self.layouts.keep_only(self.reports.values().map(|report| &report.layout));
        }
        if !Vec::is_empty(&layouts) {
            let used: HashSet<&Slot> = self.layouts.values().flat_map(|layout| &layout.0).collect();
            cases =
                self.cases.extract_if(|slot, _| !used.contains(slot)).map(|(_, id)| id).collect();
        }
        [
            ("sightings", unused_sightings),
            ("reports", reports),
            ("failures", failures),
            ("layouts", layouts),
            ("cases", cases),
        ]
    }

    fn next(&mut self) -> RowId {
        self.last = self.last.wrapping_add(1);
        self.last
    }

    fn report(
        &mut self,
        report: &Arc<StoredReport>,
        interner: &Interner,
        rows: &mut Rows<Arc<Failure>>,
    ) -> RowId {
        if let Some(id) = self.reports.get(report) {
            return id;
        }
        let layout = self.layout(&report.layout, interner, rows);
        let mut failure = |failure| self.failure(failure, rows);
        let at = |at: Position| [at.line, at.column];
        let non_passes = report.non_passes.iter().map(|non_pass| {
            let attempts = non_pass
                .attempts
                .iter()
                .map(|one| (one.status, one.failure.as_ref().map(&mut failure)));
            (
                non_pass.slot,
                at(non_pass.at),
                attempts.collect(),
                non_pass.attempts.is_incomplete_retry(),
            )
        });
        let row = rows::Report {
            hash: to_hex(report.hash.0),
            started: report.started.map(|time| time.to_string()),
            layout,
            non_passes: non_passes.collect(),
            suite_errors: report
                .suite_errors
                .iter()
                .map(|error| (error.suite.clone(), at(error.at), failure(&error.failure)))
                .collect(),
        };
        let id = self.next();
        self.reports.insert(report, id);
        rows.reports.push((id, row));
        id
    }

    fn layout(
        &mut self,
        layout: &Arc<Layout>,
        interner: &Interner,
        rows: &mut Rows<Arc<Failure>>,
    ) -> RowId {
        if let Some(id) = self.layouts.get(layout) {
            return id;
        }
        let case = |&slot: &Slot| {
            self.cases.get(&slot).copied().unwrap_or_else(|| {
                let id = self.next();
                self.cases.insert(slot, id);
                rows.cases.push((id, case_row(slot, interner)));
                id
            })
        };
        let cases = layout.0.iter().map(case).collect();
        let id = self.next();
        self.layouts.insert(layout, id);
        rows.layouts.push((id, cases));
        id
    }

    fn failure(&mut self, failure: &Arc<Failure>, rows: &mut Rows<Arc<Failure>>) -> RowId {
        self.failures.get(failure).unwrap_or_else(|| {
            let id = self.next();
            self.failures.insert(failure, id);
            rows.failures.push((id, failure.clone()));
            id
        })
    }
}

fn case_row(slot: Slot, interner: &Interner) -> rows::Case {
    let (key, particulars) = (interner.key_of(slot).clone(), interner.particulars(slot).clone());
    rows::Case {
        suite: key.suite,
        classname: key.classname,
        name: key.name,
        variant: particulars.variant,
        file: particulars.file,
        line: particulars.line,
        has_duplicate_name: particulars.has_duplicate_name,
    }
}

pub fn failure_row(failure: &Failure, keeps_signature: bool) -> rows::Failure {
    rows::Failure {
        kind: failure.kind.clone(),
        message: failure.message.clone(),
        text: failure.text().into_owned(),
        further: failure
            .further
            .iter()
            .map(|further| failure_row(further, keeps_signature))
            .collect(),
        signature: keeps_signature.then(|| (*failure.signature).clone()),
    }
}

fn sighting_row(sighting: &Sighting, report: RowId) -> rows::Sighting {
    let Sighting { source, place, package, time, seen, revision, labels, .. } = sighting.clone();
    let code = match revision {
        Revision::Unknown => None,
        Revision::Commit(commit) => Some(rows::Revision::Commit(commit)),
        Revision::TreeState(tree_state) => Some(rows::Revision::Tree(to_hex(tree_state.0))),
        Revision::IfRewritten(tree_state) => {
            Some(rows::Revision::TreeIfRewritten(to_hex(tree_state.0)))
        }
    };
    rows::Sighting {
        report,
        source,
        path: place.file,
        member: place.member,
        package,
        time,
        seen,
        code,
        labels,
    }
}

impl<T> ByAddress<T> {
    pub fn insert(&mut self, value: &Arc<T>, id: RowId) {
        self.0.insert(Arc::as_ptr(value).addr(), (value.clone(), id));
    }

    fn get(&self, value: &Arc<T>) -> Option<RowId> {
        self.0.get(&Arc::as_ptr(value).addr()).map(|&(_, id)| id)
    }

    fn values(&self) -> impl Iterator<Item = &Arc<T>> {
        self.0.values().map(|(value, _)| value)
    }

    /// Gives the numbers of the others.
    fn keep_only<'a>(&mut self, used: impl Iterator<Item = &'a Arc<T>>) -> Vec<RowId>
    where
        T: 'a,
    {
        let used: HashSet<usize> = used.map(|value| Arc::as_ptr(value).addr()).collect();
        self.0.extract_if(|address, _| !used.contains(address)).map(|(_, (_, id))| id).collect()
    }
}

impl<T> Default for ByAddress<T> {
    fn default() -> Self {
        Self(HashMap::default())
    }
}
