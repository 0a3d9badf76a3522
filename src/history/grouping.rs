//! Which reports make one run: one for each class, shard or variant.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use jiff::SignedDuration;

use super::{Interner, Labels, Part, Provenance};

/// The reports of one run begin within this time of each other.
const LONGEST_RUN: SignedDuration = SignedDuration::from_mins(30);

#[derive(PartialEq, Eq, Hash)]
enum Kin<'a> {
    RunId(&'a str),
    Folder(&'a str, Option<&'a str>, &'a Labels),
}

/// Numbers the runs by their first parts, and brings each run's parts together.
pub(super) fn number_runs(parts: &mut [Part], interner: &Interner) {
    let mut by_kin: HashMap<(Kin, Option<&str>), Vec<usize>> = HashMap::default();
    for (index, part) in parts.iter().enumerate() {
        by_kin.entry((kin(part), part.commit())).or_default().push(index);
    }
    let mut first_of: Vec<usize> = (0..parts.len()).collect();
    // For each key, the first part of the last run that was found to have it.
    let mut run_with = vec![usize::MAX; interner.key_count()];
    for ((kin, _), members) in by_kin {
        let mut first = members[0];
        let mut places = HashSet::default();
        for pair in members.windows(2) {
            let [before, next] = [&parts[pair[0]], &parts[pair[1]]];
            places.insert(&before.place);
            let mut fits = || {
                // Shards that are recorded on several machines may well have one path.
                let is_overwritten =
                    next.source != Provenance::Recorded && places.contains(&next.place);
                if is_overwritten
                    || next.time.duration_since(parts[first].time) > LONGEST_RUN
                    || Arc::ptr_eq(&before.report.layout, &next.report.layout)
                {
                    return false;
                }
                before.report.layout.0.iter().for_each(|slot| run_with[slot.key.index()] = first);
                next.report.layout.0.iter().all(|slot| run_with[slot.key.index()] != first)
            };
            if !matches!(kin, Kin::RunId(_)) && !fits() {
                first = pair[1];
                places.clear();
            }
            first_of[pair[1]] = first;
        }
    }

    for (part, first) in parts.iter_mut().zip(first_of) {
        part.run = first as u32;
    }
    parts.sort_by_key(|part| part.run);
    for (number, run) in (0..).zip(parts.chunk_by_mut(|a, b| a.run == b.run)) {
        run.iter_mut().for_each(|part| part.run = number);
    }
}

fn kin(part: &Part) -> Kin<'_> {
    fn folder(path: &str) -> &str {
        path.rsplit_once('/').map_or("", |(folder, _)| folder)
    }
    match (&part.labels.run_id, &part.place.member) {
        (Some(run_id), _) => Kin::RunId(run_id),
        (None, Some(member)) => Kin::Folder(&part.place.file, Some(folder(member)), &part.labels),
        (None, None) => Kin::Folder(folder(&part.place.file), None, &part.labels),
    }
}
