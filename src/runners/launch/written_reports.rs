//! Takes a run's results from the reports that its runner writes anyway.

use super::{Listener, Remains, ReportOnDisk, Results, ResultsPart};
use crate::report::Outcome;

pub struct ReportListener;

impl Listener for ReportListener {
    fn conclude(&mut self, remains: Remains) -> Results {
        let part = |ReportOnDisk { path, mut report, is_late }| {
            // A runner that is told to stop writes the tests that it has cut off as failures.
            report.executions.retain(|one| !is_late || one.attempts.outcome() != Outcome::Failed);
            ResultsPart::by_key(path, report)
        };
        Results { parts: remains.reports.into_iter().map(part).collect(), ..Results::default() }
    }
}
