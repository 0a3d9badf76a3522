//! Annotations for GitHub Actions.

use super::paths::Paths;
use crate::locate::Location;
use crate::model::{Severity, safe};

/// A workflow command, with its escapes. `title` is ours.
pub fn annotation(
    paths: &Paths,
    at: Option<&Location>,
    severity: Severity,
    title: &str,
    message: &str,
) -> String {
    let level = match severity {
        Severity::Error | Severity::Warning => severity.as_str(),
        Severity::Information | Severity::Hint => "notice",
    };
    let place = at.map(|Location { path, range }| {
        let path =
            paths.shown_path(path).replace('%', "%25").replace(':', "%3A").replace(',', "%2C");
        let [line, column] = [range.start.line_number(), range.start.column_number()];
        format!("file={path},line={line},col={column},")
    });
    let message = safe::line(message).replace('%', "%25");
    format!("::{level} {}title=flakesight {title}::{message}\n", place.unwrap_or_default())
}
