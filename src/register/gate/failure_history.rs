//! What the history knows about a test that has failed in a job. It changes what the gate says, and
//! never what it decides.

use foldhash::HashSet;

use super::{FailureOrigin, Ruling};
use crate::evidence::{Evidence, KnownFailures, Verdict, is_decisive};
use crate::history::{ContentHash, Runs, StoredReport, TestRun};
use crate::report::Outcome;

#[derive(Default)]
pub struct FailureHistory {
    /// Whether the test has failed in a way that it is not known for. None if there is no earlier
    /// failure to compare with.
    pub is_new_failure: Option<bool>,
    /// Whether its failure may be chance, so that quarantine is worth suggesting.
    pub may_be_flaky: bool,
    pub origin: FailureOrigin,
}

impl FailureHistory {
    /// `own` are the job's reports, which the history may have already.
    pub fn of(ruling: &Ruling, history: Option<&Runs>, own: &[ContentHash]) -> Self {
        let attempts = &ruling.execution.attempts;
        let failures = attempts.iter().filter(|attempt| attempt.status.is_failure()).count();
        let has_failed_twice = failures > 1 && attempts.outcome() == Outcome::Failed;
        let test = history.and_then(|runs| match runs.with_key(&ruling.execution.key) {
            &[key] => Some((runs, runs.test_with(key))),
            _ => None,
        });
        let Some((runs, test)) = test else {
            let lacking = history.filter(|runs| runs.with_key(&ruling.execution.key).is_empty());
            let origin = lacking.map(|runs| FailureOrigin::of(ruling, runs, (None, &[]), own));
            let origin = origin.unwrap_or_default();
            return Self { is_new_failure: None, may_be_flaky: !has_failed_twice, origin };
        };

        let whole = Evidence::of(test, runs);
        let is_own = |test: &&TestRun| own.contains(&test.report.hash);
        let own_runs: HashSet<u32> =
            whole.runs.iter().filter(is_own).map(|test| test.report.run_number).collect();
        let others = whole.runs.iter().filter(|test| !own_runs.contains(&test.report.run_number));
        let others = Vec::from_iter(others.copied());
        let origin = FailureOrigin::of(ruling, runs, (Some(test), &others), own);
        let earlier: Vec<TestRun> = others.into_iter().filter(is_decisive).collect();
        let mut known = KnownFailures::that_have_gone(&earlier);
        // The failure that an entry was made for is known, wherever it happened.
        if let Some(reference) = ruling.entry.and_then(|entry| entry.evidence_id.as_deref()) {
            let cited = StoredReport::names_in(reference);
            let is_cited = |test: &&TestRun| {
                test.has_failure()
                    && test.report.names().iter().any(|name| cited.contains(&name.as_str()))
            };
            earlier.iter().filter(is_cited).for_each(|test| known.add(test.attempts));
        }
        // If no failure is known, compare with the test's first failure.
        if known.is_empty() {
            let first = earlier.iter().find(|test| test.has_failure());
            first.into_iter().for_each(|test| known.add(test.attempts));
        }
        let is_outage = whole.runs.iter().filter(is_own).any(|test| !is_decisive(test));
        let is_comparable =
            known.signatures().next().is_some() && attempts.last_failure().is_some();
        let is_new_failure = is_comparable.then(|| !known.explain(attempts));
        let may_be_flaky = match whole.verdict() {
            _ if is_outage || matches!(origin, FailureOrigin::BrokenOnTrunk { .. }) => false,
            _ if attempts.outcome() == Outcome::PassedOnRetry => true,
            Verdict::Broken => false,
            Verdict::Flaky | Verdict::Suspect => is_new_failure != Some(true),
            // Under `run --repeat`, each repeat is a run of its own.
            _ => {
                !has_failed_twice
                    && whole.runs.iter().filter(is_own).filter(|test| test.has_failure()).count()
                        < 2
            }
        };
        Self { is_new_failure, may_be_flaky, origin }
    }
}
