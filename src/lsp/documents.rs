//! The text of the files that are open in the client, and its spelling of their URIs.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;
use tower_lsp::lsp_types::{TextDocumentContentChangeEvent, TextDocumentItem, Url};

use super::convert;
use crate::model::LineIndex;

#[derive(Clone, Default)]
pub struct Documents {
    texts: HashMap<PathBuf, Arc<str>>,
    versions: HashMap<PathBuf, i32>,
    /// Kept after a file is closed, so that its diagnostics do not move between spellings.
    uris: HashMap<PathBuf, Url>,
}

impl Documents {
    pub fn open(&mut self, path: &Path, document: TextDocumentItem) -> Arc<str> {
        self.uris.insert(path.to_owned(), document.uri);
        self.versions.insert(path.to_owned(), document.version);
        self.texts.insert(path.to_owned(), document.text.into());
        self.texts[path].clone()
    }

    /// Applies the client's changes and returns the new text, or `None` if the file is not open.
    pub fn change(
        &mut self,
        path: &Path,
        version: i32,
        changes: Vec<TextDocumentContentChangeEvent>,
    ) -> Option<Arc<str>> {
        let stored = self.texts.get_mut(path)?;
        let mut text = stored.to_string();
        for change in changes {
            let span = change.range.map_or(0..text.len(), |range| {
                let lines = LineIndex::new(&text);
                let [start, end] =
                    [range.start, range.end].map(|at| lines.offset(convert::position(at)));
                start.min(end)..start.max(end)
            });
            text.replace_range(span, &change.text);
        }
        *stored = text.into();
        self.versions.insert(path.to_owned(), version);
        Some(stored.clone())
    }

    pub fn close(&mut self, path: &Path) {
        self.texts.remove(path);
        self.versions.remove(path);
    }

    /// The client's version number for the file, if it is open.
    pub fn version_of(&self, path: &Path) -> Option<i32> {
        self.versions.get(path).copied()
    }

    pub fn all(&self) -> impl Iterator<Item = (&Path, &Arc<str>)> {
        self.texts.iter().map(|(path, text)| (path.as_path(), text))
    }

    pub fn uri_of(&self, path: &Path) -> Option<&Url> {
        self.uris.get(path)
    }
}
