//! C#: classes and methods, for xUnit, NUnit and MSTest.

use tree_sitter::Node;

use super::grammar::{Captured, Grammar};
use super::literal::{title_of, with_placeholders};
use super::syntax::{
    Imports, field, field_parts, namespace, parts, parts_in, simple_name, text_of,
};
use super::{Found, Kind, Title};
use crate::model::pattern;

pub fn grammar() -> Grammar {
    let grammar = Grammar::new(tree_sitter_c_sharp::LANGUAGE, include_str!("csharp.scm"), read);
    let declares = r"\b(?:record\s+)?(?:class|record|struct|interface)\s+([\w[^[:ascii:]]]+)";
    Grammar { declares: Some(declares), repair: |text, _| without_conditions(text), ..grammar }
}

/// Blanks the `#if` directives, because the grammar skips all code under `#else`.
fn without_conditions(text: &str) -> Option<String> {
    pattern!(DIRECTIVE = r"(?m)^[ \t]*#[ \t]*(?:if|elif|else|endif)\b.*");
    let blanked = || {
        DIRECTIVE.replace_all(text, |line: &regex::Captures| " ".repeat(line[0].len())).into_owned()
    };
    text.contains("#el").then(blanked)
}

fn read(captured: &Captured, text: &str) -> Vec<Found> {
    let mut found = Vec::new();
    for &(capture, node) in captured {
        let Some(name) = node.child_by_field_name("name") else { continue };
        let definition = match capture {
            "namespace" => namespace(node, name, text, &mut found),
            "class" => {
                let mut class = Found::named(Kind::Group, node, name, text);
                // A primary constructor passes its arguments here.
                let base = |base: Node| {
                    Imports::default()
                        .base(text_of(base, text).split('(').next().unwrap_or_default())
                };
                class.details.bases =
                    parts_in(node, &["base_list"]).into_iter().map(base).collect();
                class.details.is_partial =
                    parts(node).iter().any(|&part| text_of(part, text) == "partial");
                class
            }
            _ => method(node, name, text),
        };
        found.push(definition);
    }
    found
}

fn method(node: Node, name: Node, text: &str) -> Found {
    pattern!(MARK = "Test|Fact|Theory");
    pattern!(PLACEHOLDER = r"\{\w\}");
    let mut method = Found::named(Kind::Test, node, name, text);
    let parameters = field_parts(node, "parameters").into_iter();
    method.details.parameters =
        parameters.filter_map(|one| field(one, "type", text)).map(simple_name).collect();

    for attribute in parts_in(node, &["attribute_list"]) {
        method.details.is_marked |=
            field(attribute, "name", text).is_some_and(|name| MARK.is_match(name));
        for argument in parts_in(attribute, &["attribute_argument_list"]) {
            let Some(value) = parts(argument).pop() else { continue };
            let mut title = title_of(value, text);
            match field(argument, "name", text) {
                Some("TestName") => {
                    let fill = |placeholder: &str| match placeholder {
                        "{m}" => method.title.clone(),
                        _ => Title::hole(),
                    };
                    title = with_placeholders(&title, &PLACEHOLDER, fill);
                }
                // xUnit appends a theory's arguments to the display name.
                Some("DisplayName") if !method.details.parameters.is_empty() => {
                    method.details.aliases.push(title.clone());
                    title.push_text("(");
                    title.push_hole();
                }
                Some("DisplayName") => {}
                _ => continue,
            }
            method.details.aliases.push(title);
        }
    }
    // The name as xUnit reports it with the option `replaceUnderscoreWithSpace`.
    let spaced = method.title.map(|name| name.replace('_', " "));
    method
        .details
        .aliases
        .extend((method.details.is_marked && spaced != method.title).then_some(spaced));
    method
}
