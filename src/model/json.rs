//! Reads JSON that JavaScript or Python has written, whose strings need not be valid Unicode.

use serde::de::DeserializeOwned;

use super::pattern;

/// Parses JSON, and replaces each invalid byte and unpaired surrogate with U+FFFD. That character
/// is also one UTF-16 unit long, so the columns after it stay right.
pub fn parse_leniently<T: DeserializeOwned>(bytes: &[u8]) -> serde_json::Result<T> {
    pattern!(
        ESCAPE = r"(?i)\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})"
    );
    let replace = |found: &regex::Captures| {
        if found.get(1).is_some() { r"\ufffd".to_owned() } else { found[0].to_owned() }
    };
    let text = String::from_utf8_lossy(bytes);
    serde_json::from_str(&text)
        .or_else(|_| serde_json::from_str(&ESCAPE.replace_all(&text, replace)))
}
