//! The events that the session handles.

use std::path::PathBuf;

use serde_json::Value;
use tower_lsp::lsp_types::{
    DidChangeTextDocumentParams, InitializeParams, TextDocumentItem, Url,
    WorkspaceFoldersChangeEvent,
};

use super::context::RequestContext;
use super::shown::JudgedSnapshot;
use crate::workspace::Scan;

pub enum Event {
    Initialize(Box<InitializeParams>),
    Initialized,
    Shutdown,
    Opened(TextDocumentItem),
    Changed(DidChangeTextDocumentParams),
    Closed(Url),
    /// A request from the client. The session passes the function its state, and the function
    /// answers on another thread.
    Asked(Box<dyn FnOnce(RequestContext) + Send>),
    FoldersChanged(WorkspaceFoldersChangeEvent),
    SettingsPushed(Value),
    SettingsPulled(Value),
    /// The client reports that these files have changed on disk.
    Saved(Vec<PathBuf>),
    Scanned(FolderId, Scan),
    Judged(FolderId, JudgedSnapshot),
}

/// Identifies a workspace folder. An id is never reused, so a late result for a removed folder
/// cannot be mistaken for a new folder's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FolderId(pub u64);
