//! PHP: classes, traits and methods, for PHPUnit, and Pest's calls.

mod pest;

use tree_sitter::Node;

use super::grammar::{Captured, Grammar};
use super::syntax::{Imports, field, field_parts, namespace, parts, parts_in, text_of};
use super::{Found, Kind};

pub use pest::MARKERS as PEST_MARKERS;

pub fn grammar() -> Grammar {
    let grammar = Grammar::new(tree_sitter_php::LANGUAGE_PHP, include_str!("query.scm"), read);
    let declares = r"\b(?:class|trait)\s+([\w[^[:ascii:]]]+)|(?m)^\s*((?:it|test)\()";
    Grammar { declares: Some(declares), ..grammar }
}

fn read(captured: &Captured, text: &str) -> Vec<Found> {
    let (mut found, mut imports) = (Vec::new(), Imports::default());
    // Where the last test ends. A call in there defines nothing.
    let mut code_end = 0;
    for &(capture, node) in captured {
        match (capture, node.child_by_field_name("name")) {
            ("import", _) => note_imports(node, text, &mut imports),
            ("namespace", Some(name)) => {
                let namespace = namespace(node, name, text, &mut found);
                found.push(namespace);
            }
            ("class", Some(name)) => {
                let mut class = Found::named(Kind::Group, node, name, text);
                let traits = node
                    .child_by_field_name("body")
                    .map(|body| parts_in(body, &["use_declaration"]));
                let bases = traits.into_iter().flatten().chain(parts_in(node, &["base_clause"]));
                let named = bases.filter(|base| base.kind().ends_with("name"));
                class.details.bases = named.map(|base| imports.base(text_of(base, text))).collect();
                found.push(class);
            }
            ("method", Some(name)) => {
                let mut method = Found::named(Kind::Test, node, name, text);
                let comment = node.prev_sibling().filter(Node::is_extra);
                method.details.is_marked = text_of(name, text).starts_with("test")
                    || field(node, "attributes", text).is_some_and(|list| list.contains("Test"))
                    || comment.is_some_and(|comment| text_of(comment, text).contains("@test"));
                if method.details.is_marked {
                    method.details.aliases.push(pest::method_title(text_of(name, text)));
                    code_end = node.end_byte();
                }
                found.push(method);
            }
            ("function", _) => found.push(Found::helper(node.byte_range())),
            ("call", _) if node.start_byte() >= code_end => {
                let Some(call) = pest::read_call(node, text) else { continue };
                if call.kind == Kind::Spec {
                    code_end = call.extent.end;
                }
                found.push(call);
            }
            _ => {}
        }
    }
    found
}

/// `use A\B as C;`, or a group such as `use A\{B, C};`.
fn note_imports(statement: Node, text: &str, imports: &mut Imports) {
    let (prefixes, clauses): (Vec<Node>, Vec<Node>) =
        parts(statement).into_iter().partition(|part| part.kind() == "namespace_name");
    let prefix = prefixes.first().map_or("", |&prefix| text_of(prefix, text));
    let clauses = clauses.into_iter().chain(field_parts(statement, "body"));
    for clause in clauses.filter(|clause| clause.kind() == "namespace_use_clause") {
        let name = clause.named_child(0).map_or("", |name| text_of(name, text));
        imports.add(&format!("{prefix}\\{name}"), field(clause, "alias", text));
    }
}
