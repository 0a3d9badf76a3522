//! Between the protocol's types and ours.

use std::path::PathBuf;

use tower_lsp::lsp_types as lsp;
use tower_lsp::lsp_types::Url;

use super::capabilities::Features;
use crate::disk::real_path;
use crate::findings::{Card, Finding};
use crate::locate::Location;
use crate::model::{Position, Range, Severity};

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

pub fn range(Range { start, end }: Range) -> lsp::Range {
    lsp::Range::new(
        lsp::Position::new(start.line, start.column),
        lsp::Position::new(end.line, end.column),
    )
}

pub fn diagnostic(
    finding: &Finding,
    features: Features,
    uri_of: impl Fn(&str) -> Option<Url>,
) -> lsp::Diagnostic {
    let relate = |(location, message): &(Location, String)| {
        let location = lsp::Location::new(uri_of(&location.path)?, range(location.range));
        Some(lsp::DiagnosticRelatedInformation { location, message: message.clone() })
    };
    let has_related = features.related_information && !finding.related.is_empty();
    lsp::Diagnostic {
        range: range(finding.location.range),
        severity: Some(match finding.severity {
            Severity::Error => lsp::DiagnosticSeverity::ERROR,
            Severity::Warning => lsp::DiagnosticSeverity::WARNING,
            Severity::Information => lsp::DiagnosticSeverity::INFORMATION,
            Severity::Hint => lsp::DiagnosticSeverity::HINT,
        }),
        code: Some(lsp::NumberOrString::String(finding.code.as_str().to_owned())),
        source: Some("flakesight".to_owned()),
        message: finding.message.clone(),
        related_information: has_related
            .then(|| finding.related.iter().filter_map(relate).collect()),
        ..Default::default()
    }
}

pub fn hover(card: &Card, over: Range, features: Features) -> lsp::Hover {
    let content = if features.markdown {
        lsp::MarkupContent { kind: lsp::MarkupKind::Markdown, value: card.to_markdown() }
    } else {
        lsp::MarkupContent { kind: lsp::MarkupKind::PlainText, value: card.to_plain() }
    };
    lsp::Hover { contents: lsp::HoverContents::Markup(content), range: Some(range(over)) }
}
