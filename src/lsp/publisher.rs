//! Publishes a file's diagnostics only when they have changed.

use std::path::PathBuf;

use foldhash::HashMap;
use tower_lsp::lsp_types::{Diagnostic, Url};

use super::outbox::{Outbox, Outgoing};

/// A file's URI and its diagnostics, of which there is at least one.
pub type Diagnostics = (Url, Vec<Diagnostic>);

#[derive(Default)]
pub struct Publisher {
    published: HashMap<PathBuf, Diagnostics>,
}

impl Publisher {
    /// The files that have published diagnostics.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.published.keys().cloned()
    }

    /// Sends a file's diagnostics if they have changed, and returns whether they had. `None` clears
    /// them.
    pub fn publish(&mut self, file: PathBuf, now: Option<Diagnostics>, outbox: &Outbox) -> bool {
        if self.published.get(&file) == now.as_ref() {
            return false;
        }
        // If the client has turned out to spell the URI differently, the diagnostics under the old
        // spelling are cleared too.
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
