//! All tests at a glance: their ranking and runs, the failures that they share, and their owners.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use foldhash::{HashMap, HashSet};
use jiff::Timestamp;
use rayon::prelude::*;

use super::card::Line;
use super::trend::{TestTrend, Week};
use super::{SelectedRuns, Snapshot, Test, hover, sentences};
use crate::evidence::{Rate, Verdict};
use crate::history::{CountedReport, RunFilter, TestId};
use crate::locate::Location;
use crate::model::words::minute;
use crate::model::{FilePath, Key, safe};
use crate::register::{Entry, Owners, Standing, State};
use crate::report::Outcome;

/// The grid shows the same number of runs that decide the ranking.
const RUNS_IN_GRID: usize = crate::evidence::RECENT_RUNS;

pub struct Triage<'a> {
    pub runs: usize,
    /// Oldest first.
    pub weeks: Vec<Week>,
    /// A line of plain text for each run in the grid, oldest first.
    pub columns: Vec<String>,
    /// The most troublesome first.
    pub rows: Vec<TriageRow<'a>>,
    /// The previews of failures, the most widely shared first, each with the indexes of its rows.
    pub shared: Vec<(&'a str, Vec<usize>)>,
    /// The owners, those with the most tests first, each with the indexes of their rows that give
    /// trouble.
    pub owners: Vec<(Option<String>, Vec<usize>)>,
    /// The entries that are near their end or past it, the soonest first, each with its progress.
    pub ending: Vec<(&'a Entry, String)>,
}

pub struct TriageRow<'a> {
    test: TestId,
    pub key: &'a Key,
    /// Its verdict, or that it is gone.
    pub state: &'static str,
    pub heading: &'static str,
    pub rate: Rate,
    /// For each column in which it ran, its outcome there. A failure in an outage has none.
    pub cells: Vec<(u8, Option<Outcome>)>,
    pub location: Option<Location>,
    pub is_quarantined: bool,
    /// The owner in its entry, or else the owner of its file.
    pub owner: Option<String>,
    /// Whether it has failed and is neither fixed nor gone, or has an entry.
    pub gives_trouble: bool,
    /// Empty for a test that has never failed and has no entry.
    pub details: Vec<Line>,
    /// The previews of its failures. A signature often includes the test's own stack frame, so
    /// previews are better for finding a failure that several tests share.
    causes: BTreeSet<&'a str>,
    trend: TestTrend,
}

/// The runs of the grid and the weeks of the trend, which all rows share.
pub struct TriageColumns<'a> {
    /// The first report of each run, oldest first.
    runs: Vec<&'a CountedReport>,
    all_runs: usize,
    week_starts: Vec<Timestamp>,
}

impl<'a> SelectedRuns<'a> {
    pub fn triage_columns(&self) -> TriageColumns<'a> {
        let mut runs = self.reports.clone();
        runs.dedup_by_key(|report| report.run_number);
        let all_runs = runs.len();
        runs.drain(..all_runs.saturating_sub(RUNS_IN_GRID));
        TriageColumns { runs, all_runs, week_starts: self.week_starts() }
    }

    pub fn triage_row(&self, test: &Test<'a>, columns: &TriageColumns) -> TriageRow<'a> {
        let evidence = &test.evidence;
        let cell = |(run, outcome)| {
            let column = columns.runs.binary_search_by_key(&run, |report| report.run_number);
            Some((column.ok()? as u8, outcome))
        };
        let has_failed = evidence.counts.failures() > 0;
        let mut details = Vec::new();
        if has_failed || test.quarantine.is_some() {
            details.push(hover::headline(evidence));
            details.extend(self.snapshot.explanations(test, &self.clues(test)));
            details.extend(sentences::grounds(evidence));
            details.extend(self.cost_line(test));
            details.extend(hover::signatures(evidence));
            details.extend(self.snapshot.notes(test));
        }
        TriageRow {
            test: evidence.test,
            key: evidence.key,
            state: test.state(),
            heading: if test.is_gone { "Gone" } else { sentences::heading(evidence) },
            rate: evidence.rate(),
            cells: evidence.outcomes_by_run().filter_map(cell).collect(),
            trend: self.trend_of(test, &columns.week_starts),
            location: test.location().cloned(),
            is_quarantined: test.has_active_entry(),
            owner: test.quarantine.and_then(|one| one.entry.owner.clone()),
            gives_trouble: (has_failed && evidence.verdict() < Verdict::Fixed && !test.is_gone)
                || test.quarantine.is_some(),
            details,
            causes: evidence
                .signatures()
                .iter()
                .map(|counted| &*counted.signature.preview)
                .collect(),
        }
    }

    /// `rows` are in order. If they are only some of the tests, only their entries are listed.
    pub fn triage(
        &self,
        mut rows: Vec<TriageRow<'a>>,
        columns: &TriageColumns,
        owners: &Owners,
    ) -> Triage<'a> {
        let mut of_files: HashMap<FilePath, Option<String>> = HashMap::default();
        for row in rows.iter_mut().filter(|row| row.owner.is_none()) {
            let Some(Location { path, .. }) = &row.location else { continue };
            let owner = of_files.entry(path.clone()).or_insert_with(|| owners.first_of_file(path));
            row.owner = owner.clone();
        }

        let mut shared: BTreeMap<&str, Vec<usize>> = BTreeMap::new();
        let mut owned: BTreeMap<Option<String>, Vec<usize>> = BTreeMap::new();
        for (index, row) in rows.iter().enumerate().filter(|(_, row)| row.gives_trouble) {
            row.causes.iter().for_each(|&cause| shared.entry(cause).or_default().push(index));
            owned.entry(row.owner.clone()).or_default().push(index);
        }
        let mut shared: Vec<_> = shared.into_iter().filter(|(_, rows)| rows.len() > 1).collect();
        shared.sort_by_key(|(_, rows)| (Reverse(rows.len()), rows[0]));
        let mut owners: Vec<_> = owned.into_iter().collect();
        owners.sort_by_key(|(owner, rows)| (owner.is_none(), Reverse(rows.len())));

        Triage {
            runs: columns.all_runs,
            weeks: self.weeks(rows.iter().map(|row| &row.trend), &columns.week_starts),
            columns: columns.runs.iter().map(|report| column(report)).collect(),
            ending: self.snapshot.ending(&rows),
            shared,
            owners,
            rows,
        }
    }
}

impl Snapshot {
    /// The triage of all tests and runs.
    pub fn whole_triage(&self, owners: &Owners) -> Triage<'_> {
        let runs = self.select_runs(RunFilter::default());
        let (columns, tests) = (runs.triage_columns(), Vec::from_iter(self.facts.runs.tests()));
        let tests = tests.into_par_iter().filter_map(|test| runs.test(test));
        let mut rows: Vec<_> =
            tests.map(|test| (test.rank(), runs.triage_row(&test, &columns))).collect();
        rows.sort_by(|a, b| a.0.cmp(&b.0));
        runs.triage(rows.into_iter().map(|(_, row)| row).collect(), &columns, owners)
    }

    fn ending(&self, rows: &[TriageRow]) -> Vec<(&Entry, String)> {
        let is_whole = rows.len() == self.facts.runs.test_count();
        let listed: HashSet<TestId> = rows.iter().map(|row| row.test).collect();
        let is_ending = |(entry, standing): &(&Entry, Standing)| {
            (standing.state == State::Recovered || self.is_expiring(*standing))
                && (is_whole || self.tests_of(entry).iter().any(|test| listed.contains(test)))
        };
        let all = self.entries().iter().map(|entry| (entry, self.standing(entry)));
        let mut ending: Vec<_> = all.filter(is_ending).collect();
        ending.sort_by_key(|(_, standing)| standing.days_left);
        ending.into_iter().map(|(entry, now)| (entry, self.progress(entry, now))).collect()
    }
}

fn column(report: &CountedReport) -> String {
    let what = report.commit().map_or_else(
        || report.place.to_string(),
        |commit| sentences::short_commit(commit).to_owned(),
    );
    format!("{} · {}", minute(report.time), safe::line(&what))
}
