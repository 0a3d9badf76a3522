//! The protocol's entry points. Each puts its event on the channel before any `await`, which keeps
//! the order in which the client sent them.

use std::sync::mpsc::Sender;

use serde_json::Value;
use tokio::sync::mpsc::UnboundedSender;
use tokio::sync::oneshot;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::{
    CodeActionParams, CodeActionResponse, CodeLens, CodeLensParams, CompletionParams,
    CompletionResponse, DidChangeConfigurationParams, DidChangeTextDocumentParams,
    DidChangeWatchedFilesParams, DidChangeWorkspaceFoldersParams, DidCloseTextDocumentParams,
    DidOpenTextDocumentParams, DidSaveTextDocumentParams, ExecuteCommandParams,
    GotoDefinitionParams, GotoDefinitionResponse, Hover, HoverParams, InitializeParams,
    InitializeResult, InitializedParams, ServerInfo,
};
use tower_lsp::{LanguageServer, async_trait};

use super::context::RequestContext;
use super::events::Event;
use super::frames::Incoming;
use super::tasks::{TaskDescription, TaskParams};
use super::views::{EvidenceParams, TriageParams};
use super::{capabilities, convert, lifetime};

pub struct Handlers {
    events: Sender<Event>,
    incoming: UnboundedSender<Incoming>,
}

impl Handlers {
    pub fn new(events: Sender<Event>, incoming: UnboundedSender<Incoming>) -> Self {
        Self { events, incoming }
    }

    pub async fn overview(&self, params: Value) -> Result<Option<Value>> {
        self.ask(move |context| Some(context.overview(params["all"] == true))).await
    }

    pub async fn triage(&self, params: TriageParams) -> Result<Option<Value>> {
        self.ask(move |context| context.triage(&params)).await
    }

    pub async fn tasks(&self, params: TaskParams) -> Result<Option<Vec<TaskDescription>>> {
        self.ask(move |context| context.tasks(&params)).await
    }

    pub async fn evidence(&self, params: EvidenceParams) -> Result<Option<Value>> {
        self.ask(move |context| context.evidence(&params)).await
    }

    fn send(&self, event: Event) {
        // Sending fails only after a shutdown, when the event no longer matters.
        drop(self.events.send(event));
    }

    async fn ask<T: Send + 'static>(
        &self,
        answer: impl FnOnce(&RequestContext) -> Option<T> + Send + 'static,
    ) -> Result<Option<T>> {
        let (reply, answered) = oneshot::channel();
        let runtime = tokio::runtime::Handle::current();
        self.send(Event::Asked(Box::new(move |context| {
            drop(runtime.spawn_blocking(move || drop(reply.send(answer(&context)))));
        })));
        Ok(answered.await.ok().flatten())
    }
}

#[async_trait]
impl LanguageServer for Handlers {
    async fn initialize(&self, params: InitializeParams) -> Result<InitializeResult> {
        if let Some(client) = params.process_id {
            let incoming = self.incoming.clone();
            lifetime::on_process_end(client, move || drop(incoming.send(Incoming::Exit)));
        }
        self.send(Event::Initialize(Box::new(params)));
        let info = ServerInfo {
            name: "flakesight".to_owned(),
            version: Some(env!("CARGO_PKG_VERSION").to_owned()),
        };
        Ok(InitializeResult { capabilities: capabilities::of_server(), server_info: Some(info) })
    }

    async fn initialized(&self, _: InitializedParams) {
        self.send(Event::Initialized);
    }

    async fn shutdown(&self) -> Result<()> {
        self.send(Event::Shutdown);
        Ok(())
    }

    async fn did_open(&self, params: DidOpenTextDocumentParams) {
        self.send(Event::Opened(params.text_document));
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        self.send(Event::Changed(params));
    }

    async fn did_save(&self, params: DidSaveTextDocumentParams) {
        self.send(Event::Saved(Vec::from_iter(convert::path_of(&params.text_document.uri))));
    }

    async fn did_close(&self, params: DidCloseTextDocumentParams) {
        self.send(Event::Closed(params.text_document.uri));
    }

    async fn did_change_watched_files(&self, params: DidChangeWatchedFilesParams) {
        let paths = params.changes.iter().filter_map(|change| convert::path_of(&change.uri));
        self.send(Event::Saved(paths.collect()));
    }

    async fn did_change_configuration(&self, params: DidChangeConfigurationParams) {
        self.send(Event::SettingsPushed(params.settings));
    }

    async fn did_change_workspace_folders(&self, params: DidChangeWorkspaceFoldersParams) {
        self.send(Event::FoldersChanged(params.event));
    }

    async fn hover(&self, params: HoverParams) -> Result<Option<Hover>> {
        self.ask(move |context| context.hover(&params.text_document_position_params)).await
    }

    async fn code_action(&self, params: CodeActionParams) -> Result<Option<CodeActionResponse>> {
        self.ask(move |context| context.code_actions(&params)).await
    }

    async fn completion(&self, params: CompletionParams) -> Result<Option<CompletionResponse>> {
        self.ask(move |context| context.completion(&params.text_document_position)).await
    }

    async fn goto_definition(
        &self,
        params: GotoDefinitionParams,
    ) -> Result<Option<GotoDefinitionResponse>> {
        self.ask(move |context| context.definition(&params.text_document_position_params)).await
    }

    async fn code_lens(&self, params: CodeLensParams) -> Result<Option<Vec<CodeLens>>> {
        self.ask(move |context| context.code_lenses(&params.text_document.uri)).await
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        let done = self.ask(move |context| context.execute(params)).await?;
        done.map(|()| None)
            .ok_or_else(|| Error::invalid_params("unknown command, or wrong arguments"))
    }
}
