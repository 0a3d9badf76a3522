//! What a register's problems and entries add up to.

use std::time::Duration;

use jiff::civil::Date;
use serde::Serialize;

use super::{Entry, Register, Standing};
use crate::evidence::Streak;
use crate::model::{Code, Problem, Range};

const LONGEST_EVALUATION: Duration = Duration::from_millis(5000);

/// Ordered from the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Conclusion {
    Pass,
    Fail,
    Incomplete,
}

pub struct Validation<'a> {
    pub register: &'a Register,
    pub status: Conclusion,
    /// Sorted by position.
    pub problems: Vec<Problem>,
    /// For each entry, in order.
    pub standings: Vec<Standing>,
}

impl Register {
    /// A snapshot is judged on its own date and by its own streaks. `clock` tells how long ago the
    /// evaluation began.
    pub fn validate(
        &self,
        today: Date,
        streak_of: &dyn Fn(&Entry) -> Streak,
        clock: &dyn Fn() -> Duration,
    ) -> Validation<'_> {
        let day = self.as_of.unwrap_or(today);
        let (mut problems, mut standings) = (self.problems.clone(), Vec::new());
        for entry in &self.entries {
            let standing = self.standing(entry, day, streak_of(entry));
            problems.extend(self.problems_of(entry, standing, day, 0));
            standings.push(standing);
        }
        if self.is_snapshot && clock() > LONGEST_EVALUATION {
            let limit = LONGEST_EVALUATION.as_millis();
            let message = format!("the evaluation took longer than the limit of {limit} ms");
            problems.push(Problem { code: Code::LimitExceeded, range: Range::default(), message });
        }
        problems.retain(|problem| rule(problem.code).is_some());
        problems.sort_by_key(|problem| problem.range);
        let statuses = problems.iter().filter_map(|problem| Some(rule(problem.code)?.0));
        let status = statuses.max().unwrap_or(Conclusion::Pass);
        Validation { register: self, status, problems, standings }
    }
}

impl Conclusion {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Incomplete => "incomplete",
        }
    }
}

impl Validation<'_> {
    /// The problems that keep the register from deciding anything.
    pub fn errors(&self) -> impl Iterator<Item = &Problem> {
        let is_error =
            |code| rule(code).is_some_and(|(status, _)| status == Conclusion::Incomplete);
        self.problems.iter().filter(move |problem| is_error(problem.code))
    }
}

/// The status that a problem leads to, and its fixed message for the public report. Returns `None`
/// for a code that is only a warning.
pub(super) fn rule(code: Code) -> Option<(Conclusion, &'static str)> {
    use Conclusion::{Fail, Incomplete, Pass};
    Some(match code {
        Code::InputUnreadable => (Incomplete, "The register cannot be read."),
        Code::InputOutsideRoot => (Incomplete, "The register lies outside the root."),
        Code::InputNotUtf8 => (Incomplete, "The register is not UTF-8."),
        Code::InputMalformed => (Incomplete, "The register is not strict JSON."),
        Code::DuplicateKey => (Incomplete, "An object repeats a key."),
        Code::LimitExceeded => (Incomplete, "A limit on bytes, counts, depth or time is exceeded."),
        Code::InvalidRecord => {
            (Incomplete, "A field is missing, unknown, of the wrong type or out of range.")
        }
        Code::ExportIncomplete => (Incomplete, "The export says that it is incomplete."),
        Code::DuplicateIdentity => (Incomplete, "An earlier record has this suite and test id."),
        Code::OutcomeMissing => (Incomplete, "The quarantine has no outcome."),
        Code::QuarantineExpired => (Fail, "The quarantine has expired."),
        Code::UnquarantinedFailure => (Fail, "The failing test has no valid quarantine."),
        Code::QuarantineRecovered => (Pass, "The test has recovered, so the quarantine can go."),
        _ => return None,
    })
}
