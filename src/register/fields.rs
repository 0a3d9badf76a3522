//! Checks single values of the register, and marks each that is wrong.

use std::ops::RangeInclusive;

use jiff::civil::Date;

use super::Field;
use super::json::{Member, Node, Value};
use crate::model::safe::quoted;
use crate::model::words::{nearest, suggestion};
use crate::model::{Code, LineIndex, Problem, Range, Span};

pub struct Checker<'t> {
    lines: LineIndex<'t>,
    pub problems: Vec<Problem>,
    pub misspelled: Vec<Field<String>>,
}

/// An object whose names have been checked.
#[derive(Clone, Copy)]
pub struct Record<'n>(&'n [Member]);

impl<'n> Record<'n> {
    pub fn get(self, name: &str) -> Option<&'n Member> {
        self.0.iter().find(|member| member.key == name)
    }
}

impl<'t> Checker<'t> {
    pub fn new(text: &'t str) -> Self {
        Self { lines: LineIndex::new(text), problems: Vec::new(), misspelled: Vec::new() }
    }

    pub fn range(&self, span: &Span) -> Range {
        self.lines.range(span.clone())
    }

    pub fn mark(&mut self, code: Code, range: Range, message: String) {
        self.problems.push(Problem { code, range, message });
    }

    pub fn record<'n>(
        &mut self,
        node: &'n Node,
        what: &str,
        required: &[&str],
        optional: &[&str],
    ) -> Option<Record<'n>> {
        let Value::Object(members) = &node.value else {
            return self
                .invalid(node, format!("{what} must be an object with {}", required.join(", ")));
        };
        let known = [required, optional].concat();
        for Member { key, key_span, .. } in
            members.iter().filter(|m| !known.contains(&m.key.as_str()))
        {
            let message =
                format!("{} is not a field of {what}{}", quoted(key), suggestion(key, &known));
            let range = self.range(key_span);
            self.mark(Code::InvalidRecord, range, message);
            let meant = nearest(key, known.iter().copied()).filter(|name| node.get(name).is_none());
            self.misspelled.extend(meant.map(|name| Field { value: name.to_owned(), range }));
        }
        let record = Record(members);
        let missing: Vec<&str> =
            required.iter().copied().filter(|name| record.get(name).is_none()).collect();
        if !missing.is_empty() && !node.is_damaged {
            // Marking all of a long object would bury the marks inside it.
            let brace = self.range(&(node.span.start..node.span.start + 1));
            let message = format!("{what} lacks \"{}\"", missing.join("\", \""));
            self.mark(Code::InvalidRecord, brace, message);
        }
        Some(record)
    }

    pub fn list<'n>(&mut self, member: Option<&'n Member>, most: usize) -> Option<&'n [Node]> {
        let Member { key, node, .. } = member?;
        let Value::List(items) = &node.value else {
            return self.invalid(node, format!("{key} must be a list"));
        };
        if let Some(first_too_many) = items.get(most) {
            let message = format!("{key} has {} items, and the limit is {most}", items.len());
            self.mark(Code::LimitExceeded, self.range(&first_too_many.span), message);
        }
        Some(&items[..items.len().min(most + 1)])
    }

    /// `length` is in UTF-16 units.
    pub fn text(
        &mut self,
        member: Option<&Member>,
        length: RangeInclusive<usize>,
    ) -> Option<Field<String>> {
        let Member { key, node, .. } = member?;
        self.text_node(key, node, length)
    }

    /// A list that restricts an entry. An empty one would be read as "all" by some and "none" by others.
    pub fn names(&mut self, member: Option<&Member>, longest: usize) -> Option<Vec<String>> {
        let items = self.list(member, 1000)?;
        let Member { key, node, .. } = member?;
        if items.is_empty() {
            return self
                .invalid(node, format!("{key} must name at least one; leave it out to allow all"));
        }
        let what = format!("each of {key}");
        Some(
            items
                .iter()
                .filter_map(|item| Some(self.text_node(&what, item, 1..=longest)?.value))
                .collect(),
        )
    }

    pub fn date(&mut self, member: Option<&Member>) -> Option<Field<Date>> {
        let Member { key, node, .. } = member?;
        let Value::Text(text) = &node.value else {
            return self
                .invalid(node, format!("{key} must be a date in quotes, as \"YYYY-MM-DD\""));
        };
        // jiff also takes `20270301` and times of day.
        match text.parse::<Date>().ok().filter(|date| date.to_string() == *text && date.year() >= 0)
        {
            Some(date) => self.field(node, date),
            None => self.invalid(
                node,
                format!("{} is not a date; write {key} as a real day, YYYY-MM-DD", quoted(text)),
            ),
        }
    }

    pub fn number(
        &mut self,
        member: Option<&Member>,
        allowed: RangeInclusive<usize>,
    ) -> Option<Field<usize>> {
        let Member { key, node, .. } = member?;
        match (&node.value, allowed.start(), allowed.end()) {
            (&Value::Number(number), ..)
                if number as usize as f64 == number && allowed.contains(&(number as usize)) =>
            {
                self.field(node, number as usize)
            }
            (_, least, most) if least == most => {
                self.invalid(node, format!("{key} must be {least} here"))
            }
            (_, least, most) => {
                self.invalid(node, format!("{key} must be a whole number from {least} to {most}"))
            }
        }
    }

    pub fn choice(
        &mut self,
        member: Option<&Member>,
        choices: [&'static str; 2],
    ) -> Option<Field<&'static str>> {
        let Member { key, node, .. } = member?;
        match choices
            .into_iter()
            .find(|choice| matches!(&node.value, Value::Text(text) if text == choice))
        {
            Some(choice) => self.field(node, choice),
            None => self.invalid(
                node,
                format!("{key} must be \"{}\" or \"{}\", in quotes", choices[0], choices[1]),
            ),
        }
    }

    pub fn switch(&mut self, member: Option<&Member>) -> Option<Field<bool>> {
        let Member { key, node, .. } = member?;
        match node.value {
            Value::Bool(switch) => self.field(node, switch),
            _ => self.invalid(node, format!("{key} must be true or false")),
        }
    }

    fn text_node(
        &mut self,
        what: &str,
        node: &Node,
        length: RangeInclusive<usize>,
    ) -> Option<Field<String>> {
        match &node.value {
            Value::Text(text) if length.contains(&text.encode_utf16().count()) => {
                self.field(node, text.clone())
            }
            Value::Text(text) if text.is_empty() => {
                self.invalid(node, format!("{what} must not be empty"))
            }
            Value::Text(_) => self.invalid(
                node,
                format!("{what} is longer than the limit of {} UTF-16 units", length.end()),
            ),
            _ => self.invalid(node, format!("{what} must be text, in double quotes")),
        }
    }

    fn field<T>(&self, node: &Node, value: T) -> Option<Field<T>> {
        Some(Field { value, range: self.range(&node.span) })
    }

    fn invalid<T>(&mut self, node: &Node, message: String) -> Option<T> {
        if !matches!(node.value, Value::Broken) {
            self.mark(Code::InvalidRecord, self.range(&node.span), message);
        }
        None
    }
}
