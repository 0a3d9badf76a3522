//! JavaScript and TypeScript: a test's full title is those of its groups and its own, joined.
//!
//! Runners and reporter templates differ in the joint, and in which attribute holds which part.

use std::sync::Arc;

use xxhash_rust::xxh3::xxh3_64;

use super::{Candidate, File, Id, Start, before};
use crate::model::Key;
use crate::source::{Kind, Language, Outline, Title};

/// Each test repeats its groups' titles, so a generated file could otherwise fill the memory.
const LONGEST_TITLE: usize = 2048;

/// A title under which a report may name a definition.
pub struct Entry {
    definition: usize,
    /// Without joints.
    title: Title,
    /// Whether it is without the titles of its groups.
    is_own: bool,
    /// Whether a helper function stands around it, so that any file may have run it.
    is_shared: bool,
    anchor: Anchor,
}

/// A hash of what every text that fits a title has: all of it if it has no holes, else a word.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Anchor(u64);

/// Each entry's anchor, file and place among the file's entries, sorted.
pub struct Index(Vec<(Anchor, usize, usize)>);

/// A way to read a key as a title.
struct Reading {
    text: String,
    form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    Full,
    /// The test's own title, without its groups'.
    Own,
    /// The classname and the name, which any runner's key can be read as. So the title's start must
    /// be known to fit.
    Joined,
}

/// How well a definition fits. A greater one is better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    is_in_named_file: bool,
    known_length: usize,
    is_exact: bool,
    is_test: bool,
}

pub fn entries(outline: &Outline) -> Vec<Entry> {
    // For each definition, its full title and whether it is shared.
    let mut full: Vec<Option<(Title, bool)>> = Vec::with_capacity(outline.definitions.len());
    let mut entries = Vec::new();
    for (index, definition) in outline.definitions.iter().enumerate() {
        let at_top = || Some((Title::default(), definition.kind == Kind::Helper));
        let joined = definition.parent.map_or_else(at_top, |parent| full[parent].clone()).map(
            |(mut title, is_shared)| {
                title.push_text(" ");
                // Whoever calls a helper may add groups, or none.
                if definition.kind == Kind::Helper {
                    title.push_hole()
                } else {
                    title.push(&definition.title)
                }
                (title.map(words), is_shared)
            },
        );
        full.push(joined.filter(|(title, _)| {
            title.pieces().map(|piece| piece.len() + 1).sum::<usize>() <= LONGEST_TITLE
        }));
        let Some((title, is_shared)) = full[index].clone() else { continue };

        // A title that is all holes fits too many tests, unless its groups are known.
        let is_known = definition.title.known_length() > 0;
        let is_plain_test = definition.kind == Kind::Test && !is_shared;
        let own =
            (is_known && definition.parent.is_some()).then(|| (definition.title.map(words), true));
        for (title, is_own) in
            (is_known || is_plain_test).then_some((title, false)).into_iter().chain(own)
        {
            let anchor = Anchor::new(
                title.as_literal().or(title.longest_word()).unwrap_or_default(),
                is_own,
            );
            entries.push(Entry { definition: index, title, is_own, is_shared, anchor });
        }
    }
    entries
}

impl Anchor {
    fn new(text: &str, is_own: bool) -> Self {
        Self(xxh3_64(text.as_bytes()) ^ u64::from(is_own))
    }
}

impl Index {
    pub fn new(files: &[Arc<File>]) -> Self {
        let mut all = Vec::new();
        for (index, file) in files.iter().enumerate() {
            all.extend(file.titles.iter().enumerate().map(|(at, entry)| (entry.anchor, index, at)));
        }
        all.sort_unstable();
        Self(all)
    }

    fn with(&self, anchor: Anchor) -> impl Iterator<Item = (usize, usize)> {
        let from_here = self.0[self.0.partition_point(|&(other, ..)| other < anchor)..].iter();
        from_here.take_while(move |&&(other, ..)| other == anchor).map(|&(_, file, at)| (file, at))
    }

    pub fn find<'a>(
        &self,
        files: &'a [Arc<File>],
        key: &Key,
        hint: Option<&str>,
    ) -> Vec<Candidate<'a>> {
        // A case that is named after a file stands for that file failing to load.
        if is_script(&key.name) && (key.name.starts_with('/') || *key.name == *key.classname) {
            return Vec::new();
        }
        let named = [&*key.classname, &*key.suite]
            .into_iter()
            .find(|part| is_script(part) && *part != &*key.name);
        let named = hint.or(named).map(|path| path.replace('\\', "/"));
        let named =
            named.as_deref().map(|path| path.trim_start_matches("../").trim_start_matches("./"));

        let mut fits: Vec<(Fit, Id)> = Vec::new();
        for reading in readings(key, named.is_some()) {
            let anchors = reading.text.split(' ').chain([&*reading.text, ""]);
            for (file, at) in
                anchors.flat_map(|text| self.with(Anchor::new(text, reading.form == Form::Own)))
            {
                let entry = &files[file].titles[at];
                let id = Id { file, definition: entry.definition };
                fits.extend(fit(&files[file], entry, &reading, named).map(|fit| (fit, id)));
            }
        }
        let Some(best) = fits.iter().map(|&(fit, _)| fit).max() else { return Vec::new() };
        // `it.each(…)('%s')` may well give a title that also fits the `'parses %s'` beside it.
        let is_rival = |fit: Fit, id: Id| {
            !best.is_exact
                && fit.is_in_named_file == best.is_in_named_file
                && id.get(files).title.known_length() == 0
        };
        let mut ids: Vec<Id> = fits
            .into_iter()
            .filter(|&(fit, id)| fit == best || is_rival(fit, id))
            .map(|(_, id)| id)
            .collect();
        ids.sort_unstable();
        ids.dedup();
        ids.into_iter()
            .map(|id| Candidate { id, start: Start::Above(&files[id.file].path) })
            .collect()
    }
}

/// Every reading accounts for the classname, so that a Java method `add` is not taken for `it('add')`.
fn readings(key: &Key, has_file: bool) -> Vec<Reading> {
    // node:test escapes a quote twice.
    let [suite, classname, name] =
        [&*key.suite, &*key.classname, &*key.name].map(|part| words(&part.replace("&quot;", "\"")));
    let full = |text: String| Reading { text, form: Form::Full };
    let joined = |outer: &str| words(&format!("{outer} {name}"));
    let mut readings = Vec::new();
    if name.starts_with(&classname) || name.ends_with(&classname) || is_script(&classname) {
        readings.push(full(name.clone()));
    }
    if classname == "test" {
        readings.push(full(joined(&suite)));
    } else if classname.ends_with(&name) && classname != name {
        readings.push(full(classname.clone()));
    }
    if has_file && classname != name {
        readings.push(Reading { text: name.clone(), form: Form::Own });
    }
    if classname != name && !classname.is_empty() && classname != "test" && !is_script(&classname) {
        readings.push(Reading { text: joined(&classname), form: Form::Joined });
    }
    readings
}

fn fit(file: &File, entry: &Entry, reading: &Reading, named: Option<&str>) -> Option<Fit> {
    let is_in_named_file = named.is_some_and(|named| is_same_file(&file.path, named));
    let title = &entry.title;
    let is_possible = is_in_named_file
        || match reading.form {
            // Shared tests are defined in one file and reported under another.
            _ if named.is_some() => entry.is_shared && !entry.is_own,
            Form::Joined => title.pieces().next() != Some(""),
            Form::Full | Form::Own => title.known_length() > 0,
        };
    (is_possible && title.matches(&reading.text)).then(|| Fit {
        is_in_named_file,
        known_length: title.known_length(),
        is_exact: title.as_literal().is_some(),
        is_test: file.outline.definitions[entry.definition].kind == Kind::Test,
    })
}

/// Either path may be the longer: one is from another machine, or relative to a package.
fn is_same_file(path: &str, named: &str) -> bool {
    before(path, named, '/').or(before(named, path, '/')).is_some()
}

fn is_script(text: &str) -> bool {
    Language::of(text).is_some_and(|language| language != Language::Python)
        && (text.contains(['/', '\\'])
            || text.matches('.').count() > 1
            || !text.starts_with(char::is_uppercase))
        && !text.split(['/', '\\']).next().is_some_and(|first| first.contains(' '))
}

/// `text` with one space between its words, and without the joints that runners put between titles.
fn words(text: &str) -> String {
    text.split_whitespace().filter(|word| !is_joint(word)).collect::<Vec<&str>>().join(" ")
}

fn is_joint(word: &str) -> bool {
    matches!(word, ">" | "›" | "/")
}
