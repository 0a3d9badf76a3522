//! Finds leads to the cause of a flaky test in its history. Nothing is run for them.
//!
//! `record` turns a test's runs into a [`TestRecord`], and each other file looks for one kind of clue in
//! that. Most of them ask the same question, which `comparison` answers: of many conditions, is there one
//! under which the test fails too often for chance?

mod comparison;
mod onset;
mod order;
mod record;
mod surroundings;
mod time_limit;

#[cfg(test)]
mod simulation;

use fixedbitset::FixedBitSet;
use jiff::Timestamp;

pub use record::ClueSources;

use crate::evidence::Rate;
use crate::history::TestId;

/// The highest chance that one search may find a clue in a test that fails purely at random. There
/// are seven searches.
const MOST_CHANCE: f64 = 0.002;

const LEAST_FAILURES: usize = 3;

#[derive(Clone, Debug)]
pub struct Clue {
    pub kind: ClueKind,
    /// The test's failures under the condition that the clue names, and in the other runs.
    pub with: Rate,
    pub without: Rate,
    /// The chance of finding so good a fit among all the candidates, if the test failed at random.
    chance: f64,
}

#[derive(Clone, Debug)]
pub enum ClueKind {
    Order {
        /// The tests that fit best. They all ran before it in exactly the same runs, so the history
        /// cannot tell them apart.
        suspects: Vec<TestId>,
        /// The tests that fit almost as well, the best first.
        others: Vec<TestId>,
        /// Whether it is about the runs that a stronger such clue leaves unexplained.
        is_about_the_rest: bool,
    },
    Onset(Onset),
    TimeLimit(TimeLimit),
    /// The tests that fail in the same runs. The clue's rates are for the first of them.
    Together(Vec<TestId>),
    Variant(String),
    Host(String),
    TimeOfDay {
        /// The first and the last hour, in UTC. The span may cross midnight.
        hours: [usize; 2],
        by_hour: Vec<Rate>,
    },
}

#[derive(Clone, Debug)]
pub struct Onset {
    /// The first and the last commit at which it may have begun.
    pub commits: [String; 2],
    /// The commit that was run before those.
    pub steady_at: String,
    pub likeliest: String,
    /// Some stretches of commits, each with the time of its first run. One begins at the likeliest commit.
    pub stretches: Vec<(Timestamp, Rate)>,
}

/// All in milliseconds.
#[derive(Clone, Debug)]
pub struct TimeLimit {
    pub limit: u32,
    pub slowest_pass: u32,
    /// A histogram of the attempts by duration. Each bin runs from its duration up to the next
    /// bin's.
    pub bins: Vec<(u32, Rate)>,
}

/// All that the clues are drawn from.
#[derive(Default)]
struct TestRecord<'a> {
    /// Oldest first.
    samples: Vec<RunSample<'a>>,
    /// Each test that has run before it, and in which samples.
    predecessors: Vec<(TestId, SampleSet)>,
    /// Each test that has failed in the same run, and in which samples.
    companions: Vec<(TestId, SampleSet)>,
    /// How many tests have ever failed, any of which might have been a companion.
    failing_tests: usize,
    /// The milliseconds of its latest attempts.
    passes: Vec<u32>,
    failures: Vec<u32>,
}

/// One run of the test.
#[derive(Clone, Default)]
struct RunSample<'a> {
    has_failed: bool,
    time: Timestamp,
    /// Revisions are numbered in the order in which they were first run.
    revision: usize,
    trunk_commit: Option<&'a str>,
    variant: Option<&'a str>,
    host: Option<&'a str>,
    is_local: bool,
    /// How many tests ran before it.
    position: usize,
}

/// Some samples, by their indexes.
type SampleSet = FixedBitSet;

impl TestRecord<'_> {
    /// All the clues, the strongest first. `together` always comes last, since any other clue may
    /// be the reason for it.
    fn clues(&self) -> Vec<Clue> {
        let variant = surroundings::variant(self);
        let mut clues = order::clues(self);
        clues.extend(onset::clue(self, variant.as_ref()));
        clues.extend(time_limit::clue(self));
        clues.extend(
            [variant, surroundings::host(self), surroundings::time_of_day(self)]
                .into_iter()
                .flatten(),
        );
        clues.sort_by(|a, b| a.chance.total_cmp(&b.chance));
        clues.extend(surroundings::together(self));
        clues
    }

    fn samples_where(&self, holds: impl Fn(&RunSample) -> bool) -> SampleSet {
        let mut set = SampleSet::with_capacity(self.samples.len());
        set.extend((0..self.samples.len()).filter(|&at| holds(&self.samples[at])));
        set
    }
}

impl ClueKind {
    /// The kind's name in JSON output.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Order { .. } => "order",
            Self::Onset(_) => "onset",
            Self::TimeLimit(_) => "time-limit",
            Self::Together(_) => "together",
            Self::Variant(_) | Self::Host(_) => "variant",
            Self::TimeOfDay { .. } => "time-of-day",
        }
    }

    /// The other tests that it names, the likeliest first.
    pub fn tests(&self) -> Vec<TestId> {
        match self {
            Self::Order { suspects, others, .. } => [&suspects[..], others].concat(),
            Self::Together(tests) => tests.clone(),
            _ => Vec::new(),
        }
    }
}
