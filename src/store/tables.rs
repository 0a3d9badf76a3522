//! Reads and writes a table of keys and JSON. Each command waits for the reading, which takes all cores.

use rayon::prelude::*;
use rusqlite::types::{FromSql, Type};
use rusqlite::{Connection, Error, Result, ToSql, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

/// So many rows are in memory as text at one time.
const BATCH: usize = 1024;

/// In the order of its keys.
pub fn read<K: FromSql + Send, T: DeserializeOwned + Send>(
    connection: &Connection,
    table: &str,
) -> Result<Vec<(K, T)>> {
    let mut all = Vec::new();
    read_in_batches(connection, table, |rows| all.extend(rows))?;
    Ok(all)
}

pub fn read_in_batches<K: FromSql + Send, T: DeserializeOwned + Send>(
    connection: &Connection,
    table: &str,
    mut take: impl FnMut(Vec<(K, T)>),
) -> Result<()> {
    let mut statement = connection.prepare(&format!("SELECT * FROM {table} ORDER BY 1"))?;
    let mut rows = statement.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.peekable();
    let parse = |(key, json): (K, String)| {
        let damaged =
            |error: serde_json::Error| Error::FromSqlConversionFailure(1, Type::Text, error.into());
        Ok((key, serde_json::from_str(&json).map_err(damaged)?))
    };
    while rows.peek().is_some() {
        let batch: Vec<(K, String)> = rows.by_ref().take(BATCH).collect::<Result<_>>()?;
        take(batch.into_par_iter().map(parse).collect::<Result<_>>()?);
    }
    Ok(())
}

pub fn write<K: ToSql, T: Serialize>(
    connection: &Connection,
    table: &str,
    rows: impl IntoIterator<Item = (K, T)>,
) -> Result<()> {
    let mut insert =
        connection.prepare(&format!("INSERT OR REPLACE INTO {table} VALUES (?, ?)"))?;
    for (key, row) in rows {
        insert.execute(params![
            key,
            serde_json::to_string(&row).expect("rows have only text as keys")
        ])?;
    }
    Ok(())
}
