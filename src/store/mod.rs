//! Keeps a workspace's history in SQLite, where several processes share it, and in exports.
//!
//! Every fact takes the same way: it is written to the store, and then read back as a change that
//! the [`History`] applies, no matter which process wrote it. Where the file cannot or must not be
//! written, a private copy in memory takes its place, so that way is still the only one.

mod changes;
mod database;
mod diagnoses;
mod export;
mod failures;
mod fault;
mod folder;
mod import;
mod ingest;
mod lock;
mod migration;
mod outlines;
mod removal;
mod rows;
mod sql;
pub mod team;
mod timings;
mod writer;

#[cfg_attr(fuzzing, allow(dead_code, reason = "the fuzz targets use only a part of it"))]
#[cfg(any(fuzzing, test))]
pub mod testing;

use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rusqlite::Connection;

pub use export::Exported;
pub use fault::Fault;
pub use import::Import;
pub use ingest::{Ingested, Route};
pub use outlines::{OutlineCache, PackedOutline};
pub use writer::Writer;

use crate::history::{
    CaseId, Change, ContentHash, History, Place, Runs, StoredReport, TestRun, Timings,
};
use crate::model::{FilePath, STORE_FILE, STORE_FOLDER};
use crate::report::{FailureText, Signature};
use changes::Checkpoint;
use lock::Lock;
use sql::Statements;
use writer::Write;

/// A workspace's stored history. The file is opened and locked when it is first needed, and stays
/// locked until [`Store::close`].
#[derive(Default)]
pub struct Store {
    folder: PathBuf,
    pub access: Access,
    /// The open database. If `lock` is `None`, it is a private copy in memory, which `close` leaves
    /// open.
    db: Option<Connection>,
    lock: Option<Lock>,
    /// The file's modification time when the private copy was made. It shows whether the copy is
    /// out of date.
    file_time_at_copy: Option<SystemTime>,
    /// The write that is under way, or why it has failed.
    write: Option<Result<Write, Fault>>,
    pub history: History,
    /// The last change that has been applied to `history`.
    applied: Checkpoint,
    /// Counts the times that facts may have been lost, as when the file was deleted or a write failed.
    pub data_loss_count: u64,
    /// Why the file is not in use.
    pub fault: Option<Fault>,
    /// What to tell the user, if a damaged file has been set aside.
    pub notice: Option<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Access {
    Write,
    /// No file is made or changed, and changes stay in memory.
    Read,
    /// The file is not even read.
    #[default]
    Off,
}

impl Store {
    pub fn at(root: &Path, access: Access) -> Self {
        let mut store = Self::default();
        (store.folder, store.access) = (root.join(STORE_FOLDER), access);
        store
    }

    /// Goes back from a private copy to the file, if the fault has passed.
    pub fn retry(&mut self) {
        if self.access != Access::Write || self.fault.is_none() {
            return;
        }
        let private = self.db.take();
        match self.open_file() {
            Ok(()) => self.fault = None,
            Err(fault) if self.file_time() != self.file_time_at_copy => self.fail(fault),
            Err(_) => (self.db, self.lock) = (private, None),
        }
    }

    /// Applies to `history` everything that has been written since the last call. It does not
    /// create the store.
    pub fn catch_up(&mut self) {
        // Three tries are enough. A damaged file is replaced by a new file or a private copy, and a
        // damaged copy is replaced by an empty store.
        for _ in 0..3 {
            self.open(false);
            let Err(fault) = self.read_changes() else { return };
            self.reset_history();
            self.fail(fault);
        }
    }

    fn read_changes(&mut self) -> Result<(), Fault> {
        let is_continued = self.db.as_ref().map(|db| self.applied.is_in(db)).transpose()?;
        if is_continued != Some(true) {
            self.reset_history();
        }
        let Some(db) = &self.db else { return Ok(()) };
        let latest = Checkpoint::latest(db)?;
        if latest != self.applied {
            let diagnoses = diagnoses::read_diagnoses(db)?;
            let change = Change { diagnoses, ..changes::read(db, self.applied, latest)? };
            self.applied = latest;
            self.history.apply(change).map_err(|why| Fault::Damaged(why.to_owned()))?;
        }
        Ok(())
    }

    fn reset_history(&mut self) {
        self.data_loss_count += u64::from(self.applied != Checkpoint::default());
        (self.history, self.applied) = Default::default();
    }

    /// A value that changes whenever a change is applied to `history`.
    pub fn version(&self) -> (i64, i64) {
        (self.applied.number, self.applied.token)
    }

    /// Runs one step of a write, and first creates the store and begins a transaction if necessary.
    /// Once a step has failed, this and all later steps return `None`, and [`Self::commit`] returns
    /// the error.
    pub fn write<T>(
        &mut self,
        step: impl FnOnce(&mut Writer, &History) -> rusqlite::Result<T>,
    ) -> Option<T> {
        self.open(true);
        let db = self.db.as_ref()?;
        let begin = || Ok(db.execute_batch("BEGIN IMMEDIATE").and_then(|()| Write::begin(db))?);
        let write = self.write.get_or_insert_with(begin).as_mut().ok()?;
        let result = step(&mut Writer { db, write }, &self.history);
        result.map_err(|error| self.write = Some(Err(error.into()))).ok()
    }

    /// Ends a write, which is stored whole or not at all.
    pub fn commit(&mut self) -> Result<(), Fault> {
        let Some((write, db)) = self.write.take().zip(self.db.as_ref()) else { return Ok(()) };
        write.and_then(|write| Ok(write.commit(db)?)).inspect_err(|fault| self.fail(fault.clone()))
    }

    /// Returns once what was committed is on disk, and lets other processes have the file.
    pub fn close(&mut self) {
        if self.lock.is_some() {
            self.db.take().into_iter().for_each(database::close);
            (self.write, self.lock) = (None, None);
        }
    }

    /// Runs `work`, while another thread syncs the committed changes to the disk.
    pub fn sync_during<T>(&mut self, work: impl FnOnce() -> T) -> T {
        // On a network drive, every commit is synced at once, so there is nothing left to do.
        let unsynced =
            self.db.as_mut().filter(|_| !self.lock.as_ref().is_some_and(Lock::is_shared));
        std::thread::scope(|scope| {
            scope.spawn(|| unsynced.map(|db| database::sync(db)));
            work()
        })
    }

    /// The reports that the file at `path` held when it last had this stamp.
    pub fn known_file(&self, path: &FilePath, stamp: u128) -> Option<Vec<(Place, ContentHash)>> {
        let sql = "SELECT member, hash FROM files WHERE path = ? AND stamp = ? ORDER BY number";
        let reports = self.db.as_ref()?.rows(sql, (path, stamp.to_le_bytes()), |row| {
            Ok((Place { file: path.clone(), member: row.get(0)? }, row.get(1)?))
        });
        reports.ok().filter(|reports| !reports.is_empty())
    }

    /// The failure text of the latest attempt in `run` that has `signature`, if it is still stored.
    pub fn failure_text(&mut self, run: &TestRun, signature: &Signature) -> Option<FailureText> {
        let sql = "SELECT failure FROM attempts JOIN signatures ON id = signature
            WHERE report = ? AND test_case = ? AND name = ? ORDER BY number DESC";
        let values = (run.report.id, run.case, &signature.id);
        self.read_from_db(|db| failures::read_failure(db, db.value(sql, values).ok()??).ok())
    }

    /// Reads the order and workers of each report, and also its durations if its flag is set.
    pub fn timings(&mut self, wanted: &[(&StoredReport, bool)]) -> Option<Timings> {
        self.read_from_db(|db| timings::read_timings(db, wanted).ok())
    }

    /// Runs `read` on the database. If the store was closed before, it is closed again afterwards.
    fn read_from_db<T>(&mut self, read: impl FnOnce(&Connection) -> Option<T>) -> Option<T> {
        let was_open = self.db.is_some();
        self.open(false);
        let found = self.db.as_ref().and_then(read);
        if !was_open {
            self.close();
        }
        found
    }

    /// Whether opening it would have to wait for another process.
    pub fn is_locked_elsewhere(&self) -> bool {
        self.db.is_none() && Lock::is_held(&self.folder)
    }

    /// A report's cases in the order in which they ran.
    pub fn order_in(&self, report: &StoredReport) -> Vec<CaseId> {
        changes::read_order(self.db.as_ref(), report)
    }

    pub fn export(
        &mut self,
        runs: &Runs,
        is_chosen: &dyn Fn(&StoredReport) -> bool,
    ) -> Result<Exported, Fault> {
        self.open(false);
        Ok(export::export(self.db.as_ref(), runs, is_chosen)?)
    }

    /// The problem to show as a diagnostic, if there is one. A read-only or deleted workspace is
    /// not reported.
    pub fn problem(&self) -> Option<String> {
        let has_workspace = || self.folder.parent().is_some_and(Path::is_dir);
        let fault = self.fault.as_ref().filter(|it| **it != Fault::ReadOnly && has_workspace());
        fault.map(Fault::to_string).or_else(|| self.notice.clone())
    }

    fn open(&mut self, creates: bool) {
        let is_there = || self.folder.join(STORE_FILE).symlink_metadata().is_ok();
        if self.db.is_some() || !(creates || is_there()) {
            return;
        }
        let opened = match self.access {
            Access::Write => self.open_file(),
            Access::Read => self.open_copy(true),
            Access::Off => self.open_copy(false),
        };
        opened.unwrap_or_else(|fault| self.fail(fault));
    }

    fn open_file(&mut self) -> Result<(), Fault> {
        let lock = self.lock.take().map_or_else(|| Lock::for_writing(&self.folder), Ok)?;
        self.db = Some(database::open(&self.folder, self.lock.insert(lock))?);
        Ok(())
    }

    fn open_copy(&mut self, has_content: bool) -> Result<(), Fault> {
        self.file_time_at_copy = self.file_time();
        self.db = Some(database::private_copy(has_content.then_some(&self.folder))?);
        Ok(())
    }

    /// Recovers from a fault. A damaged file is set aside and replaced by a new one. After any
    /// other fault, work continues on a private copy of the file, or on an empty one if the file
    /// cannot be read.
    fn fail(&mut self, mut fault: Fault) {
        let was_private = self.lock.is_none() && self.db.is_some();
        self.db.take().into_iter().for_each(database::close);
        self.data_loss_count += 1;
        if let (Fault::Damaged(why), Some(lock)) = (&fault, &self.lock) {
            let renewed = database::set_aside(&self.folder, lock).map_err(Fault::from).and_then(|name| {
                self.notice = Some(format!(
                    "the history was damaged ({why}), so it was set aside as {name} and a new one begun"
                ));
                self.open_file()
            });
            let Err(next) = renewed else { return self.fault = None };
            fault = next;
        }
        self.lock = None;
        if let Err(worse) = self.open_copy(!was_private) {
            fault = if fault == Fault::ReadOnly { worse } else { fault };
            drop(self.open_copy(false));
        }
        self.fault = Some(fault);
    }

    fn file_time(&self) -> Option<SystemTime> {
        self.folder.join(STORE_FILE).metadata().and_then(|file| file.modified()).ok()
    }
}

impl Drop for Store {
    fn drop(&mut self) {
        self.close();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_that_fails_is_a_problem_only_while_the_workspace_is_there() {
        let root = tempfile::tempdir().unwrap();
        std::fs::write(root.path().join(STORE_FOLDER), "in the way").unwrap();
        let mut store = Store::at(root.path(), Access::Write);
        store.write(|_, _| Ok(()));
        assert!(store.problem().unwrap().starts_with("the history cannot be stored"));

        root.close().unwrap();
        store.retry();
        assert_eq!(store.problem(), None);
    }
}
