//! JavaScript and TypeScript: `describe`, `it` and `test` in the forms of Jest, Vitest, Mocha,
//! Playwright and node:test.

use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::Node;

use super::{Captured, Found, Grammar, Kind, Title, parts, text_of};
use crate::model::Span;

/// Expressions nested deeper than this are taken as unknown, which bounds the recursion.
const MAX_NESTING: usize = 32;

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
    static CALL: LazyLock<Regex> = LazyLock::new(|| {
        let pattern =
            r"(?-u)(?:\b[xf]?(?:it|test|specify|describe|suite)(?:[A-Z]\w*)?|Test)\s*[.()]";
        Regex::new(pattern).expect("the pattern is valid")
    });
    Grammar {
        language,
        query: include_str!("javascript.scm"),
        may_have_tests: |text| CALL.is_match(text),
        read,
    }
}

fn read(captured: &Captured, text: &str) -> Vec<Found> {
    let read_one = |&(capture, node): &(&str, Node)| {
        let (kind, title, name) = match capture {
            "call" => call(node, text)?,
            _ => (Kind::Helper, Title::default(), node.start_byte()..node.start_byte()),
        };
        Some(Found {
            kind,
            title,
            name,
            extent: node.byte_range(),
            bases: Vec::new(),
            is_conditional: false,
        })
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
        // What `test.extend` gives is usually named so.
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
    let is_text = matches!(first.kind(), "string" | "template_string");
    if !(rest.iter().any(is_function) || (is_well_known && is_text)) {
        return None;
    }

    let mut title = Title::default();
    if kind == Kind::Group {
        group_title(first, text, &mut title);
    } else {
        append_title(first, text, &mut title, 0);
    }
    if modifiers.iter().any(|word| matches!(*word, "each" | "for")) {
        title = with_placeholders(&title);
    }
    let Span { start, end } = first.byte_range();
    Some((kind, title, if is_text && end > start + 2 { start + 1..end - 1 } else { start..end }))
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
fn group_title(node: Node, text: &str, title: &mut Title) {
    let class = text_of(node, text).strip_suffix(".name").filter(|class| {
        class.starts_with(|c: char| c.is_ascii_uppercase())
            && class.chars().all(char::is_alphanumeric)
    });
    match class {
        Some(class) => title.push_text(class),
        None => append_title(node, text, title, 0),
    }
}

fn append_title(node: Node, text: &str, title: &mut Title, depth: usize) {
    let is_sum = || node.child_by_field_name("operator").is_some_and(|sign| sign.kind() == "+");
    match node.kind() {
        _ if depth > MAX_NESTING => return title.push_hole(),
        "string_fragment" | "number" => return title.push_text(text_of(node, text)),
        "escape_sequence" => return append_escape(text_of(node, text), title),
        "string" | "template_string" | "parenthesized_expression" => {}
        "binary_expression" if is_sum() => {}
        _ => return title.push_hole(),
    }
    for part in parts(node) {
        append_title(part, text, title, depth + 1);
    }
}

fn append_escape(sequence: &str, title: &mut Title) {
    let escaped = sequence.strip_prefix('\\').unwrap_or(sequence);
    let code = escaped.strip_prefix(['x', 'u']).map(|digits| digits.trim_matches(['{', '}']));
    match (escaped, code) {
        ("n" | "r" | "t", _) => title.push_text(" "),
        ("\n" | "\r\n", _) => {}
        // Reporters drop or rewrite control characters, and half a surrogate pair is no character.
        (_, Some(digits)) => match u32::from_str_radix(digits, 16).ok().and_then(char::from_u32) {
            Some(character) if !character.is_control() => title.push_text(&character.to_string()),
            _ => title.push_hole(),
        },
        ("b" | "f" | "v" | "0", _) => title.push_hole(),
        _ => title.push_text(escaped),
    }
}

/// `each` fills in `%s`, `%#` and `$name.field`.
fn with_placeholders(written: &Title) -> Title {
    static PLACEHOLDER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"%%|%[psdifjoOc#$]|\$(?:#|\w+(?:\.\w+)*)").expect("the pattern is valid")
    });
    let mut title = Title::default();
    for (index, piece) in written.pieces().enumerate() {
        if index > 0 {
            title.push_hole();
        }
        let mut taken = 0;
        for placeholder in PLACEHOLDER.find_iter(piece) {
            title.push_text(&piece[taken..placeholder.start()]);
            if placeholder.as_str() == "%%" {
                title.push_text("%")
            } else {
                title.push_hole()
            }
            taken = placeholder.end();
        }
        title.push_text(&piece[taken..]);
    }
    title
}
