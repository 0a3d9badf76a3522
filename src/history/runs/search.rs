//! Finds the keys that have some text, without a look at each.

use memchr::memmem;

use super::{Runs, TestId};

/// All keys as one text, each part on a line.
pub(super) struct KeyText {
    text: String,
    /// Where each key ends.
    ends: Vec<usize>,
}

impl Runs {
    /// Some tests may come twice, and where `words` have a line end some may not have them.
    pub fn tests_containing<'a>(&'a self, words: &'a str) -> impl Iterator<Item = TestId> {
        let KeyText { text, ends } = self.key_text();
        let finder = memmem::Finder::new(words);
        let mut from = 0;
        let keys = std::iter::from_fn(move || {
            let at = from + finder.find(&text.as_bytes()[from..])?;
            let index = ends.partition_point(|&end| end <= at);
            from = *ends.get(index)?;
            Some(TestId::at(index))
        });
        keys.map(|key| self.test_with(key)).filter(|test| self.tests.binary_search(test).is_ok())
    }

    /// Makes now what the first search would.
    pub fn prepare_search(&self) {
        self.key_text();
    }

    fn key_text(&self) -> &KeyText {
        self.key_text.get_or_init(|| {
            let (mut text, mut ends) = (String::new(), Vec::new());
            for key in self.all_keys().map(|key| self.key(key)) {
                text.extend([&*key.suite, "\n", &key.classname, "\n", &key.name, "\n"]);
                ends.push(text.len());
            }
            KeyText { text, ends }
        })
    }
}
