//! Masks the Python statements that define nothing, since they are most of the parser's work.

/// Replaces each run of such statements with one long identifier, so that all offsets stay the
/// same. Returns `None` if the text has unbalanced brackets or quotes.
pub fn skeleton(text: &str) -> Option<String> {
    let (bytes, mut seen) = (text.as_bytes(), text.as_bytes().to_vec());
    // The indentation and the end of the statement before, if that was plain.
    let (mut at, mut before) = (0, None);
    while let Some(byte) = bytes.get(at) {
        at = match byte {
            b'#' => line_end(bytes, at),
            _ if byte.is_ascii_whitespace() => at + 1,
            _ => {
                let end = statement_end(bytes, at)?;
                let indent = &text[text[..at].trim_end_matches([' ', '\t']).len()..at];
                let start =
                    before.filter(|&(theirs, _)| theirs == indent).map_or(at, |(_, end)| end);
                before = is_plain(&text[at..end]).then_some((indent, end));
                if before.is_some() {
                    seen[start..end].fill(b'x');
                }
                end
            }
        };
    }
    String::from_utf8(seen).ok()
}

/// Whether a statement surely defines nothing. If in doubt, the answer is no.
fn is_plain(statement: &str) -> bool {
    const KEPT: [&str; 14] = [
        "async", "case", "class", "def", "elif", "else", "except", "finally", "for", "from", "if",
        "try", "while", "with",
    ];
    let word =
        statement.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap_or_default();
    let may_assign_a_test = || {
        word.starts_with("test")
            || statement.rsplit_once('=').is_some_and(|(left, _)| left.contains("test"))
    };
    !word.is_empty()
        && !KEPT.contains(&word)
        && !statement.ends_with(':')
        && !statement.contains(';')
        && !may_assign_a_test()
}

/// The offset just after the last token of the statement that begins at `start`.
fn statement_end(bytes: &[u8], start: usize) -> Option<usize> {
    let (mut at, mut end, mut depth) = (start, start, 0_usize);
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\n' | b'\r' if depth == 0 => break,
            b'#' => at = line_end(bytes, at),
            b'\\' => at += if bytes[at..].starts_with(b"\\\r\n") { 3 } else { 2 },
            _ if byte.is_ascii_whitespace() => at += 1,
            _ => {
                depth += usize::from(matches!(byte, b'(' | b'[' | b'{'));
                depth = depth.checked_sub(usize::from(matches!(byte, b')' | b']' | b'}')))?;
                at = if matches!(byte, b'"' | b'\'') { string_end(bytes, at)? } else { at + 1 };
                end = at;
            }
        }
    }
    (depth == 0 && end > start).then_some(end)
}

fn string_end(bytes: &[u8], start: usize) -> Option<usize> {
    let triple = [bytes[start]; 3];
    let quote = if bytes[start..].starts_with(&triple) { &triple[..] } else { &triple[..1] };
    let mut at = start + quote.len();
    loop {
        at += memchr::memchr3(quote[0], b'\\', b'\n', bytes.get(at..)?)?;
        match bytes[at] {
            b'\\' => at += if bytes[at..].starts_with(b"\\\r\n") { 3 } else { 2 },
            b'\n' if quote.len() == 1 => return None,
            _ if bytes[at..].starts_with(quote) => return Some(at + quote.len()),
            _ => at += 1,
        }
    }
}

fn line_end(bytes: &[u8], from: usize) -> usize {
    memchr::memchr2(b'\n', b'\r', &bytes[from..]).map_or(bytes.len(), |length| from + length)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::testing::seeded;

    #[test]
    fn only_what_defines_nothing_goes() {
        let text = "def f():\r\n  a = g(')',  # (\r\n    2)  # why\r\n  b = '''\ndef h():\n'''\n  test_c = f\n";
        let expected = format!("def f():\r\n  {}\n  test_c = f\n", "x".repeat(54));
        assert_eq!(skeleton(text), Some(expected));
        assert_eq!(["f(", "f)", "f('\n')", "f('''"].map(skeleton), [None, None, None, None]);
    }

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn the_definitions_are_those_of_the_whole_text(lines in prop::collection::vec(
            "(def test_[ab]\\(\\):|class TestC:)\n  (é = '#'|f\\(1,\n2\\)|s = '{3}\ndef test_s\\(\\): '{3}|def test_d\\(\\): 1)( # \\()?\r?\n",
            1..5,
        )) {
            let text = lines.concat();
            let definitions = |text: &str| {
                let found = text.match_indices("def test_").chain(text.match_indices("class "));
                found.map(|(at, _)| at).collect::<Vec<_>>()
            };
            let mut real = definitions(&text);
            real.retain(|&at| !text[at..].starts_with("def test_s"));
            prop_assert_eq!(skeleton(&text).map(|seen| definitions(&seen)), Some(real));
        }
    }
}
