//! Reads the test order, workers and durations of reports. They are returned still packed, so that
//! the store's lock is held only briefly.

use std::collections::hash_map::Entry;

use foldhash::HashSet;
use rusqlite::{Connection, Result};

use super::sql::Statements;
use crate::history::{ReportId, ReportTimings, StoredReport, Timings};

/// Reads the order and workers of each report, and also its durations if its flag is set.
pub fn read_timings(db: &Connection, wanted: &[(&StoredReport, bool)]) -> Result<Timings> {
    let mut timings = Timings::default();
    let sql = "SELECT cases, workers, iif(?, millis, NULL) FROM timings WHERE report = ?";
    for &(report, has_durations) in wanted {
        let found = db.rows(sql, (has_durations, report.id), |row| {
            let order = row.get::<_, Option<Vec<u8>>>(0)?.map(Into::into);
            let (workers, millis) = (row.get(1)?, row.get(2)?);
            Ok(ReportTimings { order, workers, millis, ..ReportTimings::default() })
        })?;
        let Some(own) = found.into_iter().next() else { continue };
        if own.order.is_none()
            && let Entry::Vacant(place) = timings.set_orders.entry(report.set.id)
        {
            let packed = db.value("SELECT cases FROM sets WHERE id = ?", [report.set.id])?;
            place.insert(Vec::<u8>::into(packed.unwrap_or_default()));
        }
        timings.reports.insert(report.id, own);
    }
    Ok(timings)
}

/// A report's workers and durations.
type PackedColumns = (Option<Vec<u8>>, Option<Vec<u8>>);

/// Returns `None` if the report has been removed, or if `sync` pulled it without its details.
pub fn read_packed_timings(db: &Connection, report: ReportId) -> Result<Option<PackedColumns>> {
    let sql = "SELECT workers, millis FROM timings WHERE report = ?";
    Ok(db.rows(sql, [report], |row| row.try_into())?.pop())
}

pub fn reports_without_details(db: &Connection) -> Result<HashSet<ReportId>> {
    let sql = "SELECT id FROM reports WHERE NOT EXISTS (SELECT 1 FROM timings WHERE report = id)";
    Ok(db.rows(sql, [], |row| row.get(0))?.into_iter().collect())
}
