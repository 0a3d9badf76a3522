//! Decides a CI job from its reports and the register. What is in doubt excuses nothing.

mod precedent;
mod problems;

#[cfg(test)]
mod tests;

use std::cmp::Reverse;
use std::sync::Arc;

use foldhash::HashMap;
use jiff::civil::Date;

pub use precedent::Precedent;
pub use problems::GateProblem;

use super::{Conclusion, Entry, Uncovered, Validation};
use crate::history::{Place, TestRun};
use crate::model::Key;
use crate::model::words::nearest;
use crate::report::{Execution, Outcome, Report};

/// Each looks at every entry.
const MOST_SUGGESTIONS: usize = 20;

pub struct Job<'a> {
    pub reports: &'a [JobReport],
    pub variant: Option<&'a str>,
    pub runner_exit: Option<i64>,
    pub expected_reports: usize,
    pub expected_tests: usize,
    pub fails_on_flaky: bool,
    /// Whether the settings may have meant another register.
    pub is_register_in_doubt: bool,
    /// Those that came up while its files were read.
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
}

/// On an execution in which an attempt failed.
pub struct Ruling<'a> {
    pub report: &'a JobReport,
    pub execution: &'a Execution,
    pub variant: Option<String>,
    /// If not, it passed on a retry.
    pub is_final: bool,
    /// Whether it counts as failed because its pass may be another test's.
    pub is_retry_in_doubt: bool,
    /// The one that has its pair, whether that holds or not.
    pub entry: Option<&'a Entry>,
    /// One that no test of the job has, and that may have been meant for it.
    pub near_entry: Option<&'a Entry>,
    pub excuse: Result<Excuse, Uncovered>,
    pub fails_job: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excuse {
    Entry,
    Subtests,
}

type Pair<'a> = (&'a str, String);

/// The pair's executions, each with its report.
type TestsByPair<'a> = Vec<(&'a JobReport, &'a Execution)>;

impl<'a> Job<'a> {
    /// `fits_several` says whether the source has several tests with an execution's key.
    pub fn decide(
        &self,
        validation: &Validation<'a>,
        today: Date,
        fits_several: &dyn Fn(&JobReport, &Execution) -> bool,
    ) -> GateDecision<'a> {
        let entries = entries(validation, today);
        let mut bearers: HashMap<Pair, TestsByPair> = HashMap::default();
        for (report, execution) in self.executions() {
            let pair = pair(&execution.key);
            if entries.contains_key(&pair) {
                bearers.entry(pair).or_default().push((report, execution));
            }
        }
        let rule = |(report, execution): (&'a JobReport, &'a Execution)| {
            let pair = pair(&execution.key);
            let (listed, variant) = (entries.get(&pair), self.variant_of(execution));
            let excuse = listed.ok_or(Uncovered::NoEntry).and_then(|&(entry, holds)| {
                holds?;
                if are_several(&bearers[&pair]) || fits_several(report, execution) {
                    return Err(Uncovered::Ambiguous);
                }
                entry.covers(variant.as_deref(), &execution.attempts).map(|()| Excuse::Entry)
            });
            // A pass by another test of the same name would look like such a retry.
            let has_failed = execution.attempts.outcome() == Outcome::Failed;
            let is_retry_in_doubt = !has_failed
                && execution.is_repeated
                && self.runner_exit != Some(0)
                && (execution.is_retry_assumed() || fits_several(report, execution));
            let is_final = has_failed || is_retry_in_doubt;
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
            execution.attempts.outcome().has_failure() && !execution.is_load_error()
        });
        let mut rulings: Vec<Ruling> = failed.map(rule).collect();
        excuse_parents(&mut rulings);
        for ruling in &mut rulings {
            ruling.fails_job = ruling.excuse.is_err() && (ruling.is_final || self.fails_on_flaky);
        }
        let entries = validation.register.entries.iter();
        let unused: Vec<&Entry> = entries
            .filter(|one| !bearers.contains_key(&(one.pair().0, one.pair().1.to_owned())))
            .collect();
        let unlisted = rulings.iter_mut().filter(|one| one.fails_job && one.entry.is_none());
        for ruling in unlisted.take(MOST_SUGGESTIONS) {
            let near =
                nearest(&ruling.execution.key.test_id(), unused.iter().map(|entry| entry.pair().1));
            ruling.near_entry = unused.iter().copied().find(|entry| Some(entry.pair().1) == near);
        }
        GateDecision {
            problems: self.problems(&rulings),
            tests: self.executions().count(),
            rulings,
        }
    }

    fn executions(&self) -> impl Iterator<Item = (&'a JobReport, &'a Execution)> + use<'a> {
        let of = |given: &'a JobReport| given.report.executions.iter().map(move |one| (given, one));
        self.reports.iter().flat_map(of)
    }

    fn variant_of(&self, execution: &Execution) -> Option<String> {
        let parts: Vec<&str> =
            self.variant.into_iter().chain(execution.variant.as_deref()).collect();
        (!parts.is_empty()).then(|| parts.join(TestRun::VARIANT_JOINT))
    }
}

impl GateDecision<'_> {
    pub fn status(&self) -> Conclusion {
        match self.rulings.iter().any(|ruling| ruling.fails_job) {
            _ if !self.problems.is_empty() => Conclusion::Incomplete,
            true => Conclusion::Fail,
            false => Conclusion::Pass,
        }
    }
}

fn pair(key: &Key) -> Pair<'_> {
    (&key.suite, key.test_id())
}

/// Each entry, and whether it holds today.
fn entries<'a>(
    validation: &Validation<'a>,
    today: Date,
) -> HashMap<Pair<'a>, (&'a Entry, Result<(), Uncovered>)> {
    let register = validation.register;
    let worst = if register.is_snapshot { Conclusion::Pass } else { Conclusion::Fail };
    let judge = |(entry, standing): (&'a Entry, &super::Standing)| {
        let holds = standing.state.excuses().and(match entry.has_expired_by(today) {
            true => Err(Uncovered::Expired),
            false if validation.status > worst => Err(Uncovered::InvalidRegister),
            false => Ok(()),
        });
        ((entry.pair().0, entry.pair().1.to_owned()), (entry, holds))
    };
    register.entries.iter().zip(&validation.standings).map(judge).collect()
}

/// Whether the reports show that these are not all one test.
fn are_several(bearers: &TestsByPair) -> bool {
    fn differ<T: PartialEq>(mut values: impl Iterator<Item = T>) -> bool {
        values.next().is_some_and(|first| values.any(|other| other != first))
    }
    let executions = || bearers.iter().map(|(_, execution)| execution);
    let packages = bearers.iter().map(|(report, _)| &report.package);
    executions().any(|execution| execution.has_duplicate_name)
        || differ(executions().map(|execution| &execution.key))
        || differ(executions().filter_map(|execution| execution.line))
        || differ(executions().filter_map(|execution| Some(comparable(execution.file.as_ref()?))))
        || differ(packages.filter(|package| !package.is_empty()))
}

/// Each machine has a checkout of its own, so an absolute path says no more than its last part.
fn comparable(file: &str) -> String {
    let path = file.replace('\\', "/");
    match path.rsplit_once('/') {
        Some((_, name)) if path.starts_with('/') || path.contains(":/") => name.to_owned(),
        _ => path.trim_start_matches("./").to_owned(),
    }
}

/// A Go test fails whenever one of its subtests does.
fn excuse_parents(rulings: &mut [Ruling]) {
    let mut innermost_first: Vec<&mut Ruling> = rulings.iter_mut().collect();
    innermost_first.sort_by_key(|ruling| Reverse(ruling.execution.key.name.len()));
    // Whether all the failures below a test are excused: the final ones, and all of them.
    let mut below: HashMap<(&Place, &str, &str, bool), bool> = HashMap::default();
    for ruling in innermost_first {
        let (place, execution) = (&ruling.report.place, ruling.execution);
        let Key { suite, name, .. } = &*execution.key;
        if ruling.excuse.is_err()
            && let Some(&are_excused) = below.get(&(place, suite, name, ruling.is_final))
        {
            ruling.excuse = match (are_excused, ruling.entry) {
                (true, _) if execution.has_failed_silently() => Ok(Excuse::Subtests),
                (_, Some(_)) => ruling.excuse,
                (true, None) => Err(Uncovered::OwnOutput),
                (false, None) => Err(Uncovered::Subtest),
            };
        }
        for parent in execution.parents() {
            for only_final in [false, ruling.is_final] {
                *below.entry((place, suite, parent, only_final)).or_insert(true) &=
                    ruling.excuse.is_ok();
            }
        }
    }
}
