//! Flank, which runs Android and iOS tests on Firebase Test Lab and merges their attempts.

use super::{Runner, WrittenSuite};
use crate::model::Status;
use crate::report::{Role, Written};

pub struct Flank;

impl Runner for Flank {
    fn id(&self) -> &'static str {
        "flank"
    }

    fn wrote(&self, suite: &WrittenSuite) -> bool {
        suite.cases.iter().any(|case| case.is_marked_flaky)
    }

    /// `flaky="true"` marks a pass on a retry, with or without the failure that came first. A failure
    /// that the header counts is final, even if it has that mark.
    fn normalise(&self, written: &mut Written) {
        let claimed = written.groups.iter().map(|it| [it.claimed_failures, it.claimed_errors]);
        let mut unexplained: Vec<usize> =
            claimed.map(|both| both.into_iter().flatten().fold(0, usize::saturating_add)).collect();
        for case in written.cases.iter().filter(|case| case.has_failed() && !case.is_marked_flaky) {
            unexplained[case.group] = unexplained[case.group].saturating_sub(1);
        }
        for case in written.cases.iter_mut().filter(|case| case.is_marked_flaky) {
            if case.results.is_empty() {
                case.add_result(Role::Before, Status::Fail, || None);
            } else if unexplained[case.group] == 0 {
                let failures = case.results.iter_mut().filter(|it| it.attempt.status.is_failure());
                failures.for_each(|failure| failure.role = Role::Before);
            }
        }
    }
}
