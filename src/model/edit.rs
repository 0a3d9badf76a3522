//! A change to a text.

use super::{LineIndex, Range, Span};

/// A list of replacements: spans of the text that do not overlap, each with its new text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit(pub Vec<(Span, String)>);

impl Edit {
    pub fn one(span: Span, text: String) -> Self {
        Self(vec![(span, text)])
    }

    /// The smallest single replacement that turns `old` into `new` without splitting a `\r\n`.
    pub fn between(old: &str, new: &str) -> Self {
        let shared = |pairs: &mut dyn Iterator<Item = (char, char)>| -> usize {
            pairs.take_while(|(a, b)| a == b).map(|(a, _)| a.len_utf8()).sum()
        };
        let start = old[..shared(&mut old.chars().zip(new.chars()))].trim_end_matches('\r').len();
        let (old_rest, new_rest) = (&old[start..], &new[start..]);
        let tail = shared(&mut old_rest.chars().rev().zip(new_rest.chars().rev()));
        let tail = old_rest[old_rest.len() - tail..].trim_start_matches('\n').len();
        Self::one(start..old.len() - tail, new[start..new.len() - tail].to_owned())
    }

    pub fn applied_to(&self, text: &str) -> String {
        let mut last_first: Vec<&(Span, String)> = self.0.iter().collect();
        last_first.sort_by_key(|(span, _)| std::cmp::Reverse(span.start));
        let mut text = text.to_owned();
        last_first.into_iter().for_each(|(span, new)| text.replace_range(span.clone(), new));
        text
    }

    /// The replacements with lines and columns instead of byte offsets, as an editor needs them.
    pub fn by_position(self, text: &str) -> Vec<(Range, String)> {
        let lines = LineIndex::new(text);
        self.0.into_iter().map(|(span, new)| (lines.range(span), new)).collect()
    }
}
