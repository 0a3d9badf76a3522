//! Finds a Python project's tests, for pytest and for unittest.

use super::project::ProjectFolder;
use crate::model::Key;

const PYTHON_FILES: &[&str] = &[
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
    "setup.py",
    "requirements*.txt",
    "Pipfile",
];

/// The file that shows a folder to use pytest. If no settings mention pytest, any test file counts,
/// unless the project seems to use unittest.
pub fn file_that_shows_pytest<'a>(folder: &'a ProjectFolder) -> Option<&'a str> {
    let test = || first_module_named(folder, "test").filter(|test| !uses_unittest(folder, test));
    (folder.file(&PYTHON_FILES[..3]))
        .or(folder.file_with(PYTHON_FILES, &["pytest"]))
        .or_else(|| first_module_named(folder, "conftest"))
        .or_else(test)
}

fn uses_unittest(folder: &ProjectFolder, test: &str) -> bool {
    folder.file(&["manage.py"]).is_some() || folder.has(test, &["unittest"])
}

/// The paths of all files below `folder`, relative to it. There are none unless the folder is the root
/// of a project.
pub fn files_below<'a>(folder: &'a ProjectFolder) -> impl Iterator<Item = &'a str> {
    let is_project = folder.path.is_empty()
        || folder.file(PYTHON_FILES).is_some()
        || folder.file(&["manage.py"]).is_some();
    folder.below.iter().map(|path| &path[folder.path.len()..]).take_while(move |_| is_project)
}

pub fn is_module_named(path: &str, start: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| name.starts_with(start) && name.ends_with(".py"))
}

/// The first module whose name begins with `start`. Modules inside a nested project, such as a package
/// of a monorepo, are left out.
pub fn first_module_named<'a>(folder: &'a ProjectFolder, start: &str) -> Option<&'a str> {
    let is_in_a_package = |path: &&str| {
        path.match_indices('/').any(|(slash, _)| {
            let mut names = PYTHON_FILES.iter().chain(&["manage.py"]);
            names.any(|name| folder.has_file_below(&format!("{}{name}", &path[..=slash])))
        })
    };
    files_below(folder)
        .filter(|path| is_module_named(path, start))
        .find(|path| !is_in_a_package(path))
}

/// Whether the classname of `key` is the dotted name `outer`, or lies inside that module or class.
pub fn is_within(key: &Key, outer: &str) -> bool {
    key.classname.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}
