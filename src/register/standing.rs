//! Whether an entry holds on a given day, after a given streak.

use jiff::civil::Date;

use super::{Entry, Register};
use crate::evidence::Streak;
use crate::model::words::count;
use crate::model::{Code, Problem};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Standing {
    pub state: State,
    /// Its progress to recovery.
    pub passes: usize,
    /// The days until it expires, counted from today or from a snapshot's date, whichever is later.
    /// It is 0 on the last day.
    pub days_left: Option<i32>,
}

/// Only an active entry excuses anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    Active,
    Recovered,
    Expired,
    Invalid,
}

impl Register {
    /// `streak` is the test's streak from the entry's `since` on. It is ignored for a snapshot,
    /// which records its own.
    pub fn standing(&self, entry: &Entry, today: Date, streak: Streak) -> Standing {
        let day = self.as_of.map_or(today, |as_of| as_of.max(today));
        let required = entry.passes_to_recover();
        let passes = match entry.recorded_passes {
            Some(recorded) => recorded,
            // An entry with `since` stays recovered even if the test later fails in a new way.
            None if entry.since.is_some() && streak.reached >= required => streak.reached,
            None => streak.current,
        };
        let state = if !entry.is_sound {
            State::Invalid
        } else if passes >= required {
            State::Recovered
        } else if entry.has_expired_by(day) {
            State::Expired
        } else {
            State::Active
        };
        let days_left = entry
            .expires_on
            .as_ref()
            .map(|end| (end.value.duration_since(day).as_hours() / 24) as i32);
        Standing { state, passes, days_left }
    }

    /// An entry is `quarantine-expiring` from `warning_days` before its end.
    pub fn problems_of(
        &self,
        entry: &Entry,
        standing: Standing,
        today: Date,
        warning_days: usize,
    ) -> Vec<Problem> {
        let mut problems = Vec::new();
        if let (State::Recovered, Some(required)) = (standing.state, &entry.required_passes) {
            let message = format!(
                "the test has passed {} in a row and needed {}, so this entry excuses nothing; remove it",
                count(standing.passes, "run"),
                required.value
            );
            problems.push(Problem {
                code: Code::QuarantineRecovered,
                range: required.range,
                message,
            });
        }
        let (Some(end), Some(days_left)) = (&entry.expires_on, standing.days_left) else {
            return problems;
        };
        let (code, when) = match days_left {
            _ if entry.has_expired_by(self.as_of.unwrap_or(today)) => {
                (Code::QuarantineExpired, format!("ended on {}", end.value))
            }
            _ if standing.state == State::Recovered || days_left > warning_days as i32 => {
                return problems;
            }
            ..0 => (Code::QuarantineExpiring, "has ended since the snapshot was made".to_owned()),
            0 => (Code::QuarantineExpiring, "ends today".to_owned()),
            days => (Code::QuarantineExpiring, format!("ends in {}", count(days as usize, "day"))),
        };
        let message =
            format!("this quarantine {when}; fix the test and remove the entry, or renew it");
        problems.push(Problem { code, range: end.range, message });
        problems
    }
}

impl Entry {
    /// The last day itself is still valid.
    pub(super) fn has_expired_by(&self, day: Date) -> bool {
        self.expires_on.as_ref().is_some_and(|end| day > end.value)
    }
}
