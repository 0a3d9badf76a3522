//! What `sync` needs from the store, and what it leaves in it.

use foldhash::HashSet;
use jiff::Timestamp;

use super::pruning::retention;
use super::scanner::{Scanner, lock};
use crate::history::{CountedReport, ReportId, Retention};
use crate::store::team::{PackedItems, Pull, Pulled, ReadItems, TeamHistory};

impl Scanner {
    /// Returns which runs the team's history keeps. Runs that are never shared do not affect its
    /// cut-off date.
    pub fn retention_of(&mut self, team: &TeamHistory) -> Retention {
        let store = self.read_inputs();
        let mut store = lock(&store);
        store.catch_up();
        store.close();
        let shared = store.history.reports().filter(|report| report.is_of_a_commit());
        let times = Vec::from_iter(shared.map(|report| report.run.started).chain(team.times()));
        retention(&self.scan.inputs, &times)
    }

    /// Stores the team's runs, except those that would be pruned at once. The last two arguments
    /// are described in [`Pull`].
    pub fn pull(
        &mut self,
        team: &TeamHistory,
        read_details: Option<ReadItems>,
        progress: &dyn Fn(usize, usize) -> bool,
    ) -> Result<Pulled, String> {
        self.read_inputs();
        let inputs = self.scan.inputs.clone();
        self.change(|store| {
            store.catch_up();
            if team.is_empty() {
                return Pulled::default();
            }
            let times = Vec::from_iter(store.history.times().chain(team.times()));
            let retention = &retention(&inputs, &times);
            let pull = Pull { team, retention, now: Timestamp::now(), read_details, progress };
            store.write(|writer, history| pull.store(writer, history)).unwrap_or_default()
        })
    }

    pub fn pack_for(
        &mut self,
        team: &TeamHistory,
        retention: &Retention,
        local: Option<&HashSet<ReportId>>,
    ) -> Result<PackedItems, String> {
        let packed = self.change(|store| store.pack_for(team, retention, local))?;
        packed.map_err(|fault| self.store_message(fault))
    }

    /// Returns the local runs that tested an unchanged commit, as of the last scan. `clean_now` is
    /// the tree's current hash and the commit that is checked out, if no file differs from that
    /// commit.
    pub fn clean_local_runs(&self, clean_now: Option<(u128, &str)>) -> HashSet<ReportId> {
        fn code(report: &CountedReport) -> Option<(u128, &str)> {
            Some((report.run.tree.filter(|_| report.is_local)?.hash, report.run.commit.as_ref()?))
        }
        let all = self.scan.runs.reports().iter();
        let known = all.clone().filter(|report| report.run.was_clean()).filter_map(code);
        let clean: HashSet<_> = known.chain(clean_now).collect();
        all.filter(|one| code(one).is_some_and(|it| clean.contains(&it))).map(|it| it.id).collect()
    }
}
