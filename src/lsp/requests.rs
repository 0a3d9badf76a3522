//! Answers the client's requests, from the folders' snapshots.

use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::json;
use tower_lsp::lsp_types as lsp;
use tower_lsp::lsp_types::{CodeActionKind, CodeActionOrCommand, Command, MarkupKind, Url};

use super::capabilities::ClientFeatures;
use super::commands::{APPLY, FORGET, GO_TO, OPEN_EVIDENCE, REMIND_TO_SAVE, SHOW_EVIDENCE, START};
use super::context::{FolderView, RequestContext};
use super::convert;
use super::tasks::TaskParams;
use super::views::command_link;
use crate::findings::{Action, ActionEffect, Hover, Lens};
use crate::model::Code;
use crate::workspace::read_owners;

/// An action, in the protocol's terms.
struct OfferedAction {
    title: String,
    codes: &'static [Code],
    payload: ActionPayload,
}

enum ActionPayload {
    /// An edit, with the URI and the real path of the file that it changes.
    Edit(lsp::WorkspaceEdit, Url, PathBuf),
    Command(Command),
}

impl OfferedAction {
    fn kind(&self) -> Option<CodeActionKind> {
        match self.payload {
            ActionPayload::Edit(..) if self.codes.is_empty() => Some(CodeActionKind::REFACTOR),
            ActionPayload::Edit(..) => Some(CodeActionKind::QUICKFIX),
            ActionPayload::Command(_) => None,
        }
    }
}

impl RequestContext {
    pub fn hover(&self, at: &lsp::TextDocumentPositionParams) -> Option<lsp::Hover> {
        let (hover, folder) = self.hover_at(&at.text_document.uri, at.position)?;
        let ClientFeatures { markdown, command_links, starts_tasks, .. } = self.features;
        let link = folder.subject(&hover.tests).filter(|_| command_links);
        let link = link.map(|subject| command_link(OPEN_EVIDENCE, &subject));
        let start = |task| {
            let subject = folder.subject(hover.tests.get(..1)?).filter(|_| starts_tasks)?;
            Some(command_link(START, &TaskParams { subject, task }))
        };
        let (kind, value) = match markdown {
            true => (
                MarkupKind::Markdown,
                hover.to_markdown(link.as_deref(), &start, &|to| self.link_to(folder, to)),
            ),
            false => (MarkupKind::PlainText, hover.to_plain()),
        };
        let contents = lsp::HoverContents::Markup(lsp::MarkupContent { kind, value });
        Some(lsp::Hover { contents, range: Some(convert::range(hover.range)) })
    }

    pub(super) fn hover_at(&self, uri: &Url, at: lsp::Position) -> Option<(Hover, &FolderView)> {
        let (path, position) = (convert::path_of(uri)?, convert::position(at));
        self.folders.iter().find_map(|folder| {
            let hover =
                folder.snapshot.hover(&folder.paths.name_of(&path), position, Timestamp::now())?;
            Some((hover, folder))
        })
    }

    pub fn code_actions(&self, params: &lsp::CodeActionParams) -> Option<Vec<CodeActionOrCommand>> {
        let (uri, context) = (&params.text_document.uri, &params.context);
        let admits = |kind: Option<CodeActionKind>| {
            let is_wanted = |wanted: &CodeActionKind| {
                Some(wanted) == kind.as_ref() || wanted.as_str().is_empty()
            };
            context.only.as_ref().is_none_or(|only| only.iter().any(is_wanted))
        };
        let mut offers = self.offers(uri, params.range);
        offers.retain(|offer| admits(offer.kind()));
        let convert = |offer: OfferedAction| {
            let (kind, OfferedAction { title, codes, payload }) = (offer.kind(), offer);
            let (edit, command) = match (payload, self.features.action_literals) {
                (ActionPayload::Command(command), false) => return command.into(),
                (ActionPayload::Edit(..), false) => {
                    let arguments = vec![json!(uri), json!(params.range), json!(title)];
                    return Command::new(title, APPLY.to_owned(), Some(arguments)).into();
                }
                (ActionPayload::Command(command), true) => (None, Some(command)),
                (ActionPayload::Edit(edit, edited, path), true) => {
                    let arguments = Some(vec![json!(edited)]);
                    let reminder = Command::new("Save".into(), REMIND_TO_SAVE.into(), arguments);
                    // The reminder is only for an edit to another file. In the current one, the
                    // user can see that it is unsaved.
                    (Some(edit), (convert::path_of(uri) != Some(path)).then_some(reminder))
                }
            };
            let is_answered =
                |one: &&lsp::Diagnostic| codes.iter().any(|&code| convert::is_of(one, code));
            let answered = context.diagnostics.iter().filter(is_answered).cloned();
            let diagnostics = Some(answered.collect());
            lsp::CodeAction { title, kind, diagnostics, edit, command, ..Default::default() }.into()
        };
        Some(offers.into_iter().map(convert).collect())
    }

    pub fn completion(
        &self,
        at: &lsp::TextDocumentPositionParams,
    ) -> Option<lsp::CompletionResponse> {
        let position = convert::position(at.position);
        let found = self.first_answer(&at.text_document.uri, |folder, name| {
            folder.snapshot.completions(name, position, &|| read_owners(&folder.paths.root))
        });
        (!found.is_empty()).then(|| convert::completions(found))
    }

    pub fn definition(
        &self,
        at: &lsp::TextDocumentPositionParams,
    ) -> Option<lsp::GotoDefinitionResponse> {
        let found = self.first_answer(&at.text_document.uri, |folder, name| {
            let found = folder.snapshot.definitions(name, convert::position(at.position));
            found.iter().filter_map(|at| self.locate(folder, at)).collect()
        });
        (!found.is_empty()).then(|| found.into())
    }

    pub fn code_lenses(&self, uri: &Url) -> Option<Vec<lsp::CodeLens>> {
        Some(self.first_answer(uri, |folder, name| {
            let lenses = folder.snapshot.lenses(name);
            let convert = |Lens { range, title, tests, task }| {
                let range = convert::range(range);
                let command = match (folder.subject(&tests), task) {
                    (Some(subject), Some(task)) => TaskParams { subject, task }.command(),
                    (Some(subject), None) => subject.command(title, OPEN_EVIDENCE),
                    (None, _) => {
                        let arguments = Some(vec![json!(uri), json!(range.start)]);
                        Command::new(title, SHOW_EVIDENCE.to_owned(), arguments)
                    }
                };
                lsp::CodeLens { range, command: Some(command), data: None }
            };
            lenses.into_iter().map(convert).collect()
        }))
    }

    /// Finds the action with this `title` at `range`, and returns its edit and the file that it
    /// changes.
    pub(super) fn edit_of_action(
        &self,
        uri: &Url,
        range: lsp::Range,
        title: &str,
    ) -> Option<(lsp::WorkspaceEdit, PathBuf)> {
        match self.offers(uri, range).into_iter().find(|offer| offer.title == title)?.payload {
            ActionPayload::Edit(edit, _, path) => Some((edit, path)),
            ActionPayload::Command(_) => None,
        }
    }

    fn offers(&self, uri: &Url, range: lsp::Range) -> Vec<OfferedAction> {
        let (documents, features) = (&self.documents, self.features);
        self.first_answer(uri, |folder, name| {
            let (snapshot, place) = (&folder.snapshot, (name, convert::from_range(range)));
            let actions = snapshot.actions(place, &|| read_owners(&folder.paths.root));
            let offer = |Action { title, codes, effect }| {
                let command = |name: &str, tests: &[_]| {
                    Some(ActionPayload::Command(
                        folder.subject(tests)?.command(title.clone(), name),
                    ))
                };
                let payload = match effect {
                    ActionEffect::OpenEvidence(tests) => command(OPEN_EVIDENCE, &tests)?,
                    ActionEffect::Forget(tests) => command(FORGET, &tests)?,
                    ActionEffect::GoTo(at) => {
                        let at = self.locate(folder, &at)?;
                        ActionPayload::Command(Command::new(
                            title.clone(),
                            GO_TO.to_owned(),
                            Some(vec![json!(at)]),
                        ))
                    }
                    ActionEffect::Start(task, test) => ActionPayload::Command(
                        TaskParams { subject: folder.subject(&[test])?, task }.command(),
                    ),
                    ActionEffect::Edit(..)
                        if !(features.action_literals || features.apply_edit) =>
                    {
                        return None;
                    }
                    ActionEffect::Edit(name, edits) => {
                        let uri = folder.paths.uri_of(&name, documents)?;
                        let path = convert::path_of(&uri)?;
                        let version = documents.version_of(&path);
                        let is_new = version.is_none() && !path.exists();
                        ActionPayload::Edit(
                            convert::workspace_edit((&uri, version), &edits, is_new, features),
                            uri,
                            path,
                        )
                    }
                };
                Some(OfferedAction { title, codes, payload })
            };
            actions.into_iter().filter_map(offer).collect()
        })
    }

    /// Asks each workspace folder, the innermost first, and returns the first answer that is not
    /// empty. `ask` is given the file's name within that folder.
    fn first_answer<T>(&self, uri: &Url, ask: impl Fn(&FolderView, &str) -> Vec<T>) -> Vec<T> {
        let Some(path) = convert::path_of(uri) else { return Vec::new() };
        let mut answers = self.folders.iter().map(|folder| {
            let name = folder.paths.name_of(&path);
            ask(folder, &name)
        });
        answers.find(|answer| !answer.is_empty()).unwrap_or_default()
    }
}
