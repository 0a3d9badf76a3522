//! Python: the classname is a dotted module and then classes, and the name a function.

use std::collections::HashMap;
use std::sync::Arc;

use super::{Candidate, File, Id, Start, before};
use crate::model::Key;
use crate::source::{Base, Kind, Outline};

/// Classes may inherit in a circle while they are being typed.
const MOST_ANCESTORS: usize = 256;

/// A file's functions and classes, by name, with the index of each.
pub type Members = HashMap<String, Vec<usize>>;

pub fn members(outline: &Outline) -> Members {
    let mut members = Members::new();
    for (index, definition) in outline.definitions.iter().enumerate() {
        members
            .entry(definition.title.as_literal().unwrap_or_default().to_owned())
            .or_default()
            .push(index);
    }
    // A stable sort, so each scope's definitions stay in the order of the text.
    members
        .values_mut()
        .for_each(|named| named.sort_by_key(|&index| outline.definitions[index].parent));
    members
}

pub struct Index {
    /// By the last part of their name: modules, with their dotted paths.
    modules: HashMap<String, Vec<(usize, String)>>,
    classes: HashMap<String, Vec<Id>>,
}

impl Index {
    pub fn new(files: &[Arc<File>]) -> Self {
        let mut modules: HashMap<String, Vec<(usize, String)>> = HashMap::new();
        let mut classes: HashMap<String, Vec<Id>> = HashMap::new();
        for (index, file) in files.iter().enumerate() {
            let Some(path) = file.path.strip_suffix(".py") else { continue };
            let dotted = path.replace('/', ".");
            let last = dotted.rsplit('.').next().unwrap_or_default().to_owned();
            modules.entry(last).or_default().push((index, dotted));
            for (definition, class) in file.outline.definitions.iter().enumerate() {
                if let (Kind::Group, Some(name)) = (class.kind, class.title.as_literal()) {
                    classes
                        .entry(name.to_owned())
                        .or_default()
                        .push(Id { file: index, definition });
                }
            }
        }
        Self { modules, classes }
    }

    pub fn find<'a>(&self, files: &'a [Arc<File>], key: &Key) -> Vec<Candidate<'a>> {
        let (classname, function) = split(key);
        let mut candidates = Vec::new();
        let ends = classname.match_indices('.').map(|(at, _)| at).chain([classname.len()]);
        for (module, classes) in ends.map(|at| classname.split_at(at)) {
            let last = module.rsplit('.').next().unwrap_or_default();
            for (file, dotted) in self.modules.get(last).into_iter().flatten() {
                // The runner may have been started in a package, or above the workspace.
                let inside = before(dotted, module, '.').map(str::len);
                let above =
                    || before(module, dotted, '.').map(|_| 0).filter(|_| dotted.contains('.'));
                let Some(length) = inside.or_else(above) else { continue };
                let found = self.in_module(files, *file, classes.split('.').skip(1), function);
                let folder = &files[*file].path[..length];
                candidates.extend(found.map(|id| Candidate { id, start: Start::Exactly(folder) }));
            }
        }
        candidates
    }

    fn in_module<'k>(
        &self,
        files: &[Arc<File>],
        file: usize,
        classes: impl Iterator<Item = &'k str>,
        function: &str,
    ) -> Option<Id> {
        let mut scope = None;
        for class in classes {
            scope = Some(self.look_up(files, file, scope, class, Kind::Group)?);
        }
        self.look_up(files, file, scope, function, Kind::Test)
    }

    /// A member of a module, or of a class or the first of its ancestors to have one.
    fn look_up(
        &self,
        files: &[Arc<File>],
        file: usize,
        class: Option<Id>,
        name: &str,
        kind: Kind,
    ) -> Option<Id> {
        let Some(class) = class else { return member(files, file, None, name, kind) };
        let in_class = |class: Id| member(files, class.file, Some(class.definition), name, kind);
        in_class(class).or_else(|| self.ancestors(files, class).into_iter().find_map(in_class))
    }

    /// In Python's order: depth first, with a shared ancestor after all that inherit from it.
    fn ancestors(&self, files: &[Arc<File>], class: Id) -> Vec<Id> {
        let (mut order, mut waiting) = (Vec::new(), vec![class]);
        for _ in 0..MOST_ANCESTORS {
            let Some(next) = waiting.pop() else { break };
            order.retain(|&earlier| earlier != next);
            order.push(next);
            waiting.extend(
                next.get(files)
                    .bases
                    .iter()
                    .rev()
                    .filter_map(|base| self.resolve(files, next, base)),
            );
        }
        order
    }

    fn resolve(&self, files: &[Arc<File>], class: Id, base: &Base) -> Option<Id> {
        let named = self.classes.get(&base.name)?.iter().copied().filter(|&id| id != class);
        let is_above = |id: &Id| id.file == class.file && id.definition < class.definition;
        let Some(module) = &base.module else {
            // Failing that, it came with `import *`.
            return named.clone().rfind(is_above).or_else(|| closest(files, class, named));
        };
        let module = module.rsplit('.').next().unwrap_or_default();
        let is_in_outer_class = |id: &Id| {
            let outer = id.get(files).parent.map(|definition| Id { definition, ..*id }.get(files));
            outer.is_some_and(|outer| outer.title.as_literal() == Some(module))
        };
        // A package may export what one of its modules defines.
        let is_in_module = |id: &Id| {
            module.is_empty()
                || files[id.file].path.trim_end_matches(".py").split('/').any(|part| part == module)
        };
        closest(files, class, named.filter(|id| is_in_module(id) || is_in_outer_class(id)))
    }
}

/// The classname and the function, without parameters, subtests or an xdist group.
fn split(key: &Key) -> (&str, &str) {
    let (function, rest) =
        key.name.split_at(key.name.find(['[', ' ', '@', '(']).unwrap_or(key.name.len()));
    // unittest names a failed fixture `setUpClass (module.Class)`.
    let fixture_of = rest.strip_prefix(" (").and_then(|rest| rest.strip_suffix(')'));
    (fixture_of.filter(|_| key.classname.is_empty()).unwrap_or(&key.classname), function)
}

/// A later definition replaces an earlier one. If it lies under an `if`, the text does not tell
/// which one ran.
fn member(
    files: &[Arc<File>],
    file: usize,
    parent: Option<usize>,
    name: &str,
    kind: Kind,
) -> Option<Id> {
    let all = &files[file].outline.definitions;
    let everywhere = files[file].members.get(name)?;
    let from_here = &everywhere[everywhere.partition_point(|&at| all[at].parent < parent)..];
    let in_scope = from_here.iter().copied().take_while(|&at| all[at].parent == parent);
    let mut named = in_scope.filter(|&at| all[at].kind == kind);
    let earliest = named.next()?;
    let definition = match named.last() {
        Some(latest) if all[latest].is_conditional => return None,
        latest => latest.unwrap_or(earliest),
    };
    Some(Id { file, definition })
}

/// The one class whose file has the most folders in common with that of `class`.
fn closest(files: &[Arc<File>], class: Id, candidates: impl Iterator<Item = Id>) -> Option<Id> {
    let shared = |id: Id| {
        let [a, b] = [id, class].map(|id| files[id.file].path.split('/'));
        a.zip(b).take_while(|(a, b)| a == b).count()
    };
    let mut ranked: Vec<(usize, Id)> = candidates.map(|id| (shared(id), id)).collect();
    ranked.sort();
    let (most, best) = ranked.pop()?;
    ranked.last().is_none_or(|&(next, _)| next < most).then_some(best)
}
