//! The examples at the end of each command's help.

use clap::Command;

/// By command, each with what it does. The first are for the program as a whole.
#[rustfmt::skip]
const EXAMPLES: &[(&str, &[(&str, &str)])] = &[
    ("", &[
        ("run --repeat 20 -- pytest", "Find the flaky tests"),
        ("run --retries 2 -- npm test", "In CI: retry, and fail unless each failure is quarantined"),
        ("investigate test_total -- pytest", "Find out why one fails"),
        ("verify test_total -- pytest", "Show that your fix works"),
        ("sync", "Take the team's runs from the git remote"),
        ("check", "What the editor would show in this project"),
        ("tests --verdict flaky", "The flaky tests, the worst first"),
        ("show test_total", "The evidence for one test"),
        ("doctor", "What was found, and the command for your project"),
        ("register add test_total", "Quarantine a test for 14 days"),
    ]),
    ("run", &[
        ("run -- pytest -k cart", "Your usual command, with every attempt remembered"),
        ("run --repeat 20 --shuffle -- go test ./...", "Find the flaky tests"),
        ("run --repeat 20 --test test_total -- pytest", "Only one test"),
        ("run --retries 2 --repeat-new 20 -- npm test", "In CI: retry old flakes, and keep new ones out"),
    ]),
    ("investigate", &[
        ("investigate test_total -- pytest", "Without a command, it takes the one that `run` last had"),
        ("investigate tests/test_cart.py::test_total --budget 2m -- pytest", "By pytest's own id"),
    ]),
    ("verify", &[("verify test_total -- pytest", "Without a command, it takes the one that `investigate` had")]),
    ("check", &[
        ("check --fail-on warning", "Exit 1 for a flaky test too"),
        ("check --format github", "Annotate a pull request"),
    ]),
    ("tests", &[
        ("tests cart --verdict flaky,broken", "Only those with \"cart\" in their id or file"),
        ("tests --sort cost --branch main --since 4w", "What flakiness has cost the trunk lately"),
        ("tests --format html > triage.html", "One page for a team's triage"),
    ]),
    ("show", &[
        ("show test_total", "By its name, its id or a part of either"),
        ("show tests/test_cart.py:1", "By its definition"),
    ]),
    ("doctor", &[("doctor", "Also gives the command that finds your flaky tests")]),
    ("register validate", &[
        ("register validate --format text", "With names and lines, for people"),
        ("register validate --input snapshot.json", "Any register inside the root"),
    ]),
    ("register add", &[
        ("register add test_total --owner @payments", "For 14 days"),
        ("register add test_total --known-failures --days 7", "A new failure still fails CI"),
        ("register add test_sum tests/test_cart.py::test_total", "Several at once, or none if one is refused"),
    ]),
    ("register suggest", &[
        ("register suggest", "What to add and remove, and what ends soon"),
        ("register suggest --write --owner @qa", "Make those changes, as for a weekly pull request"),
    ]),
    ("register renew", &[("register renew test_total --days 7", "Until a week from today")]),
    ("register remove", &[
        ("register remove test_total", "One entry"),
        ("register remove --recovered", "All whose tests pass again"),
    ]),
    ("register export", &[("register export --output snapshot.json", "With today's date")]),
    ("register schema", &[("register schema > quarantine.schema.json", "For an editor")]),
    ("gate", &[
        ("gate junit.xml --runner-exit $?", "Right after the runner"),
        ("gate 'reports/*.xml' --expect-reports 2", "Exit 2 if a shard is missing"),
    ]),
    ("sync", &[
        ("sync", "Take the runs of CI. In CI, also give this job's"),
        ("sync --local", "Also give your own runs, and the causes that you have found"),
    ]),
    ("record", &[
        ("record junit.xml", "In CI, whose variables give the commit"),
        ("record junit.xml --commit a1b2c3d --variant linux", "Anywhere else"),
    ]),
    ("history export", &[("history export runs.json.gz", "Compressed, by its name")]),
    ("history import", &[("history import runs.json.gz", "A second time changes nothing")]),
    ("history forget", &[
        ("history forget test_total", "Its verdict starts afresh"),
        ("history forget test_total --team", "For everyone, from your next `sync` on"),
        ("history forget --run junit.xml", "Every run that has lain there"),
    ]),
    ("identity log", &[("identity log total", "The decisions on tests with this text")]),
    ("identity merge", &[("identity merge test_sum test_total", "Kept in flakesight.toml")]),
    ("identity split", &[("identity split test_total", "Kept in flakesight.toml")]),
    ("identity backfill", &[("identity backfill --threshold 0.7 --dry-run", "A preview")]),
    ("analyze", &[("analyze reports --output-dir evidence", "From all reports in a folder")]),
    ("demo", &[("demo --output-dir evidence", "It needs no reports")]),
    ("lsp", &[("lsp", "An editor starts this")]),
    ("completions", &[
        ("completions bash > flakesight.bash", "Source it in ~/.bashrc"),
        ("completions zsh > _flakesight", "Put it in a folder of $fpath"),
    ]),
];

/// They come before what a command's help ends with already.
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
