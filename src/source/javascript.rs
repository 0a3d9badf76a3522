//! JavaScript and TypeScript: `describe`, `it` and `test` in the forms of Jest, Vitest, Mocha,
//! Playwright and node:test.

use tree_sitter::Node;

use super::grammar::{Captured, Grammar};
use super::literal::{MAX_NESTING, is_string, name_span, title_of, with_placeholders};
use super::syntax::{parts, text_of};
use super::{Found, Kind, Title};
use crate::model::{Span, pattern};

const MODIFIERS: &[&str] = &[
    "only",
    "skip",
    "todo",
    "each",
    "for",
    "concurrent",
    "sequential",
    "serial",
    "parallel",
    "shuffle",
    "failing",
    "fails",
    "fail",
    "fixme",
    "skipIf",
    "runIf",
    "describe",
];

/// Modifiers that take an argument of their own, and give the function that defines the test.
const CURRIED: &[&str] = &["each", "for", "skipIf", "runIf"];

pub fn grammar(language: tree_sitter::Language) -> Grammar {
    let test_hint = r"(?:\b[xf]?(?:it|test|specify|describe|suite)(?:[A-Z]\w*)?|Test)\s*[.()]";
    Grammar {
        test_hint: Some(test_hint),
        ..Grammar::new(language, include_str!("javascript.scm"), read)
    }
}

fn read(captured: &Captured, text: &str) -> Vec<Found> {
    let read_one = |&(capture, node): &(&str, Node)| match capture {
        "call" => call(node, text)
            .map(|(kind, title, name)| Found::new(kind, title, name, node.byte_range())),
        _ => Some(Found::helper(node.byte_range())),
    };
    captured.iter().filter_map(read_one).collect()
}

fn call(node: Node, text: &str) -> Option<(Kind, Title, Span)> {
    let callee = node.child_by_field_name("function")?;
    let mut words = Vec::new();
    callee_words(callee, text, &mut words, 0)?;
    let (&root, modifiers) = words.split_first()?;
    if let (Some(title), []) = (hook_title(root), modifiers) {
        return Some((Kind::Test, title, callee.byte_range()));
    }
    if callee.kind() != "call_expression" && CURRIED.contains(words.last()?) {
        return None;
    }

    let is_modified = |modifiers: &[&str]| modifiers.iter().all(|word| MODIFIERS.contains(word));
    let is_variant_of =
        |word| root.strip_prefix(word).is_some_and(|rest| rest.starts_with(char::is_uppercase));
    let (kind, is_well_known) = match (root, modifiers) {
        // A subtest of node:test, as in `t.test(…)`.
        (_, ["test"]) => (Kind::Test, false),
        _ if !is_modified(modifiers) => return None,
        _ if modifiers.contains(&"describe") => (Kind::Group, true),
        ("describe" | "xdescribe" | "fdescribe" | "context" | "xcontext" | "suite", _) => {
            (Kind::Group, true)
        }
        ("it" | "xit" | "fit" | "test" | "xtest" | "specify" | "xspecify", _) => (Kind::Test, true),
        // The result of `test.extend` usually has such a name, as in `databaseTest`.
        _ if root.ends_with("Test") => (Kind::Test, false),
        // A project's own wrappers, such as `itIf` and `describeOnLinux`.
        _ if is_variant_of("it") || is_variant_of("test") => (Kind::Test, false),
        _ if is_variant_of("describe") => (Kind::Group, false),
        _ => return None,
    };

    let arguments = parts(node.child_by_field_name("arguments")?);
    let (&first, rest) = arguments.split_first()?;
    let is_function = |node: &Node| matches!(node.kind(), "arrow_function" | "function_expression");
    if is_function(&first) {
        // node:test takes the function's name for the title.
        let name =
            first.child_by_field_name("name").filter(|_| is_well_known && rest.is_empty())?;
        return Some((kind, Title::literal(text_of(name, text)), name.byte_range()));
    }
    // Without a body, this may be `pattern.test('a')` or Playwright's `test.skip(isMobile, 'why')`.
    if !(rest.iter().any(is_function) || (is_well_known && is_string(first))) {
        return None;
    }

    let mut title =
        if kind == Kind::Group { group_title(first, text) } else { title_of(first, text) };
    if modifiers.iter().any(|word| matches!(*word, "each" | "for")) {
        pattern!(PLACEHOLDER = r"%%|%[psdifjoOc#$]|\$(?:#|\w+(?:\.\w+)*)");
        let fill = |placeholder: &str| {
            if placeholder == "%%" { Title::literal("%") } else { Title::hole() }
        };
        title = with_placeholders(&title, &PLACEHOLDER, fill);
    }
    Some((kind, title, name_span(first)))
}

/// `it.each(table)` gives `it` and `each`. Of `(slow ? it.skip : it)`, one branch is enough.
fn callee_words<'s>(
    node: Node,
    text: &'s str,
    words: &mut Vec<&'s str>,
    depth: usize,
) -> Option<()> {
    let inner = match node.kind() {
        _ if depth > MAX_NESTING => return None,
        "identifier" => {
            words.push(text_of(node, text));
            return Some(());
        }
        "member_expression" => node.child_by_field_name("object"),
        "call_expression" | "instantiation_expression" | "parenthesized_expression" => {
            node.named_child(0)
        }
        "ternary_expression" => node.child_by_field_name("alternative"),
        _ => None,
    };
    callee_words(inner?, text, words, depth + 1)?;
    words.extend(node.child_by_field_name("property").map(|property| text_of(property, text)));
    Some(())
}

/// Mocha reports a hook that fails as a test of its own.
fn hook_title(function: &str) -> Option<Title> {
    let mut title = Title::literal(match function {
        "before" => "\"before all\" hook",
        "beforeEach" => "\"before each\" hook",
        "after" => "\"after all\" hook",
        "afterEach" => "\"after each\" hook",
        _ => return None,
    });
    title.push_hole();
    Some(title)
}

/// `describe(Cart.name, …)` is titled `Cart`. A bare identifier may be a function or a variable.
fn group_title(node: Node, text: &str) -> Title {
    let class = text_of(node, text).strip_suffix(".name").filter(|class| {
        class.starts_with(|c: char| c.is_ascii_uppercase())
            && class.chars().all(char::is_alphanumeric)
    });
    class.map_or_else(|| title_of(node, text), Title::literal)
}
