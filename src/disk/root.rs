//! A workspace's top folder, and paths in relation to it.

use std::collections::BTreeMap;
use std::io;
use std::path::{Component, Path, PathBuf};

use crate::model::{FilePath, SETTINGS_FILE};

/// The top folder of a workspace or a repository. Its path is absolute and has no links.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Root(PathBuf);

impl Root {
    pub fn open(folder: &Path) -> io::Result<Self> {
        let real = canonical(folder)?;
        std::fs::read_dir(&real)?;
        Ok(Self(real))
    }

    /// The nearest folder upward with `flakesight.toml` or `.git`, else `folder` itself.
    pub fn around(folder: &Path) -> io::Result<Self> {
        let real = canonical(folder)?;
        Self::open(&Self::find_above(&real).unwrap_or(real))
    }

    pub fn find_above(folder: &Path) -> Option<PathBuf> {
        let is_root =
            |folder: &&Path| folder.join(SETTINGS_FILE).is_file() || folder.join(".git").exists();
        folder.ancestors().find(is_root).map(Path::to_owned)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The absolute path of `path`. It resolves `.` and `..` without looking at the disk.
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

    /// The name that findings use for the file at the absolute `path`.
    pub fn name_of(&self, path: &Path) -> FilePath {
        let name = path.strip_prefix(&self.0).unwrap_or(path).to_string_lossy();
        name.replace(std::path::MAIN_SEPARATOR, "/").into()
    }

    /// Whether `path` is inside the workspace once links have been followed.
    pub fn holds(&self, path: &Path) -> bool {
        real_path(path).starts_with(&self.0)
    }
}

/// Removes and returns the entries of `map` for the file or folder `name` and for everything below
/// it. The root's name is the empty string.
pub fn take_within<T>(
    map: &mut BTreeMap<FilePath, T>,
    name: &str,
) -> impl Iterator<Item = (FilePath, T)> + use<T> {
    if name.is_empty() {
        return Vec::from_iter(std::mem::take(map)).into_iter();
    }
    // `0` is the character after `/`.
    let below = FilePath::from(format!("{name}/"))..format!("{name}0").into();
    let mut taken: Vec<_> = map.remove_entry(name).into_iter().collect();
    taken.extend(map.extract_if(below, |_, _| true));
    taken.into_iter()
}

/// Sorts `paths`, and drops each one that lies below another.
pub fn outermost(paths: impl IntoIterator<Item = PathBuf>) -> Vec<PathBuf> {
    let mut paths: Vec<PathBuf> = paths.into_iter().collect();
    paths.sort();
    paths.dedup_by(|inner, outer| inner.starts_with(outer));
    paths
}

/// Resolves the links in the part of `path` that exists, and keeps the rest as it is.
pub fn real_path(path: &Path) -> PathBuf {
    let real = path.ancestors().find_map(|known| {
        let rest = path.strip_prefix(known).ok()?;
        Some(canonical(known).ok()?.components().chain(rest.components()).collect())
    });
    real.unwrap_or_else(|| path.to_owned())
}

/// An existing `path`, absolute and without links.
pub fn canonical(path: &Path) -> io::Result<PathBuf> {
    let real = path.canonicalize()?;
    Ok(real.to_str().and_then(without_verbatim_prefix).map_or(real, PathBuf::from))
}

/// Removes the `\\?\` prefix that Windows puts on real paths, since editors do not write it. Long
/// paths lose it too, or they would seem to lie outside their root. The standard library adds it
/// back where it is needed.
fn without_verbatim_prefix(path: &str) -> Option<String> {
    let rest = path.strip_prefix(r"\\?\")?;
    match rest.strip_prefix(r"UNC\") {
        Some(share) => Some(format!(r"\\{share}")),
        None => (rest.as_bytes().get(1) == Some(&b':')).then(|| rest.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn real_paths_of_windows_are_spelled_as_editors_spell_them() {
        let long = format!(r"C:\{}", r"folder\".repeat(50));
        for (real, plain) in [
            (r"\\?\C:\shop", Some(r"C:\shop")),
            (&format!(r"\\?\{long}"), Some(&long)),
            (r"\\?\UNC\wsl.localhost\Debian\shop", Some(r"\\wsl.localhost\Debian\shop")),
            (r"\\?\Volume{1}\shop", None),
            ("/home/shop", None),
        ] {
            assert_eq!(without_verbatim_prefix(real).as_deref(), plain);
        }
    }
}
