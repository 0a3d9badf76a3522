//! Source text as a list of tokens, for code that the grammars parse unreliably: unexpanded macros
//! in C++, and statements in Kotlin.

use std::ops::Range;

use regex::Regex;

use super::Title;
use super::literal::{escaped, with_placeholders};
use crate::model::{Span, pattern};

/// A verbose-mode pattern for a comment, a string, a character or a name in backticks. Brackets and
/// keywords inside these are not code.
pub const KOTLIN_COMMENT_OR_LITERAL: &str = r#"//.* | /\*(?s:.*?)\*/ | """(?s:.*?)"{3,} | "(?:\\.|\$\{(?:"[^"\n]*"|[^}\n])*\}|[^"\\\n])*"
    | '(?:\\.[^'\n]*|[^'\\\n])' | `[^`\n]*`"#;

/// The tokens of a text, without its comments. Methods refer to a token by its index.
pub struct Tokens<'s> {
    text: &'s str,
    spans: Vec<Span>,
    /// For each bracket, the one that closes or opens it.
    partners: Vec<Option<usize>>,
    /// Whether `$name` in a string stands for a value.
    has_templates: bool,
}

impl<'s> Tokens<'s> {
    pub fn of_cpp(text: &'s str) -> Self {
        pattern!(
            TOKEN = r#"(?x) //.* | /\*(?s:.*?)\*/ | (?:u8)?R"\((?s:.*?)\)" | (?:u8)?R"\w+\((?s:.*?)\)\w+"
                | (?:u8)?"(?:\\(?s:.)|[^"\\\n])*" | '(?:\\.[^'\n]*|[^'\\\n])' | [0-9][0-9a-zA-Z'.]* | \w+ | << | \S"#
        );
        Self::new(text, &TOKEN, false)
    }

    pub fn of_java(text: &'s str) -> Self {
        Self { has_templates: false, ..Self::of_kotlin(text) }
    }

    pub fn of_kotlin(text: &'s str) -> Self {
        pattern!(TOKEN = &format!(r"(?x) {KOTLIN_COMMENT_OR_LITERAL} | \w+ | \S"));
        Self::new(text, &TOKEN, true)
    }

    fn new(text: &'s str, token: &Regex, has_templates: bool) -> Self {
        let is_comment = |word: &str| word.starts_with("//") || word.starts_with("/*");
        let code = token.find_iter(text).filter(|token| !is_comment(token.as_str()));
        let spans: Vec<Span> = code.map(|token| token.range()).collect();
        let mut partners = vec![None; spans.len()];
        // Each kind is paired by itself, so that a half-typed call does not upset the braces.
        let mut open: [Vec<usize>; 3] = Default::default();
        for (at, span) in spans.iter().enumerate() {
            let word = &text[span.clone()];
            let Some(bracket) = ["(", ")", "[", "]", "{", "}"].iter().position(|&one| one == word)
            else {
                continue;
            };
            if bracket % 2 == 0 {
                open[bracket / 2].push(at);
            } else if let Some(start) = open[bracket / 2].pop() {
                (partners[start], partners[at]) = (Some(at), Some(start));
            }
        }
        Self { text, spans, partners, has_templates }
    }

    pub fn all(&self) -> Range<usize> {
        0..self.spans.len()
    }

    /// The text of the token at `at`, or an empty string past the last token.
    pub fn word(&self, at: usize) -> &'s str {
        self.spans.get(at).map_or("", |span| &self.text[span.clone()])
    }

    /// The token that comes `steps` before `at`. It is empty before the first.
    pub fn word_before(&self, at: usize, steps: usize) -> &'s str {
        at.checked_sub(steps).map_or("", |at| self.word(at))
    }

    pub fn span(&self, at: usize) -> Span {
        self.spans.get(at).cloned().unwrap_or(self.text.len()..self.text.len())
    }

    pub fn partner(&self, bracket: usize) -> Option<usize> {
        *self.partners.get(bracket)?
    }

    pub fn is_string(&self, at: usize) -> bool {
        self.word(at).len() > 1 && self.word(at).ends_with('"')
    }

    pub fn are_braces_paired(&self) -> bool {
        self.all().all(|at| !matches!(self.word(at), "{" | "}") || self.partner(at).is_some())
    }

    /// Where in the text the block ends that opens at `brace`.
    pub fn block_end(&self, brace: usize) -> usize {
        self.partner(brace).map_or(self.text.len(), |close| self.span(close).end)
    }

    /// The tokens of `range`, without what is inside brackets and without the closing ones.
    pub fn outermost(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let next = |&at: &usize| Some(self.partner(at).unwrap_or(at).max(at) + 1);
        std::iter::successors(Some(range.start), next).take_while(move |&at| at < range.end)
    }

    /// The tokens of each argument in the parentheses that open at `open`.
    pub fn arguments(&self, open: usize) -> Vec<Range<usize>> {
        let Some(close) = self.partner(open).filter(|_| self.word(open) == "(") else {
            return Vec::new();
        };
        let commas = self.outermost(open + 1..close).filter(|&at| self.word(at) == ",");
        let mut start = open + 1;
        let arguments =
            commas.chain([close]).map(|end| std::mem::replace(&mut start, end + 1)..end);
        arguments.filter(|argument| !argument.is_empty()).collect()
    }

    /// The title that an expression gives, and its place in the text. Everything but a string
    /// literal becomes a hole.
    pub fn title(&self, expression: Range<usize>) -> (Title, Span) {
        let mut title = Title::default();
        for at in self.outermost(expression.clone()) {
            match self.word(at) {
                "+" | "<<" => {}
                _ if self.is_string(at) && self.word(at + 1) != "." => title.push(&self.string(at)),
                _ => title.push_hole(),
            }
        }
        let place = match expression.len() {
            1 if self.is_string(expression.start) => self.inside_quotes(expression.start),
            _ => self.span(expression.start).start..self.span(expression.end - 1).end,
        };
        (title, place)
    }

    fn string(&self, at: usize) -> Title {
        pattern!(ESCAPE = r"\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{1,2}|(?s:.))");
        pattern!(ESCAPE_OR_VALUE = r"\\(?:u[0-9a-fA-F]{4}|.)|\$\{[^}]*\}+|\$[\pL_]\w*");
        let written = Title::literal(&self.text[self.inside_quotes(at)]);
        if self.word(at).trim_start_matches("u8").starts_with('R') {
            return written;
        }
        let special: &Regex = if self.has_templates { &ESCAPE_OR_VALUE } else { &ESCAPE };
        with_placeholders(&written, special, |special| {
            if special.starts_with('$') { Title::hole() } else { escaped(special) }
        })
    }

    fn inside_quotes(&self, at: usize) -> Span {
        let (word, span) = (self.word(at), self.span(at));
        let quote = word.find('"').unwrap_or_default();
        let (opening, closing) = match word.find('(').zip(word.rfind(')')) {
            Some((open, close)) if word[..quote].ends_with('R') => (open + 1, word.len() - close),
            _ if word.len() >= 6 && word.starts_with(r#"""""#) => (3, 3),
            _ => (quote + 1, 1),
        };
        span.start + opening..span.end - closing
    }
}
