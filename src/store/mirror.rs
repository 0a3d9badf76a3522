//! What the database holds, as far as this process knows, so that only differences are written.

use std::collections::BTreeMap;
use std::sync::Arc;

use rusqlite::{Connection, Row, params};

use super::decode::{self, decode};
use super::numbering::{Numbering, failure_row};
use super::rows::{ForgottenReport, ForgottenTest, RowId, Rows, from_hex, to_hex};
use super::source_log::{read_source_log, write_source_log};
use super::tables::{read, read_in_batches, write};
use super::{Fault, KnownFile, Ledger};
use crate::history::{ContentHash, History, SourceLog, Tombstones};
use crate::model::FilePath;

pub struct Mirror {
    /// Every write gives the database a new one.
    token: i64,
    numbering: Numbering,
    tombstones: Tombstones,
    source_log: SourceLog,
    known_files: BTreeMap<FilePath, KnownFile>,
}

impl Mirror {
    pub fn is_of(&self, connection: &Connection) -> Result<bool, Fault> {
        Ok(token(connection)? == self.token)
    }

    /// Fills `history`, which has no facts yet.
    pub fn load(connection: &Connection, mut history: History) -> Result<(Self, Ledger), Fault> {
        let layout = |row: &Row| {
            let (ids, _) = row.get_ref(1)?.as_blob()?.as_chunks();
            Ok((row.get(0)?, ids.iter().map(|&id| RowId::from_le_bytes(id)).collect()))
        };
        let mut failures = Vec::new();
        read_in_batches(connection, "failures", |rows| {
            failures.extend(decode::failures(rows, true, &mut history.interner))
        })?;
        let rows = Rows {
            cases: read(connection, "cases")?,
            layouts: connection
                .prepare("SELECT * FROM layouts")?
                .query_map([], layout)?
                .collect::<Result<_, _>>()?,
            failures,
            reports: read(connection, "reports")?,
            sightings: read(connection, "sightings")?,
        };
        let mut numbering = Numbering::default();
        let (sightings, source_log) = std::thread::scope(|scope| {
            let decoding = scope.spawn(|| decode(rows, &mut history.interner, &mut numbering));
            let source_log = read_source_log(connection);
            (decoding.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)), source_log)
        });
        let source_log = source_log?;
        for (id, sighting) in sightings.map_err(Fault::Damaged)? {
            let sighting = Arc::new(sighting);
            numbering.sightings.insert(&sighting, id);
            history.restore(sighting);
        }

        for (_, ForgottenReport { hash, until }) in
            read::<RowId, _>(connection, "forgotten_reports")?
        {
            history
                .tombstones
                .reports
                .insert(ContentHash(from_hex(&hash).map_err(Fault::Damaged)?), until);
        }
        for (_, ForgottenTest { key, package, until }) in
            read::<RowId, _>(connection, "forgotten_tests")?
        {
            history.tombstones.add_test(key, package, until);
        }
        let known_files: BTreeMap<FilePath, KnownFile> =
            read(connection, "known_files")?.into_iter().collect();
        let mirror = Self {
            source_log: source_log.clone(),
            token: token(connection)?,
            numbering,
            tombstones: history.tombstones.clone(),
            known_files: known_files.clone(),
        };
        Ok((mirror, Ledger { history, source_log, known_files }))
    }

    /// Writes what differs, and nothing if nothing does.
    pub fn save(&mut self, connection: &Connection, ledger: &Ledger) -> Result<(), Fault> {
        let (history, changes_before) = (&ledger.history, connection.total_changes());
        for (table, ids) in self.numbering.sweep(history.sightings()) {
            let mut delete = connection.prepare(&format!("DELETE FROM {table} WHERE id = ?"))?;
            ids.into_iter().try_for_each(|id| delete.execute([id]).map(drop))?;
        }
        let rows = self.numbering.new_rows(history.sightings(), &history.interner);
        write(connection, "cases", rows.cases)?;
        for (id, cases) in rows.layouts {
            let bytes: Vec<u8> = cases.into_iter().flat_map(RowId::to_le_bytes).collect();
            connection
                .prepare_cached("INSERT INTO layouts VALUES (?, ?)")?
                .execute(params![id, bytes])?;
        }
        write(
            connection,
            "failures",
            rows.failures.iter().map(|(id, one)| (*id, failure_row(one, true))),
        )?;
        write(connection, "reports", rows.reports)?;
        write(connection, "sightings", rows.sightings)?;

        if history.tombstones != self.tombstones {
            self.tombstones = history.tombstones.clone();
            connection
                .execute_batch("DELETE FROM forgotten_reports; DELETE FROM forgotten_tests")?;
            let reports = self
                .tombstones
                .reports
                .iter()
                .map(|(hash, &until)| ForgottenReport { hash: to_hex(hash.0), until });
            write(connection, "forgotten_reports", (1_u32..).zip(reports))?;
            write(connection, "forgotten_tests", (1_u32..).zip(forgotten_tests(&self.tombstones)))?;
        }
        let earlier = std::mem::replace(&mut self.source_log, ledger.source_log.clone());
        write_source_log(connection, &earlier, &self.source_log)?;
        if ledger.known_files != self.known_files {
            let earlier = std::mem::replace(&mut self.known_files, ledger.known_files.clone());
            for path in earlier.keys().filter(|path| !self.known_files.contains_key(*path)) {
                connection
                    .prepare_cached("DELETE FROM known_files WHERE path = ?")?
                    .execute([path])?;
            }
            write(
                connection,
                "known_files",
                self.known_files.iter().filter(|(path, known)| earlier.get(*path) != Some(known)),
            )?;
        }

        if connection.total_changes() > changes_before {
            connection.execute("UPDATE state SET token = random()", [])?;
            self.token = token(connection)?;
        }
        Ok(())
    }
}

pub fn forgotten_tests(tombstones: &Tombstones) -> impl Iterator<Item = ForgottenTest> {
    tombstones.tests.iter().map(|((key, package), &until)| ForgottenTest {
        key: key.clone(),
        package: package.clone(),
        until,
    })
}

fn token(connection: &Connection) -> rusqlite::Result<i64> {
    connection.query_row("SELECT token FROM state", [], |row| row.get(0))
}
