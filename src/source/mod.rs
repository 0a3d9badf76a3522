//! Finds the definitions of tests in source text.
//!
//! A language is a query, which picks the candidate nodes, and a function that reads them. Nesting
//! and positions are worked out here, once for all.

mod javascript;
mod moved;
mod python;
mod title;

#[cfg(test)]
mod tests;

use std::sync::OnceLock;

use tree_sitter::{Node, Parser, Query, QueryCursor, StreamingIterator};

pub use title::Title;

use crate::model::{LineIndex, Range, Span};

/// A larger file is generated or minified.
pub const MAX_SOURCE_BYTES: u64 = 2 * 1024 * 1024;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Python,
    JavaScript,
    TypeScript,
    Tsx,
}

/// The definitions in one file, each after those around it.
#[derive(Debug, PartialEq, Eq)]
pub struct Outline {
    pub language: Language,
    pub definitions: Vec<Definition>,
    /// Whether the text has a syntax error, so that some may be missing.
    pub has_errors: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Definition {
    pub kind: Kind,
    pub title: Title,
    /// Its name, without quotes.
    pub range: Range,
    /// The definition around it, as an index into the outline.
    pub parent: Option<usize>,
    pub bases: Vec<Base>,
    /// Whether it lies under an `if` or the like. Only languages in which a definition replaces an
    /// earlier one tell.
    pub is_conditional: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Test,
    /// A class or a `describe`.
    Group,
    /// A named function around tests, which may be called from inside any group.
    Helper,
}

/// A class that a class inherits from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Base {
    pub name: String,
    /// The module that it was imported from, as written.
    pub module: Option<String>,
}

/// A definition as a language reads it.
struct Found {
    kind: Kind,
    title: Title,
    name: Span,
    /// All of it, with what is nested inside.
    extent: Span,
    bases: Vec<Base>,
    is_conditional: bool,
}

/// The nodes that a language's query captured, by the capture's name, in the order of the text.
type Captured<'t> = [(&'static str, Node<'t>)];

struct Grammar {
    language: tree_sitter::Language,
    query: &'static str,
    /// A quick look that spares parsing most files.
    may_have_tests: fn(&str) -> bool,
    read: fn(&Captured, &str) -> Vec<Found>,
}

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        if path.ends_with(".min.js") || path.ends_with(".d.ts") {
            return None;
        }
        match path.rsplit_once('.')?.1 {
            "py" => Some(Self::Python),
            "js" | "jsx" | "mjs" | "cjs" => Some(Self::JavaScript),
            "ts" | "mts" | "cts" => Some(Self::TypeScript),
            "tsx" => Some(Self::Tsx),
            _ => None,
        }
    }

    fn grammar(self) -> Grammar {
        match self {
            Self::Python => python::grammar(),
            Self::JavaScript => javascript::grammar(tree_sitter_javascript::LANGUAGE.into()),
            Self::TypeScript => {
                javascript::grammar(tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into())
            }
            Self::Tsx => javascript::grammar(tree_sitter_typescript::LANGUAGE_TSX.into()),
        }
    }

    fn query(self, grammar: &Grammar) -> &'static Query {
        static QUERIES: [OnceLock<Query>; 4] = [const { OnceLock::new() }; 4];
        QUERIES[self as usize].get_or_init(|| {
            Query::new(&grammar.language, grammar.query).expect("built-in queries are valid")
        })
    }
}

/// Text with syntax errors gives the definitions that can still be made out.
pub fn outline(language: Language, text: &str) -> Outline {
    let grammar = language.grammar();
    let mut parser = Parser::new();
    parser.set_language(&grammar.language).expect("built-in grammars are compatible");
    let is_wanted = text.len() as u64 <= MAX_SOURCE_BYTES && (grammar.may_have_tests)(text);
    let Some(tree) = is_wanted.then(|| parser.parse(text, None)).flatten() else {
        return Outline { language, definitions: Vec::new(), has_errors: false };
    };

    let query = language.query(&grammar);
    let mut cursor = QueryCursor::new();
    // A query takes time with the square of the depth, and no test lies this deep.
    cursor.set_max_start_depth(Some(512));
    let mut matches = cursor.matches(query, tree.root_node(), text.as_bytes());
    let mut captured = Vec::new();
    while let Some(found) = matches.next() {
        let named =
            |capture: &tree_sitter::QueryCapture<'_>| query.capture_names()[capture.index as usize];
        captured.extend(found.captures().iter().map(|capture| (named(capture), capture.node)));
    }
    captured.sort_by_key(|(_, node)| (node.start_byte(), std::cmp::Reverse(node.end_byte())));
    Outline {
        language,
        definitions: nest((grammar.read)(&captured, text), text),
        has_errors: tree.root_node().has_error(),
    }
}

/// Gives each definition its parent, and leaves out the helpers that hold none.
fn nest(found: Vec<Found>, text: &str) -> Vec<Definition> {
    let lines = LineIndex::new(text);
    let mut definitions: Vec<Definition> = Vec::with_capacity(found.len());
    let mut around: Vec<(usize, usize)> = Vec::new();
    for Found { kind, title, name, extent, bases, is_conditional } in found {
        while let Some((index, _)) = around.pop_if(|&mut (_, end)| end <= extent.start) {
            if index + 1 == definitions.len() {
                definitions.pop_if(|last| last.kind == Kind::Helper);
            }
        }
        let parent = around.last().map(|&(index, _)| index);
        around.push((definitions.len(), extent.end));
        definitions.push(Definition {
            kind,
            title,
            range: lines.range(name),
            parent,
            bases,
            is_conditional,
        });
    }
    while definitions.pop_if(|last| last.kind == Kind::Helper).is_some() {}
    definitions
}

fn text_of<'s>(node: Node, text: &'s str) -> &'s str {
    text.get(node.byte_range()).unwrap_or_default()
}

/// A node's named children, without comments.
fn parts(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}
