//! `run`, `investigate` and `verify` with each real runner: `cargo test --test runners`, after `.ci/runners` has installed them.
//!
//! Each runner has a small project, and all go through the same checks in `checks.rs`.

#[allow(dead_code, unused_imports, reason = "the other tests use the rest")]
#[path = "../binary/support/mod.rs"]
mod support;

#[macro_use]
mod checks;
mod sample;

mod causes;
mod experiments;
mod go;
mod javascript;
mod jvm;
mod php;
mod python;
mod ruby;
mod rust;
