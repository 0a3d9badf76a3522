//! Lets one process at a time have the store open.
//!
//! On one machine, the system's file locks do that, and the system frees them if a process is killed.
//! A network drive often accepts such a lock without telling the other machines. There, a process
//! also creates the file `in-use`, since every network file system can create a file exclusively.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use sysinfo::{Pid, ProcessRefreshKind, ProcessesToUpdate, System};

use super::folder::{check_if_shared, plain_file};
use crate::model::{STORE_FOLDER, safe};

pub const LONGEST_WAIT: Duration = Duration::from_secs(60);

/// After this, a reader goes ahead, so that a lock which another machine has left behind does not hide
/// the history.
const LONGEST_WAIT_TO_READ: Duration = Duration::from_secs(5);

const LOCK_FILE: &str = "lock";
const QUEUE_FILE: &str = "queue";
const IN_USE_FILE: &str = "in-use";

/// While it is held, no other flakesight has the store open. So creating the store and setting it
/// aside need no locking of their own.
pub struct Lock {
    /// Fields are dropped in order. This one comes first, so that `in-use` is removed while the
    /// system's lock is still held.
    in_use: Option<InUseFile>,
    _file: File,
}

/// The file `in-use`, which holds the id of this process and the name of this machine. Dropping
/// this value removes the file.
struct InUseFile(PathBuf);

impl Lock {
    /// Waits for the lock and takes it. The store's folder is created if it is missing.
    pub fn for_writing(folder: &Path) -> io::Result<Self> {
        // The parents are not created, because that would bring back a workspace that has just been
        // deleted.
        match fs::create_dir(folder) {
            Err(error) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
        // Windows cannot lock a file that is open only for appending.
        let open = |name| {
            File::options().read(true).append(true).create(true).open(plain_file(folder, name)?)
        };
        // A process holds the queue while it waits for the lock. So one that has just given up the
        // lock cannot take it again before the one that was waiting.
        let queue = locked(open(QUEUE_FILE)?)?;
        let file = locked(open(LOCK_FILE)?)?;
        drop(queue);
        let in_use = check_if_shared(folder)?.then(|| InUseFile::create(folder)).transpose()?;

        let ignore_file = plain_file(folder, ".gitignore")?;
        if fs::metadata(&ignore_file).map_or(true, |metadata| metadata.len() == 0) {
            fs::write(ignore_file, "*\n")?;
        }
        Ok(Self { in_use, _file: file })
    }

    /// Waits for any writer to finish, and creates no file. So it cannot keep another machine from
    /// beginning a write. A read may then fail, but it damages nothing.
    pub fn for_reading(folder: &Path) -> io::Result<Option<Self>> {
        let Ok(file) = File::open(plain_file(folder, LOCK_FILE)?) else { return Ok(None) };
        let file = locked(file)?;
        wait_until(LONGEST_WAIT_TO_READ, || Ok(!is_in_use(folder)))?;
        Ok(Some(Self { in_use: None, _file: file }))
    }

    /// Whether another process has the store open.
    pub fn is_held(folder: &Path) -> bool {
        let file = plain_file(folder, LOCK_FILE).and_then(File::open);
        file.is_ok_and(|file| matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
            || is_in_use(folder)
    }

    /// Whether other machines may use the store too.
    pub fn is_shared(&self) -> bool {
        self.in_use.is_some()
    }
}

/// Waits for the system's lock on `file`. On a drive that does not support locks, the error is not
/// `WouldBlock`, and the file is returned unlocked.
fn locked(file: File) -> io::Result<File> {
    match wait_until(LONGEST_WAIT, || {
        Ok(!matches!(file.try_lock(), Err(TryLockError::WouldBlock)))
    })? {
        true => Ok(file),
        false => Err(io::Error::other("another flakesight has kept it locked for a minute")),
    }
}

/// Repeats `attempt` with growing pauses, and returns whether it succeeded within `longest`.
fn wait_until(
    longest: Duration,
    mut attempt: impl FnMut() -> io::Result<bool>,
) -> io::Result<bool> {
    let deadline = Instant::now() + longest;
    let mut pause = Duration::from_micros(100);
    while !attempt()? {
        if Instant::now() > deadline {
            return Ok(false);
        }
        std::thread::sleep(pause);
        pause = (pause + pause / 8).min(Duration::from_millis(5));
    }
    Ok(true)
}

impl InUseFile {
    /// The file is written first and then given its name, so a kill never leaves one without a holder.
    fn create(folder: &Path) -> io::Result<Self> {
        let path = plain_file(folder, IN_USE_FILE)?;
        // With the usual permissions, so that other users can read who holds it.
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        file.write_all(format!("{} {}", std::process::id(), this_machine()).as_bytes())?;
        let mut unnamed = Some(file);
        let attempt = || {
            if is_abandoned(&path) {
                // It may have been deleted by hand just now. If it stays, the next step fails.
                drop(fs::remove_file(&path));
            }
            match unnamed.take().and_then(|file| file.persist_noclobber(&path).err()) {
                Some(failed) if failed.error.kind() != ErrorKind::AlreadyExists => {
                    return Err(failed.error);
                }
                failed => unnamed = failed.map(|failed| failed.file),
            }
            Ok(unnamed.is_none())
        };
        if wait_until(LONGEST_WAIT, attempt)? { Ok(Self(path)) } else { Err(still_in_use(&path)) }
    }
}

impl Drop for InUseFile {
    fn drop(&mut self) {
        drop(fs::remove_file(&self.0));
    }
}

fn is_in_use(folder: &Path) -> bool {
    plain_file(folder, IN_USE_FILE).is_ok_and(|path| path.exists() && !is_abandoned(&path))
}

/// The process and the machine that an `in-use` file names.
fn holder(path: &Path) -> Option<(u32, String)> {
    let text = io::read_to_string(io::Read::take(File::open(path).ok()?, 512)).ok()?;
    let (process, machine) = text.split_once(' ')?;
    Some((process.parse().ok()?, machine.to_owned()))
}

/// Whether the process that created the file has been killed. Only its own machine can know that.
/// A process elsewhere may only be asleep, and would damage the store when it went on writing.
fn is_abandoned(path: &Path) -> bool {
    let is_running = |process| {
        let only = ProcessesToUpdate::Some(&[Pid::from_u32(process)]);
        let Ok(mut system) = System::new() else { return true };
        system.refresh_processes_specifics(only, true, ProcessRefreshKind::nothing()) > 0
    };
    // The caller has the system's lock, so our own id can only be that of an earlier process.
    holder(path).is_some_and(|(process, machine)| {
        machine == this_machine() && (process == std::process::id() || !is_running(process))
    })
}

fn still_in_use(path: &Path) -> io::Error {
    let machine = holder(path).map_or("another machine".to_owned(), |(_, it)| safe::quoted(&it));
    io::Error::other(format!(
        "a flakesight on {machine} has kept it locked for a minute; if none is running there, \
         delete {STORE_FOLDER}/{IN_USE_FILE}"
    ))
}

fn this_machine() -> String {
    gethostname::gethostname().to_string_lossy().into_owned()
}
