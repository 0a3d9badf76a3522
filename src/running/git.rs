//! Asks the user's own git about the checkout.

use std::process::{Command, Stdio};

use crate::disk::{self, Root};
use crate::model::safe;
use crate::workspace::CodeState;

/// Runs git and gives its output. If git fails, the error is its own message.
pub fn git(root: &Root, arguments: &[&str]) -> Result<String, String> {
    let mut command = Command::new("git");
    let output = command.args(arguments).current_dir(root.path()).stdin(Stdio::null()).output();
    let output = output.map_err(|error| format!("git cannot be started: {error}"))?;
    match output.status.success() {
        true => Ok(disk::decode_text(&output.stdout)),
        false => Err(safe::line(disk::decode_text(&output.stderr).trim())),
    }
}

/// Whether the workspace has exactly the code of the commit that is checked out. It writes nothing.
pub fn is_clean(root: &Root, code: &CodeState) -> bool {
    let ask = |arguments: &[&str]| {
        git(root, &[&["--no-optional-locks", "-c", "core.fsmonitor=false"], arguments].concat())
    };
    let has_new_code = |names: String| names.split('\0').any(|name| code.has_code_at(name));
    ask(&["status", "--porcelain", "--untracked-files=no"]).is_ok_and(|changes| changes.is_empty())
        && ask(&["ls-files", "--others", "--exclude-standard", "-z"])
            .is_ok_and(|it| !has_new_code(it))
}
