//! Formats a new entry in the style of the entries around it.

use jiff::civil::Date;

use super::json::{self, Node, Value};
use crate::model::{Edit, safe};

pub const NEW_FILE: &str = "{\n  \"schemaVersion\": \"2\",\n  \"quarantines\": []\n}\n";

/// An entry that is to be added.
#[derive(Clone, Debug, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Draft {
    pub suite: String,
    pub test_id: String,
    #[serde(rename = "family", skip_serializing_if = "std::ops::Not::not")]
    pub is_family: bool,
    pub owner: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    pub evidence_id: String,
    pub since: Date,
    pub expires_on: Date,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub signatures: Vec<String>,
    pub recovery: Recovery,
}

#[derive(Clone, Copy, Debug, serde::Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Recovery {
    pub required_passes: usize,
}

pub struct Style<'a> {
    text: &'a str,
    list: &'a Node,
    items: &'a [Node],
    /// What follows a colon, and a comma within a line.
    space: &'static str,
}

/// The white space that stands before a record's fields, and before its closing brace.
#[derive(Clone, Copy)]
struct Breaks<'a> {
    inside: &'a str,
    end: &'a str,
}

impl<'a> Style<'a> {
    pub fn of(text: &'a str, list: &'a Node, items: &'a [Node]) -> Self {
        let space = if space_before(text, list.span.start).is_empty() { "" } else { " " };
        Self { text, list, items, space }
    }

    /// What stands between a comma and the next entry.
    pub fn gap(&self) -> &'a str {
        match self.items.last().map(|last| space_before(self.text, last.span.start)) {
            Some(gap) if self.items.len() > 1 || !gap.is_empty() => gap,
            _ => self.space,
        }
    }

    pub fn entry(&self, draft: &Draft) -> String {
        let last = self.items.last();
        let breaks = |node: Option<&Node>| {
            let node = node?;
            let Value::Object(members) = &node.value else { return None };
            let inside = space_before(self.text, members.first()?.key_span.start);
            let end = space_before(self.text, node.span.end - 1);
            inside.contains('\n').then_some(Breaks { inside, end })
        };
        self.written(draft, [breaks(last), breaks(last.and_then(|last| last.get("recovery")))])
    }

    /// Adds the first entry to an empty list. Removing the entry must restore the list exactly. So
    /// only `[]` gets an entry of several lines, and a list with white space in it keeps that space
    /// after an entry of one line.
    pub fn first_entry(&self, draft: &Draft) -> Edit {
        let (text, start) = (self.text, self.list.span.start + 1);
        let line = &text[text[..start].rfind('\n').map_or(0, |at| at + 1)..start];
        let indent = &line[..line.len() - line.trim_start_matches([' ', '\t']).len()];
        let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let step = if indent.is_empty() { "  " } else { indent };
        let [outer, entry, field] =
            [0, 1, 2].map(|steps| format!("{end}{indent}{}", step.repeat(steps)));
        let inserted = match &text[start..self.list.span.end - 1] {
            "" if !indent.is_empty() => {
                let breaks = Breaks { inside: &field, end: &entry };
                format!("{entry}{}{outer}", self.written(draft, [Some(breaks), None]))
            }
            inside if inside.contains('\n') => entry + &self.written(draft, [None, None]),
            _ => self.written(draft, [None, None]),
        };
        Edit::one(start..start, inserted)
    }

    /// Formats the draft. `breaks` has the line breaks for the entry, and for an object nested in
    /// it.
    fn written(&self, draft: &Draft, breaks: [Option<Breaks>; 2]) -> String {
        let text = safe::json(draft);
        self.value(&text, &json::parse(&text).0, breaks)
    }

    fn value(&self, text: &str, node: &Node, [own, inner]: [Option<Breaks>; 2]) -> String {
        let value = |node| self.value(text, node, [inner, None]);
        let space = self.space;
        match &node.value {
            Value::List(items) => {
                format!(
                    "[{}]",
                    items.iter().map(value).collect::<Vec<_>>().join(&format!(",{space}"))
                )
            }
            Value::Object(members) => {
                let fields =
                    members.iter().map(|m| format!("\"{}\":{space}{}", m.key, value(&m.node)));
                let Breaks { inside, end } = own.unwrap_or(Breaks { inside: "", end: "" });
                let joint = format!(",{}", own.map_or(space, |own| own.inside));
                format!("{{{inside}{}{end}}}", fields.collect::<Vec<_>>().join(&joint))
            }
            _ => text[node.span.clone()].to_owned(),
        }
    }
}

pub fn space_before(text: &str, offset: usize) -> &str {
    &text[text[..offset].trim_end_matches([' ', '\t', '\r', '\n']).len()..offset]
}
