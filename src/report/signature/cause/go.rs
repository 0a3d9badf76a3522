//! Finds the cause in Go's test output, where a log line looks just like a failure message.

use super::{CAUSE_LINES, Trace};
use crate::model::pattern;
use crate::report::signature::frame::{Frame, leading};

pub fn log(text: &str) -> Option<Trace<'_>> {
    pattern!(
        PROGRESS = r"^(?:=== (?:RUN|PAUSE|CONT|NAME) |--- (?:FAIL|PASS|SKIP): |FAIL(?:\s|$)|exit status \d+$|Test: +\s)"
    );
    pattern!(LOGGED = r"^(([\w.-]+\.go):\d+):(?: (.*))?$");
    // The standard logger's lines come from the code under test.
    pattern!(LOG_OUTPUT = r#"^(?:\d{4}[/-]\d\d[/-]\d\d[ T]\d\d:|time=|\{"(?:time|level|ts)")"#);

    let lines = || text.lines().map(str::trim);
    let is_go = |line: &str| {
        line.starts_with("=== RUN") || line.starts_with("--- FAIL") || LOGGED.is_match(line)
    };
    lines().find(|line| is_go(line))?;

    let (mut cause, mut frames, mut places) = (Vec::new(), Vec::new(), Vec::new());
    let mut lines = lines().filter(|line| !PROGRESS.is_match(line) && !LOG_OUTPUT.is_match(line));
    let mut is_repeat = false;
    for line in
        lines.by_ref().take_while(|line| !(line.starts_with("goroutine ") && line.ends_with(':')))
    {
        if let Some(logged) = LOGGED.captures(line) {
            let [place, file, rest] =
                [1, 2, 3].map(|group| logged.get(group).map_or("", |part| part.as_str()));
            // How often a loop ran is no part of the cause, so only the first message from each
            // source line is kept.
            is_repeat = places.contains(&place);
            places.push(place);
            frames.push(Frame { file, function: "" });
            cause.extend((!is_repeat).then_some(rest));
        } else if let Some(frame) = Frame::parse(line) {
            frames.push(frame);
        } else if !is_repeat || line.starts_with("panic: ") {
            cause.push(line);
        }
    }
    // Only the first goroutine of a panic is the one that failed.
    let stack: Vec<&str> = lines.take_while(|line| !line.is_empty()).collect();
    let in_stack = stack.windows(2).filter_map(|pair| {
        Some(Frame { function: function_of(pair[0]), ..Frame::parse(pair[1])? })
    });

    // The failure tends to come after the logs.
    cause.drain(..cause.len().saturating_sub(CAUSE_LINES));
    if cause.iter().all(|line| line.is_empty()) {
        cause = vec!["failed without a message of its own, as when a subtest fails"];
    }
    Some(Trace { cause, frames: leading(in_stack.chain(frames)) })
}

/// `example.com/shop.(*Cart).Add(0xc000, 0x1)` gives `shop.(*Cart).Add`.
fn function_of(call: &str) -> &str {
    let name =
        call.strip_suffix(')').and_then(|call| call.rsplit_once('(')).map_or("", |(name, _)| name);
    name.rsplit('/').next().unwrap_or(name)
}
