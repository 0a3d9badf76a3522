//! Why a test has no place in the source.

use super::Test;
use crate::locate::{Location, Miss};
use crate::model::safe;
use crate::model::words::shorten;

const DEFINITIONS_NAMED: usize = 3;

impl Test<'_> {
    /// Why the test has no single definition, as a code for programs and a clause for people.
    pub fn why_unlocated(&self) -> Option<(&'static str, String)> {
        let shown = |path: &str| safe::line(&shorten(path, 200));
        Some(match &self.miss {
            None if self.candidates.len() == 1 => return None,
            None => {
                let place =
                    |at: &Location| format!("{}:{}", shown(&at.path), at.range.start.line_number());
                let mut places: Vec<String> =
                    self.candidates.iter().take(DEFINITIONS_NAMED).map(place).collect();
                places.extend((self.candidates.len() > DEFINITIONS_NAMED).then(|| "…".to_owned()));
                (
                    "ambiguous",
                    format!(
                        "it fits {} definitions ({})",
                        self.candidates.len(),
                        places.join(", ")
                    ),
                )
            }
            Some(Miss::NotIn { path, has_errors: true }) => (
                "syntax-error",
                format!("{} has no such test, as far as its syntax could be read", shown(path)),
            ),
            Some(Miss::NotIn { path, .. }) => (
                "not-in-file",
                format!(
                    "{} has no such test, so it was renamed, removed or made at run time",
                    shown(path)
                ),
            ),
            Some(Miss::Unparsed(path, why)) => {
                ("not-parsed", format!("{} was not parsed: {why}", shown(path)))
            }
            Some(Miss::NoSuchFile(path)) => (
                "no-such-file",
                format!("its file, {}, is ignored or not in the workspace", shown(path)),
            ),
            Some(Miss::NoLine(path)) => (
                "no-line",
                format!(
                    "{} is in another language, and the report gives no line that it has",
                    shown(path)
                ),
            ),
            Some(Miss::NoFile) => (
                "not-found",
                "no source file has its module, class or title, and the report names none"
                    .to_owned(),
            ),
        })
    }
}
