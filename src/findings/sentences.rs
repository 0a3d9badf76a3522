//! The sentences that diagnostics and hovers share.

use super::card::Line;
use super::{Quarantine, Test};
use crate::evidence::{Evidence, Rate, Reason, Verdict};
use crate::model::words::count;
use crate::register::State;
use crate::report::Outcome;

pub fn heading(evidence: &Evidence) -> &'static str {
    match (evidence.verdict(), &evidence.reason) {
        (Verdict::Broken, _) => "Broken",
        (Verdict::Flaky, _) => "Flaky",
        (Verdict::Suspect, _) => "Suspect",
        (Verdict::Fixed, _) => "Fixed",
        (Verdict::Passing, _) => "Passing",
        (_, Reason::NamesakesDiffer) => "Duplicate name",
        (_, Reason::SkipsAndFailures) => "Needs review",
        (Verdict::Unknown, _) => "Unknown",
    }
}

pub fn rate(rate: Rate) -> String {
    let runs = count(rate.runs, "run");
    match rate {
        Rate { runs: 0, .. } => "skipped in every run".to_owned(),
        Rate { failed: 0, .. } => format!("no failure in {runs}"),
        Rate { failed, .. } => {
            let (low, high) = rate.interval();
            format!(
                "failed {failed} of {runs} ({}%; likely {}–{}%)",
                percent(rate.share()),
                percent(low),
                percent(high)
            )
        }
    }
}

/// A rare failure must not read as 0%.
fn percent(share: f64) -> String {
    match share * 100.0 {
        percent if percent < 0.95 => format!("{:.1}", percent.max(0.1)),
        percent => format!("{:.0}", percent.round()),
    }
}

/// A sign for each of the latest runs, newest last.
pub fn strip(evidence: &Evidence) -> String {
    const RUNS: usize = 20;
    let sign = |outcome| match outcome {
        Outcome::Passed => '✓',
        Outcome::PassedOnRetry => '↻',
        Outcome::Failed => '✗',
        Outcome::Skipped => '–',
    };
    let newest_first: Vec<char> = evidence.outcomes().rev().take(RUNS).map(sign).collect();
    newest_first.into_iter().rev().collect()
}

/// Why the test has its verdict, where the rate does not say it all.
pub fn reason(reason: &Reason) -> Option<Line> {
    Some(match reason {
        Reason::OnlyFailures { .. } => Line::new("It has not passed once."),
        Reason::AlwaysRedOn { variants, .. } => {
            Line::new("It always fails on ").foreign(&variants.join(", ")).words(".")
        }
        Reason::PassedEverSince { passes } => {
            Line::new(format!("It has passed {passes} runs since it last failed."))
        }
        Reason::PassedOnRetry { runs } => {
            Line::new(format!("It failed and then passed on a retry in {}.", count(*runs, "run")))
        }
        Reason::FailedAndPassed => {
            Line::new("It failed and passed, but the reports do not say which code ran.")
        }
        Reason::PassesAfterEdit => {
            Line::new("It passes now, and the code was edited after it failed.")
        }
        Reason::NamesakesDiffer => Line::new(
            "One report has this name several times, with different outcomes. Give each test a name of its own, or each project a report.",
        ),
        Reason::SkipsAndFailures => {
            Line::new("It was skipped in some runs and failed in all the others.")
        }
        Reason::NeverFailed | Reason::TooLittle => return None,
    })
}

/// If the latest run failed: whether that failure is a known one. A new failure in a flaky test is
/// probably the developer's own.
pub fn latest_failure(evidence: &Evidence) -> Option<Line> {
    let signature = &evidence.latest_failure()?.signature;
    let earlier = &evidence.runs[..evidence.runs.len() - evidence.latest().len()];
    let failures = || earlier.iter().flat_map(|test| test.attempts.failures());
    let seen = failures().filter(|failure| failure.signature.id == signature.id).count();
    let lead = match seen {
        0 if failures().next().is_none() => "The latest run failed with ".to_owned(),
        0 => "The latest failure is new: ".to_owned(),
        1 => "The latest failure was seen once before: ".to_owned(),
        _ => format!("The latest failure was seen {seen} times before: "),
    };
    Some(Line::new(lead).foreign(&signature.preview))
}

/// Who quarantined a test, until when, and whether the entry holds.
pub fn quarantine(quarantine: Quarantine, test: Option<&Test>) -> Line {
    let Quarantine { entry, standing, .. } = quarantine;
    let mut line = Line::new("Quarantined");
    if let Some(owner) = &entry.owner {
        line = line.words(" by ").foreign(owner);
    }
    if let (Some(end), Some(days)) = (&entry.expires_on, standing.days_left) {
        let left = match days {
            ..0 => "ended".to_owned(),
            0 => "its last day".to_owned(),
            days => format!("{} left", count(days as usize, "day")),
        };
        line = line.words(format!(" until {} ({left})", end.value));
    }
    let required = entry.required_passes.as_ref().map_or(0, |required| required.value);
    line.words(" · ").words(match standing.state {
        State::Active => match test.and_then(Test::why_not_excused) {
            Some(why) => format!("not excused: {why}"),
            None => format!("{} of {} to recover", standing.passes, count(required, "pass")),
        },
        State::Recovered => {
            format!("recovered after {}, so the entry can go", count(standing.passes, "pass"))
        }
        State::Expired => "the entry has expired and excuses nothing".to_owned(),
        State::Invalid => "the entry has errors and excuses nothing".to_owned(),
    })
}
