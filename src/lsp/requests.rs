//! Answers the client's requests, from the folders' snapshots.

use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::{Value, json};
use tower_lsp::lsp_types as lsp;
use tower_lsp::lsp_types::{CodeActionOrCommand, Command, Url};

use super::capabilities::Features;
use super::convert;
use super::documents::Documents;
use super::folder::Folder;
use super::outbox::{Outbox, Outgoing};
use crate::findings::Action;
use crate::locate::Location;
use crate::workspace::today;

/// With a URI, a range and an action's title: makes that action's edit.
const APPLY: &str = "flakesight.apply";
/// With a URI: says that the file must be saved. A client that saves it may take this over.
const REMIND_TO_SAVE: &str = "flakesight.remindToSave";
/// With a URI and a position: shows the evidence.
const SHOW_EVIDENCE: &str = "flakesight.showEvidence";

pub const COMMANDS: [&str; 3] = [APPLY, REMIND_TO_SAVE, SHOW_EVIDENCE];

/// What a request may look at.
pub struct Desk<'a> {
    /// The innermost first.
    pub folders: &'a mut [Folder],
    pub documents: &'a Documents,
    pub features: Features,
    pub outbox: &'a Outbox,
}

/// An action, with the file that it edits.
struct Offer {
    action: Action,
    uri: Url,
    path: PathBuf,
}

impl Offer {
    fn kind(&self) -> lsp::CodeActionKind {
        if self.action.codes.is_empty() {
            lsp::CodeActionKind::REFACTOR
        } else {
            lsp::CodeActionKind::QUICKFIX
        }
    }
}

impl Desk<'_> {
    pub fn hover(&mut self, at: &lsp::TextDocumentPositionParams) -> Option<lsp::Hover> {
        let (path, position) =
            (convert::path_of(&at.text_document.uri)?, convert::position(at.position));
        let (card, range) = self.folders.iter_mut().find_map(|folder| {
            folder.snapshot(today()).hover(&folder.name_of(&path), position, Timestamp::now())
        })?;
        Some(convert::hover(&card, range, self.features))
    }

    pub fn code_actions(
        &mut self,
        params: &lsp::CodeActionParams,
    ) -> Option<Vec<CodeActionOrCommand>> {
        let (uri, context) = (&params.text_document.uri, &params.context);
        let admits = |kind: &lsp::CodeActionKind| {
            let is_wanted =
                |wanted: &lsp::CodeActionKind| wanted == kind || wanted.as_str().is_empty();
            context.only.as_ref().is_none_or(|only| only.iter().any(is_wanted))
        };
        let mut offers = self.offers(uri, params.range);
        offers.retain(|offer| admits(&offer.kind()));
        let convert = |offer: Offer| {
            let Action { title, codes, .. } = &offer.action;
            if !self.features.action_literals {
                let arguments = vec![json!(uri), json!(params.range), json!(title)];
                return Command::new(title.clone(), APPLY.to_owned(), Some(arguments)).into();
            }
            let is_answered =
                |one: &&lsp::Diagnostic| codes.iter().any(|&code| convert::is_of(one, code));
            // In the file itself, its editor shows that it is not saved.
            let reminder = (convert::path_of(uri).as_ref() != Some(&offer.path)).then(|| {
                Command::new(
                    "Save".to_owned(),
                    REMIND_TO_SAVE.to_owned(),
                    Some(vec![json!(offer.uri)]),
                )
            });
            CodeActionOrCommand::CodeAction(lsp::CodeAction {
                title: title.clone(),
                kind: Some(offer.kind()),
                diagnostics: Some(
                    context.diagnostics.iter().filter(is_answered).cloned().collect(),
                ),
                edit: Some(self.edit(&offer)),
                command: reminder,
                ..Default::default()
            })
        };
        Some(offers.into_iter().map(convert).collect())
    }

    pub fn completion(
        &mut self,
        at: &lsp::TextDocumentPositionParams,
    ) -> Option<lsp::CompletionResponse> {
        let position = convert::position(at.position);
        let found = self.first(&at.text_document.uri, |folder, name| {
            folder.snapshot(today()).completions(name, position, &|| folder.owners())
        });
        (!found.is_empty()).then(|| convert::completions(found))
    }

    pub fn definition(
        &mut self,
        at: &lsp::TextDocumentPositionParams,
    ) -> Option<lsp::GotoDefinitionResponse> {
        let documents = self.documents;
        let found = self.first(&at.text_document.uri, |folder, name| {
            let found = folder.snapshot(today()).definitions(name, convert::position(at.position));
            let convert = |Location { path, range }| {
                Some(lsp::Location::new(folder.uri_of(&path, documents)?, convert::range(range)))
            };
            found.into_iter().filter_map(convert).collect()
        });
        (!found.is_empty()).then(|| found.into())
    }

    pub fn code_lenses(&mut self, uri: &Url) -> Option<Vec<lsp::CodeLens>> {
        let found = self.first(uri, |folder, name| {
            folder.refresh(today());
            folder.snapshot(today()).lenses(name, folder.findings_in(name))
        });
        let convert = |lens: crate::findings::Lens| {
            let range = convert::range(lens.range);
            let arguments = Some(vec![json!(uri), json!(range.start)]);
            let command = Command::new(lens.title, SHOW_EVIDENCE.to_owned(), arguments);
            lsp::CodeLens { range, command: Some(command), data: None }
        };
        Some(found.into_iter().map(convert).collect())
    }

    /// Gives nothing if the command or its arguments are not as [`COMMANDS`] describes them.
    pub fn execute(&mut self, params: lsp::ExecuteCommandParams) -> Option<()> {
        let arguments = Value::from(params.arguments);
        match params.command.as_str() {
            APPLY => {
                let (uri, range, title): (Url, _, String) =
                    serde_json::from_value(arguments).ok()?;
                let offer =
                    self.offers(&uri, range).into_iter().find(|one| one.action.title == title);
                self.outbox.send(match offer {
                    Some(offer) => Outgoing::Edit(self.edit(&offer), reminder(&offer.path)),
                    None => Outgoing::Warning("that action no longer applies".to_owned()),
                });
            }
            REMIND_TO_SAVE => {
                let (uri,): (Url,) = serde_json::from_value(arguments).ok()?;
                self.outbox.send(Outgoing::Note(reminder(&convert::path_of(&uri)?)));
            }
            SHOW_EVIDENCE => {
                let (uri, position): (Url, _) = serde_json::from_value(arguments).ok()?;
                let cards = self.first(&uri, |folder, name| {
                    let position = convert::position(position);
                    let hover = folder.snapshot(today()).hover(name, position, Timestamp::now());
                    hover.into_iter().map(|(card, _)| card.to_plain()).collect()
                });
                cards.into_iter().for_each(|card| self.outbox.send(Outgoing::Note(card)));
            }
            _ => return None,
        }
        Some(())
    }

    fn offers(&mut self, uri: &Url, range: lsp::Range) -> Vec<Offer> {
        let documents = self.documents;
        if !(self.features.action_literals || self.features.apply_edit) {
            return Vec::new();
        }
        self.first(uri, |folder, name| {
            folder.refresh(today());
            let place = (name, convert::from_range(range));
            let actions =
                folder
                    .snapshot(today())
                    .actions(place, folder.findings_in(name), &|| folder.owners());
            let offer = |action: Action| {
                let uri = folder.uri_of(&action.path, documents)?;
                Some(Offer { path: convert::path_of(&uri)?, uri, action })
            };
            actions.into_iter().filter_map(offer).collect()
        })
    }

    fn edit(&self, offer: &Offer) -> lsp::WorkspaceEdit {
        let is_new = !offer.path.exists() && !self.documents.is_open(&offer.path);
        convert::workspace_edit(
            &offer.uri,
            &offer.action.edits,
            is_new && self.features.create_files,
        )
    }

    /// The answer of the innermost folder that has one. `ask` is given the file's name there.
    fn first<T>(&mut self, uri: &Url, ask: impl Fn(&mut Folder, &str) -> Vec<T>) -> Vec<T> {
        let Some(path) = convert::path_of(uri) else { return Vec::new() };
        let mut answers = self.folders.iter_mut().map(|folder| {
            let name = folder.name_of(&path);
            ask(folder, &name)
        });
        answers.find(|answer| !answer.is_empty()).unwrap_or_default()
    }
}

fn reminder(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    format!("{name} has changed. Save it, or CI and the commands will not see the change.")
}
