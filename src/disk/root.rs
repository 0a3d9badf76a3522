//! A workspace's top folder, and paths in relation to it.

use std::io;
use std::path::{Component, Path, PathBuf};

use crate::model::{FilePath, SETTINGS_FILE};

/// A real path: absolute, and without links.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root(PathBuf);

impl Root {
    pub fn open(folder: &Path) -> io::Result<Self> {
        let real = dunce::canonicalize(folder)?;
        std::fs::read_dir(&real)?;
        Ok(Self(real))
    }

    /// The nearest folder upward with `flakesight.toml` or `.git`, else `folder` itself.
    pub fn around(folder: &Path) -> io::Result<Self> {
        let real = dunce::canonicalize(folder)?;
        Self::open(&Self::marked_above(&real).unwrap_or(real))
    }

    pub fn marked_above(folder: &Path) -> Option<PathBuf> {
        let is_root =
            |folder: &&Path| folder.join(SETTINGS_FILE).is_file() || folder.join(".git").exists();
        folder.ancestors().find(is_root).map(Path::to_owned)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// Where `path` is, with `.` and `..` resolved by name.
    pub fn join(&self, path: &str) -> PathBuf {
        let mut joined = PathBuf::new();
        for component in self.0.join(path).components() {
            match component {
                Component::ParentDir => drop(joined.pop()),
                component => joined.push(component),
            }
        }
        joined
    }

    /// What findings call the file at an absolute `path`.
    pub fn name_of(&self, path: &Path) -> FilePath {
        let name = path.strip_prefix(&self.0).unwrap_or(path).to_string_lossy();
        name.replace(std::path::MAIN_SEPARATOR, "/").into()
    }

    /// Whether `path` is inside the workspace once links have been followed.
    pub fn holds(&self, path: &Path) -> bool {
        real_path(path).starts_with(&self.0)
    }
}

/// `path` without links, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    let real = path.ancestors().find_map(|known| {
        let rest = path.strip_prefix(known).ok()?;
        Some(dunce::canonicalize(known).ok()?.components().chain(rest.components()).collect())
    });
    real.unwrap_or_else(|| path.to_owned())
}
