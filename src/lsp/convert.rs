//! Converts between the protocol's types and ours.

use std::path::PathBuf;

use tower_lsp::lsp_types as lsp;
use tower_lsp::lsp_types::Url;

use super::capabilities::ClientFeatures;
use crate::disk::real_path;
use crate::findings::{Completion, Finding};
use crate::locate::Location;
use crate::model::{Code, Position, Range, Severity};

const SOURCE: &str = "flakesight";

/// Clients spell one file's URI in several ways, so files are known by their real paths.
pub fn path_of(uri: &Url) -> Option<PathBuf> {
    Some(real_path(&spelled_path(uri)?))
}

pub fn spelled_path(uri: &Url) -> Option<PathBuf> {
    // `to_file_path` would also take `git:/…`, which is another version of the file.
    (uri.scheme() == "file").then(|| uri.to_file_path().ok())?
}

pub fn position(position: lsp::Position) -> Position {
    Position { line: position.line, column: position.character }
}

pub fn from_range(range: lsp::Range) -> Range {
    Range { start: position(range.start), end: position(range.end) }
}

pub fn range(Range { start, end }: Range) -> lsp::Range {
    lsp::Range::new(
        lsp::Position::new(start.line, start.column),
        lsp::Position::new(end.line, end.column),
    )
}

pub fn diagnostic(
    finding: &Finding,
    features: ClientFeatures,
    locate: impl Fn(&Location) -> Option<lsp::Location>,
) -> lsp::Diagnostic {
    let relate = |(location, message): &(Location, String)| {
        Some(lsp::DiagnosticRelatedInformation {
            location: locate(location)?,
            message: message.clone(),
        })
    };
    let (message, related) = match finding.brief.as_ref().filter(|_| features.brief_diagnostics) {
        Some(brief) => (&brief.message, &brief.related),
        None => (&finding.message, &finding.related),
    };
    let has_related = features.related_information && !related.is_empty();
    lsp::Diagnostic {
        range: range(finding.location.range),
        severity: Some(match finding.severity {
            Severity::Error => lsp::DiagnosticSeverity::ERROR,
            Severity::Warning => lsp::DiagnosticSeverity::WARNING,
            Severity::Information => lsp::DiagnosticSeverity::INFORMATION,
            Severity::Hint => lsp::DiagnosticSeverity::HINT,
        }),
        code: Some(lsp::NumberOrString::String(finding.code.as_str().to_owned())),
        source: Some(SOURCE.to_owned()),
        message: message.clone(),
        related_information: has_related.then(|| related.iter().filter_map(relate).collect()),
        ..Default::default()
    }
}

pub fn is_of(diagnostic: &lsp::Diagnostic, code: Code) -> bool {
    diagnostic.source.as_deref() == Some(SOURCE)
        && matches!(&diagnostic.code, Some(lsp::NumberOrString::String(own)) if own == code.as_str())
}

/// Builds an edit of one file. If it has a `version`, the client refuses it once the text has
/// changed. `is_new` says that the file must be created first.
pub fn workspace_edit(
    (uri, version): (&Url, Option<i32>),
    edits: &[(Range, String)],
    is_new: bool,
    features: ClientFeatures,
) -> lsp::WorkspaceEdit {
    let (edits, creates) = (edits.iter().cloned().map(text_edit), is_new && features.create_files);
    if !creates && !features.versioned_edits {
        return lsp::WorkspaceEdit::new([(uri.clone(), edits.collect())].into());
    }
    let options = lsp::CreateFileOptions { overwrite: None, ignore_if_exists: Some(true) };
    let create = lsp::CreateFile { uri: uri.clone(), options: Some(options), annotation_id: None };
    let create =
        creates.then_some(lsp::DocumentChangeOperation::Op(lsp::ResourceOp::Create(create)));
    let fill = lsp::DocumentChangeOperation::Edit(lsp::TextDocumentEdit {
        text_document: lsp::OptionalVersionedTextDocumentIdentifier { uri: uri.clone(), version },
        edits: edits.map(lsp::OneOf::Left).collect(),
    });
    let steps = lsp::DocumentChanges::Operations(create.into_iter().chain([fill]).collect());
    lsp::WorkspaceEdit { document_changes: Some(steps), ..Default::default() }
}

/// The list has only the best matches for what has been typed so far. It is marked as incomplete,
/// so that the client asks again after each keystroke.
pub fn completions(found: Vec<Completion>) -> lsp::CompletionResponse {
    let item = |(rank, completion): (usize, Completion)| lsp::CompletionItem {
        label: completion.label,
        kind: Some(lsp::CompletionItemKind::VALUE),
        detail: completion.detail,
        sort_text: Some(format!("{rank:03}")),
        filter_text: Some(completion.edit.1.clone()),
        text_edit: Some(text_edit(completion.edit).into()),
        additional_text_edits: completion.suite_edit.map(|edit| vec![text_edit(edit)]),
        ..Default::default()
    };
    let items = found.into_iter().enumerate().map(item).collect();
    lsp::CompletionList { is_incomplete: true, items }.into()
}

fn text_edit((over, text): (Range, String)) -> lsp::TextEdit {
    lsp::TextEdit::new(range(over), text)
}
