//! The capabilities of the client and of the server.

use serde_json::{Value, json};
use tower_lsp::lsp_types::{
    CodeLensOptions, CompletionOptions, ExecuteCommandOptions, HoverProviderCapability, OneOf,
    PositionEncodingKind, ServerCapabilities, TextDocumentSyncKind, TextDocumentSyncOptions,
    WorkspaceFoldersServerCapabilities, WorkspaceServerCapabilities,
};

use super::commands::COMMANDS;

/// The features that the client declared, of those that the server can use.
#[derive(Clone, Copy, Default)]
pub struct ClientFeatures {
    pub markdown: bool,
    pub related_information: bool,
    pub progress: bool,
    pub configuration: bool,
    pub action_literals: bool,
    pub apply_edit: bool,
    pub versioned_edits: bool,
    pub create_files: bool,
    pub lens_refresh: bool,
    pub show_document: bool,
    /// Whether a message may have buttons.
    pub questions: bool,
    /// Whether the client wants `flakesight/didChange` when its lists and pages are out of date.
    pub did_change: bool,
    /// Whether a `command:` link of ours runs the command, as in VS Code.
    pub command_links: bool,
    /// Whether the client shows a diagnostic and the hover together, so that they should not repeat
    /// each other.
    pub brief_diagnostics: bool,
    /// Whether the client can start a task itself, so that a hover may link to one.
    pub starts_tasks: bool,
}

impl ClientFeatures {
    /// `client` is plain JSON, since a newer client may declare values that no type of ours knows.
    pub fn of(client: &Value) -> Self {
        let (document, workspace, window) =
            (&client["textDocument"], &client["workspace"], &client["window"]);
        let (edits, own) = (&workspace["workspaceEdit"], &client["experimental"]["flakesight"]);
        let lists = |list: &Value, wanted: &str| {
            list.as_array().is_some_and(|all| all.iter().any(|it| it == wanted))
        };
        Self {
            markdown: lists(&document["hover"]["contentFormat"], "markdown"),
            related_information: document["publishDiagnostics"]["relatedInformation"] == true,
            progress: window["workDoneProgress"] == true,
            configuration: workspace["configuration"] == true,
            action_literals: document["codeAction"]["codeActionLiteralSupport"].is_object(),
            apply_edit: workspace["applyEdit"] == true,
            versioned_edits: edits["documentChanges"] == true,
            create_files: lists(&edits["resourceOperations"], "create"),
            lens_refresh: workspace["codeLens"]["refreshSupport"] == true,
            show_document: window["showDocument"]["support"] == true,
            questions: window["showMessage"].is_object(),
            did_change: own["didChange"] == true,
            command_links: own["commandLinks"] == true,
            brief_diagnostics: own["briefDiagnostics"] == true,
            starts_tasks: own["tasks"] == true,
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
        // The protocol requires every client to support UTF-16.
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
        experimental: Some(
            json!({"flakesight": {"overview": true, "evidence": true, "triage": true, "tasks": true}}),
        ),
        ..Default::default()
    }
}
