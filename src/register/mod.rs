//! The quarantine register: what it says, what is wrong with it, and which entries hold.

mod cover;
mod cursor;
mod edit;
mod export;
mod fields;
pub mod gate;
mod json;
mod matching;
mod owners;
mod public_report;
mod read;
mod standing;
mod style;
mod validate;

#[cfg(test)]
mod tests;

use std::sync::Arc;

use jiff::civil::Date;

pub use cover::NotExcused;
pub use cursor::Cursor;
pub use export::Outcomes;
pub use matching::start_of;
pub use owners::{CODEOWNERS_FILES, Codeowners, MAX_CODEOWNERS_BYTES, Owners};
pub use standing::{Standing, State};
pub use style::{Draft, Recovery};
pub use validate::{Conclusion, Validation};

use crate::model::{Code, Edit, LineIndex, Problem, Range};

/// The size limit of the live register, which is larger than a snapshot's. A reader need not read
/// more than one byte beyond it.
pub const MAX_BYTES: usize = 8 * 1024 * 1024;

/// One bad entry does not hide the others, so a register is always its entries and its problems.
#[derive(Debug, Default)]
pub struct Register {
    /// The file's text, or `None` if the file was refused.
    text: Option<Arc<str>>,
    pub is_snapshot: bool,
    /// A snapshot's date. The live form has none.
    pub as_of: Option<Date>,
    /// The entries that have a suite and a test id, even if they have other problems.
    pub entries: Vec<Entry>,
    /// The problems that the text alone shows. [`Register::problems_of`] adds those that depend on
    /// the date or on a streak.
    pub problems: Vec<Problem>,
    /// For each unknown field name, its range and the field that was probably meant.
    pub misspelled: Vec<Field<String>>,
}

#[derive(Debug)]
pub struct Entry {
    /// Its index in `quarantines`.
    pub index: usize,
    pub range: Range,
    pub suite: Field<String>,
    pub test_id: Field<String>,
    /// Whether it is also for every test that has this id and parameters.
    pub is_family: bool,
    pub owner: Option<String>,
    pub evidence_id: Option<String>,
    pub expires_on: Option<Field<Date>>,
    pub required_passes: Option<Field<usize>>,
    pub reason: Option<String>,
    pub since: Option<Date>,
    /// If given, the entry excuses only there.
    pub variants: Option<Vec<String>>,
    /// If given, the entry excuses only these failures.
    pub signatures: Option<Vec<String>>,
    /// The streak that a snapshot gives for the test.
    pub recorded_passes: Option<usize>,
    /// Whether it has no problem of its own. An entry that has one excuses nothing.
    pub is_sound: bool,
}

#[derive(Clone, Debug)]
pub struct Field<T> {
    pub value: T,
    pub range: Range,
}

impl Register {
    pub fn from_text(text: &str) -> Self {
        if text.len() > MAX_BYTES {
            return Self::too_large();
        }
        read::read(text)
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        match str::from_utf8(bytes) {
            Ok(text) => Self::from_text(text),
            Err(_) if bytes.len() > MAX_BYTES => Self::too_large(),
            Err(error) => {
                let valid = String::from_utf8_lossy(&bytes[..error.valid_up_to()]);
                let valid = valid.trim_start_matches('\u{feff}');
                let range = Range::at(LineIndex::new(valid).position(valid.len()), 1);
                let message = "the file is not UTF-8 from here on; save it as UTF-8".to_owned();
                let problems = vec![Problem { code: Code::InputNotUtf8, range, message }];
                Self { problems, ..Self::default() }
            }
        }
    }

    /// A register of which nothing could be read.
    pub fn refused(code: Code, message: String) -> Self {
        Self {
            problems: vec![Problem { code, range: Range::default(), message }],
            ..Self::default()
        }
    }

    /// A register that must exist and does not. An entry can be added to it.
    pub fn missing(message: String) -> Self {
        Self { text: Some(Arc::default()), ..Self::refused(Code::InputUnreadable, message) }
    }

    /// The text that positions and edits refer to, which has no byte order mark.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref().map(|whole| whole.strip_prefix('\u{feff}').unwrap_or(whole))
    }

    /// The whole text of the file after `edit`, including any byte order mark.
    pub fn after(&self, edit: &Edit) -> String {
        let (whole, text) = (self.text.as_deref().unwrap_or(""), self.text().unwrap_or(""));
        whole[..whole.len() - text.len()].to_owned() + &edit.applied_to(text)
    }

    /// The entry with the same suite and test id as one from an earlier reading of the file.
    pub fn entry_like(&self, earlier: &Entry) -> Result<&Entry, &'static str> {
        let found = self.entries.iter().find(|entry| entry.pair() == earlier.pair());
        found.ok_or("the entry has just been removed")
    }

    /// The largest `requiredPasses` that its form allows.
    pub fn most_passes(&self) -> usize {
        if self.is_snapshot { read::SNAPSHOT.passes } else { read::LIVE.passes }
    }

    fn too_large() -> Self {
        let message = format!("the file is larger than the limit of {MAX_BYTES} bytes");
        Self::refused(Code::LimitExceeded, message)
    }
}

impl Entry {
    pub fn pair(&self) -> (&str, &str) {
        (&self.suite.value, &self.test_id.value)
    }

    /// Its `requiredPasses`. If that is missing or invalid, no number of passes is enough.
    pub fn passes_to_recover(&self) -> usize {
        self.required_passes.as_ref().map_or(usize::MAX, |field| field.value)
    }
}
