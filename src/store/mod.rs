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

/// It opens and locks its file when that is first needed, and keeps it so until [`Store::close`].
#[derive(Default)]
pub struct Store {
    folder: PathBuf,
    pub access: Access,
    /// Without a lock, this is a private copy, which stays open.
    db: Option<Connection>,
    lock: Option<Lock>,
    /// When the file had last changed as the private copy was made.
    copied: Option<SystemTime>,
    /// The write that is under way, or why it has failed.
    write: Option<Result<Write, Fault>>,
    pub history: History,
    /// How far the history has been read.
    read: Checkpoint,
    /// Counts the times that facts may have been lost, as when the file was deleted or a write failed.
    pub losses: u64,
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
            Err(fault) if self.file_time() != self.copied => self.fail(fault),
            Err(_) => (self.db, self.lock) = (private, None),
        }
    }

    /// Applies to the history what has been written since it was last read. It makes no file.
    pub fn catch_up(&mut self) {
        // A damaged file gives way to a new one or to a copy, and a damaged copy to an empty store.
        for _ in 0..3 {
            self.open(false);
            let Err(fault) = self.read_changes() else { return };
            self.start_afresh();
            self.fail(fault);
        }
    }

    fn read_changes(&mut self) -> Result<(), Fault> {
        let is_continued = self.db.as_ref().map(|db| self.read.is_in(db)).transpose()?;
        if is_continued != Some(true) {
            self.start_afresh();
        }
        let Some(db) = &self.db else { return Ok(()) };
        let latest = Checkpoint::latest(db)?;
        if latest != self.read {
            let diagnoses = diagnoses::read_diagnoses(db)?;
            let change = Change { diagnoses, ..changes::read(db, self.read, latest)? };
            self.read = latest;
            self.history.apply(change).map_err(|why| Fault::Damaged(why.to_owned()))?;
        }
        Ok(())
    }

    fn start_afresh(&mut self) {
        self.losses += u64::from(self.read != Checkpoint::default());
        (self.history, self.read) = Default::default();
    }

    /// Differs after each change that the history has applied.
    pub fn version(&self) -> (i64, i64) {
        (self.read.number, self.read.token)
    }

    /// Takes a step of a write, and makes the file if need be. It gives nothing once a step has
    /// failed, and [`Self::commit`] says why.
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

    /// Does `work`, and meanwhile waits for the disk to take what was committed so far.
    pub fn sync_during<T>(&mut self, work: impl FnOnce() -> T) -> T {
        // On a network drive, each commit has waited already.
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

    /// Of the latest attempt in `run` that has `signature`, if the store still has that.
    pub fn failure_text(&mut self, run: &TestRun, signature: &Signature) -> Option<FailureText> {
        let sql = "SELECT failure FROM attempts JOIN signatures ON id = signature
            WHERE report = ? AND test_case = ? AND name = ? ORDER BY number DESC";
        let values = (run.report.id, run.case, &signature.id);
        self.look(|db| failures::read_failure(db, db.value(sql, values).ok()??).ok())
    }

    /// Each report comes with whether its durations are wanted too.
    pub fn timings(&mut self, wanted: &[(&StoredReport, bool)]) -> Option<Timings> {
        self.look(|db| timings::read_timings(db, wanted).ok())
    }

    /// Reads from the store, and leaves it open only if it was.
    fn look<T>(&mut self, read: impl FnOnce(&Connection) -> Option<T>) -> Option<T> {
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

    /// What is worth a diagnostic. A workspace that is read-only or has been deleted is not.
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
        self.copied = self.file_time();
        self.db = Some(database::private_copy(has_content.then_some(&self.folder))?);
        Ok(())
    }

    /// Goes on with a new file if this one is damaged, else with a copy of it, else with nothing.
    fn fail(&mut self, mut fault: Fault) {
        let was_private = self.lock.is_none() && self.db.is_some();
        self.db.take().into_iter().for_each(database::close);
        self.losses += 1;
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
