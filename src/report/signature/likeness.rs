//! Whether two failures are the same apart from the values in their messages.
//!
//! Signatures are too strict for some questions. A test that fails at random often has another number or
//! name in its message each time, and so does one that fails in several time zones.

use rapidfuzz::distance::levenshtein;

use super::Signature;
use crate::model::pattern;

/// How similar the first lines of two messages must be, once their values are left out.
const MIN_SIMILARITY: f64 = 0.6;

impl Signature {
    pub fn is_like(&self, other: &Self) -> bool {
        if self.id == other.id {
            return true;
        }
        let places = self.frames.first().zip(other.frames.first());
        if places.is_some_and(|(own, other)| own != other) {
            return false;
        }
        let [own, others] = [self, other].map(Self::without_values);
        // Two error types must be equal, however similar their names are.
        let [own_type, other_type] = [&own, &others].map(|text| text.split([' ', ':']).next());
        own_type == other_type
            && levenshtein::normalized_similarity(own.chars(), others.chars()) >= MIN_SIMILARITY
    }

    fn without_values(&self) -> String {
        pattern!(VALUE = r#"'[^']*'|"[^"]*"|\[[^\]]*\]|\{[^}]*\}|-?\w*\d[\w.]*"#);
        let first_line = self.preview.split(" ↵ ").next().unwrap_or_default();
        VALUE.replace_all(first_line, "_").into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn alike(a: &str, b: &str) -> bool {
        Signature::of("", a, "").is_like(&Signature::of("", b, ""))
    }

    #[test]
    fn other_values_are_the_same_failure_and_other_words_are_not() {
        assert!(alike("assert is_voucher('GIFT-12')", "assert is_voucher('GIFT-907')"));
        assert!(alike("got [b a c], want [a b c]", "got [c b a], want [a b c]"));
        assert!(alike("expected 1013.2 to be below 1000", "expected 1100 to be below 1000"));
        assert!(!alike("KeyError: 'total'", "TypeError: 'total'"));
        assert!(!alike("Error: connection refused", "Error: the basket is not empty"));
    }
}
