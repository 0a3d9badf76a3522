//! The title that an expression gives: string literals, joined and interpolated.

use regex::Regex;
use tree_sitter::Node;

use super::Title;
use super::syntax::{parts, text_of};
use crate::model::Span;

/// Expressions nested deeper than this are taken as unknown, which bounds the recursion.
pub const MAX_NESTING: usize = 32;

/// A callback for an expression that is not a literal. It takes the node and its depth, and returns
/// its title.
pub type Unknown<'a, 't> = dyn FnMut(Node<'t>, usize) -> Title + 'a;

/// The title that the expression `node` gives, with a hole for each part that is not a literal.
pub fn title_of(node: Node, text: &str) -> Title {
    title_with(node, text, 0, &mut |_, _| Title::hole())
}

pub fn title_with<'t>(
    node: Node<'t>,
    text: &str,
    depth: usize,
    unknown: &mut Unknown<'_, 't>,
) -> Title {
    let written = text_of(node, text);
    let is_sum = || node.child_by_field_name("operator").is_some_and(|sign| sign.kind() == "+");
    match node.kind() {
        _ if depth > MAX_NESTING => return Title::hole(),
        "escape_sequence" => return escaped(written),
        // Between single quotes, Ruby's grammar leaves its two escapes in the text.
        "string_content" => {
            return Title::literal(&written.replace("\\'", "'").replace("\\\\", "\\"));
        }
        "string_fragment"
        | "multiline_string_fragment"
        | "number"
        | "int_literal"
        | "decimal_integer_literal"
        | "number_literal" => return Title::literal(written),
        kind if kind.ends_with("string_literal_content") => return Title::literal(written),
        "parenthesized_expression" | "chained_string" => {}
        "binary_expression" | "binary" if is_sum() => {}
        _ if is_string(node) => {}
        _ => return unknown(node, depth + 1),
    }
    let mut title = Title::default();
    for part in parts(node) {
        title.push(&title_with(part, text, depth + 1, unknown));
    }
    title
}

pub fn is_string(node: Node) -> bool {
    matches!(node.kind(), "string" | "encapsed_string" | "template_string" | "delimited_symbol")
        || node.kind().ends_with("string_literal")
}

/// Where a title is written: a string without its quotes, or all of any other expression.
pub fn name_span(node: Node) -> Span {
    let inside = if is_string(node) { parts(node) } else { Vec::new() };
    match (inside.first(), inside.last()) {
        (Some(first), Some(last)) => first.start_byte()..last.end_byte(),
        _ => node.byte_range(),
    }
}

/// `written`, with what `fill` gives for each match of `placeholder`.
pub fn with_placeholders(
    written: &Title,
    placeholder: &Regex,
    mut fill: impl FnMut(&str) -> Title,
) -> Title {
    let mut title = Title::default();
    for (index, piece) in written.pieces().enumerate() {
        if index > 0 {
            title.push_hole();
        }
        let mut taken = 0;
        for found in placeholder.find_iter(piece) {
            title.push_text(&piece[taken..found.start()]);
            title.push(&fill(found.as_str()));
            taken = found.end();
        }
        title.push_text(&piece[taken..]);
    }
    title
}

pub fn escaped(sequence: &str) -> Title {
    let escaped = sequence.strip_prefix('\\').unwrap_or(sequence);
    let code = escaped.strip_prefix(['x', 'u', 'U']).map(|digits| digits.trim_matches(['{', '}']));
    match (escaped, code) {
        ("n" | "r" | "t", _) => Title::literal(" "),
        ("\n" | "\r\n", _) => Title::default(),
        // Reporters drop or rewrite control characters, and half a surrogate pair is no character.
        (_, Some(digits)) => match u32::from_str_radix(digits, 16).ok().and_then(char::from_u32) {
            Some(character) if !character.is_control() => Title::literal(&character.to_string()),
            _ => Title::hole(),
        },
        _ if escaped.starts_with(|c: char| "abefv".contains(c) || c.is_ascii_digit()) => {
            Title::hole()
        }
        _ => Title::literal(escaped),
    }
}
