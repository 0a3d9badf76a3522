//! The features by which a test's definition can be recognised after it has been renamed.

use xxhash_rust::xxh3::xxh3_64;

use super::{Location, Locator};
use crate::source::{Body, Definition, Kind, Title};

pub struct DefinitionFingerprint<'a> {
    pub location: Location,
    pub template: Option<&'a Title>,
    /// A hash of the definition's title. Stores keep it, so it must not change.
    pub title: u32,
    /// A hash of the titles of the definitions before and after it. Stores keep this too.
    pub between: u32,
    pub body: Option<&'a Body>,
}

impl Locator {
    /// The fingerprint of the definition at `at`. A line in a language that we cannot parse gets a fingerprint
    /// that holds only its line number.
    pub fn fingerprint(&self, at: &Location) -> Option<DefinitionFingerprint<'_>> {
        let definitions = &self.files[self.files.at(&at.path)?].outline().definitions;
        let index =
            definitions.iter().position(|one| one.range == at.range && one.kind != Kind::Helper);
        let bare = || DefinitionFingerprint {
            location: at.clone(),
            template: None,
            title: at.range.start.line,
            between: 0,
            body: None,
        };
        Some(index.map_or_else(bare, |index| fingerprint(at, definitions, index)))
    }

    /// The fingerprints of all tests in a file.
    pub fn fingerprints(&self, path: &str) -> impl Iterator<Item = DefinitionFingerprint<'_>> {
        self.files.at(path).map(|file| &self.files[file]).into_iter().flat_map(|file| {
            let definitions = &file.outline().definitions;
            let tests = definitions.iter().enumerate().filter(|(_, one)| one.kind.is_test());
            tests.map(|(index, one)| {
                fingerprint(
                    &Location { path: file.path.clone(), range: one.range },
                    definitions,
                    index,
                )
            })
        })
    }
}

fn fingerprint<'a>(
    at: &Location,
    definitions: &'a [Definition],
    index: usize,
) -> DefinitionFingerprint<'a> {
    let title =
        |index: usize| definitions.get(index).map(|one| one.title.shown()).unwrap_or_default();
    let hash = |text: String| xxh3_64(text.as_bytes()) as u32;
    let own = &definitions[index];
    DefinitionFingerprint {
        location: at.clone(),
        template: Some(&own.title).filter(|title| title.as_literal().is_none()),
        title: hash(title(index)),
        between: hash(format!("{}\n{}", title(index.wrapping_sub(1)), title(index + 1))),
        body: own.body.as_ref(),
    }
}
