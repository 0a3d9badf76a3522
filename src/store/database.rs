//! The SQLite file: opening it, copying it and setting it aside.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use rusqlite::backup::Backup;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, MAIN_DB, OpenFlags};
use tempfile::TempDir;

use super::fault::Fault;
use super::folder::plain_file;
use super::lock::{LONGEST_WAIT, Lock};
use super::migration::{migrate, version};
use crate::model::STORE_FILE;

/// SQLite's log is a write-ahead log on a local drive, and a rollback journal on a network drive.
const LOG_ENDINGS: [&str; 2] = ["-wal", "-journal"];

/// Opens the store's file for writing, after creating or migrating it if necessary.
pub fn open(folder: &Path, lock: &Lock) -> Result<Connection, Fault> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
    let connection = connect(&plain_file(folder, STORE_FILE)?, flags)?;
    if connection.is_readonly(MAIN_DB)? {
        return Err(Fault::ReadOnly);
    }
    // In this mode, a write-ahead log needs no shared memory.
    connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE; PRAGMA secure_delete = FAST")?;
    if version(&connection)? == 0 {
        connection.execute_batch("PRAGMA page_size = 8192; PRAGMA auto_vacuum = FULL")?;
    }
    connection.execute_batch(match lock.is_shared() {
        // SQLite does not support a write-ahead log on a network drive.
        true => "PRAGMA journal_mode = DELETE; PRAGMA synchronous = FULL",
        // A write goes to the log without waiting for the disk. `close` waits instead.
        false => {
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF; PRAGMA wal_autocheckpoint = 0"
        }
    })?;
    migrate(&connection)?;
    Ok(connection)
}

/// Syncs the write-ahead log and moves it into the file, which is how watchers learn of a write. If
/// that fails, the log stays, and the next process reads it.
pub fn close(connection: Connection) {
    drop(connection.execute_batch("ROLLBACK"));
    drop(connection.execute_batch("PRAGMA synchronous = NORMAL"));
}

/// Syncs and checkpoints the write-ahead log as [`close`] does, but leaves the connection open.
pub fn sync(connection: &Connection) {
    drop(connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA wal_checkpoint"));
    drop(connection.execute_batch("PRAGMA synchronous = OFF"));
}

/// Copies the store in `folder` into an in-memory database, and writes nothing in that folder.
/// Without a folder or a store, the database is empty.
pub fn private_copy(folder: Option<&Path>) -> Result<Connection, Fault> {
    let mut memory = connect(Path::new(":memory:"), OpenFlags::default())?;
    if let Some(folder) = folder.filter(|it| it.join(STORE_FILE).symlink_metadata().is_ok()) {
        let _lock = Lock::for_reading(folder)?;
        let copy = copy_with_log(folder)?;
        let file = match &copy {
            Some(copy) => connect(&copy.path().join(STORE_FILE), OpenFlags::default())?,
            None => immutable(&plain_file(folder, STORE_FILE)?)?,
        };
        if version(&file)? > 0 {
            let page_size: i64 = file.pragma_query_value(None, "page_size", |row| row.get(0))?;
            memory.pragma_update(None, "page_size", page_size)?;
            Backup::new(&file, &mut memory)?.step(-1)?;
        }
    }
    migrate(&memory)?;
    Ok(memory)
}

/// A process that was killed may have left a log, without which the file is incomplete. Only a
/// connection that may write can apply a log, so both are copied to a temporary folder.
fn copy_with_log(folder: &Path) -> io::Result<Option<TempDir>> {
    let logs = LOG_ENDINGS.map(|ending| format!("{STORE_FILE}{ending}"));
    let has_content = |name: &&String| folder.join(name).metadata().is_ok_and(|it| it.len() > 0);
    let Some(log) = logs.iter().find(has_content) else { return Ok(None) };
    let copy = tempfile::tempdir()?;
    for name in [STORE_FILE, log] {
        let mut original = File::open(plain_file(folder, name)?)?;
        io::copy(&mut original, &mut File::create(copy.path().join(name))?)?;
    }
    Ok(Some(copy))
}

/// Renames a damaged store together with its logs, and returns its new name.
pub fn set_aside(folder: &Path, _: &Lock) -> io::Result<String> {
    let name = format!("damaged-{}.db", Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ"));
    for ending in LOG_ENDINGS.into_iter().chain(["-shm", ""]) {
        let [from, to] = [STORE_FILE, &name].map(|name| folder.join(format!("{name}{ending}")));
        match fs::rename(from, to) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
            _ => {}
        }
    }
    Ok(name)
}

/// Opens a database read-only, without creating a lock or a log next to it.
pub fn immutable(path: &Path) -> Result<Connection, Fault> {
    let escaped =
        path.to_string_lossy().replace('%', "%25").replace('?', "%3f").replace('#', "%23");
    let uri = PathBuf::from(format!("file:{escaped}?immutable=1"));
    connect(&uri, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)
}

/// A cloned repository may contain a store that anyone has written, so its triggers and views are turned off.
pub fn connect(path: &Path, flags: OpenFlags) -> Result<Connection, Fault> {
    let connection = Connection::open_with_flags(path, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    connection.set_prepared_statement_cache_capacity(64);
    connection.busy_timeout(LONGEST_WAIT)?;
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DEFENSIVE, true)?;
    for feature in [
        DbConfig::SQLITE_DBCONFIG_ENABLE_TRIGGER,
        DbConfig::SQLITE_DBCONFIG_ENABLE_VIEW,
        DbConfig::SQLITE_DBCONFIG_TRUSTED_SCHEMA,
    ] {
        connection.set_db_config(feature, false)?;
    }
    Ok(connection)
}
