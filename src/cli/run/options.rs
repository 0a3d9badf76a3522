//! The flags of `run`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, value_parser};
use jiff::SignedDuration;

use super::starting::CommandFlags;
use crate::cli::Error;
use crate::cli::gate::{GateFormat, GateRules};
use crate::cli::record::RunLabels;
use crate::cli::workspace::WorkspaceOptions;
use crate::history::StartedCommand;
use crate::model::safe;
use crate::runners::TestCommand;

pub const NOTES: &str = "\
The runner keeps the terminal, and flakesight's summary follows on stderr.

Exit codes: 0 every test passed in the end or is quarantined, 1 one failed, 2 cannot tell.";

/// How often `--until-failure` runs the command if `--repeat` does not say.
const UNTIL_FAILURE_REPEATS: u32 = 100;

const EXPERIMENT: &str = "Reproducing a failure";
const NOT_IN_AN_EXPERIMENT: [&str; 8] =
    ["retries", "repeat", "until_failure", "shuffle", "repeat_new", "junit", "json", "markdown"];

#[derive(Args)]
pub struct RunOptions {
    /// The command that runs your tests
    #[arg(required_unless_present = "test", trailing_var_arg = true, value_name = "COMMAND")]
    pub command: Vec<String>,
    /// Run only this test, named as for `show`. Without COMMAND, the one with which it last failed here, or else ran, is used
    #[arg(long, conflicts_with_all = ["retries", "repeat_new", "only"])]
    pub test: Option<String>,
    /// Run the failed tests again, in a new process, up to N times
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub retries: u32,
    /// Run the command N times
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1_000_000))]
    repeat: Option<u32>,
    /// Stop repeating at the first run that fails; without --repeat, after 100 at most
    #[arg(long)]
    pub until_failure: bool,
    /// Run the tests in a random order, which is a new one for each repeat
    #[arg(long)]
    shuffle: bool,
    /// Shuffle as the run did that printed this seed
    #[arg(long, value_parser = value_parser!(u32).range(..i64::from(StartedCommand::SEEDS)))]
    pub seed: Option<u32>,
    /// Also run new and changed tests N more times, and fail if one fails
    #[arg(long, value_name = "N", value_parser = value_parser!(u32).range(1..=1_000_000))]
    pub repeat_new: Option<u32>,
    /// What tests are new against [default: the merge base with the default branch]
    #[arg(long, value_name = "REV", requires = "repeat_new")]
    pub base: Option<String>,
    /// End a run that takes longer than this, such as 90s or 10m, and name its running tests
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    pub timeout: Option<Duration>,
    #[command(flatten)]
    pub command_flags: CommandFlags,
    /// Write one JUnit report of all runs and retries
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    /// Write the decision as the gate's JSON
    #[arg(long, value_name = "FILE")]
    pub json: Option<PathBuf>,
    /// Write the summary for a pull request as Markdown
    #[arg(long, value_name = "FILE")]
    pub markdown: Option<PathBuf>,
    /// How to print the decision
    #[arg(long, value_enum, default_value = "text")]
    pub format: GateFormat,
    /// Run only this test; repeat the flag for several, in their order. The run is not stored
    #[arg(long, value_name = "TEST", help_heading = EXPERIMENT, conflicts_with_all = NOT_IN_AN_EXPERIMENT)]
    pub only: Vec<String>,
    /// Also load this test file, without running its tests
    #[arg(long, value_name = "FILE", help_heading = EXPERIMENT, requires = "only")]
    pub load: Vec<String>,
    /// Keep the processor busy meanwhile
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

    /// Refuses a flag that this command's runner cannot serve.
    pub fn check_against(&self, command: &TestCommand) -> Result<(), Error> {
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
                let command = safe::quoted(&self.command.join(" "));
                format!("{flag} needs a known runner, and none was recognised in {command}; start the runner directly, or name it with --runner")
            }),
        };
        refusal.map_or(Ok(()), |message| Err(Error(message)))
    }
}

/// A bare number is seconds.
pub fn duration(text: &str) -> Result<Duration, &'static str> {
    let parsed = text.parse::<SignedDuration>().or_else(|_| format!("{text}s").parse());
    let positive = parsed.ok().filter(SignedDuration::is_positive);
    positive
        .map(SignedDuration::unsigned_abs)
        .ok_or("write a length of time, such as 90s, 10m or 1h30m")
}
