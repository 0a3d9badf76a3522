//! Carries definitions across an edit without parsing.
//!
//! One open bracket can hide every definition below it from the parser, and text is like that most
//! of the time while it is typed.

use super::{Definition, Outline};
use crate::model::LineIndex;

impl Outline {
    /// This outline of `before`, as it lies in `after`. There is none if the edit touches a name.
    pub fn moved(&self, before: &str, after: &str) -> Option<Self> {
        let is_equal = |(a, b): &(u8, u8)| a == b;
        let start = before.bytes().zip(after.bytes()).take_while(is_equal).count();
        let rest = before.bytes().skip(start).rev().zip(after.bytes().skip(start).rev());
        let end = before.len() - rest.take_while(is_equal).count();

        let (old_lines, new_lines) = (LineIndex::new(before), LineIndex::new(after));
        let move_one = |definition: &Definition| {
            let [from, to] =
                [definition.range.start, definition.range.end].map(|at| old_lines.offset(at));
            let span = if to < start {
                from..to
            } else if from >= end {
                from + after.len() - before.len()..to + after.len() - before.len()
            } else {
                return None;
            };
            Some(Definition { range: new_lines.range(span), ..definition.clone() })
        };
        let definitions = self.definitions.iter().map(move_one).collect::<Option<_>>()?;
        Some(Self { definitions, has_errors: true })
    }
}
