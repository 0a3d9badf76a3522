//! What the protocol lacks for the clients' lists and pages. `docs/protocol.md` describes it.

use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::commands::Subject;
use super::context::{FolderView, RequestContext};
use crate::findings::{QuarantinedTest, TroublesomeTest};
use crate::html;
use crate::locate::Location;

pub const OVERVIEW: &str = "flakesight/overview";
pub const EVIDENCE: &str = "flakesight/evidence";

/// The client's own command, which opens a location.
const REVEAL: &str = "flakesight.reveal";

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

impl RequestContext {
    pub fn overview(&self) -> Value {
        let folders = self.folders.iter().map(|folder| self.overview_of(folder));
        json!({"folders": folders.collect::<Vec<Value>>()})
    }

    pub fn evidence(&self, params: &EvidenceParams) -> Option<Value> {
        let (folder, tests) = self.find(&params.subject)?;
        let page = folder.snapshot.full_evidence(&tests, Timestamp::now())?;
        let content = match params.format {
            PageFormat::Markdown => page.to_markdown(),
            PageFormat::Html => html::evidence_page(&page, &|to| self.link_to(folder, to)),
        };
        Some(json!({"title": page.title, "content": content}))
    }

    /// An address that opens a place, if the client follows such links.
    pub(super) fn link_to(&self, folder: &FolderView, to: &Location) -> Option<String> {
        let to = self.locate(folder, to).filter(|_| self.features.command_links)?;
        Some(command_link(REVEAL, &to))
    }

    fn overview_of(&self, folder: &FolderView) -> Value {
        let snapshot = &folder.snapshot;
        let troublesome = snapshot.troublesome();
        let quarantined = snapshot.quarantined();
        let describe = |test: TroublesomeTest| {
            json!({
                "subject": folder.subject(&[test.id]), "name": test.name,
                "code": test.code.as_str(), "heading": test.heading,
                "failed": test.rate.failed, "runs": test.rate.runs,
                "summary": test.summary, "details": test.details,
                "location": self.locate(folder, &test.location),
            })
        };
        let troublesome: Vec<Value> = troublesome.into_iter().map(describe).collect();
        let describe = |test: QuarantinedTest| {
            json!({
                "subject": folder.subject(test.id.as_slice()), "name": test.name,
                "needsAttention": test.needs_attention,
                "summary": test.summary, "details": test.details,
                "entry": self.locate(folder, &test.entry),
                "location": test.definition.and_then(|at| self.locate(folder, &at)),
            })
        };
        let quarantined: Vec<Value> = quarantined.into_iter().map(describe).collect();
        json!({
        "uri": folder.paths.uri(), "isRead": folder.is_read,
        "runs": snapshot.facts.runs.count(), "tests": snapshot.facts.runs.test_count(),
        "refusedReports": snapshot.refused_reports().len(),
        "troublesome": troublesome, "quarantined": quarantined, })
    }
}

/// An address that runs a command in VS Code.
pub fn command_link(command: &str, argument: &impl Serialize) -> String {
    // VS Code decodes it twice, so the JSON itself must have no percent sign.
    let arguments = json!([argument]).to_string().replace('%', "\\u0025");
    format!("command:{command}?{}", utf8_percent_encode(&arguments, NON_ALPHANUMERIC))
}
