//! The order, workers and durations of some reports. They are too large to keep in memory, so they
//! are read from the store on demand, and stay packed until they are needed.

use std::borrow::Cow;
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};

use super::catalog::{CaseId, SetId, unpack_order};
use super::stored::{ReportId, StoredReport};
use crate::model::Status;

#[derive(Default)]
pub struct Timings {
    /// The default order of each set, for the reports that have no order of their own.
    pub set_orders: HashMap<SetId, PackedOrder>,
    pub reports: HashMap<ReportId, ReportTimings>,
    /// Whether many tests will be looked up, so that unpacked data is worth caching.
    pub is_for_many_tests: bool,
}

#[derive(Default)]
pub struct ReportTimings {
    pub order: Option<PackedOrder>,
    /// [`Numbers`] for each case, and for each attempt.
    pub workers: Option<Vec<u8>>,
    pub millis: Option<Vec<u8>>,
    /// A cache of the attempts at the cases that may be looked up.
    pub unpacked: OnceLock<Vec<(CaseId, Status, u32)>>,
}

pub struct PackedOrder {
    bytes: Vec<u8>,
    unpacked: OnceLock<Vec<CaseId>>,
}

/// A list of optional numbers that is packed into one column. Each is stored plus one, so that 0
/// can mean unknown.
#[derive(Default)]
pub struct Numbers(Vec<u32>);

impl Timings {
    /// The cases that ran before `case`, on its worker where the report says.
    pub fn cases_before(&self, report: &StoredReport, case: CaseId) -> Vec<CaseId> {
        let order = self.order(report);
        let at = order.iter().position(|&other| other == case).unwrap_or(0);
        let Some(packed) = self.reports.get(&report.id).and_then(|it| it.workers.as_ref()) else {
            return order[..at].to_vec();
        };
        let workers = Vec::from_iter(Numbers::unpack(packed).take(at + 1));
        (0..at).filter(|&other| workers[other] == workers[at]).map(|other| order[other]).collect()
    }

    /// Whether the report's order is known. It is not if `sync` fetched the report without its
    /// details.
    pub fn has_order_of(&self, report: &StoredReport) -> bool {
        self.reports.contains_key(&report.id)
    }

    /// The report's set, if it ran in that set's default order and names no workers. Reports that
    /// return the same id ran the same tests in the same order.
    pub fn shared_order(&self, report: &StoredReport) -> Option<SetId> {
        let own = self.reports.get(&report.id)?;
        (own.order.is_none() && own.workers.is_none()).then_some(report.set.id)
    }

    /// The milliseconds of each attempt at `case` that has them. `may_be_asked` must hold for every case of
    /// the report that will be looked up.
    pub fn attempts_at(
        &self,
        report: &StoredReport,
        case: CaseId,
        may_be_asked: impl Fn(CaseId) -> bool,
    ) -> Vec<(Status, u32)> {
        let gather = || {
            let mut all = Vec::new();
            let is_wanted = |one| one == case || (self.is_for_many_tests && may_be_asked(one));
            let select = |one| is_wanted(one).then_some(one);
            self.each_attempt(report, select, |one, status, millis| {
                all.push((one, status, millis))
            });
            all
        };
        let all = match self.reports.get(&report.id).filter(|_| self.is_for_many_tests) {
            Some(own) => Cow::Borrowed(own.unpacked.get_or_init(gather)),
            None => Cow::Owned(gather()),
        };
        all.iter()
            .filter(|one| one.0 == case)
            .map(|&(_, status, millis)| (status, millis))
            .collect()
    }

    /// Calls `take` for each timed attempt at every case for which `select` returns a value, and
    /// passes it that value. The report is read once.
    pub fn each_attempt<T: Copy>(
        &self,
        report: &StoredReport,
        select: impl Fn(CaseId) -> Option<T>,
        mut take: impl FnMut(T, Status, u32),
    ) {
        let Some(mut all) = self.millis(report).map(Numbers::unpack) else { return };
        let retried = report.non_passes.iter().filter(|one| one.attempts.iter().nth(1).is_some());
        let retried = HashSet::from_iter(retried.map(|one| one.case));
        for &case in self.order(report).iter() {
            if let Some(selected) = select(case) {
                for (status, millis) in statuses(report, case).zip(&mut all) {
                    millis.into_iter().for_each(|millis| take(selected, status, millis));
                }
            } else if retried.contains(&case) {
                all.nth(statuses(report, case).count() - 1);
            } else {
                all.next();
            }
        }
    }

    fn millis(&self, report: &StoredReport) -> Option<&[u8]> {
        self.reports.get(&report.id)?.millis.as_deref()
    }

    /// The order in which the report's cases ran. It is empty if the store no longer has the
    /// report, or if the stored order has cases that the report lacks.
    fn order(&self, report: &StoredReport) -> Cow<'_, [CaseId]> {
        let own = self.reports.get(&report.id);
        let packed = own.and_then(|it| it.order.as_ref().or(self.set_orders.get(&report.set.id)));
        let Some(PackedOrder { bytes, unpacked }) = packed else { return Cow::default() };
        let unpack = || {
            let order = unpack_order(bytes).unwrap_or_default();
            let is_of_set = order.iter().all(|&case| report.set.cases.contains(case));
            if is_of_set { order } else { Vec::new() }
        };
        match self.is_for_many_tests || own.is_some_and(|it| it.order.is_none()) {
            true => Cow::Borrowed(unpacked.get_or_init(unpack)),
            false => Cow::Owned(unpack()),
        }
    }
}

fn statuses(report: &StoredReport, case: CaseId) -> impl Iterator<Item = Status> {
    let non_pass = report.non_pass(case);
    let attempts = non_pass.into_iter().flat_map(|one| one.attempts.iter());
    attempts.map(|attempt| attempt.status).chain(non_pass.is_none().then_some(Status::Pass))
}

impl From<Vec<u8>> for PackedOrder {
    fn from(bytes: Vec<u8>) -> Self {
        Self { bytes, unpacked: OnceLock::new() }
    }
}

impl Numbers {
    pub fn push(&mut self, number: Option<u32>) {
        self.0.push(number.map_or(0, |number| number.saturating_add(1)));
    }

    /// Returns `None` if all the numbers are unknown.
    pub fn pack(&self) -> Option<Vec<u8>> {
        self.0.iter().any(|&one| one > 0).then(|| postcard::to_stdvec(&self.0).ok())?
    }

    /// The iterator is endless: after the stored numbers it yields `None`.
    pub fn unpack(bytes: &[u8]) -> impl Iterator<Item = Option<u32>> + use<> {
        let numbers: Vec<u32> = postcard::from_bytes(bytes).unwrap_or_default();
        numbers.into_iter().chain(std::iter::repeat(0)).map(|one| one.checked_sub(1))
    }
}
