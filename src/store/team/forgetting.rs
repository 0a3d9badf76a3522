//! The reports and tests that have been forgotten for the whole team. The store records those that
//! this user has forgotten, so that `sync` can push them.

use foldhash::HashMap;
use jiff::Timestamp;
use rusqlite::{Connection, Result};

use super::items::ForgottenItem;
use crate::history::{ContentHash, ForgottenTest, Origin, TestName};
use crate::model::Key;
use crate::store::Writer;
use crate::store::rows::{from_hex, to_hex};
use crate::store::sql::{Statements, nanos, timestamp};

/// Everything that the team has forgotten, indexed for lookup.
#[derive(Default)]
pub(super) struct Forgotten {
    pub reports: HashMap<ContentHash, Timestamp>,
    tests: HashMap<Key, Vec<ForgottenTest>>,
}

impl Forgotten {
    pub fn of<'a>(items: impl Iterator<Item = &'a ForgottenItem>) -> Self {
        let mut all = Self::default();
        for ForgottenItem { reports, tests } in items {
            for (hash, until) in reports {
                let Ok(hash) = from_hex(hash) else { continue };
                let latest = all.reports.entry(ContentHash(hash)).or_insert(*until);
                *latest = (*until).max(*latest);
            }
            tests
                .iter()
                .for_each(|it| all.tests.entry(it.key.clone()).or_default().push(it.clone()));
        }
        all
    }

    pub fn has_report(&self, origin: &Origin) -> bool {
        self.reports.get(&origin.hash).is_some_and(|&until| origin.run.started <= until)
    }

    /// Whether what was known of that test at `moment` is forgotten.
    pub fn has_test(&self, key: &Key, package: &str, moment: Timestamp) -> bool {
        let is_meant = |one: &&ForgottenTest| {
            one.package.is_empty() || package.is_empty() || *one.package == *package
        };
        self.tests.get(key).into_iter().flatten().filter(is_meant).any(|one| moment <= one.until)
    }

    pub fn has_cause(&self, TestName { key, package }: &TestName, found: Timestamp) -> bool {
        self.has_test(key, package.as_deref().unwrap_or_default(), found)
    }

    pub fn has_tests(&self) -> bool {
        !self.tests.is_empty()
    }

    pub fn tests(&self) -> impl Iterator<Item = &ForgottenTest> {
        self.tests.values().flatten()
    }

    /// What this user has forgotten for the team and the team's history does not list yet. Anything
    /// from before `horizon` is left out.
    pub fn unpushed(&self, db: &Connection, horizon: Timestamp) -> Result<ForgottenItem> {
        let sql = "SELECT * FROM team_forgotten_reports WHERE until >= ? ORDER BY 1";
        let mut reports = db.rows(sql, [nanos(horizon)], |row| {
            Ok((row.get::<_, ContentHash>(0)?, timestamp(row.get(1)?)))
        })?;
        reports.retain(|(hash, until)| self.reports.get(hash).is_none_or(|known| known < until));
        let sql = "SELECT * FROM team_forgotten_tests WHERE until >= ? ORDER BY 1, 2, 3, 4";
        let mut tests = db.rows(sql, [nanos(horizon)], crate::store::changes::forgotten_test)?;
        tests.retain(|test| {
            let mut known = self.tests.get(&test.key).into_iter().flatten();
            !known.any(|one| one.package == test.package && one.until >= test.until)
        });
        let reports = reports.into_iter().map(|(hash, until)| (to_hex(hash.0), until)).collect();
        Ok(ForgottenItem { reports, tests })
    }
}

impl ForgottenItem {
    pub fn latest(&self) -> Option<Timestamp> {
        let of_reports = self.reports.iter().map(|&(_, until)| until);
        of_reports.chain(self.tests.iter().map(|test| test.until)).max()
    }
}

impl Writer<'_> {
    /// Notes that the team is to forget these reports too, each with the start of its last run.
    pub fn forget_reports_for_team(&self, reports: &HashMap<ContentHash, Timestamp>) -> Result<()> {
        let sql = "INSERT INTO team_forgotten_reports VALUES (?1, ?2)
            ON CONFLICT DO UPDATE SET until = max(until, ?2)";
        reports
            .iter()
            .try_for_each(|(hash, &until)| self.db.run(sql, (hash, nanos(until))).map(drop))
    }

    pub fn forget_tests_for_team(&self, tests: &[ForgottenTest]) -> Result<()> {
        let sql = "INSERT INTO team_forgotten_tests VALUES (?1, ?2, ?3, ?4, ?5)
            ON CONFLICT DO UPDATE SET until = max(until, ?5)";
        tests.iter().try_for_each(|ForgottenTest { key, package, until }| {
            let row = (&key.suite, &key.classname, &key.name, package, nanos(*until));
            self.db.run(sql, row).map(drop)
        })
    }
}
