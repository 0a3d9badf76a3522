//! Brings the history up to date with the report files on disk.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::convert::Infallible;
use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, PoisonError};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use rayon::prelude::*;
use xxhash_rust::xxh3::Xxh3Default;

use crate::disk::{self, FoundReport, Hasher, Packages, Root, Stamp, Tree};
use crate::findings::ReportState;
use crate::history::{ContentHash, Edition, Interner, Place, Runs, Sighting, StoredReport};
use crate::model::{FilePath, Settings};
use crate::report::{Cause, Refusal};

const MAX_REPORT_BYTES: u64 = 256 * 1024 * 1024;
const MAX_REPORT_FILES: usize = 100_000;

/// A report whose run began longer than this before its file was written came from elsewhere.
const LONGEST_LOCAL_RUN_SECONDS: i64 = 30 * 60;

#[derive(Clone, Default)]
pub struct Reports {
    /// How many runs are kept for a place, and how many are a test's evidence.
    depth: (usize, usize),
    files: Arc<BTreeMap<FilePath, File>>,
    /// In natural path order.
    pub states: Arc<[ReportState]>,
    pub runs: Arc<Runs>,
}

#[derive(Clone)]
struct File {
    stamp: Result<Stamp, Cause>,
    states: Vec<ReportState>,
}

/// What one place in a file holds.
type Content = (Place, Result<Arc<StoredReport>, Refusal>);

impl Reports {
    pub fn update(
        &self,
        root: &Root,
        mut found: Vec<FoundReport>,
        settings: &Settings,
        tree: Tree,
        step: &(dyn Fn() + Sync),
    ) -> Self {
        refuse_beyond(&mut found, MAX_REPORT_FILES);
        let found: Vec<(FilePath, FoundReport)> =
            found.into_iter().map(|file| (root.name_of(&file.path), file)).collect();
        let known = |(name, file): &(FilePath, FoundReport)| {
            self.files.get(name).filter(|known| match (&file.stamp, &known.stamp) {
                (Ok(now), Ok(earlier)) => now.is_unchanged_since(earlier),
                (now, earlier) => now.as_ref().err() == earlier.as_ref().err(),
            })
        };
        let keep = if settings.history { settings.window } else { 1 };
        let depth = (keep, settings.window);
        if depth == self.depth
            && found.len() == self.files.len()
            && found.iter().all(|file| known(file).is_some())
        {
            return self.clone();
        }

        let mut history = self.runs.history().clone();
        // Each report is stored as soon as it is read, so only one for each thread is ever whole.
        let interner = Mutex::new(&mut history.interner);
        let read_if_changed = |file: &(FilePath, FoundReport)| {
            let contents = known(file).is_none().then(|| read(&file.0, &file.1, &interner));
            step();
            contents
        };
        let contents: Vec<Option<Vec<Content>>> = found.par_iter().map(read_if_changed).collect();

        let clock = Clock { now: Timestamp::now(), zone: TimeZone::system(), tree };
        let mut packages = Packages::new(root);
        let (mut files, mut all_states) = (BTreeMap::new(), Vec::new());
        for ((name, file), contents) in found.into_iter().zip(contents) {
            let Some(contents) = contents else {
                all_states.extend(self.files[&name].states.iter().cloned());
                files.insert(name.clone(), self.files[&name].clone());
                continue;
            };
            let is_broken = |(_, content): &Content| {
                content.as_ref().is_err_and(|refusal| !refusal.cause.is_other_format())
            };
            if contents.iter().any(is_broken) {
                history.unreadable(&name)
            } else {
                history.deleted(&name)
            }
            let was_listed = self.files.get(&name).is_some_and(|known| !known.states.is_empty());
            let mut states = Vec::new();
            for (place, content) in contents {
                if let (Ok(report), Ok(stamp)) = (&content, &file.stamp) {
                    history.saw(
                        place.clone(),
                        clock.sighting(report.clone(), packages.of(&file.path), stamp),
                    );
                }
                if file.is_expected
                    || was_listed
                    || content.as_ref().err().is_none_or(|refusal| refusal.is_junit)
                {
                    states.push(ReportState { place, refusal: content.err() });
                }
            }
            all_states.extend(states.iter().cloned());
            files.insert(name, File { stamp: file.stamp, states });
        }
        for gone in self.files.keys().filter(|name| !files.contains_key(*name)) {
            history.deleted(gone);
        }
        history.compact(keep);
        Self {
            depth,
            files: Arc::new(files),
            states: all_states.into(),
            runs: Arc::new(Runs::new(history, settings.window)),
        }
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

fn read(name: &FilePath, file: &FoundReport, interner: &Mutex<&mut Interner>) -> Vec<Content> {
    let place = |member: Option<&str>| Place { file: name.clone(), member: member.map(Arc::from) };
    if let Err(cause) = &file.stamp {
        return vec![(place(None), Err(cause.clone().into()))];
    }
    let mut contents = Vec::new();
    let ControlFlow::<Infallible>::Continue(()) =
        disk::read_reports(&file.path, MAX_REPORT_BYTES, |member, content| {
            let stored = content.map(|(report, hasher): (_, Xxh3Default)| {
                interner
                    .lock()
                    .unwrap_or_else(PoisonError::into_inner)
                    .store(report, ContentHash(hasher.digest128()))
            });
            contents.push((place(member), stored));
            ControlFlow::Continue(())
        });
    contents
}

impl Hasher for Xxh3Default {
    fn feed(&mut self, bytes: &[u8]) {
        self.update(bytes);
    }
}

/// The moment of a scan.
struct Clock {
    now: Timestamp,
    zone: TimeZone,
    tree: Tree,
}

impl Clock {
    fn sighting(&self, report: Arc<StoredReport>, package: Arc<str>, stamp: &Stamp) -> Sighting {
        let written = stamp.modified;
        let began = report.started.map_or(written, |time| time.resolve(written, &self.zone));
        let is_fresh =
            (-2..LONGEST_LOCAL_RUN_SECONDS).contains(&written.duration_since(began).as_secs());
        let edition = if self.tree.latest_edit > began {
            Edition::Unique(report.hash)
        } else {
            Edition::Tree(self.tree.hash)
        };
        Sighting {
            time: began.min(self.now),
            edition: is_fresh.then_some(edition),
            report,
            package,
        }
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
