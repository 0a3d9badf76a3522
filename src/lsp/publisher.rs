//! Publishes a file's diagnostics only when they have changed.

use std::collections::BTreeMap;

use tower_lsp::lsp_types::{Diagnostic, Url};

use super::outbox::{Outbox, Outgoing};

pub type Diagnostics = BTreeMap<Url, Vec<Diagnostic>>;

#[derive(Default)]
pub struct Publisher {
    published: Diagnostics,
}

impl Publisher {
    /// Says whether any had.
    pub fn publish(&mut self, current: Diagnostics, outbox: &Outbox) -> bool {
        // Clearing comes first: an old and a new URI may be two spellings of one file.
        for uri in self.published.keys().filter(|uri| !current.contains_key(uri)) {
            outbox.send(Outgoing::Diagnostics(uri.clone(), Vec::new()));
        }
        for (uri, diagnostics) in
            current.iter().filter(|&(uri, now)| self.published.get(uri) != Some(now))
        {
            outbox.send(Outgoing::Diagnostics(uri.clone(), diagnostics.clone()));
        }
        std::mem::replace(&mut self.published, current) != self.published
    }
}
