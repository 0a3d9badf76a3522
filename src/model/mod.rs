//! The types that every other module shares: keys, positions, diagnostic codes and settings.

mod code;
mod edit;
pub mod json;
mod key;
mod overrides;
mod pattern;
mod position;
pub mod safe;
mod settings;
mod settings_file;
mod shift;
#[cfg(test)]
pub mod testing;
mod trunk;
pub mod words;

pub use code::{Code, Problem, Severity};
pub use edit::Edit;
pub use key::{Key, Status};
pub use overrides::{Override, OverrideKind, with_overrides, with_threshold};
pub use pattern::compile;
pub(crate) use pattern::pattern;
pub use position::{LineIndex, Position, Range, Span};
pub use settings::{CONFIDENCES, MAX_GLOB_BYTES, SetBy, Settings};
pub use settings_file::{SETTINGS_FILE, apply_settings_file};
pub use shift::Shift;
pub use trunk::{BranchKind, Trunk};

/// The register's usual file names, in order of precedence.
pub const REGISTER_FILES: [&str; 2] = ["quarantine.json", "register.json"];

/// The folder at the top of a workspace in which its history is kept, and that history's file.
pub const STORE_FOLDER: &str = ".flakesight";
pub const STORE_FILE: &str = "history.db";
pub const STORE_PATH: &str = ".flakesight/history.db";

/// File times come from a coarser clock than ours, which lags behind by at most this much.
pub const CLOCK_LAG: jiff::SignedDuration = jiff::SignedDuration::from_millis(20);

/// A file's path with `/` between its parts: relative to the workspace, or absolute if outside it.
pub type FilePath = std::sync::Arc<str>;
