//! The flags of `run`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};
use jiff::SignedDuration;

use crate::cli::Error;
use crate::cli::gate::{GateFormat, GateRules};
use crate::cli::record::RunLabels;
use crate::cli::test_command::CommandFlags;
use crate::cli::workspace::WorkspaceOptions;
use crate::history::StartedCommand;
use crate::model::safe;
use crate::runners::TestCommand;

pub const EXIT_CODES: &str = "\
Exit codes: 0 if every test passed in the end or is quarantined, 1 if a test failed and is not quarantined, and 2 if something other than a test went wrong, such as a build error, a crash or a timeout.";

/// How often `--until-failure` runs the command if `--repeat` does not say.
const UNTIL_FAILURE_REPEATS: u32 = 100;

const EXPERIMENT: &str = "Reproducing a failure";
const NOT_IN_AN_EXPERIMENT: [&str; 8] =
    ["retries", "repeat", "until_failure", "shuffle", "repeat_new", "junit", "json", "markdown"];

#[derive(Args)]
pub struct RunOptions {
    /// Your usual test command. It can be left out with --test
    #[arg(required_unless_present = "test", trailing_var_arg = true, value_name = "COMMAND")]
    pub command: Vec<String>,
    /// Run only this test, named by its id, its name, a part of either, or its FILE:LINE. COMMAND
    /// defaults to the one with which it last failed in this checkout. If it never failed, it is the
    /// one with which it last ran
    #[arg(long, conflicts_with_all = ["retries", "repeat_new", "only"])]
    pub test: Option<String>,
    /// Run the failed tests again, in a new process, up to N times. A test that then passes is
    /// flaky, and does not fail the job
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub retries: u32,
    /// Run the command N times, to find the tests that fail only sometimes [default: 1]
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1_000_000))]
    repeat: Option<u32>,
    /// Repeat the command until a run fails, at most 100 times unless --repeat gives another limit
    #[arg(long)]
    pub until_failure: bool,
    /// Run the tests in a random order, with a new order for each repeat. Each run prints its seed
    #[arg(long)]
    shuffle: bool,
    /// Shuffle with this seed, to get the order of an earlier run again
    #[arg(long, value_parser = value_parser!(u32).range(..i64::from(StartedCommand::SEEDS)))]
    pub seed: Option<u32>,
    /// After the usual run, run the new and changed tests N more times, and fail if one of them
    /// fails even once
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1_000_000))]
    pub repeat_new: Option<u32>,
    /// The git revision with which --repeat-new compares the tests [default: the merge base with
    /// the default branch]
    #[arg(long, value_name = "REV", requires = "repeat_new")]
    pub base: Option<String>,
    /// Stop a run or a retry that takes longer than this, such as 90s or 10m, and name the tests
    /// that were running [default: no limit]
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    pub timeout: Option<Duration>,
    #[command(flatten)]
    pub command_flags: CommandFlags,
    /// Write one JUnit XML report with all runs and retries to this file
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Write the decision to this file, as the JSON that `gate --format json` prints
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Write a Markdown summary for a pull request to this file
    #[arg(long, value_name = "FILE")]
    pub markdown: Option<PathBuf>,
    /// How to print the decision, which goes to stderr
    #[arg(long, value_enum, default_value = "text")]
    pub format: GateFormat,
    /// Run only this test, and do not store the run. Repeat the flag to run several tests in the
    /// given order
    #[arg(long, value_name = "TEST", help_heading = EXPERIMENT, conflicts_with_all = NOT_IN_AN_EXPERIMENT)]
    pub only: Vec<String>,
    /// With --only, also load this test file, without running its tests. May be repeated
    #[arg(long, value_name = "FILE", help_heading = EXPERIMENT, requires = "only")]
    pub load: Vec<String>,
    /// With --only, keep the processor busy while the tests run
    #[arg(long, help_heading = EXPERIMENT, requires = "only")]
    pub busy: bool,
    #[command(flatten, next_help_heading = "Deciding the job")]
    pub rules: GateRules,
    #[command(flatten, next_help_heading = "In CI")]
    pub labels: RunLabels,
    #[command(flatten)]
    pub workspace: WorkspaceOptions,
}

impl RunOptions {
    pub fn repeats(&self) -> u32 {
        self.repeat.unwrap_or(if self.until_failure { UNTIL_FAILURE_REPEATS } else { 1 })
    }

    pub fn first_seed(&self) -> Option<u32> {
        // A short number is easy to type again.
        let random = || jiff::Timestamp::now().subsec_microsecond().unsigned_abs() + 1;
        self.seed.or(self.shuffle.then(random))
    }

    /// Returns an error if a flag was given that the command's runner does not support.
    pub fn check_against(&self, command: &TestCommand, words: &[String]) -> Result<(), Error> {
        let shuffle = [("--shuffle", self.shuffle), ("--seed", self.seed.is_some())];
        let selecting =
            [("--retries", self.retries > 0), ("--repeat-new", self.repeat_new.is_some())];
        let first_given =
            |flags: &[(&'static str, bool)]| flags.iter().find(|it| it.1).map(|it| it.0);
        let refusal = match command.launcher {
            Some(launcher) => first_given(&shuffle).filter(|_| !launcher.can_shuffle()).map(|flag| {
                format!("{flag} cannot be used with {}, whose tests flakesight cannot shuffle", launcher.name())
            }),
            None => first_given(&[selecting, shuffle].concat()).map(|flag| {
                let command = safe::quoted(&words.join(" "));
                format!("{flag} needs a known runner, and none was recognised in {command}; start the runner directly, or name it with --runner")
            }),
        };
        refusal.map_or(Ok(()), |message| Err(Error(message)))
    }
}

/// Parses a length of time such as `90s` or `10m`. A bare number means seconds.
pub fn parse_duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = text.parse::<SignedDuration>().or_else(|_| format!("{text}s").parse());
    let positive = parsed.ok().filter(SignedDuration::is_positive);
    positive
        .map(SignedDuration::unsigned_abs)
        .ok_or("write a length of time, such as 90s, 10m or 1h30m")
}
