//! `register renew` and `register remove`.

use clap::{ArgGroup, Args};
use serde_json::{Value, json};

use super::{ExpiryOptions, RegisterOptions, change};
use crate::cli::Error;
use crate::cli::choose::{MatchMode, choose};
use crate::cli::loaded::LoadedWorkspace;
use crate::cli::output::{Output, print_status};
use crate::model::Edit;
use crate::model::safe::{self, quoted};
use crate::model::words::nearest;
use crate::register::{Entry, Register, State};

#[derive(Args)]
pub struct Renew {
    /// The entry's test id, or the test's whole name, or the FILE:LINE of its definition
    test: String,
    /// The entry's suite, if several entries have that test id
    #[arg(long)]
    suite: Option<String>,
    #[command(flatten)]
    expiry: ExpiryOptions,
    #[command(flatten)]
    common: RegisterOptions,
}

#[derive(Args)]
#[command(group(ArgGroup::new("what").required(true).args(["test", "recovered"])))]
pub struct Remove {
    /// The entry's test id, or the test's whole name, or the FILE:LINE of its definition
    test: Option<String>,
    /// The entry's suite, if several entries have that test id
    #[arg(long, requires = "test")]
    suite: Option<String>,
    /// Remove every entry whose test has had the passes in a row that it asks for
    #[arg(long)]
    recovered: bool,
    #[command(flatten)]
    common: RegisterOptions,
}

pub fn renew(options: &Renew) -> Result<Output, Error> {
    let loaded = options.common.load()?;
    let entries = find(&loaded, &options.test, options.suite.as_deref())?;
    let given = options.expiry.day(&loaded)?;
    let dates = |entry: &Entry| {
        let (since, until) = loaded.snapshot.renewal(entry);
        (since, given.unwrap_or(until))
    };
    change_each(&loaded, &entries, |register, now, scanned| {
        let (since, until) = dates(scanned);
        register.renewing(now, since, until)
    })?;
    let line = |entry: &&Entry| format!("Renewed {} until {}.", name(entry), dates(entry).1);
    let json = |entry: &&Entry| json!({"suite": entry.pair().0, "testId": entry.pair().1, "expiresOn": dates(entry).1});
    let lines: Vec<String> = entries.iter().map(line).collect();
    Ok(options.common.output(&loaded, &lines, entries.iter().map(json).collect()))
}

pub fn remove(options: &Remove) -> Result<Output, Error> {
    let loaded = options.common.load()?;
    let is_recovered = |entry: &&Entry| loaded.snapshot.standing(entry).state == State::Recovered;
    let entries = match &options.test {
        Some(wanted) => find(&loaded, wanted, options.suite.as_deref())?,
        None => register(&loaded)?.entries.iter().filter(is_recovered).collect(),
    };
    change_each(&loaded, &entries, |register, now, _| register.removing(now))?;
    for entry in &entries {
        let mut tests = loaded.snapshot.tests_of(entry).iter();
        if tests.any(|&test| loaded.snapshot.test(test).has_recovered_early()) {
            let id = quoted(entry.pair().1);
            print_status(
                "warning",
                &format!("{id} had the passes that its entry asked for, but may still be flaky"),
            );
        }
    }
    let mut lines: Vec<String> =
        entries.iter().map(|one| format!("Removed {}.", name(one))).collect();
    lines.extend(entries.is_empty().then(|| "No entry has recovered.".to_owned()));
    let json = |entry: &&Entry| json!({"suite": entry.pair().0, "testId": entry.pair().1});
    Ok(options.common.output(&loaded, &lines, entries.iter().map(json).collect::<Value>()))
}

/// Edits all `entries` in one write. `edit` is given the register, the entry as it is in the file
/// now, and the entry as the scan saw it.
fn change_each(
    loaded: &LoadedWorkspace,
    entries: &[&Entry],
    edit: impl Fn(&Register, &Entry, &Entry) -> Result<Edit, String>,
) -> Result<(), Error> {
    change(loaded, |register| {
        register.edit_each(entries, |register, scanned| {
            edit(register, register.entry_like(scanned)?, scanned)
        })
    })
}

fn register(loaded: &LoadedWorkspace) -> Result<&Register, Error> {
    let path = &loaded.snapshot.facts.register_path;
    let missing = || Error(format!("{}: there is no register yet", loaded.shown_path(path)));
    let register = loaded.snapshot.register().ok_or_else(missing)?;
    match register.problems.first().filter(|_| register.entries.is_empty()) {
        Some(problem) => Err(Error(loaded.problem(path, problem))),
        None => Ok(register),
    }
}

/// Finds the entries that `wanted` names. The register's own test ids are searched before the
/// history, so that an entry can be named even if its test is gone.
fn find<'a>(
    loaded: &'a LoadedWorkspace,
    wanted: &str,
    suite: Option<&str>,
) -> Result<Vec<&'a Entry>, Error> {
    let all = register(loaded)?.entries.iter();
    let all: Vec<&Entry> =
        all.filter(|entry| suite.is_none_or(|suite| suite == entry.pair().0)).collect();
    let with = |fits: &dyn Fn(&str) -> bool| {
        let found: Vec<&Entry> =
            all.iter().copied().filter(|one| fits(one.pair().1.trim())).collect();
        Some(found).filter(|found| !found.is_empty())
    };
    let named = with(&|id| id == wanted.trim())
        .or_else(|| with(&|id| id.strip_suffix(wanted).is_some_and(|rest| rest.ends_with("::"))));
    match named {
        Some(found) if found.iter().all(|entry| entry.pair() == found[0].pair()) => {
            return Ok(found);
        }
        Some(found) => {
            let line =
                |one: &&Entry| format!("\n  {}  (suite {})", name(one), quoted(one.pair().0));
            let (wanted, lines) = (quoted(wanted), found.iter().map(line).collect::<String>());
            return Err(Error(format!(
                "several entries match {wanted}; give a whole id or --suite:{lines}"
            )));
        }
        None => {}
    }
    let tests = choose(loaded, wanted, suite, MatchMode::WholeName).unwrap_or_default();
    let found: Vec<&Entry> = tests.iter().filter_map(|test| Some(test.quarantine?.entry)).collect();
    if found.is_empty() {
        let near = nearest(wanted, all.iter().map(|entry| entry.pair().1));
        let advice =
            near.map(|near| format!("; did you mean {}?", quoted(near))).unwrap_or_default();
        let path = loaded.shown_path(&loaded.snapshot.facts.register_path);
        return Err(Error(format!("{path} has no entry for {}{advice}", quoted(wanted))));
    }
    Ok(found)
}

fn name(entry: &Entry) -> String {
    safe::line(entry.pair().1.trim())
}
