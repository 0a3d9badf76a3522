//! The steps of an investigation, in order. Each gives `None` as soon as an experiment has no result,
//! which ends the plan at that point.

use super::ExperimentStep::{Load, Run};
use super::control::{Comparison, OutcomeChances};
use super::state::{Observe, PlannerState};
use super::{Experiment, Explanation, Suite, Tally};
use crate::evidence::Rate;
use crate::history::CauseKind;

/// After this many rounds of leads the test has passed about 300 times alone, so it fails less than
/// once in 100 runs.
const ROUNDS_TO_SEEK_A_FAILURE: u32 = 37;

const ROUNDS_TO_SEEK_A_PASS: u32 = 8;

/// A recorded order with no more tests than this is tried whole, instead of being bisected at once.
const FEW_TESTS: usize = 4;

/// A lead that shows its outcome more rarely than this is not followed.
const LEAST_RATE: f64 = 0.15;

/// A test that fails alone is repeated until it has this many runs and this many failures, or else
/// `MOST_RUNS_FOR_A_RATE` runs.
const RUNS_FOR_A_RATE: usize = 20;
const FAILURES_FOR_A_RATE: usize = 6;
const MOST_RUNS_FOR_A_RATE: usize = 400;

pub fn conclude(suite: &Suite, observe: Observe) -> Explanation {
    let mut state = PlannerState::new(suite, observe);
    let is_cut_short = state.investigate().is_none();
    let Explanation { kind, is_lasting, .. } = state.conclusion;
    if is_cut_short && !kind.is_named() && !is_lasting && state.changes_alone() > 1 {
        return Explanation::of(CauseKind::Random, Some(state.alone_tally()));
    }
    state.conclusion
}

impl PlannerState<'_> {
    fn investigate(&mut self) -> Option<()> {
        let alone = self.suite.alone();
        self.seeks_failure = !self.run(&alone)?.result.is_the_failure();
        // A second run shows whether the first has left some state behind that nothing cleans up.
        self.run(&alone)?;
        if self.changes_alone() == 0 && self.bisect_recorded_order()? {
            return self.find_victims();
        }
        let rounds =
            if self.seeks_failure { ROUNDS_TO_SEEK_A_FAILURE } else { ROUNDS_TO_SEEK_A_PASS };
        let mut latest_successful_lead = None;
        for round in 0..rounds {
            for lead in self.suite.leads(round, self.seeks_failure) {
                if self.changes_alone() > 0 {
                    return self.explain_failures_alone(latest_successful_lead);
                }
                if self.shows_sought_outcome(&lead)? && lead != alone {
                    if self.follow(&lead)? {
                        return self.find_victims();
                    }
                    latest_successful_lead = Some(lead);
                }
            }
            if !self.seeks_failure && latest_successful_lead.is_none() {
                self.conclusion = Explanation::of(CauseKind::AlwaysFails, Some(self.alone_tally()));
            }
        }
        if self.changes_alone() > 0 {
            self.explain_failures_alone(latest_successful_lead)
        } else {
            Some(())
        }
    }

    /// Bisects the likeliest order from the history, and says whether that found the cause. A long
    /// order most likely has a single culprit, and running all of it first would double the cost of
    /// finding that one.
    fn bisect_recorded_order(&mut self) -> Option<bool> {
        let leads = self.suite.leads_from_history(self.seeks_failure);
        let Some(lead) = leads.first().filter(|lead| lead.before().len() > FEW_TESTS) else {
            return Some(false);
        };
        self.preferring_exact_failures(|state| {
            let Some(guess) = state.single_culprit(lead, OutcomeChances::CERTAIN)? else {
                return Some(false);
            };
            state.bystanders = Some(state.bystanders_for(&guess));
            // The guess has just shown the outcome, and the test alone has not. Counting those two runs
            // in the comparison favours this guess. That is allowed only if the whole history agrees
            // with it, so that no other guess gets the same advantage.
            let earlier_runs =
                usize::from(state.suite.history_agrees_with(&guess, state.seeks_failure));
            let is_confirmed = state.confirm(guess, OutcomeChances::CERTAIN.with, earlier_runs)?;
            state.bystanders.take_if(|_| !is_confirmed);
            Some(is_confirmed)
        })
    }

    /// Looks for the cause in `lead`, which has just shown the sought outcome, and says whether it
    /// found one.
    fn follow(&mut self, lead: &Experiment) -> Option<bool> {
        if self.conclusion.kind == CauseKind::AlwaysFails {
            self.conclusion.kind = CauseKind::Undetermined;
        }
        // Most causes work every time, and are then found with one run for each step.
        let is_found = lead.before().len() > 1
            && self.preferring_exact_failures(|it| {
                Some(
                    it.shows_sought_outcome(lead)?
                        && it.narrow_and_confirm(lead, OutcomeChances::CERTAIN)?,
                )
            })?;
        Some(is_found || self.follow_through_noise(lead)?)
    }

    fn follow_through_noise(&mut self, lead: &Experiment) -> Option<bool> {
        if lead.before().len() <= 1 {
            return self.confirm(lead.clone(), LEAST_RATE, 0);
        }
        let control = lead.with_before(&[]);
        let Comparison::Differs { with, without } = self.compare(lead, &control, LEAST_RATE, 0)?
        else {
            return Some(false);
        };
        let chances = OutcomeChances::measured(with, without);
        Some(self.narrow_and_confirm(lead, chances)? || self.narrow_and_confirm(lead, chances)?)
    }

    fn narrow_and_confirm(&mut self, lead: &Experiment, chances: OutcomeChances) -> Option<bool> {
        let narrowed = self.narrow(lead, chances)?;
        self.confirm(narrowed, chances.with, 0)
    }

    /// Compares the experiment with a control for each step before the test, and drops the steps that
    /// make no difference. It says whether a cause is confirmed. `earlier_runs` count only in the first
    /// comparison.
    fn confirm(
        &mut self,
        mut experiment: Experiment,
        least_rate: f64,
        mut earlier_runs: usize,
    ) -> Option<bool> {
        let mut at = 0;
        loop {
            let control = self.without_step(&experiment, at);
            match self.compare(
                &experiment,
                &control,
                least_rate,
                std::mem::take(&mut earlier_runs),
            )? {
                Comparison::Differs { .. } if at + 1 < experiment.before().len() => at += 1,
                Comparison::Differs { with, without } => {
                    self.conclusion = self.explanation(experiment, with, (&control, without));
                    return Some(true);
                }
                Comparison::NoDifference if !control.before().is_empty() => {
                    (experiment, at) = (control, 0);
                }
                Comparison::NoDifference | Comparison::NotShown => return Some(false),
            }
        }
    }

    /// The control for the step at `at`. If that step is a test, the control still loads its file.
    /// Otherwise any test in a file whose import does the harm would be blamed for it.
    fn without_step(&self, experiment: &Experiment, at: usize) -> Experiment {
        let (mut before, tests) = (experiment.before().to_vec(), &self.suite.tests);
        let is_loaded = |group| {
            let mut others = experiment.steps.iter().enumerate().filter(|&(other, _)| other != at);
            others.any(|(_, &step)| matches!(step, Run(test) if tests[test].group == Some(group)))
        };
        match before.get(at) {
            None => return self.suite.alone(),
            Some(&Run(test))
                if let Some(group) = tests[test].group.filter(|&it| !is_loaded(it)) =>
            {
                before[at] = Load(group);
            }
            Some(_) => drop(before.remove(at)),
        }
        experiment.with_before(&before)
    }

    /// Names the cause that `experiment` has shown. The rates `with` and `without` count the sought
    /// outcome, which may be a pass.
    fn explanation(
        &self,
        experiment: Experiment,
        with: Rate,
        (control, without): (&Experiment, Rate),
    ) -> Explanation {
        let as_failures = |Rate { failed, runs }| Rate {
            failed: if self.seeks_failure { failed } else { runs - failed },
            runs,
        };
        let mut culprits = experiment.before().to_vec();
        culprits.retain(|&step| step != Run(self.suite.target));
        let kind = match &experiment.conditions {
            _ if !culprits.is_empty() && self.seeks_failure => CauseKind::Polluted,
            _ if !culprits.is_empty() => CauseKind::NeedsOtherTest,
            conditions if conditions.time_zone.is_some() => CauseKind::TimeZone,
            conditions if conditions.hash_seed.is_some() => CauseKind::HashSeed,
            conditions if conditions.is_busy => CauseKind::Timing,
            _ => CauseKind::NotRepeatable,
        };

        let mut alone = self.alone_tally();
        if !control.before().is_empty() && control.before().iter().all(|it| matches!(it, Load(_))) {
            // This control only loaded files, so its runs count as runs of the test alone.
            alone.rate.failed += as_failures(without).failed;
            alone.rate.runs += without.runs;
        }
        let changed = Tally { experiment, rate: as_failures(with) };
        let (failing, control) =
            if self.seeks_failure { (changed, alone) } else { (alone, changed) };
        Explanation { culprits, control: Some(control), ..Explanation::of(kind, Some(failing)) }
    }

    /// Explains a test that both passes and fails alone. The cause is `random`, unless something makes
    /// it fail far more often.
    fn explain_failures_alone(&mut self, latest_successful_lead: Option<Experiment>) -> Option<()> {
        self.seeks_failure = true;
        let rate = self.measure_alone()?;
        if self.conclusion.is_lasting || LEAST_RATE + rate.share() > 0.6 {
            return Some(());
        }
        let chances =
            OutcomeChances { with: (4.0 * rate.share()).clamp(0.4, 0.9), without: rate.share() };
        let recorded = self.suite.recorded.iter().any(|run| run.has_failed);
        let from_history = self.suite.leads_from_history(true).last().filter(|_| recorded);
        let others = [self.suite.busy(), self.suite.last(), self.suite.twice()];
        for lead in latest_successful_lead.into_iter().chain(from_history.cloned()).chain(others) {
            let is_new = lead != self.suite.alone();
            if is_new && self.seems_to_show(&lead, chances)? && self.follow_through_noise(&lead)? {
                return self.find_victims();
            }
        }
        self.conclusion.failing = Some(self.alone_tally());
        Some(())
    }

    fn measure_alone(&mut self) -> Option<Rate> {
        loop {
            let tally = self.alone_tally();
            let Rate { failed, runs } = tally.rate;
            self.conclusion = Explanation::of(CauseKind::Random, Some(tally));
            let since_change =
                self.alone.iter().rev().take_while(|&it| Some(it) == self.alone.last());
            let may_be_lasting = self.changes_alone() == 1 && (self.alone[runs - 1] || failed > 1);
            if may_be_lasting && since_change.count() >= RUNS_FOR_A_RATE {
                // If only the very first run passed, nothing but the test itself had run before the
                // change.
                let is_own = !self.alone[0] && self.alone[1];
                self.conclusion.kind =
                    if is_own { CauseKind::NotRepeatable } else { CauseKind::Undetermined };
                self.conclusion.is_lasting = true;
                return Some(Rate { failed, runs });
            }
            let is_known = runs >= RUNS_FOR_A_RATE && failed >= FAILURES_FOR_A_RATE;
            if (is_known && !may_be_lasting) || runs >= MOST_RUNS_FOR_A_RATE {
                return Some(Rate { failed, runs });
            }
            self.run(&self.suite.alone())?;
        }
    }
}
