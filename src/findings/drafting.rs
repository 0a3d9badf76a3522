//! What a new or renewed entry should say, from its test's evidence.

use jiff::ToSpan;
use jiff::civil::Date;

use super::{Facts, Snapshot, Test};
use crate::evidence::{Goal, PASSES_THAT_SUFFICE, Streak, Verdict};
use crate::history::{Place, TestRun};
use crate::model::words::shorten;
use crate::register::{Draft, Entry, Owners, Recovery, State, start_of};
use crate::report::Outcome;
use crate::runners;

/// How long a quarantine lasts, unless a person says otherwise.
pub const QUARANTINE_DAYS: i64 = 14;

/// What a person has said about a new entry. All else follows from the test's evidence.
#[derive(Clone, Default)]
pub struct DraftOptions<'a> {
    pub owner: Option<String>,
    /// Whether to fall back on the login name as the owner, for callers that cannot ask the user.
    pub may_use_login: bool,
    pub evidence_id: Option<String>,
    /// The only reports that may be cited.
    pub cited: Option<&'a [Place]>,
    pub passes: Option<usize>,
    /// Whether the entry is to excuse only the failures that the test is known for.
    pub lists_signatures: bool,
    /// Whether the entry is to cover the test with any parameters. It always does if the parameters
    /// are new in each run.
    pub covers_family: bool,
}

/// Why there is no entry to write.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NoDraft {
    /// The test has gained parameters. The tests that replaced it can have entries instead.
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

    /// A draft with default values, for a test that no report has.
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
            is_family: options.covers_family,
            owner,
            reason: None,
            evidence_id,
            since: self.facts.today,
            expires_on: self.days_from_today(QUARANTINE_DAYS),
            variants: Vec::new(),
            signatures: Vec::new(),
            recovery: Recovery { required_passes: options.passes.unwrap_or(PASSES_THAT_SUFFICE) },
        }
    }

    /// The entry that would quarantine a test. The command and the code action both write this one.
    pub fn draft(
        &self,
        test: &Test,
        options: &DraftOptions,
        owners: &Owners,
    ) -> Result<Draft, NoDraft> {
        let key = test.evidence.key;
        if !self.successors(test.evidence.test).is_empty() {
            return Err(NoDraft::HasParameters);
        }
        let evidence_id = options.evidence_id.clone().or_else(|| test.evidence_id(options.cited));
        let evidence_id = evidence_id.ok_or(NoDraft::NoFailure)?;
        let owner = options.owner(owners, test.location().map(|at| &*at.path))?;
        if self.shares_its_pair(test) {
            return Err(NoDraft::Ambiguous);
        }
        let required_passes = options.passes.unwrap_or_else(|| test.evidence.passes_needed());
        let signatures = options.lists_signatures.then(|| test.known_signatures(options.cited));
        // An existing entry from another machine may spell the key differently. Use its spelling,
        // so that the test does not get a second entry.
        let test_id = key.test_id();
        let pair = test.quarantine.map_or((&*key.suite, &*test_id), |one| one.entry.pair());
        let is_family = options.covers_family || self.has_a_new_name_each_run(test);
        let of_family = runners::family_pair(key).filter(|_| is_family);
        let pair = of_family.as_ref().map_or(pair, |(suite, id)| (suite, id));
        Ok(Draft {
            is_family,
            since: self.first_day(test, required_passes),
            signatures: signatures.unwrap_or_default(),
            recovery: Recovery { required_passes },
            ..self.bare_draft(pair, owner, evidence_id, options)
        })
    }

    /// Whether to offer an entry to someone who has not asked for one.
    pub(super) fn needs_entry(&self, test: &Test) -> bool {
        test.quarantine.is_none()
            && test.evidence.verdict() < Verdict::Fixed
            && test.has_its_key
            && !test.is_gone
            && self.outdated_entry_of(test).is_none()
    }

    /// Whether the test's parameters change in every run. An entry for its latest name would then
    /// never match again.
    fn has_a_new_name_each_run(&self, test: &Test) -> bool {
        let (runs, key) = (&self.facts.runs, test.evidence.key);
        let Some(family) = runners::family_pair(key) else { return false };
        let aliases = runs.aliases(test.evidence.test).iter().map(|&alias| runs.key(alias));
        let earlier_names =
            aliases.filter(|alias| runners::family_pair(alias).as_ref() == Some(&family));
        let with_this_name = test.evidence.runs.iter().filter(|run| run.key == key).count();
        with_this_name == test.evidence.latest().len()
            && (earlier_names.count() > 1 || runners::mask_generated(&key.name) != *key.name)
    }

    /// The new `since` and `expiresOn` for renewing an entry. The expiry never moves earlier.
    /// `since` changes only if the entry has recovered, because collecting the required passes may
    /// take longer than one quarantine period.
    pub fn renewal(&self, entry: &Entry) -> (Option<Date>, Date) {
        let as_of = self.register().and_then(|register| register.as_of);
        let end = as_of.map(|day| day.saturating_add(QUARANTINE_DAYS.days()));
        let ends = end.into_iter().chain(entry.expires_on.as_ref().map(|end| end.value));
        let required = entry.passes_to_recover();
        let test = self.tests_of(entry).first().map(|&test| self.test(test));
        let afresh = || test.map_or(self.facts.today, |test| self.first_day(&test, required));
        let is_recovered = self.standing(entry).state == State::Recovered;
        (
            (is_recovered && as_of.is_none()).then(afresh),
            ends.fold(self.days_from_today(QUARANTINE_DAYS), Date::max),
        )
    }

    /// The `since` for a new entry. It is today, or tomorrow if today's passes would make the entry
    /// recover as soon as it is written.
    fn first_day(&self, test: &Test, passes: usize) -> Date {
        let Facts { runs, today, .. } = &self.facts;
        let goal = Goal { passes, since: start_of(*today), signatures: &[] };
        let streak = Streak::of(&runs.all_of(test.evidence.test), goal, runs.window);
        self.days_from_today(i64::from(streak.reached >= passes))
    }
}

impl Test<'_> {
    /// The runs in which it failed, in one of the `cited` files if there are any.
    fn failures<'t>(&'t self, cited: Option<&[Place]>) -> impl Iterator<Item = &'t TestRun<'t>> {
        self.evidence.runs.iter().filter(move |TestRun { report, attempts, .. }| {
            attempts.outcome().has_failure()
                && cited.is_none_or(|all| {
                    (report.is_current || report.place.is_of_started_run())
                        && all.contains(&report.place)
                })
        })
    }

    /// The signatures for a new entry. The failures in a report that the user cites count as known
    /// too.
    fn known_signatures(&self, cited: Option<&[Place]>) -> Vec<String> {
        let mut known = self.evidence.known_failures();
        if cited.is_some() || known.is_empty() {
            self.failures(cited).for_each(|test| known.add(test.attempts));
        }
        known.signatures().map(str::to_owned).collect()
    }

    /// An `evidenceId` that names the report with the test's latest known failure, so that pruning
    /// keeps that run.
    pub fn evidence_id(&self, cited: Option<&[Place]>) -> Option<String> {
        let known = self.evidence.known_failures();
        // A failure in an outage says little about the test.
        let weight = |test: &&TestRun| (!test.report.is_outage, known.explain(test.attempts));
        let report = self.failures(cited).max_by_key(weight)?.report;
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
