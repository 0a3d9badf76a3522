//! Resolves XML references, as leniently as runners write them.
//!
//! quick-xml gives up on a whole value at `&#0;`, `&nbsp;` or a bare `&`. Here whatever is no
//! reference stays as it was written.

use std::borrow::Cow;

/// Enough look-ahead for any reference that [`reference`] resolves.
pub const LONGEST_REFERENCE: usize = 32;

/// The character that the reference at the start of `text` stands for, and the reference's length.
pub fn reference(text: &[u8]) -> Option<(char, usize)> {
    let (first, length) = code_point(text)?;
    if let Some(character) = char::from_u32(first) {
        return Some((character, length));
    }
    // Some Java serializers write the two halves of a surrogate pair as two references.
    let pair = code_point(&text[length..]).and_then(|(second, second_length)| {
        let units = [u16::try_from(first).ok()?, u16::try_from(second).ok()?];
        Some((char::decode_utf16(units).next()?.ok()?, length + second_length))
    });
    Some(pair.unwrap_or((char::REPLACEMENT_CHARACTER, length)))
}

fn code_point(text: &[u8]) -> Option<(u32, usize)> {
    let body = text.strip_prefix(b"&")?;
    let end = body.iter().take(LONGEST_REFERENCE / 2 - 1).position(|&byte| byte == b';')?;
    let number = |digits, radix| u32::from_str_radix(str::from_utf8(digits).ok()?, radix).ok();
    let code = match &body[..end] {
        b"lt" => '<'.into(),
        b"gt" => '>'.into(),
        b"amp" => '&'.into(),
        b"quot" => '"'.into(),
        b"apos" => '\''.into(),
        [b'#', b'x' | b'X', digits @ ..] => number(digits, 16)?,
        [b'#', digits @ ..] => number(digits, 10)?,
        _ => return None,
    };
    Some((code, end + 2))
}

/// An attribute's value as XML defines it: a raw tab or line end is a space.
pub fn attribute(raw: &str) -> Cow<'_, str> {
    if memchr::memchr3(b'\t', b'\n', b'\r', raw.as_bytes()).is_none() {
        return unescape(raw);
    }
    let spaced = raw.replace("\r\n", " ").replace(['\t', '\n', '\r'], " ");
    Cow::Owned(unescape(&spaced).into_owned())
}

pub fn unescape(raw: &str) -> Cow<'_, str> {
    if !raw.contains('&') {
        return Cow::Borrowed(raw);
    }
    let mut resolved = String::with_capacity(raw.len());
    let mut rest = raw;
    while let Some(at) = rest.find('&') {
        let (character, length) = reference(&rest.as_bytes()[at..]).unwrap_or(('&', 1));
        resolved.push_str(&rest[..at]);
        resolved.push(character);
        rest = &rest[at + length..];
    }
    Cow::Owned(resolved + rest)
}
