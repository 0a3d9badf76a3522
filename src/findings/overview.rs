//! The troublesome and the quarantined tests, for an editor's list of them.

use foldhash::HashMap;

use super::{Finding, Snapshot, TaskKind, Test, cause_heading, sentences};
use crate::evidence::{Rate, Verdict};
use crate::history::{CauseKind, TestId};
use crate::locate::Location;
use crate::model::Code;
use crate::model::safe::label;
use crate::register::{Entry, State};

/// A test that is broken, flaky or suspect, or has another finding. Its texts are one plain line each.
pub struct TroublesomeTest {
    pub id: TestId,
    pub name: String,
    /// The code of its finding, if it has one.
    pub code: Option<Code>,
    /// Its verdict, or that it is gone.
    pub state: &'static str,
    pub is_quarantined: bool,
    pub heading: &'static str,
    pub rate: Rate,
    pub summary: String,
    pub details: Vec<String>,
    /// Where its finding is, or else its definition.
    pub location: Option<Location>,
    /// The heading of its cause. `polluter` has the name and place of the test that pollutes it.
    pub cause: Option<&'static str>,
    pub polluter: Option<(String, Option<Location>)>,
    pub tasks: Vec<TaskKind>,
}

/// An entry of the register. Its texts are one plain line each.
pub struct QuarantinedTest {
    pub id: Option<TestId>,
    pub name: String,
    pub needs_attention: bool,
    pub summary: String,
    pub details: Vec<String>,
    pub entry: Location,
    pub definition: Option<Location>,
}

impl Snapshot {
    /// In the order of the triage page, the most troublesome first.
    pub fn troublesome(&self) -> Vec<TroublesomeTest> {
        let mut findings: HashMap<TestId, &Finding> = HashMap::default();
        for finding in self.findings() {
            finding.tests.iter().for_each(|&test| _ = findings.entry(test).or_insert(finding));
        }
        let mut ids = self.facts.runs.failed_tests();
        ids.extend(findings.keys());
        let is_listed = |test: &Test| {
            let has_finding = findings.contains_key(&test.evidence.test)
                && test.code().is_some_and(|(code, _)| code != Code::Quarantined);
            has_finding || (!test.is_gone && test.evidence.verdict() <= Verdict::Suspect)
        };
        let mut tests = Vec::from_iter(ids.into_iter().map(|id| self.test(id)).filter(is_listed));
        tests.sort_by_cached_key(Test::rank);
        tests
            .iter()
            .map(|test| self.describe(test, findings.get(&test.evidence.test).copied()))
            .collect()
    }

    fn describe(&self, test: &Test, finding: Option<&Finding>) -> TroublesomeTest {
        let (evidence, cause) = (&test.evidence, self.open_cause(test));
        let code = finding.and(test.code()).map(|(code, _)| code);
        let mut details = vec![label(&evidence.key.test_id()), sentences::strip(evidence)];
        details.extend(cause.as_ref().map(|cause| cause.sentence().to_plain()));
        details.extend(sentences::grounds(evidence).iter().map(|line| line.to_plain()));
        let polluter = cause.as_ref().filter(|it| it.cause.kind == CauseKind::Polluted).map(|it| {
            let names = it.cause.culprits.iter().map(|culprit| label(&culprit.key.name));
            (Vec::from_iter(names).join(" and "), it.places.first().cloned().flatten())
        });
        TroublesomeTest {
            id: evidence.test,
            name: label(&evidence.key.name),
            code,
            state: test.state(),
            is_quarantined: test.has_active_entry(),
            heading: if code == Some(Code::CauseFound) {
                "Cause found"
            } else {
                sentences::heading(evidence)
            },
            rate: evidence.rate(),
            summary: sentences::tally(evidence.rate()),
            details,
            location: finding.map(|it| &it.location).or(test.location()).cloned(),
            cause: cause.map(|it| cause_heading(it.cause.kind)),
            polluter,
            tasks: self.tasks_for(test),
        }
    }

    /// The register's entries. Those that need attention come first, and then those that expire
    /// soonest.
    pub fn quarantined(&self) -> Vec<QuarantinedTest> {
        let findings = self.findings_in(&self.facts.register_path);
        let describe = |entry: &Entry| {
            let (quarantine, test) = self.quarantine_and_test(entry);
            let from = findings.partition_point(|one| one.location.range.start < entry.range.start);
            let own = findings[from..].iter();
            let own = own.take_while(|one| entry.range.touches(one.location.range.start));
            let problems: Vec<String> =
                own.map(|one| format!("{}: {}", one.code.as_str(), one.message)).collect();
            let given = &entry.test_id;
            let described = QuarantinedTest {
                id: test.as_ref().map(|test| test.evidence.test),
                name: label(test.as_ref().map_or(&given.value, |test| &test.evidence.key.name)),
                needs_attention: !problems.is_empty() || quarantine.standing.state != State::Active,
                summary: self.progress(entry, quarantine.standing),
                details: [label(&given.value), sentences::quarantine(quarantine).to_plain()]
                    .into_iter()
                    .chain(sentences::stated_reason(entry).map(|line| line.to_plain()))
                    .chain(problems)
                    .collect(),
                entry: Location { path: self.facts.register_path.clone(), range: given.range },
                definition: test.and_then(|test| test.location().cloned()),
            };
            ((!described.needs_attention, quarantine.standing.days_left), described)
        };
        let mut all: Vec<_> = self.entries().iter().map(describe).collect();
        all.sort_by_key(|(urgency, _)| *urgency);
        all.into_iter().map(|(_, entry)| entry).collect()
    }
}
