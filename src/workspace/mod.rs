//! A workspace's state, in two halves.
//!
//! A [`Scanner`] follows the disk and the store, which may take long, and gives a [`Scan`] after each
//! change. A [`Workspace`] lays the text of open files over the latest scan, and gives snapshots.

mod details;
mod document;
mod editing;
mod experimenting;
mod fingerprints;
mod inputs;
mod job;
mod origin;
mod overlay;
mod owners;
mod parsing;
mod pruning;
mod reading;
mod recording;
mod report_files;
mod scanner;
mod setups;
mod sharing;
mod sources;
mod started_runs;
mod watching;

#[cfg(test)]
mod tests;

pub use editing::edit_file;
pub use inputs::{Inputs, MAX_SETTINGS_BYTES, read_register_at};
pub use job::JobFiles;
pub use origin::environment_in;
pub use overlay::{LazySnapshot, Workspace, today};
pub use owners::read_owners;
pub use parsing::timed_outline;
pub use reading::looks_like_a_report;
pub use recording::Added;
pub use scanner::{Scan, ScanOptions, Scanner};
pub use setups::{find_runners, has_remote};
pub use started_runs::CodeState;
