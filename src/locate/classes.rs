//! Java, Kotlin, C#, PHP and Minitest: the classname is a qualified class, and the name one of its
//! methods or a display name.

use super::files::{Files, Id, before};
use super::inheritance::{closest, lineage, only};
use super::search::{Search, Start};
use crate::model::Key;
use crate::source::{Base, Definition, Kind, Language, Title, dotted};

/// What runners call a failure of a class outside its tests.
const CLASS_FAILURES: [&str; 4] = ["", "initializationError", "classMethod", "executionError"];

/// Names of many words are not cut at every one.
const MOST_CUTS: usize = 32;

struct Classes<'a> {
    files: &'a Files,
    family: Language,
}

pub fn find(search: &mut Search, family: Language, key: &Key) {
    let classes = Classes { files: search.files, family };
    for (classname, name) in readings(key) {
        for parts in classes.named(&classname) {
            let file = &classes.files[parts[0].file];
            let found = if name == &*key.classname || CLASS_FAILURES.contains(&name) {
                parts[..1].to_vec()
            } else {
                classes.test(&parts, name, search.may_guess())
            };
            // One word may as well be a `describe` in another language, and its test a method's namesake.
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
                search.offer(id, Start::Near(&file.path));
            }
        }
        if search.has_found() {
            return;
        }
    }
}

/// Each as a dotted class and the rest. Some reporters put all or a part of the class in the name,
/// and some only in the suite.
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
    let head = key.name.split(['(', '[', ' ']).next().unwrap_or_default();
    if let Some((prefix, _)) = head.rsplit_once('.') {
        let name = &key.name[prefix.len() + 1..];
        let prefix = plain(prefix);
        readings.extend(before(&class, &prefix, '.').map(|_| (class.clone(), name)));
        readings.extend([(format!("{class}.{prefix}"), name), (prefix, name)]);
    }
    readings
}

impl Classes<'_> {
    /// The classes of that name, each as its parts. A name without a package fits in any.
    fn named(&self, classname: &str) -> Vec<Vec<Id>> {
        let all = self.simply_named(classname.rsplit('.').next().unwrap_or_default());
        let exact: Vec<Id> =
            all.iter().copied().filter(|&id| self.qualified(id) == classname).collect();
        match exact[..] {
            [] if classname.contains('.') => Vec::new(),
            [] => all.into_iter().map(|id| vec![id]).collect(),
            _ if self.has_partial_classes() => vec![exact],
            _ => exact.into_iter().map(|id| vec![id]).collect(),
        }
    }

    fn simply_named(&self, name: &str) -> Vec<Id> {
        self.files.definitions(self.family, Kind::Group, name)
    }

    /// Whether a class may be written in several places.
    fn has_partial_classes(&self) -> bool {
        matches!(self.family, Language::CSharp | Language::Ruby)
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
        // The innermost scope that has the name wins. Beyond those, it came with `import *` or `using`.
        let closeness = |id: Id| {
            let qualified = self.qualified(id);
            let scope = before(&qualified, &written, '.').filter(|_| qualified != own)?;
            Some(own.starts_with(scope).then_some(scope.len()))
        };
        let named = self.simply_named(&base.name).into_iter();
        let ranked: Vec<(Id, Option<usize>)> =
            named.filter_map(|id| Some((id, closeness(id)?))).collect();
        let best = ranked.iter().map(|&(_, closeness)| closeness).max();
        let fitting: Vec<Id> =
            ranked.iter().filter(|(_, it)| Some(*it) == best).map(|&(id, _)| id).collect();

        let nearest = closest(self.files, class.file, fitting.iter().copied());
        let is_one_class =
            nearest.iter().all(|&id| self.qualified(id) == self.qualified(nearest[0]));
        match nearest.first() {
            Some(&first) if is_one_class && self.has_partial_classes() => fitting
                .into_iter()
                .filter(|&id| self.qualified(id) == self.qualified(first))
                .collect(),
            _ => only(nearest).into_iter().collect(),
        }
    }

    fn test(&self, class: &[Id], name: &str, may_guess: bool) -> Vec<Id> {
        let bases_of = |class: Id| {
            self.files[class]
                .details
                .bases
                .iter()
                .flat_map(|base| self.resolve(class, base))
                .collect()
        };
        let lineage = lineage(class, bases_of);
        let cuts =
            name.match_indices(['(', '[', '{', '<', '$', ' ']).map(|(at, _)| at).take(MOST_CUTS);
        let cuts: Vec<usize> = cuts.chain([name.len()]).collect();
        let mut by_name = cuts
            .into_iter()
            .rev()
            .map(|at| name.split_at(at))
            .filter(|(_, rest)| self.may_follow_a_method(rest));
        let method =
            by_name.find_map(|(method, rest)| Some((self.method(&lineage, method, rest)?, rest)));
        match method {
            Some((methods, "" | "()")) => methods,
            // A display name may well begin with the name of another method.
            Some((methods, _)) => {
                Some(self.displayed(&lineage, |title| title.as_literal() == Some(name)))
                    .filter(|displayed| !displayed.is_empty())
                    .unwrap_or(methods)
            }
            None => self.displayed(&lineage, |title| {
                (title.known_length() > 0 || (may_guess && !name.ends_with("()")))
                    && title.matches(name)
            }),
        }
    }

    fn may_follow_a_method(&self, rest: &str) -> bool {
        match self.family {
            _ if !rest.starts_with(' ') => true,
            Language::Php => rest.starts_with(" with data set "),
            Language::CSharp => rest.starts_with(" ("),
            _ => false,
        }
    }

    /// The methods that a call with the parameters or arguments in `rest` could reach.
    fn method(&self, lineage: &[Id], name: &str, rest: &str) -> Option<Vec<Id>> {
        let files = self.files;
        let (mut methods, mut inherited_marks): (Vec<Id>, Vec<Id>) = Default::default();
        for &class in lineage {
            // In Ruby a later definition replaces an earlier one.
            for id in files[class.file]
                .members(Some(class.definition), name)
                .iter()
                .rev()
                .map(|&at| class.to(at))
            {
                let is_override =
                    |other: &&Id| files[**other].details.parameters == files[id].details.parameters;
                match methods.iter().find(is_override) {
                    _ if files[id].kind != Kind::Test => {}
                    Some(&by) => inherited_marks.extend(files[id].details.is_marked.then_some(by)),
                    None => methods.push(id),
                }
            }
        }

        let parameters = |id: Id| &files[id].details.parameters;
        let listed = listed(rest);
        let mut prefer = |is_better: &dyn Fn(Id) -> bool| {
            if methods.iter().any(|&id| is_better(id)) {
                methods.retain(|&id| is_better(id));
            }
        };
        if let Some(listed) = &listed {
            prefer(&|id| parameters(id).len() == listed.len());
            prefer(&|id| {
                parameters(id).iter().zip(listed).all(|(own, listed)| is_same_type(own, listed))
            });
        }
        prefer(&|id| files[id].details.is_marked || inherited_marks.contains(&id));
        if rest.is_empty() {
            prefer(&|id| parameters(id).is_empty());
        }
        Some(methods).filter(|methods| !methods.is_empty())
    }

    /// The tests whose display name or template `fits`, as far as none fits better.
    fn displayed(&self, lineage: &[Id], fits: impl Fn(&Title) -> bool) -> Vec<Id> {
        let files = self.files;
        let rank = |title: &Title| (title.as_literal().is_some(), title.known_length());
        let mut fitting: Vec<(Id, &Title)> = Vec::new();
        for &class in lineage {
            let inherited_by = fitting.len();
            for (at, test) in files[class.file].outline().children(Some(class.definition)) {
                let is_override = |&(other, _): &(Id, &Title)| {
                    files[other].title == test.title
                        && files[other].details.parameters == test.details.parameters
                };
                let template = Some(&test.title).filter(|title| title.as_literal().is_none());
                let titles =
                    test.details.aliases.iter().chain(template).filter(|title| fits(title));
                let best =
                    titles.max_by_key(|title| rank(title)).filter(|_| test.kind == Kind::Test);
                if let Some(title) =
                    best.filter(|_| !fitting[..inherited_by].iter().any(is_override))
                {
                    fitting.push((class.to(at), title));
                }
            }
        }
        let Some(best) = fitting.iter().map(|&(_, title)| title).max_by_key(|title| rank(title))
        else {
            return Vec::new();
        };
        // A name that is all holes may well give what also fits `{0} is {1}` beside it.
        let is_loose = best.as_literal().is_none() && best.pieces().next() == Some("");
        fitting.retain(|(_, title)| {
            rank(title) == rank(best) || (is_loose && title.known_length() == 0)
        });
        fitting.into_iter().map(|(id, _)| id).collect()
    }
}

/// The types or values in `(a, b)` or Surefire's `{a, b}`, perhaps after Kotlin's `$module`.
fn listed(rest: &str) -> Option<Vec<&str>> {
    let rest = if rest.starts_with('$') { &rest[rest.find('(')?..] } else { rest };
    let inside = rest.strip_prefix(['(', '{'])?.split([')', '}']).next()?;
    Some(inside.split(',').map(str::trim).filter(|one| !one.is_empty()).collect())
}

fn is_same_type(own: &str, listed: &str) -> bool {
    let listed = listed.rsplit(['.', '$']).next().unwrap_or_default();
    // Kotlin's `Int` is either of Java's.
    own == listed || (own == "Int" && matches!(listed, "int" | "Integer"))
}
