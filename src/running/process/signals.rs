//! Ctrl-C and SIGTERM. They do not end flakesight at once, since it has a runner to stop and results to keep.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use signal_hook::consts::SIGINT;

#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(windows, expect(dead_code))]
pub enum StopRequest {
    /// A person has pressed Ctrl-C, which the terminal sends to the runner as well.
    Keyboard,
    Interrupt,
    Terminate,
}

pub struct Signals {
    requests: Receiver<StopRequest>,
    /// Whether a signal has arrived. The signal handler itself sets this, so it is set before any
    /// thread can see an effect of the signal.
    pub(super) was_received: Arc<AtomicBool>,
}

impl Signals {
    pub fn catch() -> io::Result<Self> {
        let ((sender, requests), was_received) = (channel(), Arc::new(AtomicBool::new(false)));
        for number in listen(sender)? {
            signal_hook::flag::register(number, was_received.clone())?;
        }
        Ok(Self { requests, was_received })
    }

    /// Whether any signal has arrived so far.
    pub fn was_received(&self) -> bool {
        self.was_received.load(Ordering::SeqCst)
    }

    pub(super) fn wait(&self, longest: Duration) -> Option<StopRequest> {
        self.requests.recv_timeout(longest).ok()
    }
}

/// Starts a thread that sends a request for each signal, and gives the numbers of those signals.
#[cfg(unix)]
fn listen(requests: Sender<StopRequest>) -> io::Result<Vec<i32>> {
    use std::io::IsTerminal;

    use signal_hook::consts::{SIGHUP, SIGTERM};
    use signal_hook::iterator::SignalsInfo;
    use signal_hook::iterator::exfiltrator::WithOrigin;

    // SIGHUP is caught only if one of these streams is a terminal. `nohup` wants the signal ignored,
    // and redirects all three away from the terminal.
    let streams =
        [io::stdin().is_terminal(), io::stdout().is_terminal(), io::stderr().is_terminal()];
    let hang_up = streams.contains(&true).then_some(SIGHUP);
    let numbers = Vec::from_iter([SIGINT, SIGTERM].into_iter().chain(hang_up));
    let mut signals = SignalsInfo::<WithOrigin>::new(&numbers)?;
    std::thread::spawn(move || {
        signals.forever().try_for_each(|origin| {
            requests.send(match (origin.signal, origin.process) {
                (SIGINT, None) => StopRequest::Keyboard,
                (SIGINT, Some(_)) => StopRequest::Interrupt,
                _ => StopRequest::Terminate,
            })
        })
    });
    Ok(numbers)
}

#[cfg(windows)]
fn listen(requests: Sender<StopRequest>) -> io::Result<Vec<i32>> {
    let is_pressed = Arc::new(AtomicBool::new(false));
    signal_hook::flag::register(SIGINT, is_pressed.clone())?;
    std::thread::spawn(move || {
        while !is_pressed.swap(false, Ordering::SeqCst)
            || requests.send(StopRequest::Keyboard).is_ok()
        {
            std::thread::sleep(Duration::from_millis(10));
        }
    });
    Ok(vec![SIGINT])
}
