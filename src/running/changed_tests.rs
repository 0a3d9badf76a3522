//! Which tests are new or changed since a commit. It asks the user's own git for the earlier sources.

use std::sync::{Arc, OnceLock};

use foldhash::HashSet;

use super::git::git;
use super::starter::read_project_file;
use crate::disk::Root;
use crate::locate::{Location, Locator};
use crate::model::{FilePath, Trunk, safe};
use crate::source::{EarlierDefinitions, Language};
use crate::workspace::{JobFiles, timed_outline};

pub struct ChangedSources {
    /// The name of the commit or branch that the sources are compared with, for messages.
    pub base: String,
    /// The definitions of the tests that are new or changed.
    new: HashSet<Location>,
    /// Making it lists the whole workspace. Every repeat has the same test files, so one serves them all.
    locator: OnceLock<Arc<Locator>>,
}

impl ChangedSources {
    /// `target` is the branch that a pull request goes into, if CI names one.
    pub fn since(
        root: &Root,
        base: Option<&str>,
        target: Option<&str>,
        trunk: &Trunk,
    ) -> Result<Self, String> {
        git(root, &["rev-parse", "--git-dir"])
            .map_err(|why| format!("--repeat-new needs a git repository: {why}"))?;
        let (base, commit) = match base {
            Some(base) => (safe::line(base), given_base(root, base)?),
            None => default_base(root, target, trunk)?,
        };
        let changed = git(
            root,
            &[
                "diff",
                "--name-only",
                "--relative",
                "--no-renames",
                "--no-ext-diff",
                "-z",
                &commit,
                "--",
            ],
        )?;
        let untracked = git(root, &["ls-files", "--others", "--exclude-standard", "-z"])?;
        let with_language = |path: &str| Some((FilePath::from(path), Language::of(path)?));

        // The earlier definitions of all changed files go into one pool, so a test that has only moved
        // is not taken for a new one.
        let mut earlier = EarlierDefinitions::default();
        for (path, language) in changed.split('\0').filter_map(with_language) {
            let text =
                git(root, &["cat-file", "blob", &format!("{commit}:./{path}")]).unwrap_or_default();
            earlier.add(&timed_outline(language, &text), &text);
        }
        let mut new = HashSet::default();
        for (path, language) in
            changed.split('\0').chain(untracked.split('\0')).filter_map(with_language)
        {
            let text = read_project_file(&root.join(&path)).unwrap_or_default();
            let changed = earlier.take(&timed_outline(language, &text), &text).into_iter();
            new.extend(changed.map(|range| Location { path: path.clone(), range }));
        }
        Ok(Self { base, new, locator: OnceLock::new() })
    }

    /// Whether no test is new or changed.
    pub(super) fn is_empty(&self) -> bool {
        self.new.is_empty()
    }

    /// Says for each execution in `files`, in their order, whether its test is new or changed. `files`
    /// must be the reports of a complete run.
    pub(super) fn which_are_new(&self, root: &Root, files: &JobFiles) -> Vec<bool> {
        let (locator, mut are_new) = (self.locator.get_or_init(|| files.locator(root)), Vec::new());
        for read in &files.reports {
            let found =
                read.report.executions.iter().map(|one| locator.find(&one.key, &read.hints(one)));
            are_new.extend(
                found.map(|all| all.is_ok_and(|all| all.iter().any(|at| self.new.contains(at)))),
            );
        }
        are_new
    }
}

/// Gives the merge base of `HEAD` and `base`, so that later changes on `base` do not count. A shallow
/// clone may not have the merge base, and `base` itself is used then.
fn given_base(root: &Root, base: &str) -> Result<String, String> {
    let commit = git(
        root,
        &["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{base}^{{commit}}")],
    );
    let commit = commit.map_err(|_| {
        format!(
            "--base: git knows no commit {}; a shallow clone may have to fetch it",
            safe::quoted(base)
        )
    })?;
    Ok(git(root, &["merge-base", "HEAD", commit.trim()]).unwrap_or(commit).trim().to_owned())
}

fn default_base(
    root: &Root,
    target: Option<&str>,
    trunk: &Trunk,
) -> Result<(String, String), String> {
    let of_remote = target.into_iter().chain(["HEAD"]).chain(trunk.0.iter().map(|name| &**name));
    let of_remote = of_remote.map(|name| format!("refs/remotes/origin/{name}"));
    let mut branches = of_remote.chain(trunk.0.iter().map(|name| format!("refs/heads/{name}")));
    let found = branches.find_map(|branch| {
        let commit = git(root, &["merge-base", "HEAD", &branch]).ok()?;
        Some((safe::line(branch.splitn(3, '/').last()?), commit.trim().to_owned()))
    });
    found.ok_or_else(|| {
        "--repeat-new cannot tell where this branch left the default branch; fetch that branch and its \
         history, or name a commit with --base"
            .to_owned()
    })
}
