//! The runs that count, and each test's way through them.

mod keys;
mod search;

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use jiff::Timestamp;

use super::identities::{Identities, TestId};
use super::outage::{self, Outage};
use super::{History, OnDisk, Part, Place, grouping, parts};
use crate::model::{Key, Position};
use crate::report::Attempts;

static PLAIN_PASS: Attempts = Attempts::PLAIN_PASS;

/// A history, with the order and the index that are derived from it.
#[derive(Default)]
pub struct Runs {
    history: History,
    /// By run, oldest first.
    parts: Vec<Part>,
    outages: Vec<Outage>,
    identities: Identities,
    /// The tests that have evidence.
    tests: Vec<TestId>,
    /// For each test that has had several keys, the others, oldest first.
    aliases: HashMap<TestId, Vec<TestId>>,
    /// For each of those, its test.
    heads: HashMap<TestId, TestId>,
    /// The reports that came in these times ran other assertions under that key.
    rewrites: HashMap<TestId, Vec<Range<Timestamp>>>,
    /// What was seen of these up to that moment has been forgotten.
    forgotten: HashMap<TestId, Timestamp>,
    /// The places that hold a copy, with the place that counts for them.
    copies: HashMap<Place, Place>,
    /// For a recorded variant, each of a runner's own with the name of both together.
    joint_variants: HashMap<Arc<str>, Vec<(Arc<str>, String)>>,
    window: usize,
    key_text: OnceLock<search::KeyText>,
}

/// One execution of a test in one run.
#[derive(Clone, Copy)]
pub struct TestRun<'a> {
    pub part: &'a Part,
    /// The one that it had in that run.
    pub key: &'a Key,
    pub variant: Option<&'a str>,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
    pub has_duplicate_name: bool,
    pub attempts: &'a Attempts,
    /// Its `<testcase>`, which is not kept for a plain pass.
    pub at: Option<Position>,
}

impl Runs {
    /// A test's evidence will be its last `window` runs.
    pub fn new(history: History, on_disk: &OnDisk, window: usize) -> Self {
        let (mut parts, copies) = parts::counted(&history, on_disk);
        grouping::number_runs(&mut parts, &history.interner);
        let outages = outage::find(&parts);
        outages.iter().flat_map(|outage| &outage.parts).for_each(|&at| parts[at].is_outage = true);

        let identities = Identities::new(&parts, &history.interner);
        let joint_variants = joint_variants(&parts, &history);
        let mut runs = Self {
            history,
            parts,
            outages,
            identities,
            copies,
            joint_variants,
            window,
            ..Self::default()
        };
        runs.forgotten =
            runs.identities.all().filter_map(|test| Some((test, runs.tombstone(test)?))).collect();
        let has_evidence =
            |test: &TestId| !runs.forgotten.contains_key(test) || !runs.of(*test).is_empty();
        runs.tests = runs.identities.all().filter(has_evidence).collect();
        runs
    }

    pub fn history(&self) -> &History {
        &self.history
    }

    /// The reports that count: by run, oldest first.
    pub fn parts(&self) -> &[Part] {
        &self.parts
    }

    pub fn count(&self) -> usize {
        self.parts.last().map_or(0, |last| last.run as usize + 1)
    }

    pub fn outages(&self) -> &[Outage] {
        &self.outages
    }

    /// The tests that have evidence, in the order of their keys.
    pub fn tests(&self) -> impl ExactSizeIterator<Item = TestId> {
        self.tests.iter().copied()
    }

    pub fn key(&self, test: TestId) -> &Key {
        self.history.interner.key(self.identities.key(test))
    }

    /// The package that tells a test from others with its key, if there are any.
    pub fn package(&self, test: TestId) -> Option<&str> {
        self.identities.package(test)
    }

    /// Whether any attempt at it has ever failed, outages aside. This takes no look at its runs.
    pub fn has_failed(&self, test: TestId) -> bool {
        self.keys_of(test).any(|key| self.identities.has_failed(key))
    }

    /// The lines that reports give for its definition. This takes no look at its runs.
    pub fn lines(&self, test: TestId) -> impl Iterator<Item = u32> {
        self.identities
            .one_of_each_layout(test)
            .filter_map(|(part, slot)| self.test_run(part, slot).line)
    }

    /// The place whose report counts instead of the one at `place`.
    pub fn original_of(&self, place: &Place) -> Option<&Place> {
        self.copies.get(place)
    }

    /// A test's executions within the evidence window, oldest first.
    pub fn of(&self, test: TestId) -> Vec<TestRun<'_>> {
        self.executions(test, false)
    }

    /// Those from before its assertions were replaced, which are no longer its evidence.
    pub fn before_rewrite(&self, test: TestId) -> Vec<TestRun<'_>> {
        let is_rewritten = self.keys_of(test).any(|key| self.rewrites.contains_key(&key));
        if is_rewritten { self.executions(test, true) } else { Vec::new() }
    }

    fn executions(&self, test: TestId, is_rewritten: bool) -> Vec<TestRun<'_>> {
        let part = |&(part, _): &(u32, u32)| &self.parts[part as usize];
        let mut found: Vec<(u32, u32)> = Vec::new();
        for key in self.keys_of(test) {
            let until = self.forgotten.get(&key);
            let counts =
                |execution: &(u32, u32)| until.is_none_or(|&until| part(execution).seen > until);
            found.extend(self.identities.executions(key).filter(counts));
        }
        let times: Vec<_> =
            self.keys_of(test).filter_map(|key| self.rewrites.get(&key)).flatten().collect();
        if !times.is_empty() {
            let latest = found.iter().max().copied();
            let is_other = |one: &(u32, u32)| {
                Some(*one) != latest && times.iter().any(|time| time.contains(&part(one).seen))
            };
            found.retain(|execution| is_other(execution) == is_rewritten);
        }
        found.sort_unstable();
        let in_window = found.chunk_by(|a, b| part(a).run == part(b).run).rev().take(self.window);
        let start = found.len() - in_window.map(<[_]>::len).sum::<usize>();
        found[start..].iter().map(|&(part, slot)| self.test_run(part, slot)).collect()
    }

    fn tombstone(&self, test: TestId) -> Option<Timestamp> {
        let tombstones = Some(&self.history.tombstones.tests).filter(|all| !all.is_empty())?;
        let (key, own) = (self.key(test), self.package(test));
        let with_key = tombstones
            .range((key.clone(), Arc::default())..)
            .take_while(|((other, _), _)| other == key);
        let its = with_key.filter(|((_, package), _)| {
            package.is_empty() || own.is_none_or(|own| own == &**package)
        });
        its.map(|(_, &until)| until).max()
    }

    fn test_run(&self, part: u32, slot: u32) -> TestRun<'_> {
        let part = &self.parts[part as usize];
        let (interner, case) = (&self.history.interner, part.report.layout.0[slot as usize]);
        let particulars = interner.particulars(case);
        let non_passes = &part.report.non_passes;
        let non_pass = non_passes.binary_search_by_key(&slot, |non_pass| non_pass.slot);
        let non_pass = non_pass.ok().map(|at| &non_passes[at]);
        let variant = match (&part.labels.variant, &particulars.variant) {
            (Some(recorded), Some(own)) => self.joint_variants[recorded]
                .iter()
                .find(|(one, _)| one == own)
                .map(|(_, joint)| joint.as_str()),
            (recorded, own) => recorded.as_deref().or(own.as_deref()),
        };
        TestRun {
            part,
            key: interner.key_of(case),
            variant,
            file: particulars.file.as_deref(),
            line: particulars.line,
            has_duplicate_name: particulars.has_duplicate_name,
            attempts: non_pass.map_or(&PLAIN_PASS, |non_pass| &non_pass.attempts),
            at: non_pass.map(|non_pass| non_pass.at),
        }
    }
}

impl TestRun<'_> {
    /// What joins a recorded variant to the runner's own, as in `linux / chromium`.
    pub const VARIANT_JOINT: &'static str = " / ";

    pub fn is_in_run_of(&self, other: &Self) -> bool {
        self.part.run == other.part.run
    }
}

fn joint_variants(parts: &[Part], history: &History) -> HashMap<Arc<str>, Vec<(Arc<str>, String)>> {
    let recorded: BTreeSet<&Arc<str>> =
        parts.iter().filter_map(|part| part.labels.variant.as_ref()).collect();
    let own: BTreeSet<&Arc<str>> = history
        .interner
        .all_particulars()
        .filter_map(|particulars| particulars.variant.as_ref())
        .collect();
    let joined = |recorded: &Arc<str>| {
        own.iter()
            .map(|&own| (own.clone(), [&**recorded, &**own].join(TestRun::VARIANT_JOINT)))
            .collect()
    };
    recorded.into_iter().map(|recorded| (recorded.clone(), joined(recorded))).collect()
}
