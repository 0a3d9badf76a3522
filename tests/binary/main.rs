//! Tests of the real binary, on real files.

mod actions;
mod analyze;
mod answer_keys;
mod commands;
mod discovery;
mod doctor;
mod editing;
mod gate;
mod help;
mod identity;
mod lifecycle;
mod locating;
mod pruning;
mod recording;
mod register;
mod remembering;
mod store;
mod stored;
mod structure;
mod support;
mod triage;
mod verdicts;
mod views;
mod watching;
mod windows;
