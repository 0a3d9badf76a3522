//! Plans a rewrite of the team's history that leaves out old and forgotten evidence.

use std::collections::BTreeSet;

use foldhash::HashSet;

use super::forgetting::Forgotten;
use super::history::{CheckedRuns, ReadItems, TeamHistory};
use super::items::{DETAILS_FOLDER, Item, RunsItem};
use super::unpack::read_details;
use crate::history::{Origin, Retention};
use crate::report::FailureText;
use crate::store::failures::without_text;
use crate::store::rows::{ReportRow, RowId};

/// The content of the ref after the rewrite: the paths of the items that stay, and the new items.
#[derive(Default)]
pub struct Rewrite {
    pub kept: BTreeSet<String>,
    pub new: Vec<Item>,
}

impl TeamHistory {
    /// Whether an item still has what was forgotten for the team.
    pub fn has_forgotten_evidence(&self) -> bool {
        let forgotten = self.forgotten();
        self.runs().any(|(_, runs)| self.has_forgotten_parts(runs, &forgotten))
    }

    pub fn has_runs_beyond(&self, retention: &Retention) -> bool {
        self.runs().any(|(_, runs)| !runs.origins.iter().any(|origin| retention.keeps(origin)))
    }

    pub fn rewrite(&self, retention: &Retention, read: ReadItems) -> Rewrite {
        let (forgotten, mut rewrite) = (self.forgotten(), Rewrite::default());
        for (path, runs) in self.runs() {
            let is_kept =
                |origin: &Origin| retention.keeps(origin) && !forgotten.has_report(origin);
            if !runs.origins.iter().any(is_kept) {
                continue;
            }
            rewrite.kept.extend(runs.item.tests.clone());
            if self.has_forgotten_parts(runs, &forgotten) {
                rewrite.new.extend(self.without_forgotten_parts(runs, &forgotten, read));
            } else {
                // Anyone may have written this path, and it must not keep a file that is to be dropped.
                let details = Some(&runs.item.details).filter(|it| it.starts_with(DETAILS_FOLDER));
                rewrite.kept.extend([path.to_owned()].into_iter().chain(details.cloned()));
            }
        }
        let causes = self.latest_causes(retention).into_values().map(|(path, _)| path);
        let forgettings =
            self.forgettings().filter(|(_, it)| it.latest() >= Some(retention.horizon));
        rewrite.kept.extend(causes.chain(forgettings.map(|(path, _)| path)).map(str::to_owned));
        rewrite
    }

    fn has_forgotten_parts(&self, runs: &CheckedRuns, forgotten: &Forgotten) -> bool {
        let has_text = |(report, origin): (&ReportRow, &Origin)| {
            let mut own = report.non_passes.iter();
            own.any(|(case, _, attempts, _)| {
                attempts.iter().any(|(_, failure)| failure.is_some())
                    && self.is_forgotten(&runs.item, *case, origin, forgotten)
            })
        };
        let reports = runs.item.reports.iter().map(|one| &one.report);
        runs.origins.iter().any(|origin| forgotten.has_report(origin))
            || (forgotten.has_tests() && reports.zip(&runs.origins).any(has_text))
    }

    fn is_forgotten(
        &self,
        item: &RunsItem,
        case: u32,
        origin: &Origin,
        forgotten: &Forgotten,
    ) -> bool {
        let case = self.list_of(item).iter().chain(&item.cases).nth(case as usize);
        case.is_some_and(|case| forgotten.has_test(&case.key, &origin.package, origin.seen))
    }

    /// A forgotten test keeps its outcomes, and loses its failures.
    fn without_forgotten_parts(
        &self,
        runs: &CheckedRuns,
        forgotten: &Forgotten,
        read: ReadItems,
    ) -> Vec<Item> {
        let mut item = runs.item.clone();
        let bytes = read(&[&item.details]).pop().and_then(Result::ok);
        let mut details = bytes.and_then(|bytes| read_details(&item, &bytes).ok());
        for (index, origin) in runs.origins.iter().enumerate().rev() {
            if forgotten.has_report(origin) {
                item.reports.remove(index);
                details.iter_mut().for_each(|details| drop(details.timings.remove(index)));
                continue;
            }
            for (case, _, attempts, _) in &mut item.reports[index].report.non_passes {
                if self.is_forgotten(&runs.item, *case, origin, forgotten) {
                    attempts.iter_mut().for_each(|(_, failure)| *failure = None);
                }
            }
        }

        let used: HashSet<RowId> =
            item.reports.iter().flat_map(|it| it.report.failures()).collect();
        for unused in (0..item.signatures.len()).filter(|&at| !used.contains(&(at as RowId))) {
            item.signatures[unused] = (*without_text("").signature).clone();
            details
                .iter_mut()
                .for_each(|details| details.failures[unused] = FailureText::default());
        }
        let details = details.map(|details| Item::new(DETAILS_FOLDER, &details));
        item.details = details.as_ref().map(|it| it.path.clone()).unwrap_or_default();
        details.into_iter().chain([item.to_item()]).collect()
    }
}
