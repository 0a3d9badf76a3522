//! Changes to the stored history that a person or a CI job asks for.

use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use serde_json::{Map, Value};

use super::inputs::{read_settings, settings_from};
use super::memory::Memory;
use super::reading::{Content, read_all};
use super::sources::Sources;
use super::survey::Survey;
use crate::disk::{self, FoundReport, Root};
use crate::history::{History, Labels, OnDisk, Place, Provenance, Revision, Runs, Sighting};
use crate::model::{SETTINGS_FILE, STORE_FILE, STORE_FOLDER, Settings};
use crate::report::Refusal;

/// A workspace's store, opened without a scan.
pub struct Recorder {
    root: Root,
    settings: Settings,
    memory: Memory,
}

/// What became of one report that was to be recorded.
pub type Recorded = (Place, Result<bool, Refusal>);

impl Recorder {
    /// The error names a file, the cause and what to do.
    pub fn open(root: Root, user_settings: &Map<String, Value>) -> Result<Self, String> {
        let (settings, _) = settings_from(&read_settings(&root), user_settings);
        if !settings.history {
            let origin =
                if user_settings.contains_key("history") { "--settings" } else { SETTINGS_FILE };
            return Err(format!(
                "{origin}: history is false, so nothing is stored; remove that setting"
            ));
        }
        let mut recorder = Self { root, settings, memory: Memory::default() };
        recorder.memory.refresh(&recorder.root, &recorder.settings);
        Ok(recorder)
    }

    /// Returns once the change is on disk.
    pub fn change<T>(&mut self, change: impl FnOnce(&mut History) -> T) -> Result<T, String> {
        let result = self.memory.change(|ledger| change(&mut ledger.history));
        match &self.memory.fault {
            Some(fault) => Err(format!("{}: {fault}", self.store_path().display())),
            None => Ok(result),
        }
    }

    /// Gives, for each file, what became of each report in it: whether it was new, or why it was refused.
    pub fn record(
        &mut self,
        files: &[FoundReport],
        revision: &Revision,
        labels: &Labels,
    ) -> Result<Vec<Vec<Recorded>>, String> {
        let files: Vec<&FoundReport> = files.iter().collect();
        let contents =
            read_all(&self.root, &files, &mut self.memory.ledger.history.interner, &|| {});
        let has_reports = contents.iter().flatten().any(Result::is_ok);
        let record = |history: &mut History| {
            let seen = Timestamp::now();
            let mut record_one = |content: Content| match content {
                Ok(arrival) => {
                    let of_file = arrival.sighting();
                    let (revision, labels) = (revision.clone(), labels.clone());
                    let is_new = history.record(Sighting {
                        source: Provenance::Recorded,
                        seen,
                        revision,
                        labels,
                        ..of_file
                    });
                    (arrival.place, Ok(is_new))
                }
                Err((place, refusal)) => (place, Err(refusal)),
            };
            contents
                .into_iter()
                .map(|file| file.into_iter().map(&mut record_one).collect())
                .collect()
        };
        // The store appears only once there is a report.
        if !has_reports {
            return Ok(record(&mut History::default()));
        }
        let results: Vec<Vec<Recorded>> = self.change(record)?;
        if results.iter().flatten().any(|(_, is_new)| *is_new == Ok(true)) {
            self.survey();
        }
        Ok(results)
    }

    /// The source may have changed again by the next scan. If this fails, only a rename may be missed.
    fn survey(&mut self) {
        let (ledger, at) = (&self.memory.ledger, Timestamp::now());
        let on_disk = OnDisk::unknown(&ledger.history);
        let runs = Runs::new(ledger.history.clone(), &on_disk, self.settings.window);
        let found = disk::find_sources(&self.root).files;
        let sources = Arc::<Sources>::default().update_for(&self.root, found, &runs);
        let survey = Survey::take(at, &runs, &sources, &ledger.source_log, false);
        self.memory
            .change(|ledger| survey.add_to(&mut ledger.source_log, &runs, self.settings.retention));
    }

    /// That a damaged store was set aside.
    pub fn notice(&self) -> Option<String> {
        Some(format!("{}: {}", self.store_path().display(), self.memory.problem()?))
    }

    fn store_path(&self) -> PathBuf {
        self.root.path().join(STORE_FOLDER).join(STORE_FILE)
    }
}
