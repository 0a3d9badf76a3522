//! The commands that actions and lenses name, and their arguments.

use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};
use serde_json::json;
use tempfile::TempPath;
use tower_lsp::lsp_types::{Command, Url};

use crate::history::TestName;

/// With a URI, a range and an action's title: makes that action's edit.
pub const APPLY: &str = "flakesight.apply";
/// With a URI: says that the file must be saved. A client that saves it may take this over.
pub const REMIND_TO_SAVE: &str = "flakesight.remindToSave";
/// With a URI and a position: shows the hover as a message.
pub const SHOW_EVIDENCE: &str = "flakesight.showEvidence";
/// With a [`Subject`]: opens the full evidence. A client that shows pages may take this over.
pub const OPEN_EVIDENCE: &str = "flakesight.openEvidence";
/// With a [`Subject`]: forgets the evidence, once the user has agreed.
pub const FORGET: &str = "flakesight.forget";
/// With a location: asks the editor to show it.
pub const GO_TO: &str = "flakesight.goTo";
/// With a subject and a task: shows the command line to copy. A client with a terminal may take this over.
pub const START: &str = "flakesight.start";

pub const COMMANDS: [&str; 7] =
    [APPLY, REMIND_TO_SAVE, SHOW_EVIDENCE, OPEN_EVIDENCE, FORGET, GO_TO, START];

/// The temporary files that hold full evidence.
#[derive(Clone, Default)]
pub struct Pages(Arc<Mutex<Vec<TempPath>>>);

impl Pages {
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

/// Some tests of one workspace folder, named so that a later request finds them again.
#[derive(Serialize, Deserialize)]
pub struct Subject {
    pub folder: Url,
    #[serde(default)]
    pub tests: Vec<TestName>,
}

impl Subject {
    pub fn command(&self, title: String, name: &str) -> Command {
        Command::new(title, name.to_owned(), Some(vec![json!(self)]))
    }
}
