//! A source file, which is read and parsed only once a test leads to it.

use std::sync::{Arc, OnceLock};

use foldhash::HashMap;

use super::title_entries::TitleEntries;
use crate::model::words::single_spaced;
use crate::model::{FilePath, LineIndex, Range};
use crate::source::{Kind, Language, Manifest, Outline, Unparsed};

/// A source file and the indexes that depend on it alone. Each keystroke makes a new locator, which
/// reuses every `File` except the edited one.
pub struct File {
    pub(super) path: FilePath,
    pub(super) language: Option<Language>,
    read: Box<dyn Fn() -> Arc<str> + Send + Sync>,
    parse: Box<dyn Fn(Language) -> Arc<Outline> + Send + Sync>,
    /// The trimmed lines, which are loaded only if a report names a line of this file.
    lines: OnceLock<Vec<(Range, Box<str>)>>,
    declared: OnceLock<Vec<Box<str>>>,
    manifest: OnceLock<Option<Manifest>>,
    outline: OnceLock<Arc<Outline>>,
    by_name: OnceLock<Vec<usize>>,
    by_alias: OnceLock<HashMap<Box<str>, Vec<usize>>>,
    pub(super) titles: OnceLock<TitleEntries>,
}

impl File {
    /// `read` gives its text and `parse` its outline. Each is called only when that is needed.
    pub fn new(
        path: FilePath,
        read: impl Fn() -> Arc<str> + Send + Sync + 'static,
        parse: impl Fn(Language) -> Arc<Outline> + Send + Sync + 'static,
    ) -> Self {
        Self {
            language: Language::of(&path),
            path,
            read: Box::new(read),
            parse: Box::new(parse),
            lines: OnceLock::new(),
            declared: OnceLock::new(),
            manifest: OnceLock::new(),
            outline: OnceLock::new(),
            by_name: OnceLock::new(),
            by_alias: OnceLock::new(),
            titles: OnceLock::new(),
        }
    }

    /// A file that is over the size limit, and so is never read.
    pub fn too_large(path: FilePath) -> Self {
        let outline = Arc::new(Outline::from(Unparsed::TooLarge));
        Self { outline: outline.into(), ..Self::new(path, Arc::default, |_| Arc::default()) }
    }

    /// Its outline, if anything has needed that yet.
    pub fn known_outline(&self) -> Option<&Outline> {
        self.outline.get().map(|outline| &**outline)
    }

    pub(super) fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| self.language.map(&self.parse).unwrap_or_default())
    }

    pub(super) fn declared(&self) -> &[Box<str>] {
        let scan = |language: Language| language.declared_names(&(self.read)());
        self.declared.get_or_init(|| self.language.map(scan).unwrap_or_default())
    }

    pub(super) fn is_scanned(&self) -> bool {
        self.declared.get().is_some()
    }

    pub(super) fn manifest(&self) -> Option<&Manifest> {
        self.manifest.get_or_init(|| Manifest::read(&self.path, &(self.read)())).as_ref()
    }

    /// The definitions named `name`, sorted by parent and then in source order. A group with a
    /// dotted name, such as `Shop.Cart`, is found by the last part.
    pub(super) fn named(&self, name: &str) -> &[usize] {
        let definitions = &self.outline().definitions;
        let last_part = |at: usize| {
            let name = definitions[at].name().trim_start_matches("r#");
            let last = (definitions[at].kind == Kind::Group).then(|| name.rsplit_once('.'));
            last.flatten().map_or(name, |(_, last)| last)
        };
        let all = self.by_name.get_or_init(|| {
            let mut all = Vec::from_iter(0..definitions.len());
            all.sort_by_cached_key(|&at| (last_part(at), definitions[at].parent));
            all
        });
        let name = name.trim_start_matches("r#");
        let from = &all[all.partition_point(|&at| last_part(at) < name)..];
        &from[..from.partition_point(|&at| last_part(at) == name)]
    }

    /// The definitions named `name` directly inside `parent`, in the order of the text.
    pub(super) fn members(&self, parent: Option<usize>, name: &str) -> &[usize] {
        let (all, definitions) = (self.named(name), &self.outline().definitions);
        let start = all.partition_point(|&at| definitions[at].parent < parent);
        &all[start..all.partition_point(|&at| definitions[at].parent <= parent)]
    }

    /// The tests that may be reported as `title` by an alias, or by a title with holes.
    pub(super) fn possibly_titled(&self, title: &str) -> impl Iterator<Item = usize> {
        let by_alias = self.by_alias.get_or_init(|| {
            let mut by_alias: HashMap<Box<str>, Vec<usize>> = HashMap::default();
            let tests = self
                .outline()
                .definitions
                .iter()
                .enumerate()
                .filter(|(_, one)| one.kind == Kind::Test);
            for (index, test) in tests {
                let template = Some(&test.title).filter(|title| title.as_literal().is_none());
                for alias in test.details.aliases.iter().chain(template) {
                    let same = by_alias
                        .entry(single_spaced(alias.as_literal().unwrap_or_default()).into())
                        .or_default();
                    same.extend((same.last() != Some(&index)).then_some(index));
                }
            }
            by_alias
        });
        [single_spaced(title), String::new()]
            .into_iter()
            .filter_map(|words| by_alias.get(&*words))
            .flatten()
            .copied()
    }

    /// A line's text without the space around it, and where that is. Lines count from 0.
    pub(super) fn line(&self, number: u32) -> Option<(Range, &str)> {
        let lines = self.lines.get_or_init(|| {
            let text = (self.read)();
            let index = LineIndex::new(&text);
            let trimmed = |line: std::ops::Range<usize>| {
                let start = line.end - text[line.clone()].trim_start().len();
                let content = text[line].trim();
                (index.range(start..start + content.len()), content.into())
            };
            index.lines().map(trimmed).collect()
        });
        lines.get(number as usize).map(|(range, text)| (*range, &**text))
    }

    /// The file's folder with a trailing slash, or an empty string at the top of the workspace.
    pub(super) fn folder(&self) -> &str {
        &self.path[..self.path.rfind('/').map_or(0, |slash| slash + 1)]
    }
}
