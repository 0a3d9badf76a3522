//! Lists the leads, which are the experiments that may change a test's outcome. The cheap and likely
//! ones come first.

use std::cell::OnceCell;

use fastrand::Rng;
use foldhash::HashSet;

use super::Experiment;
use super::ExperimentStep::{Load, Run};
use crate::history::Conditions;
use crate::runners::launch::OrderChoice;

/// The time zones to try in the first and in the second round. The first two zones are the furthest
/// east and west, where the date differs from UTC's most often. Those of the second round have summer
/// time, or are not a whole number of hours from UTC.
pub(super) const TIME_ZONES: [&[&str]; 2] = [
    &["Pacific/Kiritimati", "Pacific/Pago_Pago", "UTC"],
    &["America/New_York", "Australia/Adelaide", "Europe/London"],
];

const HASH_SEEDS_A_ROUND: u32 = 5;
const SHUFFLES_A_ROUND: u32 = 4;
const ALONE_A_ROUND: usize = 8;
const RECORDED_ORDERS: usize = 3;

/// All that is known before the first experiment.
#[derive(Default)]
pub struct Suite {
    /// All tests of the command, in the order in which they usually run.
    pub tests: Vec<SuiteTest>,
    /// The index of the test under study.
    pub target: usize,
    pub order: OrderChoice,
    pub has_hash_seed: bool,
    /// Whether the runner runs tests at the same time on threads, unless it is told not to.
    pub has_threads: bool,
    /// The test's runs in the history, the latest first.
    pub recorded: Vec<RecordedOrder>,
    /// The tests after which it seems to fail, according to the clues in its history.
    pub suspects: Vec<usize>,
    /// Whether a clue says that it runs into a time limit.
    pub seems_slow: bool,
    /// The cached results of `leads_from_history`, for seeking a pass and for seeking a failure.
    pub from_history: [OnceCell<Vec<Experiment>>; 2],
}

#[derive(Clone, Copy, Debug, Default)]
pub struct SuiteTest {
    /// Whether it may be blamed as a culprit. A test that only runs its subtests may not, and neither
    /// may a subtest of the test under study.
    pub is_suspect: bool,
    /// Whether it runs in the same process as the test under study. If it does not, it can affect that
    /// test only through files on disk.
    pub shares_the_process: bool,
    /// The group, usually a file, that must be loaded to run it. This is set only if the group can be
    /// loaded without running its tests.
    pub group: Option<usize>,
}

/// One run of the test under study in the history.
#[derive(Clone, Debug, Default)]
pub struct RecordedOrder {
    /// The tests that ran before it. If the report names workers, only those on the same worker are
    /// listed.
    pub before: Vec<usize>,
    pub has_failed: bool,
    pub shuffle_seed: Option<u32>,
    pub also_failed: Vec<usize>,
}

impl Suite {
    pub(super) fn alone(&self) -> Experiment {
        Experiment::new([], self.target)
    }

    pub(super) fn twice(&self) -> Experiment {
        self.after([self.target])
    }

    pub(super) fn busy(&self) -> Experiment {
        self.alone().under(Conditions { is_busy: true, ..Conditions::default() })
    }

    /// Runs the test under study after all the other tests of its process.
    pub(super) fn last(&self) -> Experiment {
        self.after(self.others(true))
    }

    /// The experiments of one round. They include runs of the test alone, so that a test which fails at
    /// random is soon recognised.
    pub(super) fn leads(&self, round: u32, seeks_failure: bool) -> Vec<Experiment> {
        let under = |conditions| self.alone().under(conditions);
        let mut leads = Vec::new();
        if round < 3 || round.is_multiple_of(4) {
            leads.extend_from_slice(self.leads_from_history(seeks_failure));
            leads.extend((seeks_failure && self.seems_slow).then(|| self.busy()));
            leads.extend(seeks_failure.then(|| self.twice()));
        }
        leads.extend(TIME_ZONES.get(round as usize).into_iter().copied().flatten().map(|&zone| {
            under(Conditions { time_zone: Some(zone.into()), ..Conditions::default() })
        }));
        let seeds = (1..=HASH_SEEDS_A_ROUND).map(|number| round * HASH_SEEDS_A_ROUND + number);
        leads.extend(
            (seeds.filter(|_| self.has_hash_seed))
                .map(|seed| under(Conditions { hash_seed: Some(seed), ..Conditions::default() })),
        );
        leads.extend(self.orders(round).into_iter().filter(|order| order.steps.len() > 1));
        leads.extend(seeks_failure.then(|| self.busy()));
        leads.extend(std::iter::repeat_n(self.alone(), ALONE_A_ROUND));
        leads
    }

    fn orders(&self, round: u32) -> Vec<Experiment> {
        let (peers, everyone) = (self.others(true), self.others(false));
        let mut groups = Vec::from_iter(self.tests.iter().filter_map(|test| test.group));
        let mut seen = HashSet::from_iter(self.tests[self.target].group);
        groups.retain(|&group| seen.insert(group));

        let mut orders = vec![self.last()];
        if round == 0 {
            // This is what the test sees when it runs first in the suite: every file has been loaded,
            // and no other test has run.
            orders.push(Experiment::new(groups.into_iter().map(Load), self.target));
        }
        if round == 0 && self.order == OrderChoice::Free && peers.len() > 1 {
            // In reverse order, a test that usually cleans up after the culprit runs before the
            // culprit.
            orders.push(self.after(peers.iter().rev().copied()));
        }
        if self.has_threads {
            let parallel = Conditions { is_parallel: true, ..Conditions::default() };
            orders.extend(std::iter::repeat_n(self.last().under(parallel), 3));
        }
        if round % 2 == 1 && everyone.len() > peers.len() {
            let in_other_processes =
                everyone.iter().filter(|&&at| !self.tests[at].shares_the_process);
            orders.push(self.after(in_other_processes.chain(&peers).copied()));
        }
        let seeds = (1..=SHUFFLES_A_ROUND).map(|number| round * SHUFFLES_A_ROUND + number);
        orders.extend(seeds.map(|seed| self.shuffled(peers.clone(), seed)));
        orders
    }

    fn shuffled(&self, mut tests: Vec<usize>, seed: u32) -> Experiment {
        let (mut random, mut conditions) = (Rng::with_seed(seed.into()), Conditions::default());
        match self.order {
            OrderChoice::Free => random.shuffle(&mut tests),
            OrderChoice::BySeed => conditions.shuffle_seed = Some(seed),
            // The order cannot be changed, so a test that cleans up after the culprit can only be
            // avoided by leaving tests out.
            OrderChoice::Fixed => tests.retain(|_| random.bool()),
        }
        self.after(tests).under(conditions)
    }

    /// The orders in which the recorded runs had the sought outcome, and those that the clues suggest.
    pub(super) fn leads_from_history(&self, seeks_failure: bool) -> &[Experiment] {
        self.from_history[usize::from(seeks_failure)].get_or_init(|| {
            let (wanted, others): (Vec<_>, Vec<_>) =
                self.recorded.iter().partition(|run| run.has_failed == seeks_failure);
            let Some(latest) = wanted.first() else { return Vec::new() };
            let lists = self.always_before(&wanted, &others).map(|tests| (tests, *latest));
            let whole = wanted.iter().take(RECORDED_ORDERS).map(|&run| (run.before.clone(), run));
            let from_clues = seeks_failure.then(|| (self.suspects.clone(), *latest));
            let mut leads = Vec::new();
            for (mut tests, run) in from_clues.into_iter().chain(lists).chain(whole) {
                tests.retain(|&at| self.tests[at].shares_the_process);
                let shuffle_seed = run.shuffle_seed.filter(|_| self.order == OrderChoice::BySeed);
                let lead =
                    self.after(tests).under(Conditions { shuffle_seed, ..Default::default() });
                leads.extend((lead.steps.len() > 1 && !leads.contains(&lead)).then_some(lead));
            }
            leads
        })
    }

    /// Whether the sought outcome came in exactly those recorded runs in which all the tests of `guess`
    /// ran before the test under study.
    pub(super) fn history_agrees_with(&self, guess: &Experiment, seeks_failure: bool) -> bool {
        self.recorded.iter().all(|run| {
            let came_first = |&step: &_| matches!(step, Run(test) if run.before.contains(&test));
            guess.before().iter().all(came_first) == (run.has_failed == seeks_failure)
        })
    }

    /// Gives two lists. The second has the tests that ran before the test under study in every `wanted`
    /// run. The first has only those of them that did so in the fewest `others`, which makes them the
    /// likeliest culprits.
    fn always_before(
        &self,
        wanted: &[&RecordedOrder],
        others: &[&RecordedOrder],
    ) -> [Vec<usize>; 2] {
        let times_before = |runs: &[&RecordedOrder]| {
            let mut times = vec![0; self.tests.len()];
            runs.iter().flat_map(|run| &run.before).for_each(|&at| times[at] += 1);
            times
        };
        let (in_wanted, in_others) = (times_before(wanted), times_before(others));
        let mut all = wanted[0].before.clone();
        all.retain(|&at| in_wanted[at] >= wanted.len());
        let fewest = all.iter().map(|&at| in_others[at]).min();
        [all.iter().copied().filter(|&at| Some(in_others[at]) == fewest).collect(), all]
    }

    fn others(&self, only_of_its_process: bool) -> Vec<usize> {
        let is_wanted = |&at: &usize| {
            self.tests[at].is_suspect && (self.tests[at].shares_the_process || !only_of_its_process)
        };
        (0..self.tests.len()).filter(|&at| at != self.target).filter(is_wanted).collect()
    }

    fn after(&self, tests: impl IntoIterator<Item = usize>) -> Experiment {
        Experiment::new(tests.into_iter().map(Run), self.target)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The planner seeks a pass if the first run fails, and a failure once the test has passed alone too.
    #[test]
    fn the_leads_to_a_failure_are_not_those_that_were_cached_for_a_pass() {
        let run = |before, has_failed| RecordedOrder { before, has_failed, ..Default::default() };
        let suite = Suite {
            tests: vec![SuiteTest { is_suspect: true, shares_the_process: true, group: None }; 3],
            recorded: vec![run(vec![1], true), run(vec![2], false)],
            ..Suite::default()
        };
        assert_eq!(suite.leads_from_history(false), [suite.after([2])]);
        assert_eq!(suite.leads_from_history(true), [suite.after([1])]);
    }
}
