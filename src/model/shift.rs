//! Maps ranges in a text to where they are after an edit.

use super::{LineIndex, Range};

pub struct Shift<'a> {
    before: LineIndex<'a>,
    after: LineIndex<'a>,
    /// The byte offsets of the changed part: its start, its old end and its new end.
    changed: [usize; 3],
}

impl<'a> Shift<'a> {
    pub fn between(before: &'a str, after: &'a str) -> Self {
        let is_equal = |(a, b): &(u8, u8)| a == b;
        let start = before.bytes().zip(after.bytes()).take_while(is_equal).count();
        let rest = before.bytes().skip(start).rev().zip(after.bytes().skip(start).rev());
        let tail = rest.take_while(is_equal).count();
        let changed = [start, before.len() - tail, after.len() - tail];
        Self { before: LineIndex::new(before), after: LineIndex::new(after), changed }
    }

    /// Where `range` is after the edit, or `None` if the edit touches it.
    pub fn of(&self, range: Range) -> Option<Range> {
        let [start, old_end, new_end] = self.changed;
        let [from, to] = [range.start, range.end].map(|at| self.before.offset(at));
        if to < start {
            Some(range)
        } else if from >= old_end {
            Some(self.after.range(from - old_end + new_end..to - old_end + new_end))
        } else {
            None
        }
    }
}
