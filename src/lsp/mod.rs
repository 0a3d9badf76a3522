//! The language server. It translates between the protocol and workspaces, and judges nothing.
//!
//! ```text
//! stdin → frames → tower-lsp → handlers ─┐              ┌→ outbox → tower-lsp → stdout
//!                    watchers, workers ──┴→ session ────┘
//! ```
//!
//! tower-lsp interleaves its handlers and runs them on the task that does its I/O. So a handler
//! only puts an event on the session's channel, and only the outbox ever waits for the client.

mod background;
mod capabilities;
mod commands;
mod context;
mod convert;
mod documents;
mod events;
mod evidence_files;
mod execute;
mod folder;
mod frames;
mod handlers;
mod lifetime;
mod outbox;
mod output;
mod progress;
mod publisher;
mod requests;
mod scanning;
mod session;
mod settings;
mod shown;
mod tasks;
mod views;

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Map, Value};
use tokio::io::AsyncWriteExt;
use tokio::sync::mpsc::unbounded_channel;
use tower_lsp::{LspService, Server};

pub use frames::{Frames, Incoming};
use handlers::Handlers;

/// How long answers that are under way may take once the client has left.
const GRACE: Duration = Duration::from_secs(2);

/// Serves until the client leaves, and says whether it asked for a shutdown first.
///
/// `root` is for a client that names no folder. The client's own settings win over `flags`.
pub fn serve(root: Option<PathBuf>, flags: Map<String, Value>) -> io::Result<bool> {
    tracing_subscriber::fmt()
        .with_writer(io::stderr)
        .with_max_level(tracing::Level::WARN)
        .log_internal_errors(false)
        .init();
    background::limit_resource_use().map_err(io::Error::other)?;
    let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
    let was_shut_down = runtime.block_on(connect(root, flags));
    // The threads that read stdin or the disk cannot be interrupted, and must not be waited for.
    runtime.shutdown_background();
    Ok(was_shut_down)
}

async fn connect(root: Option<PathBuf>, flags: Map<String, Value>) -> bool {
    let (incoming, mut messages) = unbounded_channel();
    let from_stdin = incoming.clone();
    std::thread::spawn(move || {
        let mut frames = Frames::new(io::stdin().lock()).chain([Incoming::Exit]);
        drop(frames.try_for_each(|message| from_stdin.send(message)));
    });

    let evidence_files = evidence_files::EvidenceFiles::default();
    let (service, socket) = LspService::build(|client| {
        let (events, inbox) = std::sync::mpsc::channel();
        let outbox = outbox::start(client);
        session::start(inbox, events.clone(), outbox, evidence_files.clone(), root, flags);
        Handlers::new(events, incoming)
    })
    .custom_method(views::OVERVIEW, Handlers::overview)
    .custom_method(views::EVIDENCE, Handlers::evidence)
    .custom_method(views::TRIAGE, Handlers::triage)
    .custom_method(tasks::TASKS, Handlers::tasks)
    .finish();
    let (mut to_server, from_client) = tokio::io::duplex(64 * 1024);
    let (output, written) = output::Stdout::start();
    let server = tokio::spawn(Server::new(from_client, output, socket).serve(service));

    let mut was_shut_down = false;
    while let Some(Incoming::Message { body, is_shutdown }) = messages.recv().await {
        was_shut_down |= is_shutdown;
        let frame = format!("Content-Length: {}\r\n\r\n{body}", body.len());
        if to_server.write_all(frame.as_bytes()).await.is_err() {
            break;
        }
    }
    drop(to_server);
    drop(tokio::time::timeout(GRACE, async { (server.await, written.await) }).await);
    evidence_files.delete();
    was_shut_down
}
