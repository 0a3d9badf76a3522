//! Which sightings count, and in which order.

use foldhash::{HashMap, HashSet};
use jiff::SignedDuration;

use super::{ContentHash, History, Place, Provenance, Revision, Sighting};
use crate::model::FilePath;
use crate::model::words::natural_order;

/// Files that are copied or unpacked together get times this close, in no meaningful order.
const FILE_TIME_BLUR: SignedDuration = SignedDuration::from_secs(1);

/// What the places of reports hold now.
#[derive(Clone, Default)]
pub struct OnDisk {
    pub reports: HashMap<Place, ContentHash>,
    /// Files that cannot be read, as while their runner is at work. Their evidence stands.
    pub unreadable: HashSet<FilePath>,
    /// Files that are there, but not where the settings say that reports are.
    pub left_out: HashSet<FilePath>,
}

impl OnDisk {
    /// Without a look at the disk, the evidence of every place stands.
    pub fn unknown(history: &History) -> Self {
        let unreadable = history.sightings().map(|one| one.place.file.clone()).collect();
        Self { unreadable, ..Self::default() }
    }
}

/// A report that counts, as a part of its run.
pub struct Part {
    sighting: Sighting,
    /// The run's number in the order of all runs.
    pub run: u32,
    /// Whether its place holds it still, so that positions in it are good.
    pub is_current: bool,
    pub is_outage: bool,
}

/// Oldest first, with the places that hold a copy and the place that counts for each.
pub(super) fn counted(history: &History, on_disk: &OnDisk) -> (Vec<Part>, HashMap<Place, Place>) {
    let new =
        |sighting: Sighting, is_current| Part { sighting, run: 0, is_current, is_outage: false };
    let mut parts: Vec<Part> =
        history.given.values().map(|given| new((**given).clone(), false)).collect();
    for (place, known) in &history.at_places {
        let held = on_disk.reports.get(place);
        let current = known.iter().rposition(|one| Some(&one.report.hash) == held);
        let at_place = known.iter().enumerate().map(|(index, sighting)| {
            let revision = match sighting.revision.clone() {
                Revision::IfRewritten(tree_state) if known.len() > 1 => {
                    Revision::TreeState(tree_state)
                }
                Revision::IfRewritten(_) => Revision::Unknown,
                revision => revision,
            };
            new(Sighting { revision, ..(**sighting).clone() }, current == Some(index))
        });
        let at_place: Vec<Part> = at_place.collect();
        let is_a_runners_own = || {
            at_place.iter().filter(|part| part.is_local()).count() > 1
                && !on_disk.left_out.contains(&place.file)
        };
        if held.is_some() || on_disk.unreadable.contains(&place.file) || is_a_runners_own() {
            parts.extend(at_place);
        }
    }
    put_in_order(&mut parts);
    let (mut parts, copies) = without_copies(parts);
    put_in_order(&mut parts);
    (parts, copies)
}

/// By time. Where times cannot tell: by the order of recording, then by natural path order.
fn put_in_order(parts: &mut [Part]) {
    parts.sort_by_key(|part| part.time);
    let is_blurred = |a: &Part, b: &Part| {
        let by_file = !a.is_timed() && !b.is_timed();
        a.time == b.time || (by_file && b.time.duration_since(a.time) <= FILE_TIME_BLUR)
    };
    for tied in parts.chunk_by_mut(is_blurred) {
        tied.sort_by(|a, b| {
            let [a_recorded, b_recorded] =
                [a, b].map(|part| (part.source == Provenance::Recorded).then_some(part.seen));
            let [a_member, b_member] =
                [a, b].map(|part| part.place.member.as_deref().unwrap_or(""));
            a_recorded
                .cmp(&b_recorded)
                .then_with(|| natural_order(&a.place.file, &b.place.file))
                .then_with(|| natural_order(a_member, b_member))
                .then(a.seen.cmp(&b.seen))
        });
    }
}

/// A report without a time has a copy only in the file that it was recorded or exported from.
fn without_copies(mut parts: Vec<Part>) -> (Vec<Part>, HashMap<Place, Place>) {
    // What was recorded knows most, so it comes first and the others join it.
    parts.sort_by_key(|part| (part.source, (part.source != Provenance::File).then_some(part.seen)));
    let mut originals: HashMap<(ContentHash, Option<Place>), usize> = HashMap::default();
    let (mut kept, mut copies) = (Vec::<Part>::with_capacity(parts.len()), HashMap::default());
    for part in parts {
        let name = (part.report.hash, (!part.is_timed()).then(|| part.place.clone()));
        let may_join = |original: &usize| part.is_timed() || kept[*original].source < part.source;
        let Some(index) = originals.get(&name).copied().filter(may_join) else {
            originals.insert(name, kept.len());
            kept.push(part);
            continue;
        };
        let (Part { sighting: original, is_current, .. }, copy) = (&mut kept[index], part.sighting);
        if original.revision == Revision::Unknown {
            original.revision = copy.revision;
        }
        if original.package.is_empty() {
            original.package = copy.package;
        }
        if part.is_current && *is_current {
            copies.insert(copy.place, original.place.clone());
        } else if part.is_current {
            (original.place, *is_current) = (copy.place, true);
        }
    }
    (kept, copies)
}

impl std::ops::Deref for Part {
    type Target = Sighting;

    fn deref(&self) -> &Sighting {
        &self.sighting
    }
}
