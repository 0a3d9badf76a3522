//! What the team's ref holds. Anyone may have written it, so each item is checked before it is used.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use rayon::prelude::*;

use super::forgetting::Forgotten;
use super::items::{
    CAUSES_FOLDER, CauseItem, FORGOTTEN_FOLDER, ForgottenItem, RUNS_FOLDER, ReportIdentity,
    RunsItem, SharedCase, SharedReport, TESTS_FOLDER, VERSION_FOLDER, damaged, parse,
};
use crate::history::{Origin, Provenance, Retention, TestName, unpack_stretches};
use crate::model::pattern;
use crate::report::MAX_STORED_TESTS;
use crate::store::import::{check_outcomes, origin};

/// A file in the ref, with git's id for its content.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct ListedItem {
    pub path: String,
    pub id: String,
}

/// Reads the files at the given paths, and returns for each its content or the reason why it cannot
/// be read.
pub type ReadItems<'a> = &'a dyn Fn(&[&str]) -> Vec<Result<Vec<u8>, String>>;

#[derive(Default)]
pub struct TeamHistory {
    /// The items by path, each with git's id for its content.
    items: BTreeMap<String, (String, ItemContent)>,
}

enum ItemContent {
    Runs(CheckedRuns),
    Tests(Vec<SharedCase>),
    Cause(CauseItem),
    Forgotten(ForgottenItem),
    OfNewerVersion,
    Refused(String),
}

pub(super) struct CheckedRuns {
    pub item: RunsItem,
    /// One for each report.
    pub origins: Vec<Origin>,
}

impl TeamHistory {
    /// Brings the history in line with `listing`, and reads only the items that are new. It returns
    /// the reports that have disappeared from the ref although nobody forgot them.
    pub fn update(&mut self, listing: &[ListedItem], read: ReadItems) -> Vec<Origin> {
        let mut before = std::mem::take(&mut self.items);
        let mut new = Vec::new();
        for listed in listing {
            match before.get(&listed.path) {
                // A refused item is read again, because a list of tests that it needs may have
                // arrived since.
                Some((id, content))
                    if *id == listed.id && !matches!(content, ItemContent::Refused(_)) =>
                {
                    self.items.extend(before.remove_entry(&listed.path))
                }
                _ => new.push(listed),
            }
        }
        self.add(&new, read);

        let gone = before.into_values().flat_map(|(_, content)| match content {
            ItemContent::Runs(runs) => runs.origins,
            _ => Vec::new(),
        });
        let (present, forgotten) = (self.identities(), self.forgotten());
        let is_lost =
            |it: &Origin| !present.contains(&ReportIdentity::of(it)) && !forgotten.has_report(it);
        gone.filter(is_lost).collect()
    }

    fn add(&mut self, new: &[&ListedItem], read: ReadItems) {
        pattern!(OTHER_VERSION = r"^v\d+/");
        let is_ours = |one: &&ListedItem| one.path.starts_with(VERSION_FOLDER);
        let (ours, others): (Vec<&ListedItem>, Vec<_>) = new.iter().copied().partition(is_ours);
        let contents = read(&Vec::from_iter(ours.iter().map(|one| &*one.path)));
        let parsed = ours.par_iter().zip(contents).map(|(one, bytes)| {
            let content = bytes.and_then(|bytes| ItemContent::read(&one.path, &bytes));
            (one.path.clone(), (one.id.clone(), content.unwrap_or_else(ItemContent::Refused)))
        });
        self.items.par_extend(parsed);
        for ListedItem { path, id } in others {
            let content = match OTHER_VERSION.is_match(path) {
                true => ItemContent::OfNewerVersion,
                false => ItemContent::Refused(NO_ITEM.to_owned()),
            };
            self.items.insert(path.clone(), (id.clone(), content));
        }

        let faults = self.runs().filter_map(|(path, runs)| {
            Some((path.to_owned(), self.check_cases(&runs.item).err()?))
        });
        for (path, why) in Vec::from_iter(faults) {
            self.items.entry(path).and_modify(|(_, content)| *content = ItemContent::Refused(why));
        }
    }

    /// Checks that each report names every case at most once, and names only cases that exist.
    fn check_cases(&self, item: &RunsItem) -> Result<(), String> {
        if item.tests.as_ref().is_some_and(|path| self.list_at(path).is_none()) {
            return Err("its list of tests is missing or damaged".to_owned());
        }
        let known = self.list_of(item).len() + item.cases.len();
        for SharedReport { cases, report, .. } in &item.reports {
            let stretches = unpack_stretches(&cases.bytes());
            let stretches = stretches.filter(|all| {
                all.is_sorted_by(|a, b| a.end <= b.start)
                    && all.last().is_none_or(|last| last.end as usize <= known)
            });
            let stretches = stretches.ok_or_else(|| damaged("a test is not listed".to_owned()))?;
            let has_case = |case: u32| {
                let at = stretches.partition_point(|one| one.end <= case);
                stretches.get(at).is_some_and(|one| one.contains(&case))
            };
            let has_failure = |id: u32| (id as usize) < item.signatures.len();
            check_outcomes(report, has_case, has_failure).map_err(damaged)?;
        }
        Ok(())
    }

    /// The items with runs, sorted by path and thus by day.
    pub(super) fn runs(&self) -> impl DoubleEndedIterator<Item = (&str, &CheckedRuns)> {
        self.all(|content| if let ItemContent::Runs(runs) = content { Some(runs) } else { None })
    }

    pub(super) fn causes(&self) -> impl Iterator<Item = (&str, &CauseItem)> {
        self.all(|content| if let ItemContent::Cause(one) = content { Some(one) } else { None })
    }

    pub(super) fn forgettings(&self) -> impl Iterator<Item = (&str, &ForgottenItem)> {
        self.all(|content| if let ItemContent::Forgotten(it) = content { Some(it) } else { None })
    }

    /// Each path, with why its item is not used.
    pub fn refused(&self) -> impl Iterator<Item = (&str, &String)> {
        self.all(|content| if let ItemContent::Refused(why) = content { Some(why) } else { None })
    }

    pub fn is_empty(&self) -> bool {
        self.items.is_empty()
    }

    pub fn has_items_of_newer_version(&self) -> bool {
        self.items.values().any(|(_, content)| matches!(content, ItemContent::OfNewerVersion))
    }

    fn all<'a, T: 'a>(
        &'a self,
        select: impl Fn(&ItemContent) -> Option<&T>,
    ) -> impl DoubleEndedIterator<Item = (&'a str, &'a T)> {
        self.items.iter().filter_map(move |(path, (_, content))| Some((&**path, select(content)?)))
    }

    pub(super) fn list_at(&self, path: &str) -> Option<&[SharedCase]> {
        if let (_, ItemContent::Tests(list)) = self.items.get(path)? { Some(list) } else { None }
    }

    pub(super) fn list_of(&self, item: &RunsItem) -> &[SharedCase] {
        item.tests.as_ref().and_then(|path| self.list_at(path)).unwrap_or_default()
    }

    pub(super) fn origins(&self) -> impl Iterator<Item = &Origin> {
        self.runs().flat_map(|(_, runs)| &runs.origins)
    }

    /// When each of its reports' runs began.
    pub fn times(&self) -> impl Iterator<Item = Timestamp> {
        self.origins().map(|origin| origin.run.started)
    }

    pub(super) fn identities(&self) -> HashSet<ReportIdentity> {
        self.origins().map(ReportIdentity::of).collect()
    }

    pub(super) fn forgotten(&self) -> Forgotten {
        Forgotten::of(self.forgettings().map(|(_, item)| item))
    }

    /// The most recently found cause of each test, with its item's path. Causes that are forgotten
    /// or past the retention period are left out.
    pub(super) fn latest_causes(
        &self,
        retention: &Retention,
    ) -> HashMap<&TestName, (&str, &CauseItem)> {
        let forgotten = self.forgotten();
        let mut all = Vec::from_iter(self.causes().filter(|(_, cause)| {
            cause.found >= retention.horizon && !forgotten.has_cause(&cause.test, cause.found)
        }));
        all.sort_by_key(|(_, cause)| cause.found);
        all.into_iter().map(|(path, cause)| (&cause.test, (path, cause))).collect()
    }
}

const NO_ITEM: &str = "it is no part of a history";

impl ItemContent {
    fn read(path: &str, bytes: &[u8]) -> Result<Self, String> {
        if path.starts_with(RUNS_FOLDER) {
            CheckedRuns::of(parse(path, bytes)?).map(Self::Runs).map_err(damaged)
        } else if path.starts_with(TESTS_FOLDER) {
            let list: Vec<SharedCase> = parse(path, bytes)?;
            let fits = list.len() <= MAX_STORED_TESTS;
            fits.then_some(Self::Tests(list)).ok_or(format!("it has over {MAX_STORED_TESTS} tests"))
        } else if path.starts_with(CAUSES_FOLDER) {
            let cause: CauseItem = parse(path, bytes)?;
            let is_named = cause.kind.is_named();
            is_named.then_some(Self::Cause(cause)).ok_or(damaged("it names no cause".to_owned()))
        } else if path.starts_with(FORGOTTEN_FOLDER) {
            parse(path, bytes).map(Self::Forgotten)
        } else {
            Err(NO_ITEM.to_owned())
        }
    }
}

impl CheckedRuns {
    fn of(item: RunsItem) -> Result<Self, String> {
        let read = |one: &SharedReport| {
            let origin = origin(one.origin.clone(), &one.report)?;
            Ok(Origin { source: origin.source.min(Provenance::Imported), ..origin })
        };
        Ok(Self { origins: item.reports.iter().map(read).collect::<Result<_, String>>()?, item })
    }
}
