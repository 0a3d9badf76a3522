//! Decides a CI job from its reports and the register. In case of doubt, a failure is not excused.

mod failure_history;
mod origin;
mod problems;

#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;
use jiff::civil::Date;

pub use failure_history::FailureHistory;
pub use origin::FailureOrigin;
pub use problems::GateProblem;

use super::{Conclusion, Entry, NotExcused, Validation};
use crate::history::{Place, TestRun};
use crate::locate::Hints;
use crate::model::Key;
use crate::model::words::nearest;
use crate::report::{Execution, Outcome, Report};
use crate::runners;

/// The most failures that get a "did you mean" suggestion, since each one searches all entries.
const MOST_SUGGESTIONS: usize = 20;

pub struct Job<'a> {
    pub reports: &'a [JobReport],
    pub variant: Option<&'a str>,
    pub runner_exit: Option<i64>,
    pub expected_reports: usize,
    pub expected_tests: usize,
    /// If the reports are of several runs, the fewest reports and tests that any of those has.
    pub smallest_run: Option<(usize, usize)>,
    pub fails_on_flaky: bool,
    pub fails_on_all_skipped: bool,
    /// Whether the settings may have meant another register.
    pub is_register_in_doubt: bool,
    /// The problems that came up while the job's files were read.
    pub problems: Vec<GateProblem>,
}

pub struct JobReport {
    pub place: Place,
    /// The folder of the monorepo's package that it lies in.
    pub package: Arc<str>,
    pub report: Report,
}

pub struct GateDecision<'a> {
    /// In the order of the reports.
    pub rulings: Vec<Ruling<'a>>,
    pub problems: Vec<GateProblem>,
    pub tests: usize,
    /// The number of tests, counting one that ran several times once.
    pub distinct_tests: usize,
    /// Whether there are tests and all were skipped. `fails_for_skips` says whether that fails the
    /// job.
    pub are_all_skipped: bool,
    pub fails_for_skips: bool,
}

/// The gate's decision on one execution in which an attempt failed.
pub struct Ruling<'a> {
    pub report: &'a JobReport,
    pub execution: &'a Execution,
    pub variant: Option<String>,
    /// Whether it counts as failed in the end, instead of having passed on a retry.
    pub is_final: bool,
    /// Whether it counts as failed because its pass may be another test's.
    pub is_retry_in_doubt: bool,
    /// The entry with its suite and test id, even if that entry excuses nothing.
    pub entry: Option<&'a Entry>,
    /// An entry with a similar id that matches no test of the job, and may have been meant for this
    /// one.
    pub near_entry: Option<&'a Entry>,
    pub excuse: Result<Excuse, NotExcused>,
    pub fails_job: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excuse {
    Entry,
    Subtests,
}

/// A suite and a test id.
type Pair = (Arc<str>, String);

/// The executions that one entry matches, each with its report.
type EntryExecutions<'a> = Vec<(&'a JobReport, &'a Execution)>;

impl<'a> Job<'a> {
    /// `fits_several` says whether the source has several tests with an execution's key.
    pub fn decide(
        &self,
        validation: &Validation<'a>,
        today: Date,
        fits_several: &dyn Fn(&JobReport, &Execution) -> bool,
    ) -> GateDecision<'a> {
        let entries = entries(validation, today);
        let has_families = entries.values().any(|(entry, _)| entry.is_family);
        let entry_of = |key: &Key| {
            let exact = entries.get(&(key.suite.clone(), key.test_id()));
            exact.or_else(|| entries.get(&runners::plain_pair(key))).or_else(|| {
                let pair = has_families.then(|| runners::family_pair(key))??;
                entries.get(&pair).filter(|(entry, _)| entry.is_family)
            })
        };
        let mut matched: HashMap<usize, EntryExecutions> = HashMap::default();
        for (report, execution) in self.executions() {
            if let Some((entry, _)) = entry_of(&execution.key) {
                matched.entry(entry.index).or_default().push((report, execution));
            }
        }
        let rule = |(report, execution): (&'a JobReport, &'a Execution)| {
            let (listed, variant) = (entry_of(&execution.key), self.variant_of(execution));
            let excuse = listed.ok_or(NotExcused::NoEntry).and_then(|&(entry, holds)| {
                holds?;
                if are_several(entry, &matched[&entry.index]) || fits_several(report, execution) {
                    return Err(NotExcused::Ambiguous);
                }
                entry.covers(variant.as_deref(), &execution.attempts).map(|()| Excuse::Entry)
            });
            // A pass by another test with the same name looks just like a successful retry.
            let has_failed = execution.attempts.outcome() == Outcome::Failed;
            let is_retry_in_doubt = !has_failed
                && execution.notes.is_repeated
                && self.runner_exit != Some(0)
                && (execution.notes.is_retry_assumed || fits_several(report, execution));
            let must_pass_at_once = execution.notes.must_pass_at_once || execution.notes.is_new;
            let is_final = has_failed || is_retry_in_doubt || must_pass_at_once;
            let entry = listed.map(|&(entry, _)| entry);
            Ruling {
                report,
                execution,
                variant,
                is_final,
                is_retry_in_doubt,
                entry,
                near_entry: None,
                excuse,
                fails_job: false,
            }
        };
        let failed = self.executions().filter(|(_, execution)| {
            execution.attempts.outcome().has_failure() && !execution.notes.is_load_error
        });
        let mut rulings: Vec<Ruling> = failed.map(rule).collect();
        excuse_parents(&mut rulings);
        for ruling in &mut rulings {
            ruling.fails_job = ruling.excuse.is_err() && (ruling.is_final || self.fails_on_flaky);
        }
        let entries = validation.register.entries.iter();
        let unused: Vec<&Entry> = entries.filter(|one| !matched.contains_key(&one.index)).collect();
        let unlisted = rulings.iter_mut().filter(|one| one.fails_job && one.entry.is_none());
        for ruling in unlisted.take(MOST_SUGGESTIONS) {
            let near =
                nearest(&ruling.execution.key.test_id(), unused.iter().map(|entry| entry.pair().1));
            ruling.near_entry = unused.iter().copied().find(|entry| Some(entry.pair().1) == near);
        }
        let mut outcomes = self.executions().map(|(_, one)| one.attempts.outcome()).peekable();
        let are_all_skipped =
            outcomes.peek().is_some() && outcomes.all(|it| it == Outcome::Skipped);
        GateDecision {
            are_all_skipped,
            fails_for_skips: are_all_skipped && self.fails_on_all_skipped,
            problems: self.problems(&rulings),
            tests: self.executions().count(),
            distinct_tests: self.distinct_tests(),
            rulings,
        }
    }

    fn executions(&self) -> impl Iterator<Item = (&'a JobReport, &'a Execution)> + use<'a> {
        let of = |given: &'a JobReport| given.report.executions.iter().map(move |one| (given, one));
        self.reports.iter().flat_map(of)
    }

    fn distinct_tests(&self) -> usize {
        // Different tests may share a key, so a key counts as often as the most tests that one
        // report has with it.
        let mut most: HashMap<_, usize> = HashMap::default();
        for given in self.reports {
            let mut own: HashMap<_, usize> = HashMap::default();
            for one in &given.report.executions {
                let test = (&given.package, one.digest, &one.variant);
                let so_far = own
                    .entry(test)
                    .and_modify(|it| *it += usize::from(one.has_duplicate_name))
                    .or_insert(1);
                most.entry(test).and_modify(|it| *it = (*it).max(*so_far)).or_insert(1);
            }
        }
        most.values().sum()
    }

    fn variant_of(&self, execution: &Execution) -> Option<String> {
        let parts: Vec<&str> =
            self.variant.into_iter().chain(execution.variant.as_deref()).collect();
        (!parts.is_empty()).then(|| parts.join(TestRun::VARIANT_JOINT))
    }
}

impl JobReport {
    /// What the report says about where one of its tests is defined.
    pub fn hints<'a>(&'a self, execution: &'a Execution) -> Hints<'a> {
        Hints {
            file: execution.file.as_deref(),
            line: execution.line,
            reports: vec![(&self.place.file, &self.package)],
            is_past: false,
        }
    }
}

impl GateDecision<'_> {
    pub fn status(&self) -> Conclusion {
        match self.fails_for_skips || self.rulings.iter().any(|ruling| ruling.fails_job) {
            _ if !self.problems.is_empty() => Conclusion::Incomplete,
            true => Conclusion::Fail,
            false => Conclusion::Pass,
        }
    }
}

/// Each entry by its suite and test id, with whether it holds today. It is also listed under that
/// pair without what a runner adds on one machine, unless another entry has exactly that pair.
fn entries<'a>(
    validation: &Validation<'a>,
    today: Date,
) -> HashMap<Pair, (&'a Entry, Result<(), NotExcused>)> {
    let register = validation.register;
    let worst = if register.is_snapshot { Conclusion::Pass } else { Conclusion::Fail };
    let judge = |(entry, standing): (&'a Entry, &super::Standing)| {
        let holds = standing.state.excuses().and(match entry.has_expired_by(today) {
            true => Err(NotExcused::Expired),
            false if validation.status > worst => Err(NotExcused::InvalidRegister),
            false => Ok(()),
        });
        (entry, holds)
    };
    let judged = register.entries.iter().zip(&validation.standings).map(judge);
    let plain = judged.clone().map(|one| (runners::plain_pair_of_entry(one.0.pair()), one));
    plain
        .chain(judged.map(|one| ((one.0.pair().0.into(), one.0.pair().1.to_owned()), one)))
        .collect()
}

/// Whether the reports show that these are not all one test, or for a family's entry not all one family.
fn are_several(entry: &Entry, matched: &EntryExecutions) -> bool {
    fn differ<T: PartialEq>(mut values: impl Iterator<Item = T>) -> bool {
        values.next().is_some_and(|first| values.any(|other| other != first))
    }
    let executions = || matched.iter().map(|(_, execution)| execution);
    let packages = matched.iter().map(|(report, _)| &report.package);
    let plain_key =
        |it: &&Execution| runners::normalised_key(&it.key).unwrap_or_else(|| (*it.key).clone());
    executions().any(|execution| execution.has_duplicate_name)
        || (!entry.is_family && differ(executions().map(plain_key)))
        || differ(executions().filter_map(|execution| execution.line))
        || differ(executions().filter_map(|execution| Some(comparable(execution.file.as_ref()?))))
        || differ(packages.filter(|package| !package.is_empty()))
}

/// A form of the path that can be compared across machines. Each has its own checkout, so of an
/// absolute path only the file name is kept.
fn comparable(file: &str) -> String {
    let path = file.replace('\\', "/");
    match path.rsplit_once('/') {
        Some((_, name)) if path.starts_with('/') || path.contains(":/") => name.to_owned(),
        _ => path.trim_start_matches("./").to_owned(),
    }
}

/// Excuses a test that failed only through excused subtests. In Go, a test fails whenever one of
/// its subtests does.
fn excuse_parents(rulings: &mut [Ruling]) {
    let mut innermost_first: Vec<&mut Ruling> = rulings.iter_mut().collect();
    innermost_first.sort_by_key(|ruling| Reverse(ruling.execution.key.name.len()));
    // For each parent, whether all its failed subtests are excused. The last part of the key is
    // true for the final failures only, and false for all failures.
    let mut below: HashMap<(&Place, &str, &str, bool), bool> = HashMap::default();
    for ruling in innermost_first {
        let (place, execution) = (&ruling.report.place, ruling.execution);
        let (Key { suite, name, .. }, runner) =
            (&*execution.key, runners::with_id(execution.runner));
        if ruling.excuse.is_err()
            && let Some(&are_excused) = below.get(&(place, suite, name, ruling.is_final))
        {
            ruling.excuse = match (are_excused, ruling.entry) {
                (true, _) if runner.has_failed_silently(execution) => Ok(Excuse::Subtests),
                (_, Some(_)) => ruling.excuse,
                (true, None) => Err(NotExcused::OwnOutput),
                (false, None) => Err(NotExcused::Subtest),
            };
        }
        for parent in runner.parents(name) {
            for only_final in [false, ruling.is_final] {
                *below.entry((place, suite, parent, only_final)).or_insert(true) &=
                    ruling.excuse.is_ok();
            }
        }
    }
}
