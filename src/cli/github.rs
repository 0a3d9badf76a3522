//! Annotations and the job's summary for GitHub Actions.

use std::fs::File;
use std::io::Write;

use super::output::print_status;
use super::paths::Paths;
use crate::locate::Location;
use crate::model::{Severity, safe};

/// Returns the workflow command that makes an annotation. The path and `message` are escaped.
/// `title` is not, so it must not hold a user's text.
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
        let path = escaped(&paths.path_in_repository(path)).replace(':', "%3A").replace(',', "%2C");
        let [line, column] = [range.start.line_number(), range.start.column_number()];
        format!("file={path},line={line},col={column},")
    });
    let message = escaped(message);
    format!("::{level} {}title=flakesight {title}::{message}\n", place.unwrap_or_default())
}

/// Appends to the job's summary, if this is a GitHub Actions job. Failing to write it is only a
/// warning, and does not change the exit code.
pub fn add_to_job_summary(markdown: impl FnOnce() -> String) {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|it| !it.is_empty()) else {
        return;
    };
    // Earlier commands of the step may have written there too.
    let file = File::options().append(true).create(true).open(&path);
    if let Err(error) = file.and_then(|mut file| write!(file, "\n{}", markdown())) {
        print_status(
            "warning",
            &format!("{}: the job's summary cannot be written: {error}", path.display()),
        );
    }
}

/// Escapes an annotation's text. GitHub copies that text into the log, where a workflow command
/// inside it would be obeyed.
fn escaped(text: &str) -> String {
    safe::log(&safe::line(text)).replace('%', "%25")
}
