//! The clues in what surrounds a run: its variant, its host, its hour, and the other tests that fail in it.

use std::collections::{BTreeMap, BTreeSet};

use super::comparison::{Association, GroupedRuns, rates};
use super::{Clue, ClueKind, RunSample, SampleSet, TestRecord};
use crate::evidence::Rate;

const LONGEST_HOURS: usize = 6;

/// On fewer days, failures at one hour may be a single bad afternoon or two.
const LEAST_DAYS: usize = 3;

pub fn variant(record: &TestRecord) -> Option<Clue> {
    let comparison = GroupedRuns::new(record, record.samples_where(|_| true), |_| ());
    let found = worst_place(record, &comparison, |sample| sample.variant)?;
    Some(found.clue(ClueKind::Variant(found.candidates[0].to_owned())))
}

/// Hosts are compared on one variant, or each host of a bad variant would seem bad itself.
pub fn host(record: &TestRecord) -> Option<Clue> {
    let comparison =
        GroupedRuns::new(record, record.samples_where(|_| true), |sample| sample.variant);
    let found = worst_place(record, &comparison, |sample| sample.host)?;
    Some(found.clue(ClueKind::Host(found.candidates[0].to_owned())))
}

/// The variant or host on which the test fails significantly more often. One on which it never
/// passes is skipped, since the verdict `broken` already says that.
fn worst_place<'a>(
    record: &TestRecord<'a>,
    comparison: &GroupedRuns,
    place: impl Fn(&RunSample<'a>) -> Option<&'a str>,
) -> Option<Association<&'a str>> {
    let (mut places, runs) = (BTreeMap::<&str, SampleSet>::new(), record.samples.len());
    for (at, sample) in record.samples.iter().enumerate() {
        let Some(name) = place(sample) else { continue };
        places.entry(name).or_insert_with(|| SampleSet::with_capacity(runs)).insert(at);
    }
    let mut found = comparison.associations(places.into_iter()).into_iter();
    found.find(|one| one.is_significant() && one.with.failed < one.with.runs)
}

pub fn time_of_day(record: &TestRecord) -> Option<Clue> {
    let hours_since_1970 = |sample: &RunSample| sample.time.as_second().div_euclid(3600);
    let hour = |sample: &RunSample| hours_since_1970(sample).rem_euclid(24) as usize;
    let failures = || record.samples.iter().filter(|sample| sample.has_failed);

    // Runs in one hour often fail for one reason, so only the first of them counts.
    let (variants, mut seen) =
        (BTreeSet::from_iter(failures().map(|it| it.variant)), BTreeSet::new());
    let mut hourly = record.samples_where(|sample| variants.contains(&sample.variant));
    for at in hourly.clone().ones() {
        hourly.set(at, seen.insert(hours_since_1970(&record.samples[at])));
    }
    let is_within = |[first, last]: [usize; 2], hour: usize| {
        (hour + 24 - first) % 24 <= (last + 24 - first) % 24
    };
    let within = |hours| record.samples_where(|sample| is_within(hours, hour(sample)));
    // Shorter spans come first, so the shortest wins among spans that hold the same runs.
    let spans =
        (0..LONGEST_HOURS).flat_map(|more| (0..24).map(move |first| [first, (first + more) % 24]));
    let comparison = GroupedRuns::of_like_runs(record, hourly);
    let found = comparison.associations(spans.map(|hours| (hours, within(hours))));
    let best = found.first().filter(|best| best.is_significant())?;

    let hours = best.candidates[0];
    let inside = failures().filter(|sample| is_within(hours, hour(sample)));
    let days = BTreeSet::from_iter(
        inside.map(|it| (hours_since_1970(it) - hours[0] as i64).div_euclid(24)),
    );
    let mut by_hour = vec![Rate::default(); 24];
    record.samples.iter().for_each(|sample| by_hour[hour(sample)].add(sample.has_failed));
    let (all, failed) = (record.samples_where(|_| true), record.samples_where(|it| it.has_failed));
    let (with, without) = rates(&within(hours), &all, &failed);
    (days.len() >= LEAST_DAYS).then(|| Clue {
        with,
        without,
        ..best.clue(ClueKind::TimeOfDay { hours, by_hour })
    })
}

pub fn together(record: &TestRecord) -> Option<Clue> {
    let comparison = GroupedRuns::of_like_runs(record, record.samples_where(|_| true));
    let mut found = comparison.associations(record.companions.iter().cloned());
    // The companions were picked for having failed with it, out of all the tests that fail.
    found.iter_mut().for_each(|one| one.tried = one.tried.max(record.failing_tests));
    found.retain(Association::is_significant);
    let tests = found.iter().flat_map(|one| one.candidates.iter().copied()).collect();
    Some(found.first()?.clue(ClueKind::Together(tests)))
}
