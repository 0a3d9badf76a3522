//! Carries definitions across an edit without parsing.
//!
//! One open bracket can hide every definition below it from the parser, and text is like that most
//! of the time while it is typed.

use super::{Definition, Outline};
use crate::model::Shift;

impl Outline {
    /// This outline of `before`, as it lies in `after`. There is none if the edit touches a name.
    pub fn moved(&self, before: &str, after: &str) -> Option<Self> {
        let shift = Shift::between(before, after);
        let move_one =
            |one: &Definition| Some(Definition { range: shift.of(one.range)?, ..one.clone() });
        let definitions = self.definitions.iter().map(move_one).collect::<Option<_>>()?;
        Some(Self { definitions, has_errors: true, unparsed: None })
    }
}
