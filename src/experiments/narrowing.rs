//! Cuts an order of many tests down to the few that change the watched test's outcome.

use super::control::Odds;
use super::notebook::Notebook;
use super::{Experiment, ExperimentStep};

/// More culprits than this are most likely a search that noise has led astray.
const MOST_CULPRITS: usize = 6;

impl Notebook<'_> {
    /// `lead` shows the outcome that is sought. The result very likely does too, and still needs its control.
    pub fn narrow(&mut self, lead: &Experiment, odds: Odds) -> Option<Experiment> {
        if lead.before().len() <= 1 {
            return Some(lead.clone());
        }
        let (only, has_shown) = self.single_culprit(lead, odds)?;
        let guess = lead.with_before(&[only]);
        if has_shown || self.seems_to_show(&guess, odds)? {
            return Some(guess);
        }
        self.several_culprits(lead, odds)
    }

    /// Most orders have one culprit, so each run can halve them. The later half is the one to try: if the
    /// culprit is there, nothing before it matters, and if not, that half does not undo its effect either.
    ///
    /// It also says whether the last step was seen to show the outcome, and not only inferred.
    fn single_culprit(&mut self, lead: &Experiment, odds: Odds) -> Option<(ExperimentStep, bool)> {
        let (mut left, mut has_shown) = (lead.before(), true);
        while left.len() > 1 {
            let (earlier, later) = left.split_at(left.len() / 2);
            has_shown = self.seems_to_show(&lead.with_before(later), odds)?;
            left = if has_shown { later } else { earlier };
        }
        Some((left[0], has_shown))
    }

    /// The shortest end of the order that still shows the outcome begins with a culprit. That one is kept,
    /// and the search goes on among the steps after it.
    fn several_culprits(&mut self, lead: &Experiment, odds: Odds) -> Option<Experiment> {
        let (mut culprits, mut rest) = (Vec::new(), lead.before());
        while !rest.is_empty() && culprits.len() < MOST_CULPRITS {
            let (mut shows_from, mut not_from) = (0, rest.len());
            while not_from - shows_from > 1 {
                let middle = usize::midpoint(shows_from, not_from);
                let end = lead.with_before(&[&culprits, &rest[middle..]].concat());
                *(if self.seems_to_show(&end, odds)? { &mut shows_from } else { &mut not_from }) =
                    middle;
            }
            culprits.push(rest[shows_from]);
            rest = &rest[shows_from + 1..];
            if self.seems_to_show(&lead.with_before(&culprits), odds)? {
                break;
            }
        }
        Some(lead.with_before(&culprits))
    }
}
