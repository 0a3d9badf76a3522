//! Git's configuration: that of the system, of the user and of one repository.

use std::env;
use std::path::{Path, PathBuf};

use gix_config::file::{Metadata, includes, init};
use gix_config::path::interpolate;
use gix_config::source::Kind;
use gix_config::{Boolean, File, Source};

use crate::disk::read_if_there;
use crate::model::pattern;

const MAX_CONFIG_BYTES: u64 = 4 * 1024 * 1024;

#[derive(Default)]
pub struct GitConfig {
    values: File,
    /// The files that were not used, each with the reason.
    pub refused: Vec<(PathBuf, String)>,
}

impl GitConfig {
    /// `own` is the worktree's git folder, and `common` is the one that all worktrees share.
    pub(super) fn read(own: &Path, common: &Path) -> Self {
        let mut users: Vec<_> = [Source::Git, Source::User]
            .into_iter()
            .filter_map(|source| Some((source.storage_location(&mut variable)?, source)))
            .collect();
        users.dedup_by(|a, b| a.0 == b.0);
        let home = home();
        let condition = includes::conditional::Context { git_dir: Some(own), branch_name: None };
        let follow = includes::Options::follow(paths_from(home.as_deref()), condition);

        let mut config = Self::default();
        for (path, source) in system_file().map(|it| (it, Source::System)).into_iter().chain(users)
        {
            config.add(path, source, follow);
        }
        // A repository's includes are not followed, since they could name any file.
        config.add(common.join("config"), Source::Local, includes::Options::no_follow());
        if config.is_on("extensions.worktreeConfig") {
            let path = own.join("config.worktree");
            config.add(path, Source::Worktree, includes::Options::no_follow());
        }
        config
    }

    fn add(&mut self, path: PathBuf, source: Source, includes: includes::Options) {
        let added = read_if_there(&path, MAX_CONFIG_BYTES).and_then(|bytes| {
            let Some(mut bytes) = bytes else { return Ok(()) };
            let options = init::Options { includes, lossy: true, ..init::Options::default() };
            File::from_bytes_owned(&mut bytes, Metadata::from(source).at(&path), options)
                .and_then(|file| self.values.append(file).map(drop))
                .map_err(|_| "it is not valid as git's configuration".to_owned())
        });
        self.refused.extend(added.err().map(|why| (path, why)));
    }

    /// The user's name, or else their email address.
    pub fn user(&self) -> Option<String> {
        let values =
            ["user.name", "user.email"].into_iter().filter_map(|it| self.values.string(it));
        values.map(|value| value.to_string()).find(|value| !value.is_empty())
    }

    /// The URL prefix of the web pages for `origin`'s commits. Append a commit id to get a link.
    pub fn commit_pages(&self) -> Option<String> {
        commit_pages(&self.values.string("remote.origin.url")?.to_string())
    }

    pub fn has_origin(&self) -> bool {
        self.values.string("remote.origin.url").is_some()
    }

    pub fn ignores_case(&self) -> bool {
        self.is_on("core.ignoreCase")
    }

    pub fn hash(&self) -> gix_hash::Kind {
        let name = self.values.string("extensions.objectFormat");
        name.and_then(|name| name.to_string().parse().ok()).unwrap_or(gix_hash::Kind::Sha1)
    }

    /// The path of the user's global ignore file, and whether this repository's own configuration
    /// set that path. A relative path starts at the top of the working tree.
    pub fn excludes_file(&self) -> Option<(PathBuf, bool)> {
        const KEY: &str = "core.excludesFile";
        let Some(path) = self.values.path(KEY) else {
            let folder = variable("XDG_CONFIG_HOME").map(PathBuf::from);
            let folder = folder.or_else(|| Some(home()?.join(".config")))?;
            return Some((folder.join("git").join("ignore"), false));
        };
        let own = self.values.path_filter(KEY, |file| file.source.kind() == Kind::Repository);
        Some((path.interpolate(paths_from(home().as_deref())).ok()?, own.is_some()))
    }

    fn is_on(&self, key: &str) -> bool {
        matches!(self.values.boolean(key), Ok(Some(true)))
    }
}

/// The system's configuration file. We find it ourselves, because `gix_config` would run git.
fn system_file() -> Option<PathBuf> {
    let is_off = variable("GIT_CONFIG_NOSYSTEM").and_then(|value| Boolean::try_from(value).ok());
    let usual = || cfg!(unix).then(|| "/etc/gitconfig".into());
    let file = variable("GIT_CONFIG_SYSTEM").or_else(usual).map(PathBuf::from);
    file.filter(|_| !is_off.is_some_and(bool::from))
}

fn paths_from(home: Option<&Path>) -> interpolate::Context<'_> {
    interpolate::Context { home_dir: home, git_install_dir: None, home_for_user: None }
}

/// Git prefers `HOME` on Windows too.
fn home() -> Option<PathBuf> {
    variable("HOME").map(PathBuf::from).or_else(env::home_dir)
}

fn variable(name: &str) -> Option<std::ffi::OsString> {
    env::var_os(name).filter(|value| !value.is_empty())
}

/// Turns a remote's URL into the URL prefix of its commit pages, without any user name or password.
/// A host without a dot gives `None`, since it is most likely an SSH alias.
fn commit_pages(remote: &str) -> Option<String> {
    pattern!(PLAIN = r"^[\w-]+(?:\.[\w-]+)+(?::\d+)?(?:/[\w.~-]+)+$");
    let url = gix_url::parse(remote).ok()?;
    let (host, path) = (url.host()?, url.path.to_string());
    let port =
        url.port.filter(|_| url.scheme == gix_url::Scheme::Https).map(|port| format!(":{port}"));
    let project = format!(
        "{host}{}/{}",
        port.unwrap_or_default(),
        path.trim_matches('/').trim_end_matches(".git")
    );
    let folder = if host == "bitbucket.org" { "commits" } else { "commit" };
    PLAIN.is_match(&project).then(|| format!("https://{project}/{folder}/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remote_gives_the_address_of_its_commits_and_nothing_else() {
        let remotes = [
            "git@git.example:shop/api.git",
            "https://me:secret@git.example/shop/api/",
            "ssh://git@git.example:2222/shop/api",
        ];
        assert_eq!(
            remotes.map(commit_pages).map(Option::unwrap),
            ["https://git.example/shop/api/commit/"; 3]
        );
        for remote in [
            "../api.git",
            "work:shop/api",
            "https://git.example/a)[b](command:c",
            "ext::sh -c x",
            "",
        ] {
            assert_eq!(commit_pages(remote), None, "{remote}");
        }
    }
}
