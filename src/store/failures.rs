//! The text of failures. It is most of a store's bytes, and is read only when a person asks for it.

use rusqlite::{Connection, Result};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::sql::Statements;
use crate::report::{Failure, FailureText, Signature};

/// No runner nests failures this deep. The limit guards the stack against a crafted store.
const MAX_NESTING: usize = 100;

/// Stores a failure, and returns the ids of its signature and of its text. Equal failures are
/// stored once.
pub fn store_failure(db: &Connection, failure: &Failure) -> Result<(i64, i64)> {
    let Signature { id: name, preview, frames } = &*failure.signature;
    let frames: String = frames.iter().flat_map(|frame| [frame, "\n"]).collect();
    let signature = hash([name, preview, &frames], 0);
    let digest = digest(failure, signature) as i64;
    if let Some(known) = db.value("SELECT id FROM failures WHERE digest = ?", [digest])? {
        return Ok((signature as i64, known));
    }
    let row = (signature as i64, name, preview, frames);
    db.run("INSERT OR IGNORE INTO signatures VALUES (?, ?, ?, ?)", row)?;
    Ok((signature as i64, insert(db, failure, Some((digest, signature as i64)), None)?))
}

/// The placeholder for a forgotten failure. It keeps only the signature's id, which is still needed
/// to tell runs apart.
pub fn without_text(signature: &str) -> Failure {
    let signature = Signature {
        id: signature.to_owned(),
        preview: "(forgotten)".to_owned(),
        frames: Vec::new(),
    };
    Failure { written: FailureText::default(), signature: signature.into() }
}

fn insert(
    db: &Connection,
    FailureText { kind, message, text, further }: &FailureText,
    digest_and_signature: Option<(i64, i64)>,
    parent: Option<i64>,
) -> Result<i64> {
    let (digest, signature) = digest_and_signature.unzip();
    let row = (digest, signature, parent, kind, message, text);
    db.run("INSERT INTO failures VALUES (NULL, ?, ?, ?, ?, ?, ?)", row)?;
    let id = db.last_insert_rowid();
    further.iter().try_for_each(|one| insert(db, one, None, Some(id)).map(drop))?;
    Ok(id)
}

pub fn read_signature(db: &Connection, id: i64) -> Result<Signature> {
    let mut query =
        db.prepare_cached("SELECT name, preview, frames FROM signatures WHERE id = ?")?;
    let (id, preview, frames): (_, _, String) = query.query_row([id], |row| row.try_into())?;
    Ok(Signature {
        id,
        preview,
        frames: frames.split_terminator('\n').map(str::to_owned).collect(),
    })
}

pub fn read_signature_of(db: &Connection, failure: i64) -> Result<Signature> {
    let id = db.value("SELECT signature FROM failures WHERE id = ?", [failure])?;
    read_signature(db, id.unwrap_or_default())
}

pub fn read_failure(db: &Connection, id: i64) -> Result<FailureText> {
    read_nested(db, id, MAX_NESTING)
}

fn read_nested(db: &Connection, id: i64, depth: usize) -> Result<FailureText> {
    let mut query = db.prepare_cached("SELECT type, message, text FROM failures WHERE id = ?")?;
    let (kind, message, text) = query.query_row([id], |row| row.try_into())?;
    drop(query);
    let sql = "SELECT id FROM failures WHERE parent = ?1 AND id > ?1 AND ?2 ORDER BY id";
    let further = db.rows(sql, (id, depth > 0), |row| row.get(0))?.into_iter();
    let further = further.map(|id| read_nested(db, id, depth - 1)).collect::<Result<_>>()?;
    Ok(FailureText { kind, message, text, further })
}

/// Deletes the failures among `ids` that no report refers to any more, and the signatures that only
/// those failures used.
pub fn drop_unused_failures(db: &Connection, ids: impl IntoIterator<Item = i64>) -> Result<()> {
    let failure = "DELETE FROM failures WHERE id = ?1
        AND NOT EXISTS (SELECT 1 FROM attempts WHERE failure = ?1)
        AND NOT EXISTS (SELECT 1 FROM suite_errors WHERE failure = ?1) RETURNING signature";
    let signature = "DELETE FROM signatures WHERE id = ?1
        AND NOT EXISTS (SELECT 1 FROM failures WHERE signature = ?1)";
    for id in ids {
        for unused in db.rows(failure, [id], |row| row.get::<_, i64>(0))? {
            db.run(signature, [unused])?;
        }
    }
    Ok(())
}

fn digest(FailureText { kind, message, text, further }: &FailureText, seed: u64) -> u64 {
    further.iter().fold(hash([kind, message, text], seed), |seed, one| digest(one, seed))
}

fn hash(parts: [&String; 3], seed: u64) -> u64 {
    parts.iter().fold(seed, |seed, part| xxh3_64_with_seed(part.as_bytes(), seed))
}
