//! `tests` lists every test in the history, the most troublesome first.

use std::cmp::Reverse;

use clap::builder::PossibleValuesParser;
use clap::{Args, ValueEnum};
use foldhash::HashMap;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use rayon::prelude::*;
use serde::Serialize;

use super::Error;
use super::list_table::{ListRow, table};
use super::loaded::LoadedWorkspace;
use super::output::{Output, print_status};
use super::test_json::TestJson;
use super::workspace::WorkspaceOptions;
use crate::evidence::Verdict;
use crate::findings::{ReportStatus, SelectedRuns, Snapshot, Test};
use crate::history::RunFilter;
use crate::html;
use crate::model::words::{count, nearest, seconds};
use crate::model::{FilePath, safe};
use crate::workspace::read_owners;

#[derive(Args)]
pub struct ListOptions {
    /// List only the tests with this text in their suite, id or file, ignoring case
    filter: Option<String>,
    /// List only the tests with one of these verdicts, separated by commas
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(Verdict::ALL.map(Verdict::as_str)))]
    verdict: Vec<String>,
    /// List only this owner's tests. A quarantined test belongs to the owner of its entry, and any
    /// other test to the owners of its file in CODEOWNERS
    #[arg(long)]
    owner: Option<String>,
    /// Judge each test only by the runs of this branch
    #[arg(long, value_name = "NAME")]
    branch: Option<String>,
    /// Judge each test only by the runs since a day in UTC, such as 2027-03-01, or since a time
    /// ago, such as 14d or 12h
    #[arg(long, value_name = "WHEN", value_parser = parse_since)]
    since: Option<Timestamp>,
    /// Rank the tests by this, the highest first [default: by the failures in their last 50 runs]
    #[arg(long, value_enum)]
    sort: Option<SortBy>,
    #[command(flatten)]
    workspace: WorkspaceOptions,
    /// How to print the list
    #[arg(long, value_enum, default_value = "text")]
    format: ListFormat,
}

#[derive(Clone, Copy, ValueEnum)]
enum SortBy {
    /// The number of runs that failed only because of the test, and then the time spent on its
    /// failures
    Cost,
    /// The share of its runs that failed
    Rate,
    /// The median duration of its passes
    Duration,
}

#[derive(Clone, Copy, ValueEnum)]
enum ListFormat {
    Text,
    Json,
    /// A self-contained web page for a team's triage
    Html,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ListJson<'a> {
    schema_version: &'static str,
    reports: Vec<ReportJson>,
    tests: Vec<TestJson<'a>>,
}

#[derive(Serialize)]
pub struct ReportJson {
    pub path: String,
    pub status: ReportStatus,
    pub message: Option<String>,
}

pub fn run(options: &ListOptions) -> Result<Output, Error> {
    let loaded = options.workspace.load(None)?;
    loaded.warn_of_missing_data();
    let snapshot = &loaded.snapshot;
    let filter = RunFilter { branch: options.branch.clone(), since: options.since };
    let runs = snapshot.select_runs(filter.clone());
    if runs.is_empty() && snapshot.facts.runs.count() > 0 {
        print_status("note", &why_no_run_fits(snapshot, &filter));
    }
    Ok(match options.format {
        ListFormat::Text => {
            let row = |test: &Test| {
                let sorted_by = options.sort.and_then(|sort| sort.cell(&runs, test));
                ListRow::new(&loaded, test, runs.clues(test).first(), sorted_by)
            };
            Output::text(table(
                ranked(&loaded, &runs, options, row),
                options.sort.and_then(SortBy::heading),
            ))
        }
        ListFormat::Json => {
            let tests =
                ranked(&loaded, &runs, options, |test| TestJson::new(snapshot, &runs, test));
            Output::json(&ListJson { schema_version: "1", reports: reports_json(snapshot), tests })
        }
        ListFormat::Html => {
            let columns = runs.triage_columns();
            let rows = ranked(&loaded, &runs, options, |test| runs.triage_row(test, &columns));
            let triage = runs.triage(rows, &columns, &read_owners(&loaded.root));
            let name = loaded.root.path().file_name().unwrap_or_default().to_string_lossy();
            let order = options.sort.map(SortBy::in_words);
            let heading = html::TriageHeading {
                name: &name,
                filter: &filter,
                today: snapshot.facts.today,
                order,
            };
            Output::plain(html::triage_page(
                &triage,
                &heading,
                &snapshot.missing_data_warnings(),
                &|_| None,
            ))
        }
    })
}

fn parse_since(text: &str) -> Result<Timestamp, &'static str> {
    let day = || text.parse::<Date>().ok()?.to_zoned_datetime(TimeZone::UTC).ok();
    let ago = || {
        Timestamp::now()
            .to_zoned_datetime(TimeZone::UTC)
            .checked_sub(text.parse::<Span>().ok()?.abs())
            .ok()
    };
    let found = text.parse().ok().or_else(|| Some(day().or_else(ago)?.timestamp()));
    found.ok_or("give a day such as 2027-03-01, or a time ago such as 14d, 2w or 12h")
}

fn why_no_run_fits(snapshot: &Snapshot, filter: &RunFilter) -> String {
    let branches =
        || snapshot.facts.runs.reports().iter().filter_map(|it| it.run.branch.as_deref());
    match filter.branch.as_deref().filter(|&wanted| branches().all(|branch| branch != wanted)) {
        Some(wanted) => {
            let near = nearest(wanted, branches())
                .map(|near| format!("; did you mean {}?", safe::quoted(near)));
            format!("no run is of the branch {}{}", safe::quoted(wanted), near.unwrap_or_default())
        }
        None => "no run is as recent as --since asks".to_owned(),
    }
}

impl SortBy {
    /// The value to sort by. Tests with higher values are listed first.
    fn key(self, runs: &SelectedRuns, test: &Test) -> (u64, u64) {
        match self {
            Self::Cost => {
                let cost = runs.cost(test);
                (cost.red_runs as u64, cost.time.on_failures)
            }
            // A share is never negative, so its bits sort in the same order as its value.
            Self::Rate => {
                (test.evidence.rate().share().to_bits(), test.evidence.rate().failed as u64)
            }
            Self::Duration => runs
                .cost(test)
                .time
                .passes
                .map_or((0, 0), |(median, slow)| (median.into(), slow.into())),
        }
    }

    fn in_words(self) -> &'static str {
        match self {
            Self::Cost => "the most costly first",
            Self::Rate => "the highest rate of failure first",
            Self::Duration => "the slowest first",
        }
    }

    /// The heading of the extra column for this order. The rate needs none, since the table always
    /// shows it.
    fn heading(self) -> Option<&'static str> {
        match self {
            Self::Cost => Some("COST"),
            Self::Rate => None,
            Self::Duration => Some("MEDIAN, P95"),
        }
    }

    fn cell(self, runs: &SelectedRuns, test: &Test) -> Option<String> {
        let (first, second) = self.key(runs, test);
        match self {
            Self::Cost => {
                Some(format!("{}, {}", count(first as usize, "red run"), seconds(second)))
            }
            Self::Rate => None,
            Self::Duration if runs.cost(test).time.passes.is_none() => Some("-".to_owned()),
            Self::Duration => Some(format!("{}, {}", seconds(first), seconds(second))),
        }
    }
}

pub fn reports_json(snapshot: &Snapshot) -> Vec<ReportJson> {
    let reports = snapshot.report_files().into_iter().map(|report| {
        let (status, message) = snapshot.status_of(report);
        ReportJson { path: report.place.to_string(), status, message }
    });
    reports.collect()
}

/// Filters and sorts the tests, and returns what `describe` makes of each. The `Test`s themselves
/// are dropped at once, because the runs of all tests would not fit in memory.
fn ranked<'a, T: Send>(
    loaded: &LoadedWorkspace,
    runs: &SelectedRuns<'a>,
    options: &ListOptions,
    describe: impl Fn(&Test<'a>) -> T + Sync,
) -> Vec<T> {
    let identities: Vec<_> = loaded.snapshot.facts.runs.tests().collect();
    let tests = identities
        .into_par_iter()
        .filter_map(|test| runs.test(test))
        .filter(|test| options.includes(test));
    let rank =
        |test: &Test<'a>| (Reverse(options.sort.map(|sort| sort.key(runs, test))), test.rank());
    let described = tests.map(|test| (rank(&test), Ownership::of(&test), describe(&test)));
    let mut described: Vec<_> = described.collect();
    if let Some(wanted) = &options.owner {
        let (owners, mut of_files) = (read_owners(&loaded.root), HashMap::default());
        let is_wanted = |owner: &str| {
            owner.trim_start_matches('@').eq_ignore_ascii_case(wanted.trim_start_matches('@'))
        };
        described.retain(|(_, ownership, _)| match ownership {
            Ownership::Entry(owner) => is_wanted(owner),
            Ownership::File(path) => *of_files
                .entry(path.clone())
                .or_insert_with(|| owners.of_file(path).into_iter().any(is_wanted)),
            Ownership::Unknown => false,
        });
    }
    described.sort_by(|(a, ..), (b, ..)| a.cmp(b));
    described.into_iter().map(|(.., description)| description).collect()
}

/// Where a test's owner comes from: its quarantine entry, or its file's line in CODEOWNERS.
enum Ownership<'a> {
    Entry(&'a str),
    File(FilePath),
    Unknown,
}

impl<'a> Ownership<'a> {
    fn of(test: &Test<'a>) -> Self {
        match (test.quarantine.and_then(|one| one.entry.owner.as_deref()), test.location()) {
            (Some(owner), _) => Self::Entry(owner),
            (None, Some(at)) => Self::File(at.path.clone()),
            (None, None) => Self::Unknown,
        }
    }
}

impl ListOptions {
    fn includes(&self, test: &Test) -> bool {
        let key = test.evidence.key;
        let has_text = |filter: &String| {
            let path = test.location().map_or("", |location| &location.path);
            [&*key.suite, &key.test_id(), path]
                .iter()
                .any(|text| text.to_lowercase().contains(&filter.to_lowercase()))
        };
        (self.verdict.is_empty()
            || self.verdict.iter().any(|verdict| verdict == test.evidence.verdict().as_str()))
            && self.filter.as_ref().is_none_or(has_text)
    }
}
