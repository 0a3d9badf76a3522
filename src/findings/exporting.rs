//! The outcomes that a snapshot of the register records.

use super::{ReportStatus, Snapshot};
use crate::model::safe::quoted;
use crate::register::{Outcomes, Register, State};
use crate::report::Outcome;

pub struct ExportedRegister {
    pub text: String,
    /// Why its outcomes are not complete, if they are not.
    pub gaps: Vec<String>,
}

impl Snapshot {
    /// Exports the register as a snapshot, or returns a list of what a snapshot cannot hold.
    pub fn export(&self, register: &Register) -> Result<ExportedRegister, Vec<String>> {
        let (mut outcomes, mut gaps, mut errors) = (Outcomes::new(), Vec::new(), Vec::new());
        for entry in &register.entries {
            let (id, (suite, test_id)) = (quoted(entry.pair().1), entry.pair());
            let test = self.tests_of(entry).first().map(|&test| self.test(test));
            let Some((test, latest)) =
                test.and_then(|test| test.latest_outcome().map(|o| (test, o)))
            else {
                gaps.push(format!("no report has an outcome for {id}"));
                continue;
            };
            // If the latest run passed, record at least one pass, even if it does not count towards
            // recovery.
            let passes = if latest.has_failure() {
                0
            } else {
                entry.streak(&self.facts.runs).current.max(1)
            };
            let required = entry.required_passes.as_ref().map_or(0, |field| field.value);
            if self.shares_its_pair(&test) {
                errors.push(format!("the entry for {id} fits several tests; rename one"));
            } else if self.standing(entry).state == State::Recovered && passes < required {
                errors.push(format!(
                    "{id} had recovered, and would be excused again; renew or remove its entry"
                ));
            }
            outcomes.insert((suite.to_owned(), test_id.to_owned()), passes);
        }

        let runs = &self.facts.runs;
        let has_outages = runs.outages().next().is_some();
        for test in runs.tests().filter(|&test| has_outages || runs.has_failed(test)) {
            let test = self.test(test);
            if test.latest_outcome() == Some(Outcome::Failed)
                && test.has_its_key
                && !test.is_past
                && !test.is_gone
            {
                let key = test.evidence.key;
                outcomes.insert((key.suite.to_string(), key.test_id()), 0);
            }
        }
        let is_refused = |report: &&_| self.status_of(report).0 == ReportStatus::Refused;
        let refused = self.report_files().into_iter().filter(is_refused);
        gaps.extend(refused.map(|report| format!("{} was not read", report.place)));
        let last = runs.by_run().next_back().unwrap_or_default();
        let cut_short = last.iter().filter(|report| !report.suite_errors.is_empty());
        gaps.extend(
            cut_short
                .map(|report| format!("{} has an error that belongs to no test", report.place)),
        );
        gaps.extend(last.is_empty().then(|| "there are no reports".to_owned()));

        match register.snapshot(self.facts.today, &outcomes, gaps.is_empty()) {
            Ok(text) if errors.is_empty() => Ok(ExportedRegister { text, gaps }),
            result => Err([errors, result.err().unwrap_or_default()].concat()),
        }
    }
}
