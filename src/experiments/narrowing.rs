//! Cuts an order of many tests down to the few that change the watched test's outcome.

use super::Experiment;
use super::control::OutcomeChances;
use super::state::PlannerState;

/// The search stops at this many culprits. If it finds more, random failures have most likely misled
/// it.
const MOST_CULPRITS: usize = 6;

impl PlannerState<'_> {
    /// Removes steps from `lead`, which shows the sought outcome. The result very likely shows it too,
    /// but must still be compared with a control.
    pub fn narrow(&mut self, lead: &Experiment, chances: OutcomeChances) -> Option<Experiment> {
        if lead.before().len() <= 1 {
            return Some(lead.clone());
        }
        match self.single_culprit(lead, chances)? {
            Some(guess) => Some(guess),
            None => self.several_culprits(lead, chances),
        }
    }

    /// Bisects the steps on the assumption that there is one culprit, as there usually is. Each time it
    /// runs the later half. If the culprit is in that half, nothing before it matters. If it is not,
    /// that half cannot have been undoing the culprit's effect either.
    ///
    /// It gives `Some(None)` if the step that is left does not show the outcome by itself.
    pub fn single_culprit(
        &mut self,
        lead: &Experiment,
        chances: OutcomeChances,
    ) -> Option<Option<Experiment>> {
        let (mut left, mut has_shown) = (lead.before(), false);
        while left.len() > 1 {
            let (earlier, later) = left.split_at(left.len() / 2);
            has_shown = self.seems_to_show(&lead.with_before(later), chances)?;
            left = if has_shown { later } else { earlier };
        }
        let guess = lead.with_before(left);
        Some((has_shown || self.seems_to_show(&guess, chances)?).then_some(guess))
    }

    /// Bisects for the shortest suffix of the steps that still shows the outcome. Its first step must
    /// be a culprit, so that step is kept, and the search goes on among the steps after it.
    fn several_culprits(
        &mut self,
        lead: &Experiment,
        chances: OutcomeChances,
    ) -> Option<Experiment> {
        let (mut culprits, mut rest) = (Vec::new(), lead.before());
        while !rest.is_empty() && culprits.len() < MOST_CULPRITS {
            let (mut shows_from, mut not_from) = (0, rest.len());
            while not_from - shows_from > 1 {
                let middle = usize::midpoint(shows_from, not_from);
                let end = lead.with_before(&[&culprits, &rest[middle..]].concat());
                *(if self.seems_to_show(&end, chances)? {
                    &mut shows_from
                } else {
                    &mut not_from
                }) = middle;
            }
            culprits.push(rest[shows_from]);
            rest = &rest[shows_from + 1..];
            if self.seems_to_show(&lead.with_before(&culprits), chances)? {
                break;
            }
        }
        Some(lead.with_before(&culprits))
    }
}
