//! Reads the files that say who owns a test. Git itself is never run.

use std::env;
use std::path::{Path, PathBuf};

use crate::disk::{self, Repository, Root};
use crate::register::{CODEOWNERS_FILES, MAX_CODEOWNERS_BYTES, Owners};

pub fn read_owners(root: &Root) -> Owners {
    let Repository { top, common, .. } = Repository::around(root);
    let file = CODEOWNERS_FILES.iter().map(|name| top.join(name)).find(|path| path.is_file());
    let folder = top.name_of(root.path());

    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let home = env::home_dir().unwrap_or_default();
    let shared = variable("XDG_CONFIG_HOME").unwrap_or_else(|| home.join(".config"));
    let mut settings = variable("GIT_CONFIG_GLOBAL")
        .map_or_else(|| vec![shared.join("git/config"), home.join(".gitconfig")], |one| vec![one]);
    settings.push(common.join("config"));

    let login = ["USER", "USERNAME"].into_iter().find_map(variable).unwrap_or(home);
    Owners {
        rules: file.filter(|file| top.holds(file)).and_then(|file| text(&file)).unwrap_or_default(),
        folder: if folder.is_empty() { String::new() } else { format!("{folder}/") },
        git_settings: settings.iter().filter_map(|path| text(path)).collect(),
        login: login.file_name().map(|name| name.to_string_lossy().into_owned()),
    }
}

fn text(path: &Path) -> Option<String> {
    let bytes = disk::read_up_to(path, MAX_CODEOWNERS_BYTES).ok()?;
    (bytes.len() as u64 <= MAX_CODEOWNERS_BYTES).then(|| disk::decode_text(&bytes))
}
