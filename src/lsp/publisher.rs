//! Publishes a file's diagnostics only when they have changed.

use std::path::PathBuf;

use foldhash::HashMap;
use tower_lsp::lsp_types::{Diagnostic, Url};

use super::outbox::{Outbox, Outgoing};

/// A file's diagnostics, of which there is at least one, and its URI.
pub type Diagnostics = (Url, Vec<Diagnostic>);

#[derive(Default)]
pub struct Publisher {
    published: HashMap<PathBuf, Diagnostics>,
}

impl Publisher {
    /// Those that have diagnostics.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.published.keys().cloned()
    }

    /// Says whether they had changed.
    pub fn publish(&mut self, file: PathBuf, now: Option<Diagnostics>, outbox: &Outbox) -> bool {
        if self.published.get(&file) == now.as_ref() {
            return false;
        }
        // The client may have shown that it spells the file's URI otherwise.
        if let Some((uri, _)) = self.published.remove(&file)
            && now.as_ref().is_none_or(|(new, _)| *new != uri)
        {
            outbox.send(Outgoing::Diagnostics(uri, Vec::new()));
        }
        if let Some((uri, diagnostics)) = now {
            outbox.send(Outgoing::Diagnostics(uri.clone(), diagnostics.clone()));
            self.published.insert(file, (uri, diagnostics));
        }
        true
    }
}
