//! flakesight finds flaky tests, and shows their evidence and quarantine errors.
//!
//! Its public contract is the command line, its JSON and the language server. The library exists
//! for the binary, and [`run`] is all that it offers. `docs/contributing/architecture.md` maps the modules.

#![forbid(unsafe_code)]
#![warn(missing_docs)]

mod cli;
mod clues;
mod disk;
mod evidence;
mod experiments;
mod findings;
#[cfg(any(fuzzing, test))]
pub mod fuzz;
mod history;
mod html;
mod identity;
mod locate;
mod lsp;
mod model;
mod packet;
mod register;
mod report;
mod runners;
mod running;
mod source;
mod store;
mod sync;
mod workspace;

pub use cli::run;
