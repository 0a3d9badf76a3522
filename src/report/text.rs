//! A failure's text. One that recurs differs from its last time in a line or two, and keeps only those.

use std::borrow::Cow;
use std::sync::Arc;

#[derive(Clone, Debug)]
pub struct Text {
    base: Arc<str>,
    /// The lines that differ from the base's, by their numbers.
    own_lines: Box<[(usize, Box<str>)]>,
}

impl Text {
    pub fn whole(&self) -> Cow<'_, str> {
        if self.own_lines.is_empty() {
            return Cow::Borrowed(&self.base);
        }
        let mut lines: Vec<&str> = lines(&self.base).collect();
        self.own_lines.iter().for_each(|(number, line)| lines[*number] = line);
        Cow::Owned(lines.join("\n"))
    }

    /// The same text, if it can share most of its memory with `other`.
    pub fn sharing(&self, other: &Self) -> Option<Self> {
        let text = self.whole();
        let (mut theirs, mut own_lines, mut own_bytes) = (lines(&other.base), Vec::new(), 0);
        for (number, line) in lines(&text).enumerate() {
            if theirs.next()? != line {
                own_bytes += line.len();
                own_lines.push((number, line.into()));
            }
        }
        let is_worth_it = theirs.next().is_none() && 2 * own_bytes <= text.len();
        is_worth_it.then(|| Self { base: other.base.clone(), own_lines: own_lines.into() })
    }
}

/// As `split('\n')`, which takes several times as long.
fn lines(text: &str) -> impl Iterator<Item = &str> {
    let (ends, mut start) = (memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]), 0);
    ends.map(move |end| &text[std::mem::replace(&mut start, end + 1)..end])
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        Self { base: text.into(), own_lines: Box::default() }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::testing::seeded;

    #[test]
    fn only_the_lines_that_differ_are_kept() {
        let [first, second] =
            ["1", "2"].map(|port| Text::from(format!("a long frame\nport {port}\n")));
        assert_eq!(*second.sharing(&first).unwrap().own_lines, [(1, "port 2".into())]);
    }

    proptest! {
        #![proptest_config(seeded(500))]

        #[test]
        fn sharing_never_changes_a_text(texts in prop::collection::vec("((aaaa|aaaa|b|)\r?\n){2,3}a?", 3)) {
            let mut before = Text::from(String::new());
            for text in texts {
                let own = Text::from(text.clone());
                before = own.sharing(&before).unwrap_or(own);
                prop_assert_eq!(before.whole(), text);
            }
        }
    }
}
