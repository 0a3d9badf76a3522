//! The changes to the register that the history calls for.

use jiff::civil::Date;
use serde::Serialize;

use super::drafting::{DraftOptions, NoDraft};
use super::{Snapshot, Test};
use crate::evidence::{RECENT_RUNS, Verdict};
use crate::model::Key;
use crate::model::words::count;
use crate::register::{Draft, Entry, Owners, State};
use crate::report::Outcome;

pub struct Suggestions<'a> {
    /// The most troublesome first.
    pub to_add: Vec<Draft>,
    /// Proven flakes for which no entry can be written.
    pub left_out: Vec<(&'a Key, NoDraft)>,
    pub to_remove: Vec<(&'a Entry, Removal)>,
    /// The entries that stay, and end soon or have ended. They are in the order of their owners.
    pub expiring: Vec<(&'a Entry, Date)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Removal {
    Recovered,
    Verified,
    Gone,
}

impl Snapshot {
    /// `default_owner` is the owner of the tests that CODEOWNERS does not cover.
    pub fn suggestions(&self, owners: &Owners, default_owner: Option<&str>) -> Suggestions<'_> {
        let failed = self.facts.runs.failed_tests().into_iter().map(|test| self.test(test));
        let mut flakes =
            Vec::from_iter(failed.filter(|test| test.is_costly_flake() && self.needs_entry(test)));
        flakes.sort_by_cached_key(Test::rank);
        let (mut to_add, mut left_out) = (Vec::new(), Vec::new());
        for test in &flakes {
            let of_file = test.location().and_then(|at| owners.first_of_file(&at.path));
            let owner = of_file.or(default_owner.map(str::to_owned));
            let options = DraftOptions { owner, lists_signatures: true, ..DraftOptions::default() };
            match self.draft(test, &options, owners) {
                Ok(draft) => to_add.push(Draft { reason: Some(test.cost_in_words()), ..draft }),
                Err(why) => left_out.push((test.evidence.key, why)),
            }
        }

        let (mut to_remove, mut expiring) = (Vec::new(), Vec::new());
        for entry in self.entries() {
            match (self.removal(entry), &entry.expires_on) {
                (Some(why), _) => to_remove.push((entry, why)),
                (None, Some(end)) if self.is_expiring(self.standing(entry)) => {
                    expiring.push((entry, end.value))
                }
                _ => {}
            }
        }
        expiring.sort_by_key(|&(entry, end)| (&entry.owner, end));
        Suggestions { to_add: Draft::one_for_each_entry(to_add), left_out, to_remove, expiring }
    }

    fn removal(&self, entry: &Entry) -> Option<Removal> {
        let tests = Vec::from_iter(self.tests_of(entry).iter().map(|&test| self.test(test)));
        let is_verified = |test: &Test| test.evidence.is_verified();
        let is_well = |test: &Test| test.is_gone || test.evidence.verdict() >= Verdict::Fixed;
        match self.standing(entry).state {
            State::Invalid => None,
            State::Recovered => Some(Removal::Recovered),
            // The history may lack a test only because its job does not sync, so the entry is kept
            // until it expires.
            state if self.subject_of(entry).is_none() => {
                (state == State::Expired && self.has_reports()).then_some(Removal::Gone)
            }
            _ if tests.is_empty() => None,
            _ if tests.iter().all(|test| test.is_gone) => Some(Removal::Gone),
            _ => (tests.iter().any(is_verified) && tests.iter().all(is_well))
                .then_some(Removal::Verified),
        }
    }
}

impl Test<'_> {
    fn is_costly_flake(&self) -> bool {
        let mut lately = self.evidence.outcomes().rev().take(RECENT_RUNS).flatten();
        self.evidence.verdict() == Verdict::Flaky && lately.any(Outcome::has_failure)
    }

    /// The `reason` for a suggested entry: what the test's chance failures have cost. Regressions
    /// and outages are left out.
    fn cost_in_words(&self) -> String {
        let all = self.evidence.passes_and_chance_failures();
        let worst = all.chunk_by(|a, b| a.is_in_run_of(b)).filter_map(|own| {
            let worst = own.iter().max_by_key(|run| run.attempts.outcome())?;
            Some((worst.attempts.outcome(), worst.report.is_in_merge_queue()))
        });
        let runs = Vec::from_iter(worst);
        let part = |noun: &str, is_it: fn(&(Outcome, bool)) -> bool| {
            let number = runs.iter().filter(|run| is_it(run)).count();
            (number > 0).then(|| count(number, noun))
        };
        let costs = [
            part("failed run", |&(outcome, is_queued)| outcome == Outcome::Failed && !is_queued),
            part("retried run", |&(outcome, _)| outcome == Outcome::PassedOnRetry),
            part("place", |&run| run == (Outcome::Failed, true))
                .map(|it| it + " in the merge queue"),
        ];
        let costs = Vec::from_iter(costs.into_iter().flatten()).join(" and ");
        format!("Flaky: in {}, it cost {costs}.", count(runs.len(), "run"))
    }
}
