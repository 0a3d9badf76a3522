//! Turns a live register into a snapshot, which must excuse no more than the register does.

use std::collections::BTreeMap;

use foldhash::HashMap;
use jiff::civil::Date;
use serde::Serialize;

use super::Recovery;
use super::read::SNAPSHOT;
use super::{Entry, Register};
use crate::model::{Code, safe};

/// The passes in a row of each test that is quarantined or failing, by suite and test id.
pub type Outcomes = BTreeMap<(String, String), usize>;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct EntryJson<'a> {
    suite: &'a str,
    test_id: &'a str,
    owner: Option<&'a str>,
    evidence_id: Option<&'a str>,
    expires_on: Option<Date>,
    recovery: Option<Recovery>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct OutcomeJson<'a> {
    suite: &'a str,
    test_id: &'a str,
    status: &'static str,
    consecutive_passes: usize,
}

impl Register {
    /// The text of the snapshot, or a list of what a snapshot cannot hold.
    pub fn snapshot(
        &self,
        as_of: Date,
        outcomes: &Outcomes,
        has_all_outcomes: bool,
    ) -> Result<String, Vec<String>> {
        let restricted = (self.entries.iter())
            .filter(|entry| entry.is_family || entry.variants.is_some() || entry.signatures.is_some())
            .map(|entry| {
                let id = safe::quoted(entry.pair().1);
                format!(
                    "the entry for {id} has variants or signatures, or is for a family, which a snapshot cannot hold"
                )
            });
        let mut errors: Vec<String> = restricted.collect();

        let required: HashMap<_, usize> = (self.entries.iter())
            .filter_map(|entry| Some((entry.pair(), entry.required_passes.as_ref()?.value)))
            .collect();
        // A snapshot caps passes at 100. A streak that is short of a higher goal is capped at 99,
        // so that it does not look recovered.
        let outcomes = outcomes.iter().map(|((suite, test_id), &passes)| {
            let is_short = required.get(&(suite, test_id)).is_some_and(|&goal| passes < goal);
            OutcomeJson {
                suite,
                test_id,
                status: if passes == 0 { "fail" } else { "pass" },
                consecutive_passes: passes.min(SNAPSHOT.passes - usize::from(is_short)),
            }
        });
        let text = format!(
            "{{\n  \"schemaVersion\": \"1\",\n  \"asOf\": \"{as_of}\",\n  \
             \"complete\": {{\"registry\": true, \"outcomes\": {has_all_outcomes}}},\n  \
             \"quarantines\": [{}],\n  \"outcomes\": [{}]\n}}\n",
            one_a_line(self.entries.iter().map(entry_json)),
            one_a_line(outcomes),
        );
        let lines: Vec<&str> = text.lines().collect();
        for problem in Self::from_text(&text).problems {
            if [Code::LimitExceeded, Code::InvalidRecord].contains(&problem.code) {
                let line = lines[problem.range.start.line as usize].trim().trim_end_matches(',');
                let record = serde_json::from_str::<serde_json::Value>(line).unwrap_or_default();
                let id = record["testId"].as_str().filter(|_| problem.code == Code::InvalidRecord);
                let id = id.map(|id| format!(" ({})", safe::quoted(id))).unwrap_or_default();
                errors.push(format!("in a snapshot, {}{id}", problem.message));
            }
        }
        if errors.is_empty() { Ok(text) } else { Err(errors) }
    }
}

fn entry_json(entry: &Entry) -> EntryJson<'_> {
    EntryJson {
        suite: entry.pair().0,
        test_id: entry.pair().1,
        owner: entry.owner.as_deref(),
        evidence_id: entry.evidence_id.as_deref(),
        expires_on: entry.expires_on.as_ref().map(|end| end.value),
        recovery: (entry.required_passes.as_ref())
            .map(|passes| Recovery { required_passes: passes.value.min(SNAPSHOT.passes) }),
    }
}

/// Writes one record on each line. With a line for each field, a snapshot would reach its size
/// limit before its limit on records.
fn one_a_line(records: impl Iterator<Item = impl Serialize>) -> String {
    let line = |record| format!("\n    {}", safe::json_line(&record));
    let lines: Vec<String> = records.map(line).collect();
    if lines.is_empty() { String::new() } else { lines.join(",") + "\n  " }
}
