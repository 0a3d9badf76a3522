//! The examples at the end of each command's help.

use clap::Command;

/// The examples of each command, as pairs of arguments and a caption. The empty name stands for
/// `flakesight` itself. The tests run every example.
#[rustfmt::skip]
const EXAMPLES: &[(&str, &[(&str, &str)])] = &[
    ("", &[
        ("run --repeat 20 -- pytest", "Find the flaky tests"),
        ("run --retries 2 -- npm test", "In CI: retry, and fail unless each failure is quarantined"),
        ("investigate test_total -- pytest", "Find out why one fails"),
        ("verify test_total -- pytest", "Show that your fix works"),
        ("sync", "Pull the team's runs from the git remote"),
        ("check", "Print what the editor would show in this project"),
        ("tests --verdict flaky", "List the flaky tests, the worst first"),
        ("show test_total", "Print the evidence for one test"),
        ("doctor", "Check the set-up, and get the command for your project"),
        ("register add test_total", "Quarantine a test for 14 days"),
    ]),
    ("run", &[
        ("run -- pytest -k cart", "Run your usual command, and store every attempt"),
        ("run --repeat 20 --shuffle -- go test ./...", "Find the flaky tests"),
        ("run --repeat 20 --test test_total -- pytest", "See how often one test fails by itself"),
        ("run --retries 2 --repeat-new 20 -- npm test", "In CI: retry failed tests, and fail if a new test is flaky"),
    ]),
    ("investigate", &[
        ("investigate test_total -- pytest", "Find out why a test fails under this command"),
        ("investigate tests/test_cart.py::test_total --budget 2m -- pytest", "Name the test by pytest's id, and stop after two minutes"),
    ]),
    ("verify", &[("verify test_total -- pytest", "Check a fix. Without a command, it uses the one that `investigate` used")]),
    ("check", &[
        ("check --fail-on warning", "Exit 1 for a flaky test too"),
        ("check --format github", "Annotate a pull request"),
    ]),
    ("tests", &[
        ("tests cart --verdict flaky,broken", "List the flaky and broken tests with \"cart\" in their id or file"),
        ("tests --sort cost --branch main --since 4w", "See what flaky tests have cost on main in the last four weeks"),
        ("tests --format html > triage.html", "Write a web page for your team's triage"),
    ]),
    ("show", &[
        ("show test_total", "Name the test by its name, its id or a part of either"),
        ("show tests/test_cart.py:1", "Name it by the line on which it is defined"),
    ]),
    ("doctor", &[("doctor", "Check the set-up, and get the command that finds your flaky tests")]),
    ("register validate", &[
        ("register validate --format text", "Check the register, and quote the lines that are wrong"),
        ("register validate --input snapshot.json", "Check another file in the workspace"),
    ]),
    ("register add", &[
        ("register add test_total --owner @payments", "Quarantine a test for 14 days"),
        ("register add test_total --known-failures --days 7", "Excuse only its known failures, for a week"),
        ("register add test_sum tests/test_cart.py::test_total", "Add several tests. If one is refused, none is added"),
    ]),
    ("register suggest", &[
        ("register suggest", "List the entries to add and remove, and those that expire soon"),
        ("register suggest --write --owner @qa", "Make those changes, as for a weekly pull request"),
    ]),
    ("register renew", &[("register renew test_total --days 7", "Extend the entry until a week from today")]),
    ("register remove", &[
        ("register remove test_total", "Remove one entry"),
        ("register remove --recovered", "Remove all entries whose tests have recovered"),
    ]),
    ("register export", &[("register export --output snapshot.json", "Write a snapshot with today's date")]),
    ("register schema", &[("register schema > quarantine.schema.json", "Save the schema for your editor's JSON validation")]),
    ("gate", &[
        ("gate junit.xml --runner-exit $?", "Decide the job, right after the test runner has exited"),
        ("gate 'reports/*.xml' --expect-reports 2", "Exit 2 if a shard is missing"),
    ]),
    ("sync", &[
        ("sync", "Pull the runs from CI. In a CI job, also push that job's runs"),
        ("sync --local", "Also push your own runs, and the causes that you have found"),
    ]),
    ("record", &[
        ("record junit.xml", "In CI, where the commit comes from the service's variables"),
        ("record junit.xml --commit a1b2c3d --variant linux", "Elsewhere, give the commit yourself"),
    ]),
    ("history export", &[("history export runs.json.gz", "Write a compressed export")]),
    ("history import", &[("history import runs.json.gz", "Add the runs from an export")]),
    ("history forget", &[
        ("history forget test_total", "Judge a test only by its runs from now on"),
        ("history forget test_total --team", "Do that for the whole team, with your next `sync`"),
        ("history forget --run junit.xml", "Forget every report that has been at this path"),
    ]),
    ("identity log", &[("identity log total", "List the decisions on tests with \"total\" in their id")]),
    ("identity merge", &[("identity merge test_sum test_total", "Declare that test_sum was renamed to test_total")]),
    ("identity split", &[("identity split test_total", "Separate test_total from the earlier name that it was matched to")]),
    ("identity backfill", &[("identity backfill --threshold 0.7 --dry-run", "Preview the matches at another threshold")]),
    ("analyze", &[("analyze reports --output-dir evidence", "Write a packet from all reports in a folder")]),
    ("demo", &[("demo --output-dir evidence", "Try flakesight without any reports of your own")]),
    ("lsp", &[("lsp", "The command to put in your editor's configuration")]),
    ("completions", &[
        ("completions bash > flakesight.bash", "Write the script for bash, to source in ~/.bashrc"),
        ("completions zsh > _flakesight", "Write the script for zsh, to put in a folder of $fpath"),
    ]),
];

/// Adds the examples to the help of `program` and its subcommands, above any closing text such as
/// the exit codes.
pub fn add_to(program: Command) -> Command {
    add_below(program, "")
}

fn add_below(command: Command, path: &str) -> Command {
    let command = command.mut_subcommands(|inner| {
        let path = format!("{path} {}", inner.get_name());
        add_below(inner, path.trim_start())
    });
    let Some((_, examples)) = EXAMPLES.iter().find(|(known, _)| *known == path) else {
        return command;
    };
    let line = |(line, what): &(&str, &str)| format!("\n  # {what}\n  flakesight {line}");
    let ending = command.get_after_help().map(|text| format!("\n\n{text}")).unwrap_or_default();
    command
        .after_help(format!("Examples:{}{ending}", examples.iter().map(line).collect::<String>()))
}
