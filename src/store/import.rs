//! Turns the rows of an export back into reports. The rows are untrusted, so all of them are
//! checked before any is used.

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use foldhash::HashMap;
use jiff::Timestamp;
use rayon::prelude::*;
use serde::Deserialize;

use super::ingest::{Ingested, Route};
use super::rows::{
    CaseRow, Export, FORMAT, FailureRow, NonPassRow, OriginRow, ReportRow, RevisionRow, RowId,
    Rows, VERSION, from_hex,
};
use super::writer::Writer;
use crate::history::{
    ContentHash, ForgottenTest, Numbers, Origin, Place, Provenance, Run, TreeState,
};
use crate::model::{Position, Status, safe};
use crate::report::{
    Attempt, Attempts, Execution, Failure, MAX_STORED_TESTS, Report, ReportTime, SuiteError,
};

/// The runs of an export, or of a store of an earlier version, ready to be ingested.
pub struct Import {
    cases: HashMap<RowId, Execution>,
    layouts: HashMap<RowId, Vec<RowId>>,
    failures: HashMap<RowId, Arc<Failure>>,
    reports: HashMap<RowId, ReportRow>,
    origins: Vec<(RowId, Origin)>,
    pub(super) forgotten_tests: Vec<ForgottenTest>,
}

/// The fields that every version of an export has. They are read first, to recognise a newer
/// version.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ExportHead {
    format: Option<String>,
    schema_version: Option<String>,
}

impl Import {
    /// Reads an export. If the bytes are not a usable export, the error explains why.
    pub fn read(bytes: &[u8], now: Timestamp) -> Result<Self, String> {
        const ADVICE: &str =
            "`flakesight history export` writes one, and `flakesight record` takes reports";
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let version = match serde_json::from_slice::<ExportHead>(bytes) {
            Err(error) if error.is_eof() && !bytes.is_empty() => {
                return Err("the export is cut off".to_owned());
            }
            Ok(ExportHead { format: Some(format), schema_version }) if format == FORMAT => {
                schema_version.unwrap_or_default()
            }
            _ => return Err(format!("it is not an export of a history; {ADVICE}")),
        };
        if version != VERSION {
            return Err(format!(
                "the export has version {}, from a newer flakesight; upgrade flakesight to import it",
                safe::quoted(&version)
            ));
        }
        let damaged = |why: String| format!("the export is damaged: {}", safe::line(&why));
        let export: Export =
            serde_json::from_slice(bytes).map_err(|why| damaged(why.to_string()))?;
        let mut import = Self::of(export.history, false).map_err(damaged)?;
        for (_, origin) in &mut import.origins {
            *origin = origin.clone().not_after(now);
            origin.source = origin.source.min(Provenance::Imported);
        }
        let until_now = |test: ForgottenTest| ForgottenTest { until: test.until.min(now), ..test };
        import.forgotten_tests = export.forgotten_tests.into_iter().map(until_now).collect();
        Ok(import)
    }

    /// Checks the rows, and returns an error that says what is wrong with them. `trusts_signatures`
    /// is set when migrating a store. Otherwise, signatures are computed again from the failures'
    /// text.
    pub(super) fn of(rows: Rows, trusts_signatures: bool) -> Result<Self, String> {
        let case = |(id, CaseRow { key, variant, file, line, has_duplicate_name })| {
            let mut execution = Execution::restored(key);
            (execution.variant, execution.file) = (variant, file);
            (execution.line, execution.has_duplicate_name) = (line, has_duplicate_name);
            (id, execution)
        };
        let failure = |(id, FailureRow { text, signature })| match signature {
            Some(signature) if trusts_signatures => {
                (id, Arc::new(Failure { written: text, signature: Arc::new(signature) }))
            }
            _ => (id, Failure::restored(&text)),
        };
        let mut import = Self {
            cases: rows.cases.into_iter().map(case).collect(),
            layouts: rows.layouts.into_iter().collect(),
            failures: rows.failures.into_par_iter().map(failure).collect(),
            reports: rows.reports.into_iter().collect(),
            origins: Vec::new(),
            forgotten_tests: Vec::new(),
        };
        for layout in import.layouts.values() {
            (layout.len() <= MAX_STORED_TESTS)
                .then_some(())
                .ok_or("a report has too many tests")?;
            layout.iter().try_for_each(|&id| look_up_row(&import.cases, id, "case").map(drop))?;
        }
        import.reports.values().try_for_each(|row| import.check(row))?;
        for (_, row) in rows.origins {
            let report = look_up_row(&import.reports, row.report, "report")?;
            import.origins.push((row.report, origin(row, report)?));
        }
        Ok(import)
    }

    fn check(&self, row: &ReportRow) -> Result<(), String> {
        let cases = look_up_row(&self.layouts, row.layout, "layout")?.len();
        check_outcomes(row, |at| (at as usize) < cases, |id| self.failures.contains_key(&id))
    }

    /// Writes the reports to the store, and returns for each whether it was new, known or
    /// forgotten.
    pub fn ingest(&self, writer: &mut Writer, route: Route) -> rusqlite::Result<Vec<Ingested>> {
        writer.forget_tests(&self.forgotten_tests)?;
        let ingest = |(id, origin): &(RowId, Origin)| {
            writer.ingest(&self.report(&self.reports[id]), origin, route)
        };
        self.origins.iter().map(ingest).collect()
    }

    fn report(&self, row: &ReportRow) -> Report {
        let failure = |id| self.failures[&id].clone();
        let layout = self.layouts[&row.layout].iter();
        let mut executions: Vec<Execution> = layout.map(|id| self.cases[id].clone()).collect();
        for one in &row.non_passes {
            restore_outcome(&mut executions[one.0 as usize], one, &failure);
        }
        let [mut workers, mut millis] = [&row.workers, &row.durations].map(|text| {
            Numbers::unpack(
                &BASE64_STANDARD.decode(text.as_deref().unwrap_or("")).unwrap_or_default(),
            )
        });
        for execution in &mut executions {
            execution.worker = workers.next().flatten().and_then(|worker| worker.try_into().ok());
            execution.attempts.iter_mut().for_each(|one| one.millis = millis.next().flatten());
        }
        Report {
            started: row.started.as_deref().and_then(ReportTime::parse),
            executions,
            suite_errors: suite_errors(row, &failure),
            ..Report::default()
        }
    }
}

/// Checks that a report's row is consistent. `has_case` and `has_failure` say whether a case or a
/// failure with a given number exists.
pub(super) fn check_outcomes(
    row: &ReportRow,
    has_case: impl Fn(u32) -> bool,
    has_failure: impl Fn(RowId) -> bool,
) -> Result<(), String> {
    let fit = row.non_passes.is_sorted_by(|a, b| a.0 < b.0)
        && row.non_passes.iter().all(|one| has_case(one.0) && !one.2.is_empty());
    fit.then_some(()).ok_or("an outcome does not fit its report")?;
    if let Some(id) = row.failures().find(|&id| !has_failure(id)) {
        return Err(format!("the failure {id} is missing"));
    }
    let is_time = row.started.as_deref().is_none_or(|time| ReportTime::parse(time).is_some());
    is_time.then_some(()).ok_or_else(|| "a report's time is no time".to_owned())
}

/// Copies a row's attempts into `execution`. The row must have passed [`check_outcomes`], or this
/// may panic.
pub(super) fn restore_outcome(
    execution: &mut Execution,
    (_, [line, column], attempts, is_incomplete): &NonPassRow,
    failure: &dyn Fn(RowId) -> Arc<Failure>,
) {
    let attempt = |&(status, id): &(Status, Option<RowId>)| Attempt {
        status,
        failure: id.filter(|_| status.is_failure()).map(failure),
        millis: None,
    };
    execution.at = Position { line: *line, column: *column };
    execution.attempts = Attempts::beginning_with(attempt(&attempts[0]), *is_incomplete);
    attempts[1..].iter().for_each(|later| execution.attempts.push(attempt(later)));
}

pub(super) fn suite_errors(
    row: &ReportRow,
    failure: &dyn Fn(RowId) -> Arc<Failure>,
) -> Vec<SuiteError> {
    let error = |&(ref suite, [line, column], id): &(Arc<str>, [u32; 2], RowId)| SuiteError {
        suite: suite.clone(),
        at: Position { line, column },
        failure: failure(id),
    };
    row.suite_errors.iter().map(error).collect()
}

fn look_up_row<'t, T>(
    table: &'t HashMap<RowId, T>,
    id: RowId,
    what: &str,
) -> Result<&'t T, String> {
    table.get(&id).ok_or_else(|| format!("the {what} {id} is missing"))
}

pub(super) fn origin(row: OriginRow, report: &ReportRow) -> Result<Origin, String> {
    let tree =
        |hash: &str, is_tentative| from_hex(hash).map(|hash| TreeState { hash, is_tentative });
    let (commit, tree) = match row.code {
        None => (None, None),
        Some(RevisionRow::Commit(commit)) => (Some(commit), None),
        Some(RevisionRow::Tree(hash)) => (row.checked_out, Some(tree(&hash, false)?)),
        Some(RevisionRow::TreeIfRewritten(hash)) => (None, Some(tree(&hash, true)?)),
    };
    let unknown =
        Some([&report.unknown, &row.unknown]).filter(|all| all.iter().any(|it| !it.is_empty()));
    let run = Run {
        started: row.time,
        ended: row.ended,
        commit,
        branch: row.branch,
        tree,
        variant: row.variant,
        ci_id: row.run_id,
        job: row.job,
        host: row.host,
        runner: row.runner,
        has_finished: row.finished,
        unknown_fields: unknown.map(|all| serde_json::json!(all).to_string().into()),
        ..Run::default()
    };
    let (hash, place) =
        (ContentHash(from_hex(&report.hash)?), Place { file: row.path, member: row.member });
    Ok(Origin { hash, source: row.source, place, package: row.package, seen: row.seen, run })
}
