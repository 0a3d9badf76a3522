//! The titles under which a report may name the definitions of one file. A full title is the titles
//! of the enclosing groups, followed by the test's own.

use xxhash_rust::xxh3::xxh3_64;

use crate::source::{Definition, Kind, Language, Outline, Title};

/// Each test repeats its groups' titles, so a generated file could otherwise fill the memory.
const MAX_TITLE_BYTES: usize = 2048;
const MAX_FULL_TITLES: usize = 24;

/// How a runner makes a test's full title.
#[derive(Clone, Copy)]
pub struct TitleRules {
    pub ecosystem: Language,
    /// For a language in which only specs have titles, the names that mark a file with specs. Such
    /// a file declares at least one of them.
    pub markers: Option<&'static [&'static str]>,
    /// What stands between a group's title and the next.
    pub separator: &'static str,
    /// Normalises a title: it leaves one space between words, and drops what differs between
    /// reporters.
    pub words: fn(&str) -> String,
    /// Whether a report may give only the test's own title, even if that title is computed at run
    /// time.
    pub may_omit_groups: bool,
}

/// One file's entries, sorted by their lookup hashes.
pub struct TitleEntries(pub Vec<TitleEntry>);

/// A title under which a report may name a definition.
pub struct TitleEntry {
    pub hash: LookupHash,
    pub definition: usize,
    /// The title after [`TitleRules::words`] has normalised it.
    pub title: Title,
    /// Whether this is the test's own title, without the titles of its groups.
    pub is_own: bool,
    /// Whether the definition is inside a helper, so that any file may have run it.
    pub is_shared: bool,
    /// Whether the test's own title is computed at run time, and so may equal another test's.
    pub is_guess: bool,
}

/// A hash for finding the titles that may fit a reported name. It is the hash of the whole title,
/// or of its longest word if the title has holes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct LookupHash(u64);

impl TitleRules {
    /// For a language in which every definition has a title.
    pub const fn of_all(ecosystem: Language, words: fn(&str) -> String) -> Self {
        Self { ecosystem, markers: None, separator: " ", words, may_omit_groups: false }
    }

    /// For a language that has specs among ordinary classes and functions.
    pub const fn of_specs(
        ecosystem: Language,
        markers: &'static [&'static str],
        words: fn(&str) -> String,
    ) -> Self {
        Self { markers: Some(markers), ..Self::of_all(ecosystem, words) }
    }

    /// The part that a definition plays in titles. A class around specs plays none.
    fn role(&self, definition: &Definition) -> Option<Kind> {
        match definition.kind {
            kind if self.markers.is_none() => Some(kind),
            Kind::Spec => Some(Kind::Test),
            Kind::SpecGroup => Some(Kind::Group),
            Kind::Test | Kind::Helper => Some(Kind::Helper),
            _ => None,
        }
    }
}

impl TitleEntries {
    pub fn new(outline: &Outline, rules: &TitleRules) -> Self {
        let words = rules.words;
        // For each definition, the full titles that it may have, each with whether it is a guess.
        let mut full: Vec<Vec<(Title, bool)>> = Vec::with_capacity(outline.definitions.len());
        let mut entries = Vec::new();
        let at_top = vec![(Title::default(), false)];
        for (index, definition) in outline.definitions.iter().enumerate() {
            let outer = definition.parent.map_or(&at_top, |parent| &full[parent]);
            let Some(role) = rules.role(definition) else {
                full.push(outer.clone());
                continue;
            };
            let is_known = definition.title.known_length() > 0;
            let mut own: Vec<(Title, bool)> =
                definition.titles().map(|title| (title.clone(), false)).collect();
            own[0].1 = !is_known || definition.details.is_untitled;
            if role == Kind::Helper {
                // A helper may be called from inside any groups or none, and RSpec may add the
                // helper's own title.
                let mut titled = Title::hole();
                titled.push_text(" ");
                titled.push(&definition.title);
                own = [Title::hole()]
                    .into_iter()
                    .chain((is_known && definition.kind == Kind::Helper).then_some(titled))
                    .map(|title| (title, true))
                    .collect();
            }
            let outer_role = outline.outward(index).nth(1).and_then(|outer| rules.role(outer));
            let is_in_group = outer_role.is_some_and(|role| role != Kind::Helper);
            let join = |(outer, _): &(Title, bool), (own, is_guess): &(Title, bool)| {
                let mut title = outer.clone();
                title.push_text(if is_in_group { rules.separator } else { " " });
                title.push(own);
                (title.map(words), *is_guess)
            };
            let joined = outer.iter().flat_map(|outer| own.iter().map(move |own| join(outer, own)));
            let is_short = |(title, _): &(Title, bool)| {
                title.pieces().map(|piece| piece.len() + 1).sum::<usize>() <= MAX_TITLE_BYTES
            };
            full.push(joined.filter(is_short).take(MAX_FULL_TITLES).collect());

            let is_shared =
                outline.outward(index).any(|around| rules.role(around) == Some(Kind::Helper));
            // A title that is all holes fits too many tests, unless its groups are known.
            if role == Kind::Helper || !(is_known || (role == Kind::Test && !is_shared)) {
                continue;
            }
            let has_own = (is_known || rules.may_omit_groups) && definition.parent.is_some();
            let own = definition
                .titles()
                .filter(|_| has_own)
                .map(|title| ((title.map(words), !is_known), true));
            for ((title, is_guess), is_own) in
                full[index].iter().map(|one| (one.clone(), false)).chain(own)
            {
                let hash = LookupHash::new(
                    title.as_literal().or(title.longest_word()).unwrap_or_default(),
                    is_own,
                );
                entries.push(TitleEntry {
                    hash,
                    definition: index,
                    title,
                    is_own,
                    is_shared,
                    is_guess,
                });
            }
        }
        entries.sort_by_key(|entry| entry.hash);
        Self(entries)
    }
}

impl LookupHash {
    pub fn new(text: &str, is_own: bool) -> Self {
        Self(xxh3_64(text.as_bytes()) ^ u64::from(is_own))
    }
}
