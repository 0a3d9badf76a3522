//! When each key ran and when the source had it, and what that rules out.

use std::ops::Range;

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;

use crate::history::{Fingerprint, Part, Revision, Runs, SourceLog, SourceState, TestId};
use crate::model::CLOCK_LAG;

pub struct Timeline<'a> {
    pub runs: &'a Runs,
    source_log: &'a SourceLog,
    /// The parts of each run. An edit that brings a new test begins another.
    pub steps: Vec<Range<usize>>,
    /// For each part: its step, and a number for the code that it ran, if that is known.
    occasions: Vec<(u32, Option<u32>)>,
}

impl<'a> Timeline<'a> {
    pub fn new(runs: &'a Runs, source_log: &'a SourceLog) -> Self {
        // Maven leaves the report of a class that is gone, and that seems to be part of the next run.
        let follows_an_edit = |&(key, part): &(TestId, usize)| {
            let mut states = source_log.of(runs, key);
            let edited = states.find_map(|state| Some(state.definition.as_ref()?.edited));
            let [before, own] = [part - 1, part].map(|at| &runs.parts()[at]);
            own.is_local()
                && edited.is_some_and(|edited| before.seen < edited && edited <= own.seen)
        };
        let newcomers =
            runs.all_keys().map(|key| (key, runs.first_place(key).0)).filter(|&(_, part)| part > 0);
        let after_edits: HashSet<usize> =
            newcomers.filter(follows_an_edit).map(|(_, part)| part).collect();
        let (mut steps, mut occasions) = (Vec::<Range<usize>>::new(), Vec::new());
        let mut codes = HashMap::default();
        for (at, part) in runs.parts().iter().enumerate() {
            match steps.last_mut() {
                Some(step)
                    if runs.parts()[step.start].run == part.run && !after_edits.contains(&at) =>
                {
                    step.end += 1
                }
                _ => steps.push(at..at + 1),
            }

            let next = codes.len() as u32;
            let code = (part.revision != Revision::Unknown)
                .then(|| *codes.entry(&part.revision).or_insert(next));
            occasions.push((steps.len() as u32 - 1, code));
        }
        Self { runs, source_log, steps, occasions }
    }

    /// Whether any key is missing from the first report. If not, all have run together.
    pub fn has_newcomers(&self) -> bool {
        self.runs.all_keys().any(|key| self.first_part(key) > 0)
    }

    pub fn first_part(&self, key: TestId) -> usize {
        self.runs.first_place(key).0
    }

    pub fn step_of(&self, part: usize) -> usize {
        self.occasions[part].0 as usize
    }

    pub fn part(&self, index: usize) -> &'a Part {
        &self.runs.parts()[index]
    }

    /// In order.
    pub fn parts_of(&self, keys: &[TestId]) -> Vec<usize> {
        let mut parts: Vec<usize> =
            keys.iter().flat_map(|&key| self.runs.parts_with(key)).collect();
        parts.sort_unstable();
        parts.dedup();
        parts
    }

    /// Whether they have run side by side, or on the same code, or were in the source at one time.
    pub fn have_coexisted(&self, old: &[TestId], new: &[TestId]) -> bool {
        let (old_parts, new_parts) = (self.parts_of(old), self.parts_of(new));
        let share_a = |what: &dyn Fn(usize) -> Option<usize>| {
            let mut own: Vec<usize> = old_parts.iter().copied().filter_map(what).collect();
            own.sort_unstable();
            new_parts
                .iter()
                .copied()
                .filter_map(what)
                .any(|other| own.binary_search(&other).is_ok())
        };
        let pairs = || old.iter().flat_map(|&a| new.iter().map(move |&b| (a, b))).take(MOST_PAIRS);
        share_a(&|part| self.occasions[part].1.map(|code| code as usize))
            || share_a(&|part| Some(self.step_of(part)))
            || pairs().any(|(a, b)| self.were_both_defined(a, b))
    }

    /// Whether the source had `old`, and had lost it by the time that it had `new`.
    pub fn was_replaced(&self, old: TestId, new: TestId) -> bool {
        let came = self.states(new).find(|state| state.definition.is_some()).map(|state| state.at);
        let first_report = self.part(self.first_part(new)).seen;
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

    /// One definition has two keys when only the suite is named otherwise.
    fn were_both_defined(&self, old: TestId, new: TestId) -> bool {
        let [a, b] = [old, new].map(|key| self.runs.key(key));
        let differ_in_suite = (&a.classname, &a.name) == (&b.classname, &b.name);
        self.presence(old).any(|(own, here)| {
            self.presence(new).any(|(other, there)| {
                own.start < other.end
                    && other.start < own.end
                    && !(differ_in_suite && here.is_at(there))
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
        self.source_log.of(self.runs, key)
    }
}

/// The members of a large family share their definition, so a few of them tell enough.
const MOST_PAIRS: usize = 64;
