//! The SQLite file: locking it, making it, migrating it and setting it aside.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use jiff::Timestamp;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags};
use tempfile::TempDir;

use super::Fault;
use crate::model::STORE_FILE;

/// `FlSt`, which tells our file from any other database.
const APPLICATION_ID: i32 = 0x466c_5374;

/// Each brings the schema one version up, from the empty file at version 0. Users keep the files
/// that these have made, so add to the list and never change what is in it.
const MIGRATIONS: &[&str] = &[
    "
    CREATE TABLE state (token INTEGER NOT NULL) STRICT;
    INSERT INTO state VALUES (random());
    CREATE TABLE cases (id INTEGER PRIMARY KEY, json TEXT NOT NULL) STRICT;
    CREATE TABLE layouts (id INTEGER PRIMARY KEY, cases BLOB NOT NULL) STRICT;
    CREATE TABLE failures (id INTEGER PRIMARY KEY, json TEXT NOT NULL) STRICT;
    CREATE TABLE reports (id INTEGER PRIMARY KEY, json TEXT NOT NULL) STRICT;
    CREATE TABLE sightings (id INTEGER PRIMARY KEY, json TEXT NOT NULL) STRICT;
    CREATE TABLE forgotten_reports (id INTEGER PRIMARY KEY, json TEXT NOT NULL) STRICT;
    CREATE TABLE forgotten_tests (id INTEGER PRIMARY KEY, json TEXT NOT NULL) STRICT;
    CREATE TABLE known_files (path TEXT PRIMARY KEY, json TEXT NOT NULL) STRICT, WITHOUT ROWID;
",
    "
    CREATE TABLE definitions (test TEXT PRIMARY KEY, json TEXT NOT NULL) STRICT, WITHOUT ROWID;
    CREATE TABLE surveys (id INTEGER PRIMARY KEY, json TEXT NOT NULL) STRICT;
",
];

/// The second is of a file that is only being made.
const LOG_ENDINGS: [&str; 2] = ["-wal", "-journal"];

const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// While it is open, no other flakesight has it open. So making the file and setting it aside need
/// no care of their own, and closing it always changes the file, which watchers see.
pub struct Database {
    pub connection: Connection,
    /// Dropped after the connection.
    _lock: Option<Lock>,
    /// Where the connection's file lies, if that is a copy.
    _copy: Option<TempDir>,
}

pub struct Lock(#[expect(dead_code, reason = "it is held until the file is closed")] File);

impl Lock {
    /// Makes the folder if need be. The system frees the lock of a process that is killed.
    pub fn take(folder: &Path) -> io::Result<Self> {
        fs::create_dir_all(folder)?;
        // Windows cannot lock a file that is open only for appending.
        let mut options = File::options();
        let file =
            options.read(true).append(true).create(true).open(plain_file(folder, "lock")?)?;
        let lock = Self::on(file)?;
        let ignore_file = plain_file(folder, ".gitignore")?;
        if fs::metadata(&ignore_file).map_or(true, |metadata| metadata.len() == 0) {
            fs::write(ignore_file, "*\n")?;
        }
        Ok(lock)
    }

    fn on(file: File) -> io::Result<Self> {
        let deadline = Instant::now() + LONGEST_WAIT;
        // On a drive without locks, SQLite's own have to do.
        while let Err(TryLockError::WouldBlock) = file.try_lock() {
            if Instant::now() > deadline {
                return Err(io::Error::other("another flakesight has kept it locked for a minute"));
            }
            std::thread::sleep(Duration::from_millis(2));
        }
        Ok(Self(file))
    }
}

impl Database {
    pub fn open(folder: &Path) -> Result<Self, Fault> {
        let lock = Lock::take(folder)?;
        let mut connection = connect(
            &plain_file(folder, STORE_FILE)?,
            OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE,
        )?;
        let version = version(&connection)?;
        if version < MIGRATIONS.len() {
            connection.execute_batch(
                "PRAGMA page_size = 16384; PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL",
            )?;
            let transaction = connection.transaction()?;
            MIGRATIONS[version..].iter().try_for_each(|step| transaction.execute_batch(step))?;
            transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
            transaction.pragma_update(None, "user_version", MIGRATIONS.len() as i64)?;
            transaction.commit()?;
        }
        // The log is synced when the file is closed, which is before anything is confirmed.
        connection.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = FAST")?;
        Ok(Self { connection, _lock: Some(lock), _copy: None })
    }

    /// Writes nothing in `folder`, not even a lock file.
    pub fn open_read_only(folder: &Path) -> Result<Self, Fault> {
        let lock = File::open(plain_file(folder, "lock")?).ok().map(Lock::on).transpose()?;
        let copy = copy_with_log(folder)?;
        let connection = match &copy {
            Some(copy) => connect(&copy.path().join(STORE_FILE), OpenFlags::default())?,
            None => immutable(&plain_file(folder, STORE_FILE)?)?,
        };
        match version(&connection)? {
            0 => Err(Fault::ReadOnly),
            _ => Ok(Self { connection, _lock: lock, _copy: copy }),
        }
    }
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

/// Renames the file with its log, and gives its new name. Another process may have been quicker, so
/// `is_damaged` looks once more, under the lock.
pub fn set_aside(
    folder: &Path,
    is_damaged: impl FnOnce(&Connection) -> bool,
) -> Result<Option<String>, Fault> {
    let _lock = Lock::take(folder)?;
    let connection = connect(
        &plain_file(folder, STORE_FILE)?,
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE,
    );
    let is_sound = |connection: Connection| match version(&connection) {
        Ok(0) | Err(Fault::Newer(_)) => true,
        Ok(_) => !is_damaged(&connection),
        Err(_) => false,
    };
    if connection.is_ok_and(is_sound) {
        return Ok(None);
    }
    let name = format!("damaged-{}.db", Timestamp::now().strftime("%Y%m%dT%H%M%S%.3fZ"));
    for ending in LOG_ENDINGS.into_iter().chain(["-shm", ""]) {
        match fs::rename(
            folder.join(format!("{STORE_FILE}{ending}")),
            folder.join(format!("{name}{ending}")),
        ) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error.into()),
            _ => {}
        }
    }
    Ok(Some(name))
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

fn version(connection: &Connection) -> Result<usize, Fault> {
    let pragma = |name| connection.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    match (pragma("application_id")?, usize::try_from(pragma("user_version")?)) {
        (_, Ok(version)) if version > MIGRATIONS.len() => Err(Fault::Newer(version)),
        (APPLICATION_ID, Ok(version @ 1..)) => Ok(version),
        (0, Ok(0)) if pragma("schema_version")? == 0 => Ok(0),
        _ => Err(Fault::Damaged("it is another program's database".to_owned())),
    }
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
