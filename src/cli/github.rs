//! Annotations and the job's summary for GitHub Actions.

use std::fs::File;
use std::io::Write;

use super::output::tell;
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
        let path = escaped(&paths.path_in_repository(path)).replace(':', "%3A").replace(',', "%2C");
        let [line, column] = [range.start.line_number(), range.start.column_number()];
        format!("file={path},line={line},col={column},")
    });
    let message = escaped(message);
    format!("::{level} {}title=flakesight {title}::{message}\n", place.unwrap_or_default())
}

/// Outside GitHub Actions there is none. A summary that cannot be written decides nothing.
pub fn add_to_job_summary(markdown: impl FnOnce() -> String) {
    let Some(path) = std::env::var_os("GITHUB_STEP_SUMMARY").filter(|it| !it.is_empty()) else {
        return;
    };
    // Earlier commands of the step may have written there too.
    let file = File::options().append(true).create(true).open(&path);
    if let Err(error) = file.and_then(|mut file| write!(file, "\n{}", markdown())) {
        tell(
            "warning",
            &format!("{}: the job's summary cannot be written: {error}", path.display()),
        );
    }
}

/// The runner copies an annotation's text into the log, so it must hold no further command.
fn escaped(text: &str) -> String {
    safe::log(&safe::line(text)).replace('%', "%25")
}
