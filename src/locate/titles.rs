//! Finds tests whose titles are free text.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use super::File;
use super::files::{Files, Id};
use super::search::{Search, Start};
use super::title_entries::{Anchor, TitleEntries, TitleEntry, Titling};

/// The titles of one runner, or of those that share an ecosystem.
pub struct Index {
    titling: Titling,
    /// Sorted pairs of a lookup hash and a file that has a title with that hash. The list is built
    /// when the first test that names no file is looked up.
    files: OnceLock<Vec<(Anchor, usize)>>,
}

/// A title that a key may stand for.
pub struct Reading {
    pub text: String,
    pub form: TitleForm,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TitleForm {
    Full,
    /// The test's own title, without its groups'.
    Own,
    /// The classname followed by the name. Any runner's key can be read in this way, so it matches
    /// only a title that starts with known text.
    Joined,
}

/// How well a definition fits. A greater one is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct TitleFit {
    known_length: usize,
    is_exact: bool,
    is_test: bool,
}

impl Index {
    pub fn new(titling: Titling) -> Self {
        Self { titling, files: OnceLock::new() }
    }

    /// `named` has the files that the key or the report names, if it names one.
    pub fn find(&self, search: &mut Search, readings: &[Reading], named: Option<&[usize]>) {
        search.container = named.and_then(<[_]>::first).copied().or(search.container);
        self.find_among(search, readings, named, |_, _| true);
    }

    /// Like [`Self::find`], but only among the definitions that `is_allowed` accepts.
    pub fn find_among(
        &self,
        search: &mut Search,
        readings: &[Reading],
        named: Option<&[usize]>,
        is_allowed: impl Fn(Id, &TitleEntry) -> bool,
    ) {
        let (files, may_guess) = (search.files, search.may_guess());
        let allowed = |&(id, entry): &(Id, &TitleEntry)| is_allowed(id, entry);
        let mut fits: Vec<(Id, &TitleEntry)> = Vec::new();
        for reading in readings {
            for &file in named.unwrap_or_default() {
                fits.extend(self.fitting(files, file, reading).filter(allowed));
            }
        }
        // Shared tests are defined in one file and reported under another.
        if fits.iter().all(|(_, entry)| entry.is_guess) {
            for reading in readings {
                let is_possible = |(_, entry): &(Id, &TitleEntry)| match reading.form {
                    _ if named.is_some() => entry.is_shared && !entry.is_own && !entry.is_guess,
                    TitleForm::Joined => entry.title.pieces().next() != Some(""),
                    TitleForm::Full | TitleForm::Own => entry.title.known_length() > 0,
                };
                for file in self.files_for(files, reading) {
                    fits.extend(
                        self.fitting(files, file, reading).filter(is_possible).filter(allowed),
                    );
                }
            }
        }
        fits.retain(|&(id, entry)| may_guess || !(entry.is_guess || files[id].details.is_untitled));
        let fit = |&(id, entry): &(Id, &TitleEntry)| TitleFit {
            known_length: entry.title.known_length(),
            is_exact: entry.title.as_literal().is_some()
                || (entry.is_shared
                    && files[id].title.as_literal().is_some()
                    && files[id].kind.is_test()
                    && named.is_some()),
            is_test: files[id].kind.is_test(),
        };
        let Some(best) = fits.iter().map(fit).max() else { return };
        // `it.each(…)('%s')` may produce a title that also fits the `'parses %s'` next to it, so
        // both are offered. If such a title is matched without its groups, it competes only with a
        // title that also starts with a hole.
        let is_loose =
            fits.iter().any(|one| fit(one) == best && one.1.title.pieces().next() == Some(""));
        let competes =
            |entry: &TitleEntry| entry.is_guess && !best.is_exact && (is_loose || !entry.is_own);
        for (id, _) in fits.iter().filter(|one| fit(one) == best || competes(one.1)) {
            search.offer(*id, Start::Above(&files[id.file].path));
        }
    }

    fn entries<'f>(&self, file: &'f File) -> &'f [TitleEntry] {
        &file.titles.get_or_init(|| TitleEntries::new(file.outline(), &self.titling)).0
    }

    fn fitting<'f>(
        &self,
        files: &'f Files,
        file: usize,
        reading: &Reading,
    ) -> impl Iterator<Item = (Id, &'f TitleEntry)> {
        let entries = self.entries(&files[file]);
        let anchored =
            reading.anchors().flat_map(move |anchor| with(entries, anchor, |entry| entry.anchor));
        anchored
            .filter(|entry| entry.title.matches(&reading.text))
            .map(move |entry| (Id { file, definition: entry.definition }, entry))
    }

    fn files_for(&self, files: &Files, reading: &Reading) -> Vec<usize> {
        let all = self.files.get_or_init(|| {
            let Titling { ecosystem, markers, .. } = self.titling;
            let ecosystem: Vec<usize> = match markers {
                Some(markers) => {
                    let marked =
                        markers.iter().flat_map(|marker| files.declaring(ecosystem, marker));
                    Vec::from_iter(marked.copied().collect::<BTreeSet<usize>>())
                }
                None => files.of_ecosystem(ecosystem).to_vec(),
            };
            files.prepare(
                &ecosystem,
                |file| file.titles.get().is_some(),
                |file| _ = self.entries(file),
            );
            let anchors = |&file: &usize| {
                self.entries(&files[file]).iter().map(move |entry| (entry.anchor, file))
            };
            let mut all: Vec<(Anchor, usize)> = ecosystem.iter().flat_map(anchors).collect();
            all.sort_unstable();
            all.dedup();
            all
        });
        let anchored =
            reading.anchors().flat_map(|anchor| with(all, anchor, |&(anchor, _)| anchor));
        let mut found: Vec<usize> = anchored.map(|&(_, file)| file).collect();
        found.sort_unstable();
        found.dedup();
        found
    }
}

/// The items in `sorted` that have the given lookup hash.
fn with<T>(sorted: &[T], anchor: Anchor, anchor_of: fn(&T) -> Anchor) -> &[T] {
    let start = sorted.partition_point(|one| anchor_of(one) < anchor);
    &sorted[start..sorted.partition_point(|one| anchor_of(one) <= anchor)]
}

impl Reading {
    fn anchors(&self) -> impl Iterator<Item = Anchor> {
        let texts = self.text.split(' ').chain([&*self.text, ""]);
        texts.map(|text| Anchor::new(text, self.form == TitleForm::Own))
    }
}
