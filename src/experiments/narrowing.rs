//! Cuts an order of many tests down to the few that change the watched test's outcome.

use super::Experiment;
use super::control::OutcomeChances;
use super::state::PlannerState;

/// More culprits than this are most likely a search that noise has led astray.
const MOST_CULPRITS: usize = 6;

impl PlannerState<'_> {
    /// `lead` shows the outcome that is sought. The result very likely does too, and still needs its control.
    pub fn narrow(&mut self, lead: &Experiment, chances: OutcomeChances) -> Option<Experiment> {
        if lead.before().len() <= 1 {
            return Some(lead.clone());
        }
        match self.single_culprit(lead, chances)? {
            Some(guess) => Some(guess),
            None => self.several_culprits(lead, chances),
        }
    }

    /// Most orders have one culprit, so each run can halve them. The later half is the one to try: if the
    /// culprit is there, nothing before it matters, and if not, that half does not undo its effect either.
    ///
    /// It finds nothing if the step that is left does not show the outcome by itself.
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

    /// The shortest end of the order that still shows the outcome begins with a culprit. That one is kept,
    /// and the search goes on among the steps after it.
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
