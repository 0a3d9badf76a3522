//! Kotest's containers and tests, in all its spec styles.
//!
//! Each is a block with its title in front. They are read from the tokens, because one statement
//! that the grammar does not know would hide them all.

use std::ops::Range;

use crate::model::{Span, pattern};
use crate::source::tokens::Tokens;
use crate::source::{Found, Kind, Title};

/// `Language::declared_names` has this name for a file that imports Kotest's specs.
pub const MARKER: &str = "io.kotest.core";

enum SpecBlock {
    Test(Found),
    Container(Found),
    /// A test, or a container if it has tests inside. `withData` makes one of each value.
    Either(Found),
    /// A test factory, such as `funSpec { … }`, which any spec may include.
    Factory,
    /// A hook, which has only ordinary code.
    Hook,
}

pub fn read(tokens: &Tokens) -> Vec<Found> {
    let mut found: Vec<Found> = Vec::new();
    // Where the last block of ordinary code ends, and which definition the last `Either` is.
    let (mut code_end, mut either) = (0, None::<usize>);
    for brace in tokens.all().filter(|&at| tokens.word(at) == "{") {
        let extent = tokens.span(brace).start..tokens.block_end(brace);
        let Some(block) = (extent.start >= code_end).then(|| block(tokens, brace)).flatten() else {
            continue;
        };
        if let (Some(outer), SpecBlock::Test(_) | SpecBlock::Container(_) | SpecBlock::Either(_)) =
            (either, &block)
            && found[outer].extent.contains(&extent.start)
        {
            found[outer].kind = Kind::SpecGroup;
        }
        match block {
            SpecBlock::Test(test) => {
                code_end = extent.end;
                found.push(test);
            }
            SpecBlock::Container(container) => found.push(container),
            SpecBlock::Either(definition) => {
                either = Some(found.len());
                found.push(definition);
            }
            SpecBlock::Factory => found.push(Found::helper(extent)),
            SpecBlock::Hook => code_end = extent.end,
        }
    }
    found
}

/// What the block that opens at `brace` is, from the tokens before it.
fn block(tokens: &Tokens, brace: usize) -> Option<SpecBlock> {
    pattern!(HOOK = r"^(?:before|after)(?:Test|Each|Any|Container|Spec|Invocation)$");
    pattern!(FACTORY = r"^(?:fun|string|should|describe|behavior|word|free|feature|expect)Spec$");
    let last = without_config(tokens, brace.checked_sub(1)?)?;
    let end = tokens.block_end(brace);
    let before_operator = || without_config(tokens, last.checked_sub(1)?);
    let title_before_operator = || before_operator().filter(|&at| tokens.is_string(at));
    let titled = |kind, at: usize| titled(tokens, kind, at..at + 1, tokens.span(at).start..end);
    match keyword(tokens.word(last)) {
        _ if tokens.is_string(last) => Some(SpecBlock::Test(titled(Kind::Spec, last))),
        ")" => call(tokens, tokens.partner(last)?, end),
        "-" => Some(SpecBlock::Container(titled(Kind::SpecGroup, before_operator()?))),
        word @ ("should" | "when") => {
            let mut container = titled(Kind::SpecGroup, title_before_operator()?);
            container.details.aliases.push(container.title.map(|title| format!("{title} {word}")));
            Some(SpecBlock::Container(container))
        }
        word if HOOK.is_match(word) => Some(SpecBlock::Hook),
        word => FACTORY.is_match(word).then_some(SpecBlock::Factory),
    }
}

/// A block that follows the arguments which open at `open`, and ends at `end` in the text.
fn call(tokens: &Tokens, open: usize, end: usize) -> Option<SpecBlock> {
    let callee = open.checked_sub(1)?;
    let is_other = match tokens.word_before(callee, 1) {
        "fun" | "class" => true,
        "." => tokens.word_before(callee, 2) != "this",
        // Without backticks, `when` is Kotlin's keyword and not Kotest's container.
        _ => tokens.word(callee) == "when",
    };
    let mut title = tokens.arguments(open).into_iter().next().filter(|_| !is_other)?;
    if title.len() > 2 && tokens.word(title.start + 1) == "=" {
        title.start += 2;
    }
    let extent = tokens.span(callee).start..end;
    match keyword(tokens.word(callee)) {
        "context" | "describe" | "feature" | "given" | "when" | "and" => {
            Some(SpecBlock::Container(titled(tokens, Kind::SpecGroup, title, extent)))
        }
        "test" | "it" | "expect" | "scenario" | "then" => {
            Some(SpecBlock::Test(titled(tokens, Kind::Spec, title, extent)))
        }
        "should" => {
            let mut test = titled(tokens, Kind::Spec, title, extent);
            test.details.aliases.push(test.title.map(|title| format!("should {title}")));
            Some(SpecBlock::Test(test))
        }
        "withData" | "withTests" | "withContexts" => Some(SpecBlock::Either(Found::new(
            Kind::Spec,
            Title::hole(),
            tokens.span(callee),
            extent,
        ))),
        // A project's own wrapper, such as `databaseTest("…")`.
        word if word.to_lowercase().contains("test") && tokens.is_string(title.start) => {
            Some(SpecBlock::Either(titled(tokens, Kind::Spec, title, extent)))
        }
        _ => None,
    }
}

/// Kotest leaves out the `f:` that focuses a test and the `!` that skips it.
fn titled(tokens: &Tokens, kind: Kind, title: Range<usize>, extent: Span) -> Found {
    let (title, place) = tokens.title(title);
    let plain = |title: &str| {
        title.strip_prefix("f:").or(title.strip_prefix('!')).unwrap_or(title).to_owned()
    };
    Found::new(kind, title.map(plain), place, extent)
}

/// The token before `.config(…)`, if that ends at `last`.
fn without_config(tokens: &Tokens, last: usize) -> Option<usize> {
    match tokens.partner(last).filter(|_| tokens.word(last) == ")") {
        Some(open) if tokens.word_before(open, 1) == "config" => open.checked_sub(3),
        _ => Some(last),
    }
}

/// One spelling for `Given`, `` `when` ``, the skipped `xit` and the focused `fit`.
fn keyword(word: &str) -> &str {
    const KEYWORDS: [&str; 12] = [
        "context", "describe", "feature", "given", "when", "and", "test", "it", "expect",
        "scenario", "then", "should",
    ];
    let word = word.trim_matches('`');
    let is_it = |keyword: &&str| {
        let spellings = [Some(word), word.strip_prefix(['x', 'f'])];
        spellings.into_iter().flatten().any(|spelling| spelling.eq_ignore_ascii_case(keyword))
    };
    KEYWORDS.into_iter().find(is_it).unwrap_or(word)
}
