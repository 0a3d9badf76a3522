//! An open file. It is parsed only when its definitions are needed, so a burst of edits is parsed once.

use std::sync::{Arc, OnceLock};

use super::parsing::timed_outline;
use crate::locate::File;
use crate::model::FilePath;
use crate::register::Register;
use crate::source::{Language, Outline};

pub struct Document {
    current: Arc<Version>,
    /// The latest earlier version that is known to have no syntax error, or else the first version.
    /// It stands in while the current one does not parse.
    last_valid: Option<Arc<Version>>,
    /// Whether the file was not on disk when it was opened. No scan can then have decided whether
    /// it belongs to the project.
    pub is_new: bool,
    /// The scanned source that had the same text when the file was opened. Until that changes on
    /// disk, its outline is used and the text is not parsed again.
    pub same_as: Option<Arc<File>>,
    definitions: OnceLock<Arc<File>>,
    register: OnceLock<Arc<Register>>,
}

struct Version {
    text: Arc<str>,
    outline: OnceLock<Arc<Outline>>,
}

impl Document {
    pub fn new(text: Arc<str>, is_new: bool) -> Self {
        let current = Arc::new(Version { text, outline: OnceLock::new() });
        Self {
            current,
            last_valid: None,
            is_new,
            same_as: None,
            definitions: OnceLock::new(),
            register: OnceLock::new(),
        }
    }

    pub fn edited(&self, text: Arc<str>) -> Self {
        let was_valid = self.current.outline.get().is_some_and(|outline| !outline.has_errors);
        let last_valid =
            self.last_valid.clone().filter(|_| !was_valid).or(Some(self.current.clone()));
        Self { last_valid, ..Self::new(text, self.is_new) }
    }

    pub fn text(&self) -> &Arc<str> {
        &self.current.text
    }

    pub fn file(&self, path: &FilePath) -> Arc<File> {
        let file = self.definitions.get_or_init(|| {
            let text = self.current.text.clone();
            let (current, last_valid) = (self.current.clone(), self.last_valid.clone());
            let parse = move |language| current.best_outline(language, last_valid.as_deref());
            Arc::new(File::new(path.clone(), move || text.clone(), parse))
        });
        file.clone()
    }

    pub fn register(&self) -> Arc<Register> {
        self.register.get_or_init(|| Arc::new(Register::from_text(self.text()))).clone()
    }
}

impl Version {
    fn outline(&self, language: Language) -> &Arc<Outline> {
        self.outline.get_or_init(|| timed_outline(language, &self.text))
    }

    /// Returns this version's outline. If it has a syntax error, the outline of the `last_valid` version
    /// is used instead, with its positions shifted to fit.
    fn best_outline(&self, language: Language, last_valid: Option<&Self>) -> Arc<Outline> {
        let parsed = self.outline(language);
        let last_valid = last_valid
            .filter(|last_valid| parsed.has_errors && !last_valid.outline(language).has_errors);
        let moved = last_valid.and_then(|last_valid| {
            last_valid.outline(language).moved(&last_valid.text, &self.text)
        });
        moved.map_or_else(|| parsed.clone(), Arc::new)
    }
}
