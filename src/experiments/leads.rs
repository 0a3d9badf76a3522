//! The experiments that may change a test's outcome, the cheap and likely ones first.

use std::cell::OnceCell;

use fastrand::Rng;
use foldhash::HashSet;

use super::Experiment;
use super::ExperimentStep::{Load, Run};
use crate::history::Conditions;
use crate::runners::launch::OrderChoice;

/// Two or three for each round. The first two are the furthest east and west, where the date differs
/// from UTC's most often. The others have summer time, or are not a whole number of hours from UTC.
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
    /// In the order in which they usually run.
    pub tests: Vec<SuiteTest>,
    /// The test under study.
    pub target: usize,
    pub order: OrderChoice,
    pub has_hash_seed: bool,
    /// Whether the runner runs tests at the same time on threads, unless it is told not to.
    pub has_threads: bool,
    /// The latest first.
    pub recorded: Vec<RecordedOrder>,
    /// From the history's clues: the tests after which it seems to fail, and whether it seems to run out of time.
    pub suspects: Vec<usize>,
    pub seems_slow: bool,
    /// The leads that those give, which are worked out once.
    pub from_history: OnceCell<Vec<Experiment>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct SuiteTest {
    /// A test that only runs its subtests is none, and neither is a subtest of the one under study.
    pub is_suspect: bool,
    /// If not, only files on disk can carry its effect to the test under study.
    pub shares_the_process: bool,
    /// What must be loaded to run it, if that can be loaded without running it.
    pub group: Option<usize>,
}

/// One run of the test in the history.
#[derive(Clone, Debug, Default)]
pub struct RecordedOrder {
    /// On the same worker, where that is known.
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

    /// After all the other tests of its process.
    pub(super) fn last(&self) -> Experiment {
        self.after(self.others(true))
    }

    /// The test is run alone among them, so that one which fails at random soon shows that.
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
            // As if it ran first: every file has been loaded, and no test has run.
            orders.push(Experiment::new(groups.into_iter().map(Load), self.target));
        }
        if round == 0 && self.order == OrderChoice::Free && peers.len() > 1 {
            // A test that tidies up after the culprit now comes before it.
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
            // Leaving tests out is the only way to be rid of one that tidies up.
            OrderChoice::Fixed => tests.retain(|_| random.bool()),
        }
        self.after(tests).under(conditions)
    }

    /// An investigation seeks either failures or passes throughout, so the answer can be kept.
    pub(super) fn leads_from_history(&self, seeks_failure: bool) -> &[Experiment] {
        self.from_history.get_or_init(|| {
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

    /// Whether the recorded runs had the outcome that is sought just when the tests of `guess` came first.
    pub(super) fn history_agrees_with(&self, guess: &Experiment, seeks_failure: bool) -> bool {
        self.recorded.iter().all(|run| {
            let came_first = |&step: &_| matches!(step, Run(test) if run.before.contains(&test));
            guess.before().iter().all(came_first) == (run.has_failed == seeks_failure)
        })
    }

    /// The tests that came before it in each of the `wanted` runs: first those of them that did so in the
    /// fewest `others`, and then all.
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
