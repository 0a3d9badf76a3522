//! Which method of a class and its ancestors a report's name stands for.

use super::Classes;
use crate::locate::files::Id;
use crate::locate::narrow::prefer;
use crate::model::pattern;
use crate::source::{Kind, Language, Title};

/// The most places at which a reported name is split into a method name and a suffix.
const MAX_CUTS: usize = 32;

impl Classes<'_> {
    pub fn test(&self, class: &[Id], name: &str, may_guess: bool) -> Vec<Id> {
        let lineage = self.lineage(class);
        let cuts =
            name.match_indices(['(', '[', '{', '<', '$', ' ']).map(|(at, _)| at).take(MAX_CUTS);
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
                Some(self.by_display_name(&lineage, name, |title| title.as_literal().is_some()))
                    .filter(|by_display_name| !by_display_name.is_empty())
                    .unwrap_or(methods)
            }
            None => {
                // A display name that is all holes fits any name. It must not match a method that
                // was removed, is hidden by a syntax error, or is inherited from a library.
                pattern!(LIKE_A_METHOD = r"^[a-z_]\w*(?:$|[(\[{])|\(\)$");
                let is_open = may_guess
                    && !LIKE_A_METHOD.is_match(name)
                    && !self.files[class[0].file].outline().has_errors;
                let mut fitting = self
                    .by_display_name(&lineage, name, |title| is_open || title.known_length() > 0);
                // Gradle's `[1] a` cannot come from a method whose rows are all written out and do
                // not include `a`. This holds only for the latest run, since the rows may have
                // changed after an earlier one.
                prefer(&mut fitting, |&id| {
                    let invocations = &self.files[id].details.invocations;
                    !may_guess
                        || invocations.is_empty()
                        || invocations.iter().any(|one| one.matches(name))
                });
                fitting
            }
        }
    }

    fn may_follow_a_method(&self, rest: &str) -> bool {
        match self.ecosystem {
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
            for id in files.members(class.file, Some(class.definition), name).rev() {
                // Two methods with one signature in the same class do not override each other. They
                // are under `#if` and `#else`.
                let is_override = |other: &&Id| {
                    files[**other].details.parameters == files[id].details.parameters
                        && (self.ecosystem == Language::Ruby
                            || (other.file, files[**other].parent) != (id.file, files[id].parent))
                };
                match methods.iter().find(is_override) {
                    _ if files[id].kind != Kind::Test => {}
                    Some(&by) => inherited_marks.extend(files[id].details.is_marked.then_some(by)),
                    None => methods.push(id),
                }
            }
        }

        let parameters = |id: Id| &files[id].details.parameters;
        let listed = listed(rest);
        if let Some(listed) = &listed {
            prefer(&mut methods, |&id| parameters(id).len() == listed.len());
            prefer(&mut methods, |&id| {
                parameters(id).iter().zip(listed).all(|(own, listed)| is_same_type(own, listed))
            });
        }
        prefer(&mut methods, |&id| files[id].details.is_marked || inherited_marks.contains(&id));
        if rest.is_empty() {
            prefer(&mut methods, |&id| parameters(id).is_empty());
        }
        Some(methods).filter(|methods| !methods.is_empty())
    }

    /// The tests whose display name or name template fits `name` best.
    fn by_display_name(
        &self,
        lineage: &[Id],
        name: &str,
        is_allowed: impl Fn(&Title) -> bool,
    ) -> Vec<Id> {
        let files = self.files;
        let rank = |title: &Title| (title.as_literal().is_some(), title.known_length());
        let mut fitting: Vec<(Id, &Title)> = Vec::new();
        for &class in lineage {
            let inherited_by = fitting.len();
            let tests =
                files[class.file].possibly_titled(name).map(|at| (at, &files[class.to(at)]));
            for (at, test) in tests.filter(|(_, test)| test.parent == Some(class.definition)) {
                let is_override = |&(other, _): &(Id, &Title)| {
                    files[other].title == test.title
                        && files[other].details.parameters == test.details.parameters
                };
                let template = Some(&test.title).filter(|title| title.as_literal().is_none());
                let titles = test
                    .details
                    .aliases
                    .iter()
                    .chain(template)
                    .filter(|title| is_allowed(title) && title.matches(name));
                let best = titles.max_by_key(|title| rank(title));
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
        // A display name that is all holes may produce a name that also fits `{0} is {1}` next to
        // it, so both are kept.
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
    // Kotlin's `Int` compiles to Java's `int` or `Integer`.
    own == listed || (own == "Int" && matches!(listed, "int" | "Integer"))
}
