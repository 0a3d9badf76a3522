//! The `<testcase>` tags that have been parsed, so that the next report need not parse them again.
//!
//! From one run to the next, a test's tag differs only in its times. Where the bytes around those
//! are the same, so is what they mean.

use std::hint::black_box;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use memchr::arch::all::is_prefix;
use memchr::memmem::Finder;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::report::time::parse_millis;
use crate::report::written::CaseTag;

/// A longer tag is parsed each time.
pub const LONGEST_TAG: usize = 2048;

/// The cache is cleared at this size, so that test names which are new in every run cannot fill the
/// memory.
const MOST_TAGS: usize = 250_000;

/// How many tags are looked up together when they come in another order than before.
const LOOK_AHEAD: usize = 32;

const OPENING: &[u8] = b"<testcase";

pub struct KnownTags {
    /// In the order in which they came, which most runners keep.
    tags: Vec<KnownTag>,
    by_hash: HashMap<u64, usize>,
    /// The index after that of the last recognised tag. If `is_in_order` is set, that tag probably
    /// comes next.
    next: usize,
    is_in_order: bool,
    /// The likely indexes of the next tags in the text, in reverse order so that they can be
    /// popped.
    ahead: Vec<Option<usize>>,
    opening: Finder<'static>,
    time: Finder<'static>,
    /// How many cases the last report had.
    pub last_count: usize,
}

struct KnownTag {
    /// The tag from `<` to `>`, with the values of its `time` and `timestamp` attributes cut out.
    text: Box<[u8]>,
    /// The offsets in `text` at which those values were cut out. An unused slot holds the length of
    /// `text`.
    holes: [usize; 2],
    /// Which of the holes held the test's duration.
    duration: Option<u8>,
    is_empty: bool,
    head: CaseTag,
}

impl Default for KnownTags {
    fn default() -> Self {
        Self {
            tags: Vec::new(),
            by_hash: HashMap::default(),
            next: 0,
            is_in_order: true,
            ahead: Vec::new(),
            opening: Finder::new(OPENING),
            time: Finder::new(" time"),
            last_count: 0,
        }
    }
}

impl KnownTags {
    /// Checks whether `text` begins with a known `<testcase>` that has no children. If so, it
    /// returns the element's length, the test's duration and the parsed tag.
    #[inline]
    pub fn recognise(&mut self, text: &[u8]) -> Option<(usize, Option<u32>, &mut CaseTag)> {
        text.starts_with(OPENING).then_some(())?;
        if !self.is_in_order && self.ahead.is_empty() {
            self.look_ahead(text);
        }
        let guess = self.ahead.pop().unwrap_or(Some(self.next));
        let fitting = |index: usize| Some((index, self.tags.get(index)?.match_start(text)?));
        let guess = guess.and_then(fitting);
        let (index, (length, seconds)) =
            guess.or_else(|| fitting(*self.by_hash.get(&self.hash(text)?)?))?;
        (self.is_in_order, self.next) = (index == self.next, index + 1);
        let (tag, rest) = (&mut self.tags[index], &text[length..]);
        let rest = match tag.is_empty {
            true => rest,
            false => rest.trim_ascii_start().strip_prefix(b"</testcase>")?,
        };
        Some((text.len() - rest.len(), parse_millis(seconds), &mut tag.head))
    }

    /// In a shuffled report, most of the time goes to waiting for memory. Touching many tags before
    /// any is needed lets the processor fetch them all at once.
    fn look_ahead(&mut self, text: &[u8]) {
        let starts = self.opening.find_iter(text).take(LOOK_AHEAD);
        let hashes: Vec<u64> = starts.map_while(|start| self.hash(&text[start..])).collect();
        self.ahead.extend(hashes.iter().rev().map(|hash| self.by_hash.get(hash).copied()));
        for KnownTag { text, head, .. } in self.ahead.iter().flatten().map(|&at| &self.tags[at]) {
            let touched = (text[0], text[text.len() / 2], text[text.len() - 1]);
            black_box((touched, Arc::strong_count(&head.key), head.key.suite.len()));
        }
    }

    /// Remembers a parsed tag. `inside` is the text between its angle brackets. `times` has the
    /// range of each time value in that text, and whether that value is the duration.
    pub fn learn(
        &mut self,
        inside: &str,
        is_empty: bool,
        times: &[(Range<usize>, bool)],
        head: &CaseTag,
    ) {
        if inside.len() > LONGEST_TAG / 2 || times.len() > 2 {
            return;
        }
        if self.tags.len() == MOST_TAGS {
            *self = Self::default();
        }
        let mut text = ["<", inside, if is_empty { "/>" } else { ">" }].concat().into_bytes();
        let Some(hash) = self.hash(&text).filter(|hash| !self.by_hash.contains_key(hash)) else {
            return;
        };
        let (mut holes, mut removed) = ([usize::MAX; 2], 0);
        for (hole, (time, _)) in holes.iter_mut().zip(times) {
            *hole = 1 + time.start - removed;
            text.drain(*hole..*hole + time.len());
            removed += time.len();
        }
        self.by_hash.insert(hash, self.tags.len());
        let holes = holes.map(|hole| hole.min(text.len()));
        let duration = (0..).zip(times).find_map(|(hole, time)| time.1.then_some(hole));
        self.tags.push(KnownTag {
            text: text.into(),
            holes,
            duration,
            is_empty,
            head: head.clone(),
        });
    }

    /// Hashes the `<testcase>` tag at the start of `text`, skipping what look like time values. A
    /// wrong guess about those is harmless, because the tag is then parsed as usual.
    fn hash(&self, text: &[u8]) -> Option<u64> {
        let text = text.strip_prefix(OPENING)?;
        let mut rest = &text[..memchr::memchr(b'>', &text[..text.len().min(LONGEST_TAG)])?];
        let mut hash = xxh3_64(b"");
        while let Some(at) = self.time.find(rest) {
            let (before, time) = rest.split_at(at + " time".len());
            let value = time.strip_prefix(b"stamp").unwrap_or(time);
            hash = xxh3_64_with_seed(before, hash);
            rest =
                if let [b'=', b'"' | b'\'', value @ ..] = value { after_time(value) } else { time };
        }
        Some(xxh3_64_with_seed(rest, hash))
    }
}

impl KnownTag {
    /// If `text` begins with this tag, returns the tag's length there and the text of its duration.
    #[inline]
    fn match_start<'t>(&self, text: &'t [u8]) -> Option<(usize, &'t [u8])> {
        let (mut rest, mut from, mut seconds) = (text, 0, &text[..0]);
        for (number, hole) in (0..).zip(self.holes).filter(|&(_, hole)| hole < self.text.len()) {
            let value = rest.strip_prefix(&self.text[from..hole])?;
            (rest, from) = (after_time(value), hole);
            if self.duration == Some(number) {
                seconds = &value[..value.len() - rest.len()];
            }
        }
        // Only a few bytes remain. For so few, `is_prefix` is much faster than the C library's
        // comparison.
        let end = &self.text[from..];
        is_prefix(rest, end).then(|| (text.len() - rest.len() + end.len(), seconds))
    }
}

fn after_time(text: &[u8]) -> &[u8] {
    let is_of_time = |byte: &&u8| matches!(byte, b'+'..=b':' | b'e' | b'E' | b'T' | b'Z');
    &text[text.iter().take_while(is_of_time).count()..]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use crate::model::testing::seeded;
    use crate::runners::{Reader, read};

    /// One reader that has seen all of `reports`, in that order, reads each as a new reader would.
    #[track_caller]
    fn check_known_tags_change_nothing(reports: &[Vec<u8>]) {
        let mut reader = Reader::default();
        for bytes in reports.iter().chain(reports) {
            let [known, fresh] = [reader.read(&bytes[..], u64::MAX), read(&bytes[..], u64::MAX)];
            assert_eq!(
                format!("{known:?}"),
                format!("{fresh:?}"),
                "{}",
                String::from_utf8_lossy(bytes)
            );
        }
    }

    #[test]
    fn known_tags_change_nothing_in_the_reports_of_real_runners() {
        let fixtures = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("fixtures");
        let mut walk = ignore::WalkBuilder::new(fixtures);
        let paths = walk
            .standard_filters(false)
            .sort_by_file_path(Ord::cmp)
            .build()
            .map(|entry| entry.unwrap().into_path());
        let reports =
            paths.filter(|path| path.extension().is_some_and(|extension| extension == "xml"));
        let reports: Vec<Vec<u8>> = reports.map(|path| std::fs::read(path).unwrap()).collect();
        assert!(reports.len() > 100);
        check_known_tags_change_nothing(&reports);
    }

    #[test]
    fn known_tags_change_nothing_in_shuffled_reports() {
        let case = |test: usize| match test % 40 {
            0 => format!(
                "<testcase name='t{test}'><failure><![CDATA[<testcase name='t1'/>]]></failure></testcase>"
            ),
            _ => format!("<testcase name='t{test}' time='{test}'/>"),
        };
        let report = |(step, count): (usize, usize)| {
            let cases: String = (0..count).map(|place| case(place * step % count)).collect();
            format!("<testsuite name='s'>{cases}</testsuite>").into_bytes()
        };
        check_known_tags_change_nothing(
            &[(1, 101), (37, 101), (50, 131), (1, 131), (7, 3)].map(report),
        );
    }

    proptest! {
        #![proptest_config(seeded(300))]

        #[test]
        fn known_tags_change_nothing_where_names_look_like_times(reports in prop::collection::vec(
            concat!(
                "<testsuite name='[st]'( file='f')?>((\n|\r\n| )?<testcase",
                "( name='a[12]'| name='a time=\"[12]\"'| name='é>[12]'| time=\"(1|2.5|x|)\"| timestamp='[12]T'| line='[12]'){1,3}",
                "(/>| />|></testcase>|>\n</testcase>|><skipped/></testcase>)){1,6}(</testsuite>)?"
            ),
            1..8,
        )) {
            check_known_tags_change_nothing(&reports.into_iter().map(String::into_bytes).collect::<Vec<_>>());
        }
    }
}
