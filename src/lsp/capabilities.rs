//! What each side can do.

use tower_lsp::lsp_types::{
    ClientCapabilities, HoverProviderCapability, MarkupKind, OneOf, PositionEncodingKind,
    ServerCapabilities, TextDocumentSyncKind, TextDocumentSyncOptions,
    WorkspaceFoldersServerCapabilities, WorkspaceServerCapabilities,
};

/// The features that the client declared, of those that the server can use.
#[derive(Clone, Copy, Default)]
pub struct Features {
    pub markdown: bool,
    pub related_information: bool,
    pub progress: bool,
    pub configuration: bool,
}

impl Features {
    pub fn of(client: &ClientCapabilities) -> Self {
        let document = client.text_document.as_ref();
        let formats =
            document.and_then(|document| document.hover.as_ref()?.content_format.as_ref());
        let related = document
            .and_then(|document| document.publish_diagnostics.as_ref()?.related_information);
        Self {
            markdown: formats.is_some_and(|formats| formats.contains(&MarkupKind::Markdown)),
            related_information: related == Some(true),
            progress: client
                .window
                .as_ref()
                .is_some_and(|window| window.work_done_progress == Some(true)),
            configuration: client
                .workspace
                .as_ref()
                .is_some_and(|workspace| workspace.configuration == Some(true)),
        }
    }
}

pub fn of_server() -> ServerCapabilities {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::INCREMENTAL),
        save: Some(true.into()),
        ..Default::default()
    };
    let folders = WorkspaceFoldersServerCapabilities {
        supported: Some(true),
        change_notifications: Some(OneOf::Left(true)),
    };
    ServerCapabilities {
        // The protocol obliges every client to offer this one.
        position_encoding: Some(PositionEncodingKind::UTF16),
        text_document_sync: Some(sync.into()),
        hover_provider: Some(HoverProviderCapability::Simple(true)),
        workspace: Some(WorkspaceServerCapabilities {
            workspace_folders: Some(folders),
            file_operations: None,
        }),
        ..Default::default()
    }
}
