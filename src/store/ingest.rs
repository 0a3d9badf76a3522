//! Writes a report to the store. Every report goes through here, whatever its source.

use std::borrow::Cow;

use jiff::Timestamp;
use rusqlite::{Result, params};
use xxhash_rust::xxh3::xxh3_64;

use super::failures::{store_failure, without_text};
use super::sql::{Statements, nanos, timestamp};
use super::writer::Writer;
use crate::history::{
    CaseId, ContentHash, Numbers, Origin, Place, Provenance, ReportId, SetId, pack_order,
};
use crate::report::{Execution, Failure, Report, ReportTime, SuiteError};

/// How a report reached us. Each route has its own rule for recognising a report that is already
/// stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    Scan,
    /// The user asked to record the report, so it is stored even if it was forgotten earlier.
    Record,
    Import,
    /// The report was in a store of an earlier version, so it is kept without further checks.
    Migration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ingested {
    New(ContentHash),
    Known,
    Forgotten,
}

/// What a report holds, with the store's ids for its tests.
pub(super) struct ReportContent<'a> {
    pub started: Option<ReportTime>,
    /// In the order in which they ran, if there are timings.
    pub cases: Vec<CaseId>,
    pub timings: Option<PackedTimings>,
    pub non_passes: Vec<(CaseId, &'a Execution)>,
    pub suite_errors: &'a [SuiteError],
}

pub(super) struct PackedTimings {
    pub workers: Option<Vec<u8>>,
    pub millis: Option<Vec<u8>>,
}

const WITH_HASH: &str = "FROM reports JOIN runs ON runs.id = run WHERE hash = ?1 AND source = ?2";

impl Writer<'_> {
    pub fn ingest(&mut self, report: &Report, origin: &Origin, route: Route) -> Result<Ingested> {
        let is_timed = report.started.is_some();
        let is_new = match route {
            Route::Scan | Route::Import if self.is_forgotten(origin, is_timed)? => {
                return Ok(Ingested::Forgotten);
            }
            Route::Scan => !self.has_file(origin, is_timed)?,
            Route::Record if !self.admit_recording(origin, is_timed)? => false,
            Route::Record | Route::Import => return self.insert_once(report, origin),
            Route::Migration => true,
        };
        if is_new { self.insert(report, origin) } else { Ok(Ingested::Known) }
    }

    /// When a scan last found a new report at `place`, before `moment`.
    pub fn last_seen(&self, place: &Place, moment: Timestamp) -> Result<Option<Timestamp>> {
        let sql = "SELECT seen FROM reports WHERE path = ? AND member IS ? AND seen < ?
            AND source = 'file' ORDER BY seen DESC LIMIT 1";
        Ok(self.db.value(sql, (&place.file, &place.member, nanos(moment)))?.map(timestamp))
    }

    /// Whether the user has forgotten this report. A later run can write the same bytes if the
    /// report has no timestamp, so such a report counts as forgotten only up to the stored time.
    pub(super) fn is_forgotten(&self, origin: &Origin, is_timed: bool) -> Result<bool> {
        let sql = "SELECT until FROM forgotten_reports WHERE hash = ?";
        let until: Option<i64> = self.db.value(sql, [origin.hash])?;
        Ok(until.is_some_and(|until| is_timed || nanos(origin.run.started) <= until))
    }

    /// Whether a scanned report is already stored. If the report has no timestamp, the same bytes
    /// can come from a new run. They count as one if they were written again on different code, or
    /// if a different report was at the same path in between.
    fn has_file(&self, origin: &Origin, is_timed: bool) -> Result<bool> {
        let sql = format!(
            "SELECT 1 {WITH_HASH} AND path = ?3 AND member IS ?4 AND (?5 OR (
                (started = ?6 OR seen = ?7 OR ?8 IS NULL OR tree = ?8) AND NOT EXISTS (
                    SELECT 1 FROM reports AS other WHERE path = ?3 AND member IS ?4 AND source = ?2
                    AND other.seen > min(reports.seen, ?7) AND other.seen < max(reports.seen, ?7))))"
        );
        let Origin { hash, source, place: Place { file, member }, seen, run, .. } = origin;
        let tree = run.tree.map(|tree| ContentHash(tree.hash));
        let values = (hash, source, file, member, is_timed, nanos(run.started), nanos(*seen), tree);
        Ok(self.db.value::<i64>(&sql, values)?.is_some())
    }

    /// Prepares to record a report, and returns whether it may be stored. A recording with a commit
    /// replaces an earlier one of the same run without a commit. Otherwise, a report that has a
    /// timestamp is recorded only once, and keeps the commit that it was first recorded with.
    fn admit_recording(&mut self, origin: &Origin, is_timed: bool) -> Result<bool> {
        let Origin { hash, source, run, .. } = origin;
        if self.db.run("DELETE FROM forgotten_reports WHERE hash = ?", [hash])? > 0 {
            self.db.run(
                "DELETE FROM files WHERE path IN (SELECT path FROM files WHERE hash = ?)",
                [hash],
            )?;
        }
        if run.commit.is_some() {
            let sql =
                format!("SELECT reports.id {WITH_HASH} AND commit_id IS NULL AND started = ?3");
            self.remove(
                &self.db.rows(&sql, (hash, source, nanos(run.started)), |row| row.get(0))?,
            )?;
        }
        Ok(!is_timed
            || self.db.value::<i64>(&format!("SELECT 1 {WITH_HASH}"), (hash, source))?.is_none())
    }

    /// Stores a report unless the same run is stored already. Of two copies of one run, the one
    /// that was seen earlier is kept, so the order of imports does not matter. Recording a report
    /// again from another path or at another time does not make it a new run.
    fn insert_once(&mut self, report: &Report, origin: &Origin) -> Result<Ingested> {
        let Origin { hash, source, place: Place { file, member }, package, seen, run } = origin;
        let sql = format!(
            "SELECT reports.id, (seen, started, path, package) > (?5, ?6, ?3, ?7) {WITH_HASH} AND {}",
            match source {
                Provenance::Recorded => "(commit_id, branch, variant, ci_id) IS (?8, ?9, ?10, ?11)",
                _ => "(path, member, seen) IS (?3, ?4, ?5)",
            }
        );
        let values = params![
            hash,
            source,
            file,
            member,
            nanos(*seen),
            nanos(run.started),
            package,
            run.commit,
            run.branch,
            run.variant,
            run.ci_id,
        ];
        let values = if *source == Provenance::Recorded { values } else { &values[..7] };
        match self.db.rows(&sql, values, |row| row.try_into())?[..] {
            [] => self.insert(report, origin),
            [(known, true), ..] => {
                self.insert(report, origin)?;
                self.remove(&[known]).map(|()| Ingested::Known)
            }
            _ => Ok(Ingested::Known),
        }
    }

    fn insert(&mut self, report: &Report, origin: &Origin) -> Result<Ingested> {
        let report = &*self.without_replays(report)?;
        let cases = self.case_ids(report)?;
        let (mut workers, mut millis) = (Numbers::default(), Numbers::default());
        let mut non_passes = Vec::new();
        for (execution, &case) in report.executions.iter().zip(&cases) {
            workers.push(execution.worker.map(u32::from));
            execution.attempts.iter().for_each(|attempt| millis.push(attempt.millis));
            non_passes.extend((!execution.attempts.is_plain_pass()).then_some((case, execution)));
        }
        let timings = Some(PackedTimings { workers: workers.pack(), millis: millis.pack() });
        let Report { started, suite_errors, .. } = report;
        let content = ReportContent { started: *started, cases, timings, non_passes, suite_errors };
        self.insert_content(content, origin).map(|()| Ingested::New(origin.hash))
    }

    pub(super) fn insert_content(&mut self, report: ReportContent, origin: &Origin) -> Result<()> {
        let id = self.write.checkpoint.last_report.saturating_add(1);
        self.write.checkpoint.last_report = id;
        let (set, order) = self.set_of(&report.cases, id)?;
        let (db, Origin { hash, source, place, package, seen, run }) = (self.db, origin);
        let row = params![
            id,
            run.purpose,
            nanos(run.started),
            run.ended.map(nanos),
            run.commit,
            run.branch,
            run.tree.map(|tree| ContentHash(tree.hash)),
            run.tree.is_some_and(|it| it.is_tentative),
            run.variant,
            run.ci_id,
            run.job,
            run.host,
            run.runner,
            run.has_finished,
            run.command,
            run.folder,
            run.unknown_fields,
        ];
        db.run("INSERT INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)?;
        let stamped = report.started.map(|time| time.to_string());
        db.run(
            "INSERT INTO reports VALUES (?1, ?1, ?, ?, ?, ?, ?, ?, ?, ?)",
            (id, set, hash, source, &place.file, &place.member, package, nanos(*seen), stamped),
        )?;
        for (case, execution) in report.non_passes {
            self.insert_attempts((id, case), execution, origin)?;
        }
        if let Some(PackedTimings { workers, millis }) = report.timings {
            db.run("INSERT INTO timings VALUES (?, ?, ?, ?)", (id, order, workers, millis))?;
        }
        for (number, error) in (0..).zip(report.suite_errors) {
            let (signature, failure) = store_failure(db, &error.failure)?;
            db.run(
                "INSERT INTO suite_errors VALUES (?, ?, ?, ?, ?, ?, ?)",
                (id, number, &error.suite, error.at.line, error.at.column, signature, failure),
            )?;
        }
        Ok(())
    }

    /// A pass from a runner's cache is no new run of the test. It is kept only for a test that has no
    /// run yet, since then the run that it repeats was never seen.
    fn without_replays<'r>(&self, report: &'r Report) -> Result<Cow<'r, Report>> {
        if !report.executions.iter().any(|one| one.notes.is_replayed) {
            return Ok(Cow::Borrowed(report));
        }
        let (mut kept, sql) = (Vec::new(), "SELECT 1 FROM tests WHERE digest = ?");
        for one in &report.executions {
            if !one.notes.is_replayed || self.db.value::<i64>(sql, [one.digest as i64])?.is_none() {
                kept.push(one.clone());
            }
        }
        Ok(Cow::Owned(Report { executions: kept, ..report.clone() }))
    }

    /// Finds the set with these cases, or creates it under `id`. It also returns the packed order
    /// of the cases, if that differs from the set's own order.
    fn set_of(&self, cases: &[CaseId], id: SetId) -> Result<(SetId, Option<Vec<u8>>)> {
        let hashes = cases.iter().map(|case| xxh3_64(&case.to_le_bytes()) as i64);
        let (digest, order) = (hashes.fold(0, i64::wrapping_add), pack_order(cases));
        let sql = "SELECT id, cases = ? FROM sets WHERE digest = ?";
        match self.db.rows(sql, (&order, digest), |row| <(SetId, bool)>::try_from(row))?[..] {
            [(known, has_order), ..] => Ok((known, (!has_order).then_some(order))),
            [] => self
                .db
                .run("INSERT INTO sets VALUES (?, ?, ?)", (id, digest, order))
                .map(|_| (id, None)),
        }
    }

    /// Stores a case's attempts. If the user has forgotten the test, the text of its failures is
    /// left out, even when it arrives in a copy of the original report.
    fn insert_attempts(
        &self,
        (report, case): (ReportId, CaseId),
        Execution { key, at, attempts, .. }: &Execution,
        origin: &Origin,
    ) -> Result<()> {
        let sql = "SELECT 1 FROM forgotten_tests WHERE (suite, classname, name) = (?, ?, ?)
            AND package IN ('', ?) AND until >= (SELECT min(seen) FROM reports
                WHERE id = ? OR (hash = ? AND timestamp IS NOT NULL AND ? = 'file'))";
        let test = (
            &key.suite,
            &key.classname,
            &key.name,
            &origin.package,
            report,
            origin.hash,
            origin.source,
        );
        let is_forgotten =
            self.write.checkpoint.last_forgetting > 0 && self.db.value::<i64>(sql, test)?.is_some();
        let is_incomplete = attempts.is_incomplete_retry();
        for (number, attempt) in (0..).zip(attempts.iter()) {
            let store = |failure: &Failure| match is_forgotten {
                true => store_failure(self.db, &without_text(&failure.signature.id)),
                false => store_failure(self.db, failure),
            };
            let (signature, failure) = attempt.failure.as_deref().map(store).transpose()?.unzip();
            self.db.run(
                "INSERT INTO attempts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    report,
                    case,
                    number,
                    at.line,
                    at.column,
                    is_incomplete,
                    attempt.status,
                    signature,
                    failure,
                ),
            )?;
        }
        Ok(())
    }
}
