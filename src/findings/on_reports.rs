//! Findings on reports, so that no report is skipped without a word.

use super::{Finding, Snapshot};
use crate::history::{CountedReport, Place, Provenance, RedRun};
use crate::locate::Location;
use crate::model::{Code, Position, Range, STORE_PATH, Severity, safe};
use crate::report::Refusal;

const PLACES_SEARCHED: &str = "folders such as reports, test-reports, test-results, surefire-reports and \
    target/nextest, files such as junit*.xml, TEST-*.xml and report.xml, and XML files in the top folder";

/// What became of a file, or of a member of an archive, that was taken for a report.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReportState {
    pub place: Place,
    pub refusal: Option<Refusal>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum ReportStatus {
    Read,
    Duplicate,
    /// Another format, which may well lie beside reports.
    Ignored,
    Refused,
}

impl Snapshot {
    /// A report's status, and why if it was not simply read.
    pub fn status_of(&self, report: &ReportState) -> (ReportStatus, Option<String>) {
        match (&report.refusal, self.facts.runs.original_of(&report.place)) {
            (Some(refusal), _) if refusal.cause.is_other_format() => {
                (ReportStatus::Ignored, Some(refusal.to_string()))
            }
            (Some(refusal), _) => (ReportStatus::Refused, Some(refusal.to_string())),
            (None, Some(original)) => {
                (ReportStatus::Duplicate, Some(format!("a copy of {original}")))
            }
            (None, None) => (ReportStatus::Read, None),
        }
    }

    /// All the files that were taken for reports, in natural path order.
    pub fn report_files(&self) -> Vec<&ReportState> {
        let mut all = Vec::from_iter(self.facts.reports.iter());
        all.sort_by_key(|report| &report.place);
        all
    }

    /// The reports that were refused, each with the reason, in natural path order.
    pub fn refused_reports(&self) -> Vec<(&Place, &Refusal)> {
        let refused = self.facts.reports.iter().filter_map(|ReportState { place, refusal }| {
            Some((place, refusal.as_ref().filter(|refusal| !refusal.cause.is_other_format())?))
        });
        let mut refused: Vec<_> = refused.collect();
        refused.sort_by_key(|&(place, _)| place);
        refused
    }

    pub fn has_reports(&self) -> bool {
        let is_junit = |report: &ReportState| self.status_of(report).0 != ReportStatus::Ignored;
        self.facts.runs.count() > 0 || self.facts.reports.iter().any(is_junit)
    }

    pub fn places_searched(&self) -> String {
        match self.facts.settings.reports.as_slice() {
            [] => PLACES_SEARCHED.to_owned(),
            places => safe::line(&places.join(", ")),
        }
    }

    /// Says where reports were looked for, and what to do.
    pub fn no_reports_message(&self) -> String {
        format!(
            "no test has run yet; start yours with `flakesight run -- COMMAND`, for which `flakesight doctor` \
             gives the line. Also, no JUnit XML report was found in {}; name any other place as \"reports\" \
             in flakesight.toml",
            self.places_searched()
        )
    }

    /// What may be missing from a list of tests, for a reader who sees no diagnostics.
    pub fn missing_data_warnings(&self) -> Vec<String> {
        let refused = self
            .refused_reports()
            .into_iter()
            .map(|(place, why)| format!("{place} was not read: {why}"));
        let store = self.facts.history_problem.iter().map(|why| format!("{STORE_PATH}: {why}"));
        let none = (!self.has_reports()).then(|| self.no_reports_message());
        refused.chain(store).chain(none).collect()
    }

    pub(super) fn on_reports(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        for (place, refusal) in self.refused_reports() {
            let mut finding =
                on_report(place, refusal.at, Code::ReportRefused, format!("not read: {refusal}"));
            if refusal.cause.is_unfinished() {
                finding.severity = Severity::Information;
            }
            findings.push(finding);
        }
        for run in self.facts.runs.reports().iter().filter(|run| run.is_current) {
            findings.extend(run.suite_errors.iter().map(|error| {
                let cause = safe::line(&error.failure.preview);
                let message =
                    format!("an error belongs to no test, so some tests may not have run: {cause}");
                on_report(&run.place, error.at, Code::SuiteError, message)
            }));
        }
        findings.extend(self.facts.runs.outages().filter_map(|one| self.on_outage(one)));
        findings.extend(self.facts.history_problem.iter().map(|problem| {
            let Location { path, range } = in_store();
            Finding::new(&path, range, Code::HistoryUnavailable, safe::line(problem))
        }));
        findings
    }

    /// The finding on an outage. It appears on one of the run's reports while that is on disk. A
    /// run from CI has no such file, so its finding appears on the store until other code has been
    /// run.
    fn on_outage(&self, outage: &RedRun) -> Option<Finding> {
        let message = |run: &str| {
            let run = if outage.is_shard { &format!("one shard of {run}") } else { run };
            format!(
                "an outage: {} of the {} tests that are usually green failed in {run}, so its failures decide no verdict",
                outage.failed.len(),
                outage.usually_green.len()
            )
        };
        let all = self.facts.runs.reports();
        let mut reports = outage.reports.iter().map(|&at| &all[at]);
        let current = reports.clone().filter(|report| report.is_current);
        if let Some(shown) = current.min_by_key(|report| report.non_passes.is_empty()) {
            let message = message("this run");
            return Some(on_report(&shown.place, Position::default(), Code::Outage, message));
        }
        let latest = all.last()?;
        let is_latest = |report: &CountedReport| {
            report.run_number == latest.run_number
                || report.commit().is_some_and(|commit| latest.commit() == Some(commit))
        };
        reports.any(|report| is_latest(report) && report.source != Provenance::File).then(|| {
            let Location { path, range } = in_store();
            Finding::new(&path, range, Code::Outage, message("a run of the latest code"))
        })
    }
}

/// The location for a finding that has neither a source file nor a report to appear on.
pub(super) fn in_store() -> Location {
    Location { path: STORE_PATH.into(), range: Range::default() }
}

fn on_report(place: &Place, at: Position, code: Code, message: String) -> Finding {
    let Location { path, range } = in_report(place, at, 1);
    let member = place.member.as_ref().map(|member| format!("{}: ", safe::line(member)));
    Finding::new(&path, range, code, member.unwrap_or_default() + &message)
}

pub fn in_report(place: &Place, at: Position, width: usize) -> Location {
    let range = if place.is_packed() { Range::default() } else { Range::at(at, width as u32) };
    Location { path: place.file.clone(), range }
}
