//! The two commands that reach the remote: one fetch and one push.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::time::Duration;

use super::mirror::Mirror;
use super::objects::FETCHED_REF;
use crate::disk;
use crate::model::words::{seconds, shorten};
use crate::model::{pattern, safe};
use crate::report::mask_credentials;
use crate::running::{ProcessEnd, Signals, Supervisor};

pub struct Remote<'a> {
    pub mirror: &'a Mirror,
    pub signals: &'a Signals,
    /// How long git may go without any progress.
    pub timeout: Duration,
}

/// Git's output when the remote has refused a fetch or a push.
pub struct RemoteRefusal(pub String);

impl Remote<'_> {
    /// Without `with_details`, it fetches only the newest commit, unless the earlier ones are here already.
    pub fn fetch(&self, with_details: bool, has_tip: bool) -> Result<(), String> {
        let (mirror, repository) = (self.mirror, &self.mirror.repository);
        let depth = match (with_details, mirror.is_shallow()) {
            (true, true) => Some("--unshallow"),
            (false, is_shallow) if is_shallow || !has_tip => Some("--depth=1"),
            _ => None,
        };
        let refspec = format!("+{}:{FETCHED_REF}", repository.history_ref);
        let mut arguments =
            vec!["fetch", "--progress", "--no-tags", "--no-recurse-submodules", "--refmap="];
        arguments.extend(depth.into_iter().chain([&*repository.remote, &refspec]));
        match self.run(&arguments)? {
            Ok(()) => Ok(()),
            Err(RemoteRefusal(words)) if words.contains("couldn't find remote ref") => {
                mirror.git(&["update-ref", "-d", FETCHED_REF], b"").map(drop)
            }
            Err(RemoteRefusal(words)) => Err(format!(
                "the team's history cannot be fetched from {}: {words}",
                safe::quoted(&repository.remote)
            )),
        }
    }

    /// The remote takes `commit` only if its ref is still at `expected`, so no push undoes another.
    pub fn push(
        &self,
        commit: &str,
        expected: Option<&str>,
    ) -> Result<Result<(), RemoteRefusal>, String> {
        let repository = &self.mirror.repository;
        let lease =
            format!("--force-with-lease={}:{}", repository.history_ref, expected.unwrap_or(""));
        let refspec = format!("{commit}:{}", repository.history_ref);
        let flags = [
            "push",
            "--progress",
            "--no-verify",
            "--no-signed",
            "--no-follow-tags",
            "--recurse-submodules=no",
        ];
        let pushed = self.run(&[&flags[..], &[&lease, &repository.remote, &refspec]].concat())?;
        if pushed.is_ok() {
            self.mirror.git(&["update-ref", FETCHED_REF, commit], b"")?;
        }
        Ok(pushed)
    }

    /// Runs git against the remote. The outer error means that git could not start, timed out or
    /// was interrupted. The inner one means that git ended with a failure.
    fn run(&self, arguments: &[&str]) -> Result<Result<(), RemoteRefusal>, String> {
        let run = || {
            let mut log = tempfile::tempfile()?;
            let supervisor = Supervisor {
                signals: self.signals,
                timeout: Some(self.timeout),
                waits_while_it_prints: true,
                run_id: &format!("sync {}", getrandom::u64().unwrap_or_default()),
                on_stop: &mut || {},
                log: Some(&log),
            };
            let end = supervisor.run_quietly(self.mirror.command(arguments))?;
            io::Result::Ok((end, error_output(&mut log)?))
        };
        match run().map_err(|error| format!("git cannot be started: {error}"))? {
            (ProcessEnd::Exited(0), _) => Ok(Ok(())),
            (ProcessEnd::Exited(_), words) => Ok(Err(RemoteRefusal(words))),
            (ProcessEnd::Interrupted, _) => Err(INTERRUPTED.to_owned()),
            (ProcessEnd::TimedOut, _) => Err(format!(
                "the remote {} has not answered for {}, so git {} was stopped. Nothing is lost: \
                 sync again, or allow more time with --timeout",
                safe::quoted(&self.mirror.repository.remote),
                seconds(self.timeout.as_millis() as u64),
                arguments[0],
            )),
        }
    }
}

pub const INTERRUPTED: &str =
    "sync was interrupted. Nothing is lost, and the next one does the rest";

impl RemoteRefusal {
    /// Whether the push was denied, so that a retry cannot help. Hosts have no common error code
    /// for that, so we look for their usual wording.
    pub fn is_for_lack_of_permission(&self) -> bool {
        pattern!(
            DENIED = r"(?i)permission|denied|not allowed|forbidden|unauthori[sz]ed|\b40[13]\b|authentication failed|could not read username|read.only|write access|hook declined|protected|hidden ref|not enabled|unable to create temporary"
        );
        DENIED.is_match(&self.0)
    }
}

/// What git has printed, without its progress, on one line.
fn error_output(log: &mut File) -> io::Result<String> {
    pattern!(
        PROGRESS = r"^(?:remote: *)?(?:$|hint:|To |From |Total \d|Delta compression|\w+ (?:objects|deltas):)"
    );
    let mut bytes = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut bytes)?;
    let text = disk::decode_text(&bytes);
    let lines = text.split(['\n', '\r']).map(str::trim).filter(|line| !PROGRESS.is_match(line));
    let words = mask_credentials(&Vec::from_iter(lines).join(" "));
    Ok(safe::line(&shorten(&words, 600)))
}
