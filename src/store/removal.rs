//! Takes evidence out of the store: because a person asks, or because it is old.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;
use jiff::Timestamp;
use roaring::RoaringBitmap;
use rusqlite::{Result, Row};

use super::failures::{drop_unused_failures, store_failure, without_text};
use super::sql::{Statements, nanos};
use super::writer::Writer;
use crate::history::{ContentHash, ForgottenTest, ReportId, StoredReport, unpack_order};

impl Writer<'_> {
    /// Removes reports, and the runs, failures, sets and tests that only they had.
    pub fn remove(&mut self, reports: &[ReportId]) -> Result<()> {
        let (db, mut sets, mut failures) = (self.db, BTreeSet::new(), BTreeSet::new());
        for id in reports {
            let sql = "SELECT failure FROM attempts WHERE report = ?1 AND failure IS NOT NULL
                UNION SELECT failure FROM suite_errors WHERE report = ?1";
            failures.extend(db.rows(sql, [id], |row| row.get::<_, i64>(0))?);
            let sql = "DELETE FROM reports WHERE id = ? RETURNING run, test_set, path, hash";
            for (run, set, path, hash) in
                db.rows(sql, [id], |row| <(i64, i64, String, ContentHash)>::try_from(row))?
            {
                let sql = "DELETE FROM runs WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM reports WHERE run = ?1)";
                db.run(sql, [run])?;
                let sql = "DELETE FROM files WHERE path IN (SELECT path FROM files WHERE path = ? AND hash = ?)";
                db.run(sql, (path, hash))?;
                self.log_removal("report", *id)?;
                sets.insert(set);
            }
        }
        drop_unused_failures(db, failures)?;
        self.drop_unused_sets(sets)
    }

    fn drop_unused_sets(&mut self, sets: BTreeSet<i64>) -> Result<()> {
        let cases = |row: &Row| -> Result<RoaringBitmap> {
            Ok(unpack_order(row.get_ref(0)?.as_blob()?).into_iter().flatten().collect())
        };
        let (db, mut unused) = (self.db, RoaringBitmap::new());
        for set in sets {
            let sql = "DELETE FROM sets WHERE id = ?1
                AND NOT EXISTS (SELECT 1 FROM reports WHERE test_set = ?1) RETURNING cases";
            for cases in db.rows(sql, [set], cases)? {
                unused |= cases;
                self.log_removal("set", set)?;
            }
        }
        if unused.is_empty() {
            return Ok(());
        }
        let mut used = RoaringBitmap::new();
        db.rows("SELECT cases FROM sets", [], |row| cases(row).map(|cases| used |= cases))?;
        let mut keys = RoaringBitmap::new();
        for case in unused - &used {
            let key = db.value("DELETE FROM cases WHERE id = ? RETURNING test", [case])?;
            keys.insert(key.unwrap_or(case));
            key.map(|_| self.log_removal("case", case.into())).transpose()?;
        }
        for key in keys - &used {
            let sql = "DELETE FROM tests WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM cases WHERE test = ?1)";
            if db.run(sql, [key])? > 0 {
                self.log_removal("case", key.into())?;
            }
        }
        self.write.clear_id_cache();
        Ok(())
    }

    fn log_removal(&self, kind: &str, id: i64) -> Result<usize> {
        self.db
            .run("INSERT INTO removals VALUES (?, ?, ?)", (self.write.checkpoint.number, kind, id))
    }

    /// Removes the chosen reports and their copies, and keeps them from being read again. It
    /// returns the hash of each, with the time at which its latest run began.
    pub fn forget_reports<'r>(
        &mut self,
        all: impl Iterator<Item = &'r StoredReport> + Clone,
        is_chosen: impl Fn(&StoredReport) -> bool,
    ) -> Result<HashMap<ContentHash, Timestamp>> {
        let mut latest: HashMap<ContentHash, Timestamp> = HashMap::default();
        for report in all.clone().filter(|report| is_chosen(report)) {
            let until = latest.entry(report.hash).or_insert(report.run.started);
            *until = report.run.started.max(*until);
        }
        latest.iter().try_for_each(|(&hash, &until)| self.mark_report_forgotten(hash, until))?;
        let is_copy =
            |report: &StoredReport| report.is_timed() && latest.contains_key(&report.hash);
        let gone = all.filter(|report| is_chosen(report) || is_copy(report));
        self.remove(&gone.map(|report| report.id).collect::<Vec<_>>())?;
        self.write.has_forgotten |= !latest.is_empty();
        Ok(latest)
    }

    /// Keeps scans and imports from storing this report again, for runs that began up to `until`.
    pub(super) fn mark_report_forgotten(&self, hash: ContentHash, until: Timestamp) -> Result<()> {
        let sql = "INSERT INTO forgotten_reports VALUES (?1, ?2)
            ON CONFLICT DO UPDATE SET until = max(until, ?2)";
        self.db.run(sql, (hash, nanos(until))).map(drop)
    }

    /// Forgets tests. Their runs stay in the store, because other tests ran in them too. But the
    /// forgotten tests' results no longer count, and the text of their failures is deleted.
    pub fn forget_tests(&mut self, tests: &[ForgottenTest]) -> Result<()> {
        let mut failures = BTreeSet::new();
        for ForgottenTest { key, package, until } in tests {
            let sql = "INSERT INTO forgotten_tests VALUES (?1, ?2, ?3, ?4, ?5)
                ON CONFLICT DO UPDATE SET until = ?5 WHERE until < ?5";
            if self.db.run(sql, (&key.suite, &key.classname, &key.name, package, nanos(*until)))?
                == 0
            {
                continue;
            }
            self.write.checkpoint.last_forgetting = self.write.checkpoint.number;
            // A recording from outside a package belongs to the package that has its file.
            let sql = "SELECT report, test_case, number, name, failure
                FROM attempts JOIN signatures ON signatures.id = signature
                WHERE report IN (SELECT id FROM reports WHERE seen <= ?3
                    AND hash IN (SELECT hash FROM reports WHERE ?2 IN ('', package)) AND (?2 = '' OR package IN ('', ?2)))
                AND test_case IN (SELECT id FROM tests WHERE digest = ?1
                    UNION SELECT cases.id FROM cases JOIN tests ON tests.id = test WHERE tests.digest = ?1)";
            let test = (key.digest() as i64, package, nanos(*until));
            let attempts =
                self.db.rows(sql, test, |row| <(i64, i64, i64, String, i64)>::try_from(row))?;
            for (report, case, number, name, failure) in attempts {
                let (signature, blank) = store_failure(self.db, &without_text(&name))?;
                let sql = "UPDATE attempts SET signature = ?, failure = ? WHERE (report, test_case, number) = (?, ?, ?)";
                self.db.run(sql, (signature, blank, report, case, number))?;
                failures.insert(failure);
            }
            self.write.has_forgotten = true;
        }
        drop_unused_failures(self.db, failures)
    }

    /// Sets the time at which a report was seen to `now`, if a wrong clock had put it in the
    /// future. The change log cannot describe an update to a report, so it is cleared, which makes
    /// every process read the whole store again.
    pub fn correct_future_times(&self, now: Timestamp) -> Result<()> {
        if self.db.run("UPDATE reports SET seen = ?1 WHERE seen > ?1", [nanos(now)])? > 0 {
            self.db.run("DELETE FROM changes", [])?;
        }
        Ok(())
    }

    /// Clears the list of forgotten tests. Call it only when all their runs have been forgotten
    /// too, or those would count again.
    pub fn drop_forgotten_tests(&mut self) -> Result<()> {
        self.write.checkpoint.last_forgetting = self.write.checkpoint.number;
        self.db.run("DELETE FROM forgotten_tests", []).map(drop)
    }

    /// Records the evidence ids that `register` cites on `branch`, each with its entry's expiry.
    /// Citations that are missing from `cited` are deleted only if `is_whole` says that the list is
    /// complete.
    pub fn cite(
        &self,
        (register, branch): (&str, &str),
        cited: &BTreeMap<&str, Timestamp>,
        is_whole: bool,
    ) -> Result<()> {
        let sql = "SELECT evidence_id FROM citations WHERE register = ? AND branch = ?";
        for id in self.db.rows(sql, (register, branch), |row| row.get::<_, String>(0))? {
            if is_whole && !cited.contains_key(&*id) {
                let sql =
                    "DELETE FROM citations WHERE register = ? AND branch = ? AND evidence_id = ?";
                self.db.run(sql, (register, branch, id))?;
            }
        }
        let sql = "INSERT INTO citations VALUES (?1, ?2, ?3, ?4)
            ON CONFLICT DO UPDATE SET expires = ?4 WHERE expires != ?4";
        let mut cited = cited.iter();
        cited.try_for_each(|(id, &end)| {
            self.db.run(sql, (register, branch, id, nanos(end))).map(drop)
        })
    }

    /// Returns the evidence ids that are cited on any branch. It first deletes the citations of
    /// branches other than `branch` whose entries expired before `horizon`.
    pub fn citations(&self, branch: &str, horizon: Timestamp) -> Result<Vec<String>> {
        self.db.run(
            "DELETE FROM citations WHERE branch != ? AND expires < ?",
            (branch, nanos(horizon)),
        )?;
        self.db.rows("SELECT DISTINCT evidence_id FROM citations", [], |row| row.get(0))
    }
}
