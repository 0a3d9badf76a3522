//! GoogleTest's `TEST(Suite, Name)` and its relatives.
//!
//! Unexpanded macros make all kinds of syntax trees, so the tree only says what is code and not a
//! comment or a string. The arguments are read from the text.

use crate::model::pattern;
use crate::source::grammar::Captured;
use crate::source::syntax::text_of;
use crate::source::{Found, Kind, Title};

pub fn may_be_in(text: &str) -> bool {
    pattern!(START = r#"TEST\w*\s*\(\s*[\w[^[:ascii:]]]+\s*,\s*[^"\s]"#);
    START.is_match(text)
}

pub fn read(captured: &Captured, text: &str) -> Vec<Found> {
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
