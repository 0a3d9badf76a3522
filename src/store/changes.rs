//! Reads what has been written since a process last looked.

use std::sync::Arc;

use foldhash::HashMap;
use rusqlite::types::Type;
use rusqlite::{Connection, Error, Result, Row};

use super::failures::read_signature;
use super::sql::{Statements, timestamp};
use crate::history::{
    CaseDetails, CaseId, Change, ContentHash, Fingerprint, ForgottenTest, KeyId, NonPass, Origin,
    Place, ReportId, Run, SetId, SourceState, StoredReport, TreeState, unpack_order,
};
use crate::model::{Key, Position};
use crate::report::{Attempt, Attempts, ReportTime, Signature, SuiteError};

/// A row of the table `changes`: how far the store had come after one write.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Checkpoint {
    pub number: i64,
    pub token: i64,
    pub last_case: u32,
    pub last_report: ReportId,
    /// The number of the latest change to the forgotten tests.
    pub last_forgetting: i64,
    pub sources_checked: i64,
}

impl Checkpoint {
    pub fn latest(db: &Connection) -> Result<Self> {
        db.query_row("SELECT * FROM changes ORDER BY number DESC LIMIT 1", [], |row| {
            let (number, token, last_case, last_report, last_forgetting, sources_checked) =
                row.try_into()?;
            Ok(Self { number, token, last_case, last_report, last_forgetting, sources_checked })
        })
    }

    /// Whether the store still has this checkpoint. If not, the store has been replaced, or the
    /// checkpoint is so old that it was pruned. Either way, the caller must read everything again.
    pub fn is_in(self, db: &Connection) -> Result<bool> {
        Ok(db.value("SELECT token FROM changes WHERE number = ?", [self.number])?
            == Some(self.token))
    }
}

/// Reads what was written after `known`, up to `latest`. Pass `Checkpoint::default()` as `known` to
/// read the whole store.
pub fn read(db: &Connection, known: Checkpoint, latest: Checkpoint) -> Result<Change> {
    let (mut suite, mut classname, mut variant, mut file) = (None, None, None, None);
    let key = |row: &Row| {
        let suite = shared(row, 1, &mut suite)?.unwrap_or_default();
        let classname = shared(row, 2, &mut classname)?.unwrap_or_default();
        Ok((row.get(0)?, Key { suite, classname, name: row.get(3)? }))
    };
    let case = |row: &Row| {
        let (variant, file) = (shared(row, 3, &mut variant)?, shared(row, 4, &mut file)?);
        let (line, has_duplicate_name, repeat) = (row.get(5)?, row.get(6)?, row.get(7)?);
        let details = CaseDetails { variant, file, line, has_duplicate_name, repeat };
        Ok((row.get(0)?, row.get(2)?, details))
    };
    let (cases, reports) = ([known.last_case], [known.last_report]);
    let mut change = Change {
        keys: db.rows("SELECT id, suite, classname, name FROM tests WHERE id > ?", cases, key)?,
        cases: db.rows("SELECT * FROM cases WHERE id > ?", cases, case)?,
        sets: db.rows("SELECT id, cases FROM sets WHERE id > ?", reports, |row| row.try_into())?,
        reports: read_reports(db, known.last_report)?,
        source_states: read_source_states(db, known.number)?,
        sources_checked: timestamp(latest.sources_checked),
        diagnoses: Vec::new(),
        ..Change::default()
    };
    if latest.last_forgetting > known.number {
        change.forgotten_tests = Some(read_forgotten_tests(db)?);
    }
    if known != Checkpoint::default() {
        let sql = "SELECT id FROM removals WHERE change > ? AND kind = ?";
        let ids = |kind: &str| db.rows(sql, (known.number, kind), |row| row.get::<_, i64>(0));
        change.removed_reports = ids("report")?.into_iter().collect();
        change.removed_sets = ids("set")?.into_iter().collect();
        change.removed_cases = ids("case")?.into_iter().map(|id| id as u32).collect();
    }
    Ok(change)
}

pub fn read_forgotten_tests(db: &Connection) -> Result<Vec<ForgottenTest>> {
    db.rows("SELECT * FROM forgotten_tests ORDER BY 1, 2, 3, 4", [], forgotten_test)
}

pub fn forgotten_test(row: &Row) -> Result<ForgottenTest> {
    let (suite, classname, name, package, until) = row.try_into()?;
    Ok(ForgottenTest { key: Key { suite, classname, name }, package, until: timestamp(until) })
}

/// Reads a report's cases in the order in which they ran, which the history does not keep in
/// memory. If that order is missing or damaged, they come in the order of their ids.
pub fn read_order(db: Option<&Connection>, report: &StoredReport) -> Vec<CaseId> {
    let sql =
        "SELECT coalesce(timings.cases, sets.cases) FROM timings, sets WHERE report = ? AND id = ?";
    let packed = db.and_then(|db| db.value::<Vec<u8>>(sql, (report.id, report.set.id)).ok()?);
    let is_of_set = |own: &Vec<CaseId>| own.iter().all(|&case| report.set.cases.contains(case));
    let order = packed.and_then(|packed| unpack_order(&packed)).filter(is_of_set);
    order.unwrap_or_else(|| report.set.cases.iter().collect())
}

fn read_reports(db: &Connection, after: ReportId) -> Result<Vec<StoredReport<SetId>>> {
    let mut signatures: HashMap<i64, Arc<Signature>> = HashMap::default();
    let mut signature = |id: i64| -> Result<Arc<Signature>> {
        if let Some(known) = signatures.get(&id) {
            return Ok(known.clone());
        }
        Ok(signatures.entry(id).or_insert(read_signature(db, id)?.into()).clone())
    };

    let mut non_passes: HashMap<ReportId, Vec<NonPass>> = HashMap::default();
    db.rows("SELECT * FROM attempts WHERE report > ? ORDER BY 1, 2, 3", [after], |row| {
        let (case, at) = (row.get(1)?, Position { line: row.get(3)?, column: row.get(4)? });
        let failure = row.get::<_, Option<i64>>(7)?.map(&mut signature).transpose()?;
        let attempt = Attempt { status: row.get(6)?, failure, millis: None };
        let of_report = non_passes.entry(row.get(0)?).or_default();
        match of_report.last_mut().filter(|last| last.case == case) {
            Some(last) => last.attempts.push(attempt),
            None => {
                let attempts = Attempts::beginning_with(attempt, row.get(5)?);
                of_report.push(NonPass { case, key: case, at, attempts });
            }
        }
        Ok(())
    })?;
    let mut suite_errors: HashMap<ReportId, Vec<SuiteError<Signature>>> = HashMap::default();
    db.rows("SELECT * FROM suite_errors WHERE report > ? ORDER BY 1, 2", [after], |row| {
        let at = Position { line: row.get(3)?, column: row.get(4)? };
        let error = SuiteError { suite: row.get(2)?, at, failure: signature(row.get(5)?)? };
        suite_errors.entry(row.get(0)?).or_default().push(error);
        Ok(())
    })?;

    let sql =
        "SELECT * FROM reports JOIN runs ON runs.id = run WHERE reports.id > ? ORDER BY reports.id";
    let mut package = None;
    db.rows(sql, [after], |row| {
        let id = row.get(0)?;
        let origin = Origin {
            hash: row.get(3)?,
            source: row.get(4)?,
            place: Place { file: row.get(5)?, member: row.get(6)? },
            package: shared(row, 7, &mut package)?.unwrap_or_default(),
            seen: timestamp(row.get(8)?),
            run: run(row, 11)?,
        };
        Ok(StoredReport {
            id,
            origin,
            timestamp: row.get_ref(9)?.as_str_or_null()?.and_then(ReportTime::parse),
            set: row.get(2)?,
            non_passes: non_passes.remove(&id).unwrap_or_default().into(),
            suite_errors: suite_errors.remove(&id).unwrap_or_default(),
        })
    })
}

/// Reads a row of `runs`. `first` is the index of the column after the run's id.
fn run(row: &Row, first: usize) -> Result<Run> {
    let (tree, is_tentative): (Option<ContentHash>, _) = (row.get(first + 5)?, row.get(first + 6)?);
    Ok(Run {
        purpose: row.get(first)?,
        started: timestamp(row.get(first + 1)?),
        ended: row.get::<_, Option<i64>>(first + 2)?.map(timestamp),
        commit: row.get(first + 3)?,
        branch: row.get(first + 4)?,
        tree: tree.map(|hash| TreeState { hash: hash.0, is_tentative }),
        variant: row.get(first + 7)?,
        ci_id: row.get(first + 8)?,
        job: row.get(first + 9)?,
        host: row.get(first + 10)?,
        runner: row.get(first + 11)?,
        has_finished: row.get(first + 12)?,
        command: row.get(first + 13)?,
        folder: row.get(first + 14)?,
        unknown_fields: row.get(first + 15)?,
    })
}

fn read_source_states(db: &Connection, after: i64) -> Result<Vec<(KeyId, Arc<[SourceState]>)>> {
    let (mut all, mut of_key) = (Vec::new(), Vec::new());
    let (mut package, mut path) = (None, None);
    // The rows are read in descending order, so the row numbered 0 is the last one of each test.
    let sql = "SELECT * FROM definitions WHERE change > ? ORDER BY 1 DESC, 2 DESC, 3 DESC";
    db.rows(sql, [after], |row| {
        let fingerprint = |path| -> Result<Fingerprint> {
            let body = row.get_ref(9)?.as_blob_or_null()?.map(postcard::from_bytes).transpose();
            let body =
                body.map_err(|why| Error::FromSqlConversionFailure(9, Type::Blob, why.into()))?;
            let edited = timestamp(row.get(6)?);
            Ok(Fingerprint { path, edited, title: row.get(7)?, between: row.get(8)?, body })
        };
        of_key.push(SourceState {
            package: shared(row, 3, &mut package)?.unwrap_or_default(),
            at: timestamp(row.get(4)?),
            definition: shared(row, 5, &mut path)?.map(fingerprint).transpose()?,
        });
        if row.get::<_, i64>(2)? == 0 {
            all.push((row.get(1)?, of_key.drain(..).rev().collect()));
        }
        Ok(())
    })?;
    Ok(all)
}

/// Reads a text column. If the previous row had the same text, its allocation is shared.
fn shared(row: &Row, column: usize, previous: &mut Option<Arc<str>>) -> Result<Option<Arc<str>>> {
    let value = row.get_ref(column)?;
    if previous.as_deref().map(str::as_bytes) != value.as_bytes_or_null()? {
        *previous = value.as_str_or_null()?.map(Arc::from);
    }
    Ok(previous.clone())
}
