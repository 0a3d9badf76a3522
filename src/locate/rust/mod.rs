//! Rust: nextest's classname is a package and its target, and the name a path of modules.

mod macros;

use super::files::{Files, Id};
use super::search::Search;
use crate::model::Key;
use crate::source::{Kind, Manifest};

/// The most parts in a test's name. It bounds the recursion, since `#[path]` can lead in a circle.
const MAX_PATH_PARTS: usize = 64;

/// A module in which names are looked up.
struct Module {
    file: usize,
    /// The definition of an inline `mod`, or `None` if the module is the whole file.
    inline: Option<usize>,
    /// The folder that holds the files of its submodules.
    folder: String,
}

pub fn find(search: &mut Search, key: &Key) {
    let files = search.files;
    let path: Vec<&str> = key.name.split("::").collect();
    if path.len() > MAX_PATH_PARTS {
        return;
    }
    for root in roots(files, &key.classname) {
        let module = Module { file: root, inline: None, folder: files[root].folder().to_owned() };
        let found = module.find(search, &path);
        search.offer_all(found);
    }
}

/// The root files of `package`, `package::test` or `package::bin/name`.
fn roots(files: &Files, binary: &str) -> Vec<usize> {
    let (package, target) =
        binary.split_once("::").map_or((binary, None), |(package, target)| (package, Some(target)));
    let (kind, name) = match target.map(|target| target.split_once('/').unwrap_or(("test", target)))
    {
        None | Some(("lib" | "proc-macro", _)) => ("lib", None),
        Some((kind, name)) => (kind, Some(name)),
    };
    let root = |&manifest: &usize| {
        let Manifest::Crate { name: own, targets } = files[manifest].manifest()? else {
            return None;
        };
        if own != package {
            return None;
        }
        let given = targets.iter().find(|target| {
            target.kind == kind && (name.is_none() || target.name.as_deref() == name)
        });
        let folder = match kind {
            "bin" => "src/bin".to_owned(),
            "bench" => "benches".to_owned(),
            _ => format!("{kind}s"),
        };
        let usual = match name {
            None => vec!["src/lib.rs".to_owned()],
            Some(name) => {
                let main = (kind == "bin").then(|| "src/main.rs".to_owned());
                [format!("{folder}/{name}.rs"), format!("{folder}/{name}/main.rs")]
                    .into_iter()
                    .chain(main)
                    .collect()
            }
        };
        let mut paths = given.map_or(usual, |target| vec![target.path.clone()]).into_iter();
        paths.find_map(|path| files.at(&joined(files[manifest].folder(), &path)))
    };
    files.with_base_name("Cargo.toml").iter().filter_map(root).collect()
}

impl Module {
    fn find(&self, search: &mut Search, path: &[&str]) -> Vec<Id> {
        let files = search.files;
        let Some((&name, rest)) = path.split_first() else { return Vec::new() };
        search.container = Some(self.file);
        let mut found = Vec::new();
        for id in self.members(files, name) {
            match files[id].kind {
                Kind::Test
                    if rest.is_empty()
                        && (files[id].details.is_marked || files[id].parent != self.inline) =>
                {
                    found.push(id)
                }
                Kind::Group | Kind::Link => {
                    found.extend(
                        self.inner(files, id)
                            .map(|inner| inner.find(search, rest))
                            .unwrap_or_default(),
                    );
                }
                _ => {}
            }
        }
        if found.is_empty() {
            // rstest and test-case make a module of the function, with a test for each case.
            let is_marked = |id: &Id| files[*id].kind == Kind::Test && files[*id].details.is_marked;
            found.extend(self.members(files, name).filter(is_marked));
        }
        if found.is_empty() { macros::find(files, self, path, search.may_guess()) } else { found }
    }

    /// The module's items named `name`. An item inside a macro call counts as an item of the module
    /// around the call.
    fn members<'f>(&self, files: &'f Files, name: &str) -> impl Iterator<Item = Id> + use<'f> {
        let (file, inline) = (self.file, self.inline);
        files.named(file, name).filter(move |&id| {
            let call = files[id].parent.filter(|&parent| files[id.to(parent)].kind == Kind::Call);
            call.map_or(files[id].parent, |call| files[id.to(call)].parent) == inline
        })
    }

    fn inner(&self, files: &Files, module: Id) -> Option<Self> {
        let (name, given) =
            (files[module].name().trim_start_matches("r#"), files[module].details.path.as_deref());
        // At the top of a file, `#[path]` starts from that file's folder.
        let base = if given.is_some() && self.inline.is_none() {
            files[self.file].folder()
        } else {
            &self.folder
        };
        let path = joined(base, given.unwrap_or(name));
        if files[module].kind == Kind::Group {
            return Some(Self {
                file: self.file,
                inline: Some(module.definition),
                folder: path + "/",
            });
        }
        let file = match given {
            Some(_) => files.at(&path)?,
            None => {
                files.at(&format!("{path}.rs")).or_else(|| files.at(&format!("{path}/mod.rs")))?
            }
        };
        let folder = if given.is_some() { files[file].folder().to_owned() } else { path + "/" };
        Some(Self { file, inline: None, folder })
    }

    fn calls<'f>(&self, files: &'f Files) -> impl Iterator<Item = Id> + 'f {
        let (file, inline) = (self.file, self.inline);
        let calls =
            files[file].outline().children(inline).filter(|(_, one)| one.kind == Kind::Call);
        calls.map(move |(definition, _)| Id { file, definition })
    }
}

/// `path` from `folder`, without `.` and `..`.
fn joined(folder: &str, path: &str) -> String {
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}
