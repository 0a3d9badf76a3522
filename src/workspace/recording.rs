//! Changes to the stored history that a person or a CI job asks for.

use std::fmt::Display;
use std::sync::Arc;

use foldhash::HashSet;
use jiff::Timestamp;

use super::origin;
use super::reading::read_in_order;
use super::scanner::{Scanner, lock};
use crate::disk::{FoundReport, Packages};
use crate::history::{
    Diagnosis, ForgottenTest, Origin, Place, Provenance, Run, StoredReport, TestName,
};
use crate::model::{SETTINGS_FILE, STORE_PATH};
use crate::report::Refusal;
use crate::store::{Exported, Import, Ingested, Route, Store};

/// Counts what became of the reports that were to be added. Each report is in exactly one count.
#[derive(Default)]
pub struct Added {
    pub new: usize,
    pub known: usize,
    pub forgotten: usize,
    /// The reports that were so old that they were pruned at once.
    pub too_old: usize,
}

/// For each report that was read: the index of its file, its place, and the reason if it was
/// refused.
pub type ReadReports = Vec<(usize, Place, Option<Refusal>)>;

/// The errors of these methods are whole messages, with a file, the cause and what to do.
impl Scanner {
    /// Stores the reports in `files`, with the commit, branch and other labels in `run`.
    pub fn record(
        &mut self,
        files: &[FoundReport],
        run: &Run,
    ) -> Result<(Added, ReadReports), String> {
        let (root, mut read) = (self.root.clone(), Vec::new());
        let added = self.add(|store| {
            let (seen, mut packages, mut all) =
                (Timestamp::now(), Packages::new(&root), Vec::new());
            read.clear();
            read_in_order(&root, files, 0, |index, place, content| {
                read.push((index, place.clone(), content.as_ref().err().cloned()));
                let ((report, hash), stamp) = content.ok().zip(files[index].stamp.as_ref().ok())?;
                let file =
                    origin::of_file((&report, hash), place, packages.of(&files[index].path), stamp);
                let Run { started, ended, host, runner, .. } = file.run.clone();
                let run = Run { started, ended, host, runner, ..run.clone() };
                let origin = Origin { source: Provenance::Recorded, seen, run, ..file };
                all.extend(store.write(|writer, _| writer.ingest(&report, &origin, Route::Record)));
                Some(report)
            });
            all
        })?;
        Ok((added, read))
    }

    /// Stores exported runs, reading one export at a time. `imports` is called again if the store
    /// turns out to be damaged.
    pub fn import<I: Iterator<Item = Import>>(
        &mut self,
        imports: impl Fn() -> I,
    ) -> Result<Added, String> {
        self.add(|store| {
            let ingest = |one: Import| store.write(|writer, _| one.ingest(writer, Route::Import));
            imports().filter_map(ingest).flatten().collect()
        })
    }

    /// Stores reports before reading the history, so that an open editor gets them soon. It then
    /// scans, which fingerprints their tests and shows which reports survive pruning.
    pub(super) fn add(
        &mut self,
        mut ingest: impl FnMut(&mut Store) -> Vec<Ingested>,
    ) -> Result<Added, String> {
        let mut all = self.change(&mut ingest)?;
        if all.is_empty() {
            return Ok(Added::default());
        }
        let notice = lock(&self.scan.store).notice.clone();
        self.scan_all();
        // If the scan found the store damaged and moved it aside, the new reports went with it, and
        // must be stored again.
        if lock(&self.scan.store).notice != notice {
            all = self.change(&mut ingest)?;
            self.scan_all();
        }
        let kept: HashSet<_> =
            lock(&self.scan.store).history.reports().map(|one| one.hash).collect();
        let mut added = Added::default();
        for ingested in all {
            *match ingested {
                Ingested::New(hash) if kept.contains(&hash) => &mut added.new,
                Ingested::New(_) => &mut added.too_old,
                Ingested::Known => &mut added.known,
                Ingested::Forgotten => &mut added.forgotten,
            } += 1;
        }
        Ok(added)
    }

    /// Forgets the evidence of `tests`, up to the latest run that the last scan has seen.
    pub fn forget_tests(&mut self, tests: &[TestName], for_team: bool) -> Result<(), String> {
        self.change(|store| {
            // The cut-off is never in the future. Otherwise a run from a machine with a fast clock
            // would hide the runs that are still to come.
            let seen = store.history.reports().map(|report| report.seen);
            let seen = seen.chain(store.history.diagnoses().iter().map(Diagnosis::latest_change));
            let now = Timestamp::now();
            let Some(until) = seen.max().map(|latest| latest.min(now)) else { return };
            let forgotten = |TestName { key, package }: &TestName| ForgottenTest {
                key: key.clone(),
                package: package.clone().unwrap_or_else(Arc::default),
                until,
            };
            store.write(|writer, _| {
                writer.correct_future_times(now)?;
                tests.iter().try_for_each(|test| writer.drop_diagnosis(test))?;
                let forgotten = Vec::from_iter(tests.iter().map(forgotten));
                if for_team {
                    writer.forget_tests_for_team(&forgotten)?;
                }
                writer.forget_tests(&forgotten)
            });
        })
    }

    /// Forgets the reports that have one of `names`, or all reports if that is `None`. It returns
    /// how many there were.
    pub fn forget_runs(&mut self, names: Option<&[&str]>, for_team: bool) -> Result<usize, String> {
        let names = names.map(|names| names.iter().flat_map(|one| StoredReport::names_in(one)));
        let is_chosen = |report: &StoredReport| {
            names.clone().is_none_or(|mut names| {
                names.any(|name| report.names().iter().any(|own| own == name))
            })
        };
        self.change(|store| {
            store.catch_up();
            if store.history.is_empty() {
                return 0;
            }
            let forget = store.write(|writer, history| {
                if names.is_none() {
                    writer.drop_forgotten_tests()?;
                    writer.drop_all_diagnoses()?;
                }
                let forgotten = writer.forget_reports(history.reports(), is_chosen)?;
                if for_team {
                    writer.forget_reports_for_team(&forgotten)?;
                }
                Ok(forgotten.len())
            });
            forget.unwrap_or_default()
        })
    }

    /// Exports the runs that count as evidence, or only those with the id `run`.
    pub fn export(&mut self, run: Option<&str>) -> Result<Exported, String> {
        let mut store = lock(&self.scan.store);
        let is_chosen = |report: &StoredReport| run.is_none_or(|id| report.run.is_part_of(id));
        let text = store.export(&self.scan.runs, &is_chosen);
        store.close();
        text.map_err(|fault| self.store_message(fault))
    }

    /// Stores which runs the register now cites, for a command that has just edited it.
    pub fn note_register(&mut self) {
        self.scan(Vec::new(), &|_, _| {});
        self.close();
    }

    /// A warning for the user if the store has a problem, such as that it was damaged and has been
    /// moved aside.
    pub fn notice(&self) -> Option<String> {
        lock(&self.scan.store).problem().map(|problem| self.store_message(problem))
    }

    /// Puts the store's path before a message about it.
    pub(super) fn store_message(&self, message: impl Display) -> String {
        format!("{}: {message}", self.root.join(STORE_PATH).display())
    }

    pub(super) fn scan_all(&mut self) {
        self.scan(vec![self.root.path().to_owned()], &|_, _| {});
        self.close();
    }

    /// Applies `change` to the store, and returns once it is on disk. `change` is called a second
    /// time if the store turns out to be damaged.
    pub(super) fn change<T>(
        &mut self,
        mut change: impl FnMut(&mut Store) -> T,
    ) -> Result<T, String> {
        let store = self.read_inputs();
        if !self.scan.inputs.settings.history {
            let is_given = self.options.user_settings.contains_key("history");
            let origin = if is_given { "--settings" } else { SETTINGS_FILE };
            return Err(format!(
                "{origin}: history is false, so nothing is stored; remove that setting"
            ));
        }
        self.has_written = true;
        let store = &mut *lock(&store);
        let mut result = change(store);
        let mut stored = store.commit();
        // A failed commit without a fault means that a damaged store has been replaced by a new
        // one, so the change is made again.
        if stored.is_err() && store.fault.is_none() {
            result = change(store);
            stored = store.commit();
        }
        store.close();
        match stored.err().or(store.fault.clone()) {
            Some(fault) => Err(self.store_message(fault)),
            None => Ok(result),
        }
    }
}
