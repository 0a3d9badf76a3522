//! All that the session can be told.

use std::path::PathBuf;

use serde_json::Value;
use tower_lsp::lsp_types::{
    DidChangeTextDocumentParams, InitializeParams, TextDocumentItem, Url,
    WorkspaceFoldersChangeEvent,
};

use super::context::RequestContext;
use super::shown::Derived;
use crate::workspace::Scan;

pub enum Event {
    Initialize(Box<InitializeParams>),
    Initialized,
    Shutdown,
    Opened(TextDocumentItem),
    Changed(DidChangeTextDocumentParams),
    Closed(Url),
    /// A request, which answers itself on another thread.
    Asked(Box<dyn FnOnce(RequestContext) + Send>),
    FoldersChanged(WorkspaceFoldersChangeEvent),
    SettingsPushed(Value),
    SettingsPulled(Value),
    /// The client knows that these have changed on disk.
    Saved(Vec<PathBuf>),
    Scanned(FolderId, Scan),
    Derived(FolderId, Derived),
}

/// Never used again, so that a late result for a removed folder is not taken for a new folder's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FolderId(pub u64);
