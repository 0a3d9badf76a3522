//! Writes the runs that count as one JSON file, which any workspace can import.

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::{HashMap, HashSet};
use rusqlite::{Connection, Result};

use super::changes::{read_forgotten_tests, read_order};
use super::failures::read_failure;
use super::rows::{
    CaseRow, Export, FORMAT, FailureRow, OriginRow, ReportRow, RevisionRow, RowId, Rows,
    UnknownFields, VERSION, to_hex,
};
use super::sql::Statements;
use super::timings::read_packed_timings;
use crate::history::{
    CaseDetails, CaseId, CountedReport, NonPass, Origin, Provenance, Runs, StoredReport,
};

/// Rows are numbered in the order in which they are needed, so the same runs give the same text.
struct Exporter<'a> {
    db: &'a Connection,
    runs: &'a Runs,
    rows: Rows,
    cases: HashMap<CaseId, RowId>,
    layouts: HashMap<Vec<CaseId>, RowId>,
    failures: HashMap<i64, RowId>,
}

#[derive(Default)]
pub struct Exported {
    pub text: String,
    pub runs: usize,
    pub reports: usize,
    /// How many reports were left out, because `sync` pulled them without their details.
    pub incomplete: usize,
}

pub fn export(
    db: Option<&Connection>,
    runs: &Runs,
    is_chosen: &dyn Fn(&StoredReport) -> bool,
) -> Result<Exported> {
    let (format, schema_version) = (FORMAT.to_owned(), VERSION.to_owned());
    let mut export =
        Export { format, schema_version, history: Rows::default(), forgotten_tests: Vec::new() };
    let (mut run_numbers, mut incomplete) = (HashSet::default(), 0);
    if let Some(db) = db {
        let (rows, cases, layouts, failures) = Default::default();
        let mut exporter = Exporter { db, runs, rows, cases, layouts, failures };
        for report in runs.reports().iter().filter(|report| is_chosen(report)) {
            match exporter.add(report)? {
                true => drop(run_numbers.insert(report.run_number)),
                false => incomplete += 1,
            }
        }
        (export.history, export.forgotten_tests) = (exporter.rows, read_forgotten_tests(db)?);
    }
    let text = serde_json::to_string(&export).expect("rows have only text as keys") + "\n";
    Ok(Exported {
        text,
        runs: run_numbers.len(),
        reports: export.history.reports.len(),
        incomplete,
    })
}

impl Exporter<'_> {
    /// Adds a report to the export. It returns `false` and adds nothing if the store lacks the
    /// report's details.
    fn add(&mut self, report: &CountedReport) -> Result<bool> {
        let db = self.db;
        let Some((workers, millis)) = read_packed_timings(db, report.id)? else { return Ok(false) };
        let order = read_order(Some(db), report);
        let non_passes =
            (0..).zip(&order).filter_map(|(at, &case)| Some((at, report.non_pass(case)?)));
        let row = report_row(db, report, non_passes, &mut |id| self.failure(id))?;
        let row = ReportRow {
            layout: self.layout(order),
            workers: workers.map(|packed| BASE64_STANDARD.encode(packed)),
            durations: millis.map(|packed| BASE64_STANDARD.encode(packed)),
            ..row
        };
        let origin = origin_row(report, report.is_local);
        let origin = OriginRow { report: push(&mut self.rows.reports, row), ..origin };
        push(&mut self.rows.origins, origin);
        Ok(true)
    }

    fn layout(&mut self, order: Vec<CaseId>) -> RowId {
        let Self { runs: Runs { catalog, .. }, rows, cases, layouts, .. } = self;
        let mut case_row = |&case: &CaseId| {
            *cases.entry(case).or_insert_with(|| {
                let CaseDetails { variant, file, line, has_duplicate_name, .. } =
                    catalog.details(case).clone();
                let key = catalog.key(catalog.key_of(case)).clone();
                push(&mut rows.cases, CaseRow { key, variant, file, line, has_duplicate_name })
            })
        };
        *layouts.entry(order).or_insert_with_key(|order| {
            push(&mut rows.layouts, order.iter().map(&mut case_row).collect())
        })
    }

    fn failure(&mut self, id: i64) -> Result<RowId> {
        if let Some(&known) = self.failures.get(&id) {
            return Ok(known);
        }
        let row = FailureRow { text: read_failure(self.db, id)?, signature: None };
        Ok(*self.failures.entry(id).or_insert(push(&mut self.rows.failures, row)))
    }
}

/// Builds a report's row, and leaves its layout and timings for the caller to fill in. Each of
/// `non_passes` comes with the number by which the row is to refer to its case. `failure` turns the
/// store's id of a failure into the number that the row is to use.
pub(super) fn report_row<'a>(
    db: &Connection,
    report: &StoredReport,
    non_passes: impl IntoIterator<Item = (u32, &'a NonPass)>,
    failure: &mut dyn FnMut(i64) -> Result<RowId>,
) -> Result<ReportRow> {
    let mut rows = Vec::new();
    for (number, one) in non_passes {
        let sql = "SELECT status, failure FROM attempts WHERE report = ? AND test_case = ? ORDER BY number";
        let attempts = db.rows(sql, (report.id, one.case), |row| {
            Ok((row.get(0)?, row.get::<_, Option<i64>>(1)?.map(&mut *failure).transpose()?))
        })?;
        let at = [one.at.line, one.at.column];
        rows.push((number, at, attempts, one.attempts.is_incomplete_retry()));
    }
    let sql =
        "SELECT suite, line, position, failure FROM suite_errors WHERE report = ? ORDER BY number";
    let suite_errors = db.rows(sql, [report.id], |row| {
        Ok((row.get(0)?, [row.get(1)?, row.get(2)?], failure(row.get(3)?)?))
    })?;
    let [unknown, _] = unknown_fields(report);
    Ok(ReportRow {
        hash: to_hex(report.hash.0),
        started: report.timestamp.map(|time| time.to_string()),
        layout: 0,
        non_passes: rows,
        suite_errors,
        workers: None,
        durations: None,
        unknown,
    })
}

/// The fields from a newer version that an import preserved: first those of the report's row, and
/// then those of the origin's row.
fn unknown_fields(origin: &Origin) -> [UnknownFields; 2] {
    let stored = origin.run.unknown_fields.as_deref();
    stored.and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default()
}

/// Builds an origin's row. The caller fills in the number of its report.
pub(super) fn origin_row(report: &Origin, is_local: bool) -> OriginRow {
    let [_, unknown] = unknown_fields(report);
    let run = report.run.clone();
    OriginRow {
        report: 0,
        source: report.source.min(Provenance::Imported),
        path: report.place.file.clone(),
        member: report.place.member.clone(),
        package: report.package.clone(),
        time: run.started,
        seen: report.seen,
        code: match run.tree {
            Some(tree) => is_local.then(|| RevisionRow::Tree(to_hex(tree.hash))),
            None => run.commit.clone().map(RevisionRow::Commit),
        },
        branch: run.branch,
        variant: run.variant,
        run_id: run.ci_id,
        job: run.job,
        checked_out: run.commit.filter(|_| is_local),
        ended: run.ended,
        host: run.host,
        runner: run.runner,
        finished: run.has_finished,
        unknown,
    }
}

fn push<T>(table: &mut Vec<(RowId, T)>, row: T) -> RowId {
    let id = table.len() as RowId + 1;
    table.push((id, row));
    id
}
