//! When each key ran and when the source had it, and what that rules out.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};
use roaring::RoaringBitmap;

use super::assumptions::Assumptions;
use crate::history::{
    CaseId, CountedReport, Fingerprint, ReportId, Revision, Runs, SourceState, StoredReport,
    TestId, TestRun,
};
use crate::model::{CLOCK_LAG, Key};
use crate::source::Body;

/// Gives a report's cases in the order in which they ran.
pub type OrderIn<'a> = &'a dyn Fn(&StoredReport) -> Vec<CaseId>;

pub struct Timeline<'a> {
    pub runs: &'a Runs,
    pub order_in: OrderIn<'a>,
    /// All the keys, sorted. `keys` has the lifetime of each.
    pub all: Vec<TestId>,
    pub keys: HashMap<TestId, Lifetime>,
    /// The report indexes of each run, called a step here. A group of reports is split into two
    /// runs if a new test was written between them.
    pub steps: Vec<Range<usize>>,
    /// The reports at which a group was split in that way.
    pub run_starts: HashSet<ReportId>,
    /// For each report: its step, and a number for the code that it ran, if that is known.
    occasions: Vec<(u32, Option<u32>)>,
    pub assumptions: RefCell<Assumptions>,
    /// Whether [`Self::reports_of`] has been called since this flag was last cleared.
    pub has_looked: Cell<bool>,
}

#[derive(Clone, Copy)]
pub struct Lifetime {
    /// The key's index in [`Timeline::all`].
    pub index: usize,
    /// The first report that has it and the last, each with a case.
    ends: [(u32, CaseId); 2],
}

impl<'a> Timeline<'a> {
    pub fn new(runs: &'a Runs, order_in: OrderIn<'a>) -> Self {
        let (all, reports) = (Vec::from_iter(runs.all_keys()), runs.reports());
        let lifetime = |(index, &key)| (key, Lifetime { index, ends: [(0, 0); 2] });
        let mut keys: HashMap<TestId, Lifetime> = all.iter().enumerate().map(lifetime).collect();
        find_ends(runs, &mut keys, 0, 0..reports.len());
        find_ends(runs, &mut keys, 1, (0..reports.len()).rev());

        // Maven leaves the report of a class that is gone, and that seems to be part of the next run.
        let follows_an_edit = |&(key, at): &(TestId, usize)| {
            let edited =
                || runs.source_states(key).find_map(|it| Some(it.definition.as_ref()?.edited));
            let [before, own] = [at - 1, at].map(|at| &reports[at]);
            own.is_local
                && own.group == before.group
                && edited().is_some_and(|edited| before.seen < edited && edited <= own.seen)
        };
        let firsts = || keys.iter().map(|(&key, lifetime)| (key, lifetime.ends[0].0 as usize));
        let after_edits = firsts().filter(|&(_, at)| at > 0).filter(follows_an_edit);
        let run_starts: HashSet<ReportId> = after_edits.map(|(_, at)| reports[at].id).collect();
        let eventful = firsts().map(|(_, at)| reports[at].id).collect();

        let (mut steps, mut occasions, mut codes) = (Vec::new(), Vec::new(), HashMap::default());
        for step in reports.chunk_by(|a, b| a.group == b.group && !run_starts.contains(&b.id)) {
            steps.push(occasions.len()..occasions.len() + step.len());
            for revision in step.iter().map(CountedReport::revision) {
                let next = codes.len() as u32;
                let code =
                    (revision != Revision::Unknown).then(|| *codes.entry(revision).or_insert(next));
                occasions.push((steps.len() as u32 - 1, code));
            }
        }
        let assumptions = Assumptions { eventful, ..Assumptions::default() }.into();
        Self {
            runs,
            order_in,
            all,
            keys,
            steps,
            run_starts,
            occasions,
            assumptions,
            has_looked: false.into(),
        }
    }

    /// Whether any key is missing from the first report. If not, all have run together.
    pub fn has_newcomers(&self) -> bool {
        self.keys.values().any(|lifetime| lifetime.ends[0].0 > 0)
    }

    pub fn index(&self, key: TestId) -> usize {
        self.keys[&key].index
    }

    pub fn first_report(&self, key: TestId) -> usize {
        self.keys[&key].ends[0].0 as usize
    }

    pub fn last_report(&self, key: TestId) -> usize {
        self.keys[&key].ends[1].0 as usize
    }

    pub fn last_run(&self, key: TestId) -> TestRun<'a> {
        let (at, case) = self.keys[&key].ends[1];
        self.runs.test_run(at as usize, case)
    }

    pub fn assume_gone(&self, keys: &[TestId]) {
        self.assumptions.borrow_mut().gone.extend(keys.iter().map(|key| key.key));
    }

    pub fn step_of(&self, report: usize) -> usize {
        self.occasions[report].0 as usize
    }

    pub fn report(&self, index: usize) -> &'a CountedReport {
        &self.runs.reports()[index]
    }

    /// The indexes of the reports that have any of `keys`, in order.
    pub fn reports_of(&self, keys: &[TestId]) -> Vec<usize> {
        self.has_looked.set(true);
        self.runs.reports_with(keys)
    }

    /// Whether they have run side by side, or on the same code, or were in the source at one time.
    pub fn have_coexisted(&self, old: &[TestId], new: &[TestId]) -> bool {
        let (old_reports, new_reports) = (self.reports_of(old), self.reports_of(new));
        let share_a = |what: &dyn Fn(usize) -> Option<usize>| {
            let mut own: Vec<usize> = old_reports.iter().copied().filter_map(what).collect();
            own.sort_unstable();
            new_reports
                .iter()
                .copied()
                .filter_map(what)
                .any(|other| own.binary_search(&other).is_ok())
        };
        let pairs = || old.iter().flat_map(|&a| new.iter().map(move |&b| (a, b))).take(MOST_PAIRS);
        let have = share_a(&|report| self.occasions[report].1.map(|code| code as usize))
            || share_a(&|report| Some(self.step_of(report)))
            || pairs().any(|(a, b)| self.were_both_defined(a, b));
        if !have {
            self.assume_gone(old);
        }
        have
    }

    /// Whether the source had `old`, and had lost it by the time that it had `new`.
    pub fn was_replaced(&self, old: TestId, new: TestId) -> bool {
        let came = self.states(new).find(|state| state.definition.is_some()).map(|state| state.at);
        let first_report = self.report(self.first_report(new)).seen;
        let is_before = |held: Range<Timestamp>| {
            came.is_some_and(|came| {
                held.end <= came && held.start.duration_since(first_report) < CLOCK_LAG
            })
        };
        self.presence(old).any(|(held, _)| is_before(held))
    }

    /// Its definition when the source first had it, and when it last did.
    pub fn defined(&self, key: TestId) -> Option<[&'a Fingerprint; 2]> {
        let mut all = self.states(key).filter_map(|state| state.definition.as_ref());
        let first = all.next()?;
        Some([first, all.next_back().unwrap_or(first)])
    }

    /// The first moment at which the source is known to have had it, and the last.
    pub fn defined_at(&self, key: TestId) -> Option<[Timestamp; 2]> {
        let mut all = self.presence(key).map(|(held, _)| held);
        let first = all.next()?;
        let end = all.last().map_or(first.end, |last| last.end);
        Some([first.start, end.checked_sub(SignedDuration::from_nanos(1)).ok()?])
    }

    pub fn body_at(&self, key: TestId, time: Timestamp) -> Option<&'a Body> {
        self.states(key).rfind(|state| state.at <= time)?.definition.as_ref()?.body.as_ref()
    }

    /// Whether the source has had more than one state for it.
    pub fn has_changed(&self, key: TestId) -> bool {
        self.states(key).nth(1).is_some()
    }

    /// Whether the source had both keys at the same time. It does not count if they lead to the
    /// same definition and differ only in their suite or enclosing group.
    fn were_both_defined(&self, old: TestId, new: TestId) -> bool {
        let [a, b] = [old, new].map(|key| self.runs.key(key));
        let is_one = |here: &Fingerprint, there: &Fingerprint| {
            here.is_at(there)
                && ((&a.classname, &a.name) == (&b.classname, &b.name)
                    || (here.body.is_some() && (is_in_a_group(a, b) || is_in_a_group(b, a))))
        };
        self.presence(old).any(|(own, here)| {
            self.presence(new).any(|(other, there)| {
                own.start < other.end && other.start < own.end && !is_one(here, there)
            })
        })
    }

    fn presence(
        &self,
        key: TestId,
    ) -> impl Iterator<Item = (Range<Timestamp>, &'a Fingerprint)> + use<'a> {
        let ends = self.states(key).skip(1).map(|next| next.at).chain([Timestamp::MAX]);
        self.states(key)
            .zip(ends)
            .filter(|(state, end)| state.at < *end)
            .filter_map(|(state, end)| Some((state.at..end, state.definition.as_ref()?)))
    }

    fn states(&self, key: TestId) -> impl DoubleEndedIterator<Item = &'a SourceState> + use<'a> {
        self.runs.source_states(key)
    }
}

/// Whether `inner` is `plain` with the title of a group before it. Some runners leave groups out of
/// a key, so `adds up` still leads to its definition once that has become `cart > adds up`.
fn is_in_a_group(inner: &Key, plain: &Key) -> bool {
    let extends = |long: &str, short: &str| {
        let rest = long.trim().strip_suffix(short.trim());
        rest.is_some_and(|rest| rest.is_empty() || rest.ends_with(' '))
    };
    extends(&inner.name, &plain.name) && extends(&inner.classname, &plain.classname)
}

/// Sets one `end` of each key's lifetime (0 for the first, 1 for the last) to the first report in
/// `order` that has the key.
fn find_ends(
    runs: &Runs,
    keys: &mut HashMap<TestId, Lifetime>,
    end: usize,
    order: impl Iterator<Item = usize>,
) {
    let (mut cases, mut found) =
        (HashMap::<&str, RoaringBitmap>::default(), vec![false; keys.len()]);
    for at in order {
        let report = &runs.reports()[at];
        let known = cases.entry(&report.package).or_default();
        let new = &report.set.cases - &*known;
        for case in &new {
            if let Some(lifetime) = keys.get_mut(&runs.key_in(report, case))
                && !std::mem::replace(&mut found[lifetime.index], true)
            {
                lifetime.ends[end] = (at as u32, case);
            }
        }
        *known |= new;
    }
}

/// The members of a large family share their definition, so a few of them tell enough.
const MOST_PAIRS: usize = 64;
