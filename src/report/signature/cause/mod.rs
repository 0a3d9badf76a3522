//! Finds, in all that a runner writes about a failure, the lines that say why and where.

mod go;
mod plain;
mod python;

use crate::model::pattern;
use crate::report::failure::GAP;

const CAUSE_LINES: usize = 120;

pub struct Trace<'a> {
    pub cause: Vec<&'a str>,
    pub frames: Vec<String>,
}

pub fn find<'a>(message: &'a str, text: &'a str) -> Trace<'a> {
    let mut trace = python::pytest(message, text)
        .or_else(|| python::traceback(text))
        .or_else(|| go::log(text))
        .unwrap_or_else(|| plain::cause_then_frames(message, text));
    trace.cause.retain(|line| !line.trim().is_empty());
    trace
}

/// What follows such a line describes the machine, the page or the output, not the cause.
fn ends_cause(line: &str) -> bool {
    pattern!(
        APPENDIX = r"^\s*(?:Build info:|\(Session info:|Ignored nodes:|Here are the accessible roles|Error Context:|attachment #\d|Stack ?[Tt]race:|Std(?:out|err):$|-+ .*[Cc]aptured|During handling of the above|The above exception was|Shared Example Group:)"
    );
    line == GAP || APPENDIX.is_match(line)
}
