//! `identity merge` and `identity split`.

use clap::Args;
use serde_json::json;

use super::{CommonOptions, change_settings};
use crate::cli::Error;
use crate::cli::choose::choose_keys;
use crate::cli::loaded::LoadedWorkspace;
use crate::cli::output::{Format, Output};
use crate::cli::test_json::KeyJson;
use crate::history::TestId;
use crate::model::safe::{self, quoted};
use crate::model::{Override, OverrideKind, SETTINGS_FILE, with_overrides};
use crate::runners::Name;

#[derive(Args)]
pub struct Merge {
    /// The test's old id or name. A name without parameters stands for all of the test's parameters
    old: String,
    /// The test's new id or name
    new: String,
    /// The suite of both names, if several suites have them
    #[arg(long, conflicts_with_all = ["old_suite", "new_suite"])]
    suite: Option<String>,
    /// The suite of the old name
    #[arg(long, value_name = "SUITE")]
    old_suite: Option<String>,
    /// The suite of the new name
    #[arg(long, value_name = "SUITE")]
    new_suite: Option<String>,
    #[command(flatten)]
    common: CommonOptions,
}

#[derive(Args)]
pub struct Split {
    /// The test's id or name, either the current one or an earlier one
    test: String,
    /// The test's suite, if several suites have a test of that name
    #[arg(long)]
    suite: Option<String>,
    #[command(flatten)]
    common: CommonOptions,
}

pub fn merge(options: &Merge) -> Result<Output, Error> {
    let loaded = load(&options.common)?;
    let runs = &loaded.snapshot.facts.runs;
    let keys = |wanted: &str, suite: &Option<String>| {
        choose_keys(&loaded, wanted, suite.as_deref().or(options.suite.as_deref()))
    };
    let (olds, news) =
        (keys(&options.old, &options.old_suite)?, keys(&options.new, &options.new_suite)?);
    let parameters = |key: TestId| Name::of(runs.key(key), None).canonical_parameters();
    let is_partner = |old: TestId, new: TestId| {
        (olds.len(), news.len()) == (1, 1) || parameters(old) == parameters(new)
    };
    let partner =
        |&old: &TestId| Some((old, *news.iter().find(|&&new| old != new && is_partner(old, new))?));
    let pairs: Vec<(TestId, TestId)> = olds.iter().filter_map(partner).collect();

    let (old, new) = (quoted(&options.old), quoted(&options.new));
    if pairs.is_empty() {
        return Err(Error(format!(
            "{old} and {new} are one key, or have no parameters in common; name two tests"
        )));
    }
    let all_keys = |key: TestId| Vec::from_iter(runs.keys_of(runs.test_with(key)));
    for &(a, b) in pairs.iter().filter(|&&(a, b)| runs.test_with(a) != runs.test_with(b)) {
        if let Some(report) = runs.shared_report(&all_keys(a), &all_keys(b)) {
            let report = loaded.shown_path(&report.place.to_string());
            return Err(Error(format!(
                "{report} has both {old} and {new}, so they are two tests; if that run is a mistake, `flakesight history forget --run` drops it"
            )));
        }
    }
    save_overrides(&loaded, &options.common, OverrideKind::Merge, &pairs)
}

pub fn split(options: &Split) -> Result<Output, Error> {
    let loaded = load(&options.common)?;
    let keys = choose_keys(&loaded, &options.test, options.suite.as_deref())?;
    let decisions = keys.into_iter().flat_map(|key| loaded.snapshot.applied(key));
    let mut pairs: Vec<(TestId, TestId)> = decisions.map(|one| (one.old, one.new)).collect();
    pairs.sort_by_key(|&(old, new)| [old, new].map(|key| loaded.snapshot.facts.runs.order_of(key)));
    pairs.dedup();
    if pairs.is_empty() {
        let test = quoted(&options.test);
        return Err(Error(format!(
            "{test} has not been joined to another test; `flakesight identity log` lists the matches, as applied or only offered"
        )));
    }
    save_overrides(&loaded, &options.common, OverrideKind::Split, &pairs)
}

fn load(common: &CommonOptions) -> Result<LoadedWorkspace, Error> {
    let loaded = common.workspace.load(None)?;
    loaded.warn_of_missing_data();
    Ok(loaded)
}

fn save_overrides(
    loaded: &LoadedWorkspace,
    common: &CommonOptions,
    kind: OverrideKind,
    pairs: &[(TestId, TestId)],
) -> Result<Output, Error> {
    let pairs: Vec<Override> =
        pairs.iter().map(|&(old, new)| loaded.snapshot.override_of(old, new)).collect();
    change_settings(loaded, |text| with_overrides(text, kind, &pairs))?;
    let json =
        |pair: &Override| json!({"old": KeyJson::from(&pair.old), "new": KeyJson::from(&pair.new)});
    let line = |pair: &Override| {
        let [old, new] = [&pair.old, &pair.new].map(|key| safe::line(key.test_id().trim()));
        let what = if kind == OverrideKind::Merge { "one test" } else { "two tests" };
        format!("{old} and {new} are {what}, as {} now says.\n", loaded.shown_path(SETTINGS_FILE))
    };
    Ok(match common.format {
        Format::Text => Output::text(pairs.iter().map(line).collect()),
        Format::Json => Output::json(
            &json!({"schemaVersion": "1", kind.as_str(): pairs.iter().map(json).collect::<Vec<_>>()}),
        ),
    })
}
