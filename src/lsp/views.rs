//! What the protocol lacks for the clients' lists and pages. `docs/protocol.md` describes it.

use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tower_lsp::lsp_types::notification::Notification;

use super::commands::Subject;
use super::documents::Documents;
use super::folder::Folder;
use super::requests::RequestContext;
use crate::findings::{QuarantinedTest, TroublesomeTest};
use crate::html;

pub const OVERVIEW: &str = "flakesight/overview";
pub const EVIDENCE: &str = "flakesight/evidence";

/// The client's own command, which opens a location.
const REVEAL: &str = "flakesight.reveal";

/// The answers to the two requests may have changed.
pub enum DidChange {}

impl Notification for DidChange {
    type Params = Value;
    const METHOD: &'static str = "flakesight/didChange";
}

#[derive(Deserialize)]
pub struct EvidenceParams {
    subject: Subject,
    format: PageFormat,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum PageFormat {
    Markdown,
    Html,
}

impl RequestContext<'_> {
    pub fn overview(&mut self) -> Value {
        let folders = self.folders.iter_mut().map(|folder| overview(folder, self.documents));
        json!({"folders": folders.collect::<Vec<Value>>()})
    }

    pub fn evidence(&mut self, params: &EvidenceParams) -> Option<Value> {
        let (folder, tests) = params.subject.find(self.folders)?;
        let page = folder.snapshot().full_evidence(&tests, Timestamp::now())?;
        let content = match params.format {
            PageFormat::Markdown => page.to_markdown(),
            PageFormat::Html => html::evidence_page(&page, &|to| {
                let to = folder.locate(to, self.documents).filter(|_| self.features.command_links);
                to.map(|to| command_link(REVEAL, &to))
            }),
        };
        Some(json!({"title": page.title, "content": content}))
    }
}

fn overview(folder: &mut Folder, documents: &Documents) -> Value {
    let snapshot = folder.snapshot();
    let troublesome = snapshot.troublesome();
    let quarantined = snapshot.quarantined();
    let describe = |test: TroublesomeTest| {
        json!({
            "subject": Subject::new(folder, &[test.identity]), "name": test.name,
            "code": test.code.as_str(), "heading": test.heading,
            "failed": test.rate.failed, "runs": test.rate.runs,
            "summary": test.summary, "details": test.details,
            "location": folder.locate(&test.location, documents),
        })
    };
    let troublesome: Vec<Value> = troublesome.into_iter().map(describe).collect();
    let describe = |test: QuarantinedTest| {
        json!({
            "subject": Subject::new(folder, test.identity.as_slice()), "name": test.name,
            "needsAttention": test.needs_attention,
            "summary": test.summary, "details": test.details,
            "entry": folder.locate(&test.entry, documents),
            "location": test.definition.and_then(|at| folder.locate(&at, documents)),
        })
    };
    let quarantined: Vec<Value> = quarantined.into_iter().map(describe).collect();
    json!({
        "uri": folder.uri(), "isRead": folder.shown.derived.is_read,
        "runs": snapshot.facts.runs.count(), "tests": snapshot.facts.runs.tests().len(),
        "refusedReports": snapshot.refused_reports().count(),
        "troublesome": troublesome, "quarantined": quarantined,
    })
}

/// An address that runs a command in VS Code.
pub fn command_link(command: &str, argument: &impl Serialize) -> String {
    // VS Code decodes it twice, so the JSON itself must have no percent sign.
    let arguments = json!([argument]).to_string().replace('%', "\\u0025");
    format!("command:{command}?{}", utf8_percent_encode(&arguments, NON_ALPHANUMERIC))
}
