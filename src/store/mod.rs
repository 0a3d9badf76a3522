//! Keeps a workspace's history in SQLite, where several processes share it, and in exports.
//!
//! A process holds the whole history in memory. To change it, it locks the file, takes in what
//! others have written, makes its change and writes the difference.

mod database;
mod decode;
mod exchange;
mod mirror;
mod numbering;
mod outlines;
mod rows;
mod source_log;
mod tables;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::JoinHandle;

use rusqlite::ErrorCode;
use serde::{Deserialize, Serialize};

pub use exchange::{Export, export};
pub use outlines::{OutlineCache, PackedOutline};

use crate::history::{History, SourceLog};
use crate::model::{FilePath, STORE_FILE, STORE_FOLDER};
use database::Database;
use mirror::Mirror;

pub struct Store {
    folder: PathBuf,
    access: Access,
    /// If the ledger in memory is the one on disk.
    mirror: Option<Mirror>,
    /// It has the mirror while it writes.
    saving: Option<JoinHandle<Result<Mirror, Fault>>>,
    /// Whether the ledger has been loaded again since [`Self::pull`] last said so. A change does that too.
    has_news: bool,
    /// Why a damaged file was set aside, and under which name.
    set_aside: Option<(String, String)>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Access {
    #[default]
    Write,
    /// No file is made or changed, and changes stay in memory.
    Read,
}

/// All that is stored.
#[derive(Clone, Default)]
pub struct Ledger {
    pub history: History,
    pub source_log: SourceLog,
    /// A cache, which spares reading a report again.
    pub known_files: BTreeMap<FilePath, KnownFile>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct KnownFile {
    /// Changes with the file.
    pub stamp: u128,
    /// The hash of each report in it, with its name there if it is an archive.
    pub contents: Vec<(Option<Arc<str>>, u128)>,
}

/// Why the history cannot be read or kept.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Fault {
    #[error("the history cannot be stored, because this workspace is read-only")]
    ReadOnly,
    #[error(
        "the history has version {0}, from a newer flakesight, and is left untouched; upgrade flakesight to use it"
    )]
    Newer(usize),
    #[error("the history is damaged ({0})")]
    Damaged(String),
    #[error("the history cannot be stored: {0}")]
    Unavailable(String),
}

impl Store {
    pub fn at(root: &Path, access: Access) -> Self {
        Self {
            folder: root.join(STORE_FOLDER),
            access,
            mirror: None,
            saving: None,
            has_news: false,
            set_aside: None,
        }
    }

    /// Takes in what other processes have stored, and says whether there was any. It makes no file.
    pub fn pull(&mut self, ledger: &mut Ledger) -> Result<bool, Fault> {
        if self.folder.join(STORE_FILE).symlink_metadata().is_err() {
            // Whoever deletes the folder means to start afresh.
            let was_deleted = self.mirror.take().is_some();
            if was_deleted {
                *ledger = Ledger { history: ledger.history.emptied(), ..Ledger::default() };
            }
            return Ok(was_deleted);
        }
        self.open(ledger, true).map(|_| std::mem::take(&mut self.has_news))
    }

    /// Makes `change` to the latest ledger, and begins to store the result, whole or not at all.
    /// [`Self::wait`] says which. Either way the change is made in memory.
    pub fn change<T>(&mut self, ledger: &mut Ledger, change: impl FnOnce(&mut Ledger) -> T) -> T {
        let opened = self.open(ledger, false);
        let result = change(ledger);
        let (mirror, ledger) = (self.mirror.take_if(|_| opened.is_ok()), ledger.clone());
        self.saving = Some(std::thread::spawn(move || {
            let (mut database, mut mirror) = (opened?, mirror.expect("opening gives a mirror"));
            let transaction = database.connection.transaction()?;
            mirror.save(&transaction, &ledger)?;
            transaction.commit()?;
            Ok(mirror)
        }));
        result
    }

    /// Until the latest change is on disk, or has failed. It gives nothing if none was under way.
    pub fn wait(&mut self) -> Option<Result<(), Fault>> {
        let saved =
            self.saving.take()?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        Some(saved.map(|mirror| self.mirror = Some(mirror)))
    }

    /// What to tell the user, if a damaged file has been set aside.
    pub fn notice(&self) -> Option<String> {
        let (why, name) = self.set_aside.as_ref()?;
        Some(format!(
            "the history was damaged ({why}), so it was set aside as {name} and a new one begun"
        ))
    }

    fn open(&mut self, ledger: &mut Ledger, may_be_read_only: bool) -> Result<Database, Fault> {
        let why = match self.open_as_it_is(ledger, may_be_read_only) {
            Err(Fault::Damaged(why)) if self.access == Access::Write => why,
            opened => return opened,
        };
        let is_damaged = |connection: &_| {
            matches!(Mirror::load(connection, History::default()), Err(Fault::Damaged(_)))
        };
        if let Some(name) = database::set_aside(&self.folder, is_damaged)? {
            self.set_aside = Some((why, name));
        }
        self.open_as_it_is(ledger, may_be_read_only)
    }

    fn open_as_it_is(
        &mut self,
        ledger: &mut Ledger,
        may_be_read_only: bool,
    ) -> Result<Database, Fault> {
        let opened = match self.access {
            Access::Write => Database::open(&self.folder),
            Access::Read => Err(Fault::ReadOnly),
        };
        let database = match opened {
            // On a full disk, SQLite cannot even make the files with which it reads.
            Err(Fault::ReadOnly | Fault::Unavailable(_)) if may_be_read_only => {
                Database::open_read_only(&self.folder)?
            }
            opened => opened?,
        };
        let is_current =
            self.mirror.as_ref().map(|mirror| mirror.is_of(&database.connection)).transpose()?;
        if is_current != Some(true) {
            let (mirror, stored) = Mirror::load(&database.connection, ledger.history.emptied())?;
            (self.mirror, *ledger, self.has_news) = (Some(mirror), stored, true);
        }
        Ok(database)
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        match error.kind() {
            io::ErrorKind::PermissionDenied | io::ErrorKind::ReadOnlyFilesystem => Self::ReadOnly,
            _ => Self::Unavailable(error.to_string()),
        }
    }
}

impl From<rusqlite::Error> for Fault {
    fn from(error: rusqlite::Error) -> Self {
        use ErrorCode::*;
        match error.sqlite_error_code() {
            Some(ReadOnly | PermissionDenied) => Self::ReadOnly,
            Some(DiskFull) => Self::Unavailable("the disk is full; free some space".to_owned()),
            // SQLite also says this when it has no room for the files beside the database.
            Some(SystemIoFailure) => {
                Self::Unavailable("the disk is full or faulty; see whether it has space".to_owned())
            }
            // What is no fault of the file must never have it set aside.
            Some(code) if !matches!(code, DatabaseCorrupt | NotADatabase | Unknown) => {
                Self::Unavailable(error.to_string())
            }
            _ => Self::Damaged(error.to_string()),
        }
    }
}
