//! Which package of a monorepo a file lies in.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashMap;

use super::{Root, names};

/// Finds the package of a file. Answers are cached, so that each folder is listed only once.
pub struct Packages<'r> {
    root: &'r Root,
    is_package: HashMap<PathBuf, bool>,
}

impl<'r> Packages<'r> {
    pub fn new(root: &'r Root) -> Self {
        Self { root, is_package: HashMap::default() }
    }

    /// The nearest folder above `file` that has a package file, as in `web/`. Empty for the root.
    pub fn of(&mut self, file: &Path) -> Arc<str> {
        let root = self.root;
        let is_below_root =
            |folder: &&Path| folder.starts_with(root.path()) && *folder != root.path();
        // A module of a Gradle build need not have a build file of its own.
        let is_module = |folder: &Path| {
            file.starts_with(folder.join("build/test-results")) && folder.join("src").is_dir()
        };
        let package = file.ancestors().skip(1).take_while(is_below_root).find(|folder| {
            is_module(folder)
                || *self.is_package.entry(folder.to_path_buf()).or_insert_with(|| {
                    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
                    entries
                        .any(|entry| names::is_package_file(&entry.file_name().to_string_lossy()))
                })
        });
        package.map_or_else(Arc::default, |folder| format!("{}/", root.name_of(folder)).into())
    }
}
