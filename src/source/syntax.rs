//! Helpers for reading a syntax tree, which all languages share.

use foldhash::HashMap;
use tree_sitter::Node;

use super::{Base, Found, Kind, Title};

pub fn text_of<'s>(node: Node, text: &'s str) -> &'s str {
    text.get(node.byte_range()).unwrap_or_default()
}

pub fn field<'s>(node: Node, name: &str, text: &'s str) -> Option<&'s str> {
    node.child_by_field_name(name).map(|child| text_of(child, text))
}

/// A node's named children, without comments.
pub fn parts(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).filter(|child| !child.is_extra()).collect()
}

/// The named children of the node in the field `name`, if there is one.
pub fn field_parts<'t>(node: Node<'t>, name: &str) -> Vec<Node<'t>> {
    node.child_by_field_name(name).map(parts).unwrap_or_default()
}

/// The named children of all of a node's children of one of the `kinds`.
pub fn parts_in<'t>(node: Node<'t>, kinds: &[&str]) -> Vec<Node<'t>> {
    parts(node).into_iter().filter(|child| kinds.contains(&child.kind())).flat_map(parts).collect()
}

/// A qualified name with dots between its parts, and without type arguments.
pub fn dotted(written: &str) -> String {
    let mut depth = 0_usize;
    let is_outside = |character: &char| {
        let before = depth;
        match character {
            '<' => depth += 1,
            '>' => depth = depth.saturating_sub(1),
            _ => {}
        }
        before == 0 && depth == 0 && *character != '`'
    };
    let plain: String = written.chars().filter(is_outside).collect();
    let parts = plain.split(['.', ':', '\\']).map(str::trim).filter(|part| !part.is_empty());
    parts.collect::<Vec<&str>>().join(".")
}

/// The last part of a qualified name, without type arguments.
pub fn simple_name(written: &str) -> Box<str> {
    dotted(written).rsplit('.').next().unwrap_or_default().into()
}

/// A namespace, which extends to the end of `node`'s body. One without a body extends to the next
/// namespace, so this also ends such an earlier one in `found`.
pub fn namespace(node: Node, name: Node, text: &str, found: &mut [Found]) -> Found {
    let is_open =
        |found: &&mut Found| found.kind == Kind::Namespace && found.extent.end == usize::MAX;
    if let Some(earlier) = found.iter_mut().rev().find(is_open) {
        earlier.extent.end = node.start_byte();
    }
    let end = if node.child_by_field_name("body").is_some() { node.end_byte() } else { usize::MAX };
    let title = Title::literal(&dotted(text_of(name, text)));
    Found::new(Kind::Namespace, title, name.byte_range(), node.start_byte()..end)
}

/// The classes that a file imports, by their names in that file.
#[derive(Default)]
pub struct Imports(HashMap<String, String>);

impl Imports {
    pub fn add(&mut self, qualified: &str, alias: Option<&str>) {
        let qualified = dotted(qualified);
        let name = alias.or(qualified.rsplit('.').next()).unwrap_or_default().to_owned();
        self.0.insert(name, qualified);
    }

    pub fn base(&self, written: &str) -> Base {
        let written = dotted(written);
        let (first, rest) = written.split_at(written.find('.').unwrap_or(written.len()));
        let whole = format!("{}{rest}", self.0.get(first).map_or(first, String::as_str));
        match whole.rsplit_once('.') {
            Some((module, name)) => Base { name: name.to_owned(), module: Some(module.to_owned()) },
            None => Base { name: whole, module: None },
        }
    }
}
