//! Rust: modules and functions, and what the calls and definitions of macros show of both.

use tree_sitter::Node;

use super::grammar::{Captured, Grammar};
use super::literal::MAX_NESTING;
use super::syntax::{field, parts, simple_name, text_of};
use super::{Found, Kind, Title};
use crate::model::pattern;

pub fn grammar() -> Grammar {
    let grammar = Grammar::new(tree_sitter_rust::LANGUAGE, include_str!("rust.scm"), read);
    Grammar { declares: Some(r"macro_rules!\s*(\w+)"), ..grammar }
}

fn read(captured: &Captured, text: &str) -> Vec<Found> {
    let mut found = Vec::new();
    if let Some(&(_, file)) = captured.first() {
        items(file, text, 0, &mut found);
    }
    found
}

fn items(list: Node, text: &str, depth: usize, found: &mut Vec<Found>) {
    if depth > MAX_NESTING {
        return;
    }
    let mut attributes = Vec::new();
    for item in parts(list) {
        let named = |kind| Some(Found::named(kind, item, item.child_by_field_name("name")?, text));
        match (item.kind(), item.child_by_field_name("body")) {
            ("attribute_item", _) => {
                attributes.push(text_of(item, text));
                continue;
            }
            ("function_item", _) => {
                found.extend(named(Kind::Test).map(|it| with_attributes(it, &attributes)))
            }
            ("mod_item", None) => {
                found.extend(named(Kind::Link).map(|it| with_attributes(it, &attributes)))
            }
            ("mod_item", Some(body)) => {
                found.extend(named(Kind::Group).map(|it| with_attributes(it, &attributes)));
                items(body, text, depth + 1, found);
            }
            ("macro_definition", _) => {
                found.extend(named(Kind::Helper));
                for rule in parts(item) {
                    let variables = variables(field(rule, "left", text).unwrap_or_default());
                    rule.child_by_field_name("right")
                        .into_iter()
                        .for_each(|body| tokens(body, text, depth + 1, true, &variables, found));
                }
            }
            ("macro_invocation", _) => {
                let name = simple_name(field(item, "macro", text).unwrap_or_default());
                let at = item.start_byte();
                found.push(Found::new(
                    Kind::Call,
                    Title::literal(&name),
                    at..at,
                    item.byte_range(),
                ));
                parts(item)
                    .pop()
                    .into_iter()
                    .for_each(|tree| tokens(tree, text, depth + 1, true, &[], found));
            }
            ("expression_statement" | "ERROR", _) => items(item, text, depth + 1, found),
            _ => {}
        }
        attributes.clear();
    }
}

fn with_attributes(mut item: Found, attributes: &[&str]) -> Found {
    pattern!(PATH = r#"^#?\[\s*path\s*=\s*"([^"]+)""#);
    // Many crates have their own test attribute, so any attribute marks a test unless it is one of
    // the compiler's.
    pattern!(
        OF_THE_COMPILER =
            r"^#?\[\s*(?:cfg|inline|allow|expect|warn|deny|doc|must_use|track_caller|cold)\b"
    );
    item.details.is_marked = attributes.iter().any(|one| !OF_THE_COMPILER.is_match(one));
    item.details.path = attributes.iter().find_map(|one| Some(PATH.captures(one)?[1].into()));
    item
}

/// Reads the definitions inside a macro, where the grammar gives only tokens. A name at the start
/// of an argument is recorded, since it may become the name of a test or a module. `variables` are
/// those of the macro rule that is being read.
fn tokens(
    tree: Node,
    text: &str,
    depth: usize,
    is_outermost: bool,
    variables: &[&str],
    found: &mut Vec<Found>,
) {
    if depth > MAX_NESTING {
        return;
    }
    let all: Vec<Node> =
        tree.children(&mut tree.walk()).filter(|token| !token.is_extra()).collect();
    let word = |at: usize| all.get(at).map_or("", |&token| text_of(token, text));
    let (mut at, mut commas, mut attributes) = (0, 0, Vec::new());
    while let Some(&token) = all.get(at) {
        let before = at.checked_sub(1).map_or("", word);
        if token.kind() == "token_tree" && before.ends_with('#') {
            attributes.push(word(at));
        } else if matches!(word(at), "fn" | "mod") && at + 1 < all.len() {
            let ends_it = |&end: &usize| word(end).starts_with(['{', ';']);
            let end = (at + 1..all.len()).find(ends_it).unwrap_or(all.len() - 1);
            let kind = match (word(at), word(end).starts_with('{')) {
                ("fn", _) => Kind::Test,
                (_, true) => Kind::Group,
                (_, false) => Kind::Link,
            };
            let (name, extent) = (all[at + 1], token.start_byte()..all[end].end_byte());
            let mut item =
                Found::new(kind, generated_name(word(at + 1)), name.byte_range(), extent);
            item.details.argument = variables.iter().position(|&variable| variable == word(at + 1));
            found.push(with_attributes(item, &std::mem::take(&mut attributes)));
            if kind == Kind::Group {
                tokens(all[end], text, depth + 1, true, variables, found);
            }
            at = end;
        } else if matches!(token.kind(), "token_tree" | "token_repetition") {
            tokens(token, text, depth + 1, false, variables, found);
        } else if token.kind() == "identifier" && word(at + 1) == "!" {
            // A nested call gets an empty extent, so that the definitions inside it belong to the
            // enclosing one.
            let here = token.start_byte()..token.start_byte();
            found.push(Found::new(Kind::Call, Title::literal(word(at)), here.clone(), here));
        } else if word(at) == "," {
            commas += 1;
        } else if matches!(token.kind(), "identifier" | "primitive_type") {
            let mut row = Found::named(Kind::Row, token, token, text);
            let is_first = at == 1 || before.ends_with([';', '}', ']']);
            let is_label = before == "," && matches!(word(at + 1), ":" | "=>" | "=");
            row.details.is_marked = is_outermost && (is_first || is_label);
            row.details.argument = is_outermost.then_some(commas);
            if is_first || before.ends_with(',') || word(at + 1).starts_with(['{', ',']) {
                found.push(row);
            }
        }
        at += 1;
    }
}

/// The variables of a rule that is a plain list, as in `($name:ident, $value:expr)`.
fn variables(pattern: &str) -> Vec<&str> {
    pattern!(PLAIN = r"^\s*(\$\w+)\s*:\s*\w+\s*$");
    let listed = pattern.trim_matches(['(', ')', '{', '}', '[', ']']).split(',');
    listed
        .map(|one| Some(PLAIN.captures(one)?.get(1)?.as_str()))
        .collect::<Option<_>>()
        .unwrap_or_default()
}

/// A name in a macro's definition may be `$name`, or pasted together as in `[<test_ $name>]`.
fn generated_name(written: &str) -> Title {
    let mut title = Title::default();
    for part in written.trim_matches(['[', '<', '>', ']', ' ']).split_whitespace() {
        let (known, variable) = part.split_at(part.find('$').unwrap_or(part.len()));
        title.push_text(known);
        if !variable.is_empty() {
            title.push_hole();
        }
    }
    title
}
