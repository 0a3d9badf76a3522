//! Which value of which entry is being typed.

use super::Register;
use super::json::{self, Member, Node, Value};
use crate::model::{LineIndex, Position, Range};

pub struct Cursor {
    pub field: String,
    /// What has been typed of the value, before the cursor.
    pub typed: String,
    /// What a completion replaces, quotes included.
    pub range: Range,
    /// The entry's suite, and the range of that value.
    pub suite: Option<(String, Range)>,
}

impl Register {
    pub fn cursor(&self, position: Position) -> Option<Cursor> {
        let text = self.text()?;
        let (root, lines) = (json::parse(text).0, LineIndex::new(text));
        let offset = lines.offset(position);
        let Value::List(items) = &root.get("quarantines")?.value else { return None };
        let item = items.iter().rfind(|item| item.span.start < offset)?;
        let Value::Object(members) = &item.value else { return None };
        let Member { key, key_span, .. } = members.iter().rfind(|m| m.key_span.end < offset)?;

        let value = text[key_span.end..offset].trim_start().strip_prefix(':')?.trim_start();
        let start = offset - value.len();
        let typed = value.strip_prefix('"').unwrap_or(value);
        let is_elsewhere = typed.replace("\\\"", "").contains(['"', '\n'])
            || (typed == value && typed.contains([',', '}', '[']));
        // An unclosed quote pairs up with the opening quote of the next field's name, which must
        // not be replaced.
        let is_closed = |node: &&Node| {
            matches!(node.value, Value::Text(_))
                && node.span.start == start
                && !text[node.span.end..].starts_with(char::is_alphanumeric)
        };
        let end = item.get(key).filter(is_closed).map_or(offset, |node| node.span.end);
        let suite = item.get("suite").and_then(|node| match &node.value {
            Value::Text(suite) => Some((suite.clone(), lines.range(node.span.clone()))),
            _ => None,
        });
        (!is_elsewhere).then(|| Cursor {
            field: key.clone(),
            typed: typed.to_owned(),
            range: lines.range(start..end.max(offset)),
            suite,
        })
    }
}
