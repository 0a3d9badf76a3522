//! Python: the classname is a dotted module and then classes, and the name a function.

use super::files::{Files, Id, before};
use super::inheritance::{closest, lineage};
use super::narrow::only;
use super::search::{Search, WorkingFolder};
use crate::model::Key;
use crate::source::{Base, Kind, Language};

pub fn find(search: &mut Search, key: &Key) {
    let files = search.files;
    let (classname, function) = split(key);
    let ends = classname.match_indices('.').map(|(at, _)| at).chain([classname.len()]);
    for (module, classes) in ends.map(|at| classname.split_at(at)) {
        let last = module.rsplit('.').next().unwrap_or_default();
        for &file in files.with_base_name(&format!("{last}.py")) {
            let path = &files[file].path;
            let dotted = path.trim_end_matches(".py").replace('/', ".");
            // The runner may have been started in a package, or above the workspace.
            let inside = before(&dotted, module, '.').map(str::len);
            let above = || before(module, &dotted, '.').map(|_| 0).filter(|_| dotted.contains('.'));
            let Some(length) = inside.or_else(above) else { continue };
            search.container = Some(file);
            if let Some(id) = in_module(files, file, classes.split('.').skip(1), function) {
                search.offer(id, WorkingFolder::Exactly(&path[..length]));
            }
        }
    }
}

fn in_module<'k>(
    files: &Files,
    file: usize,
    classes: impl Iterator<Item = &'k str>,
    function: &str,
) -> Option<Id> {
    let mut scope = None;
    for class in classes {
        scope = Some(look_up(files, file, scope, class, Kind::Group)?);
    }
    look_up(files, file, scope, function, Kind::Test)
}

/// Looks `name` up in the module, or else in `class` and then in its ancestors.
fn look_up(files: &Files, file: usize, class: Option<Id>, name: &str, kind: Kind) -> Option<Id> {
    let Some(class) = class else { return member(files, file, None, name, kind) };
    let in_class = |class: Id| member(files, class.file, Some(class.definition), name, kind);
    let bases_of = |class: Id| {
        files[class].details.bases.iter().filter_map(|base| resolve(files, class, base)).collect()
    };
    in_class(class).or_else(|| lineage(&[class], bases_of).into_iter().find_map(in_class))
}

fn resolve(files: &Files, class: Id, base: &Base) -> Option<Id> {
    let anywhere = || {
        let named = files.definitions(Language::Python, Kind::Group, &base.name);
        named.into_iter().filter(|&id| id != class)
    };
    let Some(module) = &base.module else {
        let here = files.named(class.file, &base.name);
        let above = here.filter(|&id| id < class && files[id].kind == Kind::Group).max();
        // If the file does not define the class, it must come from an `import *`.
        return above.or_else(|| only(closest(files, class.file, anywhere())));
    };
    let module = module.rsplit('.').next().unwrap_or_default();
    let is_in_outer_class =
        |id: Id| files[id].parent.is_some_and(|outer| files[id.to(outer)].name() == module);
    // A package may export what one of its modules defines.
    let is_in_module = |id: Id| {
        module.is_empty()
            || files[id.file].path.trim_end_matches(".py").split('/').any(|part| part == module)
    };
    only(closest(
        files,
        class.file,
        anywhere().filter(|&id| is_in_module(id) || is_in_outer_class(id)),
    ))
}

/// The classname and the function, without parameters, subtests or an xdist group.
fn split(key: &Key) -> (&str, &str) {
    let (function, rest) =
        key.name.split_at(key.name.find(['[', ' ', '@', '(', ':']).unwrap_or(key.name.len()));
    // unittest names a failed fixture `setUpClass (module.Class)`.
    let fixture_of = rest.strip_prefix(" (").and_then(|rest| rest.strip_suffix(')'));
    (fixture_of.filter(|_| key.classname.is_empty()).unwrap_or(&key.classname), function)
}

/// A later definition replaces an earlier one. If it lies under an `if`, the text does not tell
/// which one ran.
fn member(files: &Files, file: usize, parent: Option<usize>, name: &str, kind: Kind) -> Option<Id> {
    let mut named = files.members(file, parent, name).filter(|&id| files[id].kind == kind);
    let latest = named.next_back()?;
    (!files[latest].details.is_conditional || named.next().is_none()).then_some(latest)
}
