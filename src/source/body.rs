//! A fingerprint of a test's code, by which it can be compared once its text is gone.
//!
//! Stores keep these, so the way in which they are made must not change.

use std::collections::BTreeMap;

use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::model::pattern;

/// Tests nest, so without a limit the work could grow with the square of a file's size.
const MAX_BYTES: usize = 8 * 1024;

/// A set of hashes is stored as a sample of this many of its smallest members.
const SAMPLE: usize = 24;

/// A body with fewer words than this, such as `pass` or `assert ok`, is common to many tests.
const MIN_WORDS: u16 = 4;

/// Words that occur in all kinds of assertions, and so say nothing about what a test checks.
const IDIOMS: [&str; 23] = [
    "self", "this", "t", "is", "not", "in", "and", "or", "to", "be", "eq", "equal", "true",
    "false", "none", "null", "nil", "await", "with", "pytest", "len", "new", "if",
];

/// The fingerprint of a test's body. Comments, a docstring, white space, quotes and brackets do not
/// affect it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Body {
    hash: u32,
    words: u16,
    /// The hashes of each pair of adjacent tokens.
    pairs: Sample,
    /// The hashes of the names in its assertions.
    checked: Sample,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
struct Sample(Box<[u16]>);

impl Body {
    /// `text` is what follows the test's name.
    pub fn of(text: &str) -> Self {
        pattern!(
            ASSERTING = "(?i-u)assert|^expect$|^should|verify|^require$|raises|^errorf|^fatal|^must_|^EXPECT_"
        );
        pattern!(DOCSTRING = r#"(?s)^([^"']*:\s*)r?(?:""".*?"""|'''.*?''')"#);
        let (mut hash, mut previous, mut words) = (0, 0, 0_u16);
        let (mut pairs, mut names, mut checked) = (Vec::new(), Vec::new(), Vec::new());
        let (mut is_asserting, mut depth) = (false, 0_isize);
        let mut variables: BTreeMap<u16, Vec<u16>> = BTreeMap::new();
        // The text may begin with the quote that ends a title.
        let text = text[..text.floor_char_boundary(MAX_BYTES)].trim_start_matches(['"', '\'', '`']);
        for line in DOCSTRING.replace(text, "$1").lines() {
            if !is_asserting || depth <= 0 {
                (is_asserting, depth) = (false, 0);
            }
            let (mut tokens, mut assigned) = (tokens(line).peekable(), None);
            while let Some((token, is_quoted)) = tokens.next() {
                depth += isize::from(matches!(token, "(" | "[" | "{"))
                    - isize::from(matches!(token, ")" | "]" | "}"));
                if matches!(token, "(" | ")" | "[" | "]" | "{" | "}" | "," | ";" | ":" | ".") {
                    continue;
                }
                if token == "=" && depth == 0 && !is_quoted && !is_asserting && assigned.is_none() {
                    // `item.size = 1` sets no variable.
                    let is_variable =
                        line.split('=').next().is_some_and(|left| !left.contains(['.', '[']));
                    assigned = names.pop().filter(|_| is_variable);
                }
                let own = xxh3_64(token.as_bytes());
                pairs.push(xxh3_64_with_seed(token.as_bytes(), previous) as u16);
                (hash, previous) = (xxh3_64_with_seed(token.as_bytes(), hash), own);
                words = words.saturating_add(token.starts_with(is_in_word).into());
                if !is_quoted && token.starts_with(|c: char| c.is_alphabetic() || c == '_') {
                    let asserts = ASSERTING.is_match(token);
                    // Of `cart.total`, it is the total that is checked.
                    let is_receiver = tokens.peek().is_some_and(|&(next, _)| next == ".");
                    is_asserting |= asserts;
                    names.extend(
                        (!asserts && !is_receiver && !is_idiom(token)).then_some(own as u16),
                    );
                }
            }
            // A variable is replaced by the names that were assigned to it, so that renaming it
            // changes nothing.
            let meaning = |name: u16| variables.get(&name).cloned().unwrap_or_else(|| vec![name]);
            let mut meant: Vec<u16> = names.drain(..).flat_map(meaning).take(SAMPLE).collect();
            match assigned.filter(|_| !is_asserting) {
                Some(variable) => drop(variables.insert(variable, meant)),
                None if is_asserting => checked.append(&mut meant),
                None => {}
            }
        }
        Self { hash: hash as u32, words, pairs: Sample::of(pairs), checked: Sample::of(checked) }
    }

    pub fn is_empty(&self) -> bool {
        self.words == 0
    }

    pub fn hash(&self) -> u32 {
        self.hash
    }

    /// Whether it is so short that many tests may have it.
    pub fn is_trivial(&self) -> bool {
        self.words < MIN_WORDS
    }

    /// The similarity of two bodies, from 0 to 1. Only equal bodies reach 1.
    pub fn similarity(&self, other: &Self) -> f64 {
        match self.hash == other.hash {
            true => 1.0,
            false if self.differs_only_in_self_from(other) => 0.95,
            false => self.pairs.overlap(&other.pairs).min(0.95),
        }
    }

    /// Whether one is a function and the other is that function as a method, with `self` as its
    /// first parameter. For a long body this is only likely, since its sample has gaps.
    pub fn differs_only_in_self_from(&self, other: &Self) -> bool {
        let (function, method) =
            if self.words < other.words { (self, other) } else { (other, self) };
        if method.words - function.words != 1 || function.checked != method.checked {
            return false;
        }
        let opening = xxh3_64_with_seed(b"self", 0) as u16;
        let [without, with] = function.pairs.comparable(&method.pairs);
        let only = |own: &[u16], others: &[u16]| {
            own.iter().filter(|&hash| *hash != opening && !others.contains(hash)).count()
        };
        // The function's first token now follows `self`, which changes one more pair.
        (method.pairs.0.contains(&opening) || method.pairs.complete_up_to() < opening)
            && !function.pairs.0.contains(&opening)
            && only(without, with) <= 1
            && only(with, without) <= 1
    }

    /// Whether they are about equally long and mostly alike, as they are after a search and replace.
    pub fn may_differ_only_in_a_name_from(&self, other: &Self) -> bool {
        self.words.abs_diff(other.words) <= self.words / 10
            && !self.is_trivial()
            && self.similarity(other) >= 0.4
    }

    /// Whether its assertions mention `name`, directly or through a variable.
    pub fn checks(&self, name: &str) -> bool {
        self.checked.0.contains(&(xxh3_64(name.as_bytes()) as u16))
    }

    /// Whether the two check different things. Other values, further assertions or other names for
    /// variables are not enough.
    pub fn is_replaced_by(&self, other: &Self) -> bool {
        let (own, others) = (self.checked.0.len(), other.checked.0.len());
        let is_sure = own + others >= 4 || self.similarity(other) < 0.3;
        let keeps = |a: &Self, b: &Self| a.checked.0.iter().all(|name| b.checked.0.contains(name));
        is_sure
            && self.checked.overlap(&other.checked) < 0.2
            && !keeps(self, other)
            && !keeps(other, self)
    }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Whether `word` is one of the [`IDIOMS`], or a matcher such as `toBe` or `isEqualTo`.
fn is_idiom(word: &str) -> bool {
    let is_matcher = |start| {
        word.strip_prefix(start).is_some_and(|rest: &str| rest.starts_with(char::is_uppercase))
    };
    (word.len() <= 6 && IDIOMS.iter().any(|idiom| idiom.eq_ignore_ascii_case(word)))
        || is_matcher("to")
        || word == "isEqualTo"
}

/// The words and punctuation of a line before any comment, each with whether it lies between
/// quotes.
fn tokens(line: &str) -> impl Iterator<Item = (&str, bool)> {
    let is_in_comment = ["* ", "*/"].iter().any(|start| line.trim_start().starts_with(start));
    let (mut rest, mut quote) = (if is_in_comment { "" } else { line }, None);
    std::iter::from_fn(move || {
        loop {
            // An arrow only says how a function is written.
            rest = rest.trim_start();
            if rest.starts_with("=>") {
                rest = rest.trim_start_matches("=>").trim_start();
            }
            let first = rest.chars().next()?;
            if quote.is_none() && ["#", "//", "/*"].iter().any(|start| rest.starts_with(start)) {
                return None;
            }
            let word = rest.find(|character| !is_in_word(character)).unwrap_or(rest.len());
            let token;
            (token, rest) = rest.split_at(word.max(first.len_utf8()));
            match first {
                '"' | '\'' | '`' if quote.is_none_or(|open| open == first) => {
                    quote = quote.xor(Some(first))
                }
                '"' | '\'' | '`' | '\\' => {}
                _ => return Some((token, quote.is_some())),
            }
        }
    })
}

impl Sample {
    fn of(mut hashes: Vec<u16>) -> Self {
        hashes.sort_unstable();
        hashes.dedup();
        Self(hashes[..hashes.len().min(SAMPLE)].into())
    }

    /// The hash up to which the sample has every member of its set.
    fn complete_up_to(&self) -> u16 {
        self.0.get(SAMPLE - 1).copied().unwrap_or(u16::MAX)
    }

    /// Both samples, cut to the range of hashes in which both are complete.
    fn comparable<'a>(&'a self, other: &'a Self) -> [&'a [u16]; 2] {
        let complete_up_to = self.complete_up_to().min(other.complete_up_to());
        [self, other].map(|one| &one.0[..one.0.partition_point(|&hash| hash <= complete_up_to)])
    }

    /// Estimates the Jaccard similarity of the two sets: the share of their members that are in
    /// both.
    fn overlap(&self, other: &Self) -> f64 {
        let [own, others] = self.comparable(other);
        let shared = own.iter().filter(|hash| others.binary_search(hash).is_ok()).count();
        shared as f64 / (own.len() + others.len() - shared).max(1) as f64
    }
}

/// Stores of version 2 keep a sample in JSON, as a string of hexadecimal digits.
impl<'de> Deserialize<'de> for Sample {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        if !from.is_human_readable() {
            return Vec::deserialize(from).map(Self::of);
        }
        let text = String::deserialize(from)?;
        let hash = |at: usize| u16::from_str_radix(text.get(at..at + 4)?, 16).ok();
        let hashes = (0..text.len()).step_by(4).map(hash).collect::<Option<Vec<u16>>>();
        hashes.map(Self::of).ok_or_else(|| D::Error::custom("a fingerprint is not hexadecimal"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LOGIN: &str = "():\n    user = login('ann', 'pw')\n    assert user.is_active\n    assert user.name == 'ann'";

    #[test]
    fn layout_comments_and_quotes_make_no_difference() {
        let tidied = "():\n\t# why\n\tuser = login(\n\"ann\",\n\"pw\",\n)  # twice\n\tassert user.is_active\n\tassert user.name==\"ann\"";
        assert_eq!(Body::of(LOGIN), Body::of(tidied));
        let described = LOGIN.replacen('\n', "\n    '''\n    It should work.\n    '''\n", 1);
        assert_eq!(Body::of(LOGIN), Body::of(&described));
        assert!(Body::of(LOGIN).similarity(&Body::of(&LOGIN.replace("==", "!="))) < 1.0);
    }

    #[test]
    fn the_stored_form_does_not_change() {
        let stored =
            r#"{"hash":4058660114,"words":4,"pairs":"0dd9140f24fe6093621ff555","checked":"67a0"}"#;
        assert_eq!(
            Body::of("():\n    assert total(1) == 2"),
            serde_json::from_str(stored).unwrap()
        );
    }

    #[test]
    fn a_function_is_recognised_as_a_method() {
        let long: String = (0..40).map(|n| format!("\n    assert step{n}(cart) == {n}")).collect();
        for (function, method, is_same) in [
            ("():\n assert total(1) == 2", "(self):\n assert total(1) == 2", true),
            ("(db):\n assert total(db) == 2", "(self, db):\n assert total(db) == 2", true),
            (&format!("():{long}"), &format!("(self):{long}"), true),
            ("():\n assert total(1) == 2", "(self):\n assert total(1) == 3", false),
            ("():\n assert total(1) == 2", "(db):\n assert total(1) == 2", false),
        ] {
            let (function, other) = (Body::of(function), Body::of(method));
            assert_eq!(function.differs_only_in_self_from(&other), is_same, "{method}");
            assert_eq!(other.differs_only_in_self_from(&function), is_same, "{method}");
        }
    }

    #[test]
    fn only_other_assertions_replace_a_test() {
        let loading =
            "():\n    data = load(Field, x)\n    assert data['a']\n    assert 'b' not in data";
        let total = "():\n    assert total([1, 2]) == 3";
        for (before, after, is_replaced) in [
            (LOGIN, &*LOGIN.replace("ann", "bob"), false),
            (LOGIN, &LOGIN.replace("user", "account"), false),
            (LOGIN, &format!("{LOGIN}\n    assert user.roles == []"), false),
            (total, "():\n    assert total([5, 6]) == 11", false),
            (total, "(a, b, sum):\n    assert total([a, b]) == sum", false),
            ("():\n    assert 1 == 2", "():\n    assert 3 == 3", false),
            ("():\n    x = f()\n    assert x == 1", "():\n    y = f()\n    assert y == 1", false),
            ("():\n    fetch('/b')", "():\n    r = fetch('/b')\n    assert r.status == 200", false),
            (
                "():\n    assert r",
                "():\n    assert r\n    assert a(r.b, c.d)\n    assert e(f.g, h.i)",
                false,
            ),
            (
                loading,
                &loading.replace("data", "result").replace("Field", "Raw").replace("x)", "**y)"),
                false,
            ),
            (
                "():\n    got = total(cart)\n    assert got == 3",
                "():\n    got = slug(title)\n    assert got == 'a'",
                true,
            ),
            (
                "():\n    a.size = f(g)\n    assert b.size",
                "():\n    a.size = h(i)\n    assert b.size",
                false,
            ),
            (LOGIN, total, true),
            (
                LOGIN,
                "():\n    user = login('ann', 'pw')\n    assert audit.last_event().kind == 3",
                true,
            ),
            (
                "', () => { expect(login('a')).toBe(true) })",
                "', () => { expect(total([])).toBe(0) })",
                true,
            ),
        ] {
            assert_eq!(Body::of(before).is_replaced_by(&Body::of(after)), is_replaced, "{after}");
        }
    }
}
