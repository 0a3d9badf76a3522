//! The temporary folder through which flakesight talks to a runner, and the runner that waits on it.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::PathBuf;
use std::time::Duration;

use tempfile::TempDir;

use super::process::{Signals, Supervisor, WaitingProcess};
use crate::disk;
use crate::report::Failure;
use crate::runners::launch::{EVENTS_FILE, Launch, PLAN_FILE, WAITING_FILE};

/// How long a runner that has waited may take to end, which may mean stopping a database.
const LONGEST_TEARDOWN: Duration = Duration::from_secs(20);

const OUTPUT_FILE: &str = "output.txt";
const OUTPUT_BYTES_KEPT: u64 = 2000;

pub struct Scratch {
    pub path: PathBuf,
    pub waiting: Option<WaitingProcess>,
    /// The arguments and variables of the latest launch. A waiting runner can be used again only if
    /// they stay the same.
    started_with: (Vec<String>, Vec<(&'static str, String)>),
    _folder: TempDir,
}

impl Scratch {
    pub fn new() -> Result<Self, String> {
        let folder =
            tempfile::Builder::new().prefix("flakesight-").tempdir().map_err(unwritable)?;
        let (path, started_with) = (disk::real_path(folder.path()), Default::default());
        Ok(Self { path, waiting: None, started_with, _folder: folder })
    }

    /// Writes what `launch` needs, and gives the file for the runner's output.
    pub fn prepare(&mut self, launch: &Launch, signals: &Signals) -> Result<File, String> {
        let started_with = (launch.arguments.clone(), launch.variables.clone());
        if std::mem::replace(&mut self.started_with, started_with) != self.started_with {
            // The waiting runner must end before a new one starts, since both could need the same port
            // or database.
            self.shut_down(signals);
        }
        drop(fs::remove_file(self.path.join(WAITING_FILE)));
        let is_needed = |name: &str| self.waiting.is_none() || name == PLAN_FILE;
        let files = launch.files.iter().filter(|(name, _)| is_needed(name));
        let files = files.map(|(name, text)| (*name, &**text));
        let earlier_events = self.path.join(EVENTS_FILE).exists().then_some((EVENTS_FILE, ""));
        for (name, text) in files.chain(earlier_events).chain([(OUTPUT_FILE, "")]) {
            fs::write(self.path.join(name), text).map_err(unwritable)?;
        }
        File::options().append(true).open(self.path.join(OUTPUT_FILE)).map_err(unwritable)
    }

    /// Lets a waiting runner end.
    pub fn shut_down(&mut self, signals: &Signals) {
        let Some(process) = self.waiting.take() else { return };
        let (timeout, run_id) = (Some(LONGEST_TEARDOWN), &self.path.to_string_lossy());
        Supervisor {
            signals,
            timeout,
            waits_while_it_prints: false,
            run_id,
            on_stop: &mut || {},
            log: None,
        }
        .shut_down(process);
    }

    /// The last lines of the runner's output file, each with a bar before it to show that it is quoted.
    pub fn end_of_output(&self) -> io::Result<String> {
        let (mut file, mut bytes) = (File::open(self.path.join(OUTPUT_FILE))?, Vec::new());
        let start = file.metadata()?.len().saturating_sub(OUTPUT_BYTES_KEPT);
        file.seek(SeekFrom::Start(start))?;
        file.take(OUTPUT_BYTES_KEPT).read_to_end(&mut bytes)?;
        // Treating the output as a failure's text removes colours and credentials from it.
        let text = Failure::of_texts("", "", &disk::decode_text(&bytes)).in_full();
        let lines = text.lines().skip(usize::from(start > 0)).map(|line| format!("  │ {line}"));
        Ok(Vec::from_iter(lines).join("\n"))
    }
}

fn unwritable(error: io::Error) -> String {
    let folder = std::env::temp_dir();
    format!("{}: a temporary file cannot be written there: {error}", folder.display())
}
