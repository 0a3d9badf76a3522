//! Finds the definitions of tests in source text.
//!
//! Each language provides a tree-sitter query that captures candidate nodes, and a function that
//! turns them into definitions. This module works out nesting and positions for all languages.

mod body;
mod changes;
mod cpp;
mod csharp;
mod go;
mod grammar;
mod java;
mod javascript;
mod junit;
mod kotlin;
mod language;
mod literal;
mod manifest;
mod moved;
mod php;
mod python;
mod refusal;
mod ruby;
mod rust;
mod syntax;
mod title;
mod tokens;

#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};
use tree_sitter::{Node, Parser, QueryCursor, StreamingIterator, Tree};

pub use body::Body;
pub use changes::EarlierDefinitions;
pub use cpp::CATCH2_MARKERS;
pub use go::GINKGO_MARKER;
pub use kotlin::KOTEST_MARKER;
pub use language::Language;
pub use manifest::Manifest;
pub use php::PEST_MARKERS;
pub use refusal::{MAX_SOURCE_BYTES, Unparsed};
pub use syntax::dotted;
pub use title::Title;

use crate::model::{LineIndex, Range, Span};
use language::Compiled;
use refusal::Stopwatch;

/// The deepest nesting that is examined. The time for queries and titles grows with the square of
/// the depth, and no real test is nested this deep.
const MAX_DEPTH: usize = 512;

/// The definitions in one file. A parent comes before the definitions inside it.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    pub definitions: Vec<Definition>,
    /// Whether the text has a syntax error, in which case some definitions may be missing.
    pub has_errors: bool,
    /// Why the file was not parsed, if it was refused. `has_errors` is then set too.
    pub unparsed: Option<Unparsed>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Definition {
    pub kind: Kind,
    pub title: Title,
    /// The range of its name, without any quotes.
    pub range: Range,
    /// The definition around it, as an index into the outline.
    pub parent: Option<usize>,
    pub details: Details,
    /// The fingerprint of its code. Only the kinds for which [`Kind::has_body`] is true can have
    /// one.
    pub body: Option<Body>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Kind {
    Test,
    /// A class, a module or a `describe`.
    Group,
    /// A test that a call or macro defines by a title, in a language whose other tests are functions.
    Spec,
    /// A group that a call or macro defines by a title, such as Ginkgo's `Describe`.
    SpecGroup,
    /// A package, which only qualifies the names in it.
    Namespace,
    /// A function, macro or shared group around tests, which may be used from inside any group.
    Helper,
    /// A call of a macro, which makes tests in the group around it.
    Call,
    /// A row of a test table or an argument of a macro, which supplies a name for its parent.
    Row,
    /// A module whose body is in another file.
    Link,
}

/// Facts about a definition that only some languages provide.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Details {
    /// Other titles that a runner may report it by, such as a display name.
    pub aliases: Vec<Title>,
    /// Patterns for the names of a parameterised test's invocations. Every invocation matches one
    /// of them. The list is empty unless all are known.
    pub invocations: Vec<Title>,
    /// The classes from which it inherits members, in the order in which they are searched.
    pub bases: Vec<Base>,
    /// Its parameters' types, without packages and type arguments.
    pub parameters: Vec<Box<str>>,
    /// The file that holds a module's body, if that is not the default one for its name.
    pub path: Option<Box<str>>,
    /// Which argument of a macro it is, or is named by.
    pub argument: Option<usize>,
    /// Whether an annotation or the like says that it is a test, not just a function.
    pub is_marked: bool,
    /// Whether it is one of several parts of a class.
    pub is_partial: bool,
    /// Whether it is inside an `if` or a similar statement. This matters in languages where a later
    /// definition replaces an earlier one of the same name.
    pub is_conditional: bool,
    /// Whether the runner makes up its title, so that ours is a guess.
    pub is_untitled: bool,
}

/// A class that a class inherits from.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Base {
    pub name: String,
    /// The module, package or class that it comes from, as far as the text says.
    pub module: Option<String>,
}

/// A definition as a language reads it.
struct Found {
    kind: Kind,
    title: Title,
    name: Span,
    /// The span of the whole definition, including those nested in it.
    extent: Span,
    details: Details,
}

impl Outline {
    /// Whether each definition comes after its parent. All code that reads an outline relies on
    /// this.
    pub fn is_well_formed(&self) -> bool {
        self.definitions.iter().enumerate().all(|(index, one)| one.parent < Some(index))
    }

    /// The definitions directly inside `parent`, or at the top, with their indexes.
    pub fn children(&self, parent: Option<usize>) -> impl Iterator<Item = (usize, &Definition)> {
        self.descendants(parent).filter(move |(_, definition)| definition.parent == parent)
    }

    pub fn descendants(&self, parent: Option<usize>) -> impl Iterator<Item = (usize, &Definition)> {
        let first = parent.map_or(0, |parent| parent + 1);
        (first..).zip(&self.definitions[first..]).take_while(move |(_, one)| one.parent >= parent)
    }

    /// The definition at `index`, and then those around it, from the inside out.
    pub fn outward(&self, index: usize) -> impl Iterator<Item = &Definition> {
        let parent = |inner: &&Definition| inner.parent.map(|at| &self.definitions[at]);
        std::iter::successors(Some(&self.definitions[index]), parent)
    }
}

impl From<Unparsed> for Outline {
    fn from(why: Unparsed) -> Self {
        Self { definitions: Vec::new(), has_errors: true, unparsed: Some(why) }
    }
}

impl Definition {
    /// Its title, or an empty string if part of the title is only known at run time.
    pub fn name(&self) -> &str {
        self.title.as_literal().unwrap_or_default()
    }

    pub fn titles(&self) -> impl Iterator<Item = &Title> {
        std::iter::once(&self.title).chain(&self.details.aliases)
    }
}

impl Kind {
    pub fn is_test(self) -> bool {
        matches!(self, Self::Test | Self::Spec)
    }

    /// Whether a definition of this kind has code of its own, which is fingerprinted and compared.
    pub fn has_body(self) -> bool {
        self.is_test() || matches!(self, Self::Row | Self::Call)
    }
}

impl Found {
    fn new(kind: Kind, title: Title, name: Span, extent: Span) -> Self {
        Self { kind, title, name, extent, details: Details::default() }
    }

    /// A helper that has no title.
    fn helper(extent: Span) -> Self {
        Self::new(Kind::Helper, Title::default(), extent.start..extent.start, extent)
    }

    /// The definition `node`, whose title is the text of `name`.
    fn named(kind: Kind, node: Node, name: Node, text: &str) -> Self {
        let title = Title::literal(syntax::text_of(name, text));
        Self::new(kind, title, name.byte_range(), node.byte_range())
    }
}

/// Finds the definitions in `text`. If the text has syntax errors, it returns those that can still
/// be recognised.
pub fn outline(language: Language, text: &str, spent: Stopwatch) -> Outline {
    let compiled = language.compiled();
    if !compiled.may_have_tests(text) {
        return Outline::default();
    }
    if let Err(why) = refusal::check_text(language, text) {
        return why.into();
    }
    let mut parser = Parser::new();
    parser.set_language(&compiled.grammar.language).expect("built-in grammars are compatible");
    let mut parse = |seen: &str| match refusal::parse_in_time(&mut parser, seen, spent) {
        Ok(tree) => read(compiled, &tree, text),
        Err(why) => why.into(),
    };
    let quick = (compiled.grammar.shortcut)(text).map(|seen| parse(&seen));
    if let Some(quick) = quick.filter(|quick| !quick.has_errors) {
        return quick;
    }
    let plain = parse(text);
    let repaired =
        (compiled.grammar.repair)(text, plain.has_errors).map(|repaired| parse(&repaired));
    let quality = |outline: &Outline| (outline.definitions.len(), !outline.has_errors);
    repaired
        .filter(|repaired| {
            quality(repaired) > quality(&plain) || (plain.has_errors && !repaired.has_errors)
        })
        .unwrap_or(plain)
}

fn read(compiled: &'static Compiled, tree: &Tree, text: &str) -> Outline {
    if let Err(why) = refusal::check_tree(tree) {
        return why.into();
    }
    let query = compiled.query();
    let mut cursor = QueryCursor::new();
    cursor.set_max_start_depth(Some(MAX_DEPTH as u32));
    let mut matches = cursor.matches(query, tree.root_node(), text.as_bytes());
    let mut captured = Vec::new();
    while let Some(found) = matches.next() {
        let named =
            |capture: &tree_sitter::QueryCapture<'_>| query.capture_names()[capture.index as usize];
        captured.extend(found.captures().iter().map(|capture| (named(capture), capture.node)));
    }
    captured.sort_by_key(|(_, node)| (node.start_byte(), std::cmp::Reverse(node.end_byte())));
    Outline {
        definitions: nest((compiled.grammar.read)(&captured, text), text),
        has_errors: tree.root_node().has_error(),
        unparsed: None,
    }
}

/// Gives each definition its parent, and leaves out the helpers that hold none.
fn nest(found: Vec<Found>, text: &str) -> Vec<Definition> {
    let lines = LineIndex::new(text);
    let mut definitions: Vec<Definition> = Vec::with_capacity(found.len());
    let mut around: Vec<(usize, usize)> = Vec::new();
    for Found { kind, title, name, extent, details } in found {
        while let Some((index, _)) = around.pop_if(|&mut (_, end)| end <= extent.start) {
            if index + 1 == definitions.len() {
                definitions.pop_if(|last| last.kind == Kind::Helper);
            }
        }
        if around.len() >= MAX_DEPTH {
            continue;
        }
        let parent = around.last().map(|&(index, _)| index);
        around.push((definitions.len(), extent.end));
        let code = text.get(name.end..extent.end.min(text.len()));
        let body = code.filter(|_| kind.has_body()).map(Body::of);
        // A row that consists only of its title has no code by which it could be recognised after a
        // rename.
        let body = body.filter(|body| kind != Kind::Row || !body.is_empty());
        definitions.push(Definition {
            kind,
            title,
            range: lines.range(name),
            parent,
            details,
            body,
        });
    }
    while definitions.pop_if(|last| last.kind == Kind::Helper).is_some() {}
    definitions
}
