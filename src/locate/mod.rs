//! Finds the definition that a report's key stands for.
//!
//! A diagnostic on the wrong test is worse than none, so what stays ambiguous is not located.

mod catch2;
mod classes;
mod file;
mod files;
mod fingerprints;
mod fragment;
mod ginkgo;
mod go;
mod googletest;
mod inheritance;
mod javascript;
mod kotest;
mod narrow;
mod pest;
mod python;
mod ruby;
mod rust;
mod search;
mod title_entries;
mod titles;

#[cfg(test)]
mod tests;

use std::sync::Arc;

pub use file::File;
pub use fragment::Fragment;
pub use narrow::only;

use crate::model::{FilePath, Key, Position, Range};
use crate::source::{Definition, Kind, Language, Unparsed};
use files::Files;
use search::Search;

/// Offers the definitions that a key may stand for, assuming that one family of runners wrote it.
type Finder = fn(&Locator, &mut Search, &Key);

/// The finders, each with the ecosystem of its files. They are tried in this order, from those with
/// the most specific keys to those whose titles are free text.
const FINDERS: [(Language, Finder); 12] = [
    (Language::Go, |locator, search, key| locator.go.find(search, key)),
    (Language::Rust, |_, search, key| rust::find(search, key)),
    (Language::Python, |_, search, key| python::find(search, key)),
    (Language::Java, |locator, search, key| {
        if !kotest::find(&locator.kotest, search, key) {
            classes::find(search, Language::Java, key);
        }
    }),
    (Language::CSharp, |_, search, key| classes::find(search, Language::CSharp, key)),
    (Language::Php, |_, search, key| classes::find(search, Language::Php, key)),
    (Language::Php, |locator, search, key| pest::find(&locator.pest, search, key)),
    (Language::Cpp, |_, search, key| googletest::find(search, key)),
    (Language::Ruby, |locator, search, key| ruby::find(&locator.ruby, search, key)),
    (Language::JavaScript, |locator, search, key| {
        javascript::find(&locator.javascript, search, key)
    }),
    (Language::Go, |locator, search, key| ginkgo::find(&locator.ginkgo, search, key)),
    (Language::Cpp, |locator, search, key| catch2::find(&locator.catch2, search, key)),
];

/// The definitions of a workspace. Making one reads nothing.
pub struct Locator {
    files: Files,
    go: go::GoPackages,
    ruby: titles::Index,
    javascript: titles::Index,
    kotest: titles::Index,
    pest: titles::Index,
    ginkgo: titles::Index,
    catch2: titles::Index,
}

/// What is known about a test beside its key.
#[derive(Default)]
pub struct Hints<'a> {
    /// The `file` attribute, which may be stale, absolute or relative to a package.
    pub file: Option<&'a str>,
    pub line: Option<u32>,
    /// The reports that have the test, each with the folder of the package that it lies in.
    pub reports: Vec<(&'a str, &'a str)>,
    /// Whether only earlier runs have the test, so that it may well have been removed.
    pub is_past: bool,
}

/// A definition's name in its file.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    pub path: FilePath,
    pub range: Range,
}

/// Why no definition fits a test.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Miss {
    /// The test's module, class or file exists, but the test is not in it.
    NotIn {
        path: FilePath,
        has_errors: bool,
    },
    Unparsed(FilePath, Unparsed),
    /// The file that the report names is not among the sources.
    NoSuchFile(Box<str>),
    /// The file is in a language that we cannot parse, and the report gives no usable line in it.
    NoLine(FilePath),
    /// Nothing in the key or the report leads to a file.
    NoFile,
}

impl<'a> Hints<'a> {
    /// The path in the `file` attribute.
    fn path(&self) -> Option<&'a str> {
        self.file.map(pest::without_title)
    }
}

impl Locator {
    pub fn new(files: impl IntoIterator<Item = Arc<File>>) -> Self {
        Self {
            files: Files::new(files.into_iter().collect()),
            go: go::GoPackages::default(),
            ruby: titles::Index::new(ruby::TITLE_RULES),
            javascript: titles::Index::new(javascript::TITLE_RULES),
            kotest: titles::Index::new(kotest::TITLE_RULES),
            pest: titles::Index::new(pest::TITLE_RULES),
            ginkgo: titles::Index::new(ginkgo::TITLE_RULES),
            catch2: titles::Index::new(catch2::TITLE_RULES),
        }
    }

    /// Every definition that fits equally well. The test is located if there is just one.
    pub fn find(&self, key: &Key, hints: &Hints) -> Result<Vec<Location>, Miss> {
        let mut search = Search::new(&self.files, hints);
        let is_in_another_language =
            search.named_files.iter().all(|&file| self.files[file].language.is_none());
        if is_in_another_language && let Some(found) = self.on_named_line(&search, |_| true) {
            return Ok(found);
        }
        let named_ecosystem = hints.path().and_then(Language::of).map(Language::ecosystem);
        for (ecosystem, find) in FINDERS {
            if self.files.of_ecosystem(ecosystem).is_empty()
                || named_ecosystem.is_some_and(|named| named != ecosystem)
            {
                continue;
            }
            find(self, &mut search, key);
            if search.has_found() {
                return Ok(search.best());
            }
        }
        // In a language that we parse, the report's line is trusted only if it contains the test's
        // name.
        let name = key.name.split(['/', '[', '(']).next().unwrap_or_default().trim();
        let shows_name = |line: &str| !name.is_empty() && has_word(line, name);
        self.on_named_line(&search, shows_name).ok_or_else(|| self.miss(&search))
    }

    /// Whether the key fits several tests in the source without the report's hints. This matters
    /// for a register entry, which has nothing but the key.
    pub fn fits_several(&self, key: &Key, hints: &Hints) -> bool {
        let own = self.find(key, hints).unwrap_or_default();
        // If the suite is named after its package, the key already tells the packages apart.
        let names_suite = |(_, package): &(&str, &str)| {
            package
                .split('/')
                .rfind(|name| !name.is_empty())
                .is_some_and(|name| has_word(&key.suite, name))
        };
        if own.len() > 1 || hints.reports.iter().any(names_suite) {
            return own.len() > 1;
        }
        let all = self.find(key, &Hints { is_past: hints.is_past, ..Hints::default() });
        all.is_ok_and(|all| all.len() > 1 && own.iter().all(|one| all.contains(one)))
    }

    /// The location of what may be a test's name at `position`, and fragments of that name. A key
    /// can be located there only if it contains one of the fragments, or if its report names that
    /// line.
    pub fn definition_at(
        &self,
        path: &str,
        position: Position,
    ) -> Option<(Location, Vec<Fragment<'_>>)> {
        let file = &self.files[self.files.at(path)?];
        let outline = file.outline();
        let is_here = |one: &Definition| one.kind != Kind::Helper && one.range.touches(position);
        let (range, fragments) = match outline.definitions.iter().position(is_here) {
            Some(index) => {
                // If nothing is known of a title, its group's title is used, since the key contains
                // both.
                let known = outline
                    .outward(index)
                    .map(Fragment::all_of)
                    .find(|all| all.iter().all(|one| !one.text.is_empty()));
                (outline.definitions[index].range, known.unwrap_or(vec![Fragment::default()]))
            }
            None => (file.line(position.line)?.0, Vec::new()),
        };
        Some((Location { path: file.path.clone(), range }, fragments))
    }

    /// The sources that have turned out to be unfit for parsing.
    pub fn unparsed(&self) -> impl Iterator<Item = (&FilePath, Unparsed)> {
        let all = self.files.all().iter();
        all.filter_map(|file| Some((&file.path, file.known_outline()?.unparsed?)))
    }

    fn on_named_line(
        &self,
        search: &Search,
        is_believed: impl Fn(&str) -> bool,
    ) -> Option<Vec<Location>> {
        let number = search.hints.line?.checked_sub(1).filter(|_| search.may_guess())?;
        let packages = || search.hints.reports.iter().map(|(_, package)| package);
        let on_line = |&file: &usize| {
            let file = &self.files[file];
            let is_ours = packages().all(|package| file.path.starts_with(package));
            let line = file.line(number).filter(|(_, line)| !line.is_empty() && is_believed(line));
            line.filter(|_| is_ours || search.named_files.len() == 1)
                .map(|(range, _)| Location { path: file.path.clone(), range })
        };
        Some(search.named_files.iter().filter_map(on_line).collect::<Vec<Location>>())
            .filter(|found| !found.is_empty())
    }

    fn miss(&self, search: &Search) -> Miss {
        let file =
            search.container.or(search.named_files.first().copied()).map(|file| &self.files[file]);
        match (file, search.hints.path()) {
            (Some(file), _) if let Some(why) = file.outline().unparsed => {
                Miss::Unparsed(file.path.clone(), why)
            }
            (Some(file), _) if file.language.is_none() => Miss::NoLine(file.path.clone()),
            (Some(file), _) => {
                Miss::NotIn { path: file.path.clone(), has_errors: file.outline().has_errors }
            }
            (None, Some(named)) => Miss::NoSuchFile(named.into()),
            (None, None) => Miss::NoFile,
        }
    }
}

fn has_word(text: &str, word: &str) -> bool {
    let is_in_word = |character: char| character.is_alphanumeric() || character == '_';
    text.match_indices(word).any(|(at, _)| {
        !text[..at].ends_with(is_in_word) && !text[at + word.len()..].starts_with(is_in_word)
    })
}
