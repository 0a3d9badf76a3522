//! Tells the commands that this user typed in this checkout from any others in a store.
//!
//! A repository can bring a `.flakesight` folder along, with any command in it. So each command is
//! stored with a signature, which is an HMAC. Its key is a secret that lies in the user's own folder and
//! outside every checkout.

use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, fs};

use etcetera::BaseStrategy;
use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

use crate::disk::{self, Root};
use crate::history::StartedCommand;
use crate::model::FilePath;
use crate::model::words::hex;

/// A command that this user has typed in this checkout. No other is ever run.
#[derive(Clone)]
pub struct TypedCommand {
    pub command: StartedCommand,
    /// Where it was typed, from the workspace's root.
    pub folder: FilePath,
}

impl TypedCommand {
    /// A command that has just been typed, in the current folder. `runner` is what `--runner` said.
    pub fn new(words: Vec<String>, runner: Option<String>, root: &Root) -> Self {
        let folder = root.name_of(&disk::real_path(&env::current_dir().unwrap_or_default()));
        Self { command: StartedCommand::new(words, runner), folder }
    }

    /// Adds the signature, so that the command can be stored. If no secret can be made, as in a read-only
    /// home folder, the command gets no signature and is never run from the store.
    pub fn signed(self, root: &Root) -> Self {
        let secret = read_secret().or_else(|_| make_secret()).ok();
        let signature = secret.and_then(|secret| self.signature(&secret, root));
        Self { command: self.command.with_signature(signature), ..self }
    }

    /// Reads a stored command. It gives `None` unless this user signed it, in this checkout.
    pub fn from_store(command: &str, folder: &FilePath, root: &Root) -> Option<Self> {
        let stored =
            Self { command: StartedCommand::from_stored(command)?, folder: folder.clone() };
        let expected = stored.signature(&read_secret().ok()?, root)?;
        (stored.command.signature == Some(expected)).then_some(stored)
    }

    /// Replaces the start of the command with the project's usual way to start the runner. A bare
    /// `pytest -q` may have been typed in an activated environment, which an editor's terminal lacks.
    /// If `usual` is `.venv/bin/python -m pytest`, it becomes `.venv/bin/python -m pytest -q`.
    pub fn started_as(mut self, usual: &Self, root: &Root) -> Self {
        let (words, start) = (&mut self.command.words, &usual.command.words);
        let [_, .., runner] = &start[..] else { return self };
        let at = words.iter().take_while(|word| *word == "env" || word.contains('=')).count();
        let length = match &Vec::from_iter(words[at..].iter().map(String::as_str))[..] {
            _ if self.folder != usual.folder => return self,
            [program, ..] if program == runner => 1,
            ["python" | "python3", "-m", module, ..] if module == runner => 3,
            _ => return self,
        };
        words.splice(at..at + length, start.iter().cloned());
        self.signed(root)
    }

    pub fn is_like(&self, other: &Self) -> bool {
        (&self.command.words, &self.folder) == (&other.command.words, &other.folder)
    }

    fn signature(&self, secret: &[u8], root: &Root) -> Option<String> {
        let StartedCommand { words, runner, .. } = &self.command;
        let facts =
            serde_json::to_vec(&(root.path().to_string_lossy(), &self.folder, words, runner));
        let mac = Hmac::<Sha256>::new_from_slice(secret).ok()?;
        Some(hex(&mac.chain_update(facts.ok()?).finalize().into_bytes()))
    }
}

fn secret_file() -> io::Result<PathBuf> {
    let folders = etcetera::choose_base_strategy().map_err(io::Error::other)?;
    Ok(folders.state_dir().unwrap_or_else(|| folders.cache_dir()).join("flakesight/secret"))
}

fn read_secret() -> io::Result<Vec<u8>> {
    fs::read(secret_file()?)
}

fn make_secret() -> io::Result<Vec<u8>> {
    let (path, mut secret) = (secret_file()?, [0; 32]);
    getrandom::fill(&mut secret).map_err(|error| io::Error::other(error.to_string()))?;
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    // Only its owner can read a temporary file. If another process has written a secret first, that one
    // is kept.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(&secret)?;
    file.as_file().sync_all()?;
    drop(file.persist_noclobber(&path));
    read_secret()
}
