//! Which runs are no longer kept.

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
    pub register: Option<&'a Register>,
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
        let is_legible = self
            .register
            .is_none_or(|register| register.problems.is_empty() || !register.entries.is_empty());
        let horizon = ledger.history.horizon(self.settings.retention).filter(|_| is_legible);
        let entries = self.register.map_or(&[][..], |register| &register.entries);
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
                entries
                    .iter()
                    .filter_map(|entry| entry.evidence_id.as_deref())
                    .any(|id| sighting.is_named_by(id))
            };
            !is_there
                && (!keeps_history
                    || (horizon.is_some_and(|horizon| sighting.time < horizon) && !is_cited()))
        }
    }
}
