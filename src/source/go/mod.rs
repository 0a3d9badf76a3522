//! Go: test functions, testify's suites, subtests, and the rows of the tables that name them.
//! Ginkgo's specs are in `ginkgo`.

mod ginkgo;
mod table;

use tree_sitter::Node;

use super::grammar::{Captured, Grammar};
use super::literal::name_span;
use super::syntax::{field, field_parts, parts, text_of};
use super::{Base, Found, Kind, Title};
use crate::model::pattern;
use table::Scope;

pub use ginkgo::MARKER as GINKGO_MARKER;

pub fn grammar() -> Grammar {
    let grammar = Grammar::new(tree_sitter_go::LANGUAGE, include_str!("query.scm"), read);
    // A Ginkgo suite is known by its description, with the quotes.
    let declares = r#"(?mx) ^func\s*(?:\([^)]*\)\s*)?([^\s(\[]+)
        | \bRunSpecs\w*\([^,]*,\s*("[^"\n]*")\s*[,)] | "github\.com/(onsi/ginkgo)"#;
    Grammar { declares: Some(declares), ..grammar }
}

fn read(captured: &Captured, text: &str) -> Vec<Found> {
    let mut scope = Scope::of_file(captured, text);
    let mut found: Vec<Found> = Vec::new();
    let mut function = None;
    let mut specs = text.contains(GINKGO_MARKER).then(ginkgo::SpecReader::default);
    for &(capture, node) in captured {
        scope.step(capture, node);
        match (capture, &field_parts(node, "arguments")[..]) {
            ("function", _) => {
                function = Some(found.len());
                found.extend(declared(node, text));
            }
            ("run", &[first, second]) => match suite_type(node, scope.resolved(second), text) {
                Some(suite) => {
                    let test = function.and_then(|at| found.get_mut(at));
                    test.into_iter().for_each(|test| test.details.bases.push(suite.clone()));
                }
                None => subtest(node, first, &scope, &mut found),
            },
            ("spec", _) if let Some(specs) = &mut specs => {
                specs.call(node, &scope, text, &mut found)
            }
            ("declaration", _) if specs.is_some() => found.extend(ginkgo::helper(node, text)),
            _ => {}
        }
    }
    found
}

/// A function or a method. A method has `is_marked` set, and its receiver's type as a base.
fn declared(node: Node, text: &str) -> Option<Found> {
    let mut function = Found::named(Kind::Test, node, node.child_by_field_name("name")?, text);
    if let Some(&receiver) = field_parts(node, "receiver").first() {
        function.details.is_marked = true;
        function.details.bases.extend(base(field(receiver, "type", text)?));
    }
    Some(function)
}

/// The type in `suite.Run(t, new(CartSuite))` or `suite.Run(t, &CartSuite{})`.
fn suite_type(call: Node, argument: Node, text: &str) -> Option<Base> {
    let package = parts(call.child_by_field_name("function")?).first().map(|&it| text_of(it, text));
    let is_value =
        matches!(argument.kind(), "unary_expression" | "call_expression" | "composite_literal");
    base(text_of(argument, text)).filter(|_| package == Some("suite") && is_value)
}

fn base(written: &str) -> Option<Base> {
    pattern!(TYPE = r"^(?:[*&]|new\()?(\w+)");
    Some(Base { name: TYPE.captures(written)?[1].to_owned(), module: None })
}

fn subtest<'t>(call: Node<'t>, name: Node<'t>, scope: &Scope<'t, '_>, found: &mut Vec<Found>) {
    // `go test` writes an underscore for each space.
    let reported = |title: Title| title.map(|text| text.replace(char::is_whitespace, "_"));
    let (title, rows) = scope.titles(name);
    found.push(Found::new(Kind::Test, reported(title), name_span(name), call.byte_range()));
    // A row lies elsewhere in the text, but belongs to the call.
    let inside = call.start_byte()..call.start_byte();
    let row = |(title, span)| Found::new(Kind::Row, reported(title), span, inside.clone());
    found.extend(rows.into_iter().map(row));
}
