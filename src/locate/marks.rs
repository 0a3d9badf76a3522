//! What a definition can be known by, once it has another title.

use xxhash_rust::xxh3::xxh3_64;

use super::{Location, Locator};
use crate::source::{Body, Definition, Kind, Title};

pub struct Mark<'a> {
    pub location: Location,
    pub template: Option<&'a Title>,
    /// Hashes of its title, and of those before and after it. Stores keep them.
    pub title: u32,
    pub between: u32,
    pub body: Option<&'a Body>,
}

impl Locator {
    /// A line in a language that we cannot read has one too, which says nothing.
    pub fn mark(&self, at: &Location) -> Option<Mark<'_>> {
        let definitions = &self.files[self.files.at(&at.path)?].outline().definitions;
        let index =
            definitions.iter().position(|one| one.range == at.range && one.kind != Kind::Helper);
        let bare = || Mark {
            location: at.clone(),
            template: None,
            title: at.range.start.line,
            between: 0,
            body: None,
        };
        Some(index.map_or_else(bare, |index| mark(at, definitions, index)))
    }

    /// Those of the tests in a file.
    pub fn marks(&self, path: &str) -> impl Iterator<Item = Mark<'_>> {
        self.files.at(path).map(|file| &self.files[file]).into_iter().flat_map(|file| {
            let definitions = &file.outline().definitions;
            let tests = definitions.iter().enumerate().filter(|(_, one)| one.kind.is_test());
            tests.map(|(index, one)| {
                mark(&Location { path: file.path.clone(), range: one.range }, definitions, index)
            })
        })
    }
}

fn mark<'a>(at: &Location, definitions: &'a [Definition], index: usize) -> Mark<'a> {
    let title =
        |index: usize| definitions.get(index).map(|one| one.title.shown()).unwrap_or_default();
    let hash = |text: String| xxh3_64(text.as_bytes()) as u32;
    let own = &definitions[index];
    Mark {
        location: at.clone(),
        template: Some(&own.title).filter(|title| title.as_literal().is_none()),
        title: hash(title(index)),
        between: hash(format!("{}\n{}", title(index.wrapping_sub(1)), title(index + 1))),
        body: own.body.as_ref(),
    }
}
