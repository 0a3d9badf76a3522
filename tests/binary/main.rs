//! Tests of the real binary, on real files.

mod analyze;
mod answer_keys;
mod commands;
mod discovery;
mod doctor;
mod editing;
mod lifecycle;
mod placing;
mod recording;
mod remembering;
mod store;
mod support;
mod verdicts;
mod watching;
