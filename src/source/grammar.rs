//! What each language must provide.

use tree_sitter::Node;

use super::Found;

/// The nodes that a language's query captured, by the capture's name, in the order of the text.
pub type Captured<'t> = [(&'static str, Node<'t>)];

pub struct Grammar {
    pub language: tree_sitter::Language,
    pub query: &'static str,
    pub read: fn(&Captured, &str) -> Vec<Found>,
    /// A pattern without which a file has no definitions, and is not parsed.
    pub sign: Option<&'static str>,
    /// A pattern whose groups are the names by which a report may ask for the file, such as those
    /// of its classes. It may find too many.
    pub declares: Option<&'static str>,
    /// Makes text of the same length that the grammar understands, from valid text that it may not.
    /// It is told whether the text has given syntax errors.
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
            sign: None,
            declares: None,
            repair: |_, _| None,
            shortcut: |_| None,
        }
    }
}
