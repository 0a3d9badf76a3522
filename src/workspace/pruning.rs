//! Removes old runs from the store, except those that the register cites as evidence.

use std::cell::LazyCell;
use std::collections::BTreeMap;

use foldhash::HashSet;
use jiff::Timestamp;
use serde_json::Map;

use super::inputs::Inputs;
use super::report_files::ReportFiles;
use crate::disk::{Repository, Root};
use crate::history::{Disk, Provenance, Retention, StoredReport, horizon};
use crate::model::{Code, SetBy, Severity};
use crate::register::{Register, start_of};
use crate::store::Store;

/// Stores which runs the register cites, so that they are kept even while a branch without those
/// entries is checked out.
pub fn store_citations(store: &mut Store, root: &Root, inputs: &Inputs) {
    let (path, Some(register)) = inputs.register() else { return };
    let mut cited = BTreeMap::new();
    for entry in &register.entries {
        let end =
            entry.expires_on.as_ref().and_then(|end| start_of(end.value)).unwrap_or(Timestamp::MAX);
        let latest = entry.evidence_id.as_deref().map(|id| cited.entry(id).or_insert(end));
        latest.into_iter().for_each(|latest| *latest = end.max(*latest));
    }
    // A checkout changes the files first and the branch last. While git is busy, the register may
    // belong to another branch, so no citation is dropped.
    let repository = Repository::around(root);
    let is_whole = has_no_errors(&register) && !repository.is_busy();
    let branch = repository.branch().unwrap_or_default();
    store.write(|writer, _| writer.cite((&path, &branch), &cited, is_whole));
}

/// Removes the old reports that are no longer on disk, unless the register cites them. If `history`
/// is off, it removes every report that is no longer on disk.
pub fn prune(store: &mut Store, root: &Root, inputs: &Inputs, files: &ReportFiles) {
    let settings = &inputs.settings;
    let times = Vec::from_iter(store.history.times());
    let horizon = match horizon(&times, settings.retention, Timestamp::now()) {
        _ if !settings.history => Timestamp::MAX,
        Some(horizon) => horizon,
        None => return,
    };
    let hashes = LazyCell::new(|| files.held.values().collect::<HashSet<_>>());
    let is_on_disk = |report: &StoredReport| match report.source {
        Provenance::File => {
            files.holds(&report.place) == Some(report.hash)
                || files.is_unreadable(&report.place.file)
                || files.is_left_out(&report.place.file)
        }
        Provenance::Recorded | Provenance::Imported => hashes.contains(&report.hash),
    };
    let old = store.history.reports().filter(|one| one.run.started < horizon && !is_on_disk(one));
    let mut old: Vec<_> = old.map(|report| (report.id, report.names())).collect();
    if old.is_empty() {
        return;
    }
    if settings.history {
        // The workspace's own register counts, even where a flag or the editor has named another.
        let is_overruled = settings.register_set_by == SetBy::User;
        let own = is_overruled.then(|| Inputs::read(root, &Map::new(), inputs));
        let is_sure = own.iter().chain([inputs]).all(is_safe_to_prune);
        own.iter().for_each(|own| store_citations(store, root, own));
        let branch = Repository::around(root).branch().unwrap_or_default();
        let cited = store.write(|writer, _| writer.citations(&branch, horizon)).unwrap_or_default();
        let cited: HashSet<&str> = cited.iter().flat_map(|id| StoredReport::names_in(id)).collect();
        old.retain(|(_, names)| is_sure && !names.iter().any(|name| cited.contains(&**name)));
    }
    store.write(|writer, _| writer.remove(&old.iter().map(|&(id, _)| id).collect::<Vec<_>>()));
}

/// Returns which runs to keep, for a history whose runs began at `times`.
pub fn retention(inputs: &Inputs, times: &[Timestamp]) -> Retention {
    let horizon = horizon(times, inputs.settings.retention, Timestamp::now());
    let register = inputs.register().1;
    let cited =
        register.iter().flat_map(|it| &it.entries).filter_map(|it| it.evidence_id.as_deref());
    Retention {
        horizon: horizon.filter(|_| is_safe_to_prune(inputs)).unwrap_or(Timestamp::MIN),
        cited: cited.flat_map(StoredReport::names_in).map(str::to_owned).collect(),
    }
}

/// Whether the settings and the register can be trusted to say what to keep. A bad setting may have
/// been meant to name another register or a longer retention, and a register with an error may cite
/// any run.
fn is_safe_to_prune(inputs: &Inputs) -> bool {
    inputs.settings_problems.iter().all(|problem| problem.code != Code::BadSetting)
        && inputs.register().1.is_none_or(|register| has_no_errors(&register))
}

fn has_no_errors(register: &Register) -> bool {
    register.problems.iter().all(|problem| problem.code.default_severity() != Severity::Error)
}
