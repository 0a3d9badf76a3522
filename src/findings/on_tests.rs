//! Findings on tests: at most one for each definition.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::card::Line;
use super::on_reports::{in_report, in_store};
use super::{Brief, Finding, Quarantine, Snapshot, Test, sentences};
use crate::evidence::{Evidence, Reason, Trouble, Verdict};
use crate::history::{TestId, TestRun};
use crate::locate::Location;
use crate::model::safe;
use crate::model::words::{count, shorten};
use crate::model::{Code, Range, Severity};
use crate::register::State;
use crate::report::Outcome;

const RELATED_FAILURES: usize = 3;

impl Snapshot {
    /// The findings on the definitions of `tests`, without the time that all others take.
    pub fn findings_on(&self, tests: &[TestId]) -> Vec<Finding> {
        let places: BTreeSet<Location> =
            tests.iter().flat_map(|&test| self.test(test).definitions().to_vec()).collect();
        let families = places.iter().filter_map(|at| self.tests_at(&at.path, at.range.start));
        let members: BTreeSet<TestId> =
            families.flat_map(|(_, tests)| tests).map(|test| test.evidence.identity).collect();
        self.on_tests(members.into_iter())
    }

    pub(super) fn on_tests(&self, tests: impl Iterator<Item = TestId>) -> Vec<Finding> {
        let runs = &self.facts.runs;
        let may_have_one =
            |test: &TestId| runs.has_failed(*test) || self.matches().entry_of.contains_key(test);
        let mut findings = Vec::new();
        let mut by_definition: BTreeMap<Location, Vec<(Finding, Reverse<usize>)>> = BTreeMap::new();
        for test in tests.filter(may_have_one).map(|test| self.test(test)) {
            let Some(judged) = test.code().filter(|_| !self.is_outlived(&test)) else { continue };
            for definition in test.definitions() {
                let finding =
                    self.as_configured(self.finding(&test, judged, definition.clone(), false));
                let ranked = finding.map(|finding| (finding, Reverse(test.evidence.rate().failed)));
                by_definition.entry(definition.clone()).or_default().extend(ranked);
            }
            if test.definitions().is_empty() {
                let is_in_source = test.candidates.len() > 1;
                let place = place_in_report(&test.evidence).or_else(|| is_in_source.then(in_store));
                let finding = place.map(|at| self.finding(&test, judged, at, true));
                findings.extend(finding.and_then(|finding| self.as_configured(finding)));
            }
        }
        for mut members in by_definition.into_values() {
            let others = members.len().saturating_sub(1);
            members.sort_by_key(|(finding, failures)| (finding.severity, finding.code, *failures));
            let tests = members.iter().flat_map(|(finding, _)| finding.tests.clone()).collect();
            findings.extend(members.into_iter().next().map(|(mut finding, _)| {
                finding.tests = tests;
                if others > 0 {
                    let more = format!(" (+{} with a finding here)", count(others, "more test"));
                    finding.message += &more;
                    finding.brief.iter_mut().for_each(|brief| brief.message += &more);
                }
                finding
            }));
        }
        findings
    }

    fn finding(
        &self,
        test: &Test,
        (code, severity): (Code, Severity),
        location: Location,
        is_unlocated: bool,
    ) -> Finding {
        let evidence = &test.evidence;
        let lead = match test.quarantine.filter(|_| code == Code::Quarantined) {
            Some(quarantine) => format!(
                "{}. {}",
                sentences::quarantine(quarantine).to_plain(),
                sentences::heading(evidence)
            ),
            None => sentences::heading(evidence).to_owned(),
        };
        // Several tests may share a definition, and a report's line says little.
        let name =
            if is_unlocated { evidence.key.test_id() } else { evidence.key.name.to_string() };
        let name = safe::line(&shorten(name.trim(), 120));
        let mut sentences = vec![format!("{lead}: {name} {}.", rate_after_name(evidence))];
        sentences.extend(sentences::reason(&evidence.reason).map(|line| line.to_plain()));
        if is_unlocated {
            sentences.extend(
                test.why_unlocated()
                    .map(|(_, why)| format!("Its definition was not found: {why}.")),
            );
        }
        let commonest = || {
            let signatures = evidence.signatures();
            signatures.first().map(|first| {
                Line::new(format!("{}× ", first.count)).foreign(&first.signature.preview)
            })
        };
        sentences.extend(
            sentences::latest_failure(evidence).or_else(commonest).map(|line| line.to_plain()),
        );

        let failures =
            evidence.runs.iter().rev().filter(|test| test.attempts.outcome().has_failure());
        let mut related: Vec<(Location, String)> = failures
            .filter_map(|test| Some((testcase(test).filter(|at| *at != location)?, describe(test))))
            .take(RELATED_FAILURES)
            .collect();
        let entry = test.quarantine.map(|quarantine| {
            let (path, range) = (self.facts.register_path.clone(), quarantine.entry.test_id.range);
            (Location { path, range }, "Its quarantine entry".to_owned())
        });
        let brief = (!is_unlocated).then(|| {
            let lead = if code == Code::Quarantined { "Quarantined" } else { &lead };
            let is_new = evidence
                .latest_failure()
                .is_some_and(|latest| latest.seen_before == 0 && latest.is_comparable);
            let novelty = if is_new { " The latest failure is new." } else { "" };
            let failure =
                related.first().map(|(at, _)| (at.clone(), "Its latest failure".to_owned()));
            Brief {
                message: format!("{lead}: {name} {}.{novelty}", sentences::tally(evidence.rate())),
                related: failure.into_iter().chain(entry.clone()).collect(),
            }
        });
        related.extend(entry);
        let (message, tests) = (sentences.join(" "), vec![evidence.identity]);
        Finding { location, severity, code, message, related, brief, tests }
    }
}

impl Test<'_> {
    pub(super) fn code(&self) -> Option<(Code, Severity)> {
        let covers = |one: Quarantine| one.standing.state == State::Active && one.gap.is_none();
        let code = match self.evidence.reason {
            _ if self.quarantine.is_some_and(covers) => Code::Quarantined,
            // The developer is looking at that failure already.
            Reason::Broken { is_local: true, .. } => return Some((Code::Broken, Severity::Hint)),
            Reason::Trouble(Trouble::DuplicatesDiffer) => Code::DuplicateName,
            Reason::SkipsAndFailures => Code::NeedsReview,
            _ => match self.evidence.verdict() {
                Verdict::Broken => Code::Broken,
                Verdict::Flaky => Code::Flaky,
                Verdict::Suspect => Code::Suspect,
                Verdict::Unknown | Verdict::Fixed | Verdict::Passing => return None,
            },
        };
        Some((code, code.default_severity()))
    }
}

fn rate_after_name(evidence: &Evidence) -> String {
    let rate = evidence.rate();
    let verb = match (rate.runs, rate.failed) {
        (0, _) if evidence.outages() > 0 => return "has run only in outages".to_owned(),
        (0, _) => "was ",
        (_, 0) => "had ",
        _ => "",
    };
    format!("{verb}{}", sentences::rate(rate))
}

/// The test's latest failing `<testcase>`, else the latest report that has it. A test that is in
/// neither the source nor a current report has gone, as after a change of branch.
fn place_in_report(evidence: &Evidence) -> Option<Location> {
    let current = || evidence.runs.iter().rev().filter(|test| test.part.is_current);
    let failing = current().filter(|test| test.attempts.outcome().has_failure()).find_map(testcase);
    let whole =
        |test: &TestRun| Location { path: test.part.place.file.clone(), range: Range::default() };
    failing.or_else(|| current().next().map(whole))
}

pub(super) fn testcase(test: &TestRun) -> Option<Location> {
    let at = test.at.filter(|_| test.part.is_current)?;
    Some(in_report(&test.part.place, at, "<testcase".len()))
}

fn describe(test: &TestRun) -> String {
    let what =
        if test.attempts.outcome() == Outcome::Failed { "Failed" } else { "Passed on a retry" };
    let mut line = Line::new(what);
    if let Some(variant) = test.variant {
        line = line.words(" on ").foreign(variant);
    }
    if let Some(failure) = test.attempts.last_failure() {
        line = line.words(": ").foreign(&failure.signature.preview);
    }
    line.to_plain()
}
