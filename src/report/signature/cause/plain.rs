//! The style of most runners: some lines of cause, then frames, innermost first.

use super::{CAUSE_LINES, Trace, ends_cause};
use crate::model::pattern;
use crate::report::signature::frame::{Frame, leading};

pub fn cause_then_frames<'a>(message: &'a str, text: &'a str) -> Trace<'a> {
    // node:test wraps what was thrown in an error of its own.
    let unwrapped =
        text.split_once("\n  cause: ").filter(|(wrapper, _)| wrapper.contains("ERR_TEST_FAILURE"));
    let text = unwrapped.map_or(text, |(_, thrown)| thrown);

    let (mut cause, mut frames) = split(text);
    let (in_message, message_frames) = split(message);
    if frames.is_empty() {
        frames = message_frames;
    }
    // A runner that repeats the message in the text may change its line ends, so the two are
    // compared without white space.
    let squeezed = |lines: &[&str]| lines.concat().split_whitespace().collect::<String>();
    let first_words: String =
        squeezed(&in_message[..in_message.len().min(1)]).chars().take(80).collect();
    if !squeezed(&cause).contains(first_words.trim_end_matches("...")) {
        cause.splice(..0, in_message);
    }
    let root: Vec<&str> = root_cause(text).filter(|line| !cause.contains(line)).collect();
    cause.extend(root);
    Trace { cause, frames }
}

/// A wrapper such as ExecutionException says little without its root.
fn root_cause(text: &str) -> impl Iterator<Item = &str> {
    let lines: Vec<&str> = text.lines().map(str::trim).collect();
    let span = lines.iter().enumerate().rev().find_map(|(at, line)| match *line {
        // PHPUnit, Jest and RSpec.
        "Caused by" | "Cause:" => Some((at + 1, 1)),
        "--- Caused by: ---" => Some((at + 1, 2)),
        _ => (line.starts_with("Caused by: ")
            || line.starts_with("[cause]: ")
            || line.starts_with("Cause: "))
        .then_some((at, 1)),
    });
    let (start, length) = span.unwrap_or_default();
    lines.into_iter().skip(start).take(length)
}

fn split(text: &str) -> (Vec<&str>, Vec<String>) {
    // The headings of Playwright, PHPUnit and Minitest, and GoogleTest's heading for an exception.
    // They are skipped because they name the test, which would give tests that fail for the same
    // cause different signatures.
    pattern!(
        HEADING = r"^(?:(?:\[.*\] › )?\S+:\d+:\d+ › |[\w\\]+::\w+(?: with data set .*)?$|unknown file$|Failure:$|\S+ \[\S+:\d+\]:$)"
    );
    pattern!(SOURCE_LINE = r"^>?\s*\d*\s*\|(?:\s|$)");
    // The text ends at a later attempt, or at Rust's backtrace, which is printed only with
    // RUST_BACKTRACE.
    pattern!(END = r"^(?:Retry #\d+ ─|stack backtrace:$|note: run with `RUST_BACKTRACE)");

    let mut lines = (text.lines().map(str::trim))
        .filter(|line| !line.is_empty())
        .take_while(|line| !END.is_match(line))
        .skip_while(|line| HEADING.is_match(line));
    let (mut cause, mut frames) = (Vec::new(), Vec::new());
    while let Some(line) = lines.next() {
        if let Some(frame) = Frame::parse(line) {
            frames.push(frame);
            if cause.is_empty() && frames.len() == 1 {
                continue;
            }
            break;
        }
        if line == "Call log:" {
            // Playwright's log starts with what it waited for; the rest depends on timing.
            cause.extend(lines.next().filter(|line| line.starts_with('-')));
            break;
        }
        if ends_cause(line) || cause.len() == CAUSE_LINES {
            break;
        }
        if !SOURCE_LINE.is_match(line) {
            cause.push(line);
        }
    }
    (cause, leading(frames.into_iter().chain(lines.filter_map(Frame::parse))))
}
