//! Runs the target that `FUZZ_TARGET` names. One program serves them all, so it is built only once.

#![no_main]

use std::sync::LazyLock;

use flakesight::fuzz::{TARGETS, Target};

static TARGET: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("FUZZ_TARGET").expect("FUZZ_TARGET names a target");
    TARGETS.into_iter().find(|(name, _)| *name == wanted).expect("there is such a target").1
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| TARGET(bytes));
