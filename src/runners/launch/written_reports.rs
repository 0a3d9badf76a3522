//! Takes a run's results from the reports that its runner writes anyway.

use super::{Listener, ProcessOutput, ReportOnDisk, Results, ResultsPart};
use crate::report::{Failure, Outcome};
use crate::runners::Runner;

/// The listener for a command whose runner is not known.
pub struct ReportListener;

impl Listener for ReportListener {
    fn finish(&mut self, process_output: ProcessOutput) -> Results {
        results_of(process_output.reports)
    }
}

/// Makes the results of a known runner from its reports. If there is no report, the runner was cut off.
/// A failed hook is added as an error that belongs to no test.
pub fn results_of_reports(runner: &dyn Runner, reports: Vec<ReportOnDisk>) -> Results {
    let mut results = Results { is_cut_off: reports.is_empty(), ..results_of(reports) };
    let failed = results.executions().filter(|(_, one)| one.attempts.outcome() == Outcome::Failed);
    let hooks = Vec::from_iter(
        failed.map(|it| it.1).filter(|it| runner.as_pseudo_test(&it.key).is_some()).cloned(),
    );
    for hook in hooks {
        let failure = hook.attempts.failures().next_back().cloned();
        results.add_error(
            &hook.key.classname,
            failure.unwrap_or_else(|| Failure::of_texts("", "", "")),
        );
    }
    results
}

fn results_of(reports: Vec<ReportOnDisk>) -> Results {
    let part = |ReportOnDisk { path, mut report, is_late }| {
        // A runner that is told to stop writes the tests that it has cut off as failures.
        report.executions.retain(|one| !is_late || one.attempts.outcome() != Outcome::Failed);
        ResultsPart::by_key(path, report)
    };
    Results { parts: reports.into_iter().map(part).collect(), ..Results::default() }
}
