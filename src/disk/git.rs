//! Reads a few of git's own files. Git is never run, and a named pipe in their place is never opened.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;

use super::Stamp;
use super::root::Root;

const MAX_REFS_BYTES: u64 = 64 * 1024 * 1024;

pub struct Repository {
    /// The top of its working tree.
    pub top: Root,
    /// A linked work tree has a `HEAD` of its own, and shares all else.
    own: PathBuf,
    pub common: PathBuf,
}

#[derive(Clone, Default)]
pub struct CheckedOut {
    pub branch: Option<Arc<str>>,
    pub commit: Option<Arc<str>>,
    /// When either last changed.
    pub since: Timestamp,
}

impl Repository {
    /// Without a `.git` in or above `root`, it stands for one that has no files.
    pub fn around(root: &Root) -> Self {
        let top = root.path().ancestors().find(|folder| folder.join(".git").exists());
        let top = top.and_then(|top| Root::open(top).ok()).unwrap_or_else(|| root.clone());
        // In a linked work tree or a submodule, `.git` is a file that leads to the folder.
        let named = read(top.join(".git"))
            .and_then(|(text, _)| Some(top.join(text.strip_prefix("gitdir:")?.trim())));
        let own = named.unwrap_or_else(|| top.join(".git"));
        let common = read(own.join("commondir")).map_or(own.clone(), |(to, _)| own.join(to.trim()));
        Self { top, own, common }
    }

    /// Whether git is changing the working tree.
    pub fn is_busy(&self) -> bool {
        self.own.join("index.lock").exists()
    }

    /// A repository that keeps its references in a reftable names `.invalid` here, and so tells none.
    pub fn branch(&self) -> Option<Arc<str>> {
        let (head, _) = read(self.own.join("HEAD"))?;
        let name = head.trim().strip_prefix("ref: refs/heads/")?;
        (!name.starts_with(['.', '/']) && !name.contains("..")).then(|| name.into())
    }

    pub fn checked_out(&self) -> CheckedOut {
        let Some((head, switched)) = read(self.own.join("HEAD")) else {
            return CheckedOut::default();
        };
        let branch = self.branch();
        let packed = |name: &str| {
            let (all, changed) = read(self.common.join("packed-refs"))?;
            let end = format!(" refs/heads/{name}");
            Some((all.lines().find_map(|line| line.strip_suffix(&end))?.to_owned(), changed))
        };
        let tip = |name| read(self.common.join("refs/heads").join(name)).or_else(|| packed(name));
        let (commit, moved) = branch.as_deref().and_then(tip).unwrap_or((head.clone(), switched));
        let is_id =
            |id: &&str| [40, 64].contains(&id.len()) && id.bytes().all(|it| it.is_ascii_hexdigit());
        let commit = Some(commit.trim()).filter(is_id).map(Arc::from);
        CheckedOut { branch, commit, since: switched.max(moved) }
    }
}

/// With the file's time.
fn read(path: PathBuf) -> Option<(String, Timestamp)> {
    let text = String::from_utf8(super::read_up_to(&path, MAX_REFS_BYTES).ok()?).ok()?;
    Some((text, Stamp::of(&path.metadata().ok()?).modified))
}
