//! `register suggest`.

use clap::Args;
use serde_json::{Value, json};

use super::add::not_blank;
use super::{RegisterOptions, change};
use crate::cli::Error;
use crate::cli::loaded::LoadedWorkspace;
use crate::cli::output::{BOLD, Format, Output, print_status};
use crate::findings::{NoDraft, Removal, Suggestions};
use crate::model::words::count;
use crate::model::{Edit, safe};
use crate::register::{Draft, Entry, Register};
use crate::workspace::read_owners;

#[derive(Args)]
pub struct SuggestOptions {
    /// Add and remove the suggested entries. No entry is renewed
    #[arg(long)]
    write: bool,
    /// The owner for tests that CODEOWNERS does not cover [default: git's user.name]
    #[arg(long, value_parser = not_blank)]
    owner: Option<String>,
    #[command(flatten)]
    common: RegisterOptions,
}

pub fn run(options: &SuggestOptions) -> Result<Output, Error> {
    let loaded = options.common.workspace.load(options.common.as_of)?;
    loaded.warn_of_missing_data();
    let (snapshot, path) = (&loaded.snapshot, &loaded.snapshot.facts.register_path);
    // An entry with an error may be for the very test that would be suggested.
    if let Some(problem) = snapshot.register().and_then(|register| register.problems.first()) {
        return Err(Error(format!("{}; mend that first", loaded.problem(path, problem))));
    }
    let suggestions = snapshot.suggestions(&read_owners(&loaded.root), options.owner.as_deref());
    for (key, why) in &suggestions.left_out {
        let advice = match why {
            NoDraft::NoOwner => {
                "neither CODEOWNERS nor git's user.name gives an owner; give --owner"
            }
            _ => "several tests have its suite and id; rename one",
        };
        print_status(
            "warning",
            &format!("{} is flaky, but {advice}", safe::quoted(key.test_id().trim())),
        );
    }

    let has_changes = !suggestions.to_add.is_empty() || !suggestions.to_remove.is_empty();
    let is_written = options.write && has_changes;
    if is_written {
        change(&loaded, |register| applied(&suggestions, register))?;
    }
    Ok(match options.common.format {
        Format::Text => Output::text(text(&suggestions, &loaded, is_written)),
        Format::Json => Output::json(&json(&suggestions, &loaded, is_written)),
    })
}

fn applied(suggestions: &Suggestions, register: &Register) -> Result<Edit, String> {
    // The last step adds the new entries.
    let steps = Vec::from_iter(suggestions.to_remove.iter().map(Some).chain([None]));
    register.edit_each(&steps, |register, step| match step {
        Some((entry, _)) => register.removing(register.entry_like(entry)?),
        None => register.adding_all(&suggestions.to_add),
    })
}

fn text(suggestions: &Suggestions, loaded: &LoadedWorkspace, is_written: bool) -> String {
    let Suggestions { to_add, to_remove, expiring, .. } = suggestions;
    let snapshot = &loaded.snapshot;
    let name = |id: &str, is_family| {
        safe::line(id.trim()) + if is_family { ", with any parameters" } else { "" }
    };
    let addition = |draft: &Draft| {
        let scope = if draft.signatures.is_empty() {
            " It excuses any failure, since the runner kept no text."
        } else {
            ""
        };
        format!(
            "  {}\n    {}\n    Owned by {} until {}, or until {} in a row.{scope}\n",
            name(&draft.test_id, draft.is_family),
            draft.reason.as_deref().unwrap_or_default(),
            safe::line(&draft.owner),
            draft.expires_on,
            count(draft.recovery.required_passes, "pass")
        )
    };
    let removal = |&(entry, why): &(&Entry, Removal)| {
        let mut tests = snapshot.tests_of(entry).iter().map(|&test| snapshot.test(test));
        let why = match why {
            Removal::Recovered if tests.any(|test| test.has_recovered_early()) => {
                "It has had the passes that its entry asks for, but may still be flaky."
            }
            Removal::Recovered => "It has recovered.",
            Removal::Verified => "`flakesight verify` has shown that it is fixed.",
            Removal::Gone => "The test is gone.",
        };
        format!("  {}\n    {why}\n", name(entry.pair().1, entry.is_family))
    };
    let mut ends = String::new();
    for of_owner in expiring.chunk_by(|a, b| a.0.owner == b.0.owner) {
        ends += &format!("  {}\n", safe::line(of_owner[0].0.owner.as_deref().unwrap_or_default()));
        for (entry, end) in of_owner {
            let verb = if *end < snapshot.facts.today { "ended" } else { "ends" };
            ends += &format!("    {} {verb} on {end}\n", name(entry.pair().1, entry.is_family));
        }
    }

    let [add, remove] = if is_written { ["Added", "Removed"] } else { ["To add", "To remove"] };
    let sections = [
        (add, to_add.iter().map(addition).collect()),
        (remove, to_remove.iter().map(removal).collect()),
        ("For their owners to fix or renew", ends),
    ];
    let filled = sections.into_iter().filter(|(_, lines)| !lines.is_empty());
    let sections =
        String::from_iter(filled.map(|(title, lines)| format!("{BOLD}{title}{BOLD:#}\n{lines}\n")));
    let path = loaded.shown_path(&snapshot.facts.register_path);
    sections
        + &match (to_add.is_empty() && to_remove.is_empty(), is_written) {
            (true, _) => "There is no entry to add or remove.\n".to_owned(),
            (_, true) => format!("Changed {path}. CI goes by it once it is committed.\n"),
            (_, false) => format!("With --write, these changes are made to {path}.\n"),
        }
}

fn json(suggestions: &Suggestions, loaded: &LoadedWorkspace, is_written: bool) -> Value {
    let of_entry = |entry: &Entry, name: &str, value: Value| json!({"suite": entry.pair().0, "testId": entry.pair().1, "owner": entry.owner, name: value});
    let removals =
        suggestions.to_remove.iter().map(|(entry, why)| of_entry(entry, "reason", json!(why)));
    let ends =
        suggestions.expiring.iter().map(|(entry, end)| of_entry(entry, "expiresOn", json!(end)));
    json!({
        "schemaVersion": "1", "register": loaded.snapshot.facts.register_path, "written": is_written,
        "add": suggestions.to_add, "remove": Value::from_iter(removals), "expiring": Value::from_iter(ends),
    })
}
