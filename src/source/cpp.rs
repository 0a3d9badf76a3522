//! C++: GoogleTest's `TEST(Suite, Name)` and its relatives.
//!
//! Unexpanded macros make all kinds of syntax trees, so the tree only says what is code and not a
//! comment or a string. The arguments are read from the text.

use super::grammar::{Captured, Grammar};
use super::syntax::text_of;
use super::{Found, Kind, Title};
use crate::model::pattern;

pub fn grammar() -> Grammar {
    let grammar = Grammar::new(tree_sitter_cpp::LANGUAGE, include_str!("cpp.scm"), read);
    Grammar {
        sign: Some("TEST"),
        declares: Some(r"TEST\w*\s*\(\s*([\w[^[:ascii:]]]+)\s*,"),
        ..grammar
    }
}

fn read(captured: &Captured, text: &str) -> Vec<Found> {
    // The brace tells a test from `FRIEND_TEST` and `TYPED_TEST_SUITE`.
    pattern!(
        HEAD = r"^\s*\(\s*([\w[^[:ascii:]]]+)\s*,(?:\s|//.*|/\*.*?\*/)*([\w[^[:ascii:]]]+)\s*(?:,[^;{}]*)?\)(?:\s|//.*|/\*.*?\*/)*\{"
    );
    let mut found = Vec::new();
    for &(_, node) in captured {
        let after = node.end_byte();
        let is_macro = !text_of(node, text).contains(char::is_lowercase);
        let head = text.get(after..).filter(|_| is_macro).and_then(|rest| HEAD.captures(rest));
        let Some((Some(suite), Some(name))) = head.map(|head| (head.get(1), head.get(2))) else {
            continue;
        };
        let extent = node.start_byte()..after + name.end();
        for (kind, written) in [(Kind::Group, suite), (Kind::Test, name)] {
            // By convention `MAYBE_Name` is a macro for `Name` or `DISABLED_Name`.
            let title = Title::literal(written.as_str().trim_start_matches("MAYBE_"));
            let span = after + written.start()..after + written.end();
            found.push(Found::new(kind, title, span, extent.clone()));
        }
    }
    found
}
