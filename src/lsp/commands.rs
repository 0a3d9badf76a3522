//! The commands that actions and lenses name, and their arguments.

use serde::{Deserialize, Serialize};
use serde_json::json;
use tower_lsp::lsp_types::{Command, Url};

use crate::history::TestName;

/// Applies a code action's edit. Its arguments are a URI, a range and the action's title.
pub const APPLY: &str = "flakesight.apply";
/// Reminds the user to save the file at a URI. A client may handle this itself, by saving the file.
pub const REMIND_TO_SAVE: &str = "flakesight.remindToSave";
/// Shows the hover for a URI and a position as a message.
pub const SHOW_EVIDENCE: &str = "flakesight.showEvidence";
/// Opens the full evidence for a [`Subject`]. A client that can show pages may handle this itself.
pub const OPEN_EVIDENCE: &str = "flakesight.openEvidence";
/// Forgets the evidence for a [`Subject`], once the user has confirmed it.
pub const FORGET: &str = "flakesight.forget";
/// Asks the editor to show a location.
pub const GO_TO: &str = "flakesight.goTo";
/// Shows the command line for a subject and a task, for the user to copy. A client with a terminal
/// may handle this itself, by starting the task.
pub const START: &str = "flakesight.start";

pub const COMMANDS: [&str; 7] =
    [APPLY, REMIND_TO_SAVE, SHOW_EVIDENCE, OPEN_EVIDENCE, FORGET, GO_TO, START];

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
