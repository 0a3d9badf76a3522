//! A run that flakesight has started counts once, even if the project's own reporter wrote a report of it.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use jiff::{SignedDuration, Timestamp};
use roaring::RoaringBitmap;

use super::counted::CountedReport;
use super::facts::History;
use super::stored::{Place, Provenance, StoredReport};
use crate::model::CLOCK_LAG;

/// Some runners cut the time in their reports to whole seconds.
const ROUNDING: SignedDuration = SignedDuration::from_secs(1);

struct StartedRun<'a> {
    first: &'a StoredReport,
    keys: RoaringBitmap,
    packages: HashSet<&'a str>,
}

/// Removes the reports that duplicate a run which flakesight started. Returns each place that still
/// holds such a report, with the place of the run that counts instead.
pub(super) fn remove_reports_of_started_runs(
    reports: &mut Vec<CountedReport>,
    history: &History,
) -> HashMap<Place, Place> {
    let mut runs: BTreeMap<Timestamp, StartedRun> = BTreeMap::new();
    let mut longest = SignedDuration::ZERO;
    for first in history.reports().filter(|report| report.run.was_started()) {
        let empty =
            || StartedRun { first, keys: RoaringBitmap::new(), packages: HashSet::default() };
        let run = runs.entry(first.run.started).or_insert_with(empty);
        run.keys |= &first.set.keys;
        run.packages.insert(&first.package);
        longest = longest.max(run.end().duration_since(first.run.started));
    }
    let mut copies = HashMap::default();
    if runs.is_empty() {
        return copies;
    }

    let around = |time: Timestamp| {
        let earliest = time.checked_sub(longest).unwrap_or(Timestamp::MIN);
        runs.range(earliest..=time.checked_add(ROUNDING).unwrap_or(time)).map(|(_, run)| run)
    };
    let mut current: HashSet<(Timestamp, Place)> = HashSet::default();
    reports.retain(|report| {
        let mut near = around(report.seen).chain(around(report.run.started));
        let run = near.find(|run| !report.run.was_started() && run.is_duplicated_by(report));
        if let Some(run) = run.filter(|_| report.is_current) {
            current.insert((run.first.run.started, report.place.clone()));
            copies.insert(report.place.clone(), run.first.place.clone());
        }
        run.is_none()
    });
    // Where the run was read from that very file, the file is no copy.
    for report in reports.iter_mut().filter(|report| report.run.was_started()) {
        if current.contains(&(report.run.started, report.place.clone())) {
            report.is_current = true;
            copies.remove(&report.place);
        }
    }
    copies
}

impl StartedRun<'_> {
    fn end(&self) -> Timestamp {
        self.first.run.ended.unwrap_or(self.first.run.started)
    }

    fn is_duplicated_by(&self, report: &StoredReport) -> bool {
        let (own, other) = (&self.first.run, &report.run);
        let since = |slack| own.started.checked_sub(slack).unwrap_or(own.started)..=self.end();
        let began_meanwhile = since(ROUNDING).contains(&other.started);
        let came_meanwhile =
            report.source == Provenance::File && since(CLOCK_LAG).contains(&report.seen);
        // A build daemon, such as Gradle's, outlives a run that is cut short, and writes its reports afterwards.
        let came_late =
            own.has_finished == Some(false) && began_meanwhile && report.seen >= own.started;
        let is_at_the_same_time = match other.tree {
            // The report that `--junit` writes afterwards has the run's own time.
            _ if report.is_timed() && other.started == own.started => true,
            Some(_) => came_meanwhile || came_late,
            None if came_meanwhile => began_meanwhile,
            // It was recorded or copied later, and another job may have run the same tests at the same time.
            None => {
                let is_same_job = own.ci_id.is_some()
                    && (&own.ci_id, &own.variant, &own.job)
                        == (&other.ci_id, &other.variant, &other.job);
                began_meanwhile
                    && report.seen >= own.started
                    && (is_same_job || own.host == other.host)
            }
        };
        let is_in_package = self.packages.contains(&*report.package);
        let is_in_reach = is_in_package || report.package.is_empty() || self.packages.contains("");
        // A reporter with settings of its own may give the same tests other keys.
        let has_its_tests = (is_in_reach && !self.keys.is_disjoint(&report.set.keys))
            || (is_in_package && own.runner.is_some() && own.runner == other.runner);
        // The daemon also reports on the class that was cut off, of which the run itself has no test.
        let is_its_rest = came_late && is_in_reach && other.runner.is_none();
        is_at_the_same_time && (has_its_tests || is_its_rest)
    }
}
