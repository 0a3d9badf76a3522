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
    /// How far into `text` the counter has come.
    counted: usize,
    /// From there to here, `text` is known to be ASCII without a line end.
    plain_until: usize,
    counter: LineCounter,
    tag_bytes: usize,
}

impl<'a> Decoded<'a> {
    pub fn new(bytes: impl Read + 'a, max_bytes: u64) -> io::Result<Self> {
        let mut bytes = Limited { inner: bytes, read: 0, limit: max_bytes };
        let mut head = Vec::new();
        (&mut bytes).take(CHUNK as u64).read_to_end(&mut head)?;
        let (encoding, mark_length) = encoding_of(&head)?;
        head.drain(..mark_length);

        let whole = Cursor::new(head).chain(bytes);
        let source: Box<dyn Read + 'a> = if encoding == UTF_8 {
            Box::new(whole)
        } else {
            Box::new(DecodeReaderBytesBuilder::new().encoding(Some(encoding)).build(whole))
        };
        Ok(Self {
            source,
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

    /// What comes next: `wanted` bytes or more, unless the text ends first.
    #[inline]
    pub fn peek(&mut self, wanted: usize) -> io::Result<&[u8]> {
        while self.text.len() - self.consumed < wanted && !self.ended {
            self.refill()?;
        }
        Ok(&self.text[self.consumed..])
    }

    /// With its line end. It is empty once the text has ended.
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

    /// Passes over bytes that were peeked at. What quick-xml takes after this counts as one tag.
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
        // pytest writes thousands of tests on one line, and one look ahead serves for many.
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
            let may_go_on = rest.len() < 4 && !self.ended;
            if rest.is_empty() || may_go_on {
                break;
            }
            // One replacement character for every stray byte would give `pêche` and `pèche` one key.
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

/// The encoding, and the length of the byte order mark, which outranks the declaration.
fn encoding_of(head: &[u8]) -> Result<(&'static Encoding, usize), Cause> {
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
        [1..=0x7f, 0, 1..=0x7f, 0, ..] => return Ok((UTF_16LE, 0)),
        [0, 1..=0x7f, 0, 1..=0x7f, ..] => return Ok((UTF_16BE, 0)),
        _ => {}
    }
    if let Some(marked) = Encoding::for_bom(head) {
        return Ok(marked);
    }
    let head = UTF_8.decode_without_bom_handling(head).0;
    let Some(label) = DECLARED.captures(&head).and_then(|found| found.get(1)) else {
        return Ok((UTF_8, 0));
    };
    let label = label.as_str().to_ascii_lowercase();
    // Python and Java have their own spellings, such as `utf_8`, `latin-1` and `ISO8859_1`.
    let spellings = [label.clone(), label.replace('_', "-"), label.replace(['-', '_'], "")];
    let known =
        (spellings.iter()).find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
    match known {
        // .NET declares UTF-16 for text that it then saves as UTF-8. Had these bytes been
        // UTF-16, the declaration could not have been read. ASCII is a part of UTF-8.
        Some(encoding) if encoding.is_ascii_compatible() && !label.contains("ascii") => {
            Ok((encoding, 0))
        }
        Some(encoding) if encoding == encoding_rs::ISO_2022_JP => Ok((encoding, 0)),
        Some(_) => Ok((UTF_8, 0)),
        None if head.is_ascii() || label.starts_with("utf") => Ok((UTF_8, 0)),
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
            // A character is one unit, or two if it has four bytes.
            let units = |&byte: &u8| usize::from(byte & 0xc0 != 0x80) + usize::from(byte >= 0xf0);
            line.iter().map(units).sum()
        };
        self.position.column = self.position.column.saturating_add(units as u32);
        if let Some(&last) = text.last() {
            self.after_return = last == b'\r';
        }
    }
}
