//! Kotlin: classes and functions, for JUnit, TestNG and kotlin.test, and Kotest's specs.

mod kotest;
mod skeleton;

use tree_sitter::Node;

use super::grammar::{Captured, Grammar};
use super::junit::{self, Annotation, JunitFile};
use super::literal::{title_of, with_placeholders};
use super::syntax::{Imports, namespace, parts, parts_in, simple_name, text_of};
use super::tokens::Tokens;
use super::{Found, Kind, Title};
use crate::model::pattern;

pub use kotest::MARKER as KOTEST_MARKER;

pub fn grammar() -> Grammar {
    let grammar = Grammar::new(tree_sitter_kotlin_ng::LANGUAGE, include_str!("query.scm"), read);
    Grammar {
        declares: Some(junit::DECLARES),
        repair: |text, has_errors| has_errors.then(|| skeleton::skeleton(text)),
        ..grammar
    }
}

fn read(captured: &Captured, text: &str) -> Vec<Found> {
    let (mut found, mut imports) = (Vec::new(), Imports::default());
    let file = JunitFile::new(text, Tokens::of_kotlin);
    for &(capture, node) in captured {
        match (capture, &parts(node)[..]) {
            ("package", &[name]) => {
                let package = namespace(node, name, text, &mut found);
                found.push(package);
            }
            ("import", [name, alias @ ..]) => {
                imports.add(text_of(*name, text), alias.first().map(|&alias| text_of(alias, text)));
            }
            ("class", _) => {
                let mut class = declared(Kind::Group, node, text);
                let bases = parts_in(node, &["delegation_specifiers"]).into_iter();
                let bases =
                    bases.filter_map(user_type).map(|base| imports.base(text_of(base, text)));
                class.details.bases = bases.collect();
                found.push(class);
            }
            ("function", _) => {
                let mut function = declared(Kind::Test, node, text);
                let mut parameters = parts_in(node, &["function_value_parameters"]);
                parameters.retain(|one| one.kind() == "parameter");
                let types = parameters.iter().filter_map(|&one| parts(one).pop());
                let names = parameters.iter().filter_map(|one| one.named_child(0));
                let names: Vec<&str> = names.map(|name| text_of(name, text)).collect();
                let plain = |node: Node| simple_name(text_of(node, text).trim_end_matches('?'));
                function.details.parameters = types.map(plain).collect();
                file.annotate(&mut function, &names, &annotations(node, text));
                found.push(function);
            }
            ("dynamic", _) => {
                if let Some((_, title)) = arguments(node, text).into_iter().next() {
                    junit::note_dynamic_test(&mut found, title, node.start_byte());
                }
            }
            _ => {}
        }
    }
    with_specs(found, text)
}

/// Adds Kotest's specs. What looks like one inside a test function is ordinary code.
fn with_specs(mut found: Vec<Found>, text: &str) -> Vec<Found> {
    found.extend(kotest::read(&Tokens::of_kotlin(text)));
    found.sort_by_key(|one| one.extent.start);
    let mut test_end = 0;
    found.retain(|one| {
        if one.details.is_marked {
            test_end = test_end.max(one.extent.end);
        }
        one.extent.start >= test_end || !matches!(one.kind, Kind::Spec | Kind::SpecGroup)
    });
    found
}

fn declared(kind: Kind, node: Node, text: &str) -> Found {
    let start = node.start_byte();
    let (name, span) =
        match node.child_by_field_name("name").map(|name| (text_of(name, text), name)) {
            Some((written, name)) => {
                match written.strip_prefix('`').and_then(|rest| rest.strip_suffix('`')) {
                    Some(inside) => (inside, name.start_byte() + 1..name.end_byte() - 1),
                    None => (written, name.byte_range()),
                }
            }
            None => ("Companion", start..start),
        };
    Found::new(kind, Title::literal(name), span, node.byte_range())
}

fn annotations<'s>(function: Node, text: &'s str) -> Vec<Annotation<'s>> {
    let annotation = |node: Node| {
        let arguments = parts(node).pop().map(|call| arguments(call, text)).unwrap_or_default();
        Some(Annotation { name: simple_name(text_of(user_type(node)?, text)), arguments })
    };
    parts_in(function, &["modifiers"]).into_iter().filter_map(annotation).collect()
}

/// The type that an annotation or a base names, with or without a call of its constructor.
fn user_type(node: Node) -> Option<Node> {
    let called = parts_in(node, &["constructor_invocation"]);
    parts(node).into_iter().chain(called).find(|part| part.kind() == "user_type")
}

fn arguments<'s>(call: Node, text: &'s str) -> Vec<(Option<&'s str>, Title)> {
    pattern!(VARIABLE = r"\$[a-zA-Z_]\w*");
    let mut arguments = Vec::new();
    for argument in parts_in(call, &["value_arguments"]) {
        let mut words = parts(argument);
        let Some(value) = words.pop() else { continue };
        let name = words.pop().map(|name| text_of(name, text));
        for value in if value.kind() == "collection_literal" { parts(value) } else { vec![value] } {
            let title = with_placeholders(&title_of(value, text), &VARIABLE, |_| Title::hole());
            arguments.push((name, title));
        }
    }
    arguments
}
