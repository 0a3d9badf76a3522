//! The report files on disk, and what each holds.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::arrival::Arrival;
use super::reading::{Content, read_all};
use crate::disk::{FoundReport, Root, Stamp};
use crate::findings::ReportState;
use crate::history::{ContentHash, OnDisk, Place};
use crate::model::FilePath;
use crate::report::Cause;
use crate::store::{KnownFile, Ledger};

const MAX_REPORT_FILES: usize = 100_000;

/// Is told, from any thread, how many files of how many have been read.
pub type Progress<'a> = &'a (dyn Fn(usize, usize) + Sync);

#[derive(Clone, Default)]
pub struct Reports {
    files: Arc<BTreeMap<FilePath, File>>,
    /// In natural path order.
    pub states: Arc<[ReportState]>,
}

#[derive(Clone)]
struct File {
    stamp: Result<Stamp, Cause>,
    /// Those that are worth a word.
    states: Vec<ReportState>,
    reports: Vec<(Place, ContentHash)>,
    is_unreadable: bool,
}

/// What reading has brought, for the ledger.
#[derive(Default)]
pub struct News {
    pub arrivals: Vec<Arrival>,
    pub known_files: Vec<(FilePath, KnownFile)>,
}

impl Reports {
    /// Reads the files that neither these reports nor the ledger account for. Gives nothing if all
    /// is as it was.
    pub fn update(
        &self,
        root: &Root,
        mut found: Vec<FoundReport>,
        ledger: &mut Ledger,
        progress: Progress,
    ) -> Option<(Self, News)> {
        refuse_beyond(&mut found, MAX_REPORT_FILES);
        let names: Vec<FilePath> = found.iter().map(|file| root.name_of(&file.path)).collect();
        let is_taken_in = |file: &File| {
            file.reports.iter().all(|(place, hash)| ledger.history.accounts_for(place, *hash))
        };
        let unchanged = |(name, file): (&FilePath, &FoundReport)| {
            self.files.get(name).filter(|known| known.is_still(file) && is_taken_in(known))
        };
        if found.len() == self.files.len()
            && names.iter().zip(&found).all(|one| unchanged(one).is_some())
        {
            return None;
        }
        let known = |(name, file)| {
            let stored =
                || File::stored(name, file, ledger.known_files.get(name)?).filter(is_taken_in);
            unchanged((name, file)).cloned().or_else(stored)
        };
        let known: Vec<Option<File>> = names.iter().zip(&found).map(known).collect();
        let unknown: Vec<&FoundReport> = found
            .iter()
            .zip(&known)
            .filter(|(_, known)| known.is_none())
            .map(|(file, _)| file)
            .collect();
        let done = AtomicUsize::new(0);
        let step = || progress(done.fetch_add(1, Ordering::Relaxed) + 1, unknown.len());
        let mut contents =
            read_all(root, &unknown, &mut ledger.history.interner, &step).into_iter();

        let (mut files, mut states, mut news) = (BTreeMap::new(), Vec::new(), News::default());
        for ((name, found), known) in names.into_iter().zip(found).zip(known) {
            let file = known.unwrap_or_else(|| {
                let was_listed =
                    self.files.get(&name).is_some_and(|known| !known.states.is_empty());
                File::read(&name, found, was_listed, contents.next().unwrap_or_default(), &mut news)
            });
            states.extend(file.states.iter().cloned());
            files.insert(name, file);
        }
        Some((Self { files: Arc::new(files), states: states.into() }, news))
    }

    /// Whether `found` is as it was when it was read.
    pub fn is_still(&self, name: &str, found: &FoundReport) -> bool {
        self.files.get(name).is_some_and(|known| known.is_still(found))
    }

    pub fn paths(&self) -> impl Iterator<Item = &FilePath> {
        self.files.keys()
    }

    /// Those that are JUnit, or may be once they are whole.
    pub fn junit_paths(&self) -> impl Iterator<Item = &FilePath> {
        let is_junit = |file: &File| {
            !file.reports.is_empty() || (file.is_unreadable && !file.states.is_empty())
        };
        self.files.iter().filter(move |(_, file)| is_junit(file)).map(|(path, _)| path)
    }

    pub fn on_disk(&self, root: &Root, ledger: &Ledger) -> OnDisk {
        let unreadable = self.files.iter().filter(|(_, file)| file.is_unreadable);
        let not_found = ledger
            .history
            .places()
            .map(|place| &place.file)
            .filter(|file| !self.files.contains_key(*file));
        OnDisk {
            reports: self.files.values().flat_map(|file| file.reports.iter().cloned()).collect(),
            unreadable: unreadable.map(|(name, _)| name.clone()).collect(),
            left_out: not_found.filter(|file| root.join(file).exists()).cloned().collect(),
        }
    }
}

impl File {
    fn is_still(&self, found: &FoundReport) -> bool {
        match (&found.stamp, &self.stamp) {
            (Ok(now), Ok(earlier)) => now.is_unchanged_since(earlier),
            (now, earlier) => now.as_ref().err() == earlier.as_ref().err(),
        }
    }

    fn stored(name: &FilePath, found: &FoundReport, known: &KnownFile) -> Option<Self> {
        found.stamp.as_ref().ok().filter(|stamp| stamp.digest() == Some(known.stamp))?;
        let report = |(member, hash): &(Option<Arc<str>>, u128)| {
            (Place { file: name.clone(), member: member.clone() }, ContentHash(*hash))
        };
        let reports: Vec<(Place, ContentHash)> = known.contents.iter().map(report).collect();
        let states = reports
            .iter()
            .map(|(place, _)| ReportState { place: place.clone(), refusal: None })
            .collect();
        Some(Self { stamp: found.stamp.clone(), states, reports, is_unreadable: false })
    }

    fn read(
        name: &FilePath,
        found: FoundReport,
        was_listed: bool,
        contents: Vec<Content>,
        news: &mut News,
    ) -> Self {
        let is_whole = contents.iter().all(Result::is_ok);
        let mut file = Self {
            stamp: found.stamp,
            states: Vec::new(),
            reports: Vec::new(),
            is_unreadable: false,
        };
        for content in contents {
            match content {
                Ok(arrival) => {
                    file.states.push(ReportState { place: arrival.place.clone(), refusal: None });
                    file.reports.push((arrival.place.clone(), arrival.report.hash));
                    news.arrivals.push(arrival);
                }
                Err((place, refusal)) => {
                    file.is_unreadable |= !refusal.cause.is_other_format();
                    if found.is_expected || was_listed || refusal.is_junit {
                        file.states.push(ReportState { place, refusal: Some(refusal) });
                    }
                }
            }
        }
        if let Some(stamp) = file.stamp.as_ref().ok().and_then(Stamp::digest).filter(|_| is_whole) {
            let contents =
                file.reports.iter().map(|(place, hash)| (place.member.clone(), hash.0)).collect();
            news.known_files.push((name.clone(), KnownFile { stamp, contents }));
        }
        file
    }
}

/// Keeps the newest `most` files, and one more to carry the refusal.
fn refuse_beyond(found: &mut Vec<FoundReport>, most: usize) {
    let total = found.len();
    if total > most {
        found.sort_by_key(|file| Reverse(file.stamp.as_ref().ok().map(|stamp| stamp.modified)));
        found.truncate(most + 1);
        found[most].is_expected = true;
        found[most].stamp = Err(Cause::Unreadable(format!(
            "the workspace has {total} report files and the limit is {most}, so this and all older ones are \
             left out; delete some, or narrow \"reports\" in flakesight.toml"
        )));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_file_too_many_is_refused_by_name() {
        let files = |number: usize| -> Vec<FoundReport> {
            (0..number)
                .map(|at| FoundReport {
                    path: at.to_string().into(),
                    stamp: Err(Cause::Empty),
                    is_expected: true,
                })
                .collect()
        };
        let refusals = |mut found: Vec<FoundReport>| {
            refuse_beyond(&mut found, MAX_REPORT_FILES);
            found
                .into_iter()
                .filter_map(|file| file.stamp.err())
                .filter(|cause| *cause != Cause::Empty)
                .collect::<Vec<_>>()
        };
        assert_eq!(refusals(files(MAX_REPORT_FILES)), []);
        let [refusal] = &refusals(files(MAX_REPORT_FILES + 1))[..] else {
            panic!("expected one refusal")
        };
        assert!(refusal.to_string().contains("100001 report files and the limit is 100000"));
    }
}
