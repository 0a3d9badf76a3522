//! Shares the history through a ref on the repository's remote. Nothing else reaches the network.
//!
//! `store::team` says what the ref's files are. This module moves them, with the user's own git.

mod exchange;
mod mirror;
mod objects;
mod repository;
mod transfer;

pub use exchange::{SyncPlan, Synced, sync};
