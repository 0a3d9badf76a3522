//! Finds, in all that a runner writes about a failure, the lines that say why and where.

use super::frame::{Frame, leading};
use crate::report::failure::GAP;
use crate::report::pattern::pattern;

const CAUSE_LINES: usize = 30;

pub struct Trace<'a> {
    pub cause: Vec<&'a str>,
    pub frames: Vec<String>,
}

pub fn find<'a>(message: &'a str, text: &'a str) -> Trace<'a> {
    let mut trace = pytest(message, text)
        .or_else(|| python(text))
        .or_else(|| go(text))
        .unwrap_or_else(|| cause_then_frames(message, text));
    trace.cause.retain(|line| !line.trim().is_empty());
    trace
}

/// pytest shows the source of each frame, outermost first, and marks the exception with `E`.
fn pytest<'a>(message: &'a str, text: &'a str) -> Option<Trace<'a>> {
    pattern!(PLACE = r"^(\S.*?\.py):\d+:(?: in (\S+)| ?[\w.]*)$");
    pattern!(DEF = r"^\s*(?:async )?def (\w+)");
    fn marked(line: &str) -> Option<&str> {
        line.strip_prefix("E ").or((line == "E").then_some(""))
    }

    let lines: Vec<&str> = text.lines().collect();
    let end = lines.iter().rposition(|line| line.starts_with("E   "));
    // A long diff pushes the start of the exception out of what is kept; `message` has it too.
    let start = end.map(|end| lines[..end].iter().rposition(|line| marked(line).is_none()));
    let mut cause = match (start, end) {
        (Some(before), Some(end)) if before.is_none_or(|before| lines[before] != GAP) => {
            assertion(lines[before.map_or(0, |at| at + 1)..=end].iter().filter_map(|l| marked(l)))
        }
        (_, Some(_)) => assertion(message.lines()),
        _ => return None,
    };
    // pytest's own message repeats the exception, but a plugin's may say more.
    let said = message.lines().next().unwrap_or_default().trim();
    let is_pytest_s =
        |line: &&str| line.contains(said) || said.contains(line) || said == "collection failure";
    if !cause.first().is_some_and(is_pytest_s) && !said.starts_with("failed on ") {
        cause.insert(0, said);
    }
    // Of chained exceptions, the first is the root.
    let root = lines.iter().find_map(|line| marked(line)).map(str::trim);
    cause.extend(root.filter(|root| !cause.contains(root)));

    let (mut frames, mut shown_function) = (Vec::new(), None);
    for line in &lines {
        if let Some(place) = PLACE.captures(line) {
            let [file, named] = [1, 2].map(|group| place.get(group).map(|part| part.as_str()));
            let function = named.or(shown_function.take()).unwrap_or_default();
            frames.push(Frame { file: file.unwrap_or_default(), function });
        } else if shown_function.is_none() && line.contains("def ") {
            shown_function =
                DEF.captures(line).and_then(|def| def.get(1)).map(|name| name.as_str());
        }
    }
    Some(Trace { cause, frames: leading(frames.into_iter().rev()) })
}

/// An exception without the explanations that pytest varies with `-v` and in CI.
fn assertion<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    pattern!(DETAIL = r"^(?:Full diff|Use -v|\.\.\.Full output truncated|Common items)");
    pattern!(SAYS_NOTHING = r"assert (?:not )?(?:False|True|None)$");
    let mut cause: Vec<&str> = Vec::new();
    for line in lines.map(str::trim).take_while(|line| !DETAIL.is_match(line)) {
        let explains =
            line.starts_with("+  ") && (line.contains(" where ") || line.contains(" and "));
        let is_needed = cause.last().is_some_and(|last| SAYS_NOTHING.is_match(last));
        if !line.is_empty() && !line.starts_with("Omitting ") && (!explains || is_needed) {
            cause.push(line);
        }
    }
    cause.truncate(CAUSE_LINES);
    cause
}

/// Python's own traceback: frames, outermost first, then the exception.
fn python(text: &str) -> Option<Trace<'_>> {
    const START: &str = "Traceback (most recent call last):";
    /// The exception follows the last frame, and is the first line that is indented less.
    fn exception(traceback: &str) -> impl Iterator<Item = &str> {
        let indent = |line: &str| line.len() - line.trim_start().len();
        let lines = traceback.lines().filter(|line| !line.trim().is_empty() && *line != GAP);
        let frame_indent = lines.clone().next().map_or(0, indent).max(1);
        lines
            .skip_while(move |line| indent(line) >= frame_indent)
            .take_while(|line| !ends_cause(line))
    }

    // In another language's failure, a traceback is only the output of a child process.
    let (before, tracebacks) = text.split_once(START)?;
    if before.lines().any(|line| Frame::parse(line).is_some()) {
        return None;
    }
    let last = tracebacks.rsplit(START).next()?;
    let mut cause: Vec<&str> = exception(last).take(CAUSE_LINES).collect();
    cause.first()?;
    cause.extend(exception(tracebacks).next().filter(|root| !cause.contains(root)));
    Some(Trace { cause, frames: leading(last.lines().rev().filter_map(Frame::parse)) })
}

/// `go test` mixes what a test logs with what it fails for, which comes last.
fn go(text: &str) -> Option<Trace<'_>> {
    pattern!(
        PROGRESS = r"^(?:=== (?:RUN|PAUSE|CONT|NAME) |--- (?:FAIL|PASS|SKIP): |FAIL(?:\s|$)|exit status \d+$|Test: +\s)"
    );
    pattern!(LOGGED = r"^([\w.-]+\.go):\d+:(?: (.*))?$");
    // The standard logger's lines come from the code under test.
    pattern!(LOG_OUTPUT = r#"^(?:\d{4}[/-]\d\d[/-]\d\d[ T]\d\d:|time=|\{"(?:time|level|ts)")"#);

    let lines = || text.lines().map(str::trim);
    if !lines().any(|line| {
        line.starts_with("=== RUN") || line.starts_with("--- FAIL") || LOGGED.is_match(line)
    }) {
        return None;
    }
    let (mut cause, mut frames) = (Vec::new(), Vec::new());
    let mut lines = lines().filter(|line| !PROGRESS.is_match(line) && !LOG_OUTPUT.is_match(line));
    for line in
        lines.by_ref().take_while(|line| !(line.starts_with("goroutine ") && line.ends_with(':')))
    {
        if let Some(logged) = LOGGED.captures(line) {
            let [file, rest] =
                [1, 2].map(|group| logged.get(group).map_or("", |part| part.as_str()));
            frames.push(Frame { file, function: "" });
            cause.push(rest);
        } else if let Some(frame) = Frame::parse(line) {
            frames.push(frame);
        } else {
            cause.push(line);
        }
    }
    // Only the first goroutine of a panic is the one that failed.
    frames.extend(lines.take_while(|line| !line.is_empty()).filter_map(Frame::parse));
    cause.drain(..cause.len().saturating_sub(CAUSE_LINES));
    if cause.iter().all(|line| line.is_empty()) {
        cause = vec!["failed without a message of its own, as when a subtest fails"];
    }
    Some(Trace { cause, frames: leading(frames) })
}

/// Most runners: some lines of cause, then frames, innermost first.
fn cause_then_frames<'a>(message: &'a str, text: &'a str) -> Trace<'a> {
    // node:test wraps what was thrown in an error of its own.
    let unwrapped =
        text.split_once("\n  cause: ").filter(|(wrapper, _)| wrapper.contains("ERR_TEST_FAILURE"));
    let text = unwrapped.map_or(text, |(_, thrown)| thrown);

    let (mut cause, mut frames) = split(text);
    let (in_message, message_frames) = split(message);
    if frames.is_empty() {
        frames = message_frames;
    }
    // Runners drop, keep or replace the line ends of a message that they repeat in the text.
    let squeezed = |lines: &[&str]| lines.concat().split_whitespace().collect::<String>();
    let first_words: String =
        squeezed(&in_message[..in_message.len().min(1)]).chars().take(80).collect();
    if !squeezed(&cause).contains(first_words.trim_end_matches("...")) {
        cause.splice(..0, in_message);
    }
    // A wrapper such as ExecutionException says little without its root.
    let is_root = |line: &&str| line.starts_with("Caused by: ") || line.starts_with("[cause]: ");
    let root = text.lines().map(str::trim).rfind(is_root);
    cause.extend(root.filter(|root| !cause.contains(root)));
    Trace { cause, frames }
}

fn split(text: &str) -> (Vec<&str>, Vec<String>) {
    // Playwright's heading, PHPUnit's and Minitest's, and GoogleTest's for an exception, all of
    // which name the test, so that tests that fail for one cause would share no signature.
    pattern!(
        HEADING = r"^(?:(?:\[.*\] › )?\S+:\d+:\d+ › |[\w\\]+::\w+(?: with data set .*)?$|unknown file$|Failure:$|\S+ \[\S+:\d+\]:$)"
    );
    pattern!(SOURCE_LINE = r"^>?\s*\d*\s*\|(?:\s|$)");
    // A later attempt, and Rust's backtrace, which is there only with RUST_BACKTRACE.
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

/// What follows such a line describes the machine, the page or the output, not the cause.
fn ends_cause(line: &str) -> bool {
    pattern!(
        APPENDIX = r"^\s*(?:Build info:|\(Session info:|Ignored nodes:|Here are the accessible roles|Error Context:|attachment #\d|Stack ?[Tt]race:|Std(?:out|err):$|-+ .*[Cc]aptured|During handling of the above|The above exception was|Shared Example Group:)"
    );
    line == GAP || APPENDIX.is_match(line)
}
