//! What a new or renewed entry should say, from its test's evidence.

use jiff::ToSpan;
use jiff::civil::Date;

use super::{Snapshot, Test};
use crate::evidence::{Streak, Verdict};
use crate::history::{CountedReport, Place, TestRun};
use crate::model::words::shorten;
use crate::register::{Draft, Entry, MOST_PASSES, Owners, Recovery, start_of};
use crate::report::Outcome;

/// How long a quarantine lasts, unless a person says otherwise.
pub const QUARANTINE_DAYS: i64 = 14;

/// A rate from a run or two would ask for next to none.
const LEAST_PASSES: usize = 5;

/// What a person has said about a new entry. All else follows from the test's evidence.
#[derive(Clone, Default)]
pub struct DraftOptions<'a> {
    pub owner: Option<String>,
    /// Where nobody can be asked for an owner, the login name is better than no entry.
    pub may_use_login: bool,
    pub evidence_id: Option<String>,
    /// The only reports that may be cited.
    pub cited: Option<&'a [Place]>,
    pub passes: Option<usize>,
}

/// Why there is no entry to write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NoDraft {
    /// Its successors can have entries instead.
    HasParameters,
    NoFailure,
    NoOwner,
    /// Several tests have its suite and id, so an entry would excuse none.
    Ambiguous,
}

impl DraftOptions<'_> {
    pub fn owner(&self, owners: &Owners, path: Option<&str>) -> Result<String, NoDraft> {
        let login = || owners.login.clone().filter(|_| self.may_use_login);
        self.owner.clone().or_else(|| owners.of(path)).or_else(login).ok_or(NoDraft::NoOwner)
    }
}

impl Snapshot {
    pub fn days_from_today(&self, days: i64) -> Date {
        self.facts.today.saturating_add(days.days())
    }

    /// For a test that no report has.
    pub fn bare_draft(
        &self,
        pair: (&str, &str),
        owner: String,
        evidence_id: String,
        options: &DraftOptions,
    ) -> Draft {
        Draft {
            suite: pair.0.to_owned(),
            test_id: pair.1.to_owned(),
            owner,
            reason: None,
            evidence_id,
            since: self.facts.today,
            expires_on: self.days_from_today(QUARANTINE_DAYS),
            variants: Vec::new(),
            signatures: Vec::new(),
            recovery: Recovery { required_passes: options.passes.unwrap_or(LEAST_PASSES) },
        }
    }

    /// The entry that would quarantine a test. The command and the code action both write this one.
    pub fn draft(
        &self,
        test: &Test,
        options: &DraftOptions,
        owners: &Owners,
    ) -> Result<Draft, NoDraft> {
        let (key, rate) = (test.evidence.key, test.evidence.rate());
        if !self.successors(test.evidence.test).is_empty() {
            return Err(NoDraft::HasParameters);
        }
        let evidence_id = options.evidence_id.clone().or_else(|| test.evidence_id(options.cited));
        let evidence_id = evidence_id.ok_or(NoDraft::NoFailure)?;
        let owner = options.owner(owners, test.location().map(|at| &*at.path))?;
        if self.shares_its_pair(test) {
            return Err(NoDraft::Ambiguous);
        }
        let sure = if rate.failed == 0 { 0 } else { rate.passes_to_be_sure() };
        let required_passes = options.passes.unwrap_or(sure.clamp(LEAST_PASSES, MOST_PASSES));
        Ok(Draft {
            since: self.first_day(test, required_passes),
            recovery: Recovery { required_passes },
            ..self.bare_draft((&key.suite, &key.test_id()), owner, evidence_id, options)
        })
    }

    /// The `since` and `expiresOn` of an entry that is renewed. Its end never moves closer.
    pub fn renewal(&self, entry: &Entry) -> (Date, Date) {
        let as_of = self.register().and_then(|register| register.as_of);
        let end = as_of.map(|day| day.saturating_add(QUARANTINE_DAYS.days()));
        let ends = end.into_iter().chain(entry.expires_on.as_ref().map(|end| end.value));
        let required = entry.required_passes.as_ref().map_or(usize::MAX, |field| field.value);
        let test = self.tests_of(entry).first().map(|&test| self.test(test));
        (
            test.map_or(self.facts.today, |test| self.first_day(&test, required)),
            ends.fold(self.days_from_today(QUARANTINE_DAYS), Date::max),
        )
    }

    /// Today, unless the passes earlier today would end the entry as soon as it is written.
    fn first_day(&self, test: &Test, required_passes: usize) -> Date {
        let today = Streak::of(&test.evidence.runs, start_of(self.facts.today));
        self.days_from_today(i64::from(today.longest >= required_passes))
    }
}

impl Test<'_> {
    /// Whether to offer an entry to someone who has not asked for one.
    pub(super) fn needs_entry(&self) -> bool {
        self.quarantine.is_none() && self.evidence.verdict() < Verdict::Fixed && self.has_its_key
    }

    /// Names its latest failure, in one of the `cited` files if there are any, so that pruning keeps that run.
    pub fn evidence_id(&self, cited: Option<&[Place]>) -> Option<String> {
        let chosen = |one: &CountedReport| {
            cited.is_none_or(|all| one.is_current && all.contains(&one.place))
        };
        let has_failed = |test: &&TestRun| test.attempts.outcome().has_failure();
        let failed =
            self.evidence.runs.iter().filter(has_failed).filter(|test| chosen(test.report));
        // A failure in an outage says little about the test.
        let report = failed.max_by_key(|test| !test.report.is_outage)?.report;
        let place = report.place.to_string();
        let name = match &report.run.ci_id {
            Some(run_id) => format!("run {run_id}"),
            None => place.rsplit('/').next().unwrap_or_default().to_owned(),
        };
        Some(format!("{} {}", report.hash.short(), shorten(&name, 50)))
    }

    /// The worst outcome of the last run that did not skip it.
    pub(super) fn latest_outcome(&self) -> Option<Outcome> {
        let runs = self.evidence.runs.chunk_by(|a, b| a.is_in_run_of(b)).rev();
        let mut worst = runs.filter_map(|run| run.iter().map(|test| test.attempts.outcome()).max());
        worst.find(|&outcome| outcome != Outcome::Skipped)
    }
}
