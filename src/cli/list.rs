//! `tests`: every test that has evidence, the most troublesome first.

use clap::builder::PossibleValuesParser;
use clap::{Args, ValueEnum};
use foldhash::HashMap;
use rayon::prelude::*;
use serde::Serialize;

use super::Error;
use super::output::{BOLD, Output};
use super::test_json::TestJson;
use super::workspace::{Loaded, WorkspaceOptions};
use crate::evidence::Verdict;
use crate::findings::{self, ReportStatus, Snapshot, Test};
use crate::html;
use crate::model::{FilePath, safe};
use crate::workspace::read_owners;

#[derive(Args)]
pub struct ListOptions {
    /// Only tests with this text in their suite, id or file, in any letter case
    filter: Option<String>,
    /// Only tests with one of these verdicts
    #[arg(long, value_delimiter = ',', value_parser = PossibleValuesParser::new(Verdict::ALL.map(Verdict::as_str)))]
    verdict: Vec<String>,
    /// Only tests with this owner: that of their entry in the register, or else one in CODEOWNERS
    #[arg(long)]
    owner: Option<String>,
    #[command(flatten)]
    workspace: WorkspaceOptions,
    /// How to print the list
    #[arg(long, value_enum, default_value = "text")]
    format: ListFormat,
}

#[derive(Clone, Copy, ValueEnum)]
enum ListFormat {
    Text,
    Json,
    /// One page for triage, which loads nothing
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
    loaded.warn_of_gaps();
    let snapshot = &loaded.snapshot;
    Ok(match options.format {
        ListFormat::Text => {
            let rows = ranked(&loaded, options, |test| (row(&loaded, test), fold(snapshot, test)));
            Output::text(table(folded(rows)))
        }
        ListFormat::Json => {
            let tests = ranked(&loaded, options, |test| TestJson::new(snapshot, test));
            Output::json(&ListJson { schema_version: "1", reports: reports_json(snapshot), tests })
        }
        ListFormat::Html => Output::plain(page(&loaded, options)),
    })
}

fn page(loaded: &Loaded, options: &ListOptions) -> String {
    let snapshot = &loaded.snapshot;
    let rows = ranked(loaded, options, |test| snapshot.triage_row(test));
    let triage = snapshot.triage(rows, &read_owners(&loaded.root));
    let name = loaded.root.path().file_name().unwrap_or_default().to_string_lossy();
    html::triage_page(&triage, &name, snapshot.facts.today, &snapshot.gaps())
}

pub fn reports_json(snapshot: &Snapshot) -> Vec<ReportJson> {
    let reports = snapshot.report_files().into_iter().map(|report| {
        let (status, message) = snapshot.status_of(report);
        ReportJson { path: report.place.to_string(), status, message }
    });
    reports.collect()
}

/// Only what `describe` makes of a test is kept, since all the runs of all tests would not fit.
fn ranked<'a, T: Send>(
    loaded: &'a Loaded,
    options: &ListOptions,
    describe: impl Fn(&Test<'a>) -> T + Sync,
) -> Vec<T> {
    let identities: Vec<_> = loaded.snapshot.facts.runs.tests().collect();
    let tests = identities
        .into_par_iter()
        .map(|test| loaded.snapshot.test(test))
        .filter(|test| options.admits(test));
    let described = tests.map(|test| (test.rank(), Ownership::of(&test), describe(&test)));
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

/// What says who owns a test.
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
    fn admits(&self, test: &Test) -> bool {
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

fn row(loaded: &Loaded, test: &Test) -> Row {
    let (evidence, rate) = (&test.evidence, test.evidence.rate());
    [
        test.state().to_owned(),
        format!("{} of {}", rate.failed, rate.runs),
        findings::strip(evidence),
        test.location().map_or_else(|| "-".to_owned(), |location| loaded.shown_line(location)),
        safe::line(evidence.key.test_id().trim()),
    ]
}

/// What the members of a family that have never failed have in common. They share one row.
fn fold(snapshot: &Snapshot, test: &Test) -> Option<(String, String)> {
    let family = snapshot.family(test).filter(|_| test.evidence.verdict() == Verdict::Passing)?;
    Some((test.evidence.key.suite.to_string(), family))
}

type Row = [String; 5];

fn folded(all: Vec<(Row, Option<(String, String)>)>) -> Vec<Row> {
    let (mut rows, mut places) = (Vec::<(Row, usize)>::new(), HashMap::default());
    for (row, family) in all {
        match family.map(|family| {
            *places.entry((family, row[0].clone(), row[3].clone())).or_insert(rows.len())
        }) {
            Some(place) if place < rows.len() => rows[place].1 += 1,
            _ => rows.push((row, 0)),
        }
    }
    let with_others = |(mut row, others): (Row, usize)| {
        row[4].extend((others > 0).then(|| format!(" (+{others} more of its family)")));
        row
    };
    rows.into_iter().map(with_others).collect()
}

fn table(rows: Vec<Row>) -> String {
    if rows.is_empty() {
        return "No tests.\n".to_owned();
    }
    let head = ["VERDICT", "FAILED", "RUNS", "DEFINITION", "TEST"].map(str::to_owned);
    let width = |column: usize| {
        rows.iter().chain([&head]).map(|row| row[column].chars().count()).max().unwrap_or(0)
    };
    let [a, b, c, d] = [0, 1, 2, 3].map(width);
    let line = |[verdict, failed, runs, place, test]: &Row| {
        format!("{verdict:a$}  {failed:b$}  {runs:c$}  {place:d$}  {test}")
    };
    let body: String = rows.iter().map(|row| line(row) + "\n").collect();
    format!("{BOLD}{}{BOLD:#}\n{body}", line(&head))
}
