//! The SQLite file: locking it, opening it, copying it and setting it aside.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rusqlite::backup::Backup;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, MAIN_DB, OpenFlags};
use tempfile::TempDir;

use super::fault::Fault;
use super::migration::{migrate, version};
use crate::model::STORE_FILE;

/// The second is of a file that is only being made.
const LOG_ENDINGS: [&str; 2] = ["-wal", "-journal"];
const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// While it is held, no other flakesight has the file open. So making the file and setting it aside
/// need no care of their own, and closing it after a write changes the file, which watchers see.
pub struct Lock(#[expect(dead_code, reason = "it is held until the file is closed")] File);

impl Lock {
    /// Makes the folder if need be. The system frees the lock of a process that is killed.
    pub fn take(folder: &Path) -> io::Result<Self> {
        // A workspace that has just been deleted must not be made again.
        match fs::create_dir(folder) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
        // Windows cannot lock a file that is open only for appending.
        let open = |name| {
            File::options().read(true).append(true).create(true).open(plain_file(folder, name)?)
        };
        // Whoever waits holds the first lock, so the holder of the second cannot take that again at once.
        let (_, lock) = (Self::on(open("queue")?)?, Self::on(open("lock")?)?);
        let ignore_file = plain_file(folder, ".gitignore")?;
        if fs::metadata(&ignore_file).map_or(true, |metadata| metadata.len() == 0) {
            fs::write(ignore_file, "*\n")?;
        }
        Ok(lock)
    }

    pub fn is_held(folder: &Path) -> bool {
        let file = plain_file(folder, "lock").and_then(File::open);
        file.is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
    }

    fn on(file: File) -> io::Result<Self> {
        let deadline = Instant::now() + LONGEST_WAIT;
        let mut pause = Duration::from_micros(100);
        // On a drive without locks, SQLite's own have to do.
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            if Instant::now() > deadline {
                return Err(io::Error::other("another flakesight has kept it locked for a minute"));
            }
            std::thread::sleep(pause);
            pause = (pause + pause / 8).min(Duration::from_millis(5));
        }
        Ok(Self(file))
    }
}

/// Makes the file or migrates it, if need be.
pub fn open(folder: &Path, _: &Lock) -> Result<Connection, Fault> {
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
    let connection = connect(&plain_file(folder, STORE_FILE)?, flags)?;
    if connection.is_readonly(MAIN_DB)? {
        return Err(Fault::ReadOnly);
    }
    // This way the log needs no shared memory.
    connection.execute_batch("PRAGMA locking_mode = EXCLUSIVE")?;
    if version(&connection)? == 0 {
        connection.execute_batch(
            "PRAGMA page_size = 8192; PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL",
        )?;
    }
    // A write goes to the log without waiting for the disk, which `close` does instead.
    connection.execute_batch(
        "PRAGMA synchronous = OFF; PRAGMA wal_autocheckpoint = 0; PRAGMA secure_delete = FAST",
    )?;
    migrate(&connection)?;
    Ok(connection)
}

/// Syncs the log, and moves it into the file. If that fails, the log stays and still counts.
pub fn close(connection: Connection) {
    drop(connection.execute_batch("ROLLBACK"));
    drop(connection.execute_batch("PRAGMA synchronous = NORMAL"));
}

/// Does the same for a connection that stays open.
pub fn sync(connection: &Connection) {
    drop(connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA wal_checkpoint"));
    drop(connection.execute_batch("PRAGMA synchronous = OFF"));
}

/// A database in memory, with all that the file in `folder` has. It writes nothing there.
pub fn private_copy(folder: Option<&Path>) -> Result<Connection, Fault> {
    let mut memory = connect(Path::new(":memory:"), OpenFlags::default())?;
    if let Some(folder) = folder.filter(|it| it.join(STORE_FILE).symlink_metadata().is_ok()) {
        let _lock = File::open(plain_file(folder, "lock")?).ok().map(Lock::on).transpose()?;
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

/// A process that was killed may have left a log, without which the file is not whole. Only a
/// connection that may write can take that in.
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

/// Renames the file with its log, and gives its new name.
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

/// For reading, with no lock or log beside the file.
pub fn immutable(path: &Path) -> Result<Connection, Fault> {
    let escaped =
        path.to_string_lossy().replace('%', "%25").replace('?', "%3f").replace('#', "%23");
    let uri = PathBuf::from(format!("file:{escaped}?immutable=1"));
    connect(&uri, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI)
}

/// A repository may bring this file along, so nothing in it is trusted.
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

/// A link could lead out of the workspace, and a named pipe would never open.
pub fn plain_file(folder: &Path, name: &str) -> io::Result<PathBuf> {
    let path = folder.join(name);
    let is_other = |path: &Path, is_plain: fn(&fs::Metadata) -> bool| {
        path.symlink_metadata().is_ok_and(|found| !is_plain(&found))
    };
    if is_other(folder, fs::Metadata::is_dir) || is_other(&path, fs::Metadata::is_file) {
        return Err(io::Error::other(format!("{name} or its folder is a link or a special file")));
    }
    Ok(path)
}
