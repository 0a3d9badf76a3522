//! Finds tests whose titles are free text.

use std::collections::BTreeSet;
use std::sync::OnceLock;

use super::File;
use super::files::{Files, Id};
use super::search::{Search, WorkingFolder};
use super::title_entries::{LookupHash, TitleEntries, TitleEntry, TitleRules};

/// The titles of one runner, or of those that share an ecosystem.
pub struct Index {
    rules: TitleRules,
    /// Sorted pairs of a lookup hash and a file that has a title with that hash. The list is built
    /// when the first test that names no file is looked up.
    files: OnceLock<Vec<(LookupHash, usize)>>,
}

/// A title that a key may stand for.
pub struct CandidateTitle {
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
    pub fn new(rules: TitleRules) -> Self {
        Self { rules, files: OnceLock::new() }
    }

    /// `named` has the files that the key or the report names, if it names one.
    pub fn find(
        &self,
        search: &mut Search,
        candidates: &[CandidateTitle],
        named: Option<&[usize]>,
    ) {
        search.container = named.and_then(<[_]>::first).copied().or(search.container);
        self.find_among(search, candidates, named, |_, _| true);
    }

    /// Like [`Self::find`], but only among the definitions that `is_allowed` accepts.
    pub fn find_among(
        &self,
        search: &mut Search,
        candidates: &[CandidateTitle],
        named: Option<&[usize]>,
        is_allowed: impl Fn(Id, &TitleEntry) -> bool,
    ) {
        let (files, may_guess) = (search.files, search.may_guess());
        let allowed = |&(id, entry): &(Id, &TitleEntry)| is_allowed(id, entry);
        let mut fits: Vec<(Id, &TitleEntry)> = Vec::new();
        for candidate in candidates {
            for &file in named.unwrap_or_default() {
                fits.extend(self.fitting(files, file, candidate).filter(allowed));
            }
        }
        // Shared tests are defined in one file and reported under another.
        if fits.iter().all(|(_, entry)| entry.is_guess) {
            for candidate in candidates {
                let is_possible = |(_, entry): &(Id, &TitleEntry)| match candidate.form {
                    _ if named.is_some() => entry.is_shared && !entry.is_own && !entry.is_guess,
                    TitleForm::Joined => entry.title.pieces().next() != Some(""),
                    TitleForm::Full | TitleForm::Own => entry.title.known_length() > 0,
                };
                for file in self.files_for(files, candidate) {
                    fits.extend(
                        self.fitting(files, file, candidate).filter(is_possible).filter(allowed),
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
            search.offer(*id, WorkingFolder::Above(&files[id.file].path));
        }
    }

    fn entries<'f>(&self, file: &'f File) -> &'f [TitleEntry] {
        &file.titles.get_or_init(|| TitleEntries::new(file.outline(), &self.rules)).0
    }

    fn fitting<'f>(
        &self,
        files: &'f Files,
        file: usize,
        candidate: &CandidateTitle,
    ) -> impl Iterator<Item = (Id, &'f TitleEntry)> {
        let entries = self.entries(&files[file]);
        let with_same_hash =
            candidate.hashes().flat_map(move |hash| with_hash(entries, hash, |entry| entry.hash));
        with_same_hash
            .filter(|entry| entry.title.matches(&candidate.text))
            .map(move |entry| (Id { file, definition: entry.definition }, entry))
    }

    fn files_for(&self, files: &Files, candidate: &CandidateTitle) -> Vec<usize> {
        let all = self.files.get_or_init(|| {
            let TitleRules { ecosystem, markers, .. } = self.rules;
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
            let hashes = |&file: &usize| {
                self.entries(&files[file]).iter().map(move |entry| (entry.hash, file))
            };
            let mut all: Vec<(LookupHash, usize)> = ecosystem.iter().flat_map(hashes).collect();
            all.sort_unstable();
            all.dedup();
            all
        });
        let with_same_hash =
            candidate.hashes().flat_map(|hash| with_hash(all, hash, |&(hash, _)| hash));
        let mut found: Vec<usize> = with_same_hash.map(|&(_, file)| file).collect();
        found.sort_unstable();
        found.dedup();
        found
    }
}

/// The items in `sorted` that have the given lookup hash.
fn with_hash<T>(sorted: &[T], hash: LookupHash, hash_of: fn(&T) -> LookupHash) -> &[T] {
    let start = sorted.partition_point(|one| hash_of(one) < hash);
    &sorted[start..sorted.partition_point(|one| hash_of(one) <= hash)]
}

impl CandidateTitle {
    fn hashes(&self) -> impl Iterator<Item = LookupHash> {
        let texts = self.text.split(' ').chain([&*self.text, ""]);
        texts.map(|text| LookupHash::new(text, self.form == TitleForm::Own))
    }
}
