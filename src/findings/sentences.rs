//! The sentences that diagnostics and hovers share.

use super::Quarantine;
use super::card::Line;
use crate::evidence::{
    Breakage, Evidence, FixProgress, Inconsistency, LatestFailure, Rate, Reason, Track, Verdict,
};
use crate::model::words::{count, percent};
use crate::register::{Entry, Standing, State};
use crate::report::Outcome;

pub const BEFORE_REWRITE: &str = "Before its assertions were replaced";

pub fn heading(evidence: &Evidence) -> &'static str {
    match (evidence.verdict(), &evidence.reason) {
        (Verdict::Broken, _) => "Broken",
        (Verdict::Flaky, _) => "Flaky",
        (Verdict::Suspect, _) => "Suspect",
        (Verdict::Fixed, _) => "Fixed",
        (Verdict::Passing, _) => "Passing",
        (_, Reason::Inconsistency(Inconsistency::DuplicatesDiffer)) => "Duplicate name",
        (_, Reason::SkipsAndFailures) => "Needs review",
        (Verdict::Unknown, _) => "Unknown",
    }
}

pub fn rate(rate: Rate) -> String {
    let runs = count(rate.runs, "run");
    match rate {
        Rate { runs: 0, .. } => "skipped in every run".to_owned(),
        Rate { failed: 0, .. } => format!("no failure in {runs}"),
        _ => {
            let (low, high) = rate.interval();
            let [share, low, high] = [rate.share(), low, high].map(percent);
            format!("{} ({share}%; likely {low}–{high}%)", tally(rate))
        }
    }
}

/// The rate, where there is no room for its interval.
pub fn tally(rate: Rate) -> String {
    match rate {
        // The test was only skipped, or it failed only in outages.
        Rate { runs: 0, .. } => "has no pass or failure that counts".to_owned(),
        Rate { failed: 0, .. } => format!("had no failure in {}", count(rate.runs, "run")),
        _ => format!("failed {} of {}", rate.failed, count(rate.runs, "run")),
    }
}

/// A sign for each of the latest runs, newest last.
pub fn strip(evidence: &Evidence) -> String {
    const RUNS: usize = 20;
    let newest_first: Vec<char> =
        evidence.outcomes().rev().take(RUNS).map(|outcome| sign(outcome).0).collect();
    newest_first.into_iter().rev().collect()
}

/// An outcome's sign, and what it means. A failure in an outage has no outcome.
pub fn sign(outcome: Option<Outcome>) -> (char, &'static str) {
    match outcome {
        Some(Outcome::Passed) => ('✓', "passed"),
        Some(Outcome::PassedOnRetry) => ('↻', "passed on a retry"),
        Some(Outcome::Failed) => ('✗', "failed"),
        Some(Outcome::Skipped) => ('–', "skipped"),
        None => ('!', "failed in an outage"),
    }
}

/// Why the test has its verdict, where the rate does not say it all.
pub fn reason(reason: &Reason) -> Option<Line> {
    Some(match reason {
        Reason::Broken { how, .. } => breakage(how),
        Reason::PassedEverSince { passes } => {
            Line::new(format!("It has passed {passes} runs since it last failed."))
        }
        Reason::Verified { runs } => Line::new(format!(
            "Its fix was verified: it passed {} under the conditions in which it had failed.",
            count(*runs, "run")
        )),
        Reason::Inconsistency(found) => inconsistency(found),
        Reason::PassesOnOtherCode { is_local: true } => {
            Line::new("It passes now, and the code was edited after it failed.")
        }
        Reason::PassesOnOtherCode { .. } => {
            Line::new("It passes now, and failed only on other commits.")
        }
        Reason::SkipsAndFailures => {
            Line::new("It was skipped in some runs and failed in all the others.")
        }
        Reason::NeverFailed | Reason::TooLittle => return None,
    })
}

fn breakage(how: &Breakage) -> Line {
    match *how {
        Breakage::OnlyFailures => Line::new("It has not passed once."),
        Breakage::AlwaysRedOn { ref variants } => {
            let named: Vec<&str> =
                variants.iter().copied().filter(|name| !name.is_empty()).collect();
            match named[..] {
                [] => Line::new("It always fails in the runs that name no variant."),
                _ => Line::new("It always fails on ").user_text(&named.join(", ")).words("."),
            }
        }
        Breakage::RedOnTheLast { revisions, track, variant } => {
            let line = Line::new(format!("It has failed on the last {revisions} "));
            let line = match track {
                Track::Branch(Some(branch)) => line.words("commits of ").user_text(branch),
                Track::Branch(None) | Track::MergeQueue => line.words("commits"),
                Track::Local | Track::Unknown => line.words("edits"),
            };
            ended_by(line, variant)
        }
        Breakage::StreakTooLong { failures, variant } => ended_by(
            Line::new(format!(
                "For this test, {failures} failures in a row are too many to be chance"
            )),
            variant,
        ),
    }
}

fn inconsistency(inconsistency: &Inconsistency) -> Line {
    match *inconsistency {
        Inconsistency::PassedOnRetry { runs } => {
            Line::new(format!("It failed and then passed on a retry in {}.", count(runs, "run")))
        }
        Inconsistency::BothOutcomes { revisions, commit, variant } => {
            let line = match commit {
                Some(commit) => Line::new("It failed and passed on the same commit ")
                    .user_text(short_commit(commit)),
                None => Line::new("It failed and passed with no edit between"),
            };
            let more = (revisions > 1).then(|| format!(" That has happened {revisions} times."));
            ended_by(line, variant).words(more.unwrap_or_default())
        }
        Inconsistency::DuplicatesDiffer => Line::new(
            "One report has this name several times, with different outcomes. Give each test a name of its own, or each project a report.",
        ),
        Inconsistency::OnUnknownCode => {
            Line::new("It failed and passed, but the reports do not say which code ran.")
        }
        Inconsistency::JobsDiffer => Line::new(
            "It failed and passed on one commit, but in jobs that may differ. Give each a --variant when it records.",
        ),
        Inconsistency::ReportsDiffer => Line::new(
            "It failed and passed on the same code, but in different reports, and several files define it. Keep each report in its package.",
        ),
        Inconsistency::BrokeAndRecovered { times } => Line::new(format!(
            "It broke and recovered {times} times, but never did both on one commit."
        )),
    }
}

fn ended_by(line: Line, variant: Option<&str>) -> Line {
    match variant {
        Some(variant) => line.words(" (").user_text(variant).words(")."),
        None => line.words("."),
    }
}

pub fn short_commit(commit: &str) -> &str {
    commit
        .get(..7)
        .filter(|_| commit.bytes().all(|byte| byte.is_ascii_hexdigit()))
        .unwrap_or(commit)
}

/// What a verdict rests on.
pub fn grounds(evidence: &Evidence) -> Vec<Line> {
    reason(&evidence.reason)
        .into_iter()
        .chain(circumstances(evidence))
        .chain(latest_failure(evidence))
        .collect()
}

/// What else a reader needs to understand the rate. Most tests have none of it.
pub fn circumstances(evidence: &Evidence) -> impl Iterator<Item = Line> {
    [variants, outages, fix_progress].map(|line| line(evidence)).into_iter().flatten()
}

/// After some passes in a row, people ask why the test is not called fixed.
fn fix_progress(evidence: &Evidence) -> Option<Line> {
    const PASSES_WORTH_A_NOTE: usize = 10;
    let outcomes = evidence.outcomes().rev().flatten().take_while(|one| !one.has_failure());
    let passes = outcomes.filter(|&one| one == Outcome::Passed).count();
    if passes < PASSES_WORTH_A_NOTE || !evidence.verdict().is_unreliable() {
        return None;
    }
    let FixProgress { passes: counted, needed } =
        evidence.fix_progress().filter(|it| it.missing() > 0)?;
    let line = Line::new(format!("It has {counted} of the {needed} passes that would show a fix."));
    Some(line.words(match counted < passes {
        true => " Passes count where it failed, and only once the code has changed.",
        false => "",
    }))
}

/// The rate on each variant on which it has failed, if it ran on several.
fn variants(evidence: &Evidence) -> Option<Line> {
    const MOST: usize = 4;
    let mut variants = evidence.variants();
    variants.sort_by_key(|(_, rate)| std::cmp::Reverse(rate.failed));
    variants.first().filter(|(_, worst)| worst.failed > 0)?;
    let mut line = Line::new("Failed ");
    for (index, (variant, rate)) in variants.iter().take(MOST).enumerate() {
        let joint = if index == 0 { "" } else { ", " };
        line =
            line.words(format!("{joint}{} of {} on ", rate.failed, rate.runs)).user_text(variant);
    }
    Some(line.words(if variants.len() > MOST { ", …" } else { "." }))
}

fn outages(evidence: &Evidence) -> Option<Line> {
    let outages = Some(evidence.outages()).filter(|&outages| outages > 0)?;
    Some(Line::new(format!(
        "It also failed in {}, which the rate leaves out.",
        count(outages, "outage")
    )))
}

/// If the latest run failed: whether that failure is a known one.
pub fn latest_failure(evidence: &Evidence) -> Option<Line> {
    let LatestFailure { signature, seen_before, is_comparable } = evidence.latest_failure()?;
    let lead = match seen_before {
        0 if !is_comparable => "The latest run failed with ".to_owned(),
        0 => "The latest failure is new: ".to_owned(),
        1 => "The latest failure was seen once before: ".to_owned(),
        _ => format!("The latest failure was seen {seen_before} times before: "),
    };
    Some(Line::new(lead).user_text(&signature.preview))
}

/// Who quarantined a test, until when, and whether the entry holds.
pub fn quarantine(quarantine: Quarantine) -> Line {
    let Quarantine { entry, standing, gap, is_early, lacks_trunk } = quarantine;
    let mut line =
        Line::new(if entry.is_family { "Quarantined with its family" } else { "Quarantined" });
    if let Some(owner) = &entry.owner {
        line = line.words(" by ").user_text(owner);
    }
    if let (Some(end), Some(days)) = (&entry.expires_on, standing.days_left) {
        line = line.words(format!(" until {} ({})", end.value, days_left(days)));
    }
    line.words(" · ").words(match standing.state {
        State::Active => match gap {
            Some(why) => format!("not excused: {why}"),
            None if lacks_trunk => to_recover(entry, standing) + ", as no run is on the trunk",
            None => to_recover(entry, standing),
        },
        State::Recovered if is_early => {
            format!("recovered after {}, but it may still be flaky", count(standing.passes, "pass"))
        }
        State::Recovered => {
            format!("recovered after {}, so the entry can go", count(standing.passes, "pass"))
        }
        State::Expired => "the entry has expired and excuses nothing".to_owned(),
        State::Invalid => "the entry has errors and excuses nothing".to_owned(),
    })
}

pub fn stated_reason(entry: &Entry) -> Option<Line> {
    let reason = entry.reason.as_ref().filter(|reason| !reason.is_empty())?;
    Some(Line::new("Reason: ").user_text(reason))
}

pub fn days_left(days: i32) -> String {
    match days {
        ..0 => "ended".to_owned(),
        0 => "its last day".to_owned(),
        days => format!("{} left", count(days as usize, "day")),
    }
}

pub fn to_recover(entry: &Entry, standing: Standing) -> String {
    let required = entry.required_passes.as_ref().map_or(0, |required| required.value);
    format!("{} of {} to recover", standing.passes, count(required, "pass"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tally_without_runs_has_no_numbers() {
        assert_eq!(tally(Rate { failed: 0, runs: 0 }), "has no pass or failure that counts");
    }
}
