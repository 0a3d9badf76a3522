//! Turns a report's bytes into UTF-8 as they stream by, and keeps count of lines.

use std::io::{self, BufRead, Cursor, Read};

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Cause;
use crate::model::{Position, pattern, safe};

const CHUNK: usize = 32 * 1024;
const PLAIN_AHEAD: usize = 4 * 1024;

/// quick-xml holds a whole tag in memory, so one tag must not be as long as a report may be.
pub const MAX_TAG_BYTES: usize = 32 * 1024 * 1024;

/// Valid UTF-8, with as much look-ahead as the caller asks for.
pub struct Decoded<'a> {
    source: Box<dyn Read + 'a>,
    ended: bool,
    /// Bytes read but not yet decoded: at most the start of one character.
    pending: Vec<u8>,
    text: Vec<u8>,
    consumed: usize,
    /// The offset in `text` up to which lines and columns have been counted.
    counted: usize,
    /// Between `counted` and this offset, `text` is known to be ASCII without a line end, so each
    /// byte is one column.
    plain_until: usize,
    counter: LineCounter,
    tag_bytes: usize,
}

impl<'a> Decoded<'a> {
    pub fn new(bytes: impl Read + 'a, max_bytes: u64) -> io::Result<Self> {
        let mut bytes = Limited { inner: bytes, read: 0, limit: max_bytes };
        let mut head = Vec::new();
        (&mut bytes).take(CHUNK as u64).read_to_end(&mut head)?;
        // UTF-8 passes through unchecked, so that `refill` can tell its stray bytes apart.
        let source = DecodeReaderBytesBuilder::new()
            .encoding(encoding_of(&head)?)
            .utf8_passthru(true)
            .strip_bom(true)
            .build(Cursor::new(head).chain(bytes));
        Ok(Self {
            source: Box::new(source),
            ended: false,
            pending: Vec::new(),
            text: Vec::new(),
            consumed: 0,
            counted: 0,
            plain_until: 0,
            counter: LineCounter::default(),
            tag_bytes: 0,
        })
    }

    /// Returns the unread text without consuming it. That is at least `wanted` bytes, unless the
    /// text ends first.
    #[inline]
    pub fn peek(&mut self, wanted: usize) -> io::Result<&[u8]> {
        while self.text.len() - self.consumed < wanted && !self.ended {
            self.refill()?;
        }
        Ok(&self.text[self.consumed..])
    }

    /// Reads the next line, including its line end. It returns an empty string at the end of the
    /// text.
    pub fn next_line(&mut self) -> Result<String, Cause> {
        let mut line = Vec::new();
        while !line.ends_with(b"\n") {
            let ahead = self.peek(1)?;
            let length = memchr::memchr(b'\n', ahead).map_or(ahead.len(), |end| end + 1);
            if length == 0 {
                break;
            }
            if line.len() + length > MAX_TAG_BYTES {
                return Err(Cause::LineTooLong(MAX_TAG_BYTES));
            }
            line.extend_from_slice(&ahead[..length]);
            self.skip(length);
        }
        Ok(String::from_utf8_lossy(&line).into_owned())
    }

    /// Consumes bytes that were peeked at. It also resets the count that enforces
    /// [`MAX_TAG_BYTES`], so whatever quick-xml reads next counts as one tag.
    pub fn skip(&mut self, length: usize) {
        self.consumed += length;
        self.tag_bytes = 0;
    }

    #[inline]
    pub fn position(&mut self) -> Position {
        match self.consumed <= self.plain_until {
            true => self.counter.advance_in_line(self.consumed - self.counted),
            false => self.count_lines(),
        }
        self.counted = self.consumed;
        self.counter.position
    }

    fn count_lines(&mut self) {
        self.counter.advance(&self.text[self.counted..self.consumed]);
        // pytest writes thousands of tests on one line. Checking a stretch of the line once saves
        // counting for each of its tags.
        let ahead = &self.text[self.consumed..self.text.len().min(self.consumed + PLAIN_AHEAD)];
        let line = &ahead[..memchr::memchr2(b'\n', b'\r', ahead).unwrap_or(ahead.len())];
        self.plain_until = self.consumed
            + line.chunks(64).take_while(|some| some.is_ascii()).map(<[u8]>::len).sum::<usize>();
    }

    pub fn check_tag_length(&self) -> Result<(), Cause> {
        if self.tag_bytes > MAX_TAG_BYTES { Err(Cause::TagTooLong(MAX_TAG_BYTES)) } else { Ok(()) }
    }

    #[cold]
    fn refill(&mut self) -> io::Result<()> {
        self.position();
        self.text.drain(..self.consumed);
        (self.consumed, self.counted, self.plain_until) = (0, 0, 0);

        let read = (&mut self.source).take(CHUNK as u64).read_to_end(&mut self.pending)?;
        self.ended = read < CHUNK;

        let mut rest = self.pending.as_slice();
        loop {
            let valid = Encoding::utf8_valid_up_to(rest);
            self.text.extend_from_slice(&rest[..valid]);
            rest = &rest[valid..];
            let may_be_incomplete = rest.len() < 4 && !self.ended;
            if rest.is_empty() || may_be_incomplete {
                break;
            }
            // A byte that is not valid UTF-8 is read as Windows-1252. Using the replacement
            // character instead would give tests named `pêche` and `pèche` the same key.
            let (stray, _) = WINDOWS_1252.decode_without_bom_handling(&rest[..1]);
            self.text.extend_from_slice(stray.as_bytes());
            rest = &rest[1..];
        }
        let decoded = self.pending.len() - rest.len();
        self.pending.drain(..decoded);
        Ok(())
    }
}

impl BufRead for Decoded<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        self.check_tag_length()?;
        self.peek(1)
    }

    fn consume(&mut self, length: usize) {
        self.consumed += length;
        self.tag_bytes += length;
    }
}

impl Read for Decoded<'_> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(into)?;
        self.consume(length);
        Ok(length)
    }
}

/// The encoding that the decoder must be told about. It is `None` for UTF-8, and for a file with a
/// byte order mark, which the decoder reads itself and which overrides the XML declaration.
fn encoding_of(head: &[u8]) -> Result<Option<&'static Encoding>, Cause> {
    pattern!(
        DECLARED = r#"<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]+)["']|<(?:\w+:)?test(?:suite|run)"#
    );

    match head {
        [0xff, 0xfe, 0, 0, ..]
        | [0, 0, 0xfe, 0xff, ..]
        | [b'<', 0, 0, 0, ..]
        | [0, 0, 0, b'<', ..] => {
            return Err(Cause::Encoding("UTF-32".to_owned()));
        }
        [1..=0x7f, 0, 1..=0x7f, 0, ..] => return Ok(Some(UTF_16LE)),
        [0, 1..=0x7f, 0, 1..=0x7f, ..] => return Ok(Some(UTF_16BE)),
        _ if Encoding::for_bom(head).is_some() => return Ok(None),
        _ => {}
    }
    let head = UTF_8.decode_without_bom_handling(head).0;
    let Some(label) = DECLARED.captures(&head).and_then(|found| found.get(1)) else {
        return Ok(None);
    };
    let label = label.as_str().to_ascii_lowercase();
    // Python and Java have their own spellings, such as `utf_8`, `latin-1` and `ISO8859_1`.
    let spellings = [label.clone(), label.replace('_', "-"), label.replace(['-', '_'], "")];
    let known =
        (spellings.iter()).find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    match known {
        // .NET declares UTF-16 for text that it then saves as UTF-8. If the bytes really were UTF-16,
        // we could not have read the declaration.
        Some(encoding) if [UTF_8, UTF_16LE, UTF_16BE].contains(&encoding) => Ok(None),
        // The library takes ASCII to mean Windows-1252, but here it is read as the subset of UTF-8.
        Some(_) if label.contains("ascii") => Ok(None),
        Some(encoding) => Ok(Some(encoding)),
        None if head.is_ascii() || label.starts_with("utf") => Ok(None),
        None => Err(Cause::Encoding(safe::quoted(&label))),
    }
}

struct Limited<R> {
    inner: R,
    read: u64,
    limit: u64,
}

impl<R: Read> Read for Limited<R> {
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let length = self.inner.read(into)?;
        self.read += length as u64;
        if self.read > self.limit { Err(Cause::TooLarge(self.limit).into()) } else { Ok(length) }
    }
}

#[derive(Default)]
struct LineCounter {
    position: Position,
    after_return: bool,
}

impl LineCounter {
    fn advance_in_line(&mut self, units: usize) {
        self.position.column = self.position.column.saturating_add(units as u32);
        self.after_return &= units == 0;
    }

    fn advance(&mut self, text: &[u8]) {
        let mut line_start = 0;
        for at in memchr::memchr2_iter(b'\n', b'\r', text) {
            let after_return = at.checked_sub(1).map_or(self.after_return, |at| text[at] == b'\r');
            if text[at] == b'\r' || !after_return {
                self.position.line = self.position.line_number();
            }
            (self.position.column, line_start) = (0, at + 1);
        }
        let line = &text[line_start..];
        let units = if line.is_ascii() {
            line.len()
        } else {
            // Columns are UTF-16 code units. A character takes one, or two if it has four bytes in
            // UTF-8.
            let units = |&byte: &u8| usize::from(byte & 0xc0 != 0x80) + usize::from(byte >= 0xf0);
            line.iter().map(units).sum()
        };
        self.position.column = self.position.column.saturating_add(units as u32);
        if let Some(&last) = text.last() {
            self.after_return = last == b'\r';
        }
    }
}
