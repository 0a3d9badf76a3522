//! Narrows a history to the runs of one branch, or to the recent ones.

use jiff::Timestamp;

use super::counted::CountedReport;

/// By default it admits every run.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct RunFilter {
    pub branch: Option<String>,
    pub since: Option<Timestamp>,
}

impl RunFilter {
    pub fn admits(&self, report: &CountedReport) -> bool {
        let is_on = |branch: &String| report.run.branch.as_deref() == Some(branch);
        self.branch.as_ref().is_none_or(is_on)
            && self.since.is_none_or(|since| report.time >= since)
    }
}
