//! The rules of the ignore files above a path.
//!
//! We read the files ourselves and use the `ignore` crate only to match patterns. Its own walk
//! would follow a link to `/dev/zero`, block on a named pipe, and compile a file of any size.
//! `gix-ignore` is no alternative, because it backtracks and hangs on a line with many `**`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use super::git::{GitConfig, Repository};
use crate::model::pattern;

/// A compiled rule takes a few hundred times as much memory as its text.
const MAX_IGNORE_BYTES: u64 = 256 * 1024;

/// A callback for each file that cannot be used, with the reason.
pub type OnRefusal<'a> = &'a mut dyn FnMut(&Path, String);

/// In each list, a later file wins over an earlier one.
#[derive(Clone, Default)]
pub struct IgnoreRules {
    /// The `.ignore` files, which win over all of git's.
    own: Vec<Arc<Gitignore>>,
    git: Vec<Arc<Gitignore>>,
    ignores_case: bool,
    /// Git cannot re-include a file if a folder above it is ignored.
    is_in_ignored_folder: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ignored {
    No,
    /// Git's rules ignore the path, but they do not apply to tracked files.
    UnlessTracked,
    Always,
}

/// What git applies in a folder before that folder's own `.gitignore`: `core.excludesFile`,
/// `info/exclude`, and the `.gitignore` of each folder above it in the working tree.
#[derive(PartialEq)]
pub struct InheritedRules {
    /// In rising precedence: the user's file, the repository's own, and those of the folders above.
    files: Vec<(IgnoreFile, Author)>,
    ignores_case: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Author {
    Project,
    /// The user or an enclosing repository, whose rules may not have been written with this project
    /// in mind.
    Outsider,
}

#[derive(PartialEq)]
struct IgnoreFile {
    path: PathBuf,
    /// The folder that its patterns are relative to.
    base: PathBuf,
    text: Result<String, String>,
}

impl IgnoreRules {
    /// Replaces git's rules with those that `folder` inherits, since a repository's rules do not
    /// apply inside a nested repository.
    pub fn enter_checkout(&mut self, folder: &Path, inherited: &InheritedRules, refuse: OnRefusal) {
        let (own, ignores_case) = (std::mem::take(&mut self.own), inherited.ignores_case);
        *self = Self { own, ignores_case, ..Self::default() };
        for (file, author) in &inherited.files {
            match file.compile(ignores_case) {
                // Those who keep their home folder in git often ignore `*` there.
                Ok(rules) if *author == Author::Outsider && hides(&rules, folder) => {
                    refuse(&file.path, "it would hide the whole workspace".to_owned());
                }
                Ok(rules) => self.git.push(Arc::new(rules)),
                Err(why) => refuse(&file.path, why),
            }
        }
    }

    pub fn enter_ignored_folder(&mut self) {
        self.is_in_ignored_folder = true;
    }

    /// Adds the ignore files in `folder`. `has` says whether the folder has a file of a given name.
    pub fn add_files_of(&mut self, folder: &Path, has: impl Fn(&str) -> bool, refuse: OnRefusal) {
        for (name, known) in [(".ignore", &mut self.own), (".gitignore", &mut self.git)] {
            let Some(file) = has(name).then(|| IgnoreFile::in_folder(folder, name)) else {
                continue;
            };
            match file.compile(self.ignores_case) {
                Ok(rules) => known.push(Arc::new(rules)),
                Err(why) => refuse(&file.path, why),
            }
        }
    }

    pub fn ignore(&self, path: &Path, is_folder: bool) -> Ignored {
        let ignore = |files: &[Arc<Gitignore>]| {
            let mut verdicts = files.iter().rev().map(|rules| rules.matched(path, is_folder));
            verdicts.find(|verdict| !verdict.is_none()).map(|verdict| verdict.is_ignore())
        };
        match ignore(&self.own) {
            Some(true) => Ignored::Always,
            None if self.is_in_ignored_folder || ignore(&self.git) == Some(true) => {
                Ignored::UnlessTracked
            }
            _ => Ignored::No,
        }
    }
}

impl InheritedRules {
    pub fn read(folder: &Path, repository: &Repository, config: &GitConfig) -> Self {
        let top = repository.top.path();
        let of_repository = |path: PathBuf| {
            let file = match repository.holds(&path) {
                true => IgnoreFile::read(path, top),
                false => IgnoreFile::refused(path, "it lies outside the repository that names it"),
            };
            (file, if folder == top { Author::Project } else { Author::Outsider })
        };
        let named = config.excludes_file().filter(|_| repository.exists());
        let named = named.map(|(path, is_own)| match is_own {
            true => of_repository(top.join(path)),
            false => (IgnoreFile::read(top.join(path), top), Author::Outsider),
        });
        let above: Vec<_> = folder.ancestors().skip(1).filter(|it| it.starts_with(top)).collect();
        let of_parent = |above| (IgnoreFile::in_folder(above, ".gitignore"), Author::Outsider);
        let files = named
            .into_iter()
            .chain([of_repository(repository.exclude_file())])
            .chain(above.into_iter().rev().map(of_parent));
        Self { files: files.collect(), ignores_case: config.ignores_case() }
    }
}

impl IgnoreFile {
    fn in_folder(folder: &Path, name: &str) -> Self {
        let path = folder.join(name);
        match path.is_symlink() {
            true => Self::refused(path, "it is a link, which git does not follow either"),
            false => Self::read(path, folder),
        }
    }

    /// A file that does not exist is like an empty one.
    fn read(path: PathBuf, base: &Path) -> Self {
        let bytes = super::read_if_there(&path, MAX_IGNORE_BYTES);
        let text = bytes.map(|bytes| super::decode_text(&bytes.unwrap_or_default()));
        Self { path, base: base.to_owned(), text }
    }

    fn refused(path: PathBuf, why: &str) -> Self {
        Self { path, base: PathBuf::new(), text: Err(why.to_owned()) }
    }

    fn compile(&self, ignores_case: bool) -> Result<Gitignore, String> {
        pattern!(BRACE = r"\\(.)|([{}])");
        let mut builder = GitignoreBuilder::new(&self.base);
        drop(builder.case_insensitive(ignores_case));
        // Git has no `{a,b}`, but the tools that read `.ignore` do.
        let is_for_git = !self.path.ends_with(".ignore");
        for line in self.text.as_ref()?.lines() {
            let is_escaped = is_for_git && line.contains(['{', '}']);
            let line = if is_escaped { BRACE.replace_all(line, r"\$1$2") } else { line.into() };
            // As in git, an invalid pattern matches nothing.
            drop(builder.add_line(None, &line));
        }
        builder.build().map_err(|_| "its patterns are too complex".to_owned())
    }
}

/// Whether `rules` would hide all of `folder`, by ignoring the folder itself, a folder above it, or
/// any file in it whatever its name.
fn hides(rules: &Gitignore, folder: &Path) -> bool {
    let mut folders = folder.ancestors().take_while(|above| *above != rules.path());
    rules.matched(folder.join("any-file"), false).is_ignore()
        || folders.any(|folder| rules.matched(folder, true).is_ignore())
}
