//! Python: pytest's style, and the interpreter's own.

use super::{CAUSE_LINES, Trace, ends_cause};
use crate::model::pattern;
use crate::report::failure::GAP;
use crate::report::signature::frame::{Frame, leading};

/// pytest shows the source of each frame, outermost first, and marks the exception with `E`.
pub fn pytest<'a>(message: &'a str, text: &'a str) -> Option<Trace<'a>> {
    pattern!(DEF = r"^>?\s*(?:async )?def (\w+)");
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
    let is_pytest_s = |line: &str| {
        line.contains(said)
            || (!line.is_empty() && said.contains(line))
            || said == "collection failure"
    };
    if !lines.iter().filter_map(|line| marked(line)).map(str::trim).any(is_pytest_s)
        && !said.starts_with("failed on ")
    {
        cause.insert(0, said);
    }
    // Of chained exceptions, the first is the root.
    let first = lines.iter().position(|line| marked(line).is_some());
    let root = first.filter(|&first| start.flatten().is_some_and(|before| first < before));
    cause.extend(
        root.and_then(|root| marked(lines[root]))
            .map(str::trim)
            .filter(|root| !cause.contains(root)),
    );

    let (mut frames, mut shown_function) = (Vec::new(), None);
    for line in &lines {
        if let Some((file, named)) = place(line) {
            let function = named.or(shown_function.take()).unwrap_or_default();
            frames.push(Frame { file, function });
        } else if shown_function.is_none() && line.contains("def ") {
            shown_function =
                DEF.captures(line).and_then(|def| def.get(1)).map(|name| name.as_str());
        }
    }
    Some(Trace { cause, frames: leading(frames.into_iter().rev()) })
}

/// The file of a line such as `a.py:3: in test_a` or `a.py:3: KeyError`, and the function if it names one.
fn place(line: &str) -> Option<(&str, Option<&str>)> {
    // One pattern with capture groups would do the same, but take ten times as long.
    pattern!(REST = r"^\d+:(?: in \S+| ?[\w.]*)$");
    let colons =
        memchr::memchr_iter(b':', line.as_bytes()).filter(|&colon| line[..colon].ends_with(".py"));
    let mut splits = colons
        .filter(|&colon| colon > ".py".len() && !line.starts_with(char::is_whitespace))
        .map(|colon| (&line[..colon], &line[colon + 1..]));
    let (file, rest) = splits.find(|(_, rest)| REST.is_match(rest))?;
    Some((file, rest.split_once(':')?.1.strip_prefix(" in ")))
}

/// An exception without the explanations that pytest varies with `-v` and in CI.
fn assertion<'a>(lines: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    pattern!(DETAIL = r"^(?:Full diff|Use -v|\.\.\.Full output truncated|Common items)");
    pattern!(
        UNORDERED = r"^(?:Extra items in the \w+ set|Differing items|(?:Left|Right) contains \d+ more items?):$"
    );
    pattern!(SAYS_NOTHING = r"assert (?:not )?(?:False|True|None)$");
    let mut cause: Vec<&str> = Vec::new();
    let mut is_truncated = false;
    for line in lines.map(str::trim) {
        if DETAIL.is_match(line) {
            is_truncated = line.contains("truncated");
            break;
        }
        let explains =
            line.starts_with("+  ") && (line.contains(" where ") || line.contains(" and "));
        let is_needed = cause.last().is_some_and(|last| SAYS_NOTHING.is_match(last));
        if !line.is_empty() && !line.starts_with("Omitting ") && (!explains || is_needed) {
            cause.push(line);
        }
    }
    // Sets and dictionaries come in the order of their hashes, which each process seeds anew.
    let is_heading = |line: &&str| UNORDERED.is_match(line);
    let first_heading = cause.iter().position(is_heading);
    if let Some(first) = first_heading.filter(|_| is_truncated) {
        // If pytest truncated the list, which items it shows is random too.
        cause.truncate(first);
    } else if let Some(first) = first_heading {
        cause.drain(first.saturating_sub(1)..first);
        for items in cause[first.saturating_sub(1)..].split_mut(is_heading) {
            items.sort_unstable();
        }
    }
    cause.truncate(CAUSE_LINES);
    cause
}

/// Python's own traceback: frames, outermost first, then the exception.
pub fn traceback(text: &str) -> Option<Trace<'_>> {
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
