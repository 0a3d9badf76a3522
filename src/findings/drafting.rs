//! What a new or renewed entry should say, from its test's evidence.

use jiff::ToSpan;
use jiff::civil::Date;

use super::{Snapshot, Test};
use crate::history::{Part, TestRun};
use crate::model::safe::quoted;
use crate::model::words::shorten;
use crate::register::{Draft, Entry, MOST_PASSES, Recovery, start_of};
use crate::report::Outcome;

/// How long a quarantine lasts, unless a person says otherwise.
pub const QUARANTINE_DAYS: i64 = 14;

/// A rate from a run or two would ask for next to none.
const LEAST_PASSES: usize = 5;

impl Snapshot {
    pub fn days_from_today(&self, days: i64) -> Date {
        self.facts.today.saturating_add(days.days())
    }

    /// For a test that no report has.
    pub fn bare_draft(&self, pair: (&str, &str), owner: String, evidence_id: String) -> Draft {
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
            recovery: Recovery { required_passes: LEAST_PASSES },
        }
    }

    /// The error says why an entry would excuse nothing.
    pub fn draft(&self, test: &Test, owner: String, evidence_id: String) -> Result<Draft, String> {
        let key = test.evidence.key;
        if !self.successors(test.evidence.identity).is_empty() {
            return Err(format!(
                "{} now has parameters; name a set of them",
                quoted(&key.test_id())
            ));
        }
        if self.shares_its_pair(test) {
            return Err(format!(
                "several tests have the suite and id of {}, so an entry would excuse none of them; rename one",
                quoted(&key.test_id())
            ));
        }
        let rate = test.evidence.rate();
        let sure = if rate.failed == 0 { 0 } else { rate.passes_to_be_sure() };
        let required_passes = sure.clamp(LEAST_PASSES, MOST_PASSES);
        Ok(Draft {
            since: self.first_day(test, required_passes),
            recovery: Recovery { required_passes },
            ..self.bare_draft((&key.suite, &key.test_id()), owner, evidence_id)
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
    pub fn first_day(&self, test: &Test, required_passes: usize) -> Date {
        let today = test.evidence.streak(start_of(self.facts.today));
        self.days_from_today(i64::from(today.longest >= required_passes))
    }
}

impl Test<'_> {
    /// Names its latest failure among the reports that are `chosen`, so that pruning keeps that run.
    pub fn evidence_id(&self, chosen: impl Fn(&Part) -> bool) -> Option<String> {
        let has_failed = |test: &&TestRun| test.attempts.outcome().has_failure();
        let failed = self.evidence.runs.iter().filter(has_failed).filter(|test| chosen(test.part));
        // A failure in an outage says little about the test.
        let part = failed.max_by_key(|test| !test.part.is_outage)?.part;
        let place = part.place.to_string();
        let name = match &part.labels.run_id {
            Some(run_id) => format!("run {run_id}"),
            None => place.rsplit('/').next().unwrap_or_default().to_owned(),
        };
        Some(format!("{} {}", part.report.hash.short(), shorten(&name, 50)))
    }

    /// The worst outcome of the last run that did not skip it.
    pub(super) fn latest_outcome(&self) -> Option<Outcome> {
        let runs = self.evidence.runs.chunk_by(|a, b| a.is_in_run_of(b)).rev();
        let mut worst = runs.filter_map(|run| run.iter().map(|test| test.attempts.outcome()).max());
        worst.find(|&outcome| outcome != Outcome::Skipped)
    }
}
