//! The command line. It parses arguments and prints results. Every decision about a test is made in
//! the modules that it calls.

mod analyze;
mod check;
mod choose;
mod ci;
mod demo;
mod doctor;
mod examples;
mod experiments;
mod gate;
mod github;
mod history;
mod identity;
mod list;
mod list_table;
mod loaded;
mod output;
mod packet_options;
mod paths;
mod record;
#[cfg(test)]
mod reference;
mod register;
mod run;
mod show;
mod sync;
mod test_command;
mod test_json;
mod workspace;

use std::process::ExitCode;

use clap::{Args, CommandFactory, FromArgMatches, Parser, Subcommand};
use clap_complete::Shell;

use crate::model::safe;
use crate::register::Conclusion;
use output::Output;
use workspace::WorkspaceOptions;

const EXIT_CODES: &str = "\
Exit codes: 0 on success, 1 if a problem was found, such as a failed test, and 2 if the command was used wrongly or could not reach a result.";

/// Finds flaky tests, shows their evidence, and keeps them from failing CI
#[derive(Parser)]
#[command(name = "flakesight", version, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run your tests, with retries or repeats, and store the results
    ///
    /// Put `flakesight run --` before your usual test command. The runner's output appears as
    /// usual, and flakesight's summary follows on stderr. Each run is added to the history, and a
    /// failure of a quarantined test does not fail the command.
    #[command(after_help = run::EXIT_CODES)]
    Run(Box<run::RunOptions>),
    /// Find out why a test fails, by running it under changed conditions
    ///
    /// It runs the test alone, after other tests, in other time zones, with a busy processor and so
    /// on, and stores the cause that it finds. It works with pytest, Jest, Vitest, Mocha, go test,
    /// cargo test, nextest and RSpec.
    ///
    /// The experiments run in your checkout, so do not edit it meanwhile. Files that the tests
    /// create are moved to .flakesight/left-by-tests.
    #[command(after_help = experiments::INVESTIGATE_EXIT_CODES)]
    Investigate(experiments::ExperimentOptions),
    /// Show that a test is fixed, by repeating what made it fail
    ///
    /// It repeats the experiment with which `investigate` made the test fail, until there are
    /// enough passes to call it fixed with 95% confidence. If no cause is known, it repeats the
    /// whole test command instead.
    #[command(after_help = experiments::VERIFY_EXIT_CODES)]
    #[command(mut_arg("command", |it| it.help(experiments::VERIFY_COMMAND_HELP)))]
    Verify(experiments::ExperimentOptions),
    /// Print the diagnostics that the editor would show
    ///
    /// They cover flaky and broken tests, the quarantine register, the settings, and reports that
    /// cannot be read.
    #[command(after_help = check::EXIT_CODES)]
    Check(check::CheckOptions),
    /// List the tests in the history, the most troublesome first
    Tests(list::ListOptions),
    /// Print a test's verdict, runs, clues and last failure
    #[command(after_help = show::EXIT_CODES)]
    Show(show::ShowOptions),
    /// Check the set-up, and say what to change
    ///
    /// It lists the settings, register, runners, reports and history that were found, and the tests
    /// whose source was not. For each runner it prints the `flakesight run` command that suits the
    /// project. It exits 0 whatever it finds.
    Doctor(doctor::DoctorOptions),
    /// Validate, edit or export the quarantine register
    ///
    /// The register is a file in your repository, quarantine.json by default. It lists the tests
    /// whose failures do not fail CI, each with an owner and an expiry date.
    #[command(subcommand)]
    Register(register::RegisterCommand),
    /// Pass or fail a CI job, from its test reports and the quarantine register
    ///
    /// The job passes only if every failed test is quarantined. Use this if your tests do not run
    /// under `flakesight run`, which makes the same decision by itself. It stores nothing.
    ///
    /// Delete the previous report before you run the tests. Otherwise a build error leaves it in
    /// place, and it is taken for this job's.
    #[command(after_help = gate::EXIT_CODES)]
    Gate(gate::GateOptions),
    /// Share the history with your team through the git remote
    ///
    /// It pulls the team's runs, and pushes the runs that were stored with a commit, as they are in
    /// CI. So on a laptop it normally only pulls. The history is kept in the ref
    /// refs/flakesight/history. No branch, tag or file of yours is changed.
    #[command(after_help = sync::EXIT_CODES)]
    Sync(sync::SyncOptions),
    /// Add test reports to the history, with their commit, branch and variant
    ///
    /// Use this in CI if your tests do not run under `flakesight run`. A report does not say which
    /// commit was tested, and only a failure and a pass on the same code prove that a test is
    /// flaky. Recording a report twice changes nothing.
    #[command(after_help = record::EXIT_CODES)]
    Record(record::RecordOptions),
    /// Export, import or forget the runs in the history
    #[command(subcommand)]
    History(history::HistoryCommand),
    /// Review or correct how renamed and moved tests are matched to their history
    #[command(subcommand)]
    Identity(identity::IdentityCommand),
    /// Compare two or more reports, and write the evidence as Markdown and JSON
    ///
    /// The result is an evidence packet, flakepacket.md and flakepacket.json, to attach to a pull
    /// request. Only the given reports are used, and not the history or the register.
    #[command(after_help = analyze::EXIT_CODES)]
    Analyze(analyze::AnalyzeOptions),
    /// Write a sample evidence packet, and a small project to open in an editor
    ///
    /// Both are made from built-in reports. The project is written to demo-workspace, inside the
    /// output folder.
    Demo(packet_options::PacketOptions),
    /// Run the language server on standard input and output
    ///
    /// Your editor starts this, so you seldom need to type it. The editor's own settings override the
    /// flags.
    Lsp(LspOptions),
    /// Print a script that completes commands and flags in a shell
    ///
    /// For bash, add `source <(flakesight completions bash)` to ~/.bashrc.
    Completions {
        /// The shell to print the script for
        shell: Shell,
    },
}

#[derive(Args)]
struct LspOptions {
    #[command(flatten)]
    workspace: WorkspaceOptions,
    /// Has no effect. It is accepted because some editors pass it
    #[arg(long)]
    stdio: bool,
}

/// Why a command could not do its job. The message names the file and the place, the cause, and
/// what to do about it.
struct Error(String);

impl Error {
    /// Joins several errors into one, with a line for each.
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
        Command::Demo(packet) => demo::run(&packet),
        Command::Lsp(LspOptions { workspace, .. }) => serve(&workspace),
        Command::Completions { shell } => Ok(completions(shell)),
    };
    match result.and_then(Output::print) {
        Ok(Conclusion::Pass) => ExitCode::SUCCESS,
        Ok(Conclusion::Fail) => ExitCode::from(1),
        Ok(Conclusion::Incomplete) => ExitCode::from(2),
        Err(Error(message)) => {
            output::print_status("error", &message);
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
