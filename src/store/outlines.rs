//! A cache of the source files' outlines, which spares parsing them at each start.
//!
//! It is a file of its own, so that writing it makes no other process load the history again.
//! Whatever goes wrong with it only costs a parse.

use std::path::{Path, PathBuf};

use foldhash::HashMap;
use rusqlite::{Connection, OpenFlags, params};
use xxhash_rust::xxh3::Xxh3Default;

use super::database::{connect, immutable};
use super::fault::Fault;
use super::folder::plain_file;
use crate::model::{FilePath, STORE_FOLDER};
use crate::source::Outline;

const FILE: &str = "outlines.db";

pub struct OutlineCache(PathBuf);

/// An outline that is decoded only when it is needed.
pub struct PackedOutline {
    checksum: [u8; 16],
    bytes: Vec<u8>,
}

impl PackedOutline {
    /// Whether the outline is undamaged, and was made by this version of the parser from a file
    /// with this `stamp`.
    pub fn is_of(&self, stamp: u128) -> bool {
        self.checksum == checksum(stamp, &self.bytes)
    }

    pub fn unpack(&self) -> Option<Outline> {
        postcard::from_bytes::<Outline>(&self.bytes).ok().filter(Outline::is_well_formed)
    }
}

impl OutlineCache {
    pub fn at(root: &Path) -> Self {
        Self(root.join(STORE_FOLDER))
    }

    /// Reads the cache without changing any file. A missing or damaged cache reads as empty.
    pub fn read(&self) -> HashMap<FilePath, PackedOutline> {
        let read = || -> Result<_, Fault> {
            let connection = immutable(&plain_file(&self.0, FILE)?)?;
            let mut all = connection.prepare("SELECT path, seal, bytes FROM outlines")?;
            let rows = all.query_map([], |row| {
                Ok((row.get(0)?, PackedOutline { checksum: row.get(1)?, bytes: row.get(2)? }))
            })?;
            Ok(rows.collect::<Result<_, _>>()?)
        };
        read().unwrap_or_default()
    }

    /// Stores the `fresh` outlines, each with its file's stamp, and deletes the outlines of files
    /// that no longer exist.
    pub fn write(&self, fresh: &[(&FilePath, u128, &Outline)], is_there: impl Fn(&str) -> bool) {
        let write = || -> Result<(), Fault> {
            let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
            let mut connection = connect(&plain_file(&self.0, FILE)?, flags)?;
            Ok(write_rows(&mut connection, fresh, &is_there)?)
        };
        if let Err(Fault::Damaged(_)) = write() {
            drop(std::fs::remove_file(self.0.join(FILE)));
            drop(write());
        }
    }
}

fn write_rows(
    connection: &mut Connection,
    fresh: &[(&FilePath, u128, &Outline)],
    is_there: impl Fn(&str) -> bool,
) -> rusqlite::Result<()> {
    connection.execute_batch("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF")?;
    let transaction =
        connection.transaction_with_behavior(rusqlite::TransactionBehavior::Immediate)?;
    transaction.execute(
        "CREATE TABLE IF NOT EXISTS outlines (path TEXT PRIMARY KEY, seal BLOB, bytes BLOB) STRICT",
        [],
    )?;
    let paths: Vec<String> = (transaction.prepare("SELECT path FROM outlines")?)
        .query_map([], |row| row.get(0))?
        .collect::<Result<_, _>>()?;
    for gone in paths.iter().filter(|path| !is_there(path)) {
        transaction.prepare_cached("DELETE FROM outlines WHERE path = ?")?.execute([gone])?;
    }
    for &(path, stamp, outline) in fresh {
        let bytes = postcard::to_stdvec(outline).expect("outlines have only lists of known length");
        transaction
            .prepare_cached("INSERT OR REPLACE INTO outlines VALUES (?, ?, ?)")?
            .execute(params![path, checksum(stamp, &bytes), bytes])?;
    }
    transaction.commit()
}

fn checksum(stamp: u128, bytes: &[u8]) -> [u8; 16] {
    let mut hasher = Xxh3Default::new();
    for part in [env!("OUTLINE_VERSION").as_bytes(), &stamp.to_le_bytes(), bytes] {
        hasher.update(part);
    }
    hasher.digest128().to_le_bytes()
}
