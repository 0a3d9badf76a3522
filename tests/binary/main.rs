//! Tests of the real binary, on real files.

mod actions;
mod analyze;
mod answer_keys;
mod clues;
mod commands;
mod discovery;
mod doctor;
mod editing;
mod field;
mod gate;
mod gone;
mod help;
mod identity;
mod lifecycle;
mod locating;
mod pruning;
mod recording;
mod recovery;
mod register;
mod remembering;
mod runners;
#[cfg(unix)]
mod running;
mod services;
mod shards;
mod store;
mod stored;
mod structure;
mod support;
mod triage;
mod verdicts;
mod views;
mod watching;
mod windows;
mod working_tree;
