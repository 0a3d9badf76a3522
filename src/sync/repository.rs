//! What `sync` needs to know about the user's repository, which it only reads.

use std::path::PathBuf;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use crate::disk::Root;
use crate::model::{pattern, safe};
use crate::running::git;

const HISTORY_REF: &str = "refs/flakesight/history";

/// The characters to percent-encode. All others are safe in the name of a ref or a file.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

pub struct UserRepository {
    /// The top of the working tree, from which git reads a remote's relative path.
    pub top: PathBuf,
    pub remote: String,
    /// The ref on the remote that holds this workspace's history.
    pub history_ref: String,
    /// Where our copy of that ref is kept. It is inside `.git`, where no clone can have put anything.
    pub mirror: PathBuf,
    pub object_format: String,
    /// The repository's own settings that say where the remote is and how to reach it.
    pub settings: Vec<(String, String)>,
}

impl UserRepository {
    /// The error says what is missing, and what to do.
    pub fn around(root: &Root, remote: &str) -> Result<Self, String> {
        let questions =
            ["--show-toplevel", "--git-common-dir", "--show-object-format", "--show-prefix"];
        let answers =
            git(root, &[&["rev-parse", "--path-format=absolute"], &questions[..]].concat())
                .map_err(|why| format!("sync needs a git repository with a remote: {why}"))?;
        let [top, common, object_format, folder] = Vec::from_iter(answers.lines())[..] else {
            return Err("sync needs git 2.31 or later".to_owned());
        };
        if remote.starts_with('-') || git(root, &["remote", "get-url", "--", remote]).is_err() {
            return Err(format!(
                "this repository has no remote {}; add it with `git remote add`, or name another with --remote",
                safe::quoted(remote)
            ));
        }

        // A workspace below the top has tests of its own, and so a ref of its own.
        let ending = match folder.trim_end_matches('/') {
            "" => String::new(),
            folder => format!("-{}", utf8_percent_encode(folder, ESCAPED)),
        };
        let name = format!("{}@history{ending}", utf8_percent_encode(remote, ESCAPED));
        Ok(Self {
            top: top.into(),
            remote: remote.to_owned(),
            history_ref: format!("{HISTORY_REF}{ending}"),
            mirror: [common, "flakesight", &name].iter().collect(),
            object_format: object_format.to_owned(),
            settings: transport_settings(&git(root, &["config", "--list", "--show-scope", "-z"])?),
        })
    }
}

/// Picks the settings for reaching a remote out of `git config --list --show-scope -z`. The user's
/// and the system's settings are left out, since they apply in the mirror anyway.
fn transport_settings(listing: &str) -> Vec<(String, String)> {
    pattern!(
        TRANSPORT = r"^(?:(?:url|http|credential|protocol|ssh)\.|core\.(?:sshcommand|askpass|gitproxy)$|remote\..*\.(?:url|pushurl|proxy|proxyauthmethod|uploadpack|receivepack|vcs)$)"
    );
    let parts = Vec::from_iter(listing.split('\0'));
    let own = parts.as_chunks().0.iter().filter(|[scope, _]| ["local", "worktree"].contains(scope));
    let settings = own.map(|[_, setting]| setting.split_once('\n').unwrap_or((setting, "true")));
    let wanted = settings.filter(|(name, _)| TRANSPORT.is_match(name));
    wanted.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
}
