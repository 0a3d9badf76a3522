//! Starts one process, waits for it, and stops it with all its children if that is asked for.

mod relay;
mod signals;
mod tree;

use std::fs::File;
use std::io::{self, PipeWriter, Write};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use process_wrap::std::{ChildWrapper, CommandWrap};
use sysinfo::Signal;

pub use signals::Signals;

use crate::runners::launch::{Capture, Listener};
use signals::StopRequest;
use tree::{ProcessTree, RUN_ID_VARIABLE};

/// How often we look whether the process has ended.
const TICK: Duration = Duration::from_millis(2);

/// How long a runner has to tidy up before it is killed. It is short, because whoever sent us a signal
/// will not wait much longer.
const GRACE: Duration = Duration::from_secs(3);

/// A second Ctrl-C within this time stops a runner that has not ended on the first. A single one may
/// only be meant for its debugger.
const DOUBLE_PRESS: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ProcessEnd {
    /// With its exit code, or with the negated number of the signal that killed it.
    Exited(i32),
    Interrupted,
    TimedOut,
}

pub struct Supervisor<'a> {
    pub signals: &'a Signals,
    pub timeout: Option<Duration>,
    /// Whether the timeout begins again each time that the process writes to `log`.
    pub waits_while_it_prints: bool,
    /// A value that is unique to this run. It is put in the environment, to recognise the process's
    /// children.
    pub run_id: &'a str,
    /// Is called just before the process is told to stop.
    pub on_stop: &'a mut dyn FnMut(),
    /// With this, the process does not get the terminal, and all its output goes here.
    pub log: Option<&'a File>,
}

/// A runner that stays alive between experiments. It does one more piece of work for each byte on its
/// standard input.
pub struct WaitingProcess {
    child: Box<dyn ChildWrapper>,
    requests: PipeWriter,
}

impl Supervisor<'_> {
    pub fn run(
        mut self,
        mut command: Command,
        capture: Capture,
        listener: &mut dyn Listener,
    ) -> io::Result<ProcessEnd> {
        self.prepare(&mut command)?;
        let pipe = (capture != Capture::Nothing).then(io::pipe).transpose()?;
        if let Some((_, writer)) = &pipe {
            command.stdout(writer.try_clone()?);
            if capture == Capture::StdoutAndStderr {
                command.stderr(writer.try_clone()?);
            }
        }
        let mut child = spawn(command)?;

        let (has_timed_out, has_signal) =
            (&AtomicBool::new(false), self.signals.was_received.clone());
        let ((reader, writer), log) = (pipe.unzip(), self.log);
        std::thread::scope(|scope| {
            if let Some(reader) = reader {
                let is_stopped = move || {
                    has_timed_out.load(Ordering::SeqCst) || has_signal.load(Ordering::SeqCst)
                };
                scope.spawn(move || relay::relay(reader, listener, log, &is_stopped));
            }
            let end = self.wait(&mut *child, has_timed_out, &|| false);
            writer.into_iter().for_each(relay::finish);
            end
        })
    }

    /// Runs a process without passing its output through a listener.
    pub fn run_quietly(mut self, mut command: Command) -> io::Result<ProcessEnd> {
        self.prepare(&mut command)?;
        self.wait(&mut *spawn(command)?, &AtomicBool::new(false), &|| false)
    }

    /// Asks `process` for one more piece of work, or starts `command` if there is no process yet. The
    /// work is done when `is_waiting` says so, or when the process exits. A process that is still alive
    /// is left in `process` for the next call.
    pub fn run_until(
        mut self,
        process: &mut Option<WaitingProcess>,
        mut command: Command,
        is_waiting: &dyn Fn() -> bool,
    ) -> io::Result<ProcessEnd> {
        let mut own = match process.take() {
            Some(mut waiting) => {
                // If it has died meanwhile, that shows as an exit.
                drop(waiting.requests.write_all(b"\n"));
                waiting
            }
            None => {
                self.prepare(&mut command)?;
                let (input, requests) = io::pipe()?;
                command.stdin(input);
                WaitingProcess { child: spawn(command)?, requests }
            }
        };
        let end = self.wait(&mut *own.child, &AtomicBool::new(false), is_waiting)?;
        *process = own.child.try_wait()?.is_none().then_some(own);
        Ok(end)
    }

    /// Closes the input of a waiting process, and waits for it to clean up and exit.
    pub fn shut_down(mut self, WaitingProcess { mut child, requests }: WaitingProcess) {
        drop(requests);
        drop(self.wait(&mut *child, &AtomicBool::new(false), &|| false));
    }

    fn prepare(&self, command: &mut Command) -> io::Result<()> {
        command.env(RUN_ID_VARIABLE, self.run_id);
        if let Some(log) = self.log {
            command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
        }
        Ok(())
    }

    fn wait(
        &mut self,
        child: &mut dyn ChildWrapper,
        has_timed_out: &AtomicBool,
        is_waiting: &dyn Fn() -> bool,
    ) -> io::Result<ProcessEnd> {
        let (mut started, mut last_press, mut printed) = (Instant::now(), None::<Instant>, 0);
        loop {
            let request = self.signals.wait(TICK);
            let status = child.try_wait()?;
            if let Some(log) = self.log.filter(|_| self.waits_while_it_prints) {
                let before = std::mem::replace(&mut printed, log.metadata()?.len());
                started = if printed > before { Instant::now() } else { started };
            }
            let is_late = self.timeout.is_some_and(|longest| started.elapsed() > longest);
            let (signal, end) = match (request, status) {
                (None, Some(status)) if !self.signals.was_received() => {
                    return Ok(ProcessEnd::Exited(code_of(status)));
                }
                (_, Some(_)) | (Some(StopRequest::Terminate), _) => {
                    (Signal::Term, ProcessEnd::Interrupted)
                }
                (Some(StopRequest::Interrupt), _) => (Signal::Interrupt, ProcessEnd::Interrupted),
                // A process without the terminal cannot be in a debugger, so one Ctrl-C is enough.
                (Some(StopRequest::Keyboard), _) if self.log.is_some() => {
                    (Signal::Interrupt, ProcessEnd::Interrupted)
                }
                (Some(StopRequest::Keyboard), _) => {
                    (self.on_stop)();
                    let earlier = last_press.replace(Instant::now());
                    if earlier.is_none_or(|earlier| earlier.elapsed() > DOUBLE_PRESS) {
                        continue;
                    }
                    (Signal::Term, ProcessEnd::Interrupted)
                }
                (None, None) if is_waiting() && !self.signals.was_received() => {
                    return Ok(ProcessEnd::Exited(0));
                }
                // On an interrupt, most runners say where they were and write their reports.
                (None, None) if is_late => (Signal::Interrupt, ProcessEnd::TimedOut),
                (None, None) => continue,
            };
            has_timed_out.store(end == ProcessEnd::TimedOut, Ordering::SeqCst);
            (self.on_stop)();
            self.stop(child, status.is_none(), signal)?;
            return Ok(end);
        }
    }

    /// Returns once neither the process nor any of its children is left.
    fn stop(&self, child: &mut dyn ChildWrapper, is_alive: bool, signal: Signal) -> io::Result<()> {
        let mut tree = ProcessTree::of(is_alive.then(|| child.id()), self.run_id);
        let (started, mut next) = (Instant::now(), Some(signal));
        // A shell makes its background jobs ignore SIGINT, so those that outlive the runner get
        // SIGTERM.
        let mut for_survivors = Some(Signal::Term).filter(|_| signal == Signal::Interrupt);
        while tree.signal(next) && started.elapsed() < GRACE {
            std::thread::sleep(10 * TICK);
            next = child.try_wait()?.and_then(|_| for_survivors.take());
        }
        // Killing the process group, or the job object on Windows, also reaches children that we have
        // not found.
        drop(child.start_kill());
        while tree.signal(Some(Signal::Kill)) && started.elapsed() < 2 * GRACE {
            std::thread::sleep(TICK);
        }
        child.try_wait().map(drop)
    }
}

/// On a terminal the process stays in our process group. That lets its debugger read the keyboard, and
/// keeps Ctrl-C and Ctrl-Z working. Elsewhere it gets a group of its own, so that a signal to our group
/// reaches it once, through us.
fn spawn(command: Command) -> io::Result<Box<dyn ChildWrapper>> {
    let mut command = CommandWrap::from(command);
    #[cfg(unix)]
    if std::fs::File::open("/dev/tty").is_err() {
        command.wrap(process_wrap::std::ProcessGroup::leader());
    }
    #[cfg(windows)]
    command.wrap(process_wrap::std::JobObject);
    command.spawn()
}

fn code_of(status: ExitStatus) -> i32 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return -signal;
    }
    status.code().unwrap_or(-1)
}
