//! Decides which source files not to parse. They are generated or malformed, and would take too
//! much time or memory.

use std::ops::ControlFlow;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use tree_sitter::{ParseOptions, ParseState, Parser, Tree};

use super::language::Language;
use super::tokens::Tokens;

pub const MAX_SOURCE_BYTES: u64 = 2 * 1024 * 1024;

/// A file with more opening brackets than this in one line counts as minified.
const MAX_BRACKETS: usize = 20_000;

/// In `a<a<a<…`, each `<` may be a comparison or begin type arguments. If the file ends before that is
/// settled, tree-sitter copies its whole stack once for each, in a single step that cannot be cancelled.
const MAX_OPEN_ANGLES: usize = 1000;

/// The most tokens that one syntax error may contain. A query's time grows with the square of their
/// number.
const MAX_STRAY_TOKENS: usize = 20_000;

/// The time limit for parsing one file. Garbage can take minutes to parse, and neither its size nor
/// the number of parser steps predicts that.
const MAX_TIME: Duration = Duration::from_secs(5);

/// Tells how long the work on one source has taken so far.
pub type Stopwatch<'a> = &'a dyn Fn() -> Duration;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, thiserror::Error,
)]
pub enum Unparsed {
    #[error("it is larger than the limit of {MAX_SOURCE_BYTES} bytes")]
    TooLarge,
    #[error("it is minified, with more than the limit of {MAX_BRACKETS} brackets in one line")]
    Minified,
    #[error("one syntax error in it has more than the limit of {MAX_STRAY_TOKENS} tokens")]
    Tangled,
    #[error("parsing it takes longer than the limit of {} seconds", MAX_TIME.as_secs())]
    Slow,
    #[error("it has more than the limit of {MAX_OPEN_ANGLES} `<` in one block that no `>` closes")]
    Ambiguous,
}

pub(super) fn check_text(language: Language, text: &str) -> Result<(), Unparsed> {
    let is_minified = |line: &str| {
        line.len() > MAX_BRACKETS
            && memchr::memchr3_iter(b'(', b'[', b'{', line.as_bytes()).count() > MAX_BRACKETS
    };
    if text.len() as u64 > MAX_SOURCE_BYTES {
        Err(Unparsed::TooLarge)
    } else if text.len() > MAX_BRACKETS && text.split(['\n', '\r']).any(is_minified) {
        Err(Unparsed::Minified)
    } else if has_too_many_open_angles(language, text) {
        Err(Unparsed::Ambiguous)
    } else {
        Ok(())
    }
}

/// A `<` is open until a `>` or the end of the brackets around it. A `;` does not close it, because
/// TypeScript's parser keeps both readings beyond that.
fn has_too_many_open_angles(language: Language, text: &str) -> bool {
    use Language::{CSharp, Cpp, Java, Kotlin, Tsx, TypeScript};
    let tokens = match language {
        _ if memchr::memchr_iter(b'<', text.as_bytes()).count() <= MAX_OPEN_ANGLES => return false,
        Cpp => Tokens::of_cpp(text),
        CSharp | Java | Kotlin | Tsx | TypeScript => Tokens::of_kotlin(text),
        _ => return false,
    };
    // It follows a name. That rules out `<<`, `<=`, and most tags and regular expressions.
    let may_begin_type_arguments = |at| {
        tokens.word_before(at, 1).starts_with(|first: char| first.is_alphabetic() || first == '_')
            && !matches!(tokens.word(at + 1), "<" | "=")
    };
    let (mut open, mut before_brackets) = (0_usize, Vec::new());
    tokens.all().any(|at| {
        match tokens.word(at) {
            "<" => open += usize::from(may_begin_type_arguments(at)),
            ">" => open = open.saturating_sub(1),
            "(" | "[" | "{" => before_brackets.push(open),
            ")" | "]" | "}" => open = before_brackets.pop().unwrap_or(open),
            _ => {}
        }
        open > MAX_OPEN_ANGLES
    })
}

pub(super) fn parse_in_time(
    parser: &mut Parser,
    text: &str,
    spent: Stopwatch,
) -> Result<Tree, Unparsed> {
    let mut check_time = |_: &ParseState| {
        if spent() > MAX_TIME { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    let options = ParseOptions::new().progress_callback(&mut check_time);
    let mut rest = |offset, _| text.as_bytes().get(offset..).unwrap_or_default();
    parser.parse_with_options(&mut rest, None, Some(options)).ok_or_else(|| {
        // Without a reset, the next call would resume the cancelled parse.
        parser.reset();
        Unparsed::Slow
    })
}

pub(super) fn check_tree(tree: &Tree) -> Result<(), Unparsed> {
    let mut waiting = vec![tree.root_node()];
    while let Some(node) = waiting.pop().filter(|node| node.has_error()) {
        let tokens = node.child_count() as usize - node.named_child_count();
        if node.is_error() && tokens > MAX_STRAY_TOKENS {
            return Err(Unparsed::Tangled);
        }
        waiting.extend(node.children(&mut node.walk()).filter(|child| child.has_error()));
    }
    Ok(())
}
