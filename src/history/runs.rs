//! The runs that count, and the executions of each test in them.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use roaring::RoaringBitmap;

use super::catalog::{CaseId, Catalog, SetId, SetIndex};
use super::causes::Diagnosis;
use super::counted::{CountedReport, Disk, counted};
use super::difference::Difference;
use super::duplicate_reports::remove_reports_of_started_runs;
use super::facts::{ForgottenTest, History};
use super::grouping::{group, mark_edits_during_runs};
use super::outage::{RedRun, red_runs};
use super::source_log::{SourceLog, SourceState, other_assertions};
use super::stored::{Place, Provenance, ReportId};
use super::test_list::{TestId, TestList};
use crate::model::{Key, Position, Settings};
use crate::report::{Attempts, Outcome, Signature};

static PLAIN_PASS: Attempts<Signature> = Attempts::PLAIN_PASS;

/// The runs that a history has at one moment. To save memory, nothing is kept for each test in each
/// run: a test's executions are looked up on demand.
#[derive(Default)]
pub struct Runs {
    pub catalog: Arc<Catalog>,
    pub source_log: SourceLog,
    set_index: Arc<SetIndex>,
    forgotten_tests: Arc<[ForgottenTest]>,
    /// Sorted by test name.
    pub(super) diagnoses: Arc<[Diagnosis]>,
    /// Grouped by run, oldest first.
    pub(super) reports: Vec<CountedReport>,
    /// The set id and the index of each report, sorted.
    by_set: Vec<(SetId, u32)>,
    /// Maps each place that holds a copy to the place of the original.
    copies: HashMap<Place, Place>,
    red_runs: Vec<RedRun>,
    /// The keys that have had a failed attempt, other than in an outage.
    pub(super) failed: RoaringBitmap,
    pub(super) list: Arc<TestList>,
    pub(super) joins: Arc<Joins>,
    /// The combined names, such as `linux / chromium`, by the variant given when recording and then
    /// by the variant that the runner reported.
    joint_variants: HashMap<Arc<str>, HashMap<Arc<str>, String>>,
    /// How many of a test's latest runs are its evidence.
    pub window: usize,
}

/// What `identity` has found out about the keys and the runs.
#[derive(Default)]
pub struct Joins {
    /// For each test that has had several keys, the others, oldest first.
    pub aliases: HashMap<TestId, Vec<TestId>>,
    /// Maps each alias to its test.
    pub heads: HashMap<TestId, TestId>,
    /// The reports that begin a run although they seem part of the one before.
    pub run_starts: HashSet<ReportId>,
}

/// One execution of a test in one run.
#[derive(Clone, Copy)]
pub struct TestRun<'a> {
    pub report: &'a CountedReport,
    pub case: CaseId,
    /// The key that the test had in that run.
    pub key: &'a Key,
    pub variant: Option<&'a str>,
    pub file: Option<&'a str>,
    pub line: Option<u32>,
    pub has_duplicate_name: bool,
    pub attempts: &'a Attempts<Signature>,
    /// The position of its `<testcase>`, which is not kept for a plain pass.
    pub at: Option<Position>,
    /// Whether it is a hook's pass, which the report shows only by not having the hook.
    pub is_implied: bool,
}

impl Runs {
    /// The runs that `history` has now, and how they differ from `self`. Results for tests that the
    /// new reports do not touch are reused, so calling this on `Runs::default()` rebuilds
    /// everything.
    pub fn updated(
        &self,
        history: &History,
        disk: &dyn Disk,
        settings: &Settings,
    ) -> (Self, Difference) {
        let (mut reports, mut copies) = counted(history, disk, &settings.trunk);
        copies.extend(remove_reports_of_started_runs(&mut reports, history));
        group(&mut reports);
        mark_edits_during_runs(&mut reports);
        number_runs(&mut reports, &self.joins.run_starts);
        let mut difference = Difference::between(&self.reports, &reports);
        difference.only_adds &= self.forgotten_tests == history.forgotten_tests;

        let red_runs = red_runs(&reports, &history.catalog, &self.red_runs, &difference.keys);
        for run in red_runs.iter().filter(|run| run.is_outage()) {
            run.reports.iter().for_each(|&at| reports[at].is_outage = true);
        }
        let newest = reports.last().map(|last| last.time).unwrap_or_default();
        let mut failed = RoaringBitmap::new();
        for report in &mut reports {
            report.is_recent = report.source != Provenance::File
                && newest.duration_since(report.time).as_hours() < 24;
            let non_passes = report.non_passes.iter().filter(|_| !report.is_outage);
            let failures = non_passes.filter(|one| one.attempts.outcome().has_failure());
            failed.extend(failures.map(|one| one.key));
        }
        let mut by_set: Vec<_> = reports.iter().map(|report| report.set.id).zip(0..).collect();
        by_set.sort_unstable();

        let is_covered = |&at: &usize| self.list.covers(&reports[at]);
        let (list, joins) = if difference.only_adds && difference.added.iter().all(is_covered) {
            (self.list.clone(), self.joins.clone())
        } else {
            let list = TestList::new(&reports, &history.catalog, &history.forgotten_tests);
            (Arc::new(list), Arc::default())
        };
        let runs = Self {
            catalog: history.catalog.clone(),
            source_log: history.source_log.clone(),
            set_index: history.set_index.clone(),
            forgotten_tests: history.forgotten_tests.clone(),
            diagnoses: history.diagnoses.clone(),
            joint_variants: joint_variants(&reports, &history.catalog),
            reports,
            by_set,
            copies,
            red_runs,
            failed,
            list,
            joins,
            window: settings.window,
        };
        (runs, difference)
    }

    /// Merges each key with its aliases, and splits runs at the reports in `joins.run_starts`.
    pub fn join(&mut self, joins: Joins) {
        number_runs(&mut self.reports, &joins.run_starts);
        self.joins = Arc::new(joins);
    }

    /// The keys whose evidence differs from that in `earlier`. `None` means that any key's may.
    pub fn changed_since(&self, earlier: &Self) -> Option<RoaringBitmap> {
        if (self.window, &self.forgotten_tests) != (earlier.window, &earlier.forgotten_tests)
            || self.diagnoses != earlier.diagnoses
        {
            return None;
        }
        let mut keys = Difference::between(&earlier.reports, &self.reports).keys;
        keys.extend(self.source_log.changed_since(&earlier.source_log));
        for (own, other) in [(self, earlier), (earlier, self)] {
            let is_new =
                |(test, aliases): &(_, _)| other.joins.aliases.get(*test) != Some(*aliases);
            let joined = own.joins.aliases.iter().filter(is_new);
            keys.extend(joined.flat_map(|(&test, _)| own.keys_of(test)).map(|test| test.key));
        }
        Some(keys)
    }

    /// The reports that count: by run, oldest first.
    pub fn reports(&self) -> &[CountedReport] {
        &self.reports
    }

    /// The reports of each run, oldest first.
    pub fn by_run(&self) -> impl DoubleEndedIterator<Item = &[CountedReport]> {
        self.reports.chunk_by(|a, b| a.run_number == b.run_number)
    }

    /// All the reports of the run that `report` belongs to.
    pub fn run_of(&self, report: &CountedReport) -> &[CountedReport] {
        let from =
            &self.reports[self.reports.partition_point(|one| one.run_number < report.run_number)..];
        &from[..from.partition_point(|one| one.run_number == report.run_number)]
    }

    /// The part of a test's executions, oldest first, that lies within the evidence window.
    pub fn latest_in_window<'r, 'a>(&self, own: &'r [TestRun<'a>]) -> &'r [TestRun<'a>] {
        &own[start_of_window(own, self.window)..]
    }

    pub fn count(&self) -> usize {
        self.reports.last().map_or(0, |last| last.run_number as usize + 1)
    }

    pub fn outages(&self) -> impl Iterator<Item = &RedRun> {
        self.red_runs.iter().filter(|run| run.is_outage())
    }

    /// The place whose report counts instead of the one at `place`.
    pub fn original_of(&self, place: &Place) -> Option<&Place> {
        self.copies.get(place)
    }

    /// A test's executions within the evidence window, oldest first.
    pub fn of(&self, test: TestId) -> Vec<TestRun<'_>> {
        self.evidence(test, false, self.window)
    }

    /// All of a test's executions, including those older than the window.
    pub fn all_of(&self, test: TestId) -> Vec<TestRun<'_>> {
        self.evidence(test, false, usize::MAX)
    }

    /// A test's executions from before its assertions were replaced. They are no longer its
    /// evidence.
    pub fn before_rewrite(&self, test: TestId) -> Vec<TestRun<'_>> {
        self.evidence(test, true, self.window)
    }

    fn evidence(&self, test: TestId, is_before_rewrite: bool, window: usize) -> Vec<TestRun<'_>> {
        let report = |&(at, ..): &(u32, u32, CaseId)| &self.reports[at as usize];
        let (mut found, mut times) = (Vec::new(), Vec::new());
        for key in self.keys_of(test) {
            let counts = |one: &_| !self.is_forgotten_in(key, report(one));
            found.extend(self.executions(key).filter(counts));
            if self.source_states(key).nth(1).is_some() {
                times.extend(other_assertions(
                    self.source_states(key),
                    self.last_run(key).report.seen,
                ));
            }
        }
        found.sort_unstable();
        let latest = found.last().copied();
        found.retain(|one| {
            let is_other = || times.iter().any(|time| time.contains(&report(one).seen));
            (Some(*one) != latest && is_other()) == is_before_rewrite
        });
        let runs = found.chunk_by(|a, b| report(a).run_number == report(b).run_number);
        let start = found.len() - runs.rev().take(window).map(<[_]>::len).sum::<usize>();
        let mut own: Vec<TestRun> =
            found[start..].iter().map(|&(at, _, case)| self.test_run(at as usize, case)).collect();
        if self.failed.contains(test.key) && !is_before_rewrite {
            let written = own.len();
            let counts = |at: usize| !self.is_forgotten_in(test, &self.reports[at]);
            self.add_implied_passes(test, &mut own, counts);
            if own.len() > written {
                own.drain(..start_of_window(&own, window));
            }
        }
        own
    }

    /// Whether what `report` says of `key` has been forgotten.
    pub fn is_forgotten_in(&self, key: TestId, report: &CountedReport) -> bool {
        self.list.forgotten.get(&key).is_some_and(|&until| report.seen <= until)
    }

    /// The executions under one key, in no order. Each is a report's index, the number of the
    /// repeat within that report, and a case.
    pub(super) fn executions(&self, key: TestId) -> impl Iterator<Item = (u32, u32, CaseId)> {
        let with_case = move |case| {
            let repeat = self.catalog.details(case).repeat;
            let with_set = |set| {
                let from = &self.by_set[self.by_set.partition_point(|&(other, _)| other < set)..];
                from.iter().take_while(move |&&(other, _)| other == set)
            };
            self.set_index.with(case).flat_map(with_set).map(move |&(_, at)| (at, repeat, case))
        };
        let package = self.package(key);
        self.catalog.cases_of(key.key).flat_map(with_case).filter(move |&(at, ..)| {
            package.is_none_or(|own| *own == *self.reports[at as usize].package)
        })
    }

    /// The index of the first report that has `key`.
    pub fn first_report(&self, key: TestId) -> usize {
        self.executions(key).min().map_or(0, |(at, ..)| at as usize)
    }

    /// The latest execution under `key`.
    pub fn last_run(&self, key: TestId) -> TestRun<'_> {
        let (at, _, case) = self.executions(key).max().expect("each test has been run");
        self.test_run(at as usize, case)
    }

    /// What the source had for `key`, oldest first.
    pub fn source_states(&self, key: TestId) -> impl DoubleEndedIterator<Item = &SourceState> {
        let package = self.package(key).unwrap_or_default();
        self.source_log.of(key.key).iter().filter(move |state| *state.package == *package)
    }

    pub fn test_run(&self, at: usize, case: CaseId) -> TestRun<'_> {
        self.execution_in(&self.reports[at], case)
    }

    pub fn execution_in<'a>(&'a self, report: &'a CountedReport, case: CaseId) -> TestRun<'a> {
        let (details, non_pass) = (self.catalog.details(case), report.non_pass(case));
        let variant = match (&report.run.variant, &details.variant) {
            (Some(recorded), Some(own)) => Some(&*self.joint_variants[recorded][own]),
            (recorded, own) => recorded.as_deref().or(own.as_deref()),
        };
        TestRun {
            report,
            case,
            key: self.catalog.key(self.catalog.key_of(case)),
            variant,
            file: details.file.as_deref(),
            line: details.line,
            has_duplicate_name: details.has_duplicate_name,
            attempts: non_pass.map_or(&PLAIN_PASS, |non_pass| &non_pass.attempts),
            at: non_pass.map(|non_pass| non_pass.at),
            is_implied: false,
        }
    }
}

impl TestRun<'_> {
    /// What joins a recorded variant to the runner's own, as in `linux / chromium`.
    pub const VARIANT_JOINT: &'static str = " / ";

    /// An implied pass of this hook, in the run and on the variant in which one of its tests `ran`.
    pub(super) fn implied_by(self, ran: Self) -> Self {
        let Self { report, case, variant, .. } = ran;
        Self { report, case, variant, attempts: &PLAIN_PASS, at: None, is_implied: true, ..self }
    }

    /// Whether any attempt failed, even if a retry then passed.
    pub fn has_failure(&self) -> bool {
        self.attempts.outcome().has_failure()
    }

    /// Whether it failed in the end, with no retry to save it.
    pub fn is_final_failure(&self) -> bool {
        self.attempts.outcome() == Outcome::Failed
    }

    pub fn is_in_run_of(&self, other: &Self) -> bool {
        self.report.run_number == other.report.run_number
    }
}

/// The index in `executions`, which are oldest first, at which the last `window` runs begin.
fn start_of_window(executions: &[TestRun], window: usize) -> usize {
    executions.chunk_by(|a, b| a.is_in_run_of(b)).rev().skip(window).map(<[_]>::len).sum()
}

fn number_runs(reports: &mut [CountedReport], further_starts: &HashSet<ReportId>) {
    let runs = reports.chunk_by_mut(|a, b| a.group == b.group && !further_starts.contains(&b.id));
    for (number, run) in (0..).zip(runs) {
        run.iter_mut().for_each(|report| report.run_number = number);
    }
}

fn joint_variants(
    reports: &[CountedReport],
    catalog: &Catalog,
) -> HashMap<Arc<str>, HashMap<Arc<str>, String>> {
    let mut joint = HashMap::default();
    for recorded in reports.iter().filter_map(|report| report.run.variant.as_ref()) {
        let name = |own: &Arc<str>| (own.clone(), [&**recorded, own].join(TestRun::VARIANT_JOINT));
        joint
            .entry(recorded.clone())
            .or_insert_with(|| catalog.variants.iter().map(name).collect());
    }
    joint
}
