//! Reads the orders, workers and durations of reports, still packed, so that the store is soon free again.

use std::collections::hash_map::Entry;

use rusqlite::{Connection, Result};

use super::sql::Statements;
use crate::history::{ReportTimings, StoredReport, Timings};

/// Each report comes with whether its durations are wanted too.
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
