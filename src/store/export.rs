//! Writes the runs that count as one JSON file, which any workspace can import.

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::HashMap;
use rusqlite::{Connection, Result};

use super::changes::{read_forgotten_tests, read_order};
use super::failures::read_failure;
use super::rows::{
    CaseRow, Export, FORMAT, FailureRow, OriginRow, ReportRow, RevisionRow, RowId, Rows,
    UnknownFields, VERSION, to_hex,
};
use super::sql::Statements;
use crate::history::{CaseDetails, CaseId, CountedReport, Provenance, Revision, Runs};

/// Rows are numbered in the order in which they are needed, so the same runs give the same text.
struct Exporter<'a> {
    db: &'a Connection,
    runs: &'a Runs,
    rows: Rows,
    cases: HashMap<CaseId, RowId>,
    layouts: HashMap<Vec<CaseId>, RowId>,
    failures: HashMap<i64, RowId>,
}

pub fn export(db: Option<&Connection>, runs: &Runs) -> Result<String> {
    let (format, schema_version) = (FORMAT.to_owned(), VERSION.to_owned());
    let mut export =
        Export { format, schema_version, history: Rows::default(), forgotten_tests: Vec::new() };
    if let Some(db) = db {
        let (rows, cases, layouts, failures) = Default::default();
        let mut exporter = Exporter { db, runs, rows, cases, layouts, failures };
        runs.reports().iter().try_for_each(|report| exporter.add(report))?;
        (export.history, export.forgotten_tests) = (exporter.rows, read_forgotten_tests(db)?);
    }
    Ok(serde_json::to_string(&export).expect("rows have only text as keys") + "\n")
}

impl Exporter<'_> {
    fn add(&mut self, report: &CountedReport) -> Result<()> {
        type Packed = Option<Vec<u8>>;
        let (db, sql) = (self.db, "SELECT workers, millis FROM timings WHERE report = ?");
        let timings = db.rows(sql, [report.id], |row| <(Packed, Packed)>::try_from(row))?;
        // Another process may just have removed the report.
        let [(workers, millis)] = &timings[..] else { return Ok(()) };
        let order = read_order(Some(db), report);

        let mut non_passes = Vec::new();
        for (index, one) in
            (0..).zip(&order).filter_map(|(at, &case)| Some((at, report.non_pass(case)?)))
        {
            let sql = "SELECT status, failure FROM attempts WHERE report = ? AND test_case = ? ORDER BY number";
            let attempts = db.rows(sql, (report.id, one.case), |row| {
                let failure =
                    row.get::<_, Option<i64>>(1)?.map(|id| self.failure(id)).transpose()?;
                Ok((row.get(0)?, failure))
            })?;
            let at = [one.at.line, one.at.column];
            non_passes.push((index, at, attempts, one.attempts.is_incomplete_retry()));
        }
        let sql = "SELECT suite, line, position, failure FROM suite_errors WHERE report = ? ORDER BY number";
        let suite_errors = db.rows(sql, [report.id], |row| {
            Ok((row.get(0)?, [row.get(1)?, row.get(2)?], self.failure(row.get(3)?)?))
        })?;

        let unknown = report.run.unknown_fields.as_deref().map(serde_json::from_str);
        let [of_report, of_origin]: [UnknownFields; 2] =
            unknown.and_then(std::result::Result::ok).unwrap_or_default();
        let row = ReportRow {
            hash: to_hex(report.hash.0),
            started: report.timestamp.map(|time| time.to_string()),
            layout: self.layout(order),
            non_passes,
            suite_errors,
            workers: workers.as_ref().map(|packed| BASE64_STANDARD.encode(packed)),
            durations: millis.as_ref().map(|packed| BASE64_STANDARD.encode(packed)),
            unknown: of_report,
        };
        let id = push(&mut self.rows.reports, row);
        push(&mut self.rows.origins, origin_row(report, id, of_origin));
        Ok(())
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

fn origin_row(report: &CountedReport, id: RowId, unknown: UnknownFields) -> OriginRow {
    let run = report.run.clone();
    OriginRow {
        report: id,
        source: report.source.min(Provenance::Imported),
        path: report.place.file.clone(),
        member: report.place.member.clone(),
        package: report.package.clone(),
        time: run.started,
        seen: report.seen,
        code: match report.revision() {
            Revision::Unknown => None,
            Revision::Commit(commit) => Some(RevisionRow::Commit(commit.into())),
            Revision::Tree(hash) => Some(RevisionRow::Tree(to_hex(hash))),
        },
        branch: run.branch,
        variant: run.variant,
        run_id: run.ci_id,
        job: run.job,
        checked_out: run.commit.filter(|_| report.is_local),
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
