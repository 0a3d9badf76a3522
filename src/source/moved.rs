//! Carries definitions across an edit without parsing.
//!
//! One open bracket can hide every definition below it from the parser, and text is like that most
//! of the time while it is typed.

use super::{Definition, Outline};
use crate::model::Shift;

impl Outline {
    /// Given that this is the outline of `before`, returns it with the positions that it has in
    /// `after`. Returns `None` if the edit touches a definition's name.
    pub fn moved(&self, before: &str, after: &str) -> Option<Self> {
        let shift = Shift::between(before, after);
        let move_one =
            |one: &Definition| Some(Definition { range: shift.of(one.range)?, ..one.clone() });
        let definitions = self.definitions.iter().map(move_one).collect::<Option<_>>()?;
        Some(Self { definitions, has_errors: true, unparsed: None })
    }
}
