//! Rules that rewrite runners' output.

use std::borrow::Cow;

use regex::{Captures, Regex};

use crate::model::compile;

pub enum Replacement {
    /// A template, in which `${1}` is the first group.
    Text(&'static str),
    /// `None` leaves the match as it is.
    Decide(fn(&Captures) -> Option<String>),
}

pub struct Rules(Vec<(Regex, Replacement)>);

impl Rules {
    pub fn new(rules: impl IntoIterator<Item = (&'static str, Replacement)>) -> Self {
        Self(rules.into_iter().map(|(pattern, with)| (compile(pattern), with)).collect())
    }

    /// Applies the rules in order until nothing changes: one rule's mask can uncover another's
    /// match, and masking twice must equal masking once.
    pub fn apply(&self, text: &str) -> String {
        const MOST_ROUNDS: usize = 64;
        let mut text = text.to_owned();
        for _ in 0..MOST_ROUNDS {
            let mut changed = false;
            for (pattern, replacement) in &self.0 {
                let replaced = match replacement {
                    Replacement::Text(template) => pattern.replace_all(&text, *template),
                    Replacement::Decide(decide) => pattern
                        .replace_all(&text, |found: &Captures| {
                            decide(found).unwrap_or_else(|| found[0].to_owned())
                        }),
                };
                if let Cow::Owned(replaced) = replaced {
                    changed |= replaced != text;
                    text = replaced;
                }
            }
            if !changed {
                break;
            }
        }
        text
    }
}
