//! Ruby: RSpec's groups and examples, and Minitest's classes, methods and specs.

use tree_sitter::Node;

use super::grammar::{Captured, Grammar};
use super::literal::{is_string, name_span, title_of};
use super::syntax::{Imports, dotted, field, field_parts, text_of};
use super::{Found, Kind, Title};
use crate::model::pattern;

pub fn grammar() -> Grammar {
    let grammar = Grammar::new(tree_sitter_ruby::LANGUAGE, include_str!("ruby.scm"), read);
    Grammar {
        test_hint: Some(r"test|Test|Spec|\b[xf]?(?:describe|context|feature|it)\b|shared_"),
        declares: Some(r"\b(?:class|module)\s+(?:\w*::)*(\w+)"),
        ..grammar
    }
}

fn read(captured: &Captured, text: &str) -> Vec<Found> {
    let mut found: Vec<Found> = Vec::new();
    let mut classes: Vec<usize> = Vec::new();
    for &(capture, node) in captured {
        while classes.pop_if(|at| found[*at].extent.end <= node.start_byte()).is_some() {}
        let base = |node: Node| Imports::default().base(text_of(node, text));
        match (capture, node.child_by_field_name("name")) {
            ("class", Some(name)) => {
                let mut class = Found::named(Kind::Group, node, name, text);
                class.title = Title::literal(&dotted(text_of(name, text)));
                // A `describe` inside is reported with or without the module's name.
                class.details.aliases.push(Title::default());
                class.details.bases.extend(field_parts(node, "superclass").into_iter().map(base));
                class.details.is_partial = true;
                classes.push(found.len());
                found.push(class);
            }
            ("method", Some(name)) if text_of(name, text).starts_with("test") => {
                found.push(marked(Found::named(Kind::Test, node, name, text)));
            }
            ("call", _) if field(node, "method", text) == Some("include") => {
                if let Some(&class) = classes.last() {
                    let modules = field_parts(node, "arguments").into_iter().map(base);
                    found[class].details.bases.splice(..0, modules);
                }
            }
            ("call", _) => found.extend(call(node, text, !classes.is_empty())),
            _ => {}
        }
    }
    found
}

fn marked(mut test: Found) -> Found {
    test.details.is_marked = true;
    test
}

fn call(node: Node, text: &str, is_in_module: bool) -> Option<Found> {
    pattern!(SPACES = r"\s+");
    if !matches!(field(node, "receiver", text), None | Some("RSpec" | "::RSpec" | "self")) {
        return None;
    }
    let method = node.child_by_field_name("method")?;
    let block = node.child_by_field_name("block");
    let arguments = field_parts(node, "arguments");
    let first = arguments.first().copied().filter(|first| first.kind() != "pair");
    let written = first.map(|first| description(first, text)).unwrap_or_default();
    let span = first.map_or(method.byte_range(), name_span);
    let new = |kind, title| Found::new(kind, title, span.clone(), node.byte_range());

    Some(match text_of(method, text) {
        "describe" | "context" | "feature" | "example_group" | "xdescribe" | "xcontext"
        | "xfeature" | "fdescribe" | "fcontext" => {
            let mut title = written;
            if let Some(&second) = arguments.get(1).filter(|second| is_string(**second)) {
                title.push_text(" ");
                title.push(&title_of(second, text));
            }
            // The name of a class is reported with those of the modules around it.
            let is_unqualified =
                is_in_module && first.is_some_and(|first| first.kind() == "constant");
            let mut qualified = Title::hole();
            qualified.push(&title.map(|name| format!(" {name}")));
            let mut group = new(Kind::Group, title);
            group.details.aliases.extend(is_unqualified.then_some(qualified));
            group
        }
        "it_behaves_like" if block.is_some() => {
            new(Kind::Group, written.map(|title| format!("behaves like {title}")))
        }
        "shared_examples" | "shared_examples_for" | "shared_context" => new(Kind::Helper, written),
        "its" => untitled(new(Kind::Test, written), block, text),
        "it" | "specify" | "example" | "scenario" | "xit" | "xspecify" | "xexample"
        | "xscenario" | "fit" | "fspecify" | "fexample" => match first {
            Some(_) => new(Kind::Test, written),
            None => untitled(new(Kind::Test, written), Some(block?), text),
        },
        // Without a block these are called inside an example, with a reason.
        "pending" | "skip" if block.is_some() => new(Kind::Test, written),
        // Rails makes a method of the title.
        "test" if first.is_some() => {
            let name = written.map(|title| format!("test_{}", SPACES.replace_all(title, "_")));
            marked(new(Kind::Test, name))
        }
        "define_method" if written.pieces().next()?.starts_with("test") => {
            marked(new(Kind::Test, written))
        }
        _ => return None,
    })
}

/// The title that an argument of `describe` gives. A class gives its own name. A constant in
/// capitals gives a hole, since its value is not known.
fn description(node: Node, text: &str) -> Title {
    let written = text_of(node, text);
    let is_class =
        || written.rsplit(':').next().is_some_and(|last| last.contains(char::is_lowercase));
    match node.kind() {
        "constant" | "scope_resolution" if is_class() => Title::literal(written),
        "simple_symbol" => Title::literal(written.trim_start_matches(':')),
        _ => title_of(node, text),
    }
}

/// Guesses the titles of an example that has none. RSpec describes such an example by its last
/// matcher, and Minitest calls it `anonymous`.
fn untitled(mut example: Found, block: Option<Node>, text: &str) -> Found {
    let subject = std::mem::take(&mut example.title);
    let after_subject = |words: &str, rest: &Title| {
        let mut title = subject.clone();
        title.push_text(&format!(" {words} "));
        title.push(rest);
        title
    };
    let last = block.and_then(|block| field_parts(block, "body").pop());
    let expected = last.and_then(|last| expectation(last, text));
    // Any other matcher may describe itself in words of its own.
    pattern!(PLAIN_MATCHER = "^(?:not )?to (?:be|eq|eql|equal|include|respond|belong)$");
    let is_sure = expected
        .as_ref()
        .and_then(|title| title.pieces().next())
        .is_some_and(|start| PLAIN_MATCHER.is_match(start));
    example.title = after_subject("is expected", &expected.unwrap_or_else(Title::hole));
    let open = ["is expected", "should", "example at"].into_iter().skip(usize::from(is_sure));
    let open = open.map(|words| after_subject(words, &Title::hole()));
    let whole = ["anonymous", ""].map(|words| after_subject(words, &Title::default()));
    example.details.aliases.extend(open.chain(whole));
    example.details.is_untitled = true;
    example
}

/// The words that RSpec's description of an expectation is sure to contain. For example,
/// `expect(a).to have_many(:loans)` gives `to have… loans …`.
fn expectation(statement: Node, text: &str) -> Option<Title> {
    let mut title = Title::literal(match field(statement, "method", text)? {
        "to" | "should" => "to ",
        "not_to" | "to_not" | "should_not" => "not to ",
        _ => return None,
    });
    let mut matcher = *field_parts(statement, "arguments").first()?;
    while let Some(inner) =
        ["receiver", "left"].iter().find_map(|part| matcher.child_by_field_name(part))
    {
        matcher = inner;
    }
    let name = field(matcher, "method", text).unwrap_or(text_of(matcher, text));
    title.push_text(name.split('_').next()?);
    title.push_hole();
    let arguments = field_parts(matcher, "arguments");
    if let Some(&symbol) = arguments.first().filter(|first| first.kind() == "simple_symbol") {
        title.push(&description(symbol, text).map(|word| format!(" {word} ")));
        title.push_hole();
    }
    Some(title)
}
