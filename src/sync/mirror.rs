//! A bare repository of our own, which holds a copy of the team's ref.
//!
//! The user's repository thus gets no ref and no object from us, and does not become shallow.

use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::process::Command;

use super::repository::UserRepository;
use crate::disk;
use crate::model::safe;

/// Variables that lead to the user's repository, as they are set when one of its hooks calls us.
const REPOSITORY_VARIABLES: [&str; 6] = [
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_NAMESPACE",
];

pub struct Mirror {
    pub repository: UserRepository,
    /// The lock file. It is empty unless a `sync` is running, or the last one failed or was killed.
    lock: File,
    has_failed: Cell<bool>,
}

impl Mirror {
    /// Waits for any other `sync` in this repository.
    pub fn open(repository: UserRepository) -> Result<Self, String> {
        let lock = Self::lock(&repository).map_err(|error| {
            format!(
                "{}: the copy of the team's history cannot be kept: {error}",
                repository.mirror.display()
            )
        })?;
        let mirror = Self { repository, lock, has_failed: Cell::new(false) };
        if !mirror.repository.mirror.join("HEAD").exists() {
            let format = format!("--object-format={}", mirror.repository.object_format);
            mirror.git(&["init", "--quiet", "--bare", "--template=", &format], b"")?;
        }
        Ok(mirror)
    }

    /// Takes the lock. If the last `sync` did not end cleanly, this also deletes the mirror,
    /// because a killed git leaves stale locks and half-written files.
    fn lock(UserRepository { mirror, .. }: &UserRepository) -> io::Result<File> {
        fs::create_dir_all(mirror)?;
        let path = mirror.with_added_extension("lock");
        let mut lock =
            File::options().read(true).write(true).create(true).truncate(false).open(path)?;
        lock.lock()?;
        if lock.metadata()?.len() > 0 {
            fs::remove_dir_all(mirror)?;
        }
        lock.write_all(b"in use\n")?;
        Ok(lock)
    }

    /// A git command that runs in the mirror with hooks turned off. It has the settings of the
    /// user's repository for reaching the remote.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let UserRepository { top, mirror, settings, .. } = &self.repository;
        let mut command = Command::new("git");
        command.current_dir(top).env("GIT_DIR", mirror).env("LC_ALL", "C");
        REPOSITORY_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));

        // The settings may contain a token. Other users of the machine can see arguments, but not
        // environment variables.
        let given = std::env::var("GIT_CONFIG_COUNT").ok().and_then(|it| it.parse().ok());
        let first: usize = given.unwrap_or(0);
        for (number, (name, value)) in (first..).zip(settings) {
            command.env(format!("GIT_CONFIG_KEY_{number}"), name);
            command.env(format!("GIT_CONFIG_VALUE_{number}"), value);
        }
        command.env("GIT_CONFIG_COUNT", (first + settings.len()).to_string());
        let ours =
            ["core.hooksPath=/dev/null", "gc.autoDetach=false", "maintenance.autoDetach=false"];
        command.args(ours.iter().flat_map(|setting| ["-c", setting])).args(arguments);
        command
    }

    /// Runs a command that does not reach the remote, and gives what it prints.
    pub fn git(&self, arguments: &[&str], input: &[u8]) -> Result<Vec<u8>, String> {
        let run = || {
            let mut file = tempfile::tempfile()?;
            file.write_all(input)?;
            file.rewind()?;
            self.command(arguments).stdin(file).output()
        };
        let why = match run() {
            Ok(output) if output.status.success() => return Ok(output.stdout),
            Ok(output) => safe::label(&disk::decode_text(&output.stderr)),
            Err(error) => error.to_string(),
        };
        self.has_failed.set(true);
        // Git does not always say that the disk is full, so a write of our own finds out.
        let probe = tempfile::tempfile_in(&self.repository.mirror)
            .and_then(|mut it| it.write_all(&[0; 16384]));
        let why = probe.map_or_else(|error| error.to_string(), |()| why);
        let folder = self.repository.mirror.display();
        Err(format!(
            "{folder}: git {} has failed: {why}; the next sync makes this copy anew",
            arguments[0]
        ))
    }

    /// Whether older commits are missing, and with them the details of the runs.
    pub fn is_shallow(&self) -> bool {
        self.repository.mirror.join("shallow").exists()
    }
}

impl Drop for Mirror {
    fn drop(&mut self) {
        if !self.has_failed.get() {
            // If this fails, the only cost is that the next `sync` fetches everything again.
            drop(self.lock.set_len(0));
        }
    }
}
