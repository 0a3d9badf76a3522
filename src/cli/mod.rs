//! The command line. It translates, and judges nothing.

mod analyze;
mod check;
mod choose;
mod ci;
mod demo;
mod destination;
mod doctor;
mod examples;
mod experiments;
mod gate;
mod github;
mod history;
mod identity;
mod list;
mod list_table;
mod output;
mod paths;
mod record;
mod register;
mod run;
mod show;
mod stored_command;
mod sync;
mod test_json;
mod workspace;

use std::process::ExitCode;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use clap_complete::Shell;

use crate::model::safe;
use crate::register::Conclusion;
use output::Output;
use workspace::WorkspaceOptions;

const EXIT_CODES: &str = "Exit codes: 0 fine, 1 a finding, 2 could not tell or bad usage.";

/// Finds flaky tests, shows their evidence, and keeps them from failing CI
#[derive(Parser)]
#[command(name = "flakesight", version, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run your tests, with retries or repeats, and remember what they did
    #[command(after_help = run::NOTES)]
    Run(Box<run::RunOptions>),
    /// Find out why a test fails, by running it under changed conditions
    #[command(after_help = experiments::INVESTIGATE_NOTES)]
    Investigate(experiments::ExperimentOptions),
    /// Show that a test is fixed, by repeating what made it fail
    #[command(after_help = experiments::VERIFY_NOTES)]
    Verify(experiments::ExperimentOptions),
    /// Print the diagnostics that the editor would show
    Check(check::CheckOptions),
    /// List tests, the most troublesome first
    Tests(list::ListOptions),
    /// Print the evidence for one test
    Show(show::ShowOptions),
    /// Say what was found and what was not, and what to change
    Doctor(doctor::DoctorOptions),
    /// Validate, edit or export the quarantine register
    #[command(subcommand)]
    Register(register::RegisterCommand),
    /// Decide a CI job from its reports and the register
    #[command(after_help = gate::NOTES)]
    Gate(gate::GateOptions),
    /// Take the team's runs from the git remote, and give those of CI
    #[command(after_help = sync::NOTES)]
    Sync(sync::SyncOptions),
    /// Add reports to the history, with the commit and variant that they ran
    Record(record::RecordOptions),
    /// Export, import or forget runs
    #[command(subcommand)]
    History(history::HistoryCommand),
    /// Audit or correct which keys are one test
    #[command(subcommand)]
    Identity(identity::IdentityCommand),
    /// Write an evidence packet from two or more reports
    Analyze(analyze::AnalyzeOptions),
    /// Write a sample packet, and a small workspace to open in an editor
    Demo(destination::Destination),
    /// Run the language server on standard input and output
    Lsp(LspOptions),
    /// Print a script that completes commands and flags in a shell
    Completions { shell: Shell },
}

#[derive(Args)]
struct LspOptions {
    #[command(flatten)]
    workspace: WorkspaceOptions,
    /// Accepted because some editors pass it
    #[arg(long)]
    stdio: bool,
}

/// Why a command could not do its job: the file, the place, the cause and what to do.
struct Error(String);

impl Error {
    /// One line for each of `errors`.
    fn of_all(errors: &[String]) -> Self {
        Self(errors.iter().map(|error| safe::line(error)).collect::<Vec<_>>().join("\n"))
    }
}

/// Runs the command that the process's arguments name.
///
/// The exit code is 0 if all is fine, 1 for a finding, and 2 for bad usage or "could not tell".
pub fn run() -> ExitCode {
    let arguments = examples::add_to(Cli::command()).get_matches();
    let cli = Cli::from_arg_matches(&arguments).unwrap_or_else(|error| error.exit());
    let result = match cli.command {
        Command::Run(options) => run::run(&options),
        Command::Investigate(options) => experiments::investigate(&options),
        Command::Verify(options) => experiments::verify(&options),
        Command::Check(options) => check::run(&options),
        Command::Tests(options) => list::run(&options),
        Command::Show(options) => show::run(&options),
        Command::Doctor(options) => doctor::run(&options),
        Command::Register(command) => register::run(&command),
        Command::Gate(options) => gate::run(&options),
        Command::Sync(options) => sync::run(&options),
        Command::Record(options) => record::run(&options),
        Command::History(command) => history::run(&command),
        Command::Identity(command) => identity::run(&command),
        Command::Analyze(options) => analyze::run(&options),
        Command::Demo(destination) => demo::run(&destination),
        Command::Lsp(LspOptions { workspace, .. }) => serve(&workspace),
        Command::Completions { shell } => Ok(completions(shell)),
    };
    match result.and_then(Output::print) {
        Ok(Conclusion::Pass) => ExitCode::SUCCESS,
        Ok(Conclusion::Fail) => ExitCode::from(1),
        Ok(Conclusion::Incomplete) => ExitCode::from(2),
        Err(Error(message)) => {
            output::tell("error", &message);
            ExitCode::from(2)
        }
    }
}

fn completions(shell: Shell) -> Output {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "flakesight", &mut script);
    Output::plain(String::from_utf8_lossy(&script).into_owned())
}

fn serve(options: &WorkspaceOptions) -> Result<Output, Error> {
    let root = options.root()?;
    let user_settings = options.user_settings(&root);
    let given_root = options.root.is_some().then(|| root.path().to_owned());
    let was_orderly = crate::lsp::serve(given_root, user_settings)
        .map_err(|error| Error(format!("the server cannot start: {error}")))?;
    Ok(Output::text(String::new()).with_finding(!was_orderly))
}
