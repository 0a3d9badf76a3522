//! What each language must provide.

use tree_sitter::Node;

use super::Found;

/// The nodes that a language's query captured, by the capture's name, in the order of the text.
pub type Captured<'t> = [(&'static str, Node<'t>)];

pub struct Grammar {
    pub language: tree_sitter::Language,
    pub query: &'static str,
    pub read: fn(&Captured, &str) -> Vec<Found>,
    /// A quick check before parsing. A file that does not match this pattern has no tests, and is
    /// not parsed.
    pub test_hint: Option<&'static str>,
    /// A pattern that captures the names by which a report may refer to the file, such as its class
    /// names, without parsing it. False matches are harmless.
    pub declares: Option<&'static str>,
    /// Rewrites valid code that the grammar cannot parse into code that it can. The result must
    /// have the same length, so that offsets stay valid. The second argument says whether the
    /// original gave syntax errors.
    pub repair: fn(&str, bool) -> Option<String>,
    /// Gives a text with the same definitions at the same offsets, which is quicker to parse.
    pub shortcut: fn(&str) -> Option<String>,
}

impl Grammar {
    pub fn new(
        language: impl Into<tree_sitter::Language>,
        query: &'static str,
        read: fn(&Captured, &str) -> Vec<Found>,
    ) -> Self {
        Self {
            language: language.into(),
            query,
            read,
            test_hint: None,
            declares: None,
            repair: |_, _| None,
            shortcut: |_| None,
        }
    }
}
