//! The report files on disk, and what each holds.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::LazyLock;

use foldhash::HashMap;

use super::origin;
use super::reading::{looks_like_a_report, read_in_order};
use crate::disk::{
    self, FolderKind, FoundReport, Listing, Packages, Repository, Root, RunTimes, Stamp, Tree,
    take_within,
};
use crate::findings::ReportState;
use crate::history::{ContentHash, Disk, Place};
use crate::model::{FilePath, Settings};
use crate::report::{Cause, Refusal};
use crate::store::{Ingested, Route, Store};

const MAX_REPORT_FILES: usize = 100_000;

/// A callback for the number of files read so far and their total. It may be called from any
/// thread.
pub type OnProgress<'a> = &'a (dyn Fn(usize, usize) + Sync);

pub struct ReportFiles {
    root: Root,
    files: BTreeMap<FilePath, ReportFile>,
    /// The hash of the report at each place. This repeats what `files` has, because every change
    /// looks up all reports, and that would be slow there.
    pub held: HashMap<Place, ContentHash>,
    /// The folders in which new reports may appear.
    pub folders: BTreeMap<FilePath, (FolderKind, PathBuf)>,
    has_links: bool,
    /// Whether the content of any file has changed. The scanner resets it once it has updated the
    /// runs.
    pub has_changed: bool,
    /// The files that were still being written. They keep their earlier content until they are read
    /// again.
    pub unfinished: Vec<PathBuf>,
}

#[derive(Default)]
struct ReportFile {
    /// It is `None` until the file has been read.
    stamp: Option<Result<Stamp, Cause>>,
    contents: Vec<(Place, Result<ContentHash, Refusal>)>,
    /// Whether the file is meant to be a report, so that the user should hear if it cannot be read.
    is_expected: bool,
}

/// What [`ReportFiles::read`] needs apart from the store.
pub struct ReadContext<'a> {
    pub listing: Option<&'a Listing>,
    /// The possible paths of the register. Editing it does not count as a change to the code.
    pub registers: Vec<&'a str>,
    /// Whether a file that is still being written can wait for another look.
    pub may_wait: bool,
    pub progress: OnProgress<'a>,
}

impl ReportFiles {
    pub fn new(root: Root) -> Self {
        let (files, held, folders, unfinished) = Default::default();
        Self { root, files, held, folders, has_links: false, has_changed: true, unfinished }
    }

    /// Searches `paths` for report files, and returns those that are new or have changed since they
    /// were read. The `further` files are included wherever they are.
    pub fn look_at(
        &mut self,
        paths: &[PathBuf],
        settings: &Settings,
        further: &[FoundReport],
    ) -> Vec<FoundReport> {
        let whole = [self.root.path().to_owned()];
        let is_whole = paths == whole || self.has_links;
        let found = disk::find_reports(&self.root, settings, Some(paths).filter(|_| !is_whole));
        if !is_whole
            && (found.has_links || self.files.len() + found.reports.len() > MAX_REPORT_FILES)
        {
            return self.look_at(&whole, settings, further);
        }
        let mut earlier = BTreeMap::new();
        for name in if is_whole { &whole } else { paths }.iter().map(|path| self.root.name_of(path))
        {
            earlier.extend(take_within(&mut self.files, &name));
            take_within(&mut self.folders, &name).for_each(drop);
        }
        for (path, kind) in found.folders {
            let known = self.folders.entry(self.root.name_of(&path)).or_insert((kind, path));
            known.0 = known.0.min(kind);
        }
        self.has_links = found.has_links;

        let mut found = found.reports;
        let is_further = |one: &&FoundReport| found.iter().all(|file| file.path != one.path);
        found.extend(further.iter().filter(is_further).cloned().collect::<Vec<_>>());
        refuse_beyond(&mut found, MAX_REPORT_FILES);
        found.retain(|found| {
            let name = self.root.name_of(&found.path);
            let file = self
                .files
                .entry(name.clone())
                .or_insert_with(|| earlier.remove(&name).unwrap_or_default());
            file.is_expected = found.is_expected || file.states().next().is_some();
            !file.is_unchanged(found)
        });
        self.has_changed |= !earlier.is_empty();
        for (place, _) in earlier.values().flat_map(|gone| &gone.contents) {
            self.held.remove(place);
        }
        found
    }

    /// Reads the files in `found` that the store does not know yet, and ingests their reports. It
    /// returns whether any report was new.
    pub fn read(
        &mut self,
        mut found: Vec<FoundReport>,
        store: &mut Store,
        context: &ReadContext,
    ) -> bool {
        let root = &self.root.clone();
        found.retain(|found| {
            let digest = found.stamp.as_ref().ok().and_then(Stamp::digest);
            let known =
                digest.and_then(|digest| store.known_file(&root.name_of(&found.path), digest));
            let contents =
                known.map(|all| all.into_iter().map(|(at, hash)| (at, Ok(hash))).collect());
            contents.map(|contents| self.set(found, contents)).is_none()
        });
        let code = LazyLock::new(|| {
            let of = |listing: &Listing| self.tree(&found, listing, &context.registers);
            let tree = context.listing.map_or_else(|| of(&Listing::of(root)), of);
            (tree, Repository::around(root).checked_out())
        });
        let (mut packages, mut has_new) = (Packages::new(root), false);
        let mut contents: Vec<Option<Vec<_>>> = vec![Some(Vec::new()); found.len()];
        // While the server is watching, one core is left free for hovers.
        read_in_order(root, &found, usize::from(context.may_wait), |index, place, content| {
            (context.progress)(index + 1, found.len());
            let (FoundReport { path, stamp, .. }, outcome) = (&found[index], content.as_ref());
            let is_unfinished = |stamp: &Stamp| {
                let is_cut = outcome.is_err_and(|why| !why.cause.is_other_format());
                place.member.is_none() && ((is_cut && stamp.is_racy) || !stamp.matches_file(path))
            };
            if context.may_wait && stamp.as_ref().is_ok_and(is_unfinished) {
                contents[index] = None;
            }
            contents[index]
                .as_mut()?
                .push((place.clone(), outcome.map(|one| one.1).map_err(Clone::clone)));
            let ((report, hash), stamp) = content.ok().zip(stamp.as_ref().ok())?;
            let began = origin::local_start(&report, &place, stamp, root);
            let mut origin = origin::of_file((&report, hash), place, packages.of(path), stamp);
            let is_seen = |listing: &Listing| listing.has_code_of(root, path, &origin.package);
            let began = began.filter(|_| context.listing.is_none_or(is_seen));
            let ingested = store.write(|writer, _| {
                if let Some(began) = began {
                    let previous = writer.last_seen(&origin.place, origin.seen)?;
                    let moments = RunTimes { previous, began, arrived: origin.seen };
                    origin::add_code(&mut origin, &report, &moments, &code);
                }
                writer.ingest(&report, &origin, Route::Scan)
            });
            has_new |= matches!(ingested, Some(Ingested::New(_)));
            Some(report)
        });
        drop(code);
        for (found, contents) in found.into_iter().zip(contents) {
            let Some(contents) = contents else {
                self.unfinished.push(found.path);
                continue;
            };
            let reports: Option<Vec<_>> =
                contents.iter().map(|(at, one)| Some((at, *one.as_ref().ok()?))).collect();
            if let Some((digest, reports)) =
                found.stamp.as_ref().ok().and_then(Stamp::digest).zip(reports)
            {
                store.write(|writer, _| {
                    writer.note_file(&root.name_of(&found.path), digest, &reports)
                });
            }
            self.set(&found, contents);
        }
        has_new
    }

    fn set(&mut self, found: &FoundReport, contents: Vec<(Place, Result<ContentHash, Refusal>)>) {
        let file = self.files.entry(self.root.name_of(&found.path)).or_default();
        self.has_changed |= file.contents != contents;
        file.contents.iter().for_each(|(place, _)| _ = self.held.remove(place));
        self.held.extend(
            contents.iter().filter_map(|(at, one)| Some((at.clone(), *one.as_ref().ok()?))),
        );
        (file.stamp, file.contents) = (Some(found.stamp.clone()), contents);
    }

    /// Returns the state of the working tree, without the reports and the files in `left_out`. The
    /// `unread` files are checked for being reports too.
    pub fn tree(&self, unread: &[FoundReport], listing: &Listing, left_out: &[&str]) -> Tree {
        let unread: BTreeMap<_, _> =
            unread.iter().map(|one| (self.root.name_of(&one.path), one)).collect();
        let is_report = |name: &str| match unread.get(name) {
            Some(found) => looks_like_a_report(found),
            None => self.is_report(name),
        };
        let has_reports = |folder: &str| {
            let below = FilePath::from(format!("{folder}/"))..format!("{folder}0").into();
            self.files.range(below).any(|(name, _)| is_report(name))
        };
        Tree::of(listing, |name| left_out.contains(&name) || is_report(name), has_reports)
    }

    pub fn is_report(&self, name: &str) -> bool {
        self.files.get(name).is_some_and(ReportFile::is_report)
    }

    /// The state of each report, and of each refused file that the user should hear about.
    pub fn states(&self) -> impl Iterator<Item = ReportState> {
        self.files.values().flat_map(ReportFile::states)
    }
}

impl Disk for ReportFiles {
    fn holds(&self, place: &Place) -> Option<ContentHash> {
        self.held.get(place).copied()
    }

    fn is_unreadable(&self, file: &str) -> bool {
        self.files.get(file).is_some_and(|file| file.stamp.is_none() || file.is_unreadable())
    }

    fn is_left_out(&self, file: &str) -> bool {
        // TestNG's JUnit reports are skipped only because its own report has the same runs, so they
        // do not count as left out.
        let is_testng_copy = file.split('/').any(|folder| folder == crate::disk::TESTNG_JUNIT);
        !is_testng_copy && !self.files.contains_key(file) && self.root.join(file).exists()
    }
}

impl ReportFile {
    fn is_unchanged(&self, found: &FoundReport) -> bool {
        match (&found.stamp, &self.stamp) {
            (Ok(now), Some(Ok(earlier))) => now.is_unchanged_since(earlier),
            (Err(now), Some(Err(earlier))) => now == earlier,
            _ => false,
        }
    }

    fn is_unreadable(&self) -> bool {
        self.contents
            .iter()
            .any(|(_, one)| one.as_ref().is_err_and(|why| !why.cause.is_other_format()))
    }

    /// Whether the file is a report, or may be one once it is completely written.
    fn is_report(&self) -> bool {
        self.states().any(|state| state.refusal.is_none_or(|why| !why.cause.is_other_format()))
    }

    fn states(&self) -> impl Iterator<Item = ReportState> {
        let states = self
            .contents
            .iter()
            .map(|(at, one)| ReportState { place: at.clone(), refusal: one.clone().err() });
        states.filter(|state| {
            state.refusal.as_ref().is_none_or(|why| self.is_expected || why.is_report)
        })
    }
}

/// Keeps the newest `most` files. One more is kept and marked as refused, so that the user learns
/// of the limit.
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
