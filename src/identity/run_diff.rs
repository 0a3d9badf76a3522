//! Compares one run with the runs before it: which families have appeared, and which have vanished.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeMap;
use std::rc::Rc;

use foldhash::{HashMap, HashSet, HashSetExt};
use roaring::{MultiOps, RoaringBitmap};

use super::families::{Families, FamilyId};
use super::links::MatchScore;

pub struct RunDiff<'t, 'a> {
    pub families: &'t Families<'a>,
    pub step: usize,
    /// The keys of this run. `present` has its families, in order.
    keys: RoaringBitmap,
    present: OnceCell<Order<'a>>,
    pub appeared: Vec<FamilyId>,
    losses: RefCell<HashMap<&'a str, bool>>,
    references: RefCell<HashMap<FamilyId, usize>>,
    orders: &'t Orders<'a>,
}

/// The families of some reports by file, each once and in order.
pub type Order<'a> = BTreeMap<&'a str, Vec<FamilyId>>;

/// A cache of each report's [`Order`], by its index. Filtered runs are often compared with the same
/// full one.
pub type Orders<'a> = RefCell<HashMap<usize, Rc<Order<'a>>>>;

#[derive(Clone, Copy)]
pub struct Match {
    pub old: FamilyId,
    pub new: FamilyId,
    pub score: MatchScore,
}

impl<'t, 'a> RunDiff<'t, 'a> {
    pub fn new(families: &'t Families<'a>, step: usize, orders: &'t Orders<'a>) -> Self {
        let reports = &families.timeline.runs.reports()[families.timeline.steps[step].clone()];
        let keys = reports.iter().map(|report| &report.set.keys).union();
        let (present, appeared, losses, references) = Default::default();
        Self { families, step, keys, present, appeared, losses, references, orders }
    }

    pub fn has(&self, family: FamilyId) -> bool {
        let timeline = self.families.timeline;
        let is_in_run = |key| {
            timeline.steps[self.step]
                .clone()
                .any(|at| timeline.runs.is_in(key, timeline.report(at)))
        };
        let mut keys =
            self.families.all[family].keys.iter().filter(|key| self.keys.contains(key.key));
        keys.any(|&key| timeline.runs.package(key).is_none() || is_in_run(key))
    }

    pub fn present(&self) -> &Order<'a> {
        self.present
            .get_or_init(|| order(self.families, self.families.timeline.steps[self.step].clone()))
    }

    /// The family of the same lineage that is in this run, if there is one.
    pub fn survivor(&self, family: FamilyId) -> Option<FamilyId> {
        self.families.lineages.with(family).filter(|&one| self.has(one)).max()
    }

    /// Whether it has run before, and is missing now.
    pub fn has_vanished(&self, family: FamilyId) -> bool {
        self.families.all[family].first_step < self.step && self.survivor(family).is_none()
    }

    /// Whether it has run before, and is in this run too.
    pub fn has_stayed(&self, family: FamilyId) -> bool {
        self.families.all[family].first_step < self.step && self.has(family)
    }

    pub fn has_lost_any(&self, file: &'a str) -> bool {
        let look = || self.families.by_file[file].iter().any(|&one| self.has_vanished(one));
        *self.losses.borrow_mut().entry(file).or_insert_with(look)
    }

    /// Whether nothing in the whole history shows that they are different tests.
    pub fn may_be_one(&self, old: FamilyId, new: FamilyId) -> bool {
        let (families, timeline) = (self.families, self.families.timeline);
        let [own, other] = [old, new].map(|family| &families.all[family]);
        let package = |key| &*timeline.last_run(key).report.package;
        let [from, to] = [own, other].map(|family| package(family.keys[0]));
        own.first_step < other.first_step
            && (from == to
                || from.is_empty()
                || to.is_empty()
                || timeline.was_replaced(own.keys[0], other.keys[0]))
            && !timeline
                .have_coexisted(&families.keys_of_lineage(old), &families.keys_of_lineage(new))
    }

    /// Whether `old` had been missing for some time when `new` came, while a neighbour went on running.
    pub fn had_left(&self, old: FamilyId, new: FamilyId) -> bool {
        const RUNS: usize = 2;
        let (families, timeline) = (self.families, self.families.timeline);
        let steps = |family: FamilyId| {
            let mut steps: Vec<usize> = timeline
                .reports_of(&families.all[family].keys)
                .into_iter()
                .map(|report| timeline.step_of(report))
                .collect();
            steps.dedup();
            steps
        };
        let came = families.all[new].first_step;
        let Some(last) =
            steps(old).into_iter().rfind(|&step| step < came).filter(|last| last + RUNS < came)
        else {
            return false;
        };
        // If both the first and the last test of the report ran, the run was probably not filtered.
        let order = self.order_in(self.reference(old));
        let ends = [
            order.values().next().and_then(|all| all.first()),
            order.values().next_back().and_then(|all| all.last()),
        ];
        let mut witnesses =
            ends.into_iter().flatten().filter(|&&one| self.survivor(one).is_some()).peekable();
        witnesses.peek().is_some()
            && witnesses.all(|&one| {
                steps(one).into_iter().filter(|step| (last + 1..came).contains(step)).count()
                    >= RUNS
            })
    }

    /// The report that best shows a vanished family among its neighbours: its latest one that was
    /// not filtered much.
    pub fn reference(&self, family: FamilyId) -> usize {
        let timeline = self.families.timeline;
        *self.references.borrow_mut().entry(family).or_insert_with(|| {
            let mut reports = timeline.reports_of(&self.families.all[family].keys);
            reports.retain(|&report| timeline.step_of(report) < self.step);
            let size = |report: usize| timeline.report(report).set.size();
            let largest = reports.iter().map(|&report| size(report)).max().unwrap_or_default();
            reports.into_iter().rfind(|&report| 2 * size(report) > largest).unwrap_or_default()
        })
    }

    pub fn order_in(&self, report: usize) -> Rc<Order<'a>> {
        let mut orders = self.orders.borrow_mut();
        orders
            .entry(report)
            .or_insert_with(|| Rc::new(order(self.families, report..report + 1)))
            .clone()
    }
}

fn order<'a>(families: &Families<'a>, reports: std::ops::Range<usize>) -> Order<'a> {
    let (mut order, mut seen) = (Order::new(), HashSet::new());
    for family in reports.flat_map(|report| families.in_report(report)) {
        if seen.insert(family) {
            order.entry(families.all[family].name.file).or_default().push(family);
        }
    }
    order
}
