//! Tests whose titles are free text. A full title is those of the groups and the test's own, joined.

use std::sync::OnceLock;

use xxhash_rust::xxh3::xxh3_64;

use super::File;
use super::files::{Files, Id};
use super::search::{Search, Start};
use crate::source::{Kind, Language, Outline, Title};

/// Each test repeats its groups' titles, so a generated file could otherwise fill the memory.
const LONGEST_TITLE: usize = 2048;
const MOST_FULL_TITLES: usize = 24;

/// One file's entries, in the order of their anchors.
pub struct TitleEntries(Vec<TitleEntry>);

/// A title under which a report may name a definition.
struct TitleEntry {
    anchor: Anchor,
    definition: usize,
    /// Without joints.
    title: Title,
    /// Whether it is without the titles of its groups.
    is_own: bool,
    /// Whether a helper stands around it, so that any file may have run it.
    is_shared: bool,
    /// Whether its own part is made up when it runs, and may be just like another test's.
    is_guess: bool,
}

/// A hash of what every text that fits a title has: all of it if it has no holes, else a word.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Anchor(u64);

/// The titles of one ecosystem.
pub struct Index {
    ecosystem: Language,
    /// Gives a text with one space between its words, and without the joints between titles.
    words: fn(&str) -> String,
    /// Each anchor with a file that has it, sorted. It is made for the first test that names no file.
    files: OnceLock<Vec<(Anchor, usize)>>,
}

/// A way to read a key as a title.
pub struct Reading {
    pub text: String,
    pub form: TitleForm,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum TitleForm {
    Full,
    /// The test's own title, without its groups'.
    Own,
    /// The classname and the name, which any runner's key can be read as. So the title's start must
    /// be known to fit.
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
    pub fn new(ecosystem: Language, words: fn(&str) -> String) -> Self {
        Self { ecosystem, words, files: OnceLock::new() }
    }

    /// `named` has the files that the key or the report names, if it names one.
    pub fn find(&self, search: &mut Search, readings: &[Reading], named: Option<&[usize]>) {
        let (files, may_guess) = (search.files, search.may_guess());
        let mut fits: Vec<(Id, &TitleEntry)> = Vec::new();
        for reading in readings {
            for &file in named.unwrap_or_default() {
                fits.extend(self.fitting(files, file, reading));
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
                    fits.extend(self.fitting(files, file, reading).filter(is_possible));
                }
            }
        }
        search.container = named.and_then(<[_]>::first).copied().or(search.container);

        fits.retain(|&(id, entry)| may_guess || !(entry.is_guess || files[id].details.is_untitled));
        let fit = |&(id, entry): &(Id, &TitleEntry)| TitleFit {
            known_length: entry.title.known_length(),
            is_exact: entry.title.as_literal().is_some()
                || (entry.is_shared
                    && files[id].title.as_literal().is_some()
                    && files[id].kind == Kind::Test
                    && named.is_some()),
            is_test: files[id].kind == Kind::Test,
        };
        let Some(best) = fits.iter().map(fit).max() else { return };
        // `it.each(…)('%s')` may well give a title that also fits the `'parses %s'` beside it.
        for (id, _) in
            fits.iter().filter(|one| fit(one) == best || (one.1.is_guess && !best.is_exact))
        {
            search.offer(*id, Start::Above(&files[id.file].path));
        }
    }

    fn entries<'f>(&self, file: &'f File) -> &'f [TitleEntry] {
        &file.titles.get_or_init(|| TitleEntries::new(file.outline(), self.words)).0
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
            let ecosystem = files.of_ecosystem(self.ecosystem);
            files.prepare(
                ecosystem,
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

/// The part of `sorted` that has `anchor`.
fn with<T>(sorted: &[T], anchor: Anchor, anchor_of: fn(&T) -> Anchor) -> &[T] {
    let start = sorted.partition_point(|one| anchor_of(one) < anchor);
    &sorted[start..sorted.partition_point(|one| anchor_of(one) <= anchor)]
}

impl TitleEntries {
    fn new(outline: &Outline, words: fn(&str) -> String) -> Self {
        // For each definition, the full titles that it may have, each with whether it is a guess.
        let mut full: Vec<Vec<(Title, bool)>> = Vec::with_capacity(outline.definitions.len());
        let mut entries = Vec::new();
        for (index, definition) in outline.definitions.iter().enumerate() {
            let is_known = definition.title.known_length() > 0;
            let mut own: Vec<(Title, bool)> =
                definition.titles().map(|title| (title.clone(), false)).collect();
            own[0].1 = !is_known || definition.details.is_untitled;
            if definition.kind == Kind::Helper {
                // Whoever uses a helper may add groups or none, and RSpec may add the helper's title.
                let mut titled = Title::hole();
                titled.push_text(" ");
                titled.push(&definition.title);
                own = [Title::hole()]
                    .into_iter()
                    .chain(is_known.then_some(titled))
                    .map(|title| (title, true))
                    .collect();
            }
            let at_top = vec![(Title::default(), false)];
            let outer = definition.parent.map_or(&at_top, |parent| &full[parent]);
            let join = |(outer, _): &(Title, bool), (own, is_guess): &(Title, bool)| {
                let mut title = outer.clone();
                title.push_text(" ");
                title.push(own);
                (title.map(words), *is_guess)
            };
            let joined = outer.iter().flat_map(|outer| own.iter().map(move |own| join(outer, own)));
            let is_short = |(title, _): &(Title, bool)| {
                title.pieces().map(|piece| piece.len() + 1).sum::<usize>() <= LONGEST_TITLE
            };
            full.push(joined.filter(is_short).take(MOST_FULL_TITLES).collect());

            let is_shared = outline.outward(index).any(|around| around.kind == Kind::Helper);
            // A title that is all holes fits too many tests, unless its groups are known.
            if definition.kind == Kind::Helper
                || !(is_known || (definition.kind == Kind::Test && !is_shared))
            {
                continue;
            }
            let own = (is_known && definition.parent.is_some())
                .then(|| ((definition.title.map(words), false), true));
            for ((title, is_guess), is_own) in
                full[index].iter().map(|one| (one.clone(), false)).chain(own)
            {
                let anchor = Anchor::new(
                    title.as_literal().or(title.longest_word()).unwrap_or_default(),
                    is_own,
                );
                entries.push(TitleEntry {
                    anchor,
                    definition: index,
                    title,
                    is_own,
                    is_shared,
                    is_guess,
                });
            }
        }
        entries.sort_by_key(|entry| entry.anchor);
        Self(entries)
    }
}

impl Reading {
    fn anchors(&self) -> impl Iterator<Item = Anchor> {
        let texts = self.text.split(' ').chain([&*self.text, ""]);
        texts.map(|text| Anchor::new(text, self.form == TitleForm::Own))
    }
}

impl Anchor {
    fn new(text: &str, is_own: bool) -> Self {
        Self(xxh3_64(text.as_bytes()) ^ u64::from(is_own))
    }
}
