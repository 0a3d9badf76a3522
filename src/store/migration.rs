//! Brings a database to the current version, in one transaction.
//!
//! Versions 1 and 2 held the rows of an export as JSON, a table for each kind. They are read whole
//! and ingested like any other reports. Later versions have only added tables.

use jiff::Timestamp;
use rusqlite::Connection;
use rusqlite::types::FromSql;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::fault::Fault;
use super::import::Import;
use super::ingest::Route;
use super::rows::{RowId, Rows, from_hex};
use super::sql::Statements;
use super::writer::{Write, Writer};
use crate::history::{ContentHash, SourceState};
use crate::model::Key;

/// `FlSt`, which tells our file from any other database.
const APPLICATION_ID: i32 = 0x466c_5374;
const VERSION: usize = 5;

const EARLIER_TABLES: [&str; 11] = [
    "state",
    "cases",
    "layouts",
    "failures",
    "reports",
    "sightings",
    "forgotten_reports",
    "forgotten_tests",
    "known_files",
    "definitions",
    "surveys",
];

/// The content of a store of version 1 or 2, except for its cache of files.
struct EarlierStore {
    import: Import,
    forgotten_reports: Vec<(RowId, ForgottenReport)>,
    /// Each test is named by a JSON list of its suite, classname and name.
    definitions: Vec<(String, Vec<SourceState>)>,
    sources_checked: Timestamp,
}

#[derive(Deserialize)]
struct ForgottenReport {
    hash: String,
    until: Timestamp,
}

/// The store's schema version, which is 0 for a new and empty file.
pub fn version(db: &Connection) -> Result<usize, Fault> {
    let pragma = |name| db.pragma_query_value(None, name, |row| row.get::<_, i32>(0));
    match (pragma("application_id")?, usize::try_from(pragma("user_version")?)) {
        (_, Ok(version)) if version > VERSION => Err(Fault::Newer(version)),
        (APPLICATION_ID, Ok(version @ 1..)) => Ok(version),
        (0, Ok(0)) if db.value::<i64>("SELECT 1 FROM sqlite_schema", [])?.is_none() => Ok(0),
        _ => Err(Fault::Damaged("it is another program's database".to_owned())),
    }
}

pub fn migrate(db: &Connection) -> Result<(), Fault> {
    let found = version(db)?;
    let earlier = match found {
        VERSION => return Ok(()),
        1 | 2 => Some(EarlierStore::read(db, found)?),
        _ => None,
    };
    db.execute_batch("BEGIN")?;
    if found < 3 {
        for table in EARLIER_TABLES {
            db.execute_batch(&format!("DROP TABLE IF EXISTS {table}"))?;
        }
        db.execute_batch(include_str!("schema.sql"))?;
    }
    if found < 4 {
        db.execute_batch(include_str!("diagnoses.sql"))?;
    }
    db.execute_batch(include_str!("team.sql"))?;
    db.pragma_update(None, "application_id", APPLICATION_ID)?;
    db.pragma_update(None, "user_version", VERSION as i64)?;
    let mut write = Write::begin(db)?;
    earlier.map(|earlier| earlier.restore(&mut Writer { db, write: &mut write })).transpose()?;
    Ok(write.commit(db)?)
}

impl EarlierStore {
    fn read(db: &Connection, version: usize) -> Result<Self, Fault> {
        let layouts = db.rows("SELECT * FROM layouts", [], |row| {
            let (ids, _) = row.get_ref(1)?.as_blob()?.as_chunks();
            Ok((row.get(0)?, ids.iter().map(|&id| RowId::from_le_bytes(id)).collect()))
        })?;
        let rows = Rows {
            cases: table(db, "cases")?,
            layouts,
            failures: table(db, "failures")?,
            reports: table(db, "reports")?,
            origins: table(db, "sightings")?,
        };
        let mut import = Import::of(rows, true).map_err(Fault::Damaged)?;
        let forgotten = table::<RowId, _>(db, "forgotten_tests")?;
        import.forgotten_tests = forgotten.into_iter().map(|(_, test)| test).collect();
        let (definitions, mut checks) = match version {
            1 => Default::default(),
            _ => (table(db, "definitions")?, table::<RowId, Timestamp>(db, "surveys")?),
        };
        let sources_checked = checks.pop().map(|(_, at)| at).unwrap_or_default();
        Ok(Self {
            import,
            forgotten_reports: table(db, "forgotten_reports")?,
            definitions,
            sources_checked,
        })
    }

    fn restore(self, writer: &mut Writer) -> Result<(), Fault> {
        self.import.ingest(writer, Route::Migration)?;
        for (_, ForgottenReport { hash, until }) in self.forgotten_reports {
            writer.mark_report_forgotten(
                ContentHash(from_hex(&hash).map_err(Fault::Damaged)?),
                until,
            )?;
        }
        let mut states = Vec::new();
        for (key, of_key) in self.definitions {
            let (suite, classname, name) = parse(&key)?;
            let key = Key { suite, classname, name };
            states.push((writer.key_id(&key, key.digest())?, of_key));
        }
        Ok(writer.note_sources(&states, self.sources_checked)?)
    }
}

/// Reads a table of version 1 or 2, in which each row is a key and a JSON value. The rows are
/// sorted by key.
fn table<K: FromSql, T: DeserializeOwned>(
    db: &Connection,
    name: &str,
) -> Result<Vec<(K, T)>, Fault> {
    let rows = db.rows(&format!("SELECT * FROM {name} ORDER BY 1"), [], |row| {
        Ok((row.get(0)?, parse(row.get_ref(1)?.as_str()?)))
    })?;
    rows.into_iter().map(|(key, row)| Ok((key, row?))).collect()
}

fn parse<T: DeserializeOwned>(json: &str) -> Result<T, Fault> {
    serde_json::from_str(json).map_err(|error| Fault::Damaged(error.to_string()))
}
