//! Pest's `test`, `it` and `describe`, and the names that it gives to the methods of PHPUnit's classes.

use tree_sitter::Node;

use crate::source::literal::{name_span, title_with};
use crate::source::syntax::{field, field_parts, parts, simple_name, text_of};
use crate::source::{Found, Kind, Title};

/// `Language::declared_names` has one of these names for a file that calls Pest's functions.
pub const MARKERS: &[&str] = &["it(", "test("];

pub fn read_call(call: Node, text: &str) -> Option<Found> {
    let (kind, prefix) = match field(call, "function", text)?.trim_start_matches('\\') {
        "describe" => (Kind::SpecGroup, ""),
        "it" => (Kind::Spec, "it "),
        "test" | "todo" | "arch" => (Kind::Spec, ""),
        _ => return None,
    };
    let description = parts(*field_parts(call, "arguments").first()?).pop()?;
    if description.kind().contains("function") {
        return None;
    }
    let mut title = Title::literal(prefix);
    title.push(&title_of(description, text, 0));
    // A higher-order test has its body in the calls that follow, as in `it('loads')->get('/')`.
    let is_chained = |outer: &Node| outer.kind() == "member_call_expression";
    let whole =
        std::iter::successors(Some(call), |inner| inner.parent().filter(is_chained)).last()?;
    Some(Found::new(kind, title, name_span(description), call.start_byte()..whole.end_byte()))
}

fn title_of(node: Node, text: &str, depth: usize) -> Title {
    title_with(node, text, depth, &mut |node, depth| {
        let mut title = Title::default();
        match text_of(node, text).strip_suffix("::class") {
            _ if field(node, "operator", text) == Some(".") => {
                parts(node).into_iter().for_each(|part| title.push(&title_of(part, text, depth)));
            }
            // `Cart::class` includes the class's namespace, which is not known here.
            Some(class) if node.kind() == "class_constant_access_expression" => {
                title.push_hole();
                title.push_text(&simple_name(class));
            }
            _ => title.push_hole(),
        }
        title
    })
}

/// Pest reports the methods `test_adds_up` and `testAddsUp` as `Adds up`, as TestDox does.
pub fn method_title(method: &str) -> Title {
    let name = method.strip_prefix("test_").or(method.strip_prefix("test")).unwrap_or(method);
    let is_camel_case = !name.contains('_');
    let mut title = String::new();
    for letter in name.chars() {
        let starts_number =
            letter.is_ascii_digit() && !title.ends_with(|c: char| c.is_ascii_digit());
        match letter {
            _ if title.is_empty() => title.push(letter.to_ascii_uppercase()),
            '_' => title.push(' '),
            _ if is_camel_case && (letter.is_ascii_uppercase() || starts_number) => {
                title.extend([' ', letter.to_ascii_lowercase()]);
            }
            _ => title.push(letter),
        }
    }
    Title::literal(&title)
}
