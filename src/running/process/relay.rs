//! Passes a runner's output through its listener to the terminal, one line at a time.

use std::fs::File;
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};

use crate::runners::launch::{Listener, ShownOutput};

/// A longer line is passed on in pieces, so that memory does not grow with it.
const LONGEST_LINE: u64 = 1024 * 1024;

/// We write this line to the pipe to mark the end of the output. Waiting for the pipe to close would
/// not work, because a daemon that the runner has started may keep it open for hours.
const LAST_LINE: &[u8] = b"\0flakesight: the runner has ended\0\n";

/// The output goes to `log` instead, if there is one. `is_interrupted` says whether the runner has been told to stop.
pub fn relay(
    pipe: PipeReader,
    listener: &mut dyn Listener,
    log: Option<&File>,
    is_interrupted: &dyn Fn() -> bool,
) {
    let mut pipe = BufReader::with_capacity(64 * 1024, pipe);
    let (mut line, mut shown) = (Vec::new(), ShownOutput::default());
    loop {
        line.clear();
        let read = (&mut pipe).take(LONGEST_LINE).read_until(b'\n', &mut line).unwrap_or(0);
        let own = line.strip_suffix(LAST_LINE);
        if is_interrupted() {
            listener.interrupt();
        }
        if let Some(heard) = Some(own.unwrap_or(&line)).filter(|heard| !heard.is_empty()) {
            listener.on_line(heard, &mut shown);
        }
        let is_last = read == 0 || own.is_some();
        let has_more = pipe.buffer().contains(&b'\n') && shown.stderr.is_empty();
        if is_last || !has_more {
            // If nobody reads our output any more, the results are still worth having.
            if let Some(mut log) = log {
                drop(log.write_all(&[shown.stdout, shown.stderr].concat()));
            } else {
                drop(io::stdout().write_all(&shown.stdout).and_then(|()| io::stdout().flush()));
                drop(io::stderr().write_all(&shown.stderr));
            }
            shown = ShownOutput::default();
        }
        if is_last {
            return;
        }
    }
}

/// Lets [`relay`] return, once it has passed on all that the runner wrote.
pub fn finish(mut pipe: PipeWriter) {
    drop(pipe.write_all(LAST_LINE));
}
