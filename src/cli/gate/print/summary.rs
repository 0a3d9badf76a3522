//! What the gate says at the end: the counts, its warnings, and what to do next.

use super::{GateOutput, RulingJson};
use crate::cli::output::{BOLD, style_of};
use crate::model::words::count;
use crate::model::{Severity, safe};
use crate::register::{Conclusion, NotExcused};

impl GateOutput<'_> {
    /// The decision in a word or two, and the counts.
    pub(super) fn headline(&self) -> (&'static str, String) {
        let word = match self.status {
            Conclusion::Pass => "Passed",
            Conclusion::Fail => "Failed",
            Conclusion::Incomplete => "Cannot tell",
        };
        // Without "1 of", a reader takes "Failed: 3 tests" for three failures.
        let (share, failed) = match self.status {
            Conclusion::Fail if !self.failed.is_empty() => {
                (format!("{} of ", self.distinct(&self.failed).len()), &Vec::new())
            }
            _ => (String::new(), &self.failed),
        };
        let counts = [
            (failed, "not excused"),
            (&self.excused, "excused"),
            (&self.passed_on_retry, "passed on a retry"),
        ];
        let counts = counts.into_iter().filter(|(rows, _)| !rows.is_empty());
        let counts: String =
            counts.map(|(rows, what)| format!(", {} {what}", self.distinct(rows).len())).collect();
        let extent = match self.started_runs.map(|runs| runs.of_command) {
            None => format!("{} in {}", count(self.tests, "test"), count(self.reports, "report")),
            Some(..=1) => count(self.distinct_tests, "test"),
            Some(runs) => format!("{} in {runs} runs", count(self.distinct_tests, "test")),
        };
        (word, share + &extent + &counts)
    }

    pub(super) fn summary(&self) -> String {
        let (word, counts) = self.headline();
        let mut text = format!("{BOLD}{word}:{BOLD:#} {counts}.\n");
        if let Some((severity, message)) = self.all_skipped_message() {
            let style = style_of(severity);
            text += &format!("{style}{message}{style:#}\n");
        }
        text += &self.new_failure_warnings();
        if !self.recovery_checked && (self.started_runs.is_none() || !self.excused.is_empty()) {
            text += "Recovery was not checked. Add --history to stop excusing tests that pass reliably again.\n";
        }
        let mut unlisted =
            self.failed.iter().filter(|it| it.not_excused == Some(NotExcused::NoEntry));
        let unlisted = unlisted.find(|row| row.may_be_flaky);
        let unlisted = unlisted.filter(|_| self.status == Conclusion::Fail);
        // After `flakesight run` the failure is in the history, so the command needs no `--from`.
        let report = |row: &RulingJson| {
            self.started_runs
                .is_none()
                .then(|| self.paths.shown_path(&row.ruling.report.place.file))
        };
        text.extend(
            unlisted
                .and_then(|row| self.command_to_add(row, report(row)))
                .map(|command| format!("If a test is flaky, quarantine it:\n  {command}\n")),
        );
        text
    }

    /// The message for a job in which every test was skipped. A missing service or a wrong flag can
    /// cause that, and the runner still exits with 0.
    pub(super) fn all_skipped_message(&self) -> Option<(Severity, &'static str)> {
        self.all_skipped.then_some(match self.status {
            Conclusion::Fail => (Severity::Error, "Every test was skipped, so nothing was tested."),
            _ => (
                Severity::Warning,
                "Warning: every test was skipped, so nothing was tested. --fail-on-all-skipped fails such a job.",
            ),
        })
    }

    /// Warns of excused failures that are new. An entry that lists no signatures excuses any
    /// failure of its test, even a real bug.
    fn new_failure_warnings(&self) -> String {
        let style = style_of(Severity::Warning);
        let new = self.distinct(&self.excused).into_iter().map(|(row, _)| row);
        let new = new.filter(|row| row.is_excused_and_new());
        let line = |row: &RulingJson| {
            format!(
                "{style}Warning:{style:#} {} is excused, but its failure is new and may be a real bug. \
                 To fail on those, list the known \"signatures\" in its entry.\n",
                safe::quoted(row.test_id.trim())
            )
        };
        let is_unchecked = |row: &RulingJson| row.is_excused_for_any() && row.new_failure.is_none();
        let unchecked = self.excused.iter().any(is_unchecked).then(|| {
            "An entry excuses any failure of its test, and the history has none to compare this one with.\n".to_owned()
        });
        new.map(line).chain(unchecked).collect()
    }

    /// The `register add` command that quarantines the row's test. There is none if a name would
    /// have to be escaped for the terminal, because the copied command would then not match the
    /// test.
    pub(super) fn command_to_add(&self, row: &RulingJson, from: Option<String>) -> Option<String> {
        let words = [from.as_deref().unwrap_or_default(), &*row.key.suite, &row.test_id];
        words.iter().all(|word| safe::log(&safe::line(word)) == *word).then_some(())?;
        let [report, suite, id] = words.map(|word| shlex::try_quote(word).unwrap_or_default());
        let end_of_flags = if row.test_id.starts_with('-') { "-- " } else { "" };
        let only_known = if row.signature.is_some() { " --known-failures" } else { "" };
        let from = from.as_ref().map(|_| format!(" --from={report}")).unwrap_or_default();
        Some(format!(
            "flakesight register add{only_known}{from} --suite={suite} {end_of_flags}{id}"
        ))
    }
}
