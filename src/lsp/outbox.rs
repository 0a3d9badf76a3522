//! Sends the session's messages to the client, in order.
//!
//! A request waits for its answer in a task of its own that is never cancelled: tower-lsp panics
//! if the answer finds nobody waiting, and a client that never answers must hold up nothing.

use std::time::Instant;

use serde_json::{Value, json};
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::sync::watch;
use tower_lsp::Client;
use tower_lsp::lsp_types::notification::{Notification, Progress};
use tower_lsp::lsp_types::request::WorkDoneProgressCreate;
use tower_lsp::lsp_types::{
    ConfigurationItem, Diagnostic, MessageActionItem, MessageType, NumberOrString, ProgressParams,
    ProgressParamsValue, Range, ShowDocumentParams, Url, WorkDoneProgress, WorkDoneProgressBegin,
    WorkDoneProgressCreateParams, WorkDoneProgressEnd, WorkDoneProgressReport, WorkspaceEdit,
};

/// Tells the client that the answers to the overview and evidence requests may have changed.
enum DidChange {}

impl Notification for DidChange {
    type Params = Value;
    const METHOD: &'static str = "flakesight/didChange";
}

#[derive(Clone)]
pub struct Outbox(UnboundedSender<Outgoing>);

pub enum Outgoing {
    Diagnostics(Url, Vec<Diagnostic>),
    /// A warning to show to the user.
    Warning(String),
    Note(String),
    Log(String),
    /// An edit for the client to apply, and the note to show once it has.
    Edit(WorkspaceEdit, String),
    /// A file for the client to open, and where to put the cursor.
    Open(Url, Option<Range>),
    /// Asks a question, with the given button and "Cancel". `then` is called if the user presses
    /// that button, or at once if there is no question.
    Confirm {
        question: Option<(String, &'static str)>,
        then: Box<dyn FnOnce() + Send>,
    },
    DidChange,
    RefreshLenses,
    /// Asks the client for its settings, and passes them to the function.
    AskForSettings(Box<dyn FnOnce(Value) + Send>),
    /// A scan's progress: when to begin showing it, and its percentage. The scan has ended when the
    /// sender is dropped.
    Progress(Instant, watch::Receiver<u32>),
}

impl Outbox {
    pub fn send(&self, message: Outgoing) {
        // The receiver lives until the process ends.
        drop(self.0.send(message));
    }
}

pub fn start(client: Client) -> Outbox {
    let (sender, mut messages) = unbounded_channel();
    tokio::spawn(async move {
        let mut scans = 0_u64;
        while let Some(message) = messages.recv().await {
            match message {
                Outgoing::Diagnostics(uri, diagnostics) => {
                    client.publish_diagnostics(uri, diagnostics, None).await
                }
                Outgoing::Warning(text) => show(&client, MessageType::WARNING, &text).await,
                Outgoing::Note(text) => show(&client, MessageType::INFO, &text).await,
                Outgoing::Edit(edit, note) => drop(tokio::spawn(apply(client.clone(), edit, note))),
                Outgoing::Open(uri, at) => drop(tokio::spawn(open(client.clone(), uri, at))),
                Outgoing::Confirm { question, then } => {
                    tokio::spawn(confirm(client.clone(), question, then));
                }
                Outgoing::DidChange => client.send_notification::<DidChange>(json!({})).await,
                Outgoing::RefreshLenses => {
                    let client = client.clone();
                    tokio::spawn(async move { client.code_lens_refresh().await });
                }
                Outgoing::Log(text) => client.log_message(MessageType::WARNING, text).await,
                Outgoing::AskForSettings(then) => {
                    drop(tokio::spawn(ask_for_settings(client.clone(), then)))
                }
                Outgoing::Progress(begin, percentage) => {
                    scans += 1;
                    let token = NumberOrString::String(format!("flakesight/scan/{scans}"));
                    tokio::spawn(show_progress(client.clone(), token, begin, percentage));
                }
            }
        }
    });
    Outbox(sender)
}

/// Formats a message for the user. VS Code turns `[text](command:…)` into a link that runs a
/// command, and a failure's text could contain one, so that syntax is broken up.
fn message(text: &str) -> String {
    format!("flakesight: {}", text.replace("](", "] ("))
}

async fn show(client: &Client, kind: MessageType, text: &str) {
    client.show_message(kind, message(text)).await;
}

async fn open(client: Client, uri: Url, selection: Option<Range>) {
    let params = ShowDocumentParams { uri, external: None, take_focus: Some(true), selection };
    if client.show_document(params).await != Ok(true) {
        show(&client, MessageType::WARNING, "the editor did not open the file").await;
    }
}

async fn confirm(client: Client, question: Option<(String, &str)>, then: Box<dyn FnOnce() + Send>) {
    if let Some((question, button)) = question {
        let buttons = [button, "Cancel"].map(|title| MessageActionItem {
            title: title.to_owned(),
            properties: Default::default(),
        });
        let asked = client.show_message_request(
            MessageType::WARNING,
            message(&question),
            Some(buttons.into()),
        );
        if !matches!(asked.await, Ok(Some(pressed)) if pressed.title == button) {
            return;
        }
    }
    then();
}

async fn apply(client: Client, edit: WorkspaceEdit, note: String) {
    match client.apply_edit(edit).await {
        Ok(answer) if answer.applied => show(&client, MessageType::INFO, &note).await,
        _ => show(&client, MessageType::WARNING, "the editor did not make the change").await,
    }
}

async fn ask_for_settings(client: Client, then: Box<dyn FnOnce(Value) + Send>) {
    let item = ConfigurationItem { scope_uri: None, section: Some("flakesight".to_owned()) };
    if let Some(settings) =
        client.configuration(vec![item]).await.ok().and_then(|mut answers| answers.pop())
    {
        then(settings);
    }
}

async fn show_progress(
    client: Client,
    token: NumberOrString,
    begin: Instant,
    mut percentage: watch::Receiver<u32>,
) {
    if tokio::time::timeout_at(begin.into(), percentage.wait_for(|_| false)).await.is_ok() {
        return;
    }
    let create = WorkDoneProgressCreateParams { token: token.clone() };
    if client.send_request::<WorkDoneProgressCreate>(create).await.is_err() {
        return;
    }
    let tell = |progress| {
        client.send_notification::<Progress>(ProgressParams {
            token: token.clone(),
            value: ProgressParamsValue::WorkDone(progress),
        })
    };
    let title = "Reading test reports".to_owned();
    tell(WorkDoneProgress::Begin(WorkDoneProgressBegin {
        title,
        percentage: Some(0),
        ..Default::default()
    }))
    .await;
    while percentage.changed().await.is_ok() {
        let percentage = Some(*percentage.borrow_and_update());
        tell(WorkDoneProgress::Report(WorkDoneProgressReport { percentage, ..Default::default() }))
            .await;
    }
    tell(WorkDoneProgress::End(WorkDoneProgressEnd::default())).await;
}
