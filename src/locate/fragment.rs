//! A quick check of whether a key can belong to a definition, before the key is located in full.

use crate::model::Key;
use crate::source::{Definition, Title};

/// A piece of a title that every key with that title contains. It rules keys out cheaply.
#[derive(Clone, Copy, Default)]
pub struct Fragment<'a> {
    pub text: &'a str,
    /// Whether the fragment must not be followed by a letter or digit in the key.
    ends_word: bool,
}

impl<'a> Fragment<'a> {
    /// One for each title of `definition`.
    pub(super) fn all_of(definition: &'a Definition) -> Vec<Self> {
        let of = |title: &'a Title| Self {
            text: title.longest_fragment(),
            ends_word: title.as_literal().is_some(),
        };
        definition.titles().map(of).collect()
    }

    pub fn fits(self, key: &Key) -> bool {
        [&*key.name, &*key.classname, &*key.suite].iter().any(|part| self.is_in(part))
    }

    fn is_in(self, part: &str) -> bool {
        let ends_well = |(at, _): (usize, &str)| {
            !(self.ends_word && part[at + self.text.len()..].starts_with(char::is_alphanumeric))
        };
        self.text.is_empty()
            || (part.contains(self.text) && part.match_indices(self.text).any(ends_well))
    }
}
