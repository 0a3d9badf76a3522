//! Which runs are no longer kept.

use std::sync::Arc;

use foldhash::HashSet;

use super::reports::Reports;
use crate::disk::Root;
use crate::history::{OnDisk, Provenance, Sighting};
use crate::model::Settings;
use crate::register::Register;
use crate::store::Ledger;

pub struct Pruning<'a> {
    pub root: &'a Root,
    pub settings: &'a Settings,
    pub reports: &'a Reports,
    /// The one in use, and the workspace's own if a flag or the editor has named another.
    pub registers: Vec<Arc<Register>>,
    /// Bad ones may have been meant to name another register, or a longer retention.
    pub has_bad_settings: bool,
}

impl Pruning<'_> {
    pub fn is_due(&self, ledger: &Ledger) -> bool {
        let on_disk = self.reports.on_disk(self.root, ledger);
        let is_spent = self.rule(ledger, &on_disk);
        ledger.history.sightings().any(|sighting| is_spent(sighting))
    }

    pub fn apply(&self, ledger: &mut Ledger) {
        let on_disk = self.reports.on_disk(self.root, ledger);
        let is_spent = self.rule(ledger, &on_disk);
        ledger.history.retain(|sighting| !is_spent(sighting));
        let found: HashSet<_> = self.reports.paths().chain(&on_disk.left_out).collect();
        ledger.known_files.retain(|path, _| found.contains(path));
    }

    fn rule<'r>(
        &'r self,
        ledger: &Ledger,
        on_disk: &'r OnDisk,
    ) -> impl Fn(&Sighting) -> bool + use<'r> {
        // A register that cannot be read may cite any run.
        let is_legible = |one: &Arc<Register>| one.problems.is_empty() || !one.entries.is_empty();
        let is_sure = !self.has_bad_settings && self.registers.iter().all(is_legible);
        let horizon = ledger.history.horizon(self.settings.retention).filter(|_| is_sure);
        let keeps_history = self.settings.history;
        let held: HashSet<_> = on_disk.reports.values().collect();
        move |sighting| {
            let file = &sighting.place.file;
            let is_there = match sighting.source {
                Provenance::File => {
                    on_disk.reports.get(&sighting.place) == Some(&sighting.report.hash)
                        || on_disk.unreadable.contains(file)
                        || on_disk.left_out.contains(file)
                }
                Provenance::Recorded | Provenance::Imported => held.contains(&sighting.report.hash),
            };
            let is_cited = || {
                (self.registers.iter().flat_map(|register| &register.entries))
                    .filter_map(|entry| entry.evidence_id.as_deref())
                    .any(|id| sighting.is_named_by(id))
            };
            !is_there
                && (!keeps_history
                    || (horizon.is_some_and(|horizon| sighting.time < horizon) && !is_cited()))
        }
    }
}
