//! The tables of what the source had for each test.

use std::collections::BTreeMap;
use std::sync::Arc;

use rusqlite::Connection;

use super::Fault;
use super::rows::RowId;
use super::tables::{read, write};
use crate::history::SourceLog;
use crate::model::Key;

/// A store of version 1 has none, and is not migrated where it can only be read.
pub fn read_source_log(connection: &Connection) -> Result<SourceLog, Fault> {
    if !connection.table_exists(None, "definitions")? {
        return Ok(SourceLog::default());
    }
    let with_key = |(test, states): (String, _)| {
        let (suite, classname, name) =
            serde_json::from_str(&test).map_err(|error| Fault::Damaged(error.to_string()))?;
        Ok((Key { suite, classname, name }, states))
    };
    Ok(SourceLog {
        states: read(connection, "definitions")?
            .into_iter()
            .map(with_key)
            .collect::<Result<_, Fault>>()
            .map(Arc::new)?,
        surveyed: read::<RowId, _>(connection, "surveys")?
            .pop()
            .map(|(_, at)| at)
            .unwrap_or_default(),
    })
}

pub fn write_source_log(
    connection: &Connection,
    earlier: &SourceLog,
    now: &SourceLog,
) -> rusqlite::Result<()> {
    write(
        connection,
        "surveys",
        Some((1, now.surveyed)).filter(|_| now.surveyed != earlier.surveyed),
    )?;
    if Arc::ptr_eq(&earlier.states, &now.states) {
        return Ok(());
    }
    let text = |key: &Key| {
        serde_json::to_string(&(&key.suite, &key.classname, &key.name)).expect("it is only text")
    };
    for key in earlier.states.keys().filter(|key| !now.states.contains_key(*key)) {
        connection
            .prepare_cached("DELETE FROM definitions WHERE test = ?")?
            .execute([text(key)])?;
    }
    let changed =
        now.states.iter().filter(|&(key, states)| earlier.states.get(key) != Some(states));
    // In order, they fill the table's pages.
    let changed: BTreeMap<String, _> = changed.map(|(key, states)| (text(key), states)).collect();
    write(connection, "definitions", changed)
}
