//! Stores the causes that `investigate` found and the fixes that `verify` showed. There are few of
//! them, so all are read again after every change.

use rusqlite::{Connection, Result, Row, params};

use super::sql::{Statements, nanos, timestamp};
use super::writer::Writer;
use crate::history::{
    Conditions, Culprit, Diagnosis, FlakeCause, Measurement, TestName, VerifiedFix,
};
use crate::model::Key;

impl Writer<'_> {
    /// Stores a diagnosis, in place of any earlier one for the same test.
    pub fn diagnose(&self, Diagnosis { test, cause, fix }: &Diagnosis) -> Result<()> {
        self.drop_diagnosis(test)?;
        let (db, TestName { key, package }) = (self.db, test);
        let row = params![
            key.suite,
            key.classname,
            key.name,
            package.as_deref().unwrap_or_default(),
            fix.map(|fix| nanos(fix.at)),
            fix.map(|fix| fix.runs as i64),
        ];
        db.run("INSERT INTO diagnoses VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)?;
        let (id, Some(cause)) = (db.last_insert_rowid(), cause) else { return Ok(()) };

        let FlakeCause { kind, found, reproduce, body, command, folder, .. } = cause;
        let row = (id, kind, nanos(*found), reproduce, body, command, folder);
        db.run("INSERT INTO causes VALUES (?, ?, ?, ?, ?, ?, ?)", row)?;
        for (number, Culprit { key, is_file, path, body }) in (0..).zip(&cause.culprits) {
            let row = (id, number, &key.suite, &key.classname, &key.name, is_file, path, body);
            db.run("INSERT INTO culprits VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)?;
        }
        let measurements = [&cause.failing].into_iter().chain(&cause.control);
        for (is_control, Measurement { conditions, failed, runs }) in (0..).zip(measurements) {
            let Conditions { time_zone, hash_seed, shuffle_seed, is_busy, is_parallel } =
                conditions;
            let (failed, runs) = (*failed as i64, *runs as i64);
            db.run(
                "INSERT INTO measurements VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (
                    id,
                    is_control,
                    failed,
                    runs,
                    time_zone,
                    hash_seed,
                    shuffle_seed,
                    is_busy,
                    is_parallel,
                ),
            )?;
        }
        Ok(())
    }

    /// Deletes a test's diagnosis. If the name has no package, it is deleted in every package.
    pub fn drop_diagnosis(&self, TestName { key, package }: &TestName) -> Result<()> {
        let sql = "DELETE FROM diagnoses WHERE (suite, classname, name) = (?1, ?2, ?3)
            AND package = coalesce(?4, package)";
        self.db.run(sql, (&key.suite, &key.classname, &key.name, package)).map(drop)
    }

    pub fn drop_all_diagnoses(&self) -> Result<()> {
        self.db.run("DELETE FROM diagnoses", []).map(drop)
    }
}

/// Reads all diagnoses, sorted by test.
pub fn read_diagnoses(db: &Connection) -> Result<Vec<Diagnosis>> {
    let mut all = db.rows("SELECT * FROM diagnoses", [], |row| {
        let package = Some(row.get(4)?).filter(|it: &std::sync::Arc<str>| !it.is_empty());
        let fix = row.get::<_, Option<i64>>(5)?.zip(row.get::<_, Option<u32>>(6)?);
        Ok(Diagnosis {
            test: TestName { key: key(row, 1)?, package },
            cause: read_cause(db, row.get(0)?)?,
            fix: fix.map(|(at, runs)| VerifiedFix { at: timestamp(at), runs: runs as usize }),
        })
    })?;
    all.sort_by(|a, b| a.test.cmp(&b.test));
    Ok(all)
}

fn read_cause(db: &Connection, id: i64) -> Result<Option<FlakeCause>> {
    let culprit = |row: &Row| {
        let (is_file, path, body) = (row.get(5)?, row.get(6)?, row.get(7)?);
        Ok(Culprit { key: key(row, 2)?, is_file, path, body })
    };
    let measurement = |row: &Row| {
        let conditions = Conditions {
            time_zone: row.get(4)?,
            hash_seed: row.get(5)?,
            shuffle_seed: row.get(6)?,
            is_busy: row.get(7)?,
            is_parallel: row.get(8)?,
        };
        let runs = row.get::<_, u32>(3)? as usize;
        Ok(Measurement { conditions, failed: runs.min(row.get::<_, u32>(2)? as usize), runs })
    };
    let causes = db.rows("SELECT * FROM causes WHERE diagnosis = ?", [id], |row| {
        let sql = "SELECT * FROM measurements WHERE cause = ? ORDER BY is_control";
        let mut measurements = db.rows(sql, [id], measurement)?.into_iter();
        Ok(FlakeCause {
            kind: row.get(1)?,
            found: timestamp(row.get(2)?),
            culprits: db.rows(
                "SELECT * FROM culprits WHERE cause = ? ORDER BY number",
                [id],
                culprit,
            )?,
            failing: measurements.next().unwrap_or_default(),
            control: measurements.next(),
            reproduce: row.get(3)?,
            body: row.get(4)?,
            command: row.get(5)?,
            folder: row.get(6)?,
        })
    })?;
    Ok(causes.into_iter().next())
}

/// Reads a key from three columns, starting at the index `first`.
fn key(row: &Row, first: usize) -> Result<Key> {
    Ok(Key { suite: row.get(first)?, classname: row.get(first + 1)?, name: row.get(first + 2)? })
}
