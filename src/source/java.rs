//! Java: classes and methods, for JUnit and TestNG.

use foldhash::HashMap;
use tree_sitter::Node;

use super::grammar::{Captured, Grammar};
use super::junit::{self, Annotation, JunitFile};
use super::literal::title_of;
use super::syntax::{
    Imports, field, field_parts, namespace, parts, parts_in, simple_name, text_of,
};
use super::tokens::Tokens;
use super::{Found, Kind};

pub fn grammar() -> Grammar {
    let grammar = Grammar::new(tree_sitter_java::LANGUAGE, include_str!("java.scm"), read);
    Grammar { declares: Some(junit::DECLARES), ..grammar }
}

fn read(captured: &Captured, text: &str) -> Vec<Found> {
    let (mut found, mut imports) = (Vec::new(), Imports::default());
    let file = JunitFile::new(text, Tokens::of_java);
    let mut lambdas: HashMap<&str, Node> = HashMap::default();
    for &(capture, node) in captured {
        let last_part = || parts(node).pop();
        match (capture, node.child_by_field_name("name")) {
            ("package", _) => {
                let package = last_part().map(|name| namespace(node, name, text, &mut found));
                found.extend(package);
            }
            ("import", _) => imports.add(last_part().map_or("", |name| text_of(name, text)), None),
            ("class", Some(name)) => {
                let mut class = Found::named(Kind::Group, node, name, text);
                let listed = parts_in(node, &["super_interfaces", "extends_interfaces"]);
                let bases = field_parts(node, "superclass")
                    .into_iter()
                    .chain(listed.into_iter().flat_map(parts));
                class.details.bases = bases.map(|base| imports.base(text_of(base, text))).collect();
                found.push(class);
            }
            ("method", Some(name)) => {
                let mut method = Found::named(Kind::Test, node, name, text);
                let parameters = field_parts(node, "parameters");
                method.details.parameters =
                    parameters.iter().filter_map(|&one| type_of(one, text)).collect();
                let names: Vec<&str> =
                    parameters.iter().filter_map(|&one| field(one, "name", text)).collect();
                file.annotate(&mut method, &names, &annotations(node, text));
                found.push(method);
            }
            ("dynamic", _) => {
                if let Some(&title) = field_parts(node, "arguments").first() {
                    junit::note_dynamic_test(&mut found, title_of(title, text), node.start_byte());
                }
            }
            ("lambda", Some(name)) => {
                lambdas
                    .extend(node.child_by_field_name("value").map(|it| (text_of(name, text), it)));
            }
            // The second argument of `DynamicTest.stream` makes the titles.
            ("stream", _) if let [_, namer, _] = field_parts(node, "arguments")[..] => {
                let namer = lambdas.get(text_of(namer, text)).unwrap_or(&namer);
                if let Some(body) = namer.child_by_field_name("body") {
                    junit::note_dynamic_test(&mut found, title_of(body, text), node.start_byte());
                }
            }
            _ => {}
        }
    }
    found
}

fn annotations<'s>(declaration: Node<'s>, text: &'s str) -> Vec<Annotation<'s>> {
    let argument = |node: Node<'s>| {
        let value = node.child_by_field_name("value").unwrap_or(node);
        let is_array = value.kind() == "element_value_array_initializer";
        let values = if is_array { parts(value) } else { vec![value] };
        values.into_iter().map(move |value| (field(node, "key", text), title_of(value, text)))
    };
    let annotation = |node: Node<'s>| {
        let arguments = field_parts(node, "arguments").into_iter().flat_map(argument).collect();
        Some(Annotation { name: simple_name(field(node, "name", text)?), arguments })
    };
    parts_in(declaration, &["modifiers"]).into_iter().filter_map(annotation).collect()
}

fn type_of(parameter: Node, text: &str) -> Option<Box<str>> {
    let written = parts(parameter).into_iter().find(|part| part.kind() != "modifiers")?;
    let brackets = match parameter.kind() {
        "spread_parameter" => "[]",
        _ => field(parameter, "dimensions", text).unwrap_or_default(),
    };
    Some(simple_name(&format!("{}{brackets}", text_of(written, text))))
}
