//! What each side can do.

use serde_json::json;
use tower_lsp::lsp_types::{
    ClientCapabilities, CodeLensOptions, CompletionOptions, ExecuteCommandOptions,
    HoverProviderCapability, MarkupKind, OneOf, PositionEncodingKind, ResourceOperationKind,
    ServerCapabilities, TextDocumentSyncKind, TextDocumentSyncOptions,
    WorkspaceFoldersServerCapabilities, WorkspaceServerCapabilities,
};

use super::commands::COMMANDS;

/// The features that the client declared, of those that the server can use.
#[derive(Clone, Copy, Default)]
pub struct Features {
    pub markdown: bool,
    pub related_information: bool,
    pub progress: bool,
    pub configuration: bool,
    pub action_literals: bool,
    pub apply_edit: bool,
    pub create_files: bool,
    pub lens_refresh: bool,
    pub show_document: bool,
    /// Whether a message may have buttons.
    pub questions: bool,
    /// Whether it wants to hear when its lists and pages are out of date.
    pub did_change: bool,
    /// Whether a `command:` link of ours runs the command, as in VS Code.
    pub command_links: bool,
    /// Whether it shows a diagnostic and the hover together, so that they should not say the same.
    pub brief_diagnostics: bool,
}

impl Features {
    pub fn of(client: &ClientCapabilities) -> Self {
        let document = client.text_document.as_ref();
        let formats =
            document.and_then(|document| document.hover.as_ref()?.content_format.as_ref());
        let related = document
            .and_then(|document| document.publish_diagnostics.as_ref()?.related_information);
        let workspace = client.workspace.clone().unwrap_or_default();
        let edits = workspace.workspace_edit.unwrap_or_default();
        let actions = document.and_then(|document| document.code_action.as_ref());
        let window = client.window.clone().unwrap_or_default();
        let has =
            |name| client.experimental.as_ref().is_some_and(|all| all["flakesight"][name] == true);
        Self {
            show_document: window.show_document.is_some_and(|show| show.support),
            questions: window.show_message.is_some(),
            did_change: has("didChange"),
            command_links: has("commandLinks"),
            brief_diagnostics: has("briefDiagnostics"),
            action_literals: actions.is_some_and(|one| one.code_action_literal_support.is_some()),
            apply_edit: workspace.apply_edit == Some(true),
            create_files: (edits.resource_operations)
                .is_some_and(|kinds| kinds.contains(&ResourceOperationKind::Create)),
            lens_refresh: workspace
                .code_lens
                .is_some_and(|lens| lens.refresh_support == Some(true)),
            markdown: formats.is_some_and(|formats| formats.contains(&MarkupKind::Markdown)),
            related_information: related == Some(true),
            progress: window.work_done_progress == Some(true),
            configuration: workspace.configuration == Some(true),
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
        code_action_provider: Some(true.into()),
        code_lens_provider: Some(CodeLensOptions { resolve_provider: Some(false) }),
        completion_provider: Some(CompletionOptions {
            trigger_characters: Some(vec!["\"".to_owned()]),
            ..Default::default()
        }),
        definition_provider: Some(OneOf::Left(true)),
        execute_command_provider: Some(ExecuteCommandOptions {
            commands: COMMANDS.map(str::to_owned).into(),
            ..Default::default()
        }),
        workspace: Some(WorkspaceServerCapabilities {
            workspace_folders: Some(folders),
            file_operations: None,
        }),
        experimental: Some(json!({"flakesight": {"overview": true, "evidence": true}})),
        ..Default::default()
    }
}
