//! Splits decoded text into tags.
//!
//! quick-xml parses the tags. The text between them is streamed here, because quick-xml would hold
//! all of a huge `<system-out>` in memory, and would take console text for markup.

use std::borrow::Cow;

use quick_xml::Reader;
use quick_xml::errors::{Error, IllFormedError, SyntaxError};
use quick_xml::events::{BytesStart, Event};

use super::Cause;
use super::credentials::mask_credentials;
use super::decode::Decoded;
use super::escape::{self, LONGEST_REFERENCE};
use super::failure::Excerpt;
use crate::model::{Position, pattern, safe};

const CDATA_START: &[u8] = b"<![CDATA[";
const CDATA_END: &[u8] = b"]]>";

pub struct Xml<'a> {
    reader: Reader<Decoded<'a>>,
    buffer: Vec<u8>,
    /// Where the latest tag began, or the text ended.
    at: Position,
}

pub enum Token<'a> {
    Open(Tag<'a>),
    Close,
    /// `<?xml …?>`.
    Prolog,
    /// `DOCTYPE` or `ENTITY`. Only its keyword has been passed over.
    Declaration(&'static str),
    /// A comment. A processing instruction is also given as a comment, with no text.
    Comment(Cow<'a, str>),
    End,
}

pub struct Tag<'a> {
    start: BytesStart<'a>,
    pub at: Position,
    pub is_empty: bool,
}

impl<'a> Xml<'a> {
    pub fn new(text: Decoded<'a>) -> Self {
        let mut reader = Reader::from_reader(text);
        reader.config_mut().allow_unmatched_ends = true;
        Self { reader, buffer: Vec::new(), at: Position::default() }
    }

    pub fn position(&self) -> Position {
        self.at
    }

    /// The next token inside an element. The text before it goes into `keep`.
    pub fn next_inside(&mut self, keep: Option<&mut Excerpt>) -> Result<Token<'_>, Cause> {
        self.pass_text(keep)?;
        self.markup()
    }

    /// Skips whitespace, and returns the text that follows with its position. It looks `wanted`
    /// bytes ahead before skipping, so the text may be shorter than that.
    #[inline]
    pub fn peek_past_blanks(&mut self, wanted: usize) -> Result<(&[u8], Position), Cause> {
        let text = self.reader.get_mut();
        let ahead = text.peek(wanted)?;
        let blanks = ahead.len() - ahead.trim_ascii_start().len();
        text.skip(blanks);
        self.at = text.position();
        Ok((text.peek(0)?, self.at))
    }

    /// Passes over a whole element that was peeked at.
    pub fn skip(&mut self, length: usize) {
        self.reader.get_mut().skip(length);
    }

    /// The next token outside any element.
    ///
    /// Console output around a report may contain anything. Once some has been seen,
    /// `in_console_text` is set, and only the tags of a report are recognised.
    pub fn next_outside(&mut self, in_console_text: &mut bool) -> Result<Token<'_>, Cause> {
        pattern!(
            OF_A_REPORT = r"^<(?:\?xml\s|!ENTITY\s|!(?i:doctype)\s+(?:[^hH\s]|$)|/?(?:[\w.-]+:)?test(?:suites?|case|run)(?:[\s/>]|$))"
        );
        pattern!(
            ANY_MARKUP =
                r"^<(?:[?!]|$|[\w:.\-[^[:ascii:]]]+(?:\s+[\w:.-]+\s*(?:=|$)|\s*(?:/|>|$)))"
        );
        // `testsuite` in UTF-16 that is read as UTF-8, and the other way round. PowerShell's `>>` mixes them.
        pattern!(
            MISREAD = r"t\x00e\x00s\x00t\x00s\x00u\x00i\x00t|\u{6574}\u{7473}\u{7573}\u{7469}|\u{7365}\u{7374}\u{6975}"
        );
        const LOOK_AHEAD: usize = 256;

        let text = self.reader.get_mut();
        loop {
            let ahead = text.peek(LOOK_AHEAD)?;
            let length = match memchr::memchr(b'<', ahead) {
                None if ahead.is_empty() => break,
                None => ahead.len(),
                Some(0) => {
                    let start = String::from_utf8_lossy(&ahead[..ahead.len().min(LOOK_AHEAD)]);
                    let wanted = if *in_console_text { &OF_A_REPORT } else { &ANY_MARKUP };
                    if wanted.is_match(&start) {
                        break;
                    }
                    1
                }
                Some(at) => at,
            };
            // Concatenated files leave a byte order mark between their documents.
            let is_blank = |c: char| c.is_whitespace() || matches!(c, '\u{feff}' | '\0');
            let passed = String::from_utf8_lossy(&ahead[..length]);
            if MISREAD.is_match(&passed) {
                self.at = text.position();
                return Err(Cause::MixedEncodings);
            }
            *in_console_text = *in_console_text || !passed.chars().all(is_blank);
            text.skip(length);
        }
        self.markup()
    }

    /// Passes over text and CDATA, up to the next markup or the end.
    fn pass_text(&mut self, mut keep: Option<&mut Excerpt>) -> Result<(), Cause> {
        loop {
            let text = self.reader.get_mut();
            let ahead = text.peek(LONGEST_REFERENCE)?;
            let mut encoded = [0; 4];
            let (kept, length) = match ahead {
                [] => return Ok(()),
                _ if ahead.starts_with(CDATA_START) => {
                    text.skip(CDATA_START.len());
                    self.pass_cdata(keep.as_deref_mut())?;
                    continue;
                }
                [
                    b'<',
                    b'/' | b'!' | b'?' | b'_' | b':' | b'a'..=b'z' | b'A'..=b'Z' | 0x80..,
                    ..,
                ] => {
                    return Ok(());
                }
                [b'&', ..] if keep.is_some() => {
                    let (character, length) = escape::reference(ahead).unwrap_or(('&', 1));
                    (character.encode_utf8(&mut encoded).as_bytes(), length)
                }
                [_, rest @ ..] => {
                    let next = match keep {
                        Some(_) => memchr::memchr2(b'<', b'&', rest),
                        None => memchr::memchr(b'<', rest),
                    };
                    let length = 1 + next.unwrap_or(rest.len());
                    (&ahead[..length], length)
                }
            };
            if let Some(excerpt) = &mut keep {
                excerpt.push(kept);
            }
            text.skip(length);
        }
    }

    fn pass_cdata(&mut self, mut keep: Option<&mut Excerpt>) -> Result<(), Cause> {
        let text = self.reader.get_mut();
        loop {
            let ahead = text.peek(CDATA_END.len())?;
            let end = memchr::memmem::find(ahead, CDATA_END);
            if ahead.len() < CDATA_END.len() {
                self.at = text.position();
                return Err(Cause::CutOff("inside a CDATA section".to_owned()));
            }
            // The last two bytes may be the start of the section's end.
            let length = end.unwrap_or(ahead.len() - 2);
            if let Some(excerpt) = &mut keep {
                excerpt.push(&ahead[..length]);
            }
            if end.is_some() {
                text.skip(length + CDATA_END.len());
                return Ok(());
            }
            text.skip(length);
        }
    }

    fn markup(&mut self) -> Result<Token<'_>, Cause> {
        let text = self.reader.get_mut();
        text.skip(0);
        self.at = text.position();
        let ahead = text.peek(CDATA_START.len())?;
        if let Some(rest) = ahead.strip_prefix(b"<!") {
            let is_next = |word: &&str| {
                rest.get(..word.len())
                    .is_some_and(|next| next.eq_ignore_ascii_case(word.as_bytes()))
            };
            if let Some(keyword) = ["DOCTYPE", "ENTITY"].into_iter().find(is_next) {
                text.skip(2 + keyword.len());
                return Ok(Token::Declaration(keyword));
            }
        }
        let is_at_the_end = ahead.len() < CDATA_START.len();

        self.buffer.clear();
        let event = self.reader.read_event_into(&mut self.buffer);
        let event = event.map_err(|error| cause_of(&error, is_at_the_end))?;
        self.reader.get_ref().check_tag_length()?;
        Ok(match event {
            Event::Start(start) => Token::Open(Tag { start, at: self.at, is_empty: false }),
            Event::Empty(start) => Token::Open(Tag { start, at: self.at, is_empty: true }),
            Event::End(_) => Token::Close,
            Event::Decl(_) => Token::Prolog,
            Event::Eof => Token::End,
            Event::Comment(text) => Token::Comment(text.into_inner()),
            _ => Token::Comment(Cow::default()),
        })
    }

    /// After [`Token::Declaration`]: the name of the element that follows it, if that is near.
    pub fn peek_root(&mut self) -> Result<Option<String>, Cause> {
        pattern!(
            ROOT = r#"^(?s:"[^"]*"|'[^']*'|<!--.*?-->|[^<"']|<[!?])*<(?:[\w.-]+:)?([\w.-]+)[\s/>]"#
        );
        let ahead = String::from_utf8_lossy(self.reader.get_mut().peek(16 * 1024)?);
        Ok(ROOT.captures(&ahead).map(|found| found[1].to_owned()))
    }
}

impl Tag<'_> {
    /// The name without its namespace prefix.
    pub fn name(&self) -> &str {
        self.start.local_name().into_inner()
    }

    /// The text between the tag's angle brackets, without the slash of an empty element.
    pub fn inside(&self) -> &str {
        &self.start
    }

    /// Calls `take` with each attribute's name and its value as written.
    pub fn attributes<'t>(&'t self, mut take: impl FnMut(&str, Cow<'t, str>)) -> Result<(), Cause> {
        let mut attributes = self.start.attributes();
        for attribute in attributes.with_checks(false) {
            let attribute = attribute.map_err(|_| {
                let name = safe::line(self.name());
                Cause::Malformed(format!(
                    "an attribute of <{name}> is not written as name=\"value\""
                ))
            })?;
            take(attribute.key.into_inner(), attribute.value);
        }
        Ok(())
    }
}

fn cause_of(error: &Error, is_at_the_end: bool) -> Cause {
    match error {
        Error::Io(error) => Cause::from(&**error),
        Error::Syntax(SyntaxError::InvalidBangMarkup) if !is_at_the_end => {
            Cause::Malformed("\"<!\" begins neither a comment nor CDATA".to_owned())
        }
        Error::Syntax(SyntaxError::UnclosedComment) => Cause::CutOff("inside a comment".to_owned()),
        Error::Syntax(_) => Cause::CutOff("inside a tag".to_owned()),
        Error::IllFormed(IllFormedError::MismatchedEndTag { expected, found }) => {
            let [expected, found] =
                [expected, found].map(|name| safe::quoted(&mask_credentials(name)));
            Cause::Malformed(format!("the element {expected} is closed as {found}"))
        }
        other => Cause::Malformed(safe::line(&other.to_string())),
    }
}
