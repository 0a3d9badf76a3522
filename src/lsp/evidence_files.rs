//! Temporary Markdown files with a test's full evidence, for a client that cannot show our pages.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use tempfile::TempPath;

/// The files that have been written. The server deletes them when it exits.
#[derive(Clone, Default)]
pub struct EvidenceFiles(Arc<Mutex<Vec<TempPath>>>);

impl EvidenceFiles {
    pub fn write(&self, markdown: &str) -> io::Result<PathBuf> {
        let mut file = tempfile::Builder::new().prefix("flakesight-").suffix(".md").tempfile()?;
        file.write_all(markdown.as_bytes())?;
        let mut all = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(all.push_mut(file.into_temp_path()).to_path_buf())
    }

    pub fn delete(&self) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).clear();
    }
}
