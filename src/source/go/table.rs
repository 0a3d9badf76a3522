//! Works out a subtest's name for each row of the table that its loop goes through.

use foldhash::HashMap;
use tree_sitter::Node;

use crate::model::{Span, pattern};
use crate::source::Title;
use crate::source::grammar::Captured;
use crate::source::literal::{is_string, name_span, title_of, title_with, with_placeholders};
use crate::source::syntax::{field, field_parts, parts, parts_in, text_of};

/// Many loops over one large table could otherwise fill the memory.
const MAX_ROWS_IN_A_FILE: usize = 100_000;
const MAX_VARIABLES: usize = 8;

/// The names that are visible at a point in the text.
pub struct Scope<'t, 's> {
    text: &'s str,
    of_file: HashMap<&'s str, Node<'t>>,
    /// The open blocks, each with its end and what it has declared.
    blocks: Vec<(usize, HashMap<&'s str, Node<'t>>)>,
    loops: Vec<Loop<'t, 's>>,
    rows_left: std::cell::Cell<usize>,
}

struct Loop<'t, 's> {
    end: usize,
    key: &'s str,
    value: Option<&'s str>,
    /// Whether the loop's body changes the index variable, or may skip rows with `continue`.
    is_irregular: bool,
    /// The composite literal that it goes through, if that is written in this file.
    table: Option<Node<'t>>,
}

/// The row of a table that one iteration of a loop sees.
struct TableRow<'a, 't, 's> {
    of: &'a Loop<'t, 's>,
    index: usize,
    /// The row's key, if the table is a map.
    key: Option<Node<'t>>,
    value: Node<'t>,
    /// The names of the struct's fields in order, for a row that gives its values without names.
    fields: &'a [&'s str],
}

/// What was used while one title was worked out.
#[derive(Default)]
struct TitleInputs {
    /// How many variables were resolved. This is limited, since they may refer to each other in a
    /// circle.
    variables: usize,
    /// Whether the title depends on the row.
    uses_row: bool,
    /// The first string of the row that went into the title. The subtest is located there.
    first_string: Option<Span>,
}

impl<'t, 's> Scope<'t, 's> {
    /// What is declared outside functions is visible above its declaration too.
    pub fn of_file(captured: &Captured<'t>, text: &'s str) -> Self {
        let (mut of_file, mut function_end) = (HashMap::default(), 0);
        for &(capture, node) in captured {
            match capture {
                "function" => function_end = node.end_byte(),
                "declaration" if node.start_byte() >= function_end => {
                    of_file.extend(declared(node, text));
                }
                _ => {}
            }
        }
        let rows_left = MAX_ROWS_IN_A_FILE.into();
        Self { text, of_file, blocks: Vec::new(), loops: Vec::new(), rows_left }
    }

    /// Moves on to `node`.
    pub fn step(&mut self, capture: &str, node: Node<'t>) {
        while self.blocks.pop_if(|(end, _)| *end <= node.start_byte()).is_some() {}
        while self.loops.pop_if(|open| open.end <= node.start_byte()).is_some() {}
        match (capture, self.blocks.last_mut()) {
            ("block", _) => self.blocks.push((node.end_byte(), HashMap::default())),
            ("declaration", Some((_, names))) => names.extend(declared(node, self.text)),
            ("loop", _) => {
                let Some(&clause) = parts(node).first() else { return };
                let variables = field_parts(clause, "left");
                let variable = |at: usize| variables.get(at).map(|&name| text_of(name, self.text));
                let table = clause.child_by_field_name("right").map(|right| self.resolved(right));
                self.loops.push(Loop {
                    end: node.end_byte(),
                    key: variable(0).unwrap_or_default(),
                    value: variable(1),
                    is_irregular: variable(0)
                        .zip(field(node, "body", self.text))
                        .is_some_and(|(index, body)| is_irregular(index, body)),
                    table: table.filter(|table| table.kind() == "composite_literal"),
                });
            }
            _ => {}
        }
    }

    /// Evaluates the expression `name`. Returns the title that fits all rows, and then the title
    /// and the place of each row.
    pub fn titles(&self, name: Node<'t>) -> (Title, Vec<(Title, Span)>) {
        let general = self.title(name, None, &mut TitleInputs::default(), 0);
        // Go numbers the subtests that have no name.
        let is_empty = general.as_literal() == Some("");
        let rows = self.loops.iter().rev().find_map(|open| {
            let table = open.table?;
            let fields = self.fields(table);
            let mut titles = Vec::new();
            for (index, element) in field_parts(table, "body").into_iter().enumerate() {
                self.rows_left.set(self.rows_left.get().checked_sub(1)?);
                let (key, value) = keyed(element);
                let (row, mut inputs) = (
                    TableRow { of: open, index, key, value, fields: &fields },
                    TitleInputs::default(),
                );
                let title = self.title(name, Some(&row), &mut inputs, 0);
                if !inputs.uses_row && (!is_empty || open.is_irregular) {
                    return None;
                }
                titles
                    .push((title, inputs.first_string.unwrap_or_else(|| self.first_line(element))));
            }
            Some(titles)
        });
        (general, rows.unwrap_or_default())
    }

    fn title(
        &self,
        node: Node<'t>,
        row: Option<&TableRow>,
        inputs: &mut TitleInputs,
        depth: usize,
    ) -> Title {
        title_with(node, self.text, depth, &mut |node, depth| {
            let name = text_of(node, self.text);
            let is_of_a_loop = |open: &Loop| open.key == name || open.value == Some(name);
            match node.kind() {
                "call_expression" => self.formatted(node, row, inputs, depth),
                "identifier" if !self.loops.iter().any(is_of_a_loop) => {
                    inputs.variables += 1;
                    let value = self.look_up(name).filter(|_| inputs.variables <= MAX_VARIABLES);
                    value.map_or_else(Title::hole, |value| self.title(value, row, inputs, depth))
                }
                _ => row
                    .and_then(|row| row.title(node, self.text, inputs))
                    .unwrap_or_else(Title::hole),
            }
        })
    }

    fn formatted(
        &self,
        call: Node<'t>,
        row: Option<&TableRow>,
        inputs: &mut TitleInputs,
        depth: usize,
    ) -> Title {
        let arguments = field_parts(call, "arguments");
        let (Some(function), Some((&first, rest))) =
            (field(call, "function", self.text), arguments.split_first())
        else {
            return Title::hole();
        };
        match (function, rest.len()) {
            ("strconv.Itoa" | "fmt.Sprint" | "string", 0) => self.title(first, row, inputs, depth),
            ("fmt.Sprintf", _) if is_string(first) => {
                let values = rest.iter().map(|&value| self.title(value, row, inputs, depth));
                formatted_with(&title_of(first, self.text), values)
            }
            _ => Title::hole(),
        }
    }

    fn look_up(&self, name: &str) -> Option<Node<'t>> {
        let local = self.blocks.iter().rev().find_map(|(_, names)| names.get(name));
        local.or(self.of_file.get(name)).copied()
    }

    /// What a variable or a type's name stands for.
    pub fn resolved(&self, node: Node<'t>) -> Node<'t> {
        let is_name = matches!(node.kind(), "identifier" | "type_identifier");
        is_name.then(|| self.look_up(text_of(node, self.text))).flatten().unwrap_or(node)
    }

    fn fields(&self, table: Node<'t>) -> Vec<&'s str> {
        let of_table = table.child_by_field_name("type").map(|written| self.resolved(written));
        let of_row = of_table
            .and_then(|it| it.child_by_field_name("element").or(it.child_by_field_name("value")));
        let of_row = of_row
            .and_then(|it| if it.kind() == "pointer_type" { it.named_child(0) } else { Some(it) });
        let declarations =
            of_row.map(|it| parts_in(self.resolved(it), &["field_declaration_list"]));
        let names = |declaration: Node<'t>| {
            let names: Vec<Node> =
                declaration.children_by_field_name("name", &mut declaration.walk()).collect();
            if names.is_empty() { vec![declaration] } else { names }
        };
        declarations
            .into_iter()
            .flatten()
            .flat_map(names)
            .map(|name| text_of(name, self.text))
            .collect()
    }

    fn first_line(&self, node: Node) -> Span {
        let line = text_of(node, self.text).split(['\n', '\r']).next().unwrap_or_default();
        node.start_byte()..node.start_byte() + line.len()
    }
}

impl TableRow<'_, '_, '_> {
    /// What `node` is in this row, if it depends on the row.
    fn title(&self, node: Node, text: &str, inputs: &mut TitleInputs) -> Option<Title> {
        let written = text_of(node, text);
        let value = match (node.kind(), self.key) {
            ("identifier", None) if written == self.of.key && !self.of.is_irregular => {
                inputs.uses_row = true;
                return Some(Title::literal(&self.index.to_string()));
            }
            ("identifier", Some(key)) if written == self.of.key => Some(key),
            ("identifier", _) if Some(written) == self.of.value => Some(self.value),
            // With no variable for the row, the loop gets at it as in `tests[i]`.
            ("selector_expression", _)
                if self.of.value.is_none_or(|row| Some(row) == field(node, "operand", text)) =>
            {
                self.field(field(node, "field", text)?, text)
            }
            _ => return None,
        };
        inputs.uses_row = true;
        let value = value?;
        if is_string(value) && inputs.first_string.is_none() {
            inputs.first_string = Some(name_span(value));
        }
        Some(title_of(value, text))
    }

    fn field(&self, name: &str, text: &str) -> Option<Node<'_>> {
        let value = self.value.child_by_field_name("operand").unwrap_or(self.value);
        let elements = parts(value.child_by_field_name("body").unwrap_or(value));
        let fits = |(at, (key, _)): &(usize, (Option<Node>, Node))| {
            key.map(|key| text_of(key, text)).or(self.fields.get(*at).copied()) == Some(name)
        };
        let is_literal = matches!(value.kind(), "literal_value" | "composite_literal");
        let found = elements.into_iter().map(keyed).enumerate().find(fits);
        found.filter(|_| is_literal).map(|(_, (_, value))| value)
    }
}

/// Whether a loop's `body` may skip rows, or changes the variable `index`.
fn is_irregular(index: &str, body: &str) -> bool {
    let changes = [format!("{index}++"), format!("{index} += "), format!("{index} := {index} +")];
    let is_change = |line: &str| changes.iter().any(|change| line.starts_with(change));
    body.contains("continue") || body.lines().map(str::trim_start).any(is_change)
}

/// What `fmt.Sprintf` makes of `format` and `values`.
pub fn formatted_with(format: &Title, mut values: impl Iterator<Item = Title>) -> Title {
    pattern!(VERB = r"%[-+# 0-9.]*[a-zA-Z%]");
    with_placeholders(format, &VERB, |verb| {
        match (verb, values.by_ref().take(usize::from(verb != "%%")).next()) {
            ("%%", _) => Title::literal("%"),
            ("%s" | "%v" | "%d" | "%t", Some(value)) => value,
            ("%q", Some(value)) => value.map(|text| format!("\"{text}\"")),
            ("%02d", Some(value)) if value.as_literal().is_some() => {
                value.map(|number| format!("{number:0>2}"))
            }
            _ => Title::hole(),
        }
    })
}

/// The name and value in a declaration of a single variable. It gives `None` for `row := row` and
/// for `rows = append(rows, …)`, so that the earlier value stays in effect.
fn declared<'t, 's>(node: Node<'t>, text: &'s str) -> Option<(&'s str, Node<'t>)> {
    let name = field(node, "name", text).or(field(node, "left", text))?;
    let values = node.child_by_field_name("value").or(node.child_by_field_name("right"));
    let value = match values.map(parts).as_deref() {
        Some(&[only]) => only,
        // A variable without a value hides an outer one all the same.
        _ => node.child_by_field_name("type")?,
    };
    let keeps_its_rows = text_of(value, text)
        .strip_prefix("append(")
        .is_some_and(|rest| rest.starts_with(&format!("{name},")));
    (text_of(value, text) != name && !keeps_its_rows).then_some((name, value))
}

/// An element of a composite literal: its key if it has one, and its value.
fn keyed(element: Node) -> (Option<Node>, Node) {
    let [key, value] = ["key", "value"].map(|name| element.child_by_field_name(name));
    let value = value.unwrap_or(element);
    (key.and_then(|key| key.named_child(0)), value.named_child(0).unwrap_or(value))
}
