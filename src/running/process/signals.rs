//! Ctrl-C and SIGTERM. They do not end flakesight at once, since it has a runner to stop and results to keep.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use signal_hook::consts::{SIGINT, SIGTERM};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StopRequest {
    /// A person has pressed Ctrl-C, which the terminal sends to the runner as well.
    Keyboard,
    #[cfg_attr(windows, expect(dead_code))]
    Interrupt,
    Terminate,
}

pub struct Signals {
    requests: Receiver<StopRequest>,
    /// It is set inside the signal handler, so no thread can see the signal's effects before it.
    pub(super) has_come: Arc<AtomicBool>,
}

impl Signals {
    pub fn catch() -> io::Result<Self> {
        let (sender, requests) = channel();
        let has_come = Arc::new(AtomicBool::new(false));
        #[cfg(unix)]
        {
            use signal_hook::iterator::{SignalsInfo, exfiltrator::WithOrigin};
            use std::io::IsTerminal;
            // Without a terminal, `nohup` may have asked to ignore a hang-up.
            let hang_up = io::stderr().is_terminal().then_some(signal_hook::consts::SIGHUP);
            let numbers = Vec::from_iter([SIGINT, SIGTERM].into_iter().chain(hang_up));
            for &number in &numbers {
                signal_hook::flag::register(number, has_come.clone())?;
            }
            let mut signals = SignalsInfo::<WithOrigin>::new(numbers)?;
            std::thread::spawn(move || {
                signals.forever().try_for_each(|origin| {
                    sender.send(match (origin.signal, origin.process) {
                        (SIGINT, None) => StopRequest::Keyboard,
                        (SIGINT, Some(_)) => StopRequest::Interrupt,
                        _ => StopRequest::Terminate,
                    })
                })
            });
        }
        #[cfg(windows)]
        for (number, request) in
            [(SIGINT, StopRequest::Keyboard), (SIGTERM, StopRequest::Terminate)]
        {
            let sender = sender.clone();
            signal_hook::flag::register(number, has_come.clone())?;
            // SAFETY: Windows runs a handler on a thread of its own, where it may do anything.
            unsafe { signal_hook::low_level::register(number, move || _ = sender.send(request)) }?;
        }
        Ok(Self { requests, has_come })
    }

    /// Whether any has come so far.
    pub fn has_come(&self) -> bool {
        self.has_come.load(Ordering::SeqCst)
    }

    pub(super) fn wait(&self, longest: Duration) -> Option<StopRequest> {
        self.requests.recv_timeout(longest).ok()
    }
}
