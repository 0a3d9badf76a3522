//! C++: the macros of GoogleTest and Catch2.

mod catch2;
mod googletest;

use super::Found;
use super::grammar::{Captured, Grammar};

pub use catch2::MARKERS as CATCH2_MARKERS;

pub fn grammar() -> Grammar {
    let grammar = Grammar::new(tree_sitter_cpp::LANGUAGE, include_str!("query.scm"), read);
    Grammar {
        test_hint: Some("TEST|SCENARIO|SECTION"),
        declares: Some(
            r#"(?x) (TEST_CASE|SCENARIO|SECTION) (?:_METHOD\w*\s*\( | (?:_SIG)?\s*\(\s*(?:u8|R)?")
                | TEST\w*\s*\(\s*([\w[^[:ascii:]]]+)\s*,"#,
        ),
        // The grammar takes each Catch2 macro for a syntax error, so they are read from tokens
        // instead. A file that has only Catch2's tests need not be parsed at all.
        shortcut: |text| (!googletest::may_be_in(text) && catch2::is_whole(text)).then(String::new),
        ..grammar
    }
}

fn read(captured: &Captured, text: &str) -> Vec<Found> {
    let mut found = googletest::read(captured, text);
    found.extend(catch2::read(text));
    found.sort_by_key(|one| one.extent.start);
    found
}
