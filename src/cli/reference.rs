//! Makes the manual's pages on commands and diagnostics from the code, and tests that they are current.
//! After a change, `UPDATE_MANUAL=1 cargo test --lib reference` writes them again.

use std::path::Path;

use clap::{Arg, Command, CommandFactory};

use super::{Cli, examples};
use crate::model::Code;

const NOTICE: &str = "<!-- Made from the code by `UPDATE_MANUAL=1 cargo test --lib reference`. Do not edit it by hand. -->";

/// The flags under this heading are the same in every command, so the page lists them once.
const SHARED_HEADING: &str = "Workspace";

#[track_caller]
fn check_page(name: &str, expected: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/reference").join(name);
    if std::env::var_os("UPDATE_MANUAL").is_some() {
        std::fs::write(&path, expected).unwrap();
    }
    let page = std::fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert!(page == expected, "{name} is out of date. {NOTICE}");
}

#[test]
fn the_page_on_commands_is_current() {
    let mut program = examples::add_to(Cli::command()).disable_help_subcommand(true);
    program.build();
    let commands = commands_below(&program);
    let index = commands.iter().map(|command| {
        let name = command.get_bin_name().unwrap();
        let (short, anchor) = (name.trim_start_matches("flakesight "), name.replace(' ', "-"));
        format!("| [`{short}`](#{anchor}) | {} |\n", command.get_about().unwrap())
    });
    let shared = program.find_subcommand("check").unwrap().get_arguments().filter(is_shared);
    let page = format!(
        "{NOTICE}\n\n# Commands\n\n\
         This page has the same text as `flakesight COMMAND --help`. [Conventions](conventions.md) \
         covers exit codes, paths and the ways to name a test.\n\n\
         | Command | Does |\n|---|---|\n{}\n\
         ## Workspace flags\n\nMost commands take these, and they win over the [settings](settings.md).\n\n{}{}",
        String::from_iter(index),
        table(shared),
        String::from_iter(commands.iter().map(|command| section(command))),
    );
    check_page("commands.md", &page);
}

#[test]
fn the_page_on_diagnostics_is_current() {
    let table = |first: Code, last: Code| {
        let row = |code: &Code| {
            let (name, severity) = (code.as_str(), code.default_severity().as_str());
            format!("| `{name}` | {severity} | {} |\n", code.description())
        };
        let rows = Code::ALL.iter().filter(|code| (first..=last).contains(code)).map(row);
        format!("| Code | Severity | Meaning |\n|---|---|---|\n{}", String::from_iter(rows))
    };
    let page = format!(
        "{NOTICE}\n\n# Diagnostics\n\n\
         Your editor shows these, and `flakesight check` prints them. The [setting](settings.md) \
         `severity` changes the severity of any code, or turns it off.\n\n\
         ## Tests\n\n[Verdicts](../concepts/verdicts.md) has the rules behind the first three.\n\n{}\n\
         ## Reports, the history and settings\n\n{}\n\
         ## The register\n\nThese are on the value at fault in [the register](register.md).\n\n{}",
        table(Code::Broken, Code::Quarantined),
        table(Code::ReportRefused, Code::UnknownSetting),
        table(Code::InputUnreadable, *Code::ALL.last().unwrap()),
    );
    check_page("diagnostics.md", &page);
}

/// The commands that have no subcommands, in the order of the help.
fn commands_below(command: &Command) -> Vec<&Command> {
    match command.has_subcommands() {
        true => command.get_subcommands().flat_map(commands_below).collect(),
        false => vec![command],
    }
}

fn section(command: &Command) -> String {
    let about = command.get_long_about().or(command.get_about()).unwrap().to_string();
    let (summary, details) = about.split_once("\n\n").unwrap_or((&about, ""));
    let ending = command.get_after_help().unwrap().to_string();
    let (examples, exit_codes) = ending.split_once("\n\n").unwrap_or((&ending, ""));
    let examples = Vec::from_iter(examples.lines().skip(1).map(str::trim)).join("\n");
    let own = command.get_arguments().filter(|it| !is_shared(it) && it.get_id() != "help");
    let has_shared = command.get_arguments().any(|it| is_shared(&it));
    let parts: [&str; 6] = [
        &format!("\n## {}", command.get_bin_name().unwrap()),
        &format!("{}.\n\n{details}", summary.trim_end_matches('.')),
        &format!("```sh\n{examples}\n```"),
        &table(own),
        if has_shared { "It also takes the [workspace flags](#workspace-flags)." } else { "" },
        exit_codes,
    ];
    Vec::from_iter(parts.into_iter().map(str::trim_end).filter(|part| !part.is_empty()))
        .join("\n\n")
        + "\n"
}

fn is_shared(argument: &&Arg) -> bool {
    argument.get_help_heading() == Some(SHARED_HEADING)
}

fn table<'a>(arguments: impl Iterator<Item = &'a Arg>) -> String {
    let rows = String::from_iter(arguments.filter(|it| !it.is_hide_set()).map(row));
    if rows.is_empty() { rows } else { format!("| Argument | Meaning |\n|---|---|\n{rows}") }
}

fn row(argument: &Arg) -> String {
    let help = argument.get_long_help().or(argument.get_help()).unwrap().to_string();
    let mut meaning = help.replace('\n', " ").replace('|', "\\|");
    if argument.get_action().takes_values() {
        let values = argument.get_possible_values();
        let values = Vec::from_iter(values.iter().map(|value| format!("`{}`", value.get_name())));
        if !values.is_empty() {
            meaning += &format!(" [one of {}]", values.join(", "));
        }
        if let [default] = argument.get_default_values() {
            meaning += &format!(" [default: {}]", default.display());
        }
    }
    format!("| `{argument}` | {meaning} |\n")
}
