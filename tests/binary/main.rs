//! Tests of the real binary, on real files.

mod analyze;
mod answer_keys;
mod commands;
mod discovery;
mod editing;
mod lifecycle;
mod support;
mod watching;
