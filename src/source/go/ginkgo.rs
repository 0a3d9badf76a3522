//! Ginkgo's containers, specs, table entries and suite nodes, in versions 1 and 2.

use tree_sitter::Node;

use super::table::{Scope, formatted_with};
use crate::source::literal::{is_string, name_span, title_of, title_with};
use crate::source::syntax::{field, field_parts, parts, text_of};
use crate::source::{Found, Kind, Title};

/// `Language::declared_names` has this name for a file that imports Ginkgo.
pub const MARKER: &str = "onsi/ginkgo";

const DECORATORS: &[&str] = &[
    "Label",
    "Focus",
    "Pending",
    "Serial",
    "Offset",
    "FlakeAttempts",
    "MustPassRepeatedly",
    "NodeTimeout",
    "SpecTimeout",
    "GracePeriod",
];

/// Reads the nodes of one file, in the order of the text.
#[derive(Default)]
pub struct SpecReader {
    /// Where the last spec ends. What is inside a spec is ordinary code.
    spec_end: usize,
}

impl SpecReader {
    pub fn call<'t>(
        &mut self,
        call: Node<'t>,
        scope: &Scope<'t, '_>,
        text: &str,
        found: &mut Vec<Found>,
    ) {
        let arguments = field_parts(call, "arguments");
        let Some(&first) = arguments.first().filter(|_| call.start_byte() >= self.spec_end) else {
            return;
        };
        let has_body = arguments.len() > 1;
        let (written, rows) = scope.titles(first);
        let around = |before: &Title, after: &Title| {
            let mut title = before.clone();
            title.push_text(" ");
            title.push(&written);
            title.push_text(" ");
            title.push(after);
            title.map(|text| text.trim().to_owned())
        };
        let (nothing, anything, mut place) = (Title::default(), Title::hole(), name_span(first));
        let (kind, title) = match node_name(call, text) {
            "Describe" | "Context" | "DescribeTable" if has_body => {
                (Kind::SpecGroup, written.clone())
            }
            "When" if has_body => (Kind::SpecGroup, around(&Title::literal("when"), &nothing)),
            // Each entry is a container around the specs in the table's body.
            "DescribeTableSubtree" => (Kind::SpecGroup, around(&nothing, &anything)),
            "It" | "Specify" | "Measure" if has_body || is_string(first) => {
                // A row of a loop's table is written elsewhere in the file, but is nested like a
                // spec at this call.
                let here = call.start_byte()..call.start_byte();
                let rows = rows.into_iter().filter(|(row, _)| *row != written);
                found.extend(rows.map(|(row, at)| Found::new(Kind::Spec, row, at, here.clone())));
                (Kind::Spec, written.clone())
            }
            "Entry" => {
                let table = call.parent().and_then(|list| list.parent());
                let table = table.filter(|&it| node_name(it, text).starts_with("DescribeTable"));
                match table.map(|table| node_name(table, text)) {
                    Some("DescribeTable") => {}
                    Some(_) => return,
                    None => found.push(Found::helper(call.byte_range())),
                }
                (Kind::Spec, entry_title(&arguments, table, text).unwrap_or(written.clone()))
            }
            name @ ("ReportAfterSuite" | "ReportBeforeSuite") if has_body => {
                (Kind::Spec, around(&Title::literal(name), &nothing))
            }
            name if name.ends_with("BeforeSuite") || name.ends_with("AfterSuite") => {
                place = call.start_byte()..call.named_child(0).unwrap_or(call).end_byte();
                (Kind::Spec, Title::literal(name))
            }
            // A project's own wrappers add to the title, as Kubernetes' `SIGDescribe` does.
            name if name.ends_with("Describe") && has_body => {
                (Kind::SpecGroup, around(&anything, &anything))
            }
            name if name.ends_with("It") && has_body && written.known_length() > 0 => {
                (Kind::Spec, around(&nothing, &anything))
            }
            _ => return,
        };
        if kind == Kind::Spec {
            self.spec_end = call.end_byte();
        }
        found.push(Found::new(kind, title, place, call.byte_range()));
    }
}

/// A function that a declaration puts in a variable may be called from any container.
pub fn helper(declaration: Node, text: &str) -> Option<Found> {
    let values = ["value", "right"].map(|name| field_parts(declaration, name)).concat();
    let is_function = matches!(&values[..], [value] if value.kind() == "func_literal");
    // A subtest must stay directly inside its test.
    (is_function && !text_of(declaration, text).contains(".Run("))
        .then(|| Found::helper(declaration.byte_range()))
}

/// The function that `node` calls or names, without its package and the letter that focuses or skips.
fn node_name<'s>(node: Node, text: &'s str) -> &'s str {
    let written = field(node, "function", text).unwrap_or(text_of(node, text));
    let name = written.rsplit('.').next().unwrap_or_default();
    let plain = name.strip_prefix(['F', 'P', 'X']);
    plain.filter(|rest| rest.starts_with(char::is_uppercase)).unwrap_or(name)
}

/// The title of an entry that is described by its parameters.
fn entry_title(arguments: &[Node], table: Option<Node>, text: &str) -> Option<Title> {
    let format_in = |node: Node| {
        let is_format = node_name(node, text) == "EntryDescription";
        field_parts(node, "arguments").first().filter(|_| is_format).map(|&it| title_of(it, text))
    };
    let (&description, rest) = arguments.split_first()?;
    let parameters = rest.iter().filter(|&&one| !DECORATORS.contains(&node_name(one, text)));
    let parameters = parameters.map(|&one| match one.kind() {
        "true" | "false" => Title::literal(one.kind()),
        _ => title_of(one, text),
    });
    if description.kind() != "nil" {
        return Some(formatted_with(&format_in(description)?, parameters));
    }

    let of_table = parts(table?.child_by_field_name("arguments")?);
    if let Some(format) = of_table.iter().find_map(|&one| format_in(one)) {
        return Some(formatted_with(&format, parameters));
    }
    // Of a table's two functions, the one that returns something describes the entries.
    if let Some(&function) = of_table.iter().find(|one| one.child_by_field_name("result").is_some())
    {
        return described_by(function, parameters, text);
    }
    let mut title = Title::literal("Entry:");
    for (index, parameter) in parameters.enumerate() {
        title.push_text(if index == 0 { " " } else { ", " });
        title.push(&parameter);
    }
    Some(title)
}

/// The title that `function` returns for `values`. It is known only if the function just returns
/// one of its parameters, or formats them with `fmt.Sprintf`.
fn described_by(function: Node, values: impl Iterator<Item = Title>, text: &str) -> Option<Title> {
    let mut statements = field_parts(function, "body");
    if let [list] = statements[..]
        && list.kind() == "statement_list"
    {
        statements = parts(list);
    }
    let [statement] = statements[..] else { return None };
    let returned = statement.named_child(0).filter(|_| statement.kind() == "return_statement")?;
    let returned = returned.named_child(0)?;

    let declarations = field_parts(function, "parameters");
    let names = declarations
        .iter()
        .filter(|one| one.kind() == "parameter_declaration")
        .flat_map(|&one| parts(one));
    let names = names.filter(|name| name.kind() == "identifier").map(|name| text_of(name, text));
    let bound: Vec<(&str, Title)> = names.zip(values).collect();
    let value_of = |expression: Node| {
        title_with(expression, text, 0, &mut |node, _| {
            let value = bound.iter().find(|(name, _)| *name == text_of(node, text));
            value.map_or_else(Title::hole, |(_, value)| value.clone())
        })
    };
    Some(match &field_parts(returned, "arguments")[..] {
        [format, rest @ ..] if field(returned, "function", text) == Some("fmt.Sprintf") => {
            formatted_with(&title_of(*format, text), rest.iter().map(|&one| value_of(one)))
        }
        _ => value_of(returned),
    })
}
