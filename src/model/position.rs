//! Places in a text.
//!
//! Findings outlive the text that they were found in, so they carry lines and columns. Columns
//! are UTF-16 units, which every editor understands.

use serde::{Deserialize, Serialize};

/// A range of bytes in a text.
pub type Span = std::ops::Range<usize>;

/// A line and a column, both from 0.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct Position {
    pub line: u32,
    pub column: u32,
}

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize,
)]
pub struct Range {
    pub start: Position,
    pub end: Position,
}

impl Position {
    /// As people count, from 1.
    pub fn line_number(self) -> u32 {
        self.line.saturating_add(1)
    }

    pub fn column_number(self) -> u32 {
        self.column.saturating_add(1)
    }
}

impl Range {
    /// The range of `width` columns from `start`.
    pub fn at(start: Position, width: u32) -> Self {
        Self { start, end: Position { column: start.column.saturating_add(width), ..start } }
    }

    pub fn shares_a_line(&self, other: Self) -> bool {
        self.start.line <= other.end.line && other.start.line <= self.end.line
    }

    /// Whether `position` is inside or one column outside, where a title's quotes are.
    pub fn touches(&self, position: Position) -> bool {
        let before = Position { column: self.start.column.saturating_sub(1), ..self.start };
        before <= position && position <= self.end
    }
}

/// Converts between byte offsets and positions. Lines end at `\n`, `\r\n` or a lone `\r`.
pub struct LineIndex<'a> {
    text: &'a str,
    line_starts: Vec<usize>,
    /// For each non-ASCII character: its end offset, and how many more bytes than UTF-16 units the
    /// text has up to there. This keeps look-ups quick on the long lines of a minified file.
    surplus: Vec<(usize, usize)>,
}

impl<'a> LineIndex<'a> {
    pub fn new(text: &'a str) -> Self {
        let bytes = text.as_bytes();
        let ends = memchr::memchr2_iter(b'\n', b'\r', bytes)
            .filter(|&at| bytes[at] == b'\n' || bytes.get(at + 1) != Some(&b'\n'));
        let line_starts = std::iter::once(0).chain(ends.map(|at| at + 1)).collect();

        let mut surplus = Vec::new();
        if !text.is_ascii() {
            let mut total = 0;
            for (at, wide) in text.char_indices().filter(|(_, c)| !c.is_ascii()) {
                total += wide.len_utf8() - wide.len_utf16();
                surplus.push((at + wide.len_utf8(), total));
            }
        }
        Self { text, line_starts, surplus }
    }

    /// Each line, with its line end.
    pub fn lines(&self) -> impl Iterator<Item = Span> {
        let ends = self.line_starts.iter().skip(1).copied().chain([self.text.len()]);
        self.line_starts.iter().zip(ends).map(|(&start, end)| start..end)
    }

    pub fn range(&self, span: Span) -> Range {
        Range { start: self.position(span.start), end: self.position(span.end) }
    }

    pub fn position(&self, offset: usize) -> Position {
        let offset = offset.min(self.text.len());
        let line = self.line_starts.partition_point(|&start| start <= offset) - 1;
        let column = self.units_before(offset) - self.units_before(self.line_starts[line]);
        Position { line: line as u32, column: column as u32 }
    }

    /// A position past the end of its line, or of the text, stands for that end.
    pub fn offset(&self, position: Position) -> usize {
        let Some(&start) = self.line_starts.get(position.line as usize) else {
            return self.text.len();
        };
        let next = self.line_starts.get(position.line as usize + 1);
        let line = &self.text[start..next.copied().unwrap_or(self.text.len())];
        let end = start + line.trim_end_matches(['\n', '\r']).len();
        let units = self.units_before(start).saturating_add(position.column as usize);
        let wide = self.surplus.partition_point(|&(end, surplus)| end - surplus <= units);
        let offset = units.saturating_add(self.surplus_of(wide));
        self.text.ceil_char_boundary(offset.min(end))
    }

    fn units_before(&self, offset: usize) -> usize {
        offset - self.surplus_of(self.surplus.partition_point(|&(end, _)| end <= offset))
    }

    /// How many more bytes than UTF-16 units the first `characters` non-ASCII characters have.
    fn surplus_of(&self, characters: usize) -> usize {
        characters.checked_sub(1).map_or(0, |last| self.surplus[last].1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn at(line: u32, column: u32) -> Position {
        Position { line, column }
    }

    #[test]
    fn columns_are_utf16_units_and_every_line_end_counts() {
        let text = "é\r\n🛒 a\rb\nc";
        let index = LineIndex::new(text);
        for (letter, position) in [('a', at(1, 3)), ('b', at(2, 0)), ('c', at(3, 0))] {
            let offset = text.find(letter).unwrap();
            assert_eq!(index.position(offset), position);
            assert_eq!(index.offset(position), offset);
        }
    }

    #[test]
    fn positions_past_an_end_are_clamped() {
        let index = LineIndex::new("ab\r\n🛒");
        assert_eq!(index.offset(at(0, 99)), 2);
        assert_eq!(index.offset(at(1, 1)), 8);
        assert_eq!(index.offset(at(9, 0)), 8);
    }
}
