//! An open file. It is parsed only when a snapshot needs it, so a burst of edits is parsed once.

use std::sync::{Arc, OnceLock};

use crate::locate::File;
use crate::model::FilePath;
use crate::register::Register;
use crate::source::{Language, Outline, outline};

pub struct Document {
    current: Version,
    /// The latest earlier text that is known to have no syntax error, or else the first.
    sound: Option<Version>,
    /// Whether it was not on disk when it was opened, so that no scan can vouch for it.
    pub is_new: bool,
    definitions: OnceLock<Arc<File>>,
    register: OnceLock<Arc<Register>>,
}

struct Version {
    text: Arc<str>,
    outline: OnceLock<Arc<Outline>>,
}

impl Document {
    pub fn new(text: Arc<str>, is_new: bool) -> Self {
        let current = Version { text, outline: OnceLock::new() };
        Self {
            current,
            sound: None,
            is_new,
            definitions: OnceLock::new(),
            register: OnceLock::new(),
        }
    }

    pub fn edited(self, text: Arc<str>) -> Self {
        let was_sound = self.current.outline.get().is_some_and(|outline| !outline.has_errors);
        let sound = self.sound.filter(|_| !was_sound).or(Some(self.current));
        Self { sound, ..Self::new(text, self.is_new) }
    }

    pub fn text(&self) -> &str {
        &self.current.text
    }

    pub fn file(&self, path: &FilePath) -> Arc<File> {
        let file = self.definitions.get_or_init(|| {
            let text = self.current.text.clone();
            let file = File::new(path.clone(), move || text.clone());
            Arc::new(match Language::of(path) {
                Some(language) => file.with_outline(self.outline(language)),
                None => file,
            })
        });
        file.clone()
    }

    fn outline(&self, language: Language) -> Arc<Outline> {
        let parsed = self.current.outline(language);
        let sound = (self.sound.as_ref())
            .filter(|sound| parsed.has_errors && !sound.outline(language).has_errors);
        let moved = sound.and_then(|sound| sound.outline(language).moved(&sound.text, self.text()));
        moved.map_or_else(|| parsed.clone(), Arc::new)
    }

    pub fn register(&self) -> Arc<Register> {
        self.register.get_or_init(|| Arc::new(Register::from_text(self.text()))).clone()
    }
}

impl Version {
    fn outline(&self, language: Language) -> &Arc<Outline> {
        self.outline.get_or_init(|| Arc::new(outline(language, &self.text)))
    }
}
