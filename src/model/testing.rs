//! What the unit tests share.

use proptest::test_runner::{Config, RngSeed};

use super::Key;

/// A tool about flaky tests cannot have any, so every property test runs the same cases each time.
pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

impl Key {
    pub fn new(suite: &str, classname: &str, name: &str) -> Self {
        Self { suite: suite.into(), classname: classname.into(), name: name.into() }
    }
}
