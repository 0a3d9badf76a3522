//! Tests of the real binary, on real files.

mod analyze;
mod answer_keys;
mod commands;
mod discovery;
mod doctor;
mod editing;
mod lifecycle;
mod placing;
mod support;
mod watching;
