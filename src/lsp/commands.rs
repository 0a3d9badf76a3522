//! The commands that actions and lenses name, and what they do.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tempfile::TempPath;
use tower_lsp::lsp_types::{self as lsp, Command, Url};

use super::convert;
use super::folder::Folder;
use super::outbox::Outgoing;
use super::requests::RequestContext;
use super::session::Event;
use crate::history::{TestId, TestName};
use crate::model::safe::quoted;
use crate::model::words::count;

/// With a URI, a range and an action's title: makes that action's edit.
pub const APPLY: &str = "flakesight.apply";
/// With a URI: says that the file must be saved. A client that saves it may take this over.
pub const REMIND_TO_SAVE: &str = "flakesight.remindToSave";
/// With a URI and a position: shows the hover as a message.
pub const SHOW_EVIDENCE: &str = "flakesight.showEvidence";
/// With a [`Subject`]: opens the full evidence. A client that shows pages may take this over.
pub const OPEN_EVIDENCE: &str = "flakesight.openEvidence";
/// With a [`Subject`]: forgets the evidence, once the user has agreed.
pub const FORGET: &str = "flakesight.forget";

pub const COMMANDS: [&str; 5] = [APPLY, REMIND_TO_SAVE, SHOW_EVIDENCE, OPEN_EVIDENCE, FORGET];

const GONE: &str = "there is no longer any evidence for that test";

/// The temporary files that hold full evidence.
#[derive(Clone, Default)]
pub struct Pages(Arc<Mutex<Vec<TempPath>>>);

impl Pages {
    fn write(&self, markdown: &str) -> io::Result<PathBuf> {
        let mut file = tempfile::Builder::new().prefix("flakesight-").suffix(".md").tempfile()?;
        file.write_all(markdown.as_bytes())?;
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(all.push_mut(file.into_temp_path()).to_path_buf())
    }

    pub fn delete(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }
}

/// Some tests of one workspace folder, named so that a later request finds them again.
#[derive(Serialize, Deserialize)]
pub struct Subject {
    folder: Url,
    tests: Vec<TestName>,
}

impl Subject {
    /// There is none without tests.
    pub fn new(folder: &mut Folder, tests: &[TestId]) -> Option<Self> {
        let runs = &folder.snapshot().facts.runs;
        let tests: Vec<TestName> = tests.iter().map(|&test| runs.reference(test)).collect();
        Some(Self { folder: folder.uri()?, tests }).filter(|subject| !subject.tests.is_empty())
    }

    /// Its folder, and those of its tests that still have evidence, if any do.
    pub fn find<'a>(&self, folders: &'a mut [Folder]) -> Option<(&'a mut Folder, Vec<TestId>)> {
        let root = convert::path_of(&self.folder)?;
        let folder = folders.iter_mut().find(|folder| folder.root() == root)?;
        let runs = &folder.snapshot().facts.runs;
        let tests: Vec<TestId> = self.tests.iter().filter_map(|one| runs.named_by(one)).collect();
        (!tests.is_empty()).then_some((folder, tests))
    }

    pub fn command(&self, title: String, name: &str) -> Command {
        Command::new(title, name.to_owned(), Some(vec![json!(self)]))
    }
}

impl RequestContext<'_> {
    /// Gives nothing if the command or its arguments are not as [`COMMANDS`] describes them.
    pub fn execute(&mut self, params: lsp::ExecuteCommandParams) -> Option<()> {
        let arguments = Value::from(params.arguments);
        let answer = match params.command.as_str() {
            APPLY => {
                let (uri, range, title): (Url, _, String) =
                    serde_json::from_value(arguments).ok()?;
                match self.edit_titled(&uri, range, &title) {
                    Some((edit, path)) => Outgoing::Edit(edit, reminder(&path)),
                    None => Outgoing::Warning("that action no longer applies".to_owned()),
                }
            }
            REMIND_TO_SAVE => {
                let (uri,): (Url,) = serde_json::from_value(arguments).ok()?;
                Outgoing::Note(reminder(&convert::path_of(&uri)?))
            }
            SHOW_EVIDENCE => {
                let (uri, position): (Url, _) = serde_json::from_value(arguments).ok()?;
                let Some((hover, _)) = self.hover_at(&uri, position) else { return Some(()) };
                Outgoing::Note(hover.to_plain())
            }
            name @ (OPEN_EVIDENCE | FORGET) => {
                let (subject,): (Subject,) = serde_json::from_value(arguments).ok()?;
                let answer =
                    if name == FORGET { self.forget(&subject) } else { self.open(&subject) };
                answer.unwrap_or_else(|| Outgoing::Warning(GONE.to_owned()))
            }
            _ => return None,
        };
        self.outbox.send(answer);
        Some(())
    }

    /// A client that cannot be asked to open a file is told where it is, and gets the hover's text.
    fn open(&mut self, subject: &Subject) -> Option<Outgoing> {
        let (folder, tests) = subject.find(self.folders)?;
        let (snapshot, now) = (folder.snapshot(), Timestamp::now());
        let file = match self.pages.write(&snapshot.full_evidence(&tests, now)?.to_markdown()) {
            Ok(file) => file,
            Err(error) => {
                return Some(Outgoing::Warning(format!("cannot write the evidence: {error}")));
            }
        };
        if self.features.show_document {
            return Url::from_file_path(file).ok().map(Outgoing::Open);
        }
        let card = snapshot.card(&snapshot.test(tests[0]), now).to_plain();
        Some(Outgoing::Note(format!("the full evidence is in {} \n{card}", file.display())))
    }

    fn forget(&mut self, subject: &Subject) -> Option<Outgoing> {
        let (folder, tests) = subject.find(self.folders)?;
        let runs = &folder.snapshot().facts.runs;
        let what = match tests[..] {
            [only] => quoted(runs.key(only).test_id().trim()),
            _ => count(tests.len(), "test"),
        };
        let question = format!("Forget all past runs of {what}? This cannot be undone.");
        Some(Outgoing::Confirm {
            question: self.features.questions.then_some((question, "Forget")),
            then: Box::new(Event::Forget(folder.id, runs.all_names(tests.into_iter()))),
        })
    }
}

fn reminder(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    format!("{name} has changed. Save it, or CI and the commands will not see the change.")
}
