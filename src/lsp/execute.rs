//! Carries out the commands that `commands` lists.

use std::path::Path;

use jiff::Timestamp;
use serde_json::Value;
use tower_lsp::lsp_types::{self as lsp, Url};

use super::commands::{
    APPLY, FORGET, GO_TO, OPEN_EVIDENCE, REMIND_TO_SAVE, SHOW_EVIDENCE, START, Subject,
};
use super::context::RequestContext;
use super::convert;
use super::outbox::Outgoing;
use super::scanning::ScanRequest;
use super::tasks::TaskParams;
use crate::model::safe::quoted;
use crate::model::words::count;

const GONE: &str = "there is no longer any evidence for that test";
const NO_RUNNER: &str =
    "no test runner was recognised; type `flakesight run -- COMMAND` in a terminal";

impl RequestContext {
    /// Returns `None` if the command is unknown or its arguments are wrong.
    pub fn execute(&self, params: lsp::ExecuteCommandParams) -> Option<()> {
        let arguments = Value::from(params.arguments);
        let answer = match params.command.as_str() {
            APPLY => {
                let (uri, range, title): (Url, _, String) =
                    serde_json::from_value(arguments).ok()?;
                match self.edit_of_action(&uri, range, &title) {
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
            GO_TO => {
                let (lsp::Location { uri, range },) = serde_json::from_value(arguments).ok()?;
                if self.features.show_document {
                    Outgoing::Open(uri, Some(lsp::Range::new(range.start, range.start)))
                } else {
                    let line = convert::position(range.start).line_number();
                    Outgoing::Note(format!(
                        "go to {}:{line}",
                        convert::spelled_path(&uri)?.display()
                    ))
                }
            }
            START => {
                let (params,): (TaskParams,) = serde_json::from_value(arguments).ok()?;
                match self.tasks(&params).as_deref() {
                    None => Outgoing::Warning(GONE.to_owned()),
                    Some([]) => Outgoing::Warning(NO_RUNNER.to_owned()),
                    Some(tasks) => {
                        let lines = Vec::from_iter(tasks.iter().map(|task| task.line.as_str()));
                        Outgoing::Note(format!("run this in a terminal: {}", lines.join("; ")))
                    }
                }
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

    /// Writes the full evidence to a temporary file, and asks the client to open it. A client that
    /// cannot do that gets a message with the path and the hover's text.
    fn open(&self, subject: &Subject) -> Option<Outgoing> {
        let (folder, tests) = self.find(subject)?;
        let (snapshot, now) = (&folder.snapshot, Timestamp::now());
        let file =
            match self.evidence_files.write(&snapshot.full_evidence(&tests, now)?.to_markdown()) {
                Ok(file) => file,
                Err(error) => {
                    return Some(Outgoing::Warning(format!("cannot write the evidence: {error}")));
                }
            };
        if self.features.show_document {
            return Url::from_file_path(file).ok().map(|uri| Outgoing::Open(uri, None));
        }
        let card = snapshot.card(&snapshot.test(tests[0]), &[], now).to_plain();
        Some(Outgoing::Note(format!("the full evidence is in {} \n{card}", file.display())))
    }

    fn forget(&self, subject: &Subject) -> Option<Outgoing> {
        let (folder, tests) = self.find(subject)?;
        let runs = &folder.snapshot.facts.runs;
        let what = match tests[..] {
            [only] => quoted(runs.key(only).test_id().trim()),
            _ => count(tests.len(), "test"),
        };
        let question = format!("Forget all past runs of {what}? This cannot be undone.");
        let (scanning, names) = (folder.scanning.clone(), runs.all_names(tests.into_iter()));
        Some(Outgoing::Confirm {
            question: self.features.questions.then_some((question, "Forget")),
            then: Box::new(move || scanning.ask(ScanRequest::Forget(names))),
        })
    }
}

fn reminder(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    format!("{name} has changed. Save it, or CI and the commands will not see the change.")
}
