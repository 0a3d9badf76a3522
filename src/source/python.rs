//! Python: classes and functions, for pytest and unittest.
//!
//! Projects choose their own prefixes for tests, so every function may be one.

use std::collections::HashMap;

use tree_sitter::Node;

use super::{Base, Captured, Found, Grammar, Kind, Title, parts, text_of};

/// By the name in this file: the module, and the name there.
type Imports<'s> = HashMap<&'s str, (&'s str, &'s str)>;

pub fn grammar() -> Grammar {
    Grammar {
        language: tree_sitter_python::LANGUAGE.into(),
        query: include_str!("python.scm"),
        may_have_tests: |text| ["test", "Test", "assert"].iter().any(|word| text.contains(word)),
        read,
    }
}

fn read(captured: &Captured, text: &str) -> Vec<Found> {
    let mut imports = Imports::new();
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
            let bases = node.child_by_field_name("superclasses").map(parts).unwrap_or_default();
            found.push(Found {
                kind: if capture == "class" { Kind::Group } else { Kind::Test },
                title: Title::literal(text_of(name, text)),
                name: name.byte_range(),
                extent: node.byte_range(),
                bases: bases.into_iter().filter_map(|node| base(node, text, &imports)).collect(),
                is_conditional,
            });
        }
    }
    found
}

fn note_imports<'s>(statement: Node, text: &'s str, imports: &mut Imports<'s>) {
    let field = |node: Node, name| node.child_by_field_name(name).map(|part| text_of(part, text));
    let module = field(statement, "module_name").unwrap_or_default();
    for imported in statement.children_by_field_name("name", &mut statement.walk()) {
        let name = field(imported, "name").unwrap_or(text_of(imported, text));
        imports.insert(field(imported, "alias").unwrap_or(name), (module, name));
    }
}

fn base(node: Node, text: &str, imports: &Imports) -> Option<Base> {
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
