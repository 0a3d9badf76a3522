//! Builds the items to push, from what the store has and the team's history lacks.

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;
use jiff::SignedDuration;
use roaring::RoaringBitmap;
use rusqlite::{Connection, Result};

use super::history::TeamHistory;
use super::items::{
    Base64, CAUSES_FOLDER, CauseItem, DETAILS_FOLDER, DetailsItem, FORGOTTEN_FOLDER, Item,
    MAX_ITEM_BYTES, ReportIdentity, RunsItem, SharedCase, SharedReport, SharedTimings,
    TESTS_FOLDER,
};
use crate::history::{
    CaseId, Diagnosis, FlakeCause, History, Origin, ReportId, Retention, StoredReport, pack_order,
};
use crate::store::changes::read_order;
use crate::store::export::{origin_row, report_row};
use crate::store::failures::{read_failure, read_signature_of};
use crate::store::timings::{read_packed_timings, reports_without_details};
use crate::store::{Fault, Store};

/// A job with more test results than this is split into several items.
const MAX_RESULTS_PER_ITEM: usize = 100_000;

/// An item may name this many tests that are not in the shared list, or 2% of its tests if that is
/// more. Beyond that, a new list is likely to save space.
const MAX_UNLISTED_TESTS: usize = 64;

/// A new list includes the tests of all runs within this time, so that other shards can use it too.
const NEARBY: SignedDuration = SignedDuration::from_hours(7 * 24);

#[derive(Default)]
pub struct PackedItems {
    pub items: Vec<Item>,
    pub reports: usize,
    pub causes: usize,
    /// The reports that are not pushed, because their item would exceed the size limit.
    pub too_large: Vec<Origin>,
}

struct Packer<'a> {
    db: &'a Connection,
    history: &'a History,
    /// All reports that may be pushed, including those that the team has already.
    shared: &'a [&'a StoredReport],
    list: SharedList,
    packed: PackedItems,
}

/// The list of tests that new items refer to.
#[derive(Default)]
struct SharedList {
    path: Option<String>,
    length: usize,
    /// For each of the store's cases that is in the list, its index there.
    numbers: HashMap<CaseId, u32>,
}

impl Store {
    /// Packs the runs that were recorded with a commit. If `local` is given, it also packs the
    /// reports in that set, and the causes that `investigate` found.
    pub fn pack_for(
        &mut self,
        team: &TeamHistory,
        retention: &Retention,
        local: Option<&HashSet<ReportId>>,
    ) -> Result<PackedItems, Fault> {
        self.catch_up();
        let (Some(db), history) = (&self.db, &self.history) else {
            return Ok(PackedItems::default());
        };
        let is_shared = |one: &&StoredReport| {
            one.is_of_a_commit() || local.is_some_and(|ids| ids.contains(&one.id))
        };
        let mut shared = Vec::from_iter(history.reports().filter(is_shared));
        shared.sort_by_key(|one| (one.seen, one.run.started, one.id));

        let (mut known, forgotten) = (team.identities(), team.forgotten());
        let incomplete = reports_without_details(db)?;
        let new = Vec::from_iter(shared.iter().copied().filter(|one| {
            retention.keeps(one)
                && !incomplete.contains(&one.id)
                && !forgotten.has_report(one)
                && known.insert(ReportIdentity::of(one))
        }));
        let list = if new.is_empty() {
            SharedList::default()
        } else {
            SharedList::of(team, history, &new)
        };
        let mut packer =
            Packer { db, history, shared: &shared, list, packed: PackedItems::default() };
        for job in new.chunk_by(|a, b| (a.seen, &a.run.ci_id) == (b.seen, &b.run.ci_id)) {
            let largest = job.iter().map(|one| one.set.size()).max().unwrap_or_default();
            let at_once = (MAX_RESULTS_PER_ITEM / largest.max(1)).max(1);
            job.chunks(at_once).try_for_each(|reports| packer.add(reports))?;
        }

        let mut packed = packer.packed;
        let unpushed = forgotten.unpushed(db, retention.horizon)?;
        packed.items.extend(unpushed.latest().map(|_| Item::new(FORGOTTEN_FOLDER, &unpushed)));
        let of_team = team.latest_causes(retention);
        let is_new = |cause: &CauseItem| {
            cause.found >= retention.horizon
                && !forgotten.has_cause(&cause.test, cause.found)
                && of_team.get(&cause.test).is_none_or(|(_, known)| known.found < cause.found)
        };
        let causes = history.diagnoses().iter().filter(|_| local.is_some()).filter_map(cause_item);
        for cause in causes.filter(is_new) {
            packed.items.push(Item::new(CAUSES_FOLDER, &cause));
            packed.causes += 1;
        }
        Ok(packed)
    }
}

fn cause_item(Diagnosis { test, cause, .. }: &Diagnosis) -> Option<CauseItem> {
    let FlakeCause { kind, found, culprits, failing, control, body, .. } = cause.clone()?;
    Some(CauseItem { test: test.clone(), kind, found, culprits, failing, control, body })
}

impl Packer<'_> {
    fn add(&mut self, reports: &[&StoredReport]) -> Result<()> {
        let orders = Vec::from_iter(reports.iter().map(|one| read_order(Some(self.db), one)));
        self.replace_list_if_needed(reports, &orders);

        let (mut unlisted, mut failures) = (IndexSet::new(), IndexSet::new());
        let (mut shared, mut details) = (Vec::new(), DetailsItem::default());
        for (report, order) in reports.iter().zip(orders) {
            let mut number = |case: CaseId| match self.list.numbers.get(&case) {
                Some(&number) => number,
                None => (self.list.length + unlisted.insert_full(case).0) as u32,
            };
            let mut numbers = Vec::from_iter(order.into_iter().map(&mut number));
            let (workers, durations) = read_packed_timings(self.db, report.id)?.unwrap_or_default();
            details.timings.push(SharedTimings {
                order: Base64::of(&pack_order(&numbers)),
                workers: workers.as_deref().map(Base64::of),
                durations: durations.as_deref().map(Base64::of),
            });
            numbers.sort_unstable();

            let mut non_passes =
                Vec::from_iter(report.non_passes.iter().map(|it| (number(it.case), it)));
            non_passes.sort_by_key(|&(number, _)| number);
            let failure = &mut |id| Ok(failures.insert_full(id).0 as u32);
            shared.push(SharedReport {
                cases: Base64::of(&pack_order(&numbers)),
                report: report_row(self.db, report, non_passes, failure)?,
                origin: origin_row(report, report.run.tree.is_some()),
            });
        }
        details.failures =
            failures.iter().map(|&id| read_failure(self.db, id)).collect::<Result<_>>()?;
        let details = Item::new(DETAILS_FOLDER, &details);
        let runs = RunsItem {
            tests: self.list.path.clone(),
            cases: unlisted.into_iter().map(|case| shared_case(self.history, case)).collect(),
            signatures: failures
                .iter()
                .map(|&id| read_signature_of(self.db, id))
                .collect::<Result<_>>()?,
            reports: shared,
            details: details.path.clone(),
        };

        let items = [runs.to_item(), details];
        match reports {
            _ if items.iter().all(is_within_limit) => {
                self.packed.items.extend(items);
                self.packed.reports += reports.len();
            }
            [only] => self.packed.too_large.push(only.origin.clone()),
            _ => reports.chunks(reports.len().div_ceil(2)).try_for_each(|half| self.add(half))?,
        }
        Ok(())
    }

    /// Starts a new shared list of tests, if these reports would otherwise have to name many tests
    /// themselves.
    fn replace_list_if_needed(&mut self, reports: &[&StoredReport], orders: &[Vec<CaseId>]) {
        let own = reports.iter().fold(RoaringBitmap::new(), |all, one| all | &one.set.cases);
        let unlisted: RoaringBitmap =
            own.iter().filter(|case| !self.list.numbers.contains_key(case)).collect();
        let many = MAX_UNLISTED_TESTS.max(own.len() as usize / 50) as u64;
        if unlisted.len() <= many {
            return;
        }
        // A name that comes only once, as with a random parameter, is of no use in a list.
        let (mut once, mut twice) = (RoaringBitmap::new(), RoaringBitmap::new());
        let distance = |one: &StoredReport| one.run.started.duration_since(reports[0].run.started);
        for one in self.shared.iter().filter(|one| distance(one).abs() <= NEARBY) {
            twice |= &once & &one.set.cases;
            once |= &one.set.cases;
        }
        let is_first_run = twice.intersection_len(&own) < own.len() / 2;
        let chosen = if is_first_run { twice | &own } else { twice };
        if chosen.intersection_len(&unlisted) <= many {
            return;
        }

        // The list has the tests in the order in which they ran, because consecutive numbers pack
        // best.
        let in_order = orders.iter().flatten().copied().filter(|&case| chosen.contains(case));
        let cases: IndexSet<CaseId> = in_order.chain(&chosen).collect();
        let list = Vec::from_iter(cases.iter().map(|&case| shared_case(self.history, case)));
        let item = Item::new(TESTS_FOLDER, &list);
        if is_within_limit(&item) {
            let numbers = cases.into_iter().zip(0..).collect();
            self.list = SharedList { path: Some(item.path.clone()), length: list.len(), numbers };
            self.packed.items.push(item);
        }
    }
}

impl SharedList {
    /// The list that the team's latest runs use. Only the cases of `reports` are looked up in it.
    fn of(team: &TeamHistory, history: &History, reports: &[&StoredReport]) -> Self {
        let with_list = team.runs().map(|(_, runs)| runs).filter(|it| it.item.tests.is_some());
        let latest = with_list.max_by_key(|runs| runs.origins.first().map(|first| first.seen));
        let Some(item) = latest.map(|runs| &runs.item) else { return Self::default() };
        let list = team.list_of(item);
        let by_digest: HashMap<u64, u32> = list.iter().map(SharedCase::digest).zip(0..).collect();
        let cases = reports.iter().fold(RoaringBitmap::new(), |all, one| all | &one.set.cases);
        let number = |case| Some((case, *by_digest.get(&shared_case(history, case).digest())?));
        let numbers = cases.iter().filter_map(number).collect();
        Self { path: item.tests.clone(), length: list.len(), numbers }
    }
}

fn shared_case(History { catalog, .. }: &History, case: CaseId) -> SharedCase {
    SharedCase {
        key: catalog.key(catalog.key_of(case)).clone(),
        details: catalog.details(case).clone(),
    }
}

fn is_within_limit(item: &Item) -> bool {
    item.bytes.len() as u64 <= MAX_ITEM_BYTES
}
