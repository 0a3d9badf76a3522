//! `identity log` and `identity backfill`.

use std::collections::BTreeSet;

use clap::Args;
use serde::Serialize;
use serde_json::json;

use super::{CommonOptions, change_settings};
use crate::cli::Error;
use crate::cli::output::{BOLD, Format, Output};
use crate::cli::test_json::{KeyJson, MatchReasonJson};
use crate::findings::Snapshot;
use crate::identity::{Decision, Effect};
use crate::model::words::count;
use crate::model::{CONFIDENCES, Key, safe, with_threshold};
use crate::workspace::ScanOptions;

#[derive(Args)]
pub struct Log {
    /// List only the decisions with this text in a suite or a test id, ignoring case
    filter: Option<String>,
    #[command(flatten)]
    common: CommonOptions,
}

#[derive(Args)]
pub struct Backfill {
    /// The lowest confidence at which two names count as one test. It is saved in flakesight.toml
    /// [default: the current setting]
    #[arg(long, alias = "tau", value_name = "0.5..1", value_parser = confidence)]
    threshold: Option<f64>,
    /// Print what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    common: CommonOptions,
}

#[derive(Serialize)]
struct DecisionJson<'a> {
    old: KeyJson<'a>,
    new: KeyJson<'a>,
    #[serde(flatten)]
    match_reason: MatchReasonJson,
    effect: Effect,
    /// The first report that has the new key.
    report: String,
    time: jiff::Timestamp,
}

pub fn log(options: &Log) -> Result<Output, Error> {
    let loaded = options.common.workspace.load(None)?;
    loaded.warn_of_missing_data();
    let mut decisions = decisions(&loaded.snapshot);
    if let Some(filter) = options.filter.as_deref().map(str::to_lowercase) {
        let has_it = |one: &KeyJson| {
            [&*one.key.suite, &one.test_id].iter().any(|text| text.to_lowercase().contains(&filter))
        };
        decisions.retain(|one| has_it(&one.old) || has_it(&one.new));
    }
    let threshold = loaded.snapshot.facts.settings.identity_threshold;
    Ok(match options.common.format {
        Format::Json => Output::json(
            &json!({"schemaVersion": "1", "threshold": threshold, "decisions": decisions}),
        ),
        Format::Text if decisions.is_empty() => Output::text("No decisions.\n".to_owned()),
        Format::Text => {
            Output::text(decisions.iter().map(|one| one.text(one.effect.as_str())).collect())
        }
    })
}

pub fn backfill(options: &Backfill) -> Result<Output, Error> {
    let workspace = &options.common.workspace;
    let plain = || ScanOptions { is_read_only: options.dry_run, ..ScanOptions::default() };
    let before = workspace.scan(None, plain())?;
    before.warn_of_missing_data();
    let after = workspace.scan(
        None,
        ScanOptions { checks_all_sources: true, threshold: options.threshold, ..plain() },
    )?;
    let threshold = after.snapshot.facts.settings.identity_threshold;
    if !options.dry_run && threshold != before.snapshot.facts.settings.identity_threshold {
        change_settings(&after, |text| with_threshold(text, threshold))?;
    }

    let [earlier, later] = [&before, &after].map(|loaded| {
        let mut all = decisions(&loaded.snapshot);
        all.retain(|one| one.effect == Effect::Applied);
        all
    });
    let (merged, split) = (only_in(&later, &earlier), only_in(&earlier, &later));
    if options.common.format == Format::Json {
        return Ok(Output::json(
            &json!({"schemaVersion": "1", "threshold": threshold, "dryRun": options.dry_run,
            "applied": later.len(), "merged": merged, "split": split}),
        ));
    }
    let lines = merged
        .iter()
        .map(|one| one.text("merged"))
        .chain(split.iter().map(|one| one.text("split")));
    let changes = match (merged.len() + split.len(), options.dry_run) {
        (0, true) => "nothing would change".to_owned(),
        (0, false) => "nothing has changed".to_owned(),
        (_, true) => format!("{} would be new, and {} undone", merged.len(), split.len()),
        (_, false) => format!("{} new, and {} undone", merged.len(), split.len()),
    };
    let applied = count(later.len(), "decision");
    Ok(Output::text(format!(
        "{}{applied} applied at a threshold of {threshold}; {changes}.\n",
        lines.collect::<String>()
    )))
}

fn confidence(text: &str) -> Result<f64, String> {
    let number = text.parse().ok().filter(|number| CONFIDENCES.contains(number));
    number.ok_or_else(|| "it must be a number from 0.5 to 1".to_owned())
}

fn decisions(snapshot: &Snapshot) -> Vec<DecisionJson<'_>> {
    let runs = &snapshot.facts.runs;
    let json = |decision: &Decision| {
        let report = &runs.reports()[runs.first_report(decision.new)];
        DecisionJson {
            old: runs.key(decision.old).into(),
            new: runs.key(decision.new).into(),
            match_reason: decision.into(),
            effect: decision.effect,
            report: report.place.to_string(),
            time: report.time,
        }
    };
    snapshot.facts.resolution.decisions.iter().map(json).collect()
}

fn only_in<'d, 'a>(
    own: &'d [DecisionJson<'a>],
    others: &[DecisionJson],
) -> Vec<&'d DecisionJson<'a>> {
    let others: BTreeSet<(&Key, &Key)> =
        others.iter().map(|one| (one.old.key, one.new.key)).collect();
    own.iter().filter(|one| !others.contains(&(one.old.key, one.new.key))).collect()
}

impl DecisionJson<'_> {
    fn text(&self, label: &str) -> String {
        let name = |own: &KeyJson| match self.old.key.suite == self.new.key.suite {
            true => safe::line(own.test_id.trim()),
            false => safe::line(&format!("{} in {}", own.test_id.trim(), own.key.suite)),
        };
        let (MatchReasonJson { level, confidence, reason }, day) =
            (&self.match_reason, self.time.strftime("%F"));
        let (old, new, level) = (name(&self.old), name(&self.new), level.as_str());
        format!(
            "{BOLD}{label:8}{BOLD:#} {old} → {new}\n{:8} {day} · {level} {confidence:.2} · {reason}\n",
            ""
        )
    }
}
