//! Java, Kotlin, C#, PHP and Minitest: the classname is a qualified class, and the name one of its
//! methods or a display name.

mod methods;

use super::files::{Files, Id, before};
use super::inheritance::{closest, lineage};
use super::narrow::{best, only, prefer};
use super::search::{Search, WorkingFolder};
use crate::model::Key;
use crate::source::{Base, Definition, Kind, Language, dotted};

/// What runners call a failure of a class outside its tests.
const CLASS_FAILURES: [&str; 4] = ["", "initializationError", "classMethod", "executionError"];

struct Classes<'a> {
    files: &'a Files,
    ecosystem: Language,
}

pub fn find(search: &mut Search, ecosystem: Language, key: &Key) {
    let classes = Classes { files: search.files, ecosystem };
    for (classname, name) in readings(key) {
        let named = classes.named(&classname, search);
        let mut declaring =
            classes.files.declaring(ecosystem, last_part(&classname)).iter().copied();
        search.container =
            declaring.rfind(|&file| classes.files[file].outline().has_errors).or(search.container);
        for parts in named {
            let file = &classes.files[parts[0].file];
            let found = if is_class_failure(key) || CLASS_FAILURES.contains(&name) {
                parts[..1].to_vec()
            } else {
                classes.test(&parts, name, search.may_guess())
            };
            // A classname of one word may be the title of a `describe` in another language, whose
            // test may have the same name as a method. So the method must look like a test.
            let is_test = |id: Id| {
                let inside = classes.files[id.file].outline().children(Some(id.definition));
                inside
                    .map(|(_, inner)| inner)
                    .chain([&classes.files[id]])
                    .any(|one| one.details.is_marked)
                    || classes.files[id].name().starts_with("test")
            };
            search.container = Some(parts[0].file);
            for id in found.into_iter().filter(|&id| classname.contains('.') || is_test(id)) {
                search.offer(id, WorkingFolder::Near(&file.path));
            }
        }
        if search.has_found() {
            return;
        }
    }
}

/// Each class in `language` that `classname` may mean, followed by its ancestors.
pub fn lineages(search: &Search, language: Language, classname: &str) -> Vec<Vec<Id>> {
    let classes = Classes { files: search.files, ecosystem: language.ecosystem() };
    let mut named = classes.named(&dotted(&classname.replace('$', ".")), search);
    named.retain(|parts| classes.files[parts[0].file].language == Some(language));
    named.iter().map(|parts| classes.lineage(parts)).collect()
}

pub fn is_class_failure(key: &Key) -> bool {
    *key.name == *key.classname || CLASS_FAILURES.contains(&&*key.name)
}

/// The ways to read a key as a dotted class name and a test name. Some reporters put all or part of
/// the class in the name, and some put it only in the suite.
fn readings(key: &Key) -> Vec<(String, &str)> {
    let plain = |class: &str| {
        let without_arguments = class.split(['(', '`']).next().unwrap_or_default();
        dotted(&without_arguments.replace(['$', '+'], "."))
    };
    let suite = key.suite.rsplit(" / ").next().unwrap_or_default();
    // PHPUnit's suite for a data provider is `Class::method`.
    let suite = suite
        .rsplit_once("::")
        .filter(|(_, method)| key.name.starts_with(method))
        .map_or(suite, |(class, _)| class);
    let class = plain(if key.classname.is_empty() { suite } else { &key.classname });

    let mut readings = vec![(class.clone(), &*key.name)];
    // In Kotlin, parentheses may be a part of the name, and Multiplatform puts its task in front.
    readings
        .extend(key.classname.contains('(').then(|| (key.classname.replace('$', "."), &*key.name)));
    let after_task = class
        .split_once('.')
        .filter(|(task, _)| task.ends_with("Test") && task.starts_with(char::is_lowercase));
    readings.extend(after_task.map(|(_, class)| (class.to_owned(), &*key.name)));
    let head = key.name.split(['(', '[', ' ']).next().unwrap_or_default();
    if let Some((prefix, _)) = head.rsplit_once('.') {
        let name = &key.name[prefix.len() + 1..];
        let prefix = plain(prefix);
        readings.extend(before(&class, &prefix, '.').map(|_| (class.clone(), name)));
        readings.extend([(format!("{class}.{prefix}"), name), (prefix, name)]);
    }
    readings
}

fn last_part(classname: &str) -> &str {
    classname.rsplit('.').next().unwrap_or_default()
}

impl Classes<'_> {
    /// The classes named `classname`, each as the list of its partial definitions. A name without a
    /// package fits a class in any package.
    fn named(&self, classname: &str, search: &Search) -> Vec<Vec<Id>> {
        let all = self.simply_named(last_part(classname));
        let exact: Vec<Id> =
            all.iter().copied().filter(|&id| self.qualified(id) == classname).collect();
        let mut named = match exact[..] {
            [] if classname.contains('.') => Vec::new(),
            [] => all.into_iter().map(|id| vec![id]).collect(),
            _ => self.with_parts(exact),
        };
        // The class in the report's own package wins, even if the test has been removed from it.
        prefer(&mut named, |parts| search.is_in_package(&self.files[parts[0].file].path));
        named
    }

    /// The parts of a class, and then its ancestors.
    fn lineage(&self, parts: &[Id]) -> Vec<Id> {
        lineage(parts, |class| {
            let bases = self.files[class].details.bases.iter();
            bases.flat_map(|base| self.resolve(class, base)).collect()
        })
    }

    fn simply_named(&self, name: &str) -> Vec<Id> {
        self.files.definitions(self.ecosystem, Kind::Group, name)
    }

    /// Groups the partial definitions of each class. In a monorepo, two Ruby gems do not share a
    /// class.
    fn with_parts(&self, definitions: Vec<Id>) -> Vec<Vec<Id>> {
        let project = |id: Id| {
            self.files[id.file]
                .path
                .split_once("test/")
                .map(|(above, _)| above)
                .filter(|_| self.ecosystem == Language::Ruby)
        };
        let are_one = |a: Id, b: Id| {
            self.files[a].details.is_partial
                && self.files[b].details.is_partial
                && project(a) == project(b)
                && self.qualified(a) == self.qualified(b)
        };
        let mut classes: Vec<Vec<Id>> = Vec::new();
        for id in definitions {
            match classes.iter_mut().find(|parts| are_one(parts[0], id)) {
                Some(parts) => parts.push(id),
                None => classes.push(vec![id]),
            }
        }
        classes
    }

    fn qualified(&self, class: Id) -> String {
        let around = self.files[class.file].outline().outward(class.definition);
        let mut names: Vec<&str> = around.map(Definition::name).collect();
        names.reverse();
        names.join(".")
    }

    fn resolve(&self, class: Id, base: &Base) -> Vec<Id> {
        let written = base
            .module
            .iter()
            .chain([&base.name])
            .map(String::as_str)
            .collect::<Vec<_>>()
            .join(".");
        let own = self.qualified(class);
        // The innermost scope that has the name wins. If no enclosing scope has it, it was imported
        // with `import *` or `using`.
        let closeness = |id: Id| {
            let qualified = self.qualified(id);
            let scope = before(&qualified, &written, '.').filter(|_| qualified != own)?;
            Some(own.starts_with(scope).then_some(scope.len()))
        };
        let named = self.simply_named(&base.name).into_iter();
        let fitting = best(named.filter_map(|id| Some((id, closeness(id)?))));

        let nearest = closest(self.files, class.file, fitting.iter().copied());
        let mut classes = self.with_parts(fitting);
        classes.retain(|parts| parts.iter().any(|part| nearest.contains(part)));
        only(classes).unwrap_or_default()
    }
}
