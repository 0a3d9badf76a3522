//! Python: classes and functions, for pytest and unittest.
//!
//! Projects choose their own prefixes for tests, so every function may be one.

mod skeleton;

use foldhash::HashMap;
use tree_sitter::Node;

use super::grammar::{Captured, Grammar};
use super::syntax::{field, field_parts, text_of};
use super::{Base, Found, Kind};

/// Maps each imported name, as this file writes it, to its module and its name in that module.
type PythonImports<'s> = HashMap<&'s str, (&'s str, &'s str)>;

pub fn grammar() -> Grammar {
    let grammar = Grammar::new(tree_sitter_python::LANGUAGE, include_str!("query.scm"), read);
    Grammar {
        test_hint: Some("test|Test|assert"),
        declares: Some(r"\bclass\s+([^\s(:\[]+)"),
        shortcut: skeleton::skeleton,
        ..grammar
    }
}

fn read(captured: &Captured, text: &str) -> Vec<Found> {
    let mut imports = PythonImports::default();
    let mut found = Vec::new();
    // The ends of the open blocks, and whether each is a branch.
    let mut around: Vec<(usize, bool)> = Vec::new();
    for &(capture, node) in captured {
        while around.pop_if(|&mut (end, _)| end <= node.start_byte()).is_some() {}
        let is_conditional = around.last().is_some_and(|&(_, is_branch)| is_branch);
        around.push((node.end_byte(), capture == "branch"));
        if capture == "import" {
            note_imports(node, text, &mut imports);
        } else if let Some(name) =
            node.child_by_field_name("name").or((capture == "assigned").then_some(node))
        {
            let kind = if capture == "class" { Kind::Group } else { Kind::Test };
            let mut definition = Found::named(kind, node, name, text);
            let bases = field_parts(node, "superclasses").into_iter();
            definition.details.bases =
                bases.filter_map(|node| base(node, text, &imports)).collect();
            definition.details.is_conditional = is_conditional;
            found.push(definition);
        }
    }
    found
}

fn note_imports<'s>(statement: Node, text: &'s str, imports: &mut PythonImports<'s>) {
    let module = field(statement, "module_name", text).unwrap_or_default();
    for imported in statement.children_by_field_name("name", &mut statement.walk()) {
        let name = field(imported, "name", text).unwrap_or(text_of(imported, text));
        imports.insert(field(imported, "alias", text).unwrap_or(name), (module, name));
    }
}

fn base(node: Node, text: &str, imports: &PythonImports) -> Option<Base> {
    let node = if node.kind() == "subscript" { node.child_by_field_name("value")? } else { node };
    if !matches!(node.kind(), "identifier" | "attribute") {
        return None;
    }
    let written = text_of(node, text);
    let (module, name) = match written.rsplit_once('.') {
        Some((module, name)) => (Some(imports.get(module).map_or(module, |&(_, real)| real)), name),
        None => {
            imports.get(written).map_or((None, written), |&(module, name)| (Some(module), name))
        }
    };
    Some(Base { name: name.to_owned(), module: module.map(str::to_owned) })
}
