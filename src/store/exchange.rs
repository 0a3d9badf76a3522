//! Exports: the runs that count, as one JSON file that any workspace can import.

use std::sync::Arc;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::decode::{decode, failures};
use super::mirror::forgotten_tests;
use super::numbering::{Numbering, failure_row};
use super::rows::{ForgottenTest, Rows};
use crate::history::{History, Provenance, Runs, Sighting};
use crate::model::safe;

const FORMAT: &str = "flakesight-history";
const VERSION: &str = "1";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Export {
    format: String,
    schema_version: String,
    history: Rows,
    forgotten_tests: Vec<ForgottenTest>,
}

/// How many reports an import brought.
#[derive(Clone, Copy, Default)]
pub struct Merged {
    pub new: usize,
    pub known: usize,
    pub forgotten: usize,
}

/// What every version begins with.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Head {
    format: Option<String>,
    schema_version: Option<String>,
}

/// The same runs give the same text.
pub fn export(runs: &Runs) -> String {
    let exported = |sighting: &Sighting| {
        Arc::new(Sighting { source: sighting.source.min(Provenance::Imported), ..sighting.clone() })
    };
    let sightings: Vec<Arc<Sighting>> = runs.parts().iter().map(|part| exported(part)).collect();
    let rows = Numbering::default().new_rows(sightings.iter(), &runs.history().interner);
    let export = Export {
        format: FORMAT.to_owned(),
        schema_version: VERSION.to_owned(),
        history: rows.with_failures(|all| {
            all.iter().map(|(id, one)| (*id, failure_row(one, false))).collect()
        }),
        forgotten_tests: forgotten_tests(&runs.history().tombstones).collect(),
    };
    serde_json::to_string(&export).expect("rows have only text as keys") + "\n"
}

impl Export {
    /// The error says what the bytes are instead.
    pub fn read(bytes: &[u8]) -> Result<Self, String> {
        const ADVICE: &str =
            "`flakesight history export` writes one, and `flakesight record` takes reports";
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        match serde_json::from_slice::<Head>(bytes) {
            Err(error) if error.is_eof() && !bytes.is_empty() => {
                Err("the export is cut off".to_owned())
            }
            Ok(Head { format: Some(format), schema_version }) if format == FORMAT => {
                match schema_version.unwrap_or_default() {
                    version if version == VERSION => {
                        serde_json::from_slice(bytes).map_err(|error| {
                            format!("the export is damaged: {}", safe::line(&error.to_string()))
                        })
                    }
                    version => Err(format!(
                        "the export has version {}, from a newer flakesight; upgrade flakesight to import it",
                        safe::quoted(&version)
                    )),
                }
            }
            _ => Err(format!("it is not an export of a history; {ADVICE}")),
        }
    }

    /// Adds all of it or nothing.
    pub fn merge_into(self, history: &mut History, now: Timestamp) -> Result<Merged, String> {
        let rows = self.history.with_failures(|all| failures(all, false, &mut history.interner));
        let sightings = decode(rows, &mut history.interner, &mut Numbering::default());
        let sightings = sightings.map_err(|why| format!("the export is damaged: {why}"))?;
        let mut merged = Merged::default();
        for (_, sighting) in sightings {
            // Another machine's clock must not put a run after all that are to come, and prune them.
            let (time, seen) = (sighting.time.min(now), sighting.seen.min(now));
            let source = sighting.source.min(Provenance::Imported);
            let sighting = Sighting { source, time, seen, ..sighting };
            if history.tombstones.cover(&sighting) {
                merged.forgotten += 1;
            } else if history.add(sighting) {
                merged.new += 1;
            } else {
                merged.known += 1;
            }
        }
        for ForgottenTest { key, package, until } in self.forgotten_tests {
            history.tombstones.add_test(key, package, until.min(now));
        }
        Ok(merged)
    }
}
