//! Tests the planner against thousands of seeded suites, whose causes are planted and so are known.
//!
//! `cargo test simulation -- --nocapture` prints the figures that docs/reference/measurements.md gives.

use fastrand::Rng;
use rayon::prelude::*;

use super::ExperimentStep::{Load, Run};
use super::*;
use crate::history::CauseKind::*;
use crate::runners::launch::OrderChoice;

const TESTS_IN_A_FILE: usize = 5;

/// A suite whose test under study behaves as these fields say.
#[derive(Clone, Default)]
struct World {
    size: usize,
    target: usize,
    /// All of them must have run, or been loaded, to have their effect.
    culprits: Vec<ExperimentStep>,
    /// Each undoes what the culprits have done so far.
    cleaners: Vec<usize>,
    /// They fail whenever the culprits have had their effect.
    victims: Vec<usize>,
    /// The first fails unless the second has passed before it.
    dependent: Option<(usize, usize)>,
    /// How often the test fails with that effect, or under its condition, and how often otherwise.
    with: f64,
    without: f64,
    condition: Option<fn(&Experiment) -> bool>,
    order: OrderChoice,
    recorded_runs: usize,
}

struct Simulated {
    world: World,
    found: Explanation,
    experiments: Vec<Experiment>,
}

impl World {
    /// Gives a random suite, and the indexes of its other tests in a random order.
    fn new(random: &mut Rng) -> (Self, Vec<usize>) {
        let size = random.usize(10..120);
        let mut tests = Vec::from_iter(0..size);
        random.shuffle(&mut tests);
        (Self { size, target: tests.pop().unwrap(), with: 1.0, ..Self::default() }, tests)
    }

    fn observe(&self, experiment: &Experiment, after: &[usize], random: &mut Rng) -> Observation {
        let mut steps = experiment.steps.clone();
        steps.extend(after.iter().copied().map(Run));
        let rank =
            |seed: u32, test: usize| Rng::with_seed((seed as u64) << 20 | test as u64).u64(..);
        steps.sort_by_key(|&step| match (self.order, experiment.conditions.shuffle_seed, step) {
            (OrderChoice::Free, ..) | (.., Load(_)) => 0,
            (_, Some(seed), Run(test)) => rank(seed, test),
            (_, None, Run(test)) => test as u64,
        });
        let is_loaded = |file| {
            steps.iter().any(|&it| {
                it == Load(file) || matches!(it, Run(test) if test / TESTS_IN_A_FILE == file)
            })
        };
        let mut done = Vec::from_iter(
            self.culprits.iter().map(|&it| matches!(it, Load(file) if is_loaded(file))),
        );
        let mut seen = Observation { result: TestResult::NotRun, failed: Vec::new() };
        for (at, &step) in steps.iter().enumerate() {
            let Run(test) = step else { continue };
            let is_affected = !done.is_empty() && !done.contains(&false);
            if test == self.target {
                let holds = is_affected || self.condition.is_some_and(|holds| holds(experiment));
                let has_failed = random.f64() < if holds { self.with } else { self.without };
                seen.result = if has_failed { TestResult::Failed } else { TestResult::Passed };
                seen.failed.extend(has_failed.then_some(test));
            }
            seen.failed.extend((is_affected && self.victims.contains(&test)).then_some(test));
            if let Some((_, needed)) = self.dependent.filter(|it| it.0 == test) {
                let has_passed =
                    steps[..at].contains(&Run(needed)) && !seen.failed.contains(&needed);
                seen.failed.extend((!has_passed).then_some(test));
            }
            for (culprit, done) in self.culprits.iter().zip(&mut done) {
                *done = (*done || *culprit == step) && !self.cleaners.contains(&test);
            }
        }
        seen
    }

    fn suite(&self, random: &mut Rng) -> Suite {
        let mut record = |number| loop {
            let mut order = Vec::from_iter(0..self.size);
            random.shuffle(&mut order);
            let whole = Experiment {
                steps: order.iter().copied().map(Run).collect(),
                conditions: Conditions::default(),
            };
            let Observation { result, failed } = self.observe(&whole, &[], random);
            let has_failed = result.is_the_failure();
            // Nobody investigates a test that has never failed.
            if has_failed || number > 0 {
                order.truncate(order.iter().position(|&test| test == self.target).unwrap());
                break RecordedOrder {
                    before: order,
                    has_failed,
                    shuffle_seed: None,
                    also_failed: failed,
                };
            }
        };
        let group = |at| (self.order == OrderChoice::Free).then_some(at / TESTS_IN_A_FILE);
        Suite {
            tests: (0..self.size)
                .map(|at| SuiteTest {
                    is_suspect: true,
                    shares_the_process: true,
                    group: group(at),
                })
                .collect(),
            target: self.target,
            order: self.order,
            has_hash_seed: true,
            recorded: (0..self.recorded_runs).map(&mut record).collect(),
            ..Suite::default()
        }
    }
}

fn simulate(
    suites: u64,
    plant: impl Fn(World, &[usize], &mut Rng) -> World + Sync,
) -> Vec<Simulated> {
    let one = |seed| {
        let random = &mut Rng::with_seed(seed);
        let (world, others) = World::new(random);
        let world = plant(world, &others, random);
        let (suite, mut experiments) = (world.suite(random), Vec::new());
        let found = planner::conclude(&suite, &mut |experiment, after| {
            experiments.push(experiment.clone());
            Some(world.observe(experiment, after, random))
        });
        Simulated { world, found, experiments }
    };
    (0..suites).into_par_iter().map(one).collect()
}

fn share(all: &[Simulated], holds: impl Fn(&Simulated) -> bool) -> f64 {
    all.iter().filter(|one| holds(one)).count() as f64 / all.len() as f64
}

fn blames_an_innocent(one: &Simulated) -> bool {
    one.found.culprits.iter().any(|step| !one.world.culprits.contains(step))
}

fn median(mut numbers: Vec<usize>) -> usize {
    numbers.sort_unstable();
    numbers[numbers.len() / 2]
}

#[track_caller]
fn check(name: &str, all: &[Simulated], kind: CauseKind, least_share: f64) {
    let is_right = |one: &Simulated| {
        let has_all = one.found.culprits.len() == one.world.culprits.len();
        one.found.kind == kind && has_all && !blames_an_innocent(one)
    };
    let (right, innocent) = (share(all, is_right), share(all, blames_an_innocent));
    let runs = median(all.iter().map(|one| one.experiments.len()).collect());
    println!(
        "{name}: {} suites, {right:.3} right, {innocent:.4} blame an innocent, median {runs} runs",
        all.len()
    );
    assert!(right >= least_share && innocent < 0.005, "{name}: {right} right, {innocent} innocent");
}

fn polluted(world: World, others: &[usize]) -> World {
    World { culprits: vec![Run(others[0])], ..world }
}

#[test]
fn a_polluter_is_found_among_cleaners_and_beside_a_second_one() {
    check(
        "one polluter",
        &simulate(500, |world, others, _| polluted(world, others)),
        Polluted,
        1.0,
    );
    let cleaned = |world, others: &[usize], _: &mut Rng| World {
        cleaners: others[1..4].to_vec(),
        ..polluted(world, others)
    };
    check("three cleaners", &simulate(500, cleaned), Polluted, 1.0);
    let two = |world, others: &[usize], _: &mut Rng| World {
        culprits: vec![Run(others[0]), Run(others[1])],
        cleaners: vec![others[2]],
        ..world
    };
    check("two polluters and a cleaner", &simulate(500, two), Polluted, 0.99);
}

#[test]
fn a_polluter_is_found_through_noise() {
    let sometimes = |world, others: &[usize], random: &mut Rng| World {
        with: 0.3 + 0.6 * random.f64(),
        ..polluted(world, others)
    };
    check(
        "a polluter that works 30% to 90% of the time",
        &simulate(500, sometimes),
        Polluted,
        0.97,
    );
    let beside_chance = |world, others: &[usize], _: &mut Rng| World {
        without: 0.05,
        recorded_runs: 1,
        ..polluted(world, others)
    };
    check(
        "a polluter of a test that fails 5% of the time anyway",
        &simulate(500, beside_chance),
        Polluted,
        0.95,
    );
}

#[test]
fn a_file_that_pollutes_when_it_is_loaded_is_blamed_and_none_of_its_tests() {
    let import = |world: World, others: &[usize], _: &mut Rng| {
        let mut files = others.iter().map(|test| test / TESTS_IN_A_FILE);
        let file = files.find(|&file| file != world.target / TESTS_IN_A_FILE).unwrap();
        World { culprits: vec![Load(file)], ..world }
    };
    check("an import", &simulate(300, import), Polluted, 1.0);
}

#[test]
fn a_runner_that_has_only_seeds_or_one_order_is_served_too() {
    let seeded = |world, others: &[usize], _: &mut Rng| World {
        order: OrderChoice::BySeed,
        ..polluted(world, others)
    };
    check("orders by seed", &simulate(300, seeded), Polluted, 1.0);
    let fixed = |world: World, _: &[usize], _: &mut Rng| World {
        order: OrderChoice::Fixed,
        culprits: vec![Run(world.size / 3)],
        cleaners: vec![world.size / 2],
        target: world.size - 2,
        ..world
    };
    check("one order, with a cleaner", &simulate(100, fixed), Polluted, 1.0);
}

#[test]
fn each_other_kind_of_cause_is_named() {
    let needs = |world, others: &[usize], _: &mut Rng| World {
        with: 0.0,
        without: 1.0,
        cleaners: vec![others[1]],
        ..polluted(world, others)
    };
    check("a test that it needs", &simulate(300, needs), NeedsOtherTest, 1.0);
    let under = |condition: fn(&Experiment) -> bool, with, without| {
        simulate(100, move |world, _, _| World {
            condition: Some(condition),
            with,
            without,
            ..world
        })
    };
    check(
        "a second run",
        &under(|it| it.steps.len() == 2 && it.steps[0] == it.steps[1], 1.0, 0.0),
        NotRepeatable,
        1.0,
    );
    check(
        "a zone",
        &under(|it| it.conditions.time_zone.as_deref() == Some("Europe/London"), 1.0, 0.0),
        TimeZone,
        1.0,
    );
    check(
        "all zones but UTC",
        &under(|it| it.conditions.time_zone.as_deref() == Some("UTC"), 0.0, 1.0),
        TimeZone,
        1.0,
    );
    check(
        "one hash seed in 12",
        &under(|it| it.conditions.hash_seed.is_some_and(|seed| seed % 12 == 0), 1.0, 0.0),
        HashSeed,
        1.0,
    );
    check("load", &under(|it| it.conditions.is_busy, 0.6, 0.02), Timing, 0.9);
    check("a broken test", &under(|_| false, 1.0, 1.0), AlwaysFails, 1.0);
    check("a healthy test", &under(|_| false, 0.0, 0.0), NotReproduced, 1.0);
}

fn at_random(world: World, _: &[usize], random: &mut Rng) -> World {
    // From 2% to 90%, evenly on a logarithmic scale.
    World { without: 0.02 * 45_f64.powf(random.f64()), recorded_runs: random.usize(0..4), ..world }
}

#[test]
fn a_test_that_fails_at_random_gets_no_culprit() {
    check("chance", &simulate(3000, at_random), Random, 0.97);
}

#[test]
fn an_unfixed_test_is_verified_less_than_five_times_in_a_hundred() {
    let noisy = |world, others: &[usize], random: &mut Rng| World {
        with: 0.2 + 0.8 * random.f64(),
        ..polluted(world, others)
    };
    for (name, all) in [("chance", simulate(1500, at_random)), ("a polluter", simulate(500, noisy))]
    {
        let is_verified = |one: &Simulated| {
            let random = &mut Rng::with_seed(
                one.experiments.len() as u64
                    ^ one.world.without.to_bits()
                    ^ one.world.with.to_bits(),
            );
            let Some(failing) = one.found.failing.as_ref().filter(|_| one.found.kind.is_named())
            else {
                return false;
            };
            verifying::repeats_of(one.found.kind, failing).iter().all(|(experiment, runs)| {
                (0..*runs).all(|_| {
                    one.world.observe(experiment, &[], random).result == TestResult::Passed
                })
            })
        };
        let verified = share(&all, is_verified);
        println!("{name}, not fixed: {} suites, {verified:.4} verified", all.len());
        assert!(verified < 0.05, "{name}: {verified}");
    }
}

#[test]
fn twenty_shuffled_runs_in_the_history_halve_the_experiments() {
    let cost = |recorded_runs| {
        let all =
            simulate(300, |world, others, _| World { recorded_runs, ..polluted(world, others) });
        let distinct = |one: &Simulated| {
            (0..one.experiments.len())
                .filter(|&at| !one.experiments[..at].contains(&one.experiments[at]))
                .count()
        };
        (
            median(all.iter().map(distinct).collect()),
            median(all.iter().map(|one| one.experiments.len()).collect()),
        )
    };
    let (one, twenty) = (cost(1), cost(20));
    println!("experiments and runs: {one:?} after one recorded run, {twenty:?} after twenty");
    assert!(2 * twenty.0 <= one.0);
}

fn victims(found: &Explanation) -> Vec<usize> {
    let last = found.victims.iter().map(|(failing, _)| failing.experiment.steps[1]);
    last.filter_map(|step| if let Run(test) = step { Some(test) } else { None }).collect()
}

#[test]
fn the_other_victims_of_a_polluter_are_found() {
    let leak = |world, others: &[usize], _: &mut Rng| World {
        victims: others[1..7].to_vec(),
        ..polluted(world, others)
    };
    for Simulated { world, found, .. } in simulate(100, leak) {
        assert!(victims(&found).iter().all(|test| world.victims.contains(test)));
    }
    let early = |world: World, _: &[usize], _: &mut Rng| World {
        target: 1,
        culprits: vec![Run(0)],
        victims: vec![3, 7, 8],
        ..world
    };
    for Simulated { found, .. } in simulate(20, early) {
        assert_eq!(victims(&found), [3, 7, 8]);
    }
}

#[test]
fn victims_in_the_same_file_share_the_runs_of_the_control() {
    let leak = |world, _: &[usize], _: &mut Rng| World {
        size: 200,
        target: 1,
        culprits: vec![Run(7)],
        victims: vec![2, 3],
        recorded_runs: 1,
        ..world
    };
    let all = simulate(100, leak);
    assert!(share(&all, |one| victims(&one.found).len() == 2) > 0.5);
    let only_for_victims = |one: &Simulated| {
        one.experiments.iter().filter(|it| it.steps.last() != Some(&Run(1))).count()
    };
    assert_eq!(median(all.iter().map(only_for_victims).collect()), 3);
}

#[test]
fn a_test_that_needs_a_victim_to_pass_is_no_victim_itself() {
    for (needed, recorded_runs) in [(1, 0), (1, 1), (2, 0), (2, 1)] {
        let chain = |world, _: &[usize], _: &mut Rng| World {
            target: 1,
            culprits: vec![Run(0)],
            victims: vec![2],
            dependent: Some((3, needed)),
            recorded_runs,
            ..world
        };
        let all = simulate(50, chain);
        assert!(all.iter().all(|one| !victims(&one.found).contains(&3)), "{needed}");
        assert!(all.iter().any(|one| victims(&one.found) == [2]), "{needed}");
    }
}

#[test]
fn step_by_step_it_asks_for_the_same_experiments_and_always_has_a_conclusion() {
    let random = &mut Rng::with_seed(1);
    let (world, others) = World::new(random);
    let world = polluted(world, &others);
    let (suite, mut results, mut kinds) = (world.suite(random), Vec::new(), Vec::new());
    let found = loop {
        let NextStep { experiment, bystanders, conclusion } = next_step(&suite, &results);
        kinds.push(conclusion.kind);
        let Some(experiment) = experiment else { break conclusion };
        results.push(world.observe(&experiment, &bystanders, random));
    };
    assert_eq!(
        found,
        planner::conclude(&suite, &mut |it, after| Some(world.observe(it, after, random)))
    );
    kinds.dedup();
    assert_eq!(kinds, [NotReproduced, Undetermined, Polluted]);
}

#[test]
fn an_outcome_that_changes_for_good_blames_no_other_test() {
    let conclusion = |passes: usize| {
        let (world, _) = World::new(&mut Rng::with_seed(1));
        let mut runs = 0;
        planner::conclude(&world.suite(&mut Rng::with_seed(1)), &mut |_, _| {
            runs += 1;
            let result = if runs > passes { TestResult::Failed } else { TestResult::Passed };
            Some(Observation { result, failed: Vec::new() })
        })
    };
    assert_eq!((conclusion(1).kind, conclusion(1).is_lasting), (NotRepeatable, true));
    for passes in 2..30 {
        assert_eq!(
            (conclusion(passes).kind, conclusion(passes).is_lasting),
            (Undetermined, true),
            "{passes}"
        );
    }
}
