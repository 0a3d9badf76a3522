//! One run's turn: which families have appeared in it, and which have vanished.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::sync::Arc;

use foldhash::{HashMap, HashMapExt, HashSet, HashSetExt};

use super::coverage::Coverage;
use super::families::{Families, FamilyId};
use super::links::{Grounds, Links};
use super::{moves, parameters, renames};

pub struct Turn<'t, 'a> {
    pub families: &'t Families<'a>,
    pub step: usize,
    pub present: Order<'a>,
    /// The lines that have a family in this run, and that family.
    present_lines: HashMap<usize, FamilyId>,
    pub appeared: Vec<FamilyId>,
    losses: RefCell<HashMap<&'a str, bool>>,
    references: RefCell<HashMap<FamilyId, usize>>,
    orders: RefCell<HashMap<usize, Rc<Order<'a>>>>,
}

/// The families of some reports by file, each once and in order.
pub type Order<'a> = BTreeMap<&'a str, Vec<FamilyId>>;

#[derive(Clone, Copy)]
pub struct Match {
    pub old: FamilyId,
    pub new: FamilyId,
    pub grounds: Grounds,
}

/// A family that finds no match is tried again in a larger run, since its first may have been filtered.
pub fn match_all(families: &mut Families, links: &mut Links) {
    let timeline = families.timeline;
    let mut newcomers: Vec<Vec<FamilyId>> = vec![Vec::new(); timeline.steps.len()];
    families.all.iter().enumerate().for_each(|(id, family)| newcomers[family.first_step].push(id));
    // Each with the size that a run must exceed.
    let mut waiting: HashMap<FamilyId, usize> = HashMap::new();
    let mut least_size = usize::MAX;
    for (step, parts) in timeline.steps.iter().enumerate().skip(1) {
        let size: usize = parts.clone().map(|part| timeline.part(part).report.layout.0.len()).sum();
        // Where the step before had the same tests, it has left none of them due.
        let tests = |part: usize| {
            let part = timeline.part(part);
            (Arc::as_ptr(&part.report.layout), &part.package)
        };
        let is_a_repeat =
            || parts.clone().map(tests).eq(timeline.steps[step - 1].clone().map(tests));
        if newcomers[step].is_empty() && (size <= least_size || is_a_repeat()) {
            continue;
        }
        let is_new = |&family: &FamilyId| {
            let keys = &families.all[family].keys;
            let has_earlier = |key| timeline.step_of(timeline.first_part(key)) < step;
            !keys.iter().all(|&key| links.keys_of(key).into_iter().any(has_earlier))
        };
        waiting.extend(newcomers[step].iter().copied().filter(is_new).map(|family| (family, 0)));
        let is_due = |family: &FamilyId| waiting.get(family).is_some_and(|&least| size > least);
        let mut appeared: Vec<FamilyId> =
            parts.clone().flat_map(|part| families.in_part(part)).filter(is_due).collect();
        appeared.sort_unstable();
        appeared.dedup();
        waiting.extend(appeared.iter().map(|&family| (family, size + size / 10)));
        if !appeared.is_empty() {
            let matches = Turn::new(families, step, appeared).matches(links);
            for Match { old, new, grounds } in matches {
                if grounds.confidence >= links.threshold {
                    waiting.remove(&new);
                }
                families.link(old, new, grounds, links);
            }
        }
        // It may well be too low, which is cheaper than a look at all that wait after each small run.
        least_size = match waiting.len() <= size {
            true => waiting.values().copied().min().unwrap_or(usize::MAX),
            false => least_size.min(size),
        };
    }
}

impl<'t, 'a> Turn<'t, 'a> {
    fn new(families: &'t Families<'a>, step: usize, appeared: Vec<FamilyId>) -> Self {
        let present = order(families, families.timeline.steps[step].clone());
        let present_lines =
            present.values().flatten().map(|&one| (families.lines.of(one), one)).collect();
        Self {
            families,
            step,
            present,
            present_lines,
            appeared,
            losses: RefCell::default(),
            references: RefCell::default(),
            orders: RefCell::default(),
        }
    }

    fn matches(&self, links: &mut Links) -> Vec<Match> {
        let mut found = moves::find(self);
        let successors = parameters::find_tables(self, &found);
        let taken: Vec<Match> = found.iter().chain(&successors).copied().collect();
        found.extend(renames::find(self, &taken, links.threshold));

        let sure =
            found.iter().chain(&successors).filter(|one| one.grounds.confidence >= links.threshold);
        let mut coverage = Coverage::new(self, sure.map(|one| one.old).collect());
        for Match { old, new, grounds } in
            successors.into_iter().filter(|one| coverage.is_gone(one))
        {
            parameters::inherit(
                &self.families.all[old].keys,
                &self.families.all[new].keys,
                grounds,
                links,
            );
        }
        found.retain(|one| coverage.is_gone(one));
        found
    }

    /// The family that stands for `family`'s line in this run.
    pub fn survivor(&self, family: FamilyId) -> Option<FamilyId> {
        self.present_lines.get(&self.families.lines.of(family)).copied()
    }

    /// Whether it has run before, and is missing now.
    pub fn has_vanished(&self, family: FamilyId) -> bool {
        self.families.all[family].first_step < self.step && self.survivor(family).is_none()
    }

    pub fn has_lost_any(&self, file: &'a str) -> bool {
        let look = || self.families.by_file[file].iter().any(|&one| self.has_vanished(one));
        *self.losses.borrow_mut().entry(file).or_insert_with(look)
    }

    /// Whether nothing in the whole history shows them to be two.
    pub fn may_be_one(&self, old: FamilyId, new: FamilyId) -> bool {
        let (families, timeline) = (self.families, self.families.timeline);
        let [own, other] = [old, new].map(|family| &families.all[family]);
        let package = |key| &*timeline.runs.last_run(key).part.package;
        let [from, to] = [own, other].map(|family| package(family.keys[0]));
        own.first_step < other.first_step
            && (from == to
                || from.is_empty()
                || to.is_empty()
                || timeline.was_replaced(own.keys[0], other.keys[0]))
            && !timeline.have_coexisted(&families.keys_of_line(old), &families.keys_of_line(new))
    }

    /// Whether `old` had been missing for some time when `new` came, while a neighbour went on running.
    pub fn had_left(&self, old: FamilyId, new: FamilyId) -> bool {
        const RUNS: usize = 2;
        let (families, timeline) = (self.families, self.families.timeline);
        let steps = |family: FamilyId| {
            let mut steps: Vec<usize> = timeline
                .parts_of(&families.all[family].keys)
                .into_iter()
                .map(|part| timeline.step_of(part))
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
        // The report's first and last test both run only if little is filtered out.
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
            let mut parts = timeline.parts_of(&self.families.all[family].keys);
            parts.retain(|&part| timeline.step_of(part) < self.step);
            let size = |part: usize| timeline.part(part).report.layout.0.len();
            let largest = parts.iter().map(|&part| size(part)).max().unwrap_or_default();
            parts.into_iter().rfind(|&part| 2 * size(part) > largest).unwrap_or_default()
        })
    }

    pub fn order_in(&self, part: usize) -> Rc<Order<'a>> {
        let mut orders = self.orders.borrow_mut();
        orders.entry(part).or_insert_with(|| Rc::new(order(self.families, part..part + 1))).clone()
    }
}

fn order<'a>(families: &Families<'a>, parts: std::ops::Range<usize>) -> Order<'a> {
    let (mut order, mut seen) = (Order::new(), HashSet::new());
    for family in parts.flat_map(|part| families.in_part(part)) {
        if seen.insert(family) {
            order.entry(families.all[family].name.file).or_default().push(family);
        }
    }
    order
}
