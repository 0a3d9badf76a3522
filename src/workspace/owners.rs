//! Reads the files that say who owns a test. Git itself is never run.

use std::env;
use std::path::{Path, PathBuf};

use crate::disk::{self, Repository, Root};
use crate::register::{CODEOWNERS_FILES, Codeowners, MAX_CODEOWNERS_BYTES, Owners};

pub fn read_owners(root: &Root) -> Owners {
    let repository = Repository::around(root);
    let top = &repository.top;
    let name = CODEOWNERS_FILES.into_iter().find(|name| top.join(name).is_file());
    let codeowners = name.filter(|name| top.holds(&top.join(name))).and_then(|name| {
        let has_gitlab_ci = top.join(".gitlab-ci.yml").exists();
        Some(Codeowners::parse(name, &text(&top.join(name))?, has_gitlab_ci))
    });
    let folder = top.name_of(root.path());

    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let login = ["USER", "USERNAME"].into_iter().find_map(variable).or_else(env::home_dir);
    Owners {
        codeowners: codeowners.unwrap_or_default(),
        folder: if folder.is_empty() { String::new() } else { format!("{folder}/") },
        git_user: repository.config().user(),
        login: login.and_then(|path| Some(path.file_name()?.to_string_lossy().into_owned())),
    }
}

fn text(path: &Path) -> Option<String> {
    let bytes = disk::read_up_to(path, MAX_CODEOWNERS_BYTES).ok()?;
    (bytes.len() as u64 <= MAX_CODEOWNERS_BYTES).then(|| disk::decode_text(&bytes))
}
