//! Reads a few of git's own files. Git is never run.
//!
//! We read the files ourselves and let the `gix` crates parse the bytes, because `gix` would block
//! for ever if a file were a named pipe. The exception is the commit objects that a clue needs:
//! `gix` opens those, since no scan or diagnostic waits for them.

mod commits;
mod config;
mod index;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gix_hash::Kind;
use gix_ref::file::loose::Reference;
use gix_ref::{Category, FullName, Target, packed};
use jiff::Timestamp;

pub use config::GitConfig;
pub use index::TrackedFiles;

use super::root::{Root, real_path};
use super::{Stamp, read_if_there};

const MAX_REFS_BYTES: u64 = 64 * 1024 * 1024;

pub struct Repository {
    /// The top of its working tree.
    pub top: Root,
    /// The git folder with this worktree's `HEAD` and index.
    own: PathBuf,
    /// The git folder with everything else, which linked worktrees share.
    common: PathBuf,
}

#[derive(Clone, Default)]
pub struct CheckedOut {
    pub branch: Option<Arc<str>>,
    pub commit: Option<Arc<str>>,
    /// When the branch or the commit last changed.
    pub since: Timestamp,
}

impl Repository {
    /// The repository that `root` lies in. If there is no `.git` in or above `root`, the result
    /// behaves like an empty repository.
    pub fn around(root: &Root) -> Self {
        let top = root.path().ancestors().find(|folder| folder.join(".git").exists());
        let top = top.and_then(|top| Root::open(top).ok()).unwrap_or_else(|| root.clone());
        let text = |path: PathBuf| String::from_utf8(read(&path)?.0).ok();
        // In a linked worktree or a submodule, `.git` is a file that leads to the folder.
        let named = text(top.join(".git"))
            .and_then(|text| Some(real_path(&top.join(text.strip_prefix("gitdir:")?.trim()))));
        let own = named.unwrap_or_else(|| top.join(".git"));
        let common = text(own.join("commondir")).map(|to| real_path(&own.join(to.trim())));
        Self { top, common: common.unwrap_or_else(|| own.clone()), own }
    }

    pub fn exists(&self) -> bool {
        self.own.exists()
    }

    /// Whether git is changing the working tree.
    pub fn is_busy(&self) -> bool {
        self.own.join("index.lock").exists()
    }

    /// Whether `path` is in its working tree or among git's files, once links have been followed.
    pub fn holds(&self, path: &Path) -> bool {
        self.top.holds(path) || real_path(path).starts_with(real_path(&self.common))
    }

    pub fn config(&self) -> GitConfig {
        GitConfig::read(&self.own, &self.common)
    }

    /// The ignore file that git does not commit.
    pub fn exclude_file(&self) -> PathBuf {
        self.common.join("info").join("exclude")
    }

    pub fn index_file(&self) -> PathBuf {
        self.own.join("index")
    }

    /// The current branch. It is `None` in a repository that keeps its references in a reftable.
    pub fn branch(&self) -> Option<Arc<str>> {
        // The name of a branch reads the same with every kind of hash.
        branch_of(&self.head(Kind::Sha1)?.0)
    }

    pub fn checked_out(&self) -> CheckedOut {
        let hash = self.config().hash();
        let Some((head, switched)) = self.head(hash) else { return CheckedOut::default() };
        let branch = branch_of(&head);
        let tip = match head {
            Target::Symbolic(name) => {
                loose_reference(&self.common, &name, hash).or_else(|| self.packed(&name, hash))
            }
            detached => Some((detached, switched)),
        };
        let commit = tip.as_ref().and_then(|(tip, _)| Some(tip.try_id()?.to_string().into()));
        CheckedOut { branch, commit, since: tip.map_or(switched, |(_, moved)| switched.max(moved)) }
    }

    fn head(&self, hash: Kind) -> Option<(Target, Timestamp)> {
        loose_reference(&self.own, &"HEAD".try_into().ok()?, hash)
    }

    fn packed(&self, name: &FullName, hash: Kind) -> Option<(Target, Timestamp)> {
        let (bytes, changed) = read(&self.common.join("packed-refs"))?;
        let all = packed::Buffer::from_bytes(&bytes, hash).ok()?;
        Some((Target::Object(all.try_find(name.as_bstr()).ok()??.target()), changed))
    }
}

/// Whether `folder` is a linked worktree of the repository in whose working tree it lies. It then
/// holds a second copy of the project, at another commit.
pub fn is_nested_worktree(folder: &Path) -> bool {
    let around = |folder: &Path| Root::open(folder).ok().map(|root| Repository::around(&root));
    let Some((inner, outer)) = around(folder).zip(folder.parent().and_then(around)) else {
        return false;
    };
    // A bare repository has no index, and the worktrees in its folder are the only copies.
    inner.top != outer.top
        && inner.own.parent() == Some(&real_path(&outer.common).join("worktrees"))
        && outer.index_file().exists()
}

fn branch_of(head: &Target) -> Option<Arc<str>> {
    let (category, name) = head.try_name()?.category_and_short_name()?;
    (category == Category::LocalBranch).then(|| name.to_string().into())
}

fn loose_reference(folder: &Path, name: &FullName, hash: Kind) -> Option<(Target, Timestamp)> {
    let (bytes, changed) = read(&folder.join(name.to_string()))?;
    Some((Reference::try_from_path(name.clone(), &bytes, hash).ok()?.target, changed))
}

/// Reads one of git's files, and returns its bytes and its modification time.
fn read(path: &Path) -> Option<(Vec<u8>, Timestamp)> {
    let bytes = read_if_there(path, MAX_REFS_BYTES).ok()??;
    Some((bytes, Stamp::of(&path.metadata().ok()?).modified))
}
