//! How a report names a test, and the outcome of one attempt at it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

/// A test as a report names it. Two keys are equal only if all three parts are equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Key {
    /// The names of the enclosing suites, outermost first, joined by ` / `.
    pub suite: Arc<str>,
    pub classname: Arc<str>,
    pub name: Box<str>,
}

impl Key {
    /// A hash of the key, for quick comparison. Stores find keys by it, so it must never change.
    pub fn digest(&self) -> u64 {
        let parts = [&*self.suite, &self.classname, &self.name];
        parts.iter().fold(0, |seed, part| xxh3_64_with_seed(part.as_bytes(), seed))
    }

    /// The name by which people and the register refer to the test within its suite.
    pub fn test_id(&self) -> String {
        let adds_nothing = self.classname.is_empty()
            || self.classname == self.suite
            || *self.classname == *self.name;
        if adds_nothing {
            self.name.to_string()
        } else {
            format!("{}::{}", self.classname, self.name)
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Pass,
    Fail,
    Error,
    Skip,
}

impl Status {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Fail | Self::Error)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Error => "error",
            Self::Skip => "skip",
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_test_id_leaves_out_a_classname_that_adds_nothing() {
        assert_eq!(Key::new("pytest", "tests.cart", "total").test_id(), "tests.cart::total");
        assert_eq!(Key::new("pytest", "", "total").test_id(), "total");
        assert_eq!(Key::new("a.test.ts", "a.test.ts", "total").test_id(), "total");
        assert_eq!(Key::new("Cart", "Cart total", "Cart total").test_id(), "Cart total");
    }
}
