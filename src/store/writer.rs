//! One write to the store: a transaction, and the change that tells other processes of it.

use foldhash::HashMap;
use jiff::Timestamp;
use rusqlite::{Connection, Result, params};

use super::changes::Checkpoint;
use super::sql::{Statements, nanos};
use crate::history::{CaseDetails, CaseId, ContentHash, KeyId, Place, SourceState};
use crate::model::Key;
use crate::report::{Execution, Report};

/// How many changes the log keeps. A process that has missed more than this reads the whole store
/// again.
const CHANGES_KEPT: i64 = 1000;

pub struct Writer<'a> {
    pub(super) db: &'a Connection,
    pub(super) write: &'a mut Write,
}

/// What a transaction holds between its steps.
pub struct Write {
    /// The checkpoint that the store will have once this write is committed.
    pub checkpoint: Checkpoint,
    /// A cache of the ids of keys and cases, by digest.
    ids: HashMap<u64, CaseId>,
    /// The keys of the previous report. The next report probably has the same keys in the same
    /// order, which saves a lookup for each.
    last_keys: Vec<(u64, KeyId)>,
    /// Whether text has been deleted that must not stay in the file's unused space.
    pub has_forgotten: bool,
    rows_before: u64,
    sources_checked_before: i64,
}

impl Write {
    /// `db` must be in a transaction.
    pub fn begin(db: &Connection) -> Result<Self> {
        let latest = Checkpoint::latest(db)?;
        Ok(Self {
            checkpoint: Checkpoint { number: latest.number.saturating_add(1), ..latest },
            ids: HashMap::default(),
            last_keys: Vec::new(),
            has_forgotten: false,
            rows_before: db.total_changes(),
            sources_checked_before: latest.sources_checked,
        })
    }

    /// Must be called after keys or cases have been deleted, since their cached ids are no longer
    /// valid.
    pub fn clear_id_cache(&mut self) {
        self.ids.clear();
        self.last_keys.clear();
    }

    /// Commits the transaction. A write that changed nothing adds no row to `changes`, so the file
    /// stays untouched.
    pub fn commit(self, db: &Connection) -> Result<()> {
        let Checkpoint { number, last_case, last_report, last_forgetting, sources_checked, .. } =
            self.checkpoint;
        if db.total_changes() > self.rows_before || sources_checked != self.sources_checked_before {
            db.run(
                "INSERT INTO changes VALUES (?, random(), ?, ?, ?, ?)",
                (number, last_case, last_report, last_forgetting, sources_checked),
            )?;
            db.run("DELETE FROM changes WHERE number < ?", [number.saturating_sub(CHANGES_KEPT)])?;
        }
        db.execute_batch(if self.has_forgotten { "COMMIT; VACUUM" } else { "COMMIT" })
    }
}

impl Writer<'_> {
    /// The id of each of a report's cases, in its order.
    pub(super) fn case_ids(&mut self, report: &Report) -> Result<Vec<CaseId>> {
        // All keys come first, so that new cases get consecutive ids.
        let (mut ids, mut has_details) = (Vec::with_capacity(report.executions.len()), false);
        for (index, execution) in report.executions.iter().enumerate() {
            ids.push(self.key_id_at(index, execution)?);
            has_details = has_details || CaseDetails::of(execution, 0) != CaseDetails::default();
        }
        let mut sorted = ids.clone();
        sorted.sort_unstable();
        let repeated = sorted.windows(2).filter(|pair| pair[0] == pair[1]);
        let mut repeats: HashMap<KeyId, u32> = repeated.map(|pair| (pair[0], 0)).collect();
        if !has_details && repeats.is_empty() {
            return Ok(ids);
        }
        for (id, execution) in ids.iter_mut().zip(&report.executions) {
            let repeat = repeats.get_mut(id).map_or(0, |next| std::mem::replace(next, *next + 1));
            let details = CaseDetails::of(execution, repeat);
            if details != CaseDetails::default() {
                *id = self.case_id(*id, details.digest(execution.digest), &details)?;
            }
        }
        Ok(ids)
    }

    /// The id of the key at `index` in a report. It must be called for each index in order,
    /// starting from 0.
    #[inline]
    fn key_id_at(&mut self, index: usize, execution: &Execution) -> Result<KeyId> {
        if let Some(&(digest, id)) = self.write.last_keys.get(index)
            && digest == execution.digest
        {
            return Ok(id);
        }
        let id = self.key_id(&execution.key, execution.digest)?;
        self.write.last_keys.truncate(index);
        self.write.last_keys.push((execution.digest, id));
        Ok(id)
    }

    pub fn key_id(&mut self, key: &Key, digest: u64) -> Result<KeyId> {
        self.id(digest, "SELECT id FROM tests WHERE digest = ?", |db, id| {
            let row = params![id, digest as i64, key.suite, key.classname, key.name];
            db.run("INSERT INTO tests VALUES (?, ?, ?, ?, ?)", row)
        })
    }

    pub(super) fn id_of_case(&mut self, key: &Key, details: &CaseDetails) -> Result<CaseId> {
        let of_key = self.key_id(key, key.digest())?;
        match *details == CaseDetails::default() {
            true => Ok(of_key),
            false => self.case_id(of_key, details.digest(key.digest()), details),
        }
    }

    fn case_id(&mut self, key: KeyId, digest: u64, details: &CaseDetails) -> Result<CaseId> {
        self.id(digest, "SELECT id FROM cases WHERE digest = ?", |db, id| {
            let CaseDetails { variant, file, line, has_duplicate_name, repeat } = details;
            let row = (id, digest as i64, key, variant, file, line, has_duplicate_name, repeat);
            db.run("INSERT INTO cases VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        })
    }

    #[inline]
    fn id(
        &mut self,
        digest: u64,
        query: &str,
        insert: impl FnOnce(&Connection, u32) -> Result<usize>,
    ) -> Result<u32> {
        if let Some(&id) = self.write.ids.get(&digest) {
            return Ok(id);
        }
        let last = &mut self.write.checkpoint.last_case;
        // Ids count up from 1. If the cache has as many ids as the store has given out, as during a
        // store's first write, this digest must be new and the query can be skipped.
        let are_all_cached = self.write.ids.len() == *last as usize;
        let stored = if are_all_cached { None } else { self.db.value(query, [digest as i64])? };
        let id = match stored {
            Some(id) => id,
            None => {
                let next = last.checked_add(1).filter(|&next| next < u32::MAX);
                *last = next.ok_or(rusqlite::Error::IntegralValueOutOfRange(0, (*last).into()))?;
                insert(self.db, *last)?;
                *last
            }
        };
        self.write.ids.insert(digest, id);
        Ok(id)
    }

    /// Replaces the stored source states of these keys. `checked` is when the sources were read, so
    /// the states are up to date for any file that has not changed since.
    pub fn note_sources(
        &mut self,
        states: &[(KeyId, Vec<SourceState>)],
        checked: Timestamp,
    ) -> Result<()> {
        let checkpoint = &mut self.write.checkpoint;
        checkpoint.sources_checked = nanos(checked);
        let has_any = self.db.value::<i64>("SELECT 1 FROM definitions", [])?.is_some();
        for (key, states) in states {
            has_any
                .then(|| self.db.run("DELETE FROM definitions WHERE test = ?", [key]))
                .transpose()?;
            for (number, SourceState { package, at, definition }) in (0..).zip(states) {
                let defined = definition.as_ref();
                let body = defined.and_then(|one| postcard::to_stdvec(one.body.as_ref()?).ok());
                let row = params![
                    checkpoint.number,
                    key,
                    number,
                    package,
                    nanos(*at),
                    defined.map(|one| &one.path),
                    defined.map(|one| nanos(one.edited)),
                    defined.map(|one| one.title),
                    defined.map(|one| one.between),
                    body,
                ];
                self.db
                    .run("INSERT INTO definitions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)?;
            }
        }
        Ok(())
    }

    /// Spares later scans from reading the file at `path` while it has this `stamp`.
    pub fn note_file(
        &self,
        path: &str,
        stamp: u128,
        reports: &[(&Place, ContentHash)],
    ) -> Result<()> {
        self.db.run("DELETE FROM files WHERE path = ?", [path])?;
        for (number, (place, hash)) in (0..).zip(reports) {
            let row = (path, number, stamp.to_le_bytes(), &place.member, hash);
            self.db.run("INSERT INTO files VALUES (?, ?, ?, ?, ?)", row)?;
        }
        Ok(())
    }
}
