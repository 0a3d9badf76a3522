//! Our own requests, for the lists and pages that LSP has no request for. `docs/reference/protocol.md`
//! describes them.

use jiff::Timestamp;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tower_lsp::lsp_types::Url;

use super::commands::Subject;
use super::context::{FolderView, RequestContext};
use crate::findings::{QuarantinedTest, TroublesomeTest};
use crate::history::RunFilter;
use crate::html;
use crate::locate::Location;
use crate::model::Code;
use crate::workspace::{has_remote, read_owners};

pub const OVERVIEW: &str = "flakesight/overview";
pub const EVIDENCE: &str = "flakesight/evidence";
pub const TRIAGE: &str = "flakesight/triage";

/// The client's own command, which opens a location.
const REVEAL: &str = "flakesight.reveal";

#[derive(Deserialize)]
pub struct EvidenceParams {
    subject: Subject,
    format: PageFormat,
}

#[derive(Deserialize)]
pub struct TriageParams {
    folder: Url,
    /// What the client calls the folder.
    name: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum PageFormat {
    Markdown,
    Html,
}

impl RequestContext {
    /// `has_all` adds the broken, flaky and suspect tests that have no finding, or are quarantined.
    pub fn overview(&self, has_all: bool) -> Value {
        let folders = self.folders.iter().map(|folder| self.overview_of(folder, has_all));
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

    pub fn triage(&self, params: &TriageParams) -> Option<Value> {
        let folder = self.folder_at(&params.folder)?;
        let (snapshot, filter) = (&folder.snapshot, &RunFilter::default());
        let triage = snapshot.whole_triage(&read_owners(&folder.paths.root));
        let heading = html::TriageHeading {
            name: &params.name,
            filter,
            today: snapshot.facts.today,
            order: None,
        };
        let content =
            html::triage_page(&triage, &heading, &snapshot.missing_data_warnings(), &|to| {
                self.link_to(folder, to)
            });
        Some(json!({"title": params.name, "content": content}))
    }

    /// Returns a link that opens a location, if the client supports command links.
    pub(super) fn link_to(&self, folder: &FolderView, to: &Location) -> Option<String> {
        let to = self.locate(folder, to).filter(|_| self.features.command_links)?;
        Some(command_link(REVEAL, &to))
    }

    fn overview_of(&self, folder: &FolderView, has_all: bool) -> Value {
        let snapshot = &folder.snapshot;
        let mut troublesome = snapshot.troublesome();
        troublesome
            .retain(|test| has_all || test.code.is_some_and(|code| code != Code::Quarantined));
        let locate = |at: Option<Location>| self.locate(folder, &at?);
        let quarantined = snapshot.quarantined();
        let describe = |test: TroublesomeTest| {
            json!({
                "subject": folder.subject(&[test.id]), "name": test.name,
                "code": test.code.map(Code::as_str), "heading": test.heading,
                "verdict": test.state, "isQuarantined": test.is_quarantined,
                "failed": test.rate.failed, "runs": test.rate.runs,
                "summary": test.summary, "details": test.details,
                "location": locate(test.location), "cause": test.cause, "tasks": test.tasks,
                "polluter": test.polluter.map(|(name, at)| json!({"name": name, "location": locate(at)})),
            })
        };
        let troublesome: Vec<Value> = troublesome.into_iter().map(describe).collect();
        let describe = |test: QuarantinedTest| {
            json!({
                "subject": folder.subject(test.id.as_slice()), "name": test.name,
                "needsAttention": test.needs_attention,
                "summary": test.summary, "details": test.details,
                "entry": self.locate(folder, &test.entry),
                "location": locate(test.definition),
            })
        };
        let quarantined: Vec<Value> = quarantined.into_iter().map(describe).collect();
        let opened = Vec::from_iter(folder.paths.opened.iter().flat_map(Url::from_file_path));
        json!({
            "uri": folder.paths.uri(), "openedAs": opened, "settings": *folder.settings,
            "isRead": folder.is_read, "hasRemote": has_remote(&folder.paths.root),
            "runs": snapshot.facts.runs.count(), "tests": snapshot.facts.runs.test_count(),
            "refusedReports": snapshot.refused_reports().len(),
            "troublesome": troublesome, "quarantined": quarantined,
        })
    }
}

/// Returns a link that runs a command in VS Code.
pub fn command_link(command: &str, argument: &impl Serialize) -> String {
    // VS Code decodes the link twice, so the JSON itself must have no percent sign.
    let arguments = json!([argument]).to_string().replace('%', "\\u0025");
    format!("command:{command}?{}", utf8_percent_encode(&arguments, NON_ALPHANUMERIC))
}
