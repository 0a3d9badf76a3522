//! `register validate`.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Instant;

use clap::Args;
use jiff::civil::Date;

use crate::cli::Error;
use crate::cli::output::{BOLD, Format, Output, print_status};
use crate::cli::paths::Paths;
use crate::cli::workspace::WorkspaceOptions;
use crate::evidence::Streak;
use crate::locate::Location;
use crate::model::words::{count, shorten};
use crate::model::{FilePath, LineIndex, Range, safe};
use crate::register::{Conclusion, Entry, State, Validation};
use crate::workspace::{read_register_at, today};

pub const EXIT_CODES: &str = "\
Exit codes: 0 if the register is valid, 1 if it breaks a rule, as an expired entry does, and 2 if it is unreadable, malformed or incomplete.";

/// The most characters of a line that are shown before the faulty value.
const EXCERPT_BEFORE: usize = 40;
/// The most characters of a line that are shown in all.
const EXCERPT_LENGTH: usize = 120;

#[derive(Args)]
pub struct ValidateOptions {
    /// The file to check. Its path is relative to the root, and must lie inside it [default: the
    /// workspace's register]
    #[arg(long, value_name = "FILE", conflicts_with = "register")]
    input: Option<PathBuf>,
    /// Use this date instead of today's (UTC) to decide which entries have expired. A snapshot
    /// always uses its own date
    #[arg(long, value_name = "YYYY-MM-DD")]
    as_of: Option<Date>,
    #[command(flatten)]
    workspace: WorkspaceOptions,
    /// How to print the result. Unlike the JSON, "text" quotes test names and lines from the file
    #[arg(long, value_enum, default_value = "json")]
    format: Format,
}

pub fn run(options: &ValidateOptions) -> Result<Output, Error> {
    let (root, started) = (options.workspace.root()?, Instant::now());
    let read = |path: &std::path::Path| {
        let (name, register) = read_register_at(&root, path);
        (name, Arc::new(register))
    };
    let (path, register) = options.input.as_deref().map(read).unwrap_or_else(|| {
        let (register_path, register) = options.workspace.inputs(&root).register();
        register.map_or_else(|| read((*register_path).as_ref()), |one| (register_path.clone(), one))
    });
    if register.is_snapshot && options.as_of.is_some() {
        print_status("note", "a snapshot is judged on its own date, so --as-of has no effect");
    }

    let needs_history = !register.is_snapshot && !register.entries.is_empty();
    let loaded = needs_history.then(|| options.workspace.load_read_only()).transpose()?;
    loaded.iter().for_each(|loaded| loaded.warn_of_store_problem());
    let runs = loaded.as_ref().map(|loaded| &loaded.snapshot.facts.runs);
    let streak = |entry: &Entry| runs.map_or(Streak::default(), |runs| entry.streak(runs));
    let day = options.as_of.unwrap_or_else(today);
    let validation = register.validate(day, &streak, &|| started.elapsed());
    let output = match options.format {
        Format::Json => Output::json(&validation.public_report()),
        Format::Text => Output::text(text(&Paths::new(root), &path, &validation)),
    };
    Ok(output.with_conclusion(validation.status))
}

fn text(paths: &Paths, path: &FilePath, validation: &Validation) -> String {
    let source = validation.register.text().unwrap_or_default();
    let (lines, mut text) = (LineIndex::new(source), String::new());
    for problem in &validation.problems {
        let entries = &validation.register.entries;
        let before = entries.partition_point(|entry| entry.range.start <= problem.range.start);
        let entry = entries[..before].last().filter(|one| one.range.touches(problem.range.start));
        let name = entry.map(|entry| format!("{}: ", safe::quoted(entry.pair().1)));
        let (at, code) = (Location { path: path.clone(), range: problem.range }, problem.code);
        let message = name.unwrap_or_default() + &problem.message;
        text += &paths.diagnostic(&at, code.default_severity(), code.as_str(), &message);
        if problem.range != Range::default() {
            text += &excerpt(source, &lines, problem.range);
        }
    }
    let with = |state| validation.standings.iter().filter(|one| one.state == state).count();
    let summary = match validation.status {
        Conclusion::Pass => {
            format!("{} active, {} recovered", with(State::Active), with(State::Recovered))
        }
        Conclusion::Fail | Conclusion::Incomplete => count(validation.problems.len(), "finding"),
    };
    let gap = if text.is_empty() { "" } else { "\n" };
    text + &format!("{gap}{BOLD}{}:{BOLD:#} {summary}.\n", validation.status.as_str())
}

fn excerpt(source: &str, lines: &LineIndex, range: Range) -> String {
    let [start, end] = [range.start, range.end].map(|at| lines.offset(at));
    let is_in_line = |character: &char| !matches!(character, '\n' | '\r');
    let before = source[..start].chars().rev().take_while(is_in_line).take(EXCERPT_BEFORE);
    let before = &source[start - before.map(char::len_utf8).sum::<usize>()..start];
    let rest: String =
        source[start..].chars().take_while(is_in_line).take(EXCERPT_LENGTH).collect();
    if rest.is_empty() {
        return String::new();
    }
    let (indent, shown) = (before.trim_start(), shorten(&rest, EXCERPT_LENGTH - EXCERPT_BEFORE));
    let marked = source[start..end].chars().take(shown.chars().count()).count().max(1);
    let carets = " ".repeat(indent.chars().count()) + &"^".repeat(marked);
    format!("  │ {}\n  │ {carets}\n", safe::line(&format!("{indent}{shown}")))
}
