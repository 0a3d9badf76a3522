//! Findings on tests: at most one for each definition.

use std::cmp::Reverse;
use std::sync::Arc;

use super::card::Line;
use super::cause_sentences::cause_heading;
use super::causes::LocatedCause;
use super::gone::GoneCondition;
use super::on_reports::{in_report, in_store};
use super::{Brief, Finding, Quarantine, Snapshot, Test, sentences};
use crate::evidence::{Evidence, Inconsistency, Reason, Verdict};
use crate::history::{Runs, TestId, TestRun};
use crate::locate::Location;
use crate::model::safe;
use crate::model::words::{count, shorten};
use crate::model::{Code, Range, Severity};
use crate::register::State;
use crate::runners;

const RELATED_FAILURES: usize = 3;

pub(super) struct TestJudgement {
    test: TestId,
    /// A finding on each of the test's definitions, or one in a report if no definition was found.
    findings: Vec<Arc<Finding>>,
    is_located: bool,
    failures: usize,
    pub has_entry: bool,
    /// Whether other tests' runs may change it, as when it was renamed or has left its family.
    pub depends_on_others: bool,
    pub gone_condition: Option<GoneCondition>,
}

/// Keeps one finding for each definition. If several tests share a definition, the worst finding is
/// kept and mentions the others.
pub(super) fn one_for_each_definition<'a>(
    tests: impl Iterator<Item = &'a TestJudgement>,
    runs: &Runs,
) -> Vec<Arc<Finding>> {
    let all = tests.flat_map(|test| test.findings.iter().map(move |finding| (finding, test)));
    let (mut located, others): (Vec<_>, Vec<_>) = all.partition(|(_, test)| test.is_located);
    let rank = |&(finding, test): &(&'a Arc<Finding>, &TestJudgement)| {
        (finding.severity, finding.code, Reverse(test.failures), runs.order_of(test.test))
    };
    located.sort_by(|a, b| a.0.location.cmp(&b.0.location).then_with(|| rank(a).cmp(&rank(b))));
    let worst = |members: &[(&Arc<Finding>, &TestJudgement)]| {
        let mut worst = members[0].0.clone();
        if members.len() > 1 {
            let more = format!(" (+{} with a finding here)", count(members.len() - 1, "more test"));
            let finding = Arc::make_mut(&mut worst);
            finding.tests = members.iter().map(|(_, test)| test.test).collect();
            finding.message += &more;
            finding.brief.iter_mut().for_each(|brief| brief.message += &more);
        }
        worst
    };
    let located = located.chunk_by(|a, b| a.0.location == b.0.location).map(worst);
    located.chain(others.into_iter().map(|(finding, _)| finding.clone())).collect()
}

impl Snapshot {
    pub(super) fn judge_test(&self, id: TestId) -> TestJudgement {
        let test = self.test(id);
        let is_located = !test.definitions().is_empty();
        let mut places = test.definitions().to_vec();
        if !is_located {
            let is_in_source = test.candidates.len() > 1;
            places.extend(place_in_report(&test.evidence).or_else(|| is_in_source.then(in_store)));
        }
        let judged = test.code().filter(|_| !self.is_obsolete(&test));
        let finding = |at| self.as_configured(self.finding(&test, judged?, at, !is_located));
        TestJudgement {
            test: id,
            findings: places.into_iter().filter_map(finding).collect(),
            is_located,
            failures: test.evidence.rate().failed,
            has_entry: test.quarantine.is_some(),
            depends_on_others: !test.has_its_key
                || test.is_gone
                || test.quarantine.is_some_and(|it| it.entry.is_family)
                || test.evidence.cause.is_some()
                || (test.evidence.counts.pass == 0
                    && runners::as_pseudo_test(test.evidence.key).is_some())
                || (test.miss.is_some() && self.last_defined(id).is_some()),
            gone_condition: self.gone_condition(&test),
        }
    }

    fn finding(
        &self,
        test: &Test,
        (code, severity): (Code, Severity),
        location: Location,
        is_unlocated: bool,
    ) -> Finding {
        let (evidence, cause) = (&test.evidence, self.open_cause(test));
        let lead = match test.quarantine.filter(|_| code == Code::Quarantined) {
            Some(quarantine) => format!(
                "{}. {}",
                sentences::quarantine(quarantine).to_plain(),
                sentences::heading(evidence)
            ),
            None => test.heading().to_owned(),
        };
        // The message names the test, since several may share a definition. In a report it needs
        // the whole id, because the line there says little.
        let name =
            if is_unlocated { evidence.key.test_id() } else { evidence.key.name.to_string() };
        let name = safe::line(&shorten(name.trim(), 120));
        let mut sentences = vec![format!("{lead}: {name} {}.", rate_after_name(evidence))];
        let reason = cause
            .as_ref()
            .map(LocatedCause::sentence)
            .or_else(|| sentences::reason(&evidence.reason));
        sentences.extend(reason.map(|line| line.to_plain()));
        let culprits = cause.as_ref().map(LocatedCause::related).unwrap_or_default();
        if is_unlocated {
            sentences.extend(
                test.why_unlocated()
                    .map(|(_, why)| format!("Its definition was not found: {why}.")),
            );
        }
        let commonest = || {
            let signatures = evidence.signatures();
            signatures.first().map(|first| {
                Line::new(format!("{}× ", first.count)).user_text(&first.signature.preview)
            })
        };
        sentences.extend(
            sentences::latest_failure(evidence).or_else(commonest).map(|line| line.to_plain()),
        );

        let failures = evidence.runs.iter().rev().filter(|test| test.has_failure());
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
            let is_new = evidence.is_latest_failure_new();
            let novelty = if is_new { " The latest failure is new." } else { "" };
            // The hover has the cause in full, but the list of problems has no hover below it.
            let kind = cause.as_ref().map(|it| super::cause_heading(it.cause.kind));
            let why = kind.filter(|&it| it != lead).map(|it| format!(" {it}.")).unwrap_or_default();
            let failure =
                related.first().map(|(at, _)| (at.clone(), "Its latest failure".to_owned()));
            Brief {
                message: format!(
                    "{lead}: {name} {}.{why}{novelty}",
                    sentences::tally(evidence.rate())
                ),
                related: culprits.iter().cloned().chain(failure).chain(entry.clone()).collect(),
            }
        });
        related.splice(..0, culprits);
        related.extend(entry);
        let (message, tests) = (sentences.join(" "), vec![evidence.test]);
        Finding { location, severity, code, message, related, brief, tests }
    }
}

impl Test<'_> {
    /// The words with which its finding begins.
    pub(super) fn heading(&self) -> &'static str {
        let is_only_cause = self.code().is_some_and(|(code, _)| code == Code::CauseFound);
        match self.evidence.cause.filter(|_| is_only_cause) {
            Some(cause) => cause_heading(cause.kind),
            None => sentences::heading(&self.evidence),
        }
    }

    /// Whether ordinary runs have shown a fix, so that its cause needs no mark.
    fn is_fixed_by_passes(&self) -> bool {
        matches!(self.evidence.reason, Reason::PassedEverSince { .. })
    }

    pub(super) fn code(&self) -> Option<(Code, Severity)> {
        let covers = |one: Quarantine| one.standing.state == State::Active && one.gap.is_none();
        let code = match self.evidence.reason {
            // Its entry has a finding that says to remove it.
            Reason::Verified { .. } => return None,
            _ if self.quarantine.is_some_and(covers) => Code::Quarantined,
            _ if self.is_left_to_its_entry() => return None,
            // The developer is looking at that failure already.
            Reason::Broken { is_local: true, .. } => return Some((Code::Broken, Severity::Hint)),
            Reason::Inconsistency(Inconsistency::DuplicatesDiffer) => Code::DuplicateName,
            Reason::SkipsAndFailures => Code::NeedsReview,
            _ => match self.evidence.verdict() {
                Verdict::Broken => Code::Broken,
                Verdict::Flaky => Code::Flaky,
                Verdict::Suspect => Code::Suspect,
                _ if self.evidence.open_cause().is_some() && !self.is_fixed_by_passes() => {
                    Code::CauseFound
                }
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
    let current = || evidence.runs.iter().rev().filter(|test| test.report.is_current);
    let failing = current().filter(|test| test.has_failure()).find_map(testcase);
    let whole =
        |test: &TestRun| Location { path: test.report.place.file.clone(), range: Range::default() };
    failing.or_else(|| current().next().map(whole))
}

pub(super) fn testcase(test: &TestRun) -> Option<Location> {
    let at = test.at.filter(|_| test.report.is_current)?;
    Some(in_report(&test.report.place, at, "<testcase".len()))
}

fn describe(test: &TestRun) -> String {
    let what = if test.is_final_failure() { "Failed" } else { "Passed on a retry" };
    let mut line = Line::new(what);
    if let Some(variant) = test.variant {
        line = line.words(" on ").user_text(variant);
    }
    if let Some(failure) = test.attempts.last_failure() {
        line = line.words(": ").user_text(&failure.preview);
    }
    line.to_plain()
}
