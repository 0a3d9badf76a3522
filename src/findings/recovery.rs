//! Whether the passes that an entry asks for are enough to show that its test is fixed.

use super::{Snapshot, Test, sentences};
use crate::evidence::Rate;
use crate::model::words::count;
use crate::model::{Code, Problem};
use crate::register::{Entry, Standing, State};
use crate::report::Outcome;

impl Test<'_> {
    /// Whether its entry has had the passes that it asks for, while the verdict needs more.
    pub fn has_recovered_early(&self) -> bool {
        self.quarantine.is_some_and(|one| one.is_early)
    }

    /// Whether the test's finding is suppressed because its entry has recovered early. The entry's
    /// finding already says that the test may still be flaky. One on the test would seem to
    /// contradict it, so there is none until the test fails again.
    pub(super) fn is_left_to_its_entry(&self) -> bool {
        let passes = self.quarantine.map_or(0, |one| one.standing.passes);
        let mut latest = self.evidence.outcomes().rev().flatten().take(passes);
        self.has_recovered_early() && !latest.any(Outcome::has_failure)
    }
}

impl Snapshot {
    /// The passes that would show a fix, if the entry asks for fewer and has had fewer.
    pub(super) fn passes_to_require(&self, entry: &Entry, test: &Test) -> Option<usize> {
        let (required, standing) = (entry.required_passes.as_ref()?, test.quarantine?.standing);
        let needed = test.evidence.passes_needed().min(self.register()?.most_passes());
        (needed > required.value.max(standing.passes)).then_some(needed)
    }

    /// Warns if the test would probably reach its entry's `requiredPasses` without being fixed.
    pub(super) fn weak_recovery(&self, entry: &Entry, test: &Test) -> Option<Problem> {
        let (standing, required) = (test.quarantine?.standing, entry.required_passes.as_ref()?);
        let whole = test.evidence.rate();
        let rate = match standing.state {
            State::Active => whole,
            // Leave out the passes of the recovery, since they say nothing about the rate before a
            // fix.
            State::Recovered => {
                Rate { runs: whole.runs.saturating_sub(standing.passes).max(whole.failed), ..whole }
            }
            State::Expired | State::Invalid => return None,
        };
        if rate.failed == 0 || !rate.is_likely_to_pass(required.value) {
            return None;
        }
        let message = format!(
            "the test {}, so it will probably have {} in a row without being fixed; require {}",
            sentences::rate(rate),
            count(required.value, "pass"),
            self.passes_to_require(entry, test)?,
        );
        Some(Problem { code: Code::WeakRecovery, range: required.range, message })
    }

    /// What to say instead of advice to remove the entry.
    pub(super) fn early_recovery(&self, entry: &Entry, test: &Test, standing: Standing) -> String {
        let advice = match self.passes_to_require(entry, test) {
            Some(needed) => format!("require {needed} passes to keep it in quarantine"),
            None => "look at its latest failure".to_owned(),
        };
        format!(
            "the test has passed {} in a row, so this entry excuses nothing for now, but the test may still be flaky; {advice}",
            count(standing.passes, "run")
        )
    }
}
